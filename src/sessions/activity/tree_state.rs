//! The time of the last change of each file in a project.

use std::path::Path;

use anyhow::Result;
use xxhash_rust::xxh3::Xxh3;

use super::stat::{FileStat, Timestamp};
use crate::project::{DATA_DIRECTORY, Project};

/// The current state of the project's files that git does not ignore, excluding the vibe-hooks data
/// directory.
#[derive(Debug)]
pub(crate) struct TreeState {
    /// Each path with the time of its last change. A deleted file has the time of its directory.
    pub(super) change_times: Vec<(String, Timestamp)>,
    /// A hash that changes whenever a file changes.
    pub fingerprint: u64,
}

impl TreeState {
    pub(crate) fn scan_project(project: &Project) -> Result<Self> {
        let mut hasher = Xxh3::new();
        let mut change_times = Vec::new();
        for path in list_project_files(project)? {
            let file = project.root().join(&path);
            let stat = FileStat::from_path(&file);
            if let Some(stat) = stat {
                hasher.update(path.as_bytes());
                hasher.update(&stat.fingerprint.to_le_bytes());
            }
            if let Some(nearest) = stat.or_else(|| file.ancestors().find_map(FileStat::from_path)) {
                change_times.push((path, nearest.changed_at));
            }
        }
        Ok(Self {
            change_times,
            fingerprint: hasher.digest(),
        })
    }
}

/// Returns when `file` last changed, and whether it exists. A deleted file has the time of its
/// directory.
pub(crate) fn get_last_change(file: &Path) -> (Timestamp, bool) {
    let mut ancestor_stats = file.ancestors().map(FileStat::from_path).enumerate();
    let nearest =
        ancestor_stats.find_map(|(distance, stat)| Some((stat?.changed_at, distance == 0)));
    nearest.unwrap_or_default()
}

/// Returns `true` if `path` is in the vibe-hooks data directory: a task, a note or a setting.
pub(crate) fn is_data_path(path: &str) -> bool {
    Path::new(path).starts_with(DATA_DIRECTORY)
}

/// Returns the sorted paths that a [`TreeState`] covers.
fn list_project_files(project: &Project) -> Result<Vec<String>> {
    let mut paths = match project.checkout() {
        Some(checkout) => {
            let files = checkout.list_files_with_submodules()?.into_iter();
            files
                .filter_map(|path| project.to_relative_path(&checkout.root.join(path)))
                .collect()
        }
        None => list_unignored_files(project),
    };
    // The phase file is often ignored, but checking a checkbox in it is a change.
    if let Some(file) = project.phase_file() {
        paths.extend(project.to_relative_path(file));
    }
    paths.retain(|path| !is_data_path(path) && !path.split('/').any(|name| name == "__pycache__"));
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

fn list_unignored_files(project: &Project) -> Vec<String> {
    let mut walker = ignore::WalkBuilder::new(project.root());
    let config_directory = project.config_directory().as_path().to_owned();
    walker
        .standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != config_directory);
    let files = walker.build().flatten();
    let files = files.filter(|entry| {
        entry
            .file_type()
            .is_some_and(|file_type| !file_type.is_dir())
    });
    files
        .filter_map(|entry| project.to_relative_path(entry.path()))
        .collect()
}
