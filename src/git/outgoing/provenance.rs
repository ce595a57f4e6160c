//! Determines the author and time of the outgoing commits, and which of their changes the remote
//! already has.

use std::collections::HashSet;

use anyhow::Result;

use super::{CommitRange, OutgoingPush};
use crate::git::{Checkout, CommitId};

/// A point in history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HistoryPoint {
    /// `None` for a state that is not committed.
    pub commit: Option<CommitId>,
    /// The author date, as Unix time.
    pub time: u64,
}

impl Checkout {
    /// Returns at most `max_count` commits of HEAD that change the file `path`, newest first.
    pub(crate) fn list_versions(&self, path: &str, max_count: usize) -> Vec<HistoryPoint> {
        let max_count = format!("--max-count={max_count}");
        let log = [
            "--literal-pathspecs",
            "log",
            "--no-show-signature",
            "--topo-order",
            "--format=%H%x20%at",
        ];
        let output = self.query_text(log.into_iter().chain([&max_count, "HEAD", "--", path]));
        let parse_line = |line: &str| {
            let (commit, time) = line.split_once(' ')?;
            Some(HistoryPoint {
                commit: Some(CommitId::new(commit)),
                time: time.parse().ok()?,
            })
        };
        output
            .unwrap_or_default()
            .lines()
            .filter_map(parse_line)
            .collect()
    }

    /// Returns the commits of `outgoing` that the current user authored after `start` and that no
    /// other remote has. A root commit is an import, not a change, and is left out.
    pub(crate) fn list_own_commits_since(
        &self,
        outgoing: &OutgoingPush,
        start: &HistoryPoint,
    ) -> Result<HashSet<CommitId>> {
        let identity = self
            .query_text(["var", "GIT_AUTHOR_IDENT"])
            .unwrap_or_default();
        let user_email = identity.split(['<', '>']).nth(1);
        let options = [
            "--min-parents=1",
            "--no-commit-header",
            "--format=%H %at %ae",
        ];
        let mut output = String::new();
        let gains = outgoing.gains.iter().map(|(_, range)| range);
        for mut range in gains.chain([&outgoing.range]).cloned() {
            range.excluded.extend(start.commit.clone());
            range
                .excluded
                .extend_from_slice(&outgoing.other_remote_tips);
            output += &self.list_revisions(&range, &options)?;
        }
        let parse_own_commit = |line: &str| {
            let mut fields = line.splitn(3, ' ');
            let commit = fields.next()?;
            let time: u64 = fields.next()?.parse().ok()?;
            let email = fields.next()?;
            let is_own = user_email.is_none_or(|expected| expected.eq_ignore_ascii_case(email));
            (is_own && time >= start.time).then(|| CommitId::new(commit))
        };
        Ok(output.lines().filter_map(parse_own_commit).collect())
    }

    /// Returns the files that differ between the remote's branches before and after the push.
    /// A new branch is compared with its fork point from the default branch. A file that equals the
    /// default branch's version is left out. Returns `None` if either side is not known.
    pub(crate) fn list_net_changes(&self, outgoing: &OutgoingPush) -> Option<HashSet<String>> {
        if outgoing.range.tips.len() != outgoing.updates.len() {
            return None;
        }
        let mut files = HashSet::new();
        for update in &outgoing.updates {
            let previous = format!("refs/remotes/{}/{}", outgoing.remote, update.target);
            let commit = update.commit.as_deref()?;
            let default_tip = outgoing.default_tip.as_deref();
            let mut changed = self
                .list_differing_files(&previous, commit)
                .ok()
                .or_else(|| {
                    let fork_point = self.query_text(["merge-base", default_tip?, commit]).ok()?;
                    self.list_differing_files(&fork_point, commit).ok()
                })?;
            if let Some(default_tip) = default_tip {
                let differing = self.list_differing_files(default_tip, commit).ok()?;
                let differing: HashSet<_> = differing.into_iter().collect();
                changed.retain(|file| differing.contains(file));
            }
            files.extend(changed);
        }
        Some(files)
    }

    /// Excludes from `range` what `git subtree push` has already sent: the history up to a commit
    /// whose directory `prefix` equals the tree of one of the remote's branches.
    pub(super) fn exclude_pushed_subtree(&self, range: &mut CommitRange, prefix: &str) {
        /// Each branch of the remote costs a walk of the history.
        const MAX_BRANCH_COUNT: usize = 8;
        let mut pushed_commits = Vec::new();
        for remote_tip in range.excluded.iter().take(MAX_BRANCH_COUNT) {
            let Ok(tree) = self.query_text(["rev-parse", &format!("{remote_tip}^{{tree}}")]) else {
                continue;
            };
            let find_tree = format!("--find-object={tree}");
            let log = [
                "log",
                "--no-show-signature",
                "--format=%H",
                "--no-patch",
                "-t",
            ];
            let candidates =
                self.query_text(log.into_iter().chain([&find_tree, "HEAD", "--", prefix]));
            let has_tree = |commit: &&str| {
                let subtree = self.query_text(["rev-parse", &format!("{commit}:{prefix}")]);
                subtree.is_ok_and(|subtree| subtree == tree)
            };
            let candidates = candidates.unwrap_or_default();
            pushed_commits.extend(candidates.lines().find(has_tree).map(CommitId::new));
        }
        range.excluded.append(&mut pushed_commits);
    }
}
