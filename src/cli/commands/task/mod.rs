//! `vibe-hooks task`

mod change;
mod fields;
mod list;
mod plan;
mod report;
mod show;

use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext};
use crate::memory::tasks::{Actor, TaskId, TaskStore};
use crate::project::Project;
use crate::sessions::usage;
use crate::util::text;
use crate::util::time::Utc;

#[derive(clap::Args)]
#[command(
    after_help = "An ID may be the start of an id, or the id that an imported task had before."
)]
pub(crate) struct TaskArgs {
    #[command(subcommand)]
    command: TaskCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum TaskCommand {
    /// Add a task
    Add(Box<change::TaskAddArgs>),
    /// List tasks
    #[command(alias = "ls")]
    List(list::TaskListArgs),
    /// Show all of one task
    Show(show::TaskShowArgs),
    /// Change a task
    Edit(Box<change::TaskEditArgs>),
    /// Take a task; the one you had in progress returns to todo
    Start(change::TaskStartArgs),
    /// Finish a task and record its lines, files, commits, tokens and cost
    Done(change::TaskDoneArgs),
    /// Delete a task
    #[command(alias = "rm")]
    Delete(change::TaskDeleteArgs),
    /// Say which task to do next, and why
    Next(plan::TaskNextArgs),
    /// Score the file overlap between tasks, or with given files; exits 1 if there is any
    Conflicts(plan::TaskConflictsArgs),
    /// Sort tasks into waves that can run in parallel
    Order(plan::TaskOrderArgs),
    /// Record that an outside event which tasks wait for has happened
    Resolve(change::TaskResolveArgs),
    /// Move done tasks to monthly archives
    Archive,
    /// Summarise a day or a phase
    Report(report::TaskReportArgs),
}

/// The state that every `task` subcommand uses.
struct TaskCommandContext<'a> {
    tasks: TaskStore<'a>,
    project: &'a Project,
    context: &'a CommandContext,
    json: bool,
}

pub(crate) fn run_task(args: TaskArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = &context.require_project()?;
    let mut tasks = TaskStore::new(project, Actor::from_env(), Utc::now());
    // The table of `task list` shows no cost, so it need not read the ledger.
    if args.json || !matches!(args.command, TaskCommand::List(_)) {
        tasks = tasks.with_usage_provider(usage::measure_task_usage);
    }
    let task_context = &TaskCommandContext {
        tasks,
        project,
        context,
        json: args.json,
    };
    match args.command {
        TaskCommand::Add(args) => change::run_task_add(*args, task_context),
        TaskCommand::List(args) => list::run_task_list(args, task_context),
        TaskCommand::Show(args) => show::run_task_show(args, task_context),
        TaskCommand::Edit(args) => change::run_task_edit(*args, task_context),
        TaskCommand::Start(args) => change::run_task_start(args, task_context),
        TaskCommand::Done(args) => change::run_task_done(args, task_context),
        TaskCommand::Delete(args) => change::run_task_delete(args, task_context),
        TaskCommand::Next(args) => plan::run_task_next(args, task_context),
        TaskCommand::Conflicts(args) => return plan::run_task_conflicts(args, task_context),
        TaskCommand::Order(args) => plan::run_task_order(args, task_context),
        TaskCommand::Resolve(args) => change::run_task_resolve(args, task_context),
        TaskCommand::Archive => change::run_task_archive(task_context),
        TaskCommand::Report(args) => report::run_task_report(args, task_context),
    }?;
    Ok(CliOutcome::Success)
}

impl TaskCommandContext<'_> {
    fn resolve_pattern(&self, input: &str) -> String {
        self.context.resolve_pattern(self.project, input)
    }
}

/// Formats a task's id and title, safe for a terminal.
fn format_task_label(id: &TaskId, title: &str) -> String {
    format!("{id} {}", text::to_single_line(title))
}
