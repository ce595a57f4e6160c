//! The git commands that operate on all matching uncommitted changes, regardless of their author.
//!
//! Listing the affected files requires a `git status`, so it is done on request and not as part of
//! the analysis.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::repository::Repository;
use crate::git::worktree::StatusEntry;
use crate::guard::shell::limits::AnalysisBudget;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::{COMMIT_VALUE_OPTIONS, GitCall, Invocation, ShellAnalysis, UNKNOWN};
use crate::util::paths::resolve_path;

const BULK_SUBCOMMANDS: &[&str] = &[
    "add", "stage", "commit", "stash", "reset", "restore", "pull", "rebase", "merge",
];
const VALUE_OPTIONS: &[&str] = &["-m", "--message", "-s", "--source", "--chmod"];

/// A git command, and the files with uncommitted changes that it affects.
#[derive(Debug)]
pub(crate) struct BulkOperation {
    pub subcommand: String,
    pub action: BulkAction,
    /// The real path of the working directory.
    pub directory: PathBuf,
    /// Absolute paths.
    pub files: Vec<PathBuf>,
}

/// What a bulk operation does with the uncommitted changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BulkAction {
    Stage,
    Commit,
    Stash,
    /// Stashes them for the duration of a pull, rebase or merge.
    Autostash,
    Unstage,
    Discard,
}

impl ShellAnalysis {
    /// Returns the git calls that may affect uncommitted changes. This starts no process.
    pub(crate) fn iter_bulk_calls(&self) -> impl Iterator<Item = GitCall<'_>> {
        let calls = self
            .invocations
            .iter()
            .filter_map(|invocation| invocation.parse_git_call());
        calls.filter(|git| BULK_SUBCOMMANDS.contains(&git.subcommand))
    }

    /// Returns the files that each bulk call affects, accounting for the effects of the previous
    /// calls.
    pub(crate) fn list_bulk_operations(&self) -> Vec<BulkOperation> {
        let budget = AnalysisBudget::default();
        let mut statuses: Vec<(PathBuf, Vec<StatusEntry>)> = Vec::new();
        let mut predict_operation = |git: GitCall| {
            let directory = git.directory.as_ref()?;
            let repository = Repository::from_directory(directory, &budget)?;
            let root = repository.to_absolute_path("");
            if !statuses.iter().any(|entry| entry.0 == root) {
                statuses.push((root.clone(), repository.get_status()?));
            }
            let (_, status) = statuses.iter_mut().find(|entry| entry.0 == root)?;
            let (action, files) = predict_affected_files(&git, &repository, status)?;
            apply_action(action, &files, status);
            Some(BulkOperation {
                subcommand: git.subcommand.to_owned(),
                action,
                directory: resolve_path(directory),
                files: files
                    .iter()
                    .map(|file| repository.to_absolute_path(file))
                    .collect(),
            })
        };
        self.iter_bulk_calls()
            .filter_map(&mut predict_operation)
            .collect()
    }
}

/// Returns what will be uncommitted in the repository of `directory` after `previous_calls`.
pub(in crate::guard::shell) fn predict_status(
    directory: &Path,
    previous_calls: &[Invocation],
) -> Option<Vec<StatusEntry>> {
    let budget = AnalysisBudget::default();
    predict_status_after(
        previous_calls,
        &Repository::from_directory(directory, &budget)?,
    )
}

/// Returns what will be uncommitted in `repository` after `previous_calls`.
pub(super) fn predict_status_after(
    previous_calls: &[Invocation],
    repository: &Repository,
) -> Option<Vec<StatusEntry>> {
    let mut status = repository.get_status()?;
    let calls = previous_calls.iter().filter_map(Invocation::parse_git_call);
    let is_unstash = |git: GitCall| {
        git.subcommand == "stash"
            && git
                .args
                .first()
                .is_some_and(|action| matches!(action.as_str(), "pop" | "apply"))
    };
    let is_stash_reapplied = calls.clone().any(is_unstash);
    for git in calls.filter(|git| matches!(git.subcommand, "add" | "stage" | "commit" | "stash")) {
        if let Some(call_repository) = git
            .directory
            .as_ref()
            .and_then(|directory| repository.with_directory(directory))
            && let Some((action, files)) = predict_affected_files(&git, &call_repository, &status)
            && !(action == BulkAction::Stash && is_stash_reapplied)
        {
            apply_action(action, &files, &mut status);
        }
    }
    Some(status)
}

fn predict_affected_files(
    git: &GitCall,
    repository: &Repository,
    status: &[StatusEntry],
) -> Option<(BulkAction, BTreeSet<String>)> {
    let is_commit = git.subcommand == "commit";
    let options = ParsedOptions::parse(
        git.args,
        if is_commit {
            COMMIT_VALUE_OPTIONS
        } else {
            VALUE_OPTIONS
        },
    );
    if options.has_any(&["--dry-run", "-h", "--help"]) {
        return None;
    }
    let selector = FileSelector {
        repository,
        status,
        options: &options,
    };
    match git.subcommand {
        "add" | "stage" => Some((BulkAction::Stage, selector.select_for_add()?)),
        "commit" => Some((BulkAction::Commit, selector.select_for_commit()?)),
        "stash" => Some((BulkAction::Stash, selector.select_for_stash()?)),
        "reset" => selector.select_for_reset(),
        "restore"
            if options.has_any(&["-S", "--staged"]) && !options.has_any(&["-W", "--worktree"]) =>
        {
            Some((
                BulkAction::Unstage,
                selector.select_paths(is_staged, &options.operands),
            ))
        }
        "pull" | "rebase" | "merge" if is_autostash_enabled(git, &options, repository) => Some((
            BulkAction::Autostash,
            selector.select_paths(is_tracked, &[]),
        )),
        _ => None,
    }
}

/// Selects the entries of `status` that a git command with `options` affects.
struct FileSelector<'a> {
    repository: &'a Repository<'a>,
    status: &'a [StatusEntry],
    options: &'a ParsedOptions<'a>,
}

impl FileSelector<'_> {
    fn select_for_add(&self) -> Option<BTreeSet<String>> {
        let operands = &self.options.operands;
        if self.options.has_any(&["-n", "-N", "--intent-to-add"]) {
            return None;
        }
        if self.options.has_any(&["-u", "--update"]) {
            return Some(self.select_paths(|file| file.is_unstaged, operands));
        }
        if operands.is_empty()
            && !self
                .options
                .has_any(&["-A", "--all", "--pathspec-from-file"])
        {
            return None;
        }
        Some(self.select_paths(|file| file.is_unstaged || file.is_untracked, operands))
    }

    fn select_for_commit(&self) -> Option<BTreeSet<String>> {
        Some(match &self.options.operands[..] {
            _ if self.options.has_any(&["-a", "--all"]) => self.select_paths(is_tracked, &[]),
            [] if self.options.has_any(&["-o", "--only"]) => return None,
            [] => self.select_paths(is_staged, &[]),
            pathspecs if self.options.has_any(&["-i", "--include"]) => {
                &self.select_paths(is_staged, &[]) | &self.select_paths(is_tracked, pathspecs)
            }
            pathspecs => self.select_paths(is_tracked, pathspecs),
        })
    }

    fn select_for_stash(&self) -> Option<BTreeSet<String>> {
        let operands = &self.options.operands[..];
        let pathspecs = match operands.split_first() {
            _ if self.options.separator_index == Some(0) => operands,
            None | Some((&"save", _)) => &[],
            Some((&"push", pathspecs)) => pathspecs,
            Some(_) => return None,
        };
        let predicate: fn(&StatusEntry) -> bool =
            if self
                .options
                .has_any(&["-u", "--include-untracked", "-a", "--all"])
            {
                |_| true
            } else if self.options.has_any(&["-S", "--staged"]) {
                is_staged
            } else {
                is_tracked
            };
        Some(self.select_paths(predicate, pathspecs))
    }

    fn select_for_reset(&self) -> Option<(BulkAction, BTreeSet<String>)> {
        if self.options.has_any(&["--soft", "--keep"]) {
            return None;
        }
        if self.options.has_any(&["--hard"]) {
            return Some((BulkAction::Discard, self.select_paths(is_tracked, &[])));
        }
        if self.options.has_any(&["--merge"]) {
            return Some((BulkAction::Discard, self.select_paths(is_staged, &[])));
        }
        let operands = &self.options.operands[..];
        let revision_count = match (self.options.separator_index, operands) {
            (Some(count), _) => count,
            (None, [first, ..]) if self.repository.is_commit(first) => 1,
            (None, _) => 0,
        };
        let files = self.select_paths(is_staged, &operands[revision_count..]);
        Some((BulkAction::Unstage, files))
    }

    fn select_paths(
        &self,
        predicate: fn(&StatusEntry) -> bool,
        pathspecs: &[&str],
    ) -> BTreeSet<String> {
        let files = self.status.iter().filter(|file| predicate(file));
        let files: Vec<_> = files.map(|file| file.path.clone()).collect();
        // Unknown paths may match any file.
        let has_unknown_paths = self.options.has_any(&["--pathspec-from-file"])
            || pathspecs.iter().any(|pathspec| pathspec.contains(UNKNOWN));
        match self.repository.select_files(files.clone(), pathspecs) {
            Some(selected) if !has_unknown_paths => BTreeSet::from_iter(selected),
            _ => BTreeSet::from_iter(files),
        }
    }
}

fn is_tracked(file: &StatusEntry) -> bool {
    !file.is_untracked
}

fn is_staged(file: &StatusEntry) -> bool {
    file.is_staged
}

/// Returns `true` if an option or git's config makes the pull, rebase or merge start with a stash.
fn is_autostash_enabled(git: &GitCall, options: &ParsedOptions, repository: &Repository) -> bool {
    let is_true = |value: &str| {
        !matches!(
            value.to_ascii_lowercase().as_str(),
            "false" | "no" | "off" | "0"
        )
    };
    let is_enabled = |key: &str| {
        let inline_value = git.options.iter().rev().find_map(|option| {
            let (name, value) = option.split_once('=').unwrap_or((option, "true"));
            name.eq_ignore_ascii_case(key).then(|| value.to_owned())
        });
        Some(is_true(
            &inline_value.or_else(|| repository.get_config_value(key))?,
        ))
    };
    let is_rebase = || {
        if options.has_any(&["-r", "--rebase", "--no-rebase"]) {
            !options.has_any(&["--no-rebase"])
                && options.get_value(&["--rebase"]).is_none_or(is_true)
        } else {
            is_enabled("pull.rebase") == Some(true)
        }
    };
    let configured = match git.subcommand {
        _ if options.has_any(&[
            "--no-autostash",
            "--continue",
            "--skip",
            "--abort",
            "--quit",
            "--edit-todo",
        ]) =>
        {
            None
        }
        _ if options.has_any(&["--autostash"]) => Some(true),
        "pull" => is_enabled("pull.autostash").or_else(|| {
            if is_rebase() {
                is_enabled("rebase.autostash")
            } else {
                is_enabled("merge.autostash")
            }
        }),
        other => is_enabled(&format!("{other}.autostash")),
    };
    configured == Some(true)
}

/// Updates `status` to the state after `action` has been applied to `files`.
fn apply_action(action: BulkAction, files: &BTreeSet<String>, status: &mut Vec<StatusEntry>) {
    status.retain_mut(|file| {
        if action == BulkAction::Autostash || !files.contains(&file.path) {
            return true;
        }
        let is_staged = action == BulkAction::Stage;
        file.is_staged = is_staged;
        file.is_unstaged = !is_staged;
        file.is_untracked = false;
        matches!(action, BulkAction::Stage | BulkAction::Unstage)
    });
}
