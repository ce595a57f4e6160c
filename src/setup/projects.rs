//! Summarizes, deletes and relinks the data that projects have on this machine.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::claude::{ConfigDirectory, SessionId};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::hook_log;
use crate::project::inventory::{InventoryEntry, RelinkResult};
use crate::project::{DATA_DIRECTORY, Project, registry};
use crate::redact::Redactor;
use crate::sessions::transcripts::SessionStore;
use crate::util::text::{format_count, to_single_line};

#[derive(Serialize)]
pub(crate) struct ProjectSummary<'a> {
    pub id: &'a str,
    pub path: Option<&'a str>,
    #[serde(rename = "gone")]
    pub is_missing: bool,
    pub clones: &'a [String],
    #[serde(rename = "sessions")]
    pub session_count: usize,
    #[serde(rename = "bytes")]
    pub size_bytes: u64,
}

impl<'a> ProjectSummary<'a> {
    pub(crate) fn new(entry: &'a InventoryEntry) -> Self {
        let directories = entry.directories.iter();
        let counts = directories
            .clone()
            .flat_map(|directory| SessionStore::count_sessions(directory));
        let files = directories.flat_map(walkdir::WalkDir::new).flatten();
        let sizes = files
            .filter(|file| file.file_type().is_file())
            .flat_map(|file| file.metadata());
        Self {
            id: entry.id.as_str(),
            path: entry
                .clones
                .first()
                .or(entry.paths.last())
                .map(String::as_str),
            is_missing: entry.is_orphaned(),
            clones: &entry.clones,
            session_count: counts.max().unwrap_or_default(),
            size_bytes: sizes.map(|metadata| metadata.len()).sum(),
        }
    }

    pub(crate) fn get_name(&self) -> String {
        to_single_line(self.path.unwrap_or(self.id))
    }
}

/// Deletes the data of `entry`. Returns the number of deleted files that `scope restore` had
/// replaced; unless `force` is set, any such file is an error.
pub(crate) fn forget_project(
    config_directory: &ConfigDirectory,
    entry: &InventoryEntry,
    force: bool,
) -> Result<usize> {
    let mut replaced_count = 0;
    let mut locations = Vec::new();
    for (directory, file_count) in entry.count_replaced_files() {
        replaced_count += file_count;
        locations.push(to_single_line(&directory.display().to_string()));
    }
    ensure!(
        force || replaced_count == 0 || !entry.is_orphaned(),
        "nothing was deleted: `vibe-hooks scope restore` replaced {} whose only copy may be in {}; \
         copy what you need, then add `--force`",
        format_count(replaced_count, "file"),
        locations.join(", ")
    );
    entry.delete_data(config_directory)?;
    Ok(replaced_count)
}

pub(crate) struct RelinkReport {
    /// The name of the project whose data was moved.
    pub source_name: String,
    /// The directories with state that could not be merged.
    pub unmerged: Vec<PathBuf>,
}

/// Gives `project` the saved sessions, trust and usage of `entry`, and logs that for `session`.
pub(crate) fn relink_project(
    project: &Project,
    entry: &InventoryEntry,
    session: Option<&SessionId>,
) -> Result<RelinkReport> {
    let source_name = ProjectSummary::new(entry).get_name();
    let RelinkResult { project, unmerged } = entry.relink_project(
        project,
        |project, directory| SessionStore::new(project).import_store(directory),
        Redactor::import_secrets,
    )?;
    registry::register_project(&project)?;
    let message = format!("relinked to {source_name}");
    hook_log::log_command(&project, "projects relink", &message, session)?;
    for directory in &unmerged {
        ChangeDetector::move_copies_into_store(directory)?;
    }
    Ok(RelinkReport {
        source_name,
        unmerged,
    })
}

/// Drops the last known rules of `project`, and logs that for `session`. Fails if the project has
/// rules of its own.
pub(crate) fn unadopt_project(project: &Project, session: Option<&SessionId>) -> Result<()> {
    ensure!(
        project.uses_last_known_rules() || !project.has_markers(),
        "{} has its own rules; to stop using vibe-hooks there, delete the phase file and \
         {DATA_DIRECTORY}/",
        to_single_line(&project.root().display().to_string())
    );
    project.drop_last_known_rules()?;
    let message = "the last known rules were dropped";
    hook_log::log_command(project, "projects unadopt", message, session)
}
