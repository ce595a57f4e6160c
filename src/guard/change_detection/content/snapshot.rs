//! The last known state of a work tree's locked files, and the fast check that it is still current.
//!
//! The snapshot lists every directory that could contain a locked file, with its locked files.
//! Creating or removing a file changes its directory's fingerprint, so the check takes one `stat`
//! per directory and per locked file. It lists no directory, evaluates no rule and reads no file.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use serde::{Deserialize, Serialize, Serializer};

use crate::guard::change_detection::SNAPSHOT_FILE;
use crate::sessions::activity::stat::{
    DirectoryHandle, FileKind, FileStat, Timestamp, decode_path,
};
use crate::util::checksummed;
use crate::util::files;

const MAX_SNAPSHOT_BYTES: u64 = 1 << 30;
/// The path of the root in a [`DirectoryRecord`].
pub(crate) const ROOT: &[u8] = b".";
/// The number of `stat` calls that justifies starting a thread.
const STATS_PER_THREAD: usize = 600;
const MAX_THREADS: usize = 8;
const DIRECTORIES_PER_BATCH: usize = 8;
/// The fingerprint of a rule file that does not exist. Real fingerprints are odd.
pub(crate) const ABSENT_FINGERPRINT: u64 = 2;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot<'a> {
    /// The text of the phase file that was used to list the directories.
    pub phase: Cow<'a, str>,
    /// The files that define the rules, with absolute paths.
    #[serde(borrow)]
    pub rule_files: Vec<RuleFileRecord<'a>>,
    /// Sorted by path.
    #[serde(borrow)]
    pub directories: Vec<DirectoryRecord<'a>>,
    /// The creation time of the copies file, and its number of unused bytes.
    pub copies_created_at: Timestamp,
    pub copies_unused_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RuleFileRecord<'a> {
    #[serde(borrow, serialize_with = "serialize_bytes")]
    pub path: Cow<'a, [u8]>,
    pub fingerprint: u64,
    pub record: Option<VersionRecord>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct DirectoryRecord<'a> {
    /// Relative to the root, which is `.`.
    #[serde(borrow, serialize_with = "serialize_bytes")]
    pub path: Cow<'a, [u8]>,
    #[serde(with = "postcard::fixint::le")]
    pub fingerprint: u64,
    /// The directory's mode, if the directory itself is locked.
    pub locked_mode: Option<u32>,
    pub is_empty: bool,
    pub file_count: usize,
    /// The encoded [`FileEntry`] of each file, decoded lazily.
    #[serde(borrow, serialize_with = "serialize_bytes")]
    pub files: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct FileEntry<'a> {
    pub name: &'a [u8],
    #[serde(with = "postcard::fixint::le")]
    pub fingerprint: u64,
    /// `false` for a file that is tracked only because it affects the rules.
    pub is_locked: bool,
    pub record: VersionRecord,
}

/// A file version and the offset of its copy.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct VersionRecord {
    pub version: FileVersion,
    pub copy_offset: Option<u64>,
}

/// The kind, mode and content of a path, without timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileVersion {
    pub kind: FileKind,
    pub mode: u32,
    pub len: u64,
    pub content: ContentId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ContentId {
    None,
    Hash(u64),
    /// The file is too large or unreadable, so its fingerprint identifies the content.
    #[serde(rename = "stamp")]
    Fingerprint(u64),
}

/// A tracked path that differs from the snapshot.
#[derive(Clone, Debug)]
pub(crate) struct SnapshotDifference {
    pub file: PathBuf,
    pub before: Option<VersionRecord>,
    pub after: Option<VersionRecord>,
    pub stat: Option<FileStat>,
    /// `false` for a file that only affects the rules.
    pub is_locked: bool,
}

/// Returns the bytes of the snapshot file, which are empty if it does not exist.
pub(crate) fn read_snapshot(state_directory: &Path) -> Result<Vec<u8>> {
    Ok(
        files::read_bytes(&state_directory.join(SNAPSHOT_FILE), MAX_SNAPSHOT_BYTES)?
            .unwrap_or_default(),
    )
}

impl<'a> Snapshot<'a> {
    pub(crate) const VERSION: u8 = 1;

    /// Returns `None` if `bytes` are empty or corrupt.
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Result<Option<Self>> {
        let frame = checksummed::decode_frame(bytes, Self::VERSION)?;
        Ok(frame.and_then(|(_, body)| postcard::from_bytes(body).ok()))
    }

    pub(crate) fn are_rule_files_unchanged(&self) -> bool {
        self.rule_files.iter().all(|file| {
            FileStat::from_target(&decode_path(&file.path))
                .map_or(ABSENT_FINGERPRINT, |stat| stat.fingerprint)
                == file.fingerprint
        })
    }

    /// Returns the sorted paths of the directories in which something may have changed.
    pub(crate) fn list_stale_directories(&self, root: &Path) -> Vec<Vec<u8>> {
        let next_batch_index = AtomicUsize::new(0);
        let check_batches = || {
            let root = DirectoryHandle::open(root);
            let mut stale = Vec::new();
            let batches = || self.directories.chunks(DIRECTORIES_PER_BATCH);
            while let Some(directories) =
                batches().nth(next_batch_index.fetch_add(1, Ordering::Relaxed))
            {
                let is_stale = |directory: &&DirectoryRecord| {
                    root.as_ref().is_none_or(|root| !directory.is_current(root))
                };
                stale.extend(
                    directories
                        .iter()
                        .filter(is_stale)
                        .map(|directory| directory.path.to_vec()),
                );
            }
            stale
        };
        let stat_count: usize = self
            .directories
            .iter()
            .map(|directory| 1 + directory.file_count)
            .sum();
        let thread_count = match stat_count / STATS_PER_THREAD {
            0 | 1 => return check_batches(),
            useful_count => {
                useful_count.min(thread::available_parallelism().map_or(1, NonZero::get))
            }
        };
        thread::scope(|scope| {
            let spawn = |_| {
                thread::Builder::new()
                    .spawn_scoped(scope, check_batches)
                    .ok()
            };
            let workers: Vec<_> = (1..thread_count.min(MAX_THREADS))
                .filter_map(spawn)
                .collect();
            let mut stale = check_batches();
            for worker in workers {
                stale.extend(worker.join().expect("a stat does not panic"));
            }
            stale.sort_unstable();
            stale
        })
    }
}

impl DirectoryRecord<'_> {
    pub(crate) fn iter_entries(&self) -> impl Iterator<Item = FileEntry<'_>> {
        let mut rest = &self.files[..];
        std::iter::from_fn(move || {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(entry)
        })
    }

    fn is_current(&self, root: &DirectoryHandle) -> bool {
        let has_fingerprint = |directory: &DirectoryHandle, path, fingerprint| {
            directory
                .stat_entry(path)
                .is_some_and(|stat| stat.fingerprint == fingerprint)
        };
        has_fingerprint(root, &self.path, self.fingerprint)
            && (self.file_count == 0
                || root.open_subdirectory(&self.path).is_some_and(|directory| {
                    self.iter_entries()
                        .all(|entry| has_fingerprint(&directory, entry.name, entry.fingerprint))
                }))
    }
}

impl RuleFileRecord<'_> {
    pub(crate) fn new_absent(path: PathBuf) -> Self {
        Self {
            path: path.into_os_string().into_encoded_bytes().into(),
            fingerprint: ABSENT_FINGERPRINT,
            record: None,
        }
    }
}

impl FileVersion {
    pub(crate) fn for_directory(mode: u32) -> Self {
        Self {
            kind: FileKind::Directory,
            mode,
            len: 0,
            content: ContentId::None,
        }
    }

    pub(crate) fn get_hash(&self) -> Option<u64> {
        match self.content {
            ContentId::Hash(hash) => Some(hash),
            _ => None,
        }
    }
}

/// Serializes `bytes` as one slice. By default, serde serializes them one at a time.
fn serialize_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}
