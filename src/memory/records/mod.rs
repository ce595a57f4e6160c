//! Storage shared by tasks and notes: one Markdown file each, with YAML front matter and a short
//! id.
//!
//! The files are the source of truth. Users edit them, git merges them, and an edit by this module
//! rewrites only the keys and sections that it changes. A [`RecordSet`] reads many records through
//! a disposable cache; a [`RecordDocument`] is one complete file; a [`Transaction`] writes any
//! number of files atomically, as one step that [`undo_step`] can reverse.

mod cycles;
mod directory;
mod error;
mod format;
mod id;
mod redaction;
mod storage;
mod undo;

use std::ops::{Deref, DerefMut};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::util::time::{DateTime, Utc};

pub(crate) use cycles::find_cycles;
pub(crate) use error::{FileProblem, RecordError};
pub(crate) use format::values::FrontMatterValues;
pub(crate) use format::{RecordDocument, compute_revision, redact_record};
pub use format::{values, yaml};
pub(crate) use id::encode_id;
pub use redaction::redact_stored_records;
pub(crate) use redaction::{is_record_path, redact_directory, take_secret_notice};
pub(crate) use storage::RecordSet;
pub use storage::Transaction;
pub use undo::list_undo_steps;
pub(crate) use undo::{UndoStep, describe_step, find_latest_change, undo_step};

/// The directory under `.vibe-hooks/` that contains one directory of archived records per month.
const ARCHIVE_DIRECTORY: &str = "archive";
/// The size limit of a record's file. A long work report is a few dozen KiB.
const MAX_RECORD_BYTES: u64 = 4 << 20;

/// The maximum length of an input title, in characters.
pub(crate) const MAX_TITLE_LENGTH: usize = 500;

/// A result, with a warning for each unreadable file, dangling reference and cycle encountered.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WithWarnings<T> {
    pub value: T,
    pub warnings: Vec<String>,
}

/// The front matter of one kind of record.
///
/// Its serialized fields are the stored keys, with empty ones left out. It also goes through the
/// cache's binary format, so it must not use serde's `flatten`, `untagged` or `skip_serializing_if`.
pub trait RecordKind: Clone + Send + Sync + Serialize + DeserializeOwned + 'static {
    /// The name of this kind in messages and commands.
    const NOUN: &str;
    /// The directory of this kind under `.vibe-hooks/`.
    const DIRECTORY: &str;
    const VERSION: u32;
    /// Whether the monthly archives contain this kind.
    const HAS_ARCHIVE: bool;

    fn from_front_matter(id: String, values: &FrontMatterValues) -> Result<Self>;
    fn id(&self) -> &str;
    /// Returns the ids that the record had in the tools it was imported from.
    fn aliases(&self) -> &[String];
    /// Returns the time of the last update, which selects between two copies of one record.
    fn updated_at(&self) -> Option<DateTime<Utc>>;
}

/// A record's front matter and file location.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record<T> {
    pub fields: T,
    /// Relative to the project's root, with `/` separators.
    pub path: String,
    pub archived: bool,
    /// A hash of the file's text, used to detect stale edits.
    pub revision: String,
}

/// Whether a read may refresh the cache and roll back the transaction of a killed writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMode {
    ReadWrite,
    ReadOnly,
}

impl<T> Record<T> {
    /// Fails with [`RecordError::StaleRevision`] if `expected` is set and is not this revision.
    pub(crate) fn ensure_revision(&self, expected: Option<&str>) -> Result<(), RecordError> {
        if expected.is_some_and(|expected| expected != self.revision) {
            let path = self.path.clone();
            return Err(RecordError::StaleRevision { path });
        }
        Ok(())
    }
}

impl<T> Deref for Record<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.fields
    }
}

impl<T> DerefMut for Record<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.fields
    }
}
