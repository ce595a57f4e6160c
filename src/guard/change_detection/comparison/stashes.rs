//! Tracks content through `git stash` and back. Reapplying a stashed change is a violation only if
//! an agent made that change.

use std::collections::HashMap;
use std::fs;
use std::time::UNIX_EPOCH;

use anyhow::Result;

use crate::git::worktree::provenance::StashedChange;
use crate::git::{Checkout, CommitId};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::change_detection::changes::ChangeLog;
use crate::guard::change_detection::content::copies::CopyStore;
use crate::guard::change_detection::content::snapshot::{SnapshotDifference, VersionRecord};
use crate::guard::change_detection::journal::{CallJournal, JournalState, StashRecord};
use crate::sessions::activity::{STATE_DIRECTORY_NAME, stat};
use crate::util::paths;

const MAX_STASHES: usize = 64;
const MAX_STASHED_CHANGES: usize = 1000;

/// The stashed changes to the paths of one comparison that may be reapplied without a violation.
#[derive(Default)]
pub(super) struct PermittedStashes {
    /// The changes that a comparison observed in the work tree before they were stashed.
    pub observed: Vec<StashedChange>,
    /// The changes in the stashes that the user created.
    pub by_user: Vec<StashedChange>,
    /// The changes in all stashes, including those that are not permitted.
    pub all: Vec<StashedChange>,
}

impl ChangeDetector<'_> {
    /// Adds the stashes that are new since the last comparison to `state`, and returns the records
    /// of all existing stashes. If the stash log is unchanged, it starts no process and returns
    /// `None`.
    pub(super) fn record_new_stashes(
        &self,
        checkout: &Checkout,
        state: &mut JournalState,
    ) -> Result<Option<Vec<StashRecord>>> {
        let since = if state.needs_scan {
            0
        } else {
            state.compared_at
        };
        if !checkout.may_have_stashed_since(stat::to_system_time(since)) {
            // Git deletes the log with the last stash.
            let are_all_dropped =
                !state.stashes.is_empty() && !checkout.may_have_stashed_since(UNIX_EPOCH);
            return Ok(are_all_dropped.then(Vec::new));
        }
        let mut commits = checkout.list_stashes();
        commits.truncate(MAX_STASHES);
        let violated_paths =
            self.list_violations_in_checkout(checkout, &ChangeLog::load(&self.state_directory)?);
        let violated_paths: Vec<_> = violated_paths.iter().map(String::as_str).collect();
        let contains_violation = |commit: &CommitId| {
            let stashes = std::slice::from_ref(commit);
            !violated_paths.is_empty()
                && !checkout
                    .list_stashed_changes(stashes, &violated_paths)
                    .is_ok_and(|changes| changes.is_empty())
        };
        // All worktrees of a repository share its stashes.
        let other_states = self.read_other_tree_states();
        let mut current_stashes = Vec::new();
        for commit in commits {
            let is_same = |record: &&StashRecord| record.commit == commit;
            if let Some(record) = state.stashes.iter().find(is_same) {
                current_stashes.push(record.clone());
                continue;
            }
            let is_by_user_in = |other: &JournalState| match other.stashes.iter().find(is_same) {
                Some(record) => record.is_by_user,
                None => other.calls.is_empty(),
            };
            let is_by_user = state.calls.is_empty()
                && other_states.iter().all(is_by_user_in)
                && !contains_violation(&commit);
            let record = StashRecord { commit, is_by_user };
            state.stashes.push(record.clone());
            current_stashes.push(record);
        }
        Ok(Some(current_stashes))
    }

    /// Records the `differences` whose previous content was stashed since the last comparison.
    /// Content that includes a violation is excluded, so that reapplying it is a violation again.
    pub(super) fn record_stashed_changes(
        &self,
        differences: &[SnapshotDifference],
        state: &JournalState,
        changes: &mut ChangeLog,
        copies: &CopyStore,
    ) -> PermittedStashes {
        let Some(checkout) = self.get_project().checkout() else {
            return PermittedStashes::default();
        };
        let mut by_path: HashMap<_, _> = differences
            .iter()
            .filter_map(|difference| {
                let path = paths::to_relative_path(&checkout.root, &difference.file)?;
                Some((path, difference))
            })
            .collect();
        let paths: Vec<_> = by_path.keys().map(String::as_str).collect();
        let list_changes = |is_by_user: bool| {
            let records = state.stashes.iter();
            let records = records.filter(|record| record.is_by_user == is_by_user);
            let commits: Vec<_> = records.map(|record| record.commit.clone()).collect();
            let changes = checkout.list_stashed_changes(&commits, &paths);
            changes.unwrap_or_default()
        };
        let by_user = list_changes(true);
        let mut observed = list_changes(false);
        observed.extend_from_slice(&by_user);
        // Remove the records whose stash was dropped.
        let records = &mut changes.stashed;
        records.retain(|record| !by_path.contains_key(&record.path) || observed.contains(record));

        if checkout.may_have_stashed_since(stat::to_system_time(state.compared_at)) {
            for path in self.list_violations_in_checkout(checkout, changes) {
                by_path.remove(&path);
            }
            for stashed in &observed {
                let difference = by_path.get(&stashed.path);
                let before =
                    difference.and_then(|difference| read_content(difference.before, copies));
                if before.is_some_and(|content| stashed.has_same_lines(&content)) {
                    changes.stashed.insert(0, stashed.clone());
                }
            }
            changes.stashed.truncate(MAX_STASHED_CHANGES);
        }
        let all = observed.clone();
        observed.retain(|stashed| changes.stashed.contains(stashed));
        PermittedStashes {
            observed,
            by_user,
            all,
        }
    }

    /// Returns `true` if `difference` is the result of applying one of `stashed_changes`.
    pub(super) fn is_unstashed(
        &self,
        difference: &SnapshotDifference,
        stashed_changes: &[StashedChange],
        copies: &CopyStore,
    ) -> bool {
        let Some(checkout) = self.get_project().checkout() else {
            return false;
        };
        stashed_changes.iter().any(|stashed| {
            if checkout.root.join(&stashed.path) != difference.file {
                return false;
            }
            let before = read_content(difference.before, copies);
            let after = read_content(difference.after, copies);
            before.zip(after).is_some_and(|(before, after)| {
                stashed.is_applied_between(checkout, &before, &after)
            })
        })
    }

    /// Returns the paths of the violations, relative to the root of `checkout`.
    fn list_violations_in_checkout(&self, checkout: &Checkout, changes: &ChangeLog) -> Vec<String> {
        let violations = changes
            .entries
            .iter()
            .filter(|change| change.is_violation());
        violations
            .filter_map(|change| {
                paths::to_relative_path(&checkout.root, &change.to_absolute_path(&self.root))
            })
            .collect()
    }

    /// Returns the states of the project's other work trees.
    fn read_other_tree_states(&self) -> Vec<JournalState> {
        let trees = fs::read_dir(
            self.get_project()
                .get_tree_state_directory()
                .with_file_name(""),
        );
        let trees = trees.into_iter().flatten().flatten();
        trees
            .map(|tree| tree.path().join(STATE_DIRECTORY_NAME))
            .filter(|directory| *directory != self.state_directory)
            .filter_map(|directory| CallJournal::read_state(&directory).ok())
            .collect()
    }
}

/// Returns the content of `version`, which is empty for an absent file; `None` without a copy.
pub(super) fn read_content(version: Option<VersionRecord>, copies: &CopyStore) -> Option<Vec<u8>> {
    match version {
        Some(version) => copies.read_copy(version),
        None => Some(Vec::new()),
    }
}
