//! Synchronizes tasks and notes between a parent's work tree and a child's.
//!
//! Both have a copy of the child's task, and either may be edited or committed. Git would report a
//! conflict, so the file is excluded from git's merges, and the copies are merged key by key.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::model::require_checkout;
use super::status::{TaskCache, load_child_task};
use super::{Split, SplitChild};
use crate::git::Checkout;
use crate::memory::notes::Note;
use crate::memory::records::{
    AccessMode, Record, RecordDocument, RecordKind, RecordSet, Transaction,
};
use crate::memory::tasks::{self, Actor, Task, TaskEdit, TaskStore};
use crate::project::Project;
use crate::util::time::{DateTime, Utc};
use crate::util::{files, paths, text};

/// Copies to the parent the records that git does not merge: the child's task, and its uncommitted
/// tasks and notes.
pub(super) fn sync_records_to_parent(
    child_project: &Project,
    origin: &Project,
    split: &Split,
    child: &SplitChild,
) -> Result<()> {
    ensure!(
        origin.root().exists(),
        "{}, where its notes belong, is gone",
        origin.root().display()
    );
    let checkout = require_checkout(child_project)?;
    let most_advanced = load_child_task(child_project, split, child, &mut TaskCache::default())?
        .map(|document| document.record);
    let is_started = |record: &Record<Task>| {
        record.status > tasks::TaskStatus::Todo
            && most_advanced
                .as_ref()
                .is_some_and(|advanced| advanced.revision == record.revision)
    };
    let unsaved = ModifiedFiles::compare_with_commit(child_project, checkout, "HEAD")?;
    let mut merger = RecordMerger {
        child_project,
        origin,
        base_directory: split.get_merge_base_directory(origin, child),
        change: Transaction::begin(origin)?,
    };
    let prefer_newer_if_unsaved = |path: &str| {
        unsaved
            .contains_path(path)
            .then_some(MergePreference::Newer)
    };
    merger.stage_records::<Note>(|note| prefer_newer_if_unsaved(&note.path))?;
    merger.stage_records::<Task>(|task| {
        if task.id != child.task_id {
            prefer_newer_if_unsaved(&task.path)
        } else if is_started(task) {
            Some(MergePreference::Child)
        } else {
            Some(MergePreference::Parent)
        }
    })?;
    let description = format!("take over the tasks and notes of {}", child.label);
    merger.change.commit(&description, Utc::now())
}

/// The side whose value is used when both copies have changed a key.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MergePreference {
    Child,
    Parent,
    Newer,
}

/// Merges a child's records into the parent's.
struct RecordMerger<'a> {
    child_project: &'a Project,
    origin: &'a Project,
    /// Contains the merge base of each record: the child's text at creation or at the last sync.
    base_directory: PathBuf,
    change: Transaction<'a>,
}

impl RecordMerger<'_> {
    /// Stages each record for which `get_preference` returns a side.
    fn stage_records<T: RecordKind>(
        &mut self,
        get_preference: impl Fn(&Record<T>) -> Option<MergePreference>,
    ) -> Result<()> {
        let child_records = RecordSet::<T>::load_all(self.child_project, AccessMode::ReadOnly)?;
        if let Some(problem) = child_records.problems.first() {
            bail!("{}", problem.message);
        }
        let parent_records = RecordSet::<T>::load_all(self.origin, AccessMode::ReadOnly)?;
        for record in child_records.records() {
            let Some(preference) = get_preference(record) else {
                continue;
            };
            let child_copy = RecordDocument::<T>::open_with_text(self.child_project, &record.path)?;
            let base_file = get_base_path::<T>(&self.base_directory, record.id());
            let base = fs::read_to_string(&base_file)
                .ok()
                .or_else(|| self.read_committed_text(&record.path));
            // The base is written in the same transaction, so that the record is merged again after
            // an undo.
            self.change.write_file(&base_file, child_copy.1.as_str())?;
            let Some(parent_record) = parent_records.get(record.id()) else {
                // With `Parent`, the parent has deleted a task that the child never started.
                if preference != MergePreference::Parent {
                    self.change.write_file(record.path.as_ref(), child_copy.1)?;
                }
                continue;
            };
            let parent_copy =
                RecordDocument::<T>::open_with_text(self.origin, &parent_record.path)?;
            let ((first, text), (second, _)) = match preference {
                MergePreference::Parent => (parent_copy, child_copy),
                MergePreference::Newer if parent_record.updated_at() > record.updated_at() => {
                    (parent_copy, child_copy)
                }
                _ => (child_copy, parent_copy),
            };
            let path = first.record.path.clone();
            let base = base.and_then(|base_text| RecordDocument::parse(&path, &base_text).ok());
            let text = base.map_or(Ok(text), |base| first.merge_with(&second, &base))?;
            self.change.remove_file(parent_record.path.as_ref())?;
            self.change.write_file(path.as_ref(), text)?;
        }
        Ok(())
    }

    fn read_committed_text(&self, path: &str) -> Option<String> {
        let checkout = self.child_project.checkout()?;
        checkout.read_file_at_revision(
            "HEAD",
            &paths::to_relative_path(&checkout.root, &self.child_project.root().join(path))?,
        )
    }
}

fn get_base_path<T: RecordKind>(directory: &Path, id: &str) -> PathBuf {
    directory.join(format!("{}-{}.md", T::NOUN, text::hash_to_hex(id)))
}

/// Copies the child's task to its worktree with the status todo, and stores that text as the merge
/// base.
pub(super) fn copy_task_to_child(
    origin: &Project,
    child_project: &Project,
    (split, child): (&Split, &SplitChild),
    path: &str,
    now: DateTime<Utc>,
) -> Result<()> {
    let read_task_text =
        |project| RecordDocument::<Task>::open_with_text(project, path).map(|document| document.1);
    files::write_atomic(
        &child_project.root().join(path),
        read_task_text(origin)?.as_bytes(),
    )?;
    let ready = TaskEdit {
        status: Some(tasks::TaskStatus::Todo),
        ..TaskEdit::default()
    };
    TaskStore::new(child_project, Actor::default(), now).edit_task(&child.task_id, &ready)?;
    files::write_private_atomic(
        &get_base_path::<Task>(
            &split.get_merge_base_directory(origin, child),
            &child.task_id,
        ),
        read_task_text(child_project)?.as_bytes(),
    )
}

/// Identifies the files of a project that differ from a commit. Ignored files always count as
/// different.
pub(super) struct ModifiedFiles<'a> {
    project: &'a Project,
    checkout: &'a Checkout,
    unchanged: BTreeSet<String>,
}

impl<'a> ModifiedFiles<'a> {
    pub(crate) fn compare_with_commit(
        project: &'a Project,
        checkout: &'a Checkout,
        commit: &str,
    ) -> Result<Self> {
        let mut unchanged = BTreeSet::from_iter(checkout.list_files_in_commit(commit)?);
        let uncommitted = checkout.get_status()?.into_iter().map(|entry| entry.path);
        for path in uncommitted.chain(checkout.list_differing_files(commit, "HEAD")?) {
            unchanged.remove(&path);
        }
        Ok(Self {
            project,
            checkout,
            unchanged,
        })
    }

    pub(crate) fn contains_path(&self, path: &str) -> bool {
        let path = paths::to_relative_path(&self.checkout.root, &self.project.root().join(path));
        path.is_none_or(|path| !self.unchanged.contains(&path))
    }
}
