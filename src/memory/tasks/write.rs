//! The operations that change tasks. Each is one step of the undo history.

use std::collections::BTreeSet;
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::edit::push_unique;
use super::transaction::TaskTransaction;
use super::{
    Assignment, AssignmentHistory, Task, TaskEdit, TaskRef, TaskStatus, TaskStore, TaskView,
};
use crate::memory::records::{self, AccessMode, RecordKind, RecordSet, Transaction, UndoStep};
use crate::project::APPROVALS_FILE;
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::text;

/// A task after a change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskChangeResult {
    #[serde(flatten)]
    pub view: TaskView,
    /// The task that returned to todo because this task was started.
    pub displaced: Option<TaskRef>,
    pub warnings: Vec<String>,
}

impl TaskStore<'_> {
    pub fn add_task(&self, edit: TaskEdit) -> Result<TaskChangeResult> {
        self.modify_task(|transaction| Ok(("add", transaction.add_task(&edit)?)))
    }

    /// Adds one task for each of `edits`, atomically.
    pub(crate) fn add_tasks(&self, edits: Vec<TaskEdit>) -> Result<Vec<TaskView>> {
        let starts = edits
            .iter()
            .filter(|edit| edit.status == Some(TaskStatus::InProgress));
        ensure!(
            starts.count() <= 1,
            "only one task can be in progress at a time"
        );
        let added = self.run_transaction(|transaction| {
            let added = edits
                .iter()
                .map(|edit| transaction.add_task(edit))
                .collect::<Result<Vec<_>>>()?;
            Ok((describe_step("add", &added), added))
        })?;
        self.load_views(&added)
    }

    /// Applies `edit` to a task. A change of status starts, pauses or finishes it.
    pub(crate) fn edit_task(&self, reference: &str, edit: &TaskEdit) -> Result<TaskChangeResult> {
        self.modify_task(|transaction| transaction.edit_task(reference, edit))
    }

    /// Runs `operation` in a transaction. `operation` returns a verb for the undo description, and
    /// the task.
    pub(super) fn modify_task(
        &self,
        operation: impl FnOnce(&mut TaskTransaction) -> Result<(&'static str, TaskRef)>,
    ) -> Result<TaskChangeResult> {
        let (task, displaced, warnings) = self.run_transaction(|transaction| {
            let (verb, task) = operation(transaction)?;
            let description = describe_step(verb, slice::from_ref(&task));
            let displaced = transaction.displaced.take();
            let warnings = std::mem::take(&mut transaction.warnings);
            Ok((description, (task, displaced, warnings)))
        })?;
        let view = self.load_views(&[task])?.remove(0);
        Ok(TaskChangeResult {
            view,
            displaced,
            warnings,
        })
    }

    /// Assigns the task to the actor, whose previous task returns to todo.
    pub fn start_task(&self, reference: &str, take_over: bool) -> Result<TaskChangeResult> {
        let status = Some(TaskStatus::InProgress);
        self.edit_task(
            reference,
            &TaskEdit {
                status,
                take_over,
                ..TaskEdit::default()
            },
        )
    }

    /// Finishes the task `reference`, or the actor's current task if it is `None`. `edit` contains
    /// the report, and may set the status to review instead.
    pub fn finish_task(
        &self,
        reference: Option<&str>,
        mut edit: TaskEdit,
    ) -> Result<TaskChangeResult> {
        edit.status.get_or_insert(TaskStatus::Done);
        match reference {
            Some(reference) => self.edit_task(reference, &edit),
            None => {
                let session = self.actor.resolve_current_session(self.project)?.session;
                let assignment = ActiveAssignments::load(self.project)?
                    .find_by_assignee(session.as_ref())
                    .cloned();
                let assignment =
                    assignment.context("you have no task in progress; give the task's id")?;
                self.edit_task(&assignment.task, &edit)
            }
        }
    }

    /// Deletes a task. If unfinished tasks depend on it, `force` is required.
    pub(crate) fn delete_task(&self, reference: &str, force: bool) -> Result<TaskRef> {
        self.run_transaction(|transaction| {
            let deleted = transaction.delete_task(reference, force)?;
            Ok((describe_step("delete", slice::from_ref(&deleted)), deleted))
        })
    }

    /// Moves each done task to the archive of the month (UTC) in which it was finished, and each
    /// manually reopened task out of the archive. Returns the moved tasks.
    pub(crate) fn archive_done_tasks(&self) -> Result<Vec<TaskRef>> {
        self.run_transaction(|transaction| {
            let mut moved = Vec::new();
            let records = transaction.record_set.records().iter();
            for record in records.filter(|record| record.is_done() != record.archived) {
                let mut document = transaction.open_task(&record.id)?;
                let month = record
                    .get_completion_time()
                    .unwrap_or(self.now)
                    .format("%Y-%m")
                    .to_string();
                document.set_archive_month(record.is_done().then_some(&month));
                transaction
                    .record_transaction
                    .save_record(&mut document, transaction.record_set)?;
                moved.push(record.to_task_ref());
            }
            Ok((describe_step("archive", &moved), moved))
        })
    }

    /// Records that the external `event` has occurred. Returns the tasks that waited for it.
    pub(crate) fn resolve_event(&self, event: &str) -> Result<Vec<TaskView>> {
        let normalize = |name: &str| text::to_single_line(name).to_lowercase();
        let is_event = |name: &String| normalize(name) == normalize(event);
        let released = self.run_transaction(|transaction| {
            let records = transaction.record_set.records();
            let mut released = Vec::new();
            for record in records
                .iter()
                .filter(|record| record.waits_for.iter().any(is_event))
            {
                let mut document = transaction.open_task(&record.id)?;
                let task = &mut document.record.fields;
                for name in task.waits_for.extract_if(.., |name| is_event(name)) {
                    push_unique(&mut task.resolved_events, name);
                }
                released.push(transaction.save_task(document)?);
            }
            if released.is_empty() {
                let awaited = records.iter().flat_map(|record| &record.waits_for);
                let awaited = Vec::from_iter(BTreeSet::from_iter(awaited));
                match &awaited[..] {
                    [] => bail!("no task waits for an event"),
                    _ => bail!(
                        "no task waits for `{event}`; the events are {}",
                        text::format_list(&awaited, 10)
                    ),
                }
            }
            Ok((format!("resolve event \"{event}\""), released))
        })?;
        self.load_views(&released)
    }

    /// Reverses any step of the undo history, and restores the assignments of the tasks that the
    /// step started or stopped.
    pub(crate) fn undo_step(&self, number: Option<u64>) -> Result<UndoStep> {
        let step = records::undo_step(self.project, number, |step| self.ensure_may_undo(step))?;
        let record_set = RecordSet::<Task>::load_unarchived(self.project, AccessMode::ReadWrite)?;
        let history = AssignmentHistory::load(self.project)?;
        let in_progress = || {
            record_set
                .records()
                .iter()
                .filter(|task| task.status == TaskStatus::InProgress)
        };
        ActiveAssignments::update(self.project, |active| {
            active.end_assignments(self.now, |assignment| {
                // A deleted file can be matched only by name, and a hand-written file may have any
                // name.
                let name = format!("/{}.md", assignment.task);
                let task = record_set.get(&assignment.task);
                let is_task_file = |path: &String| {
                    path.ends_with(&name) || task.is_some_and(|record| record.path == *path)
                };
                let is_modified = step.files.iter().any(is_task_file);
                is_modified
                    && assignment.is_in_work_tree(self.project)
                    && !in_progress().any(|record| record.id == assignment.task)
            });
            for task in in_progress().filter(|task| step.files.contains(&task.path)) {
                if let Some(last) = history.iter_by_task(&task.id).next_back()
                    && active
                        .find_by_task(&task.id)
                        .or(active.find_by_assignee(last.session.as_ref()))
                        .is_none()
                {
                    active.start_assignment(Assignment {
                        from: self.now,
                        until: None,
                        ..last.clone()
                    });
                }
            }
            Ok(())
        })?;
        Ok(step)
    }

    /// Fails if a session tries to undo a step that changed the rules. All writers share one
    /// history, and only the user may weaken the rules.
    fn ensure_may_undo(&self, step: &UndoStep) -> Result<()> {
        let project = self.project;
        let is_rule_file = |path: &String| {
            let file = project.root().join(path);
            path == APPROVALS_FILE
                || file == project.get_config_file()
                || Some(&*file) == project.phase_file()
        };
        ensure!(
            self.actor.session.is_none() || !step.files.iter().any(is_rule_file),
            "step {} ({}) changed the phase file, the config or an approval, so only the user can \
             reverse it, in their own terminal; `vibe-hooks undo --history` lists the other steps",
            step.number,
            step.description
        );
        Ok(())
    }

    /// Runs `operation`, which returns the step's description and a result, and commits what it
    /// staged.
    fn run_transaction<R>(
        &self,
        operation: impl FnOnce(&mut TaskTransaction) -> Result<(String, R)>,
    ) -> Result<R> {
        let record_transaction = Transaction::begin(self.project)?;
        let record_set = self.load_all()?;
        ActiveAssignments::update(self.project, |assignments| {
            let mut transaction =
                TaskTransaction::new(self, record_transaction, &record_set, assignments)?;
            let (description, result) = operation(&mut transaction)?;
            transaction
                .record_transaction
                .commit(&description, self.now)?;
            Ok(result)
        })
    }

    fn load_views(&self, tasks: &[TaskRef]) -> Result<Vec<TaskView>> {
        let record_set = self.load_covering(tasks.iter().map(|task| task.id.as_str()))?;
        let graph = self.build_graph(&record_set);
        let assignments = ActiveAssignments::load(self.project)?;
        let views = tasks
            .iter()
            .map(|task| TaskView::from_id(&graph, &task.id, &assignments));
        let mut views = views.collect::<Result<Vec<_>>>()?;
        self.refresh_record_usage(views.iter_mut().map(|view| &mut view.task));
        Ok(views)
    }
}

fn describe_step(verb: &str, tasks: &[TaskRef]) -> String {
    match tasks {
        [task] => records::describe_step(verb, Task::NOUN, &task.id, &task.title),
        _ => format!("{verb} {}", text::format_count(tasks.len(), "task")),
    }
}
