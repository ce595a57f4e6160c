//! Groups and sums the ledger into reports.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::backfill::backfill_all;
use super::calendar::{DateBound, ReportTimeZone};
use super::collect::CollectionResult;
use super::counts::UsageTotals;
use super::ledger::{self, Ledger};
use super::ledger_entry::ReplyContext;
use super::prices::PriceCalculator;
use super::projects::{ProjectFilter, ProjectIndex};
use crate::claude::ConfigDirectory;
use crate::project::Config;
use crate::project::config::usage::UsageConfig as Settings;
use crate::util::memory_cache;
use crate::util::time::{DateTime, NaiveDate, Utc};

/// The row key of usage outside any task, phase or known directory.
const UNATTRIBUTED_KEY: &str = "(none)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub(crate) enum Grouping {
    #[default]
    Day,
    Month,
    Session,
    Model,
    Project,
    Task,
    Phase,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct UsageQuery {
    pub grouping: Grouping,
    /// If `None`, the time zone in the user's config, else the system's.
    pub zone: Option<ReportTimeZone>,
    /// Both ends are included.
    pub since: Option<DateBound>,
    pub until: Option<DateBound>,
    /// Restricts the report to the project with this [`super::get_project_key`].
    pub project: Option<String>,
    /// The reference time for `7d` and `today`.
    pub now: DateTime<Utc>,
}

#[derive(Debug, Serialize)]
pub(crate) struct UsageReport {
    /// Models and projects by cost, highest first; everything else oldest first.
    pub rows: Vec<UsageRow>,
    pub totals: UsageTotals,
    /// The models of the unpriced tokens.
    #[serde(skip)]
    pub unpriced_models: Vec<String>,
    /// The ledger files that contain a corrupt frame.
    #[serde(skip)]
    pub corrupt_files: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub(crate) struct UsageRow {
    pub key: String,
    /// A task's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The project of a session, task or phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(flatten)]
    pub counts: UsageTotals,
}

/// The entire ledger, summed into buckets. There are far fewer buckets than replies, so row keys
/// are built per bucket.
struct LedgerAggregate {
    /// The fingerprints of the ledger's files, the prices and the time zone for which this
    /// aggregate is valid.
    cache_key: (Option<Vec<u64>>, Settings, ReportTimeZone),
    contexts: Vec<ReplyContext>,
    corrupt_files: Vec<PathBuf>,
    /// By day and context, oldest first.
    buckets: Vec<((NaiveDate, usize), DailyBucket)>,
}

/// The replies of one day that share a context.
struct DailyBucket {
    first_timestamp: i64,
    counts: UsageTotals,
}

/// Records the new usage in every transcript, and builds the report for `query`.
pub(crate) fn build_report(
    config_directory: &ConfigDirectory,
    query: &UsageQuery,
) -> Result<UsageReport> {
    build_report_from_collected(
        config_directory,
        query,
        &backfill_all(config_directory, &())?,
    )
}

/// Like [`build_report`], for a caller that has run [`backfill_all`] itself, with the result
/// `collected`.
pub(crate) fn build_report_from_collected(
    config_directory: &ConfigDirectory,
    query: &UsageQuery,
    collected: &CollectionResult,
) -> Result<UsageReport> {
    let config = Config::load(config_directory, None)?;
    let zone = query.resolve_time_zone(&config)?;
    let days = query.resolve_date_range(&zone)?;
    let sums = LedgerAggregate::load_cached(config_directory, &config, zone, collected)?;
    let mut projects = ProjectIndex::load(config_directory)?;
    let filter = query
        .project
        .as_ref()
        .map(|root| ProjectFilter::from_root(config_directory, root));
    let mut rows = BTreeMap::new();
    let mut totals = UsageTotals::default();
    let mut unpriced_models = Vec::new();
    for ((day, context), bucket) in sums
        .buckets
        .iter()
        .filter(|entry| days.contains(&entry.0.0))
    {
        let context = &sums.contexts[*context];
        let id = projects
            .resolve_id(context, bucket.first_timestamp)
            .map(str::to_owned);
        if filter
            .as_ref()
            .is_some_and(|filter| !filter.matches_context(context, id.as_deref()))
        {
            continue;
        }
        let root = query
            .project
            .as_deref()
            .or_else(|| projects.find_root(id.as_deref()?));
        let root = root.unwrap_or(&context.project);
        let identity = query.project.as_deref().or(id.as_deref()).unwrap_or(root);
        let (identity, row) = query.grouping.create_row(*day, context, root, identity);
        let (_, row) = rows
            .entry(identity)
            .or_insert((bucket.first_timestamp, row));
        row.counts.add_totals(&bucket.counts);
        totals.add_totals(&bucket.counts);
        if bucket.counts.unpriced_tokens > 0 && !unpriced_models.contains(&context.model) {
            unpriced_models.push(context.model.clone());
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|(first, _)| *first);
    let mut rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    if matches!(query.grouping, Grouping::Model | Grouping::Project) {
        let cost = |row: &UsageRow| row.counts.cost_usd.unwrap_or(0.0);
        rows.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    }
    Ok(UsageReport {
        rows,
        totals,
        unpriced_models,
        corrupt_files: sums.corrupt_files.clone(),
    })
}

impl LedgerAggregate {
    /// Returns the aggregate, cached in memory because the board requests several reports after
    /// each change.
    fn load_cached(
        config_directory: &ConfigDirectory,
        config: &Config,
        zone: ReportTimeZone,
        collected: &CollectionResult,
    ) -> Result<Arc<Self>> {
        let fingerprints = if collected.unsaved.is_empty() {
            ledger::list_fingerprints(config_directory)?
        } else {
            None
        };
        let cache_key = (fingerprints, config.usage.clone(), zone);
        let cached =
            memory_cache::get_value::<Self>(&ledger::get_usage_directory(config_directory));
        if let Some(aggregate) =
            cached.filter(|entry| cache_key.0.is_some() && entry.cache_key == cache_key)
        {
            return Ok(aggregate);
        }
        let ledger = Ledger::load(config_directory, &collected.unsaved)?;
        let mut buckets = FxHashMap::default();
        for (entry, cost) in PriceCalculator::new(&config.usage).price_entries(&ledger) {
            let key = (cache_key.2.get_date(entry.timestamp), entry.context);
            let bucket = buckets.entry(key).or_insert(DailyBucket {
                first_timestamp: entry.timestamp,
                counts: UsageTotals::default(),
            });
            bucket.first_timestamp = bucket.first_timestamp.min(entry.timestamp);
            bucket
                .counts
                .add_totals(&UsageTotals::from_tokens(entry.tokens, cost));
        }
        let mut buckets: Vec<_> = buckets.into_iter().collect();
        buckets.sort_by_key(|(key, bucket)| (bucket.first_timestamp, *key));
        let sums = Arc::new(Self {
            cache_key,
            contexts: ledger.contexts,
            corrupt_files: ledger.corrupt_files,
            buckets,
        });
        memory_cache::insert_value(
            &ledger::get_usage_directory(config_directory),
            Arc::clone(&sums),
        );
        Ok(sums)
    }
}

impl UsageQuery {
    fn resolve_time_zone(&self, config: &Config) -> Result<ReportTimeZone> {
        self.zone
            .clone()
            .map_or_else(|| ReportTimeZone::from_config(&config.usage), Ok)
    }

    fn resolve_date_range(&self, zone: &ReportTimeZone) -> Result<RangeInclusive<NaiveDate>> {
        let today = zone.get_date(self.now.timestamp_millis());
        let first = self
            .since
            .map_or(NaiveDate::MIN, |bound| bound.get_first_day(today));
        let last = self
            .until
            .map_or(NaiveDate::MAX, |bound| bound.get_last_day(today));
        ensure!(
            first <= last,
            "the range starts on {first}, after its end on {last}"
        );
        Ok(first..=last)
    }
}

impl Grouping {
    /// Returns a unique key and an empty row. Projects may use the same phase names. `root` is the
    /// project's displayed path, which two projects can share; `project_id` is unique.
    fn create_row(
        self,
        day: NaiveDate,
        context: &ReplyContext,
        root: &str,
        project_id: &str,
    ) -> ((String, Option<String>), UsageRow) {
        let project = (!root.is_empty()).then_some(root);
        let task = match self {
            Self::Task => context.task.as_ref(),
            _ => None,
        };
        let key = match self {
            Self::Day => Some(day.to_string()),
            Self::Month => Some(day.format("%Y-%m").to_string()),
            Self::Session => Some(context.session.clone()),
            Self::Model => Some(context.model.clone()),
            Self::Project => project.map(str::to_owned),
            Self::Task => task.map(|task| task.id.to_string()),
            Self::Phase => context.phase.clone(),
        };
        let owner = match self {
            Self::Task | Self::Phase if key.is_some() => project,
            _ => None,
        };
        let displayed_project = match self {
            Self::Session => project,
            _ => owner,
        };
        let row = UsageRow {
            key: key.unwrap_or_else(|| UNATTRIBUTED_KEY.to_owned()),
            title: task.map(|task| task.title.clone()),
            project: displayed_project.map(str::to_owned),
            counts: UsageTotals::default(),
        };
        let identity = match self {
            Self::Project => (project_id.to_owned(), None),
            _ => (row.key.clone(), owner.map(|_| project_id.to_owned())),
        };
        (identity, row)
    }
}
