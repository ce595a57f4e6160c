//! The response of a hook that fails. After a crash the client runs the tool and tells the model
//! nothing, so every error or panic is converted to a response.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Error, Result, anyhow};

use super::{EventHandler, HookCall};
use crate::claude::{HookEvent, HookResponse};
use crate::project::{Hook, PHASE_FILE};
use crate::util::files::{self, UnreadableFile};
use crate::util::paths;

/// Runs `handler`. If it fails, the guard asks the user, and any other hook warns the user.
pub(super) fn run_with_recovery(call: &HookCall, handler: EventHandler) -> HookResponse {
    let error = match panic::catch_unwind(AssertUnwindSafe(|| handler(call))) {
        Ok(Ok(response)) => return response,
        Ok(Err(error)) => error,
        Err(panic) => {
            let owned_message = panic.downcast_ref::<String>().map(String::as_str);
            let message = owned_message.or_else(|| panic.downcast_ref::<&str>().copied());
            anyhow!("internal error: {}", message.unwrap_or("a panic"))
        }
    };
    match &call.payload.event {
        HookEvent::BeforeTool(tool_call) if call.hook == Hook::ScopeGuard => {
            let target = tool_call.action.get_file_path();
            if target.is_some_and(|file| may_fix_error(&call.payload.cwd.join(file), &error)) {
                return create_warning(call.hook, &error);
            }
            HookResponse::ask_user(format!(
                "vibe-hooks cannot tell whether this call is in scope: {error:#}\n\
                 Repair that, or switch the hooks off with `vibe-hooks pause`."
            ))
        }
        _ => create_warning(call.hook, &error),
    }
}

pub(super) fn create_warning(hook: Hook, error: &Error) -> HookResponse {
    HookResponse::notify_user(format!("vibe-hooks {hook}: {error:#}"))
}

/// Converts a disk write error in `result` to a warning. `result` comes from a step that only
/// records an evaluated call. The call must still run, because it may be the call that frees the
/// disk.
pub(super) fn downgrade_write_error(
    hook: Hook,
    result: Result<HookResponse>,
) -> Result<HookResponse> {
    result.or_else(|error| {
        let is_unwritable = files::is_write_denied(&error) || files::is_out_of_space(&error);
        if !is_unwritable || error.is::<UnreadableFile>() {
            return Err(error);
        }
        Ok(create_warning(
            hook,
            &error.context("this call is not watched"),
        ))
    })
}

/// Returns `true` if writing `file` may fix `error`. If `error` names no file, the phase file is
/// assumed to be the cause.
fn may_fix_error(file: &Path, error: &Error) -> bool {
    match error.downcast_ref::<UnreadableFile>() {
        Some(UnreadableFile(unreadable_file)) => {
            paths::resolve_path(unreadable_file) == paths::resolve_path(file)
        }
        None => file.ends_with(PHASE_FILE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::{ConfigDirectory, HookDecision, Payload};
    use crate::hooks::HookMode;

    fn run_panicking_handler(hook: Hook, file: &str) -> HookResponse {
        let json = format!(
            r#"{{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{{"file_path":"{file}"}}}}"#
        );
        let payload = Payload::parse(json.as_bytes()).unwrap();
        let config_directory = ConfigDirectory::new("unused");
        let call = HookCall::new(hook, &payload, &config_directory, HookMode::Live);
        run_with_recovery(&call, |_| panic!("boom"))
    }

    #[test]
    fn asks_with_panic_message_when_guard_panics() {
        let decision = run_panicking_handler(Hook::ScopeGuard, "a.rs").decision;
        std::assert_matches!(decision, Some(HookDecision::Ask(reason)) if reason.contains("boom"));
    }

    #[test]
    fn warns_without_decision_for_other_hooks_and_phase_file_writes() {
        for (hook, file) in [(Hook::ReviewGate, "a.rs"), (Hook::ScopeGuard, PHASE_FILE)] {
            let response = run_panicking_handler(hook, file);
            assert_eq!(response.decision, None);
            assert!(response.user_message.unwrap().contains("boom"));
        }
    }
}
