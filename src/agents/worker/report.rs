//! The work report that a worker writes into a task's file.
//!
//! That file is committed and shared, so the report contains no output of the agent or the checks.
//! Only the run stores that output.

use super::{RunState, TaskRun};
use crate::util::markdown::compose::{format_block_quote, join_paragraphs};
use crate::util::text;

/// Formats the report of a task that is done or in review.
pub(super) fn format_report(run: &TaskRun) -> String {
    let attempts = text::format_count(run.attempt_count as usize, "attempt");
    let mut parts = vec![format!("Run by the agent `{}`, in {attempts}.", run.agent)];
    if run.state == RunState::Review {
        // The reason for a failure may quote the agent.
        let reason = if run.is_failed {
            Some("its last attempt failed")
        } else {
            run.reason.as_deref()
        };
        parts.extend(reason.map(|reason| format!("In review because {reason}.")));
        parts.extend(
            run.get_latest_branch()
                .map(|name| format!("The work is on `{name}`.")),
        );
        let id = &run.task_id;
        parts.push(format!("`vibe-hooks work status {id}` has the details."));
    }
    parts.push(format_block_quote(&run.report));
    join_paragraphs(parts)
}

/// Returns `report` without the reason, log and last message that workers of version 0.1.0 wrote
/// into it. Such a report is recognized by its first line; any other is returned unchanged.
pub(crate) fn strip_agent_output(report: &str) -> String {
    let mut is_after_header = false;
    let mut retained = String::new();
    for line in report.split_inclusive('\n') {
        let is_output = ["    ", ">", "In review because "]
            .iter()
            .any(|prefix| line.starts_with(prefix));
        if !(is_after_header && is_output) {
            retained.push_str(line);
        }
        is_after_header |= line.starts_with("By the agent `") && line.contains("`, in ");
    }
    retained.trim_end().to_owned()
}
