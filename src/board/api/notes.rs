//! The board's note views and edits.

use anyhow::Result;
use serde::Serialize;

use super::fields::{self, RequestFields, SavedRecord};
use super::{Board, merge};
use crate::memory::backlinks::{LinkIndex, RecordLinks};
use crate::memory::notes::{NoteDetail, NoteFilter, NoteKind, NoteStore};
use crate::memory::records::WithWarnings;
use crate::util::markdown::to_html;

#[derive(Serialize)]
pub(crate) struct NoteList {
    notes: Vec<NoteDetail>,
    warnings: Vec<String>,
}

/// A note, with its first task under Vibe Engineering's name `task_id` as well.
#[derive(Serialize)]
pub(crate) struct NoteResponse {
    #[serde(flatten)]
    detail: NoteDetail,
    task_id: Option<String>,
}

/// A note with its rendered text and its links.
#[derive(Serialize)]
pub(crate) struct RenderedNote {
    #[serde(flatten)]
    note: NoteResponse,
    html: NoteHtml,
    #[serde(flatten)]
    links: RecordLinks,
}

#[derive(Serialize)]
struct NoteHtml {
    text: String,
    why: String,
    revisit: String,
    sections: String,
}

impl Board<'_> {
    pub(crate) fn open_notes(&self) -> NoteStore<'_> {
        NoteStore::new(self.project, None, self.now)
    }

    pub(crate) fn list_notes(&self) -> Result<NoteList> {
        let WithWarnings { value, warnings } = self.load_note_details(None)?;
        Ok(NoteList {
            notes: value,
            warnings,
        })
    }

    /// Returns the notes of kind `decision`.
    pub(crate) fn list_decisions(&self) -> Result<Vec<NoteResponse>> {
        let decisions = self.load_note_details(Some(NoteKind::Decision))?.value;
        Ok(decisions.into_iter().map(NoteResponse::new).collect())
    }

    pub(crate) fn get_note(&self, id: &str) -> Result<RenderedNote> {
        self.render_note(self.open_notes().get_detail(id)?)
    }

    pub(crate) fn add_note(&self, input: RequestFields) -> Result<SavedRecord<RenderedNote>> {
        let (edit, warnings) = fields::to_creation_edit(input)?;
        let record = self.render_note(self.open_notes().add_note(&edit)?)?;
        Ok(SavedRecord { record, warnings })
    }

    pub(crate) fn edit_note(
        &self,
        id: &str,
        input: RequestFields,
    ) -> Result<SavedRecord<RenderedNote>> {
        let write = |edit| self.open_notes().edit_note(id, &fields::to_edit(edit)?);
        let (note, warnings) = merge::merge_and_save(input, || self.get_note(id), write)?;
        let record = self.render_note(note)?;
        Ok(SavedRecord { record, warnings })
    }

    pub(super) fn load_note_details(
        &self,
        kind: Option<NoteKind>,
    ) -> Result<WithWarnings<Vec<NoteDetail>>> {
        let filter = NoteFilter {
            kind,
            all: true,
            ..NoteFilter::default()
        };
        let WithWarnings { value, warnings } = self.open_notes().list_notes(&filter)?;
        let details = value
            .into_iter()
            .map(|view| self.open_notes().read_detail(view));
        let value = details.collect::<Result<_>>()?;
        Ok(WithWarnings { value, warnings })
    }

    fn render_note(&self, detail: NoteDetail) -> Result<RenderedNote> {
        let links = LinkIndex::load(self.project, &self.open_tasks().load_all()?)?;
        Ok(RenderedNote::new(detail, &links))
    }
}

impl RenderedNote {
    pub(super) fn new(detail: NoteDetail, links: &LinkIndex) -> Self {
        Self {
            html: NoteHtml {
                text: to_html(&detail.text),
                why: to_html(&detail.why),
                revisit: to_html(&detail.revisit),
                sections: to_html(&detail.sections),
            },
            links: links.get_links(&detail.view.note),
            note: NoteResponse::new(detail),
        }
    }
}

impl NoteResponse {
    fn new(detail: NoteDetail) -> Self {
        Self {
            task_id: detail.view.note.tasks.first().cloned(),
            detail,
        }
    }
}
