//! Selects the files that the intake does not commit: secrets, very large files, and files that
//! cannot be inspected.

use std::path::Path;

use indicatif::HumanBytes;
use rayon::prelude::*;
use serde::Serialize;

use super::{FileMove, PathsByEntry, moves, secrets};
use crate::bootstrap::DATA_LAKE;
use crate::redact::Redactor;
use crate::util::files;

const MAX_FILE_BYTES: u64 = 25 << 20;
/// A directory above either limit is assumed to be a data set or a cache, and is excluded entirely.
const MAX_DIRECTORY_BYTES: u64 = 200 << 20;
const MAX_DIRECTORY_FILES: usize = 5000;

#[derive(Debug, Serialize)]
pub(crate) struct ExcludedFile {
    /// The path after the intake's moves.
    pub path: String,
    /// The reason for the exclusion. It never contains the secret itself.
    #[serde(rename = "why")]
    pub reason: String,
    /// Whether git is told to ignore the file. Source files are not ignored, so that they can be
    /// committed once fixed.
    pub is_ignored: bool,
}

/// Returns the paths that may be committed, and the excluded files.
pub(super) fn partition_committable(
    root: &Path,
    entries: &PathsByEntry,
    redactor: &Redactor,
) -> (Vec<String>, Vec<ExcludedFile>) {
    let mut paths = Vec::new();
    let mut excluded = Vec::new();
    for (top_level, entry_paths) in entries {
        let get_size = |path| {
            root.join(path)
                .symlink_metadata()
                .map_or(0, |metadata| metadata.len())
        };
        let sizes = entry_paths
            .iter()
            .map(get_size)
            .filter(|size| *size <= MAX_FILE_BYTES);
        let bytes: u64 = sizes.sum();
        if entry_paths.len() <= MAX_DIRECTORY_FILES && bytes <= MAX_DIRECTORY_BYTES {
            paths.extend(entry_paths);
        } else {
            excluded.push(ExcludedFile {
                path: format!("{top_level}/"),
                reason: format!(
                    "it has {} new files, {}",
                    entry_paths.len(),
                    HumanBytes(bytes)
                ),
                is_ignored: false,
            });
        }
    }
    let exclusions: Vec<_> = paths
        .par_iter()
        .map(|path| find_exclusion(root, path, redactor))
        .collect();
    let mut committable = Vec::new();
    for (path, exclusion) in paths.into_iter().zip(exclusions) {
        match exclusion {
            Some(exclusion) => excluded.push(exclusion),
            None => committable.push(path.clone()),
        }
    }
    (committable, excluded)
}

/// Updates the paths of `excluded` to their locations after `moved`, and marks those in
/// `data_lake/` as ignored.
pub(super) fn apply_moves(
    mut excluded: Vec<ExcludedFile>,
    moved: &[FileMove],
) -> Vec<ExcludedFile> {
    let destinations = moves::map_destinations(moved);
    for file in &mut excluded {
        if let Some(path) = moves::get_moved_path(&file.path, &destinations) {
            file.path = path;
        }
        let data_lake_suffix = file.path.strip_prefix(DATA_LAKE);
        file.is_ignored |=
            data_lake_suffix.is_some_and(|rest| rest.starts_with('/') && rest != "/");
    }
    excluded.sort_by(|left, right| left.path.cmp(&right.path));
    excluded
}

fn find_exclusion(root: &Path, path: &str, redactor: &Redactor) -> Option<ExcludedFile> {
    let exclude = |reason: String, is_ignored| {
        let path = path.to_owned();
        Some(ExcludedFile {
            path,
            reason,
            is_ignored,
        })
    };
    let file = root.join(path);
    let Ok(metadata) = file.symlink_metadata() else {
        if path.contains(char::REPLACEMENT_CHARACTER) {
            return exclude("its name is not UTF-8".into(), false);
        }
        // A missing file with a valid name was deleted, and the commit records that.
        return None;
    };
    if path.ends_with('/') {
        return exclude("it is a repository of its own".into(), false);
    }
    if !metadata.is_file() {
        return None;
    }
    if secrets::is_secret_file_name(path) {
        return exclude("its name is that of a key or credentials file".into(), true);
    }
    if metadata.len() > MAX_FILE_BYTES {
        let size = HumanBytes(metadata.len());
        let limit = HumanBytes(MAX_FILE_BYTES);
        return exclude(format!("it is {size}, over the limit of {limit}"), true);
    }
    match files::read_bytes(&file, MAX_FILE_BYTES) {
        Ok(bytes) => exclude(secrets::find_exclusion_reason(&bytes?, redactor)?, false),
        Err(error) => exclude(format!("it cannot be read: {}", error.root_cause()), false),
    }
}
