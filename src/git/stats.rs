//! Measures the changes to a work tree between two checkpoints, committed or not.
//!
//! A checkpoint is a git tree of the files as they are on disk. It is built with a private index
//! and object directory, so the repository and its index are not modified.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::command::{
    build_git_command, build_git_command_without_hooks, capture_fields, capture_value,
    update_index, use_private_index,
};
use super::listing::parse_index_paths;
use super::{Checkout, CommitId};
use crate::util::time::{DateTime, Utc};

/// Uncommitted files larger than this are treated as data, and are not copied or counted.
const MAX_FILE_BYTES: u64 = 8 << 20;
const NUMSTAT_ARGUMENTS: &[&str] = &["diff-tree", "-r", "-z", "-M", "--numstat"];

/// Measures changes to the files below one directory of a work tree.
pub(crate) struct ChangeTracker<'a> {
    pub checkout: &'a Checkout,
    pub directory: &'a Path,
    /// The subdirectories and globs whose changes are not counted.
    pub excluded_patterns: &'a [&'a str],
    /// An existing directory for the copies of uncommitted files.
    pub scratch_directory: PathBuf,
}

/// The state of a work tree at one point in time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TreeCheckpoint {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    pub tree: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ChangeStats {
    pub lines_added: u64,
    pub lines_removed: u64,
    /// Relative to the tracker's directory.
    pub files: Vec<String>,
    /// Oldest first.
    pub commits: Vec<CommitId>,
}

/// Returns the value of the git setting `key`, such as `user.name`, as it applies in `directory`.
pub(crate) fn get_config_value(directory: &Path, key: &str) -> Option<String> {
    let value = capture_value(build_git_command(directory).args(["config", "--get", key]));
    value.ok().filter(|text| !text.is_empty())
}

impl Checkout {
    /// Measures the changes of the commits after `base` up to `tip`. Paths are relative to the root
    /// of the work tree.
    pub(crate) fn measure_range(&self, base: &str, tip: &str) -> Result<ChangeStats> {
        let commits = self.query_text(["rev-list", "--reverse", &format!("{base}..{tip}")])?;
        let counts = self.query_fields([NUMSTAT_ARGUMENTS, &[base, tip]].concat())?;
        Ok(ChangeStats {
            commits: commits.lines().map(CommitId::new).collect(),
            ..parse_numstat(&counts).collect()
        })
    }
}

/// The line counts of a change to one file. A renamed file has its new path.
pub(super) struct NumstatEntry<'a> {
    lines_added: u64,
    lines_removed: u64,
    path: &'a str,
}

/// Parses the `fields` that `--numstat -z` prints.
pub(super) fn parse_numstat(fields: &[impl AsRef<str>]) -> impl Iterator<Item = NumstatEntry<'_>> {
    let mut fields = fields.iter().map(AsRef::as_ref);
    std::iter::from_fn(move || {
        let mut columns = fields.next()?.trim_start_matches('\n').splitn(3, '\t');
        // A binary file has dashes for counts, and a renamed one is followed by its two names.
        let mut count = || Some(columns.next()?.parse().unwrap_or(0));
        let lines_added = count()?;
        let lines_removed = count()?;
        let path = columns.next().filter(|column| !column.is_empty());
        let path = path.or_else(|| fields.nth(1))?;
        Some(NumstatEntry {
            lines_added,
            lines_removed,
            path,
        })
    })
}

impl<'a> FromIterator<NumstatEntry<'a>> for ChangeStats {
    fn from_iter<T: IntoIterator<Item = NumstatEntry<'a>>>(files: T) -> Self {
        let mut stats = Self::default();
        for file in files {
            stats.lines_added += file.lines_added;
            stats.lines_removed += file.lines_removed;
            stats.files.push(file.path.to_owned());
        }
        stats
    }
}

impl ChangeTracker<'_> {
    pub(crate) fn create_checkpoint(&self) -> Result<TreeCheckpoint> {
        fs::create_dir_all(self.scratch_directory.join("objects/info"))?;
        let objects = self.checkout.common_directory.join("objects");
        let alternates = self.scratch_directory.join("objects/info/alternates");
        fs::write(alternates, objects.as_os_str().as_encoded_bytes())?;
        let repository_index = self.checkout.git_directory.join("index");
        let index = self.scratch_directory.join("index");
        if repository_index.exists() {
            fs::copy(&repository_index, &index)?;
            // Git rereads every file that is as new as the index, so the copy keeps the
            // modification time.
            let copy = fs::File::options().write(true).open(&index)?;
            copy.set_modified(repository_index.metadata()?.modified()?)?;
        }

        // Conflicts anywhere in the repository are listed too, because a tree cannot contain one.
        let arguments = ["ls-files", "-z", "--unmerged", ":/"];
        let unmerged = capture_fields(self.build_command().args(arguments))?;
        let mut paths = self.query_included_fields(&[
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ])?;
        paths.extend(parse_index_paths(&unmerged));
        paths.retain(|path| {
            let file = self.directory.join(path).symlink_metadata();
            !file.is_ok_and(|metadata| metadata.is_dir() || metadata.len() > MAX_FILE_BYTES)
        });
        update_index(self.build_command(), &paths)?;
        let tree = capture_value(self.build_command().args(["write-tree", "--missing-ok"]))?;
        fs::remove_file(index).ok();
        Ok(TreeCheckpoint {
            head: self.checkout.resolve_commit("HEAD"),
            tree,
        })
    }

    /// Measures the changes since the checkpoint `start`, which was created at `time`. Files
    /// changed only by incoming commits, which are older or by another committer, are not counted.
    pub(crate) fn measure_since(
        &self,
        start: &TreeCheckpoint,
        time: DateTime<Utc>,
    ) -> Result<ChangeStats> {
        self.measure_filtered_since(start, time, &|_| false)
    }

    /// Like [`ChangeTracker::measure_since`], without the paths for which `is_excluded` returns
    /// `true` and the commits that change only those paths.
    pub(crate) fn measure_filtered_since(
        &self,
        start: &TreeCheckpoint,
        time: DateTime<Utc>,
        is_excluded: &dyn Fn(&str) -> bool,
    ) -> Result<ChangeStats> {
        let end = self.create_checkpoint()?;
        let mut commits = Vec::new();
        let mut foreign_files = FxHashSet::default();
        let diff_between = |from, to| {
            self.query_included_fields(&[NUMSTAT_ARGUMENTS, &["--relative", from, to]].concat())
        };
        if let Some(head) = &end.head
            && end.head != start.head
        {
            let range = start.head.as_ref().map_or(head.to_string(), |start_head| {
                format!("{start_head}..{head}")
            });
            (commits, foreign_files) = self.partition_commits(&range, time, is_excluded)?;
            for file in parse_numstat(&diff_between(head.as_str(), &end.tree)?) {
                foreign_files.remove(file.path);
            }
        }
        let counts = diff_between(&start.tree, &end.tree)?;
        let own_changes = parse_numstat(&counts)
            .filter(|entry| !foreign_files.contains(entry.path) && !is_excluded(entry.path));
        Ok(ChangeStats {
            commits,
            ..own_changes.collect()
        })
    }

    /// Returns the user's own commits in `range`, and the files that only other commits changed.
    fn partition_commits(
        &self,
        range: &str,
        since: DateTime<Utc>,
        is_excluded: &dyn Fn(&str) -> bool,
    ) -> Result<(Vec<CommitId>, FxHashSet<String>)> {
        let email = get_config_value(self.directory, "user.email");
        let log = [
            "log",
            "-z",
            "--reverse",
            "--no-merges",
            "--full-history",
            "--no-renames",
            "--relative",
            "--name-only",
            "--no-show-signature",
            "--format=/%H %at %ce",
            range,
        ];
        let mut commits = Vec::new();
        let mut own_files = FxHashSet::default();
        let mut foreign_files = FxHashSet::default();
        let mut is_own_commit = false;
        let mut pending_commit = None;
        for field in self.query_included_fields(&log)? {
            // No path starts with a slash.
            if let Some(header) = field.strip_prefix('/')
                && let [id, time, committer] = header.splitn(3, ' ').collect::<Vec<_>>()[..]
            {
                is_own_commit = time
                    .parse()
                    .is_ok_and(|time: i64| time >= since.timestamp())
                    && email
                        .as_ref()
                        .is_none_or(|email| email.eq_ignore_ascii_case(committer));
                pending_commit = is_own_commit.then(|| CommitId::new(id));
            } else {
                let path = field.trim_start_matches('\n');
                if pending_commit.is_some() && !is_excluded(path) {
                    commits.extend(pending_commit.take());
                }
                let files = if is_own_commit {
                    &mut own_files
                } else {
                    &mut foreign_files
                };
                files.insert(path.to_owned());
            }
        }
        Ok((commits, &foreign_files - &own_files))
    }

    /// Runs git with `args`, limited to the counted files, and returns the result of
    /// [`capture_fields`].
    fn query_included_fields(&self, args: &[&str]) -> Result<Vec<String>> {
        let excluded = self
            .excluded_patterns
            .iter()
            .map(|pattern| format!(":(exclude){pattern}"));
        capture_fields(
            self.build_command()
                .args(args)
                .args(["--", "."])
                .args(excluded),
        )
    }

    fn build_command(&self) -> Command {
        // Writing an index would run the repository's `post-index-change` hook.
        let mut command = use_private_index(
            build_git_command_without_hooks(self.directory),
            &self.scratch_directory.join("index"),
        );
        command.args(["-c", "core.safecrlf=false"]);
        command.env(
            "GIT_OBJECT_DIRECTORY",
            self.scratch_directory.join("objects"),
        );
        command
    }
}
