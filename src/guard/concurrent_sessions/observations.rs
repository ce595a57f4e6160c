//! Observations of a file's state that cannot be derived from the disk later. They are recorded
//! only while sessions share a work tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::project::Project;
use crate::sessions::activity::{self, Timestamp};
use crate::sessions::registry::MAX_IDLE_TIME;
use crate::util::state_file::{self, StoredState};

/// The latest observation of each file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ObservationLog {
    pub files: BTreeMap<String, FileObservation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FileObservation {
    #[serde(rename = "at")]
    pub observed_at: Timestamp,
    /// The last time that git showed the file as unchanged, which ended all previous ownership.
    pub clean_at: Timestamp,
    /// The session whose command had written the file or was about to remove it.
    #[serde(rename = "by")]
    pub author: Option<SessionId>,
    pub is_removal: bool,
}

impl StoredState for ObservationLog {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl ObservationLog {
    pub(crate) fn load(project: &Project) -> Result<Self> {
        state_file::load_state(&get_observations_path(project))
    }

    pub(crate) fn record_all(
        project: &Project,
        observations: Vec<(String, FileObservation)>,
    ) -> Result<()> {
        if observations.is_empty() {
            return Ok(());
        }
        let oldest =
            activity::get_current_time().saturating_sub(MAX_IDLE_TIME.as_nanos() as Timestamp);
        state_file::update_state(&get_observations_path(project), |stored: &mut Self| {
            stored
                .files
                .retain(|_, observation| observation.observed_at > oldest);
            for (path, mut observation) in observations {
                let previous_clean_at = stored
                    .files
                    .get(&path)
                    .map_or(0, |previous| previous.clean_at);
                observation.clean_at = observation.clean_at.max(previous_clean_at);
                stored.files.insert(path, observation);
            }
            Ok(())
        })
    }
}

impl FileObservation {
    pub(crate) fn for_clean_file(observed_at: Timestamp) -> Self {
        Self {
            observed_at,
            clean_at: observed_at,
            author: None,
            is_removal: false,
        }
    }

    pub(crate) fn for_write(author: &SessionId, observed_at: Timestamp) -> Self {
        Self {
            author: Some(author.clone()),
            observed_at,
            ..Self::for_clean_file(0)
        }
    }

    pub(crate) fn for_removal(author: &SessionId, observed_at: Timestamp) -> Self {
        Self {
            is_removal: true,
            ..Self::for_write(author, observed_at)
        }
    }
}

fn get_observations_path(project: &Project) -> PathBuf {
    project.get_tree_state_directory().join("marks.json")
}
