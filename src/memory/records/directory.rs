//! Lists the directories that contain records, caches and undo steps.

use std::fs::{self, DirEntry};
use std::path::Path;

use anyhow::{Context, Result};

use crate::util::files::{self, UnreadableFile};

/// Returns the entries of `directory`, or none if it does not exist.
pub(super) fn list_entries(directory: &Path) -> Result<Vec<DirEntry>> {
    match fs::read_dir(directory).and_then(Iterator::collect) {
        Err(error) if files::is_not_found(&error) => Ok(Vec::new()),
        other => other.with_context(|| UnreadableFile(directory.to_owned())),
    }
}
