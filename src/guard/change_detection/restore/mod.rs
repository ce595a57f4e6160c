//! Restores previous content. The replaced content is moved to a backup and never deleted, because
//! it may be the user's work and exist nowhere else.

mod preview;
mod selection;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

pub(crate) use preview::{UncopiedFile, UndoPreview};
pub(crate) use selection::ChangeSelection;

use super::changes::{ChangeAuthor, ChangeLog, DetectedChange};
use super::content::snapshot::FileVersion;
use super::content::{copies, location};
use super::{ChangeDetector, locate_in_checkout};
use crate::sessions::activity::stat::{FileKind, FileStat, decode_path};
use crate::util::time::Utc;
use crate::util::{files, paths, text};

const TEMPORARY_FILE_NAME: &str = ".vibe-hooks-restoring.tmp";
const MERGE_FAILURE: &str = "later commits conflict with undoing the change; edit the file and \
    run `vibe-hooks scope accept`";

#[derive(Debug, Default, Serialize)]
pub(crate) struct RestoreOutcome {
    pub restored: Vec<String>,
    pub failed: Vec<RestoreFailure>,
    /// The restored files that also lost a later edit, which is in the backup.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later_edits_removed: Vec<String>,
    /// The restored files that still have an earlier violation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub still_violated: Vec<String>,
    /// The directory that contains the replaced content.
    #[serde(rename = "kept_in")]
    pub backup_directory: Option<PathBuf>,
    /// Further backup directories, if the files were in several projects or did not fit into one
    /// directory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "also_kept_in")]
    pub other_backup_directories: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub(crate) struct RestoreFailure {
    pub path: String,
    pub reason: String,
}

/// The backup directories of one restore, in order of preference.
struct RestoreBackup([PathBuf; 2]);

impl ChangeDetector<'_> {
    /// Restores the previous content of the selected files.
    pub(crate) fn restore_changes(&self, selection: &ChangeSelection) -> Result<RestoreOutcome> {
        let mut journal = self.refresh_journal()?;
        let changes = ChangeLog::load(&self.state_directory)?;
        let selected = self.select_restorable(&changes, selection, &journal.state)?;
        let mut selected: Vec<_> = selected.into_values().collect();
        // Created paths are removed first, deepest first, so that they do not block restored paths.
        selected.sort_by_key(|change| change.before.is_some());
        let created_count = selected.partition_point(|change| change.before.is_none());
        selected[..created_count].reverse();
        let mut histories = HashMap::<_, Vec<_>>::new();
        for change in &changes.entries {
            histories.entry(&change.path).or_default().push(change);
        }

        let copy_directory = self.find_copy_directory()?;
        let name = Utc::now().format("%Y%m%dT%H%M%S%.6fZ").to_string();
        let directories = self.list_replaced_directories();
        let backup = RestoreBackup(directories.map(|directory| directory.join(&name)));
        let mut outcome = RestoreOutcome::default();
        // For each path with an earlier violation, the detection time of the restored change.
        let mut cutoff_times = HashMap::new();
        for change in selected {
            let path = change.path.clone();
            let mut history = histories[&path].clone();
            history.retain(|other| other.is_in_work_tree());
            let index = history
                .iter()
                .position(|other| std::ptr::eq(*other, change));
            let (earlier, undone) = history.split_at(index.unwrap_or(history.len()));
            if earlier.iter().any(|other| other.is_violation()) {
                cutoff_times.insert(path.clone(), change.detected_at);
            }
            // After a pull or a switch, the previous content belongs to another HEAD.
            let mut later = undone.iter().skip(1).filter(|other| !other.is_violation());
            let is_from_commits = |other: &&DetectedChange| {
                matches!(other.author, ChangeAuthor::Commits | ChangeAuthor::Conflict)
            };
            let has_later_commits = later.clone().any(is_from_commits);
            let next_change = later.next().copied();
            let merge_base = if has_later_commits { next_change } else { None };
            let result = backup
                .back_up_other_versions(change, &histories[&path], &copy_directory)
                .and_then(|()| self.restore_change(change, merge_base, &copy_directory, &backup));
            if result.is_ok() && next_change.is_some() && !has_later_commits {
                outcome.later_edits_removed.push(path.clone());
            }
            match result {
                Ok(()) => outcome.restored.push(path),
                Err(error) => outcome.failed.push(RestoreFailure {
                    path,
                    reason: format!("{error:#}"),
                }),
            }
        }
        outcome.restored.sort_unstable();

        // The snapshot records these writes now, so that they are not attributed to a call. A new
        // detector reloads the project, whose phase file may just have been restored.
        ChangeDetector::new(
            self.config_directory,
            self.root.clone(),
            self.state_directory.clone(),
        )
        .compare_with_snapshot(&mut journal)?;
        self.remove_changes(&outcome.restored, &mut journal, |change| {
            let cutoff_time = cutoff_times.get(&change.path);
            change.is_in_work_tree() && cutoff_time.is_none_or(|time| change.detected_at >= *time)
        })?;
        for change in self.list_changes()? {
            if change.is_violation()
                && change.is_in_work_tree()
                && outcome.restored.binary_search(&change.path).is_ok()
                && cutoff_times.remove(&change.path).is_some()
            {
                outcome.still_violated.push(change.path);
            }
        }
        for directory in backup.0 {
            if directory.exists() {
                outcome.add_backup_directory(directory);
            }
        }
        Ok(outcome)
    }

    /// Undoes `change`. With `merge_base`, that later change and those after it are preserved.
    fn restore_change(
        &self,
        change: &DetectedChange,
        merge_base: Option<&DetectedChange>,
        copy_directory: &Path,
        backup: &RestoreBackup,
    ) -> Result<()> {
        if let Some(branch) = &change.branch {
            bail!(
                "the change is committed on {}; revert it there",
                branch.name
            );
        }
        let mut file = change.to_absolute_path(&self.root);
        let directory = file.with_file_name("");
        if change.weakens_rules && change.before.is_some() {
            // Rule files are tracked through their symlinks, which dotfile managers create.
            file = paths::resolve_path(&file);
        } else {
            ensure!(
                paths::resolve_path(&directory) == directory,
                "its parent directory has been replaced by a symlink"
            );
        }
        let Some(before) = change.before else {
            ensure!(merge_base.is_none(), MERGE_FAILURE);
            backup.move_to_backup(&file, &change.path)?;
            // Remove the directories that are now empty, as git does.
            for parent in directory.ancestors() {
                let is_below_root = parent.starts_with(&self.root) && parent != self.root;
                if !is_below_root || fs::remove_dir(parent).is_err() {
                    break;
                }
            }
            return Ok(());
        };
        if before.kind == FileKind::Directory {
            fs::create_dir_all(&file)?;
            return Ok(set_mode(&file, before.mode)?);
        }
        let read_from_git = || {
            let (checkout, path) = locate_in_checkout(&file)?;
            checkout.find_stored_content(&path, before.get_hash()?)
        };
        let content = change
            .read_previous_content(copy_directory)
            .or_else(read_from_git);
        let mut content = content
            .context("no copy of the previous content is stored; if it is committed, use git")?;
        if let Some(merge_base) = merge_base {
            let merge_versions = || {
                let (checkout, _) = locate_in_checkout(&file)?;
                let base = merge_base.read_previous_content(copy_directory)?;
                let current = copies::read_content(&file, &FileStat::from_path(&file)?)?;
                checkout.merge_content(&current, &base, &content).ok()
            };
            content = merge_versions().context(MERGE_FAILURE)?;
        }
        write_version(&file, before, &content, || {
            backup.move_to_backup(&file, &change.path)
        })
    }
}

impl RestoreBackup {
    /// Moves `file` to the path `name` in the backup. A symlink is stored as a file that contains
    /// its target, and an empty directory is removed.
    fn move_to_backup(&self, file: &Path, name: &str) -> Result<()> {
        match FileStat::from_path(file).map(|stat| stat.kind) {
            None => Ok(()),
            Some(FileKind::Directory) => {
                fs::remove_dir(file).context("the path is now a directory that is not empty")
            }
            Some(FileKind::Special) => files::remove_file_if_exists(file),
            Some(FileKind::File) => {
                self.write_with_fallback(name, |backup_path| location::move_file(file, backup_path))
            }
            Some(FileKind::Link) => {
                let target = fs::read_link(file)?.into_os_string().into_encoded_bytes();
                self.write_with_fallback(name, |backup_path| {
                    files::write_private_atomic(backup_path, &target)
                })?;
                files::remove_file_if_exists(file)
            }
        }
    }

    /// Backs up, as `PATH.~N~`, the versions in `history` that restoring `change` would discard.
    fn back_up_other_versions(
        &self,
        change: &DetectedChange,
        history: &[&DetectedChange],
        copy_directory: &Path,
    ) -> Result<()> {
        let others = history.iter().filter(|other| other.before != change.before);
        let versions = others.filter_map(|other| other.read_previous_content(copy_directory));
        for (index, content) in versions.enumerate() {
            let name = format!("{}.~{}~", change.path, index + 1);
            self.write_with_fallback(&name, |backup_path| {
                files::write_private_atomic(backup_path, &content)
            })?;
        }
        Ok(())
    }

    /// Calls `write` with the path `name` in the first directory where that succeeds.
    fn write_with_fallback(&self, name: &str, write: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let components = Path::new(name).components();
        let relative: PathBuf = components
            .filter(|component| matches!(component, Component::Normal(_)))
            .collect();
        let [preferred, fallback] = &self.0;
        write(&preferred.join(&relative))
            .or_else(|_| write(&fallback.join(&relative)))
            .context("cannot back up the current content; move the file away and try again")
    }
}

/// Writes the `content` of `version` to `file`. Calls `back_up` once the replacement is ready.
fn write_version(
    file: &Path,
    version: FileVersion,
    content: &[u8],
    back_up: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let directory = file.with_file_name("");
    fs::create_dir_all(&directory).context("cannot write the file")?;
    if version.kind == FileKind::Link {
        back_up()?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(decode_path(content), file)?;
        #[cfg(windows)]
        std::os::windows::fs::symlink_file(decode_path(content), file)?;
        return Ok(());
    }
    // Unlike `files::write_atomic`, this must not follow a symlink that has replaced the file. The
    // temporary name is fixed, so that the next restore removes what a killed restore left.
    files::remove_file_if_exists(&directory.join(TEMPORARY_FILE_NAME))?;
    let prepare = || {
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_FILE_NAME).rand_bytes(0);
        let mut temporary = builder.tempfile_in(&directory)?;
        temporary.write_all(content)?;
        temporary.as_file().sync_data()?;
        io::Result::Ok(temporary)
    };
    let temporary = prepare().context("cannot write the file")?;
    back_up()?;
    temporary.persist(file).context("cannot write the file")?;
    Ok(set_mode(file, version.mode)?)
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    #[cfg(unix)]
    std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode);
    #[cfg(not(unix))]
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

impl RestoreOutcome {
    /// Adds `other`, with `prefix` before each of its paths.
    pub(crate) fn append_outcome(&mut self, other: Self, prefix: &Path) {
        let qualify = |path: &str| prefix.join(path).to_string_lossy().into_owned();
        self.restored
            .extend(other.restored.iter().map(|path| qualify(path)));
        self.later_edits_removed
            .extend(other.later_edits_removed.iter().map(|path| qualify(path)));
        self.still_violated
            .extend(other.still_violated.iter().map(|path| qualify(path)));
        self.failed
            .extend(other.failed.into_iter().map(|failure| RestoreFailure {
                path: qualify(&failure.path),
                ..failure
            }));
        for directory in other
            .backup_directory
            .into_iter()
            .chain(other.other_backup_directories)
        {
            self.add_backup_directory(directory);
        }
    }

    fn add_backup_directory(&mut self, directory: PathBuf) {
        match self.backup_directory {
            None => self.backup_directory = Some(directory),
            Some(_) => self.other_backup_directories.push(directory),
        }
    }
}

impl RestoreFailure {
    pub(crate) fn format_description(&self) -> String {
        text::to_single_line(&format!("cannot restore {}: {}", self.path, self.reason))
    }
}
