//! Views over all of a project's tasks: counts, velocity and the dependency graph.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Board;
use super::card::TaskCard;
use crate::memory::records::WithWarnings;
use crate::memory::tasks::{
    DependencySuggestion, Task, TaskFilter, TaskId, TaskStatus, TaskTotals, TaskView,
};
use crate::util::time::{Days, to_local_date};

const TREND_DAYS: u64 = 30;
const UNATTRIBUTED_KEY: &str = "(none)";

#[derive(Serialize)]
pub(crate) struct GraphView {
    nodes: Vec<TaskCard>,
    edges: Vec<GraphEdge>,
    waves: Vec<Vec<TaskId>>,
    suggestions: Vec<DependencySuggestion>,
    warnings: Vec<String>,
}

/// `to` depends on `from`.
#[derive(Serialize)]
struct GraphEdge {
    from: TaskId,
    to: TaskId,
}

/// The number of tasks in each status.
#[derive(Default, Serialize)]
pub(crate) struct StatusCounts {
    backlog: usize,
    todo: usize,
    in_progress: usize,
    review: usize,
    done: usize,
    total: usize,
}

#[derive(Serialize)]
pub(crate) struct VelocityView {
    daily_trend: Vec<VelocityRow>,
    phases: Vec<VelocityRow>,
    category_breakdown: Vec<VelocityRow>,
    totals: TaskTotals,
    total_tasks: usize,
    total_done: usize,
}

#[derive(Serialize)]
struct VelocityRow {
    key: String,
    #[serde(flatten)]
    totals: TaskTotals,
}

impl Board<'_> {
    pub(crate) fn get_stats(&self) -> Result<StatusCounts> {
        Ok(StatusCounts::new(&self.open_tasks().list_all()?.value))
    }

    /// Returns the unfinished tasks and their dependencies.
    pub(crate) fn get_graph(&self) -> Result<GraphView> {
        let record_set = self.open_tasks().load_all()?;
        let tasks = record_set.records();
        let mut edges = Vec::new();
        for task in tasks.iter().filter(|task| !task.is_done()) {
            let dependencies = task
                .depends_on
                .iter()
                .filter_map(|reference| record_set.find_index(reference));
            edges.extend(dependencies.map(|index| GraphEdge {
                from: tasks[index].id.clone(),
                to: task.id.clone(),
            }));
        }
        let dependency_ids: FxHashSet<_> = edges.iter().map(|edge| &edge.from).collect();
        let WithWarnings {
            value: mut views,
            warnings,
        } = self
            .open_tasks()
            .list_tasks_in(&record_set, &TaskFilter::default())?;
        views.retain(|view| !view.task.is_done() || dependency_ids.contains(&view.task.id));
        let order = self.open_tasks().plan_order(&[])?.value;
        let waves = order.waves.into_iter();
        Ok(GraphView {
            nodes: views.into_iter().map(TaskCard).collect(),
            edges,
            waves: waves
                .map(|wave| wave.into_iter().map(|task| task.id).collect())
                .collect(),
            suggestions: order.suggestions,
            warnings,
        })
    }

    pub(crate) fn get_velocity(&self) -> Result<VelocityView> {
        let views = self.open_tasks().list_all()?.value;
        let mut done = Vec::from_iter(
            views
                .iter()
                .map(|view| &view.task.fields)
                .filter(|task| task.is_done()),
        );
        done.sort_by_key(|task| task.get_completion_time());
        let mut days = BTreeMap::new();
        for days_ago in 0..TREND_DAYS {
            days.insert(self.get_today() - Days::new(days_ago), Vec::new());
        }
        for task in &done {
            let day = task.get_completion_time().map(to_local_date);
            if let Some(tasks) = day.and_then(|date| days.get_mut(&date)) {
                tasks.push(*task);
            }
        }
        Ok(VelocityView {
            daily_trend: days
                .iter()
                .map(|(day, tasks)| build_row(day, tasks))
                .collect(),
            phases: group_rows(&done, |task| task.phase.as_deref()),
            category_breakdown: group_rows(&done, |task| task.category.as_deref()),
            totals: TaskTotals::from_tasks(&done),
            total_tasks: views.len(),
            total_done: done.len(),
        })
    }
}

impl StatusCounts {
    pub(super) fn new(views: &[TaskView]) -> Self {
        let mut counts = Self {
            total: views.len(),
            ..Self::default()
        };
        for view in views {
            match view.task.status {
                TaskStatus::Backlog => counts.backlog += 1,
                TaskStatus::Todo => counts.todo += 1,
                TaskStatus::InProgress => counts.in_progress += 1,
                TaskStatus::Review => counts.review += 1,
                TaskStatus::Done => counts.done += 1,
            }
        }
        counts
    }
}

/// Returns one row for each `name` (case-insensitive), ordered by the first completion time.
fn group_rows(done: &[&Task], name: fn(&Task) -> Option<&str>) -> Vec<VelocityRow> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for task in done {
        groups
            .entry(name(task).map(str::to_lowercase))
            .or_default()
            .push(*task);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|tasks| tasks[0].get_completion_time());
    groups
        .iter()
        .map(|tasks| build_row(name(tasks[0]).unwrap_or(UNATTRIBUTED_KEY), tasks))
        .collect()
}

fn build_row(key: impl ToString, tasks: &[&Task]) -> VelocityRow {
    VelocityRow {
        key: key.to_string(),
        totals: TaskTotals::from_tasks(tasks),
    }
}
