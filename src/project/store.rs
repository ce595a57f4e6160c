//! Locates the owner-only directory that contains a clone's sessions and runtime state.
//!
//! A project without git has that directory in the client's config directory, which is read-only in
//! the client's sandbox. There the record state, which task and note commands write, moves into
//! the project. Transcripts, copies of locked files and whatever weakens the rules never do.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::repositories::RepositoryRegistry;
use super::{Project, compute_path_key};
use crate::claude::ConfigDirectory;
use crate::util::files;

const DIRECTORY_NAME: &str = "vibe-hooks";
/// Marks moved record state whose originals could not be deleted yet.
const ORIGINALS_MARKER: &str = "originals-remain";

/// A store inside a git directory.
struct GitStore {
    directory: PathBuf,
    exists: bool,
}

impl Project {
    /// The directory, relative to the root, that contains record state that was moved there.
    pub(crate) const LOCAL_DIRECTORY: &'static str = ".vibe-hooks/local";

    /// Returns the directory of the task assignments and baselines.
    pub(crate) fn find_record_state_directory(&self) -> PathBuf {
        self.find_local_state()
            .unwrap_or_else(|| self.get_state_directory())
    }

    /// Returns the directory of this work tree's undo history.
    pub(crate) fn find_record_tree_directory(&self) -> PathBuf {
        let tree_directory = self.get_tree_state_directory();
        let name = tree_directory.file_name().unwrap_or_default();
        self.find_record_state_directory().join("trees").join(name)
    }

    /// Returns `true` if the store is in the client's config directory and cannot be written.
    pub(crate) fn is_store_read_only(&self) -> bool {
        let mut ancestors = self.get_store_directory().ancestors();
        self.has_external_store()
            && ancestors
                .find(|directory| directory.exists())
                .is_some_and(|directory| !files::is_writable(directory))
    }

    /// Copies the record state into the project if the store is read-only, and deletes the
    /// originals once the store is writable again. Call this before writing records.
    pub(crate) fn make_record_state_writable(&self) -> Result<()> {
        match self.find_local_state() {
            Some(directory) => self.delete_original_record_state(&directory),
            None if self.is_store_read_only() => self
                .create_local_state()
                .with_context(|| format!("cannot create {}", self.get_local_parent().display())),
            None => Ok(()),
        }
    }

    /// Takes over the moved record state of the earlier project whose store is `store_directory`,
    /// unless this project has record state of its own.
    pub(crate) fn adopt_local_state(&self, store_directory: &Path) -> Result<()> {
        let key = store_directory.file_name().unwrap_or_default();
        let previous = self.get_local_parent().join(key);
        let has_own_state =
            self.find_local_state().is_some() || !self.list_original_record_state().is_empty();
        if previous.is_dir() && !has_own_state {
            fs::rename(&previous, self.get_local_state_path())
                .with_context(|| format!("cannot move {}", previous.display()))?;
        }
        Ok(())
    }

    fn find_local_state(&self) -> Option<PathBuf> {
        if !self.get_local_parent().exists() {
            return None;
        }
        let directory = self.get_local_state_path();
        // Without creation times the name depends on the path only, so a repository could track it.
        let is_predictable = directory.ends_with(compute_path_key(&self.get_main_root()));
        let is_authentic = self.has_external_store() || !is_predictable;
        (is_authentic && directory.is_dir()).then_some(directory)
    }

    fn create_local_state(&self) -> Result<()> {
        let parent = self.get_local_parent();
        fs::create_dir_all(parent.with_file_name(""))?;
        files::create_private_directory(&parent)?;
        files::write_private_atomic(&parent.join(".gitignore"), b"*\n")?;
        // Writers outside the sandbox finish first, and then find the new directory.
        let mut locks = Vec::new();
        for path in self.list_original_record_state() {
            if let Ok(file) = File::open(path.join("lock")) {
                fs4::FileExt::lock(&file)?;
                locks.push(file);
            }
        }
        let temporary = tempfile::tempdir_in(&parent)?;
        let copy = temporary.path().join("state");
        files::write_private_atomic(&copy.join(ORIGINALS_MARKER), b"")?;
        let state_directory = self.get_state_directory();
        let originals = self.list_original_record_state();
        for entry in originals.iter().flat_map(walkdir::WalkDir::new) {
            let entry = entry?;
            let target = copy.join(entry.path().strip_prefix(&state_directory)?);
            if entry.file_type().is_dir() {
                files::create_private_directory(&target)?;
            } else {
                fs::copy(entry.path(), &target)?;
            }
        }
        let result = fs::rename(&copy, self.get_local_state_path());
        // A concurrent command may have created the directory first.
        if self.find_local_state().is_none() {
            result?;
        }
        Ok(())
    }

    fn delete_original_record_state(&self, local_directory: &Path) -> Result<()> {
        let marker = local_directory.join(ORIGINALS_MARKER);
        if !marker.exists() || self.is_store_read_only() {
            return Ok(());
        }
        for path in self.list_original_record_state() {
            if path.is_dir() {
                files::remove_tree(&path)?;
            } else {
                files::remove_file_if_exists(&path)?;
            }
        }
        files::remove_file_if_exists(&marker)
    }

    /// Returns the files and directories of the record state that exist in the store.
    fn list_original_record_state(&self) -> Vec<PathBuf> {
        let directory = self.get_state_directory();
        let trees = directory.join("trees").read_dir().into_iter().flatten();
        let mut paths = Vec::from_iter(trees.flatten().map(|tree| tree.path().join("undo")));
        paths.sort();
        paths.extend(["held.json", "holds.jsonl", "baselines"].map(|name| directory.join(name)));
        paths.retain(|path| path.exists());
        paths
    }

    fn has_external_store(&self) -> bool {
        self.get_store_directory()
            .starts_with(get_external_parent(self.config_directory()))
    }

    fn get_local_parent(&self) -> PathBuf {
        self.get_main_root().join(Self::LOCAL_DIRECTORY)
    }

    /// The name identifies this very directory, so an undo history that came with a download or a
    /// copy of the project is never applied.
    fn get_local_state_path(&self) -> PathBuf {
        let key = files::get_inode_fingerprint(&self.get_main_root());
        self.get_local_parent().join(key)
    }
}

/// Returns the store directory of `project`, which need not exist.
pub(super) fn find_directory(project: &Project) -> PathBuf {
    let in_git = project
        .checkout()
        .and_then(|checkout| find_in_git(&checkout.common_directory));
    match in_git {
        Some(store) if store.exists => store.directory,
        // A project that was in use before `git init` keeps the store that it has.
        Some(store) => find_external_store(project).unwrap_or(store.directory),
        None => find_external_store(project).unwrap_or_else(|| get_external_default(project)),
    }
}

/// Returns the directory of the stores that lie outside a git directory.
pub(super) fn get_external_parent(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("projects")
}

/// Returns the current user's store in `common_directory`. Returns `None` if
/// `common_directory` belongs to another user and is not writable.
fn find_in_git(common_directory: &Path) -> Option<GitStore> {
    let primary = common_directory.join(DIRECTORY_NAME);
    let primary_metadata = primary.metadata().ok();
    let exists = primary_metadata.is_some();
    let metadata = primary_metadata.or_else(|| common_directory.metadata().ok());
    let Some(user_id) = metadata.as_ref().and_then(files::get_user_id_if_not_owner) else {
        return Some(GitStore {
            directory: primary,
            exists,
        });
    };
    // Some mounts report one owner for all files. Root has access to every store, but the files
    // that it would create there would be unreadable for the owner.
    if exists && user_id != 0 && files::is_writable(&primary) {
        return Some(GitStore {
            directory: primary,
            exists,
        });
    }
    let secondary = common_directory.join(format!("{DIRECTORY_NAME}-{user_id}"));
    let exists = secondary.exists();
    if !exists && !files::is_writable(common_directory) {
        return None;
    }
    Some(GitStore {
        directory: secondary,
        exists,
    })
}

/// Returns the existing store of `project` in the client's config directory.
fn find_external_store(project: &Project) -> Option<PathBuf> {
    let parent = get_external_parent(project.config_directory());
    if !parent.exists() {
        return None;
    }
    let root = project.get_main_root();
    let fingerprint = files::get_inode_fingerprint(&root);
    let current = parent.join(&fingerprint);
    if current.exists() {
        return Some(current);
    }
    // Stores used to be named after the root's path. Once recorded, one follows its directory.
    let repositories = RepositoryRegistry::load(project.config_directory()).unwrap_or_default();
    let named_by_path = parent.join(compute_path_key(&root));
    let mut is_claimed = false;
    for clone in repositories.iter_clones() {
        let store = Path::new(&clone.store);
        if clone.fingerprint == fingerprint && store.starts_with(&parent) && store.exists() {
            return Some(store.to_owned());
        }
        is_claimed |= store == named_by_path;
    }
    (!is_claimed && named_by_path.exists()).then_some(named_by_path)
}

fn get_external_default(project: &Project) -> PathBuf {
    let fingerprint = files::get_inode_fingerprint(&project.get_main_root());
    get_external_parent(project.config_directory()).join(fingerprint)
}
