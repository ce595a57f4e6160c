//! Saves the new content of a session's files.
//!
//! The ref update is the commit point of a save, and the save itself records how far it read. So a
//! process that is killed at any point has stored either the bytes and their offset, or neither.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::mem;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::format::{self, FileChunk, SaveCursor, SaveManifest, SessionSave};
use super::redaction::SessionRedactor;
use super::secret_hashes::SecretHashes;
use super::store::{self, SessionLock, SessionStore, StoreIdentity};
use super::summary::{self, SaveActivity, SessionDigest};
use crate::claude::{SessionId, transcript};
use crate::git::bare::Id;
use crate::redact::Redactor;
use crate::sessions::task_assignments::AssignmentHistory;
use crate::util::files;
use crate::util::time::{DateTime, TimeDelta, Utc};

const CHUNK_BYTES: u64 = 1 << 20;
/// A long backlog is split into several saves, so that a hook that times out still makes progress.
const MAX_SAVE_BYTES: usize = 16 << 20;
const MAX_SAVE_CHUNKS: usize = 256;
/// The limit for one line, and for a side file that is not a log. Each is redacted as a whole.
pub(super) const MAX_UNIT_BYTES: u64 = 256 << 20;
/// The number of bytes before the saved offset that must be unchanged for a log to be considered
/// the same.
const HASH_WINDOW_BYTES: u64 = 4096;
/// How far before the saved offset the call of a tool result is searched for.
const LOOKBACK_BYTES: u64 = 4 << 20;

/// How far a session has been saved. This is a cache, derived from the chain of saves.
#[derive(Default, Serialize, Deserialize)]
struct SaveProgress {
    tip: Option<String>,
    time: DateTime<Utc>,
    cursors: BTreeMap<String, SaveCursor>,
    digest: SessionDigest,
    /// The client whose hook last checked the tip.
    client_pid: Option<u32>,
}

/// Appends to this machine's chain of one session.
pub(super) struct SessionWriter<'a> {
    store: &'a SessionStore<'a>,
    session: &'a SessionId,
    redaction: SessionRedactor<'a>,
    /// Hashes of the secrets that the redactor does not know yet.
    secret_hashes: SecretHashes,
    lock: SessionLock,
    identity: StoreIdentity,
    ref_name: String,
    tip: Option<Id>,
    progress: SaveProgress,
    pending: PendingSave,
    has_saved: bool,
}

/// The save that is being built.
#[derive(Default)]
struct PendingSave {
    chunks: Vec<FileChunk>,
    blobs: Vec<Id>,
    byte_count: usize,
    activity: SaveActivity,
}

impl<'a> SessionWriter<'a> {
    /// Returns `None` if the session has a tombstone.
    pub(crate) fn new(
        store: &'a SessionStore,
        session: &'a SessionId,
        redactor: &'a Redactor,
        lock: SessionLock,
    ) -> Result<Option<Self>> {
        if store.is_forgotten(session)? {
            return Ok(None);
        }
        let identity = store.load_identity()?;
        let ref_name = format::format_saves_ref(&identity.get_machine_id(), session);
        let tip = store.repository.resolve_ref(&ref_name)?;
        let progress = match store::read_cache::<SaveProgress>(lock.cache.as_file()) {
            Some(cached) if cached.tip == tip.map(|id| id.to_string()) => cached,
            _ => SaveProgress::from_chain(SessionSave::read_chain(&store.repository, tip)?),
        };
        Ok(Some(Self {
            store,
            session,
            redaction: SessionRedactor::new(redactor),
            secret_hashes: SecretHashes::default(),
            lock,
            identity,
            ref_name,
            tip,
            progress,
            pending: PendingSave::default(),
            has_saved: false,
        }))
    }

    /// Saves the new content of the transcript `main`, its side files and its siblings. Returns
    /// `true` if there was any.
    pub(crate) fn save_transcript(&mut self, main: &Path) -> Result<bool> {
        let mut siblings = transcript::list_siblings(main.parent().unwrap_or(main));
        self.save_with_siblings(main, siblings.remove(self.session).unwrap_or_default())
    }

    /// Like [`SessionWriter::save_transcript`], without listing the directory of `main`. If a file
    /// cannot be read, the error is returned after the other files are saved.
    pub(crate) fn save_with_siblings(
        &mut self,
        main: &Path,
        mut siblings: Vec<(String, PathBuf)>,
    ) -> Result<bool> {
        let files = transcript::list_session_files(main);
        siblings.retain(|(sibling, _)| files.iter().all(|(name, _)| name != sibling));
        let mut outcome = Ok(());
        for (name, path) in files.into_iter().chain(siblings) {
            let added = match path.metadata() {
                Err(error) if files::is_not_found(&error) => continue,
                Err(error) => Err(error.into()),
                Ok(metadata) if transcript::is_append_only(&name) => {
                    self.add_lines(&name, &path, &metadata)
                }
                Ok(metadata) => self.add_entire_file(&name, &path, &metadata),
            };
            outcome = outcome.and(added.with_context(|| format!("cannot save {}", path.display())));
        }
        self.flush_progress()?;
        outcome.map(|()| self.has_saved)
    }

    /// Records that the file `name` at `path` was restored from saves up to the time `after`, so
    /// that only appended content is saved.
    pub(crate) fn skip_restored(
        &mut self,
        name: &str,
        path: &Path,
        after: DateTime<Utc>,
    ) -> Result<()> {
        let metadata = path.metadata()?;
        let keyed_hash = if transcript::is_append_only(name) {
            self.identity
                .hash_log_window(&mut File::open(path)?, metadata.len())?
        } else {
            self.identity.hash_file_metadata(&metadata)?
        };
        self.progress.time = self.progress.time.max(after);
        self.add_chunk(
            name,
            &[],
            SaveCursor::start_segment(metadata.len(), keyed_hash),
        )
    }

    pub(crate) fn flush_progress(&mut self) -> Result<()> {
        self.commit_pending()?;
        let tip = self.tip.map(|id| id.to_string());
        if self.progress.tip != tip {
            self.progress.tip = tip;
            store::write_cache(&self.lock.cache, &self.progress)?;
        }
        Ok(())
    }

    /// Also redacts the secrets that match `secret_hashes`.
    pub(crate) fn set_secret_hashes(&mut self, secret_hashes: &SecretHashes) {
        self.secret_hashes =
            secret_hashes.get_difference(&SecretHashes::from_redactor(&self.redaction.redactor));
    }

    /// Returns whether the last save is corrupt. Corruption requires a power failure and hence a
    /// new client process, so the check runs once per `client_pid`.
    pub(crate) fn check_tip_corruption(&mut self, client_pid: Option<u32>) -> bool {
        let is_new = mem::replace(&mut self.progress.client_pid, client_pid) != client_pid;
        is_new
            && self
                .tip
                .is_some_and(|id| self.store.repository.is_corrupt_object(id))
    }

    pub(crate) fn is_first_save(&self) -> bool {
        self.tip.is_none()
    }

    pub(crate) fn read_nested_env_files(&mut self) {
        let redactor = self.redaction.redactor.to_mut();
        redactor.read_nested_env_files(self.store.project);
    }

    /// Returns the redactor, with the secrets that it has learned from this session.
    pub(crate) fn get_redactor(&self) -> &Redactor {
        &self.redaction.redactor
    }

    pub(crate) fn get_digest_mut(&mut self) -> &mut SessionDigest {
        &mut self.progress.digest
    }

    fn add_lines(&mut self, name: &str, path: &Path, metadata: &Metadata) -> Result<()> {
        let previous = self.progress.cursors.get(name).cloned();
        let length = metadata.len();
        if length == previous.as_ref().map_or(0, |saved| saved.offset) {
            return Ok(());
        }
        let mut file = File::open(path)?;
        let mut cursor = match previous {
            Some(saved)
                if saved.offset < length
                    && saved.keyed_hash
                        == self.identity.hash_log_window(&mut file, saved.offset)? =>
            {
                saved
            }
            _ => SaveCursor::start_segment(0, String::new()),
        };
        let mut raw = Vec::with_capacity((length - cursor.offset).min(CHUNK_BYTES) as usize);
        while cursor.offset < length {
            read_complete_lines(&mut file, cursor.offset, &mut raw)?;
            if raw.is_empty() {
                break;
            }
            let start = cursor.offset;
            cursor.offset += raw.len() as u64;
            cursor.keyed_hash = self.identity.hash_log_window(&mut file, cursor.offset)?;
            let redacted = self.redact_chunk(name, &raw, || read_before(&mut file, start));
            let project = self.store.project;
            let activity = &mut self.pending.activity;
            self.progress
                .digest
                .process_lines(project, name, &redacted, activity);
            self.add_chunk(name, &redacted, cursor.clone())?;
        }
        Ok(())
    }

    fn add_entire_file(&mut self, name: &str, path: &Path, metadata: &Metadata) -> Result<()> {
        let keyed_hash = self.identity.hash_file_metadata(metadata)?;
        if self
            .progress
            .cursors
            .get(name)
            .is_some_and(|saved| saved.keyed_hash == keyed_hash)
        {
            return Ok(());
        }
        let raw = files::read_bytes(path, MAX_UNIT_BYTES)?.unwrap_or_default();
        let redacted = self.redact_chunk(name, &raw, Vec::new);
        self.add_chunk(
            name,
            &redacted,
            SaveCursor::start_segment(metadata.len(), keyed_hash),
        )
    }

    fn add_chunk(&mut self, name: &str, redacted: &[u8], cursor: SaveCursor) -> Result<()> {
        let blobs = format::write_blobs(&self.store.repository, redacted)?;
        self.progress.cursors.insert(name.into(), cursor.clone());
        self.pending.chunks.push(FileChunk {
            file: name.to_owned(),
            blob_count: blobs.len(),
            cursor,
        });
        self.pending.blobs.extend(blobs);
        self.pending.byte_count += redacted.len();
        if self.pending.byte_count >= MAX_SAVE_BYTES || self.pending.chunks.len() >= MAX_SAVE_CHUNKS
        {
            self.commit_pending()?;
        }
        Ok(())
    }

    fn commit_pending(&mut self) -> Result<()> {
        if self.pending.chunks.is_empty() {
            return Ok(());
        }
        let project = self.store.project;
        let repository = &self.store.repository;
        // The hashes come first: after the ref has moved, these lines are not read again.
        if self.redaction.redactor.has_unsaved_secrets() {
            self.redaction.redactor.to_mut().save_secrets(project)?;
        }
        let mut activity = mem::take(&mut self.pending.activity);
        activity.find_quiet_commits(project, &self.redaction.redactor);

        let summary = &mut self.progress.digest.summary;
        summary.bytes += self.pending.byte_count as u64;
        let commits = activity.commits.iter();
        summary::extend_unique(
            &mut summary.commits,
            commits.map(|commit| commit.id[..7].to_owned()),
        );
        // Corrupt task state must not prevent the save; the task commands report it.
        if let Ok(history) = AssignmentHistory::load_since(project, self.progress.time) {
            let tasks = history
                .iter_by_session(self.session)
                .map(|assignment| assignment.task.clone());
            summary::extend_unique(&mut summary.tasks, tasks);
        }
        let manifest = SaveManifest {
            time: Utc::now().max(self.progress.time + TimeDelta::milliseconds(1)),
            chunks: self.pending.chunks.clone(),
            edited_files: activity.edited_files,
            commits: activity.commits,
            summary: summary.clone(),
            ..SaveManifest::default()
        };
        let save = SessionSave::new(repository, manifest, &self.pending.blobs)?;
        let tip = save.write_commit(repository, self.session, self.tip)?;
        repository.set_ref(&self.ref_name, tip)?;
        self.tip = Some(tip);
        self.progress.time = save.manifest.time;
        self.pending = PendingSave::default();
        self.has_saved = true;
        Ok(())
    }

    fn redact_chunk<'r>(
        &mut self,
        name: &str,
        raw: &'r [u8],
        read_previous_lines: impl FnOnce() -> Vec<u8>,
    ) -> Cow<'r, [u8]> {
        let values = self.secret_hashes.take_matching_secrets(raw);
        if !values.is_empty() {
            self.redaction.redactor =
                Cow::Owned(self.redaction.redactor.with_environment_values(values));
        }
        self.redaction.redact_chunk(name, raw, read_previous_lines)
    }
}

impl StoreIdentity {
    /// Returns whether the file at `path` still has the content that `chunk` was saved from.
    pub(crate) fn matches_source(&self, chunk: &FileChunk, path: &Path) -> bool {
        let compute_hash = || {
            if transcript::is_append_only(&chunk.file) {
                self.hash_log_window(&mut File::open(path)?, chunk.cursor.offset)
            } else {
                self.hash_file_metadata(&path.metadata()?)
            }
        };
        compute_hash().is_ok_and(|hash| hash == chunk.cursor.keyed_hash)
    }

    fn hash_log_window(&self, file: &mut File, offset: u64) -> Result<String> {
        let mut window = vec![0; offset.min(HASH_WINDOW_BYTES) as usize];
        file.seek(SeekFrom::Start(offset - window.len() as u64))?;
        file.read_exact(&mut window)?;
        Ok(self.compute_keyed_hash(&window))
    }

    fn hash_file_metadata(&self, metadata: &Metadata) -> Result<String> {
        let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH);
        let fingerprint = format!(
            "{} {}",
            metadata.len(),
            modified.unwrap_or_default().as_nanos()
        );
        Ok(self.compute_keyed_hash(fingerprint.as_bytes()))
    }
}

impl SaveProgress {
    fn from_chain(chain: Vec<SessionSave>) -> Self {
        let mut progress = Self::default();
        for SessionSave { manifest, .. } in chain {
            let cursors = manifest
                .chunks
                .into_iter()
                .map(|chunk| (chunk.file, chunk.cursor));
            progress.cursors.extend(cursors);
            progress.time = manifest.time;
            progress.digest.summary = manifest.summary;
        }
        progress
    }
}

impl SaveCursor {
    pub(crate) fn start_segment(offset: u64, keyed_hash: String) -> Self {
        let segment = fastrand::u32(1..);
        Self {
            segment,
            offset,
            keyed_hash,
        }
    }
}

/// Fills `raw` with about one chunk of complete lines from `offset`. A partially written line is
/// excluded.
pub(super) fn read_complete_lines(file: &mut File, offset: u64, raw: &mut Vec<u8>) -> Result<()> {
    raw.clear();
    file.seek(SeekFrom::Start(offset))?;
    loop {
        let start = raw.len();
        let is_at_end = (file.take(CHUNK_BYTES).read_to_end(raw)? as u64) < CHUNK_BYTES;
        let end = memchr::memrchr(b'\n', &raw[start..]).map(|index| start + index + 1);
        if is_at_end && transcript::is_complete_record(&raw[end.unwrap_or(0)..]) {
            return Ok(());
        }
        if is_at_end || end.is_some() {
            raw.truncate(end.unwrap_or(0));
            return Ok(());
        }
        ensure!(
            raw.len() as u64 <= MAX_UNIT_BYTES,
            "the line at byte {offset} is longer than the limit of {} MiB",
            MAX_UNIT_BYTES >> 20
        );
        // Growth by doubling would allocate twice the limit.
        raw.reserve_exact(CHUNK_BYTES as usize);
    }
}

/// Returns the last [`LOOKBACK_BYTES`] before `offset`, or nothing if they cannot be read.
fn read_before(file: &mut File, offset: u64) -> Vec<u8> {
    let mut bytes = vec![0; offset.min(LOOKBACK_BYTES) as usize];
    let start = SeekFrom::Start(offset - bytes.len() as u64);
    match file.seek(start).and_then(|_| file.read_exact(&mut bytes)) {
        Ok(()) => bytes,
        Err(_) => Vec::new(),
    }
}
