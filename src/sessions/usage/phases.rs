//! The phase history of a work tree. A phase file has no history, so changes are recorded when they
//! are detected, and dated by the file's modification time.

use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::calendar::to_unix_millis;

use crate::phase::Phase;
use crate::project::Project;
use crate::util::files;
use crate::util::state_file::{self, StoredState};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PhaseTimeline {
    /// The phase file's fingerprint when it was last parsed.
    #[serde(rename = "stamp")]
    fingerprint: Option<u64>,
    /// The start time in milliseconds and the name of each phase, oldest first.
    changes: Vec<(i64, Option<String>)>,
}

impl StoredState for PhaseTimeline {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Records a change of phase, if there was one. Call this when a session or a phase starts, because
/// a later edit of the phase file overwrites the time of the change.
pub(crate) fn record_phase_change(project: &Project) -> Result<()> {
    PhaseTimeline::load_and_update(project)?;
    Ok(())
}

/// Returns the name of the project's phase. Parses the phase file only if it has changed.
pub(crate) fn get_current_phase(project: &Project) -> Result<Option<String>> {
    Ok(PhaseTimeline::load_and_update(project)?
        .get_current_phase()
        .map(str::to_owned))
}

impl PhaseTimeline {
    pub(crate) fn load_and_update(project: &Project) -> Result<Self> {
        let path = project.get_tree_state_directory().join("phases.json");
        let mut timeline: Self = state_file::load_state(&path)?;
        let now = SystemTime::now();
        let metadata = project.phase_file().and_then(|file| file.metadata().ok());
        let fingerprint = metadata
            .as_ref()
            .and_then(|metadata| files::compute_fingerprint(metadata, now));
        if fingerprint.is_some() && timeline.fingerprint == fingerprint {
            return Ok(timeline);
        }
        let name = Phase::load(project)?.name;
        if timeline.fingerprint == fingerprint && timeline.get_current_phase() == name.as_deref() {
            return Ok(timeline);
        }
        let modified = metadata.and_then(|metadata| metadata.modified().ok());
        let changed_at = to_unix_millis(modified.map_or(now, |time| time.min(now)));
        let record_phase = |timeline: &mut Self| {
            timeline.fingerprint = fingerprint;
            if timeline.get_current_phase() != name.as_deref() {
                let previous = timeline
                    .changes
                    .last()
                    .map_or(changed_at, |(timestamp, _)| *timestamp);
                timeline
                    .changes
                    .push((changed_at.max(previous), name.clone()));
            }
            Ok(timeline.clone())
        };
        match state_file::update_state(&path, record_phase) {
            // Inside the client's sandbox, other projects are read-only.
            Err(error) if files::is_write_denied(&error) => record_phase(&mut timeline),
            other => other,
        }
    }

    pub(crate) fn get_current_phase(&self) -> Option<&str> {
        self.changes.last()?.1.as_deref()
    }

    /// Returns the phase at `time`, or `None` if the timeline starts later.
    pub(crate) fn find_phase_at(&self, time: i64) -> Option<Option<&str>> {
        let started_count = self.changes.partition_point(|(from, _)| *from <= time);
        Some(self.changes[..started_count].last()?.1.as_deref())
    }
}
