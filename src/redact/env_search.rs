//! Finding a project's env files. In a large tree the result is cached for as long as no searched
//! directory changes, which takes one `stat` for each to check.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::bytes::is_one_of;
use super::origin;
use crate::util::files::get_modified_time;
use crate::util::state_file::{self, StoredState};

/// Bounds the search in a large repository. It is breadth-first.
const MAX_DIRECTORIES: usize = 512;
/// Fewer directories are listed about as fast as the cache is read.
const MIN_CACHED_DIRECTORIES: usize = 64;
/// Two changes within this interval can give a directory the same modification time.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
/// Directories of source code, dependencies and build output.
#[rustfmt::skip]
const SKIPPED_DIRECTORIES: &[&str] = &[
    "node_modules", "target", "vendor", "venv", "env", "dist", "build", "out", "coverage",
    "__pycache__", "lib", "test", "tests", "spec", "fixtures", "testdata", "docs", "public",
    "static", "assets", "migrations", "components", "examples",
];

#[derive(Clone, Default, Serialize, Deserialize)]
struct SearchResult {
    /// The directories that were listed, the root first, with their modification times.
    directories: Vec<(PathBuf, Option<SystemTime>)>,
    paths: Vec<PathBuf>,
}

impl StoredState for SearchResult {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Returns the env files and the `master.key` files up to `max_depth` levels below `root`.
pub(super) fn find_env_files(root: &Path, max_depth: usize, cache_file: &Path) -> Vec<PathBuf> {
    if max_depth > 0
        && let Ok(cached) = state_file::load_state::<SearchResult>(cache_file)
        && cached.is_current(root)
    {
        return cached.paths;
    }
    let cutoff_time = SystemTime::now() - TIMESTAMP_RESOLUTION;
    let result = search_directories(root, max_depth);
    let mut timestamps = result.directories.iter().map(|(_, modified)| *modified);
    if result.directories.len() >= MIN_CACHED_DIRECTORIES
        && timestamps.all(|modified| modified < Some(cutoff_time))
    {
        // If the cache is not writable, the next call searches again.
        let _ = state_file::update_state(cache_file, |cached: &mut SearchResult| {
            cached.clone_from(&result);
            Ok(())
        });
    }
    result.paths
}

impl SearchResult {
    fn is_current(&self, root: &Path) -> bool {
        let mut directories = self.directories.iter();
        self.directories
            .first()
            .is_some_and(|(path, _)| path == root)
            && directories.all(|(path, modified)| get_modified_time(path) == *modified)
    }
}

fn search_directories(root: &Path, max_depth: usize) -> SearchResult {
    let mut result = SearchResult::default();
    let mut queue = VecDeque::from([(root.to_owned(), 0)]);
    for _ in 0..MAX_DIRECTORIES {
        let Some((directory, depth)) = queue.pop_front() else {
            break;
        };
        if max_depth > 0 {
            let modified = get_modified_time(&directory);
            result.directories.push((directory.clone(), modified));
        }
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if origin::is_env_file(&name) || name == "master.key" {
                    result.paths.push(entry.path());
                }
            } else if depth < max_depth
                && !name.starts_with('.')
                && !is_one_of(name.as_bytes(), SKIPPED_DIRECTORIES)
            {
                queue.push_back((entry.path(), depth + 1));
            }
        }
    }
    result
}
