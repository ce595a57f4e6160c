//! The changes that a caller requests for one note.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{Note, NoteKind, REVISIT_SECTION, WHY_SECTION};
use crate::memory::records::values::replace_list;
use crate::memory::records::{AccessMode, MAX_TITLE_LENGTH, RecordDocument, RecordSet};
use crate::memory::tasks::{self, Task};
use crate::project::Project;
use crate::util::text;

/// The fields to set. `None` leaves a field alone, an empty text clears it, and a list replaces
/// the whole list.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NoteEdit {
    /// The revision that the edit is based on. If the note has another, the edit is refused.
    pub revision: Option<String>,
    pub title: Option<String>,
    pub kind: Option<NoteKind>,
    pub text: Option<String>,
    pub why: Option<String>,
    pub revisit: Option<String>,
    pub phase: Option<String>,
    pub tags: Option<Vec<String>>,
    pub files: Option<Vec<String>>,
    pub supersedes: Option<Vec<String>>,
    pub related: Option<Vec<String>>,
    pub tasks: Option<Vec<String>>,
    pub reviews: Option<Vec<String>>,
    pub sessions: Option<Vec<String>>,
}

impl NoteEdit {
    pub(super) fn apply_to(
        &self,
        project: &Project,
        document: &mut RecordDocument<Note>,
        notes: &RecordSet<Note>,
    ) -> Result<()> {
        let record = &mut document.record;
        record.ensure_revision(self.revision.as_deref())?;
        self.set_values(record)?;
        self.set_lists(project, record, notes)?;
        if let Some(text) = &self.text {
            document.body.set_intro(text);
        }
        for (section, text) in [(WHY_SECTION, &self.why), (REVISIT_SECTION, &self.revisit)] {
            if let Some(text) = text {
                document.body.set_section(section, text);
            }
        }
        Ok(())
    }

    fn set_values(&self, note: &mut Note) -> Result<()> {
        if let Some(title) = &self.title {
            note.title = text::to_single_line(title);
            ensure!(
                note.title.chars().count() <= MAX_TITLE_LENGTH,
                "the title is longer than {MAX_TITLE_LENGTH} characters; put the rest in the text"
            );
        }
        ensure!(!note.title.is_empty(), "a note needs a title");
        note.kind = self.kind.unwrap_or(note.kind);
        if let Some(phase) = &self.phase {
            note.phase = Some(text::to_single_line(phase)).filter(|name| !name.is_empty());
        }
        Ok(())
    }

    fn set_lists(&self, project: &Project, note: &mut Note, notes: &RecordSet<Note>) -> Result<()> {
        let note_id = |reference: &str| Ok(notes.find_record(reference)?.id.clone());
        let to_one_line = |item: &str| Ok(text::to_single_line(item));
        replace_list(&mut note.tags, &self.tags, |tag| {
            to_one_line(&tag.to_lowercase())
        })?;
        replace_list(&mut note.files, &self.files, |file| {
            Ok(tasks::normalize_project_pattern(project, file))
        })?;
        replace_list(&mut note.supersedes, &self.supersedes, note_id)?;
        replace_list(&mut note.related, &self.related, note_id)?;
        replace_list(&mut note.reviews, &self.reviews, to_one_line)?;
        replace_list(&mut note.sessions, &self.sessions, to_one_line)?;
        if self.tasks.is_some() {
            let tasks = RecordSet::<Task>::load_all(project, AccessMode::ReadWrite)?;
            replace_list(&mut note.tasks, &self.tasks, |reference| {
                Ok(tasks.find_record(reference)?.id.to_string())
            })?;
        }
        ensure!(
            self.supersedes.is_none() || !has_supersession_cycle(note, notes),
            "note {} would supersede itself",
            note.id
        );
        Ok(())
    }
}

fn has_supersession_cycle(note: &Note, notes: &RecordSet<Note>) -> bool {
    let mut pending = Vec::from_iter(&note.supersedes);
    let mut visited = HashSet::new();
    while let Some(reference) = pending.pop() {
        let Some(index) = notes
            .find_index(reference)
            .filter(|index| visited.insert(*index))
        else {
            continue;
        };
        let superseded = &notes.records()[index];
        if superseded.id == note.id {
            return true;
        }
        pending.extend(&superseded.supersedes);
    }
    false
}
