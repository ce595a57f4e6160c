//! The context that an agent needs to start work, in Vibe Engineering's format.

use anyhow::Result;
use serde::Serialize;

use super::Board;
use super::card::TaskCard;
use super::summary::StatusCounts;
use crate::memory::tasks::{TaskId, TaskStatus, TaskView};
use crate::phase::Phase;
use crate::planning::phase_transition::{self, PhaseGoal};

const RECENTLY_DONE_COUNT: usize = 3;

#[derive(Serialize)]
pub(crate) struct AgentContext {
    phase: Option<String>,
    scope: Option<String>,
    checklist: Checklist,
    do_not_touch: Vec<String>,
    in_progress: Vec<TaskCard>,
    recent_done: Vec<TaskCard>,
    stats: StatusCounts,
    dependencies: DependencySummary,
}

#[derive(Serialize)]
struct Checklist {
    total: usize,
    done: usize,
    items: Vec<ChecklistItem>,
}

#[derive(Serialize)]
struct ChecklistItem {
    text: String,
    #[serde(rename = "done")]
    is_done: bool,
}

/// The ids of the tasks that wait for something, and of those in todo that do not.
#[derive(Default, Serialize)]
struct DependencySummary {
    blocked: Vec<TaskId>,
    ready: Vec<TaskId>,
}

impl Board<'_> {
    pub(crate) fn get_agent_context(&self) -> Result<AgentContext> {
        let all_tasks = self.open_tasks().list_all()?;
        let progress = phase_transition::compute_progress(self.project, &all_tasks)?;
        let entries = Phase::load(self.project)?.entries;
        let views = &all_tasks.value;
        Ok(AgentContext {
            phase: progress.phase,
            scope: progress.scope,
            checklist: Checklist::new(&progress.done_when),
            do_not_touch: entries.into_iter().map(|entry| entry.text).collect(),
            in_progress: select_cards(views, TaskStatus::InProgress).collect(),
            recent_done: select_cards(views, TaskStatus::Done)
                .take(RECENTLY_DONE_COUNT)
                .collect(),
            stats: StatusCounts::new(views),
            dependencies: DependencySummary::new(views),
        })
    }
}

fn select_cards(views: &[TaskView], status: TaskStatus) -> impl Iterator<Item = TaskCard> {
    let selected = views.iter().filter(move |view| view.task.status == status);
    selected.cloned().map(TaskCard)
}

impl Checklist {
    fn new(goals: &[PhaseGoal]) -> Self {
        let items = goals.iter().map(|goal| ChecklistItem {
            text: goal.item.text.clone(),
            is_done: goal.is_done,
        });
        Self {
            total: goals.len(),
            done: goals.iter().filter(|goal| goal.is_done).count(),
            items: items.collect(),
        }
    }
}

impl DependencySummary {
    fn new(views: &[TaskView]) -> Self {
        let mut summary = Self::default();
        for view in views {
            if !view.blocked_by.is_empty() {
                summary.blocked.push(view.task.id.clone());
            } else if view.task.status == TaskStatus::Todo {
                summary.ready.push(view.task.id.clone());
            }
        }
        summary
    }
}
