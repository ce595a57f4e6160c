//! The record of which session changed which files.
//!
//! A file tool names its file. For any other call only its time span is recorded, which costs one
//! short append, and a file is attributed to that call if it last changed within the span.

pub(crate) mod stat;
mod tree_state;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub(crate) use stat::{Timestamp, get_current_time};
pub(crate) use tree_state::{TreeState, get_last_change, is_data_path};

use crate::claude::SessionId;
use crate::project::Project;
use crate::util::jsonl;

/// The time for which the client keeps a resumable session.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
pub(crate) const STATE_DIRECTORY_NAME: &str = "watch";
const VERSION: u32 = 1;
/// Enough for about a million calls of one session.
const MAX_BYTES: u64 = 64 << 20;

/// One line of a session's activity file.
#[derive(Debug, Serialize, Deserialize)]
struct ActivityRecord {
    version: u32,
    #[serde(rename = "from")]
    start_time: Timestamp,
    #[serde(rename = "to")]
    end_time: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

/// The activity of one session in one work tree.
#[derive(Debug, Default)]
pub(crate) struct ActivityLog {
    edits: Vec<(String, Timestamp)>,
    /// Sorted, and not overlapping.
    spans: Vec<(Timestamp, Timestamp)>,
}

/// Appends a time span to the log of `session`, with the `file` that a file tool wrote, if any.
pub(crate) fn record_activity(
    state_directory: &Path,
    session: &SessionId,
    (start_time, end_time): (Timestamp, Timestamp),
    file: Option<String>,
) -> Result<()> {
    let path = get_activity_directory(state_directory).join(session.as_str());
    let record = ActivityRecord {
        version: VERSION,
        start_time,
        end_time,
        file,
    };
    if jsonl::append_record(&path, &record)?.start == 0 {
        remove_old_files(&get_activity_directory(state_directory));
    }
    Ok(())
}

impl ActivityLog {
    /// Returns a number that grows with each call of `session` that may have written. It costs one
    /// `stat`.
    pub(crate) fn get_log_length(project: &Project, session: &SessionId) -> u64 {
        get_activity_file(project, session)
            .metadata()
            .map_or(0, |metadata| metadata.len())
    }

    /// Returns the sessions that have been active in the work tree of `project`.
    pub(crate) fn list_sessions(project: &Project) -> Vec<SessionId> {
        let files = fs::read_dir(get_activity_directory(&get_state_directory(project)))
            .into_iter()
            .flatten();
        files
            .filter_map(|entry| SessionId::new(entry.ok()?.file_name().to_str()?))
            .collect()
    }

    pub(crate) fn load(project: &Project, session: &SessionId) -> Result<Self> {
        let path = get_activity_file(project, session);
        let records = jsonl::read_records(&path, MAX_BYTES, VERSION, |record: &ActivityRecord| {
            record.version
        })?;
        let mut activity = Self::default();
        for record in records {
            match record.file {
                Some(file) => activity.edits.push((file, record.end_time)),
                None => activity.spans.push((record.start_time, record.end_time)),
            }
        }
        activity.spans.sort_unstable();
        activity.spans.dedup_by(|next, previous| {
            let overlaps = next.0 <= previous.1;
            if overlaps {
                previous.1 = previous.1.max(next.1);
            }
            overlaps
        });
        Ok(activity)
    }

    /// Returns the time of the last write by a file tool, including writes to ignored files.
    pub(crate) fn get_last_edit_time(&self) -> Option<Timestamp> {
        self.edits.iter().map(|(_, timestamp)| *timestamp).max()
    }

    /// Returns when the session's first recorded call started or its first edit ended.
    pub(crate) fn get_start_time(&self) -> Option<Timestamp> {
        let edit_times = self.edits.iter().map(|(_, time)| *time);
        edit_times
            .chain(self.spans.first().map(|(start, _)| *start))
            .min()
    }

    /// Returns the path and time of each write by a file tool.
    pub(crate) fn edits(&self) -> &[(String, Timestamp)] {
        &self.edits
    }

    /// Returns the duration of the call that was running at `time`, if any.
    pub(crate) fn get_call_duration_at(&self, time: Timestamp) -> Option<Timestamp> {
        let started_count = self
            .spans
            .partition_point(|(start_time, _)| *start_time <= time);
        let (start_time, end_time) = self.spans[..started_count].last()?;
        (time <= *end_time).then(|| end_time - start_time)
    }

    /// Returns the path and time of each change by the session. A path may occur more than once.
    pub(crate) fn iter_changes<'a>(
        &'a self,
        tree: &'a TreeState,
    ) -> impl Iterator<Item = (&'a str, Timestamp)> {
        let is_during_call =
            |(_, timestamp): &&(String, Timestamp)| self.get_call_duration_at(*timestamp).is_some();
        let changes = tree
            .change_times
            .iter()
            .filter(is_during_call)
            .chain(&self.edits);
        changes.map(|(path, timestamp)| (path.as_str(), *timestamp))
    }
}

/// Removes the files of long-ended sessions from `directory`. The next call retries any failure.
pub(crate) fn remove_old_files(directory: &Path) {
    for file in fs::read_dir(directory).into_iter().flatten().flatten() {
        let modified_time = file.metadata().and_then(|metadata| metadata.modified());
        if modified_time.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE)) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// Returns the directory of the work tree's activity logs, which change detection shares.
pub(crate) fn get_state_directory(project: &Project) -> PathBuf {
    project
        .get_tree_state_directory()
        .join(STATE_DIRECTORY_NAME)
}

fn get_activity_file(project: &Project, session: &SessionId) -> PathBuf {
    get_activity_directory(&get_state_directory(project)).join(session.as_str())
}

fn get_activity_directory(state_directory: &Path) -> PathBuf {
    state_directory.join("activity")
}
