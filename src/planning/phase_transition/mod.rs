//! Phase transitions: checks whether the current phase is finished, and starts the next.

mod advance;
mod phase_file;
mod phases_file;

use anyhow::Result;
use serde::Serialize;

pub(crate) use advance::{AdvanceOptions, advance_phase};

use crate::guard::checks::{self, CheckOutcome, RerunPolicy, UnverifiedReason};
use crate::memory::records::{AccessMode, RecordSet, WithWarnings};
use crate::memory::tasks::{self, Actor, Task, TaskRef, TaskStatus, TaskStore, TaskView};
use crate::phase::{self, DoneWhenItem, Phase};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};
use crate::util::{files, text};

/// The progress of the current phase.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseProgress {
    pub phase: Option<String>,
    pub scope: Option<String>,
    pub done_when: Vec<PhaseGoal>,
    /// Every task in progress or in review, and this phase's tasks that are still to do.
    pub open_tasks: Vec<TaskRef>,
    #[serde(rename = "done_tasks")]
    pub done_task_count: usize,
    pub warnings: Vec<String>,
}

/// A done-when item with its state. Every report of progress, and the phase transition, takes
/// "done" from here.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseGoal {
    #[serde(flatten)]
    pub item: DoneWhenItem,
    /// The checkbox is checked, and the item's check, if any, is trusted and last passed.
    #[serde(rename = "done")]
    pub is_done: bool,
    /// Why the item is open although its checkbox is checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unproven: Option<UnverifiedReason>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseReadiness {
    #[serde(rename = "ready")]
    pub is_ready: bool,
    /// One message for each condition that keeps the phase open.
    pub issues: Vec<String>,
    pub checks: Vec<CheckOutcome>,
    #[serde(flatten)]
    pub progress: PhaseProgress,
}

/// Returns the state of each of `items` from the recorded results. This runs nothing.
pub(crate) fn evaluate_goals(project: &Project, items: &[DoneWhenItem]) -> Result<Vec<PhaseGoal>> {
    let create_goal = |(item, unproven): (&DoneWhenItem, Option<UnverifiedReason>)| PhaseGoal {
        item: item.clone(),
        is_done: item.is_checked && unproven.is_none(),
        unproven,
    };
    let reasons = checks::find_unverified_items(project, items)?;
    Ok(items.iter().zip(reasons).map(create_goal).collect())
}

/// Reads the state of the phase without running anything.
pub(crate) fn get_progress(project: &Project, now: DateTime<Utc>) -> Result<PhaseProgress> {
    compute_progress(
        project,
        &TaskStore::new(project, Actor::default(), now).list_all()?,
    )
}

/// Like [`get_progress`], for a caller that has already listed every task.
pub(crate) fn compute_progress(
    project: &Project,
    all_tasks: &WithWarnings<Vec<TaskView>>,
) -> Result<PhaseProgress> {
    let phase = Phase::load(project)?;
    let conflict = phase.get_warning();
    let tasks = || all_tasks.value.iter().map(|view| &view.task.fields);
    let is_in_current_phase = |task: &Task| match (&task.phase, &phase.name) {
        (Some(task_phase), Some(current)) => tasks::is_same_phase(task_phase, current),
        (task_phase, current) => task_phase == current,
    };
    let is_open = |task: &&Task| {
        task.is_active() || (task.status == TaskStatus::Todo && is_in_current_phase(task))
    };
    Ok(PhaseProgress {
        open_tasks: tasks().filter(is_open).map(Task::to_task_ref).collect(),
        done_task_count: tasks()
            .filter(|task| task.is_done() && is_in_current_phase(task))
            .count(),
        warnings: all_tasks.warnings.iter().cloned().chain(conflict).collect(),
        done_when: evaluate_goals(project, &phase.done_when)?,
        phase: phase.name,
        scope: phase.scope,
    })
}

/// Runs the checks and returns whether the phase is finished.
pub(crate) fn check_readiness(project: &Project, now: DateTime<Utc>) -> Result<PhaseReadiness> {
    let checks = checks::run_checks(
        project,
        &checks::list_required_checks(project)?,
        RerunPolicy::Always,
    )?;
    let mut progress = get_progress(project, now)?;
    let locked_changes = checks
        .iter()
        .filter_map(|check| check.locked_changes.clone());
    progress.warnings.extend(locked_changes);
    let mut issues = Vec::new();
    match project.phase_file() {
        Some(file) => {
            let conflict = files::read_conflict_free_text(file, phase::MAX_BYTES).err();
            issues.extend(conflict.map(|error| format!("{error:#}")));
        }
        None => issues.push("there is no phase file; `vibe-hooks init` writes one".to_owned()),
    }
    // An unreadable task may be open.
    let unreadable = RecordSet::<Task>::load_unarchived(project, AccessMode::ReadWrite)?.problems;
    issues.extend(unreadable.iter().map(|problem| problem.message.clone()));
    // An unproven goal is reported through the failure of its check.
    for goal in &progress.done_when {
        if !goal.is_done && goal.unproven.is_none() {
            issues.push(format!("not ticked: {}", goal.item.text));
        }
    }
    issues.extend(checks.iter().filter_map(CheckOutcome::describe_failure));
    issues.extend(
        progress
            .open_tasks
            .iter()
            .map(|task| format!("task {} is open ({}): {}", task.id, task.status, task.title)),
    );
    Ok(PhaseReadiness {
        is_ready: issues.is_empty(),
        issues: issues
            .iter()
            .map(|issue| text::to_single_line(issue))
            .collect(),
        checks,
        progress,
    })
}
