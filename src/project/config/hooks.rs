//! `[hooks]`: a switch for each hook.

use serde::{Deserialize, Serialize};

use crate::project::Hook;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct HooksConfig {
    scope_guard: bool,
    session_start: bool,
    stop_gate: bool,
    transcript_saver: bool,
    token_collector: bool,
    review_gate: bool,
}

impl Default for HooksConfig {
    fn default() -> Self {
        Self {
            scope_guard: true,
            session_start: true,
            stop_gate: true,
            transcript_saver: true,
            token_collector: true,
            review_gate: true,
        }
    }
}

impl HooksConfig {
    pub fn is_enabled(&self, hook: Hook) -> bool {
        match hook {
            Hook::ScopeGuard => self.scope_guard,
            Hook::SessionStart => self.session_start,
            Hook::StopGate => self.stop_gate,
            Hook::TranscriptSaver => self.transcript_saver,
            Hook::TokenCollector => self.token_collector,
            Hook::ReviewGate => self.review_gate,
        }
    }
}
