//! Sorts tasks into waves. The tasks of one wave depend only on previous waves and share no files,
//! so they can run in parallel.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::graph::DependencyGraph;
use super::overlap::PatternIndex;
use super::{Blocker, TaskId, TaskRef, TaskStatus, TaskStore};
use crate::memory::records::WithWarnings;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct ExecutionOrder {
    pub waves: Vec<Vec<TaskRef>>,
    /// The tasks that are in no wave: they or their dependencies have an external blocker or form a
    /// cycle.
    pub waiting: Vec<BlockedTask>,
    pub suggestions: Vec<DependencySuggestion>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct BlockedTask {
    #[serde(flatten)]
    pub task: TaskRef,
    pub blocked_by: Vec<Blocker>,
}

/// An undeclared dependency that shared files suggest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct DependencySuggestion {
    pub task: TaskId,
    pub depends_on: TaskId,
    pub files: Vec<String>,
}

impl TaskStore<'_> {
    /// Orders the tasks in `references` and their transitive dependencies, or every unfinished task
    /// if `references` is empty.
    pub(crate) fn plan_order(&self, references: &[String]) -> Result<WithWarnings<ExecutionOrder>> {
        self.query_tasks(!references.is_empty(), |graph| {
            let mut queue = Vec::new();
            for reference in references {
                queue.extend(
                    graph
                        .record_set
                        .find_index(&graph.record_set.find_record(reference)?.id),
                );
            }
            if references.is_empty() {
                queue.extend(0..graph.tasks.len());
            }
            let mut selected = BTreeSet::new();
            while let Some(index) = queue.pop() {
                if !graph.tasks[index].is_done() && selected.insert(index) {
                    queue.extend(&graph.dependencies[index]);
                }
            }
            Ok(assign_waves(graph, &selected))
        })
    }
}

fn assign_waves(graph: &DependencyGraph, selected: &BTreeSet<usize>) -> ExecutionOrder {
    let tasks = graph.tasks;
    let to_queue_entry = |index: usize| {
        let task = &tasks[index];
        let stage = (!task.is_active(), task.status == TaskStatus::Backlog);
        let rank = (
            task.get_urgency_key(),
            Reverse(graph.count_unblocked(index)),
            task.created_at,
        );
        let can_run = task.is_active() || graph.list_external_blockers(index).is_empty();
        can_run.then_some((Reverse((stage, rank)), index))
    };
    let mut unmet_counts: Vec<_> = graph.dependencies.iter().map(Vec::len).collect();
    let unblocked = selected.iter().filter(|index| unmet_counts[**index] == 0);
    let mut queue: BinaryHeap<_> = unblocked
        .filter_map(|index| to_queue_entry(*index))
        .collect();

    let mut order = ExecutionOrder::default();
    let mut waves: Vec<Option<usize>> = vec![None; tasks.len()];
    let mut scheduled_files = PatternIndex::default();
    while let Some((_, index)) = queue.pop() {
        let task = &tasks[index];
        let matches = task
            .files
            .iter()
            .flat_map(|pattern| scheduled_files.find_overlapping_patterns(pattern));
        let overlapping: Vec<_> = matches.flat_map(|entry| entry.1.iter().copied()).collect();
        let wave = find_earliest_wave(
            &waves,
            order.waves.len(),
            &graph.dependencies[index],
            &overlapping,
        );
        waves[index] = Some(wave);
        order
            .waves
            .resize(order.waves.len().max(wave + 1), Vec::new());
        order.waves[wave].push(task.to_task_ref());

        let preceding = overlapping
            .into_iter()
            .filter(|other| waves[*other] < Some(wave));
        if let Some(predecessor) = preceding.max_by_key(|other| waves[*other])
            && !has_dependency_path(graph, &waves, index, predecessor)
        {
            order
                .suggestions
                .push(build_suggestion(graph, index, predecessor));
        }
        scheduled_files.insert(index, &task.files);
        for next in graph.dependents[index]
            .iter()
            .filter(|dependent| selected.contains(dependent))
        {
            unmet_counts[*next] -= 1;
            if unmet_counts[*next] == 0 {
                queue.extend(to_queue_entry(*next));
            }
        }
    }
    let unscheduled = selected.iter().filter(|index| waves[**index].is_none());
    order.waiting.extend(unscheduled.map(|index| BlockedTask {
        task: tasks[*index].to_task_ref(),
        blocked_by: graph.list_blockers(*index),
    }));
    order
}

/// Returns the first wave that follows every task in `dependencies` and has no task in
/// `overlapping`. `waves` has the wave of each scheduled task, which is below `wave_count`.
fn find_earliest_wave(
    waves: &[Option<usize>],
    wave_count: usize,
    dependencies: &[usize],
    overlapping: &[usize],
) -> usize {
    let mut has_overlap = vec![false; wave_count + 1];
    for wave in overlapping.iter().filter_map(|other| waves[*other]) {
        has_overlap[wave] = true;
    }
    let dependency_waves = dependencies.iter().filter_map(|other| waves[*other]);
    let mut wave = dependency_waves.max().map_or(0, |last| last + 1);
    while has_overlap[wave] {
        wave += 1;
    }
    wave
}

/// Returns whether `from` depends on `to`, directly or transitively. Only tasks in a later wave
/// than `to` can be on such a path.
fn has_dependency_path(
    graph: &DependencyGraph,
    waves: &[Option<usize>],
    from: usize,
    to: usize,
) -> bool {
    let mut visited = FxHashSet::default();
    let mut queue = vec![from];
    while let Some(index) = queue.pop() {
        if graph.dependencies[index].contains(&to) {
            return true;
        }
        let later = graph.dependencies[index]
            .iter()
            .filter(|dependency| waves[**dependency] > waves[to]);
        queue.extend(later.filter(|dependency| visited.insert(**dependency)));
    }
    false
}

fn build_suggestion(
    graph: &DependencyGraph,
    index: usize,
    other_index: usize,
) -> DependencySuggestion {
    let task = &graph.tasks[index];
    let other = &graph.tasks[other_index];
    let mut other_files = PatternIndex::default();
    other_files.insert(other_index, &other.files);
    let shared = task
        .files
        .iter()
        .filter(|pattern| !other_files.find_overlapping_patterns(pattern).is_empty());
    DependencySuggestion {
        task: task.id.clone(),
        depends_on: other.id.clone(),
        files: shared.cloned().collect(),
    }
}
