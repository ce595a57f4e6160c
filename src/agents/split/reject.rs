//! Rejects a split's result and reopens the tasks of its children.

use anyhow::{Result, ensure};

use super::Split;
use super::model::open_worktree_project;
use crate::memory::records::{AccessMode, RecordSet};
use crate::memory::tasks::{Actor, Task, TaskEdit, TaskStatus, TaskStore};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};

/// Clears the readiness result and reopens each finished child's task, with `reason` as a review
/// item. Commits are retained. Returns the labels of the reopened children.
pub(crate) fn reject_split(
    project: &Project,
    name: Option<&str>,
    reason: Option<&str>,
    now: DateTime<Utc>,
) -> Result<Vec<String>> {
    let (mut split, _lock) = Split::find_and_lock(project, name)?;
    split.ensure_open()?;
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    let mut reopened = Vec::new();
    for child in &split.children {
        // In the parent's work tree the task goes to the backlog, so that no worker leases it.
        let copies = [
            (Some(split.get_origin_project(project)), TaskStatus::Backlog),
            (
                open_worktree_project(project, &child.worktree),
                TaskStatus::Todo,
            ),
        ];
        let mut matches = Vec::new();
        for (task_project, status) in copies
            .iter()
            .filter_map(|copy| Some((copy.0.as_ref()?, copy.1)))
        {
            let tasks = RecordSet::<Task>::load_all(task_project, AccessMode::ReadWrite)?;
            matches.extend(
                tasks
                    .get(&child.task_id)
                    .map(|task| (task_project, status, task.status)),
            );
        }
        if matches
            .iter()
            .any(|(.., current_status)| *current_status >= TaskStatus::Review)
        {
            for (task_project, status, _) in matches {
                let edit = TaskEdit {
                    status: Some(status),
                    add_review_items: Vec::from_iter(reason.map(str::to_owned)),
                    ..TaskEdit::default()
                };
                TaskStore::new(task_project, Actor::default(), now)
                    .edit_task(&child.task_id, &edit)?;
            }
            reopened.push(child.label.clone());
        }
    }
    ensure!(
        !reopened.is_empty(),
        "no child of {} has finished, so there is nothing to reject",
        split.name
    );
    split.readiness = None;
    split.save(project)?;
    Ok(reopened)
}
