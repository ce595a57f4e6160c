//! `vibe-hooks review`

use std::time::SystemTime;

use anstream::println;
use anyhow::{Result, bail, ensure};

use crate::claude::env;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::git::Checkout;
use crate::git::outgoing::{PushDestination, PushOptions};
use crate::guard::hook_log;
use crate::guard::push_review::{self, PendingPush};
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::memory::tasks::Actor;
use crate::util::text;
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct ReviewArgs {
    #[command(subcommand)]
    command: ReviewCommand,
}

#[derive(clap::Subcommand)]
enum ReviewCommand {
    /// Show what a push would send; exit 1 if it holds a secret, a locked file or a transcript
    Show(ReviewShowArgs),
    /// Record that a commit has been reviewed, and turn the findings into tasks
    Done(ReviewDoneArgs),
}

#[derive(clap::Args)]
struct ReviewShowArgs {
    /// The remote, as `git push` takes it
    remote: Option<String>,
    /// What to push, as `git push` takes it
    refspecs: Vec<String>,
    /// Show a pull request against this branch instead
    #[arg(long, value_name = "BRANCH", conflicts_with = "remote")]
    base: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct ReviewDoneArgs {
    /// The commit that was reviewed
    #[arg(default_value = "HEAD")]
    commit: String,
    /// A problem that remains; give it once for each
    #[arg(long = "finding", value_name = "TEXT", allow_hyphen_values = true)]
    findings: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_review(args: ReviewArgs, context: &CommandContext) -> Result<CliOutcome> {
    match args.command {
        ReviewCommand::Show(args) => run_review_show(args, context),
        ReviewCommand::Done(args) => run_review_done(&args, context),
    }
}

fn run_review_show(args: ReviewShowArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    if let Some(checkout) = project.checkout() {
        validate_push_arguments(checkout, &args)?;
    }
    let destination = match args.base {
        Some(base) => PushDestination::PullRequest {
            base: Some(base),
            head: None,
        },
        None => PushDestination::Push(PushOptions {
            remote: args.remote,
            refspecs: args.refspecs,
            ..PushOptions::default()
        }),
    };
    let push = PendingPush::new(context.cwd.clone(), destination);
    let session = env::get_session_id();
    let environment = std::env::vars_os();
    let report = push_review::inspect_push(
        &project,
        &push,
        session.as_ref(),
        environment,
        SystemTime::now(),
    )?;
    let concerns = report.format_concerns();
    let newest = report
        .commits
        .first()
        .map(|commit| LinkTarget::Review(&commit.id));
    let linked_from = newest.map(|subject| backlinks::find_backlinks(&project, subject));
    let linked_from = linked_from.transpose()?.unwrap_or_default();
    if args.json {
        output::print_json(&WithBacklinks {
            subject: &report,
            linked_from,
        })?;
    } else {
        println!("{}", report.format_summary());
        if let Some(concerns) = &concerns {
            println!("{concerns}");
        }
        if !report.unreviewed.is_empty() {
            println!("No review is recorded yet; `vibe-hooks review done` records one.");
        } else if !report.is_empty_push() {
            println!("A review is recorded.");
        }
        output::print_backlinks(&linked_from);
    }
    Ok(CliOutcome::from_findings(concerns.is_some()))
}

/// Checks that the remote and the refspecs in `args` exist in `checkout`.
fn validate_push_arguments(checkout: &Checkout, args: &ReviewShowArgs) -> Result<()> {
    if let Some(name) = args
        .remote
        .as_ref()
        .filter(|remote| !remote.contains([':', '/', '\\', '.']))
    {
        ensure!(
            checkout.has_remote(name)?,
            "there is no remote `{name}`; `git remote` lists them"
        );
    }
    let sources = args
        .refspecs
        .iter()
        .filter_map(|refspec| refspec.split(':').next());
    for source in sources.map(|source| source.trim_start_matches('+')) {
        if !source.is_empty() && !source.contains('*') && checkout.resolve_commit(source).is_none()
        {
            bail!("`{source}` names no commit; `git branch` lists the branches");
        }
    }
    Ok(())
}

fn run_review_done(args: &ReviewDoneArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let actor = Actor::from_env();
    let review =
        push_review::record_review(&project, &args.commit, &args.findings, actor, Utc::now())?;
    let findings = text::format_count(review.tasks.len(), "finding");
    let message = format!(
        "Recorded a review of {:.10} with {findings}.",
        review.commit
    );
    hook_log::log_command(&project, "review done", &message, review.session.as_ref())?;
    if args.json {
        output::print_json(&review)?;
    } else {
        println!("{message}");
        if !review.tasks.is_empty() {
            println!("Review tasks: {}", review.tasks.join(", "));
        }
    }
    Ok(CliOutcome::Success)
}
