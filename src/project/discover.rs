//! Finds the project that owns a directory. Every hook does this first, so it starts no process and
//! writes nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Project;
use crate::claude::ConfigDirectory;
use crate::git::Checkout;
use crate::util::paths;

pub(crate) const DATA_DIRECTORY: &str = ".vibe-hooks";
pub(crate) const PHASE_FILE: &str = "CURRENT_PHASE.md";
/// The directories, relative to the root, that are searched for a phase file. The first match wins.
pub(crate) const PHASE_DIRECTORIES: [&str; 3] = ["private", "", "docs"];

impl Project {
    /// Returns the project that owns `directory`, which need not exist.
    pub fn find_containing(config_directory: &ConfigDirectory, directory: &Path) -> Option<Self> {
        Self::find_containing_resolved(config_directory, &paths::resolve_path(directory))
    }

    /// Like [`Project::find_containing`], but fails with an error that explains how to create a
    /// project.
    pub(crate) fn require_containing(
        config_directory: &ConfigDirectory,
        directory: &Path,
    ) -> Result<Self> {
        Self::find_containing(config_directory, directory).with_context(|| {
            let displayed_path = directory.display();
            format!(
                "{displayed_path} is in no project; write a {PHASE_FILE} or run `vibe-hooks init`"
            )
        })
    }

    /// Like [`Project::find_containing`], for a `directory` whose symlinks are already resolved.
    pub(crate) fn find_containing_resolved(
        config_directory: &ConfigDirectory,
        directory: &Path,
    ) -> Option<Self> {
        let mut checkout = Checkout::find_containing(directory);
        let mut nested_checkout = None;
        for ancestor in directory.ancestors() {
            let (phase_file, has_data) = find_markers(ancestor, checkout.as_ref());
            if phase_file.is_some() || has_data {
                let mut project = Self::new(config_directory, ancestor, phase_file, checkout);
                if nested_checkout.is_some_and(|nested| project.excludes_checkout(&nested)) {
                    return None;
                }
                project.apply_last_known_phase_file();
                return Some(project);
            }
            if let Some(current) = checkout.take_if(|checkout| checkout.root == ancestor) {
                if let Some(project) =
                    Self::find_by_last_known_rules(config_directory, directory, &current)
                {
                    let is_excluded =
                        nested_checkout.is_some_and(|nested| project.excludes_checkout(&nested));
                    return (!is_excluded).then_some(project);
                }
                checkout = ancestor.parent().and_then(Checkout::find_containing);
                nested_checkout = Some(current);
            }
        }
        None
    }

    /// Returns the project at exactly the real path `root`, even if its phase file has been
    /// deleted.
    pub fn from_root(config_directory: &ConfigDirectory, root: &Path) -> Self {
        let checkout = Checkout::find_containing(root);
        let (phase_file, _) = find_markers(root, checkout.as_ref());
        let mut project = Self::new(config_directory, root, phase_file, checkout);
        project.apply_last_known_phase_file();
        project
    }

    /// Returns `true` if the work tree has a phase file or a data directory for this project.
    pub(crate) fn has_markers(&self) -> bool {
        let (phase_file, has_data) = find_markers(self.root(), self.checkout());
        phase_file.is_some() || has_data
    }

    /// Returns the innermost project of `checkout` that contains `directory` on another branch.
    fn find_by_last_known_rules(
        config_directory: &ConfigDirectory,
        directory: &Path,
        checkout: &Checkout,
    ) -> Option<Self> {
        let root_project = Self::new(
            config_directory,
            &checkout.root,
            None,
            Some(checkout.clone()),
        );
        if !root_project.get_store_directory().exists() {
            return None;
        }
        let ancestors = directory.ancestors();
        let mut roots = ancestors.take_while(|root| root.starts_with(&checkout.root));
        roots.find_map(|root| {
            let mut project = Self {
                root: root.to_owned(),
                ..root_project.clone()
            };
            project.apply_last_known_phase_file().then_some(project)
        })
    }

    /// Returns `true` if this project is the user's home directory or above it, and `nested` is not
    /// one of its submodules. Such a project contains all of the user's repositories without owning
    /// them.
    fn excludes_checkout(&self, nested: &Checkout) -> bool {
        let is_submodule = self.checkout().is_some_and(|checkout| {
            nested
                .common_directory
                .starts_with(&checkout.common_directory)
        });
        let user_home = std::env::home_dir().map(|directory| paths::resolve_path(&directory));
        !is_submodule && user_home.is_some_and(|directory| directory.starts_with(self.root()))
    }

    fn new(
        config_directory: &ConfigDirectory,
        root: &Path,
        phase_file: Option<PathBuf>,
        checkout: Option<Checkout>,
    ) -> Self {
        Self {
            config_directory: config_directory.clone(),
            root: root.to_owned(),
            phase_file,
            checkout,
            store_directory: Default::default(),
            repository_id: Default::default(),
            subproject_key: Default::default(),
            config_file: Default::default(),
            config: Default::default(),
        }
    }
}

/// Returns `true` if `directory` itself has a phase file or a data directory.
pub(super) fn is_project_root(directory: &Path) -> bool {
    has_data_directory(directory) || find_phase_file(directory).is_some()
}

/// Returns the phase file of `directory` and, if there is none, whether it has a data directory.
fn find_markers(directory: &Path, checkout: Option<&Checkout>) -> (Option<PathBuf>, bool) {
    let main_directory = checkout.and_then(|checkout| map_to_main_checkout(checkout, directory));
    let candidates = || std::iter::once(directory).chain(main_directory.as_deref());
    let phase_file = candidates().find_map(find_phase_file);
    let has_data = phase_file.is_none() && candidates().any(has_data_directory);
    (phase_file, has_data)
}

/// For a `directory` in a linked worktree, returns the corresponding directory in the main
/// checkout.
fn map_to_main_checkout(checkout: &Checkout, directory: &Path) -> Option<PathBuf> {
    let main = checkout.get_main_root()?;
    Some(main.join(directory.strip_prefix(&checkout.root).ok()?))
}

fn has_data_directory(directory: &Path) -> bool {
    directory.join(DATA_DIRECTORY).is_dir()
}

fn find_phase_file(directory: &Path) -> Option<PathBuf> {
    PHASE_DIRECTORIES.into_iter().find_map(|subdirectory| {
        let file = directory.join(subdirectory).join(PHASE_FILE);
        // A dangling symlink counts, so that the guard reports it instead of ignoring the project.
        let exists = file.symlink_metadata().is_ok();
        if !exists || (subdirectory.is_empty() && is_parent_phase_directory(directory)) {
            return None;
        }
        Some(file)
    })
}

/// Returns `true` if a phase file directly in `directory` belongs to the parent directory. That is
/// the case for `private/` and `docs/`, unless `directory` is itself a project or repository.
fn is_parent_phase_directory(directory: &Path) -> bool {
    let is_phase_directory = |name: &&str| !name.is_empty() && directory.ends_with(name);
    let is_standalone_repository = || {
        Checkout::from_root(directory).is_some()
            && directory
                .parent()
                .and_then(Checkout::find_containing)
                .is_none()
    };
    PHASE_DIRECTORIES.iter().any(is_phase_directory)
        && !has_data_directory(directory)
        && !is_standalone_repository()
}
