//! Resolves the arguments of a push to the refs that it updates, following git's rules.

use anyhow::Result;

use super::GitSettings;
use super::push::{CommitRange, OutgoingPush, PushDestination, PushOptions, PushedRef, RefChange};
use super::ref_table::{BRANCH_REF_PREFIX, RefTable};
use crate::git::{Checkout, CommitId};

/// The names under which a remote's default branch is looked for, in order.
const DEFAULT_BRANCHES: [&str; 3] = ["HEAD", "main", "master"];

impl Checkout {
    /// Returns what is pushed after `preceding_changes` have been applied.
    pub(crate) fn resolve_outgoing_push(
        &self,
        destination: &PushDestination,
        settings: &GitSettings,
        preceding_changes: &[RefChange],
    ) -> Result<OutgoingPush> {
        let mut refs = RefTable::from_checkout(self)?;
        for change in preceding_changes {
            refs.apply_change(change);
        }
        let mut outgoing = match destination {
            PushDestination::Push(options) => refs.resolve_push(options, settings),
            PushDestination::PullRequest { base, head } => {
                refs.resolve_pull_request(base.as_deref(), head.as_deref(), settings)
            }
        };
        let tips = outgoing
            .updates
            .iter()
            .filter_map(|update| update.commit.clone());
        outgoing.range.tips = tips.collect();
        outgoing.default_tip = refs.find_default_tip(&outgoing);
        if let PushDestination::Push(options) = destination {
            if outgoing.updates.len() > 1 && options.subtree.is_none() {
                outgoing.gains = refs.list_gains(&outgoing)?;
            }
            if let Some(range) = refs.find_target_range(&outgoing)
                && self.is_empty_range(&outgoing.range)?
            {
                outgoing.range = range;
            } else if options.subtree.is_none() {
                refs.include_merged_branches(&mut outgoing)?;
            }
        }
        if !outgoing.updates.is_empty() {
            outgoing.range.tips.extend_from_slice(&refs.merged_commits);
        }
        if let PushDestination::Push(options) = destination
            && let Some(prefix) = &options.subtree
        {
            self.exclude_pushed_subtree(&mut outgoing.range, prefix);
            outgoing.subtree = Some(prefix.clone());
        }
        outgoing.other_remote_tips = refs.list_other_remote_tips(&outgoing.remote);
        Ok(outgoing)
    }

    /// Returns the ids of the commits in `range`, newest first.
    pub(crate) fn list_commit_ids(&self, range: &CommitRange) -> Result<Vec<CommitId>> {
        let ids = self.list_revisions(range, &[])?;
        Ok(ids.lines().map(CommitId::new).collect())
    }

    /// Returns `true` if a branch or tag whose name matches the glob `pattern` has a commit that
    /// is neither in `range` nor known to the remote.
    pub(crate) fn has_commits_outside(&self, range: &CommitRange, pattern: &str) -> Result<bool> {
        let excluded = CommitRange {
            excluded: [&range.tips[..], &range.excluded].concat(),
            ..CommitRange::default()
        };
        let branches = format!("--branches={pattern}");
        let tags = format!("--tags={pattern}");
        let commits = self.list_revisions(&excluded, &["-n1", &branches, &tags])?;
        Ok(!commits.is_empty())
    }
}

impl RefTable<'_> {
    fn resolve_push(&self, options: &PushOptions, settings: &GitSettings) -> OutgoingPush {
        let default_remote = settings.get_default_remote(self.branch.as_deref());
        let remote_argument = options.remote.as_deref().unwrap_or(default_remote);
        let by_url = settings
            .list_remotes()
            .find(|(_, url)| *url == remote_argument);
        let remote = by_url.map_or(remote_argument, |(name, _)| name);
        let mut outgoing = OutgoingPush {
            remote: remote.to_owned(),
            ..OutgoingPush::default()
        };
        outgoing.range.excluded = self.list_tracking_tips(remote);
        let is_configured = settings.is_enabled("push.followtags");
        outgoing.follows_tags = options.follow_tags.unwrap_or(is_configured);
        for refspec in self.list_refspecs(options, remote, settings) {
            let refspec = refspec.trim_start_matches('+');
            match refspec.split_once(':').unwrap_or((refspec, refspec)) {
                (source, _) if source.starts_with('^') => {}
                (_, target) if options.is_delete => outgoing.deletions.push(target.to_owned()),
                ("", "") => {
                    let branches = self.match_refs(BRANCH_REF_PREFIX, "");
                    for (_, name) in
                        branches.filter(|entry| self.get_tracking_tip(remote, entry.1).is_some())
                    {
                        self.add_update(&mut outgoing, name, name);
                    }
                }
                ("", target) => outgoing.deletions.push(target.to_owned()),
                (source, target) => match source.split_once('*') {
                    Some((prefix, suffix)) => {
                        for (name, middle) in self.match_refs(prefix, suffix) {
                            self.add_update(&mut outgoing, name, &target.replacen('*', middle, 1));
                        }
                    }
                    None => self.add_update(&mut outgoing, source, target),
                },
            }
        }
        outgoing
    }

    /// Returns the explicit refspecs, or those that `options` and the config imply.
    fn list_refspecs(
        &self,
        options: &PushOptions,
        remote: &str,
        settings: &GitSettings,
    ) -> Vec<String> {
        let is_mirror = settings.get_value(&format!("remote.{remote}.mirror")) == Some("true");
        let implied = [
            (options.is_mirror || is_mirror, "refs/*"),
            (options.pushes_all_branches, "refs/heads/*"),
            (options.pushes_all_tags, "refs/tags/*"),
        ];
        let implied = implied.into_iter().filter(|(is_enabled, _)| *is_enabled);
        let mut refspecs = options.refspecs.clone();
        refspecs.extend(implied.map(|(_, refspec)| refspec.to_owned()));
        if refspecs.is_empty() {
            let configured = settings.get_all_values(&format!("remote.{remote}.push"));
            refspecs.extend(configured.into_iter().map(str::to_owned));
        }
        if refspecs.is_empty() {
            let upstream =
                || settings.get_value(&format!("branch.{}.merge", self.branch.as_ref()?));
            refspecs.push(match settings.get_value("push.default") {
                Some("matching") => ":".to_owned(),
                Some("upstream" | "tracking") => format!("HEAD:{}", upstream().unwrap_or("HEAD")),
                _ => "HEAD".to_owned(),
            });
        }
        refspecs
    }

    fn resolve_pull_request(
        &self,
        base: Option<&str>,
        head: Option<&str>,
        settings: &GitSettings,
    ) -> OutgoingPush {
        // `owner:branch` names a branch in a fork.
        let head = head
            .and_then(|name| name.rsplit(':').next())
            .unwrap_or("HEAD");
        let branch = self.branch.as_deref();
        let remote = settings.get_default_remote(branch);
        let configured = || settings.get_value(&format!("branch.{}.gh-merge-base", branch?));
        let explicit_base = base.or_else(configured);
        let candidates = explicit_base.map_or(DEFAULT_BRANCHES.to_vec(), |name| vec![name]);
        let base = candidates.iter().find_map(|&name| {
            let remotes = ["upstream", remote, "origin"];
            let tracking_tip = remotes
                .iter()
                .find_map(|candidate_remote| self.get_tracking_tip(candidate_remote, name));
            let local = || {
                self.commits
                    .get(&format!("{BRANCH_REF_PREFIX}{name}"))?
                    .as_ref()
            };
            Some((name, tracking_tip.or_else(local)?))
        });
        let mut outgoing = OutgoingPush {
            remote: remote.to_owned(),
            ..OutgoingPush::default()
        };
        outgoing.range.excluded = match base {
            Some((_, commit)) => vec![commit.clone()],
            None => self.list_tracking_tips(remote),
        };
        let target = explicit_base.or(base
            .map(|candidate| candidate.0)
            .filter(|name| *name != "HEAD"));
        self.add_update(&mut outgoing, head, target.unwrap_or("the default branch"));
        outgoing
    }

    fn add_update(&self, outgoing: &mut OutgoingPush, source: &str, target: &str) {
        let commit = self.resolve_revision(source).or_else(|| {
            let is_head = ["HEAD", "@"].contains(&source);
            if !is_head {
                outgoing.unresolved.push(source.to_owned());
            }
            self.head.clone()
        });
        let to_short_name = |name: &str| match name {
            "HEAD" | "@" => self.branch.as_deref().unwrap_or("HEAD").to_owned(),
            _ => name.trim_start_matches(BRANCH_REF_PREFIX).to_owned(),
        };
        let tag = source.trim_prefix("refs/tags/");
        if self.commits.contains_key(&format!("refs/tags/{tag}")) {
            outgoing.tags.push(tag.to_owned());
        }
        outgoing.updates.push(PushedRef {
            source: to_short_name(source),
            target: to_short_name(target),
            commit,
        });
    }

    fn find_default_tip(&self, outgoing: &OutgoingPush) -> Option<CommitId> {
        let mut targets = outgoing.updates.iter().map(|update| update.target.as_str());
        if targets.any(|target| DEFAULT_BRANCHES.contains(&target)) {
            return None;
        }
        let find_tip = |name: &&str| self.get_tracking_tip(&outgoing.remote, name);
        DEFAULT_BRANCHES.iter().find_map(find_tip).cloned()
    }

    /// If one existing branch is pushed, extends the range by what that branch gains from the
    /// remote's other branches.
    fn include_merged_branches(&self, outgoing: &mut OutgoingPush) -> Result<()> {
        if let [update] = &outgoing.updates[..]
            && outgoing.unresolved.is_empty()
        {
            outgoing.range.excluded = self.list_excluded_commits(&outgoing.remote, update)?;
        }
        Ok(())
    }

    /// Returns each target branch of `outgoing` that moves, with the commits that it gains.
    fn list_gains(&self, outgoing: &OutgoingPush) -> Result<Vec<(String, CommitRange)>> {
        let mut gains = Vec::new();
        for update in &outgoing.updates {
            let is_branch =
                !update.target.starts_with("refs/") && !outgoing.tags.contains(&update.source);
            if !is_branch || outgoing.unresolved.contains(&update.source) {
                continue;
            }
            let mut tips = Vec::from_iter(update.commit.clone());
            if self.branch.as_ref() == Some(&update.source) {
                tips.extend_from_slice(&self.merged_commits);
            }
            let old_tip = self.get_tracking_tip(&outgoing.remote, &update.target);
            if tips.iter().any(|tip| Some(tip) != old_tip) {
                let excluded = self.list_excluded_commits(&outgoing.remote, update)?;
                gains.push((update.target.clone(), CommitRange { tips, excluded }));
            }
        }
        Ok(gains)
    }

    /// Returns the commits whose history is no gain for the target of `update`. For a new branch
    /// that is all that `remote` has. For an existing one it is its own tip and, unless it is a
    /// default branch, the default branch and the base of a rebase.
    fn list_excluded_commits(&self, remote: &str, update: &PushedRef) -> Result<Vec<CommitId>> {
        let Some(old_tip) = self.get_tracking_tip(remote, &update.target) else {
            return Ok(self.list_tracking_tips(remote));
        };
        let mut excluded = vec![old_tip.clone()];
        if DEFAULT_BRANCHES.contains(&update.target.as_str()) {
            return Ok(excluded);
        }
        let find_tip = |name: &&str| self.get_tracking_tip(remote, name);
        excluded.extend(DEFAULT_BRANCHES.iter().find_map(find_tip).cloned());
        let dropped = CommitRange {
            tips: vec![old_tip.clone()],
            excluded: Vec::from_iter(update.commit.clone()),
        };
        if !self.checkout.is_empty_range(&dropped)? {
            // The history was rewritten. Its base is the first parent of its oldest unpushed commit.
            let unpushed = CommitRange {
                tips: dropped.excluded,
                excluded: self.list_tracking_tips(remote),
            };
            let options = ["--first-parent", "--parents"];
            let commits = self.checkout.list_revisions(&unpushed, &options)?;
            let oldest = commits.lines().next_back().unwrap_or_default();
            excluded.extend(oldest.split(' ').nth(1).map(CommitId::new));
        }
        Ok(excluded)
    }

    /// Returns the commits that the remote's existing branches gain; `None` if none of them moves.
    /// The remote may have all of these, as when a pushed topic branch is pushed to `main`.
    fn find_target_range(&self, outgoing: &OutgoingPush) -> Option<CommitRange> {
        let endpoints = outgoing.updates.iter().filter_map(|update| {
            let old = self.get_tracking_tip(&outgoing.remote, &update.target)?;
            Some((update.commit.clone()?, old.clone())).filter(|(new, old)| new != old)
        });
        let (tips, excluded): (Vec<_>, Vec<_>) = endpoints.unzip();
        (!tips.is_empty()).then_some(CommitRange { tips, excluded })
    }
}
