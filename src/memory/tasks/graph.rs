//! The dependency graph of tasks, and the blockers of each task.

use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::waits::WaitContext;
use super::{Task, TaskId, TaskRef};
use crate::memory::records::{self, Record, RecordSet};
use crate::util::text;
use crate::util::time::NaiveDate;

/// The limit when counting a task's transitive dependents, which bounds the cost of long chains.
const MAX_UNBLOCKED: usize = 99;

/// One reason why a task cannot start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Blocker {
    Task(TaskRef),
    /// A dependency whose file cannot be read, so its status is unknown.
    Unreadable {
        path: String,
    },
    Phase {
        name: String,
    },
    Date {
        date: NaiveDate,
    },
    Event {
        name: String,
    },
}

/// Identifies tasks by their index in `record_set`. A dependency that is not in the set is archived
/// or dangling, and blocks nothing.
pub(super) struct DependencyGraph<'a> {
    pub record_set: &'a RecordSet<Task>,
    pub tasks: &'a [Arc<Record<Task>>],
    pub wait_context: WaitContext<'a>,
    /// For each unfinished task, the unfinished tasks that it depends on.
    pub dependencies: Vec<Vec<usize>>,
    pub dependents: Vec<Vec<usize>>,
}

impl<'a> DependencyGraph<'a> {
    pub(crate) fn new(record_set: &'a RecordSet<Task>, wait_context: WaitContext<'a>) -> Self {
        let tasks = record_set.records();
        let mut dependencies = vec![Vec::new(); tasks.len()];
        let mut dependents = dependencies.clone();
        for (index, task) in tasks.iter().enumerate().filter(|entry| !entry.1.is_done()) {
            for other in task
                .depends_on
                .iter()
                .filter_map(|reference| record_set.find_index(reference))
            {
                if !tasks[other].is_done() && !dependencies[index].contains(&other) {
                    dependencies[index].push(other);
                    dependents[other].push(index);
                }
            }
        }
        Self {
            record_set,
            tasks,
            wait_context,
            dependencies,
            dependents,
        }
    }

    pub(crate) fn list_blockers(&self, index: usize) -> Vec<Blocker> {
        let tasks = self.dependencies[index]
            .iter()
            .map(|dependency| Blocker::Task(self.tasks[*dependency].to_task_ref()));
        tasks.chain(self.list_external_blockers(index)).collect()
    }

    /// Returns the blockers of the task at `index` that finishing other tasks does not remove.
    pub(crate) fn list_external_blockers(&self, index: usize) -> Vec<Blocker> {
        let task = &self.tasks[index];
        if task.is_done() {
            return Vec::new();
        }
        let mut blockers = Vec::new();
        for reference in &task.depends_on {
            if self.record_set.find_index(reference).is_none()
                && let Some(problem) = self.record_set.find_problem(reference)
            {
                let path = problem.path.clone();
                blockers.push(Blocker::Unreadable { path });
            }
        }
        if let Some(name) = &task.waits_for_phase
            && !self.wait_context.has_reached(name)
        {
            blockers.push(Blocker::Phase { name: name.clone() });
        }
        if let Some(date) = task.waits_until
            && date > self.wait_context.get_today()
        {
            blockers.push(Blocker::Date { date });
        }
        for name in &task.waits_for {
            blockers.push(Blocker::Event { name: name.clone() });
        }
        blockers
    }

    /// Returns the number of tasks that depend on the task at `index`, directly or transitively.
    pub(crate) fn count_unblocked(&self, index: usize) -> usize {
        let mut visited = FxHashSet::default();
        let mut queue = self.dependents[index].clone();
        while visited.len() < MAX_UNBLOCKED
            && let Some(next) = queue.pop()
        {
            if visited.insert(next) {
                queue.extend(self.dependents[next].iter().take(MAX_UNBLOCKED));
            }
        }
        visited.len()
    }

    /// Returns each dependency or link of an unfinished task that matches no loaded task, paired
    /// with the referring task.
    pub(crate) fn list_unresolved_references(&self) -> impl Iterator<Item = (&Task, &str)> {
        let open = self.tasks.iter().filter(|task| !task.is_done());
        open.flat_map(|task| {
            let references = task.depends_on.iter().chain(&task.related);
            references.map(|reference| (&task.fields, reference.as_str()))
        })
        .filter(|(_, reference)| {
            self.record_set.find_index(reference).is_none()
                && self.record_set.find_problem(reference).is_none()
        })
    }

    /// Returns the dependency cycles, which only a merge or a manual edit can create.
    pub(crate) fn find_cycles(&self) -> Vec<Vec<&TaskId>> {
        let edges = self.dependencies.iter().enumerate();
        let edges = edges.flat_map(|(index, dependencies)| {
            dependencies.iter().map(move |other| (index, *other))
        });
        let id = |index: &usize| &self.tasks[*index].id;
        records::find_cycles(edges)
            .iter()
            .map(|set| set.iter().map(id).collect())
            .collect()
    }
}

/// Fails if making the task `id` depend on `dependency` would create a cycle.
pub(crate) fn ensure_no_cycle(
    record_set: &RecordSet<Task>,
    id: &TaskId,
    dependency: &str,
) -> Result<()> {
    let tasks = record_set.records();
    let Some(start) = record_set.find_index(dependency) else {
        return Ok(());
    };
    let mut reached_from = FxHashMap::from_iter([(start, None)]);
    let mut queue = vec![start];
    while let Some(index) = queue.pop() {
        if tasks[index].id == *id {
            let predecessors = std::iter::successors(Some(index), |node| reached_from[node]);
            let mut path: Vec<_> = predecessors
                .map(|node| tasks[node].id.as_str())
                .chain([id.as_str()])
                .collect();
            path.reverse();
            let path = path.join(" → ");
            bail!(
                "that would make a dependency cycle: {}",
                text::truncate_with_ellipsis(&path, 300)
            );
        }
        for next in tasks[index]
            .depends_on
            .iter()
            .filter_map(|reference| record_set.find_index(reference))
        {
            reached_from.entry(next).or_insert_with(|| {
                queue.push(next);
                Some(index)
            });
        }
    }
    Ok(())
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(task) => write!(f, "task {}", task.id),
            Self::Unreadable { path } => write!(f, "the unreadable {path}"),
            Self::Phase { name } => write!(f, "phase {name}"),
            Self::Date { date } => write!(f, "{date}"),
            Self::Event { name } => write!(f, "event \"{name}\""),
        }
    }
}
