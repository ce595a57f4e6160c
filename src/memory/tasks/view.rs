//! Lists and shows tasks, with their computed properties.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::graph::DependencyGraph;
use super::waits::WaitContext;
use super::{Blocker, Priority, REPORT_SECTION, Task, TaskId, TaskRef, TaskStatus, TaskStore};
use crate::claude::SessionId;
use crate::memory::records::{AccessMode, Record, RecordDocument, RecordSet, WithWarnings};
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::text;

/// A task as it appears in lists.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskView {
    #[serde(flatten, serialize_with = "serialize_flattened")]
    pub task: Arc<Record<Task>>,
    /// `session` or `person`, if the task has an assignee on this machine.
    pub held_by: Option<&'static str>,
    pub session: Option<SessionId>,
    pub blocked_by: Vec<Blocker>,
}

/// A task with its text and its incoming links.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskDetail {
    #[serde(flatten)]
    pub view: TaskView,
    pub description: String,
    pub report: String,
    /// The hand-written sections, as Markdown.
    pub sections: String,
    /// The front matter keys that this version does not recognize.
    pub extra: Map<String, Value>,
    #[serde(rename = "needed_by")]
    pub dependents: Vec<TaskRef>,
    pub related_from: Vec<TaskRef>,
}

/// Which tasks to list. The default is all but the archive.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskFilter {
    pub archived: bool,
    pub status: Vec<TaskStatus>,
    pub priority: Vec<Priority>,
    pub category: Option<String>,
    pub phase: Option<String>,
    pub tag: Option<String>,
    pub assigned_to: Option<String>,
    /// Only those that wait for something, or only those that do not.
    pub blocked: Option<bool>,
}

impl TaskStore<'_> {
    /// Returns the tasks that match `filter`: active tasks first, then todo and backlog by position
    /// and urgency, then done tasks, newest first.
    pub fn list_tasks(&self, filter: &TaskFilter) -> Result<WithWarnings<Vec<TaskView>>> {
        self.list_tasks_in(&self.load_tasks(filter.archived)?, filter)
    }

    /// Returns every task, including the archive, in list order.
    pub(crate) fn list_all(&self) -> Result<WithWarnings<Vec<TaskView>>> {
        self.list_tasks_in(&self.load_all()?, &TaskFilter::default())
    }

    /// Like [`TaskStore::list_tasks`], but `record_set` determines whether the archive is included.
    pub(crate) fn list_tasks_in(
        &self,
        record_set: &RecordSet<Task>,
        filter: &TaskFilter,
    ) -> Result<WithWarnings<Vec<TaskView>>> {
        let assignments = ActiveAssignments::load(self.project)?;
        let mut result: WithWarnings<Vec<TaskView>> =
            self.query_record_set(record_set, |graph| {
                let is_match = |index: &usize| filter.matches_task(&graph.tasks[*index]);
                let mut indices: Vec<_> = (0..graph.tasks.len()).filter(is_match).collect();
                indices.sort_by_cached_key(|index| get_sort_key(&graph.tasks[*index]));
                let views = indices
                    .into_iter()
                    .map(|index| TaskView::new(graph, index, &assignments));
                let matches_blocked_filter =
                    |view: &TaskView| filter.blocked != Some(view.blocked_by.is_empty());
                Ok(views.filter(matches_blocked_filter).collect())
            })?;
        let warning = self.refresh_record_usage(result.value.iter_mut().map(|view| &mut view.task));
        result.warnings.extend(warning);
        Ok(result)
    }

    pub(crate) fn get_detail(&self, reference: &str) -> Result<TaskDetail> {
        self.get_detail_in(&self.load_all()?, reference)
    }

    /// Loads every task, including the archive. This stats each file, so an operation calls it
    /// once.
    pub(crate) fn load_all(&self) -> Result<RecordSet<Task>> {
        RecordSet::load_all(self.project, AccessMode::ReadWrite)
    }

    pub(crate) fn get_detail_in(
        &self,
        record_set: &RecordSet<Task>,
        reference: &str,
    ) -> Result<TaskDetail> {
        let graph = self.build_graph(record_set);
        let record = record_set.find_record(reference)?;
        let index = record_set.find_index(&record.id);
        let find_referrers = |links: fn(&Task) -> &[String]| {
            let is_referrer = |task: &Task| {
                links(task)
                    .iter()
                    .any(|link| record_set.find_index(link) == index)
            };
            let tasks = graph.tasks.iter().filter(|task| is_referrer(task));
            tasks.map(|task| task.to_task_ref()).collect()
        };
        let mut view =
            TaskView::from_id(&graph, &record.id, &ActiveAssignments::load(self.project)?)?;
        // An unreadable ledger must not make a task unreadable. Lists and reports show the warning.
        self.refresh_record_usage([&mut view.task]);
        Ok(TaskDetail {
            dependents: find_referrers(|task| &task.depends_on),
            related_from: find_referrers(|task| &task.related),
            ..self.read_detail(view)?
        })
    }

    /// Returns the result of [`TaskStore::get_detail`] for every task in list order, including the
    /// archive.
    pub(crate) fn list_details(&self) -> Result<WithWarnings<Vec<TaskDetail>>> {
        let assignments = ActiveAssignments::load(self.project)?;
        let mut result = self.query_tasks(true, |graph| {
            let views =
                (0..graph.tasks.len()).map(|index| TaskView::new(graph, index, &assignments));
            let mut details = Vec::from_iter(views)
                .into_par_iter()
                .map(|view| self.read_detail(view))
                .collect::<Result<Vec<_>>>()?;
            let position = |reference: &String| graph.record_set.find_index(reference);
            for task in graph.tasks {
                for index in task.depends_on.iter().filter_map(position) {
                    details[index].dependents.push(task.to_task_ref());
                }
                for index in task.related.iter().filter_map(position) {
                    details[index].related_from.push(task.to_task_ref());
                }
            }
            details.sort_by_cached_key(|detail| get_sort_key(&detail.view.task));
            Ok(details)
        })?;
        let records = result.value.iter_mut().map(|detail| &mut detail.view.task);
        result.warnings.extend(self.refresh_record_usage(records));
        Ok(result)
    }

    /// Reads the text of the task in `view`, and returns its detail without incoming links.
    fn read_detail(&self, view: TaskView) -> Result<TaskDetail> {
        let document = RecordDocument::<Task>::open(self.project, &view.task.path)?;
        Ok(TaskDetail {
            description: document.body.get_intro().to_owned(),
            report: document.body.get_section(REPORT_SECTION).to_owned(),
            sections: document.body.get_sections_except(&[REPORT_SECTION]),
            extra: document.get_extra_keys(),
            dependents: Vec::new(),
            related_from: Vec::new(),
            view,
        })
    }

    pub(super) fn build_graph<'a>(
        &'a self,
        record_set: &'a RecordSet<Task>,
    ) -> DependencyGraph<'a> {
        DependencyGraph::new(record_set, WaitContext::new(self.project, self.now))
    }

    /// Runs `query` on the dependency graph of the tasks, with or without the archive.
    pub(super) fn query_tasks<T>(
        &self,
        include_archive: bool,
        query: impl FnOnce(&DependencyGraph) -> Result<T>,
    ) -> Result<WithWarnings<T>> {
        self.query_record_set(&self.load_tasks(include_archive)?, query)
    }

    /// Loads the tasks. The archive is read only if one of `references` is not an unarchived task's
    /// id.
    pub(super) fn load_covering<'r>(
        &self,
        mut references: impl Iterator<Item = &'r str>,
    ) -> Result<RecordSet<Task>> {
        let unarchived = self.load_tasks(false)?;
        if references.all(|reference| unarchived.get(reference).is_some()) {
            Ok(unarchived)
        } else {
            self.load_all()
        }
    }

    fn load_tasks(&self, include_archive: bool) -> Result<RecordSet<Task>> {
        if include_archive {
            self.load_all()
        } else {
            RecordSet::load_unarchived(self.project, AccessMode::ReadWrite)
        }
    }

    pub(super) fn query_record_set<T>(
        &self,
        record_set: &RecordSet<Task>,
        query: impl FnOnce(&DependencyGraph) -> Result<T>,
    ) -> Result<WithWarnings<T>> {
        let graph = self.build_graph(record_set);
        let mut warnings = record_set.list_warnings();

        let mut dangling: Vec<_> = graph.list_unresolved_references().collect();
        if record_set.excludes_archive() && !dangling.is_empty() {
            let all_tasks = self.load_all()?;
            dangling.retain(|(_, reference)| all_tasks.find_index(reference).is_none());
        }
        warnings.extend(dangling.iter().map(|(task, reference)| {
            let id = &task.id;
            let reference = text::to_single_line(reference);
            format!(
                "task {id} refers to `{reference}`, which names no single task and blocks nothing"
            )
        }));
        warnings.extend(graph.find_cycles().iter().map(|ids| {
            format!(
                "a dependency cycle keeps {} from ever being ready",
                text::format_list(ids, 10)
            )
        }));
        let reopened = graph
            .tasks
            .iter()
            .filter(|task| task.archived && !task.is_done());
        warnings.extend(reopened.map(|task| {
            format!(
                "{} is archived but not done; `vibe-hooks task archive` moves it back",
                task.path
            )
        }));
        let value = query(&graph)?;
        Ok(WithWarnings { value, warnings })
    }
}

impl TaskView {
    pub(super) fn new(
        graph: &DependencyGraph,
        index: usize,
        assignments: &ActiveAssignments,
    ) -> Self {
        let record = graph.tasks[index].clone();
        let assignment = assignments.find_by_task(&record.id);
        let assignment = assignment.filter(|assignment| {
            record.status == TaskStatus::InProgress
                || assignment.is_in_other_work_tree(graph.wait_context.project)
        });
        Self {
            task: record,
            held_by: assignment
                .map(|assignment| assignment.session.as_ref().map_or("person", |_| "session")),
            session: assignment.and_then(|assignment| assignment.session.clone()),
            blocked_by: graph.list_blockers(index),
        }
    }

    pub(super) fn from_id(
        graph: &DependencyGraph,
        id: &TaskId,
        assignments: &ActiveAssignments,
    ) -> Result<Self> {
        let index = graph.record_set.find_index(id);
        Ok(Self::new(
            graph,
            index.with_context(|| format!("task {id} no longer exists"))?,
            assignments,
        ))
    }
}

/// Serializes the task's fields at the same level as its record's. `Record` nests them, as the
/// cache's format requires.
fn serialize_flattened<S: Serializer>(
    record: &Record<Task>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct FlatRecord<'a> {
        #[serde(flatten)]
        fields: &'a Task,
        path: &'a str,
        archived: bool,
        revision: &'a str,
    }
    let flat = FlatRecord {
        fields: &record.fields,
        path: &record.path,
        archived: record.archived,
        revision: &record.revision,
    };
    flat.serialize(serializer)
}

impl TaskFilter {
    fn matches_task(&self, task: &Task) -> bool {
        let contains = |expected: &Option<String>, values: &[String]| {
            let expected = expected.as_ref().map(|text| text.trim().to_lowercase());
            expected
                .is_none_or(|expected| values.iter().any(|value| value.to_lowercase() == expected))
        };
        (self.status.is_empty() || self.status.contains(&task.status))
            && (self.priority.is_empty() || self.priority.contains(&task.priority))
            && contains(&self.category, task.category.as_slice())
            && contains(&self.assigned_to, task.assigned_to.as_slice())
            && contains(&self.tag, &task.tags)
            && self
                .phase
                .as_ref()
                .is_none_or(|phase| task.is_in_phase(phase))
    }
}

pub(super) fn get_sort_key(task: &Task) -> impl Ord + use<> {
    let column = match task.status {
        TaskStatus::InProgress => 0,
        TaskStatus::Review => 1,
        TaskStatus::Todo => 2,
        TaskStatus::Backlog => 3,
        TaskStatus::Done => 4,
    };
    let position = task.position.unwrap_or(0);
    (
        column,
        Reverse(task.get_completion_time()),
        position,
        task.get_urgency_key(),
        task.created_at,
    )
}
