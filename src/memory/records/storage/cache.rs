//! Reads directories of records without parsing the files that have not changed.
//!
//! Every read checks every file's size, timestamps and inode, so a manual edit, pull or branch
//! switch is always detected.

use std::borrow::Cow;
use std::fs::{DirEntry, Metadata};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::memory::records::directory::list_entries;
use crate::memory::records::{AccessMode, FileProblem, Record, RecordDocument, RecordKind};
use crate::project::Project;
use crate::util::files::{self, UnreadableFile};
use crate::util::{disk_cache, memory_cache, text};

/// Below these file counts, starting threads costs more time than it saves.
const PARALLEL_PARSE_THRESHOLD: usize = 200;
const PARALLEL_STAT_THRESHOLD: usize = 1000;

/// One cache file.
pub(super) struct RecordCache<'a> {
    project: &'a Project,
    file: PathBuf,
    access: AccessMode,
    /// The time before any file's metadata was read.
    now: SystemTime,
}

/// The records as they were last read, each with the fingerprint of its file.
struct CachedRecords<T> {
    records: Vec<(Option<u64>, Arc<Record<T>>)>,
    /// Whether the cache file contains all of `records`.
    is_stored: bool,
}

impl<'a> RecordCache<'a> {
    pub(crate) fn new(project: &'a Project, name: &str, access: AccessMode) -> Self {
        Self {
            project,
            file: project
                .get_tree_state_directory()
                .join(format!("{name}.cache")),
            access,
            now: SystemTime::now(),
        }
    }

    /// Returns the records in `directories`, which are relative to the project's root.
    pub(crate) fn read_records<T: RecordKind>(
        &self,
        directories: &[String],
        problems: &mut Vec<FileProblem>,
    ) -> Result<Vec<Arc<Record<T>>>> {
        let load_stored = || {
            self.load().map(|records| CachedRecords {
                records,
                is_stored: true,
            })
        };
        let cached = memory_cache::get_value::<CachedRecords<T>>(&self.file)
            .or_else(|| load_stored().map(Arc::new));
        let previous = cached.as_ref().map_or(&[][..], |cached| &cached.records);
        let mut is_stored = cached.as_ref().is_none_or(|cached| cached.is_stored);
        let mut fingerprints = self.scan_directories(
            directories,
            previous.len() >= PARALLEL_STAT_THRESHOLD,
            problems,
        )?;

        let mut records = Vec::with_capacity(fingerprints.len());
        for (fingerprint, record) in previous.iter().filter(|entry| entry.0.is_some()) {
            match fingerprints.remove_entry(&record.path) {
                Some((_, current)) if current == *fingerprint => {
                    records.push((*fingerprint, Arc::clone(record)))
                }
                changed => {
                    fingerprints.extend(changed);
                    is_stored = false;
                }
            }
        }
        let unchanged_count = records.len();
        let read_record = |(path, fingerprint): (String, Option<u64>)| {
            let record =
                RecordDocument::open(self.project, &path).map(|document| Arc::new(document.record));
            (path, fingerprint, record)
        };
        let in_parallel = fingerprints.len() >= PARALLEL_PARSE_THRESHOLD;
        for (path, fingerprint, record) in map_items(in_parallel, fingerprints, read_record) {
            match record {
                Ok(record) => {
                    is_stored &= fingerprint.is_none();
                    records.push((fingerprint, record));
                }
                Err(error) if error.is::<UnreadableFile>() => {
                    let message = text::to_single_line(&format!("{error:#}"));
                    problems.push(FileProblem { path, message });
                }
                Err(_deleted) => {}
            }
        }
        if records.len() > unchanged_count {
            // A `RecordSet` uses the same order, so its own sort has almost no work.
            records.sort_by(|a, b| a.1.id().cmp(b.1.id()));
        }
        if !is_stored && self.access == AccessMode::ReadWrite {
            self.store(&records);
            is_stored = true;
        }
        let shared = records.iter().map(|entry| Arc::clone(&entry.1)).collect();
        memory_cache::insert_value(&self.file, Arc::new(CachedRecords { records, is_stored }));
        Ok(shared)
    }

    /// Returns the fingerprint of each record's file, keyed by path.
    fn scan_directories(
        &self,
        directories: &[String],
        in_parallel: bool,
        problems: &mut Vec<FileProblem>,
    ) -> Result<FxHashMap<String, Option<u64>>> {
        let scan_directory = |directory: &String| {
            let entries = list_entries(&self.project.root().join(directory))?;
            anyhow::Ok(map_items(in_parallel, entries, |entry| {
                self.scan_entry(directory, &entry)
            }))
        };
        let results: Result<Vec<_>> = map_items(in_parallel, directories, scan_directory)
            .into_iter()
            .collect();
        let scanned = results?;
        let mut fingerprints = FxHashMap::default();
        fingerprints.reserve(scanned.iter().map(Vec::len).sum());
        for file in scanned.into_iter().flatten().flatten() {
            match file {
                Ok((path, fingerprint)) => {
                    fingerprints.insert(path, fingerprint);
                }
                Err(problem) => problems.push(problem),
            }
        }
        Ok(fingerprints)
    }

    /// Returns the path and fingerprint of `entry`, or `None` if it is not a record or another
    /// writer has just moved or deleted it.
    fn scan_entry(
        &self,
        directory: &str,
        entry: &DirEntry,
    ) -> Option<Result<(String, Option<u64>), FileProblem>> {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if !is_record_file_name(&name) {
            return None;
        }
        let metadata = entry.metadata().ok()?;
        let path = [directory, "/", &name].concat();
        let reason = match name {
            Cow::Owned(_) => "its name is not UTF-8; rename it",
            _ if !metadata.is_file() => "it is not a regular file",
            _ => return Some(Ok((path, self.compute_fingerprint(&metadata)))),
        };
        let message = format!("cannot read {path}: {reason}");
        Some(Err(FileProblem { path, message }))
    }

    pub(crate) fn compute_fingerprint(&self, metadata: &Metadata) -> Option<u64> {
        files::compute_fingerprint(metadata, self.now)
    }

    pub(crate) fn load<V: DeserializeOwned>(&self) -> Option<V> {
        disk_cache::load_value(&self.file, b"")
    }

    pub(crate) fn store(&self, value: &impl Serialize) {
        if self.access == AccessMode::ReadWrite {
            disk_cache::store_value(&self.file, b"", value);
        }
    }
}

fn map_items<T: Send, R: Send>(
    in_parallel: bool,
    items: impl IntoIterator<Item = T> + IntoParallelIterator<Item = T>,
    operation: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if in_parallel {
        items.into_par_iter().map(operation).collect()
    } else {
        items.into_iter().map(operation).collect()
    }
}

fn is_record_file_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        extension.eq_ignore_ascii_case("md")
            && !name.starts_with('.')
            && !stem.eq_ignore_ascii_case("readme")
    })
}
