//! Reads HEAD, and finds the revision that contains a file.

use std::fs;

use super::Checkout;
use crate::git::command::{build_git_command, capture_stdout, write_lines};

impl Checkout {
    /// Returns the ref that HEAD names or, if it is detached, its commit. It starts no process, so
    /// the result is a constant in a reftable repository.
    pub(crate) fn read_head(&self) -> Option<String> {
        let text = fs::read_to_string(self.git_directory.join("HEAD")).ok()?;
        Some(text.trim_prefix("ref:").trim().to_owned())
    }

    /// Returns the first of `revisions` that contains one of `paths`.
    pub(crate) fn find_revision_with_file<'a>(
        &self,
        revisions: impl Iterator<Item = &'a str>,
        paths: &[String],
    ) -> Option<&'a str> {
        let mut queries = Vec::new();
        let mut queried_revisions = Vec::new();
        for revision in revisions {
            for path in paths {
                queries.push(format!("{revision}:{path}"));
                queried_revisions.push(revision);
            }
        }
        let input = write_lines(queries).ok()?;
        let arguments = ["cat-file", "--batch-check=%(objecttype)"];
        let output =
            capture_stdout(build_git_command(&self.root).args(arguments).stdin(input)).ok()?;
        let mut lines = output.split(|byte| *byte == b'\n');
        let index = lines.position(|line| line == b"blob")?;
        queried_revisions.get(index).copied()
    }
}
