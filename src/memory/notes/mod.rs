//! Notes: the project's decisions and conventions, one Markdown file each.

mod edit;
mod export;
mod note;
mod reminders;

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use edit::NoteEdit;
pub(crate) use note::{Note, NoteKind, REVISIT_SECTION, WHY_SECTION};
pub(crate) use reminders::{NoteReader, take_reminders};

use crate::claude::SessionId;
use crate::git::stats;
use crate::memory::records::{
    self, AccessMode, Record, RecordDocument, RecordKind, RecordSet, Transaction, WithWarnings,
    values,
};
use crate::memory::tasks;
use crate::phase::Phase;
use crate::project::Project;
use crate::util::text;
use crate::util::time::{DateTime, SubsecRound, Utc};

/// The default output directory of a note export, relative to the project's root.
pub(crate) const EXPORT_DIRECTORY: &str = "docs/notes";

/// The operations on one project's notes, on behalf of a session or the user, at one timestamp.
pub(crate) struct NoteStore<'a> {
    project: &'a Project,
    session: Option<SessionId>,
    now: DateTime<Utc>,
}

/// A note as it appears in lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct NoteView {
    #[serde(flatten)]
    pub note: Note,
    pub path: String,
    pub revision: String,
    /// Computed from the other notes' `supersedes`. The note is current if this is empty.
    pub superseded_by: Vec<String>,
}

/// A note with its text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct NoteDetail {
    #[serde(flatten)]
    pub view: NoteView,
    pub text: String,
    pub why: String,
    pub revisit: String,
    /// The hand-written sections, as Markdown.
    pub sections: String,
    /// The front matter keys that this version does not recognize.
    pub extra: Map<String, Value>,
}

/// Which notes to list. The default is all that are in force.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NoteFilter {
    pub kind: Option<NoteKind>,
    pub tag: Option<String>,
    /// Only notes that name this file.
    pub file: Option<String>,
    /// Include superseded notes.
    pub all: bool,
}

/// Returns whether `project` has a notes directory.
pub(crate) fn has_notes_directory(project: &Project) -> bool {
    project.get_data_directory().join(Note::DIRECTORY).exists()
}

impl<'a> NoteStore<'a> {
    pub(crate) fn new(
        project: &'a Project,
        session: Option<SessionId>,
        now: DateTime<Utc>,
    ) -> Self {
        let now = now.trunc_subsecs(3);
        Self {
            project,
            session,
            now,
        }
    }

    /// Returns the notes that match `filter`, oldest first.
    pub(crate) fn list_notes(&self, filter: &NoteFilter) -> Result<WithWarnings<Vec<NoteView>>> {
        let record_set = RecordSet::load_unarchived(self.project, AccessMode::ReadWrite)?;
        let mut views = build_views(&record_set);
        let file = filter
            .file
            .as_ref()
            .map(|path| tasks::normalize_project_pattern(self.project, path));
        let filter = NoteFilter {
            file,
            ..filter.clone()
        };
        views.retain(|view| filter.matches_note(view));
        views.sort_by_key(|view| view.note.created_at);
        let mut warnings = record_set.list_warnings();
        for note in record_set.records() {
            let references = note.supersedes.iter().chain(&note.related);
            let dangling =
                references.filter(|reference| record_set.find_index(reference).is_none());
            warnings.extend(dangling.map(|reference| {
                format!(
                    "note {} refers to `{}`, which names no single note",
                    note.id,
                    text::to_single_line(reference)
                )
            }));
        }
        Ok(WithWarnings {
            value: views,
            warnings,
        })
    }

    pub(crate) fn get_detail(&self, reference: &str) -> Result<NoteDetail> {
        let record_set = RecordSet::<Note>::load_unarchived(self.project, AccessMode::ReadWrite)?;
        let id = &record_set.find_record(reference)?.id;
        let view = build_views(&record_set)
            .into_iter()
            .find(|view| view.note.id == *id);
        self.read_detail(view.expect("every listed note has a view"))
    }

    /// Reads the text of the note in `view`.
    pub(crate) fn read_detail(&self, view: NoteView) -> Result<NoteDetail> {
        let document = RecordDocument::<Note>::open(self.project, &view.path)?;
        Ok(NoteDetail {
            view,
            text: document.body.get_intro().to_owned(),
            why: document.body.get_section(WHY_SECTION).to_owned(),
            revisit: document.body.get_section(REVISIT_SECTION).to_owned(),
            sections: document
                .body
                .get_sections_except(&[WHY_SECTION, REVISIT_SECTION]),
            extra: document.get_extra_keys(),
        })
    }

    /// Adds a note, linked to the current phase, the writing session and that session's task. The
    /// note inherits the kind, tags and files of the notes it supersedes. `edit` overrides these
    /// defaults.
    pub(crate) fn add_note(&self, edit: &NoteEdit) -> Result<NoteDetail> {
        let assignment = match &self.session {
            Some(session) => tasks::get_current_assignment(self.project, session)?,
            None => None,
        };
        let note = Note {
            phase: Phase::load(self.project).ok().and_then(|phase| phase.name),
            tasks: Vec::from_iter(assignment.map(|assignment| assignment.task.into())),
            sessions: self.session.iter().map(ToString::to_string).collect(),
            created_by: stats::get_config_value(self.project.root(), "user.name"),
            created_at: Some(self.now),
            ..Note::default()
        };
        self.save_note("add", edit, |record_set| {
            let id = record_set.generate_id();
            let mut note = Note { id, ..note };
            let references = edit.supersedes.iter().flatten();
            for superseded in
                references.filter_map(|reference| record_set.find_record(reference).ok())
            {
                note.kind = superseded.kind;
                note.tags.extend_from_slice(&superseded.tags);
                note.files.extend_from_slice(&superseded.files);
            }
            values::remove_duplicates(&mut note.tags);
            values::remove_duplicates(&mut note.files);
            Ok(RecordDocument::new(note))
        })
    }

    pub(crate) fn edit_note(&self, reference: &str, edit: &NoteEdit) -> Result<NoteDetail> {
        self.save_note("edit", edit, |record_set| {
            RecordDocument::open(self.project, &record_set.find_record(reference)?.path)
        })
    }

    pub(crate) fn delete_note(&self, reference: &str) -> Result<Note> {
        let mut transaction = Transaction::begin(self.project)?;
        let record_set = RecordSet::<Note>::load_unarchived(self.project, AccessMode::ReadWrite)?;
        let document =
            RecordDocument::open(self.project, &record_set.find_record(reference)?.path)?;
        transaction.delete_record(&document, &record_set)?;
        transaction.commit(&describe_step("delete", &document.record), self.now)?;
        Ok(document.record.fields)
    }

    fn save_note(
        &self,
        verb: &str,
        edit: &NoteEdit,
        open: impl FnOnce(&RecordSet<Note>) -> Result<RecordDocument<Note>>,
    ) -> Result<NoteDetail> {
        let mut transaction = Transaction::begin(self.project)?;
        let record_set = RecordSet::load_unarchived(self.project, AccessMode::ReadWrite)?;
        let mut document = open(&record_set)?;
        edit.apply_to(self.project, &mut document, &record_set)?;
        document.record.updated_at = Some(self.now);
        transaction.save_record(&mut document, &record_set)?;
        transaction.commit(&describe_step(verb, &document.record), self.now)?;
        self.get_detail(&document.record.id)
    }
}

impl NoteFilter {
    fn matches_note(&self, view: &NoteView) -> bool {
        let note = &view.note;
        let has_tag = |tag: &String| {
            note.tags
                .iter()
                .any(|note_tag| note_tag.to_lowercase() == tag.to_lowercase())
        };
        let applies_to = |file: &String| {
            note.files
                .iter()
                .any(|pattern| tasks::matches_file(pattern, file))
        };
        (self.all || view.superseded_by.is_empty())
            && self.kind.is_none_or(|kind| kind == note.kind)
            && self.tag.as_ref().is_none_or(has_tag)
            && self.file.as_ref().is_none_or(applies_to)
    }
}

fn build_views(record_set: &RecordSet<Note>) -> Vec<NoteView> {
    let view = |record: &Arc<Record<Note>>| NoteView {
        note: record.fields.clone(),
        path: record.path.clone(),
        revision: record.revision.clone(),
        superseded_by: Vec::new(),
    };
    let mut views: Vec<_> = record_set.records().iter().map(view).collect();
    for note in record_set.records() {
        for superseded_index in note
            .supersedes
            .iter()
            .filter_map(|reference| record_set.find_index(reference))
        {
            views[superseded_index].superseded_by.push(note.id.clone());
        }
    }
    views
}

fn describe_step(verb: &str, note: &Note) -> String {
    records::describe_step(verb, Note::NOUN, &note.id, &note.title)
}
