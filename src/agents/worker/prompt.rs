//! Builds the prompt that describes a task to an agent.

use super::TaskRun;
use super::policy::AttemptPolicy;
use crate::memory::records::RecordDocument;
use crate::memory::tasks::{REPORT_SECTION, Task};
use crate::util::markdown::compose::{format_indented_block, format_list_section, join_paragraphs};
use crate::util::text;

const RULES: &str = "You are working unattended on one task, in a git worktree made for it. Do \
the task and nothing else. Nobody can answer questions: if you are stuck, say why and stop. You \
need not commit, and must not push, switch branches or change the task's status. End with a short \
account of what you did.";

/// Builds the prompt for `task`. It is self-contained, because an agent without hooks gets no
/// briefing.
pub(super) fn build_task_prompt(
    task: &RecordDocument<Task>,
    run: &TaskRun,
    policy: &AttemptPolicy,
) -> String {
    let record = &task.record;
    let phase = &policy.phase;
    let open_items = record.review_items.iter().filter(|item| !item.resolved);
    let task_parts = [
        format!(
            "# Task {}: {}",
            record.id,
            text::to_single_line(&record.title)
        ),
        task.body.get_intro().to_owned(),
        task.body.get_sections_except(&[REPORT_SECTION]),
        format_list_section("## Files it is expected to change", &record.files),
        format_list_section(
            "## Open points from a review",
            open_items.map(|item| item.text.as_str()),
        ),
    ];
    let mut parts = vec![
        RULES.to_owned(),
        format_list_section(
            "## The current phase and its scope",
            phase.name.iter().chain(&phase.scope),
        ),
        format_list_section(
            "## What the phase puts off limits",
            phase.entries.iter().map(|entry| entry.text.as_str()),
        ),
        format_list_section(
            "## These checks will be run on your work, and must pass",
            policy.suite.iter_commands(),
        ),
    ];
    if let Some(reason) = &run.reason {
        let starting_point = if run.should_continue {
            "Its work is in this worktree; go on from there."
        } else {
            "You are starting afresh."
        };
        parts.push(format!(
            "## The last attempt\n\nIt ended because {reason}. {starting_point}"
        ));
        parts.extend(run.log.as_deref().map(format_indented_block));
    }
    // A saved session's title, hand-off and search text omit this element.
    format!(
        "{}\n\n<vibe-hooks-instructions>\n{}\n</vibe-hooks-instructions>\n",
        join_paragraphs(task_parts),
        join_paragraphs(parts)
    )
}
