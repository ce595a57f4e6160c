//! Handles a change to the client's settings. The user may change them, so a change is rejected
//! only if it is known to come from an unapproved call.

use std::path::Path;

use anyhow::Result;

use crate::claude::{self, HookResponse};
use crate::guard::scope::weakening;
use crate::hooks::HookCall;

pub(super) fn handle_config_change(call: &HookCall, file: Option<&Path>) -> Result<HookResponse> {
    let is_settings = |file: &&Path| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    };
    let Some(project) = call.get_active_project()? else {
        return Ok(HookResponse::default());
    };
    let Some(file) = file.filter(is_settings) else {
        return Ok(HookResponse::default());
    };
    let name = file.display();
    let file = call.payload.cwd.join(file);
    if weakening::has_unapproved_change(project, &file)? {
        let reason = format!(
            "vibe-hooks: the agent changed {name} in a way that stops the hooks, without your \
             approval. This session ignores the change, but it is still in the file."
        );
        return Ok(HookResponse::from_denial(&reason).merge_with(HookResponse::notify_user(reason)));
    }
    // A client runs this hook only if the hooks are registered.
    let was_registered = claude::env::get_client_pid().is_some();
    let Some(description) = weakening::find_disabling_reason(project, &file, was_registered) else {
        call.add_explanation(|| format!("{name} leaves the hooks on"));
        return Ok(HookResponse::default());
    };
    Ok(HookResponse::notify_user(format!(
        "vibe-hooks: the change to {name} {description}. Locks are no longer enforced; \
         `vibe-hooks doctor` says how to switch them back on."
    )))
}
