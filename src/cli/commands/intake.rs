//! `vibe-hooks intake`

use anstream::println;
use anyhow::Result;

use crate::bootstrap::intake::{self, IntakeReport, IntakeRequest};
use crate::cli::{CliOutcome, CommandContext, output};
use crate::redact::Redactor;
use crate::setup::install::WriteMode;
use crate::util::text;
use crate::util::time::{Utc, format_local_minute};

/// The maximum number of lines printed per list. `--json` prints all of them.
const MAX_DISPLAYED_LINES: usize = 30;

#[derive(clap::Args)]
pub(crate) struct IntakeArgs {
    /// Commit and move again, although the intake has been completed
    #[arg(long)]
    again: bool,
    /// Show what would be committed and moved, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_intake_command(args: IntakeArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let report = intake::run_intake(IntakeRequest {
        project: &project,
        redactor: &Redactor::for_project(&project, std::env::vars_os())?,
        mode: WriteMode::from_dry_run(args.dry_run),
        should_repeat: args.again,
        now: Utc::now(),
    })?;
    output::print_result(args.json, &report, |report| {
        print_intake_report(report, args.dry_run)
    })?;
    Ok(CliOutcome::Success)
}

fn print_intake_report(report: &IntakeReport, is_dry_run: bool) {
    let (committed, moved) = if is_dry_run {
        ("Would commit", "Would move")
    } else {
        ("Committed", "Moved")
    };
    match (report.completed_at, report.committed_file_count) {
        (Some(time), _) => {
            let time = format_local_minute(time);
            println!("The intake was completed at {time}; this run only reports.");
        }
        (None, 0) => println!("Nothing new to commit."),
        (None, count) => println!(
            "{committed} {} as found.",
            text::format_count(count, "file")
        ),
    }
    let moves = report
        .moved
        .iter()
        .map(|file_move| format!("{} -> {}", file_move.from, file_move.to));
    print_list(&format!("{moved}:"), moves);
    let heading = "Dropped since then (`vibe-hooks intake --again` takes them in):";
    print_list(heading, report.unsorted.iter().cloned());
    let heading = "Left in place, as part of the project:";
    print_list(heading, report.source_entries.iter().cloned());
    let excluded = report.excluded_files.iter().map(|file| {
        if file.is_ignored {
            format!(
                "{}: {}; ignored through .git/info/exclude",
                file.path, file.reason
            )
        } else {
            format!("{}: {}", file.path, file.reason)
        }
    });
    print_list(
        "Not committed (tell the user, and do not add these):",
        excluded,
    );

    let user = &report.user_activity;
    let elapsed_minutes = user
        .last_message_at
        .map(|timestamp| (Utc::now() - timestamp).num_minutes().max(0) as usize);
    let last_message_suffix = elapsed_minutes
        .map(|minutes| format!(", the last {} ago", text::format_count(minutes, "minute")));
    println!(
        "Material: {} in data_lake/.",
        text::format_count(report.material_count, "item")
    );
    match user.message_count {
        0 => println!("The user has said nothing."),
        count => println!(
            "The user has sent {} ({}){}.",
            text::format_count(count, "message"),
            text::format_count(user.word_count, "word"),
            last_message_suffix.unwrap_or_default()
        ),
    }
    let recommendation = &report.recommendation;
    println!(
        "\nVerdict: {} ({}).\n{}",
        recommendation.decision, recommendation.reason, recommendation.instructions
    );
}

fn print_list(heading: &str, lines: impl ExactSizeIterator<Item = String>) {
    let count = lines.len();
    if count > 0 {
        println!("{heading}");
    }
    for line in lines.take(MAX_DISPLAYED_LINES) {
        println!("  {}", text::to_single_line(&line));
    }
    if count > MAX_DISPLAYED_LINES {
        println!("  and {} more", count - MAX_DISPLAYED_LINES);
    }
}
