//! Records the differences that a scan found, with what is known about their author.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::editor_saves::EditorSaves;
use super::user_edits::UserEdits;
use crate::git::ignore::is_ignore_file;
use crate::git::worktree::provenance::{
    self, BranchChange, ContentOrigin, PathState, PathTransition, ProvenanceBaseline,
};
use crate::guard::change_detection::changes::{
    BranchRecord, CandidateCall, ChangeAuthor, ChangeLog, DetectedChange,
};
use crate::guard::change_detection::content::copies::CopyStore;
use crate::guard::change_detection::content::snapshot::{SnapshotDifference, VersionRecord};
use crate::guard::change_detection::journal::JournalState;
use crate::guard::change_detection::{ChangeDetector, compute_edit_key, locate_in_checkout};
use crate::guard::scope::{Scope, weakening};
use crate::project::PHASE_FILE;
use crate::sessions::activity::stat::{self, FileKind, Timestamp};

impl ChangeDetector<'_> {
    /// Records `differences` to paths that `scope` locks. The open calls are their candidate
    /// causes.
    pub(super) fn record_differences(
        &self,
        mut differences: Vec<SnapshotDifference>,
        scope: &Scope,
        copies: &CopyStore,
        state: &mut JournalState,
    ) -> Result<()> {
        differences.retain(|difference| difference.is_locked || !is_ignore_file(&difference.file));
        if differences.is_empty() {
            return Ok(());
        }
        // A rule file may also be tracked as a locked file.
        differences.sort_by(|left, right| {
            (&left.file, right.is_locked).cmp(&(&right.file, left.is_locked))
        });
        differences.dedup_by(|next, previous| next.file == previous.file && !next.is_locked);
        let now = stat::get_current_time();
        let candidates = self.list_candidate_calls(state, now);
        let user_edits = UserEdits::load(self.config_directory)?;
        self.update_changes(state, |changes, state| {
            let stashes = self.record_stashed_changes(&differences, state, changes, copies);
            let mut repaired = changes.drop_repaired(&differences, self, copies);
            let mut unexplained = Vec::new();
            for difference in &differences {
                let path = self.format_path(&difference.file);
                if !self.is_unstashed(difference, &stashes.observed, copies)
                    && !repaired.contains_key(&path)
                    && !self.is_permitted(difference, state, &user_edits)
                    && let Some(rule) = self.find_rule(difference, &path, scope, copies)
                {
                    let change = DetectedChange::from_difference(difference, path, rule, now);
                    unexplained.push((difference, change));
                }
            }
            let mut origins = self.find_origins(&unexplained, changes, copies, state);
            let suspended = self.suspend_violations(
                &unexplained,
                &mut origins,
                &stashes.all,
                changes,
                copies,
                state,
            );
            // An agent cannot end a committed violation by leaving its branch.
            if !candidates.is_empty() {
                repaired.extend(suspended);
            }
            let resumed = changes.resume_violations(&unexplained);
            let suspended_paths: HashSet<_> = (changes.entries.iter())
                .filter(|change| change.suspension.is_some())
                .map(|change| change.path.clone())
                .collect();
            let editor_saves = LazyCell::new(|| EditorSaves::load(state.compared_at));
            for ((difference, mut change), origin) in unexplained.into_iter().zip(origins) {
                if resumed.contains(&change.path) {
                    continue;
                }
                change.author = match origin {
                    ContentOrigin::ExistingCommits => ChangeAuthor::Commits,
                    ContentOrigin::MergeConflict => ChangeAuthor::Conflict,
                    ContentOrigin::Other
                        if self.is_unstashed(difference, &stashes.by_user, copies) =>
                    {
                        ChangeAuthor::Commits
                    }
                    ContentOrigin::Other => ChangeAuthor::Unknown,
                };
                if suspended_paths.contains(&change.path)
                    && let Some(author) =
                        self.take_unstashed_author(difference, &change.path, changes, copies)
                {
                    change.author = author;
                } else if !candidates.is_empty() && !editor_saves.contains(difference) {
                    change.candidates.clone_from(&candidates);
                }
                changes.entries.push(change);
            }
            self.follow_violations_to_branch(&repaired, scope, changes, state);
            Ok(())
        })
    }

    /// Records the locked paths that an open call has changed on a branch and then left.
    pub(super) fn record_branch_changes(
        &self,
        scope: &Scope,
        state: &mut JournalState,
    ) -> Result<()> {
        let project = self.get_project();
        let since = stat::to_system_time(state.compared_at);
        let Some(checkout) = project.checkout() else {
            return Ok(());
        };
        if state.calls.is_empty() || !checkout.may_have_switched_since(since) {
            return Ok(());
        }
        let is_locked = |path: &str| {
            let path = project.strip_checkout_prefix(path);
            path.is_some_and(|path| scope.find_lock(path).is_some())
        };
        let previous = state.head.as_ref().and_then(|head| head.commit.as_deref());
        let branch_changes = checkout.list_new_branch_changes(since, previous, &is_locked);
        let branch_changes = branch_changes.unwrap_or_default();
        if branch_changes.is_empty() {
            return Ok(());
        }
        let now = stat::get_current_time();
        let candidates = self.list_candidate_calls(state, now);
        self.update_changes(state, |changes, _| {
            let mut recorded = HashSet::new();
            for branch_change in branch_changes {
                if recorded.insert(branch_change.path.clone())
                    && let Some(mut change) = self.create_branch_change(branch_change, scope, now)
                {
                    change.candidates.clone_from(&candidates);
                    changes.entries.push(change);
                }
            }
            Ok(())
        })
    }

    /// Drops the recorded changes that their branch no longer has.
    pub(crate) fn drop_reverted_branch_changes(&self, changes: &mut ChangeLog) {
        changes.entries.retain(|change| {
            let Some(BranchRecord { name, object_id }) = &change.branch else {
                return true;
            };
            let file = change.to_absolute_path(&self.root);
            locate_in_checkout(&file).is_some_and(|(checkout, path)| {
                checkout.resolve_commit(name).is_some()
                    && checkout.get_object_id(name, &path) == *object_id
            })
        });
    }

    /// A violation that was committed is not undone by switching to another branch.
    fn follow_violations_to_branch(
        &self,
        repaired: &HashMap<String, DetectedChange>,
        scope: &Scope,
        changes: &mut ChangeLog,
        state: &JournalState,
    ) {
        let Some(checkout) = self.get_project().checkout() else {
            return;
        };
        let previous = state.head.as_ref().and_then(|head| head.commit.as_deref());
        let since = stat::to_system_time(state.compared_at);
        for (path, violation) in repaired {
            if checkout.may_have_switched_since(since)
                && let Some(previous) = previous
                && let Some((_, name)) = locate_in_checkout(&self.root.join(path))
                && let Ok(mut branch_changes) = checkout.list_branch_changes(previous, &[&name])
                && let Some(branch_change) = branch_changes.pop()
                && let Some(mut change) =
                    self.create_branch_change(branch_change, scope, violation.detected_at)
            {
                change.author = violation.author.clone();
                change.is_reported = true;
                changes.entries.push(change);
            }
        }
    }

    fn create_branch_change(
        &self,
        branch_change: BranchChange,
        scope: &Scope,
        detected_at: Timestamp,
    ) -> Option<DetectedChange> {
        let path = self
            .get_project()
            .strip_checkout_prefix(&branch_change.path)?;
        let rule = format!("locked by {}", scope.find_lock(path)?.format_citation());
        let mut change = DetectedChange::new(path.to_owned(), rule, detected_at);
        change.branch = Some(BranchRecord {
            name: branch_change.branch,
            object_id: branch_change.object_id,
        });
        Some(change)
    }

    /// Returns `true` if the guard or the user has already permitted `difference`.
    fn is_permitted(
        &self,
        difference: &SnapshotDifference,
        state: &JournalState,
        user_edits: &UserEdits,
    ) -> bool {
        let SnapshotDifference { file, stat, .. } = difference;
        let is_known_edit = stat.is_some_and(|stat| {
            state.edits.contains(&compute_edit_key(file, &stat)) || user_edits.contains(&stat)
        });
        // While no agent call or job is running, a change to the rules is the user's.
        let is_idle = state.calls.is_empty() && state.background_sessions.is_empty();
        is_known_edit
            || (difference.is_locked && state.resolutions.contains(&self.format_path(file)))
            || (is_idle
                && (!difference.is_locked || weakening::is_rule_file(self.get_project(), file)))
    }

    /// Returns why `difference` matters, as a clause; `None` for a harmless change to a rule file.
    fn find_rule(
        &self,
        difference: &SnapshotDifference,
        path: &str,
        scope: &Scope,
        copies: &CopyStore,
    ) -> Option<String> {
        if difference.is_locked {
            return Some(match scope.find_lock(path) {
                Some(lock) => format!("locked by {}", lock.format_citation()),
                None => "locked".to_owned(),
            });
        }
        let read_content = |record: Option<VersionRecord>| {
            record.map(|record| copies.read_copy(record).unwrap_or_default())
        };
        let SnapshotDifference { before, after, .. } = *difference;
        let description =
            self.find_weakening(&difference.file, read_content(before), read_content(after))?;
        if after.is_none() && difference.file.ends_with(PHASE_FILE) {
            let clause = match self.get_project().get_last_known_phase_file() {
                Some(_) => "whose last known rules still apply",
                None => "which is the phase file",
            };
            return Some(clause.to_owned());
        }
        Some(format!("which {description}"))
    }

    /// Returns how changing the rule file `file` from `old` to `new` weakens the rules, if it does.
    pub(crate) fn find_weakening(
        &self,
        file: &Path,
        old: Option<Vec<u8>>,
        new: Option<Vec<u8>>,
    ) -> Option<String> {
        let [old, new] =
            [&old, &new].map(|bytes| Some(encoding_rs::UTF_8.decode(bytes.as_ref()?).0));
        weakening::find_weakening(self.get_project(), file, old.as_deref(), new.as_deref())
    }

    pub(super) fn find_origins(
        &self,
        unexplained: &[(&SnapshotDifference, DetectedChange)],
        recorded: &ChangeLog,
        copies: &CopyStore,
        state: &JournalState,
    ) -> Vec<ContentOrigin> {
        let violations = recorded
            .entries
            .iter()
            .filter(|change| change.is_violation());
        let branch_violations: Vec<_> = violations
            .filter_map(|change| Some((&change.path, change.branch.as_ref()?)))
            .collect();
        let transitions = unexplained
            .iter()
            .map(|(difference, change)| PathTransition {
                path: &difference.file,
                before: get_path_state(difference.before),
                after: get_path_state(difference.after),
                read_before: Box::new(|| copies.read_copy(difference.before?)),
                rejected_ids: branch_violations
                    .iter()
                    .filter(|(path, _)| **path == change.path)
                    .map(|(_, branch)| branch.object_id.clone())
                    .collect(),
            });
        let baseline = ProvenanceBaseline {
            time: stat::to_system_time(state.compared_at),
            head: self.get_project().checkout().zip(state.head.as_ref()),
        };
        provenance::find_origins(&transitions.collect::<Vec<_>>(), &baseline)
    }

    fn list_candidate_calls(&self, state: &JournalState, now: Timestamp) -> Vec<CandidateCall> {
        let state_directory = self.get_project().get_state_directory();
        let calls = state.calls.iter();
        let running = calls.filter(|call| call.may_be_running(&state_directory, now));
        let sessions: HashSet<_> = running.map(|call| &call.start.call.session).collect();
        let calls = state.calls.iter().map(|call| &call.start.call);
        calls
            .map(|call| CandidateCall {
                call: call.clone(),
                is_overlapped: sessions.iter().any(|other| **other != call.session),
            })
            .collect()
    }
}

fn get_path_state(record: Option<VersionRecord>) -> PathState {
    let Some(VersionRecord { version, .. }) = record else {
        return PathState::Absent;
    };
    match version.kind {
        FileKind::Directory => PathState::Directory,
        FileKind::File => PathState::File(version.get_hash()),
        FileKind::Link => version
            .get_hash()
            .map_or(PathState::Special, PathState::Symlink),
        FileKind::Special => PathState::Special,
    }
}
