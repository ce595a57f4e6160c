//! `vibe-hooks work`

mod progress;
mod status;

use std::num::NonZeroU8;
use std::path::PathBuf;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::agents::worker::{self, ExitReason, RunAction, StopCondition, WorkerOptions};
use crate::cli::agent::{AgentArgs, install_interrupt_handler};
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Project;
use crate::util::text;

#[derive(clap::Args)]
pub(crate) struct WorkArgs {
    #[command(subcommand)]
    command: Option<WorkCommand>,
    /// Run this many agents at a time
    #[arg(
        long,
        short,
        value_name = "N",
        default_value = "1",
        conflicts_with = "task"
    )]
    jobs: NonZeroU8,
    /// Take one task for each job, see it through and exit
    #[arg(long)]
    once: bool,
    /// Exit when nothing is left to do, instead of waiting for new tasks
    #[arg(long, conflicts_with_all = ["once", "task"])]
    drain: bool,
    /// Take this task, see it through and exit
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Share the queue with other machines through this git remote
    #[arg(long, value_name = "NAME", global = true)]
    remote: Option<String>,
    #[command(flatten)]
    agent: AgentArgs,
    /// Print JSON; a worker prints one object a line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum WorkCommand {
    /// List the runs, or show one task's with its log
    Status {
        /// The task's id, or the start of it
        task: Option<String>,
    },
    /// Merge the work on a task in review, and finish the task
    Approve {
        /// The task's id, or the start of it
        task: String,
    },
    /// Turn the work down and queue the task to start afresh
    Reject(RunActionArgs),
    /// Queue the task again, to go on from its work
    Retry(RunActionArgs),
    /// Stop the work on a task and put it in the backlog
    Cancel(RunActionArgs),
    /// Remove the worktrees that were kept for their ignored files, with those files
    Clean,
}

#[derive(clap::Args)]
struct RunActionArgs {
    /// The task's id, or the start of it
    task: String,
    /// Why; the next agent is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct ActionOutput {
    message: String,
}

#[derive(Serialize)]
struct CleanOutput {
    removed: Vec<PathBuf>,
}

pub(crate) fn run_work(mut args: WorkArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = &context.require_project()?;
    let Some(command) = args.command.take() else {
        return run_work_loop(args, project);
    };
    let remote = args.remote.as_deref();
    let json = args.json;
    let apply_action = |action, RunActionArgs { task, reason }| {
        let message = worker::apply_run_action(project, remote, &task, action, reason.as_deref())?;
        let displayed = text::to_single_line(&message).replacen("task", "Task", 1);
        output::print_result(json, &ActionOutput { message }, |_| {
            println!("{displayed}.")
        })
    };
    match command {
        WorkCommand::Status { task: None } => output::print_result(
            json,
            &output::print_warnings(worker::list_runs(project, remote)?),
            |entries| status::print_run_list(entries),
        ),
        WorkCommand::Status { task: Some(task) } => output::print_result(
            json,
            &worker::find_run(project, remote, &task)?,
            status::print_run,
        ),
        WorkCommand::Approve { task } => {
            apply_action(RunAction::Approve, RunActionArgs { task, reason: None })
        }
        WorkCommand::Reject(decision) => apply_action(RunAction::Reject, decision),
        WorkCommand::Retry(decision) => apply_action(RunAction::Retry, decision),
        WorkCommand::Cancel(decision) => apply_action(RunAction::Cancel, decision),
        WorkCommand::Clean => return run_work_clean(project, json),
    }?;
    Ok(CliOutcome::Success)
}

fn run_work_loop(args: WorkArgs, project: &Project) -> Result<CliOutcome> {
    let options = WorkerOptions {
        job_count: args.jobs,
        stop_condition: match args.task {
            Some(task) => StopCondition::Task(task),
            None if args.once => StopCondition::Once,
            None if args.drain => StopCondition::Drained,
            None => StopCondition::Stopped,
        },
        remote: args.remote.as_deref(),
        overrides: args.agent.into(),
        should_stop: &install_interrupt_handler()?,
        on_event: &|event| progress::print_event(&event, args.json),
    };
    let summary = worker::run_worker(project, &options)?;
    progress::print_summary(&summary, args.json);
    Ok(CliOutcome::from_findings(
        summary.exit_reason == ExitReason::Aborted || summary.failed_count > 0,
    ))
}

fn run_work_clean(project: &Project, json: bool) -> Result<CliOutcome> {
    let mut removed = Vec::new();
    let mut has_failed = false;
    for (directory, result) in worker::clean_worktrees(project)? {
        match result {
            Ok(()) => removed.push(directory),
            Err(error) => {
                output::print_error(&error);
                has_failed = true;
            }
        }
    }
    output::print_result(json, &CleanOutput { removed }, |result| {
        println!(
            "Removed {}.",
            text::format_count(result.removed.len(), "worktree")
        );
    })?;
    Ok(CliOutcome::from_findings(has_failed))
}
