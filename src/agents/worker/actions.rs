//! Applies the user's actions to a run: approve, reject, retry and cancel.

use anyhow::{Context, Result, bail, ensure};

use super::attempt::format_conflict;
use super::merge::MergeResult;
use super::queue::{QueueTransaction, TaskQueue};
use super::{RunAction, RunState, TaskRun, status};
use crate::agents::runner::RUN_VARIABLE;
use crate::git::{Checkout, CommitId};
use crate::memory::tasks::TaskStatus;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::text;

const MAX_REASON_LENGTH: usize = 2000;

/// Applies `action` to the run of the task `reference`, and returns a message with the result. If
/// `remote` is `None`, uses the queue in which this clone last saw the task.
pub(crate) fn apply_run_action(
    project: &Project,
    remote: Option<&str>,
    reference: &str,
    action: RunAction,
    reason: Option<&str>,
) -> Result<String> {
    ensure!(
        std::env::var_os(RUN_VARIABLE).is_none(),
        "only the user can {action} an agent's work"
    );
    let reason = normalize_reason(project, reason)?;
    let entry = status::find_run(project, remote, reference)?;
    let queue = TaskQueue::open(project, entry.remote.as_deref(), Some(&entry.target))?;
    queue.run_transaction(|transaction| {
        let id = &entry.task_id;
        let run = transaction.runs.get(id).cloned();
        let run = run.with_context(|| format!("task {id} no longer has a run"))?;
        ensure!(
            run.get_allowed_actions().contains(&action),
            "cannot {action} task {id}: its state is {}, which allows only {}",
            run.get_state_name(),
            text::format_list(
                &Vec::from_iter(run.get_allowed_actions().iter().map(RunAction::to_string)),
                4
            )
        );
        match action {
            RunAction::Approve => approve_run(transaction, run),
            RunAction::Reject => reject_run(transaction, run, reason.as_deref()),
            RunAction::Retry => retry_run(transaction, run, reason.as_deref()),
            RunAction::Cancel => cancel_run(transaction, run, reason.as_deref()),
        }
    })
}

/// Returns `reason` as one redacted line, or `None` if it is blank.
fn normalize_reason(project: &Project, reason: Option<&str>) -> Result<Option<String>> {
    let reason = text::to_single_line(reason.unwrap_or_default());
    if reason.is_empty() {
        return Ok(None);
    }
    let reason = Redactor::for_project(project, std::env::vars_os())?.redact_string(&reason);
    ensure!(
        reason.chars().count() <= MAX_REASON_LENGTH,
        "the reason is over {MAX_REASON_LENGTH} characters; put it in the task's description"
    );
    Ok(Some(reason))
}

fn reject_run(
    transaction: &mut QueueTransaction,
    mut run: TaskRun,
    reason: Option<&str>,
) -> Result<String> {
    run.should_continue = false;
    run.log = None;
    run.reason = Some(append_reason("the user rejected it", reason));
    requeue_run(transaction, run)
}

fn retry_run(
    transaction: &mut QueueTransaction,
    mut run: TaskRun,
    reason: Option<&str>,
) -> Result<String> {
    if run.state == RunState::Done {
        run.commit = None;
        run.should_continue = false;
        run.reason = Some(append_reason("the user wants it done again", reason));
    } else if reason.is_some() {
        run.reason = Some(append_reason("the user wants more", reason));
    }
    requeue_run(transaction, run)
}

fn cancel_run(
    transaction: &mut QueueTransaction,
    mut run: TaskRun,
    reason: Option<&str>,
) -> Result<String> {
    run.state = RunState::Cancelled;
    run.deadline = None;
    run.reason = Some(append_reason("the user cancelled it", reason));
    let is_open = transaction
        .load_task(&run)?
        .is_some_and(|task| !task.is_done());
    transaction.save_run(&mut run, is_open.then_some(TaskStatus::Backlog))?;
    Ok(format!(
        "task {} is cancelled and in the backlog{}",
        run.task_id,
        format_branch_suffix(&run)
    ))
}

fn requeue_run(transaction: &mut QueueTransaction, mut run: TaskRun) -> Result<String> {
    let id = run.task_id.clone();
    let task = transaction
        .load_task(&run)?
        .with_context(|| format!("task {id} is archived or gone"))?;
    // The user's commits are not scanned for secrets, so only an approval pushes them to a remote.
    if run.should_continue && !transaction.is_shared() {
        run.commit = get_latest_commit(&run, &transaction.queue.checkout);
    }
    run.state = RunState::Queued;
    run.deadline = None;
    run.attempt_count = 0;
    run.crash_count = 0;
    let status = (task.status != TaskStatus::Todo).then_some(TaskStatus::Todo);
    transaction.save_run(&mut run, status)?;
    if run.should_continue {
        return Ok(format!("task {id} is queued again, to go on from its work"));
    }
    Ok(format!(
        "task {id} is queued again, to start afresh{}",
        format_branch_suffix(&run)
    ))
}

fn append_reason(summary: &str, reason: Option<&str>) -> String {
    match reason {
        Some(reason) => format!("{summary}: {reason}"),
        None => summary.to_owned(),
    }
}

fn format_branch_suffix(run: &TaskRun) -> String {
    match run.get_latest_branch() {
        Some(branch) => format!("; the work stays on {branch}"),
        None => String::new(),
    }
}

fn approve_run(transaction: &mut QueueTransaction, mut original_run: TaskRun) -> Result<String> {
    let id = original_run.task_id.clone();
    let checkout = &transaction.queue.checkout;
    let mut run = original_run.clone();
    run.commit = get_latest_commit(&run, checkout);
    let has_commit = |commit: &CommitId| checkout.resolve_commit(commit).is_some();
    ensure!(
        run.commit.as_ref().is_some_and(has_commit),
        "this clone does not have the work on task {id}; approve it where it was done ({}), or \
         reject it",
        run.worker
    );
    run.is_withheld = false;
    let failure_reason = match transaction.merge_run(&mut run) {
        Ok(MergeResult::Merged) => {
            transaction.delete_review_branch(&original_run);
            return Ok(format!("task {id} is merged into {} and done", run.target));
        }
        Ok(MergeResult::Conflicts(files)) => {
            let branch = run.get_latest_branch().unwrap_or_default();
            format!(
                "{}; resolve that on {branch}, or reject it",
                format_conflict(&run.target, &files)
            )
        }
        Ok(MergeResult::Refused(error)) => text::to_single_line(&format!("{error:#}")),
        Err(error) => return Err(error),
    };
    if !transaction.is_shared() {
        original_run.state = RunState::Review;
        transaction.save_run(&mut original_run, None)?;
    }
    bail!("cannot merge task {id}: {failure_reason}")
}

/// Returns the tip of the run's branch, to which the user may have added commits, or else the run's
/// recorded commit.
fn get_latest_commit(run: &TaskRun, checkout: &Checkout) -> Option<CommitId> {
    let tip = run
        .get_latest_branch()
        .and_then(|branch| checkout.get_branch_tip(branch));
    tip.or(run.commit.clone())
}
