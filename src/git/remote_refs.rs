//! Stores lines of text in the refs of an ordinary remote, with compare-and-swap updates.
//!
//! Each ref points to a commit whose message is the stored line. Git's atomic push with leases is
//! the compare-and-swap, and can move a branch in the same operation. A fetch writes only below
//! [`FETCHED_REF_PREFIX`].

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::child::get_subcommand;
use super::command::capture_value;
use super::{Checkout, CommitId};
use crate::util::retry::{Backoff, RetryBudget};
use crate::util::{process, text};

const QUEUE_REF_PREFIX: &str = "refs/vibe-hooks/queue";
const FETCHED_REF_PREFIX: &str = "refs/vibe-hooks/fetched";
pub(crate) const NETWORK_TIMEOUT: Duration = Duration::from_secs(120);
/// Retries are needed because git also fails when another git process briefly holds a ref's lock.
const MAX_ATTEMPTS: u32 = 4;
const BACKOFF: Backoff = Backoff::linear(Duration::from_millis(100)).with_jitter(0.5..1.5);

/// The refs that belong to one branch of a remote.
pub(crate) struct RemoteRefStore<'a> {
    pub checkout: &'a Checkout,
    pub remote: &'a str,
    pub branch: &'a str,
    /// Distinguishes this store from others on the remote. Must be valid in a ref name.
    pub key: String,
}

/// The state of the remote at one point in time.
#[derive(Debug, Default)]
pub(crate) struct RemoteSnapshot {
    pub tip: CommitId,
    /// The commit and the text of each ref, by ref name.
    pub refs: BTreeMap<String, (String, String)>,
}

/// Changes that are applied atomically.
#[derive(Default)]
pub(crate) struct RefTransaction<'a> {
    pub ref_name: &'a str,
    /// One line. `None` deletes the ref.
    pub text: Option<&'a str>,
    /// A commit that is fetched together with the ref.
    pub attached_commit: Option<&'a CommitId>,
    /// The branch's new tip, which descends from the tip in the snapshot.
    pub tip: Option<&'a CommitId>,
    /// The name of an additional branch to set to `attached_commit`.
    pub published_branch: Option<&'a str>,
}

impl RemoteRefStore<'_> {
    pub(crate) fn fetch_snapshot(&self) -> Result<RemoteSnapshot> {
        let Self {
            remote,
            branch,
            key,
            ..
        } = self;
        let local_prefix = format!("{FETCHED_REF_PREFIX}/{}/{key}", text::hash_to_hex(remote));
        let fetch = || {
            let mut fetch = self.checkout.build_unattended_command();
            fetch.args(["fetch", "-q", "--prune", "--no-tags", "--refmap="]);
            fetch.args([
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--",
                remote,
            ]);
            fetch.arg(format!("+refs/heads/{branch}:{local_prefix}/tip"));
            fetch.arg(format!(
                "+{QUEUE_REF_PREFIX}/{key}/*:{local_prefix}/slots/*"
            ));
            fetch
        };
        let mut retries = RetryBudget::new(MAX_ATTEMPTS, BACKOFF);
        while let Some(error_message) = run_network_command(fetch())? {
            ensure!(
                retries.wait_for_retry(),
                "cannot fetch {branch} from {remote}: {error_message}"
            );
        }
        let format = "--format=%(refname:lstrip=5) %(objectname) %(contents:subject)";
        let mut snapshot = RemoteSnapshot::default();
        for line in self
            .checkout
            .query_text(["for-each-ref", format, &local_prefix])?
            .lines()
        {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["tip", id, ..] => snapshot.tip = CommitId::new(id),
                [name, id, text] => {
                    let name = name.trim_start_matches("slots/").to_owned();
                    snapshot.refs.insert(name, (id.to_owned(), text.to_owned()));
                }
                _ => {}
            }
        }
        ensure!(
            !snapshot.tip.is_empty(),
            "{remote} has no branch {branch}; push it first"
        );
        Ok(snapshot)
    }

    /// Applies `transaction` and records it in `snapshot`. Returns `false`, with nothing changed,
    /// if the replaced refs no longer match `snapshot`.
    pub(crate) fn compare_and_swap(
        &self,
        snapshot: &mut RemoteSnapshot,
        transaction: &RefTransaction,
    ) -> Result<bool> {
        let new_id = transaction
            .text
            .map(|text| self.create_text_commit(text, transaction.attached_commit))
            .transpose()?;
        let get_ref_id = |snapshot: &RemoteSnapshot| {
            snapshot
                .refs
                .get(transaction.ref_name)
                .map(|entry| entry.0.clone())
        };
        let old_id = get_ref_id(snapshot);
        let push = || self.build_swap_command(transaction, old_id.as_deref(), new_id.as_deref());
        let mut retries = RetryBudget::new(MAX_ATTEMPTS, BACKOFF);
        // Servers report a lost race in different words, and a response may be lost, so the refs
        // are fetched and compared.
        while let Some(error_message) = run_network_command(push())? {
            let current = self.fetch_snapshot()?;
            if get_ref_id(&current) == new_id {
                break;
            }
            if get_ref_id(&current) != old_id
                || transaction.tip.is_some() && current.tip != snapshot.tip
            {
                return Ok(false);
            }
            ensure!(
                retries.wait_for_retry(),
                "cannot push to {}: {error_message}",
                self.remote
            );
        }
        match new_id.zip(transaction.text) {
            Some((id, text)) => snapshot
                .refs
                .insert(transaction.ref_name.to_owned(), (id, text.to_owned())),
            None => snapshot.refs.remove(transaction.ref_name),
        };
        if let Some(tip) = transaction.tip {
            snapshot.tip = tip.clone();
        }
        Ok(true)
    }

    /// Deletes `branch` on the remote if it is still at `commit`.
    pub(crate) fn delete_remote_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let mut push = self.build_push_command();
        push.arg(format!("--force-with-lease=refs/heads/{branch}:{commit}"));
        push.args(["--", self.remote, &format!(":refs/heads/{branch}")]);
        run_network_command(push)?;
        Ok(())
    }

    fn create_text_commit(&self, text: &str, attached_commit: Option<&CommitId>) -> Result<String> {
        let empty_tree = self.checkout.query_text(["mktree"])?;
        self.checkout
            .commit_tree(
                &empty_tree,
                attached_commit.map(CommitId::as_str).as_slice(),
                text,
            )
            .map(String::from)
    }

    /// Builds the push that applies `transaction` if its ref is still at `old_id`.
    fn build_swap_command(
        &self,
        transaction: &RefTransaction,
        old_id: Option<&str>,
        new_id: Option<&str>,
    ) -> Command {
        let name = format!("{QUEUE_REF_PREFIX}/{}/{}", self.key, transaction.ref_name);
        let mut push = self.build_push_command();
        push.arg(format!(
            "--force-with-lease={name}:{}",
            old_id.unwrap_or("")
        ));
        push.args(["--", self.remote]);
        push.arg(format!("{}:{name}", new_id.unwrap_or("")));
        // Branches are never forced, so git refuses a tip that has fallen behind.
        let branches = [
            transaction.tip.zip(Some(self.branch)),
            transaction
                .attached_commit
                .zip(transaction.published_branch),
        ];
        for (id, branch) in branches.into_iter().flatten() {
            push.arg(format!("{id}:refs/heads/{branch}"));
        }
        push
    }

    fn build_push_command(&self) -> Command {
        let mut push = self.checkout.build_unattended_command();
        push.args(["push", "-q", "--atomic", "--no-signed"]);
        push.args(["--no-follow-tags", "--recurse-submodules=no"]);
        push
    }
}

/// A managed worktree that can check out any commit, and to which no other process writes.
pub(crate) struct MirrorWorktree<'a> {
    worktree: Checkout,
    /// Each git process holds this lock until it exits, even if it outlives this process.
    lock: &'a File,
}

impl<'a> MirrorWorktree<'a> {
    /// Makes `directory` contain exactly `revision`, which is a commit or a tree.
    pub(crate) fn check_out_revision(
        checkout: &Checkout,
        directory: &Path,
        revision: &str,
        lock: &'a File,
    ) -> Result<Self> {
        if Checkout::from_root(directory).is_none() {
            let mut command = checkout.build_unattended_command();
            command.args([
                "worktree",
                "add",
                "-q",
                "--force",
                "--detach",
                "--no-checkout",
                "--",
            ]);
            checkout.run_with_worktree_lock(command.arg(directory).arg("HEAD"))?;
        }
        let worktree = Checkout::from_root(directory)
            .filter(|candidate| candidate.common_directory == checkout.common_directory);
        let worktree = worktree.with_context(|| {
            format!(
                "{} exists and is not a worktree of this repository; move it",
                directory.display()
            )
        })?;
        let mirror = Self { worktree, lock };
        mirror.run_git(&[
            "read-tree",
            "--reset",
            "-u",
            "--no-recurse-submodules",
            revision,
        ])?;
        Ok(mirror)
    }

    /// Creates an unreferenced commit of the current content of the tracked files.
    pub(crate) fn create_commit(&self, parents: &[&str], message: &str) -> Result<CommitId> {
        self.run_git(&["add", "-u"])?;
        self.worktree
            .commit_tree(&self.run_git(&["write-tree"])?, parents, message)
    }

    fn run_git(&self, args: &[&str]) -> Result<String> {
        let lock = self.lock.try_clone()?;
        capture_value(
            self.worktree
                .build_unattended_command()
                .args(args)
                .stdin(lock),
        )
    }
}

impl Checkout {
    pub(crate) fn has_remote(&self, name: &str) -> Result<bool> {
        Ok(self
            .query_text(["remote"])?
            .lines()
            .any(|remote| remote == name))
    }
}

/// Runs a git `command` that uses the network. Returns its error message if it fails.
fn run_network_command(command: Command) -> Result<Option<String>> {
    let subcommand = get_subcommand(&command);
    let result = process::run_with_timeout(command, NETWORK_TIMEOUT)?;
    match result.status {
        Some(status) => Ok((!status.success()).then(|| text::to_single_line(&result.output))),
        None => bail!(
            "`git {subcommand}` failed: timed out after {} s",
            NETWORK_TIMEOUT.as_secs()
        ),
    }
}
