//! stop-gate: blocks the end of a turn for a violation or a failing check, and reports open tasks
//! to the user.

use std::time::SystemTime;

use anyhow::Result;

use super::{HookCall, duplicate, failure};
use crate::claude::{BackgroundTask, HookEvent, HookResponse};
use crate::guard::change_detection::{ChangeDetector, ChangeReport, DetectedChange};
use crate::guard::checks::stop::{StopFinding, StopGate};
use crate::memory::tasks;
use crate::project::{Hook, Project};
use crate::sessions::activity::ActivityLog;
use crate::util::text;

const MAX_LISTED_TASKS: usize = 5;

pub fn handle_event(call: &HookCall) -> Result<HookResponse> {
    let HookEvent::Stop {
        background_tasks, ..
    } = &call.payload.event
    else {
        return Ok(HookResponse::default());
    };
    let session = call.payload.session.as_ref();
    let detectors = match session {
        Some(_) => ChangeDetector::list_visited(call.config_directory, session)?,
        None => Vec::new(),
    };
    // A violation may have deleted the phase file, so that the project is no longer found.
    let find_violated_detector = || {
        detectors.iter().find(|detector| {
            session.is_some_and(|session| {
                detector
                    .list_violations(session)
                    .is_ok_and(|violations| !violations.is_empty())
            })
        })
    };
    let Some(project) = call
        .get_project()
        .or_else(|| Some(find_violated_detector()?.get_project()))
    else {
        call.add_explanation(|| format!("{} is in no project", call.payload.cwd.display()));
        return Ok(HookResponse::default());
    };
    call.set_log_project(project);
    let is_enabled = call.is_active_in(project);
    // A violation cannot bypass the gate by disabling it or by breaking its config.
    let reports_only_weakenings = !matches!(is_enabled, Ok(true));
    if reports_only_weakenings && (project.is_paused() || find_violated_detector().is_none()) {
        return is_enabled.map(|_| HookResponse::default());
    }
    let _lock = if call.is_replay() {
        None
    } else {
        let Some(lock) = StopGate::try_lock(project, session)? else {
            return Ok(HookResponse::default());
        };
        Some(lock)
    };
    evaluate_stop(
        call,
        project,
        &detectors,
        background_tasks,
        reports_only_weakenings,
    )
}

/// Decides whether the turn may end. With `reports_only_weakenings`, the gate is disabled and blocks
/// only for a violation that weakened the rules.
fn evaluate_stop(
    call: &HookCall,
    project: &Project,
    detectors: &[ChangeDetector],
    background_tasks: &[BackgroundTask],
    reports_only_weakenings: bool,
) -> Result<HookResponse> {
    let mut gate = StopGate::load(project, call.payload.session.as_ref())?;
    let mut response = HookResponse::default();
    let (mut violations, other_changes): (Vec<_>, _) =
        collect_changes(call, project, detectors, !background_tasks.is_empty())?
            .into_iter()
            .partition(DetectedChange::is_violation);
    violations.retain(|violation| violation.weakens_rules || !reports_only_weakenings);
    response.user_message = ChangeReport {
        changes: other_changes,
    }
    .format_for_user();
    let mut findings = Vec::from_iter(StopFinding::from_violations(violations));
    let has_running_agents = background_tasks.iter().any(BackgroundTask::is_agent);
    if gate.defer_checks(has_running_agents, SystemTime::now()) {
        call.add_explanation(|| {
            "a subagent or workflow is still running, so the checks wait".to_owned()
        });
    } else if !reports_only_weakenings {
        match run_due_checks(call, &mut gate) {
            Ok(failures) => findings.extend(failures),
            Err(error) => {
                response = response.merge_with(failure::create_warning(call.hook, &error))
            }
        }
    }
    if !findings.is_empty() && detect_duplicate_stop(call, project) {
        return Ok(response);
    }
    let decision = gate.evaluate_findings(findings, call.payload.prompt_id.as_deref());
    response = response.merge_with(
        decision
            .notices
            .into_iter()
            .map(HookResponse::notify_user)
            .collect(),
    );
    if !decision.instructions.is_empty() {
        response = response.merge_with(HookResponse::from_denial(
            decision.instructions.join("\n\n"),
        ));
    }
    if response.decision.is_none() && !reports_only_weakenings {
        let tasks = report_unfinished_tasks(call, project, &mut gate);
        response = response
            .merge_with(tasks.unwrap_or_else(|error| failure::create_warning(call.hook, &error)));
    }
    if !call.is_replay() {
        gate.save()?;
    }
    Ok(response)
}

/// Returns the session's violations and the unreported changes, in every work tree that it has
/// visited.
fn collect_changes(
    call: &HookCall,
    project: &Project,
    detectors: &[ChangeDetector],
    has_background_tasks: bool,
) -> Result<Vec<DetectedChange>> {
    let Some(session) = &call.payload.session else {
        call.add_explanation(|| "without a session id no turn is held".to_owned());
        return Ok(Vec::new());
    };
    let mut changes = Vec::new();
    for detector in detectors {
        let tree_changes = if call.is_replay() {
            detector.list_violations(session)?
        } else {
            detector
                .report_turn(session, has_background_tasks, project.root())?
                .changes
        };
        if !tree_changes.is_empty() && !detector.get_project().is_paused() {
            changes.extend(tree_changes);
        }
    }
    call.add_explanation(|| {
        format!(
            "{} of locked files to answer for",
            text::format_count(changes.len(), "change")
        )
    });
    Ok(changes)
}

fn run_due_checks(call: &HookCall, gate: &mut StopGate) -> Result<Vec<StopFinding>> {
    if !gate.are_checks_due() {
        call.add_explanation(|| "no check is due: the session has written nothing new".to_owned());
        return Ok(Vec::new());
    }
    if call.is_replay() {
        call.add_explanation(|| {
            "trusted checks would run if this session has changed files; a replay runs none"
                .to_owned()
        });
        return Ok(Vec::new());
    }
    gate.run_checks()
}

/// Returns `true` if another installation has already evaluated this stop. The gate would mistake
/// the second delivery for the stop after a block.
fn detect_duplicate_stop(call: &HookCall, project: &Project) -> bool {
    let payload = call.payload;
    let log_length = payload
        .session
        .as_ref()
        .map(|session| ActivityLog::get_log_length(project, session));
    let stop = format!(
        "{:?}",
        (
            &payload.session,
            &payload.prompt_id,
            &payload.event,
            log_length
        )
    );
    !call.is_replay()
        && duplicate::detect_duplicate_delivery(project, Hook::StopGate, stop.as_bytes())
}

fn report_unfinished_tasks(
    call: &HookCall,
    project: &Project,
    gate: &mut StopGate,
) -> Result<HookResponse> {
    let mut tasks = tasks::list_unfinished(project, call.get_access_mode())?;
    // A task that another session has in progress is reported at that session's own stop.
    tasks.retain(|task| task.session.is_none() || task.session == call.payload.session);
    tasks.sort_by(|left, right| left.id.cmp(&right.id));
    let summary: String = tasks
        .iter()
        .map(|task| format!("{} {}\n", task.id, task.status))
        .collect();
    if !gate.update_task_summary(&summary) || tasks.is_empty() {
        call.add_explanation(|| "there is no news of unfinished tasks".to_owned());
        return Ok(HookResponse::default());
    }
    let describe = |task: &tasks::UnfinishedTask| {
        let title = text::to_single_line(&task.title);
        format!(
            "{} \"{}\" ({})",
            task.id,
            text::truncate_with_ellipsis(&title, 60),
            task.status
        )
    };
    let descriptions: Vec<_> = tasks.iter().map(describe).collect();
    Ok(HookResponse::notify_user(format!(
        "{} left open: {}.",
        text::format_count(tasks.len(), "task"),
        text::format_list(&descriptions, MAX_LISTED_TASKS)
    )))
}
