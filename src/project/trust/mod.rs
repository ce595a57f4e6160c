//! The repository requests that the user has trusted. They are stored under the project's id,
//! outside the repository, so a clone or a pull cannot grant itself permission.

mod version1;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Project;
use crate::util::files;
use crate::util::state_file::{self, StoredState};

pub(super) use version1::{get_path as get_version1_path, list_roots as list_version1_roots};

/// The size limit of a file that a [`TrustRequest::File`] pins.
pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;
const FILE_NAME: &str = "trust.json";

/// Repository content that takes effect only after `vibe-hooks trust` has recorded it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TrustRequest {
    /// A command line that vibe-hooks would run.
    Command(String),
    /// A file through which the client would run commands or contact hosts. `path` is relative to
    /// the project's root, with `/` separators.
    File {
        path: String,
        sha256: String,
    },
    Setting(TrustedSetting),
}

/// A setting that weakens privacy or review.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TrustedSetting {
    BranchStore,
    SignSessions,
    /// Tasks of this category are merged without a review.
    MergeCategory(String),
    MergeOnPass,
}

/// The requests that the user has granted to one project, in all its clones and work trees.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TrustStore {
    /// The requests by the root in which they were granted. Each counts in every root.
    trees: BTreeMap<String, BTreeSet<TrustRequest>>,
}

impl StoredState for TrustStore {
    const VERSION: u32 = 2;
    const IS_DISPOSABLE: bool = false;
}

impl TrustRequest {
    pub(crate) fn from_file(path: &str, content: &[u8]) -> Self {
        let digest = Sha256::digest(content);
        Self::File {
            path: path.to_owned(),
            sha256: digest.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

impl fmt::Display for TrustRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(line) => formatter.write_str(line),
            Self::File { path, sha256 } => {
                write!(formatter, "agents load {path} (SHA-256 {sha256})")
            }
            Self::Setting(TrustedSetting::BranchStore) => {
                write!(formatter, "sessions.store = \"branch\"")
            }
            Self::Setting(TrustedSetting::SignSessions) => {
                write!(formatter, "sessions.sign = true")
            }
            Self::Setting(TrustedSetting::MergeOnPass) => {
                write!(formatter, "work.on_pass = \"merge\"")
            }
            Self::Setting(TrustedSetting::MergeCategory(category)) => {
                write!(formatter, "work: merge `{category}` tasks without review")
            }
        }
    }
}

impl TrustStore {
    pub(crate) fn load(project: &Project) -> Result<Self> {
        let mut trust: Self = state_file::load_state(&get_path(project))?;
        trust.merge_grants(version1::load_trust(project, &project.get_main_root())?);
        Ok(trust)
    }

    pub(crate) fn is_granted(&self, request: &TrustRequest) -> bool {
        self.trees
            .values()
            .any(|requests| requests.contains(request))
    }

    /// Grants `requests`, replacing what was granted in this work tree or in one that no longer
    /// exists.
    pub(crate) fn replace_grants(
        project: &Project,
        requests: BTreeSet<TrustRequest>,
    ) -> Result<()> {
        Self::update_stored(project, |trust| {
            trust.trees.retain(|root, _| Path::new(root).exists());
            trust.trees.insert(get_tree_key(project), requests);
        })
    }

    /// Grants `request` in addition to everything that is granted already.
    pub(crate) fn add_grant(project: &Project, request: TrustRequest) -> Result<()> {
        Self::update_stored(project, |trust| {
            let requests = trust.trees.entry(get_tree_key(project)).or_default();
            requests.insert(request);
        })
    }

    /// Revokes all grants, in all clones and work trees.
    pub(crate) fn revoke_all(project: &Project) -> Result<()> {
        Self::update_stored(project, |trust| trust.trees.clear())
    }

    /// Moves the trust that was stored under the path `root` to the id of `project`.
    pub(super) fn migrate_from_path(project: &Project, root: &Path) -> Result<()> {
        let previous_path = version1::get_path(project.config_directory(), root);
        if !previous_path.exists() {
            return Ok(());
        }
        state_file::update_state(&get_path(project), |trust: &mut Self| {
            trust.merge_grants(version1::load_trust(project, root)?);
            Ok(())
        })?;
        files::remove_file_if_exists(&previous_path)?;
        files::remove_file_if_exists(&previous_path.with_added_extension("lock"))
    }

    /// Moves the trust that is stored in `user_directory` to `project`.
    pub(super) fn import_from_directory(project: &Project, user_directory: &Path) -> Result<()> {
        let path = user_directory.join(FILE_NAME);
        let other = state_file::load_state(&path)?;
        Self::update_stored(project, |trust| trust.merge_grants(other))?;
        files::remove_file_if_exists(&path)
    }

    fn update_stored(project: &Project, modify: impl FnOnce(&mut Self)) -> Result<()> {
        project.record_identity()?;
        state_file::update_state(&get_path(project), |trust: &mut Self| {
            modify(trust);
            Ok(())
        })
    }

    fn merge_grants(&mut self, other: Self) {
        for (root, requests) in other.trees {
            self.trees.entry(root).or_default().extend(requests);
        }
    }
}

fn get_tree_key(project: &Project) -> String {
    project.root().display().to_string()
}

fn get_path(project: &Project) -> PathBuf {
    project.get_user_directory().join(FILE_NAME)
}
