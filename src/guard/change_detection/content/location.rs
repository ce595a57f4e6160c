//! The storage location of the copies of locked files. They are in the user's directory for the
//! project, so that an archive of the project directory contains no copy.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::copies;
use crate::guard::change_detection::{CHANGES_FILE, ChangeDetector, JOURNAL_FILE, is_main_tree};
use crate::sessions::activity;
use crate::sessions::activity::stat::{self, FileKind, FileStat};
use crate::util::files::{self, FileLock};
use crate::util::state_file::{self, StoredState};
use crate::util::text;

/// In a detector's state directory, this file locates the copies. In a copy directory, it names
/// their owner.
const LOCATION_FILE: &str = "location.json";
const TREES_DIRECTORY: &str = "locked-files";
const REPLACED_DIRECTORY: &str = "replaced";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct CopyLocation {
    copy_directory: Option<PathBuf>,
    /// The state directory that created the copies. It differs after the project was renamed or
    /// copied.
    owner: Option<PathBuf>,
}

impl StoredState for CopyLocation {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl ChangeDetector<'_> {
    /// Returns the directory that currently contains this work tree's copies. This writes nothing.
    pub(crate) fn find_copy_directory(&self) -> Result<PathBuf> {
        let location = read_location(&self.state_directory)?;
        Ok((location.copy_directory)
            .unwrap_or_else(|| self.get_copy_directory(&self.state_directory)))
    }

    /// Moves this work tree's copies to their expected directory, and returns the directory that
    /// contains them. If the destination is read-only, as in the client's sandbox, they are not
    /// moved.
    pub(crate) fn relocate_copies(&self) -> Result<PathBuf> {
        let location = read_location(&self.state_directory)?;
        let expected = self.get_copy_directory(&self.state_directory);
        // The next scan retries a failed move.
        let _ = self.relocate_replaced(&self.state_directory);
        if location.copy_directory.as_ref() == Some(&expected)
            || transfer_copies(&self.state_directory, &location, &expected).is_ok()
        {
            return Ok(expected);
        }
        Ok(location.copy_directory.unwrap_or(expected))
    }

    /// Moves the copies of the repository's other work trees out of the git directory, and deletes
    /// the copies of work trees that were removed long ago. The next call retries any failure.
    pub(crate) fn clean_up_other_trees(&self) {
        let tree_directory = self.get_project().get_tree_state_directory();
        for tree in list_directory(&tree_directory.with_file_name("")) {
            let other = tree.join(activity::STATE_DIRECTORY_NAME);
            if other != self.state_directory
                && other.join(copies::FILE_NAME).exists()
                && let Ok(Some(_lock)) =
                    FileLock::acquire_with_timeout(&other.join(JOURNAL_FILE), Duration::ZERO)
                && let Ok(location) = read_location(&other)
            {
                let _ = transfer_copies(&other, &location, &self.get_copy_directory(&other));
                let _ = self.relocate_replaced(&other);
            }
        }
        let own_directory = self.get_copy_directory(&self.state_directory);
        for directory in list_directory(&own_directory.with_file_name("")) {
            let is_unused = |stat: FileStat| {
                stat::is_older(stat.changed_at, copies::MAX_AGE, stat::get_current_time())
            };
            // Previous content may exist nowhere else, so only the copies of current content are
            // deleted.
            if directory != own_directory
                && FileStat::from_path(&directory.join(copies::FILE_NAME)).is_some_and(is_unused)
                && let Ok(location) = read_location(&directory)
                && location
                    .owner
                    .is_none_or(|owner| !self.is_tree_present(&owner))
            {
                let _ = files::remove_file_if_exists(&directory.join(copies::FILE_NAME));
            }
        }
    }

    /// Moves the previous content of the changes that are recorded in `store_directory`, which no
    /// project uses any more, into that directory, where it does not expire.
    pub(crate) fn move_copies_into_store(store_directory: &Path) -> Result<()> {
        let directory = store_directory.join("state/trees/main/watch");
        if !directory.join(CHANGES_FILE).exists() {
            return Ok(());
        }
        transfer_copies(&directory, &read_location(&directory)?, &directory)
    }

    /// Returns the directory that contains the content replaced by restores, if it exists.
    pub(crate) fn find_replaced_directory(&self) -> Option<PathBuf> {
        let mut candidates = self.list_replaced_directories().into_iter();
        candidates.find(|directory| directory.exists())
    }

    /// Returns the backup directories for a restore, in order of preference. The second is on the
    /// project's own file system and is writable in the client's sandbox.
    pub(crate) fn list_replaced_directories(&self) -> [PathBuf; 2] {
        [
            self.get_project().get_user_directory(),
            self.state_directory.clone(),
        ]
        .map(|directory| directory.join(REPLACED_DIRECTORY))
    }

    fn get_copy_directory(&self, state_directory: &Path) -> PathBuf {
        let key = text::hash_to_hex(state_directory.as_os_str().as_encoded_bytes());
        let trees = self
            .get_project()
            .get_user_directory()
            .join(TREES_DIRECTORY);
        trees.join(key)
    }

    /// Returns `true` if the work tree of `state_directory` still exists. Git keeps that directory
    /// when it removes a linked worktree.
    fn is_tree_present(&self, state_directory: &Path) -> bool {
        let Some(checkout) = self.get_project().checkout() else {
            return state_directory.exists();
        };
        let is_main = is_main_tree(state_directory);
        if is_main || !state_directory.starts_with(&checkout.common_directory) {
            return state_directory.exists();
        }
        list_directory(&checkout.common_directory.join("worktrees")).any(|worktree| {
            let dot_git = fs::read_to_string(worktree.join("gitdir")).unwrap_or_default();
            let worktree_root = Path::new(dot_git.trim_end()).parent();
            worktree_root.is_some_and(|root| {
                activity::get_state_directory(&self.get_project().locate_in_worktree(root))
                    == state_directory
            })
        })
    }

    /// Moves the restore backups from `state_directory` to the user's directory. A symlink replaces
    /// each, because the restore has printed the old path.
    fn relocate_replaced(&self, state_directory: &Path) -> Result<()> {
        for source in list_directory(&state_directory.join(REPLACED_DIRECTORY)) {
            if let Some(name) = source.file_name()
                && !source.is_symlink()
            {
                let [preferred, _] = self.list_replaced_directories();
                let destination = preferred.join(name);
                transfer_tree(&source, &destination, move_file)?;
                files::remove_tree(&source)?;
                #[cfg(unix)]
                std::os::unix::fs::symlink(&destination, &source)?;
            }
        }
        Ok(())
    }
}

/// Moves the regular file `source` to `destination`, whose directories it creates owner-only.
pub(crate) fn move_file(source: &Path, destination: &Path) -> Result<()> {
    files::create_private_directory(&destination.with_file_name(""))?;
    match fs::rename(source, destination) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            copy_file(source, destination)?;
            files::remove_file_if_exists(source)
        }
        result => Ok(result?),
    }
}

fn copy_file(source: &Path, destination: &Path) -> Result<()> {
    let directory = destination.with_file_name("");
    files::create_private_directory(&directory)?;
    let mut input = File::open(source)?;
    let length = input.metadata()?.len();
    ensure!(
        copies::has_free_space(&directory, length),
        "{} has too little free space for {length} bytes",
        directory.display()
    );
    let mut output =
        files::open_private_file(destination, OpenOptions::new().write(true).truncate(true))?;
    let result = io::copy(&mut input, &mut output).and_then(|_| output.sync_data());
    if result.is_err() {
        files::remove_file_if_exists(destination)?;
    }
    result.with_context(|| format!("cannot write {}", destination.display()))
}

/// Reads the location file in `directory`. Without one, a copies file in `directory` itself is
/// used.
fn read_location(directory: &Path) -> Result<CopyLocation> {
    let mut location: CopyLocation = state_file::load_state(&directory.join(LOCATION_FILE))?;
    if location.copy_directory.is_none() && directory.join(copies::FILE_NAME).exists() {
        location.copy_directory = Some(directory.to_owned());
    }
    Ok(location)
}

/// Transfers the copies of `state_directory` from `location` to `destination`, and records the new
/// location.
fn transfer_copies(
    state_directory: &Path,
    location: &CopyLocation,
    destination: &Path,
) -> Result<()> {
    let relocated = CopyLocation {
        copy_directory: Some(destination.to_owned()),
        owner: Some(state_directory.to_owned()),
    };
    let write_location = |directory: &Path| {
        state_file::update_state(
            &directory.join(LOCATION_FILE),
            |stored: &mut CopyLocation| {
                stored.clone_from(&relocated);
                Ok(())
            },
        )
    };
    write_location(destination)?;
    if let Some(source) = &location.copy_directory {
        // If the project was copied and not renamed, the original keeps its copies.
        let is_shared = (location.owner.as_ref())
            .is_some_and(|owner| owner != state_directory && owner.exists());
        let transfer = if is_shared { copy_file } else { move_file };
        for name in [copies::FILE_NAME, copies::PREVIOUS_CONTENT_DIRECTORY] {
            transfer_tree(&source.join(name), &destination.join(name), transfer)?;
        }
    }
    write_location(state_directory)
}

/// Applies `transfer` to `source`, or to each file below it, and the same path at `destination`.
fn transfer_tree(
    source: &Path,
    destination: &Path,
    transfer: fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    match FileStat::from_path(source) {
        Some(stat) if stat.kind == FileKind::Directory => {
            for entry in fs::read_dir(source)? {
                let name = entry?.file_name();
                transfer_tree(&source.join(&name), &destination.join(&name), transfer)?;
            }
            Ok(())
        }
        Some(_) => transfer(source, destination),
        None => Ok(()),
    }
}

fn list_directory(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
