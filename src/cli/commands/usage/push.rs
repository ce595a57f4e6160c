//! `vibe-hooks usage push`

use anstream::{eprintln, println};
use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Config;
use crate::sessions::usage::{CollectionResult, push};
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(super) struct UsagePushArgs {
    /// Print each request's body on a line, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run_usage_push(
    args: &UsagePushArgs,
    context: &CommandContext,
    collected: &CollectionResult,
) -> Result<CliOutcome> {
    let config = Config::load(&context.config_directory, None)?.usage;
    if args.dry_run {
        let bodies =
            push::preview_requests(&context.config_directory, &config, collected, Utc::now())?;
        if bodies.is_empty() {
            eprintln!("Nothing new to send.");
        }
        for body in bodies {
            println!("{body}");
        }
        return Ok(CliOutcome::Success);
    }
    let summary = push::push_metrics(&context.config_directory, &config)?;
    for warning in &summary.warnings {
        output::print_warning(format!("the collector says: {warning}"));
    }
    match summary.series_count {
        0 => println!("Nothing new to send."),
        sent => println!("Sent {sent} series."),
    }
    Ok(CliOutcome::Success)
}
