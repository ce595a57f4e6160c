//! Deletes a large directory in the background, because deletion can take seconds.
//!
//! The directory is first renamed with a marker prefix, so that a killed process never leaves it
//! partially deleted at its original path. Each deletion also removes the leftovers of earlier
//! ones.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use walkdir::WalkDir;

use super::files;

const DELETION_PREFIX: &str = ".vibe-hooks-deleting-";
/// A directory with at most this many entries is deleted synchronously, so that a failure can be
/// reported.
const MAX_SYNCHRONOUS_ENTRIES: usize = 1000;

/// Renames `directory` to a sibling that is marked for deletion, and returns the new path.
pub(crate) fn rename_for_deletion(directory: &Path) -> io::Result<PathBuf> {
    let renamed_path =
        directory.with_file_name(format!("{DELETION_PREFIX}{:016x}", fastrand::u64(..)));
    fs::rename(directory, &renamed_path).map(|()| renamed_path)
}

/// Deletes `renamed_path` and every sibling that is still marked for deletion.
pub(crate) fn delete_renamed(renamed_path: &Path) -> Result<()> {
    let is_small = (WalkDir::new(renamed_path).into_iter().enumerate())
        .all(|(count, entry)| count < MAX_SYNCHRONOUS_ENTRIES && entry.is_ok());
    if is_small {
        files::remove_tree(renamed_path)?;
    }
    let pending_paths = list_pending_deletions(&renamed_path.with_file_name(""));
    if pending_paths.is_empty() || spawn_deletion(&pending_paths) {
        return Ok(());
    }
    files::remove_tree(renamed_path)
}

/// Returns the entries of `directory` that are marked for deletion.
pub(crate) fn list_pending_deletions(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let marked_entries = entries.filter(|entry| {
        entry
            .file_name()
            .to_string_lossy()
            .starts_with(DELETION_PREFIX)
    });
    marked_entries.map(|entry| entry.path()).collect()
}

/// Starts deleting `directories` in the background and returns `true` on success. The shell exits
/// immediately, so a long-running worker has no child to reap.
#[cfg(unix)]
fn spawn_deletion(directories: &[PathBuf]) -> bool {
    use super::process;
    // `exec` keeps a subshell from inheriting this process's output, which a caller may wait on.
    let mut shell = process::build_shell_command(
        r#"exec </dev/null >/dev/null 2>&1; command -p rm -rf -- "$@" &"#,
    );
    process::set_new_process_group(shell.arg("sh").args(directories));
    shell.status().is_ok_and(|status| status.success())
}

#[cfg(not(unix))]
fn spawn_deletion(_: &[PathBuf]) -> bool {
    false
}
