//! Collects one child's changes from git, and its statements from its notes and its report.

use anyhow::{Result, ensure};

use super::conflicts::{InterfaceChanges, Statement, is_source};
use super::model::{open_worktree_project, require_checkout};
use super::record_sync::ModifiedFiles;
use super::status::{TaskCache, load_child_task};
use super::{ChildStatus, Split, SplitChild, claims};
use crate::git::CommitId;
use crate::guard::scope::Scope;
use crate::memory::notes::Note;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet};
use crate::memory::tasks;
use crate::phase::Phase;
use crate::project::Project;
use crate::util::text;

/// Beyond these limits a child's work cannot be compared in full, so it cannot be ready.
const MAX_SOURCES: usize = 5000;
const MAX_STATEMENTS: usize = 1000;

pub(super) struct ChildEvidence {
    pub status: ChildStatus,
    /// The start and end commits of the child's work; `None` if its branch was deleted.
    pub range: Option<(CommitId, CommitId)>,
    pub report: String,
    pub statements: Vec<Statement>,
    pub code: InterfaceChanges,
    /// One message for each reason why the child is not finished.
    pub blockers: Vec<String>,
}

impl ChildEvidence {
    pub(crate) fn collect_from_child(
        origin: &Project,
        split: &Split,
        child: &SplitChild,
    ) -> Result<Self> {
        let checkout = require_checkout(origin)?;
        let tip = checkout.get_branch_tip(&child.branch);
        let range = tip.map(|tip| (split.find_start_commit(checkout, &tip), tip));
        let task_cache = &mut TaskCache::default();
        let status = ChildStatus::from_child(origin, split, child.clone(), task_cache)?;
        let task = load_child_task(origin, split, child, task_cache)?;
        let report = task.as_ref().map_or("", |document| {
            document.body.get_section(tasks::REPORT_SECTION)
        });

        let start = range.as_ref().map_or(&split.base, |range| &range.0);
        let notes = list_child_notes(origin, child, start)?;
        let mut statements = Statement::parse_report(report);
        let mut code = InterfaceChanges::default();
        code.add_declarations(report);
        for note in &notes {
            let text = format!("{}\n{}", note.record.title, note.body.get_intro());
            statements.extend(Statement::parse_note(&text, &note.record.tags));
            code.add_declarations(&text);
        }
        let sources: Vec<_> = status
            .changed_files
            .iter()
            .filter(|path| is_source(path))
            .collect();
        ensure!(
            statements.len() <= MAX_STATEMENTS && sources.len() <= MAX_SOURCES,
            "{} has more than {MAX_STATEMENTS} decisions and assumptions or {MAX_SOURCES} changed \
             source files, which is too much to compare; merge its branch with git",
            child.label
        );
        if let Some((start, tip)) = &range {
            for path in sources {
                let [old, new] = [start, tip].map(|commit| {
                    checkout
                        .read_file_at_revision(commit, path)
                        .unwrap_or_default()
                });
                code.add_file_change(path, &old, &new);
            }
        }
        Ok(Self {
            blockers: list_blockers(origin, split, &status)?,
            report: report.to_owned(),
            status,
            range,
            statements,
            code,
        })
    }

    pub(crate) fn get_label(&self) -> &str {
        &self.status.child.label
    }
}

/// Returns the notes, except superseded ones, written in the child's worktree or linked to its task
/// in the parent's.
fn list_child_notes(
    origin: &Project,
    child: &SplitChild,
    start: &str,
) -> Result<Vec<RecordDocument<Note>>> {
    let mut notes = Vec::new();
    let origin_notes = RecordSet::<Note>::load_unarchived(origin, AccessMode::ReadOnly)?;
    for record in origin_notes
        .records()
        .iter()
        .filter(|note| note.tasks.contains(&child.task_id.to_string()))
    {
        notes.push(RecordDocument::<Note>::open(origin, &record.path)?);
    }
    if let Some(child_project) = open_worktree_project(origin, &child.worktree) {
        let modified_files = ModifiedFiles::compare_with_commit(
            &child_project,
            require_checkout(&child_project)?,
            start,
        )?;
        let listing = RecordSet::<Note>::load_unarchived(&child_project, AccessMode::ReadOnly)?;
        for record in listing
            .records()
            .iter()
            .filter(|note| modified_files.contains_path(&note.path))
        {
            notes.push(RecordDocument::open(&child_project, &record.path)?);
        }
    }
    let records = notes.iter().map(|note| &note.record);
    let records = records.chain(origin_notes.records().iter().map(AsRef::as_ref));
    let superseded: Vec<_> = records
        .flat_map(|record| record.supersedes.clone())
        .collect();
    notes.retain(|note| !superseded.contains(&note.record.id));
    Ok(notes)
}

fn list_blockers(origin: &Project, split: &Split, status: &ChildStatus) -> Result<Vec<String>> {
    let SplitChild {
        label,
        task_id,
        branch,
        ..
    } = &status.child;
    let mut blockers = Vec::new();
    match status.status {
        Some(tasks::TaskStatus::Done) => {}
        Some(other) => blockers.push(format!(
            "{label} has not finished: its task {task_id} has the status {other}"
        )),
        None => blockers.push(format!(
            "{label} has not finished: its task {task_id} is gone"
        )),
    }
    if status.changed_files.is_empty() {
        blockers.push(format!("{label} has committed no change on {branch}"));
    }
    if !status.uncommitted_files.is_empty() {
        let files = text::format_list(&status.uncommitted_files, 5);
        blockers.push(format!("{label} has uncommitted changes to {files}"));
    }
    for name in split.list_open_subsplits(origin, &status.child) {
        blockers.push(format!("{label} has an open split of its own, {name}"));
    }
    let scope = Scope::new(origin, &Phase::default())
        .with_claim(&claims::build_claim(split, &status.child));
    let is_outside = |path: &&String| {
        origin
            .strip_checkout_prefix(path)
            .is_none_or(|relative_path| scope.find_lock(relative_path).is_some())
    };
    let outside: Vec<_> = status.changed_files.iter().filter(is_outside).collect();
    if !outside.is_empty() {
        blockers.push(format!(
            "{label} has changed {} outside its claim; undo that, or the user can widen the claim \
             with `vibe-hooks split claim {label} PATH`",
            text::format_list(&outside, 10)
        ));
    }
    Ok(blockers)
}
