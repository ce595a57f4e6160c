//! The board's view of worker runs and splits, and the user's actions on them.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::Board;
use super::splits::SplitView;
use crate::agents::split;
use crate::agents::worker::{self, RunAction};
use crate::memory::records::WithWarnings;
use crate::memory::tasks::TaskId;
use crate::util::time::{DateTime, Utc};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActionRequest {
    task_id: Option<String>,
    split: Option<String>,
    action: RunAction,
    reason: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct ActionResponse {
    message: String,
}

#[derive(Serialize)]
pub(crate) struct RuntimeView {
    warnings: Vec<String>,
    runs: Vec<RunView>,
    splits: Vec<SplitView>,
}

#[derive(Serialize)]
struct RunView {
    task_id: TaskId,
    title: String,
    state: String,
    worker: String,
    agent: String,
    #[serde(rename = "attempts")]
    attempt_count: u32,
    branch: Option<String>,
    updated_at: DateTime<Utc>,
    cost_usd: Option<f64>,
    reason: Option<String>,
    log: Option<String>,
    summary: Option<String>,
    actions: Vec<RunAction>,
}

impl Board<'_> {
    /// Returns the runs and the splits. Each list is returned even if the other cannot be read.
    pub(crate) fn get_runtime(&self) -> RuntimeView {
        let mut warnings = Vec::new();
        let runs = unwrap_or_warn(worker::list_runs(self.project, None), &mut warnings);
        let splits = unwrap_or_warn(split::list_splits(self.project, |_| true), &mut warnings);
        RuntimeView {
            warnings,
            runs: runs.into_iter().map(RunView::from).collect(),
            splits: splits.iter().map(SplitView::new).collect(),
        }
    }

    pub(crate) fn apply_action(&self, request: &ActionRequest) -> Result<ActionResponse> {
        let action = request.action;
        let reason = request.reason.as_deref();
        let message = match (&request.task_id, &request.split) {
            (Some(task), None) => {
                worker::apply_run_action(self.project, None, task, action, reason)?
            }
            (None, Some(split)) => self.apply_split_action(split, action, reason)?,
            _ => bail!("give either `task_id` or `split`"),
        };
        Ok(ActionResponse { message })
    }
}

fn unwrap_or_warn<T>(result: Result<WithWarnings<Vec<T>>>, warnings: &mut Vec<String>) -> Vec<T> {
    let list = result.unwrap_or_else(|error| WithWarnings {
        value: Vec::new(),
        warnings: vec![format!("{error:#}")],
    });
    warnings.extend(list.warnings);
    list.value
}

impl RuntimeView {
    /// Removes each run's log, summary and failure reason, which may quote its session.
    pub(super) fn remove_agent_output(&mut self) {
        for run in &mut self.runs {
            run.log = None;
            run.summary = None;
            run.reason = None;
        }
    }
}

impl From<worker::RunSummary> for RunView {
    fn from(run: worker::RunSummary) -> Self {
        Self {
            task_id: run.task_id,
            title: run.title,
            state: run.state,
            worker: run.worker,
            agent: run.agent,
            attempt_count: run.attempt_count,
            branch: run.branch,
            updated_at: run.updated_at,
            cost_usd: run.cost_usd,
            reason: run.reason,
            log: run.log,
            summary: Some(run.summary),
            actions: run.actions,
        }
    }
}
