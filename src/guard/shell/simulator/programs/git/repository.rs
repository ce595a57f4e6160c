//! Read-only git queries that predict the effect of another git command.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use crate::git::worktree::StatusEntry;
use crate::git::{Checkout, CommitId, stats};
use crate::guard::shell::limits::{AnalysisBudget, AnalysisLimit};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::pattern;
use crate::util::glob::ShellGlob;
use crate::util::paths::resolve_path;

/// A repository and the directory in which git runs. Paths are relative to the repository root.
pub(super) struct Repository<'a> {
    checkout: Checkout,
    directory: PathBuf,
    budget: &'a AnalysisBudget,
    status: OnceCell<Option<Vec<StatusEntry>>>,
}

impl<'a> Repository<'a> {
    pub(crate) fn from_directory(directory: &Path, budget: &'a AnalysisBudget) -> Option<Self> {
        if !budget.try_consume(AnalysisLimit::Paths, 1) {
            return None;
        }
        let directory = resolve_path(directory);
        Some(Self {
            checkout: Checkout::find_containing(&directory)?,
            directory,
            budget,
            status: OnceCell::new(),
        })
    }

    /// Returns this repository with `directory` as the working directory, or `None` if `directory`
    /// is in another repository.
    pub(crate) fn with_directory(&self, directory: &Path) -> Option<Self> {
        Self::from_directory(directory, self.budget)
            .filter(|repository| repository.checkout.root == self.checkout.root)
    }

    pub(crate) fn get_checkout(&self) -> &Checkout {
        &self.checkout
    }

    pub(crate) fn format_toplevel(&self) -> String {
        format!("{}\n", self.checkout.root.display())
    }

    pub(crate) fn to_absolute_path(&self, path: &str) -> PathBuf {
        self.checkout.root.join(path)
    }

    /// Returns `path` in a form that a command in the working directory can use.
    pub(crate) fn to_display_path(&self, path: &str) -> String {
        let absolute = self.to_absolute_path(path);
        absolute
            .trim_prefix(&self.directory)
            .to_string_lossy()
            .into_owned()
    }

    pub(crate) fn get_status(&self) -> Option<Vec<StatusEntry>> {
        let load_status = || self.begin_query()?.get_status().ok();
        self.status.get_or_init(load_status).clone()
    }

    pub(crate) fn list_tracked_files(&self) -> Option<Vec<String>> {
        self.begin_query()?.list_tracked_files().ok()
    }

    /// Returns the paths that `git clean ARGUMENTS` would remove. A directory ends with a slash.
    pub(crate) fn preview_clean(&self, arguments: &[&str]) -> Option<Vec<String>> {
        self.begin_query()?
            .preview_clean(&self.directory, arguments)
            .ok()
    }

    pub(crate) fn list_unmerged_paths(&self) -> Option<Vec<String>> {
        self.begin_query()?.list_unmerged_paths().ok()
    }

    pub(crate) fn list_stashes(&self) -> Option<Vec<CommitId>> {
        Some(self.begin_query()?.list_stashes())
    }

    pub(crate) fn list_unapplied_files(&self, stashes: &[CommitId]) -> Option<Vec<String>> {
        self.begin_query()?.list_unapplied_files(stashes).ok()
    }

    pub(crate) fn list_linked_roots(&self) -> Vec<PathBuf> {
        self.checkout.list_linked_roots()
    }

    pub(crate) fn get_config_value(&self, key: &str) -> Option<String> {
        stats::get_config_value(&self.begin_query()?.root, key)
    }

    pub(crate) fn is_commit(&self, word: &str) -> bool {
        !self.directory.join(word).exists()
            && self
                .begin_query()
                .is_some_and(|checkout| checkout.resolve_commit(word).is_some())
    }

    /// Returns the files that differ between the commit `from` and the commit `to`, or the work
    /// tree if `to` is `None`.
    pub(crate) fn list_differing_files(&self, from: &str, to: Option<&str>) -> Option<Vec<String>> {
        let mut files = self
            .begin_query()?
            .list_differing_files(from, to.unwrap_or("HEAD"))
            .ok()?;
        if to.is_none() {
            files.extend(
                self.get_status()?
                    .into_iter()
                    .filter(|file| !file.is_untracked)
                    .map(|file| file.path),
            );
        }
        Some(files)
    }

    /// Returns the files in the output of `git diff` or `git show`.
    pub(crate) fn list_diff_files(
        &self,
        options: &ParsedOptions,
        is_show: bool,
    ) -> Option<Vec<String>> {
        let is_revision = |word: &&&str| !self.directory.join(word).exists();
        let separator_index = options.separator_index;
        let revision_count = separator_index
            .unwrap_or_else(|| options.operands.iter().take_while(is_revision).count());
        let (revisions, pathspecs) = options.operands.split_at(revision_count);
        let files = match *revisions {
            [commit] if is_show && !commit.contains(':') => {
                self.list_differing_files(&format!("{commit}^"), Some(commit))?
            }
            _ if is_show => return None,
            [] => self
                .get_status()?
                .into_iter()
                .filter(|file| file.is_unstaged)
                .map(|file| file.path)
                .collect(),
            [range] => match range.split_once("..") {
                Some((from, to)) => self.list_differing_files(from, Some(to))?,
                None => self.list_differing_files(range, None)?,
            },
            [from, to] => self.list_differing_files(from, Some(to))?,
            _ => return None,
        };
        self.select_files(files, pathspecs)
    }

    /// Returns the `files` that match `pathspecs`, or all of them if `pathspecs` is empty.
    pub(crate) fn select_files(
        &self,
        mut files: Vec<String>,
        pathspecs: &[&str],
    ) -> Option<Vec<String>> {
        let mut included = Vec::new();
        let mut excluded = Vec::new();
        for pathspec in pathspecs {
            match [":!", ":^", ":(exclude)"]
                .iter()
                .find_map(|prefix| pathspec.strip_prefix(prefix))
            {
                Some(rest) => excluded.extend(self.compile_pathspec(rest)?),
                None => included.extend(self.compile_pathspec(pathspec)?),
            }
        }
        let cost = files.len() * (included.len() + excluded.len());
        let matches_any = |wildcards: &[ShellGlob], file: &str| {
            wildcards.iter().any(|wildcard| wildcard.is_match(file))
        };
        if !self.budget.try_consume(AnalysisLimit::Text, cost * 8) {
            return None;
        }

        files.retain(|file| {
            (included.is_empty() || matches_any(&included, file)) && !matches_any(&excluded, file)
        });
        Some(files)
    }

    /// Returns the patterns for `pathspec` itself and for the paths below it.
    fn compile_pathspec(&self, pathspec: &str) -> Option<[ShellGlob; 2]> {
        let path = match pathspec.strip_prefix(":/") {
            Some(rest) => self.to_absolute_path(rest),
            None if pathspec.starts_with(':') => return None,
            None => self.directory.join(pathspec),
        };
        if !self.budget.try_consume(AnalysisLimit::Paths, 1) {
            return None;
        }
        let path = resolve_path(&path);
        let text = path
            .strip_prefix(&self.checkout.root)
            .ok()?
            .to_str()?
            .replace('\\', "/");
        let mut pattern = String::new();
        if path.exists() {
            pattern::push_literal(&mut pattern, &text);
        } else {
            pattern = text;
        }
        let descendant_pattern = if pattern.is_empty() {
            "*".to_owned()
        } else {
            format!("{pattern}/*")
        };
        Some([
            pattern::parse_wildcard(&pattern, self.budget)?,
            pattern::parse_wildcard(&descendant_pattern, self.budget)?,
        ])
    }

    /// Returns the checkout if the budget allows another git query, and counts that query.
    fn begin_query(&self) -> Option<&Checkout> {
        self.budget
            .try_consume(AnalysisLimit::GitQueries, 1)
            .then_some(&self.checkout)
    }
}
