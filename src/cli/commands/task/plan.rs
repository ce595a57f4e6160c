//! `vibe-hooks task next`, `conflicts` and `order`

use std::num::NonZeroUsize;

use anstream::println;
use anyhow::Result;

use super::{TaskCommandContext, format_task_label};
use crate::cli::CliOutcome;
use crate::cli::output::{self, join_items, print_warnings};
use crate::memory::records::values::split_commas;
use crate::memory::tasks::{ConflictSubject, ExecutionOrder, TaskConflict, TaskRecommendation};

#[derive(clap::Args)]
pub(super) struct TaskNextArgs {
    /// Name this many, best first; the JSON is then an array
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub(super) struct TaskConflictsArgs {
    /// Compare only this task with the others
    id: Option<String>,
    /// Compare these files, folders or globs with the tasks
    #[arg(long, short, alias = "files", value_name = "PATH", num_args = 1.., conflicts_with = "id")]
    file: Vec<String>,
    /// Compare only with tasks in progress or in review
    #[arg(long)]
    active: bool,
}

#[derive(clap::Args)]
pub(super) struct TaskOrderArgs {
    /// These tasks and what they depend on [default: every unfinished task]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(super) fn run_task_next(args: TaskNextArgs, context: &TaskCommandContext) -> Result<()> {
    let recommendations = print_warnings(
        context
            .tasks
            .recommend_next(args.limit.map_or(1, NonZeroUsize::get))?,
    );
    if context.json && args.limit.is_none() {
        return output::print_json(&recommendations.first());
    }
    output::print_result(context.json, &recommendations, |recommendations| {
        if recommendations.is_empty() {
            println!(
                "No task is ready. `vibe-hooks task list` shows the backlog and what the others wait for."
            );
        }
        for TaskRecommendation { view, reasons } in recommendations {
            println!(
                "{}\n  {}",
                format_task_label(&view.task.id, &view.task.title),
                reasons.join("; ")
            );
        }
    })
}

pub(super) fn run_task_conflicts(
    args: TaskConflictsArgs,
    context: &TaskCommandContext,
) -> Result<CliOutcome> {
    let files = args.file.iter().flat_map(|value| split_commas(value));
    let subject = match args.id {
        Some(id) => ConflictSubject::Task(id),
        None if args.file.is_empty() => ConflictSubject::EveryTask,
        None => {
            ConflictSubject::Files(files.map(|input| context.resolve_pattern(&input)).collect())
        }
    };
    let conflicts = print_warnings(context.tasks.find_conflicts(&subject, args.active)?);
    let format_row = |conflict: &TaskConflict| {
        [
            format!("{} {:.2}", conflict.risk, conflict.score),
            conflict
                .task
                .as_ref()
                .map_or("(the files)".to_owned(), |task| {
                    format_task_label(&task.id, &task.title)
                }),
            format!(
                "{} ({})",
                format_task_label(&conflict.other_task.id, &conflict.other_task.title),
                conflict.other_task.status
            ),
            join_items(&conflict.files),
        ]
    };
    output::print_result(context.json, &conflicts, |conflicts| {
        if conflicts.is_empty() {
            println!("No files overlap.")
        } else {
            output::print_table(
                ["RISK", "TASK", "OVERLAPS", "IN"],
                conflicts.iter().map(format_row),
            )
        }
    })?;
    Ok(CliOutcome::from_findings(!conflicts.is_empty()))
}

pub(super) fn run_task_order(args: TaskOrderArgs, context: &TaskCommandContext) -> Result<()> {
    output::print_result(
        context.json,
        &print_warnings(context.tasks.plan_order(&args.ids)?),
        |order| {
            if *order == ExecutionOrder::default() {
                println!("No unfinished tasks.");
            }
            for (wave, number) in order.waves.iter().zip(1..) {
                print_section(
                    &format!("Wave {number}"),
                    wave.iter()
                        .map(|task| format_task_label(&task.id, &task.title)),
                );
            }
            let waiting = order.waiting.iter().map(|entry| {
                format!(
                    "{}: waits for {}",
                    format_task_label(&entry.task.id, &entry.task.title),
                    join_items(&entry.blocked_by)
                )
            });
            print_section("Waiting", waiting);
            let suggestions = order.suggestions.iter().map(|suggestion| {
                let task = &suggestion.task;
                let other = &suggestion.depends_on;
                let files = join_items(&suggestion.files);
                format!("vibe-hooks task edit {task} --depends-on {other}  # both change {files}")
            });
            print_section("Suggested dependencies", suggestions);
        },
    )
}

/// Prints `lines` indented under `heading`, or nothing if there are none.
pub(super) fn print_section(heading: &str, lines: impl Iterator<Item = String>) {
    let lines: String = lines.map(|line| format!("\n  {line}")).collect();
    if !lines.is_empty() {
        println!("{heading}{lines}");
    }
}
