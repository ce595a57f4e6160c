//! The description of a push: what a command requests, and what it would send.

use serde::Serialize;

use crate::git::CommitId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PushDestination {
    Push(PushOptions),
    PullRequest {
        base: Option<String>,
        head: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PushOptions {
    /// A remote's name or a URL.
    pub remote: Option<String>,
    pub refspecs: Vec<String>,
    pub pushes_all_branches: bool,
    pub pushes_all_tags: bool,
    pub is_mirror: bool,
    pub is_delete: bool,
    /// `Some` if `--follow-tags` or `--no-follow-tags` overrides `push.followTags`.
    pub follow_tags: Option<bool>,
    /// The directory whose history `git subtree push` sends.
    pub subtree: Option<String>,
}

/// A change that an earlier part of the same command makes to the refs. A revision may be `-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RefChange {
    /// A branch or a commit is checked out.
    Switch(String),
    /// The ref with the full name `name` is created or, if `is_forced`, moved.
    Set {
        name: String,
        revision: String,
        is_forced: bool,
    },
    /// A revision is merged or cherry-picked.
    Merge(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct OutgoingPush {
    pub remote: String,
    pub updates: Vec<PushedRef>,
    pub deletions: Vec<String>,
    /// Sources that do not resolve to a commit yet. The current commit is used instead.
    pub unresolved: Vec<String>,
    pub range: CommitRange,
    /// If several refs are pushed, each target branch that moves, with the commits that it gains.
    pub gains: Vec<(String, CommitRange)>,
    /// The commits of the tracking branches of every other remote.
    pub other_remote_tips: Vec<CommitId>,
    /// The commit of the remote's default branch, unless the push is to such a branch.
    pub default_tip: Option<CommitId>,
    /// The names of the existing tags that are pushed.
    pub tags: Vec<String>,
    /// The annotated tags that point into `range` are pushed too.
    pub follows_tags: bool,
    /// Only the changes below this directory are sent.
    pub subtree: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct PushedRef {
    pub source: String,
    pub target: String,
    /// `None` before the first commit.
    pub commit: Option<CommitId>,
}

/// The commits that are reachable from `tips` but not from `excluded`, which the remote is known to
/// have.
#[derive(Clone, Debug, Default)]
pub(crate) struct CommitRange {
    pub tips: Vec<CommitId>,
    pub excluded: Vec<CommitId>,
}
