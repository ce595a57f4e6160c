//! Tokens and cost: a machine-wide ledger of the model's replies, priced when it is read.
//!
//! Recording a reply twice is harmless, because the ledger is merged by reply id on every read.
//! That one property makes crashes, concurrent writers, forks and lost caches safe.

mod backfill;
mod batch_builder;
mod calendar;
mod collect;
mod cost_allocation;
pub(crate) mod counts;
mod duplicates;
mod frames;
mod ledger;
mod ledger_entry;
mod ledger_v1;
mod phases;
mod price_table;
mod prices;
mod projects;
pub(crate) mod push;
mod rates;
mod report;
mod saved_files;
pub(crate) mod totals;

pub(crate) use backfill::{ProgressListener, backfill_all, backfill_siblings};
pub use calendar::DateBound;
pub(crate) use calendar::ReportTimeZone;
pub(crate) use collect::{CollectionResult, collect_live};
pub(crate) use counts::{
    CostSource, UsageTotals, format_partial_cost, format_thousands, format_usd,
};
pub(crate) use phases::{get_current_phase, record_phase_change};
pub(crate) use projects::record_root;
pub(crate) use report::{
    Grouping, UsageQuery, UsageReport, UsageRow, build_report, build_report_from_collected,
};
pub use saved_files::record_saved_file;
pub(crate) use totals::{
    TaskUsage, get_session_usage, get_usage_by_session, measure_phase_usage, measure_session_usage,
    measure_task_usage,
};

use crate::project::Project;

/// Returns the key that identifies `project` in the ledger and the reports.
pub(crate) fn get_project_key(project: &Project) -> String {
    project.get_main_root().display().to_string()
}
