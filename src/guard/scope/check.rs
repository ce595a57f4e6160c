//! Evaluates changes that have already been made, for git hooks, CI and agents without hooks.
//!
//! A file is evaluated against both the current rules and the rules of the base commit, so that the
//! changes cannot unlock themselves.

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{ActiveOverrides, PathLock, Scope, is_phase_subdirectory, weakening};
use crate::claude::{ConfigDirectory, SessionId};
use crate::git::{Checkout, CommitId};
use crate::phase::{MAX_BYTES, Phase};
use crate::project::{DATA_DIRECTORY, PHASE_DIRECTORIES, PHASE_FILE, Project};
use crate::util::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeSource<'a> {
    /// Everything that is not committed, untracked files included.
    WorkTree,
    Staged,
    Range(&'a str),
}

pub(crate) struct ScopeCheck<'a> {
    pub config_directory: &'a ConfigDirectory,
    pub checkout: &'a Checkout,
    pub changes: ChangeSource<'a>,
    /// The user accepts any weakening, so only the current rules apply.
    pub accepts_weakening: bool,
    pub session: Option<&'a SessionId>,
    pub now: SystemTime,
}

/// The result of a [`ScopeCheck`]. Paths are relative to the root of the work tree.
#[derive(Debug, Default, Serialize)]
pub(crate) struct ScopeCheckReport {
    #[serde(rename = "changed")]
    pub changed_file_count: usize,
    #[serde(rename = "locked")]
    pub violations: Vec<PathLock>,
    #[serde(rename = "loosened")]
    pub weakenings: Vec<RuleWeakening>,
}

#[derive(Debug, Serialize)]
pub(crate) struct RuleWeakening {
    pub path: String,
    #[serde(rename = "how")]
    pub description: String,
}

/// The changed paths, and the two versions that they differ between.
struct ChangeSet {
    paths: Vec<String>,
    /// `None` if the changes start from an empty repository.
    start_commit: Option<CommitId>,
    /// A commit, `""` for the index, or `None` for the work tree.
    end_revision: Option<String>,
}

/// The commit from which the changes start.
#[derive(Default)]
struct BaseCommit {
    commit: CommitId,
    files: Vec<String>,
}

impl ScopeCheck<'_> {
    pub(crate) fn evaluate_changes(&self) -> Result<ScopeCheckReport> {
        let checkout = self.checkout;
        let changes = self.list_changes()?;
        let base = match changes.start_commit {
            Some(commit) => BaseCommit {
                files: checkout.list_files_in_commit(&commit)?,
                commit,
            },
            None => BaseCommit::default(),
        };
        let end = changes.end_revision;

        let mut report = ScopeCheckReport {
            changed_file_count: changes.paths.len(),
            ..ScopeCheckReport::default()
        };
        let mut current_scopes = FxHashMap::default();
        let mut base_scopes = FxHashMap::default();
        let mut owners: FxHashMap<&str, Option<Project>> = FxHashMap::default();
        for path in &changes.paths {
            let file = checkout.root.join(path);
            let directory = path.rsplit_once('/').map_or("", |parts| parts.0);
            let owner = owners.entry(directory).or_insert_with(|| {
                Project::find_containing_resolved(
                    self.config_directory,
                    &checkout.root.join(directory),
                )
            });
            let find_lock = |scope: &Scope| {
                let relative_path = scope.project.to_relative_path(&file)?;
                scope.find_lock_with_existence(&relative_path, &|| base.contains_file(path))
            };
            let mut lock = None;
            if let Some(project) = owner {
                if !current_scopes.contains_key(project.root()) {
                    let scope = Scope::load(project, self.session, self.now)?;
                    current_scopes.insert(project.root().to_owned(), scope);
                }
                lock = find_lock(&current_scopes[project.root()]);
            }
            if !self.accepts_weakening
                && let Some(root) = base.find_project_root(path)
            {
                if !base_scopes.contains_key(root) {
                    base_scopes.insert(root, self.load_base_scope(&base, root)?);
                }
                lock = lock.or_else(|| find_lock(&base_scopes[root]));
                let scope = &base_scopes[root];
                if let Some(description) = self.find_weakening(scope, &base, path, end.as_deref()) {
                    let path = path.clone();
                    report.weakenings.push(RuleWeakening { path, description });
                }
            }
            if let Some(lock) = lock {
                let path = path.clone();
                report.violations.push(PathLock { path, ..lock });
            }
        }
        Ok(report)
    }

    fn list_changes(&self) -> Result<ChangeSet> {
        let checkout = self.checkout;
        Ok(match self.changes {
            ChangeSource::WorkTree => ChangeSet {
                paths: self.list_uncommitted_paths()?,
                start_commit: checkout.resolve_commit("HEAD"),
                end_revision: None,
            },
            ChangeSource::Staged => ChangeSet {
                paths: checkout.list_staged_files()?,
                start_commit: checkout.resolve_commit("HEAD"),
                end_revision: Some(String::new()),
            },
            ChangeSource::Range(range) => {
                let (start_commit, end_commit) = checkout.resolve_range(range)?;
                ChangeSet {
                    paths: checkout.list_files_changed_in_range(range)?,
                    start_commit,
                    end_revision: Some(end_commit.into()),
                }
            }
        })
    }

    fn list_uncommitted_paths(&self) -> Result<Vec<String>> {
        let is_project = |path: &str| {
            let directory = self.checkout.root.join(path);
            Project::find_containing_resolved(self.config_directory, &directory)
                .is_some_and(|project| project.root() == directory)
        };
        let mut paths = Vec::new();
        for entry in self.checkout.get_status()? {
            // Git lists an untracked repository as a directory, which may have its own rules.
            if !(entry.path.ends_with('/') && is_project(&entry.path)) {
                paths.push(entry.path.trim_end_matches('/').to_owned());
            }
        }
        Ok(paths)
    }

    /// Returns the rules that the project at the path prefix `root` had in the commit `base`.
    fn load_base_scope(&self, base: &BaseCommit, root: &str) -> Result<Scope> {
        let project = Project::from_root(
            self.config_directory,
            self.checkout.root.join(root).components().as_path(),
        );
        let mut scope = Scope::new(&project, &Phase::default());
        if let Some(file) = base.find_phase_file(root) {
            let text = self
                .checkout
                .read_file_at_revision(&base.commit, &file)
                .unwrap_or_default();
            let source = format!("{file} of commit {}", &base.commit[..8]);
            let phase = Phase::parse(&text).with_context(|| {
                format!("cannot read {source}; --accept-loosening leaves it out")
            })?;
            scope = scope.with_entries(&phase.entries, &source);
        }
        Ok(scope.with_overrides(ActiveOverrides::load(&project, self.session, self.now)?))
    }

    fn find_weakening(
        &self,
        scope: &Scope,
        base: &BaseCommit,
        path: &str,
        end: Option<&str>,
    ) -> Option<String> {
        let project = &scope.project;
        let file = self.checkout.root.join(path);
        if !weakening::is_rule_file(project, &file) {
            return None;
        }
        let old_text = if base.contains_file(path) {
            self.checkout.read_file_at_revision(&base.commit, path)
        } else {
            None
        };
        let new_text = match end {
            Some(end) => self.checkout.read_file_at_revision(end, path),
            None => files::read_text(&file, MAX_BYTES).unwrap_or_default(),
        };
        weakening::find_weakening(project, &file, old_text.as_deref(), new_text.as_deref())
    }
}

impl BaseCommit {
    fn contains_file(&self, path: &str) -> bool {
        self.files
            .binary_search_by(|file| file.as_str().cmp(path))
            .is_ok()
    }

    fn find_phase_file(&self, root: &str) -> Option<String> {
        let get_separator = |directory: &str| if directory.is_empty() { "" } else { "/" };
        let candidates = PHASE_DIRECTORIES
            .map(|directory| format!("{root}{directory}{}{PHASE_FILE}", get_separator(directory)));
        candidates
            .into_iter()
            .find(|candidate| self.contains_file(candidate))
    }

    /// Returns the root of the project that contained `path`. It is empty or ends with `/`.
    fn find_project_root<'p>(&self, path: &'p str) -> Option<&'p str> {
        let has_data = |root: &str| {
            let prefix = format!("{root}{DATA_DIRECTORY}/");
            let first = self
                .files
                .get(self.files.partition_point(|file| *file < prefix));
            first.is_some_and(|file| file.starts_with(&prefix))
        };

        let mut roots = path
            .rmatch_indices('/')
            .map(|(offset, _)| &path[..=offset])
            .chain([""]);
        roots.find(|root| {
            has_data(root)
                || !is_phase_subdirectory(Path::new(root)) && self.find_phase_file(root).is_some()
        })
    }
}
