//! Queries the content and changes of a work tree with the `git` command. Every path is relative to
//! the root of the work tree, with `/` separators.

pub(crate) mod provenance;
mod removal_safety;
mod submodules;
pub(crate) mod unique;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Checkout;
use super::command::{build_git_command, capture_fields, capture_stdout, run_command};

/// A file that differs between HEAD, the index and the work tree. A rename is two entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StatusEntry {
    pub path: String,
    /// The index differs from HEAD.
    #[serde(rename = "staged")]
    pub is_staged: bool,
    /// The work tree differs from the index.
    #[serde(rename = "unstaged")]
    pub is_unstaged: bool,
    /// Git neither tracks nor ignores the file.
    #[serde(rename = "untracked")]
    pub is_untracked: bool,
}

impl Checkout {
    /// Initializes a repository in `directory`, on `main` and with no remote.
    pub(crate) fn init_repository(directory: &Path) -> Result<Self> {
        run_command(build_git_command(directory).args(["init", "-q", "--initial-branch=main"]))?;
        Self::from_root(directory).with_context(|| {
            format!(
                "`git init` created no repository in {}",
                directory.display()
            )
        })
    }

    /// Returns every staged, unstaged and untracked file.
    pub fn get_status(&self) -> Result<Vec<StatusEntry>> {
        self.query_status(&["--untracked-files=all"])
    }

    /// Like [`Checkout::get_status`], for the files at or below `paths`; `""` is the root.
    pub(crate) fn get_status_for_paths(&self, paths: &[String]) -> Result<Vec<StatusEntry>> {
        /// Small enough for any system's limit on the length of a command line.
        const BATCH_SIZE: usize = 100;
        let mut entries = Vec::new();
        for paths in paths.chunks(BATCH_SIZE) {
            let pathspecs: Vec<_> = paths
                .iter()
                .map(|path| format!(":(literal)./{path}"))
                .collect();
            let mut args = vec!["--untracked-files=all", "--"];
            args.extend(pathspecs.iter().map(String::as_str));
            entries.extend(self.query_status(&args)?);
        }
        Ok(entries)
    }

    /// Returns the paths of [`Checkout::get_status`], without submodules. A nested repository is a
    /// single path that ends in a slash.
    pub(crate) fn list_uncommitted_paths(&self) -> Result<BTreeSet<String>> {
        let entries = self.query_status(&["--untracked-files=all", "--ignore-submodules=all"])?;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    /// Returns `true` if `path`, which may be absolute, differs from the last commit.
    pub(crate) fn has_uncommitted_changes(&self, path: &Path) -> Result<bool> {
        let options = ["--literal-pathspecs", "status", "--porcelain", "--"];
        Ok(!capture_stdout(build_git_command(&self.root).args(options).arg(path))?.is_empty())
    }

    /// Returns the files that the next commit would add, change or delete. Inside a git hook this
    /// reads the index that is being committed, which is a temporary file for `commit -a` and
    /// `commit PATH`.
    pub(crate) fn list_staged_files(&self) -> Result<Vec<String>> {
        let mut command = build_git_command(&self.root);
        let index = std::env::var_os("GIT_INDEX_FILE").map(|file| self.root.join(file));
        let index = index.and_then(|file| dunce::canonicalize(file).ok());
        if let Some(index) = index.filter(|file| file.parent() == Some(&self.git_directory)) {
            command.env("GIT_INDEX_FILE", index);
        }
        command.args(["diff", "--cached", "--name-only", "--no-renames", "-z"]);
        capture_fields(&mut command)
    }

    /// Returns the tracked and the untracked files, sorted. A tracked file may be missing on disk.
    pub fn list_files(&self) -> Result<Vec<String>> {
        let args = ["ls-files", "-z", "-c", "--others", "--exclude-standard"];
        let mut files = self.query_fields(args)?;
        files.sort_unstable();
        files.dedup();
        Ok(files)
    }

    /// Like [`Checkout::list_files`] but unsorted, and including the files whose deletion is staged
    /// or is part of the last commit.
    pub(crate) fn list_present_and_recent_files(&self) -> Result<Vec<String>> {
        let mut files = self.list_files()?;
        if let Some(commit) = self
            .resolve_commit("HEAD^")
            .or_else(|| self.resolve_commit("HEAD"))
        {
            let args = [
                "diff-index",
                "--cached",
                "--name-only",
                "--diff-filter=D",
                "-z",
                &commit,
            ];
            files.extend(self.query_fields(args)?);
        }
        Ok(files)
    }

    fn query_status(&self, extra_arguments: &[&str]) -> Result<Vec<StatusEntry>> {
        let args = [
            &["status", "--porcelain=v1", "-z", "--no-renames"],
            extra_arguments,
        ]
        .concat();
        let parse_entry = |entry: &String| {
            let (code, path) = entry.split_at_checked(3)?;
            let differs = |column: usize| !matches!(code.as_bytes()[column], b' ' | b'?');
            Some(StatusEntry {
                path: path.to_owned(),
                is_staged: differs(0),
                is_unstaged: differs(1),
                is_untracked: code.starts_with('?'),
            })
        };
        Ok(self
            .query_fields(args)?
            .iter()
            .filter_map(parse_entry)
            .collect())
    }
}
