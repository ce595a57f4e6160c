//! The file in which a clone records its repository's id and its subprojects.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::RepositoryId;
use crate::util::state_file::{self, StoredState};

/// The content of `identity.json` in a clone's store directory.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct IdentityFile {
    pub id: Option<RepositoryId>,
    /// The clone's directory when the file was written. It differs after a rename or a copy.
    pub directory: String,
    /// Of the records with one key, the most recently seen is the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subprojects: Vec<Subproject>,
}

/// A subdirectory in which a project has been seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Subproject {
    /// Relative to the top of the work tree.
    pub directory: String,
    pub key: String,
    /// The inode fingerprint of the directory in the main checkout. Empty for another clone's.
    pub fingerprint: String,
}

impl StoredState for IdentityFile {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl IdentityFile {
    /// An unreadable file counts as missing here. Recording the identity reports the cause.
    pub(crate) fn load(store_directory: &Path) -> Self {
        state_file::load_state(&Self::get_path(store_directory)).unwrap_or_default()
    }

    pub(crate) fn get_path(store_directory: &Path) -> PathBuf {
        store_directory.join("identity.json")
    }
}
