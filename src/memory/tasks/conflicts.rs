//! Scores how much the files of unfinished tasks overlap.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::graph::DependencyGraph;
use super::overlap::{self, PatternIndex, PatternOverlap};
use super::{Task, TaskRef, TaskStatus, TaskStore};
use crate::memory::records::WithWarnings;

/// The limit on reported pairs, whose number is quadratic in the number of tasks.
const MAX_PAIRS: usize = 100_000;

/// What is compared with the unfinished tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ConflictSubject {
    EveryTask,
    Task(String),
    Files(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskConflict {
    /// `None` if the subject is a list of files.
    pub task: Option<TaskRef>,
    #[serde(rename = "with")]
    pub other_task: TaskRef,
    /// The share of both sides' files that overlap, from 0 to 1.
    pub score: f64,
    pub risk: ConflictRisk,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ConflictRisk {
    Low,
    Medium,
    High,
}

impl TaskStore<'_> {
    /// Returns the overlaps, those with started tasks first and then by score. With `started_only`,
    /// the subject is compared only with tasks that have been started.
    pub(crate) fn find_conflicts(
        &self,
        subject: &ConflictSubject,
        started_only: bool,
    ) -> Result<WithWarnings<Vec<TaskConflict>>> {
        let subject_reference = match subject {
            ConflictSubject::Task(reference) => Some(reference.as_str()),
            _ => None,
        };
        let record_set = self.load_covering(subject_reference.into_iter())?;
        self.query_record_set(&record_set, |graph| {
            let mut conflicts = collect_conflicts(graph, subject, started_only)?;
            conflicts.sort_by_key(|conflict| {
                let is_unstarted = conflict.other_task.status < TaskStatus::InProgress;
                let percent = (conflict.score * 100.0).round() as u8;
                (is_unstarted, Reverse(percent))
            });
            Ok(conflicts)
        })
    }
}

fn collect_conflicts(
    graph: &DependencyGraph,
    subject: &ConflictSubject,
    started_only: bool,
) -> Result<Vec<TaskConflict>> {
    let tasks = graph.tasks;
    let is_candidate = |task: &Task| !task.is_done() && (task.is_active() || !started_only);
    let mut index = PatternIndex::default();
    for (task_index, task) in tasks
        .iter()
        .enumerate()
        .filter(|entry| is_candidate(entry.1))
    {
        index.insert(task_index, &task.files);
    }
    let patterns: Vec<_>;
    let sides: Vec<(Option<&Task>, &[String])> = match subject {
        ConflictSubject::EveryTask => {
            let open = tasks.iter().filter(|task| !task.is_done());
            open.map(|task| (Some(&task.fields), &task.files[..]))
                .collect()
        }
        ConflictSubject::Task(reference) => {
            let task = graph.record_set.find_record(reference)?;
            vec![(Some(task), &task.files)]
        }
        ConflictSubject::Files(files) => {
            patterns = files
                .iter()
                .map(|pattern| {
                    overlap::normalize_project_pattern(graph.wait_context.project, pattern)
                })
                .collect();
            vec![(None, &patterns)]
        }
    };
    let mut conflicts = Vec::new();
    for (task, files) in sides {
        for (task_index, shared) in index.find_overlapping_tasks(files) {
            let other = &tasks[task_index];
            let is_mirrored = |task: &Task| {
                *subject == ConflictSubject::EveryTask
                    && is_candidate(task)
                    && (task.is_active(), &task.id) > (other.is_active(), &other.id)
            };
            if !task.is_some_and(|task| task.id == other.id || is_mirrored(task)) {
                conflicts.push(TaskConflict::new(task, files.len(), other, &shared));
            }
        }
        ensure!(
            conflicts.len() <= MAX_PAIRS,
            "more than {MAX_PAIRS} pairs of tasks overlap; name a task or some files"
        );
    }
    Ok(conflicts)
}

impl TaskConflict {
    fn new(task: Option<&Task>, file_count: usize, other: &Task, shared: &PatternOverlap) -> Self {
        let score = compute_score(shared, file_count + other.files.len());
        let both = shared.query_patterns.iter().chain(&shared.task_patterns);
        let mut files: Vec<_> = both.map(|pattern| (*pattern).to_owned()).collect();
        files.sort();
        files.dedup();
        Self {
            task: task.map(Task::to_task_ref),
            other_task: other.to_task_ref(),
            score,
            risk: match score {
                0.7.. => ConflictRisk::High,
                0.4.. => ConflictRisk::Medium,
                _ => ConflictRisk::Low,
            },
            files,
        }
    }
}

/// Returns the share of overlapping patterns, rounded to two decimals. `pattern_count` counts the
/// patterns of both sides.
pub(super) fn compute_score(shared: &PatternOverlap, pattern_count: usize) -> f64 {
    let shared_count = shared.query_patterns.len() + shared.task_patterns.len();
    let percent = shared_count as f64 * 100.0 / pattern_count as f64;
    percent.round() / 100.0
}
