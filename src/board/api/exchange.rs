//! The board's import and export of tasks and notes.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use super::Board;
use crate::memory::import_export::{self, ImportOptions, ImportSource};
use crate::memory::records::WithWarnings;

#[derive(Serialize)]
pub(crate) struct ImportResponse {
    #[serde(rename = "imported")]
    imported_count: usize,
    #[serde(rename = "updated")]
    updated_count: usize,
    #[serde(rename = "skipped")]
    skipped_count: usize,
    #[serde(rename = "deleted")]
    deleted_count: usize,
    mode: ImportMode,
    warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum ImportMode {
    Merge,
    Replace,
}

impl Board<'_> {
    /// Exports the project. Fails if a file cannot be read, because a backup must not silently omit
    /// a task.
    pub(crate) fn export_records(&self) -> Result<import_export::ProjectExport> {
        let WithWarnings { value, warnings } =
            import_export::export_project(self.project, self.now)?;
        match warnings.into_iter().next() {
            Some(warning) => Err(std::io::Error::other(warning).into()),
            None => Ok(value),
        }
    }

    pub(crate) fn import_records(&self, mut input: Value) -> Result<ImportResponse> {
        let mode = input
            .as_object_mut()
            .and_then(|object| object.shift_remove("mode"));
        let mode = match mode.unwrap_or_default() {
            Value::Null => ImportMode::Merge,
            mode if mode == "merge" => ImportMode::Merge,
            mode if mode == "replace" => ImportMode::Replace,
            _ => bail!("`mode` is `merge` or `replace`"),
        };
        let options = ImportOptions {
            dry_run: false,
            replace: mode == ImportMode::Replace,
        };
        let source = ImportSource::from_json("the body", input)?;
        let report = import_export::import_source(self.project, source, options, self.now)?;
        Ok(ImportResponse {
            imported_count: report.added_count,
            updated_count: report.updated_count,
            skipped_count: report.skipped_count,
            deleted_count: report.deleted_count,
            mode,
            warnings: report.warnings,
        })
    }
}
