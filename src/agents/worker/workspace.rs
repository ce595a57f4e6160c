//! The local workspace of an attempt: its worktree, and the files that show whether it is running.
//!
//! `ID.QUEUE` is locked while the worker or any of its child processes may run. `ID.written` exists
//! while the worktree may contain uncommitted changes by the agent.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::queue::{self, TaskQueue};
use super::run::BRANCH_PREFIX;
use crate::agents::runner::{create_worktree, generate_id, get_worktree_directory};
use crate::git::Checkout;
use crate::git::remote_refs::NETWORK_TIMEOUT;
use crate::memory::tasks::workers;
use crate::project::Project;
use crate::util::files::{self, FileLock};
use crate::util::time::Utc;
use crate::util::{background_deletion, paths, text};

const DIRTY_MARKER_EXTENSION: &str = "written";

pub(super) struct AttemptWorkspace<'a> {
    pub id: String,
    pub directory: PathBuf,
    queue: &'a TaskQueue,
    lock: FileLock,
}

/// The result of committing an agent's changes.
pub(super) struct SavedWork {
    pub branch: String,
    /// The worktree contains data that git does not commit: ignored files or a nested repository.
    pub has_uncommitted_data: bool,
}

impl<'a> AttemptWorkspace<'a> {
    /// Creates a workspace with a new id. Like [`AttemptWorkspace::acquire_abandoned`], it requires
    /// a queue transaction.
    pub(crate) fn new(queue: &'a TaskQueue) -> Result<Self> {
        Self::try_acquire(queue, generate_id())?.context("the run's id is taken")
    }

    /// Locks and returns the workspaces of `queue` whose workers have exited.
    pub(crate) fn acquire_abandoned(queue: &'a TaskQueue) -> Result<Vec<Self>> {
        let ids = list_ids_by_extension(&queue.project, &queue.get_name())?.into_iter();
        ids.filter_map(|id| Self::try_acquire(queue, id).transpose())
            .collect()
    }

    fn try_acquire(queue: &'a TaskQueue, id: String) -> Result<Option<Self>> {
        let lock = FileLock::acquire_with_timeout(
            &get_state_file_path(&queue.project, &id, &queue.get_name()),
            Duration::ZERO,
        )?;
        Ok(lock.map(|lock| Self {
            directory: get_attempt_directory(&queue.checkout, &id),
            id,
            queue,
            lock,
        }))
    }

    pub(crate) fn get_lock_file(&self) -> &File {
        self.lock.as_file()
    }

    pub(crate) fn may_have_pending_lease(&self) -> bool {
        let creation_time = self
            .get_lock_file()
            .metadata()
            .and_then(|metadata| metadata.modified());
        let age = creation_time.ok().and_then(|time| time.elapsed().ok());
        !self.directory.exists() && age.is_some_and(|age| age < NETWORK_TIMEOUT)
    }

    /// Creates the attempt's worktree on the new branch `branch`, at `start_commit`.
    pub(crate) fn create_worktree(&self, branch: &str, start_commit: &str) -> Result<Checkout> {
        create_worktree(&self.queue.checkout, &self.directory, branch, start_commit)
    }

    /// Writes the marker that prevents removal of the worktree until
    /// [`AttemptWorkspace::commit_work`].
    pub(crate) fn mark_dirty(&self) -> Result<()> {
        files::write_private_atomic(&self.get_dirty_marker_path(), b"")
    }

    /// Commits all changes in `worktree` on a branch that belongs to this attempt.
    pub(crate) fn commit_work(&self, worktree: &Checkout, message: &str) -> Result<SavedWork> {
        let is_attempt_branch =
            |branch: &String| branch.starts_with(BRANCH_PREFIX) && branch.contains(&self.id);
        let branch = match worktree.get_current_branch().filter(is_attempt_branch) {
            Some(branch) => branch,
            None => {
                let branch = format!("{BRANCH_PREFIX}{}-{}", self.id, generate_id());
                worktree.create_and_switch_branch(&branch)?;
                branch
            }
        };
        worktree.commit_all_changes(message)?;
        let has_uncommitted_data = worktree.ensure_nested_work_is_safe().is_err()
            || !worktree.list_ignored_work()?.is_empty();
        if !has_uncommitted_data {
            files::remove_file_if_exists(&self.get_dirty_marker_path())?;
        }
        Ok(SavedWork {
            branch,
            has_uncommitted_data,
        })
    }

    /// Returns `true` if the worktree may contain uncommitted changes by the agent.
    pub(crate) fn has_unsaved_work(&self) -> bool {
        self.get_dirty_marker_path().exists() && self.directory.exists()
    }

    /// Removes the worktree unless it has unsaved work. Returns `true` if it was retained.
    pub(crate) fn remove_worktree_if_saved(&self) -> Result<bool> {
        release_assignment(self.queue, &self.id)?;
        let is_retained = self.has_unsaved_work();
        if !is_retained {
            self.queue.checkout.discard_worktree(&self.directory)?;
            files::remove_file_if_exists(&self.get_dirty_marker_path())?;
        }
        Ok(is_retained)
    }

    /// Commits a crashed worker's changes and removes its worktree. Returns `true` if the worktree
    /// was retained, which includes any failure.
    pub(crate) fn recover_work(&self) -> bool {
        if let Some(worktree) = Checkout::from_root(&self.directory)
            && self.get_dirty_marker_path().exists()
        {
            let _ = self.commit_work(&worktree, "Keep the work of an interrupted agent");
        }
        self.remove_worktree_if_saved().unwrap_or(true)
    }

    /// Ends the attempt by removing its lock file. The caller must hold the queue's lock.
    pub(crate) fn remove_lock_file(&self) -> Result<()> {
        files::remove_file_if_exists(&get_state_file_path(
            &self.queue.project,
            &self.id,
            &self.queue.get_name(),
        ))
    }

    fn get_dirty_marker_path(&self) -> PathBuf {
        get_state_file_path(&self.queue.project, &self.id, DIRTY_MARKER_EXTENSION)
    }
}

/// Removes the worktrees retained after their attempts, including ignored files, and completes
/// interrupted deletions. Returns the result for each worktree and each failed deletion.
pub(crate) fn clean_worktrees(project: &Project) -> Result<Vec<(PathBuf, Result<()>)>> {
    let Some(checkout) = project.checkout() else {
        return Ok(Vec::new());
    };
    let state_files = list_state_files(project)?;
    let is_finished = |id: &String| {
        state_files
            .iter()
            .all(|(file_id, extension)| file_id != id || extension == DIRTY_MARKER_EXTENSION)
    };
    let mut results = Vec::new();
    for (id, _) in &state_files {
        if is_finished(id) {
            let directory = get_attempt_directory(checkout, id);
            let result = remove_retained_worktree(project, checkout, id, &directory);
            results.push((directory, result));
        }
    }
    let worktrees_directory = get_attempt_directory(checkout, "").with_file_name("");
    for directory in background_deletion::list_pending_deletions(&worktrees_directory) {
        if let Err(error) = files::remove_tree(&directory) {
            results.push((directory, Err(error)));
        }
    }
    Ok(results)
}

fn remove_retained_worktree(
    project: &Project,
    checkout: &Checkout,
    id: &str,
    directory: &Path,
) -> Result<()> {
    if let Some(worktree) = Checkout::from_root(directory) {
        ensure_no_unsaved_work(&worktree)?;
    }
    checkout.discard_worktree(directory)?;
    files::remove_file_if_exists(&get_state_file_path(project, id, DIRTY_MARKER_EXTENSION))
}

fn ensure_no_unsaved_work(worktree: &Checkout) -> Result<()> {
    worktree.ensure_nested_work_is_safe()?;
    let unsaved = Vec::from_iter(worktree.list_uncommitted_paths()?);
    ensure!(
        unsaved.is_empty(),
        "{} has uncommitted changes to {}; commit them, or {}",
        worktree.root.display(),
        text::format_list(&unsaved, 5),
        worktree.format_discard_hint()
    );
    Ok(())
}

/// Ends the task assignment of attempt `id`, which is visible to this machine's sessions.
pub(super) fn release_assignment(queue: &TaskQueue, id: &str) -> Result<()> {
    workers::end_assignments(
        &queue.project,
        &get_attempt_directory(&queue.checkout, id),
        Utc::now(),
    )
}

/// Returns whether a local process is still running attempt `id`, or `None` if the attempt belongs
/// to another machine.
pub(super) fn is_alive(project: &Project, queue_name: &str, id: &str) -> Option<bool> {
    let file = File::open(get_state_file_path(project, id, queue_name)).ok()?;
    Some(fs4::FileExt::try_lock_shared(&file).is_err())
}

fn list_ids_by_extension(project: &Project, extension: &str) -> Result<Vec<String>> {
    let state_files = list_state_files(project)?.into_iter();
    Ok(state_files
        .filter(|file| file.1 == extension)
        .map(|file| file.0)
        .collect())
}

/// Returns the attempt id and the extension of each state file.
fn list_state_files(project: &Project) -> Result<Vec<(String, String)>> {
    let entries = match fs::read_dir(get_state_directory(project)) {
        Err(error) if files::is_not_found(&error) => return Ok(Vec::new()),
        other => other?,
    };
    let split_name = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (id, extension) = name.split_once('.').filter(|parts| !parts.0.is_empty())?;
        Some((id.to_owned(), extension.to_owned()))
    };
    Ok(entries.flatten().filter_map(split_name).collect())
}

fn get_attempt_directory(checkout: &Checkout, id: &str) -> PathBuf {
    paths::resolve_path(&get_worktree_directory(checkout, &format!("work-{id}")))
}

fn get_state_file_path(project: &Project, id: &str, extension: &str) -> PathBuf {
    get_state_directory(project).join(format!("{id}.{extension}"))
}

fn get_state_directory(project: &Project) -> PathBuf {
    queue::get_queue_directory(project).join("desks")
}
