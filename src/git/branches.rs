//! Branches and worktrees for work that runs alongside the user's own.
//!
//! No operation here discards a change or leaves a merge incomplete. The repository's git hooks do
//! not run, because a branch may contain its own. Nothing is signed, because no user is present to
//! enter a passphrase.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::child::GitChild;
use super::command::{capture_output, capture_value, run_command};
use super::{Checkout, CommitId};
use crate::util::background_deletion;
use crate::util::files::FileLock;

/// The result of a merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MergeOutcome<T = CommitId> {
    /// The id of the resulting commit, or of the tree for [`Checkout::merge_to_tree`].
    Clean(T),
    /// The conflicting files, relative to the root of the work tree. Nothing was changed.
    Conflicts(Vec<String>),
}

impl Checkout {
    /// Returns the current branch, or `None` on a detached HEAD.
    pub(crate) fn get_current_branch(&self) -> Option<String> {
        let name = self.query_text(["symbolic-ref", "-q", "HEAD"]).ok()?;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// Returns the commit at the tip of the local `branch`, or `None` if there is no such branch.
    pub(crate) fn get_branch_tip(&self, branch: &str) -> Option<CommitId> {
        self.resolve_commit(&format!("refs/heads/{branch}"))
    }

    /// Checks out `branch` in a new worktree at `directory`. With `start_commit`, the branch is
    /// created at that commit and must not exist yet.
    pub fn add_worktree(
        &self,
        directory: &Path,
        branch: &str,
        start_commit: Option<&str>,
    ) -> Result<Self> {
        let mut command = self.build_unattended_command();
        command.args(["worktree", "add", "-q", "--no-checkout"]);
        match start_commit {
            Some(start_commit) => command
                .args(["--no-track", "-b", branch, "--"])
                .arg(directory)
                .arg(start_commit),
            None => command.arg("--").arg(directory).arg(branch),
        };
        let error_context = || format!("cannot make a worktree in {}", directory.display());
        self.run_with_worktree_lock(&mut command)
            .with_context(error_context)?;
        let worktree = Self::from_root(&dunce::canonicalize(self.root.join(directory))?)
            .with_context(error_context)?;
        worktree
            .reset_worktree("HEAD")
            .with_context(error_context)?;
        worktree
            .populate_submodules(self)
            .with_context(error_context)?;
        Ok(worktree)
    }

    /// Moves HEAD to `commit` and discards every change to a tracked file. Use only on a managed
    /// worktree whose work is committed.
    pub(crate) fn reset_worktree(&self, commit: &str) -> Result<()> {
        self.run_unattended(&[
            "-c",
            "checkout.workers=0",
            "reset",
            "-q",
            "--hard",
            "--no-recurse-submodules",
            commit,
        ])
    }

    /// Removes the worktree at `directory` with all its contents. Succeeds if it does not exist.
    pub(crate) fn discard_worktree(&self, directory: &Path) -> Result<()> {
        // Git deletes one file at a time, which would block other users of the worktree list. Git
        // therefore deletes the directory only if it cannot be renamed for background deletion.
        let is_linked_worktree = |checkout: Self| {
            checkout.common_directory == self.common_directory
                && checkout.git_directory != checkout.common_directory
        };
        let can_rename =
            !directory.is_symlink() && Self::from_root(directory).is_some_and(is_linked_worktree);
        let renamed_path = if can_rename {
            background_deletion::rename_for_deletion(directory).ok()
        } else {
            None
        };
        let mut command = self.build_unattended_command();
        command
            .args(["worktree", "remove", "--force", "--force", "--"])
            .arg(directory);
        match self.run_with_worktree_lock(&mut command) {
            Err(error) if directory.exists() => {
                Err(error.context(format!("cannot remove {}", directory.display())))
            }
            _ => renamed_path
                .as_deref()
                .map_or(Ok(()), background_deletion::delete_renamed),
        }
    }

    /// Creates `branch` at HEAD and checks it out.
    pub(crate) fn create_and_switch_branch(&self, branch: &str) -> Result<()> {
        self.run_with_worktree_lock(self.build_unattended_command().args([
            "checkout",
            "-q",
            "--no-track",
            "-b",
            branch,
        ]))
    }

    /// Fast-forwards `branch` to `commit`. Fails if another work tree has `branch` checked out.
    pub(crate) fn advance_branch(&self, branch: &str, commit: &str) -> Result<()> {
        if self.get_current_branch().as_deref() == Some(branch) {
            return self.fast_forward(commit);
        }
        let mut fetch = self.build_unattended_command();
        fetch.args([
            "fetch",
            "-q",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            ".",
        ]);
        self.run_with_worktree_lock(fetch.arg(format!("{commit}:refs/heads/{branch}")))
    }

    /// Restores `paths` to their state in `commit`, deleting the files that `commit` does not
    /// contain.
    pub(crate) fn restore_paths(&self, commit: &str, paths: &[String]) -> Result<()> {
        let mut command = self.build_unattended_command();
        command.args([
            "--literal-pathspecs",
            "restore",
            "-SW",
            "--source",
            commit,
            "--",
        ]);
        run_command(command.args(paths))
    }

    /// Deletes `branch` if it is fully merged into `target`. Returns `true` if `branch` no longer
    /// exists.
    pub(crate) fn delete_merged_branch(&self, branch: &str, target: &str) -> Result<bool> {
        let Some(tip) = self.get_branch_tip(branch) else {
            return Ok(true);
        };
        if !self.is_merged(&tip, target)? {
            return Ok(false);
        }
        self.run_with_worktree_lock(
            self.build_unattended_command()
                .args(["branch", "-q", "-D", "--", branch]),
        )?;
        Ok(true)
    }

    /// Commits every change that git does not ignore. Returns the commit, or `None` if there was
    /// nothing to commit.
    pub(crate) fn commit_all_changes(&self, message: &str) -> Result<Option<CommitId>> {
        self.run_unattended(&["add", "-A"])?;
        if self.run_predicate(&["diff", "--cached", "--quiet", "--no-ext-diff"])? {
            return Ok(None);
        }
        let commit = [
            "commit",
            "-q",
            "--no-gpg-sign",
            "--cleanup=whitespace",
            "-m",
        ];
        run_command(
            self.add_fallback_identity(self.build_unattended_command())
                .args(commit)
                .arg(message),
        )?;
        Ok(Some(CommitId::new(self.query_text(["rev-parse", "HEAD"])?)))
    }

    /// Returns `true` if the history of `target` contains `commit`.
    pub fn is_merged(&self, commit: &str, target: &str) -> Result<bool> {
        self.run_predicate(&[
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            commit,
            target,
        ])
    }

    /// Merges two commits without modifying a ref, an index or a file. A clean result is a tree.
    /// Requires git 2.38.
    pub(crate) fn merge_to_tree(&self, ours: &str, theirs: &str) -> Result<MergeOutcome<String>> {
        let mut merge = self.build_unattended_command();
        merge.args([
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
        ]);
        let output = capture_output(merge.args(["--end-of-options", ours, theirs]))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split_terminator('\0').map(str::to_owned);
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(MergeOutcome::Clean(tree)),
            (Some(1), Some(_)) => Ok(MergeOutcome::Conflicts(fields.collect())),
            _ => bail!(
                "cannot merge {theirs} into {ours}: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
        }
    }

    /// Like [`Checkout::merge_to_tree`], but a clean result is an unreferenced merge commit.
    pub(crate) fn create_merge_commit(
        &self,
        ours: &str,
        theirs: &str,
        message: &str,
    ) -> Result<MergeOutcome> {
        match self.merge_to_tree(ours, theirs)? {
            MergeOutcome::Clean(tree) => self
                .commit_tree(&tree, &[ours, theirs], message)
                .map(MergeOutcome::Clean),
            MergeOutcome::Conflicts(paths) => Ok(MergeOutcome::Conflicts(paths)),
        }
    }

    /// Merges `theirs` into HEAD; a clean result is the new HEAD. Uncommitted changes are
    /// preserved, and the merge fails if it would modify them.
    pub(crate) fn merge_into_head(&self, theirs: &str, message: &str) -> Result<MergeOutcome> {
        let head = CommitId::new(self.query_text(["rev-parse", "HEAD"])?);
        if self.is_merged(theirs, &head)? {
            return Ok(MergeOutcome::Clean(head));
        }
        let merge = self.create_merge_commit(&head, theirs, message)?;
        if let MergeOutcome::Clean(commit) = &merge {
            self.fast_forward(commit)?;
        }
        Ok(merge)
    }

    /// Fast-forwards HEAD to `commit`, unless that would overwrite a file.
    pub(crate) fn fast_forward(&self, commit: &str) -> Result<()> {
        let safety_flags = ["--ff-only", "--no-autostash", "--no-overwrite-ignore"];
        let mut merge = self.build_unattended_command();
        merge
            .args(["merge", "-q", "--no-verify-signatures"])
            .args(safety_flags);
        run_command(merge.args(["--end-of-options", commit]))
    }

    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<CommitId> {
        let mut commit = self.add_fallback_identity(self.build_unattended_command());
        commit.args(["commit-tree", "--no-gpg-sign", "-m", message]);
        commit.args(parents.iter().flat_map(|parent| ["-p", parent]));
        capture_value(commit.arg(tree)).map(CommitId::new)
    }

    pub(super) fn run_unattended(&self, args: &[&str]) -> Result<()> {
        run_command(self.build_unattended_command().args(args))
    }

    /// Runs a git command that reports `true` with exit code 0 and `false` with exit code 1.
    fn run_predicate(&self, args: &[&str]) -> Result<bool> {
        let child = GitChild::spawn(self.build_unattended_command().args(args))?;
        Ok(child.wait_for_exit_code(&[0, 1])?.status.success())
    }

    /// Runs `command` under the worktree list lock. Git fails if it reads the list while an entry
    /// is partially written, so commands that read or write the list are serialized.
    pub(super) fn run_with_worktree_lock(&self, command: &mut Command) -> Result<()> {
        let lock = FileLock::acquire(&self.common_directory.join("vibe-hooks-worktrees.flock"))?;
        // Passed as stdin, the lock lasts as long as git runs, even if this process is killed.
        let result = run_command(command.stdin(lock.as_file().try_clone()?));
        command.stdin(std::process::Stdio::null());
        result
    }
}
