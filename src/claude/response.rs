//! The response of a hook. It cannot express `allow`, which would skip the user's own permission
//! prompt, and never contains `null`, which would make the client discard the response.

use serde::Serialize;

use super::{SKILL_COMMAND_EVENT, notification};

/// A hook's response. The default produces no output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookResponse {
    pub decision: Option<HookDecision>,
    /// Context for the model. At Stop it costs one more model turn.
    pub model_context: Option<String>,
    /// A message that only the user sees. It costs no turn.
    pub user_message: Option<String>,
}

/// A decision with its reason, ordered from weakest to strongest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HookDecision {
    /// Before a tool call: the user decides.
    Ask(String),
    /// Denies a tool call, blocks the end of the turn at Stop, or rejects a settings change.
    Deny(String),
}

impl HookResponse {
    pub(crate) fn ask_user(reason: impl Into<String>) -> Self {
        Self::from_decision(HookDecision::Ask(reason.into()))
    }

    pub(crate) fn from_denial(reason: impl Into<String>) -> Self {
        Self::from_decision(HookDecision::Deny(reason.into()))
    }

    pub(crate) fn notify_model(text: impl Into<String>) -> Self {
        Self {
            model_context: Some(text.into()),
            ..Self::default()
        }
    }

    pub(crate) fn notify_user(text: impl Into<String>) -> Self {
        Self {
            user_message: Some(text.into()),
            ..Self::default()
        }
    }

    fn from_decision(decision: HookDecision) -> Self {
        Self {
            decision: Some(decision),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Merges `other` into this response. The stronger decision wins, and texts are joined.
    #[must_use]
    pub(crate) fn merge_with(self, other: Self) -> Self {
        use HookDecision::{Ask, Deny};
        let join = |first: String, second: String| format!("{first}\n{second}");
        let decision = [self.decision, other.decision].into_iter().flatten();
        Self {
            decision: decision.reduce(|first, second| match (first, second) {
                (Ask(first_reason), Ask(second_reason)) => Ask(join(first_reason, second_reason)),
                (Deny(first_reason), Deny(second_reason)) => {
                    Deny(join(first_reason, second_reason))
                }
                (Deny(reason), Ask(_)) | (Ask(_), Deny(reason)) => Deny(reason),
            }),
            model_context: self
                .model_context
                .into_iter()
                .chain(other.model_context)
                .reduce(join),
            user_message: self
                .user_message
                .into_iter()
                .chain(other.user_message)
                .reduce(join),
        }
    }

    /// Returns `true` if the client discards `user_message` at the event `event_name`.
    pub(crate) fn is_message_discarded_at(event_name: &str) -> bool {
        matches!(
            event_name,
            "ConfigChange" | "Interrupt" | "PreCompact" | "SessionEnd" | "StopFailure"
        )
    }

    /// Serializes the response for the event `event_name`. Returns `None` for an empty response.
    pub(crate) fn to_json(&self, event_name: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut output = RawHookOutput {
            system_message: self.user_message.as_deref(),
            ..RawHookOutput::default()
        };
        if Self::is_message_discarded_at(event_name) {
            let message = self.user_message.as_deref();
            output.terminal_sequence = message.map(notification::format_terminal_sequence);
        }
        let mut specific_output = RawHookSpecificOutput {
            hook_event_name: event_name,
            additional_context: self.model_context.as_deref(),
            ..RawHookSpecificOutput::default()
        };
        match &self.decision {
            Some(decision) if matches!(event_name, "PreToolUse" | SKILL_COMMAND_EVENT) => {
                specific_output.permission_decision = Some(match decision {
                    HookDecision::Ask(_) => "ask",
                    HookDecision::Deny(_) => "deny",
                });
                specific_output.permission_decision_reason = Some(decision.get_reason());
            }
            Some(decision) => {
                output.decision = Some("block");
                output.reason = Some(decision.get_reason());
            }
            None => {}
        }
        if specific_output.permission_decision.is_some()
            || specific_output.additional_context.is_some()
        {
            output.hook_specific_output = Some(specific_output);
        }
        Some(serde_json::to_string(&output).expect("a struct of strings serializes"))
    }
}

impl FromIterator<HookResponse> for HookResponse {
    fn from_iter<I: IntoIterator<Item = HookResponse>>(responses: I) -> Self {
        responses
            .into_iter()
            .fold(Self::default(), Self::merge_with)
    }
}

impl HookDecision {
    pub fn get_reason(&self) -> &str {
        let (Self::Ask(reason) | Self::Deny(reason)) = self;
        reason
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct RawHookOutput<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terminal_sequence: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<RawHookSpecificOutput<'a>>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct RawHookSpecificOutput<'a> {
    hook_event_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<&'a str>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_denial_over_ask_and_formats_per_event() {
        let response = HookResponse::ask_user("sure?").merge_with(HookResponse::from_denial("no"));
        assert_eq!(
            response.to_json("PreToolUse").unwrap(),
            r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}}"#
        );
        assert_eq!(
            response.to_json("Stop").unwrap(),
            r#"{"decision":"block","reason":"no"}"#
        );
    }

    #[test]
    fn serializes_empty_response_as_none() {
        assert_eq!(HookResponse::default().to_json("Stop"), None);
    }
}
