//! The file format of a record: YAML front matter, then a Markdown body.

mod body;
mod document;
mod front_matter;
mod redact;
pub mod values;
pub mod yaml;

pub(crate) use body::RecordBody;
pub(crate) use document::{RecordDocument, compute_revision};
pub(super) use document::{get_file_name, get_file_stem};
pub(crate) use redact::redact_record;
