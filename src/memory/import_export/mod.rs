//! Imports and exports tasks and notes: the native export format, a plan written in YAML, and the
//! stores of other tools.
//!
//! A reader converts its format into [`item::ImportItem`]s, and `merge` decides the outcome of
//! each. An import is one atomic step of the undo history, and is idempotent.

mod blocked_status;
mod clauxton;
mod detect;
mod export;
mod item;
mod links;
mod manifest;
mod merge;
mod plan;
mod portable;
mod reconcile;
mod rewrite;
mod source;
mod store;
mod task_master;
mod tool;
mod vibe_harness;

use serde::Serialize;

use crate::util::text;

pub(crate) use export::{ProjectExport, export_project};
pub(crate) use manifest::list_unimported_tools;
pub(crate) use merge::import_source;
pub(crate) use source::{ImportSource, MAX_SOURCE_BYTES};
pub(crate) use tool::ExternalTool;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ImportOptions {
    /// Report what would happen, and write nothing.
    pub dry_run: bool,
    /// Make the project's tasks match the source: overwrite newer tasks and delete those not in the
    /// source.
    pub replace: bool,
}

/// What an import did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct ImportReport {
    pub dry_run: bool,
    #[serde(rename = "added")]
    pub added_count: usize,
    #[serde(rename = "updated")]
    pub updated_count: usize,
    #[serde(rename = "skipped")]
    pub skipped_count: usize,
    #[serde(rename = "deleted")]
    pub deleted_count: usize,
    /// The tasks and notes of the source, in its order.
    pub records: Vec<ImportedRecord>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct ImportedRecord {
    pub kind: &'static str,
    pub id: String,
    pub old_id: Option<String>,
    pub title: String,
    pub outcome: ImportOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ImportOutcome {
    Added,
    Updated,
    Skipped,
}

/// The error for an invalid source. Lists every error with its location.
#[derive(Debug, thiserror::Error)]
#[error("nothing was imported, because of {}:\n  {}", text::format_count(.0.len(), "error"), .0.join("\n  "))]
pub(crate) struct InvalidSourceError(pub Vec<String>);
