//! The task queue: serializes changes to runs and their tasks across processes.
//!
//! Without a remote, the runs are stored in a local file, the tasks are the user's own files, and
//! work is merged into the user's branch. `remote.rs` implements the same operations on a git
//! remote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::remote::{ConcurrentUpdate, RemoteQueue};
use super::{RunState, TaskRun};
use crate::agents::runner;
use crate::git::stats::ChangeStats;
use crate::git::{Checkout, CommitId};
use crate::memory::tasks::workers::{self, WorkerUpdate};
use crate::memory::tasks::{Task, TaskId, TaskStatus};
use crate::project::Project;
use crate::util::files::{self, FileLock};
use crate::util::retry::{Backoff, RetryBudget};
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{SubsecRound, Utc};

/// Long, because one transaction may make several calls to a slow remote.
const LOCK_TIMEOUT: Duration = Duration::from_secs(900);
const MAX_TRANSACTION_ATTEMPTS: u32 = 200;
const TRANSACTION_BACKOFF: Backoff = Backoff::linear(Duration::from_millis(25))
    .with_max_delay(Duration::from_millis(500))
    .with_jitter(0.0..1.0);

pub(super) struct TaskQueue {
    pub project: Project,
    pub checkout: Checkout,
    pub remote: Option<String>,
    /// The branch from which work starts.
    pub target: String,
}

/// The content of a queue's file. For a remote queue, it caches the last fetched state.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct QueueFile {
    pub remote: Option<String>,
    pub runs: BTreeMap<TaskId, TaskRun>,
}

impl StoredState for QueueFile {
    const VERSION: u32 = TaskRun::FORMAT_VERSION;
    const IS_DISPOSABLE: bool = false;
}

/// Exclusive access to the queue among the processes of this clone.
pub(super) struct QueueTransaction<'a> {
    pub queue: &'a TaskQueue,
    /// The runs, keyed by task id.
    pub runs: BTreeMap<TaskId, TaskRun>,
    remote: Option<RemoteQueue<'a>>,
}

/// Returns the directory that contains all queues of `project`.
pub(super) fn get_queue_directory(project: &Project) -> PathBuf {
    project.get_state_directory().join("work")
}

/// Returns the path of each queue file of `project`.
pub(super) fn list_queue_files(project: &Project) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(get_queue_directory(project))
        .into_iter()
        .flatten();
    let paths = entries.flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.extension() == Some("json".as_ref()))
        .collect()
}

pub(super) fn lock_queue_file(file: &Path) -> Result<FileLock> {
    let lock = FileLock::acquire_with_timeout(&file.with_extension("lock"), LOCK_TIMEOUT)?;
    lock.with_context(|| {
        let timeout = humantime::format_duration(LOCK_TIMEOUT);
        format!(
            "another worker has held the lock on {} for {timeout}",
            file.display()
        )
    })
}

/// Returns the name that distinguishes this queue's files from those of the project's other queues.
pub(super) fn format_queue_name(remote: Option<&str>, target: &str) -> String {
    remote.map_or("local".to_owned(), |remote| {
        text::hash_to_hex(format!("{remote}\0{target}"))
    })
}

impl TaskQueue {
    /// `target` defaults to the branch that is checked out.
    pub(crate) fn open(
        project: &Project,
        remote: Option<&str>,
        target: Option<&str>,
    ) -> Result<Self> {
        let checkout = project
            .checkout()
            .context("workers need a git repository; run `git init`")?;
        runner::ensure_agents_supported(project)?;
        if let Some(remote) = remote
            && !checkout.has_remote(remote)?
        {
            bail!("there is no remote `{remote}`; see `git remote`");
        }
        let target = target
            .map(str::to_owned)
            .or_else(|| checkout.get_current_branch());
        Ok(Self {
            project: project.clone(),
            checkout: checkout.clone(),
            remote: remote.map(str::to_owned),
            target: target
                .context("no branch is checked out; switch to the one that takes the work")?,
        })
    }

    pub(crate) fn get_name(&self) -> String {
        format_queue_name(self.remote.as_deref(), &self.target)
    }

    /// Runs `operation` on the current state, and retries it whenever another clone changes the
    /// queue first.
    pub(crate) fn run_transaction<T>(
        &self,
        mut operation: impl FnMut(&mut QueueTransaction) -> Result<T>,
    ) -> Result<T> {
        let lock = lock_queue_file(&self.get_file_path())?;
        let mut retries = RetryBudget::new(MAX_TRANSACTION_ATTEMPTS, TRANSACTION_BACKOFF);
        loop {
            let mut transaction = self.begin_transaction(&lock)?;
            match operation(&mut transaction) {
                Err(error) if error.is::<ConcurrentUpdate>() => ensure!(
                    retries.wait_for_retry(),
                    "other workers changed the queue first {MAX_TRANSACTION_ATTEMPTS} times in a row"
                ),
                result => return result,
            }
        }
    }

    /// Excludes this clone's transactions, without contacting the remote.
    pub(crate) fn acquire_lock(&self) -> Result<FileLock> {
        lock_queue_file(&self.get_file_path())
    }

    /// Acquires the lock under which this clone's workers merge, one at a time. Returns `None` if
    /// `stop` returns `true` first.
    pub(crate) fn acquire_merge_lock(&self, stop: &dyn Fn() -> bool) -> Result<Option<FileLock>> {
        let path = self.get_file_path().with_extension("merge.lock");
        loop {
            let lock = FileLock::acquire_with_timeout(&path, Duration::from_millis(100))?;
            if lock.is_some() || stop() {
                return Ok(lock);
            }
        }
    }

    fn begin_transaction<'a>(&'a self, lock: &'a FileLock) -> Result<QueueTransaction<'a>> {
        let Some(name) = &self.remote else {
            let runs = state_file::load_state::<QueueFile>(&self.get_file_path())?.runs;
            return Ok(QueueTransaction {
                queue: self,
                runs,
                remote: None,
            });
        };
        // With a remote the file is only a cache, so a corrupt file is deleted.
        if state_file::load_state::<QueueFile>(&self.get_file_path()).is_err() {
            files::remove_file_if_exists(&self.get_file_path())?;
        }
        let remote = RemoteQueue::fetch_state(
            &self.project,
            &self.checkout,
            name,
            &self.target,
            lock.as_file(),
        )?;
        let transaction = QueueTransaction {
            queue: self,
            runs: remote.parse_runs()?,
            remote: Some(remote),
        };
        transaction.write_queue_file()?;
        Ok(transaction)
    }

    fn get_file_path(&self) -> PathBuf {
        get_queue_directory(&self.project).join(format!("{}.json", self.get_name()))
    }
}

impl QueueTransaction<'_> {
    pub(crate) fn is_shared(&self) -> bool {
        self.remote.is_some()
    }

    /// Returns the project whose task files are authoritative.
    pub(crate) fn get_task_project(&self) -> Result<Project> {
        match &self.remote {
            Some(remote) => remote.check_out_project(),
            None => Ok(Project::from_root(
                self.queue.project.config_directory(),
                self.queue.project.root(),
            )),
        }
    }

    /// Returns the task of `run`, or `None` if it is archived or deleted.
    pub(crate) fn load_task(&self, run: &TaskRun) -> Result<Option<Task>> {
        let document = workers::open_task(&self.get_origin_project(run)?, &run.task_id)?;
        Ok(document.map(|document| document.record.fields))
    }

    /// Returns the latest commit of the branch `target`.
    pub(crate) fn get_target_tip(&self, target: &str) -> Result<CommitId> {
        let tip = match &self.remote {
            Some(remote) => Some(remote.get_tip().clone()),
            None => self.queue.checkout.get_branch_tip(target),
        };
        tip.with_context(|| format!("the branch {target} has no commit to start from"))
    }

    /// Stores `run` and, if `status` is set, moves its task to that status.
    pub(crate) fn save_run(&mut self, run: &mut TaskRun, status: Option<TaskStatus>) -> Result<()> {
        self.store_run(run, status, None)
    }

    /// Removes the run of an archived or deleted task.
    pub(crate) fn remove_run(&mut self, task_id: &TaskId) -> Result<()> {
        if let Some(remote) = &mut self.remote {
            remote.remove_run(task_id)?;
        }
        self.runs.remove(task_id);
        self.write_queue_file()
    }

    /// Stores `run` and its task's `status`. A remote queue commits `merged_tree` in the same push.
    pub(crate) fn store_run(
        &mut self,
        run: &mut TaskRun,
        status: Option<TaskStatus>,
        merged_tree: Option<&str>,
    ) -> Result<()> {
        let is_final = matches!(status, Some(TaskStatus::Review | TaskStatus::Done));
        let work_stats = if is_final {
            self.compute_work_stats(run)?
        } else {
            None
        };
        let update = status.map(|status| build_task_update(run, status, work_stats));
        let Some(remote) = &mut self.remote else {
            return self.store_locally(run, update);
        };
        run.updated_at = Utc::now().trunc_subsecs(3);
        remote.push_run(run, update, merged_tree)?;
        self.runs.insert(run.task_id.clone(), run.clone());
        self.write_queue_file()
    }

    /// Stores `run` and `update` in local files. A starting run is written first and any other run
    /// last, so that the next worker can recover from a crash between the two writes.
    pub(crate) fn store_locally(
        &mut self,
        run: &mut TaskRun,
        update: Option<WorkerUpdate>,
    ) -> Result<()> {
        run.updated_at = Utc::now().trunc_subsecs(3);
        self.runs.insert(run.task_id.clone(), run.clone());
        if let Some(update) = update {
            if run.state == RunState::Running {
                self.write_queue_file()?;
            }
            workers::apply_update(
                &self.get_origin_project(run)?,
                &run.task_id,
                update,
                run.updated_at,
            )?;
        }
        self.write_queue_file()
    }

    /// Returns the changes that the commit of `run` adds to its target, with paths relative to the
    /// project.
    pub(crate) fn compute_work_stats(&self, run: &TaskRun) -> Result<Option<ChangeStats>> {
        let checkout = &self.queue.checkout;
        let Some(commit) = &run.commit else {
            return Ok(None);
        };
        let tip = self.get_target_tip(&run.target).ok();
        let fork_point = tip.and_then(|tip| checkout.find_merge_base(&tip, commit));
        let Some(fork_point) = fork_point.filter(|fork_point| fork_point != commit) else {
            return Ok(None);
        };
        let mut work_stats = checkout.measure_range(&fork_point, commit)?;
        for file in &mut work_stats.files {
            *file = self
                .queue
                .project
                .strip_checkout_prefix(file)
                .unwrap_or(file)
                .to_owned();
        }
        Ok(Some(work_stats))
    }

    /// Deletes the branch that was pushed for a review of `run`.
    pub(crate) fn delete_review_branch(&self, run: &TaskRun) {
        if let Some(remote) = &self.remote {
            remote.delete_review_branch(run);
        }
    }

    pub(crate) fn get_origin_project(&self, run: &TaskRun) -> Result<Project> {
        match run.origin.as_ref().filter(|origin| origin.is_dir()) {
            Some(origin) => Ok(Project::from_root(
                self.queue.project.config_directory(),
                origin,
            )),
            None => self.get_task_project(),
        }
    }

    fn write_queue_file(&self) -> Result<()> {
        state_file::update_state(&self.queue.get_file_path(), |file: &mut QueueFile| {
            file.remote.clone_from(&self.queue.remote);
            file.runs.clone_from(&self.runs);
            Ok(())
        })
    }
}

/// Builds the update to the task's file, and moves the unrecorded usage of `run` into it.
pub(super) fn build_task_update(
    run: &mut TaskRun,
    status: TaskStatus,
    work_stats: Option<ChangeStats>,
) -> WorkerUpdate {
    let usage = std::mem::take(&mut run.unrecorded_usage);
    WorkerUpdate {
        status,
        report: matches!(status, TaskStatus::Review | TaskStatus::Done)
            .then(|| super::report::format_report(run)),
        sessions: usage.sessions,
        started_at: usage.started_at,
        hours: usage.hours,
        tokens: usage.tokens,
        cost_usd: usage.cost_usd,
        work: work_stats,
    }
}
