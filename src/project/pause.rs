//! The switch that disables every hook for one project. It needs no readable config or phase file,
//! so the user can always use it.

use std::path::PathBuf;

use anyhow::Result;

use super::Project;
use crate::util::files;

impl Project {
    pub fn is_paused(&self) -> bool {
        self.get_pause_marker_path().exists()
    }

    pub fn set_paused(&self, is_paused: bool) -> Result<()> {
        if is_paused {
            files::write_private_atomic(&self.get_pause_marker_path(), b"")
        } else {
            files::remove_file_if_exists(&self.get_pause_marker_path())
        }
    }

    fn get_pause_marker_path(&self) -> PathBuf {
        self.get_state_directory().join("paused")
    }
}
