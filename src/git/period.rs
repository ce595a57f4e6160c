//! Queries the commits of a time period, and release tags.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::history::BASE_LOG_ARGUMENTS;
use super::stats::{ChangeStats, parse_numstat};
use super::{Checkout, CommitId};
use crate::util::time::{DateTime, Utc};

/// Selects the commits of the local branches and HEAD that change `directory`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CommitFilter<'a> {
    /// Relative to the root of the work tree; empty for the whole tree.
    pub directory: &'a Path,
    /// A case-insensitive substring of the author's name or email address.
    pub author: Option<&'a str>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CommitSummary {
    pub id: CommitId,
    pub time: DateTime<Utc>,
    pub author: String,
    pub subject: String,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub files: Vec<String>,
}

impl Checkout {
    /// Returns the non-merge commits of `period`, newest first.
    pub(crate) fn list_commits_in_period(
        &self,
        filter: CommitFilter,
        period: &Range<DateTime<Utc>>,
    ) -> Result<Vec<CommitSummary>> {
        let options = [
            format!("--since=@{}", period.start.timestamp().max(0)),
            format!("--until=@{}", period.end.timestamp() - 1),
            "--format=%x1e%H%x1f%ct%x1f%an%x1f%s".to_owned(),
            "--numstat".to_owned(),
            "--find-renames".to_owned(),
        ];
        let log = self.query_filtered_log(filter, options)?;
        Ok(log.split('\x1e').filter_map(CommitSummary::parse).collect())
    }

    /// Returns the time of the last commit before `time`.
    pub(crate) fn find_last_commit_time(
        &self,
        filter: CommitFilter,
        time: DateTime<Utc>,
    ) -> Result<Option<DateTime<Utc>>> {
        let until = format!("--until=@{}", time.timestamp() - 1);
        let log = self.query_filtered_log(filter, [until, "-1".into(), "--format=%ct".into()])?;
        let seconds = log.trim_end_matches('\0').parse().ok();
        Ok(seconds.and_then(|timestamp| DateTime::from_timestamp(timestamp, 0)))
    }

    /// Counts the commits of HEAD that no remote had at the last fetch. Returns `None` if there is
    /// no remote.
    pub(crate) fn count_unpushed_commits(&self) -> Result<Option<usize>> {
        if self.resolve_commit("HEAD").is_none() || self.query_text(["remote"])?.is_empty() {
            return Ok(None);
        }
        let count = self.query_text(["rev-list", "--count", "HEAD", "--not", "--remotes"])?;
        Ok(count.parse().ok())
    }

    pub(crate) fn list_tags(&self) -> Result<Vec<String>> {
        let format = "--format=%(refname:strip=2)";
        let names = self.query_text([
            "for-each-ref",
            "--sort=version:refname",
            format,
            "refs/tags",
        ])?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    fn query_filtered_log(
        &self,
        filter: CommitFilter,
        options: impl IntoIterator<Item = String>,
    ) -> Result<String> {
        let Some(head) = self.resolve_commit("HEAD") else {
            return Ok(String::new());
        };
        let base_options = [
            "--no-merges",
            "--root",
            "--no-textconv",
            "--no-ext-diff",
            "-i",
            "--fixed-strings",
            "--branches",
        ];
        let fixed_arguments = BASE_LOG_ARGUMENTS.iter().chain(&base_options);
        let mut arguments: Vec<_> = fixed_arguments.map(OsString::from).collect();
        arguments.extend(options.into_iter().map(OsString::from));
        if let Some(author) = filter.author {
            arguments.push(format!("--author={author}").into());
        }
        arguments.push(head.as_str().into());
        arguments.push("--".into());
        if !filter.directory.is_empty() {
            arguments.push(filter.directory.into());
        }
        self.query_text(arguments)
    }
}

impl CommitSummary {
    fn parse(entry: &str) -> Option<Self> {
        let fields = Vec::from_iter(entry.split('\0').filter(|field| !field.is_empty()));
        let (header, counts) = fields.split_first()?;
        let mut header = header.splitn(4, '\x1f');
        let stats = ChangeStats::from_iter(parse_numstat(counts));
        Some(Self {
            id: CommitId::new(header.next()?),
            time: DateTime::from_timestamp(header.next()?.parse().ok()?, 0)?,
            author: header.next()?.to_owned(),
            subject: header.next()?.to_owned(),
            lines_added: stats.lines_added,
            lines_removed: stats.lines_removed,
            files: stats.files,
        })
    }
}
