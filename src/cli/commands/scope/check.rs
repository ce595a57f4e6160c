//! `vibe-hooks scope check`

use std::time::SystemTime;

use anstream::println;
use anyhow::{Context as _, Result};

use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::git::Checkout;
use crate::guard::scope::check::{ChangeSource, ScopeCheck};
use crate::util::{paths, text};

#[derive(clap::Args)]
pub(super) struct ScopeCheckArgs {
    /// Commits to judge, such as main..HEAD, instead of the uncommitted changes
    range: Option<String>,
    /// Judge only what the next commit would hold
    #[arg(long, visible_alias = "cached", conflicts_with = "range")]
    staged: bool,
    /// The changes loosen the rules on purpose: judge them by the new rules alone
    #[arg(id = "accept_loosening", long = "accept-loosening")]
    accept_weakening: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run_scope_check(
    args: ScopeCheckArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let checkout = Checkout::find_containing(&paths::resolve_path(&context.cwd));
    let checkout = checkout.with_context(|| {
        format!(
            "{} is in no git repository, so there are no changes to judge",
            context.cwd.display()
        )
    })?;
    let changes = match &args.range {
        Some(range) => ChangeSource::Range(range),
        None if args.staged => ChangeSource::Staged,
        None => ChangeSource::WorkTree,
    };
    let session = claude::env::get_session_id();
    let check = ScopeCheck {
        config_directory: &context.config_directory,
        checkout: &checkout,
        changes,
        accepts_weakening: args.accept_weakening,
        session: session.as_ref(),
        now: SystemTime::now(),
    };
    let report = check.evaluate_changes()?;
    // A weakened rule in an uncommitted phase file is reported, but is not a failure.
    let has_findings = !report.violations.is_empty()
        || !report.weakenings.is_empty() && changes != ChangeSource::WorkTree;
    if !has_findings && let Err(error) = context.require_project() {
        output::print_warning(error);
    }
    if args.json {
        output::print_json(&report)?;
        return Ok(CliOutcome::from_findings(has_findings));
    }
    for lock in &report.violations {
        println!(
            "{}: locked by {}",
            text::to_single_line(&lock.path),
            lock.format_citation()
        );
    }
    for change in &report.weakenings {
        println!(
            "{}: the change {}",
            text::to_single_line(&change.path),
            change.description
        );
    }
    println!(
        "{} changed, {} locked",
        text::format_count(report.changed_file_count, "file"),
        report.violations.len()
    );
    if !report.weakenings.is_empty() {
        println!(
            "If the user loosened the rules on purpose, --accept-loosening judges by the new ones."
        );
    } else if has_findings {
        println!("The user can lift a lock with `vibe-hooks scope allow PATH`.");
    }
    Ok(CliOutcome::from_findings(has_findings))
}
