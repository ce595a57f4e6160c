//! Task leases: acquisition, and renewal by heartbeat.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::policy::AttemptPolicy;
use super::queue::{QueueTransaction, TaskQueue};
use super::remote::ConcurrentUpdate;
use super::run::{BRANCH_PREFIX, RunUsage, to_ref_name};
use super::workspace::AttemptWorkspace;
use super::{RunState, TaskRun, status};
use crate::git::CommitId;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet};
use crate::memory::tasks::{Actor, Task, TaskId, TaskStatus, TaskStore, workers};
use crate::project::Project;
use crate::util::time::{DateTime, SubsecRound, TimeDelta, Utc};

const MAX_RECORDED_BRANCHES: usize = 20;
/// The interval at which a worker checks a local queue for cancellation.
const LOCAL_HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
const REMOTE_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(20);

/// A worker's temporary, exclusive claim on a task.
pub(super) struct Lease<'a> {
    pub run: TaskRun,
    pub task: RecordDocument<Task>,
    pub workspace: AttemptWorkspace<'a>,
    /// The tip of the target branch when the lease was acquired.
    pub tip: CommitId,
}

pub(super) enum LeaseResult<'a> {
    Acquired(Box<Lease<'a>>),
    /// No task is available, but a retry is scheduled or another worker may unblock a task.
    Pending,
    QueueEmpty,
}

/// Like [`LeaseResult`], before the lease is acquired.
enum TaskSelection {
    /// The id of the task.
    Available(TaskId),
    Pending,
    QueueEmpty,
}

/// Acquires a lease on the highest-ranked ready task, or on `only_task` if it is set.
pub(super) fn acquire_lease<'a>(
    queue: &'a TaskQueue,
    transaction: &mut QueueTransaction,
    policy: &AttemptPolicy,
    only_task: Option<&TaskId>,
) -> Result<LeaseResult<'a>> {
    let now = Utc::now();
    let project = transaction.get_task_project()?;
    let task_id = match select_task(transaction, &project, only_task, now)? {
        TaskSelection::Available(task_id) => task_id,
        TaskSelection::Pending => return Ok(LeaseResult::Pending),
        TaskSelection::QueueEmpty => return Ok(LeaseResult::QueueEmpty),
    };
    let task = workers::open_task(&project, &task_id)?.context("the task was deleted meanwhile")?;
    let tip = transaction.get_target_tip(&queue.target)?;
    let workspace = AttemptWorkspace::new(queue)?;

    let id = &task.record.id;
    let previous_run = transaction
        .runs
        .get(id)
        .filter(|run| run.state == RunState::Queued);
    let mut run = previous_run.cloned().unwrap_or_default();
    run.should_continue &= run.target == queue.target;
    run.branches
        .drain(..run.branches.len().saturating_sub(MAX_RECORDED_BRANCHES));
    run.branches.push(format!(
        "{BRANCH_PREFIX}{}-{}",
        to_ref_name(id),
        workspace.id
    ));
    run = TaskRun {
        task_id: id.clone(),
        title: task.record.title.clone(),
        state: RunState::Running,
        id: workspace.id.clone(),
        worker: policy.worker.clone(),
        agent: policy.agent.clone(),
        attempt_count: run.attempt_count.saturating_add(1),
        deadline: Some(compute_deadline(policy.settings.lease)),
        target: queue.target.clone(),
        origin: (!transaction.is_shared()).then(|| project.root().to_owned()),
        worktree: None,
        is_failed: false,
        ..run
    };
    run.add_usage(RunUsage {
        started_at: Some(now.trunc_subsecs(3)),
        ..RunUsage::default()
    });
    // With a remote, the status is not updated, to avoid one commit per lease.
    let status = (!transaction.is_shared()).then_some(TaskStatus::InProgress);
    if let Err(error) = transaction.save_run(&mut run, status) {
        if error.is::<ConcurrentUpdate>() {
            workspace.remove_lock_file()?;
        }
        return Err(error);
    }
    Ok(LeaseResult::Acquired(Box::new(Lease {
        run,
        task,
        workspace,
        tip,
    })))
}

fn select_task(
    transaction: &QueueTransaction,
    project: &Project,
    only_task: Option<&TaskId>,
    now: DateTime<Utc>,
) -> Result<TaskSelection> {
    let has_run_in = |state| transaction.runs.values().any(|run| run.state == state);
    let store = TaskStore::new(project, Actor::default(), now);
    let ready = store.recommend_next(usize::MAX)?.value;
    // A task completed manually is done, but the worker's commits for it may be unmerged.
    let tasks = if has_run_in(RunState::Review) {
        Some(RecordSet::<Task>::load_unarchived(
            project,
            AccessMode::ReadWrite,
        )?)
    } else {
        None
    };
    let mut is_pending = only_task.is_none() && has_run_in(RunState::Running);
    for candidate in &ready {
        let task = &candidate.view.task.fields;
        if only_task.is_some_and(|id| *id != task.id)
            || tasks
                .as_ref()
                .is_some_and(|tasks| has_unmerged_dependency(transaction, tasks, task))
        {
            continue;
        }
        let is_available = match transaction.runs.get(&task.id) {
            Some(run) if run.state == RunState::Queued => {
                is_pending = true;
                run.is_due(now)
            }
            Some(run) => run.is_reopened(task, &transaction.queue.target),
            None => true,
        };
        if is_available {
            return Ok(TaskSelection::Available(task.id.clone()));
        }
    }
    Ok(if is_pending {
        TaskSelection::Pending
    } else {
        TaskSelection::QueueEmpty
    })
}

fn has_unmerged_dependency(
    transaction: &QueueTransaction,
    tasks: &RecordSet<Task>,
    task: &Task,
) -> bool {
    task.depends_on.iter().any(|reference| {
        let id = tasks
            .find_record(reference)
            .map_or(reference.as_str(), |dependency| dependency.id.as_str());
        let run = transaction.runs.get(id);
        run.is_some_and(|run| status::is_awaiting_merge(&transaction.queue.project, run))
    })
}

impl Lease<'_> {
    /// Runs `operation` while a thread renews the lease for `duration` at a time. The flag passed
    /// to `operation` is set if the lease is lost.
    pub(crate) fn run_with_heartbeat<T>(
        &self,
        queue: &TaskQueue,
        duration: Duration,
        operation: impl FnOnce(&AtomicBool) -> T,
    ) -> T {
        let is_lost = &AtomicBool::new(false);
        let run = &self.run;
        let max_interval = match queue.remote {
            Some(_) => REMOTE_HEARTBEAT_INTERVAL,
            None => LOCAL_HEARTBEAT_INTERVAL,
        };
        let interval = max_interval.min(duration / 3);
        let (sender, receiver) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    // An unreachable remote does not stop the attempt, because only a
                    // compare-and-swap completes a task.
                    if let Ok(false) =
                        queue.run_transaction(|transaction| renew_lease(transaction, run, duration))
                    {
                        return is_lost.store(true, Ordering::Relaxed);
                    }
                }
            });
            let _sender = sender;
            operation(is_lost)
        })
    }
}

/// Extends the lease to `duration` from now if renewal is due. Returns `false` if the lease was
/// lost.
fn renew_lease(
    transaction: &mut QueueTransaction,
    leased_run: &TaskRun,
    duration: Duration,
) -> Result<bool> {
    let Some(mut run) = transaction
        .runs
        .get(&leased_run.task_id)
        .filter(|run| run.is_leased_by(&leased_run.id))
        .cloned()
    else {
        return Ok(false);
    };
    if run.is_due(compute_deadline(duration / 4 * 3)) {
        run.deadline = Some(compute_deadline(duration));
        transaction.save_run(&mut run, None)?;
    }
    Ok(true)
}

/// Returns the time `duration` from now, capped at one year.
pub(super) fn compute_deadline(duration: Duration) -> DateTime<Utc> {
    let year = TimeDelta::days(365);
    (Utc::now() + TimeDelta::from_std(duration).map_or(year, |delta| delta.min(year)))
        .trunc_subsecs(3)
}
