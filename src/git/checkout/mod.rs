//! Locates a work tree's repository from `.git` alone. Inherited variables such as `GIT_DIR` are
//! ignored on purpose: they describe the parent process's repository, not the project's.

mod head;
mod origin;
mod renames;

use std::fs;
use std::path::{Path, PathBuf};

/// A git work tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The root of the work tree.
    pub root: PathBuf,
    /// The git directory of this work tree, which contains its HEAD and index.
    pub git_directory: PathBuf,
    /// The git directory that all work trees of the repository share.
    pub common_directory: PathBuf,
}

impl Checkout {
    /// Returns the nearest work tree that contains `directory`.
    pub fn find_containing(directory: &Path) -> Option<Self> {
        directory.ancestors().find_map(Self::from_root)
    }

    /// Returns the work tree whose root is exactly `directory`.
    pub fn from_root(directory: &Path) -> Option<Self> {
        let dot_git = directory.join(".git");
        let (git_directory, common_directory) = if dot_git.metadata().ok()?.is_dir() {
            (dot_git.clone(), dot_git)
        } else {
            let git_directory = resolve_pointer_file(&dot_git, "gitdir:")?;
            let common_directory = resolve_pointer_file(&git_directory.join("commondir"), "");
            (
                git_directory.clone(),
                common_directory.unwrap_or(git_directory),
            )
        };
        Some(Self {
            root: directory.to_owned(),
            git_directory,
            common_directory,
        })
    }

    /// Returns the real paths of the repository's linked worktrees that exist.
    pub(crate) fn list_linked_roots(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.common_directory.join("worktrees"));
        let find_root = |entry: fs::DirEntry| {
            let dot_git = resolve_pointer_file(&entry.path().join("gitdir"), "")?;
            dot_git.parent().map(Path::to_owned)
        };
        let entries = entries.into_iter().flatten().flatten();
        entries.filter_map(find_root).collect()
    }

    /// For a linked worktree, returns the root of the main checkout. A bare repository has none.
    pub(crate) fn get_main_root(&self) -> Option<&Path> {
        let is_linked = self.git_directory != self.common_directory;
        let is_checkout = self.common_directory.ends_with(".git");
        if is_linked && is_checkout {
            self.common_directory.parent()
        } else {
            None
        }
    }
}

/// Returns the directory that a pointer file such as `.git` or `commondir` names.
fn resolve_pointer_file(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(pointer).ok()?;
    let target = text.strip_prefix(prefix)?.trim();
    dunce::canonicalize(pointer.parent()?.join(target)).ok()
}
