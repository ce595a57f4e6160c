//! Builds the document that an imported item is saved as.

use anyhow::Result;

use super::item::{ImportItem, ItemOrigin};
use super::portable::PortableRecord;
use crate::memory::records::{Record, RecordDocument};
use crate::project::Project;

pub(super) struct DocumentUpdate<T> {
    pub document: RecordDocument<T>,
    /// The existing document, if `document` replaces it instead of being derived from it.
    pub replaced: Option<RecordDocument<T>>,
}

impl<T: PortableRecord> DocumentUpdate<T> {
    /// `before` is the existing record with the id of `item`. Returns `None` if an exported item is
    /// identical to it.
    pub(crate) fn from_item(
        project: &Project,
        item: &ImportItem<T>,
        before: Option<&Record<T>>,
    ) -> Result<Option<Box<Self>>> {
        let existing = before.map(|record| RecordDocument::<T>::open(project, &record.path));
        let existing = existing.transpose()?;
        let existing_month = existing
            .as_ref()
            .and_then(RecordDocument::get_archive_month)
            .map(str::to_owned);
        let mut replaced = None;
        let mut document = match (&item.origin, existing) {
            (ItemOrigin::Export(Some((path, text))), existing) => {
                replaced = existing;
                RecordDocument::from_external_file(path, text)?
            }
            (_, Some(existing)) => existing,
            (_, None) => RecordDocument::new(item.fields.clone()),
        };
        document.record.fields = item.fields.clone();
        for (section, text) in &item.parts {
            if document.body.get_part(*section) != text {
                document.body.set_part(*section, text);
            }
        }
        if !item.extra.is_empty() {
            document.set_extra_keys(&item.extra)?;
        }
        let month = if item.fields.can_be_archived() {
            item.archive_month.clone().or(existing_month)
        } else {
            None
        };
        document.set_archive_month(month.as_deref());
        // Saving would add `version` to a hand-written file, and make it differ from the export.
        let is_same = replaced.as_ref().is_some_and(|existing| {
            existing.record == document.record
                && existing.body == document.body
                && existing.get_extra_keys() == document.get_extra_keys()
        });
        Ok((!is_same).then(|| Box::new(Self { document, replaced })))
    }
}
