//! `vibe-hooks log`

use anstream::println;
use anyhow::{Context as _, Result};

use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::hook_log::{self, LogEntry};
use crate::util::text;
use crate::util::time::Local;

#[derive(clap::Args)]
pub(crate) struct LogArgs {
    /// Show this one entry in full
    id: Option<String>,
    /// How many of the latest entries to show
    #[arg(short = 'n', long, default_value_t = 20, value_name = "COUNT")]
    limit: usize,
    /// Show only the session whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_log(args: LogArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    if let Some(id) = &args.id {
        let entry = hook_log::find_entry(&project, id)?
            .with_context(|| format!("no logged entry has the id `{id}`; see `vibe-hooks log`"))?;
        if args.json {
            output::print_json(&entry)?;
        } else {
            print_entry(&entry);
        }
        return Ok(CliOutcome::Success);
    }
    let mut entries = hook_log::read_entries(&project)?;
    if let Some(prefix) = args.session.map(|id| id.trim().to_ascii_lowercase()) {
        let has_prefix = |id: &str| id.to_ascii_lowercase().starts_with(&prefix);
        entries.retain(|entry| entry.session.iter().any(|id| has_prefix(id.as_str())));
    }
    let latest = &entries[entries.len().saturating_sub(args.limit)..];
    if args.json {
        output::print_json(&latest)?;
    } else if latest.is_empty() {
        println!("No decisions are logged.");
    } else {
        let header = ["ID", "TIME", "SOURCE", "OUTCOME", "ABOUT", "MESSAGE"];
        output::print_table(header, latest.iter().map(format_row));
    }
    Ok(CliOutcome::Success)
}

fn format_row(entry: &LogEntry) -> [String; 6] {
    [
        entry.id.clone(),
        format_local_time(entry),
        entry.source.clone(),
        entry.outcome.to_string(),
        text::truncate_with_ellipsis(&entry.subject, 48).into_owned(),
        text::truncate_with_ellipsis(&entry.message, 100).into_owned(),
    ]
}

fn print_entry(entry: &LogEntry) {
    let heading = format!("{} {} {}", entry.source, entry.outcome, entry.subject);
    println!(
        "{}\n{}",
        text::to_single_line(&heading),
        format_local_time(entry)
    );
    if let Some(session) = &entry.session {
        println!("session {session}");
    }
    println!();
    for line in entry.message.lines() {
        println!("{}", text::to_single_line(line));
    }
    if entry.payload.is_some() {
        let id = text::to_single_line(&entry.id);
        println!("\n`vibe-hooks replay {id}` shows what the hooks would answer now.");
    }
}

fn format_local_time(entry: &LogEntry) -> String {
    let time = entry.time.with_timezone(&Local);
    time.format("%Y-%m-%d %H:%M:%S").to_string()
}
