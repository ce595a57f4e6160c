//! Redacts secrets from task and note files, including those that were stored before they were
//! recognized.

mod known_secrets;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::directory::list_entries;
use super::undo::{JournalEntry, UndoJournal, read_content};
use super::{ARCHIVE_DIRECTORY, Transaction, redact_record};
use crate::project::{DATA_DIRECTORY, Project};
use crate::redact::Redactor;
use crate::util::files::{self, FileLock};

pub(crate) use known_secrets::take_secret_notice;

/// The directories under `.vibe-hooks/` whose files contain text that users and agents supply.
const TEXT_DIRECTORIES: &[&str] = &["tasks", "notes", ARCHIVE_DIRECTORY, "imported"];

/// Returns `true` if `path` is in a project's directory of tasks, notes or import manifests.
pub(crate) fn is_record_path(path: &Path) -> bool {
    path.ancestors().any(|directory| {
        let is_named = |name| directory.ends_with(Path::new(DATA_DIRECTORY).join(name));
        TEXT_DIRECTORIES.iter().any(is_named)
    })
}

/// Redacts the tasks, notes and import manifests of this work tree, and the undo history of every
/// work tree. Adds no undo step. Returns the paths of the changed project files.
pub fn redact_stored_records(project: &Project, redactor: &Redactor) -> Result<Vec<String>> {
    let changed_paths = redact_project_files(project, redactor)?;
    let mut parents = vec![
        project.get_tree_state_directory().with_file_name(""),
        project.find_record_tree_directory().with_file_name(""),
    ];
    parents.dedup();
    let mut trees = Vec::new();
    for parent in parents {
        trees.extend(list_entries(&parent)?);
    }
    for tree in trees {
        let journal = UndoJournal::from_tree_directory(project, &tree.path());
        let _lock = FileLock::acquire(&journal.get_lock_path())?;
        journal.edit_steps(|entry| redact_step(redactor, entry))?;
        for file in list_entries(&tree.path())? {
            if file.path().extension() == Some("cache".as_ref()) {
                files::remove_file_if_exists(&file.path())?;
            }
        }
    }
    Ok(changed_paths)
}

fn redact_project_files(project: &Project, redactor: &Redactor) -> Result<Vec<String>> {
    let _transaction = Transaction::begin(project)?;
    let mut changed_paths = Vec::new();
    for name in TEXT_DIRECTORIES {
        let changed = redact_directory(&project.get_data_directory().join(name), redactor)?;
        changed_paths.extend(
            changed
                .iter()
                .filter_map(|path| project.to_relative_path(path)),
        );
    }
    Ok(changed_paths)
}

/// Redacts the Markdown and JSON files below `directory` in place, and returns those that changed.
pub(crate) fn redact_directory(directory: &Path, redactor: &Redactor) -> Result<Vec<PathBuf>> {
    let mut changed_paths = Vec::new();
    for entry in
        files::skip_inaccessible_entries(WalkDir::new(directory).sort_by_file_name().into_iter())
    {
        let entry = entry?;
        if entry.file_type().is_file()
            && let Some(bytes) = read_content(entry.path())?
            && let Some(redacted) = redact_file(redactor, entry.path(), &bytes)?
        {
            files::write_atomic(entry.path(), &redacted)?;
            changed_paths.push(entry.into_path());
        }
    }
    Ok(changed_paths)
}

fn redact_step(redactor: &Redactor, entry: &mut JournalEntry) -> Result<()> {
    entry.description = redactor.redact_string(&entry.description);
    for file in &mut entry.files {
        for bytes in [&mut file.before, &mut file.after].into_iter().flatten() {
            if let Some(redacted) = redact_file(redactor, file.path.as_ref(), bytes)? {
                *bytes = redacted;
            }
        }
    }
    Ok(())
}

/// Returns the redacted `bytes`, or `None` if nothing is redacted. `config.toml` is never redacted,
/// because its patterns match themselves.
fn redact_file(redactor: &Redactor, path: &Path, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    let extension = path.extension().map(OsStr::to_ascii_lowercase);
    match extension.as_deref().and_then(OsStr::to_str) {
        Some("md") => {
            let (text, ..) = encoding_rs::UTF_8.decode(bytes);
            Ok(redact_record(redactor, "", &text)?.map(String::into_bytes))
        }
        Some("json") => {
            let redacted = redactor.redact_json_line(bytes);
            Ok((redacted != bytes).then(|| redacted.into_owned()))
        }
        _ => Ok(None),
    }
}
