//! Measures the work done on a task. Each interval in progress is compared with the work tree at
//! the start of that interval, and the intervals are summed.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::authorship::Authorship;
use super::edit::push_unique;
use super::{AssignmentHistory, Task, TaskId, TaskStore};
use crate::git::stats::{ChangeTracker, TreeCheckpoint};
use crate::project::{DATA_DIRECTORY, session_files};
use crate::sessions::task_assignments::{ActiveAssignments, is_same_work_tree};
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, Utc};
use crate::util::{files, text};

/// The number of baselines retained for tasks no longer in progress, so that an undo can resume
/// from them.
const MAX_UNUSED_BASELINES: usize = 10;

/// A task lists at most this many changed files. Its line counts cover them all.
pub(super) const MAX_CHANGED_FILES: usize = 1000;

/// The state of the work tree at the start of a work interval.
#[derive(Default, Serialize, Deserialize)]
struct WorkBaseline {
    root: String,
    time: DateTime<Utc>,
    #[serde(rename = "mark")]
    checkpoint: Option<TreeCheckpoint>,
}

impl StoredState for WorkBaseline {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl TaskStore<'_> {
    pub(super) fn record_baseline(
        &self,
        id: &TaskId,
        assignments: &ActiveAssignments,
    ) -> Result<()> {
        let directory = self.get_baseline_directory(id);
        self.remove_old_baselines(assignments);
        let _ = fs::remove_dir_all(&directory);
        files::create_private_directory(&directory)?;
        let checkpoint = self
            .create_tracker(id)
            .map(|tracker| tracker.create_checkpoint())
            .transpose()?;
        state_file::update_state(&directory.join("baseline.json"), |baseline| {
            *baseline = WorkBaseline {
                root: self.project.root().display().to_string(),
                time: self.now,
                checkpoint,
            };
            Ok(())
        })
    }

    /// Adds the changes of the work interval that ends now to `task`. An interval started by a
    /// manual edit or on another machine has no baseline, and is not measured.
    pub(super) fn record_work_interval(&self, task: &mut Task) -> Result<()> {
        let baseline: WorkBaseline =
            state_file::load_state(&self.get_baseline_directory(&task.id).join("baseline.json"))?;
        let (Some(mut checkpoint), Some(tracker)) =
            (baseline.checkpoint, self.create_tracker(&task.id))
        else {
            return Ok(());
        };
        if !is_same_work_tree(self.project, &baseline.root) {
            // A new work tree starts without the uncommitted changes of the old one.
            checkpoint.tree = checkpoint
                .head
                .clone()
                .map_or(checkpoint.tree, String::from);
        }
        let authorship = Authorship::load(self.project, &task.id, baseline.time)?;
        let work = tracker.measure_filtered_since(&checkpoint, baseline.time, &|path| {
            authorship.is_foreign(path)
        })?;
        *task.lines_added.get_or_insert(0) += work.lines_added;
        *task.lines_removed.get_or_insert(0) += work.lines_removed;
        let files: BTreeSet<_> = task.files_changed.drain(..).chain(work.files).collect();
        task.files_changed = files.into_iter().take(MAX_CHANGED_FILES).collect();
        for commit in work.commits {
            push_unique(&mut task.commits, commit.into());
        }
        Ok(())
    }

    /// Records the sessions that were assigned `task`, the hours worked, and their usage.
    pub(super) fn record_time_and_usage(&self, task: &mut Task) -> Result<()> {
        let history = AssignmentHistory::load(self.project)?;
        let assignments: Vec<_> = history.iter_by_task(&task.id).collect();
        for session in assignments
            .iter()
            .filter_map(|assignment| assignment.session.as_ref())
        {
            push_unique(&mut task.sessions, session.to_string());
        }
        let mut seconds = 0.0;
        let mut cumulative_hours = Vec::new();
        for assignment in assignments {
            seconds += (assignment.until.unwrap_or(self.now) - assignment.from).as_seconds_f64();
            // Hours, rounded to two decimals.
            cumulative_hours.push((seconds / 36.0).round() / 100.0);
        }
        // Hours measured by a previous completion are updated. Hours entered manually are
        // preserved.
        if task.is_done()
            && task
                .actual_hours
                .is_none_or(|hours| cumulative_hours.contains(&hours))
        {
            task.actual_hours = cumulative_hours
                .last()
                .copied()
                .filter(|hours| *hours > 0.0);
        }
        self.update_usage(task)
    }

    fn create_tracker(&self, id: &TaskId) -> Option<ChangeTracker<'_>> {
        self.project.checkout().map(|checkout| ChangeTracker {
            checkout,
            directory: self.project.root(),
            excluded_patterns: &[DATA_DIRECTORY, session_files::SESSION_FILE_GLOB],
            scratch_directory: self.get_baseline_directory(id),
        })
    }

    fn get_baselines_directory(&self) -> PathBuf {
        self.project.find_record_state_directory().join("baselines")
    }

    fn get_baseline_directory(&self, id: &TaskId) -> PathBuf {
        self.get_baselines_directory()
            .join(text::hash_to_hex(id.as_str()))
    }

    fn remove_old_baselines(&self, assignments: &ActiveAssignments) {
        let in_use: Vec<_> = assignments
            .entries
            .iter()
            .map(|assignment| self.get_baseline_directory(&assignment.task))
            .collect();
        let entries = fs::read_dir(self.get_baselines_directory())
            .into_iter()
            .flatten()
            .flatten();
        let mut unused: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|path| !in_use.contains(path))
            .collect();
        unused.sort_by_cached_key(|directory| files::get_modified_time(directory));
        for directory in unused.iter().rev().skip(MAX_UNUSED_BASELINES) {
            let _ = fs::remove_dir_all(directory);
        }
    }
}
