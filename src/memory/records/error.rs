//! The errors of record operations that callers distinguish.

use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    /// `reference` matches no record of the kind `noun`.
    #[error("there is no {noun} `{reference}`; see `vibe-hooks {noun} list`")]
    NotFound {
        noun: &'static str,
        reference: String,
    },
    /// An edit was based on an older revision of the file at `path`.
    #[error("{path} has changed since it was read; read it again")]
    StaleRevision { path: String },
}

/// A record's file that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct FileProblem {
    pub path: String,
    /// A complete sentence that names the file.
    pub message: String,
}

impl RecordError {
    /// Returns whether `error` is a [`RecordError::StaleRevision`].
    pub(crate) fn is_stale_revision(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Self::StaleRevision { .. }))
    }
}
