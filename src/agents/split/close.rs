//! Closes a split. A branch or worktree is removed only if the target contains all of its changes.

use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::model::{INTEGRATION_LABEL, open_worktree_project, require_checkout};
use super::record_sync::sync_records_to_parent;
use super::status::list_uncommitted_files;
use super::{Split, SplitChild, SplitState, claims};
use crate::project::Project;
use crate::sessions::registry;
use crate::util::text;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct CleanupReport {
    /// The branches that were removed, with their worktrees.
    pub removed: Vec<String>,
    /// The reason for each branch that was retained.
    #[serde(rename = "kept")]
    pub retained: Vec<String>,
}

/// Closes the split without merging it. For a split that has already ended, retries the cleanup.
pub(crate) fn close_split(project: &Project, name: Option<&str>) -> Result<CleanupReport> {
    let (mut split, _lock) = Split::find_and_lock(project, name)?;
    for child in &split.children {
        let nested_splits = split.list_open_subsplits(project, child);
        ensure!(
            nested_splits.is_empty(),
            "{} has been split itself; close {} first",
            child.label,
            nested_splits.join(", ")
        );
    }
    if split.state == SplitState::Open {
        split.state = SplitState::Closed;
    }
    finalize_split(project, &split)
}

/// Stores `split` in its final state, releases its claims, and removes its merged branches and
/// worktrees.
pub(super) fn finalize_split(project: &Project, split: &Split) -> Result<CleanupReport> {
    split.save(project)?;
    claims::enforce_claims(project)?;
    let checkout = require_checkout(project)?;
    let target = format!("refs/heads/{}", split.target);
    let mut cleanup = CleanupReport::default();
    let children = split
        .children
        .iter()
        .map(|child| (child.branch.clone(), Some(child)));
    for (branch, child) in children.chain([(split.format_branch_name(INTEGRATION_LABEL), None)]) {
        let tip = checkout.get_branch_tip(&branch);
        let remove_branch = || {
            if let Some(tip) = &tip {
                ensure!(
                    checkout.is_merged(tip, &target)?,
                    "it has commits that {} lacks",
                    split.target
                );
            }
            if let Some(child) = child {
                remove_worktree(project, split, child, &target)?;
            }
            checkout.delete_merged_branch(&branch, &target)
        };
        match remove_branch() {
            Ok(true) => cleanup.removed.extend(tip.map(|_| branch)),
            Ok(false) => cleanup
                .retained
                .push(format!("{branch}: it has just moved")),
            Err(error) => cleanup.retained.push(format!("{branch}: {error:#}")),
        }
    }
    // Remove the parent directory of the worktrees if it is empty.
    let _ = fs::remove_dir(
        split
            .get_worktree_path(checkout, INTEGRATION_LABEL)
            .with_file_name(""),
    );
    Ok(cleanup)
}

fn remove_worktree(
    project: &Project,
    split: &Split,
    child: &SplitChild,
    target: &str,
) -> Result<()> {
    let checkout = require_checkout(project)?;
    let Some(child_project) = open_worktree_project(project, &child.worktree) else {
        return checkout.discard_worktree(&child.worktree);
    };
    let origin = split.get_origin_project(project);
    let displayed_path = child.worktree.display();
    sync_records_to_parent(&child_project, &origin, split, child)?;
    let unsaved = list_uncommitted_files(&child_project)?;
    ensure!(
        unsaved.is_empty(),
        "{displayed_path} has uncommitted changes to {}",
        text::format_list(&unsaved, 5)
    );
    let worktree = require_checkout(&child_project)?;
    worktree.ensure_nested_work_is_safe()?;
    let head = worktree
        .resolve_commit("HEAD")
        .with_context(|| format!("{displayed_path} has no commit"))?;
    ensure!(
        checkout.is_merged(&head, target)?,
        "{displayed_path} is at a commit that {} lacks",
        split.target
    );
    ensure!(
        checkout.root != child.worktree,
        "this command runs in {displayed_path}"
    );
    // The parent's session is also registered there, through its subagents.
    let parent_sessions = registry::list_live_sessions(&origin, SystemTime::now())?;
    let sessions = registry::list_live_sessions(&child_project, SystemTime::now())?;
    ensure!(
        sessions
            .iter()
            .all(|session| parent_sessions.contains(session)),
        "a session is still live in {displayed_path}"
    );
    // Ignored tasks and notes have been copied to the parent above.
    let mut ignored = worktree.list_ignored_work()?;
    ignored.retain(|path| {
        !worktree
            .root
            .join(path)
            .starts_with(child_project.get_data_directory())
    });
    ensure!(
        ignored.is_empty(),
        "{displayed_path} has ignored files ({}); move them elsewhere, or {}",
        text::format_list(&ignored, 5),
        worktree.format_discard_hint()
    );
    checkout.discard_worktree(&child.worktree)
}
