//! `vibe-hooks task show`

use anstream::println;
use anyhow::Result;

use super::{TaskCommandContext, format_task_label, report};
use crate::cli::output::{self, join_items};
use crate::memory::backlinks;
use crate::memory::tasks::{TaskDetail, TaskRef};
use crate::util::text;
use crate::util::time::{DateTime, Utc, format_local_minute};

#[derive(clap::Args)]
pub(super) struct TaskShowArgs {
    /// The task's id, or the start of it
    id: String,
}

pub(super) fn run_task_show(args: TaskShowArgs, context: &TaskCommandContext) -> Result<()> {
    let linked = backlinks::get_task_with_backlinks(context.project, &context.tasks, &args.id)?;
    output::print_result(context.json, &linked, |linked| {
        let detail = &linked.subject;
        let task = &detail.view.task;
        println!("{}\n", format_task_label(&task.id, &task.title));
        output::print_fields(list_task_fields(detail));
        let items = task.review_items.iter().zip(1..).map(|(item, number)| {
            let checkbox = if item.resolved { 'x' } else { ' ' };
            format!(
                "{number}. [{checkbox}] {}\n",
                text::to_single_line(&item.text)
            )
        });
        output::print_paragraph("", &detail.description);
        output::print_paragraph("## Review items\n\n", items.collect::<String>().trim_end());
        output::print_paragraph("## Report\n\n", &detail.report);
        output::print_paragraph("", &detail.sections);
        output::print_backlinks(&linked.linked_from);
    })
}

fn list_task_fields(detail: &TaskDetail) -> Vec<(&'static str, String)> {
    let view = &detail.view;
    let task = &detail.view.task;
    let format_time = |time: Option<DateTime<Utc>>| join_items(time.map(format_local_minute));
    let format_ids = |tasks: &[TaskRef]| join_items(tasks.iter().map(|task| &task.id));
    let assignee = view
        .session
        .as_ref()
        .map(|session| format!("session {}", session.as_short_str()));
    let extra = detail
        .extra
        .iter()
        .map(|(key, value)| format!("{key}: {value}"));
    vec![
        ("Status", task.status.to_string()),
        (
            "Held by",
            join_items(assignee.or(view.held_by.map(|_| "the user".to_owned()))),
        ),
        ("Priority", task.priority.to_string()),
        ("Category", join_items(&task.category)),
        ("Phase", join_items(&task.phase)),
        ("Tags", join_items(&task.tags)),
        ("Due", join_items(task.due)),
        ("Position", join_items(task.position)),
        (
            "Estimate",
            join_items(task.estimated_hours.map(|hours| format!("{hours} h"))),
        ),
        ("Files", join_items(&task.files)),
        ("Waits for", join_items(&view.blocked_by)),
        ("Depends on", join_items(&task.depends_on)),
        ("Needed by", format_ids(&detail.dependents)),
        (
            "Related",
            join_items(
                task.related
                    .iter()
                    .map(String::as_str)
                    .chain(detail.related_from.iter().map(|task| task.id.as_str())),
            ),
        ),
        ("Notes", join_items(&task.notes)),
        ("Reviews", join_items(&task.reviews)),
        ("Sessions", join_items(&task.sessions)),
        ("Old ids", join_items(&task.aliases)),
        ("Created by", join_items(&task.created_by)),
        ("Assigned to", join_items(&task.assigned_to)),
        ("Created", format_time(task.created_at)),
        ("Started", format_time(task.started_at)),
        ("Completed", format_time(task.completed_at)),
        ("Measured", report::format_task_metrics(task)),
        (
            "Changed",
            text::to_single_line(&text::format_list(&task.files_changed, 20)),
        ),
        (
            "Commits",
            join_items(
                task.commits
                    .iter()
                    .map(|commit| commit.get(..10).unwrap_or(commit)),
            ),
        ),
        ("Other keys", join_items(extra)),
        ("File", text::to_single_line(&view.task.path)),
    ]
}
