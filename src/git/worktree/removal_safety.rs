//! Finds what removing a linked worktree would lose although none of its commits shows it: ignored
//! files and nested repositories.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::git::Checkout;
use crate::git::command::{build_git_command, capture_value};
use crate::util::files;

/// Directories that tools regenerate, in addition to those with a `CACHEDIR.TAG`.
const CACHE_DIRECTORY_NAMES: [&str; 2] = ["node_modules", "__pycache__"];

impl Checkout {
    /// Returns the ignored files and directories that contain a file outside the cache directories.
    pub(crate) fn list_ignored_work(&self) -> Result<Vec<String>> {
        let mut paths = self.list_untracked_paths(true)?;
        paths.retain(|path| {
            let entries = WalkDir::new(self.root.join(path)).into_iter();
            let mut entries = entries.filter_entry(|entry| !is_cache(entry));
            entries.any(|entry| entry.map_or(true, |entry| !entry.file_type().is_dir()))
        });
        Ok(paths)
    }

    /// Fails if a submodule or another repository inside this worktree has uncommitted changes, or
    /// a commit that neither its remotes nor its counterpart in the main checkout have.
    pub(crate) fn ensure_nested_work_is_safe(&self) -> Result<()> {
        for (git_directory, work_tree) in self.find_nested_repositories()? {
            let relative_root = work_tree
                .as_ref()
                .map(|checkout| checkout.root.strip_prefix(&self.root));
            let counterpart = match relative_root.transpose()? {
                Some(directory) => self
                    .get_main_root()
                    .and_then(|main_root| Checkout::from_root(&main_root.join(directory)))
                    .map(|checkout| checkout.git_directory),
                None => Some(
                    self.common_directory
                        .join(git_directory.strip_prefix(&self.git_directory)?),
                ),
            };
            let location = work_tree
                .as_ref()
                .map_or(&git_directory, |checkout| &checkout.root)
                .display();
            let discard_hint = self.format_discard_hint();
            if work_tree
                .as_ref()
                .map(Checkout::get_status)
                .transpose()?
                .is_some_and(|entries| !entries.is_empty())
            {
                bail!(
                    "the repository {location} has uncommitted changes; commit and push them, or {discard_hint}"
                );
            }
            if has_unique_commit(&git_directory, counterpart.as_deref())? {
                bail!(
                    "the repository {location} has commits that exist nowhere else; push them, fetch \
                     them into a branch of your own copy of it, or {discard_hint}"
                );
            }
        }
        Ok(())
    }

    /// Returns the hint that ends an error about removing this worktree.
    pub(crate) fn format_discard_hint(&self) -> String {
        let root = self.root.to_string_lossy();
        let root = shlex::try_quote(&root).unwrap_or_default();
        format!("give them up with `git worktree remove --force {root}`")
    }

    /// Returns the git directory of each nested repository, with its work tree. A removed submodule
    /// has no work tree.
    fn find_nested_repositories(&self) -> Result<BTreeMap<PathBuf, Option<Checkout>>> {
        let modules = list_directories(&self.git_directory.join("modules"), "objects")?.into_iter();
        let modules = modules.filter(|directory| {
            directory.join("HEAD").is_file() && directory.join("objects").is_dir()
        });
        let trees = list_directories(&self.root, ".git").map_err(|error| {
            anyhow!(
                "{error:#}; save any work in it, then {}",
                self.format_discard_hint()
            )
        })?;
        let trees = trees
            .into_iter()
            .filter_map(|directory| Checkout::from_root(&directory));
        let trees = trees.map(|checkout| (checkout.git_directory.clone(), Some(checkout)));
        Ok(modules
            .map(|directory| (directory, None))
            .chain(trees)
            .collect())
    }
}

/// Returns the directories below `root`, except caches and directories named `skipped_name`.
fn list_directories(root: &Path, skipped_name: &str) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(root).min_depth(1).into_iter();
    let entries = entries.filter_entry(|entry| {
        entry.file_type().is_dir() && entry.file_name() != skipped_name && !is_cache(entry)
    });
    let check_path_length = |entry: Result<DirEntry>| {
        let directory = entry?.into_path();
        // The walk continues past the system's maximum path length.
        let is_too_long = directory
            .join(".git/HEAD")
            .metadata()
            .is_err_and(|error| error.kind() == ErrorKind::InvalidFilename);
        ensure!(
            !is_too_long,
            "the path of a directory exceeds the system's length limit"
        );
        Ok(directory)
    };
    files::skip_inaccessible_entries(entries)
        .map(check_path_length)
        .collect()
}

pub(super) fn is_cache(entry: &DirEntry) -> bool {
    CACHE_DIRECTORY_NAMES
        .iter()
        .any(|name| entry.file_name() == *name)
        || entry.path().join("CACHEDIR.TAG").exists()
}

/// Returns `true` if the repository in `git_directory` has a commit that neither its remotes nor
/// `counterpart` have. Tags are excluded, because a clone's tags need not be on any branch.
fn has_unique_commit(git_directory: &Path, counterpart: Option<&Path>) -> Result<bool> {
    let list_revisions = |directory: &Path, args: &[&str]| {
        // A removed submodule still names its work tree, and git would fail to enter that.
        let location_arguments = ["--git-dir=.", "--work-tree=."];
        capture_value(
            build_git_command(directory)
                .args(location_arguments)
                .arg("rev-list")
                .args(args),
        )
    };
    let unpushed = list_revisions(
        git_directory,
        &["--exclude=refs/tags/*", "--all", "--not", "--remotes"],
    )?;
    let is_in_counterpart = |commit| {
        let unreachable = counterpart
            .map(|directory| list_revisions(directory, &["-1", commit, "--not", "--all"]));
        matches!(unreachable, Some(Ok(output)) if output.is_empty())
    };
    Ok(!unpushed.lines().all(is_in_counterpart))
}
