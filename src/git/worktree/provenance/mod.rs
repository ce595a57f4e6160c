//! Determines whether a file's new content came from existing commits or was newly written.
//!
//! The result depends on the content, not on the command that ran. A change came from commits if
//! the file now contains what git has checked out for it, nothing uncommitted was overwritten, and
//! the content was not committed in this work tree in the meantime.

mod authorship;
mod head;
mod matching;
mod objects;
mod stash;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use authorship::BranchChange;
pub(crate) use head::HeadState;
pub(crate) use stash::StashedChange;

use crate::git::Checkout;
use crate::util::paths;

/// A path whose content changed.
pub(crate) struct PathTransition<'a> {
    /// Absolute.
    pub path: &'a Path,
    pub before: PathState,
    pub after: PathState,
    /// Returns the previous content, if a copy is kept.
    pub read_before: Box<dyn Fn() -> Option<Vec<u8>> + 'a>,
    /// Objects at this path that do not count as existing commits. `None` stands for a deletion.
    pub rejected_ids: Vec<Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PathState {
    Absent,
    Directory,
    /// A regular file, with the XXH3 of its content if it was read.
    File(Option<u64>),
    /// A symlink, with the XXH3 of its target.
    Symlink(u64),
    /// A pipe, socket or device.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContentOrigin {
    ExistingCommits,
    MergeConflict,
    Other,
}

/// What is known about the start of the period in which the transitions happened.
pub(crate) struct ProvenanceBaseline<'a> {
    pub time: SystemTime,
    /// The work tree whose HEAD was recorded then, and that record.
    pub head: Option<(&'a Checkout, &'a HeadState)>,
}

/// The revisions with which the files of one work tree are compared.
struct RevisionSet {
    /// The revisions that the files may match now. The first is HEAD or, in a submodule, its
    /// recorded commit.
    current: Vec<String>,
    /// HEAD's commit at the baseline; `None` if it was not recorded.
    previous: Option<String>,
    has_head_moved: bool,
    /// The files may have had content that git wrote but that no recorded revision has.
    is_previous_unknown: bool,
    was_operation_in_progress: bool,
}

/// Returns the origin of each of `transitions`, or [`ContentOrigin::Other`] where git cannot
/// determine it.
pub(crate) fn find_origins(
    transitions: &[PathTransition],
    baseline: &ProvenanceBaseline,
) -> Vec<ContentOrigin> {
    let mut by_directory = HashMap::<&Path, Option<Checkout>>::new();
    let mut by_checkout = HashMap::<PathBuf, (Checkout, Vec<usize>)>::new();
    for (index, transition) in transitions.iter().enumerate() {
        let directory = transition.path.parent().unwrap_or(transition.path);
        let find_checkout = || Checkout::find_containing(directory);
        if let Some(checkout) = by_directory.entry(directory).or_insert_with(find_checkout) {
            let group = by_checkout.entry(checkout.root.clone());
            let (_, indexes) = group.or_insert_with(|| (checkout.clone(), Vec::new()));
            indexes.push(index);
        }
    }
    let mut origins = vec![ContentOrigin::Other; transitions.len()];
    for (checkout, indexes) in by_checkout.into_values() {
        let group: Vec<_> = indexes.iter().map(|&index| &transitions[index]).collect();
        let revisions = checkout.select_revisions(baseline);
        let results = checkout.match_transitions(&group, &revisions, baseline.time);
        for (index, origin) in indexes.into_iter().zip(results.unwrap_or_default()) {
            origins[index] = origin;
        }
    }
    origins
}

impl Checkout {
    fn select_revisions(&self, baseline: &ProvenanceBaseline) -> RevisionSet {
        let mut current = vec!["HEAD".to_owned()];
        current.extend(self.list_operation_revisions());
        if let Some((checkout, previous)) = baseline.head
            && checkout == self
        {
            let head = self.read_head_state(Some(previous));
            let has_head_moved = head.commit != previous.commit;
            current.extend(previous.autostash.clone().map(String::from));
            return RevisionSet {
                current,
                previous: previous.commit.clone().map(String::from),
                has_head_moved,
                is_previous_unknown: previous.is_operation_in_progress
                    && (has_head_moved || !head.is_operation_in_progress),
                was_operation_in_progress: previous.is_operation_in_progress,
            };
        }
        let created = self
            .git_directory
            .metadata()
            .and_then(|metadata| metadata.created());
        if let Some(recorded) = self.list_recorded_commits(baseline) {
            current = recorded;
            // `git submodule update --remote` and `git pull` check out such a commit.
            if self.is_head_at_remote_branch() {
                current.push("HEAD".to_owned());
            }
        } else if created.is_ok_and(|created| created >= baseline.time) {
            // A newly cloned repository is an addition, regardless of what its commits contain.
            current.clear();
        }
        let has_head_moved = self.was_head_written_since(baseline.time);
        RevisionSet {
            current,
            previous: None,
            has_head_moved,
            is_previous_unknown: has_head_moved,
            was_operation_in_progress: false,
        }
    }

    fn is_head_at_remote_branch(&self) -> bool {
        let branches = self.query_text(["for-each-ref", "--points-at=HEAD", "refs/remotes"]);
        branches.is_ok_and(|branches| !branches.is_empty())
    }

    /// Returns the commits that the superproject records for this work tree, without those that
    /// were committed there since `baseline`. Returns `None` if this is not a submodule.
    fn list_recorded_commits(&self, baseline: &ProvenanceBaseline) -> Option<Vec<String>> {
        let superproject = Self::find_containing(self.root.parent()?)?;
        let path = paths::to_relative_path(&superproject.root, &self.root)?;
        let revisions = superproject.select_revisions(baseline);
        let mut commits: Vec<_> = revisions
            .current
            .iter()
            .filter_map(|revision| superproject.read_tree(revision, &[&path])?.remove(&path))
            .filter(objects::TreeEntry::is_gitlink)
            .map(|entry| entry.id)
            .collect();
        if commits.is_empty() {
            return None;
        }
        if revisions.has_head_moved {
            let previous = revisions.previous.as_deref();
            let authored =
                superproject.list_authored_changes(baseline.time, previous, &|name| name == path);
            for change in authored.unwrap_or_default() {
                commits.retain(|commit| change.new_id.as_ref() != Some(commit));
            }
        }
        Some(commits)
    }
}
