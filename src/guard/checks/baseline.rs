//! Runs a check on the work tree as it was before a session, to find out whether it failed already.
//!
//! The check runs in a private mount namespace, in which an overlay covers the work tree at its own
//! path. So it finds its dependencies, build caches and absolute paths, nothing is copied, and what
//! it writes there is discarded. A copy at another path would fail for other reasons or import the
//! session's code, so a system without unprivileged overlays has no baseline.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::outcome::{CheckOutcome, CheckStatus};
use super::output;
use super::results::CheckResults;
use super::runner::CANCEL_ON_EXIT;
use crate::claude::SessionId;
use crate::project::Project;
use crate::sessions::activity::{self, ActivityLog, Timestamp, TreeState, stat};
use crate::util::{paths, process};

/// The arguments are the work tree's root, the project's root and the check. It starts in the
/// temporary directory, and removes files only through the overlay's own path.
const OVERLAY_SCRIPT: &str = r#"set -e
mount -t tmpfs -o size=2g tmpfs scratch
mkdir scratch/lower scratch/upper scratch/work scratch/merged
mount --bind "$1" scratch/lower
mount -t overlay -o lowerdir=previous:scratch/lower,upperdir=scratch/upper,workdir=scratch/work \
    overlay scratch/merged
(cd scratch/merged && xargs -0 rm -f --) < created
mount --bind scratch/merged "$1"
read -r _ user _ < /proc/self/uid_map
read -r _ group _ < /proc/self/gid_map
: > mounted
cd "$2"
exec unshare --map-user="$user" --map-group="$group" sh -c "$3""#;

/// A change to one of these files, or to a `*.lock` or `requirements*` file, suggests that the
/// installed dependencies changed. Git ignores those, so they cannot be reverted.
const DEPENDENCY_FILES: [&str; 4] = [
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pyproject.toml",
];

/// The previous versions of the files that have changed since a session's first call.
struct Baseline<'a> {
    project: &'a Project,
    checkout_root: &'a Path,
    directory: TempDir,
    /// When a file last changed before the session's first call.
    modified_time: Timestamp,
}

/// Removes `session` from the responsible sessions of each failure in `outcomes` that also occurs
/// without its changes. `previous` has the results from before the run that produced `outcomes`.
pub(super) fn exclude_preexisting_failures(
    project: &Project,
    session: &SessionId,
    activity: &ActivityLog,
    tree: &TreeState,
    previous: &CheckResults,
    outcomes: &mut [CheckOutcome],
) -> Result<()> {
    // A session that has changed the phase file may have checked the item itself.
    let phase_path = project
        .phase_file()
        .and_then(|file| project.to_relative_path(file));
    let mut changed_paths = activity.iter_changes(tree).map(|(path, _)| path);
    let may_have_checked_item = changed_paths.any(|path| Some(path) == phase_path.as_deref());
    let is_candidate = |outcome: &&mut CheckOutcome| {
        matches!(outcome.status, CheckStatus::Failed { .. })
            && outcome.responsible_sessions.contains(session)
            && !(may_have_checked_item && outcome.check.item.is_some())
    };
    let candidates: Vec<_> = outcomes.iter_mut().filter(is_candidate).collect();
    if candidates.is_empty() {
        return Ok(());
    }
    let Some(baseline) = Baseline::prepare(project, activity)? else {
        return Ok(());
    };
    let timeout = project.get_config()?.checks.timeout;
    for outcome in candidates {
        let command = &outcome.check.command;
        // A result for the files that the session started from is better evidence than a rerun.
        if previous.has_conclusive_run_after(command, baseline.modified_time) {
            continue;
        }
        let Some(error_hashes) = baseline.find_failure(command, timeout) else {
            continue;
        };
        let results = CheckResults::update_stored(project, |results| {
            results.clear_responsibility(command, session, &error_hashes);
            Ok(())
        })?;
        if let Some(updated) = results.get_outcome(&outcome.check) {
            outcome.responsible_sessions = updated.responsible_sessions;
        }
    }
    Ok(())
}

impl<'a> Baseline<'a> {
    /// Returns `None` if the state before `activity` cannot be reconstructed.
    fn prepare(project: &'a Project, activity: &ActivityLog) -> Result<Option<Self>> {
        if !cfg!(target_os = "linux") {
            return Ok(None);
        }
        let Some(checkout) = project.checkout() else {
            return Ok(None);
        };
        let Some(start_time) = activity.get_start_time() else {
            return Ok(None);
        };
        let Some(commit) = checkout.find_head_at(stat::to_system_time(start_time)) else {
            return Ok(None);
        };
        let edits = activity.edits().iter();
        let edited_files: BTreeSet<PathBuf> =
            edits.map(|(path, _)| project.root().join(path)).collect();
        let mut changed_paths =
            BTreeSet::from_iter(checkout.list_differing_files(&commit, "HEAD")?);
        let listed_paths: BTreeSet<_> = checkout.list_files()?.into_iter().collect();
        for file in edited_files.iter().filter(|file| file.exists()) {
            let path = paths::to_relative_path(&checkout.root, file).unwrap_or_default();
            // Git has no previous version of an ignored file.
            if !listed_paths.contains(&path) {
                return Ok(None);
            }
        }
        for changed in checkout.get_status()? {
            let file = checkout.root.join(&changed.path);
            // A submodule or a nested repository may have changed at any depth.
            if file.is_dir()
                || edited_files.contains(&file)
                || activity::get_last_change(&file).0 >= start_time
            {
                changed_paths.insert(changed.path);
            }
        }
        let is_irreversible =
            |path: &String| is_dependency_file(path) || checkout.root.join(path).is_dir();
        if changed_paths.iter().any(is_irreversible) {
            return Ok(None);
        }

        let get_time = |path: &String| activity::get_last_change(&checkout.root.join(path)).0;
        let times = listed_paths.iter().map(get_time);
        let modified_time = times.filter(|time| *time < start_time).max();
        let changed_paths = Vec::from_iter(changed_paths);
        let directory = tempfile::tempdir()?;
        let previous_directory = directory.path().join("previous");
        fs::create_dir(&previous_directory)?;
        fs::create_dir(directory.path().join("scratch"))?;
        let index_file = directory.path().join("index");
        let created =
            checkout.export_files(&commit, &changed_paths, &previous_directory, &index_file)?;
        let created: String = created.iter().map(|path| format!("{path}\0")).collect();
        fs::write(directory.path().join("created"), created)?;
        Ok(Some(Self {
            project,
            checkout_root: &checkout.root,
            directory,
            modified_time: modified_time.unwrap_or_default(),
        }))
    }

    /// Returns the error hashes of `check_command` on the baseline. Returns `None` if it
    /// passes, exceeds `timeout` or cannot run.
    fn find_failure(&self, check_command: &str, timeout: Duration) -> Option<BTreeSet<u64>> {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command.args(["sh", "-c", OVERLAY_SCRIPT, "sh"]);
        command.args([self.checkout_root, self.project.root()]);
        command.arg(check_command);
        command
            .current_dir(self.directory.path())
            .env("NO_COLOR", "1");
        let result =
            process::run_with_cancellation(command, Stdio::null(), timeout, Some(CANCEL_ON_EXIT));
        // Without this marker the exit code is that of the mount commands.
        fs::remove_file(self.directory.path().join("mounted")).ok()?;
        let result = result.ok()?;
        let code = result.status?.code()?;
        (code != 0).then(|| output::hash_errors(&output::normalize_output(&result.output), code))
    }
}

fn is_dependency_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    DEPENDENCY_FILES.contains(&name) || name.ends_with(".lock") || name.starts_with("requirements")
}
