//! A project: its location, its data directories and its settings.

pub mod config;
mod discover;
mod identity;
mod identity_file;
mod ids;
pub(crate) mod inventory;
mod last_known;
mod merge;
mod pause;
pub mod registry;
pub(crate) mod repositories;
pub(crate) mod session_files;
mod store;
mod subprojects;
pub(crate) mod test_files;
pub(crate) mod trust;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

pub use crate::claude::hook::Hook;
pub use config::Config;
pub(crate) use discover::{DATA_DIRECTORY, PHASE_DIRECTORIES, PHASE_FILE};
pub(crate) use ids::{ProjectId, RepositoryId};

use crate::claude::ConfigDirectory;
use crate::git::Checkout;
use crate::util::{paths, text};

/// Marks a project that began with the full set of documents. Relative to its root.
pub const ORIGIN_FILE: &str = ".vibe-hooks/origin.json";
/// The plans and designs that the user has approved. Relative to the root.
pub const APPROVALS_FILE: &str = ".vibe-hooks/approvals.json";

/// The name of [`Project::get_index_directory`] in a store directory.
pub(crate) const INDEX_DIRECTORY: &str = "index";
/// The file in [`Project::get_user_directory`] that has the hashes of the known secrets.
pub(crate) const KNOWN_SECRETS_FILE: &str = "known-secrets.json";

/// The nearest ancestor directory that contains `.vibe-hooks/` or a phase file.
///
/// This value caches what it reads, so a long-running process must find its project again for each
/// request.
#[derive(Clone, Debug)]
pub struct Project {
    config_directory: ConfigDirectory,
    root: PathBuf,
    phase_file: Option<PathBuf>,
    checkout: Option<Checkout>,
    store_directory: OnceLock<PathBuf>,
    repository_id: OnceLock<RepositoryId>,
    subproject_key: OnceLock<String>,
    config_file: OnceLock<PathBuf>,
    config: OnceLock<Config>,
}

impl Project {
    pub fn config_directory(&self) -> &ConfigDirectory {
        &self.config_directory
    }

    /// Returns the project's directory, with symlinks resolved. Locks are relative to it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the real path `file` relative to the root, with `/` separators, or `None` if it is
    /// outside the root.
    pub fn to_relative_path(&self, file: &Path) -> Option<String> {
        paths::to_relative_path(self.root(), file)
    }

    /// Returns the corresponding directory in the main checkout. It differs from the root in a
    /// linked worktree.
    pub(crate) fn get_main_root(&self) -> PathBuf {
        match self.checkout.as_ref().and_then(Checkout::get_main_root) {
            Some(main) => main.iter().chain(self.get_path_in_checkout()).collect(),
            None => self.root.clone(),
        }
    }

    /// Returns the name of the project's directory.
    pub fn get_name(&self) -> String {
        let root = self.get_main_root();
        let name = root.file_name().unwrap_or(root.as_os_str());
        name.to_string_lossy().into_owned()
    }

    /// Returns the effective phase file. A linked worktree without one uses the main checkout's,
    /// and a branch without one uses the last known copy.
    pub fn phase_file(&self) -> Option<&Path> {
        self.phase_file.as_deref()
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        self.checkout.as_ref()
    }

    /// Returns the project's root relative to the root of the work tree; empty unless the project
    /// is a subdirectory.
    pub(crate) fn get_path_in_checkout(&self) -> &Path {
        self.checkout
            .as_ref()
            .and_then(|checkout| self.root.strip_prefix(&checkout.root).ok())
            .unwrap_or(Path::new(""))
    }

    /// Converts `path` from relative to the work tree to relative to the project's root. Returns
    /// `None` if it is outside the project.
    pub(crate) fn strip_checkout_prefix<'a>(&self, path: &'a str) -> Option<&'a str> {
        let relative_path = Path::new(path).strip_prefix(self.get_path_in_checkout());
        relative_path.ok()?.to_str()
    }

    /// Returns this project in the repository's work tree at `worktree_root`.
    pub(crate) fn locate_in_worktree(&self, worktree_root: &Path) -> Self {
        let root: PathBuf = worktree_root
            .iter()
            .chain(self.get_path_in_checkout())
            .collect();
        Self::from_root(&self.config_directory, &root)
    }

    /// Returns `.vibe-hooks/`, which contains the data that the user commits.
    pub(crate) fn get_data_directory(&self) -> PathBuf {
        self.root.join(DATA_DIRECTORY)
    }

    /// Returns the owner-only directory that contains `sessions.git`. All work trees and all
    /// projects of one repository share it. It may not exist yet.
    pub fn get_store_directory(&self) -> &Path {
        self.store_directory
            .get_or_init(|| store::find_directory(self))
    }

    /// Returns the owner-only directory for this project's runtime state, shared by its work trees.
    pub fn get_state_directory(&self) -> PathBuf {
        match self.get_subproject_key() {
            None => self.get_store_directory().join("state"),
            Some(key) => self.get_state_directory_for(key),
        }
    }

    fn get_state_directory_for(&self, subproject_key: &str) -> PathBuf {
        self.get_store_directory()
            .join(format!("state-{subproject_key}"))
    }

    /// Returns the owner-only directory for the runtime state and caches of this work tree.
    pub fn get_tree_state_directory(&self) -> PathBuf {
        let linked_checkout = self
            .checkout()
            .filter(|checkout| checkout.git_directory != checkout.common_directory);
        let name = linked_checkout.map_or("main".to_owned(), |checkout| {
            compute_path_key(&checkout.root)
        });
        self.get_state_directory().join("trees").join(name)
    }

    /// Returns the directory of the search indexes of all work trees. They contain text from saved
    /// sessions, so any code that purges such text must remove this directory too.
    pub(crate) fn get_index_directory(&self) -> PathBuf {
        self.get_store_directory().join(INDEX_DIRECTORY)
    }

    /// Returns the project's config file. A linked worktree without one uses the main checkout's,
    /// and a branch without rules uses the last known copy.
    pub(crate) fn get_config_file(&self) -> PathBuf {
        let find = || {
            let [own_file, main_file] =
                [&self.root, &self.get_main_root()].map(|root| config::get_config_path(root));
            if own_file.exists() {
                own_file
            } else if own_file != main_file && main_file.exists() {
                main_file
            } else {
                self.find_last_known_config().unwrap_or(own_file)
            }
        };
        self.config_file.get_or_init(find).clone()
    }

    /// Returns the user's settings merged with the project's, which take precedence. Loads them on
    /// first use.
    pub(crate) fn get_config(&self) -> Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = Config::load(&self.config_directory, Some(&self.get_config_file()))?;
        Ok(self.config.get_or_init(|| config))
    }
}

fn compute_path_key(path: &Path) -> String {
    text::hash_to_hex(path.as_os_str().as_encoded_bytes())
}
