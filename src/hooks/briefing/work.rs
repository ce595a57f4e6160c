//! The sections about tasks: the session's own, those of other sessions, and the next ready tasks.

use anyhow::Result;

use super::{BriefingBuilder, BriefingKind, BriefingRequest, BriefingSection};
use crate::memory::tasks::{self, Priority, Task, TaskId, TaskStatus, TaskSummary, UnfinishedTask};
use crate::util::text;

/// The maximum number of tasks per list, even if the size limit allows more.
const MAX_LISTED_TASKS: usize = 5;

pub(super) fn add_task_sections(
    request: &BriefingRequest,
    builder: &mut BriefingBuilder,
) -> Result<()> {
    if request.kind == BriefingKind::Refresher {
        let assignment = request
            .session
            .map(|session| tasks::get_current_assignment(request.project, session));
        let assignment = assignment.transpose()?.flatten();
        builder.sections.extend(
            assignment
                .map(|assignment| create_assignment_section(&assignment.task, &assignment.title)),
        );
        return Ok(());
    }
    let summary = tasks::summarize_tasks(
        request.project,
        request.now,
        MAX_LISTED_TASKS,
        request.access,
    )?;
    let is_own =
        |task: &&UnfinishedTask| task.session.is_some() && task.session.as_ref() == request.session;
    let (session_tasks, other_tasks): (Vec<_>, Vec<_>) =
        summary.unfinished.iter().partition(is_own);
    builder.sections.extend(
        session_tasks
            .iter()
            .map(|task| create_assignment_section(&task.id, &task.title)),
    );
    add_unfinished_sections(&other_tasks, builder);
    let heading = "Next ready tasks (`vibe-hooks task start ID` takes one):";
    let ready_section = BriefingSection::from_list(
        heading,
        summary.next.iter().map(format_ready_task),
        "task list",
    );
    builder.sections.extend(
        ready_section
            .with_total_count(summary.ready_count)
            .into_nonempty(),
    );
    builder
        .sections
        .extend(create_other_tasks_section(&summary));
    if let [first, rest @ ..] = &summary.problems[..] {
        builder.notices.push(match rest.len() {
            0 => first.message.clone(),
            omitted_count => format!(
                "{} (and {omitted_count} more: `vibe-hooks task list`)",
                first.message
            ),
        });
    }
    Ok(())
}

/// Adds the lists of `other_tasks`, which are not assigned to this session.
fn add_unfinished_sections(other_tasks: &[&UnfinishedTask], builder: &mut BriefingBuilder) {
    for (status, heading) in [
        (
            TaskStatus::InProgress,
            "Tasks in progress outside this session:",
        ),
        (TaskStatus::Review, "Tasks in review:"),
    ] {
        let tasks: Vec<_> = other_tasks
            .iter()
            .filter(|task| task.status == status)
            .collect();
        let lines = tasks
            .iter()
            .take(MAX_LISTED_TASKS)
            .map(|task| match &task.session {
                Some(session) => format!(
                    "{} {} (session {})",
                    task.id,
                    shorten_title(&task.title),
                    session.as_short_str()
                ),
                None => format!("{} {}", task.id, shorten_title(&task.title)),
            });
        let section =
            BriefingSection::from_list(heading, lines, "task list").with_total_count(tasks.len());
        builder.sections.extend(section.into_nonempty());
    }
}

fn create_assignment_section(id: &TaskId, title: &str) -> BriefingSection {
    BriefingSection::from_statement(format_args!(
        "This session has task {id} in progress: {} (`vibe-hooks task done --report TEXT` finishes it)",
        shorten_title(title)
    ))
}

fn format_ready_task(task: &Task) -> String {
    let priority = (task.priority != Priority::Medium).then(|| task.priority.to_string());
    let attributes: Vec<_> = priority
        .into_iter()
        .chain(task.due.map(|date| format!("due {date}")))
        .collect();
    let title = shorten_title(&task.title);
    if attributes.is_empty() {
        return format!("{} {title}", task.id);
    }
    format!("{} {title} ({})", task.id, attributes.join(", "))
}

fn create_other_tasks_section(summary: &TaskSummary) -> Option<BriefingSection> {
    let counts = [
        (summary.waiting_count, "waiting"),
        (summary.backlog_count, "in the backlog"),
        (summary.problems.len(), "unreadable"),
    ];
    let counts = counts.iter().filter(|entry| entry.0 > 0);
    let counts: Vec<_> = counts
        .map(|(count, state)| format!("{count} {state}"))
        .collect();
    (!counts.is_empty()).then(|| {
        BriefingSection::from_statement(format_args!(
            "Other tasks: {} (`vibe-hooks task list`)",
            counts.join(", ")
        ))
    })
}

fn shorten_title(title: &str) -> std::borrow::Cow<'_, str> {
    text::truncate_with_ellipsis(title, 100)
}
