//! Summarizes a project: its phase, locks and tasks, and the state of the hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::install::{InstallTarget, list_upgrade_steps};
use crate::claude::ConfigDirectory;
use crate::claude::hook_registration::{Registration, list_registrations};
use crate::claude::settings::{HookRestriction, SettingsScope};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::checks::UnverifiedReason;
use crate::guard::concurrent_sessions::{self, SessionChanges};
use crate::guard::scope::ScopeOverride;
use crate::guard::{checks, scope};
use crate::memory::records::AccessMode;
use crate::memory::tasks::{self, TaskRef, UnfinishedTask};
use crate::phase::Phase;
use crate::planning::phase_transition::{self, PhaseGoal};
use crate::project::{Config, Hook, Project};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

#[derive(Debug, Serialize)]
pub(crate) struct ProjectStatus {
    pub project: Option<PathBuf>,
    #[serde(rename = "paused")]
    pub is_paused: bool,
    pub phase: Option<PhaseStatus>,
    #[serde(rename = "lifted")]
    pub overrides: Vec<ScopeOverride>,
    /// The files with violations that are neither restored nor accepted.
    #[serde(rename = "breaches")]
    pub violations: BTreeSet<String>,
    pub tasks: Option<TaskOverview>,
    /// The live sessions in this work tree.
    pub sessions: Vec<SessionChanges>,
    /// The scopes whose settings register any hook.
    #[serde(rename = "installed")]
    pub installed_scopes: Vec<SettingsScope>,
    pub hooks: Vec<HookStatus>,
    /// A message for each item that could not be read or needs attention.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct PhaseStatus {
    pub name: Option<String>,
    pub scope: Option<String>,
    #[serde(rename = "done")]
    pub done_count: usize,
    /// The done-when items that are unchecked, or whose check has not passed.
    #[serde(rename = "open")]
    pub open_items: Vec<String>,
    pub locks: Vec<String>,
    pub not_enforced: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct TaskOverview {
    /// The tasks in progress or in review.
    #[serde(rename = "under_way")]
    pub active: Vec<TaskRef>,
    #[serde(rename = "ready")]
    pub ready_count: usize,
    #[serde(rename = "waiting")]
    pub waiting_count: usize,
    #[serde(rename = "backlog")]
    pub backlog_count: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct HookStatus {
    pub name: Hook,
    pub state: HookState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HookState {
    #[strum(to_string = "on")]
    On,
    #[strum(to_string = "off in config")]
    Off,
    #[strum(to_string = "paused")]
    Paused,
    #[strum(to_string = "stopped by disableAllHooks")]
    Disabled,
    #[strum(to_string = "stopped by managed settings")]
    Restricted,
    #[strum(to_string = "not installed")]
    NotInstalled,
}

/// Returns the status in `cwd`. An unreadable file causes a warning and omits only its own section.
pub(crate) fn get_project_status(
    config_directory: &ConfigDirectory,
    cwd: &Path,
    now: DateTime<Utc>,
) -> ProjectStatus {
    let project = Project::find_containing(config_directory, cwd);
    let project = project.as_ref();
    let mut warnings = list_upgrade_steps(config_directory, cwd);
    let config = Config::load(
        config_directory,
        project.map(Project::get_config_file).as_deref(),
    );
    let config = unwrap_or_warn(config, &mut warnings).unwrap_or_default();
    warnings.extend_from_slice(&config.ignored_key_warnings);

    // Errors here come from the config or the phase file, which are reported separately.
    let untrusted = project
        .and_then(|project| checks::list_untrusted_requests(project).ok())
        .unwrap_or_default();
    warnings.extend(checks::format_trust_advice(&untrusted));
    let phase = project.and_then(|project| load_phase_status(project, &mut warnings));
    let overrides = project.and_then(|project| {
        unwrap_or_warn(ScopeOverride::load_all(project, now.into()), &mut warnings)
    });
    let violations = project.and_then(|project| {
        unwrap_or_warn(
            ChangeDetector::from_project(project).list_violated_paths(),
            &mut warnings,
        )
    });

    let tasks = project
        .and_then(|project| unwrap_or_warn(build_task_overview(project, now), &mut warnings));
    let sessions = project.and_then(|project| {
        unwrap_or_warn(
            concurrent_sessions::list_session_changes(project),
            &mut warnings,
        )
    });

    let location = InstallTarget::new(config_directory, cwd, SettingsScope::User);
    let registered = list_registrations_by_scope(&location);
    let is_paused = project.is_some_and(Project::is_paused);
    let restriction = location.find_restriction();
    let get_hook_status = |&name: &Hook| {
        let mut registrations = registered.iter().flat_map(|(_, hooks)| hooks);
        let state = if registrations.any(|registration| registration.hook == name) {
            get_installed_state(name, restriction.as_ref(), is_paused, &config)
        } else {
            HookState::NotInstalled
        };
        HookStatus { name, state }
    };
    ProjectStatus {
        project: project.map(|project| project.root().to_owned()),
        is_paused,
        phase,
        overrides: overrides.unwrap_or_default(),
        violations: violations.unwrap_or_default(),
        tasks,
        sessions: sessions.unwrap_or_default(),
        installed_scopes: registered.iter().map(|(scope, _)| *scope).collect(),
        hooks: Hook::ALL.iter().map(get_hook_status).collect(),
        warnings,
    }
}

/// Returns the registered hooks of each scope that has any.
fn list_registrations_by_scope(
    location: &InstallTarget,
) -> Vec<(SettingsScope, BTreeSet<Registration>)> {
    let mut registered = Vec::new();
    for target in location.iter_scopes() {
        if let Some(hooks) = target.query_settings(list_registrations)
            && !hooks.is_empty()
        {
            registered.push((target.scope, hooks));
        }
    }
    registered
}

/// Returns the state of `hook`, which is registered in at least one scope.
fn get_installed_state(
    hook: Hook,
    restriction: Option<&HookRestriction>,
    is_paused: bool,
    config: &Config,
) -> HookState {
    match restriction {
        Some(restriction) if restriction.is_managed => HookState::Restricted,
        Some(_) => HookState::Disabled,
        None if is_paused => HookState::Paused,
        None if config.hooks.is_enabled(hook) => HookState::On,
        None => HookState::Off,
    }
}

/// Returns `None` if `project` has no phase file, or after adding the error to `warnings`.
fn load_phase_status(project: &Project, warnings: &mut Vec<String>) -> Option<PhaseStatus> {
    project.phase_file()?;
    let phase = unwrap_or_warn(Phase::load(project), warnings)?;
    warnings.extend(phase.get_warning());
    let goals = phase_transition::evaluate_goals(project, &phase.done_when);
    let goals = unwrap_or_warn(goals, warnings)?;
    warnings.extend(advise_on_pending_checks(&goals));
    Some(build_phase_status(project, phase, &goals))
}

/// Returns advice for the checked items whose check has never run, if there are any.
fn advise_on_pending_checks(goals: &[PhaseGoal]) -> Option<String> {
    let pending_items: Vec<_> = goals
        .iter()
        .filter(|goal| goal.unproven == Some(UnverifiedReason::NotRun))
        .map(|goal| &goal.item.text)
        .collect();
    if pending_items.is_empty() {
        return None;
    }
    let items = text::format_list(&pending_items, 3);
    Some(format!(
        "ticked, but open until `vibe-hooks phase check` has run the check: {items}"
    ))
}

fn build_phase_status(project: &Project, phase: Phase, goals: &[PhaseGoal]) -> PhaseStatus {
    let (done, open): (Vec<_>, Vec<_>) = goals.iter().partition(|goal| goal.is_done);
    let enforced = scope::list_enforcement_flags(project, &phase, false);
    let list_entries = |expected: bool| {
        let entries = phase.entries.iter().zip(&enforced);
        let entries = entries.filter(|(_, is_enforced)| **is_enforced == expected);
        entries.map(|(entry, _)| entry.text.clone()).collect()
    };
    PhaseStatus {
        done_count: done.len(),
        open_items: open.iter().map(|goal| goal.item.text.clone()).collect(),
        locks: list_entries(true),
        not_enforced: list_entries(false),
        name: phase.name,
        scope: phase.scope,
    }
}

fn build_task_overview(project: &Project, now: DateTime<Utc>) -> Result<TaskOverview> {
    let summary = tasks::summarize_tasks(project, now, 0, AccessMode::ReadOnly)?;
    let to_task_ref = |UnfinishedTask {
                           id, title, status, ..
                       }| TaskRef { id, title, status };
    Ok(TaskOverview {
        active: summary.unfinished.into_iter().map(to_task_ref).collect(),
        ready_count: summary.ready_count,
        waiting_count: summary.waiting_count,
        backlog_count: summary.backlog_count,
    })
}

fn unwrap_or_warn<T>(result: Result<T>, warnings: &mut Vec<String>) -> Option<T> {
    result
        .map_err(|error| warnings.push(format!("{error:#}")))
        .ok()
}
