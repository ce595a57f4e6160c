//! The git commands that delete uncommitted work outside the current work tree: in a stash, or in
//! a linked worktree.

use super::bulk_operations::predict_status_after;
use super::repository::Repository;
use crate::git::CommitId;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::ShellSimulator;
use crate::guard::shell::{Deletion, Invocation};
use crate::project::config::hazards::HazardKind;
use crate::util::text;

/// Records the deletion that `git worktree` with `options` performs.
pub(super) fn record_worktree_removal(
    shell: &mut ShellSimulator,
    repository: &Repository,
    options: &ParsedOptions,
) {
    let ["remove", name] = options.operands[..] else {
        return;
    };
    // Git also accepts the last components of the path.
    let mut roots = repository.list_linked_roots();
    roots.retain(|root| root.ends_with(name));
    let path = match &roots[..] {
        [root] => Some(root.clone()),
        _ => shell.resolve_path(name),
    };
    let invocation_count = shell.invocations.len();
    shell.deletions.extend(path.map(|path| Deletion {
        path,
        invocation_count,
        is_forced: options.has_any(&["-f", "--force"]),
    }));
}

/// Records a hazard if `git stash` with `options` deletes changes that are not in the work tree.
pub(super) fn check_stash_removal(
    shell: &mut ShellSimulator,
    repository: &Repository,
    previous_calls: &[Invocation],
    options: &ParsedOptions,
) {
    let Some(&action @ ("drop" | "clear")) = options.operands.first() else {
        return;
    };
    let lost_files = list_lost_files(repository, previous_calls, options).unwrap_or_default();
    if !lost_files.is_empty() {
        let files = text::format_list(&lost_files, 5);
        let description = format!("destroys uncommitted work with git stash {action}: {files}");
        shell.record_hazard(HazardKind::DiscardWork, description);
    }
}

/// A stash as the previous parts of the command leave it.
enum StashState {
    Existing(CommitId),
    /// The command itself stashes these files.
    New(Vec<String>),
    Applied,
}

fn list_lost_files(
    repository: &Repository,
    previous_calls: &[Invocation],
    options: &ParsedOptions,
) -> Option<Vec<String>> {
    let mut stashes = predict_stashes(repository, previous_calls)?;
    if options.operands[0] == "drop" {
        let index = parse_stash_index(options)?;
        stashes = stashes.into_iter().skip(index).take(1).collect();
    }
    let mut commits = Vec::new();
    let mut lost_files = Vec::new();
    for stash in stashes {
        match stash {
            StashState::Existing(commit) => commits.push(commit),
            StashState::New(files) => lost_files.extend(files),
            StashState::Applied => {}
        }
    }
    lost_files.extend(repository.list_unapplied_files(&commits)?);
    Some(lost_files)
}

/// Returns the stashes, newest first, that exist after `previous_calls`.
fn predict_stashes(
    repository: &Repository,
    previous_calls: &[Invocation],
) -> Option<Vec<StashState>> {
    let commits = repository.list_stashes()?;
    let mut stashes: Vec<_> = commits.into_iter().map(StashState::Existing).collect();
    for (call_index, call) in previous_calls.iter().enumerate() {
        let Some(git) = call
            .parse_git_call()
            .filter(|git| git.subcommand == "stash")
        else {
            continue;
        };
        let options = ParsedOptions::parse(git.args, &["-m", "--message"]);
        let action = options.operands.first().copied().unwrap_or_default();
        let index = parse_stash_index(&options).filter(|index| *index < stashes.len());
        match index {
            // A pop with a conflict keeps the stash, and a drop after it is meant for that case.
            Some(index) if matches!(action, "apply" | "pop") => {
                stashes[index] = StashState::Applied
            }
            Some(index) if action == "drop" => {
                stashes.remove(index);
            }
            _ if super::is_stash_push(&options) => {
                let before = predict_status_after(&previous_calls[..call_index], repository)?;
                let after = predict_status_after(&previous_calls[..=call_index], repository)?;
                let stashed = before.into_iter().filter(|file| !after.contains(file));
                let files: Vec<_> = stashed.map(|file| file.path).collect();
                if !files.is_empty() {
                    stashes.insert(0, StashState::New(files));
                }
            }
            _ => {}
        }
    }
    Some(stashes)
}

/// Parses the operand `N` or `stash@{N}` that follows the action. The default is 0.
fn parse_stash_index(options: &ParsedOptions) -> Option<usize> {
    let name = options.operands.get(1).copied().unwrap_or("0");
    let name = name.trim_prefix("refs/").trim_prefix("stash@{");
    name.trim_suffix("}").parse().ok()
}
