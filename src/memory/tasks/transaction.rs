//! The rules for modifying a task: the effects of starting, pausing, finishing and deleting it.

use std::cell::OnceCell;

use anyhow::{Result, bail, ensure};

use super::edit::push_unique;
use super::waits::WaitContext;
use super::{
    Actor, Assignment, CONSENT_EVENT, Task, TaskEdit, TaskId, TaskRef, TaskStatus, TaskStore,
    ensure_no_cycle, is_consent,
};
use crate::git::stats;
use crate::memory::notes::Note;
use crate::memory::records::{AccessMode, RecordDocument, RecordSet, Transaction};
use crate::sessions::registry::ClientStatus;
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::text;

/// A transaction in progress, which locks the work tree's tasks and the assignments.
pub(super) struct TaskTransaction<'a> {
    pub record_transaction: Transaction<'a>,
    pub record_set: &'a RecordSet<Task>,
    pub displaced: Option<TaskRef>,
    pub warnings: Vec<String>,
    tasks: &'a TaskStore<'a>,
    actor: Actor,
    assignments: &'a mut ActiveAssignments,
    wait_context: WaitContext<'a>,
    user_name: OnceCell<Option<String>>,
}

impl<'a> TaskTransaction<'a> {
    pub(crate) fn new(
        tasks: &'a TaskStore<'a>,
        record_transaction: Transaction<'a>,
        record_set: &'a RecordSet<Task>,
        assignments: &'a mut ActiveAssignments,
    ) -> Result<Self> {
        Ok(Self {
            record_transaction,
            record_set,
            displaced: None,
            warnings: Vec::new(),
            tasks,
            actor: tasks.actor.resolve_current_session(tasks.project)?,
            assignments,
            wait_context: WaitContext::new(tasks.project, tasks.now),
            user_name: OnceCell::new(),
        })
    }

    pub(crate) fn add_task(&mut self, edit: &TaskEdit) -> Result<TaskRef> {
        let is_deferred =
            edit.status == Some(TaskStatus::Backlog) || edit.waits_for_phase.is_some();
        let current_phase = self.get_current_phase();
        let mut document = RecordDocument::new(Task {
            id: TaskId::new(self.record_set.generate_id()),
            phase: if is_deferred { None } else { current_phase },
            created_by: self.get_user_name(),
            created_at: Some(self.tasks.get_timestamp()),
            ..Task::default()
        });
        edit.apply_to(self.tasks.project, &mut document, self.record_set)?;
        self.resolve_note_references(&mut document.record, &[])?;
        if let Some(status) = edit.status {
            self.set_status(&mut document.record, status, false)?;
        }
        self.save_task(document)
    }

    /// Applies `edit` to the task `reference`. Returns a verb for the operation, and the task.
    pub(crate) fn edit_task(
        &mut self,
        reference: &str,
        edit: &TaskEdit,
    ) -> Result<(&'static str, TaskRef)> {
        let mut document = self.open_task(reference)?;
        let before = document.record.clone();
        let body = document.body.clone();
        before.ensure_revision(edit.revision.as_deref())?;
        edit.apply_to(self.tasks.project, &mut document, self.record_set)?;
        let task = &mut document.record.fields;
        let needs_consent = |task: &Task| task.waits_for.iter().any(|event| is_consent(event));
        ensure!(
            self.actor.session.is_none() || needs_consent(task) || !needs_consent(&before),
            "that is the user's to give; once they have, run `vibe-hooks task resolve {CONSENT_EVENT}`"
        );
        self.resolve_note_references(task, &before.notes)?;
        for dependency in task
            .depends_on
            .iter()
            .filter(|dependency| !before.depends_on.contains(dependency))
        {
            ensure_no_cycle(self.record_set, &task.id, dependency)?;
        }
        if let Some(status) = edit.status {
            self.set_status(task, status, edit.take_over)?;
        }
        let verb = match task.status {
            status if status == before.status => "edit",
            TaskStatus::InProgress => "start",
            TaskStatus::Done => "finish",
            _ => "move",
        };
        if document.record == before && document.body == body {
            return Ok((verb, before.to_task_ref()));
        }
        Ok((verb, self.save_task(document)?))
    }

    /// Deletes the task `reference` and the links to it.
    pub(crate) fn delete_task(&mut self, reference: &str, force: bool) -> Result<TaskRef> {
        let document = self.open_task(reference)?;
        let record_set = self.record_set;
        let task = &document.record;
        let index = record_set.find_index(&task.id);
        let is_target = |reference: &String| record_set.find_index(reference) == index;
        let others = || {
            record_set
                .records()
                .iter()
                .filter(|other| other.id != task.id)
        };
        let dependents =
            others().filter(|other| !other.is_done() && other.depends_on.iter().any(is_target));
        let dependent_ids: Vec<_> = dependents.map(|other| &other.id).collect();
        ensure!(
            force || task.is_done() || dependent_ids.is_empty(),
            "task {} is a dependency of {}; use --force to delete it and drop that dependency",
            task.id,
            text::format_list(&dependent_ids, 5)
        );
        for other in
            others().filter(|other| other.depends_on.iter().chain(&other.related).any(is_target))
        {
            let mut other = self.open_task(&other.id)?;
            other.record.depends_on.retain(|link| !is_target(link));
            other.record.related.retain(|link| !is_target(link));
            self.save_task(other)?;
        }
        let notes = RecordSet::<Note>::load_unarchived(self.tasks.project, AccessMode::ReadOnly)?;
        for note in notes
            .records()
            .iter()
            .filter(|note| note.tasks.iter().any(is_target))
        {
            let mut note = RecordDocument::<Note>::open(self.tasks.project, &note.path)?;
            note.record.tasks.retain(|link| !is_target(link));
            self.record_transaction.save_record(&mut note, &notes)?;
        }
        self.record_transaction
            .delete_record(&document, record_set)?;
        self.assignments
            .end_assignments(self.tasks.now, |assignment| assignment.task == task.id);
        Ok(task.to_task_ref())
    }

    pub(crate) fn open_task(&self, reference: &str) -> Result<RecordDocument<Task>> {
        RecordDocument::open(
            self.tasks.project,
            &self.record_set.find_record(reference)?.path,
        )
    }

    /// Stages an edited task. A task that is no longer done is moved out of the archive.
    pub(crate) fn save_task(&mut self, mut document: RecordDocument<Task>) -> Result<TaskRef> {
        document.record.updated_at = Some(self.tasks.get_timestamp());
        if document.record.archived && !document.record.is_done() {
            document.set_archive_month(None);
        }
        self.record_transaction
            .save_record(&mut document, self.record_set)?;
        // Saving redacts the title, and the assignment stores a copy of the title.
        let task = &document.record;
        if let Some(assignment) = self
            .assignments
            .entries
            .iter_mut()
            .find(|assignment| assignment.task == task.id)
        {
            assignment.title.clone_from(&task.title);
        }
        Ok(document.record.to_task_ref())
    }

    /// Resolves each note reference of `task` that is not in `before` to a full id. Fails if one
    /// matches no note.
    fn resolve_note_references(&self, task: &mut Task, before: &[String]) -> Result<()> {
        if task
            .notes
            .iter()
            .any(|reference| !before.contains(reference))
        {
            let notes =
                RecordSet::<Note>::load_unarchived(self.tasks.project, AccessMode::ReadOnly)?;
            for reference in std::mem::take(&mut task.notes) {
                let id = if before.contains(&reference) {
                    reference
                } else {
                    notes.find_record(&reference)?.id.clone()
                };
                push_unique(&mut task.notes, id);
            }
        }
        Ok(())
    }

    fn set_status(&mut self, task: &mut Task, status: TaskStatus, take_over: bool) -> Result<()> {
        let before = std::mem::replace(&mut task.status, status);
        if status != before {
            task.completed_at = task.is_done().then(|| self.tasks.get_timestamp());
        }
        if status >= TaskStatus::InProgress && status != before && task.phase.is_none() {
            task.phase = self.get_current_phase();
        }
        if status == TaskStatus::InProgress {
            return self.assign_task(task, before, take_over);
        }
        let was_assigned = self.assignments.find_by_task(&task.id).is_some();
        if was_assigned {
            let result = self.tasks.record_work_interval(task);
            self.warn_on_error(result, "cannot measure the changes");
            self.assignments
                .end_assignments(self.tasks.now, |assignment| assignment.task == task.id);
        }
        if was_assigned || (status != before && task.is_done()) {
            let result = self.tasks.record_time_and_usage(task);
            self.warn_on_error(result, "cannot measure the tokens");
        }
        Ok(())
    }

    fn assign_task(&mut self, task: &mut Task, before: TaskStatus, take_over: bool) -> Result<()> {
        let Actor {
            session,
            client_pid,
        } = self.actor.clone();
        let assignment = self.assignments.find_by_task(&task.id).cloned();
        let project = self.tasks.project;
        let assignment = assignment.filter(|assignment| {
            before == TaskStatus::InProgress || assignment.is_in_other_work_tree(project)
        });
        let is_running = |pid| {
            ClientStatus::from_pid(&project.get_state_directory(), pid) == ClientStatus::Running
        };
        match &assignment {
            Some(assignment) if assignment.session == session => return Ok(()),
            Some(assignment)
                if !take_over
                    && is_running(assignment.client_pid)
                    && assignment.client_pid != client_pid =>
            {
                bail!(
                    "task {} is in progress in {}, which is still running; use --force to take it over",
                    task.id,
                    assignment.format_assignee()
                )
            }
            _ => {}
        }
        self.pause_previous_task(&task.id)?;
        task.started_at.get_or_insert(self.tasks.get_timestamp());
        task.assigned_to = task.assigned_to.take().or_else(|| self.get_user_name());
        if let Some(session) = &session {
            push_unique(&mut task.sessions, session.to_string());
        }
        if assignment.is_none() {
            let result = self.tasks.record_baseline(&task.id, self.assignments);
            self.warn_on_error(result, "its changes will not be measured");
        }
        self.assignments.start_assignment(Assignment {
            task: task.id.clone(),
            title: task.title.clone(),
            phase: task.phase.clone(),
            session,
            client_pid,
            work_tree: project.root().display().to_string(),
            from: self.tasks.now,
            until: None,
        });
        Ok(())
    }

    /// Moves the task that the actor has in progress back to todo, unless its id is `next`.
    fn pause_previous_task(&mut self, next: &TaskId) -> Result<()> {
        let assignment = self
            .assignments
            .find_by_assignee(self.actor.session.as_ref())
            .filter(|assignment| assignment.task != *next);
        let previous =
            assignment.and_then(|assignment| self.record_set.find_record(&assignment.task).ok());
        if let Some(previous) = previous.filter(|task| task.status == TaskStatus::InProgress) {
            let mut document = self.open_task(&previous.id)?;
            self.set_status(&mut document.record, TaskStatus::Todo, false)?;
            self.displaced = Some(self.save_task(document)?);
        }
        Ok(())
    }

    /// Records a failed `outcome` as a warning: a failed measurement must not block starting or
    /// finishing a task.
    fn warn_on_error(&mut self, outcome: Result<()>, consequence: &str) {
        if let Err(error) = outcome {
            self.warnings.push(format!("{consequence}: {error:#}"));
        }
    }

    fn get_current_phase(&self) -> Option<String> {
        self.wait_context.get_phase().map(text::to_single_line)
    }

    fn get_user_name(&self) -> Option<String> {
        let name = || stats::get_config_value(self.tasks.project.root(), "user.name");
        self.user_name.get_or_init(name).clone()
    }
}
