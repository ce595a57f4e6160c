//! Stores the undo history, and applies the file changes of each step atomically.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::memory::records::directory::list_entries;
use crate::project::Project;
use crate::util::files::{self, FileLock, UnreadableFile};
use crate::util::time::{DateTime, Utc};
use crate::util::{state_file, text};

const VERSION: u32 = 1;
const MAX_STEPS: usize = 100;
/// Older steps are dropped past this total. The newest is always kept.
const MAX_TOTAL_BYTES: u64 = 64 << 20;
const MAX_STEP_BYTES: u64 = 1 << 30;
/// Up to this many files are each synced to disk. In a larger step, new files are not synced.
const MAX_SYNCED_FILES: usize = 16;
/// How long a reader waits for a transaction in progress before it reads the current files.
const READER_LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::memory::records) struct JournalEntry {
    pub(super) time: DateTime<Utc>,
    pub description: String,
    pub files: Vec<FileChange>,
    /// For an undo, the step that it reverses. An undo of an undo is an ordinary change again.
    pub(super) reverses: Option<u64>,
}

/// The content of one file before and after a step. `None` means that the file does not exist.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::memory::records) struct FileChange {
    pub path: String,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
}

#[derive(Debug)]
pub(in crate::memory::records) struct UndoJournal<'a> {
    root: &'a Path,
    directory: PathBuf,
}

impl JournalEntry {
    pub(crate) fn new(description: &str, time: DateTime<Utc>, files: Vec<FileChange>) -> Self {
        Self {
            time,
            description: text::to_single_line(description),
            files,
            reverses: None,
        }
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(postcard::to_vec(&(VERSION, self))?)
    }
}

impl<'a> UndoJournal<'a> {
    pub(crate) fn new(project: &'a Project) -> Self {
        Self::from_tree_directory(project, &project.find_record_tree_directory())
    }

    /// Returns the journal in `tree_directory`, the state directory of one of the project's work
    /// trees.
    pub(crate) fn from_tree_directory(project: &'a Project, tree_directory: &Path) -> Self {
        Self {
            root: project.root(),
            directory: tree_directory.join("undo"),
        }
    }

    /// Acquires the work tree's write lock, and rolls back the transaction of a killed writer.
    pub(crate) fn open_locked(project: &'a Project) -> Result<(Self, FileLock)> {
        loop {
            project.make_record_state_writable()?;
            let journal = Self::new(project);
            let lock = FileLock::acquire(&journal.get_lock_path())?;
            // Another process may have moved the journal while this one waited for the lock.
            if Self::new(project).get_lock_path() == journal.get_lock_path() {
                journal.roll_back_pending()?;
                return Ok((journal, lock));
            }
        }
    }

    /// Waits for a pending transaction or rolls it back, so that a reader sees no partial change.
    /// Costs one `stat` if none is pending.
    pub(crate) fn resolve_pending(project: &Project) -> Result<()> {
        let journal = UndoJournal::new(project);
        if journal.has_pending()
            && let Some(_lock) =
                FileLock::acquire_with_timeout(&journal.get_lock_path(), READER_LOCK_TIMEOUT)?
        {
            journal.roll_back_pending()?;
        }
        Ok(())
    }

    pub(crate) fn get_lock_path(&self) -> PathBuf {
        self.directory.join("lock")
    }

    fn has_pending(&self) -> bool {
        self.get_pending_path().exists()
    }

    /// Writes the entry's files, or none of them, and returns the new step's number. Step
    /// `replaced_step` is removed from the history. The caller holds the lock.
    pub(crate) fn apply_entry(
        &self,
        entry: &JournalEntry,
        replaced_step: Option<u64>,
    ) -> Result<u64> {
        let bytes = entry.to_bytes()?;
        ensure!(
            bytes.len() as u64 <= MAX_STEP_BYTES,
            "the change is {} bytes, larger than the limit of {} MiB; make it in parts",
            bytes.len(),
            MAX_STEP_BYTES >> 20
        );
        files::write_private_atomic(&self.get_pending_path(), &bytes)?;
        let outcome = self
            .write_files(entry)
            .and_then(|()| self.commit_pending(replaced_step));
        if outcome.is_err() {
            self.roll_back_pending()
                .context("cannot roll back a partially written change")?;
        }
        outcome
    }

    /// Restores the files of an interrupted transaction. The caller holds the lock.
    fn roll_back_pending(&self) -> Result<()> {
        let Some(entry) = read_entry(&self.get_pending_path())? else {
            return Ok(());
        };
        for file in &entry.files {
            let path = self.root.join(&file.path);
            // Any other content was either not written yet or edited afterwards.
            if read_content(&path).is_ok_and(|current| current == file.after) {
                write_or_remove(&path, file.before.as_deref())?;
            }
        }
        files::remove_file_if_exists(&self.get_pending_path())
    }

    /// Writes the files of `entry`. Removals come last, so that a moved record is never missing.
    fn write_files(&self, entry: &JournalEntry) -> Result<()> {
        let (written, removed): (Vec<_>, Vec<_>) =
            entry.files.iter().partition(|file| file.after.is_some());
        for file in written.into_iter().chain(removed) {
            let path = self.root.join(&file.path);
            match (&file.before, &file.after) {
                (None, Some(bytes)) if entry.files.len() > MAX_SYNCED_FILES => {
                    create_unsynced(&path, bytes)
                        .with_context(|| format!("cannot write {}", path.display()))?
                }
                (_, after) => write_or_remove(&path, after.as_deref())?,
            }
        }
        Ok(())
    }

    /// Moves the pending entry into the history, which is the commit point. Returns its step
    /// number.
    fn commit_pending(&self, replaced_step: Option<u64>) -> Result<u64> {
        let mut older_steps = self.list_steps()?;
        let new_number = older_steps.first().map_or(1, |newest| newest.0 + 1);
        older_steps.retain(|(number, _)| Some(*number) != replaced_step);
        let mut total_bytes = 0;
        for (index, (number, size)) in older_steps.iter().enumerate() {
            total_bytes += size;
            if index + 1 >= MAX_STEPS || total_bytes > MAX_TOTAL_BYTES {
                files::remove_file_if_exists(&self.get_step_path(*number))?;
            }
        }
        let file = self.get_step_path(new_number);
        fs::rename(self.get_pending_path(), &file)
            .with_context(|| format!("cannot write {}", file.display()))?;
        if let Some(number) = replaced_step {
            files::remove_file_if_exists(&self.get_step_path(number))?;
        }
        Ok(new_number)
    }

    /// Returns the entry of step `number`, or `None` if there is no such step.
    pub(super) fn read_step(&self, number: u64) -> Result<Option<JournalEntry>> {
        read_entry(&self.get_step_path(number))
    }

    pub(super) fn find_latest_change(&self) -> Result<Option<(u64, JournalEntry)>> {
        // An undo that was killed may have left the step that it reversed.
        let mut reversed_steps = HashSet::new();
        for (number, _) in self.list_steps()? {
            let Some(entry) = self.read_step(number)? else {
                continue;
            };
            if let Some(reversed_step) = entry.reverses {
                reversed_steps.insert(reversed_step);
            } else if !reversed_steps.contains(&number) {
                return Ok(Some((number, entry)));
            }
        }
        Ok(None)
    }

    /// Applies `edit` to every step, and stores those that it changes. The caller holds the lock.
    pub(crate) fn edit_steps(&self, edit: impl Fn(&mut JournalEntry) -> Result<()>) -> Result<()> {
        for (number, _) in self.list_steps()? {
            let file = self.get_step_path(number);
            let Some(mut entry) = read_entry(&file)? else {
                continue;
            };
            let original = entry.to_bytes()?;
            edit(&mut entry)?;
            let edited = entry.to_bytes()?;
            if edited != original {
                files::write_private_atomic(&file, &edited)?;
            }
        }
        Ok(())
    }

    pub(crate) fn list_step_files(&self) -> Result<Vec<PathBuf>> {
        let steps = self.list_steps()?.into_iter();
        Ok(steps
            .map(|(number, _)| self.get_step_path(number))
            .collect())
    }

    /// Returns each step's number and size, newest first.
    pub(super) fn list_steps(&self) -> Result<Vec<(u64, u64)>> {
        let parse_step = |entry: &fs::DirEntry| {
            Some((
                entry.file_name().to_str()?.parse().ok()?,
                entry.metadata().ok()?.len(),
            ))
        };
        let mut steps: Vec<_> = list_entries(&self.directory)?
            .iter()
            .filter_map(parse_step)
            .collect();
        steps.sort_by(|a, b| b.cmp(a));
        Ok(steps)
    }

    fn get_step_path(&self, number: u64) -> PathBuf {
        self.directory.join(number.to_string())
    }

    fn get_pending_path(&self) -> PathBuf {
        self.directory.join("pending")
    }
}

/// Returns the bytes of a file that is part of a transaction, or `None` if it does not exist.
pub(in crate::memory::records) fn read_content(path: &Path) -> Result<Option<Vec<u8>>> {
    files::read_bytes(path, MAX_TOTAL_BYTES)
}

fn read_entry(file: &Path) -> Result<Option<JournalEntry>> {
    let decode = |bytes: Vec<u8>| {
        let corrupt_message = "the undo step is corrupt; delete the file";
        let (version, rest) = postcard::take_from_bytes(&bytes).context(corrupt_message)?;
        state_file::check_version(version, VERSION)?;
        postcard::from_bytes(rest).context(corrupt_message)
    };
    let entry = files::read_bytes(file, MAX_STEP_BYTES)?
        .map(decode)
        .transpose();
    entry.with_context(|| UnreadableFile(file.to_owned()))
}

fn write_or_remove(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    match bytes {
        Some(bytes) => files::write_atomic(path, bytes),
        None => files::remove_file_if_exists(path),
    }
}

/// Creates a file atomically, without syncing it to disk.
fn create_unsynced(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
