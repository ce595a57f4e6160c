//! The output of `vibe-hooks work status`.

use anstream::println;

use crate::agents::worker::RunSummary;
use crate::cli::output;
use crate::sessions::usage;
use crate::util::text;

pub(super) fn print_run_list(entries: &[RunSummary]) {
    if entries.is_empty() {
        return println!("No worker has taken a task. `vibe-hooks work` starts one.");
    }
    let format_row = |entry: &RunSummary| {
        let reason = text::truncate_with_ellipsis(entry.reason.as_deref().unwrap_or_default(), 80)
            .into_owned();
        [
            entry.task_id.to_string(),
            entry.state.clone(),
            entry.attempt_count.to_string(),
            entry.title.clone(),
            reason,
        ]
    };
    output::print_table(
        ["TASK", "STATE", "ATTEMPTS", "TITLE", "REASON"],
        entries.iter().map(format_row),
    );
}

pub(super) fn print_run(entry: &RunSummary) {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    output::print_fields([
        ("Task", format!("{} {}", entry.task_id, entry.title)),
        ("State", entry.state.clone()),
        ("Reason", text(&entry.reason)),
        ("Attempts", entry.attempt_count.to_string()),
        ("Agent", entry.agent.clone()),
        ("Worker", entry.worker.clone()),
        ("Remote", text(&entry.remote)),
        ("Branch", text(&entry.branch)),
        ("Merges into", entry.target.clone()),
        (
            "Worktree",
            output::join_items(entry.worktree.iter().map(|path| path.display())),
        ),
        ("Cost", text(&entry.cost_usd.map(usage::format_usd))),
        ("You can", output::join_items(&entry.actions)),
    ]);
    output::print_paragraph("## The agent says\n\n", &entry.summary);
    output::print_paragraph("## Log\n\n", &text(&entry.log));
}
