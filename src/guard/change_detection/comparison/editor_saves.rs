//! The files that the user has just saved, according to the local history of VS Code and its forks.
//!
//! These editors copy a file into `User/History/<hash of its URI>/` when they save it, and not when
//! they reload it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use xxhash_rust::xxh3::xxh3_64;

use crate::guard::change_detection::content::copies;
use crate::guard::change_detection::content::snapshot::SnapshotDifference;
use crate::sessions::activity::stat::{self, FileStat, Timestamp};

/// The directories in the home directory that contain applications' settings.
const CONFIG_DIRECTORIES: [&str; 3] = [".config", "Library/Application Support", "AppData/Roaming"];
const EDITOR_DIRECTORIES: [&str; 5] = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];
const REMOTE_SERVER_DIRECTORIES: [&str; 2] = [".vscode-server/data", ".cursor-server/data"];
/// A save shortly after another overwrites the previous copy, which does not update the
/// directory's change time.
const MAX_DIRECTORY_AGE: Duration = Duration::from_secs(60 * 60);

/// The hashes of the saved contents.
pub(super) struct EditorSaves(HashSet<u64>);

impl EditorSaves {
    /// Reads the saves made at or after `since`.
    pub(crate) fn load(since: Timestamp) -> Self {
        let Some(home) = env::home_dir() else {
            return Self(HashSet::new());
        };
        let mut data_directories =
            Vec::from(REMOTE_SERVER_DIRECTORIES.map(|server| home.join(server)));
        for directory in CONFIG_DIRECTORIES {
            data_directories
                .extend(EDITOR_DIRECTORIES.map(|editor| home.join(directory).join(editor)));
        }
        let mut hashes = HashSet::new();
        for data_directory in data_directories {
            for (directory, directory_stat) in list_entries(&data_directory.join("User/History")) {
                if !stat::is_older(directory_stat.changed_at, MAX_DIRECTORY_AGE, since) {
                    hashes.extend(hash_saves(&directory, since));
                }
            }
        }
        Self(hashes)
    }

    /// Returns `true` if the new content of `difference` equals a saved version.
    pub(crate) fn contains(&self, difference: &SnapshotDifference) -> bool {
        let hash = difference.after.and_then(|after| after.version.get_hash());
        hash.is_some_and(|hash| self.0.contains(&hash))
    }
}

/// Returns the hashes of the nonempty files in `directory` that changed at or after `since`.
fn hash_saves(directory: &Path, since: Timestamp) -> impl Iterator<Item = u64> {
    list_entries(directory)
        .into_iter()
        .filter(move |(_, stat)| stat.changed_at >= since && stat.len > 0)
        .filter_map(|(file, stat)| copies::read_content(&file, &stat))
        .map(|content| xxh3_64(&content))
}

fn list_entries(directory: &Path) -> Vec<(PathBuf, FileStat)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Some((entry.path(), FileStat::from_path(&entry.path())?)))
        .collect()
}
