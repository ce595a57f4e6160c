//! Determines what a push or a pull request would send, from local refs and config alone.

mod patch;
mod provenance;
mod push;
mod ref_table;
mod resolve;
mod settings;
mod tags;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

pub(super) use patch::unquote_path;
pub(crate) use patch::{PatchCoverage, PatchEvent, UncommittedSelection};
pub(crate) use provenance::HistoryPoint;
pub(crate) use push::{
    CommitRange, OutgoingPush, PushDestination, PushOptions, PushedRef, RefChange,
};
pub(crate) use ref_table::BRANCH_REF_PREFIX;
pub(crate) use settings::GitSettings;

use super::Checkout;

impl Checkout {
    /// Returns the work trees of the submodules that are checked out.
    pub(crate) fn list_submodule_directories(&self) -> Vec<PathBuf> {
        let arguments = [
            "config",
            "-z",
            "--file",
            ".gitmodules",
            "--get-regexp",
            r"^submodule\..*\.path$",
        ];
        let entries = self.query_fields(arguments).unwrap_or_default();
        entries
            .iter()
            .filter_map(|entry| Some(self.root.join(entry.split_once('\n')?.1)))
            .filter(|directory| directory.join(".git").exists())
            .collect()
    }

    /// Returns every file that a commit in `range` changes, relative to the root of the work tree.
    /// `range` is `A..B`, or `A...B` for the same commits, or one commit.
    pub(crate) fn list_files_changed_in_range(&self, range: &str) -> Result<Vec<String>> {
        let range = match range.replace("...", "..") {
            range if range.contains("..") || range.ends_with("^!") => range,
            commit => format!("{commit}^!"),
        };
        let log = [
            "log",
            "--format=",
            "--name-only",
            "-z",
            "--no-renames",
            "--cc",
            "--root",
            "--no-show-signature",
        ];
        let names = self.query_text(log.into_iter().chain(["--end-of-options", &range, "--"]))?;
        let names = names.split('\0').map(|name| name.trim_start_matches('\n'));
        let names: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }
}
