//! Determines which uncommitted content consists only of one session's edits.
//!
//! Each edit is recorded with the hashes of the content before and after it. Content is the
//! session's own if a chain of its edits leads there from a committed version or from an empty file.
//! Any other write breaks the chain.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::ChangeDetector;
use crate::claude::SessionId;
use crate::git::Checkout;
use crate::sessions::activity::remove_old_files;
use crate::sessions::activity::stat::{self, FileKind, FileStat, Timestamp};
use crate::util::{files, jsonl};

const VERSION: u32 = 1;
const MAX_LOG_BYTES: u64 = 64 << 20;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A command's write to an existing file counts as its own only this soon after the call has
/// started. Later, the user may have saved the file too.
const MAX_WRITE_DELAY: Duration = Duration::from_secs(2);

/// One line of a session's log.
#[derive(Serialize, Deserialize)]
struct EditRecord {
    version: u32,
    path: String,
    before: u64,
    after: u64,
}

/// A file that a shell command is about to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingEdit {
    file: PathBuf,
    before: u64,
}

impl PendingEdit {
    /// Reads the real path `file`. Returns `None` if it is not a small regular file or absent.
    pub fn load(file: &Path) -> Option<Self> {
        Some(Self {
            file: file.to_str()?.into(),
            before: hash_file(file)?,
        })
    }
}

impl ChangeDetector<'_> {
    /// Records that a file tool of `session` has replaced `original` in the real path `file`.
    pub(crate) fn record_own_edit(
        &self,
        session: &SessionId,
        file: &Path,
        original: &str,
    ) -> Result<()> {
        self.append_edit(session, file, hash_content(original.as_bytes()))
    }

    /// Records the `edits` of a shell call of `session` that started at `started_at` and has ended.
    pub(super) fn record_pending_edits(
        &self,
        session: &SessionId,
        edits: &[PendingEdit],
        started_at: Timestamp,
    ) -> Result<()> {
        for edit in edits
            .iter()
            .filter(|edit| edit.file.starts_with(&self.root))
        {
            let is_within_delay = FileStat::from_path(&edit.file).is_some_and(|entry| {
                !stat::is_older(started_at, MAX_WRITE_DELAY, entry.changed_at)
            });
            if is_within_delay || edit.before == hash_content(b"") {
                self.append_edit(session, &edit.file, edit.before)?;
            }
        }
        Ok(())
    }

    /// Removes from `paths`, which are relative to `checkout`, those whose uncommitted content is
    /// all by `session`. Unless `keeps_index` is set, the same must be true of the staged
    /// content.
    pub(crate) fn exclude_own_edits(
        &self,
        session: &SessionId,
        checkout: &Checkout,
        paths: &mut Vec<String>,
        keeps_index: bool,
    ) -> Result<()> {
        let edits = self.load_edits(session)?;
        let get_edits = |path: &str| edits.get(&self.format_path(&checkout.root.join(path)));
        let edited = paths
            .iter()
            .filter_map(|path| Some((path, get_edits(path)?)));
        let edited: Vec<_> = edited.collect();
        if edited.is_empty() {
            return Ok(());
        }
        let names = edited
            .iter()
            .flat_map(|(path, _)| [format!("HEAD:{path}"), format!(":0:{path}")]);
        let blobs = checkout.read_blobs(&names.collect::<Vec<_>>())?;
        let mut own_paths = HashSet::new();
        for ((path, edits), versions) in edited.into_iter().zip(blobs.chunks(2)) {
            let hash_version =
                |index: usize| hash_content(versions[index].as_deref().unwrap_or(b""));
            let staged_hash = hash_version(1);
            let mut discardable_hashes = HashSet::from([hash_content(b""), hash_version(0)]);
            if keeps_index {
                discardable_hashes.insert(staged_hash);
            }
            for edit in edits {
                if discardable_hashes.contains(&edit.before) {
                    discardable_hashes.insert(edit.after);
                }
            }
            let current_hash = hash_file(&checkout.root.join(path));
            if discardable_hashes.contains(&staged_hash)
                && current_hash.is_some_and(|hash| discardable_hashes.contains(&hash))
            {
                own_paths.insert(path.clone());
            }
        }
        paths.retain(|path| !own_paths.contains(path));
        Ok(())
    }

    fn append_edit(&self, session: &SessionId, file: &Path, before: u64) -> Result<()> {
        let Some(after) = hash_file(file) else {
            return Ok(());
        };
        let record = EditRecord {
            version: VERSION,
            path: self.format_path(file),
            before,
            after,
        };
        let log_path = self.get_edit_log_path(session);
        if jsonl::append_record(&log_path, &record)?.start == 0 {
            remove_old_files(&log_path.with_file_name(""));
        }
        Ok(())
    }

    /// Returns the edits of `session` by path, oldest first.
    fn load_edits(&self, session: &SessionId) -> Result<HashMap<String, Vec<EditRecord>>> {
        let log_path = self.get_edit_log_path(session);
        let records =
            jsonl::read_records(&log_path, MAX_LOG_BYTES, VERSION, |edit: &EditRecord| {
                edit.version
            })?;
        let mut edits = HashMap::<_, Vec<_>>::new();
        for edit in records {
            edits.entry(edit.path.clone()).or_default().push(edit);
        }
        Ok(edits)
    }

    fn get_edit_log_path(&self, session: &SessionId) -> PathBuf {
        self.state_directory.join("edits").join(session.as_str())
    }
}

/// Hashes `file`, or empty content if it is absent. Returns `None` if it exceeds `MAX_FILE_BYTES`
/// or is not a regular file.
fn hash_file(file: &Path) -> Option<u64> {
    if FileStat::from_path(file).is_some_and(|entry| entry.kind != FileKind::File) {
        return None;
    }
    let content = files::read_bytes(file, MAX_FILE_BYTES).ok()?;
    Some(hash_content(&content.unwrap_or_default()))
}

/// Hashes `content` without its BOM and carriage returns, which git and the client may convert.
fn hash_content(content: &[u8]) -> u64 {
    let content = content.trim_prefix(b"\xef\xbb\xbf");
    let mut hasher = Xxh3::new();
    let mut start_index = 0;
    for index in memchr::memchr_iter(b'\r', content) {
        hasher.update(&content[start_index..index]);
        start_index = index + 1;
    }
    hasher.update(&content[start_index..]);
    hasher.digest()
}
