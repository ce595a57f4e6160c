//! Verifies that an agent's changes are within scope.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use crate::git::Checkout;
use crate::guard::change_detection;
use crate::guard::scope::check::{ChangeSource, ScopeCheck};
use crate::guard::scope::{PathLock, Scope, weakening};
use crate::phase;
use crate::project::Project;
use crate::sessions::activity;
use crate::util::{files, paths, text};

/// A violation message for each file, keyed by its path relative to the work tree's root.
pub(crate) type ViolationMap = BTreeMap<String, String>;

/// Returns the violations that `scope check` finds in the `changes` of `checkout`. The locks of
/// `project` also apply, because another work tree has only their committed state.
pub(crate) fn find_violations(
    project: &Project,
    checkout: &Checkout,
    changes: ChangeSource,
) -> Result<ViolationMap> {
    let now = SystemTime::now();
    let check = ScopeCheck {
        config_directory: project.config_directory(),
        checkout,
        changes,
        accepts_weakening: false,
        session: None,
        now,
    };
    let mut report = check.evaluate_changes()?;
    let scope = Scope::load(project, None, now)?;
    if project.checkout() != Some(checkout) && !scope.is_empty() {
        let changed_files = match changes {
            ChangeSource::WorkTree => {
                Vec::from_iter(checkout.get_status()?.into_iter().map(|entry| entry.path))
            }
            ChangeSource::Staged => checkout.list_staged_files()?,
            ChangeSource::Range(range) => checkout.list_files_changed_in_range(range)?,
        };
        let locks = changed_files
            .into_iter()
            .filter_map(|path| find_lock(project, &scope, path));
        report.violations.extend(locks);
    }
    let weakened = report
        .weakenings
        .iter()
        .map(|weakening| format_violation(&weakening.path, &weakening.description));
    Ok(report
        .violations
        .iter()
        .map(format_lock_violation)
        .chain(weakened)
        .collect())
}

/// A snapshot of the locked files that git ignores, such as `.env`. Changes to these files appear
/// in no diff.
pub(super) struct IgnoredLockSnapshot<'a> {
    project: &'a Project,
    checkout: &'a Checkout,
    scope: Scope,
    recorded_files: BTreeMap<String, (PathLock, (activity::Timestamp, bool))>,
    /// The text of the project's phase file, which may be ignored too.
    phase_text: Option<String>,
}

impl<'a> IgnoredLockSnapshot<'a> {
    pub(crate) fn capture_state(project: &'a Project, checkout: &'a Checkout) -> Result<Self> {
        let mut snapshot = Self {
            project,
            checkout,
            scope: Scope::load(project, None, SystemTime::now())?,
            recorded_files: BTreeMap::new(),
            phase_text: project.phase_file().and_then(read_phase_file),
        };
        for lock in snapshot.list_locked_files()? {
            let change = activity::get_last_change(&checkout.root.join(&lock.path));
            snapshot
                .recorded_files
                .insert(lock.path.clone(), (lock, change));
        }
        Ok(snapshot)
    }

    /// Returns a violation for each file modified, created or deleted since the snapshot.
    pub(crate) fn find_violations(&self) -> Result<ViolationMap> {
        let changed = self.recorded_files.values().filter(|(lock, change)| {
            activity::get_last_change(&self.checkout.root.join(&lock.path)) != *change
        });
        let current_locks = self.list_locked_files()?;
        let created = current_locks
            .iter()
            .filter(|lock| !self.recorded_files.contains_key(&lock.path));
        let locks = changed.map(|entry| &entry.0).chain(created);
        Ok(locks
            .map(format_lock_violation)
            .chain(self.find_phase_weakening())
            .collect())
    }

    /// Returns a violation if the phase file was weakened. A phase file outside the agent's work
    /// tree is skipped, because the user may edit it concurrently.
    fn find_phase_weakening(&self) -> Option<(String, String)> {
        let file = self.project.phase_file()?;
        let path = paths::to_relative_path(&self.checkout.root, file)?;
        let old = self.phase_text.as_deref();
        let new = read_phase_file(file);
        let description = weakening::find_weakening(self.project, file, old, new.as_deref())?;
        Some(format_violation(&path, &description))
    }

    fn list_locked_files(&self) -> Result<Vec<PathLock>> {
        if self.scope.is_empty() {
            return Ok(Vec::new());
        }
        let get_relative_path = |entry: &DirEntry| {
            paths::to_relative_path(&self.checkout.root, entry.path()).unwrap_or_default()
        };
        let is_relevant = |entry: &DirEntry| {
            let may_contain_locked =
                |directory: &str| self.scope.may_contain_locked_files(directory);
            !change_detection::EXEMPT_NAMES
                .iter()
                .any(|name| entry.file_name() == *name)
                && (!entry.file_type().is_dir()
                    || self
                        .project
                        .strip_checkout_prefix(&get_relative_path(entry))
                        .is_some_and(may_contain_locked))
        };
        let walk_path = |ignored_path: String| {
            let walker =
                WalkDir::new(self.checkout.root.join(ignored_path)).follow_root_links(false);
            files::skip_inaccessible_entries(walker.into_iter().filter_entry(is_relevant))
        };
        let entries = self
            .checkout
            .list_untracked_paths(true)?
            .into_iter()
            .flat_map(walk_path);
        let find_entry_lock = |entry: DirEntry| {
            let is_file = !entry.file_type().is_dir();
            is_file.then(|| find_lock(self.project, &self.scope, get_relative_path(&entry)))?
        };
        entries
            .filter_map(|entry| entry.map(find_entry_lock).transpose())
            .collect()
    }
}

fn read_phase_file(file: &Path) -> Option<String> {
    files::read_text(file, phase::MAX_BYTES).unwrap_or_default()
}

/// Returns the lock on `path`. Both `path` and the result's path are relative to the work tree's
/// root.
fn find_lock(project: &Project, scope: &Scope, path: String) -> Option<PathLock> {
    let lock = scope.find_lock(project.strip_checkout_prefix(&path)?)?;
    Some(PathLock { path, ..lock })
}

fn format_lock_violation(lock: &PathLock) -> (String, String) {
    format_violation(
        &lock.path,
        &format!("is locked by {}", lock.format_citation()),
    )
}

fn format_violation(path: &str, description: &str) -> (String, String) {
    (
        path.to_owned(),
        text::to_single_line(&format!("{path} {description}")),
    )
}
