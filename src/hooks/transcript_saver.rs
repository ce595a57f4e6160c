//! transcript-saver: commits the new part of the transcript after every turn, before compaction and
//! at the end of the session. It is silent unless an error occurs.

use anyhow::Result;

use super::HookCall;
use crate::claude::{self, HookEvent, HookResponse};
use crate::memory::records;
use crate::redact::Redactor;
use crate::sessions::registry;
use crate::sessions::transcripts::{SaveRequest, SessionStore};

pub fn handle_event(call: &HookCall) -> Result<HookResponse> {
    let payload = call.payload;
    let (is_end, last_answer) = match &payload.event {
        HookEvent::Stop { last_message, .. } => (false, last_message.as_deref()),
        HookEvent::PreCompact | HookEvent::TurnAborted => (false, None),
        HookEvent::SessionEnd { .. } => (true, None),
        _ => return Ok(HookResponse::default()),
    };
    // After `/clear`, the client continues as a new session, which inherits this session's changes.
    if matches!(payload.event, HookEvent::SessionEnd { is_clear: false })
        && !call.is_replay()
        && let Some(session) = &payload.session
        && let Some(project) = call.get_project()
    {
        // If this fails, the session expires with its process, which is about to end.
        let _ = registry::unregister_session(project, session);
    }
    let (Some(session), Some(transcript)) = (&payload.session, &payload.transcript) else {
        call.add_explanation(|| "the payload names no session or no transcript".to_owned());
        return Ok(HookResponse::default());
    };
    let transcript = &payload.cwd.join(transcript);
    let location = call.locate_session(transcript);
    let Some(project) = &location.find_owner()? else {
        call.add_explanation(|| format!("{} is in no project", payload.cwd.display()));
        return Ok(HookResponse::default());
    };
    if !call.is_active_in(project)? {
        return Ok(HookResponse::default());
    }
    let redactor = Redactor::for_hook(project, std::env::vars_os())?;
    if call.is_replay() {
        let source = transcript.display();
        let store = project.get_store_directory().display();
        call.add_explanation(|| {
            if transcript.is_file() {
                format!("would redact what is new in {source} and commit it under {store}")
            } else {
                format!("{source} does not exist, so there is nothing to save")
            }
        });
        return Ok(HookResponse::default());
    }
    let save_request = SaveRequest {
        session,
        transcript,
        client_pid: claude::env::get_client_pid(),
        is_end,
        last_answer,
    };
    // The origin may have changed. The backup reports a failure, which must not prevent the save.
    let _ = project.record_identity();
    let store = SessionStore::new(project);
    let notice = store.save_from_hook(&save_request, &redactor, records::take_secret_notice);
    let backup_result = store.back_up_saves();
    let notice = notice?;
    backup_result?;
    location.record_owner(project)?;
    Ok(notice.map(HookResponse::notify_user).unwrap_or_default())
}
