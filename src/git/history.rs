//! Reads the commits of the user's repository.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::command::{build_git_command, capture_fields, capture_value};
use super::outgoing::{CommitRange, PatchEvent};
use super::{Checkout, CommitId};
use crate::util::time::{DateTime, Utc};

/// Log arguments that keep the user's config from changing the output.
pub(super) const BASE_LOG_ARGUMENTS: &[&str] = &[
    "--literal-pathspecs",
    "log",
    "-z",
    "--no-show-signature",
    "--no-color",
    "--encoding=UTF-8",
];

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub id: CommitId,
    /// The author date, which a rebase preserves.
    pub author_time: DateTime<Utc>,
    pub commit_time: DateTime<Utc>,
    pub message: String,
}

impl Commit {
    pub(crate) fn get_subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl Checkout {
    pub(crate) fn find_commit(&self, revision: &str) -> Result<Option<Commit>> {
        let Some(id) = self.resolve_commit(revision) else {
            return Ok(None);
        };
        Ok(self.query_log(["-1", id.as_str(), "--"])?.pop())
    }

    /// Returns the commits among `ids` that exist in this clone. Ids may be abbreviated.
    pub(crate) fn find_commits(&self, ids: &[&str]) -> Result<Vec<Commit>> {
        let is_id = |id: &&str| id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ids: Vec<_> = ids.iter().copied().filter(is_id).collect();
        let mut commits = Vec::new();
        // Windows limits the length of a command line.
        for ids in ids.chunks(400) {
            commits.extend(
                self.query_log([&["--no-walk", "--ignore-missing"], ids, &["--"]].concat())?,
            );
        }
        Ok(commits)
    }

    /// Returns the commits that are reachable from `tip` but not from `base`, newest first.
    pub(crate) fn list_commits(&self, tip: &str, base: Option<&str>) -> Result<Vec<Commit>> {
        let range = base.map_or(tip.to_owned(), |base| format!("{base}..{tip}"));
        self.query_log([&range, "--"])
    }

    /// Returns the commits of the current branch that changed `path`.
    pub(crate) fn list_file_commits(&self, path: &str) -> Result<Vec<Commit>> {
        self.query_log(["--ignore-missing", "HEAD", "--", path])
    }

    /// Returns the id and time of the last commit that changed `path`.
    pub(crate) fn find_last_change(&self, path: &Path) -> Result<Option<(CommitId, i64)>> {
        let options = ["-1", "--ignore-missing", "HEAD", "--"].map(Path::new);
        let last_commit = self.query_log(options.into_iter().chain([path]))?.pop();
        Ok(last_commit.map(|commit| (commit.id, commit.commit_time.timestamp())))
    }

    /// Returns the latest commits that `git commit` created in this work tree, from its reflog.
    pub(crate) fn list_reflog_commits(&self) -> Result<Vec<Commit>> {
        self.query_log(["-g", "-1000", "--grep-reflog=^commit", "HEAD", "--"])
    }

    /// Counts the commits after `base` that changed `directory`, except those whose message has a
    /// line that starts with `excluded_prefix`.
    pub fn count_commits(
        &self,
        base: &str,
        directory: &Path,
        excluded_prefix: &str,
    ) -> Result<usize> {
        let options = [
            "--literal-pathspecs",
            "rev-list",
            "--count",
            "--no-merges",
            "--invert-grep",
        ];
        let mut command = build_git_command(&self.root);
        command.args(options);
        command.args([
            &format!("--grep=^{excluded_prefix}"),
            &format!("{base}..HEAD"),
            "--",
        ]);
        Ok(capture_value(command.arg(directory))?.parse()?)
    }

    /// Returns the lines that commit `id` adds, for each file that it changes. For a merge, these
    /// are the merged-in lines.
    pub(crate) fn get_added_lines(&self, id: &CommitId) -> Result<BTreeMap<String, Vec<String>>> {
        let range = CommitRange {
            tips: vec![id.clone()],
            excluded: Vec::from_iter(self.resolve_commit(&format!("{id}^"))),
        };
        let mut lines_by_path = BTreeMap::<_, Vec<_>>::new();
        self.visit_range(&range, &mut |event| match event {
            PatchEvent::ChangedFile(path) => {
                lines_by_path.entry(path.to_owned()).or_default();
            }
            PatchEvent::AddedLines {
                is_binary: true, ..
            } => {}
            PatchEvent::AddedLines { path, text, .. } => {
                let lines = lines_by_path.entry(path.to_owned()).or_default();
                lines.extend(String::from_utf8_lossy(text).lines().map(str::to_owned));
            }
            PatchEvent::Commit { .. } | PatchEvent::RemovedLine => {}
        })?;
        Ok(lines_by_path)
    }

    fn query_log(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<Commit>> {
        let mut log = build_git_command(&self.root);
        log.args(BASE_LOG_ARGUMENTS).arg("--format=%H %at %ct %B");
        let parse_commit = |entry: &String| {
            let mut parts = entry.splitn(4, ' ');
            let id = CommitId::new(parts.next()?);
            let mut parse_time = || DateTime::from_timestamp(parts.next()?.parse().ok()?, 0);
            Some(Commit {
                id,
                author_time: parse_time()?,
                commit_time: parse_time()?,
                message: parts.next()?.trim().to_owned(),
            })
        };
        Ok(capture_fields(log.args(args))?
            .iter()
            .filter_map(parse_commit)
            .collect())
    }
}
