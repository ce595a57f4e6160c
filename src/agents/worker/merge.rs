//! Merging a run's work and completing its task, exactly once.
//!
//! With a remote, this is one atomic push. Locally it takes three writes, so the intent is recorded
//! first and each write is idempotent.

use std::time::Duration;

use anyhow::{Context, Result};

use super::queue::{QueueTransaction, TaskQueue, build_task_update};
use super::{RunState, TaskRun};
use crate::agents::record_paths::is_record;
use crate::git::CommitId;
use crate::git::branches::MergeOutcome;
use crate::memory::tasks::TaskStatus;
use crate::util::retry::{Backoff, RetryBudget};

const MAX_MERGE_ATTEMPTS: u32 = 4;
const MERGE_BACKOFF: Backoff = Backoff::linear(Duration::from_millis(100));

pub(super) enum MergeResult {
    Merged,
    Conflicts(Vec<String>),
    /// The merge cannot be applied to the user's work tree now.
    Refused(anyhow::Error),
}

impl QueueTransaction<'_> {
    /// Merges the commit of `run` into its target. Unless that succeeds, `run` is unchanged and the
    /// caller must save its next state.
    pub(crate) fn merge_run(&mut self, run: &mut TaskRun) -> Result<MergeResult> {
        let commit = run
            .commit
            .clone()
            .context("the run has no commit to merge")?;
        let mut completed_run = TaskRun {
            state: RunState::Done,
            deadline: None,
            reason: None,
            log: None,
            ..run.clone()
        };
        let result = if self.is_shared() {
            self.merge_on_remote(&mut completed_run, &commit)?
        } else {
            self.merge_locally(&mut completed_run, &commit)?
        };
        if let MergeResult::Merged = result {
            *run = completed_run;
            self.delete_merged_branches(run);
        }
        Ok(result)
    }

    /// Whether the target lacks the run's commit and has changes, other than to tasks and notes,
    /// that the commit lacks.
    pub(crate) fn has_target_moved(&self, run: &TaskRun) -> Result<bool> {
        let TaskQueue {
            checkout, project, ..
        } = self.queue;
        let commit = run
            .commit
            .as_ref()
            .context("the run has no commit to merge")?;
        let tip = self.get_target_tip(&run.target)?;
        let fork_point = checkout.find_merge_base(&tip, commit);
        let Some(fork_point) =
            fork_point.filter(|fork_point| fork_point != commit && *fork_point != tip)
        else {
            return Ok(false);
        };
        let is_unchecked =
            |file: &String| !project.strip_checkout_prefix(file).is_some_and(is_record);
        Ok(checkout
            .list_differing_files(&fork_point, &tip)?
            .iter()
            .any(is_unchecked))
    }

    fn merge_on_remote(
        &mut self,
        completed_run: &mut TaskRun,
        commit: &CommitId,
    ) -> Result<MergeResult> {
        match self
            .queue
            .checkout
            .merge_to_tree(&self.get_target_tip(&completed_run.target)?, commit)?
        {
            MergeOutcome::Conflicts(files) => Ok(MergeResult::Conflicts(files)),
            MergeOutcome::Clean(tree) => {
                self.store_run(completed_run, Some(TaskStatus::Done), Some(&tree))?;
                Ok(MergeResult::Merged)
            }
        }
    }

    fn merge_locally(
        &mut self,
        completed_run: &mut TaskRun,
        commit: &CommitId,
    ) -> Result<MergeResult> {
        let work_stats = self.compute_work_stats(completed_run)?;
        let mut intent = TaskRun {
            state: RunState::Merging,
            ..completed_run.clone()
        };
        self.save_run(&mut intent, None)?;
        let result = self
            .merge_into_target(completed_run, commit)
            .unwrap_or_else(MergeResult::Refused);
        if let MergeResult::Merged = result {
            let is_open = self
                .load_task(completed_run)?
                .is_some_and(|task| !task.is_done());
            let update = build_task_update(completed_run, TaskStatus::Done, work_stats);
            self.store_locally(completed_run, is_open.then_some(update))?;
        }
        Ok(result)
    }

    fn merge_into_target(&self, run: &TaskRun, commit: &CommitId) -> Result<MergeResult> {
        let task_project = self.get_origin_project(run)?;
        let checkout = task_project.checkout().unwrap_or(&self.queue.checkout);
        let mut retries = RetryBudget::new(MAX_MERGE_ATTEMPTS, MERGE_BACKOFF);
        loop {
            let tip = self.get_target_tip(&run.target)?;
            if checkout.is_merged(commit, &tip)? {
                return Ok(MergeResult::Merged);
            }
            let merge = match checkout.create_merge_commit(
                &tip,
                commit,
                &run.format_commit_message("Merge: "),
            )? {
                MergeOutcome::Clean(merge) => merge,
                MergeOutcome::Conflicts(files) => return Ok(MergeResult::Conflicts(files)),
            };
            // The user or their editor may be running git concurrently.
            let Err(error) = checkout.advance_branch(&run.target, &merge) else {
                return Ok(MergeResult::Merged);
            };
            if !retries.wait_for_retry() {
                return Err(error);
            }
        }
    }

    /// Deletes the merged branches of `run`. Failures are harmless and ignored.
    fn delete_merged_branches(&self, run: &TaskRun) {
        let Ok(tip) = self.get_target_tip(&run.target) else {
            return;
        };
        for branch in &run.branches {
            let _ = self.queue.checkout.delete_merged_branch(branch, &tip);
        }
    }
}
