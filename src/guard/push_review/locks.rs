//! Selects the outgoing changes to locked files that need the user's approval: those that this user
//! committed while the lock applied. The rest of the history does not violate the current locks.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::outgoing::{HistoryPoint, OutgoingPush};
use crate::git::{Checkout, CommitId};
use crate::guard::scope::{PathLock, Scope};
use crate::phase::Phase;
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::{files, paths};

/// A lock that is older than this many versions of the phase file counts from the oldest of them.
const MAX_VERSION_COUNT: usize = 200;

/// The commits that change each file. `None` stands for work that is not committed yet.
pub(super) type CommitsByFile = BTreeMap<String, Vec<Option<CommitId>>>;

/// For each entry of the phase file, the Unix time since which it is known to exist. This dates the
/// locks that git cannot date, such as those of an ignored phase file.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct LockTimes(BTreeMap<String, u64>);

impl StoredState for LockTimes {
    const VERSION: u32 = 1;
    /// Without this file, a lock counts from the last modification of the phase file.
    const IS_DISPOSABLE: bool = true;
}

/// Stores the time of each entry that is new in the phase file. Call this before a commit.
pub(crate) fn record_lock_times(project: &Project) -> Result<()> {
    let file = get_lock_times_file(project);
    let previous: LockTimes = state_file::load_state(&file)?;
    let mut current = LockTimes::default();
    for entry in Phase::load_cached(project)?.entries {
        let known_time = previous.0.get(&entry.text).copied();
        let time = known_time.unwrap_or_else(|| get_phase_modification_time(project));
        current.0.insert(entry.text, time);
    }
    if current == previous {
        return Ok(());
    }
    state_file::update_state(&file, |times: &mut LockTimes| {
        *times = current;
        Ok(())
    })
}

/// The locked files that a push touches.
#[derive(Default)]
pub(super) struct LockedFiles {
    /// The files that need the user's approval.
    pub violations: Vec<PathLock>,
    /// This user changed these files while they were locked, but their final content equals the
    /// remote's.
    pub unchanged: Vec<String>,
    pub exempt: Vec<String>,
}

/// Classifies the locked files of `commits_by_file`.
pub(super) fn partition_locked_files(
    project: &Project,
    scope: &Scope,
    checkout: &Checkout,
    outgoing: &OutgoingPush,
    commits_by_file: &CommitsByFile,
) -> Result<LockedFiles> {
    let mut candidates = Vec::new();
    for (file, commits) in commits_by_file {
        let path = project.to_relative_path(&checkout.root.join(file));
        if let Some(lock) = path.and_then(|path| scope.find_lock(&path)) {
            candidates.push((lock, file, commits));
        }
    }
    if candidates.is_empty() {
        return Ok(Default::default());
    }

    let paths = candidates.iter().map(|(lock, ..)| lock.path.clone());
    let introductions = find_introductions(project, paths.collect());
    let lock_times: LockTimes = state_file::load_state(&get_lock_times_file(project))?;
    let net_changes = checkout.list_net_changes(outgoing);
    let has_head = checkout.resolve_commit("HEAD").is_some();
    let mut own_commits: BTreeMap<HistoryPoint, HashSet<CommitId>> = BTreeMap::new();
    let mut locked_files = LockedFiles::default();
    for (lock, file, commits) in candidates {
        let start = introductions.get(&lock.path).cloned().unwrap_or_else(|| {
            let known_time = lock_times.0.get(&lock.rule).copied();
            let time = known_time.unwrap_or_else(|| get_phase_modification_time(project));
            // A split's claim has no line in the phase file, and applies to all of the branch.
            let time = if lock.line == 0 { 0 } else { time + 1 };
            HistoryPoint { commit: None, time }
        });
        if !own_commits.contains_key(&start) {
            let commits = checkout.list_own_commits_since(outgoing, &start)?;
            own_commits.insert(start.clone(), commits);
        }
        let changes_remote = net_changes
            .as_ref()
            .is_none_or(|files| files.contains(file));
        let mut committed = commits.iter().flatten();
        let has_own_commit = committed.any(|commit| own_commits[&start].contains(commit));
        let is_uncommitted = has_head && commits.contains(&None);
        if is_uncommitted || (has_own_commit && changes_remote) {
            locked_files.violations.push(lock);
        } else if has_own_commit {
            locked_files.unchanged.push(lock.path);
        } else {
            locked_files.exempt.push(lock.path);
        }
    }
    Ok(locked_files)
}

/// Returns the version of the phase file since which each of `paths` has been locked without a
/// break. A path that the committed phase file does not lock is absent.
fn find_introductions(
    project: &Project,
    mut paths: BTreeSet<String>,
) -> BTreeMap<String, HistoryPoint> {
    let mut introductions = BTreeMap::new();
    let Some((checkout, phase_file)) = project.checkout().zip(project.phase_file()) else {
        return introductions;
    };
    let Some(phase_path) = paths::to_relative_path(&checkout.root, phase_file) else {
        return introductions;
    };
    for version in checkout.list_versions(&phase_path, MAX_VERSION_COUNT) {
        let commit = version.commit.as_deref().unwrap_or_default();
        let text = checkout
            .read_file_at_revision(commit, &phase_path)
            .unwrap_or_default();
        let Ok(phase) = Phase::parse(&text) else {
            continue;
        };
        let scope = Scope::new(project, &phase);
        paths.retain(|path| scope.find_lock(path).is_some());
        if paths.is_empty() {
            break;
        }
        introductions.extend(paths.iter().map(|path| (path.clone(), version.clone())));
    }
    introductions
}

/// Returns the Unix time of the phase file's last modification, or 0 if that is not available.
fn get_phase_modification_time(project: &Project) -> u64 {
    let get_time = || {
        let modified = files::get_modified_time(project.phase_file()?)?;
        modified.duration_since(UNIX_EPOCH).ok()
    };
    get_time().unwrap_or_default().as_secs()
}

fn get_lock_times_file(project: &Project) -> PathBuf {
    project.get_tree_state_directory().join("lock-times.json")
}
