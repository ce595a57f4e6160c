//! The refs of a repository, as they are after the earlier parts of a shell command have run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::push::RefChange;
use crate::git::{Checkout, CommitId};

pub(crate) const BRANCH_REF_PREFIX: &str = "refs/heads/";

/// Every ref with the commit that it resolves to.
pub(super) struct RefTable<'a> {
    pub checkout: &'a Checkout,
    /// `None` for a ref that the command sets to a commit that cannot be determined yet.
    pub commits: BTreeMap<String, Option<CommitId>>,
    /// The branch that is checked out when the push runs; `None` if HEAD is detached.
    pub branch: Option<String>,
    pub head: Option<CommitId>,
    /// The revision that `-` resolves to, if the command itself switches branches.
    previous: Option<String>,
    /// Additional commits that may be merged into the pushed commits.
    pub merged_commits: Vec<CommitId>,
}

impl<'a> RefTable<'a> {
    pub(crate) fn from_checkout(checkout: &'a Checkout) -> Result<Self> {
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let output = checkout.query_text(["for-each-ref", format])?;
        let parse_entry = |line: &str| {
            let mut fields = line.split_whitespace().map(str::to_owned);
            Some((fields.next()?, Some(CommitId::new(fields.next_back()?))))
        };
        let branch = checkout.query_text(["branch", "--show-current"]).ok();
        let commits: BTreeMap<_, _> = output.lines().filter_map(parse_entry).collect();
        let branch = branch.filter(|name| !name.is_empty());
        let head = branch
            .as_ref()
            .and_then(|name| commits.get(&format!("{BRANCH_REF_PREFIX}{name}"))?.clone());
        Ok(Self {
            head: head.or_else(|| checkout.resolve_commit("HEAD")),
            checkout,
            commits,
            branch,
            previous: None,
            merged_commits: Vec::new(),
        })
    }

    pub(crate) fn apply_change(&mut self, change: &RefChange) {
        match change {
            RefChange::Switch(name) => {
                let name = self.expand_previous_branch(name);
                // A name that cannot be resolved may refer to the commit where the command started,
                // or to nothing.
                let head = self.resolve_revision(&name).or_else(|| {
                    self.merged_commits.extend(self.head.clone());
                    self.checkout.resolve_commit("HEAD")
                });
                self.previous = self
                    .branch
                    .replace(name)
                    .or(self.head.take().map(String::from));
                self.head = head;
            }
            RefChange::Set {
                name,
                is_forced: false,
                ..
            } if self.commits.contains_key(name) => {}
            RefChange::Set { name, revision, .. } => {
                let commit = self.resolve_revision(revision);
                let is_current = name == "HEAD"
                    || self
                        .branch
                        .as_ref()
                        .is_some_and(|branch| *name == format!("{BRANCH_REF_PREFIX}{branch}"));
                if is_current && commit.is_some() {
                    self.head.clone_from(&commit);
                }
                self.commits.insert(name.clone(), commit);
            }
            RefChange::Merge(revision) => {
                self.merged_commits.extend(self.resolve_revision(revision))
            }
        }
    }

    /// Returns `revision`, or the previous branch if `revision` is `-`.
    fn expand_previous_branch(&self, revision: &str) -> String {
        if !matches!(revision, "-" | "@{-1}") {
            return revision.to_owned();
        }
        if let Some(previous) = &self.previous {
            return previous.clone();
        }
        let previous = self
            .checkout
            .query_text(["rev-parse", "--abbrev-ref", "@{-1}"]);
        previous.unwrap_or_else(|_| revision.to_owned())
    }

    pub(crate) fn resolve_revision(&self, revision: &str) -> Option<CommitId> {
        let (name, ancestry_suffix) =
            revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let commit = match self.expand_previous_branch(name).as_str() {
            "HEAD" | "@" => self.head.clone(),
            name => ["", BRANCH_REF_PREFIX, "refs/tags/"]
                .iter()
                .find_map(|prefix| self.commits.get(&format!("{prefix}{name}")).cloned())
                .unwrap_or_else(|| self.checkout.resolve_commit(name)),
        };
        match commit? {
            commit if ancestry_suffix.is_empty() => Some(commit),
            commit => self
                .checkout
                .resolve_commit(&format!("{commit}{ancestry_suffix}")),
        }
    }

    /// Returns the refs that match `prefix*suffix`, each with the text that `*` matched.
    pub(crate) fn match_refs<'s>(
        &'s self,
        prefix: &'s str,
        suffix: &'s str,
    ) -> impl Iterator<Item = (&'s str, &'s str)> {
        self.commits.keys().filter_map(move |name| {
            let rest = name.strip_prefix(prefix);
            let rest =
                rest.or_else(|| name.strip_prefix(BRANCH_REF_PREFIX)?.strip_prefix(prefix))?;
            Some((name.as_str(), rest.strip_suffix(suffix)?))
        })
    }

    pub(crate) fn get_tracking_tip(&self, remote: &str, branch: &str) -> Option<&CommitId> {
        self.commits
            .get(&format!("refs/remotes/{remote}/{branch}"))?
            .as_ref()
    }

    pub(crate) fn list_other_remote_tips(&self, remote: &str) -> Vec<CommitId> {
        let own_prefix = format!("refs/remotes/{remote}/");
        self.commits
            .iter()
            .filter(|(name, _)| name.starts_with("refs/remotes/") && !name.starts_with(&own_prefix))
            .filter_map(|(_, commit)| commit.clone())
            .collect()
    }

    pub(crate) fn list_tracking_tips(&self, remote: &str) -> Vec<CommitId> {
        let prefix = format!("refs/remotes/{remote}/");
        let tracking_refs = self
            .commits
            .iter()
            .filter(|entry| entry.0.starts_with(&prefix));
        tracking_refs
            .filter_map(|(_, commit)| commit.clone())
            .collect()
    }
}
