//! Determines which changes in a shared work tree were made for another task.

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{AssignmentHistory, TaskId};
use crate::claude::SessionId;
use crate::project::Project;
use crate::sessions::activity::{self, ActivityLog, Timestamp};
use crate::util::time::{DateTime, Utc};

/// The writes of the sessions that had a task assigned during one work interval.
pub(super) struct Authorship<'a> {
    project: &'a Project,
    task: &'a TaskId,
    assignments: AssignmentHistory,
    activities: Vec<(SessionId, ActivityLog)>,
    /// The files that a file tool wrote for this task, and for other tasks.
    own_edits: FxHashSet<String>,
    foreign_edits: FxHashSet<String>,
}

impl<'a> Authorship<'a> {
    /// Loads what sessions have written since `start`, when the work interval of `task` began.
    pub(crate) fn load(
        project: &'a Project,
        task: &'a TaskId,
        start: DateTime<Utc>,
    ) -> Result<Self> {
        let assignments = AssignmentHistory::load_since(project, start)?;
        let concurrent = assignments
            .iter()
            .filter(|assignment| assignment.until.is_none_or(|until| until > start));
        let sessions: BTreeSet<_> = concurrent
            .filter_map(|assignment| assignment.session.clone())
            .collect();
        let mut authorship = Self {
            project,
            task,
            assignments,
            activities: Vec::new(),
            own_edits: FxHashSet::default(),
            foreign_edits: FxHashSet::default(),
        };
        for session in sessions {
            let activity = ActivityLog::load(project, &session)?;
            for (path, time) in activity
                .edits()
                .iter()
                .filter(|(_, time)| to_date_time(*time) >= start)
            {
                match authorship.is_own_task_at(&session, *time) {
                    Some(true) => authorship.own_edits.insert(path.clone()),
                    Some(false) => authorship.foreign_edits.insert(path.clone()),
                    None => continue,
                };
            }
            authorship.activities.push((session, activity));
        }
        Ok(authorship)
    }

    /// Returns whether `path` was changed for another task, and not for this one.
    pub(crate) fn is_foreign(&self, path: &str) -> bool {
        if self.own_edits.contains(path) {
            return false;
        }
        if self.foreign_edits.contains(path) {
            return true;
        }
        // A shell command's writes can be attributed only by their timestamp.
        let (changed_at, _) = activity::get_last_change(&self.project.root().join(path));
        let running = self
            .activities
            .iter()
            .filter(|(_, activity)| activity.get_call_duration_at(changed_at).is_some());
        let owners: Vec<_> = running
            .filter_map(|(session, _)| self.is_own_task_at(session, changed_at))
            .collect();
        !owners.is_empty() && !owners.contains(&true)
    }

    /// Returns whether this task was assigned to `session` at `time`, or `None` if no task was.
    fn is_own_task_at(&self, session: &SessionId, time: Timestamp) -> Option<bool> {
        let assignment = self
            .assignments
            .find_assignment_at(session, to_date_time(time))?;
        Some(assignment.task == *self.task)
    }
}

fn to_date_time(time: Timestamp) -> DateTime<Utc> {
    DateTime::from_timestamp_nanos(time.try_into().unwrap_or(i64::MAX))
}
