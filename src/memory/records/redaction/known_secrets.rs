//! Detects secrets that became known after they were written to a task or a note. A hook must not
//! change the work tree, so it notifies the user instead.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::TEXT_DIRECTORIES;
use crate::memory::records::undo::{UndoJournal, read_content};
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::state_file::{self, StoredState};
use crate::util::text;

/// The result of the last scan of one work tree.
#[derive(Default, Serialize, Deserialize)]
struct LastScan {
    secrets_version: u64,
    /// The salted hashes of the values that the user has been notified of.
    reported_hashes: BTreeSet<u64>,
}

impl StoredState for LastScan {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Returns a message for the user, once per value, if a task, a note or the undo history contains
/// a stored secret of `redactor`. The files are read only if the set of secrets has changed.
pub(crate) fn take_secret_notice(project: &Project, redactor: &Redactor) -> Result<Option<String>> {
    let version = redactor.get_secrets_version();
    let state_path = project
        .get_tree_state_directory()
        .join("scanned-records.json");
    if version == 0 || state_file::load_state::<LastScan>(&state_path)?.secrets_version == version {
        return Ok(None);
    }
    state_file::update_state(&state_path, |scan: &mut LastScan| {
        scan.secrets_version = version;
        let previous_hashes = std::mem::take(&mut scan.reported_hashes);
        let mut scan_file = |path: &Path| {
            // The commands that list the records report an unreadable file.
            let bytes = read_content(path).unwrap_or_default().unwrap_or_default();
            let hashes = redactor.hash_known_secrets(&bytes);
            scan.reported_hashes.extend(&hashes);
            !hashes.is_subset(&previous_hashes)
        };
        let mut locations = Vec::new();
        for name in TEXT_DIRECTORIES {
            let walk = WalkDir::new(project.get_data_directory().join(name)).sort_by_file_name();
            for entry in walk.into_iter().flatten() {
                if entry.file_type().is_file() && scan_file(entry.path()) {
                    locations.extend(project.to_relative_path(entry.path()));
                }
            }
        }
        let mut is_in_history = false;
        for path in UndoJournal::new(project).list_step_files()? {
            is_in_history |= scan_file(&path);
        }
        if locations.is_empty() {
            if !is_in_history {
                return Ok(None);
            }
            locations.push("the undo history of tasks and notes".to_owned());
        }
        Ok(Some(format!(
            "vibe-hooks: a value that is now known to be a secret is in {}. \
             Run `vibe-hooks sessions redact` to remove it before you commit.",
            text::to_single_line(&text::format_list(&locations, 5))
        )))
    })
}
