//! Writes and reads the native export format.
//!
//! Each record is stored twice: as fields, for other programs, and as the text of its file, which
//! preserves comments and hand-written sections. If a field was edited, the field takes precedence.

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use super::item::{ImportDiagnostic, ImportItem, ItemOrigin, is_month};
use super::portable::PortableRecord;
use super::source::{ImportSource, SourceEntry, SourceFile};
use crate::memory::notes::Note;
use crate::memory::records::{
    AccessMode, RecordDocument, RecordSet, WithWarnings, redact_record, values,
};
use crate::memory::tasks::Task;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::time::{DateTime, Utc};
use crate::util::{files, state_file};

const FORMAT: &str = "vibe-hooks";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ProjectExport {
    format: &'static str,
    version: u32,
    project: String,
    exported_at: DateTime<Utc>,
    pub tasks: Vec<ExportedRecord<Task>>,
    pub notes: Vec<ExportedRecord<Note>>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ExportedRecord<T> {
    #[serde(flatten)]
    fields: T,
    #[serde(flatten)]
    parts: Map<String, Value>,
    archive: Option<String>,
    path: String,
    file: String,
}

/// Every task, archived ones included, and every note, with secrets redacted. A warning names each
/// unreadable file.
pub(crate) fn export_project(
    project: &Project,
    now: DateTime<Utc>,
) -> Result<WithWarnings<ProjectExport>> {
    let mut warnings = Vec::new();
    let redactor = Redactor::for_project(project, std::env::vars_os())?;
    let value = ProjectExport {
        format: FORMAT,
        version: VERSION,
        project: project.get_name(),
        exported_at: now,
        tasks: export_records::<Task>(project, &redactor, &mut warnings)?,
        notes: export_records::<Note>(project, &redactor, &mut warnings)?,
    };
    Ok(WithWarnings { value, warnings })
}

impl ProjectExport {
    /// Writes the export to `path`. Fails if `path` exists and is not a previous export.
    pub(crate) fn write_file(&self, path: &Path) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct ExportHeader {
            format: String,
        }
        files::ensure_replaceable(path, "export", |old| {
            let header = files::decode_text(old)
                .and_then(|text| state_file::parse_json::<ExportHeader>(&text));
            header.is_ok_and(|header| header.format == self.format)
        })?;
        files::write_atomic(path, state_file::to_pretty_json(self)?.as_bytes())
    }
}

fn export_records<T: PortableRecord>(
    project: &Project,
    redactor: &Redactor,
    warnings: &mut Vec<String>,
) -> Result<Vec<ExportedRecord<T>>> {
    let record_set = RecordSet::<T>::load_all(project, AccessMode::ReadWrite)?;
    warnings.extend(record_set.list_warnings());
    let records = record_set.records().par_iter().map(|record| {
        let (mut document, mut text) = RecordDocument::<T>::open_with_text(project, &record.path)?;
        if let Some(redacted) = redact_record(redactor, "", &text)? {
            document = RecordDocument::parse(&record.path, &redacted)?;
            text = redacted;
        }
        let part =
            |(key, section): &(&str, _)| (key.to_string(), document.body.get_part(*section).into());
        Ok(ExportedRecord {
            parts: T::PARTS.iter().map(part).collect(),
            archive: document.get_archive_month().map(str::to_owned),
            path: record.path.clone(),
            file: text,
            fields: document.record.fields,
        })
    });
    records.collect()
}

pub(super) fn matches_format(file: &SourceFile) -> bool {
    file.get_value("format")
        .is_some_and(|format| format == FORMAT)
        || file.has_task_keys(&["id", "path", "file"])
}

pub(super) fn read_file(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    if let Some(version) = file
        .get_value("version")
        .map(values::parse_scalar)
        .transpose()?
        .flatten()
    {
        state_file::check_version(
            values::parse_integer(&version).context("bad `version`")?,
            VERSION,
        )?;
    }
    source.tasks = source.read_exported_items(file, "tasks")?;
    source.notes = source.read_exported_items(file, "notes")?;
    Ok(())
}

impl ImportSource {
    fn read_exported_items<T: PortableRecord>(
        &mut self,
        file: &SourceFile,
        key: &str,
    ) -> Result<Vec<ImportItem<T>>> {
        let entries = self.collect_entries(file, key)?.into_par_iter();
        let (items, errors): (_, Vec<_>) = entries.map(parse_item).unzip();
        self.errors.extend(errors.into_iter().flatten());
        Ok(items)
    }
}

/// Returns the item for `entry`, and its errors.
fn parse_item<T: PortableRecord>(entry: SourceEntry) -> (ImportItem<T>, Vec<ImportDiagnostic>) {
    let text = |key| entry.mapping.get(key)?.as_str().map(str::to_owned);
    let origin = ItemOrigin::Export(text("path").zip(text("file")));
    let (mut item, unused) =
        ImportItem::<T>::from_mapping(entry.mapping, entry.lines, origin, entry.location);
    item.archive_month = text("archive").filter(|month| is_month(month));
    let mut errors = Vec::new();
    for unused in unused {
        match unused.error {
            Some(error) => errors.push(item.location.create_diagnostic(&unused.key, error)),
            None if ["archive", "path", "file"].contains(&&*unused.key) => {}
            None => {
                item.extra.insert(unused.key, unused.value);
            }
        }
    }
    if item.fields.title().is_empty() {
        let message = format!("the {} has no `title`", T::NOUN);
        errors.push(item.location.create_diagnostic("", message));
    }
    (item, errors)
}
