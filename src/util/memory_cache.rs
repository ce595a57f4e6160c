//! An in-process cache of values derived from a file or directory, for servers and for commands
//! that read twice. The caller must check that a cached value is still current.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Enough for the tasks, archive and notes of eight projects. The limit is needed because a worker
/// uses an unbounded number of worktrees.
const MAX_ENTRIES: usize = 25;

/// The cache entries, oldest first.
static ENTRIES: Mutex<Vec<(PathBuf, Arc<dyn Any + Send + Sync>)>> = Mutex::new(Vec::new());

pub(crate) fn get_value<V: Any + Send + Sync>(file: &Path) -> Option<Arc<V>> {
    let entries = ENTRIES.lock().ok()?;
    let (_, value) = entries.iter().find(|entry| entry.0 == file)?;
    Arc::clone(value).downcast().ok()
}

pub(crate) fn insert_value(file: &Path, value: Arc<impl Any + Send + Sync>) {
    if let Ok(mut entries) = ENTRIES.lock() {
        entries.retain(|entry| entry.0 != file);
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        entries.push((file.to_owned(), value));
    }
}
