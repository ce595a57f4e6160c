//! token-collector: records the session's usage, and reports when it exceeds a budget.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{HookCall, failure};
use crate::claude::{HookEvent, HookResponse};
use crate::memory::tasks::budget;
use crate::project::{Config, Project};
use crate::sessions::usage;
use crate::util::process;

/// The client gives the hooks at the end of a session about a second and a half.
const CATCH_UP_TIMEOUT: Duration = Duration::from_millis(200);

pub fn handle_event(call: &HookCall) -> Result<HookResponse> {
    if !matches!(
        call.payload.event,
        HookEvent::Stop { .. } | HookEvent::TurnAborted | HookEvent::SessionEnd { .. }
    ) {
        return Ok(HookResponse::default());
    }
    match call.get_project() {
        Some(project) if call.is_active_in(project)? => {
            collect_usage(call, Some(project), project.get_config()?)
        }
        Some(_) => Ok(HookResponse::default()),
        None => {
            // Outside a project a hook is silent. `vibe-hooks usage` reads the same files, so it
            // counts what is missed here or shows the same error.
            let _ = collect_usage_outside_project(call);
            Ok(HookResponse::default())
        }
    }
}

fn collect_usage_outside_project(call: &HookCall) -> Result<()> {
    let config = Config::load(call.config_directory, None)?;
    if config.hooks.is_enabled(call.hook) {
        collect_usage(call, None, &config)?;
    } else {
        call.add_explanation(|| "config switches this hook off".to_owned());
    }
    Ok(())
}

fn collect_usage(
    call: &HookCall,
    project: Option<&Project>,
    config: &Config,
) -> Result<HookResponse> {
    let mut response = HookResponse::default();
    let (Some(session), Some(transcript)) = (&call.payload.session, &call.payload.transcript)
    else {
        call.add_explanation(|| "the payload names no session or no transcript".to_owned());
        return Ok(response);
    };
    if call.is_replay() {
        call.add_explanation(|| {
            format!(
                "would add the new usage in {} to the ledger",
                transcript.display()
            )
        });
        return Ok(response);
    }

    let collection = usage::collect_live(call.config_directory, session, transcript, project)?;
    for problem in &collection.problems {
        response = response.merge_with(failure::create_warning(call.hook, problem));
    }
    if let HookEvent::SessionEnd { .. } = call.payload.event {
        if config.usage.push_after_session {
            start_push().context("cannot start `vibe-hooks usage push`")?;
        }
        usage::backfill_siblings(call.config_directory, transcript, CATCH_UP_TIMEOUT)?;
    } else if matches!(call.payload.event, HookEvent::Stop { .. })
        && let Some(project) = project
    {
        for message in budget::check_budgets(project, session, collection.token_counter)? {
            response =
                response.merge_with(HookResponse::notify_user(format!("vibe-hooks: {message}")));
        }
    }
    Ok(response)
}

/// Starts `vibe-hooks usage push` detached, so that this hook neither waits for the network nor
/// links an HTTP client.
fn start_push() -> Result<()> {
    let name = format!("vibe-hooks{}", env::consts::EXE_SUFFIX);
    let mut command = Command::new(env::current_exe()?.with_file_name(name));
    process::spawn_detached(command.args(["usage", "push"]))?;
    Ok(())
}
