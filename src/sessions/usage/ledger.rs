//! The ledger: one append-only file of [`LedgerBatch`] frames for each session.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use rustc_hash::FxHashMap;

use super::frames::{self, ParsedFrame};
use super::ledger_entry::{LedgerBatch, LedgerEntry, ReplyContext};
use super::{duplicates, ledger_v1};
use crate::claude::usage::ModelCost;
use crate::claude::{ConfigDirectory, SessionId};
use crate::util::files::{self, UnreadableFile};

const EXTENSION: &str = "ledger";
const TYPICAL_ENTRY_BYTES: usize = 36;
/// A session of a million replies takes about 40 MB.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The merged batches, in which each reply occurs once.
#[derive(Default)]
pub(super) struct Ledger {
    pub contexts: Vec<ReplyContext>,
    pub entries: Vec<LedgerEntry>,
    /// The costs that the client reported, each with the id of its session.
    pub reported_costs: Vec<(String, Vec<ModelCost>)>,
    /// The files that contain a corrupt frame.
    pub corrupt_files: Vec<PathBuf>,
    /// The index of the first entry with each message id.
    positions: FxHashMap<u64, usize>,
    /// Used while loading: keyed by an index from `positions`, the later entries with that id that
    /// may be different replies.
    candidates: BTreeMap<usize, Vec<LedgerEntry>>,
}

/// A batch that a command could not append, because the config directory is read-only.
pub(super) type UnsavedBatch = (SessionId, LedgerBatch);

/// Returns the directory of all usage data.
pub(super) fn get_usage_directory(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("usage")
}

pub(super) fn get_ledger_path(config_directory: &ConfigDirectory, session: &SessionId) -> PathBuf {
    get_usage_directory(config_directory).join(format!("ledger/{session}.{EXTENSION}"))
}

/// Returns the fingerprint of each ledger file, or `None` if a file has just been modified.
pub(super) fn list_fingerprints(config_directory: &ConfigDirectory) -> Result<Option<Vec<u64>>> {
    let now = SystemTime::now();
    let fingerprint = |file: &PathBuf| files::compute_fingerprint(&file.metadata().ok()?, now);
    Ok(list_ledger_files(config_directory)?
        .iter()
        .map(fingerprint)
        .collect())
}

fn list_ledger_files(config_directory: &ConfigDirectory) -> Result<Vec<PathBuf>> {
    let directory = get_usage_directory(config_directory).join("ledger");
    let list = || {
        fs::read_dir(&directory)?
            .map(|entry| Ok(entry?.path()))
            .collect()
    };
    let mut paths: Vec<PathBuf> = match list() {
        Err(error) if files::is_not_found(&error) => Vec::new(),
        other => other.with_context(|| UnreadableFile(directory.clone()))?,
    };
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == EXTENSION)
    });
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// Appends `batch` to `file`, and returns the number of bytes written.
pub(super) fn append_batch(file: &Path, batch: &LedgerBatch) -> Result<u64> {
    let frame = frames::encode_frame(batch)?;
    files::open_private_file(file, OpenOptions::new().append(true))?
        .write_all(&frame)
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(frame.len() as u64)
}

/// Removes the items of `entries` and `reported_costs` that the ledger file of `session` already
/// contains.
pub(super) fn remove_recorded(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    entries: &mut Vec<LedgerEntry>,
    reported_costs: &mut Vec<Vec<ModelCost>>,
) -> Result<()> {
    let path = get_ledger_path(config_directory, session);
    let bytes = files::read_bytes(&path, MAX_FILE_BYTES)?.unwrap_or_default();
    let mut recorded = FxHashMap::<_, LedgerEntry>::default();
    for frame in frames::parse_frames(&bytes) {
        let ParsedFrame::Complete(version, body) = frame else {
            continue;
        };
        let batch =
            LedgerBatch::from_frame(version, body).with_context(|| UnreadableFile(path.clone()))?;
        reported_costs.retain(|charges| !batch.reported_costs.contains(charges));
        for entry in batch.entries {
            let map_entry = recorded.entry((entry.key.id, entry.key.first_line));
            map_entry
                .and_modify(|existing| *existing = existing.merge_with(&entry))
                .or_insert(entry);
        }
    }
    entries.retain(|entry| {
        let previous = recorded.get(&(entry.key.id, entry.key.first_line));
        previous.is_none_or(|existing| existing.merge_with(entry) != *existing)
    });
    Ok(())
}

impl LedgerBatch {
    fn from_frame(version: u8, body: &[u8]) -> Result<Self> {
        frames::check_version(version)?;
        let batch = match version {
            1 => postcard::from_bytes::<ledger_v1::BatchV1>(body).map(Self::from),
            _ => postcard::from_bytes(body),
        };
        batch.with_context(|| format!("cannot decode a ledger frame of version {version}"))
    }
}

impl Ledger {
    /// Loads everything recorded on this machine, and `unsaved`.
    pub(crate) fn load(
        config_directory: &ConfigDirectory,
        unsaved: &[UnsavedBatch],
    ) -> Result<Self> {
        Self::from_files(list_ledger_files(config_directory)?, unsaved)
    }

    /// Loads the ledger files of `sessions`, and `unsaved`.
    pub(crate) fn load_sessions(
        config_directory: &ConfigDirectory,
        sessions: &[SessionId],
        unsaved: &[UnsavedBatch],
    ) -> Result<Self> {
        let paths = sessions
            .iter()
            .map(|session| get_ledger_path(config_directory, session));
        Self::from_files(paths.collect(), unsaved)
    }

    pub(crate) fn get_context(&self, entry: &LedgerEntry) -> &ReplyContext {
        &self.contexts[entry.context]
    }

    fn from_files(paths: Vec<PathBuf>, unsaved: &[UnsavedBatch]) -> Result<Self> {
        let read =
            |path: &PathBuf| Ok(files::read_bytes(path, MAX_FILE_BYTES)?.unwrap_or_default());
        let contents: Vec<_> = paths.iter().map(read).collect::<Result<_>>()?;
        let expected = contents.iter().map(Vec::len).sum::<usize>() / TYPICAL_ENTRY_BYTES;
        let mut ledger = Self::default();
        ledger.entries.reserve(expected);
        ledger.positions.reserve(expected);
        for (path, bytes) in paths.iter().zip(contents) {
            let session = path.file_stem().unwrap_or_default().to_string_lossy();
            for frame in frames::parse_frames(&bytes) {
                match frame {
                    ParsedFrame::Complete(version, body) => LedgerBatch::from_frame(version, body)
                        .and_then(|batch| ledger.add_batch(&session, batch))
                        .with_context(|| UnreadableFile(path.clone()))?,
                    ParsedFrame::Corrupt if ledger.corrupt_files.last() != Some(path) => {
                        ledger.corrupt_files.push(path.clone());
                    }
                    ParsedFrame::Corrupt | ParsedFrame::Truncated => {}
                }
            }
        }
        for (session, batch) in unsaved {
            ledger.add_batch(session.as_str(), batch.clone())?;
        }
        ledger.merge_candidates();
        Ok(ledger)
    }

    fn add_batch(&mut self, session: &str, batch: LedgerBatch) -> Result<()> {
        let first_context = self.contexts.len();
        self.contexts.extend(batch.contexts);
        let reported_costs = batch.reported_costs.into_iter();
        self.reported_costs
            .extend(reported_costs.map(|charges| (session.to_owned(), charges)));
        for mut entry in batch.entries {
            entry.context = entry.context.saturating_add(first_context);
            ensure!(
                entry.context < self.contexts.len(),
                "a ledger entry refers to a context that its frame lacks"
            );
            match self.positions.entry(entry.key.id) {
                Entry::Vacant(vacant) => {
                    vacant.insert(self.entries.len());
                    self.entries.push(entry);
                }
                Entry::Occupied(occupied) => {
                    let first = &mut self.entries[*occupied.get()];
                    if first.key.first_line != 0 && first.key.first_line == entry.key.first_line {
                        first.merge_record(&entry, &self.contexts);
                    } else {
                        let candidates = self.candidates.entry(*occupied.get());
                        candidates.or_default().push(entry);
                    }
                }
            }
        }
        Ok(())
    }

    fn merge_candidates(&mut self) {
        for (index, mut entries) in std::mem::take(&mut self.candidates) {
            entries.insert(0, self.entries[index]);
            let replies = duplicates::merge_duplicates(entries, &self.contexts);
            if let Some((first, others)) = replies.split_first() {
                self.entries[index] = *first;
                self.entries.extend(others);
            }
        }
    }
}
