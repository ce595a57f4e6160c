//! Walks the files that could be locked.

use std::collections::VecDeque;
use std::fs;
use std::ops::ControlFlow;

use super::Scope;
use crate::project::{DATA_DIRECTORY, PHASE_DIRECTORIES, PHASE_FILE, Project};

impl Scope {
    /// Returns `true` if `directory` is a nested project or worktree, which has its own rules.
    pub(crate) fn is_nested_project(&self, directory: &str) -> bool {
        let project = &self.project;
        let absolute_path = project.root().join(directory);
        let phase_files = PHASE_DIRECTORIES
            .iter()
            .map(|subdirectory| absolute_path.join(subdirectory).join(PHASE_FILE));
        let mut markers = [".git", DATA_DIRECTORY]
            .iter()
            .map(|name| absolute_path.join(name))
            .chain(phase_files);
        !directory.is_empty()
            && markers.any(|marker| marker.symlink_metadata().is_ok())
            && Project::find_containing_resolved(project.config_directory(), &absolute_path)
                .is_some_and(|owner| owner.root() == absolute_path)
    }

    /// Visits the files below `start` that could be locked, breadth first. Symlinks count as files.
    pub(super) fn walk_files(
        &self,
        start: &str,
        visit: impl FnMut(&str) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.walk_files_and_directories(start, |_| {}, visit)
    }

    /// Like [`Scope::walk_files`], and calls `on_directory` with each directory before reading it.
    pub(super) fn walk_files_and_directories(
        &self,
        start: &str,
        mut on_directory: impl FnMut(&str),
        mut visit: impl FnMut(&str) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut directories = VecDeque::from([start.to_owned()]);
        while let Some(directory) = directories.pop_front() {
            if !self.may_contain_locked_files(&directory) {
                continue;
            }
            on_directory(&directory);
            let entries = fs::read_dir(self.project.root().join(&directory))
                .into_iter()
                .flatten()
                .flatten();
            let mut children: Vec<_> = entries
                .map(|entry| {
                    (
                        entry.file_name().to_string_lossy().into_owned(),
                        entry.file_type().is_ok_and(|file_type| file_type.is_dir()),
                    )
                })
                .collect();
            let is_marker = |name: &str| {
                [".git", DATA_DIRECTORY, PHASE_FILE].contains(&name)
                    || PHASE_DIRECTORIES.contains(&name)
            };
            if directory != start
                && children.iter().any(|(name, _)| is_marker(name))
                && self.is_nested_project(&directory)
            {
                continue;
            }
            children.sort_unstable();
            for (name, is_directory) in children {
                let path = if directory.is_empty() {
                    name
                } else {
                    format!("{directory}/{name}")
                };
                if is_directory {
                    directories.push_back(path);
                } else {
                    visit(&path)?;
                }
            }
        }
        ControlFlow::Continue(())
    }
}
