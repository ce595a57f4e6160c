//! The file system as the command sees it at each point: the real file system, which is only read,
//! overlaid with the changes that the command has made so far.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::limits::{AnalysisBudget, AnalysisLimit};
use super::lookups::Lookups;
pub(super) use super::lookups::PathKind;
use super::{LazyContent, PathChange, PathEffect, content};
use crate::util::paths::resolve_path;

pub(super) struct FileSystemOverlay {
    budget: Rc<AnalysisBudget>,
    pub lookups: Rc<Lookups>,
    pub changes: Vec<PathChange>,
    /// For each path, the index in `changes` of the change that determines its current state.
    latest_change_indexes: BTreeMap<PathBuf, usize>,
    /// The changes before this index belong to a branch that may have run instead of the current
    /// branch.
    pub branch_start_index: usize,
}

impl FileSystemOverlay {
    pub(crate) fn new(budget: Rc<AnalysisBudget>) -> Self {
        Self {
            budget,
            lookups: Rc::default(),
            changes: Vec::new(),
            latest_change_indexes: BTreeMap::new(),
            branch_start_index: 0,
        }
    }

    /// Returns the real path of the absolute `path`, following symlinks that the command created.
    pub(crate) fn resolve_symlinks(&self, path: &Path) -> Option<PathBuf> {
        if !self.budget.try_consume(AnalysisLimit::Paths, 1) {
            return None;
        }
        let resolved_path = self.lookups.resolve_path(path);
        let link_target =
            resolved_path
                .ancestors()
                .find_map(|link| match self.get_effect(link)? {
                    PathEffect::Link(target) => {
                        Some(target.join(resolved_path.strip_prefix(link).ok()?))
                    }
                    _ => None,
                });
        Some(link_target.map_or(resolved_path, |path| resolve_path(&path)))
    }

    /// Returns the real path of the directory entry `path`, without following a final symlink.
    pub(crate) fn resolve_entry(&self, path: &Path) -> Option<PathBuf> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Some(self.resolve_symlinks(parent)?.join(name)),
            _ => self.resolve_symlinks(path),
        }
    }

    pub(crate) fn get_kind(&self, path: &Path) -> PathKind {
        let is_removed = |directory| {
            matches!(
                self.get_effect(directory),
                Some(PathEffect::RemoveDirectory)
            )
        };
        match self.get_effect(path) {
            Some(PathEffect::Write(_)) => PathKind::File,
            Some(PathEffect::Link(_)) => PathKind::Link,
            Some(PathEffect::CreateDirectory) => PathKind::Directory,
            Some(_) => PathKind::Missing,
            None if path.ancestors().any(is_removed) => PathKind::Missing,
            None => self.lookups.get_kind(path),
        }
    }

    pub(crate) fn is_changed(&self, path: &Path) -> bool {
        self.latest_change_indexes.contains_key(path)
    }

    pub(crate) fn get_content(&self, path: &Path) -> LazyContent {
        match self.get_effect(path) {
            Some(PathEffect::Write(content)) => content.clone(),
            Some(_) => LazyContent::new_unknown(),
            None => {
                let path = path.to_owned();
                let budget = Rc::clone(&self.budget);
                LazyContent::derive_from(&self.budget, Vec::new(), move |_| {
                    content::read_text_file(&path, &budget)
                })
            }
        }
    }

    pub(crate) fn record_change(&mut self, path: PathBuf, effect: PathEffect) {
        if self.changes.len() >= AnalysisLimit::Paths.get_maximum() {
            return self.budget.record_exceeded_limit(AnalysisLimit::Paths);
        }
        let is_file_effect =
            |effect: &PathEffect| matches!(effect, PathEffect::Write(_) | PathEffect::Remove);
        // Only the last state of a file counts, so that it can be rewritten in several steps.
        if let Some(&index) = self.latest_change_indexes.get(&path)
            && is_file_effect(&effect)
            && is_file_effect(&self.changes[index].effect)
        {
            let is_certain = index >= self.branch_start_index;
            self.changes[index].effect = if is_certain {
                effect
            } else {
                PathEffect::Write(LazyContent::new_unknown())
            };
            return;
        }
        if !matches!(effect, PathEffect::Attributes { .. }) {
            self.latest_change_indexes
                .insert(path.clone(), self.changes.len());
        }
        self.changes.push(PathChange { path, effect });
    }

    /// Returns the relative paths below the real directory `root`, each directory before its
    /// entries. A large tree is truncated to leave budget for the rest of the command.
    pub(crate) fn list_tree(&self, root: &Path) -> Vec<(String, PathKind)> {
        const MAX_ENTRIES: usize = 1_000;
        let mut entries = list_directory(root, &self.budget);
        let mut next_index = 0;
        while let Some((path, kind)) = entries.get(next_index).cloned() {
            if entries.len() > MAX_ENTRIES {
                self.budget.record_exceeded_limit(AnalysisLimit::Entries);
                entries.truncate(MAX_ENTRIES);
                break;
            }
            if kind == PathKind::Directory && !is_skipped_directory(&path) {
                let children = list_directory(&root.join(&path), &self.budget).into_iter();
                entries.extend(children.map(|(name, kind)| (format!("{path}/{name}"), kind)));
            }
            next_index += 1;
        }
        entries
    }

    /// Returns the latest effect of the command on `path`.
    pub(crate) fn get_effect(&self, path: &Path) -> Option<&PathEffect> {
        Some(&self.changes[*self.latest_change_indexes.get(path)?].effect)
    }
}

/// Returns the entries of `directory` on disk, sorted by name.
pub(super) fn list_directory(directory: &Path, budget: &AnalysisBudget) -> Vec<(String, PathKind)> {
    /// The cost of opening a directory, in entries.
    const OPEN_COST: usize = 8;
    if !budget.try_consume(AnalysisLimit::Entries, OPEN_COST) {
        return Vec::new();
    }
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut listing: Vec<(String, PathKind)> = entries
        .take_while(|_| budget.try_consume(AnalysisLimit::Entries, 1))
        .filter_map(|entry| {
            Some((
                entry.file_name().into_string().ok()?,
                entry.file_type().ok()?.into(),
            ))
        })
        .collect();
    listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    listing
}

pub(super) fn is_empty_directory(path: &Path) -> bool {
    path.read_dir()
        .is_ok_and(|mut entries| entries.next().is_none())
}

/// Returns `true` if a walk skips the content of `directory`, which would exhaust the entry limit
/// before the project's own files are reached.
pub(super) fn is_skipped_directory(directory: &str) -> bool {
    matches!(get_file_name(directory), ".git" | "node_modules")
}

/// Returns the last component of the shell path `path`.
pub(super) fn get_file_name(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    trimmed.rsplit_once('/').map_or(trimmed, |(_, name)| name)
}
