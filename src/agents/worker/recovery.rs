//! Queue maintenance: recovers the runs of crashed workers, and removes obsolete runs.

use anyhow::Result;

use super::policy::AttemptPolicy;
use super::queue::{QueueTransaction, TaskQueue};
use super::workspace::{self, AttemptWorkspace};
use super::{RunState, TaskRun, outcome};
use crate::memory::records::{AccessMode, RecordSet};
use crate::memory::tasks::Task;
use crate::util::time::Utc;

/// The crash limit per task. A task that reaches it probably causes the crashes.
const MAX_CRASHES: u32 = 10;

/// Commits the changes of crashed workers and releases their tasks. Calls `on_recovered` with each
/// such run.
pub(super) fn recover_abandoned_runs(
    queue: &TaskQueue,
    transaction: &mut QueueTransaction,
    policy: &AttemptPolicy,
    on_recovered: &dyn Fn(&TaskRun),
) -> Result<()> {
    let mut abandoned = AttemptWorkspace::acquire_abandoned(queue)?;
    // The push of a lease can complete after its worker is killed. The workspace is then the only
    // evidence that the run is dead.
    let has_run =
        |workspace: &AttemptWorkspace| transaction.runs.values().any(|run| run.id == workspace.id);
    abandoned.retain(|workspace| {
        !transaction.is_shared() || has_run(workspace) || !workspace.may_have_pending_lease()
    });
    let retained: Vec<_> = abandoned
        .iter()
        .filter(|workspace| workspace.recover_work())
        .collect();
    let now = Utc::now();
    let is_dead = |run: &TaskRun| abandoned.iter().any(|workspace| workspace.id == run.id);
    // After a system suspend, this worker's other jobs have not renewed their leases yet.
    let is_own_live_run = |run: &TaskRun| {
        run.worker == policy.worker
            && workspace::is_alive(&queue.project, &queue.get_name(), &run.id) == Some(true)
    };
    let is_orphan = |run: &&TaskRun| match run.state {
        RunState::Running => is_dead(run) || run.is_due(now) && !is_own_live_run(run),
        state => state == RunState::Merging,
    };
    for mut run in Vec::from_iter(transaction.runs.values().filter(is_orphan).cloned()) {
        if run.state == RunState::Merging {
            outcome::resume_merge(transaction, &mut run, &policy.settings)?;
        } else {
            let reason = if is_dead(&run) {
                "its worker died"
            } else {
                "its lease expired"
            };
            run.worktree = retained
                .iter()
                .find(|workspace| workspace.id == run.id)
                .map(|workspace| workspace.directory.clone());
            workspace::release_assignment(queue, &run.id)?;
            run.crash_count = run.crash_count.saturating_add(1);
            if run.crash_count < MAX_CRASHES {
                outcome::requeue_interrupted_run(transaction, &mut run, reason)?;
            } else {
                run.is_failed = true;
                let reason = format!("it has lost {MAX_CRASHES} workers");
                outcome::move_to_review(transaction, &mut run, reason)?;
            }
        }
        on_recovered(&run);
    }
    abandoned
        .iter()
        .try_for_each(AttemptWorkspace::remove_lock_file)
}

/// Removes the finished runs of archived tasks, to bound the size of the queue.
pub(super) fn prune_archived_runs(transaction: &mut QueueTransaction) -> Result<()> {
    let tasks =
        RecordSet::<Task>::load_all(&transaction.get_task_project()?, AccessMode::ReadWrite)?;
    let is_obsolete = |run: &&TaskRun| {
        let is_archived = tasks.get(&run.task_id).is_some_and(|task| task.archived);
        is_archived && run.state != RunState::Running && run.target == transaction.queue.target
    };
    let obsolete_ids: Vec<_> = transaction
        .runs
        .values()
        .filter(is_obsolete)
        .map(|run| run.task_id.clone())
        .collect();
    obsolete_ids
        .iter()
        .try_for_each(|task| transaction.remove_run(task))
}
