//! Shows the agent the notes that refer to a file which it is about to edit.

use anyhow::Result;

use crate::claude::{HookResponse, ToolAction};
use crate::hooks::HookCall;
use crate::memory::notes::{self, NoteReader};
use crate::util::paths;

pub(super) fn collect_note_reminders(call: &HookCall, action: &ToolAction) -> Result<HookResponse> {
    let (Some(file), Some(session)) = (action.get_file_path(), &call.payload.session) else {
        return Ok(HookResponse::default());
    };
    let Some(project) = call.get_project() else {
        return Ok(HookResponse::default());
    };
    // Resolving the path is the costly part, and a project without notes can skip it.
    if !notes::has_notes_directory(project) || !call.is_active_in(project)? {
        return Ok(HookResponse::default());
    }
    let Some(file) = project.to_relative_path(&paths::resolve_path(&call.payload.cwd.join(file)))
    else {
        return Ok(HookResponse::default());
    };
    let agent = call.payload.agent_id.as_deref();
    let texts = notes::take_reminders(
        project,
        &NoteReader { session, agent },
        &file,
        call.get_access_mode(),
    )?;
    Ok(texts.into_iter().map(HookResponse::notify_model).collect())
}
