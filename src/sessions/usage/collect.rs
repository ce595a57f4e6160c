//! Copies one session's new usage from its transcripts into the ledger.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::batch_builder::BatchBuilder;
use super::calendar::to_unix_millis;
use super::frames;
use super::ledger::{self, UnsavedBatch};
use super::projects::ProjectLocation;
use crate::claude::usage::{self, UsageFile, UsageScanner};
use crate::claude::{ConfigDirectory, SessionId};
use crate::project::Project;
use crate::util::files::{self, FileLock, UnreadableFile};
use crate::util::time::{DateTime, Utc};

/// Small enough to stay in the processor's cache between the read and the search.
pub(super) const BUFFER_BYTES: u64 = 128 << 10;
/// Long enough to extend past the fields that end every line, to an id or a timestamp.
const TAIL_BYTES: u64 = 512;

/// The result of collecting usage.
#[derive(Debug, Default)]
pub(crate) struct CollectionResult {
    /// The session's tokens without cache reads. Data that was read twice is counted twice, so this
    /// grows by at least as much as the true count.
    pub token_counter: u64,
    pub corrupt_line_count: usize,
    /// The errors that did not stop the collection.
    pub problems: Vec<Error>,
    /// The batches that could not be appended to the ledger. A report adds them to the data it
    /// loads.
    pub(super) unsaved: Vec<UnsavedBatch>,
}

impl CollectionResult {
    pub(super) fn merge_from(&mut self, other: Self) {
        self.corrupt_line_count += other.corrupt_line_count;
        self.problems.extend(other.problems);
        self.unsaved.extend(other.unsaved);
    }
}

/// How far a session's files have been read. It is only a cache: without it they are read again.
#[derive(Default, Serialize, Deserialize)]
struct CollectionCursor {
    /// A ledger file of any other size is not the one that this cursor describes.
    ledger_size: u64,
    #[serde(rename = "meter")]
    token_counter: u64,
    location: Option<ProjectLocation>,
    /// Keyed by a hash of the path.
    files: BTreeMap<u64, FileCheckpoint>,
}

#[derive(Serialize, Deserialize)]
struct FileCheckpoint {
    /// The file's size and modification time when it was read.
    #[serde(rename = "stamp")]
    fingerprint: (u64, Option<i64>),
    offset: u64,
    /// A hash of the bytes before the offset, which shows whether the file was rewritten.
    #[serde(rename = "tail")]
    tail_hash: u64,
    scanner: UsageScanner,
}

/// Records the usage of a running session since the last call. `project` is its current project.
pub(crate) fn collect_live(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    transcript: &Path,
    project: Option<&Project>,
) -> Result<CollectionResult> {
    collect_usage(
        config_directory,
        session,
        &list_sources(transcript)?,
        project,
    )
}

pub(super) fn list_sources(transcript: &Path) -> Result<Vec<UsageFile>> {
    usage::list_usage_files(transcript).with_context(|| UnreadableFile(transcript.to_owned()))
}

/// Records the new usage in `sources`. `live_project` is the project of a session that is running
/// now.
pub(super) fn collect_usage(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    sources: &[UsageFile],
    live_project: Option<&Project>,
) -> Result<CollectionResult> {
    let mut collected = CollectionResult::default();
    if sources.is_empty() {
        return Ok(collected);
    }
    // The lock only saves work. Two collectors without it would record the same replies twice.
    let cursor_file = get_cursor_path(config_directory, session);
    let lock = match FileLock::acquire(&cursor_file) {
        // Writes are denied inside the client's sandbox. A hook, which has `live_project`, runs
        // outside it.
        Err(error) if live_project.is_none() && files::is_write_denied(&error) => None,
        other => Some(other?),
    };
    let ledger_file = ledger::get_ledger_path(config_directory, session);
    let mut cursor = match &lock {
        Some(lock) => CollectionCursor::from_file(Some(lock.as_file()), &ledger_file),
        None => CollectionCursor::load(config_directory, session),
    };
    collected.token_counter = cursor.token_counter;
    if sources.iter().all(|source| cursor.has_read(source)) {
        return Ok(collected);
    }

    let mut builder = BatchBuilder::default();
    let may_have_duplicates =
        cursor.scan_unread_sources(session, sources, &mut builder, &mut collected);
    cursor.token_counter = cursor
        .token_counter
        .saturating_add(builder.count_uncached_tokens());
    collected.token_counter = cursor.token_counter;
    if may_have_duplicates && cursor.ledger_size > 0 {
        builder.remove_recorded(config_directory, session)?;
    }
    if !builder.is_empty() {
        let created = sources[0].created.map(to_unix_millis);
        let problems = &mut collected.problems;
        let batch = builder.into_batch(
            config_directory,
            &mut cursor.location,
            live_project,
            created,
            problems,
        );
        match lock {
            Some(_) => cursor.ledger_size += ledger::append_batch(&ledger_file, &batch)?,
            None => collected.unsaved.push((session.clone(), batch)),
        }
    }
    if let Some(lock) = lock {
        // The cursor is written last and in place; the checksum invalidates a partial write.
        let frame = frames::encode_frame(&cursor)?;
        let mut file = lock.as_file();
        file.rewind()
            .and_then(|()| file.write_all(&frame))
            .with_context(|| format!("cannot write {}", cursor_file.display()))?;
    }
    Ok(collected)
}

/// Estimates the bytes that a collection would read. Returns `None` if it would do nothing.
pub(super) fn estimate_unread_bytes(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    sources: &[UsageFile],
) -> Option<u64> {
    let cursor = CollectionCursor::load(config_directory, session);
    let unread = sources.iter().filter(|source| !cursor.has_read(source));
    let bytes = unread.map(|source| {
        let offset = cursor
            .files
            .get(&hash_source_path(source))
            .map_or(0, |checkpoint| checkpoint.offset);
        source.size.saturating_sub(offset)
    });
    bytes.reduce(u64::saturating_add)
}

struct ScanSummary {
    is_from_start: bool,
    corrupt_line_count: usize,
}

impl CollectionCursor {
    /// Reads the cursor of `session` without locking it.
    fn load(config_directory: &ConfigDirectory, session: &SessionId) -> Self {
        let file = File::open(get_cursor_path(config_directory, session)).ok();
        Self::from_file(
            file.as_ref(),
            &ledger::get_ledger_path(config_directory, session),
        )
    }

    fn from_file(file: Option<&File>, ledger_file: &Path) -> Self {
        let ledger_size = ledger_file.metadata().map_or(0, |metadata| metadata.len());
        let mut bytes = Vec::with_capacity(2048);
        let is_read = file.is_some_and(|file| file.take(u64::MAX).read_to_end(&mut bytes).is_ok());
        match frames::decode_first::<Self>(&bytes) {
            Some(cursor) if is_read && cursor.ledger_size == ledger_size => cursor,
            _ => Self {
                ledger_size,
                ..Self::default()
            },
        }
    }

    fn has_read(&self, source: &UsageFile) -> bool {
        let checkpoint = self.files.get(&hash_source_path(source));
        checkpoint.is_some_and(|checkpoint| checkpoint.fingerprint == get_fingerprint(source))
    }

    /// Scans each of `sources` that has changed, and adds the problems to `collected`. Returns
    /// `true` if one was read from its start, and so may repeat recorded replies.
    fn scan_unread_sources(
        &mut self,
        session: &SessionId,
        sources: &[UsageFile],
        builder: &mut BatchBuilder,
        collected: &mut CollectionResult,
    ) -> bool {
        let mut may_have_duplicates = false;
        for source in sources {
            if self.has_read(source) {
                continue;
            }
            match self.scan_source(session, source, builder) {
                Ok(scan) => {
                    may_have_duplicates |= scan.is_from_start;
                    collected.corrupt_line_count += scan.corrupt_line_count;
                }
                Err(error) if files::is_not_found(&error) => {}
                Err(error) => {
                    let context = UnreadableFile(source.path.clone());
                    collected.problems.push(Error::new(error).context(context));
                }
            }
        }
        may_have_duplicates
    }

    /// Scans `source` from its checkpoint, or from the start if it has none or was rewritten.
    fn scan_source(
        &mut self,
        session: &SessionId,
        source: &UsageFile,
        builder: &mut BatchBuilder,
    ) -> io::Result<ScanSummary> {
        let mut file = File::open(&source.path)?;
        let (start, mut scanner) = match self.files.remove(&hash_source_path(source)) {
            Some(checkpoint)
                if hash_tail(&mut file, checkpoint.offset)? == checkpoint.tail_hash =>
            {
                (checkpoint.offset, checkpoint.scanner)
            }
            _ => {
                file.rewind()?;
                let modified_at = to_unix_millis(source.modified.unwrap_or_else(SystemTime::now));
                (
                    0,
                    UsageScanner::new(session.as_str(), &source.path, modified_at),
                )
            }
        };
        let unread = source.size.saturating_sub(start);
        let capacity = unread.clamp(1, BUFFER_BYTES) as usize;
        let mut input = BufReader::with_capacity(capacity, (&file).take(unread));
        let scanned = scanner.scan_input(&mut input, &mut |record| builder.add_record(record))?;
        let offset = start + scanned.byte_count;
        let checkpoint = FileCheckpoint {
            fingerprint: get_fingerprint(source),
            offset,
            tail_hash: hash_tail(&mut file, offset)?,
            scanner,
        };
        self.files.insert(hash_source_path(source), checkpoint);
        Ok(ScanSummary {
            is_from_start: start == 0,
            corrupt_line_count: scanned.corrupt_line_count,
        })
    }
}

/// Hashes the bytes before `offset`, and leaves the file positioned at `offset`.
fn hash_tail(file: &mut File, offset: u64) -> io::Result<u64> {
    let length = offset.min(TAIL_BYTES);
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(offset - length))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(xxh3_64(&bytes))
}

fn hash_source_path(source: &UsageFile) -> u64 {
    xxh3_64(source.path.as_os_str().as_encoded_bytes())
}

fn get_fingerprint(source: &UsageFile) -> (u64, Option<i64>) {
    let modified = source.modified.map(DateTime::<Utc>::from);
    (
        source.size,
        modified.and_then(|time| time.timestamp_nanos_opt()),
    )
}

fn get_cursor_path(config_directory: &ConfigDirectory, session: &SessionId) -> PathBuf {
    ledger::get_usage_directory(config_directory)
        .join("cache")
        .join(session.as_str())
}
