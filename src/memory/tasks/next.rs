//! Ranks the ready tasks, and explains each recommendation.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::graph::DependencyGraph;
use super::overlap::PatternIndex;
use super::{Task, TaskStatus, TaskStore, TaskView, conflicts};
use crate::memory::records::WithWarnings;
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskRecommendation {
    #[serde(flatten)]
    pub view: TaskView,
    #[serde(rename = "why")]
    pub reasons: Vec<String>,
}

/// A ready task with its ranking criteria.
pub(super) struct RankedTask {
    pub index: usize,
    unblocked_count: usize,
    /// The highest overlap with a task in progress, in percent, and the index of that task.
    overlap: Option<(u8, usize)>,
}

impl TaskStore<'_> {
    /// Returns the `limit` highest-ranked tasks that are in todo, unblocked and unassigned.
    pub(crate) fn recommend_next(
        &self,
        limit: usize,
    ) -> Result<WithWarnings<Vec<TaskRecommendation>>> {
        let assignments = ActiveAssignments::load(self.project)?;
        self.query_tasks(false, |graph| {
            let ready_indices = list_ready(graph, &assignments);
            let recommend = |candidate: &RankedTask| TaskRecommendation {
                view: TaskView::new(graph, candidate.index, &assignments),
                reasons: list_reasons(graph, candidate),
            };
            Ok(rank_ready(graph, &assignments, ready_indices, limit)
                .iter()
                .map(recommend)
                .collect())
        })
    }
}

pub(super) fn list_ready(graph: &DependencyGraph, assignments: &ActiveAssignments) -> Vec<usize> {
    let is_ready = |index: &usize| {
        let task = &graph.tasks[*index];
        task.status == TaskStatus::Todo
            && graph.dependencies[*index].is_empty()
            && !is_assigned_elsewhere(graph, assignments, task)
            && graph.list_external_blockers(*index).is_empty()
    };
    (0..graph.tasks.len()).filter(is_ready).collect()
}

/// Returns whether `task` was started in another work tree, which its file here may not show.
fn is_assigned_elsewhere(
    graph: &DependencyGraph,
    assignments: &ActiveAssignments,
    task: &Task,
) -> bool {
    assignments
        .find_by_task(&task.id)
        .is_some_and(|assignment| assignment.is_in_other_work_tree(graph.wait_context.project))
}

/// Returns the first `limit` tasks of `ready`, sorted by priority, due date, number of unblocked
/// tasks, least overlap, position and age.
pub(super) fn rank_ready(
    graph: &DependencyGraph,
    assignments: &ActiveAssignments,
    ready: Vec<usize>,
    limit: usize,
) -> Vec<RankedTask> {
    let tasks = graph.tasks;
    let to_candidate = |index| RankedTask {
        index,
        unblocked_count: graph.count_unblocked(index),
        overlap: None,
    };
    let primary_key = |candidate: &RankedTask| {
        (
            tasks[candidate.index].get_urgency_key(),
            Reverse(candidate.unblocked_count),
        )
    };
    let mut ranked: Vec<_> = ready.into_iter().map(to_candidate).collect();
    ranked.sort_by_key(primary_key);
    // Overlap only breaks ties, so it is computed only for tasks that can still be within `limit`.
    if let Some(last) = ranked.get(limit.saturating_sub(1)).map(primary_key) {
        ranked.retain(|candidate| primary_key(candidate) <= last);
    }
    let mut active_files = PatternIndex::default();
    for (index, task) in tasks.iter().enumerate() {
        if task.status == TaskStatus::InProgress || is_assigned_elsewhere(graph, assignments, task)
        {
            active_files.insert(index, &task.files);
        }
    }
    for candidate in &mut ranked {
        let files = &tasks[candidate.index].files;
        let scores =
            active_files
                .find_overlapping_tasks(files)
                .into_iter()
                .map(|(other, shared)| {
                    let score =
                        conflicts::compute_score(&shared, files.len() + tasks[other].files.len());
                    ((score * 100.0).round() as u8, other)
                });
        candidate.overlap = scores.max();
    }
    ranked.sort_by_key(|candidate| {
        let task = &tasks[candidate.index];
        (
            primary_key(candidate),
            candidate.overlap.map(|overlap| overlap.0),
            task.position.unwrap_or(0),
            task.created_at,
        )
    });
    ranked.truncate(limit);
    ranked
}

fn list_reasons(graph: &DependencyGraph, candidate: &RankedTask) -> Vec<String> {
    let task = &graph.tasks[candidate.index];
    let mut reasons = vec!["ready".to_owned(), format!("{} priority", task.priority)];
    reasons.extend(task.due.map(|due| {
        let days = (due - graph.wait_context.get_today()).num_days();
        let span = text::format_count(days.unsigned_abs() as usize, "day");
        match days {
            ..0 => format!("overdue by {span}"),
            0 => "due today".to_owned(),
            _ => format!("due in {span}"),
        }
    }));
    if candidate.unblocked_count > 0 {
        reasons.push(format!(
            "unblocks {}",
            text::format_count(candidate.unblocked_count, "task")
        ));
    }
    match candidate.overlap {
        Some((percent, other)) => {
            let other = &graph.tasks[other].id;
            reasons.push(format!(
                "{percent}% overlap with {other}, which is in progress"
            ));
        }
        None if task.files.is_empty() => {}
        None => reasons.push("no overlap with work in progress".to_owned()),
    }
    reasons
}
