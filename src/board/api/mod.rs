//! The board's views and edits, in the formats of `docs/api.md`. This module is independent of
//! HTTP.
//!
//! [`Board`] has no rules of its own about tasks or notes: it converts the results of their
//! operations, and merges an edit with the changes made since the editor read the record.

mod card;
mod context;
mod error;
mod exchange;
mod fields;
mod history;
pub(crate) mod instances;
mod merge;
mod notes;
mod phase;
mod projects;
pub(crate) mod publish;
pub(crate) mod snapshot;
mod splits;
mod summary;
mod tasks;
pub(crate) mod watcher;
mod workers;

pub(crate) use error::{BoardError, EditConflict};
pub(crate) use fields::RequestFields;
pub(crate) use projects::{ProjectCatalog, ProjectTab};
pub(crate) use workers::ActionRequest;

use crate::board::database_schema::{self, DatabaseSchema};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};

/// One project's views and edits, on behalf of the user, at one timestamp.
pub(crate) struct Board<'a> {
    project: &'a Project,
    now: DateTime<Utc>,
}

impl<'a> Board<'a> {
    pub(crate) fn new(project: &'a Project, now: DateTime<Utc>) -> Self {
        Self { project, now }
    }

    pub(crate) fn read_schema(&self) -> DatabaseSchema {
        database_schema::read_schema(self.project.root())
    }
}
