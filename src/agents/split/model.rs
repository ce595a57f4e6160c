//! The stored state of a split. All work trees of a clone share it, and it is never committed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::agents::runner;
use crate::git::{Checkout, CommitId};
use crate::memory::records;
use crate::memory::tasks::TaskId;
use crate::project::Project;
use crate::redact::Redactor;
use crate::util::files::FileLock;
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

const SPLIT_FILE_NAME: &str = "split.json";
/// The maximum length of a name or a label.
const MAX_NAME_BYTES: usize = 40;
/// The label in the names of the branch and the worktree that contain the merged result.
pub(super) const INTEGRATION_LABEL: &str = "integration";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Split {
    pub name: String,
    pub state: SplitState,
    /// The work that was split. In a nested split, it is a part of the intent's goal.
    pub directive: String,
    pub intent: SplitIntent,
    /// Whether the children are instructed to write their tests first.
    pub tdd: bool,
    /// 1 unless it splits the child of another split.
    pub depth: u32,
    pub max_depth: u32,
    pub parent: Option<SplitParent>,
    /// The project's root in the work tree where the split was created.
    #[serde(rename = "tree")]
    pub origin_root: PathBuf,
    /// The branch that the result is merged into. `base` is the commit from which the children
    /// branched.
    pub target: String,
    pub base: CommitId,
    pub created_at: DateTime<Utc>,
    /// The ids of the conflicts that the user has accepted.
    #[serde(rename = "accepted")]
    pub accepted_conflicts: Vec<String>,
    /// The result of the last reunification.
    #[serde(rename = "verdict")]
    pub readiness: Option<MergeReadiness>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<SplitChild>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SplitState {
    #[default]
    Open,
    Merged,
    /// The split was closed with unmerged work.
    Closed,
}

/// The goal and requirements of a split. Nested splits inherit all of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SplitIntent {
    pub goal: String,
    pub criteria: Vec<String>,
    pub constraints: Vec<String>,
    pub out_of_scope: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SplitParent {
    pub split: String,
    pub label: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SplitChild {
    pub label: String,
    pub mission: String,
    #[serde(rename = "task")]
    pub task_id: TaskId,
    pub branch: String,
    pub worktree: PathBuf,
    /// The paths, directories and globs that the child may change, relative to the project's root.
    pub claims: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MergeReadiness {
    #[serde(rename = "ready")]
    pub is_ready: bool,
    #[serde(rename = "at")]
    pub timestamp: DateTime<Utc>,
    /// The tip of the integration branch that was evaluated.
    pub commit: CommitId,
    pub blockers: Vec<String>,
}

impl StoredState for Split {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = false;
}

impl Split {
    /// Returns the readable splits, newest first, and an error message for each unreadable one.
    pub(super) fn load_all(project: &Project) -> (Vec<Self>, Vec<String>) {
        let directories = fs::read_dir(get_splits_directory(project))
            .into_iter()
            .flatten()
            .flatten();
        let (mut splits, errors) = state_file::load_states::<Self>(
            directories.map(|entry| entry.path().join(SPLIT_FILE_NAME)),
        );
        splits.retain(|split| !split.name.is_empty());
        splits.sort_by_key(|split| std::cmp::Reverse(split.created_at));
        (splits, errors)
    }

    /// Returns the split `name`. Without a name, returns the only open split created in this work
    /// tree or, if there is none, in any work tree.
    pub(super) fn find_by_name(project: &Project, name: Option<&str>) -> Result<Self> {
        let (mut splits, errors) = Self::load_all(project);
        // An unreadable split may be the requested one, so its error takes precedence.
        let not_found_error =
            |message: String| anyhow!(errors.into_iter().next().unwrap_or(message));
        if let Some(name) = name {
            splits.retain(|split| split.name.eq_ignore_ascii_case(name.trim()));
            let name = text::to_single_line(name);
            return splits.pop().ok_or_else(|| {
                not_found_error(format!(
                    "there is no split `{name}`; `vibe-hooks split status --all` lists them"
                ))
            });
        }
        splits.retain(|split| split.state == SplitState::Open);
        if splits
            .iter()
            .any(|split| split.origin_root == project.root())
        {
            splits.retain(|split| split.origin_root == project.root());
        }
        let names: Vec<_> = splits.iter().map(|split| &split.name).collect();
        match names.len() {
            0 => Err(not_found_error(
                "no split is open; `vibe-hooks split init` makes one".to_owned(),
            )),
            1 => Ok(splits.remove(0)),
            _ => bail!(
                "name one of the open splits: {}",
                text::format_list(&names, 10)
            ),
        }
    }

    /// Like [`Split::find_by_name`], but also acquires the split's exclusive lock.
    pub(super) fn find_and_lock(project: &Project, name: Option<&str>) -> Result<(Self, FileLock)> {
        runner::ensure_agents_supported(project)?;
        let split = Self::find_by_name(project, name)?;
        let lock = FileLock::acquire(&split.get_directory(project).join("turn.lock"))?;
        Ok((Self::find_by_name(project, Some(&split.name))?, lock))
    }

    /// Acquires the lock that prevents two new splits from choosing the same name.
    pub(super) fn lock_names(project: &Project) -> Result<FileLock> {
        FileLock::acquire(&get_splits_directory(project).with_extension("lock"))
    }

    pub(super) fn save(&self, project: &Project) -> Result<()> {
        state_file::update_state(
            &self.get_directory(project).join(SPLIT_FILE_NAME),
            |stored: &mut Self| {
                stored.clone_from(self);
                Ok(())
            },
        )
    }

    pub(super) fn ensure_open(&self) -> Result<()> {
        let Self { name, state, .. } = self;
        ensure!(
            *state == SplitState::Open,
            "the split {name} is already {state}"
        );
        Ok(())
    }

    /// Returns the names of the open splits nested in `child`.
    pub(super) fn list_open_subsplits(&self, project: &Project, child: &SplitChild) -> Vec<String> {
        let is_child =
            |parent: &SplitParent| parent.split == self.name && parent.label == child.label;
        let splits = Self::load_all(project).0.into_iter();
        let nested_splits = splits.filter(|split| {
            split.state == SplitState::Open && split.parent.as_ref().is_some_and(is_child)
        });
        nested_splits.map(|split| split.name).collect()
    }

    pub(super) fn format_branch_name(&self, label: &str) -> String {
        format!("vibe-split/{}/{label}", self.name)
    }

    pub(super) fn get_worktree_path(&self, checkout: &Checkout, label: &str) -> PathBuf {
        runner::get_worktree_directory(checkout, &format!("{}.{label}", self.name))
    }

    /// Returns the directory of the split's state file and reports.
    pub(super) fn get_directory(&self, project: &Project) -> PathBuf {
        get_splits_directory(project).join(&self.name)
    }

    /// Returns the directory of the merge bases for the tasks and notes of `child`.
    pub(super) fn get_merge_base_directory(
        &self,
        project: &Project,
        child: &SplitChild,
    ) -> PathBuf {
        self.get_directory(project).join("bases").join(&child.label)
    }

    pub(super) fn get_report_path(&self, project: &Project) -> PathBuf {
        self.get_directory(project).join("report.md")
    }

    /// Returns the project in the work tree where the split was created.
    pub(super) fn get_origin_project(&self, project: &Project) -> Project {
        Project::from_root(project.config_directory(), &self.origin_root)
    }

    /// Returns the base commit of a child's work at `tip`. This excludes the commits that the child
    /// merged from the target after the split.
    pub(super) fn find_start_commit(&self, checkout: &Checkout, tip: &CommitId) -> CommitId {
        let range = format!("refs/heads/{}...{tip}", self.target);
        let fork_point = checkout.resolve_range(&range).ok().and_then(|ends| ends.0);
        fork_point
            .filter(|commit| commit != tip)
            .unwrap_or(self.base.clone())
    }
}

/// Returns `project` as checked out in `worktree`, or `None` if the worktree was removed.
pub(super) fn open_worktree_project(project: &Project, worktree: &Path) -> Option<Project> {
    Checkout::from_root(worktree).map(|_| project.locate_in_worktree(worktree))
}

/// Redacts what every split has stored: its definition, its reports and its copies of records.
pub fn redact_splits(project: &Project, redactor: &Redactor) -> Result<()> {
    let (splits, _unreadable) = Split::load_all(project);
    for split in splits {
        let (split, _lock) = Split::find_and_lock(project, Some(&split.name))?;
        records::redact_directory(&split.get_directory(project), redactor)?;
    }
    Ok(())
}

pub(super) fn require_checkout(project: &Project) -> Result<&Checkout> {
    project.checkout().with_context(|| {
        let root = project.root().display();
        format!("{root} is in no git repository, and a split needs one; run `git init`")
    })
}

/// Converts `text` to a branch or directory name. Returns `None` if it contains no word.
pub(super) fn to_slug(text: &str) -> Option<String> {
    let mut slug = text::slugify(text);
    let mut end = slug.floor_char_boundary(MAX_NAME_BYTES);
    let is_at_word_boundary = end == slug.len() || slug[end..].starts_with('-');
    if !is_at_word_boundary {
        end = slug[..end].rfind('-').unwrap_or(end);
    }
    slug.truncate(end);
    (!slug.is_empty()).then_some(slug)
}

/// Iterates over each unordered pair of `items` once.
pub(super) fn iter_pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    let indexed = items.iter().enumerate();
    indexed.flat_map(|(index, first)| items[index + 1..].iter().map(move |second| (first, second)))
}

fn get_splits_directory(project: &Project) -> PathBuf {
    project.get_state_directory().join("splits")
}
