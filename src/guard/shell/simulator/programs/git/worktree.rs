//! The git commands that overwrite or remove files in the work tree. The affected files depend on
//! what is uncommitted, so most of these commands change nothing in a clean work tree.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::repository::Repository;
use super::{bulk_operations, clean, is_stash_push, removal};
use crate::git::worktree::StatusEntry;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::PathKind;
use crate::guard::shell::simulator::ShellSimulator;
use crate::guard::shell::{Discard, GitCall, GitSource, Invocation, LazyContent};

const SUBCOMMANDS: &[&str] = &[
    "checkout", "switch", "restore", "reset", "stash", "clean", "rm", "worktree",
];
const VALUE_OPTIONS: &[&str] = &[
    "-b",
    "-B",
    "-c",
    "-C",
    "-s",
    "--source",
    "-m",
    "--message",
    "-e",
    "--exclude",
    "--orphan",
];

/// The effect of a command on the work tree.
#[derive(Default)]
struct WorktreeEffect {
    overwritten: Vec<String>,
    removed: Vec<String>,
    /// The source of the new content of `overwritten`.
    source: Option<GitSource>,
}

pub(super) fn simulate_worktree_change(shell: &mut ShellSimulator, git: &GitCall) {
    if !SUBCOMMANDS.contains(&git.subcommand) {
        return;
    }
    let budget = Rc::clone(&shell.budget);
    let Some(repository) = git
        .directory
        .as_ref()
        .and_then(|directory| Repository::from_directory(directory, &budget))
    else {
        return;
    };
    let options = ParsedOptions::parse(git.args, VALUE_OPTIONS);
    if options.has_any(&["-n", "--dry-run", "-p", "--patch", "--pathspec-from-file"]) {
        return;
    }
    let previous_calls = list_previous_calls(shell);
    match git.subcommand {
        "worktree" => return removal::record_worktree_removal(shell, &repository, &options),
        "stash" => removal::check_stash_removal(shell, &repository, &previous_calls, &options),
        _ => {}
    }
    let predictor = WorktreePredictor {
        repository: &repository,
        previous_calls: &previous_calls,
    };
    let effect = predictor
        .predict_effect(git.subcommand, &options)
        .unwrap_or_default();
    let lost_files = predictor.list_lost_files(git.subcommand, &options, &effect);
    if !lost_files.is_empty() {
        shell.mark_possible_write();
        shell.discards.push(Discard {
            subcommand: git.subcommand.to_owned(),
            root: repository.get_checkout().root.clone(),
            paths: lost_files,
            keeps_index: effect.source == Some(GitSource::Index),
        });
    }
    record_effect(shell, &repository, git.subcommand, effect);
}

/// Records the writes and removals that `git subcommand` performs in the work tree.
fn record_effect(
    shell: &mut ShellSimulator,
    repository: &Repository,
    subcommand: &str,
    effect: WorktreeEffect,
) {
    let WorktreeEffect {
        overwritten,
        removed,
        source,
    } = effect;
    let mut stashed_paths = Vec::new();
    if subcommand == "stash" {
        let paths = overwritten.iter().chain(&removed);
        stashed_paths.extend(paths.map(|path| repository.to_absolute_path(path)));
        stashed_paths.retain(|path| !shell.file_system.is_changed(path));
    }
    for path in overwritten {
        shell.write_path(
            repository.to_absolute_path(&path),
            LazyContent::from_git(source.clone()),
        );
    }
    for path in removed
        .iter()
        .map(|path| repository.to_absolute_path(path.trim_end_matches('/')))
    {
        if shell.file_system.get_kind(&path) == PathKind::Missing {
            continue;
        }
        if subcommand == "clean" {
            shell.delete_path(path);
        } else {
            shell.remove_path(path);
        }
    }
    shell.stashed_paths.extend(stashed_paths);
}

/// Returns the most recent git calls before the current call, in execution order.
fn list_previous_calls(shell: &ShellSimulator) -> Vec<Invocation> {
    let previous_calls = shell.invocations.iter().rev().skip(1).take(100).rev();
    previous_calls
        .filter(|invocation| invocation.program == "git")
        .cloned()
        .collect()
}

struct WorktreePredictor<'a> {
    repository: &'a Repository<'a>,
    /// Changes that these calls commit or stash can no longer be lost.
    previous_calls: &'a [Invocation],
}

impl WorktreePredictor<'_> {
    fn predict_effect(&self, subcommand: &str, options: &ParsedOptions) -> Option<WorktreeEffect> {
        match subcommand {
            "checkout" | "switch" => self.predict_checkout(options, subcommand == "switch"),
            "restore"
                if options.has_any(&["-S", "--staged"])
                    && !options.has_any(&["-W", "--worktree"]) =>
            {
                None
            }
            "restore" => {
                let source = options
                    .get_value(&["-s", "--source"])
                    .or(options.has_any(&["-S", "--staged"]).then_some("HEAD"));
                self.predict_restore(source, &options.operands)
            }
            "reset" if options.has_any(&["--hard"]) => {
                self.predict_hard_reset(options.operands.first().copied())
            }
            "stash" => self.predict_stash(options),
            "clean" => Some(WorktreeEffect {
                removed: clean::predict_removals(self.repository, self.previous_calls, options)?,
                ..WorktreeEffect::default()
            }),
            "rm" if !options.has_any(&["--cached"]) && !options.operands.is_empty() => {
                self.predict_rm(options)
            }
            _ => None,
        }
    }

    /// Returns the files whose uncommitted content `effect` destroys.
    fn list_lost_files(
        &self,
        subcommand: &str,
        options: &ParsedOptions,
        effect: &WorktreeEffect,
    ) -> Vec<String> {
        match subcommand {
            "clean" => {
                clean::list_lost_files(self.repository, self.previous_calls, &effect.removed)
            }
            "rm" if options.has_any(&["-f", "--force"]) => self.list_lost_changes(&effect.removed),
            "rm" | "stash" => Vec::new(),
            "reset" => self.list_lost_changes(&effect.overwritten),
            _ => self.list_lost_changes_without_conflicts(&effect.overwritten),
        }
    }

    fn predict_checkout(&self, options: &ParsedOptions, is_switch: bool) -> Option<WorktreeEffect> {
        let operands = &options.operands[..];
        let revision_count = match (options.separator_index, operands) {
            _ if is_switch || options.has_any(&["-b", "-B", "--orphan", "--detach"]) => {
                operands.len()
            }
            (Some(count), _) => count,
            // Git creates a branch that so far exists only on a remote.
            (None, [name]) if options.has_any(&["-f", "--force"]) && self.matches_no_file(name) => {
                1
            }
            (None, [first, ..]) => usize::from(*first == "-" || self.repository.is_commit(first)),
            (None, []) => 0,
        };
        match operands.split_at(revision_count) {
            (revisions, []) if options.has_any(&["-f", "--force", "--discard-changes"]) => {
                self.predict_hard_reset(revisions.first().copied())
            }
            (_, []) => None,
            (source, pathspecs) => self.predict_restore(source.first().copied(), pathspecs),
        }
    }

    fn matches_no_file(&self, pathspec: &str) -> bool {
        let tracked = self.repository.list_tracked_files();
        let selected = tracked.and_then(|files| self.repository.select_files(files, &[pathspec]));
        selected.is_some_and(|files| files.is_empty())
    }

    /// Predicts restoring `pathspecs` from the commit `source`, or from the index if `source` is
    /// `None`.
    fn predict_restore(&self, source: Option<&str>, pathspecs: &[&str]) -> Option<WorktreeEffect> {
        let files = match source {
            _ if pathspecs.is_empty() => return None,
            None => Some(self.list_changed_files(|file| file.is_unstaged)?),
            Some("HEAD") => Some(self.list_changed_files(|file| !file.is_untracked)?),
            Some(commit) => self.repository.list_differing_files(commit, None),
        };
        // A commit that does not exist locally yet, as before a fetch, may differ in any named
        // file.
        let list_named_files = || {
            let files = self
                .repository
                .select_files(self.repository.list_tracked_files()?, pathspecs)?;
            let is_named = |file: &String| {
                pathspecs
                    .iter()
                    .any(|pathspec| pathspec.ends_with(&self.repository.to_display_path(file)))
            };
            Some(files.into_iter().filter(is_named).collect())
        };
        Some(WorktreeEffect {
            overwritten: self
                .repository
                .select_files(files.or_else(list_named_files)?, pathspecs)?,
            removed: Vec::new(),
            source: Some(source.map_or(GitSource::Index, |name| GitSource::Revision(name.into()))),
        })
    }

    /// Predicts replacing every uncommitted change with the content of `revision`, or else of HEAD.
    fn predict_hard_reset(&self, revision: Option<&str>) -> Option<WorktreeEffect> {
        Some(WorktreeEffect {
            source: Some(GitSource::Revision(revision.unwrap_or("HEAD").to_owned())),
            ..self.predict_revert_to_head(&[], false)?
        })
    }

    fn predict_stash(&self, options: &ParsedOptions) -> Option<WorktreeEffect> {
        let pathspecs = match options.operands.split_first() {
            _ if !is_stash_push(options)
                || options.has_any(&["-S", "--staged", "-k", "--keep-index"]) =>
            {
                return None;
            }
            Some((&"push", pathspecs)) => pathspecs,
            Some((&"save", _)) => &[],
            _ => &options.operands,
        };
        self.predict_revert_to_head(
            pathspecs,
            options.has_any(&["-u", "--include-untracked", "-a", "--all"]),
        )
    }

    /// Predicts reverting the files that match `pathspecs` to HEAD.
    fn predict_revert_to_head(
        &self,
        pathspecs: &[&str],
        includes_untracked: bool,
    ) -> Option<WorktreeEffect> {
        let untracked = if includes_untracked {
            self.list_changed_files(|file| file.is_untracked)?
        } else {
            Vec::new()
        };
        Some(WorktreeEffect {
            overwritten: self.repository.select_files(
                self.list_changed_files(|file| !file.is_untracked)?,
                pathspecs,
            )?,
            removed: self.repository.select_files(untracked, pathspecs)?,
            source: Some(GitSource::Revision("HEAD".to_owned())),
        })
    }

    fn predict_rm(&self, options: &ParsedOptions) -> Option<WorktreeEffect> {
        let files = self.repository.list_tracked_files()?;
        Some(WorktreeEffect {
            removed: self.repository.select_files(files, &options.operands)?,
            ..WorktreeEffect::default()
        })
    }

    /// Returns the `paths` that have uncommitted content. A deleted file has none, and git does not
    /// discard the changes inside a submodule.
    fn list_lost_changes(&self, paths: &[String]) -> Vec<String> {
        if paths.is_empty() {
            return Vec::new();
        }
        let paths = BTreeSet::from_iter(paths);
        let mut lost_files = self
            .list_changed_files(|file| !file.is_untracked)
            .unwrap_or_default();
        lost_files.retain(|path| {
            paths.contains(path) && self.repository.to_absolute_path(path).is_file()
        });
        lost_files
    }

    /// Like [`WorktreePredictor::list_lost_changes`], but omits conflicted files, because checking
    /// one out resolves the conflict.
    fn list_lost_changes_without_conflicts(&self, paths: &[String]) -> Vec<String> {
        let mut lost_files = self.list_lost_changes(paths);
        if !lost_files.is_empty() {
            let unmerged = self.repository.list_unmerged_paths().unwrap_or_default();
            lost_files.retain(|path| !unmerged.contains(path));
        }
        lost_files
    }

    fn list_changed_files(&self, predicate: fn(&StatusEntry) -> bool) -> Option<Vec<String>> {
        let status = bulk_operations::predict_status_after(self.previous_calls, self.repository)?;
        Some(
            status
                .into_iter()
                .filter(predicate)
                .map(|file| file.path)
                .collect(),
        )
    }
}
