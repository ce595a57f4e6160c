//! Reads the content of a commit or the index. Every path is relative to the root of the work tree.

use anyhow::{Context, Result};

use super::command::{build_git_command, capture_stdout};
use super::{Checkout, CommitId};
use crate::util::time::{DateTime, Utc};

impl Checkout {
    /// Returns the start commit of `range`, if there is one, and its end commit. `range` is `A..B`,
    /// `A...B` or one commit.
    pub(crate) fn resolve_range(&self, range: &str) -> Result<(Option<CommitId>, CommitId)> {
        let resolve = |name: &str| {
            let name = if name.is_empty() { "HEAD" } else { name };
            self.resolve_commit(name)
                .with_context(|| format!("{name} names no commit; give a range such as main..HEAD"))
        };
        let Some((start, end)) = range.split_once("...").or_else(|| range.split_once("..")) else {
            let end = resolve(range.trim_end_matches("^!"))?;
            return Ok((self.resolve_commit(&format!("{end}^")), end));
        };
        let start = resolve(start)?;
        let end = resolve(end)?;
        Ok((self.find_merge_base(&start, &end).or(Some(start)), end))
    }

    /// Returns the merge base of the commits `first` and `second`.
    pub(crate) fn find_merge_base(&self, first: &str, second: &str) -> Option<CommitId> {
        self.query_text(["merge-base", first, second])
            .ok()
            .map(CommitId::new)
    }

    /// Returns the oldest commit on the first-parent line of HEAD that changed any of `paths`.
    pub(crate) fn find_first_change(&self, paths: &[String]) -> Result<Option<CommitId>> {
        let options = [
            "--literal-pathspecs",
            "rev-list",
            "--first-parent",
            "HEAD",
            "--",
        ];
        let commits =
            self.query_text(options.into_iter().chain(paths.iter().map(String::as_str)))?;
        Ok(commits.lines().last().map(CommitId::new))
    }

    /// Returns the newest commit on the first-parent line of HEAD that is no later than `time`.
    pub(crate) fn find_commit_at(&self, time: DateTime<Utc>) -> Result<Option<CommitId>> {
        let until = format!("--until=@{}", time.timestamp());
        let commits =
            self.query_text(["rev-list", "-1", "--first-parent", &until, "HEAD", "--"])?;
        Ok(commits.lines().next().map(CommitId::new))
    }

    /// Returns the tags on descendants of `commit`.
    pub(crate) fn list_tags_after(&self, commit: &str) -> Result<Vec<String>> {
        let format = "--format=%(refname:strip=2)";
        let filter = ["--contains", commit, "--no-merged", commit, "refs/tags"];
        let names = self.query_text(["for-each-ref", format].into_iter().chain(filter))?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// Returns the tracked files that may differ between `commit` and the work tree.
    pub(crate) fn list_changes_since(&self, commit: &str) -> Result<Vec<String>> {
        self.query_fields([
            "diff-index",
            "-z",
            "--name-only",
            "--no-renames",
            commit,
            "--",
        ])
    }

    /// Returns every file in `commit`, sorted.
    pub(crate) fn list_files_in_commit(&self, commit: &str) -> Result<Vec<String>> {
        let mut names = self.query_fields(["ls-tree", "-r", "-z", "--name-only", commit])?;
        names.sort_unstable();
        Ok(names)
    }

    /// Returns the text of `path` in `commit`, or in the index if `commit` is `""`. Returns `None`
    /// if the file is not there.
    pub(crate) fn read_file_at_revision(&self, commit: &str, path: &str) -> Option<String> {
        let bytes = self.read_stored_file(commit, path)?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Returns the blob at `path` in `revision`, which is `:0` for the index.
    pub(crate) fn read_stored_file(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        let mut command = build_git_command(&self.root);
        command.args(["cat-file", "blob", "--end-of-options"]);
        capture_stdout(command.arg(format!("{revision}:{path}"))).ok()
    }
}
