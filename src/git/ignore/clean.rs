//! Determines what git can remove or overwrite in a work tree without losing committed content.

use std::path::Path;

use anyhow::Result;

use crate::git::Checkout;
use crate::git::command::{build_git_command, capture_stdout};
use crate::git::outgoing::unquote_path;
use crate::util::paths::{resolve_path_no_follow, to_relative_path};

impl Checkout {
    /// Returns the paths that `git clean ARGUMENTS` would remove when run in `directory`, relative
    /// to the top of the work tree. A directory ends with a slash.
    pub(crate) fn preview_clean(
        &self,
        directory: &Path,
        arguments: &[&str],
    ) -> Result<Vec<String>> {
        let mut command = build_git_command(directory);
        command.env("LC_ALL", "C");
        command.args(["-c", "core.quotepath=false", "clean", "--dry-run"]);
        let output = capture_stdout(command.args(arguments))?;
        let parse_line = |line: &str| {
            let name = unquote_path(line.strip_prefix("Would remove ")?);
            let path =
                to_relative_path(&self.root, &resolve_path_no_follow(&directory.join(&name)))?;
            let suffix = if name.ends_with('/') { "/" } else { "" };
            Some(path + suffix)
        };
        let output = String::from_utf8_lossy(&output);
        Ok(output.lines().filter_map(parse_line).collect())
    }
}
