//! Recognizes the files that the task and note commands write.

use crate::project::DATA_DIRECTORY;

const RECORD_DIRECTORIES: &[&str] = &["tasks", "notes", "archive"];

/// Returns `true` if `path`, which is relative to a project's root, is a task or note file.
pub(super) fn is_record(path: &str) -> bool {
    path.split('/').next() == Some(DATA_DIRECTORY) && is_record_of_any_project(path)
}

/// Like [`is_record`], but the project's root may be any directory in `path`.
pub(super) fn is_record_of_any_project(path: &str) -> bool {
    let mut components = path.split('/').skip_while(|name| *name != DATA_DIRECTORY);
    components
        .nth(1)
        .is_some_and(|name| RECORD_DIRECTORIES.contains(&name))
}
