//! Commits selected paths of the user's work tree. Other staged changes stay staged, and no git
//! hook runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::command::{
    build_git_command_without_hooks, capture_stdout, run_command, update_index, use_private_index,
    write_path_list,
};
use super::{Checkout, CommitId};

/// The entries that exist in the git directory while an operation is in progress.
const IN_PROGRESS_MARKERS: [&str; 8] = [
    "MERGE_HEAD",
    "SQUASH_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    "rebase-merge",
    "rebase-apply",
    "index.lock",
];

impl Checkout {
    /// Returns `true` if a branch is checked out and no merge, rebase or other git command is in
    /// progress.
    pub(crate) fn is_ready_to_commit(&self) -> bool {
        let is_busy = IN_PROGRESS_MARKERS
            .iter()
            .any(|marker| self.git_directory.join(marker).exists());
        // With reftable these two are not files.
        let pseudo_refs = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];
        !is_busy
            && self.query_text(["symbolic-ref", "-q", "HEAD"]).is_ok()
            && pseudo_refs
                .iter()
                .all(|name| self.resolve_commit(name).is_none())
    }

    /// Commits exactly `files` on the current branch, if they changed.
    pub(crate) fn commit_files(
        &self,
        files: &[PathBuf],
        message: &str,
        should_sign: bool,
    ) -> Result<()> {
        let git = || build_git_command_without_hooks(&self.root);
        let run = |mut git: Command, args: &[&str]| {
            capture_stdout(
                git.arg("--literal-pathspecs")
                    .args(args)
                    .arg("--")
                    .args(files),
            )
        };
        run(git(), &["add"]).context("cannot add the session files")?;
        if run(git(), &["diff", "--cached", "--name-only"])?.is_empty() {
            return Ok(());
        }
        let signing_flag = if should_sign {
            "--gpg-sign"
        } else {
            "--no-gpg-sign"
        };
        let commit = ["commit", "-q", "--only", signing_flag, "-m", message];
        let commit_result = run(self.add_fallback_identity(git()), &commit);
        if commit_result.is_err() {
            run(git(), &["reset", "-q"])?;
        }
        commit_result.context("cannot commit the session files")?;
        Ok(())
    }

    /// Commits exactly `paths`, which are relative to the root of the work tree. Returns the
    /// commit's id, or `None` if nothing changed.
    ///
    /// Uses a private index, because `commit --only` compares every file with every path argument.
    pub(crate) fn commit_snapshot(
        &self,
        paths: &[String],
        message: &str,
    ) -> Result<Option<CommitId>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let index_directory = tempfile::tempdir_in(&self.git_directory)?;
        let private_git = || {
            use_private_index(
                build_git_command_without_hooks(&self.root),
                &index_directory.path().join("index"),
            )
        };
        if let Some(head) = self.resolve_commit("HEAD") {
            run_command(private_git().args(["read-tree", head.as_str()]))?;
        }
        update_index(private_git(), paths)?;
        update_index(build_git_command_without_hooks(&self.root), paths)?;
        if capture_stdout(private_git().args(["diff", "--cached", "--name-only", "--no-renames"]))?
            .is_empty()
        {
            return Ok(None);
        }
        // Signing may prompt for a passphrase, and the user may be absent.
        let commit = ["commit", "-q", "--no-gpg-sign", "-m", message];
        run_command(self.add_fallback_identity(private_git()).args(commit))?;
        Ok(self.resolve_commit("HEAD"))
    }

    /// Unstages the files and directories in `paths`. The work tree is not modified.
    pub(crate) fn unstage_paths(&self, paths: &[&str]) -> Result<()> {
        let mut staged_files =
            self.query_fields(["diff", "--cached", "--name-only", "--no-renames", "-z"])?;
        let paths: BTreeSet<_> = paths.iter().map(Path::new).collect();
        staged_files.retain(|file| {
            Path::new(file)
                .ancestors()
                .any(|ancestor| paths.contains(ancestor))
        });
        if staged_files.is_empty() {
            return Ok(());
        }
        let reset = [
            "--literal-pathspecs",
            "reset",
            "-q",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        let mut command = build_git_command_without_hooks(&self.root);
        run_command(command.args(reset).stdin(write_path_list(&staged_files)?))
    }
}
