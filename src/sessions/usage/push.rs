//! Sends counters to an OpenTelemetry collector, as OTLP/HTTP JSON.
//!
//! Each session and model is a cumulative series, and only series that changed are sent. A request
//! that arrives twice therefore counts once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::CollectionResult;
use super::counts::UsageTotals;
use super::ledger::{self, Ledger};
use super::prices::PriceCalculator;
use super::totals::{ContextSum, sum_contexts};
use crate::claude::ConfigDirectory;
use crate::project::config::usage::UsageConfig;
use crate::util::files::FileLock;
use crate::util::http::{self, StatusError};
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// About half a megabyte of JSON, well under what collectors accept.
const SERIES_PER_REQUEST: usize = 250;
const METRICS_PATH: &str = "/v1/metrics";
/// OTLP forbids a retry after any other status.
const RETRYABLE_STATUSES: &[u16] = &[429, 502, 503, 504];
/// The statuses that permanently reject one request's data: Bad Request and Content Too Large.
const REJECTED_DATA_STATUSES: [u16; 2] = [400, 413];
const CUMULATIVE: u8 = 2;
const TOKEN_TYPES: [&str; 4] = ["input", "output", "cache_creation", "cache_read"];

#[derive(Default, Serialize, Deserialize)]
struct PushState {
    /// Maps a fingerprint of each series' endpoint and name to a fingerprint of its last delivered
    /// values.
    sent: BTreeMap<String, String>,
    /// The error of the last push, stored because a push that runs after a session cannot display
    /// it.
    failure: Option<String>,
}

impl StoredState for PushState {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// The result of a push that the collector accepted in full.
#[derive(Default)]
pub(crate) struct PushSummary {
    pub series_count: usize,
    /// The collector's warnings about data that it accepted.
    pub warnings: BTreeSet<String>,
}

/// The usage of one session with one model.
struct MetricSeries {
    session: String,
    model: String,
    project: Option<String>,
    start: i64,
    counts: UsageTotals,
}

/// Returns the bodies of the requests that [`push_metrics`] would make.
pub(crate) fn preview_requests(
    config_directory: &ConfigDirectory,
    config: &UsageConfig,
    collected: &CollectionResult,
    now: DateTime<Utc>,
) -> Result<Vec<Value>> {
    let ledger = Ledger::load(config_directory, &collected.unsaved)?;
    let changed = list_changed_series(
        config_directory,
        &ledger,
        config,
        &build_metrics_url(config).unwrap_or_default(),
    )?;
    let requests = changed.chunks(SERIES_PER_REQUEST);
    Ok(requests
        .map(|series| build_request_body(series, now))
        .collect())
}

/// Sends the series that changed since they were last delivered.
pub(crate) fn push_metrics(
    config_directory: &ConfigDirectory,
    config: &UsageConfig,
) -> Result<PushSummary> {
    let url = build_metrics_url(config).with_context(|| {
        let file = config_directory.get_user_config_file();
        format!(
            "no endpoint is set; add `endpoint` under [usage] in {}",
            file.display()
        )
    })?;
    let _lock =
        FileLock::acquire(&ledger::get_usage_directory(config_directory).join("pushing.lock"))?;
    let result = send_changed(config_directory, config, &url);
    state_file::update_state(
        &get_state_path(config_directory),
        |state: &mut PushState| {
            state.failure = result.as_ref().err().map(|error| format!("{error:#}"));
            Ok(())
        },
    )?;
    result
}

/// Returns the error of the last push, if it failed.
pub(crate) fn get_last_failure(config_directory: &ConfigDirectory) -> Result<Option<String>> {
    Ok(state_file::load_state::<PushState>(&get_state_path(config_directory))?.failure)
}

/// Sends the changed series. A request whose data the collector rejects, fully or partially, is not
/// retried and does not block later requests. The first rejection is returned after the last
/// request.
fn send_changed(
    config_directory: &ConfigDirectory,
    config: &UsageConfig,
    url: &str,
) -> Result<PushSummary> {
    let headers = http::add_bearer_token(&config.headers, "usage", config.token_env.as_deref())?;
    let changed = list_changed_series(
        config_directory,
        &Ledger::load(config_directory, &[])?,
        config,
        url,
    )?;
    let client = http::HttpClient::new();
    let mut summary = PushSummary::default();
    let mut rejection = None;
    for series in changed.chunks(SERIES_PER_REQUEST) {
        // The time is taken after the ledger was read, so a later point never has a lower value.
        let request = build_request_body(series, Utc::now());
        let outcome =
            match client.post_json_with_retry_on(url, &headers, &request, RETRYABLE_STATUSES) {
                Ok(response) => parse_partial_success(&response),
                Err(error) if is_rejected_data(&error) => Err(error),
                Err(error) => return Err(error),
            };
        match outcome {
            Ok(warning) => summary.warnings.extend(warning),
            Err(error) => rejection = rejection.or(Some(error)),
        }
        summary.series_count += series.len();
        state_file::update_state(
            &get_state_path(config_directory),
            |state: &mut PushState| {
                state
                    .sent
                    .extend(series.iter().map(|entry| entry.compute_fingerprints(url)));
                Ok(())
            },
        )?;
    }
    rejection.map_or(Ok(summary), Err)
}

fn is_rejected_data(error: &anyhow::Error) -> bool {
    let status_error = error.downcast_ref::<StatusError>();
    status_error.is_some_and(|error| REJECTED_DATA_STATUSES.contains(&error.status.as_u16()))
}

/// Returns the warning in `response`, if any, or an error if the collector rejected data points.
fn parse_partial_success(response: &str) -> Result<Option<String>> {
    let response: Value = serde_json::from_str(response).unwrap_or_default();
    let partial = &response["partialSuccess"];
    let message = text::to_single_line(partial["errorMessage"].as_str().unwrap_or_default());
    let message =
        (!message.is_empty()).then(|| text::truncate_with_ellipsis(&message, 200).into_owned());
    // OTLP allows a 64-bit number with or without quotes.
    let rejected_count = partial["rejectedDataPoints"].to_string();
    match rejected_count.trim_matches('"').parse() {
        Ok(0) | Err(_) => Ok(message),
        Ok(count) => Err(anyhow!(
            "the collector rejected {}: {}",
            text::format_count(count, "data point"),
            message.as_deref().unwrap_or("no reason given")
        )),
    }
}

fn build_metrics_url(config: &UsageConfig) -> Option<String> {
    let endpoint = config.endpoint.as_deref()?.trim();
    let (base, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
    let path = if base.contains(METRICS_PATH) {
        ""
    } else {
        METRICS_PATH
    };
    Some([base.trim_end_matches('/'), path, query].concat())
}

/// Returns the series that changed since their last delivery to `url`. Usage pulled from another
/// machine is excluded, because that machine sends it.
fn list_changed_series(
    config_directory: &ConfigDirectory,
    ledger: &Ledger,
    config: &UsageConfig,
    url: &str,
) -> Result<Vec<MetricSeries>> {
    let sums = sum_contexts(ledger, &PriceCalculator::new(config));
    let mut series_by_key = BTreeMap::new();
    for (context, sum) in ledger.contexts.iter().zip(sums) {
        let Some(ContextSum {
            first_timestamp: start,
            counts,
        }) = sum
        else {
            continue;
        };
        if context.is_pulled {
            continue;
        }
        let project = if config.push_project_names {
            Path::new(&context.project).file_name()
        } else {
            None
        };
        let key = (&context.session, &context.model, project);
        let series = series_by_key.entry(key).or_insert_with(|| MetricSeries {
            session: context.session.clone(),
            model: context.model.clone(),
            project: project.map(|name| name.to_string_lossy().into_owned()),
            start,
            counts: UsageTotals::default(),
        });
        series.start = series.start.min(start);
        series.counts.add_totals(&counts);
    }
    let sent = state_file::load_state::<PushState>(&get_state_path(config_directory))?.sent;
    let has_changed = |series: &MetricSeries| {
        let (name, values) = series.compute_fingerprints(url);
        sent.get(&name) != Some(&values)
    };
    Ok(series_by_key.into_values().filter(has_changed).collect())
}

fn build_request_body(series: &[MetricSeries], now: DateTime<Utc>) -> Value {
    let mut tokens = Vec::new();
    let mut costs = Vec::new();
    for series in series {
        for (kind, count) in TOKEN_TYPES
            .into_iter()
            .zip(series.counts.get_tokens_by_kind())
        {
            tokens.push(series.build_data_point(
                Some(kind),
                "asInt",
                json!(count.to_string()),
                now,
            ));
        }
        let cost = series.counts.get_rounded_cost();
        costs.extend(cost.map(|usd| series.build_data_point(None, "asDouble", json!(usd), now)));
    }
    let sum = |name: &str, unit: &str, is_monotonic: bool, points: Vec<Value>| {
        (!points.is_empty()).then(|| {
            json!({"name": name, "unit": unit, "sum": {
                "aggregationTemporality": CUMULATIVE,
                "isMonotonic": is_monotonic,
                "dataPoints": points,
            }})
        })
    };
    let metrics = [
        sum("vibe_hooks.token.usage", "{token}", true, tokens),
        // A cost can fall, when a rate is corrected.
        sum("vibe_hooks.cost.usage", "USD", false, costs),
    ];
    json!({"resourceMetrics": [{
        "resource": {"attributes": [build_attribute("service.name", "vibe-hooks")]},
        "scopeMetrics": [{
            "scope": {"name": "vibe-hooks", "version": env!("CARGO_PKG_VERSION")},
            "metrics": metrics.into_iter().flatten().collect::<Vec<_>>(),
        }],
    }]})
}

impl MetricSeries {
    fn compute_fingerprints(&self, url: &str) -> (String, String) {
        let name = json!([url, self.session, self.model, self.project]);
        let values = json!([
            self.counts.get_tokens_by_kind(),
            self.counts.get_rounded_cost()
        ]);
        [name, values]
            .map(|value| text::hash_to_hex(value.to_string()))
            .into()
    }

    fn build_data_point(
        &self,
        kind: Option<&str>,
        field: &str,
        value: Value,
        now: DateTime<Utc>,
    ) -> Value {
        let attributes = [
            ("session.id", Some(self.session.as_str())),
            ("model", Some(self.model.as_str())),
            ("project", self.project.as_deref()),
            ("type", kind),
        ];
        let attributes = attributes.into_iter();
        let attributes = attributes.filter_map(|(key, value)| Some(build_attribute(key, value?)));
        let nanos = |millis: i64| (i128::from(millis.max(0)) * 1_000_000).to_string();
        json!({
            "attributes": attributes.collect::<Vec<_>>(),
            "startTimeUnixNano": nanos(self.start),
            "timeUnixNano": nanos(now.timestamp_millis().max(self.start)),
            field: value,
        })
    }
}

fn build_attribute(key: &str, value: &str) -> Value {
    json!({"key": key, "value": {"stringValue": value}})
}

fn get_state_path(config_directory: &ConfigDirectory) -> PathBuf {
    ledger::get_usage_directory(config_directory).join("pushed.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inserts_metrics_path_before_query() {
        let config = UsageConfig {
            endpoint: Some("http://a.test/otlp/?key=1".to_owned()),
            ..UsageConfig::default()
        };
        assert_eq!(
            build_metrics_url(&config).unwrap(),
            "http://a.test/otlp/v1/metrics?key=1"
        );
    }
}
