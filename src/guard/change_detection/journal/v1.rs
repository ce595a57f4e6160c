//! The journal in format version 1, which is converted when it is read.

use serde::Deserialize;

use super::{CallId, CallStart, JournalState, OpenCall};
use crate::claude::SessionId;

use crate::sessions::activity::stat::Timestamp;

#[derive(Deserialize)]
pub(super) struct JournalStateV1 {
    calls: Vec<(CallStartV1, Timestamp)>,
    compared_at: Timestamp,
    _reflog_position: (u64, bool),
    edits: Vec<u64>,
    background_sessions: Vec<Option<SessionId>>,
    is_all_resolved: bool,
}

#[derive(Deserialize)]
struct CallStartV1 {
    call: CallId,
    client_pid: Option<u32>,
    prompt: Option<String>,
    is_in_subagent: bool,
    is_background: bool,
    question: Option<String>,
    _runs_vibe_hooks: bool,
    is_guarded: bool,
}

impl From<JournalStateV1> for JournalState {
    fn from(state: JournalStateV1) -> Self {
        // The text of a question does not say what it approved. Without its call, such a change is
        // reported with an unknown author.
        let calls = state.calls.into_iter();
        let calls = calls.filter(|(start, _)| start.question.is_none());
        let calls = calls.map(|(start, started_at)| OpenCall {
            start: CallStart {
                call: start.call,
                client_pid: start.client_pid,
                prompt: start.prompt,
                is_in_subagent: start.is_in_subagent,
                is_background: start.is_background,
                approvals: Vec::new(),
                is_guarded: start.is_guarded,
            },
            started_at,
        });
        Self {
            calls: calls.collect(),
            compared_at: state.compared_at,
            edits: state.edits,
            background_sessions: state.background_sessions,
            is_all_resolved: state.is_all_resolved,
            is_guarded: state.compared_at > 0,
            // A scan moves the copies out of the project.
            needs_scan: true,
            ..Self::default()
        }
    }
}
