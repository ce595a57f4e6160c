//! The files that the user's own `vibe-hooks` commands have written, which are not attributed to a
//! call.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::{self, ConfigDirectory};
use crate::sessions::activity::stat::FileStat;
use crate::util::state_file::{self, StoredState};

const MAX_EDITS: usize = 128;

/// The fingerprints of the written files, newest first. A fingerprint identifies one version of one
/// file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UserEdits(Vec<u64>);

impl StoredState for UserEdits {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl UserEdits {
    pub(crate) fn load(config_directory: &ConfigDirectory) -> Result<Self> {
        state_file::load_state(&get_file(config_directory))
    }

    pub(crate) fn contains(&self, stat: &FileStat) -> bool {
        self.0.contains(&stat.fingerprint)
    }
}

/// Records that the running command has written `files`, unless an agent runs it.
pub(crate) fn record_user_edits(config_directory: &ConfigDirectory, files: &[&Path]) -> Result<()> {
    if claude::env::get_session_id().is_some() {
        return Ok(());
    }
    state_file::update_state(&get_file(config_directory), |UserEdits(fingerprints)| {
        let stats = files.iter().filter_map(|file| FileStat::from_target(file));
        fingerprints.splice(..0, stats.map(|stat| stat.fingerprint));
        fingerprints.truncate(MAX_EDITS);
        Ok(())
    })
}

fn get_file(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory
        .get_data_directory()
        .join("user-edits.json")
}
