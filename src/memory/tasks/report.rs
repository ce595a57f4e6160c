//! Summarizes the tasks of a day or a phase.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::waits::WaitContext;
use super::{Task, TaskRef, TaskStatus, TaskStore};
use crate::memory::records::WithWarnings;
use crate::sessions::usage::counts::round_usd;
use crate::util::time::{NaiveDate, to_local_date};

/// The period of a report. `None` means today, or the current phase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ReportPeriod {
    Day(Option<NaiveDate>),
    Phase(Option<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct TaskReport {
    /// The day or the phase's name.
    pub period: String,
    /// Oldest first, archived ones included.
    pub done: Vec<Task>,
    /// In progress or in review.
    #[serde(rename = "under_way")]
    pub started: Vec<TaskRef>,
    /// Tasks that are not started: added that day, or remaining in the phase.
    pub open: Vec<TaskRef>,
    /// The totals of the done tasks.
    pub totals: TaskTotals,
    pub by_category: BTreeMap<String, TaskTotals>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct TaskTotals {
    #[serde(rename = "tasks")]
    pub task_count: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
    #[serde(rename = "files")]
    pub file_count: usize,
    #[serde(rename = "commits")]
    pub commit_count: usize,
    pub hours: f64,
    pub tokens: u64,
    /// The cost of the tokens that have a price; `None` if none has.
    pub cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
}

impl TaskStore<'_> {
    /// Builds the report for `period`. Days are in the local time zone.
    pub(crate) fn build_report(&self, period: &ReportPeriod) -> Result<WithWarnings<TaskReport>> {
        let wait_context = WaitContext::new(self.project, self.now);
        match period {
            ReportPeriod::Day(day) => {
                let day = day.unwrap_or_else(|| wait_context.get_today());
                self.summarize_period(day.to_string(), |task| match task.status {
                    TaskStatus::Done => task.get_completion_time().map(to_local_date) == Some(day),
                    TaskStatus::InProgress | TaskStatus::Review => {
                        task.started_at.map(to_local_date) <= Some(day)
                    }
                    TaskStatus::Todo | TaskStatus::Backlog => {
                        task.created_at.map(to_local_date) == Some(day)
                    }
                })
            }
            ReportPeriod::Phase(name) => {
                let name = name.as_deref().or(wait_context.get_phase());
                let name = name.context("the phase file names no phase; give its name")?;
                self.summarize_period(name.to_owned(), |task| task.is_in_phase(name))
            }
        }
    }

    fn summarize_period(
        &self,
        period: String,
        is_in_period: impl Fn(&Task) -> bool,
    ) -> Result<WithWarnings<TaskReport>> {
        let mut pricing_warning = None;
        let mut result = self.query_tasks(true, |graph| {
            let mut report = TaskReport {
                period,
                ..TaskReport::default()
            };
            let mut records = graph.tasks.to_vec();
            records.retain(|record| is_in_period(record));
            pricing_warning =
                self.refresh_record_usage(records.iter_mut().filter(|record| record.is_done()));
            let mut tasks: Vec<&Task> = records.iter().map(|record| &record.fields).collect();
            tasks.sort_by_key(|task| (task.get_completion_time(), task.created_at));
            let mut categories = BTreeMap::<_, Vec<_>>::new();
            for task in tasks {
                if task.is_done() {
                    let category = task.category.as_deref().unwrap_or("none").to_lowercase();
                    categories.entry(category).or_default().push(task);
                    report.done.push(task.clone());
                } else if task.is_active() {
                    report.started.push(task.to_task_ref());
                } else {
                    report.open.push(task.to_task_ref());
                }
            }
            report.totals = TaskTotals::from_tasks(&report.done.iter().collect::<Vec<_>>());
            let totals = categories
                .into_iter()
                .map(|(name, tasks)| (name, TaskTotals::from_tasks(&tasks)));
            report.by_category = totals.collect();
            Ok(report)
        })?;
        result.warnings.extend(pricing_warning);
        Ok(result)
    }
}

impl TaskTotals {
    pub(crate) fn from_tasks(tasks: &[&Task]) -> Self {
        let sum = |field: fn(&Task) -> Option<u64>| {
            tasks
                .iter()
                .filter_map(|task| field(task))
                .fold(0, u64::saturating_add)
        };
        let count_distinct = |field: fn(&Task) -> &[String]| {
            tasks
                .iter()
                .flat_map(|task| field(task))
                .collect::<BTreeSet<_>>()
                .len()
        };
        Self {
            task_count: tasks.len(),
            lines_added: sum(|task| task.lines_added),
            lines_removed: sum(|task| task.lines_removed),
            file_count: count_distinct(|task| &task.files_changed),
            commit_count: count_distinct(|task| &task.commits),
            hours: tasks
                .iter()
                .filter_map(|task| task.actual_hours)
                .fold(0.0, |a, b| a + b),
            tokens: sum(|task| task.tokens),
            cost_usd: tasks
                .iter()
                .filter_map(|task| task.cost_usd)
                .reduce(|a, b| a + b)
                .map(round_usd),
            unpriced_tokens: sum(|task| Some(task.count_unpriced_tokens())),
        }
    }
}
