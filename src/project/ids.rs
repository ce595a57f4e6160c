//! The ids of repositories and projects, and the user directories that are named after them.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::claude::ConfigDirectory;

const ID_LENGTH: usize = 16;

/// Identifies a repository, with all its clones, for one user of one machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RepositoryId(pub(super) String);

/// The [`RepositoryId`], followed by `-` and the key of the subdirectory if the project is not at
/// the top of its repository. It is a valid file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProjectId(String);

impl RepositoryId {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the directory that contains the backup of the sessions and the user directories of
    /// the repository's projects.
    pub(crate) fn get_directory(&self, config_directory: &ConfigDirectory) -> PathBuf {
        get_repository_directory(config_directory, &self.0)
    }
}

impl TryFrom<String> for RepositoryId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() != ID_LENGTH || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(format!("`{text}` is not {ID_LENGTH} hexadecimal digits"));
        }
        Ok(Self(text))
    }
}

impl ProjectId {
    pub(super) fn new(repository: &RepositoryId, subproject_key: Option<&str>) -> Self {
        match subproject_key {
            None => Self(repository.0.clone()),
            Some(key) => Self(format!("{}-{key}", repository.0)),
        }
    }

    pub(super) fn get_subproject_key(&self) -> Option<&str> {
        self.0.get(ID_LENGTH + 1..)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the id of the project in the same subdirectory of `repository`.
    pub(super) fn with_repository(&self, repository: &RepositoryId) -> Self {
        let suffix = self.0.get(ID_LENGTH..).unwrap_or_default();
        Self(format!("{}{suffix}", repository.0))
    }

    pub(super) fn get_user_directory(&self, config_directory: &ConfigDirectory) -> PathBuf {
        let (repository, suffix) = self.0.split_at_checked(ID_LENGTH).unwrap_or_default();
        get_repository_directory(config_directory, repository).join(format!("project{suffix}"))
    }
}

impl fmt::Display for ProjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

fn get_repository_directory(config_directory: &ConfigDirectory, id: &str) -> PathBuf {
    config_directory
        .get_data_directory()
        .join("repositories")
        .join(id)
}
