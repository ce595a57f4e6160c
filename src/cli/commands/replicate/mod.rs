//! `vibe-hooks replicate`

mod create;
mod print;

use std::cell::RefCell;
use std::path::PathBuf;

use anstream::println;
use anyhow::{Context as _, Result};
use indicatif::ProgressBar;

use self::create::ReplicationCreator;
use self::print::{print_fetch_report, print_scan_report, show_progress};
use crate::bootstrap::replicate::{
    self, DownloadEvent, Paper, PaperReference, PaperServices, ReplicationStatus, TARGET_DIRECTORY,
};
use crate::cli::start::StartArgs;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Config;
use crate::util::text;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct ReplicateArgs {
    #[command(subcommand)]
    command: Option<ReplicateCommand>,
    /// An arXiv, alphaXiv or clawRxiv id or URL, a DOI, any other URL, a file, or a folder
    #[arg(
        value_name = "REF",
        required_unless_present = "batch",
        conflicts_with = "batch"
    )]
    reference: Option<String>,
    /// A file with a reference on each line, or a JSON list. Claude Code is not started
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// The folder in which to make the project [default: here]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    #[command(flatten)]
    start: StartArgs,
}

#[derive(clap::Subcommand)]
enum ReplicateCommand {
    /// Bring back what replication_target/ lacks of the paper
    Fetch {
        /// Where from [default: what paper.json names]
        #[arg(value_name = "REF")]
        reference: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the lines of foreign code to read before running it; exit 1 if there are any
    Scan {
        /// Files or folders [default: replication_target/]
        paths: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the replication's status, or set it
    Status {
        /// The new status
        #[arg(value_enum, ignore_case = true)]
        status: Option<ReplicationStatus>,
        /// Print paper.json
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn run_replicate(args: ReplicateArgs, context: &CommandContext) -> Result<CliOutcome> {
    let config = Config::load(&context.config_directory, None)?;
    let bar = RefCell::new(ProgressBar::hidden());
    let on_event = |event: DownloadEvent| show_progress(&mut bar.borrow_mut(), event);
    let services = PaperServices::new(config.replicate.clone().with_environment(), &on_event);
    let find_root = || replicate::find_root(&context.cwd);
    match &args.command {
        None => {
            let creator = ReplicationCreator {
                options: &args.start,
                settings: args.start.resolve_settings(&config),
                parent_directory: context.cwd.join(args.into.clone().unwrap_or_default()),
                services: &services,
                context,
            };
            match &args.batch {
                Some(file) => creator.run_batch(file),
                None => creator.run_single(args.reference.as_deref().context("name a paper")?),
            }
        }
        Some(ReplicateCommand::Fetch { reference, json }) => {
            let explicit_reference = reference
                .as_ref()
                .map(|input| PaperReference::parse(input, &context.cwd));
            let fetched = replicate::fetch_paper_files(
                &find_root()?,
                explicit_reference.transpose()?,
                &services,
            )?;
            output::print_result(*json, &fetched, |report| {
                if report.saved.is_empty() && report.warnings.is_empty() && report.failure.is_none()
                {
                    println!("Nothing is missing.");
                }
                print_fetch_report(report);
            })?;
            Ok(CliOutcome::from_findings(fetched.failure.is_some()))
        }
        Some(ReplicateCommand::Scan { paths, json }) => {
            let mut paths = Vec::from_iter(paths.iter().map(|path| context.cwd.join(path)));
            if paths.is_empty() {
                paths.push(find_root()?.join(TARGET_DIRECTORY));
            }
            let scan = replicate::scan::scan_paths(&paths, &context.cwd)?;
            output::print_result(*json, &scan, print_scan_report)?;
            Ok(CliOutcome::from_findings(!scan.categories.is_empty()))
        }
        Some(ReplicateCommand::Status { status, json }) => {
            if let Some(status) = status
                && !Paper::set_status(&find_root()?, *status)?
            {
                output::print_warning(
                    "FINDINGS.md has no line that starts with `**Status:**`; add one",
                );
            }
            let paper = Paper::load_required(&find_root()?)?;
            output::print_result(*json, &paper, |paper| {
                println!("{}: {}", paper.status, text::to_single_line(&paper.title))
            })?;
            Ok(CliOutcome::Success)
        }
    }
}
