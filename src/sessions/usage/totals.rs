//! The usage of a session, a task or a phase. Each total is priced on request, and equals the
//! corresponding row of a report.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::backfill::{backfill_all, backfill_sessions};
use super::collect::{self, CollectionResult};
use super::counts::{CostSource, UsageTotals};
use super::ledger::Ledger;
use super::ledger_entry::ReplyContext;
use super::prices::PriceCalculator;
use super::projects::{ProjectFilter, ProjectIndex};
use super::report::{Grouping, UsageQuery, build_report};
use crate::claude::{ConfigDirectory, SessionId};
use crate::phase::is_same_phase;
use crate::project::{Config, Project};
use crate::sessions::TaskId;

/// The usage of the sessions while a task was assigned to them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TaskUsage {
    pub tokens: u64,
    /// The cost of the tokens that have a price; `None` if none has.
    pub cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
}

/// Returns the usage of every session on this machine, by session id.
pub(crate) fn get_usage_by_session(
    config_directory: &ConfigDirectory,
) -> Result<HashMap<String, UsageTotals>> {
    let query = UsageQuery {
        grouping: Grouping::Session,
        ..UsageQuery::default()
    };
    let rows = build_report(config_directory, &query)?.rows.into_iter();
    Ok(rows.map(|row| (row.key, row.counts)).collect())
}

/// Returns the usage of `session`, including its subagents. If `transcript` is set, it is read
/// first.
pub(crate) fn get_session_usage(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    transcript: Option<&Path>,
) -> Result<UsageTotals> {
    let collected = match transcript {
        Some(transcript) => collect::collect_usage(
            config_directory,
            session,
            &collect::list_sources(transcript)?,
            None,
        )?,
        None => CollectionResult::default(),
    };
    sum_session(config_directory, session, &collected)
}

/// Returns the usage of `session`, after locating and reading its transcripts.
pub(crate) fn measure_session_usage(
    config_directory: &ConfigDirectory,
    session: &SessionId,
) -> Result<UsageTotals> {
    let collected = backfill_sessions(config_directory, std::slice::from_ref(session))?;
    sum_session(config_directory, session, &collected)
}

/// Returns the current usage of `sessions` for each task of `project`, by task id.
pub(crate) fn measure_task_usage(
    project: &Project,
    sessions: &[SessionId],
) -> Result<HashMap<TaskId, TaskUsage>> {
    let collected = backfill_sessions(project.config_directory(), sessions)?;
    let sums = sum_tasks(project, sessions, &collected)?.into_iter();
    let usage_by_task = sums.map(|(task, counts)| {
        let usage = TaskUsage {
            tokens: counts.get_total_tokens(),
            cost_usd: counts.get_rounded_cost(),
            unpriced_tokens: counts.unpriced_tokens,
        };
        (task, usage)
    });
    Ok(usage_by_task.collect())
}

/// Returns the current usage of `project` during `phase`.
pub(crate) fn measure_phase_usage(project: &Project, phase: &str) -> Result<UsageTotals> {
    let collected = backfill_all(project.config_directory(), &())?;
    let ledger = Ledger::load(project.config_directory(), &collected.unsaved)?;
    let sums = sum_contexts(&ledger, &PriceCalculator::new(&project.get_config()?.usage));
    let mut counts = UsageTotals::default();
    for (context, sum) in select_project(project, &ledger, sums)? {
        let name = context.phase.as_deref();
        if name.is_some_and(|name| is_same_phase(name, phase)) {
            counts.add_totals(&sum);
        }
    }
    Ok(counts)
}

/// Like [`measure_task_usage`], from the ledger and `collected` alone.
pub(crate) fn sum_tasks(
    project: &Project,
    sessions: &[SessionId],
    collected: &CollectionResult,
) -> Result<HashMap<TaskId, UsageTotals>> {
    let (ledger, sums) = price_sessions(
        project.config_directory(),
        project.get_config()?,
        sessions,
        collected,
    )?;
    let mut by_task = HashMap::<_, UsageTotals>::new();
    for (context, sum) in select_project(project, &ledger, sums)? {
        if let Some(task) = &context.task {
            by_task.entry(task.id.clone()).or_default().add_totals(&sum);
        }
    }
    Ok(by_task)
}

/// The replies that share one context.
#[derive(Clone)]
pub(crate) struct ContextSum {
    pub first_timestamp: i64,
    pub counts: UsageTotals,
}

/// Returns one sum for each context of `ledger`, in order; `None` for a context without replies.
pub(super) fn sum_contexts(ledger: &Ledger, prices: &PriceCalculator) -> Vec<Option<ContextSum>> {
    let mut sums = vec![None; ledger.contexts.len()];
    for (entry, cost) in prices.price_entries(ledger) {
        let sum = sums[entry.context].get_or_insert(ContextSum {
            first_timestamp: entry.timestamp,
            counts: UsageTotals::default(),
        });
        sum.first_timestamp = sum.first_timestamp.min(entry.timestamp);
        sum.counts
            .add_totals(&UsageTotals::from_tokens(entry.tokens, cost));
    }
    sums
}

fn sum_session(
    config_directory: &ConfigDirectory,
    session: &SessionId,
    collected: &CollectionResult,
) -> Result<UsageTotals> {
    let config = Config::load(config_directory, None)?;
    let (ledger, sums) = price_sessions(
        config_directory,
        &config,
        std::slice::from_ref(session),
        collected,
    )?;
    let mut counts = UsageTotals::default();
    for (context, sum) in ledger.contexts.iter().zip(sums) {
        if let Some(sum) = sum
            && context.session == session.as_str()
        {
            counts.add_totals(&sum.counts);
        }
    }
    Ok(counts)
}

/// Loads and prices enough of the ledger to give `sessions` the cost that a report gives them.
fn price_sessions(
    config_directory: &ConfigDirectory,
    config: &Config,
    sessions: &[SessionId],
    collected: &CollectionResult,
) -> Result<(Ledger, Vec<Option<ContextSum>>)> {
    let prices = PriceCalculator::new(&config.usage);
    let ledger = Ledger::load_sessions(config_directory, sessions, &collected.unsaved)?;
    let sums = sum_contexts(&ledger, &prices);
    // The client's total for a fork includes its parent's, which is in another file.
    let is_fork = ledger.contexts.iter().any(|context| context.is_copy);
    let uses_client_total = sums
        .iter()
        .flatten()
        .any(|sum| sum.counts.cost_source == Some(CostSource::Client));
    if !(is_fork && uses_client_total) {
        return Ok((ledger, sums));
    }
    let ledger = Ledger::load(config_directory, &collected.unsaved)?;
    let sums = sum_contexts(&ledger, &prices);
    Ok((ledger, sums))
}

fn select_project<'l>(
    project: &Project,
    ledger: &'l Ledger,
    sums: Vec<Option<ContextSum>>,
) -> Result<Vec<(&'l ReplyContext, UsageTotals)>> {
    let index = ProjectIndex::load(project.config_directory())?;
    let filter = ProjectFilter::from_project(project);
    let selected = ledger
        .contexts
        .iter()
        .zip(sums)
        .filter_map(|(context, sum)| {
            let sum = sum?;
            let id = index.resolve_id(context, sum.first_timestamp);
            filter
                .matches_context(context, id)
                .then_some((context, sum.counts))
        });
    Ok(selected.collect())
}
