//! Builds a branch from merges, without a work tree.

use anyhow::Result;

use super::branches::MergeOutcome;
use super::command::{capture_value, use_private_index};
use super::{Checkout, CommitId};

impl Checkout {
    /// Like [`Checkout::create_merge_commit`], but files that match `preserved_globs` keep their
    /// content from `ours`.
    pub(crate) fn merge_preserving_paths(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        preserved_globs: &[String],
        message: &str,
    ) -> Result<MergeOutcome> {
        if self.is_merged(theirs, ours)? {
            return Ok(MergeOutcome::Clean(ours.clone()));
        }
        let filtered_commit = self.create_restore_commit(theirs, ours, preserved_globs, message)?;
        match self.merge_to_tree(ours, &filtered_commit)? {
            MergeOutcome::Clean(tree) => self
                .commit_tree(&tree, &[ours, theirs], message)
                .map(MergeOutcome::Clean),
            MergeOutcome::Conflicts(paths) => Ok(MergeOutcome::Conflicts(paths)),
        }
    }

    /// Creates an unreferenced child of `commit` in which the files that match `globs` are restored
    /// from `source`. Returns `commit` itself if they do not differ.
    pub(crate) fn create_restore_commit(
        &self,
        commit: &CommitId,
        source: &str,
        globs: &[String],
        message: &str,
    ) -> Result<CommitId> {
        let globs: Vec<_> = globs.iter().map(|glob| format!(":(glob){glob}")).collect();
        let globs = || globs.iter().map(String::as_str);
        let diff_arguments = [
            "diff-tree",
            "-r",
            "--name-only",
            commit.as_str(),
            source,
            "--",
        ];
        if globs().next().is_none()
            || self
                .query_text(diff_arguments.into_iter().chain(globs()))?
                .is_empty()
        {
            return Ok(commit.clone());
        }
        let index_directory = tempfile::tempdir()?;
        let run_with_index = |args: Vec<&str>| {
            capture_value(
                use_private_index(
                    self.build_unattended_command(),
                    &index_directory.path().join("index"),
                )
                .args(args),
            )
        };
        run_with_index(vec!["read-tree", commit.as_str()])?;
        run_with_index(
            ["reset", "-q", source, "--"]
                .into_iter()
                .chain(globs())
                .collect(),
        )?;
        let tree = run_with_index(vec!["write-tree"])?;
        self.commit_tree(&tree, &[commit], message)
    }

    /// Returns `true` if the first-parent history from `start` to `end` has a commit whose message
    /// lacks `marker`.
    pub(crate) fn has_commit_without_marker(
        &self,
        start: &str,
        end: &str,
        marker: &str,
    ) -> Result<bool> {
        let range = format!("{start}..{end}");
        let grep = format!("--grep={marker}");
        let arguments = [
            "rev-list",
            "-1",
            "--first-parent",
            "-F",
            "--invert-grep",
            &grep,
            &range,
            "--",
        ];
        Ok(!self.query_text(arguments)?.is_empty())
    }

    /// Creates `branch` at `commit` or moves it there. Fails if `branch` is checked out.
    pub(crate) fn set_branch(&self, branch: &str, commit: &str) -> Result<()> {
        if self.get_branch_tip(branch).as_deref() == Some(commit) {
            return Ok(());
        }
        let arguments = ["branch", "-q", "-f", "--no-track", "--", branch, commit];
        self.run_with_worktree_lock(self.build_unattended_command().args(arguments))
    }
}
