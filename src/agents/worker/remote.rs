//! A queue on a git remote: a ref for each run, and the task files of the remote's branch.
//!
//! A run, the update to its task's file and the merge of its work are one atomic push. The files
//! are read and modified in a dedicated worktree, never in the user's. Each push includes the run's
//! commit, unless that is withheld.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::run::to_ref_name;
use super::{RunState, TaskRun};
use crate::agents::runner::get_worktree_directory;
use crate::git::remote_refs::{MirrorWorktree, RefTransaction, RemoteRefStore, RemoteSnapshot};
use crate::git::{Checkout, CommitId};
use crate::memory::records::Transaction;
use crate::memory::tasks::TaskId;
use crate::memory::tasks::workers::{self, WorkerUpdate};
use crate::project::Project;
use crate::util::state_file;
use crate::util::{paths, text};

pub(super) struct RemoteQueue<'a> {
    project: &'a Project,
    ref_store: RemoteRefStore<'a>,
    snapshot: RemoteSnapshot,
    lock: &'a File,
    /// Whether the queue's worktree is known to be at the tip.
    is_tip_checked_out: Cell<bool>,
}

/// The error for a compare-and-swap that failed because another clone changed the queue first.
#[derive(Debug, thiserror::Error)]
#[error("another worker changed the queue first")]
pub(super) struct ConcurrentUpdate;

#[derive(Serialize, Deserialize)]
struct VersionedRun<T> {
    version: u32,
    run: T,
}

impl<'a> RemoteQueue<'a> {
    pub(crate) fn fetch_state(
        project: &'a Project,
        checkout: &'a Checkout,
        remote: &'a str,
        target: &'a str,
        lock: &'a File,
    ) -> Result<Self> {
        let directory = project
            .get_path_in_checkout()
            .to_string_lossy()
            .replace('\\', "/");
        let ref_store = RemoteRefStore {
            checkout,
            remote,
            branch: target,
            key: text::hash_to_hex(format!("{target}\0{directory}")),
        };
        Ok(Self {
            snapshot: ref_store.fetch_snapshot()?,
            project,
            ref_store,
            lock,
            is_tip_checked_out: Cell::new(false),
        })
    }

    pub(crate) fn parse_runs(&self) -> Result<BTreeMap<TaskId, TaskRun>> {
        let parse_entry = |(name, (_, text)): (&String, &(String, String))| {
            let remote = self.ref_store.remote;
            let run = parse_run(name, text)
                .with_context(|| format!("cannot read the run {name} on {remote}"))?;
            let target = self.ref_store.branch.to_owned();
            Ok((
                run.task_id.clone(),
                TaskRun {
                    origin: None,
                    target,
                    ..run
                },
            ))
        };
        self.snapshot.refs.iter().map(parse_entry).collect()
    }

    pub(crate) fn get_tip(&self) -> &CommitId {
        &self.snapshot.tip
    }

    /// Checks out the tip of the remote branch and returns the project in it.
    pub(crate) fn check_out_project(&self) -> Result<Project> {
        if !self.is_tip_checked_out.get() {
            self.check_out_revision(&self.snapshot.tip)?;
            self.is_tip_checked_out.set(true);
        }
        Ok(self.get_project())
    }

    /// Pushes `run`. If `update` is set, also pushes a commit that applies it, based on
    /// `merged_tree` if that is set.
    pub(crate) fn push_run(
        &mut self,
        run: &TaskRun,
        update: Option<WorkerUpdate>,
        merged_tree: Option<&str>,
    ) -> Result<()> {
        let commit_update = |update: WorkerUpdate| {
            let mirror = self.check_out_revision(merged_tree.unwrap_or(self.get_tip().as_str()))?;
            let prefix = merged_tree.map_or(format!("Move to {}: ", update.status), |_| {
                "Merge: ".to_owned()
            });
            workers::apply_update(&self.get_project(), &run.task_id, update, run.updated_at)?;
            let parents = [
                Some(self.get_tip().as_str()),
                merged_tree.and(run.commit.as_deref()),
            ];
            mirror.create_commit(
                &Vec::from_iter(parents.into_iter().flatten()),
                &run.format_commit_message(&prefix),
            )
        };
        let tip = update.map(commit_update).transpose()?;
        let text = serde_json::to_string(&VersionedRun {
            version: TaskRun::FORMAT_VERSION,
            run,
        })?;
        let attached_commit = if run.is_withheld {
            None
        } else {
            run.commit.as_ref()
        };
        let is_new_review = run.state == RunState::Review && tip.is_some();
        let published_branch = if is_new_review {
            run.get_latest_branch()
        } else {
            None
        };
        self.compare_and_swap(&RefTransaction {
            ref_name: &to_ref_name(&run.task_id),
            text: Some(&text),
            attached_commit,
            tip: tip.as_ref(),
            published_branch,
        })
    }

    pub(crate) fn remove_run(&mut self, task_id: &TaskId) -> Result<()> {
        self.compare_and_swap(&RefTransaction {
            ref_name: &to_ref_name(task_id),
            ..RefTransaction::default()
        })
    }

    /// Deletes the remote review branch of `run`. A failure is harmless and ignored.
    pub(crate) fn delete_review_branch(&self, run: &TaskRun) {
        if let Some((branch, commit)) = run.get_latest_branch().zip(run.commit.as_deref()) {
            let _ = self.ref_store.delete_remote_branch(branch, commit);
        }
    }

    fn compare_and_swap(&mut self, transaction: &RefTransaction) -> Result<()> {
        let is_applied = self
            .ref_store
            .compare_and_swap(&mut self.snapshot, transaction)?;
        ensure!(is_applied, ConcurrentUpdate);
        Ok(())
    }

    fn check_out_revision(&self, revision: &str) -> Result<MirrorWorktree<'a>> {
        self.is_tip_checked_out.set(false);
        // An edit interrupted by a crash must be rolled back before the checkout replaces the
        // files.
        if self.get_worktree_path().exists() {
            let _transaction = Transaction::begin(&self.get_project())?;
        }
        MirrorWorktree::check_out_revision(
            self.ref_store.checkout,
            &self.get_worktree_path(),
            revision,
            self.lock,
        )
    }

    fn get_project(&self) -> Project {
        self.project.locate_in_worktree(&self.get_worktree_path())
    }

    fn get_worktree_path(&self) -> PathBuf {
        let key = text::hash_to_hex(format!("{}\0{}", self.ref_store.remote, self.ref_store.key));
        paths::resolve_path(&get_worktree_directory(
            self.ref_store.checkout,
            &format!("queue-{}", &key[..8]),
        ))
    }
}

fn parse_run(name: &str, text: &str) -> Result<TaskRun> {
    let envelope: VersionedRun<&RawValue> = serde_json::from_str(text)?;
    state_file::check_version(envelope.version, TaskRun::FORMAT_VERSION)?;
    let run: TaskRun = serde_json::from_str(envelope.run.get())?;
    ensure!(
        run.is_valid() && to_ref_name(&run.task_id) == name,
        "the run is corrupt; delete its ref"
    );
    Ok(run)
}
