//! review-gate: shows the agent what a push would send.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use super::HookCall;
use crate::claude::{HookEvent, HookResponse, ToolAction, ToolCall};
use crate::git::Checkout;
use crate::guard::push_review::{self, PendingPush};
use crate::project::Project;
use crate::project::config::review::ReviewMode;
use crate::util::paths;

pub fn handle_event(call: &HookCall) -> Result<HookResponse> {
    let HookEvent::BeforeTool(ToolCall {
        action: ToolAction::Shell {
            dialect, command, ..
        },
        ..
    }) = &call.payload.event
    else {
        call.add_explanation(|| "this call is not a shell command".to_owned());
        return Ok(HookResponse::default());
    };
    let user_home = std::env::home_dir();
    let activity =
        push_review::find_git_activity(*dialect, command, &call.payload.cwd, user_home.as_deref());
    for directory in &activity.commit_directories {
        record_lock_times(call, directory);
    }
    let pushes = activity.pushes;
    if pushes.is_empty() {
        call.add_explanation(|| "this call neither pushes nor opens a pull request".to_owned());
    }
    let respond_to_push = |push: &PendingPush| match evaluate_push(call, push) {
        Err(error) if !push.is_dry_run => Ok(HookResponse::ask_user(format!(
            "vibe-hooks cannot tell what this push would send: {error:#}"
        ))),
        result => result,
    };
    pushes.iter().map(respond_to_push).collect()
}

fn evaluate_push(call: &HookCall, push: &PendingPush) -> Result<HookResponse> {
    let Some(project) = find_repository_project(call, &push.directory) else {
        call.add_explanation(|| {
            format!("{} is in no project's repository", push.directory.display())
        });
        return Ok(HookResponse::default());
    };
    // An unreadable config does not disable the hook. The report lists it as unchecked.
    if !call.is_active_in(&project).unwrap_or(true) {
        return Ok(HookResponse::default());
    }
    call.set_log_project(&project);
    let session = call.payload.session.as_ref();
    let report = push_review::inspect_push(
        &project,
        push,
        session,
        std::env::vars_os(),
        SystemTime::now(),
    )?;
    if report.is_empty_push() && report.deletions.is_empty() && report.secrets.is_empty() {
        call.add_explanation(|| format!("{} already has every commit", report.remote));
        return Ok(HookResponse::default());
    }
    let summary = report.format_summary();
    let concerns = report.format_concerns();
    let with_concerns = |text: String| match &concerns {
        Some(concerns) => format!("{text}\n{concerns}"),
        None => text,
    };
    let is_required = project
        .get_config()
        .is_ok_and(|config| config.review == ReviewMode::Require);
    if push.is_dry_run {
        call.add_explanation(|| "a dry run sends nothing, so it is never held up".to_owned());
    } else if is_required && let Some(reason) = report.explain_missing_review() {
        return Ok(HookResponse::from_denial(with_concerns(format!(
            "{reason}\n{summary}"
        ))));
    } else if report.unknown_content.is_some() {
        let message = with_concerns(summary);
        // The agent can run its own push separately, but not one that is part of a script.
        if push.script.is_none() {
            return Ok(HookResponse::from_denial(message));
        }
        return Ok(HookResponse::ask_user(&message).merge_with(HookResponse::notify_model(message)));
    } else if let Some(concerns) = &concerns {
        return Ok(HookResponse::ask_user(concerns)
            .merge_with(HookResponse::notify_model(with_concerns(summary))));
    } else {
        call.add_explanation(|| "no secret, locked file or transcript would be sent".to_owned());
    }
    Ok(HookResponse::notify_model(with_concerns(summary)))
}

/// Records the start times of the locks that apply to a commit in `directory`.
fn record_lock_times(call: &HookCall, directory: &Path) {
    if !call.is_replay()
        && let Some(project) = find_repository_project(call, directory)
        && call.is_active_in(&project).unwrap_or(false)
    {
        // A failure must not block the commit. scope-guard reports an unreadable phase file, and
        // without the record a lock counts from that file's modification time.
        let _ = push_review::record_lock_times(&project);
    }
}

/// Returns the project whose repository contains `directory`. The session's project may be a
/// subdirectory of that repository.
fn find_repository_project(call: &HookCall, directory: &Path) -> Option<Project> {
    let real_directory = paths::resolve_path(directory);
    let checkout = Checkout::find_containing(&real_directory)?;
    Project::find_containing_resolved(call.config_directory, &real_directory).or_else(|| {
        let project = call.get_project()?;
        (project.checkout() == Some(&checkout)).then(|| project.clone())
    })
}
