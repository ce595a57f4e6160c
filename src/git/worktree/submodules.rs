//! Populating the submodules of a linked worktree from another checkout, without the network.

use std::path::Path;

use anyhow::{Context, Result};

use crate::git::Checkout;
use crate::git::command::run_command;

impl Checkout {
    /// Checks out the recorded commit of each submodule that `source` has populated, recursively.
    /// A submodule is left as it is if `source` lacks that commit.
    pub(crate) fn populate_submodules(&self, source: &Self) -> Result<()> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, commit) in self.list_submodules()? {
            let directory = self.root.join(&path);
            // A sparse checkout has no directory for a submodule that it omits.
            if directory.is_dir()
                && let Some(source_module) = Self::from_root(&source.root.join(&path))
                && source_module.resolve_commit(&commit).is_some()
            {
                source_module
                    .check_out_copy(&directory, &commit)
                    .with_context(|| format!("cannot check out the submodule {path}"))?;
            }
        }
        Ok(())
    }

    /// Checks out `commit` in `directory`, which is empty or contains a clone of this repository.
    fn check_out_copy(&self, directory: &Path, commit: &str) -> Result<()> {
        let copy = match Self::from_root(directory) {
            Some(copy) if copy.resolve_commit("HEAD").as_deref() == Some(commit) => return Ok(()),
            Some(copy) => copy,
            None => self.clone_into_directory(directory)?,
        };
        if copy.resolve_commit(commit).is_none() {
            let mut fetch = copy.build_unattended_command();
            fetch.args(["fetch", "-q", "--no-recurse-submodules", "--"]);
            run_command(fetch.arg(&self.git_directory).arg(commit))?;
        }
        copy.run_unattended(&[
            "checkout",
            "-q",
            "--detach",
            "--no-recurse-submodules",
            commit,
        ])?;
        copy.populate_submodules(self)
    }

    /// Clones this repository into the empty `directory`. The clone has the same `origin`, so that
    /// a push from it does not change this one.
    fn clone_into_directory(&self, directory: &Path) -> Result<Self> {
        let mut clone = self.build_unattended_command();
        clone.args(["clone", "-q", "--no-checkout", "--origin=origin", "--"]);
        run_command(clone.arg(&self.git_directory).arg(directory))?;
        let copy = Self::from_root(directory).context("`git clone` created no repository")?;
        if let Ok(url) = self.query_text(["config", "remote.origin.url"]) {
            copy.run_unattended(&["remote", "set-url", "--", "origin", &url])?;
        }
        Ok(copy)
    }
}
