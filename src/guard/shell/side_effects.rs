//! Effects of a command outside its working directory, and processes that outlive it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::simulator::is_read_only_program;
use super::{Invocation, PathEffect, ShellAnalysis, UNKNOWN};
use crate::util::paths::resolve_path;

/// The options with which build tools and package managers select a directory or a manifest.
const DIRECTORY_OPTIONS: &[&str] = &[
    "-C",
    "--directory",
    "--dir",
    "--cwd",
    "--chdir",
    "-chdir",
    "--prefix",
    "--project",
    "--project-dir",
    "--project-directory",
    "--working-directory",
    "--workspace",
    "--root",
    "--manifest-path",
];
/// The maximum number of distinct paths that [`ShellAnalysis::list_directories`] looks up.
const MAX_PATH_COUNT: usize = 64;

impl ShellAnalysis {
    /// Returns the real paths of the existing directories, other than `cwd`, that the command may
    /// write below: those that a program runs in (`cd X`, `env -C X`), that an option selects
    /// (`make -C X`, `git -C X`), and that contain a script or a path argument.
    ///
    /// A command that stays in `cwd` and has no path argument causes no file system access.
    pub fn list_directories(&self, cwd: &Path) -> Vec<PathBuf> {
        let mut candidates = Vec::new();
        for invocation in &self.invocations {
            candidates.extend(invocation.directory.clone());
            candidates.extend(invocation.parse_git_call().and_then(|git| git.directory));
        }
        candidates.extend(self.program_paths.iter().cloned());
        candidates.extend(self.invocations.iter().flat_map(list_path_arguments));

        let mut visited = BTreeSet::new();
        candidates.retain(|path| path != cwd && visited.insert(path.clone()));
        candidates.truncate(MAX_PATH_COUNT);
        let directories: BTreeSet<_> = candidates
            .iter()
            .filter_map(|path| find_directory(path))
            .collect();
        directories
            .into_iter()
            .filter(|directory| directory != cwd)
            .collect()
    }

    /// Returns the only paths at or below which the command can write; `None` if it may write others.
    pub(crate) fn list_writable_paths(&self) -> Option<Vec<PathBuf>> {
        if self.has_unlisted_writes
            || self.leaves_process_running
            || self.changes.len() > MAX_PATH_COUNT
        {
            return None;
        }
        // After a `cd` that fails, relative paths name other files.
        let directories: BTreeSet<_> = self
            .invocations
            .iter()
            .map(|call| &call.directory)
            .collect();
        let is_directory = |path: &&Option<PathBuf>| path.as_deref().is_some_and(Path::is_dir);
        if directories.len() > 1 && !directories.iter().all(is_directory) {
            return None;
        }
        let mut paths = Vec::new();
        for change in &self.changes {
            let is_link = matches!(change.effect, PathEffect::Link(_));
            if is_link || change.path.to_string_lossy().contains(UNKNOWN) {
                return None;
            }
            paths.push(change.path.clone());
        }
        Some(paths)
    }
}

/// Returns the absolute paths that the arguments of `invocation` may name.
fn list_path_arguments(invocation: &Invocation) -> Vec<PathBuf> {
    if is_read_only_program(&invocation.program) {
        return Vec::new();
    }
    let mut paths = Vec::new();
    let mut previous = "";
    for argument in &invocation.args {
        let (option, value) = match argument.split_once('=') {
            Some(pair) => pair,
            None if let Some(value) = argument.strip_prefix("-C") => ("-C", value),
            None => (previous, argument.as_str()),
        };
        previous = argument;
        let is_path = DIRECTORY_OPTIONS.contains(&option) || value.contains('/') || value == "..";
        if !is_path || value.is_empty() || value.contains([UNKNOWN, '\n']) {
            continue;
        }
        let path = invocation.directory.clone().unwrap_or_default().join(value);
        if path.is_absolute() {
            paths.push(path);
        }
    }
    paths
}

/// Returns the real path of `path` if it is a directory, or of its parent if it is a file.
fn find_directory(path: &Path) -> Option<PathBuf> {
    if path.metadata().ok()?.is_dir() {
        return Some(resolve_path(path));
    }
    path.parent().map(resolve_path)
}
