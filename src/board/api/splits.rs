//! The board's view of splits, and the actions on them.

use anyhow::Result;
use serde::Serialize;

use super::Board;
use crate::agents::split::{self, ChildStatus, ReunifyOptions};
use crate::agents::worker::RunAction;
use crate::memory::tasks::{TaskId, TaskStatus};

#[derive(Serialize)]
pub(super) struct SplitView {
    /// Always `None`. The board shows splits and runs in one list, so both have this key.
    task_id: Option<TaskId>,
    title: String,
    state: String,
    branch: String,
    split: String,
    blockers: Vec<String>,
    actions: Vec<RunAction>,
    children: Vec<SplitChildView>,
}

#[derive(Serialize)]
struct SplitChildView {
    task_id: TaskId,
    title: String,
    branch: String,
    state: String,
    claims: Vec<String>,
    /// `None` once the split has ended.
    #[serde(rename = "files_changed")]
    changed_file_count: Option<usize>,
    /// Always empty, because actions apply to the whole split.
    actions: Vec<RunAction>,
}

impl Board<'_> {
    /// Applies `action` to the split `name`. Approval evaluates the split again, so a stale result
    /// merges nothing.
    pub(super) fn apply_split_action(
        &self,
        name: &str,
        action: RunAction,
        reason: Option<&str>,
    ) -> Result<String> {
        let should_merge = match action {
            RunAction::Approve => true,
            RunAction::Retry => false,
            RunAction::Cancel => {
                split::close_split(self.project, Some(name))?;
                return Ok(format!(
                    "{name} has ended; unmerged work stays on its branches"
                ));
            }
            RunAction::Reject => {
                let reopened = split::reject_split(self.project, Some(name), reason, self.now)?;
                return Ok(format!(
                    "the tasks of {} are open again",
                    reopened.join(", ")
                ));
            }
        };
        let options = ReunifyOptions {
            should_merge,
            accepted_ids: Vec::new(),
        };
        let report = split::reunify_split(self.project, Some(name), &options, self.now)?;
        Ok(match (report.is_merged, report.readiness.is_ready) {
            (true, _) => format!("{name} is merged into {}", report.target),
            (false, true) => format!("{name} is ready to be merged"),
            (false, false) => format!("{name} is not ready"),
        })
    }
}

impl SplitView {
    pub(super) fn new(status: &split::SplitStatus) -> Self {
        let split = &status.split;
        let is_open = split.state == split::SplitState::Open;
        let readiness = if is_open {
            split.readiness.as_ref()
        } else {
            None
        };
        let state = match readiness {
            Some(readiness) if readiness.is_ready => "ready".to_owned(),
            Some(_) => "not ready".to_owned(),
            None => split.state.to_string(),
        };
        let children = status.children.iter();
        Self {
            task_id: None,
            title: split.directive.clone(),
            state,
            branch: split.target.clone(),
            split: split.name.clone(),
            blockers: readiness.map_or_else(Vec::new, |readiness| readiness.blockers.clone()),
            actions: list_actions(status),
            children: children
                .map(|child| SplitChildView::new(child, is_open))
                .collect(),
        }
    }
}

impl SplitChildView {
    fn new(status: &ChildStatus, is_split_open: bool) -> Self {
        let state = match status.status {
            Some(task_status) => task_status.to_string().replace('_', " "),
            None => "gone".to_owned(),
        };
        Self {
            task_id: status.child.task_id.clone(),
            title: status.child.label.clone(),
            branch: status.child.branch.clone(),
            state,
            claims: status.child.claims.clone(),
            changed_file_count: is_split_open.then_some(status.changed_files.len()),
            actions: Vec::new(),
        }
    }
}

/// Returns the actions that the user can apply to the split in its current state.
fn list_actions(status: &split::SplitStatus) -> Vec<RunAction> {
    let mut actions = Vec::new();
    if status.split.state != split::SplitState::Open {
        return actions;
    }
    let readiness = status.split.readiness.as_ref();
    if readiness.is_some_and(|readiness| readiness.is_ready) {
        actions.push(RunAction::Approve);
    }
    let has_finished = |child: &ChildStatus| child.status >= Some(TaskStatus::Review);
    if status.children.iter().any(has_finished) {
        actions.push(RunAction::Reject);
    }
    actions.extend([RunAction::Retry, RunAction::Cancel]);
    actions
}
