//! Suspends a violation when git replaces the file with a version that does not contain it, and
//! resumes it when its stash or its branch returns.

use std::collections::{HashMap, HashSet};

use crate::git::worktree::provenance::{ContentOrigin, StashedChange};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::change_detection::changes::{
    ChangeAuthor, ChangeLog, DetectedChange, Suspension,
};
use crate::guard::change_detection::content::copies::CopyStore;
use crate::guard::change_detection::content::snapshot::{
    FileVersion, SnapshotDifference, VersionRecord,
};
use crate::guard::change_detection::journal::JournalState;
use crate::util::paths;

use super::stashes::read_content;

/// A difference with the change that is about to be recorded for it.
pub(super) type PendingChange<'a> = (&'a SnapshotDifference, DetectedChange);

impl ChangeDetector<'_> {
    /// Suspends the violations that `pending` has replaced with existing commits, and corrects the
    /// `origins` of those changes. Returns, by path, the violations that the previous HEAD has.
    pub(super) fn suspend_violations(
        &self,
        pending: &[PendingChange],
        origins: &mut [ContentOrigin],
        stashed_changes: &[StashedChange],
        changes: &mut ChangeLog,
        copies: &CopyStore,
        state: &JournalState,
    ) -> HashMap<String, DetectedChange> {
        let mut suspended = HashMap::new();
        let Some(checkout) = self.get_project().checkout() else {
            return suspended;
        };
        let histories = changes.index_open_histories();
        let mut candidates = Vec::new();
        let mut baselines = Vec::new();
        for (index, (difference, change)) in pending.iter().enumerate() {
            let Some(history) = histories.get(&change.path) else {
                continue;
            };
            let content = read_content(difference.before, copies);
            let mut stashed = Vec::new();
            for stash in stashed_changes {
                if checkout.root.join(&stash.path) == difference.file
                    && (content.as_ref()).is_some_and(|content| stash.has_same_lines(content))
                {
                    stashed.push(stash.clone());
                }
            }
            // Replacing stashed content, or nothing but violations, loses no uncommitted work.
            let mut baseline = (*difference).clone();
            let first = &changes.entries[history[0]];
            if !stashed.is_empty() {
                baseline.before = None;
            } else if (history.iter()).all(|&entry| changes.entries[entry].is_violation()) {
                baseline.before = first.before.map(|version| VersionRecord {
                    version,
                    copy_offset: first.previous_offset,
                });
            }
            baselines.push(baseline);
            candidates.push((index, history, stashed));
        }
        let probes = baselines.iter().zip(&candidates);
        let probes: Vec<_> = probes
            .map(|(baseline, (index, ..))| (baseline, pending[*index].1.clone()))
            .collect();
        let probed_origins = self.find_origins(&probes, changes, copies, state);
        for ((index, history, stashed), probed_origin) in candidates.into_iter().zip(probed_origins)
        {
            let (difference, change) = &pending[index];
            let entries: Vec<_> = history
                .iter()
                .map(|&entry| &changes.entries[entry])
                .collect();
            if ![origins[index], probed_origin].contains(&ContentOrigin::ExistingCommits)
                || self.contains_violation(difference, &entries, copies)
            {
                continue;
            }
            origins[index] = ContentOrigin::ExistingCommits;
            let was_committed = || {
                let commit = state.head.as_ref()?.commit.as_deref()?;
                let path = paths::to_relative_path(&checkout.root, &difference.file)?;
                let object_id = match difference.before {
                    Some(record) => {
                        let content = copies.read_copy(record)?;
                        Some(checkout.hash_content(&path, &content).ok()?)
                    }
                    None => None,
                };
                Some(checkout.get_object_id(commit, &path) == object_id)
            };
            if was_committed().unwrap_or(stashed.is_empty()) {
                suspended.insert(change.path.clone(), entries[0].clone());
            }
            let suspension = Suspension {
                version: change.before,
                stashed,
            };
            for &entry in history {
                changes.entries[entry].suspension = Some(suspension.clone());
            }
        }
        suspended
    }

    /// Returns `true` if the new content of `difference` derives from a violation in `history`,
    /// that is, if reverting the violation applies to it cleanly and changes it.
    fn contains_violation(
        &self,
        difference: &SnapshotDifference,
        history: &[&DetectedChange],
        copies: &CopyStore,
    ) -> bool {
        let is_revertible = |index: usize| {
            let checkout = self.get_project().checkout()?;
            let read_previous = |change: &DetectedChange| match change.before {
                Some(_) => change.read_previous_content(&copies.directory),
                None => Some(Vec::new()),
            };
            let violating = match history.get(index + 1) {
                Some(next) => read_previous(next)?,
                None => read_content(difference.before, copies)?,
            };
            let current = read_content(difference.after, copies)?;
            let previous = read_previous(history[index])?;
            let reverted = checkout.merge_content(&current, &violating, &previous);
            Some(reverted.ok()? != current)
        };
        let current = difference.after.map(|record| record.version);
        history.iter().enumerate().any(|(index, change)| {
            change.is_violation()
                && (has_same_content(change.after, current) || is_revertible(index) == Some(true))
        })
    }

    /// Returns the author of the suspended violation whose stash `difference` applies to another
    /// version of the file. Each stash is matched once.
    pub(super) fn take_unstashed_author(
        &self,
        difference: &SnapshotDifference,
        path: &str,
        changes: &mut ChangeLog,
        copies: &CopyStore,
    ) -> Option<ChangeAuthor> {
        let mut author = None;
        for change in &mut changes.entries {
            if change.path == path
                && matches!(change.author, ChangeAuthor::Session(_))
                && let Some(suspension) = &mut change.suspension
                && self.is_unstashed(difference, &suspension.stashed, copies)
            {
                suspension.stashed.clear();
                author = Some(change.author.clone());
            }
        }
        author
    }
}

impl ChangeLog {
    /// Resumes the violations whose version one of `pending` brings back. Returns their paths.
    pub(super) fn resume_violations(&mut self, pending: &[PendingChange]) -> HashSet<String> {
        let versions: HashMap<_, _> = pending
            .iter()
            .map(|(_, change)| (&change.path, change.after))
            .collect();
        let mut resumed = HashSet::new();
        self.entries.retain_mut(|change| {
            let Some(suspension) = &change.suspension else {
                // The changes since the suspension describe the version that was replaced.
                return change.is_violation() || !resumed.contains(&change.path);
            };
            if let Some(version) = versions.get(&change.path)
                && has_same_content(suspension.version, *version)
            {
                change.suspension = None;
                change.is_reported = !change.is_violation();
                resumed.insert(change.path.clone());
            }
            true
        });
        resumed
    }

    /// Returns, for each path with a violation in the work tree, the indexes of its entries from
    /// that violation on.
    fn index_open_histories(&self) -> HashMap<String, Vec<usize>> {
        let mut histories = HashMap::<_, Vec<_>>::new();
        for (index, change) in self.entries.iter().enumerate() {
            if change.is_in_work_tree()
                && (change.is_violation() || histories.contains_key(&change.path))
            {
                histories
                    .entry(change.path.clone())
                    .or_default()
                    .push(index);
            }
        }
        histories
    }
}

/// Compares two versions without their modes, which a checkout does not preserve.
fn has_same_content(left: Option<FileVersion>, right: Option<FileVersion>) -> bool {
    let get_content = |version: FileVersion| (version.kind, version.content);
    left.map(get_content) == right.map(get_content)
}
