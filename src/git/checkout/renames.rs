//! Detects that a directory of the work tree was renamed.

use std::path::Path;

use super::Checkout;

const DIFF_OPTIONS: [&str; 4] = ["-z", "-M", "--name-status", "--diff-filter=DR"];

impl Checkout {
    /// Returns `true` if the index or the last commit that changed the directory `source` moves it
    /// to `destination`. Both are relative to the top of the work tree.
    pub(crate) fn is_directory_renamed(&self, source: &Path, destination: &Path) -> bool {
        let Some((source, destination)) = source.to_str().zip(destination.to_str()) else {
            return false;
        };
        let has_rename = |command: &[&str]| {
            let paths = ["--", source, destination];
            let arguments = [&["--literal-pathspecs"], command, &DIFF_OPTIONS, &paths].concat();
            let fields = self.query_fields(arguments).unwrap_or_default();
            has_mostly_renames(&fields, source, destination)
        };
        if has_rename(&["diff-index", "--cached", "HEAD"]) {
            return true;
        }
        let last_commit = self.query_text([
            "--literal-pathspecs",
            "rev-list",
            "-1",
            "HEAD",
            "--",
            source,
        ]);
        last_commit.is_ok_and(|commit| {
            !commit.is_empty() && has_rename(&["diff-tree", "-r", "--no-commit-id", &commit])
        })
    }
}

/// Returns `true` if most of the files that the `--name-status` output `fields` removes keep their
/// relative path on the way from `source` to `destination`.
fn has_mostly_renames(fields: &[String], source: &str, destination: &str) -> bool {
    let mut removed_count = 0;
    let mut renamed_count = 0;
    let mut fields = fields.iter();
    while let (Some(status), Some(old_path)) = (fields.next(), fields.next()) {
        removed_count += 1;
        if status.starts_with('R')
            && let Some(new_path) = fields.next()
            && let Ok(relative_path) = Path::new(old_path).strip_prefix(source)
            && Path::new(destination).join(relative_path) == *new_path
        {
            renamed_count += 1;
        }
    }
    renamed_count * 2 > removed_count
}
