//! Reports the progress of each child of a split. Read-only.

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

use super::model::{open_worktree_project, require_checkout};
use super::{Split, SplitChild, SplitState};
use crate::agents::record_paths::is_record_of_any_project;
use crate::claude::SessionId;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet, WithWarnings};
use crate::memory::tasks::{self, Task};
use crate::project::{DATA_DIRECTORY, Project, session_files};
use crate::sessions::registry;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SplitStatus {
    /// The split, with its `children` moved to the field below.
    #[serde(flatten)]
    pub split: Split,
    pub report: Option<PathBuf>,
    pub children: Vec<ChildStatus>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ChildStatus {
    #[serde(flatten)]
    pub child: SplitChild,
    /// The status of the child's task; `None` if the task was deleted.
    pub status: Option<tasks::TaskStatus>,
    /// The number of commits on the child's branch. Like `changed_files`, it excludes changes to
    /// tasks and notes.
    #[serde(rename = "commits")]
    pub commit_count: usize,
    pub changed_files: Vec<String>,
    /// The files in its worktree that have uncommitted changes.
    #[serde(rename = "uncommitted")]
    pub uncommitted_files: Vec<String>,
    /// The live sessions in its worktree.
    pub sessions: Vec<SessionId>,
}

/// Caches the task listing of each work tree, because most splits and children share one.
#[derive(Default)]
pub(super) struct TaskCache(HashMap<PathBuf, RecordSet<Task>>);

/// Returns the splits that match `predicate`, newest first, with a warning for each unreadable
/// split.
pub(crate) fn list_splits(
    project: &Project,
    predicate: impl Fn(&Split) -> bool,
) -> Result<WithWarnings<Vec<SplitStatus>>> {
    let (mut splits, warnings) = Split::load_all(project);
    splits.retain(predicate);
    if splits.iter().any(|split| split.state == SplitState::Open) {
        require_checkout(project)?.ensure_usable()?;
    }
    let mut task_cache = TaskCache::default();
    let statuses = splits
        .into_iter()
        .map(|split| SplitStatus::from_split(project, split, &mut task_cache));
    let value = statuses.collect::<Result<_>>()?;
    Ok(WithWarnings { value, warnings })
}

/// Returns the status of the split `name`, or of the only open split.
pub(crate) fn get_split_status(project: &Project, name: Option<&str>) -> Result<SplitStatus> {
    let split = Split::find_by_name(project, name)?;
    require_checkout(project)?.ensure_usable()?;
    SplitStatus::from_split(project, split, &mut TaskCache::default())
}

impl SplitStatus {
    fn from_split(project: &Project, mut split: Split, task_cache: &mut TaskCache) -> Result<Self> {
        let children = std::mem::take(&mut split.children).into_iter();
        let children =
            children.map(|child| ChildStatus::from_child(project, &split, child, task_cache));
        Ok(Self {
            children: children.collect::<Result<_>>()?,
            report: Some(split.get_report_path(project)).filter(|path| path.exists()),
            split,
        })
    }
}

impl ChildStatus {
    pub(super) fn from_child(
        project: &Project,
        split: &Split,
        child: SplitChild,
        task_cache: &mut TaskCache,
    ) -> Result<Self> {
        let mut status = Self {
            status: load_child_task(project, split, &child, task_cache)?
                .map(|document| document.record.status),
            commit_count: 0,
            changed_files: Vec::new(),
            uncommitted_files: Vec::new(),
            sessions: Vec::new(),
            child,
        };
        if split.state != SplitState::Open {
            return Ok(status);
        }
        let checkout = require_checkout(project)?;
        if let Some(tip) = checkout.get_branch_tip(&status.child.branch) {
            let start = split.find_start_commit(checkout, &tip);
            status.commit_count = checkout.count_commits_outside(&start, &tip, DATA_DIRECTORY)?;
            status.changed_files = checkout.list_differing_files(&start, &tip)?;
            status.changed_files.retain(|path| {
                !is_record_of_any_project(path) && !session_files::is_session_file(path)
            });
        }
        if let Some(child_project) = open_worktree_project(project, &status.child.worktree) {
            status.sessions = registry::list_live_sessions(&child_project, SystemTime::now())?;
            status.uncommitted_files = list_uncommitted_files(&child_project)?;
        }
        Ok(status)
    }
}

/// Returns the child's task from its worktree, or from the parent's work tree if that copy has a
/// later status, as when it was completed through the parent's MCP server or on the board.
pub(super) fn load_child_task(
    project: &Project,
    split: &Split,
    child: &SplitChild,
    TaskCache(listings): &mut TaskCache,
) -> Result<Option<RecordDocument<Task>>> {
    let projects = [
        Some(split.get_origin_project(project)),
        open_worktree_project(project, &child.worktree),
    ];
    let mut copies = Vec::new();
    for task_project in projects.iter().flatten() {
        let listing = match listings.entry(task_project.root().to_owned()) {
            Entry::Occupied(cached) => cached.into_mut(),
            Entry::Vacant(vacant) => {
                vacant.insert(RecordSet::load_all(task_project, AccessMode::ReadOnly)?)
            }
        };
        if let Ok(record) = listing.find_record(&child.task_id) {
            copies.push(RecordDocument::<Task>::open(task_project, &record.path)?);
        }
    }
    Ok(copies
        .into_iter()
        .max_by_key(|document| document.record.status))
}

pub(super) fn list_uncommitted_files(project: &Project) -> Result<Vec<String>> {
    let changed_files = require_checkout(project)?
        .get_status()?
        .into_iter()
        .map(|entry| entry.path);
    Ok(changed_files
        .filter(|path| !is_record_of_any_project(path))
        .collect())
}
