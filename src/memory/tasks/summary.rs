//! The task queries that the hooks use. They do not parse the archive or start a process.

use anyhow::Result;
use serde::Serialize;

use super::graph::DependencyGraph;
use super::waits::WaitContext;
use super::{Assignment, Task, TaskId, TaskStatus, next};
use crate::claude::SessionId;
use crate::memory::records::{AccessMode, FileProblem, RecordDocument, RecordKind, RecordSet};
use crate::project::{DATA_DIRECTORY, Project};
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::time::{DateTime, Utc};

/// A task that is in progress or in review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct UnfinishedTask {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    /// The session on this machine that has the task in progress.
    pub session: Option<SessionId>,
}

/// The state of the open tasks.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TaskSummary {
    pub unfinished: Vec<UnfinishedTask>,
    /// The highest-ranked ready tasks. `ready_count` counts all ready tasks.
    pub next: Vec<Task>,
    pub ready_count: usize,
    /// The number of todo tasks that are not ready.
    pub waiting_count: usize,
    pub backlog_count: usize,
    pub problems: Vec<FileProblem>,
}

/// Returns the tasks in progress or in review, sorted by id. Unreadable files are skipped.
pub(crate) fn list_unfinished(
    project: &Project,
    access: AccessMode,
) -> Result<Vec<UnfinishedTask>> {
    let record_set = RecordSet::<Task>::load_unarchived(project, access)?;
    if !record_set.records().iter().any(|task| task.is_active()) {
        return Ok(Vec::new());
    }
    Ok(collect_unfinished(
        &record_set,
        &ActiveAssignments::load(project)?,
    ))
}

/// Summarizes the open tasks at `now`, with the `limit` highest-ranked ready tasks.
pub(crate) fn summarize_tasks(
    project: &Project,
    now: DateTime<Utc>,
    limit: usize,
    access: AccessMode,
) -> Result<TaskSummary> {
    let record_set = RecordSet::<Task>::load_unarchived(project, access)?;
    let assignments = ActiveAssignments::load(project)?;
    let graph = DependencyGraph::new(&record_set, WaitContext::new(project, now));
    let count = |status| {
        graph
            .tasks
            .iter()
            .filter(|task| task.status == status)
            .count()
    };
    let ready = next::list_ready(&graph, &assignments);
    let mut unfinished = collect_unfinished(&record_set, &assignments);
    for assignment in assignments
        .entries
        .iter()
        .filter(|assignment| assignment.is_in_other_work_tree(project))
    {
        if !unfinished.iter().any(|task| task.id == assignment.task) {
            unfinished.push(UnfinishedTask {
                id: assignment.task.clone(),
                title: assignment.title.clone(),
                status: TaskStatus::InProgress,
                session: assignment.session.clone(),
            });
        }
    }
    Ok(TaskSummary {
        unfinished,
        ready_count: ready.len(),
        waiting_count: count(TaskStatus::Todo) - ready.len(),
        backlog_count: count(TaskStatus::Backlog),
        next: next::rank_ready(&graph, &assignments, ready, limit)
            .iter()
            .map(|candidate| graph.tasks[candidate.index].fields.clone())
            .collect(),
        problems: record_set.problems.clone(),
    })
}

/// Returns the assignment of `session`. Reads only that task's file, because a manual edit may have
/// finished or renamed the task.
pub(crate) fn get_current_assignment(
    project: &Project,
    session: &SessionId,
) -> Result<Option<Assignment>> {
    let Some(mut assignment) = ActiveAssignments::load(project)?
        .find_by_assignee(Some(session))
        .cloned()
    else {
        return Ok(None);
    };
    let path = format!(
        "{DATA_DIRECTORY}/{}/{}.md",
        Task::DIRECTORY,
        assignment.task
    );
    if assignment.is_in_work_tree(project)
        && let Ok(RecordDocument { record, .. }) = RecordDocument::<Task>::open(project, &path)
    {
        if record.status != TaskStatus::InProgress {
            return Ok(None);
        }
        assignment.title = record.fields.title;
    }
    Ok(Some(assignment))
}

fn collect_unfinished(
    record_set: &RecordSet<Task>,
    assignments: &ActiveAssignments,
) -> Vec<UnfinishedTask> {
    let tasks = record_set.records().iter().filter(|task| task.is_active());
    let unfinished = tasks.map(|task| {
        let assignment = match task.status {
            TaskStatus::InProgress => assignments.find_by_task(&task.id),
            _ => None,
        };
        UnfinishedTask {
            id: task.id.clone(),
            title: task.title.clone(),
            status: task.status,
            session: assignment.and_then(|assignment| assignment.session.clone()),
        }
    });
    unfinished.collect()
}
