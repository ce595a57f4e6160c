//! Removes files and directories.

use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result};

use super::is_not_found;

/// Removes the file at `path`. Succeeds if it does not exist.
pub(crate) fn remove_file_if_exists(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if is_not_found(&error) => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Removes `directory` recursively. Succeeds if it does not exist.
pub(crate) fn remove_tree(directory: &Path) -> Result<()> {
    // Deleting a file mostly waits for the disk, so many threads help even on few cores.
    const MAX_THREADS: usize = 16;
    const MIN_FILES_PER_THREAD: usize = 100;
    let walk = walkdir::WalkDir::new(directory)
        .follow_root_links(false)
        .min_depth(1);
    let files = walk
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    let files: Vec<_> = files.map(walkdir::DirEntry::into_path).collect();
    // Files that these threads fail to remove are retried below, where the error is reported.
    thread::scope(|scope| {
        for chunk in files.chunks(files.len().div_ceil(MAX_THREADS).max(MIN_FILES_PER_THREAD)) {
            let remove = move || {
                for path in chunk {
                    let _ = fs::remove_file(path);
                }
            };
            let _ = thread::Builder::new().spawn_scoped(scope, remove);
        }
    });
    match fs::remove_dir_all(directory) {
        Err(error) if is_not_found(&error) => Ok(()),
        other => other.with_context(|| format!("cannot remove {}", directory.display())),
    }
}
