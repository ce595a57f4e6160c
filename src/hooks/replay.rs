//! Runs the hooks of one event without side effects, to show the response of each and its reason.

use serde::Serialize;

use super::{
    EventHandler, HookCall, HookMode, review_gate, session_start, stop_gate, token_collector,
    transcript_saver,
};
use crate::claude::{ConfigDirectory, HookEvent, Payload};
use crate::guard::hook_log::LogOutcome;
use crate::project::Hook;

/// The response that one hook would give.
#[derive(Debug, Serialize)]
pub(crate) struct ReplayResult {
    pub hook: Hook,
    /// `None` if the hook would be silent.
    pub outcome: Option<LogOutcome>,
    pub reason: Option<String>,
    pub to_model: Option<String>,
    pub to_user: Option<String>,
    pub explanation: Vec<String>,
}

/// Runs each hook of the payload's event. `scope_guard` is that hook's handler, which `cli` provides.
pub(crate) fn replay_payload(
    payload: &Payload,
    config_directory: &ConfigDirectory,
    scope_guard: EventHandler,
) -> Vec<ReplayResult> {
    let replay_hook = |&hook: &Hook| {
        let call = HookCall::new(hook, payload, config_directory, HookMode::Replay);
        let response = super::build_response(&call, get_handler(hook, scope_guard));
        ReplayResult {
            hook,
            outcome: LogOutcome::from_response(&response, &payload.event),
            reason: response
                .decision
                .map(|decision| decision.get_reason().to_owned()),
            to_model: response.model_context,
            to_user: response.user_message,
            explanation: call.into_explanation(),
        }
    };
    list_event_hooks(&payload.event)
        .iter()
        .map(replay_hook)
        .collect()
}

fn list_event_hooks(event: &HookEvent) -> &'static [Hook] {
    match event {
        HookEvent::SessionStart(_) | HookEvent::SubagentStart => &[Hook::SessionStart],
        HookEvent::BeforeTool(_) => &[Hook::ScopeGuard, Hook::ReviewGate],
        HookEvent::AfterTool(_) | HookEvent::ConfigChange { .. } => &[Hook::ScopeGuard],
        HookEvent::Stop { .. } => &[Hook::StopGate, Hook::TranscriptSaver, Hook::TokenCollector],
        HookEvent::PreCompact => &[Hook::TranscriptSaver],
        HookEvent::TurnAborted | HookEvent::SessionEnd { .. } => {
            &[Hook::TranscriptSaver, Hook::TokenCollector]
        }
        HookEvent::Other => &[],
    }
}

fn get_handler(hook: Hook, scope_guard: EventHandler) -> EventHandler {
    match hook {
        Hook::ScopeGuard => scope_guard,
        Hook::SessionStart => session_start::handle_event,
        Hook::StopGate => stop_gate::handle_event,
        Hook::TranscriptSaver => transcript_saver::handle_event,
        Hook::TokenCollector => token_collector::handle_event,
        Hook::ReviewGate => review_gate::handle_event,
    }
}
