//! Queries the commit activity of a branch or of files. Every path is relative to the root of the
//! work tree, with `/` separators.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Checkout;
use crate::util::files;

impl Checkout {
    /// Returns the last commit time of each file committed after `since`. Times are nanoseconds
    /// since the Unix epoch.
    pub(crate) fn get_commit_times_since(&self, since: u64) -> Result<FxHashMap<String, u64>> {
        let mut times = FxHashMap::default();
        let since = format!("--max-age={}", Duration::from_nanos(since).as_secs());
        let log = [
            "log",
            "--format=%x01%ct%x20%H",
            "--name-only",
            "-z",
            "--no-renames",
            "--no-show-signature",
            "--ignore-missing",
            "HEAD",
        ];
        let log = self.query_fields(log.into_iter().chain([&*since, "--"]))?;
        let mut time = 0;
        for field in log.iter().map(|field| field.trim_start_matches('\n')) {
            match field
                .strip_prefix('\x01')
                .and_then(|header| header.split_once(' '))
            {
                Some((seconds, id)) => time = self.get_precise_commit_time(seconds.parse()?, id),
                None => {
                    let last = times.entry(field.to_owned()).or_insert(time);
                    *last = time.max(*last);
                }
            }
        }
        Ok(times)
    }

    /// Returns the time of commit `id` in nanoseconds. A commit records whole `seconds`; the object
    /// file of a locally created commit provides the fraction.
    fn get_precise_commit_time(&self, seconds: u64, id: &str) -> u64 {
        let (directory, name) = id.split_at(2);
        let object = self
            .common_directory
            .join("objects")
            .join(directory)
            .join(name);
        let modified_time = files::get_modified_time(&object);
        let precise_time =
            modified_time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let precise_time = precise_time.filter(|time| time.as_secs().abs_diff(seconds) <= 1);
        precise_time
            .unwrap_or(Duration::from_secs(seconds))
            .as_nanos() as u64
    }

    /// Counts the commits from `start` to `end` that change a file outside the directories named
    /// `excluded_name`.
    pub(crate) fn count_commits_outside(
        &self,
        start: &str,
        end: &str,
        excluded_name: &str,
    ) -> Result<usize> {
        let range = format!("{start}..{end}");
        let pathspec = format!(":(exclude,glob)**/{excluded_name}/**");
        let count = self.query_text([
            "rev-list",
            "--count",
            "--no-merges",
            &range,
            "--",
            &pathspec,
        ])?;
        Ok(count.parse()?)
    }
}
