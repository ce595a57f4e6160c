//! `git clean`. Git's own dry run selects the files, so every option means what it means to git.

use super::bulk_operations::predict_status_after;
use super::repository::Repository;
use crate::git::worktree::StatusEntry;
use crate::git::worktree::unique::contains_ignored_work;
use crate::guard::shell::Invocation;
use crate::guard::shell::options::ParsedOptions;

/// Returns the paths that `git clean` removes after `previous_calls` have committed or stashed
/// files. A directory ends with a slash.
pub(super) fn predict_removals(
    repository: &Repository,
    previous_calls: &[Invocation],
    options: &ParsedOptions,
) -> Option<Vec<String>> {
    let force_count = options.count_occurrences(&["-f", "--force"]);
    if force_count == 0 {
        return None;
    }
    let mut arguments = vec!["-f"; force_count];
    arguments.extend(
        ["-d", "-x", "-X"]
            .iter()
            .filter(|flag| options.has_any(&[flag])),
    );
    for pattern in options.get_values(&["-e", "--exclude"]) {
        arguments.extend(["-e", pattern]);
    }
    arguments.push("--");
    arguments.extend(&options.operands);
    let candidates = repository.preview_clean(&arguments)?;
    if candidates.is_empty() || previous_calls.is_empty() {
        return Some(candidates);
    }

    let untracked_now = list_untracked(repository.get_status()?);
    let untracked_later = list_untracked(predict_status_after(previous_calls, repository)?);
    let mut removals = Vec::new();
    for candidate in candidates {
        let remaining = select_below(&untracked_later, &candidate);
        if remaining.len() == select_below(&untracked_now, &candidate).len() {
            removals.push(candidate);
        } else {
            removals.extend_from_slice(remaining);
        }
    }
    Some(removals)
}

/// Returns the paths among `removals` that no build can recreate.
pub(super) fn list_lost_files(
    repository: &Repository,
    previous_calls: &[Invocation],
    removals: &[String],
) -> Vec<String> {
    if removals.is_empty() {
        return Vec::new();
    }
    let untracked =
        list_untracked(predict_status_after(previous_calls, repository).unwrap_or_default());
    let checkout = repository.get_checkout();
    let mut lost_files = Vec::new();
    for path in removals {
        let files = select_below(&untracked, path);
        lost_files.extend_from_slice(files);
        if files.is_empty() && contains_ignored_work(&checkout.root, path, checkout.get_main_root())
        {
            lost_files.push(path.clone());
        }
    }
    lost_files
}

/// Returns the untracked paths of `status`, sorted.
fn list_untracked(status: Vec<StatusEntry>) -> Vec<String> {
    let untracked = status.into_iter().filter(|file| file.is_untracked);
    let mut paths: Vec<_> = untracked.map(|file| file.path).collect();
    paths.sort_unstable();
    paths
}

/// Returns the elements of `sorted_paths` that equal `path` or, for a directory, lie below it.
fn select_below<'a>(sorted_paths: &'a [String], path: &str) -> &'a [String] {
    let start_index = sorted_paths.partition_point(|other| other.as_str() < path);
    let following = &sorted_paths[start_index..];
    let is_match = |other: &String| other == path || path.ends_with('/') && other.starts_with(path);
    &following[..following.partition_point(is_match)]
}
