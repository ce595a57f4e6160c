//! Shows a note to the agent the first time it edits a file that the note applies to.
//!
//! The guard calls this on every edit, so it cannot read every note. Each reader has one small
//! state file with the patterns of the notes that it has not received. That list is built at the
//! reader's first edit, and rebuilt when the notes directory changes or, because an in-place edit
//! does not change the directory, when the list is a minute old.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Note, REVISIT_SECTION, WHY_SECTION, build_views};
use crate::claude::SessionId;
use crate::memory::records::{AccessMode, RecordDocument, RecordKind, RecordSet};
use crate::memory::tasks;
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::{files, text};

const REFRESH_INTERVAL: Duration = Duration::from_secs(60);
/// Matches how long the client keeps a session resumable.
const STATE_RETENTION: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The limit per edit. Further notes are delivered at the next edit.
const MAX_NOTES: usize = 5;
const MAX_CHARS: usize = 1200;

/// A recipient with its own context window: a session, or one of its subagents.
pub(crate) struct NoteReader<'a> {
    pub session: &'a SessionId,
    pub agent: Option<&'a str>,
}

#[derive(Default, Serialize, Deserialize)]
struct ReminderState {
    /// The modification time of the notes directory, and the time at which this list was built.
    #[serde(rename = "made")]
    timestamps: Option<(SystemTime, SystemTime)>,
    notes: Vec<PendingNote>,
    #[serde(rename = "given")]
    delivered: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct PendingNote {
    path: String,
    files: Vec<String>,
}

impl StoredState for ReminderState {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Returns the text of each note that applies to `file` and that `reader` has not received, and
/// records them as delivered.
pub(crate) fn take_reminders(
    project: &Project,
    reader: &NoteReader,
    file: &str,
    access: AccessMode,
) -> Result<Vec<String>> {
    let directory = project.get_data_directory().join(Note::DIRECTORY);
    let Some(modified_at) = files::get_modified_time(&directory) else {
        return Ok(Vec::new());
    };
    let path = reader.get_state_path(project);
    let mut state: ReminderState = state_file::load_state(&path)?;
    if state.is_fresh(modified_at) && !state.notes.iter().any(|note| note.applies_to_file(file)) {
        return Ok(Vec::new());
    }
    let take = |state: &mut ReminderState| {
        if !state.is_fresh(modified_at) {
            state.rebuild_pending(project, modified_at, access)?;
        }
        Ok(state.take_matching(project, file))
    };
    if access == AccessMode::ReadOnly {
        return take(&mut state);
    }
    if state.timestamps.is_none() {
        remove_expired_states(&path);
    }
    state_file::update_state(&path, take)
}

impl NoteReader<'_> {
    fn get_state_path(&self, project: &Project) -> PathBuf {
        let agent = self.agent.map(|id| format!("-{}", text::hash_to_hex(id)));
        let name = format!("{}{}.json", self.session, agent.unwrap_or_default());
        project.get_tree_state_directory().join("unread").join(name)
    }
}

impl ReminderState {
    fn is_fresh(&self, modified_at: SystemTime) -> bool {
        self.timestamps.is_some_and(|(directory_time, built_at)| {
            directory_time == modified_at
                && built_at.elapsed().is_ok_and(|age| age < REFRESH_INTERVAL)
        })
    }

    fn rebuild_pending(
        &mut self,
        project: &Project,
        modified_at: SystemTime,
        access: AccessMode,
    ) -> Result<()> {
        let mut views = build_views(&RecordSet::load_unarchived(project, access)?);
        views.retain(|view| {
            view.superseded_by.is_empty()
                && !view.note.files.is_empty()
                && !self.delivered.contains(&view.path)
        });
        let pending = views.into_iter().map(|view| PendingNote {
            path: view.path,
            files: view.note.files,
        });
        self.notes = pending.collect();
        self.timestamps = Some((modified_at, SystemTime::now()));
        Ok(())
    }

    fn take_matching(&mut self, project: &Project, file: &str) -> Vec<String> {
        let due = self
            .notes
            .extract_if(.., |note| note.applies_to_file(file))
            .take(MAX_NOTES);
        let mut texts = Vec::new();
        for PendingNote { path, .. } in due {
            // A note that has become unreadable is skipped; `note list` and `doctor` report it.
            if let Ok(document) = RecordDocument::open(project, &path) {
                texts.push(format_reminder(&document, file));
                self.delivered.insert(path);
            }
        }
        texts
    }
}

impl PendingNote {
    fn applies_to_file(&self, file: &str) -> bool {
        self.files
            .iter()
            .any(|pattern| tasks::matches_file(pattern, file))
    }
}

fn format_reminder(document: &RecordDocument<Note>, file: &str) -> String {
    let note = &document.record;
    let body = &document.body;
    let mut message = format!(
        "Project note {} ({}) applies to {file}: {}",
        note.id, note.kind, note.title
    );
    for (prefix, part) in [
        ("", body.get_intro()),
        ("Why: ", body.get_section(WHY_SECTION)),
        ("Revisit when: ", body.get_section(REVISIT_SECTION)),
    ] {
        if !part.is_empty() {
            message += &format!("\n{prefix}{part}");
        }
    }
    match text::truncate_with_ellipsis(&message, MAX_CHARS) {
        short if short == message => message,
        short => format!("{short}\n`vibe-hooks note show {}` has the rest.", note.id),
    }
}

fn remove_expired_states(state_path: &Path) {
    let Some(Ok(entries)) = state_path.parent().map(fs::read_dir) else {
        return;
    };
    for entry in entries.flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > STATE_RETENTION) {
            // Best effort: the next reader retries a failed removal.
            let _ = fs::remove_file(entry.path());
        }
    }
}
