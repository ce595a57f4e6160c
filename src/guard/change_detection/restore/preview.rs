//! Previews the effect of undoing recorded changes. This module writes nothing, so the guard can
//! use it before a call.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::claude::{ConfigDirectory, SessionId};
use crate::git::Checkout;
use crate::guard::change_detection::changes::{ChangeLog, DetectedChange};
use crate::guard::change_detection::content::copies;
use crate::guard::change_detection::content::snapshot::{
    FileVersion, ROOT, Snapshot, read_snapshot,
};
use crate::guard::change_detection::journal::CallJournal;
use crate::guard::change_detection::{ChangeDetector, ChangeSelection, locate_in_checkout};
use crate::sessions::activity::stat::{FileKind, FileStat, decode_path};
use crate::util::paths;

/// The recorded changes at or below one path, as a restore would undo them.
pub(crate) struct UndoPreview<'a> {
    detector: ChangeDetector<'a>,
    path: PathBuf,
    /// Never empty.
    changes: Vec<DetectedChange>,
}

/// A locked file that has no copy.
#[derive(Debug, serde::Serialize)]
pub(crate) struct UncopiedFile {
    pub path: String,
    /// Git has the content, so the file can still be restored.
    #[serde(rename = "in_git")]
    pub is_in_git: bool,
}

impl<'a> ChangeDetector<'a> {
    /// Returns the files for which `scope restore PATHS`, run by `agent` in the real directory
    /// `cwd`, needs the user's approval: git does not have their current content, or their change
    /// is not a violation.
    pub(crate) fn preview_restore(
        config_directory: &ConfigDirectory,
        cwd: &Path,
        paths: &[PathBuf],
        agent: Option<&SessionId>,
    ) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        // Outside a project the command fails by itself.
        let targets = ChangeDetector::resolve_selection(config_directory, cwd, paths, agent)
            .unwrap_or_default();
        for (detector, selection) in targets {
            let changes = ChangeLog::load(&detector.state_directory)?;
            let selected = detector.select_where(&changes, &selection, |_| true);
            files.extend(detector.list_needing_approval(selected.into_values()));
        }
        Ok(files)
    }

    /// Returns the recorded changes at or below the real `path`; `None` if there are none.
    pub(crate) fn find_undo(&self, path: &Path) -> Result<Option<UndoPreview<'a>>> {
        let recorded = ChangeLog::load(&self.state_directory)?;
        let mut selection = ChangeSelection::default();
        selection.paths.push(path.to_owned());
        let selected = self
            .select_where(&recorded, &selection, |_| true)
            .into_values();
        let selected = selected.filter(|change| change.branch.is_none());
        let changes: Vec<_> = selected.cloned().collect();
        Ok((!changes.is_empty()).then(|| UndoPreview {
            detector: self.clone(),
            path: path.to_owned(),
            changes,
        }))
    }

    /// Returns `true` if the real path `file` has a merge conflict. Without an unfinished operation
    /// or a conflicted `git stash pop`, this starts no process.
    pub(crate) fn is_conflicted(&self, file: &Path) -> Result<bool> {
        let Some((checkout, path)) = locate_in_checkout(file) else {
            return Ok(false);
        };
        if !checkout.is_operation_in_progress()
            && !checkout.git_directory.join("AUTO_MERGE").exists()
        {
            return Ok(false);
        }
        Ok(checkout.select_unmerged(&[&path])?.contains(&path))
    }

    /// Returns `true` if the user has approved a change to the real path `file` during the merge,
    /// cherry-pick or rebase that is in progress.
    pub(crate) fn is_resolution_approved(&self, file: &Path) -> Result<bool> {
        let checkout = self.get_project().checkout();
        if !checkout.is_some_and(Checkout::is_operation_in_progress) {
            return Ok(false);
        }
        let state = CallJournal::read_state(&self.state_directory)?;
        Ok(state.resolutions.contains(&self.format_path(file)))
    }

    /// Returns the `locked` files that have no copy. Before the first call in a work tree, only
    /// files that are too large are reported.
    pub(crate) fn list_uncopied(&self, locked: &[&str]) -> Result<Vec<UncopiedFile>> {
        let is_too_large =
            |stat: FileStat| stat.kind == FileKind::File && stat.len > copies::MAX_FILE_BYTES;
        let mut files: Vec<_> = locked.iter().map(|path| self.root.join(path)).collect();
        files.retain(|file| FileStat::from_path(file).is_some_and(is_too_large));
        let bytes = read_snapshot(&self.state_directory)?;
        let snapshot = Snapshot::from_bytes(&bytes)?.unwrap_or_default();
        let locked: HashSet<_> = locked.iter().map(|path| self.root.join(path)).collect();
        for record in &snapshot.directories {
            let directory = match &record.path[..] {
                ROOT => self.root.clone(),
                path => self.root.join(decode_path(path)),
            };
            let uncopied = record.iter_entries().filter(|entry| {
                entry.record.copy_offset.is_none() && entry.record.version.kind == FileKind::File
            });
            let uncopied = uncopied.map(|entry| directory.join(decode_path(entry.name)));
            files.extend(uncopied.filter(|file| locked.contains(file)));
        }
        files.sort_unstable();
        files.dedup();
        let stored = self.select_by_git(&files, Checkout::select_unmodified);
        let describe_file = |file: &PathBuf| UncopiedFile {
            path: self.format_path(file),
            is_in_git: stored.contains(file),
        };
        Ok(files.iter().map(describe_file).collect())
    }

    fn list_needing_approval<'c>(
        &self,
        changes: impl Iterator<Item = &'c DetectedChange>,
    ) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut replaced = Vec::new();
        for change in changes.filter(|change| change.branch.is_none()) {
            let file = change.to_absolute_path(&self.root);
            let stat = FileStat::from_path(&file);
            let content = stat.and_then(|stat| copies::read_content(&file, &stat));
            let is_unchanged = content.is_some() && has_content(change.before, content.as_deref());
            match stat.map(|stat| stat.kind) {
                _ if !change.is_violation() => files.push(file),
                _ if is_unchanged => {}
                Some(FileKind::File) if content.is_some() => replaced.push(file),
                Some(FileKind::File | FileKind::Link) => files.push(file),
                Some(FileKind::Directory | FileKind::Special) | None => {}
            }
        }
        let stored = self.select_by_git(&replaced, Checkout::select_stored_files);
        files.extend(replaced.into_iter().filter(|file| !stored.contains(file)));
        files.sort_unstable();
        files
    }

    /// Returns the `files` that `select` returns for the project's work tree.
    fn select_by_git(
        &self,
        files: &[PathBuf],
        select: fn(&Checkout, &[&str]) -> Result<HashSet<String>>,
    ) -> HashSet<PathBuf> {
        let Some(checkout) = self.get_project().checkout() else {
            return HashSet::new();
        };
        let names = files
            .iter()
            .filter_map(|file| paths::to_relative_path(&checkout.root, file));
        let names: Vec<_> = names.collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if names.is_empty() {
            return HashSet::new();
        }
        let stored = select(checkout, &names).unwrap_or_default();
        stored.iter().map(|name| checkout.root.join(name)).collect()
    }
}

impl UndoPreview<'_> {
    /// Returns `true` if writing `content` to the path, or removing it for `None`, undoes exactly
    /// the recorded changes.
    pub(crate) fn restores_content(&self, content: Option<&[u8]>) -> bool {
        let is_directory =
            FileStat::from_path(&self.path).is_some_and(|stat| stat.kind == FileKind::Directory);
        if !is_directory || content.is_some() {
            return (self.find_own_change())
                .is_some_and(|change| has_content(change.before, content));
        }
        let created = self.changes.iter().filter(|change| change.before.is_none());
        let created: HashSet<_> = created
            .map(|change| change.to_absolute_path(&self.detector.root))
            .collect();
        let mut entries = walkdir::WalkDir::new(&self.path).into_iter();
        created.len() == self.changes.len()
            && entries.all(|entry| {
                entry
                    .is_ok_and(|entry| entry.file_type().is_dir() || created.contains(entry.path()))
            })
    }

    /// Returns `true` if `revision`, or the index for `None`, has the file's previous content.
    pub(crate) fn is_restored_from(&self, revision: Option<&str>) -> bool {
        let compare_content = || {
            let change = self.find_own_change()?;
            let (checkout, path) = locate_in_checkout(&self.path)?;
            let revision = revision.unwrap_or(":0");
            let stored = checkout.read_stored_file(revision, &path);
            if has_content(change.before, stored.as_deref()) {
                return Some(true);
            }
            // Git may convert line endings, or apply a filter.
            let previous =
                change.read_previous_content(&self.detector.find_copy_directory().ok()?)?;
            let id = checkout.hash_content(&path, &previous).ok()?;
            Some(checkout.get_object_id(revision, &path) == Some(id))
        };
        compare_content().unwrap_or(false)
    }

    /// Returns `true` if undoing replaces content that git does not have, or a change that is not a
    /// violation.
    pub(crate) fn needs_approval(&self) -> bool {
        !self
            .detector
            .list_needing_approval(self.changes.iter())
            .is_empty()
    }

    fn find_own_change(&self) -> Option<&DetectedChange> {
        let mut changes = self.changes.iter();
        changes.find(|change| change.to_absolute_path(&self.detector.root) == self.path)
    }
}

/// Returns `true` if `version` is a file with `content`, or if both are `None`.
fn has_content(version: Option<FileVersion>, content: Option<&[u8]>) -> bool {
    match (version, content) {
        (Some(version), Some(content)) => version.get_hash() == Some(xxh3_64(content)),
        (None, None) => true,
        _ => false,
    }
}
