//! The commit that was checked out at an earlier time, and copies of its files.

use std::collections::HashSet;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::command::{
    build_git_command_without_hooks, capture_fields, run_command, use_private_index,
    write_path_list,
};
use super::{Checkout, CommitId};
use crate::util::files;

impl Checkout {
    /// Returns the commit that HEAD named at `time`, or up to a second earlier. Returns `None` if
    /// the reflog does not show it.
    pub(crate) fn find_head_at(&self, time: SystemTime) -> Option<CommitId> {
        let modified_time = files::get_modified_time(&self.get_reflog_path());
        if modified_time.is_some_and(|modified_time| modified_time < time) {
            return self.resolve_commit("HEAD");
        }
        let seconds = time.duration_since(UNIX_EPOCH).ok()?.as_secs();
        let log = [
            "log",
            "-g",
            "-n1000",
            "--no-show-signature",
            "--date=unix",
            "--format=%H%x20%gd",
            "HEAD",
            "--",
        ];
        self.query_text(log).ok()?.lines().find_map(|line| {
            let (commit, selector) = line.split_once(" HEAD@{")?;
            let entry_seconds: u64 = selector.strip_suffix('}')?.parse().ok()?;
            (entry_seconds < seconds).then(|| CommitId::new(commit))
        })
    }

    /// Writes the version that `commit` has of each of `paths` below `output_directory`, and returns
    /// the paths that it lacks. `index_file` is a temporary file that does not exist yet.
    pub(crate) fn export_files<'a>(
        &self,
        commit: &str,
        paths: &'a [String],
        output_directory: &Path,
        index_file: &Path,
    ) -> Result<Vec<&'a String>> {
        let build_command =
            || use_private_index(build_git_command_without_hooks(&self.root), index_file);
        run_command(build_command().args(["read-tree", commit]))?;
        let tracked = capture_fields(build_command().args(["ls-files", "-z"]))?;
        let tracked: HashSet<_> = tracked.into_iter().collect();
        let (present, absent): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| tracked.contains(*path));
        let mut checkout = build_command();
        checkout.args(["checkout-index", "-z", "--stdin", "--prefix"]);
        checkout.arg(output_directory.join(""));
        run_command(checkout.stdin(write_path_list(&present)?))?;
        Ok(absent)
    }
}
