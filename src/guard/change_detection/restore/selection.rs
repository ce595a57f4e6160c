//! Selects the recorded changes that a command refers to, and accepts them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::claude::{ConfigDirectory, SessionId};
use crate::guard::change_detection::ChangeDetector;
use crate::guard::change_detection::changes::{ChangeAuthor, ChangeLog, DetectedChange};
use crate::guard::change_detection::journal::{CallJournal, JournalState};

/// The changes that a command refers to.
#[derive(Clone, Debug, Default)]
pub(crate) struct ChangeSelection {
    /// Absolute files or directories. If empty, every violation is selected.
    pub paths: Vec<PathBuf>,
    /// The session of the requesting agent. It needs the user's approval for a change that is not a
    /// violation.
    pub agent: Option<SessionId>,
    /// Selects only the violations of `agent`, in a project that it has only visited.
    is_agent_only: bool,
}

impl<'a> ChangeDetector<'a> {
    /// Returns the detectors that a command in the real directory `cwd` addresses, each with its
    /// subset of `paths`. Without paths, an agent also addresses the other projects that it has
    /// made calls in.
    pub(crate) fn resolve_selection(
        config_directory: &'a ConfigDirectory,
        cwd: &Path,
        paths: &[PathBuf],
        agent: Option<&SessionId>,
    ) -> Result<Vec<(Self, ChangeSelection)>> {
        let selection = ChangeSelection {
            agent: agent.cloned(),
            ..ChangeSelection::default()
        };
        let current = Self::find_enclosing(config_directory, cwd);
        let describe_missing_project = || {
            format!(
                "{} is in no project, so no change is recorded",
                cwd.display()
            )
        };
        let mut targets = Vec::new();
        if paths.is_empty() {
            targets.extend(
                current
                    .clone()
                    .map(|detector| (detector, selection.clone())),
            );
            if agent.is_some() {
                let mut others = Self::list_visited(config_directory, agent)?;
                others.retain(|other| {
                    current
                        .as_ref()
                        .is_none_or(|detector| detector.state_directory != other.state_directory)
                });
                let agent_selection = ChangeSelection {
                    is_agent_only: true,
                    ..selection.clone()
                };
                targets.extend(
                    others
                        .into_iter()
                        .map(|detector| (detector, agent_selection.clone())),
                );
            }
            targets.first().with_context(describe_missing_project)?;
        }
        for path in paths {
            // A rule file can be recorded by a project that it lies outside of.
            let mut candidates = current
                .clone()
                .into_iter()
                .chain(Self::find_enclosing(config_directory, path));
            let recorder = candidates.find(|detector| detector.has_change_below(path));
            let detector = recorder
                .or_else(|| Self::find_enclosing(config_directory, path))
                .or_else(|| current.clone())
                .with_context(describe_missing_project)?;
            let existing_index = targets
                .iter()
                .position(|(other, _)| other.state_directory == detector.state_directory);
            let index = existing_index.unwrap_or_else(|| {
                targets.push((detector, selection.clone()));
                targets.len() - 1
            });
            targets[index].1.paths.push(path.clone());
        }
        Ok(targets)
    }

    /// Accepts the selected changes, so that they no longer block a turn. Returns their paths.
    pub(crate) fn accept_changes(&self, selection: &ChangeSelection) -> Result<Vec<String>> {
        let mut journal = self.refresh_journal()?;
        let changes = ChangeLog::load(&self.state_directory)?;
        let selected = self.select_where(&changes, selection, |_| true);
        self.ensure_paths_selected(&selected, &changes, selection)?;
        let paths: Vec<_> = selected.into_keys().map(str::to_owned).collect();
        self.remove_changes(&paths, &mut journal, |_| true)?;
        Ok(paths)
    }

    /// Returns the recorded changes that are not suspended, oldest first.
    pub(crate) fn list_changes(&self) -> Result<Vec<DetectedChange>> {
        let mut changes = ChangeLog::load(&self.state_directory)?.entries;
        changes.retain(|change| change.suspension.is_none());
        Ok(changes)
    }

    /// Returns the files whose violations have not been restored, accepted or undone manually.
    pub(crate) fn list_violated_paths(&self) -> Result<BTreeSet<String>> {
        let load_paths = || {
            let violations = self
                .list_changes()?
                .into_iter()
                .filter(DetectedChange::is_violation);
            anyhow::Ok(BTreeSet::from_iter(violations.map(|change| change.path)))
        };
        let paths = load_paths()?;
        if paths.is_empty() {
            return Ok(paths);
        }
        self.refresh_journal()?;
        load_paths()
    }

    pub(super) fn refresh_journal(&self) -> Result<CallJournal> {
        let mut journal = CallJournal::open(&self.state_directory)?;
        self.compare_with_snapshot(&mut journal)?;
        if !journal.state.is_all_resolved {
            self.update_changes(&mut journal.state, |changes, _| {
                self.drop_reverted_branch_changes(changes);
                Ok(())
            })?;
        }
        journal.save()?;
        Ok(journal)
    }

    /// Removes the changes to `paths` that satisfy `is_resolved`, and saves `journal`.
    pub(super) fn remove_changes(
        &self,
        paths: &[String],
        journal: &mut CallJournal,
        is_resolved: impl Fn(&DetectedChange) -> bool,
    ) -> Result<()> {
        let paths: HashSet<_> = paths.iter().collect();
        self.update_changes(&mut journal.state, |changes, _| {
            let should_remove =
                |change: &DetectedChange| paths.contains(&change.path) && is_resolved(change);
            changes.entries.retain(|change| !should_remove(change));
            Ok(())
        })?;
        journal.save()
    }

    /// Returns, for each selected path, the change that a restore may undo.
    pub(super) fn select_restorable<'c>(
        &self,
        changes: &'c ChangeLog,
        selection: &ChangeSelection,
        state: &JournalState,
    ) -> Result<BTreeMap<&'c str, &'c DetectedChange>> {
        let is_permitted = |change: &DetectedChange| {
            let file = change.to_absolute_path(&self.root);
            let mut calls = state.calls.iter().map(|call| &call.start);
            selection.agent.is_none()
                || calls.any(|call| {
                    call.call.session == selection.agent && call.is_change_approved(&file, false)
                })
        };
        let selected = self.select_where(changes, selection, is_permitted);
        self.ensure_paths_selected(&selected, changes, selection)?;
        Ok(selected)
    }

    /// Returns, for each selected path, the first of its latest run of violations, or else its
    /// latest change. A change that is not a violation must be named in `selection` and satisfy
    /// `is_permitted`.
    pub(super) fn select_where<'c>(
        &self,
        changes: &'c ChangeLog,
        selection: &ChangeSelection,
        is_permitted: impl Fn(&DetectedChange) -> bool,
    ) -> BTreeMap<&'c str, &'c DetectedChange> {
        let agent = selection.agent.as_ref();
        let is_violation = |change: &DetectedChange| {
            let mut candidates = change
                .candidates
                .iter()
                .filter(|candidate| !candidate.is_overlapped);
            let is_from_running_call = change.author == ChangeAuthor::Unknown
                && agent.is_some()
                && candidates.any(|candidate| candidate.call.session.as_ref() == agent);
            is_from_running_call
                || change.is_violation_by(agent)
                || (change.is_violation() && !selection.is_agent_only)
        };
        let mut selected = BTreeMap::<_, &DetectedChange>::new();
        let mut previous_was_violation = BTreeMap::new();
        for change in &changes.entries {
            let path = change.path.as_str();
            let is_named =
                (selection.paths.iter()).any(|named_path| self.is_below(change, named_path));
            if change.suspension.is_some() || (!is_named && !selection.paths.is_empty()) {
                continue;
            }
            if change.branch.is_some() {
                if is_violation(change) {
                    selected.entry(path).or_insert(change);
                }
                continue;
            }
            let continues_run = previous_was_violation.insert(path, is_violation(change));
            let should_select = if is_violation(change) {
                continues_run != Some(true)
            } else {
                let has_violation = selected
                    .get(path)
                    .is_some_and(|previous| is_violation(previous));
                is_named && !has_violation && is_permitted(change)
            };
            if should_select {
                selected.insert(path, change);
            }
        }
        selected
    }

    fn ensure_paths_selected(
        &self,
        selected: &BTreeMap<&str, &DetectedChange>,
        changes: &ChangeLog,
        selection: &ChangeSelection,
    ) -> Result<()> {
        for path in &selection.paths {
            if selected.values().any(|change| self.is_below(change, path)) {
                continue;
            }
            let name = self.format_path(path);
            if changes
                .entries
                .iter()
                .any(|change| change.suspension.is_none() && self.is_below(change, path))
            {
                bail!(
                    "the change to {name} was not made by this session, so undoing it needs the \
                     user's approval; run `vibe-hooks scope restore` as a command of its own"
                );
            }
            bail!("no change to {name} is recorded");
        }
        Ok(())
    }

    fn has_change_below(&self, path: &Path) -> bool {
        let changes = self.list_changes().unwrap_or_default();
        changes.iter().any(|change| self.is_below(change, path))
    }

    fn is_below(&self, change: &DetectedChange, path: &Path) -> bool {
        change.to_absolute_path(&self.root).starts_with(path)
    }
}
