//! The full scan: lists the directories that may have changed, and finds the differences.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::guard::change_detection::content::copies::CopyStore;
use crate::guard::change_detection::content::snapshot::{
    ABSENT_FINGERPRINT, DirectoryRecord, FileEntry, FileVersion, ROOT, RuleFileRecord,
    SnapshotDifference, VersionRecord,
};
use crate::guard::scope::Scope;
use crate::project::PHASE_FILE;
use crate::sessions::activity::stat::{self, FileKind, FileStat, Timestamp, decode_path};

const IGNORE_FILE: &str = ".gitignore";
/// Names that are written as a side effect of reading, even in projects that do not ignore them.
pub(crate) const EXEMPT_NAMES: [&str; 3] = [".git", "__pycache__", ".DS_Store"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScanMode {
    /// Files in the snapshot stay tracked regardless of the current rules, and new files are
    /// differences.
    Compare,
    /// The rules have changed, so files are added and removed without counting as differences.
    Adopt,
    /// Like `Adopt`, and each file is copied again.
    Recopy,
}

/// The fields of a [`DirectoryRecord`] that come from listing the directory.
struct DirectoryListing {
    files: Vec<u8>,
    file_count: usize,
    is_empty: bool,
}

pub(super) struct TreeScanner<'a> {
    root: &'a Path,
    now: Timestamp,
    pub directories: BTreeMap<Vec<u8>, DirectoryRecord<'a>>,
    pub copies: CopyStore,
    pub differences: Vec<SnapshotDifference>,
}

impl<'a> TreeScanner<'a> {
    pub(crate) fn new(
        root: &'a Path,
        directories: Vec<DirectoryRecord<'a>>,
        copies: CopyStore,
    ) -> Self {
        Self {
            root,
            now: stat::get_current_time(),
            directories: directories
                .into_iter()
                .map(|directory| (directory.path.to_vec(), directory))
                .collect(),
            copies,
            differences: Vec::new(),
        }
    }

    pub(crate) fn scan_rule_file(&mut self, file: &mut RuleFileRecord, mode: ScanMode) {
        let path = decode_path(&file.path).into_owned();
        let stat = FileStat::from_target(&path);
        if mode != ScanMode::Recopy
            && stat.map_or(ABSENT_FINGERPRINT, |stat| stat.fingerprint) == file.fingerprint
        {
            return;
        }
        let before = file.record;
        file.fingerprint = stat.map_or(ABSENT_FINGERPRINT, |stat| {
            stat.get_stable_fingerprint(self.now)
        });
        file.record = self.capture_version(&path, stat, before, mode);
        if mode == ScanMode::Compare {
            self.record_difference(path, before, file.record, stat, false);
        }
    }

    /// Returns `true` if rebuilding the copies would add a copy that a file lacks.
    pub(crate) fn could_copy_more(&self) -> bool {
        let entries = self
            .directories
            .values()
            .flat_map(DirectoryRecord::iter_entries);
        self.copies
            .would_gain_from_rebuild(entries.map(|entry| entry.record))
    }

    /// Rescans every directory that `scope` may lock files in.
    pub(crate) fn scan_all(&mut self, scope: &Scope, mode: ScanMode) -> Result<()> {
        let mut previous_directories = std::mem::take(&mut self.directories);
        let mut pending = vec![ROOT.to_vec()];
        while let Some(path) = pending.pop() {
            let old = previous_directories.remove(&path);
            self.scan_directory(path, old, scope, mode, &mut pending)?;
        }
        if mode != ScanMode::Recopy {
            for entry in previous_directories
                .values()
                .flat_map(DirectoryRecord::iter_entries)
            {
                self.copies.release_copy(Some(entry.record));
            }
        }
        Ok(())
    }

    /// Scans the sorted `stale_paths`, and any new directories below them.
    pub(crate) fn scan_stale_directories(
        &mut self,
        stale_paths: Vec<Vec<u8>>,
        scope: &Scope,
    ) -> Result<()> {
        for path in stale_paths {
            let Some(old) = self.directories.remove(&path) else {
                continue;
            };
            let mut pending = Vec::new();
            self.scan_directory(path, Some(old), scope, ScanMode::Compare, &mut pending)?;
            while let Some(path) = pending.pop() {
                self.scan_directory(path, None, scope, ScanMode::Compare, &mut pending)?;
            }
        }
        Ok(())
    }

    /// Scans the directory at `path`, and adds its new subdirectories to `pending`.
    fn scan_directory(
        &mut self,
        path: Vec<u8>,
        old: Option<DirectoryRecord>,
        scope: &Scope,
        mode: ScanMode,
        pending: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        let absolute_path = self.to_absolute_path(&path);
        let Some(stat) =
            FileStat::from_path(&absolute_path).filter(|stat| stat.kind == FileKind::Directory)
        else {
            if mode == ScanMode::Compare
                && let Some(old) = old
            {
                self.record_removed_tree(&old);
            }
            return Ok(());
        };
        let listing = self.scan_entries(&path, old.as_ref(), scope, mode, pending)?;
        // Under `Only touch`, a directory's name does not determine whether its future files are
        // locked.
        let is_locked = path != ROOT
            && !scope.has_allowlist_rule()
            && scope.find_lock(&String::from_utf8_lossy(&path)).is_some();
        let directory = DirectoryRecord {
            path: path.clone().into(),
            fingerprint: stat.get_stable_fingerprint(self.now),
            locked_mode: is_locked.then_some(stat.mode),
            is_empty: listing.is_empty,
            file_count: listing.file_count,
            files: listing.files.into(),
        };
        if mode == ScanMode::Compare {
            self.record_directory_difference(old.as_ref(), Some(&directory), Some(stat));
        }
        self.directories.insert(path, directory);
        Ok(())
    }

    /// Scans the files in the directory at `path`, and adds its new subdirectories to `pending`.
    fn scan_entries(
        &mut self,
        path: &[u8],
        old: Option<&DirectoryRecord>,
        scope: &Scope,
        mode: ScanMode,
        pending: &mut Vec<Vec<u8>>,
    ) -> Result<DirectoryListing> {
        let absolute_path = self.to_absolute_path(path);
        let entries = old.into_iter().flat_map(DirectoryRecord::iter_entries);
        let mut previous_entries: FxHashMap<_, _> =
            entries.map(|entry| (entry.name, entry)).collect();
        let mut listing = DirectoryListing {
            files: Vec::new(),
            file_count: 0,
            is_empty: true,
        };
        for item in fs::read_dir(&absolute_path).into_iter().flatten().flatten() {
            listing.is_empty = false;
            let name = item.file_name();
            if EXEMPT_NAMES.iter().any(|exempt_name| name == *exempt_name) {
                continue;
            }
            let child = join_path(path, name.as_encoded_bytes());
            let relative = String::from_utf8_lossy(&child);
            if item.file_type().is_ok_and(|file_type| file_type.is_dir()) {
                if !self.directories.contains_key(&child)
                    && scope.may_contain_locked_files(&relative)
                    && !scope.is_nested_project(&relative)
                {
                    pending.push(child);
                }
                continue;
            }
            let name_bytes = name.as_encoded_bytes();
            let before = previous_entries.get(name_bytes).copied();
            let is_locked = match before {
                Some(before) if mode == ScanMode::Compare => before.is_locked,
                _ => scope.find_lock(&relative).is_some(),
            };
            if (is_locked || name == IGNORE_FILE || name == PHASE_FILE)
                && let Some(entry) =
                    self.scan_file(item.path(), name_bytes, is_locked, before, mode)
            {
                previous_entries.remove(name_bytes);
                postcard::to_extend(&entry, &mut listing.files)?;
                listing.file_count += 1;
            }
        }
        for removed_entry in previous_entries.into_values() {
            match mode {
                ScanMode::Compare => self.record_removed_file(&absolute_path, removed_entry),
                ScanMode::Adopt => self.copies.release_copy(Some(removed_entry.record)),
                ScanMode::Recopy => {}
            }
        }
        Ok(listing)
    }

    fn scan_file<'n>(
        &mut self,
        path: PathBuf,
        name: &'n [u8],
        is_locked: bool,
        before: Option<FileEntry>,
        mode: ScanMode,
    ) -> Option<FileEntry<'n>> {
        let stat = FileStat::from_path(&path)?;
        let unchanged = before
            .filter(|entry| entry.fingerprint == stat.fingerprint && mode != ScanMode::Recopy);
        let record = match unchanged {
            Some(entry) => entry.record,
            None => {
                self.capture_version(&path, Some(stat), before.map(|entry| entry.record), mode)?
            }
        };
        if mode == ScanMode::Compare || before.is_some_and(|entry| entry.is_locked) {
            self.record_difference(
                path,
                before.map(|entry| entry.record),
                Some(record),
                Some(stat),
                is_locked,
            );
        }
        Some(FileEntry {
            name,
            fingerprint: stat.get_stable_fingerprint(self.now),
            is_locked,
            record,
        })
    }

    fn capture_version(
        &mut self,
        path: &Path,
        stat: Option<FileStat>,
        mut before: Option<VersionRecord>,
        mode: ScanMode,
    ) -> Option<VersionRecord> {
        if mode == ScanMode::Recopy
            && let Some(record) = &mut before
        {
            record.copy_offset = None;
        }
        let Some(stat) = stat else {
            self.copies.release_copy(before);
            return None;
        };
        Some(self.copies.capture_file(path, &stat, before))
    }

    fn record_removed_tree(&mut self, top_directory: &DirectoryRecord) {
        let prefix = join_path(&top_directory.path, b"");
        let following_paths = self
            .directories
            .range(prefix.clone()..)
            .map(|(path, _)| path);
        let descendant_paths: Vec<_> = following_paths
            .take_while(|path| path.starts_with(&prefix))
            .cloned()
            .collect();
        let descendants: Vec<_> = descendant_paths
            .iter()
            .filter_map(|path| self.directories.remove(path))
            .collect();
        for directory in std::iter::once(top_directory).chain(&descendants) {
            let absolute_path = self.to_absolute_path(&directory.path);
            for entry in directory.iter_entries() {
                self.record_removed_file(&absolute_path, entry);
            }
            self.record_directory_difference(Some(directory), None, None);
        }
    }

    fn record_removed_file(&mut self, directory: &Path, entry: FileEntry) {
        self.copies.release_copy(Some(entry.record));
        let path = directory.join(decode_path(entry.name));
        self.record_difference(path, Some(entry.record), None, None, entry.is_locked);
    }

    /// Records a difference of the directory itself. A nonempty directory that is created or
    /// removed is reported through its files, and not at all if they are ignored, as in a tool's
    /// cache.
    fn record_directory_difference(
        &mut self,
        before: Option<&DirectoryRecord>,
        after: Option<&DirectoryRecord>,
        stat: Option<FileStat>,
    ) {
        let path = match (before, after) {
            (Some(old), Some(new)) if old.locked_mode.and(new.locked_mode).is_some() => &new.path,
            (Some(directory), None) | (None, Some(directory)) if directory.is_empty => {
                &directory.path
            }
            _ => return,
        };
        let to_record = |directory: Option<&DirectoryRecord>| {
            let version = FileVersion::for_directory(directory?.locked_mode?);
            Some(VersionRecord {
                version,
                copy_offset: None,
            })
        };
        self.record_difference(
            self.to_absolute_path(path),
            to_record(before),
            to_record(after),
            stat,
            true,
        );
    }

    fn record_difference(
        &mut self,
        file: PathBuf,
        before: Option<VersionRecord>,
        after: Option<VersionRecord>,
        stat: Option<FileStat>,
        is_locked: bool,
    ) {
        if before.map(|record| record.version) != after.map(|record| record.version) {
            self.differences.push(SnapshotDifference {
                file,
                before,
                after,
                stat,
                is_locked,
            });
        }
    }

    fn to_absolute_path(&self, path: &[u8]) -> PathBuf {
        match path {
            ROOT => self.root.to_owned(),
            _ => self.root.join(decode_path(path)),
        }
    }
}

fn join_path(directory: &[u8], name: &[u8]) -> Vec<u8> {
    match directory {
        ROOT => name.to_vec(),
        _ => [directory, b"/", name].concat(),
    }
}
