//! The worker loop: leases a task, attempts it and records the outcome, until a stop condition is
//! met.

use std::num::NonZeroU8;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::attempt::{Attempt, AttemptOutcome, AttemptStatus, is_storage_error};
use super::lease::{self, Lease, LeaseResult};
use super::outcome::{self, RecordResult};
use super::policy::AttemptPolicy;
use super::queue::{QueueTransaction, TaskQueue};
use super::{RunState, TaskRun, recovery, workspace};
use crate::agents::runner::{AgentOverrides, RUN_VARIABLE};
use crate::git::stats::get_config_value;
use crate::memory::tasks::{Actor, TaskId, TaskStatus, TaskStore};
use crate::project::Project;
use crate::project::config::work::WorkConfig;
use crate::util::retry;
use crate::util::time::Utc;

const INITIAL_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_LOCAL_POLL_INTERVAL: Duration = Duration::from_secs(1);
const MAX_REMOTE_POLL_INTERVAL: Duration = Duration::from_secs(10);
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct WorkerOptions<'a> {
    pub job_count: NonZeroU8,
    pub stop_condition: StopCondition,
    pub remote: Option<&'a str>,
    pub overrides: AgentOverrides,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    pub on_event: &'a (dyn Fn(WorkerEvent) + Sync),
}

/// The condition under which the worker exits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StopCondition {
    Stopped,
    /// No task is ready, awaiting a retry or leased by another worker.
    Drained,
    /// Each job has finished one task, or found none.
    Once,
    /// The task with this reference has been finished.
    Task(String),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case", tag = "event")]
pub(crate) enum WorkerEvent<'a> {
    Started(&'a TaskRun),
    Finished(&'a TaskRun),
    /// The run was canceled or taken over. The work so far is on its branch.
    #[serde(rename = "lost")]
    LeaseLost(&'a TaskRun),
    /// The run was abandoned by another worker and has been recovered.
    Recovered(&'a TaskRun),
    Idle,
    Warning {
        message: &'a str,
    },
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct WorkerSummary {
    #[serde(rename = "ending")]
    pub exit_reason: ExitReason,
    #[serde(rename = "done")]
    pub done_count: u32,
    /// The number of tasks moved to review after passing; `failed_count` has those moved after
    /// their last failure.
    #[serde(rename = "review")]
    pub review_count: u32,
    #[serde(rename = "failed")]
    pub failed_count: u32,
    pub cost_usd: Option<f64>,
    /// The number of failures since the last passing attempt.
    #[serde(rename = "failures_in_a_row")]
    pub consecutive_failure_count: u32,
    pub last_failure: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExitReason {
    /// The worker found no task.
    #[default]
    Idle,
    Finished,
    Stopped,
    /// The error budget is exhausted, or the disk or a worktree cannot be written.
    #[serde(rename = "broken")]
    Aborted,
}

struct Worker<'a> {
    queue: TaskQueue,
    options: &'a WorkerOptions<'a>,
    name: String,
    /// The settings at startup, used when the config cannot be read.
    settings: WorkConfig,
    summary: Mutex<WorkerSummary>,
    is_idle: AtomicBool,
}

/// Processes tasks until the stop condition in `options` is met. Returns an error if the worker
/// cannot start.
pub(crate) fn run_worker(project: &Project, options: &WorkerOptions) -> Result<WorkerSummary> {
    ensure!(
        std::env::var_os(RUN_VARIABLE).is_none(),
        "an agent at work cannot start workers"
    );
    let queue = TaskQueue::open(project, options.remote, None)?;
    let user = get_config_value(project.root(), "user.name").unwrap_or("worker".to_owned());
    let name = format!("{user}, process {}", std::process::id());
    let policy = AttemptPolicy::load(project, &options.overrides, &name)?;
    if policy.suite.iter_commands().next().is_none() {
        let message = "no checks are configured, so every task will go to review";
        (options.on_event)(WorkerEvent::Warning { message });
    }
    let only_task = queue.run_transaction(|transaction| {
        transaction.get_target_tip(&queue.target)?;
        recovery::recover_abandoned_runs(&queue, transaction, &policy, &|run| {
            (options.on_event)(WorkerEvent::Recovered(run))
        })?;
        recovery::prune_archived_runs(transaction)?;
        match &options.stop_condition {
            StopCondition::Task(reference) => resolve_ready_task(transaction, reference).map(Some),
            _ => Ok(None),
        }
    })?;
    let worker = Worker {
        queue,
        options,
        name,
        settings: policy.settings,
        summary: Mutex::default(),
        is_idle: AtomicBool::new(false),
    };
    thread::scope(|scope| {
        for _ in 0..options.job_count.get() {
            scope.spawn(|| worker.run_job_loop(only_task.clone()));
        }
    });
    let mut summary = std::mem::take(&mut *worker.lock_summary());
    if (options.should_stop)() && summary.exit_reason != ExitReason::Aborted {
        summary.exit_reason = ExitReason::Stopped;
    }
    Ok(summary)
}

impl Worker<'_> {
    fn run_job_loop(&self, mut only_task: Option<TaskId>) {
        let stop_condition = &self.options.stop_condition;
        let is_single_task = matches!(stop_condition, StopCondition::Once | StopCondition::Task(_));
        let max_poll_interval = match self.queue.remote {
            Some(_) => MAX_REMOTE_POLL_INTERVAL,
            None => MAX_LOCAL_POLL_INTERVAL,
        };
        let mut poll_interval = INITIAL_POLL_INTERVAL;
        while !self.is_stopped() {
            match self.poll_queue(only_task.as_ref()) {
                Ok(PollResult::Attempted(retry_task)) => {
                    match retry_task {
                        None if is_single_task => return,
                        Some(task) if is_single_task => only_task = Some(task),
                        _ => only_task = None,
                    }
                    poll_interval = INITIAL_POLL_INTERVAL;
                    self.is_idle.store(false, Ordering::Relaxed);
                    continue;
                }
                Ok(PollResult::Pending) if is_single_task && only_task.is_none() => return,
                Ok(PollResult::Pending) => {}
                Ok(PollResult::QueueEmpty) if *stop_condition != StopCondition::Stopped => return,
                Ok(PollResult::QueueEmpty) if self.is_idle.swap(true, Ordering::Relaxed) => {}
                Ok(PollResult::QueueEmpty) => (self.options.on_event)(WorkerEvent::Idle),
                Err(error) if is_storage_error(&error) => self.abort_worker(&format!("{error:#}")),
                Err(error) => self.warn_and_back_off(&error),
            }
            self.sleep_unless_stopped(poll_interval);
            poll_interval = max_poll_interval.min(poll_interval * 2);
        }
    }

    /// Attempts the next available task, if there is one.
    fn poll_queue(&self, only_task: Option<&TaskId>) -> Result<PollResult> {
        let policy = AttemptPolicy::load(&self.queue.project, &self.options.overrides, &self.name)?;
        let lease_result = self.queue.run_transaction(|transaction| {
            recovery::recover_abandoned_runs(&self.queue, transaction, &policy, &|run| {
                (self.options.on_event)(WorkerEvent::Recovered(run))
            })?;
            lease::acquire_lease(&self.queue, transaction, &policy, only_task)
        })?;
        Ok(match lease_result {
            LeaseResult::Acquired(lease) => {
                PollResult::Attempted(self.process_lease(&lease, &policy)?)
            }
            LeaseResult::Pending => PollResult::Pending,
            LeaseResult::QueueEmpty => PollResult::QueueEmpty,
        })
    }

    /// Attempts the leased task and updates the summary. Returns the task id if it is queued for a
    /// retry.
    fn process_lease(&self, lease: &Lease, policy: &AttemptPolicy) -> Result<Option<TaskId>> {
        let on_event = self.options.on_event;
        on_event(WorkerEvent::Started(&lease.run));
        let (outcome, run) =
            lease.run_with_heartbeat(&self.queue, policy.settings.lease, |is_lost| {
                let stop = || (self.options.should_stop)() || is_lost.load(Ordering::Relaxed);
                self.attempt_task(lease, policy, &stop)
            })?;
        if let Err(error) = self.clean_up_attempt(lease, run.as_ref()) {
            let message = &format!("{error:#}");
            on_event(WorkerEvent::Warning { message });
        }
        on_event(
            run.as_ref()
                .map_or(WorkerEvent::LeaseLost(&lease.run), WorkerEvent::Finished),
        );

        self.lock_summary().record_attempt(&outcome, run.as_ref());

        match &outcome.status {
            AttemptStatus::Failed(reason) | AttemptStatus::Discarded(reason) => {
                self.record_failure(reason);
            }
            AttemptStatus::EnvironmentError(reason) => self.abort_worker(reason),
            AttemptStatus::Passed | AttemptStatus::Stopped => {}
        }
        Ok(run
            .filter(|run| run.state == RunState::Queued)
            .map(|run| run.task_id))
    }

    /// Runs the agent and records the outcome. The run is `None` if the lease was lost.
    fn attempt_task(
        &self,
        lease: &Lease,
        policy: &AttemptPolicy,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<(AttemptOutcome, Option<TaskRun>)> {
        let mut attempt = Attempt::new(&self.queue, lease, policy, stop);
        let mut outcome = attempt.run_agent();
        workspace::release_assignment(&self.queue, &lease.workspace.id)?;
        // Otherwise the jobs' merges could outdate each other's checks any number of times.
        let mut _merge_lock = None;
        if outcome.status == AttemptStatus::Passed
            && outcome::find_review_reason(lease, &outcome, policy).is_none()
        {
            _merge_lock = self.queue.acquire_merge_lock(stop)?;
        }
        loop {
            let record = |transaction: &mut QueueTransaction| {
                outcome::record_outcome(transaction, lease, &outcome, policy)
            };
            match self.queue.run_transaction(record) {
                Ok(RecordResult::Recorded(run)) => return Ok((outcome, Some(*run))),
                Ok(RecordResult::LeaseLost) => return Ok((outcome, None)),
                Ok(RecordResult::TargetMoved) => outcome = attempt.rerun_checks(),
                // A transient network failure must not discard the attempt.
                Err(error) if !self.is_stopped() => self.warn_and_back_off(&error),
                Err(error) => return Err(error),
            }
        }
    }

    /// Removes the attempt's worktree and, if `run` is merged, the branch that was checked out
    /// there. After an error, the recovery of abandoned attempts tries again.
    fn clean_up_attempt(&self, lease: &Lease, run: Option<&TaskRun>) -> Result<()> {
        lease.workspace.remove_worktree_if_saved()?;
        if let Some(run) = run
            && run.state == RunState::Done
            && let Some((branch, commit)) = run.get_latest_branch().zip(run.commit.as_deref())
        {
            // This fails while the worktree is retained, and a remaining branch is harmless.
            let _ = self.queue.checkout.delete_merged_branch(branch, commit);
        }
        let _lock = self.queue.acquire_lock()?;
        lease.workspace.remove_lock_file()
    }

    fn warn_and_back_off(&self, error: &anyhow::Error) {
        let message = &format!("{error:#}");
        (self.options.on_event)(WorkerEvent::Warning { message });
        self.sleep_unless_stopped(outcome::compute_backoff(
            self.settings.backoff,
            self.record_failure(message),
        ));
    }

    /// Stops the worker for a failure that any other task would have too.
    fn abort_worker(&self, reason: &str) {
        self.record_failure(reason);
        self.lock_summary().exit_reason = ExitReason::Aborted;
    }

    /// Counts a failure against the error budget. Returns the number of consecutive failures.
    fn record_failure(&self, reason: &str) -> u32 {
        let mut summary = self.lock_summary();
        summary.consecutive_failure_count += 1;
        summary.last_failure = Some(reason.to_owned());
        if summary.consecutive_failure_count >= self.settings.error_budget.get() {
            summary.exit_reason = ExitReason::Aborted;
        }
        summary.consecutive_failure_count
    }

    fn sleep_unless_stopped(&self, duration: Duration) {
        retry::wait_until(duration, STOP_CHECK_INTERVAL, || self.is_stopped());
    }

    fn is_stopped(&self) -> bool {
        (self.options.should_stop)() || self.lock_summary().exit_reason == ExitReason::Aborted
    }

    fn lock_summary(&self) -> MutexGuard<'_, WorkerSummary> {
        self.summary
            .lock()
            .expect("no thread panics while it holds the summary")
    }
}

impl WorkerSummary {
    /// Counts an attempt. `run` is `None` if the lease was lost.
    fn record_attempt(&mut self, outcome: &AttemptOutcome, run: Option<&TaskRun>) {
        if self.exit_reason == ExitReason::Idle {
            self.exit_reason = ExitReason::Finished;
        }
        if let Some(cost) = outcome.usage.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
        match run {
            Some(run) if run.state == RunState::Done => self.done_count += 1,
            Some(run) if run.has_failed() => self.failed_count += 1,
            Some(run) if run.state == RunState::Review => self.review_count += 1,
            _ => {}
        }
        if outcome.status == AttemptStatus::Passed {
            self.consecutive_failure_count = 0;
        }
    }
}

enum PollResult {
    /// A task was attempted. Contains its id if it is queued for a retry.
    Attempted(Option<TaskId>),
    Pending,
    QueueEmpty,
}

/// Returns the id of the task `reference`, or an error that says why no worker can lease it.
fn resolve_ready_task(transaction: &QueueTransaction, reference: &str) -> Result<TaskId> {
    let project = transaction.get_task_project()?;
    let view = TaskStore::new(&project, Actor::default(), Utc::now())
        .get_detail(reference)?
        .view;
    let task = &view.task;
    let id = &view.task.id;
    let is_blocking = |run: &&TaskRun| {
        run.state != RunState::Queued
            && !(task.status == TaskStatus::Todo
                && run.is_reopened(task, &transaction.queue.target))
    };
    match transaction.runs.get(id).filter(is_blocking) {
        Some(run) if run.state == RunState::Running => {
            bail!("task {id} is with a worker ({})", run.worker)
        }
        Some(run) => bail!(
            "the run of task {id} is in state {}; `vibe-hooks work retry {id}` queues it again",
            run.get_state_name()
        ),
        None => {}
    }
    ensure!(
        task.status == TaskStatus::Todo,
        "task {id} is in {}, and workers take only tasks in todo",
        task.status
    );
    ensure!(
        view.held_by.is_none(),
        "task {id} is in progress in another work tree"
    );
    ensure!(
        view.blocked_by.is_empty(),
        "task {id} is waiting for something; see `vibe-hooks task show {id}`"
    );
    Ok(id.clone())
}
