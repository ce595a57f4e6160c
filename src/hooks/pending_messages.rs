//! Messages for the user from events at which the client discards them. They are stored until the
//! next SessionStart or Stop in the project.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::HookCall;
use crate::claude::{HookEvent, HookResponse};
use crate::project::{Hook, Project};
use crate::util::state_file::{self, StoredState};

const MAX_MESSAGES: usize = 10;

#[derive(Default, Serialize, Deserialize)]
struct PendingMessages(Vec<String>);

impl StoredState for PendingMessages {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Stores the message of `response` if the client discards it at this event.
pub(super) fn store_if_discarded(
    call: &HookCall,
    project: &Project,
    response: &HookResponse,
) -> Result<()> {
    let event_name = &call.payload.event_name;
    let Some(message) = &response.user_message else {
        return Ok(());
    };
    // An accepted change that stops the hooks could only be reported once they run again.
    let is_accepted_change =
        matches!(call.payload.event, HookEvent::ConfigChange { .. }) && response.decision.is_none();
    if is_accepted_change || !HookResponse::is_message_discarded_at(event_name) {
        return Ok(());
    }
    let message = format!("At an earlier {event_name}: {message}");
    state_file::update_state(
        &get_messages_path(project),
        |pending: &mut PendingMessages| {
            if !pending.0.contains(&message) && pending.0.len() < MAX_MESSAGES {
                pending.0.push(message);
            }
            Ok(())
        },
    )
}

/// Removes the stored messages and returns them as a response, if this call can show them.
pub(super) fn take_messages(call: &HookCall) -> Result<HookResponse> {
    let is_visible = matches!(
        (call.hook, &call.payload.event),
        (Hook::SessionStart, HookEvent::SessionStart(_)) | (Hook::StopGate, HookEvent::Stop { .. })
    );
    if !is_visible {
        return Ok(HookResponse::default());
    }
    let Some(project) = call.get_project() else {
        return Ok(HookResponse::default());
    };
    let file = get_messages_path(project);
    let PendingMessages(messages) = state_file::load_state(&file)?;
    if messages.is_empty() || project.is_paused() {
        return Ok(HookResponse::default());
    }
    state_file::update_state(&file, |pending: &mut PendingMessages| {
        Ok(pending.0.drain(..).map(HookResponse::notify_user).collect())
    })
}

fn get_messages_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("pending-messages.json")
}
