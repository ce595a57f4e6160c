//! Writes any number of project files as one atomic step.
//!
//! The step is written to the journal as pending before the first file is modified. If the writer
//! is killed, the next reader or writer finds the pending step and restores the files.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::RecordSet;
use crate::memory::records::undo::{FileChange, JournalEntry, UndoJournal, read_content};
use crate::memory::records::{
    RecordDocument, RecordError, RecordKind, compute_revision, redact_record,
};
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::files::FileLock;
use crate::util::time::{DateTime, Utc};

/// Holds the work tree's write lock. Read the data to modify only after [`Transaction::begin`].
/// Nothing is written before [`Transaction::commit`].
#[derive(Debug)]
pub struct Transaction<'a> {
    project: &'a Project,
    journal: UndoJournal<'a>,
    files: BTreeMap<String, FileChange>,
    /// Built on first use.
    redactor: Option<Redactor>,
    _lock: FileLock,
}

impl<'a> Transaction<'a> {
    pub fn begin(project: &'a Project) -> Result<Self> {
        let (journal, lock) = UndoJournal::open_locked(project)?;
        Ok(Self {
            project,
            journal,
            files: BTreeMap::new(),
            redactor: None,
            _lock: lock,
        })
    }

    /// Stages a new or edited record, moving it if its archive month changed, and updates its
    /// revision. Secrets that its file did not contain are redacted, in `document` too. Stale
    /// copies of the record in `record_set` are removed.
    pub(crate) fn save_record<T: RecordKind>(
        &mut self,
        document: &mut RecordDocument<T>,
        record_set: &RecordSet<T>,
    ) -> Result<()> {
        self.delete_record(document, record_set)?;
        let path = document.record.path.clone();
        let error_context = || format!("cannot save the {}", T::NOUN);
        let mut text = document.render_text().with_context(error_context)?;
        let source = document.source_path.as_ref().unwrap_or(&path);
        let original = self.stage_file(source.as_ref())?.before.clone();
        let original = String::from_utf8_lossy_owned(original.unwrap_or_default());
        let redactor = self.get_redactor().with_context(error_context)?;
        if let Some(redacted) = redact_record(redactor, &original, &text)? {
            *document = RecordDocument::parse(&path, &redacted).with_context(error_context)?;
            text = redacted;
        }
        let target = &mut self.stage_file(path.as_ref())?.after;
        ensure!(
            target.is_none(),
            "{}: {path} already exists",
            error_context()
        );
        *target = Some(text.into_bytes());
        document.source_path = Some(path);
        Ok(())
    }

    /// Stages the removal of a record and of its stale copies in `record_set`.
    pub(crate) fn delete_record<T: RecordKind>(
        &mut self,
        document: &RecordDocument<T>,
        record_set: &RecordSet<T>,
    ) -> Result<()> {
        let Some(source) = &document.source_path else {
            return Ok(());
        };
        for (id, path) in &record_set.stale_copies {
            if id == document.record.id() && path != source {
                self.remove_file(path.as_ref())?;
            }
        }
        let bytes = self
            .stage_file(source.as_ref())?
            .after
            .take()
            .unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(
            compute_revision(&text) == document.record.revision,
            RecordError::StaleRevision {
                path: source.clone()
            }
        );
        Ok(())
    }

    /// Stages a file that is not a record. `path` is absolute, or relative to the project's root.
    pub fn write_file(&mut self, path: &Path, text: impl Into<Vec<u8>>) -> Result<()> {
        self.stage_file(path)?.after = Some(text.into());
        Ok(())
    }

    pub fn remove_file(&mut self, path: &Path) -> Result<()> {
        self.stage_file(path)?.after = None;
        Ok(())
    }

    /// Writes the staged files as one step of the undo history. `description` is lower case and
    /// names the operation: `add task k3x9q2m "Fix login"`. The lock is held until `self` is
    /// dropped.
    pub fn commit(&mut self, description: &str, now: DateTime<Utc>) -> Result<()> {
        let files = std::mem::take(&mut self.files).into_values();
        let files: Vec<_> = files.filter(|file| file.before != file.after).collect();
        if files.is_empty() {
            return Ok(());
        }
        let description = match &self.redactor {
            Some(redactor) => redactor.redact_string(description),
            None => description.to_owned(),
        };
        let entry = JournalEntry::new(&description, now, files);
        self.journal.apply_entry(&entry, None)?;
        Ok(())
    }

    /// Returns the project's redactor, for text that is passed to [`Transaction::write_file`].
    pub(crate) fn get_redactor(&mut self) -> Result<&Redactor> {
        let redactor = match self.redactor.take() {
            Some(redactor) => redactor,
            None => Redactor::for_project(self.project, std::env::vars_os())?,
        };
        Ok(self.redactor.insert(redactor))
    }

    fn stage_file(&mut self, path: &Path) -> Result<&mut FileChange> {
        let file = self.project.root().join(path);
        let path = self.project.to_relative_path(&file);
        let path = path.unwrap_or_else(|| file.display().to_string());
        Ok(match self.files.entry(path.clone()) {
            Entry::Occupied(staged) => staged.into_mut(),
            Entry::Vacant(vacant) => {
                let before = read_content(&file)?;
                let after = before.clone();
                vacant.insert(FileChange {
                    path,
                    before,
                    after,
                })
            }
        })
    }
}
