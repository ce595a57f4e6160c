//! Tests of the `memory` module.

mod import_export;
mod notes;
mod search;
pub mod tasks;
