//! Records the outcome of an attempt, and merges, requeues or sends its task to review.

use std::time::Duration;

use anyhow::Result;

use super::attempt::{AttemptOutcome, AttemptStatus, format_conflict};
use super::lease::{Lease, compute_deadline};
use super::merge::MergeResult;
use super::policy::AttemptPolicy;
use super::queue::QueueTransaction;
use super::{RunState, TaskRun, secrets};
use crate::memory::tasks::TaskStatus;
use crate::project::config::work::WorkConfig;
use crate::util::retry::Backoff;
use crate::util::text;

const MAX_BACKOFF: Duration = Duration::from_secs(3600);

pub(super) enum RecordResult {
    Recorded(Box<TaskRun>),
    /// The worker no longer holds the lease. Nothing was changed.
    LeaseLost,
    /// The work would be merged, but the target has commits that the checks have not seen. Nothing
    /// was changed.
    TargetMoved,
}

/// Records `outcome` in the leased run and moves its task to the next state.
pub(super) fn record_outcome(
    transaction: &mut QueueTransaction,
    lease: &Lease,
    outcome: &AttemptOutcome,
    policy: &AttemptPolicy,
) -> Result<RecordResult> {
    let leased_run = transaction
        .runs
        .get(&lease.run.task_id)
        .filter(|run| run.is_leased_by(&lease.run.id));
    let Some(mut run) = leased_run.cloned() else {
        return Ok(RecordResult::LeaseLost);
    };
    let push_blocker = record_saved_commit(transaction, &mut run, outcome, policy)?;
    record_agent_output(&mut run, lease, outcome);
    if let Some(mut reason) = push_blocker {
        if let AttemptStatus::Failed(failure) | AttemptStatus::Discarded(failure) = &outcome.status
        {
            reason = format!("{reason}; besides, {failure}");
        }
        // An attempt based on this commit would have the secret in its history too.
        run.should_continue = false;
        run.is_failed = outcome.status != AttemptStatus::Passed;
        move_to_review(transaction, &mut run, reason)?;
        return Ok(RecordResult::Recorded(Box::new(run)));
    }
    match &outcome.status {
        AttemptStatus::EnvironmentError(_) => {
            let checkout = &transaction.queue.checkout;
            run.branches
                .pop_if(|branch| checkout.get_branch_tip(branch).is_none());
            requeue_interrupted_run(transaction, &mut run, "its worktree could not be written")?;
        }
        AttemptStatus::Stopped => {
            requeue_interrupted_run(transaction, &mut run, "its worker was stopped")?
        }
        AttemptStatus::Failed(reason) => {
            record_failure(transaction, &mut run, reason.clone(), &policy.settings)?
        }
        AttemptStatus::Discarded(reason) => {
            run.should_continue = false;
            record_failure(transaction, &mut run, reason.clone(), &policy.settings)?;
        }
        AttemptStatus::Passed => match find_review_reason(lease, outcome, policy) {
            Some(reason) => move_to_review(transaction, &mut run, reason)?,
            None if cancel_if_task_closed(transaction, &mut run)? => {}
            None => {
                resume_merges(transaction, &policy.settings)?;
                if transaction.has_target_moved(&run)? {
                    return Ok(RecordResult::TargetMoved);
                }
                merge_passed_run(transaction, &mut run, &policy.settings)?;
            }
        },
    }
    Ok(RecordResult::Recorded(Box::new(run)))
}

/// Records the attempt's commit in `run`. Returns the reason why it must not be pushed, if any.
fn record_saved_commit(
    transaction: &QueueTransaction,
    run: &mut TaskRun,
    outcome: &AttemptOutcome,
    policy: &AttemptPolicy,
) -> Result<Option<String>> {
    let Some((branch, commit)) = &outcome.saved_commit else {
        return Ok(None);
    };
    if run.get_latest_branch() != Some(branch) {
        run.branches.push(branch.clone());
    }
    run.commit = Some(commit.clone());
    run.should_continue = true;
    let mut push_blocker = None;
    if transaction.is_shared() {
        let tip = transaction.get_target_tip(&run.target)?;
        let checkout = &transaction.queue.checkout;
        push_blocker = secrets::find_push_blocker(checkout, &policy.redactor, &tip, commit);
    }
    run.is_withheld = push_blocker.is_some();
    Ok(push_blocker)
}

/// Records the attempt's usage and output in `run`. An interrupted attempt does not replace the
/// output of the previous one.
fn record_agent_output(run: &mut TaskRun, lease: &Lease, outcome: &AttemptOutcome) {
    run.add_usage(outcome.usage.clone());
    run.worktree.clone_from(&outcome.worktree);
    if matches!(
        outcome.status,
        AttemptStatus::Stopped | AttemptStatus::EnvironmentError(_)
    ) {
        return;
    }
    run.summary.clone_from(&outcome.summary);
    if !outcome.report.is_empty() || !lease.run.should_continue {
        run.report.clone_from(&outcome.report);
    }
    run.log = (!outcome.log.is_empty()).then(|| outcome.log.clone());
}

/// Returns why a passing `outcome` needs review, or `None` if it can be merged.
pub(super) fn find_review_reason(
    lease: &Lease,
    outcome: &AttemptOutcome,
    policy: &AttemptPolicy,
) -> Option<String> {
    let category = lease.task.record.category.as_deref();
    policy.find_review_reason(category, &outcome.changed_files)
}

/// Completes the merges that a crash interrupted, before another merge outdates their checks.
fn resume_merges(transaction: &mut QueueTransaction, settings: &WorkConfig) -> Result<()> {
    let interrupted = transaction
        .runs
        .values()
        .filter(|run| run.state == RunState::Merging);
    for mut run in Vec::from_iter(interrupted.cloned()) {
        resume_merge(transaction, &mut run, settings)?;
    }
    Ok(())
}

/// Completes a merge that a crash interrupted, unless the target has moved since.
pub(super) fn resume_merge(
    transaction: &mut QueueTransaction,
    run: &mut TaskRun,
    settings: &WorkConfig,
) -> Result<()> {
    if transaction.has_target_moved(run)? {
        let reason = format!("{} has changed since the checks ran", run.target);
        return move_to_review(transaction, run, reason);
    }
    merge_passed_run(transaction, run, settings)
}

/// Merges a run that passed the checks. A conflict fails the attempt, and a refusal sends it to
/// review.
fn merge_passed_run(
    transaction: &mut QueueTransaction,
    run: &mut TaskRun,
    settings: &WorkConfig,
) -> Result<()> {
    match transaction.merge_run(run)? {
        MergeResult::Merged => Ok(()),
        MergeResult::Conflicts(files) => {
            run.should_continue = false;
            record_failure(
                transaction,
                run,
                format_conflict(&run.target, &files),
                settings,
            )
        }
        MergeResult::Refused(error) => {
            let cause = text::to_single_line(&format!("{error:#}"));
            move_to_review(
                transaction,
                run,
                format!("it passed, but cannot be merged now: {cause}"),
            )
        }
    }
}

pub(super) fn move_to_review(
    transaction: &mut QueueTransaction,
    run: &mut TaskRun,
    reason: String,
) -> Result<()> {
    if cancel_if_task_closed(transaction, run)? {
        return Ok(());
    }
    run.state = RunState::Review;
    run.deadline = None;
    run.reason = Some(reason);
    transaction.save_run(run, Some(TaskStatus::Review))
}

/// Requeues a run whose attempt was interrupted. The attempt is not counted, and an earlier failure
/// reason is retained for the next agent.
pub(super) fn requeue_interrupted_run(
    transaction: &mut QueueTransaction,
    run: &mut TaskRun,
    reason: &str,
) -> Result<()> {
    run.attempt_count = run.attempt_count.saturating_sub(1);
    run.reason.get_or_insert_with(|| reason.to_owned());
    run.deadline = None;
    requeue_run(transaction, run)
}

fn record_failure(
    transaction: &mut QueueTransaction,
    run: &mut TaskRun,
    reason: String,
    settings: &WorkConfig,
) -> Result<()> {
    if run.attempt_count >= settings.max_attempts.get() {
        run.is_failed = true;
        return move_to_review(transaction, run, reason);
    }
    run.deadline = Some(compute_deadline(compute_backoff(
        settings.backoff,
        run.attempt_count,
    )));
    run.reason = Some(reason);
    requeue_run(transaction, run)
}

fn requeue_run(transaction: &mut QueueTransaction, run: &mut TaskRun) -> Result<()> {
    if cancel_if_task_closed(transaction, run)? {
        return Ok(());
    }
    // The user may have changed the task's status during the attempt.
    let should_reset_status = transaction
        .load_task(run)?
        .is_some_and(|task| task.is_active())
        && !transaction.is_shared();
    run.state = RunState::Queued;
    transaction.save_run(run, should_reset_status.then_some(TaskStatus::Todo))
}

/// Cancels `run` if its task is done or deleted. Returns `true` if it canceled the run.
fn cancel_if_task_closed(transaction: &mut QueueTransaction, run: &mut TaskRun) -> Result<bool> {
    if transaction
        .load_task(run)?
        .is_some_and(|task| !task.is_done())
    {
        return Ok(false);
    }
    run.state = RunState::Cancelled;
    run.deadline = None;
    run.reason = Some("the task was finished or deleted meanwhile".to_owned());
    transaction.save_run(run, None)?;
    Ok(true)
}

/// Returns the exponential backoff after `failure_count` consecutive failures.
pub(super) fn compute_backoff(initial_delay: Duration, failure_count: u32) -> Duration {
    Backoff::exponential(initial_delay)
        .with_max_delay(MAX_BACKOFF.max(initial_delay))
        .get_delay(failure_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_backoff_up_to_one_hour() {
        let delays = [1, 2, 3, 99]
            .map(|failure_count| compute_backoff(Duration::from_secs(10), failure_count).as_secs());
        assert_eq!(delays, [10, 20, 40, 3600]);
    }
}
