//! `vibe-hooks usage`

mod csv;
mod push;
mod table;

use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Project;
use crate::sessions::usage::{
    self, CollectionResult, DateBound, Grouping, ProgressListener, ReportTimeZone, UsageQuery,
};
use crate::util::time::Utc;
use crate::util::{paths, text};

/// The minimum input size for a progress bar. Smaller inputs are read too quickly for it to be
/// visible.
const MIN_PROGRESS_BYTES: u64 = 32 << 20;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct UsageArgs {
    #[command(subcommand)]
    command: Option<UsageCommand>,
    /// What each row stands for
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    by: Grouping,
    /// The first day: 2026-03-02, a month such as 2026-03, 7d for a week ago, or today
    #[arg(long, value_name = "DATE")]
    since: Option<DateBound>,
    /// The last day, which is included
    #[arg(long, value_name = "DATE")]
    until: Option<DateBound>,
    /// Where days begin: Europe/Berlin, UTC or +09:00 [default: the system's zone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<ReportTimeZone>,
    /// Only the project in this folder, or in the current one [default: all projects]
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

#[derive(clap::Subcommand)]
enum UsageCommand {
    /// Send new counts to your OpenTelemetry collector
    Push(push::UsagePushArgs),
}

pub(crate) fn run_usage(args: UsageArgs, context: &CommandContext) -> Result<CliOutcome> {
    if let Some(project) = Project::find_containing(&context.config_directory, &context.cwd) {
        usage::record_root(&project);
    }
    let project = args
        .project
        .map(|directory| resolve_project_key(context, directory));
    let collected = collect_with_progress(context)?;
    if let Some(UsageCommand::Push(args)) = args.command {
        return push::run_usage_push(&args, context, &collected);
    }
    let query = UsageQuery {
        grouping: args.by,
        zone: args.timezone,
        since: args.since,
        until: args.until,
        project,
        now: Utc::now(),
    };
    let report = usage::build_report_from_collected(&context.config_directory, &query, &collected)?;
    if args.json {
        output::print_json(&report)?;
    } else if args.csv {
        csv::print_csv(&report, args.by)?;
    } else {
        table::print_table(&report, args.by);
    }
    for file in &report.corrupt_files {
        output::print_warning(format_args!(
            "{} is damaged, so counts may be missing; restore it from a backup or, if you still \
             have that session's transcript, move it away to have that counted again",
            file.display()
        ));
    }
    if let Some(failure) = usage::push::get_last_failure(&context.config_directory)? {
        output::print_warning(format!("the last `usage push` failed: {failure}"));
    }
    Ok(CliOutcome::Success)
}

fn collect_with_progress(context: &CommandContext) -> Result<CollectionResult> {
    let bar = TranscriptProgressBar(ProgressBar::hidden());
    let collected = usage::backfill_all(&context.config_directory, &bar);
    bar.0.finish_and_clear();
    let collected = collected?;
    for problem in &collected.problems {
        output::print_warning(text::to_single_line(&format!("{problem:#}")));
    }
    if collected.corrupt_line_count > 0 {
        let lines = text::format_count(collected.corrupt_line_count, "damaged transcript line");
        output::print_warning(format!("skipped {lines}"));
    }
    Ok(collected)
}

/// Returns the ledger key of the project in `directory`. A deleted project is still in the ledger,
/// under its path.
fn resolve_project_key(context: &CommandContext, directory: PathBuf) -> String {
    let directory = paths::resolve_path(&context.cwd.join(directory));
    match Project::find_containing(&context.config_directory, &directory) {
        Some(project) => {
            usage::record_root(&project);
            usage::get_project_key(&project)
        }
        None => directory.display().to_string(),
    }
}

/// A progress bar that is drawn only when stderr is a terminal.
struct TranscriptProgressBar(ProgressBar);

impl ProgressListener for TranscriptProgressBar {
    fn set_total(&self, total: u64) {
        if total >= MIN_PROGRESS_BYTES {
            let template =
                "Reading transcripts {wide_bar} {decimal_bytes} of {decimal_total_bytes}";
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            self.0.set_style(style);
            self.0.set_length(total);
            self.0.set_draw_target(ProgressDrawTarget::stderr());
            self.0.tick();
        }
    }

    fn add_progress(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
