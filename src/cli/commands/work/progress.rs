//! The output of a running worker: one line for each event, then a summary.

use anstream::println;
use anyhow::anyhow;
use serde::Serialize;

use crate::agents::worker::{ExitReason, RunState, TaskRun, WorkerEvent, WorkerSummary};
use crate::cli::output;
use crate::sessions::usage;
use crate::util::text;
use crate::util::time::Utc;

/// The last line of a worker's JSON output, tagged like a [`WorkerEvent`].
#[derive(Serialize)]
struct EndedEvent<'a> {
    #[serde(flatten)]
    summary: &'a WorkerSummary,
    event: &'static str,
}

pub(super) fn print_event(event: &WorkerEvent, json: bool) {
    if json {
        print_json_line(event);
    } else {
        print_event_text(event);
    }
}

pub(super) fn print_summary(summary: &WorkerSummary, json: bool) {
    if json {
        print_json_line(&EndedEvent {
            summary,
            event: "ended",
        });
    } else {
        print_summary_text(summary);
    }
}

fn print_json_line(value: &impl Serialize) {
    match serde_json::to_string(value) {
        Ok(line) => println!("{line}"),
        Err(error) => output::print_warning(format_args!("cannot serialize an event: {error}")),
    }
}

fn print_event_text(event: &WorkerEvent) {
    let (run, description) = match *event {
        WorkerEvent::Idle => {
            return println!("Idle: no task is ready. Waiting for one; Ctrl-C stops.");
        }
        WorkerEvent::Warning { message } => {
            return output::print_warning(text::to_single_line(message));
        }
        WorkerEvent::Started(run) => (run, format!("attempt {}: {}", run.attempt_count, run.title)),
        WorkerEvent::Finished(run) => (run, describe_run_state(run)),
        WorkerEvent::Recovered(run) => (
            run,
            format!(
                "recovered from a worker that is gone; {}",
                describe_run_state(run)
            ),
        ),
        WorkerEvent::LeaseLost(run) => {
            let branch = run.get_latest_branch().unwrap_or_default();
            (
                run,
                format!("cancelled or taken over; the work so far is on {branch}"),
            )
        }
    };
    println!(
        "{}",
        text::to_single_line(&format!("{}: {description}", run.task_id))
    );
    if let Some(directory) = &run.worktree {
        println!(
            "Kept {}, which holds ignored files or another repository's work.",
            directory.display()
        );
    }
}

fn describe_run_state(run: &TaskRun) -> String {
    let reason = run.reason.as_deref().unwrap_or_default();
    match (run.state, run.deadline) {
        (RunState::Done, _) => format!("done, merged into {}", run.target),
        (RunState::Review, _) => format!(
            "{}in review on {}: {reason}",
            if run.has_failed() { "failed, and " } else { "" },
            run.get_latest_branch().unwrap_or_default()
        ),
        (RunState::Queued, Some(deadline)) => {
            let wait = (deadline - Utc::now()).as_seconds_f64().max(0.0);
            format!("{reason}; next attempt in {wait:.0} s")
        }
        (RunState::Queued, None) => "back in the queue".to_owned(),
        (state, _) => format!("{state}: {reason}"),
    }
}

fn print_summary_text(summary: &WorkerSummary) {
    let WorkerSummary {
        done_count,
        review_count,
        failed_count,
        consecutive_failure_count: failures,
        ..
    } = summary;
    let cost = summary
        .cost_usd
        .map(|usd| format!(", {}", usage::format_usd(usd)))
        .unwrap_or_default();
    match summary.exit_reason {
        ExitReason::Idle => println!("Idle: no task is ready."),
        _ => println!("{done_count} done, {review_count} to approve, {failed_count} failed{cost}."),
    }
    if review_count + failed_count > 0 {
        println!("`vibe-hooks work status` lists what waits for you.");
    }
    if summary.exit_reason == ExitReason::Aborted {
        let last = text::to_single_line(summary.last_failure.as_deref().unwrap_or_default());
        output::print_error(&match failures {
            1 => anyhow!("broken: {last}"),
            _ => anyhow!("broken: stopped after {failures} failures in a row; the last: {last}"),
        });
    }
}
