//! Lists the runs of all of a project's queues for display.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::queue::{self, QueueFile, TaskQueue};
use super::{RunAction, RunState, TaskRun, workspace};
use crate::git::CommitId;
use crate::memory::records::{AccessMode, RecordSet, WithWarnings};
use crate::memory::tasks::{Task, TaskChangeResult, TaskId};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};
use crate::util::{state_file, text};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunSummary {
    pub task_id: TaskId,
    pub title: String,
    /// The run's state; `failed` if it is in review after its last failure, and `abandoned` if its
    /// worker has exited and no other has recovered it yet.
    pub state: String,
    pub remote: Option<String>,
    pub worker: String,
    pub agent: String,
    #[serde(rename = "attempts")]
    pub attempt_count: u32,
    pub target: String,
    pub branch: Option<String>,
    pub commit: Option<CommitId>,
    pub worktree: Option<PathBuf>,
    #[serde(rename = "until")]
    pub deadline: Option<DateTime<Utc>>,
    pub updated_at: DateTime<Utc>,
    pub cost_usd: Option<f64>,
    pub reason: Option<String>,
    pub log: Option<String>,
    pub summary: String,
    pub actions: Vec<RunAction>,
}

/// Returns the runs, newest first. With `remote`, fetches and returns only that queue. Otherwise
/// returns the cached state of every queue without network access, with a warning for each
/// unreadable queue.
pub(crate) fn list_runs(
    project: &Project,
    remote: Option<&str>,
) -> Result<WithWarnings<Vec<RunSummary>>> {
    build_summaries(
        project,
        remote,
        &RecordSet::load_all(project, AccessMode::ReadOnly)?,
    )
}

fn build_summaries(
    project: &Project,
    remote: Option<&str>,
    tasks: &RecordSet<Task>,
) -> Result<WithWarnings<Vec<RunSummary>>> {
    let (queues, warnings) = match remote {
        Some(name) => {
            let runs = TaskQueue::open(project, remote, None)?
                .run_transaction(|transaction| Ok(transaction.runs.clone()))?;
            let remote = Some(name.to_owned());
            (vec![QueueFile { remote, runs }], Vec::new())
        }
        None => load_stored_queues(project),
    };
    let now = Utc::now();
    let mut entries = Vec::new();
    for QueueFile { remote, runs } in queues {
        for run in runs.into_values() {
            let task = tasks.get(&run.task_id);
            if task.is_none_or(|task| !task.archived) {
                let is_done =
                    task.is_some_and(|task| task.is_done()) && !is_awaiting_merge(project, &run);
                entries.push(RunSummary::new(
                    project,
                    remote.as_deref(),
                    run,
                    is_done,
                    now,
                ));
            }
        }
    }
    entries.sort_by_key(|summary| Reverse(summary.updated_at));
    Ok(WithWarnings {
        value: entries,
        warnings,
    })
}

/// Returns the latest run of the task `reference`.
pub(crate) fn find_run(
    project: &Project,
    remote: Option<&str>,
    reference: &str,
) -> Result<RunSummary> {
    // A shared queue may contain tasks that this clone has not pulled yet.
    let tasks = RecordSet::<Task>::load_all(project, AccessMode::ReadOnly)?;
    let resolved_id = tasks.find_record(reference).map(|task| task.id.clone());
    let id = resolved_id
        .as_ref()
        .map_or(TaskId::new(reference.trim().to_lowercase()), TaskId::clone);
    let WithWarnings { value, warnings } = build_summaries(project, remote, &tasks)?;
    match value.into_iter().find(|summary| summary.task_id == id) {
        Some(entry) => Ok(entry),
        None if let Some(warning) = warnings.first() => bail!("{warning}"),
        None => {
            let id = text::to_single_line(&resolved_id?);
            bail!("no worker has taken task {id}; see `vibe-hooks work status`, or give --remote")
        }
    }
}

fn build_unmerged_warning(project: &Project, task: &Task) -> Option<String> {
    let queues = task.is_done().then(|| load_stored_queues(project))?.0;
    let mut runs = queues.iter().filter_map(|queue| queue.runs.get(&task.id));
    runs.any(|run| is_awaiting_merge(project, run)).then(|| {
        format!(
            "a worker's work on this task is not merged, so workers leave the tasks that depend on \
             it; `vibe-hooks work approve {id}` merges it, and `vibe-hooks work cancel {id}` drops it",
            id = task.id
        )
    })
}

/// Adds a warning to `change` if it completes a task whose worker's commits are not merged.
pub(crate) fn warn_if_unmerged(
    project: &Project,
    mut change: TaskChangeResult,
) -> TaskChangeResult {
    let unmerged = build_unmerged_warning(project, &change.view.task);
    change.warnings.extend(unmerged);
    change
}

pub(super) fn is_awaiting_merge(project: &Project, run: &TaskRun) -> bool {
    if run.state == RunState::Review
        && let Some(commit) = &run.commit
        && let Some(checkout) = project.checkout()
    {
        return matches!(checkout.is_merged(commit, &run.target), Ok(false));
    }
    false
}

/// Returns the readable queues, and an error message for each unreadable one.
fn load_stored_queues(project: &Project) -> (Vec<QueueFile>, Vec<String>) {
    state_file::load_states(queue::list_queue_files(project).iter())
}

impl RunSummary {
    fn new(
        project: &Project,
        remote: Option<&str>,
        run: TaskRun,
        is_done: bool,
        now: DateTime<Utc>,
    ) -> Self {
        let is_abandoned = || {
            let is_alive = workspace::is_alive(
                project,
                &queue::format_queue_name(remote, &run.target),
                &run.id,
            );
            // The cached copy of another machine's lease may be stale.
            is_alive.map_or(remote.is_none() && run.is_due(now), |is_alive| !is_alive)
        };
        let state = match run.state {
            RunState::Running if is_abandoned() => "abandoned".to_owned(),
            RunState::Review | RunState::Queued if is_done => RunState::Done.to_string(),
            _ => run.get_state_name(),
        };
        // All allowed actions are offered only for a run that is in review.
        let is_offered = |action: &RunAction| match run.state {
            RunState::Running => true,
            _ if is_done => false,
            state => state == RunState::Review || *action == RunAction::Cancel,
        };
        let actions = run
            .get_allowed_actions()
            .iter()
            .copied()
            .filter(is_offered)
            .collect();
        Self {
            state,
            actions,
            remote: remote.map(str::to_owned),
            branch: match run.state {
                RunState::Done => None,
                _ => run.get_latest_branch().map(str::to_owned),
            },
            worktree: run.worktree.filter(|path| path.exists()),
            task_id: run.task_id,
            title: run.title,
            worker: run.worker,
            agent: run.agent,
            attempt_count: run.attempt_count,
            target: run.target,
            commit: run.commit,
            deadline: run.deadline,
            updated_at: run.updated_at,
            cost_usd: run.cost_usd,
            reason: run.reason,
            log: run.log,
            summary: run.summary,
        }
    }
}
