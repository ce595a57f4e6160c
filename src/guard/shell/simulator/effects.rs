//! The file operations that a simulated program performs on the names in its arguments.

use std::path::{Component, Path, PathBuf};

use super::ShellSimulator;
use crate::git::ignore::is_ignore_file;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::{Deletion, Hazard, LazyContent, PathEffect, TraceStep, UNKNOWN, hazards};
use crate::project::config::hazards::HazardKind;

impl ShellSimulator<'_> {
    /// Returns the absolute path of `name`. Only the last component may be unknown, and only if
    /// that component cannot be an entire path.
    pub(crate) fn to_absolute_path(&self, name: &str) -> Option<PathBuf> {
        /// No operating system accepts a longer path.
        const MAX_BYTES: usize = 4096;
        let has_unknown_directory = name.split_once(UNKNOWN).is_some_and(|(before, after)| {
            before.is_empty() || after.trim_end_matches('/').contains('/')
        });
        if name.is_empty() || name.len() > MAX_BYTES || has_unknown_directory {
            return None;
        }
        // Git Bash writes `C:\dir` as `/c/dir`.
        let drive_path = match name.as_bytes() {
            [b'/', letter, b'/', ..] if cfg!(windows) && letter.is_ascii_alphabetic() => {
                Some(format!("{}:{}", &name[1..2], &name[2..]))
            }
            _ => None,
        };
        let path = Path::new(drive_path.as_deref().unwrap_or(name));
        if path.is_absolute() {
            return Some(path.to_owned());
        }
        Some(self.state.directory.as_ref()?.join(path))
    }

    /// Returns the real path of `name`, following all symlinks.
    pub(crate) fn resolve_path(&self, name: &str) -> Option<PathBuf> {
        self.file_system
            .resolve_symlinks(&self.to_absolute_path(name)?)
    }

    /// Returns the real path of the entry `name`. A final symlink is followed only before a
    /// trailing slash.
    pub(crate) fn resolve_entry(&self, name: &str) -> Option<PathBuf> {
        if name.ends_with('/') || overlay::get_file_name(name) == "." {
            return self.resolve_path(name);
        }
        self.file_system
            .resolve_entry(&self.to_absolute_path(name)?)
    }

    /// Returns the kind of the path that `name` resolves to, or `None` if that is unknown.
    pub(crate) fn get_path_kind(&self, name: &str) -> Option<PathKind> {
        let path = self.resolve_path(name)?;
        if name.contains(UNKNOWN) {
            return None;
        }
        Some(self.file_system.get_kind(&path))
    }

    pub(crate) fn is_directory(&self, name: &str) -> bool {
        self.get_path_kind(name) == Some(PathKind::Directory)
    }

    pub(crate) fn read_file(&self, name: &str) -> LazyContent {
        let find_pipe = || {
            self.pipes
                .get(name.strip_prefix("/dev/fd/pipe")?.parse::<usize>().ok()?)
        };
        let path = match name {
            "-" | "/dev/stdin" => return self.stdin.content.clone(),
            "/dev/null" => return LazyContent::from_text(""),
            _ if let Some(content) = find_pipe() => return content.clone(),
            // Before the first change, the content can be read without resolving the path.
            _ if self.file_system.changes.is_empty() => self.to_absolute_path(name),
            _ => self.resolve_path(name),
        };
        path.map_or_else(LazyContent::new_unknown, |path| {
            self.file_system.get_content(&path)
        })
    }

    /// Returns the file that a write to `name` changes, or `None` for a device, a directory or an
    /// unknown path.
    pub(crate) fn open_for_write(&mut self, name: &str) -> Option<PathBuf> {
        if hazards::is_raw_device(name) {
            self.record_hazard(
                HazardKind::DeviceWrite,
                format!("writes to the device {name}"),
            );
            return None;
        }
        if name.starts_with("/dev/") && !name.starts_with("/dev/shm/") && !name.contains("..") {
            return None;
        }
        self.mark_listed_write();
        let Some(path) = self.resolve_path(name) else {
            self.mark_possible_write();
            self.record_unknown_write(">");
            return None;
        };
        (self.file_system.get_kind(&path) != PathKind::Directory).then_some(path)
    }

    pub(crate) fn write_file(&mut self, name: &str, content: LazyContent) {
        if let Some(file) = self.open_for_write(name) {
            self.write_path(file, content);
        }
    }

    /// Records a write of unknown content to `name`.
    pub(crate) fn overwrite_file(&mut self, name: &str) {
        self.write_file(name, LazyContent::new_unknown());
    }

    pub(crate) fn append_to_file(&mut self, name: &str, content: LazyContent) {
        if let Some(file) = self.open_for_write(name) {
            let parts = vec![self.get_existing_content(&file), content];
            self.write_path(file, LazyContent::concatenate_parts(&self.budget, parts));
        }
    }

    pub(crate) fn get_existing_content(&self, file: &Path) -> LazyContent {
        match self.file_system.get_kind(file) {
            PathKind::Missing => LazyContent::from_text(""),
            _ => self.file_system.get_content(file),
        }
    }

    pub(crate) fn write_path(&mut self, file: PathBuf, mut content: LazyContent) {
        // A saved download can be reviewed before it is run, so it is not a hazard.
        content.is_downloaded = false;
        self.record_change(file, PathEffect::Write(content));
    }

    /// Removes the entry `name`, recursively if it is a directory.
    pub(crate) fn remove_entry(&mut self, name: &str) {
        self.mark_possible_write();
        if let Some(path) = self.resolve_entry(name) {
            self.remove_path(path);
        }
    }

    pub(crate) fn remove_path(&mut self, path: PathBuf) {
        match self.file_system.get_kind(&path) {
            PathKind::Directory => self.record_change(path, PathEffect::RemoveDirectory),
            _ => self.record_change(path, PathEffect::Remove),
        }
    }

    /// Like [`ShellSimulator::remove_path`], for a removal that keeps no copy, unlike a move or a
    /// stash.
    pub(crate) fn delete_path(&mut self, path: PathBuf) {
        self.deletions.push(Deletion {
            path: path.clone(),
            invocation_count: self.invocations.len(),
            is_forced: true,
        });
        self.remove_path(path);
    }

    pub(crate) fn record_change(&mut self, path: PathBuf, effect: PathEffect) {
        self.mark_listed_write();
        self.stashed_paths.remove(&path);
        // Removing ignore rules exposes files to `git add`, as writing those files would.
        if matches!(effect, PathEffect::Write(_)) || is_ignore_file(&path) {
            self.record_step(|_| TraceStep::Write(path.clone()));
        }
        self.file_system.record_change(path, effect);
    }

    pub(crate) fn record_hazard(&mut self, kind: HazardKind, description: impl Into<String>) {
        self.mark_possible_write();
        if self.hazards.iter().all(|hazard| hazard.kind != kind) {
            let description = description.into();
            self.hazards.push(Hazard { kind, description });
        }
    }

    /// Changes the working directory to `name`, resolving `..` lexically, as `cd` does.
    pub(crate) fn change_directory(&mut self, name: &str) {
        self.state.directory = match self.to_absolute_path(name) {
            Some(directory) if !name.contains(UNKNOWN) => Some(normalize_lexically(&directory)),
            _ => None,
        };
    }

    /// Appends the step that `create_step` returns, if a trace was requested.
    pub(crate) fn record_step(&mut self, create_step: impl FnOnce(&Self) -> TraceStep) {
        if self.is_tracing {
            let step = create_step(self);
            self.steps.push(step);
        }
    }

    /// Records that `program` may write files whose paths are not known.
    pub(crate) fn record_unknown_write(&mut self, program: &str) {
        self.record_step(|shell| TraceStep::UnknownWrite {
            program: program.to_owned(),
            script: shell.current_script.clone(),
        });
    }
}

/// Resolves each `..` in `path` without following symlinks.
fn normalize_lexically(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normalized.pop();
        } else {
            normalized.push(component);
        }
    }
    normalized
}
