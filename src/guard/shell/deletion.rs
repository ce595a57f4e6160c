//! The hazard of deleting tasks, notes and worktrees whose content exists nowhere else.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Hazard, ShellAnalysis, simulator};
use crate::git::Checkout;
use crate::git::ignore::IgnoreMatcher;
use crate::project::Project;
use crate::project::config::hazards::HazardKind;
use crate::util::text;

/// The directories below `.vibe-hooks/` that contain tasks and notes.
const RECORD_DIRECTORIES: [&str; 3] = ["tasks", "notes", "archive"];

impl ShellAnalysis {
    /// Returns a hazard if the command deletes a linked worktree of `project` with uncommitted work.
    pub(super) fn find_lost_worktree(&self, project: &Project) -> Option<Hazard> {
        if self.deletions.is_empty() {
            return None;
        }
        let find_hazard = |root: &PathBuf| {
            let deletions = self.deletions.iter();
            let deletions = deletions.filter(|deletion| root.starts_with(&deletion.path));
            let deletion = deletions.min_by_key(|deletion| !deletion.is_forced)?;
            let previous_calls = self.invocations.get(..deletion.invocation_count);
            let status = simulator::predict_status(root, previous_calls.unwrap_or_default())?;
            if !deletion.is_forced && !status.is_empty() {
                return None;
            }
            let mut lost_paths: Vec<_> = status.into_iter().map(|file| file.path).collect();
            lost_paths.retain(|path| root.join(path).exists());
            let worktree = Checkout::from_root(root)?;
            let ignored = worktree.list_unique_ignored_paths(worktree.get_main_root());
            lost_paths.extend(ignored.unwrap_or_default());
            if lost_paths.is_empty() {
                return None;
            }
            let directory = root.display();
            let paths = text::format_list(&lost_paths, 5);
            Some(Hazard {
                kind: HazardKind::DiscardWork,
                description: format!(
                    "deletes the worktree {directory} with uncommitted work: {paths}"
                ),
            })
        };
        let roots = project.checkout()?.list_linked_roots();
        roots.iter().find_map(find_hazard)
    }

    /// Returns a hazard if the command deletes tasks or notes of `project` that are not committed.
    pub(super) fn find_lost_records(&self, project: &Project) -> Option<Hazard> {
        let data_directory = project.get_data_directory();
        let deletions = self.deletions.iter();
        let deletions: Vec<_> = deletions
            .filter(|deletion| deletion.path.starts_with(&data_directory))
            .collect();
        let invocation_count = deletions.first()?.invocation_count;
        let deleted_paths: BTreeSet<_> = deletions.iter().map(|deletion| &*deletion.path).collect();

        let previous_calls = self.invocations.get(..invocation_count).unwrap_or_default();
        let status = simulator::predict_status(project.root(), previous_calls);
        let uncommitted: Option<BTreeSet<_>> = status.map(|status| {
            let paths = status
                .iter()
                .filter_map(|file| project.strip_checkout_prefix(&file.path));
            paths.map(str::to_owned).collect()
        });
        let ignore = IgnoreMatcher::new(project.root(), project.checkout());
        let is_uncommitted = |path: &String| {
            uncommitted
                .as_ref()
                .is_none_or(|paths| paths.contains(path))
                || ignore.find_ignored_prefix(path, false).is_some()
        };
        let lost_paths: Vec<_> = RECORD_DIRECTORIES
            .iter()
            .flat_map(|name| walkdir::WalkDir::new(data_directory.join(name)).sort_by_file_name())
            .filter_map(|entry| Some(entry.ok()?.into_path()))
            .filter(|file| file.extension().is_some_and(|extension| extension == "md"))
            .filter(|file| file.ancestors().any(|path| deleted_paths.contains(path)))
            .filter_map(|file| project.to_relative_path(&file))
            .filter(is_uncommitted)
            .collect();
        if lost_paths.is_empty() {
            return None;
        }
        let paths = text::format_list(&lost_paths, 5);
        Some(Hazard {
            kind: HazardKind::DiscardWork,
            description: format!("deletes tasks or notes that are not committed: {paths}"),
        })
    }
}
