//! The board's own errors, which the server maps to HTTP statuses.

use serde::Serialize;
use serde_json::Value;

use crate::util::text;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BoardError {
    /// A project or session does not exist. Contains the complete message.
    #[error("{0}")]
    NotFound(String),
    /// An edit cannot be merged. Nothing was written.
    #[error("{}; nothing was saved", .0.format_cause())]
    EditConflict(EditConflict),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct EditConflict {
    /// Empty if the request had a stale `revision` and no `base` to merge with.
    pub(super) conflicts: Vec<FieldConflict>,
    pub(super) current: Value,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct FieldConflict {
    pub field: String,
    pub base: Value,
    pub yours: Value,
    pub theirs: Value,
}

impl EditConflict {
    fn format_cause(&self) -> String {
        if self.conflicts.is_empty() {
            return "the record has changed since you read it".to_owned();
        }
        let fields = Vec::from_iter(self.conflicts.iter().map(|conflict| &conflict.field));
        format!(
            "someone else has changed its {}",
            text::format_list(&fields, 10)
        )
    }
}
