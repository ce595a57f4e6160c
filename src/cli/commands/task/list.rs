//! `vibe-hooks task list`

use anstream::println;
use anyhow::Result;

use super::TaskCommandContext;
use crate::cli::input::build_keyword_parser;
use crate::cli::output::{self, join_items, print_warnings};
use crate::memory::tasks::{Priority, TaskFilter, TaskStatus, TaskView};

#[derive(clap::Args)]
pub(super) struct TaskListArgs {
    /// Include the archive
    #[arg(long, short)]
    all: bool,
    /// Only tasks with one of these statuses
    #[arg(long, short, value_delimiter = ',', value_parser = build_keyword_parser::<TaskStatus>())]
    status: Vec<TaskStatus>,
    /// Only tasks with one of these priorities
    #[arg(long, short, value_delimiter = ',', value_parser = build_keyword_parser::<Priority>())]
    priority: Vec<Priority>,
    /// Only this category
    #[arg(long, short)]
    category: Option<String>,
    /// Only this phase
    #[arg(long)]
    phase: Option<String>,
    /// Only tasks with this label
    #[arg(long)]
    tag: Option<String>,
    /// Only this person's
    #[arg(long, value_name = "NAME")]
    assigned_to: Option<String>,
    /// Only tasks that wait for something
    #[arg(long)]
    blocked: bool,
    /// Only tasks in todo that wait for nothing
    #[arg(long, conflicts_with_all = ["blocked", "status"])]
    ready: bool,
}

pub(super) fn run_task_list(args: TaskListArgs, context: &TaskCommandContext) -> Result<()> {
    let filter = TaskFilter {
        archived: args.all,
        status: if args.ready {
            vec![TaskStatus::Todo]
        } else {
            args.status
        },
        priority: args.priority,
        category: args.category,
        phase: args.phase,
        tag: args.tag,
        assigned_to: args.assigned_to,
        blocked: (args.blocked || args.ready).then_some(args.blocked),
    };
    output::print_result(
        context.json,
        &print_warnings(context.tasks.list_tasks(&filter)?),
        |views| match &views[..] {
            [] if filter == TaskFilter::default() => {
                println!(
                    "No tasks. `vibe-hooks task add TITLE` adds one, and --all includes the archive."
                );
            }
            [] => println!("No task matches."),
            _ => output::print_table(
                ["ID", "STATUS", "PRIORITY", "TITLE", "NOTES"],
                views.iter().map(format_row),
            ),
        },
    )
}

fn format_row(view: &TaskView) -> [String; 5] {
    let task = &view.task;
    let due = if task.is_done() { None } else { task.due };
    let notes = [
        view.session
            .as_ref()
            .map(|session| format!("session {}", session.as_short_str())),
        due.map(|date| format!("due {date}")),
        (!view.blocked_by.is_empty())
            .then(|| format!("waits for {}", join_items(&view.blocked_by))),
        view.task.archived.then(|| "archived".to_owned()),
    ];
    [
        task.id.to_string(),
        task.status.to_string(),
        task.priority.to_string(),
        task.title.clone(),
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}
