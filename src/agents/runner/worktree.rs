//! Creates and removes the worktrees in which agents run, and validates their paths.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::git::Checkout;
use crate::project::Project;

/// Fails if agents cannot run in `project`. Call it before creating anything.
pub(crate) fn ensure_agents_supported(project: &Project) -> Result<()> {
    ensure_utf8(project.root())?;
    ensure_utf8(&project.get_main_root())?;
    project.checkout().map_or(Ok(()), Checkout::ensure_usable)
}

/// Fails if `directory` is not valid UTF-8, because the path is stored and reported as JSON.
pub(super) fn ensure_utf8(directory: &Path) -> Result<()> {
    let invalid_ancestors = directory
        .ancestors()
        .take_while(|ancestor| ancestor.to_str().is_none());
    match invalid_ancestors.last() {
        Some(ancestor) => bail!(
            "agents cannot work in {}, since its name is not UTF-8; rename that directory",
            ancestor.display()
        ),
        None => Ok(()),
    }
}

/// Returns the worktree directory for `run_name`. It is a sibling of the repository, because the
/// client protects `.git` and `.claude`, and build tools treat a nested copy as part of the outer
/// project.
pub(crate) fn get_worktree_directory(checkout: &Checkout, run_name: &str) -> PathBuf {
    let root = checkout.get_main_root().unwrap_or(&checkout.root);
    root.with_added_extension("worktrees").join(run_name)
}

/// Creates a worktree at `directory` on the new branch `branch`. On failure, removes both.
pub(crate) fn create_worktree(
    checkout: &Checkout,
    directory: &Path,
    branch: &str,
    start_commit: &str,
) -> Result<Checkout> {
    let result = checkout.add_worktree(directory, branch, Some(start_commit));
    if result.is_err() {
        roll_back_worktree(checkout, directory, branch, start_commit);
    }
    result
}

/// Reverts [`create_worktree`]. Ignores errors, so that the caller reports the original one.
pub(crate) fn roll_back_worktree(
    checkout: &Checkout,
    directory: &Path,
    branch: &str,
    start_commit: &str,
) {
    let _ = checkout.discard_worktree(directory);
    let _ = checkout.delete_merged_branch(branch, start_commit);
}
