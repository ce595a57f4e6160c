//! The task operations of a worker. A worker runs in a different work tree from the one that
//! contains the task's file, so it supplies its own measurements.

use std::path::Path;

use anyhow::Result;

use super::edit::push_unique;
use super::measurement::MAX_CHANGED_FILES;
use super::{Assignment, REPORT_SECTION, Task, TaskId, TaskStatus};
use crate::git::stats::ChangeStats;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet, Transaction};
use crate::project::Project;
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::time::{DateTime, SubsecRound, Utc};

/// A new status, and the data that is added to the task with it.
#[derive(Debug, Default)]
pub(crate) struct WorkerUpdate {
    pub status: TaskStatus,
    pub report: Option<String>,
    pub sessions: Vec<String>,
    pub started_at: Option<DateTime<Utc>>,
    pub hours: Option<f64>,
    pub work: Option<ChangeStats>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// Opens the task whose full id is `id`. Returns `None` if it is archived or deleted.
pub(crate) fn open_task(project: &Project, id: &TaskId) -> Result<Option<RecordDocument<Task>>> {
    open_task_in(
        project,
        &RecordSet::load_unarchived(project, AccessMode::ReadWrite)?,
        id,
    )
}

/// Applies `update` as one step of the undo history. Does nothing if the task is archived or
/// deleted.
pub(crate) fn apply_update(
    project: &Project,
    id: &TaskId,
    update: WorkerUpdate,
    now: DateTime<Utc>,
) -> Result<()> {
    let mut transaction = Transaction::begin(project)?;
    let record_set = RecordSet::load_unarchived(project, AccessMode::ReadWrite)?;
    let Some(mut document) = open_task_in(project, &record_set, id)? else {
        return Ok(());
    };
    if let Some(report) = &update.report {
        document.body.set_section(REPORT_SECTION, report);
    }
    let task = &mut document.record.fields;
    task.status = update.status;
    let timestamp = now.trunc_subsecs(3);
    task.updated_at = Some(timestamp);
    task.completed_at = task.is_done().then_some(timestamp);
    task.started_at = task.started_at.or(update.started_at);
    for session in update.sessions {
        push_unique(&mut task.sessions, session);
    }
    task.actual_hours = add_amounts(task.actual_hours, update.hours);
    let new_unpriced_tokens = if update.cost_usd.is_some() {
        None
    } else {
        update.tokens
    };
    let unpriced_tokens = task
        .count_unpriced_tokens()
        .saturating_add(new_unpriced_tokens.unwrap_or(0));
    task.unpriced_tokens = (unpriced_tokens > 0).then_some(unpriced_tokens);
    task.cost_usd = add_amounts(task.cost_usd, update.cost_usd);
    if let Some(tokens) = update.tokens {
        task.tokens = Some(tokens.saturating_add(task.tokens.unwrap_or(0)));
    }
    // `work` covers the run's whole branch, and is supplied at review and again at merge, so it
    // replaces the stored measurements.
    if let Some(work) = update.work {
        task.lines_added = Some(work.lines_added);
        task.lines_removed = Some(work.lines_removed);
        task.files_changed = work.files.into_iter().take(MAX_CHANGED_FILES).collect();
        task.commits = work.commits.into_iter().map(String::from).collect();
    }
    transaction.save_record(&mut document, &record_set)?;
    transaction.commit(
        &format!("move task {id} to {} for a worker", update.status),
        now,
    )
}

/// Records `assignment`, so that local sessions see the task as assigned and the ledger attributes
/// tokens to it.
pub(crate) fn start_assignment(project: &Project, assignment: Assignment) -> Result<()> {
    ActiveAssignments::update(project, |active| {
        active.start_assignment(assignment);
        Ok(())
    })
}

/// Ends the assignments whose work tree is in or below the directory `tree`.
pub(crate) fn end_assignments(project: &Project, tree: &Path, now: DateTime<Utc>) -> Result<()> {
    ActiveAssignments::update(project, |active| {
        active.end_assignments(now, |assignment| {
            Path::new(&assignment.work_tree).starts_with(tree)
        });
        Ok(())
    })
}

/// Adds hours or dollars, rounded to six decimals. Returns `total` if `increment` is `None`.
fn add_amounts(total: Option<f64>, increment: Option<f64>) -> Option<f64> {
    let Some(increment) = increment else {
        return total;
    };
    let sum = total.unwrap_or(0.0) + increment;
    Some((sum * 1e6).round() / 1e6)
}

fn open_task_in(
    project: &Project,
    record_set: &RecordSet<Task>,
    id: &TaskId,
) -> Result<Option<RecordDocument<Task>>> {
    record_set
        .get(id)
        .map(|record| RecordDocument::open(project, &record.path))
        .transpose()
}
