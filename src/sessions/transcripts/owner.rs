//! Decides which project saves a session. A transcript is saved as a unit, so it goes to one
//! project, regardless of the directories in which its turns end.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::{ConfigDirectory, transcript};
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::text;

/// The project that first saved a session which started outside every project.
#[derive(Default, Serialize, Deserialize)]
struct SessionOwner {
    root: Option<String>,
}

impl StoredState for SessionOwner {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Where a session started and where it is now.
pub(crate) struct SessionLocation<'a> {
    pub config_directory: &'a ConfigDirectory,
    pub transcript: &'a Path,
    /// `None` if the client does not report it.
    pub start_directory: Option<PathBuf>,
    pub current_directory: &'a Path,
    pub current_project: Option<&'a Project>,
}

impl SessionLocation<'_> {
    /// Returns the project in which the session started, else the first one that saved it, else
    /// the current one. If that is the current project, it is returned in the current work tree.
    pub(crate) fn find_owner(&self) -> Result<Option<Project>> {
        let owner = match self.find_start_project() {
            Some(project) => Some(project),
            None => self.find_recorded_owner()?,
        };
        let (Some(owner), Some(current)) = (&owner, self.current_project) else {
            return Ok(owner.or_else(|| self.current_project.cloned()));
        };
        let is_current = owner.get_main_root() == current.get_main_root();
        Ok(Some(if is_current { current } else { owner }.clone()))
    }

    /// Records `owner` if the session started outside every project.
    pub(crate) fn record_owner(&self, owner: &Project) -> Result<()> {
        if self.start_directory.is_none() || self.find_start_project().is_some() {
            return Ok(());
        }
        state_file::update_state(&self.get_owner_path(), |stored: &mut SessionOwner| {
            stored.root = Some(owner.get_main_root().display().to_string());
            Ok(())
        })
    }

    fn find_start_project(&self) -> Option<Project> {
        // The client names a transcript's directory after the one in which the session started.
        let name = self
            .transcript
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default();
        let mut ancestors = self.current_directory.ancestors();
        let directory = match &self.start_directory {
            Some(directory) => directory,
            None => ancestors
                .find(|directory| *name == *transcript::encode_directory_name(directory))?,
        };
        if directory == self.current_directory {
            return self.current_project.cloned();
        }
        Project::find_containing(self.config_directory, directory)
    }

    fn find_recorded_owner(&self) -> Result<Option<Project>> {
        let SessionOwner { root } = state_file::load_state(&self.get_owner_path())?;
        Ok(root.and_then(|root| Project::find_containing(self.config_directory, root.as_ref())))
    }

    fn get_owner_path(&self) -> PathBuf {
        let key = text::hash_to_hex(self.transcript.as_os_str().as_encoded_bytes());
        self.config_directory
            .get_data_directory()
            .join(format!("session-owners/{key}.json"))
    }
}
