//! Change detection for a call that may write anything: records the state before the call, and
//! reports the changes after it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{PreToolResult, concurrent_sessions};
use crate::claude::{self, HookResponse, ToolAction, ToolCall};
use crate::guard::change_detection::{
    CallCompletion, CallId, CallStart, ChangeDetector, ChangeReport,
};
use crate::guard::scope::weakening;
use crate::hooks::{HookCall, failure};
use crate::project::{Hook, Project};
use crate::sessions::activity::stat;
use crate::util::{files, paths};

const MAX_SETTINGS_BYTES: u64 = 4 << 20;

pub(super) fn begin_detection(
    call: &HookCall,
    tool_call: &ToolCall,
    result: &PreToolResult,
) -> Result<HookResponse> {
    let mut directories = result.directories.clone();
    let is_background = match &tool_call.action {
        ToolAction::Shell { is_background, .. } => *is_background || result.leaves_process_running,
        ToolAction::Mcp { .. } => false,
        action => {
            // The guard has evaluated one name of the file, but a write affects all its hard links.
            let file = action
                .get_file_path()
                .map(|file| call.payload.cwd.join(file));
            match file {
                Some(file) if stat::has_hard_links(&file) => {
                    directories.push(file.with_file_name(""))
                }
                _ => return Ok(HookResponse::default()),
            }
            false
        }
    };
    let mut projects = Vec::from_iter(call.get_project().map(Cow::Borrowed));
    add_projects(call, &mut projects, &directories);
    // The loop appends the nested projects of each project that it visits.
    let mut index = 0;
    while let Some(project) = projects.get(index) {
        index += 1;
        if !is_detection_enabled(project)? {
            continue;
        }
        let is_guarded = project.get_config()?.hooks.is_enabled(Hook::ScopeGuard);
        if call.is_replay() {
            if is_guarded {
                call.add_explanation(|| {
                    "the locked files would be compared before and after".to_owned()
                });
            }
            break;
        }
        concurrent_sessions::record_session_activity(call, project)?;
        let call_start = CallStart {
            call: get_call_id(call, tool_call),
            client_pid: claude::env::get_client_pid(),
            prompt: call.payload.prompt_id.clone(),
            is_in_subagent: call.payload.agent_id.is_some(),
            is_background,
            approvals: result.approvals.clone(),
            is_guarded,
        };
        let nested_roots =
            ChangeDetector::from_project(project).begin_call(call_start, &result.prediction)?;
        add_projects(call, &mut projects, &nested_roots);
    }
    Ok(HookResponse::default())
}

/// Adds the projects that own `directories` to `projects`, unless they are already present.
fn add_projects(call: &HookCall, projects: &mut Vec<Cow<Project>>, directories: &[PathBuf]) {
    for directory in directories {
        let is_listed = |root: &Path| {
            projects
                .iter()
                .any(|listed_project| listed_project.root() == root)
        };
        if *directory != call.payload.cwd
            && !is_listed(directory)
            && let Some(project) = Project::find_containing(call.config_directory, directory)
            && !is_listed(project.root())
        {
            projects.push(Cow::Owned(project));
        }
    }
}

/// Reports the changes in every work tree where the call was opened. This consults neither the
/// config nor the phase file, because the call may have changed them.
pub(super) fn finish_detection(call: &HookCall, tool_call: &ToolCall) -> Result<HookResponse> {
    if call.is_replay() {
        call.add_explanation(|| "only a live call has an earlier state to compare with".to_owned());
        return Ok(HookResponse::default());
    }
    if let Some(file) = tool_call.action.get_file_path() {
        record_file_edit(call, file, tool_call.original_content.as_deref())?;
    }
    let id = get_call_id(call, tool_call);
    let completion = CallCompletion {
        duration: tool_call.duration,
        is_in_background: tool_call.background_task_id.is_some(),
    };
    let mut combined = ChangeReport::default();
    let mut warnings = HookResponse::default();
    for detector in ChangeDetector::list_visited(call.config_directory, id.session.as_ref())? {
        let result = detector.end_call(&id, completion).and_then(|report| {
            let Some(mut report) = report.filter(|report| !report.changes.is_empty()) else {
                return Ok(());
            };
            call.set_log_project(detector.get_project());
            let record_result = record_weakened_settings(&detector, &report);
            report.qualify_paths(detector.root(), find_current_root(call, &detector));
            combined.changes.append(&mut report.changes);
            record_result
        });
        if let Err(error) = result {
            warnings = warnings.merge_with(failure::create_warning(call.hook, &error));
        }
    }
    let response = HookResponse {
        decision: None,
        model_context: combined.format_for_model(),
        user_message: combined.format_for_user(),
    };
    Ok(response.merge_with(warnings))
}

/// Returns the root to which the paths in messages are relative. The call may have deleted the
/// phase file that made the root of `detector` a project.
fn find_current_root<'a>(call: &'a HookCall, detector: &'a ChangeDetector) -> &'a Path {
    match call.get_project() {
        Some(project) => project.root(),
        None if paths::resolve_path(&call.payload.cwd).starts_with(detector.root()) => {
            detector.root()
        }
        None => &call.payload.cwd,
    }
}

/// Records the client settings that the call weakened, so that they are rejected when the client
/// loads them.
fn record_weakened_settings(detector: &ChangeDetector, report: &ChangeReport) -> Result<()> {
    let weakenings = report
        .changes
        .iter()
        .filter(|change| change.is_violation() && change.weakens_rules);
    for change in weakenings.filter(|change| change.path.ends_with(".json")) {
        let file = detector.get_project().root().join(&change.path);
        let text = files::read_text(&file, MAX_SETTINGS_BYTES)?.unwrap_or_default();
        weakening::record_unapproved_change(detector.get_project(), &file, &text)?;
    }
    Ok(())
}

fn record_file_edit(call: &HookCall, file: &Path, original_content: Option<&str>) -> Result<()> {
    let file = paths::resolve_path(&call.payload.cwd.join(file));
    match Project::find_containing_resolved(call.config_directory, file.parent().unwrap_or(&file)) {
        Some(project) if is_detection_enabled(&project)? => {
            concurrent_sessions::record_session_activity(call, &project)?;
            let detector = ChangeDetector::from_project(&project);
            let session = call.payload.session.as_ref();
            detector.record_edit(session, &file)?;
            match session.zip(original_content) {
                Some((session, original)) => detector.record_own_edit(session, &file, original),
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

/// Returns `true` if scope-guard or stop-gate is enabled. stop-gate needs to know when a session
/// changed files, even if the guard is disabled.
fn is_detection_enabled(project: &Project) -> Result<bool> {
    if project.is_paused() {
        return Ok(false);
    }
    let hooks = &project.get_config()?.hooks;
    Ok(hooks.is_enabled(Hook::ScopeGuard) || hooks.is_enabled(Hook::StopGate))
}

fn get_call_id(call: &HookCall, tool_call: &ToolCall) -> CallId {
    CallId {
        session: call.payload.session.clone(),
        id: tool_call.id.clone().unwrap_or_default(),
    }
}
