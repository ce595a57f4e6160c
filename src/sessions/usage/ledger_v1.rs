//! Format 1 of a ledger batch, which has no project ids and identifies a reply only by its message
//! id.

use serde::Deserialize;

use super::ledger_entry::{LedgerBatch, LedgerEntry, ReplyContext, TaskLabel};
use crate::claude::usage::{IdKind, ModelCost, ReplyKey, TokenCounts};

#[derive(Deserialize)]
pub(super) struct BatchV1 {
    contexts: Vec<ContextV1>,
    entries: Vec<EntryV1>,
    #[serde(rename = "bills")]
    reported_costs: Vec<Vec<ModelCost>>,
}

#[derive(Deserialize)]
struct ContextV1 {
    session: String,
    model: String,
    project: String,
    task: Option<TaskLabel>,
    phase: Option<String>,
    is_copy: bool,
    is_pulled: bool,
    file_created: Option<i64>,
}

#[derive(Deserialize)]
struct EntryV1 {
    #[serde(with = "postcard::fixint::le")]
    id: u64,
    context: usize,
    #[serde(rename = "at")]
    timestamp: i64,
    tokens: TokenCounts,
    is_fast: bool,
    is_us_only: bool,
}

impl From<BatchV1> for LedgerBatch {
    fn from(batch: BatchV1) -> Self {
        let contexts = batch.contexts.into_iter().map(|context| ReplyContext {
            session: context.session,
            model: context.model,
            project: context.project,
            project_id: None,
            task: context.task,
            phase: context.phase,
            is_copy: context.is_copy,
            is_pulled: context.is_pulled,
            file_created: context.file_created,
        });
        let entries = batch.entries.into_iter().map(|entry| LedgerEntry {
            key: ReplyKey {
                id: entry.id,
                first_line: 0,
                id_kind: IdKind::Unique,
            },
            context: entry.context,
            timestamp: entry.timestamp,
            tokens: entry.tokens,
            is_fast: entry.is_fast,
            is_us_only: entry.is_us_only,
        });
        Self {
            contexts: contexts.collect(),
            entries: entries.collect(),
            reported_costs: batch.reported_costs,
        }
    }
}
