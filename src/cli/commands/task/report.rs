//! `vibe-hooks task report`

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use super::plan::print_section;
use super::{TaskCommandContext, format_task_label};
use crate::cli::input;
use crate::cli::output::{self, join_items, print_warnings};
use crate::memory::tasks::{ReportPeriod, Task, TaskRef, TaskReport, TaskTotals};
use crate::sessions::usage;
use crate::sessions::usage::UsageTotals;
use crate::util::text;
use crate::util::time::NaiveDate;

#[derive(clap::Args)]
pub(super) struct TaskReportArgs {
    /// A date, `today` or `yesterday` [default: today]
    #[arg(long, alias = "date", value_name = "DATE", value_parser = input::parse_day)]
    day: Option<NaiveDate>,
    /// A phase instead; with no name, the current one
    #[arg(long, value_name = "NAME", conflicts_with = "day")]
    phase: Option<Option<String>>,
}

#[derive(Serialize)]
struct TaskReportOutput {
    #[serde(flatten)]
    report: TaskReport,
    /// The phase's row of `usage --by phase`, which includes work outside any task.
    #[serde(skip_serializing_if = "Option::is_none")]
    phase_usage: Option<UsageTotals>,
}

pub(super) fn run_task_report(args: TaskReportArgs, context: &TaskCommandContext) -> Result<()> {
    let period = args
        .phase
        .map_or(ReportPeriod::Day(args.day), ReportPeriod::Phase);
    let report = print_warnings(context.tasks.build_report(&period)?);
    let phase_usage = match period {
        ReportPeriod::Phase(_) => measure_phase(context, &report.period),
        ReportPeriod::Day(_) => None,
    };
    output::print_result(
        context.json,
        &TaskReportOutput {
            report,
            phase_usage,
        },
        |TaskReportOutput {
             report,
             phase_usage,
         }| {
            println!(
                "{}: {}",
                text::to_single_line(&report.period),
                format_totals(&report.totals)
            );
            if let Some(counts) = phase_usage.filter(|counts| counts.get_total_tokens() > 0) {
                let tokens = text::format_count(counts.get_total_tokens() as usize, "token");
                let cost = counts
                    .cost_usd
                    .map_or("cost unknown".to_owned(), |_| counts.format_cost());
                println!("All sessions in this phase: {tokens}, {cost}");
            }
            let done = report
                .done
                .iter()
                .map(|task| match format_task_metrics(task).as_str() {
                    "" => format_task_label(&task.id, &task.title),
                    metrics => format!("{} ({metrics})", format_task_label(&task.id, &task.title)),
                });
            print_section("Done", done);
            let format_task = |task: &TaskRef| {
                format!(
                    "{} ({})",
                    format_task_label(&task.id, &task.title),
                    task.status
                )
            };
            print_section("Under way", report.started.iter().map(format_task));
            let heading = if matches!(period, ReportPeriod::Day(_)) {
                "Added"
            } else {
                "Not started"
            };
            print_section(heading, report.open.iter().map(format_task));
            let format_category = |(name, totals): (&String, _)| {
                format!("{}: {}", text::to_single_line(name), format_totals(totals))
            };
            if report.by_category.len() > 1 {
                print_section(
                    "By category",
                    report.by_category.iter().map(format_category),
                );
            }
        },
    )
}

fn measure_phase(context: &TaskCommandContext, phase: &str) -> Option<UsageTotals> {
    let counts = usage::measure_phase_usage(context.project, phase);
    counts
        .inspect_err(|error| output::print_warning(format!("cannot measure the phase: {error:#}")))
        .ok()
}

/// Formats the metrics of `task` on one line. Returns an empty string if there are none.
pub(super) fn format_task_metrics(task: &Task) -> String {
    join_items(iter_metrics(&TaskTotals::from_tasks(&[task])))
}

fn format_totals(totals: &TaskTotals) -> String {
    let count = format!("{} done", text::format_count(totals.task_count, "task"));
    join_items(std::iter::once(count).chain(iter_metrics(totals)))
}

fn iter_metrics(totals: &TaskTotals) -> impl Iterator<Item = String> {
    let TaskTotals {
        lines_added,
        lines_removed,
        file_count,
        commit_count,
        hours,
        tokens,
        cost_usd,
        unpriced_tokens,
        ..
    } = *totals;
    let metrics = [
        (lines_added > 0 || lines_removed > 0)
            .then(|| format!("+{lines_added} -{lines_removed} lines")),
        (file_count > 0).then(|| text::format_count(file_count, "file")),
        (commit_count > 0).then(|| text::format_count(commit_count, "commit")),
        (hours > 0.0).then(|| format!("{hours:.2} h")),
        (tokens > 0).then(|| text::format_count(tokens as usize, "token")),
        cost_usd
            .map(|usd| usage::format_partial_cost(usd, unpriced_tokens))
            .or((tokens > 0).then(|| "cost unknown".to_owned())),
    ];
    metrics.into_iter().flatten()
}
