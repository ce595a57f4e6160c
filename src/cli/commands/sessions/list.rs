//! `vibe-hooks sessions list` and `trace`

use std::path::Path;

use anstream::println;
use anyhow::Result;
use indicatif::HumanBytes;

use crate::cli::{CliOutcome, output};
use crate::sessions::transcripts::{SessionStore, SessionSummary};
use crate::sessions::usage;
use crate::util::text::{self, format_count};
use crate::util::time::format_local_minute;

pub(super) fn run_sessions_list(
    store: &SessionStore,
    limit: Option<usize>,
    json: bool,
) -> Result<CliOutcome> {
    let listing = store.list_sessions()?;
    let sessions = &listing.sessions;
    let displayed = &sessions[..limit.unwrap_or(usize::MAX).min(sessions.len())];
    if json {
        output::print_json(&displayed)?;
    } else if sessions.is_empty() {
        println!("No session is saved yet. `vibe-hooks sessions import` saves earlier ones.");
    } else {
        let header = ["ID", "DATE", "TITLE", "BRANCH", "TASK", "COMMITS", "COST"];
        let rows = displayed.iter().map(|listed| {
            let summary = &listed.summary;
            [
                listed.id.as_short_str().to_owned(),
                format_date(summary),
                text::truncate_with_ellipsis(&summary.title, 50).into_owned(),
                summary.branch.clone().unwrap_or_default(),
                text::format_list(&summary.tasks, 2),
                summary.commits.len().to_string(),
                listed.cost_usd.map_or("unknown".to_owned(), |usd| {
                    usage::format_partial_cost(usd, listed.unpriced_tokens)
                }),
            ]
        });
        output::print_table(header, rows);
        let count = format_count(sessions.len(), "session");
        let size = HumanBytes(store.get_disk_usage());
        println!("\n{count}, {size} on disk");
    }
    for problem in &listing.problems {
        output::print_warning(format_args!("{problem:#}"));
    }
    Ok(CliOutcome::from_findings(!listing.problems.is_empty()))
}

pub(super) fn run_sessions_trace(
    store: &SessionStore,
    target: &str,
    directory: &Path,
    json: bool,
) -> Result<CliOutcome> {
    let traced = store.trace_target(target, directory)?;
    if json {
        output::print_json(&traced)?;
    } else if traced.is_empty() {
        println!(
            "No saved session leads to {}.",
            text::to_single_line(target)
        );
    } else {
        let rows = traced.iter().map(|session| {
            let id = session.id.as_short_str().to_owned();
            let title = session.summary.title.clone();
            [
                id,
                format_date(&session.summary),
                title,
                session.evidence.to_string(),
            ]
        });
        output::print_table(["ID", "DATE", "TITLE", "WHY"], rows);
    }
    Ok(CliOutcome::Success)
}

fn format_date(summary: &SessionSummary) -> String {
    summary
        .updated_at
        .map(format_local_minute)
        .unwrap_or_default()
}
