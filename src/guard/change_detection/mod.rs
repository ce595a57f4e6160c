//! Detects changes to locked files that static analysis could not predict, and reverts them on
//! request.
//!
//! Each work tree has one snapshot, which is compared with the disk whenever a call starts or ends.
//! A difference arose since the last comparison, so the calls that were open in that interval are
//! its candidate causes. It becomes a violation when a candidate ends and no call of another
//! session overlapped it. A refused call never ends, so no change is attributed to it.
//!
//! `comparison` finds and records the differences, `content` stores the snapshot and the copies
//! of locked files, and `restore` undoes or accepts a recorded change.

mod calls;
mod changes;
mod comparison;
mod content;
mod journal;
mod own_edits;
mod report;
mod restore;
mod visited_trees;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub(crate) use calls::CallCompletion;
pub(crate) use changes::{ChangeAuthor, ChangeSummary, DetectedChange};
pub(crate) use comparison::{EXEMPT_NAMES, record_user_edits};
pub(crate) use journal::{CallId, CallStart, Prediction};
pub(crate) use own_edits::PendingEdit;
pub(crate) use report::ChangeReport;
pub(crate) use restore::{ChangeSelection, RestoreOutcome, UncopiedFile, UndoPreview};

use journal::CallJournal;

use crate::claude::{ConfigDirectory, SessionId};
use crate::git::Checkout;
use crate::project::Project;
use crate::sessions::activity::get_state_directory;
use crate::sessions::activity::stat::FileStat;
use crate::util::{files, paths};

// The files in a detector's state directory.
const CHANGES_FILE: &str = "changes.json";
const JOURNAL_FILE: &str = "journal";
const SNAPSHOT_FILE: &str = "snapshot";

/// The change detector of one work tree.
#[derive(Clone)]
pub struct ChangeDetector<'a> {
    config_directory: &'a ConfigDirectory,
    root: PathBuf,
    state_directory: PathBuf,
    project: OnceCell<Project>,
}

impl<'a> ChangeDetector<'a> {
    pub(crate) fn from_project(project: &'a Project) -> Self {
        Self::new(
            project.config_directory(),
            project.root().to_owned(),
            get_state_directory(project),
        )
    }

    /// Returns the detector that covers the real path `directory`, even if its phase file has been
    /// deleted.
    pub(crate) fn find_enclosing(
        config_directory: &'a ConfigDirectory,
        directory: &Path,
    ) -> Option<Self> {
        let project = Project::find_containing_resolved(config_directory, directory);
        directory.ancestors().find_map(|root| {
            let detector = Self::new(
                config_directory,
                root.to_owned(),
                get_state_directory(&Project::from_root(config_directory, root)),
            );
            let is_project = project
                .as_ref()
                .is_some_and(|project| project.root() == root);
            (detector.has_journal() || is_project).then_some(detector)
        })
    }

    fn new(config_directory: &'a ConfigDirectory, root: PathBuf, state_directory: PathBuf) -> Self {
        Self {
            config_directory,
            root,
            state_directory,
            project: OnceCell::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the project, loading it on first use. Most calls change nothing and never need it.
    pub(crate) fn get_project(&self) -> &Project {
        self.project
            .get_or_init(|| Project::from_root(self.config_directory, &self.root))
    }

    /// Deletes the snapshot so that the next call rebuilds it, after a rule change that no file
    /// reflects.
    pub(crate) fn reset_snapshot(&self) -> Result<()> {
        let _journal = CallJournal::open(&self.state_directory)?;
        files::remove_file_if_exists(&self.state_directory.join(SNAPSHOT_FILE))
    }

    /// Returns the recorded violations of `session`. This writes nothing.
    pub fn list_violations(&self, session: &SessionId) -> Result<Vec<DetectedChange>> {
        let changes = self.list_changes()?.into_iter();
        Ok(changes
            .filter(|change| change.is_violation_by(Some(session)))
            .collect())
    }

    fn has_journal(&self) -> bool {
        self.state_directory.join(JOURNAL_FILE).exists()
    }

    /// Returns the name of `file` in messages and records.
    fn format_path(&self, file: &Path) -> String {
        // Distinct names that are not valid UTF-8 must stay distinct.
        let chunks = file.as_os_str().as_encoded_bytes().utf8_chunks();
        let file = chunks.flat_map(|chunk| {
            let invalid =
                percent_encoding::percent_encode(chunk.invalid(), percent_encoding::CONTROLS);
            std::iter::once(chunk.valid()).chain(invalid)
        });
        let file = &PathBuf::from(String::from_iter(file));
        let relative = self.get_project().to_relative_path(file);
        relative.unwrap_or_else(|| file.to_string_lossy().into_owned())
    }
}

/// Returns `true` if `state_directory` belongs to a main checkout, or to a project without git.
fn is_main_tree(state_directory: &Path) -> bool {
    state_directory.ends_with("main/watch")
}

/// Returns the work tree that contains `file`, and the path of `file` in that work tree.
fn locate_in_checkout(file: &Path) -> Option<(Checkout, String)> {
    let checkout = Checkout::find_containing(file.parent()?)?;
    let path = paths::to_relative_path(&checkout.root, file)?;
    Some((checkout, path))
}

fn compute_edit_key(file: &Path, stat: &FileStat) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(file.as_os_str().as_encoded_bytes(), stat.fingerprint)
}
