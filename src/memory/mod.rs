//! The project's tasks and notes, with their links, search, import and export.

pub(crate) mod backlinks;
pub(crate) mod import_export;
pub(crate) mod notes;
pub mod records;
pub mod search;
pub mod tasks;
