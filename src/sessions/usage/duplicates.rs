//! Decides which ledger entries with one message id are the same reply.
//!
//! Normally all of them are. If a gateway has reused the id, entries are the same reply only if
//! they begin with the same transcript line, or have the same time and prompt length.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger_entry::{LedgerEntry, ReplyContext};
use crate::claude::usage::IdKind;

/// Merges `entries`, which share a message id and are in recording order, into one per reply.
pub(super) fn merge_duplicates(
    mut entries: Vec<LedgerEntry>,
    contexts: &[ReplyContext],
) -> Vec<LedgerEntry> {
    if !is_id_reused(&entries, contexts) {
        let merged = entries.into_iter().reduce(|mut reply, entry| {
            reply.merge_record(&entry, contexts);
            reply
        });
        return Vec::from_iter(merged);
    }
    // An entry of format 1 represents all of its session's replies with this id. Once the
    // transcript has been read again, those replies have their own entries.
    let get_session = |entry: &LedgerEntry| contexts[entry.context].session.as_str();
    let identified = entries.iter().filter(|entry| entry.key.first_line != 0);
    let reread_sessions: FxHashSet<_> = identified.map(get_session).collect();
    entries
        .retain(|entry| entry.key.first_line != 0 || !reread_sessions.contains(get_session(entry)));

    let mut replies = Vec::<LedgerEntry>::new();
    let mut index_by_line = FxHashMap::default();
    let mut index_by_time = FxHashMap::default();
    for entry in entries {
        let time_key = (entry.timestamp, entry.tokens.get_prompt_length());
        let existing_index = index_by_line
            .get(&entry.key.first_line)
            .or(index_by_time.get(&time_key));
        let index = existing_index.copied().unwrap_or(replies.len());
        match replies.get_mut(index) {
            Some(reply) => reply.merge_record(&entry, contexts),
            None => replies.push(entry),
        }
        index_by_line.insert(entry.key.first_line, index);
        index_by_time.insert(time_key, index);
    }
    replies
}

/// Returns whether one file showed that the id is reused, or two replies with a short id differ in
/// a way that copies of one reply do not.
fn is_id_reused(entries: &[LedgerEntry], contexts: &[ReplyContext]) -> bool {
    if entries
        .iter()
        .any(|entry| entry.key.id_kind == IdKind::Reused)
    {
        return true;
    }
    let mut originals = entries.iter().filter_map(|entry| {
        let context = &contexts[entry.context];
        let IdKind::Short { request } = entry.key.id_kind else {
            return None;
        };
        let is_original = !context.is_copy && entry.key.first_line != 0;
        is_original.then_some((entry, &context.session, request))
    });
    let Some((first, first_session, first_request)) = originals.next() else {
        return false;
    };
    originals.any(|(entry, session, request)| {
        entry.key.first_line != first.key.first_line
            && entry.timestamp != first.timestamp
            && (request.is_none() || request != first_request)
            && (session != first_session
                || entry.tokens.get_prompt_length() != first.tokens.get_prompt_length())
    })
}
