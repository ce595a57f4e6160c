//! Finds new commits on the upstream branch, as of the last fetch. Does not use the network.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::{Checkout, CommitId};

/// The commits of the upstream that the current branch has never contained.
#[derive(Debug)]
pub(crate) struct UpstreamChanges {
    /// Such as `origin/main`.
    pub upstream: String,
    pub commit_count: usize,
    /// The files that the upstream commits change, relative to the root of the work tree.
    pub upstream_files: BTreeSet<String>,
    /// The files that the local-only commits change.
    pub local_files: BTreeSet<String>,
}

impl Checkout {
    /// Returns `None` if the branch has no upstream or is up to date with it. A branch without a
    /// configured upstream is compared with the branch of the same name on `origin`.
    pub(crate) fn find_upstream_changes(&self) -> Result<Option<UpstreamChanges>> {
        // Avoid spawning git if the repository has no remote.
        let config = fs::read(self.common_directory.join("config")).unwrap_or_default();
        let config = String::from_utf8_lossy(&config).to_ascii_lowercase();
        if !["[remote", "[branch", "[include"]
            .iter()
            .any(|section| config.contains(section))
        {
            return Ok(None);
        }
        let compare_with_origin = || {
            let name = format!("refs/remotes/origin/{}", self.get_current_branch()?);
            self.is_ahead_of_head(&name)
                .map(|is_ahead| (name, is_ahead))
        };
        let upstream = "@{upstream}".to_owned();
        let configured = self.is_ahead_of_head(&upstream);
        let comparison = configured.map(|is_ahead| (upstream, is_ahead));
        let Some((upstream, true)) = comparison.or_else(compare_with_origin) else {
            return Ok(None);
        };
        // After a rebase or an amend, the upstream still has the branch's own previous commits.
        let previous_tips = self.list_previous_tips();
        let own_tips = || previous_tips.iter().map(CommitId::as_str).chain(["HEAD"]);
        let count_arguments = ["rev-list", "--count", &upstream, "--not"].into_iter();
        let commit_count = self.query_text(count_arguments.chain(own_tips()).chain(["--"]))?;
        let commit_count = commit_count.parse()?;
        if commit_count == 0 {
            return Ok(None);
        }
        let Some(merge_base) = self.find_merge_base("HEAD", &upstream) else {
            return Ok(None);
        };
        let last_own_commit =
            self.query_text(["merge-base", &upstream].into_iter().chain(own_tips()))?;
        Ok(Some(UpstreamChanges {
            commit_count,
            upstream_files: BTreeSet::from_iter(
                self.list_differing_files(&last_own_commit, &upstream)?,
            ),
            local_files: BTreeSet::from_iter(self.list_differing_files(&merge_base, "HEAD")?),
            upstream: self.query_text(["rev-parse", "--abbrev-ref", &upstream])?,
        }))
    }

    /// Returns whether `revision` has a commit that HEAD lacks, or `None` if it does not exist.
    fn is_ahead_of_head(&self, revision: &str) -> Option<bool> {
        let commit = self.query_text(["rev-list", "-n1", &format!("HEAD..{revision}"), "--"]);
        Some(!commit.ok()?.is_empty())
    }

    /// Returns the commits that the current branch has recently pointed to, from its reflog.
    fn list_previous_tips(&self) -> Vec<CommitId> {
        let Some(branch) = self.get_current_branch() else {
            return Vec::new();
        };
        let branch = format!("refs/heads/{branch}");
        let tips = self.query_text(["rev-list", "--walk-reflogs", "-n200", &branch, "--"]);
        tips.unwrap_or_default()
            .lines()
            .map(CommitId::new)
            .collect()
    }

    /// Returns `true` if this repository and `other` have a root commit in common.
    pub(crate) fn shares_history_with(&self, other: &Self) -> bool {
        let roots = self.query_text(["rev-list", "--max-parents=0", "HEAD", "--"]);
        roots.is_ok_and(|roots| {
            roots
                .lines()
                .any(|root| other.resolve_commit(root).is_some())
        })
    }

    /// Returns `true` if the repository has uncommitted changes, a stash or unpushed commits, or
    /// if git fails.
    pub(crate) fn has_local_work(&self) -> bool {
        let unpushed = self.query_text(["rev-list", "-n1", "--all", "--not", "--remotes", "--"]);
        let is_pushed = unpushed.is_ok_and(|commits| commits.is_empty());
        !is_pushed || !self.get_status().is_ok_and(|status| status.is_empty())
    }
}
