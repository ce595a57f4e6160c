//! The repository just before it became a project. Findings that existed then are not reported as
//! drift.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::git::{Checkout, CommitId};
use crate::project::{DATA_DIRECTORY, PHASE_FILE, Project};

/// Every path is relative to the top of the work tree.
pub(super) struct AuditBaseline<'a> {
    checkout: &'a Checkout,
    commit: CommitId,
    files: BTreeSet<String>,
    changed_files: HashSet<String>,
    later_tags: HashSet<String>,
}

impl<'a> AuditBaseline<'a> {
    /// Returns `None` if the project has no history from before its adoption.
    pub(crate) fn load(project: &'a Project) -> Result<Option<Self>> {
        let Some(checkout) = project.checkout() else {
            return Ok(None);
        };
        let Some(commit) = find_commit_before_adoption(project, checkout)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            files: checkout
                .list_files_in_commit(&commit)?
                .into_iter()
                .collect(),
            changed_files: checkout.list_changes_since(&commit)?.into_iter().collect(),
            later_tags: checkout.list_tags_after(&commit)?.into_iter().collect(),
            checkout,
            commit,
        }))
    }

    /// Whether `path` was a file or a directory.
    pub(crate) fn contains_path(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        let next_file = self.files.range(prefix.clone()..).next();
        path.is_empty()
            || self.files.contains(path)
            || next_file.is_some_and(|file| file.starts_with(&prefix))
    }

    /// Returns the earlier text of `path`, or `None` if the file on disk still has it.
    pub(crate) fn read_if_changed(&self, path: &str) -> Option<String> {
        if !self.changed_files.contains(path) {
            return None;
        }
        Some(
            self.checkout
                .read_file_at_revision(&self.commit, path)
                .unwrap_or_default(),
        )
    }

    pub(crate) fn precedes_tag(&self, tag: &str) -> bool {
        self.later_tags.contains(tag)
    }
}

/// Returns `path`, which is relative to the root of `project`, relative to the top of the work tree.
pub(super) fn to_checkout_path(project: &Project, path: &str) -> String {
    let full_path = project.get_path_in_checkout().join(path);
    let names: Vec<_> = full_path
        .iter()
        .map(|name| name.to_string_lossy())
        .collect();
    names.join("/")
}

/// A project is adopted by the commit that adds its phase file or data directory. If those are not
/// committed, it was adopted when the hooks first ran in it, or else just now.
fn find_commit_before_adoption(project: &Project, checkout: &Checkout) -> Result<Option<CommitId>> {
    let Some(head) = checkout.resolve_commit("HEAD") else {
        return Ok(None);
    };
    let markers = [
        DATA_DIRECTORY.to_owned(),
        PHASE_FILE.to_owned(),
        format!("docs/{PHASE_FILE}"),
        format!("private/{PHASE_FILE}"),
    ];
    let markers = markers.map(|marker| to_checkout_path(project, &marker));
    if let Some(adoption) = checkout.find_first_change(&markers)? {
        return Ok(checkout.resolve_commit(&format!("{adoption}^")));
    }
    match project
        .get_state_directory()
        .metadata()
        .and_then(|metadata| metadata.created())
    {
        Ok(first_run) => checkout.find_commit_at(first_run.into()),
        Err(_) => Ok(Some(head)),
    }
}
