//! session-start: briefs the agent, and gives each subagent the locks.

use std::path::Path;

use anyhow::Result;

use super::HookCall;
use crate::claude::{self, HookEvent, HookResponse, SessionId, StartSource};
use crate::git::Checkout;
use crate::hooks::briefing::{self, BriefingKind, BriefingRequest};
use crate::memory::tasks;
use crate::project::{self, Project};
use crate::sessions::{registry, transcripts, usage};
use crate::util::time::{DateTime, Utc};
use crate::util::{paths, text};

pub fn handle_event(call: &HookCall) -> Result<HookResponse> {
    let source = match call.payload.event {
        HookEvent::SessionStart(source) => Some(source),
        HookEvent::SubagentStart => None,
        _ => return Ok(HookResponse::default()),
    };
    if source.is_some() && !call.is_replay() {
        reconcile_missing_rules(call)?;
    }
    // An unreadable config must not prevent the scope briefing.
    let (project, mut failures) = match call.get_active_project() {
        Ok(project) => (project, Vec::new()),
        Err(error) => (call.get_project(), vec![error]),
    };
    let Some(project) = project else {
        return Ok(HookResponse::default());
    };
    let now = Utc::now();
    if let Some(source) = source
        && !call.is_replay()
    {
        failures.extend(record_session_start(call, project, source, now));
    }
    let kind = match source {
        Some(StartSource::Startup | StartSource::Clear) => BriefingKind::Start,
        Some(StartSource::Resume | StartSource::Fork | StartSource::Compact) => {
            BriefingKind::Refresher
        }
        None => BriefingKind::Subagent,
    };
    let briefing = briefing::build_briefing(&BriefingRequest {
        project,
        session: call.payload.session.as_ref(),
        kind,
        now,
        access: call.get_access_mode(),
    });
    call.add_explanation(|| {
        let description = match kind {
            BriefingKind::Start => "a new conversation gets the full briefing",
            BriefingKind::Refresher => "a conversation that goes on gets a refresher",
            BriefingKind::Subagent => "a subagent gets the locks",
        };
        format!(
            "{description}: {} characters",
            briefing.text.chars().count()
        )
    });

    let is_new_to_user = source.is_some_and(|start_source| start_source != StartSource::Compact);
    let summary = if is_new_to_user {
        briefing.summary
    } else {
        None
    };
    let failures = failures.iter().map(|error| format!("{error:#}"));
    let notices = failures.chain(briefing.notices);
    Ok(HookResponse {
        decision: None,
        model_context: Some(briefing.text).filter(|text| !text.is_empty()),
        user_message: format_user_message(summary, notices),
    })
}

/// Returns `summary` followed by one line per distinct notice, or `None` if there is neither.
fn format_user_message(
    summary: Option<String>,
    notices: impl Iterator<Item = String>,
) -> Option<String> {
    let mut lines = Vec::from_iter(summary);
    for notice in notices {
        let notice = text::to_single_line(&notice);
        let line = format!("vibe-hooks: {}", text::truncate_with_ellipsis(&notice, 400));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Records the session's start in each store that tracks sessions. Returns the errors.
fn record_session_start(
    call: &HookCall,
    project: &Project,
    source: StartSource,
    now: DateTime<Utc>,
) -> Vec<anyhow::Error> {
    let mut outcomes = vec![
        project::registry::register_project(project),
        usage::record_phase_change(project),
    ];
    if let Some(session) = &call.payload.session {
        let pid = claude::env::get_client_pid();
        outcomes.push(registry::register_session(
            project,
            session,
            pid,
            source,
            now.into(),
        ));
        outcomes
            .extend(pid.map(|pid| tasks::record_session_start(project, session, pid, source, now)));
        if let Some(transcript) = &call.payload.transcript {
            outcomes.push(register_transcript(call, session, transcript, pid));
        }
    }
    outcomes.into_iter().filter_map(Result::err).collect()
}

/// Registers the session with the project that saves it, which a `cd` does not change.
fn register_transcript(
    call: &HookCall,
    session: &SessionId,
    transcript: &Path,
    client_pid: Option<u32>,
) -> Result<()> {
    match call.locate_session(transcript).find_owner()? {
        Some(owner) => transcripts::register_live_session(&owner, session, transcript, client_pid),
        None => Ok(()),
    }
}

/// Updates the last known rules of a repository whose work tree has no project.
fn reconcile_missing_rules(call: &HookCall) -> Result<()> {
    let directory = paths::resolve_path(&call.payload.cwd);
    if Project::find_containing_resolved(call.config_directory, &directory).is_some() {
        return Ok(());
    }
    let Some(checkout) = Checkout::find_containing(&directory) else {
        return Ok(());
    };
    let ancestors = directory.ancestors();
    for root in ancestors.take_while(|root| root.starts_with(&checkout.root)) {
        Project::from_root(call.config_directory, root).reconcile_missing_rules()?;
    }
    Ok(())
}
