//! The board's task cards, details and edits.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::card::TaskCard;
use super::fields::{self, RequestFields, SavedRecord};
use super::{Board, merge};
use crate::agents::worker;
use crate::memory::backlinks::{LinkIndex, RecordLinks};
use crate::memory::records::{self, UndoStep, WithWarnings};
use crate::memory::tasks::{
    Actor, MoveRequest, TaskChangeResult, TaskDetail, TaskId, TaskRef, TaskStore,
};
use crate::project::Project;
use crate::sessions::usage;
use crate::util::markdown::to_html;
use crate::util::time::{NaiveDate, to_local_date};

#[derive(Serialize)]
pub(crate) struct CardList {
    tasks: Vec<TaskCard>,
    warnings: Vec<String>,
    today: NaiveDate,
}

/// A task with its text, and three of its values under Vibe Engineering's names as well.
#[derive(Serialize)]
pub(crate) struct TaskResponse {
    #[serde(flatten)]
    detail: TaskDetail,
    details: String,
    target_date: Option<NaiveDate>,
    tokens_used: Option<u64>,
}

/// A task with its rendered text, its links and its commits' subjects.
#[derive(Serialize)]
pub(crate) struct RenderedTask {
    #[serde(flatten)]
    task: TaskResponse,
    html: TaskHtml,
    #[serde(flatten)]
    links: RecordLinks,
    commit_log: Vec<CommitSubject>,
}

#[derive(Serialize)]
struct TaskHtml {
    description: String,
    report: String,
    sections: String,
}

#[derive(Serialize)]
struct CommitSubject {
    id: String,
    /// `None` if the repository does not have the commit.
    subject: Option<String>,
}

/// The response to an edit or a move.
#[derive(Serialize)]
pub(crate) struct ChangedTask<T> {
    #[serde(flatten)]
    task: T,
    displaced: Option<TaskRef>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct BulkCreationResponse {
    #[serde(rename = "created")]
    created_count: usize,
    ids: Vec<TaskId>,
    warnings: Vec<String>,
}

impl Board<'_> {
    /// Returns the task operations. The board acts for the user even if a session started it.
    pub(crate) fn open_tasks(&self) -> TaskStore<'_> {
        TaskStore::new(self.project, Actor::default(), self.now)
            .with_usage_provider(usage::measure_task_usage)
    }

    pub(crate) fn list_cards(&self) -> Result<CardList> {
        let WithWarnings { value, warnings } = self.open_tasks().list_all()?;
        Ok(CardList {
            tasks: value.into_iter().map(TaskCard).collect(),
            warnings,
            today: self.get_today(),
        })
    }

    /// Returns every task with its text. Fails if there are task files and none can be read,
    /// because a plain list cannot distinguish that from an empty board.
    pub(crate) fn list_task_details(&self) -> Result<Vec<TaskResponse>> {
        let WithWarnings { value, warnings } = self.open_tasks().list_details()?;
        match warnings.into_iter().next() {
            Some(warning) if value.is_empty() => Err(std::io::Error::other(warning).into()),
            _ => Ok(value.into_iter().map(TaskResponse::new).collect()),
        }
    }

    pub(crate) fn get_task(&self, id: &str) -> Result<RenderedTask> {
        let record_set = self.open_tasks().load_all()?;
        let detail = self.open_tasks().get_detail_in(&record_set, id)?;
        let links = LinkIndex::load(self.project, &record_set)?;
        Ok(self.render_task_details(vec![detail], &links).remove(0))
    }

    pub(crate) fn add_task(&self, input: RequestFields) -> Result<SavedRecord<RenderedTask>> {
        let (edit, warnings) = fields::to_creation_edit(input)?;
        let added = self.open_tasks().add_task(edit)?;
        let record = self.get_task(&added.view.task.id)?;
        Ok(SavedRecord { record, warnings })
    }

    pub(crate) fn add_tasks(&self, inputs: Vec<RequestFields>) -> Result<BulkCreationResponse> {
        let mut edits = Vec::new();
        let mut warnings = Vec::new();
        for (input, number) in inputs.into_iter().zip(1..) {
            let (edit, task_warnings) =
                fields::to_creation_edit(input).with_context(|| format!("task {number}"))?;
            edits.push(edit);
            warnings.extend(task_warnings);
        }
        warnings.sort();
        warnings.dedup();
        let added = self.open_tasks().add_tasks(edits)?;
        Ok(BulkCreationResponse {
            created_count: added.len(),
            ids: added.iter().map(|view| view.task.id.clone()).collect(),
            warnings,
        })
    }

    pub(crate) fn edit_task(
        &self,
        id: &str,
        input: RequestFields,
    ) -> Result<ChangedTask<RenderedTask>> {
        let write = |edit| self.open_tasks().edit_task(id, &fields::to_edit(edit)?);
        let (mut changed, warnings) = merge::merge_and_save(input, || self.get_task(id), write)?;
        changed.warnings.extend(warnings);
        let task = self.get_task(&changed.view.task.id)?;
        Ok(ChangedTask::new(self.project, task, changed))
    }

    pub(crate) fn move_task(
        &self,
        id: &str,
        request: &MoveRequest,
    ) -> Result<ChangedTask<TaskCard>> {
        let changed = self.open_tasks().move_task(id, request)?;
        let card = TaskCard(changed.view.clone());
        Ok(ChangedTask::new(self.project, card, changed))
    }

    /// Returns the step that an undo without a step number would reverse.
    pub(crate) fn get_latest_change(&self) -> Result<Option<UndoStep>> {
        records::find_latest_change(self.project)
    }

    pub(super) fn get_today(&self) -> NaiveDate {
        to_local_date(self.now)
    }

    /// Returns `details` with the rendered text, the links and the commits' subjects.
    pub(super) fn render_task_details(
        &self,
        details: Vec<TaskDetail>,
        links: &LinkIndex,
    ) -> Vec<RenderedTask> {
        let subjects = self.load_commit_subjects(&details);
        details
            .into_par_iter()
            .map(|detail| RenderedTask::new(detail, links, &subjects))
            .collect()
    }

    /// Returns the commit subjects of `details`, by full commit id. A git failure is ignored, so
    /// that the task is still shown.
    fn load_commit_subjects(&self, details: &[TaskDetail]) -> BTreeMap<String, String> {
        let ids = details.iter().flat_map(|detail| &detail.view.task.commits);
        let ids = Vec::from_iter(ids.map(String::as_str));
        let checkout = self.project.checkout();
        let commits = checkout.and_then(|checkout| checkout.find_commits(&ids).ok());
        let commits = commits.iter().flatten();
        commits
            .map(|commit| (commit.id.to_string(), commit.get_subject().to_owned()))
            .collect()
    }
}

impl RenderedTask {
    fn new(detail: TaskDetail, links: &LinkIndex, subjects: &BTreeMap<String, String>) -> Self {
        let task = &detail.view.task.fields;
        let commit_ids = task.commits.iter();
        Self {
            html: TaskHtml {
                description: to_html(&detail.description),
                report: to_html(&detail.report),
                sections: to_html(&detail.sections),
            },
            links: links.get_links(task),
            commit_log: commit_ids
                .map(|id| CommitSubject::new(id, subjects))
                .collect(),
            task: TaskResponse::new(detail),
        }
    }

    pub(super) fn get_id(&self) -> &TaskId {
        &self.task.detail.view.task.id
    }
}

impl CommitSubject {
    /// Looks up `id`, which may be abbreviated, in `subjects`, which is keyed by full commit id.
    fn new(id: &str, subjects: &BTreeMap<String, String>) -> Self {
        let subject = match subjects.range(id.to_owned()..).next() {
            Some((full_id, subject)) if full_id.starts_with(id) => Some(subject.clone()),
            _ => None,
        };
        Self {
            id: id.to_owned(),
            subject,
        }
    }
}

impl<T> ChangedTask<T> {
    fn new(project: &Project, task: T, result: TaskChangeResult) -> Self {
        let result = worker::warn_if_unmerged(project, result);
        Self {
            task,
            displaced: result.displaced,
            warnings: result.warnings,
        }
    }
}

impl TaskResponse {
    fn new(detail: TaskDetail) -> Self {
        Self {
            details: detail.report.clone(),
            target_date: detail.view.task.due,
            tokens_used: detail.view.task.tokens,
            detail,
        }
    }
}
