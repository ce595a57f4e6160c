//! Merges the data directory of a previous project into the current project. Only caches and
//! imported data are deleted.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::identity_file::IdentityFile;
use super::trust::TrustStore;
use super::{INDEX_DIRECTORY, KNOWN_SECRETS_FILE, Project, store};
use crate::util::files;

const UNMERGED_DIRECTORY: &str = "unmerged";
/// The directories whose entries are independent of each other. Any other is moved as a whole.
const CONTAINER_DIRECTORIES: [&str; 4] = ["trees", "replaced", "locked-files", UNMERGED_DIRECTORY];

/// Moves the content of `directory`, a store or a repository's directory, to `project`, which must
/// have imported its sessions. Returns the directory that now has the conflicting files, if any.
pub(super) fn merge_directory(
    project: &Project,
    directory: &Path,
    import_secrets: impl Fn(&Path, &Path) -> Result<()>,
) -> Result<Option<PathBuf>> {
    for name in ["sessions.git", "sessions", INDEX_DIRECTORY] {
        files::remove_tree(&directory.join(name))?;
    }
    files::remove_file_if_exists(&IdentityFile::get_path(directory))?;
    let user_directory = project.get_user_directory();
    if directory.starts_with(store::get_external_parent(project.config_directory())) {
        project.adopt_local_state(directory)?;
        move_entries(&directory.join("state"), &project.get_state_directory())?;
    } else {
        let name = user_directory.file_name().unwrap_or_default();
        TrustStore::import_from_directory(project, &directory.join(name))?;
        let destination = project
            .get_repository_id()
            .get_directory(project.config_directory());
        for (source, target) in list_moves(directory, &destination)? {
            if source.is_dir() {
                import_secrets(&source, &target)?;
                files::remove_file_if_exists(&source.join(KNOWN_SECRETS_FILE))?;
                move_entries(&source, &target)?;
            }
        }
    }
    if !has_content(directory)? {
        files::remove_tree(directory)?;
        return Ok(None);
    }
    let timestamp = crate::util::time::Utc::now()
        .format("%Y%m%dT%H%M%S%.6fZ")
        .to_string();
    let unmerged = user_directory.join(UNMERGED_DIRECTORY).join(timestamp);
    let is_moved = try_rename(directory, &unmerged)?;
    Ok(Some(if is_moved {
        unmerged
    } else {
        directory.to_owned()
    }))
}

/// Moves the entries of `directory` to `destination`. On a name conflict, one of the two entries
/// ends up in `directory`.
fn move_entries(directory: &Path, destination: &Path) -> Result<()> {
    for (source, target) in list_moves(directory, destination)? {
        let is_container = directory.ends_with("trees")
            || CONTAINER_DIRECTORIES
                .iter()
                .any(|name| source.ends_with(name));
        // The current project's snapshot has offsets into its own copies of locked files, and
        // change detection state without recorded changes has nothing to restore.
        let has_precedence = directory.ends_with("locked-files")
            || source.ends_with("watch") && !target.join("changes.json").exists();
        if target.symlink_metadata().is_err() {
            try_rename(&source, &target)?;
        } else if is_container && source.is_dir() {
            move_entries(&source, &target)?;
        } else if has_precedence {
            swap_paths(&source, &target)?;
        }
    }
    Ok(())
}

/// Returns each entry of `directory`, which need not exist, with its path in `destination`.
fn list_moves(directory: &Path, destination: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let walk = walkdir::WalkDir::new(directory).min_depth(1).max_depth(1);
    let mut moves = Vec::new();
    for entry in files::skip_inaccessible_entries(walk.into_iter()) {
        let entry = entry?;
        let target = destination.join(entry.file_name());
        moves.push((entry.into_path(), target));
    }
    Ok(moves)
}

fn swap_paths(source: &Path, target: &Path) -> Result<()> {
    let temporary = target.with_added_extension("relinked");
    if try_rename(source, &temporary)? {
        try_rename(target, source)?;
        try_rename(&temporary, target)?;
    }
    Ok(())
}

/// Returns `false`, and moves nothing, if `target` is on another file system.
fn try_rename(source: &Path, target: &Path) -> Result<bool> {
    let creation_result = files::create_private_directory(&target.with_file_name(""));
    match creation_result.and_then(|()| fs::rename(source, target)) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(false),
        Err(error) => Err(error)
            .with_context(|| format!("cannot move {} to {}", source.display(), target.display())),
    }
}

/// Returns `true` if `directory` contains any file other than the lock file of a stored file.
fn has_content(directory: &Path) -> Result<bool> {
    for entry in files::skip_inaccessible_entries(walkdir::WalkDir::new(directory).into_iter()) {
        let entry = entry?;
        let is_lock = entry.file_name().to_string_lossy().ends_with(".json.lock");
        if !entry.file_type().is_dir() && !is_lock {
            return Ok(true);
        }
    }
    Ok(false)
}
