//! The subcommands that change tasks.

use anstream::println;
use anyhow::{Context, Result, ensure};

use super::fields::TaskFieldArgs;
use super::{TaskCommandContext, format_task_label, report};
use crate::cli::input::read_text_or_stdin;
use crate::cli::output::{self, join_items};
use crate::memory::records::values::{parse_keyword, parse_non_negative};
use crate::memory::tasks::{TaskChangeResult, TaskEdit, TaskListField, TaskStatus};
use crate::util::text;

#[derive(clap::Args)]
pub(super) struct TaskAddArgs {
    /// One line that says what is to be done
    title: String,
    #[command(flatten)]
    fields: TaskFieldArgs,
}

#[derive(clap::Args)]
pub(super) struct TaskEditArgs {
    /// The task's id, or the start of it
    id: String,
    /// A new title
    #[arg(long, short)]
    title: Option<String>,
    #[command(flatten)]
    work: WorkReportArgs,
    /// Take an item out of a list, as in `files=src/a.rs` or `depends-on=ID`
    #[arg(long, value_name = "LIST=ITEM", value_parser = parse_list_item)]
    remove: Vec<(TaskListField, String)>,
    /// Tick the review item with this number
    #[arg(id = "tick", long = "tick", value_name = "N", value_delimiter = ',')]
    check: Vec<usize>,
    /// Untick the review item with this number
    #[arg(
        id = "untick",
        long = "untick",
        value_name = "N",
        value_delimiter = ','
    )]
    uncheck: Vec<usize>,
    /// Refuse if the task no longer has this revision
    #[arg(long, value_name = "REVISION")]
    if_revision: Option<String>,
    #[command(flatten)]
    fields: TaskFieldArgs,
}

#[derive(clap::Args)]
pub(super) struct TaskStartArgs {
    /// The task's id, or the start of it
    id: String,
    /// Take it even from a session that is still running
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct TaskDoneArgs {
    /// The task's id, or the start of it [default: the task you have in progress]
    id: Option<String>,
    #[command(flatten)]
    work: WorkReportArgs,
    /// Send it to review instead
    #[arg(long)]
    review: bool,
}

#[derive(clap::Args)]
struct WorkReportArgs {
    /// The work report, as Markdown; `-` reads it from stdin
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    report: Option<String>,
    /// How long it really took [default: the time it was in progress]
    #[arg(long, value_parser = parse_non_negative)]
    hours: Option<f64>,
}

#[derive(clap::Args)]
pub(super) struct TaskDeleteArgs {
    /// The task's id, or the start of it
    id: String,
    /// Delete it even if other tasks depend on it
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct TaskResolveArgs {
    /// The name that was given to --waits-for
    event: String,
}

pub(super) fn run_task_add(args: TaskAddArgs, context: &TaskCommandContext) -> Result<()> {
    let title = Some(args.title);
    let added = context.tasks.add_task(TaskEdit {
        title,
        ..args.fields.into_edit(context)?
    })?;
    print_task_change("Added", added, context)
}

pub(super) fn run_task_edit(args: TaskEditArgs, context: &TaskCommandContext) -> Result<()> {
    let checked_items = args.check.iter().map(|number| (*number, true));
    let normalize_item = |(list, item): (TaskListField, String)| match list {
        TaskListField::Files => (list, context.resolve_pattern(&item)),
        _ => (list, item),
    };
    let edit = TaskEdit {
        revision: args.if_revision,
        title: args.title,
        report: read_text_or_stdin(args.work.report)?,
        actual_hours: args.work.hours,
        remove: args.remove.into_iter().map(normalize_item).collect(),
        check_items: checked_items
            .chain(args.uncheck.iter().map(|number| (*number, false)))
            .collect(),
        ..args.fields.into_edit(context)?
    };
    ensure!(
        edit != TaskEdit::default(),
        "nothing to change; see `vibe-hooks task edit --help`"
    );
    print_task_change(
        "Changed",
        context.tasks.edit_task(&args.id, &edit)?,
        context,
    )
}

pub(super) fn run_task_start(args: TaskStartArgs, context: &TaskCommandContext) -> Result<()> {
    let changed = context.tasks.start_task(&args.id, args.force)?;
    if !changed.view.blocked_by.is_empty() {
        output::print_warning(format_args!(
            "it still waits for {}",
            join_items(&changed.view.blocked_by)
        ));
    }
    print_task_change("Started", changed, context)
}

pub(super) fn run_task_done(args: TaskDoneArgs, context: &TaskCommandContext) -> Result<()> {
    let edit = TaskEdit {
        report: read_text_or_stdin(args.work.report)?,
        actual_hours: args.work.hours,
        status: args.review.then_some(TaskStatus::Review),
        ..TaskEdit::default()
    };
    let changed = context.tasks.finish_task(args.id.as_deref(), edit)?;
    let task = &changed.view.task;
    let open_items = task.review_items.iter().filter(|item| !item.resolved);
    let open_count = open_items.count();
    if task.is_done() && open_count > 0 {
        output::print_warning(format_args!(
            "it has {} not ticked",
            text::format_count(open_count, "review item")
        ));
    }
    let metrics = report::format_task_metrics(task);
    print_task_change(
        if args.review {
            "In review:"
        } else {
            "Finished"
        },
        changed,
        context,
    )?;
    if !context.json && !metrics.is_empty() {
        println!("{metrics}");
    }
    Ok(())
}

pub(super) fn run_task_delete(args: TaskDeleteArgs, context: &TaskCommandContext) -> Result<()> {
    output::print_result(
        context.json,
        &context.tasks.delete_task(&args.id, args.force)?,
        |task| {
            println!(
                "Deleted {}; `vibe-hooks undo` brings it back",
                format_task_label(&task.id, &task.title)
            );
        },
    )
}

pub(super) fn run_task_resolve(args: TaskResolveArgs, context: &TaskCommandContext) -> Result<()> {
    output::print_result(
        context.json,
        &context.tasks.resolve_event(&args.event)?,
        |views| {
            for view in views {
                let task = format_task_label(&view.task.id, &view.task.title);
                match &view.blocked_by[..] {
                    [] => println!("{task}: waits for nothing now"),
                    rest => println!("{task}: still waits for {}", join_items(rest)),
                }
            }
        },
    )
}

pub(super) fn run_task_archive(context: &TaskCommandContext) -> Result<()> {
    output::print_result(
        context.json,
        &context.tasks.archive_done_tasks()?,
        |moved| {
            let (done, reopened): (Vec<_>, Vec<_>) = moved
                .iter()
                .partition(|task| task.status == TaskStatus::Done);
            println!("Archived {}", text::format_count(done.len(), "task"));
            for task in reopened {
                println!("Moved {} out of the archive, as it is not done", task.id);
            }
        },
    )
}

fn print_task_change(
    verb: &str,
    changed: TaskChangeResult,
    context: &TaskCommandContext,
) -> Result<()> {
    let changed = crate::agents::worker::warn_if_unmerged(context.project, changed);
    changed.warnings.iter().for_each(output::print_warning);
    output::print_result(context.json, &changed, |changed| {
        println!(
            "{verb} {}",
            format_task_label(&changed.view.task.id, &changed.view.task.title)
        );
        if let Some(task) = &changed.displaced {
            println!("Back in todo: {}", format_task_label(&task.id, &task.title));
        }
    })
}

fn parse_list_item(text: &str) -> Result<(TaskListField, String)> {
    let (list, item) = text.split_once('=').context("expected LIST=ITEM")?;
    Ok((parse_keyword(list)?, item.to_owned()))
}
