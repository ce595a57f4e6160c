//! The records of the ledger.
//!
//! The order and types of the fields below are the stored format. A change needs a new frame
//! version.

use serde::{Deserialize, Serialize};

use crate::claude::usage::{ModelCost, ReplyKey, TokenCounts};
use crate::sessions::TaskId;

/// The records of one collection.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LedgerBatch {
    pub contexts: Vec<ReplyContext>,
    pub entries: Vec<LedgerEntry>,
    pub reported_costs: Vec<Vec<ModelCost>>,
}

/// The attributes that many replies share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReplyContext {
    pub session: String,
    pub model: String,
    /// The project's main root at the time, or the repository or directory of a session outside one.
    pub project: String,
    pub project_id: Option<String>,
    pub task: Option<TaskLabel>,
    pub phase: Option<String>,
    /// Whether the reply was read from another session's copy of the conversation.
    pub is_copy: bool,
    /// Whether the reply came from a saved session, and so most likely from another machine.
    pub is_pulled: bool,
    /// The creation time of the transcript file, in milliseconds. Of two files that contain a
    /// reply, the older is the original.
    pub file_created: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TaskLabel {
    pub id: TaskId,
    pub title: String,
}

/// One reply.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct LedgerEntry {
    pub key: ReplyKey,
    /// An index into the contexts.
    pub context: usize,
    /// Milliseconds since the epoch.
    pub timestamp: i64,
    pub tokens: TokenCounts,
    pub is_fast: bool,
    pub is_us_only: bool,
}

impl LedgerEntry {
    /// Merges two records of one reply by taking the maximum counts: counts only grow while a reply
    /// is written, and a copy may have them zeroed.
    #[must_use]
    pub(crate) fn merge_with(self, other: &Self) -> Self {
        Self {
            key: ReplyKey {
                id_kind: self.key.id_kind.max(other.key.id_kind),
                ..self.key
            },
            timestamp: self.timestamp.min(other.timestamp),
            tokens: self.tokens.zip_with(other.tokens, u64::max),
            is_fast: self.is_fast || other.is_fast,
            is_us_only: self.is_us_only || other.is_us_only,
            ..self
        }
    }

    /// Merges `other`, a later record of the same reply, and takes its context if that has
    /// precedence.
    pub(crate) fn merge_record(&mut self, other: &Self, contexts: &[ReplyContext]) {
        *self = self.merge_with(other);
        if contexts[other.context].has_precedence_over(&contexts[self.context]) {
            self.context = other.context;
        }
    }
}

impl ReplyContext {
    /// Returns whether a reply is attributed to `self` rather than `other`. Within a session, the
    /// first record wins.
    fn has_precedence_over(&self, other: &Self) -> bool {
        if self.is_copy != other.is_copy {
            return other.is_copy;
        }
        let created_at = |context: &Self| context.file_created.unwrap_or(i64::MAX);
        self.session != other.session && created_at(self) < created_at(other)
    }
}
