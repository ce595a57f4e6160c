//! The hook front end. Each hook is a function from a [`HookCall`] to a [`HookResponse`].
//! [`run_hook`] reads the payload, prints the response and handles failures for every hook.

pub(crate) mod briefing;
mod call;
mod duplicate;
mod failure;
mod pending_messages;
pub(crate) mod replay;
pub mod review_gate;
pub(crate) mod scope_guard;
pub mod session_start;
pub mod stop_gate;
pub mod token_collector;
pub mod transcript_saver;

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

pub(crate) use call::{HookCall, HookMode};

use crate::claude::{self, ConfigDirectory, HookDecision, HookEvent, HookResponse, Payload};
use crate::guard::hook_log;
use crate::project::{Hook, Project};
use crate::util::text;

/// The logic of one hook. Each executable names its own handler, so that it links no other hook's
/// code.
pub type EventHandler = fn(&HookCall) -> Result<HookResponse>;

/// A headless client denies an approval prompt, unless its host handles permission prompts.
const UNATTENDED_NOTICE: &str = "This session may be unattended. If the call is refused, \
    note what you need for the user and go on with other work.";
const SKILL_COMMAND_NOTICE: &str = "A skill's inline command cannot ask for approval, so it was not \
    run. If it is needed, run it as a tool call, which asks the user.";

/// The exit code with which a SessionEnd hook makes the client show its stderr to the user.
const SHOW_STDERR_EXIT_CODE: u8 = 2;

/// Runs a hook process: reads one payload from stdin, and prints nothing or one JSON object.
pub fn run_hook(hook: Hook, handler: EventHandler) -> ExitCode {
    match process_payload(hook, handler) {
        Ok(exit_code) => exit_code,
        Err(error) => {
            let cause = text::to_single_line(&format!("{error:#}"));
            let _ = writeln!(
                io::stderr(),
                "{hook}: {}",
                text::truncate_with_ellipsis(&cause, 300)
            );
            ExitCode::FAILURE
        }
    }
}

fn process_payload(hook: Hook, handler: EventHandler) -> Result<ExitCode> {
    let mut bytes = Vec::with_capacity(4096);
    let mut stdin = io::stdin().lock().take(claude::MAX_PAYLOAD_BYTES + 1);
    stdin.read_to_end(&mut bytes).context("cannot read stdin")?;
    let config_directory = ConfigDirectory::from_env()?;
    let payload = match Payload::parse(&bytes) {
        Ok(payload) => payload,
        // A failure blocks the call, so it must not apply where the hooks are switched off.
        Err(_) if is_inactive_for(&bytes, &config_directory) => return Ok(ExitCode::SUCCESS),
        Err(error) => return Err(error.context("cannot read the payload")),
    };
    let call = HookCall::new(hook, &payload, &config_directory, HookMode::Live);

    let mut response = record_response(&call, &bytes, build_response(&call, handler));
    // Messages that cannot be removed stay stored, and a later call delivers them.
    response = response.merge_with(pending_messages::take_messages(&call).unwrap_or_default());
    if let Some(json) = response.to_json(&payload.event_name) {
        match writeln!(io::stdout(), "{json}") {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            other => other.context("cannot write the answer")?,
        }
    }
    if matches!(payload.event, HookEvent::SessionEnd { .. })
        && let Some(message) = &response.user_message
    {
        let _ = writeln!(io::stderr(), "{message}");
        return Ok(ExitCode::from(SHOW_STDERR_EXIT_CODE));
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns `true` if the unreadable payload `bytes` comes from outside any project, or from a
/// paused project.
fn is_inactive_for(bytes: &[u8], config_directory: &ConfigDirectory) -> bool {
    let Some(working_directory) = Payload::parse_working_directory(bytes) else {
        return false;
    };
    let directories = std::iter::once(working_directory).chain(claude::env::get_start_directory());
    directories
        .filter_map(|directory| Project::find_containing(config_directory, &directory))
        .all(|project| project.is_paused())
}

/// Logs `response` to the payload `bytes`. Returns a silent response if another installation has
/// just sent it.
fn record_response(call: &HookCall, bytes: &[u8], mut response: HookResponse) -> HookResponse {
    if response.is_empty() {
        return response;
    }
    let Some(project) = call.get_log_project() else {
        return response;
    };
    if response.decision.is_none()
        && duplicate::detect_duplicate_delivery(&project, call.hook, bytes)
    {
        return HookResponse::default();
    }
    if let Err(error) = hook_log::log_response(&project, call.hook, call.payload, bytes, &response)
    {
        response = response.merge_with(failure::create_warning(call.hook, &error));
    }
    // If the disk is the problem, the terminal notification still carries the message.
    let _ = pending_messages::store_if_discarded(call, &project, &response);
    response
}

/// Returns the response for the client: the handler's response, or the response to its failure.
fn build_response(call: &HookCall, handler: EventHandler) -> HookResponse {
    let mut response = failure::run_with_recovery(call, handler);
    for notice in call.take_notices() {
        response = response.merge_with(HookResponse::notify_user(notice));
    }
    if let Some(HookDecision::Ask(reason)) = &mut response.decision {
        let tool_call = call.payload.get_tool_call();
        if claude::env::is_unattended() {
            *reason = format!("{reason}\n{UNATTENDED_NOTICE}");
        } else if tool_call.is_some_and(|tool_call| tool_call.is_skill_command) {
            *reason = format!("{reason}\n{SKILL_COMMAND_NOTICE}");
        }
    }
    response
}
