//! The last result of each check in a work tree, and the sessions responsible for a failure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::outcome::{Check, CheckOutcome, CheckStatus};
use super::output;
use crate::claude::SessionId;
use crate::phase::DoneWhenItem;
use crate::project::Project;
use crate::project::trust::{TrustRequest, TrustStore};
use crate::redact::Redactor;
use crate::sessions::activity::{self, ActivityLog, Timestamp, TreeState};
use crate::util::state_file::{self, StoredState};

const FILE_NAME: &str = "checks.json";
const MAX_COMMANDS: usize = 200;

/// The last result of each check, by command.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CheckResults(BTreeMap<String, CheckRecord>);

#[derive(Clone, Serialize, Deserialize)]
struct CheckRecord {
    status: CheckStatus,
    output: String,
    /// The start time of the last conclusive run.
    #[serde(rename = "judged")]
    evaluated_at: Timestamp,
    /// The conditions for which `status` is valid: the files, the timeout, and when that was
    /// verified.
    #[serde(rename = "tree")]
    tree_fingerprint: u64,
    #[serde(rename = "limit")]
    timeout: Duration,
    #[serde(rename = "current")]
    verified_at: Timestamp,
    /// The errors of the last conclusive run, and the sessions responsible for them.
    #[serde(rename = "complaints")]
    error_hashes: BTreeSet<u64>,
    #[serde(rename = "blamed")]
    responsible_sessions: BTreeSet<SessionId>,
    /// The check's item was unchecked after that run.
    #[serde(default)]
    is_withdrawn: bool,
}

impl CheckRecord {
    fn new() -> Self {
        Self {
            status: CheckStatus::Passed,
            output: String::new(),
            evaluated_at: 0,
            tree_fingerprint: 0,
            timeout: Duration::ZERO,
            verified_at: 0,
            error_hashes: BTreeSet::new(),
            responsible_sessions: BTreeSet::new(),
            is_withdrawn: false,
        }
    }
}

impl StoredState for CheckResults {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Why a checked done-when item counts as open. It displays as the end of a sentence about the
/// check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum UnverifiedReason {
    /// The last run failed or was inconclusive.
    #[strum(to_string = "does not pass")]
    Failing,
    #[strum(to_string = "has not run yet")]
    NotRun,
    #[strum(to_string = "is not trusted")]
    Untrusted,
}

/// Returns, for each of `items`, why its check does not verify it. The entry is `None` for an item
/// that is unchecked, has no check or last passed. This runs nothing.
pub(crate) fn find_unverified_items(
    project: &Project,
    items: &[DoneWhenItem],
) -> Result<Vec<Option<UnverifiedReason>>> {
    if !items
        .iter()
        .any(|item| item.is_checked && item.check.is_some())
    {
        return Ok(vec![None; items.len()]);
    }
    let results = CheckResults::load(project)?;
    let trust = TrustStore::load(project)?;
    let evaluate_item = |item: &DoneWhenItem| {
        let command = item.check.as_deref()?.trim();
        if !item.is_checked {
            return None;
        }
        if !trust.is_granted(&TrustRequest::Command(command.to_owned())) {
            return Some(UnverifiedReason::Untrusted);
        }
        match results.0.get(command).map(|record| &record.status) {
            Some(CheckStatus::Passed) => None,
            Some(_) => Some(UnverifiedReason::Failing),
            None => Some(UnverifiedReason::NotRun),
        }
    };
    Ok(items.iter().map(evaluate_item).collect())
}

/// Replaces the stored output of every check, in all work trees, with `rewrite(output)`.
pub(crate) fn rewrite_stored_output(
    project: &Project,
    rewrite: impl Fn(&str) -> String,
) -> Result<()> {
    let tree_directories = project
        .get_tree_state_directory()
        .with_file_name("")
        .read_dir();
    for entry in tree_directories.into_iter().flatten() {
        let path = entry?.path().join(FILE_NAME);
        if !path.exists() {
            continue;
        }
        state_file::update_state(&path, |results: &mut CheckResults| {
            for record in results.0.values_mut() {
                record.output = rewrite(&record.output);
            }
            Ok(())
        })?;
    }
    Ok(())
}

impl CheckResults {
    pub(crate) fn load(project: &Project) -> Result<Self> {
        state_file::load_state(&get_results_path(project))
    }

    pub(crate) fn update_stored(
        project: &Project,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        state_file::update_state(&get_results_path(project), |results: &mut Self| {
            change(results)?;
            results.remove_oldest_records();
            Ok(results.clone())
        })
    }

    /// Retains the [`MAX_COMMANDS`] most recently verified records.
    fn remove_oldest_records(&mut self) {
        let mut records = Vec::from_iter(std::mem::take(&mut self.0));
        records.sort_by_key(|(_, record)| Reverse(record.verified_at));
        records.truncate(MAX_COMMANDS);
        self.0.extend(records);
    }

    /// Records that the items of `commands` were unchecked. Checking an item again is a new claim
    /// that its check passes, so the session that does so is responsible for a failure.
    pub(crate) fn mark_withdrawn(&mut self, commands: &[String]) {
        for (_, record) in self.0.iter_mut().filter(|entry| commands.contains(entry.0)) {
            record.is_withdrawn = true;
            record.responsible_sessions.clear();
        }
    }

    /// Removes `session` from the sessions responsible for the failure of `command`, if
    /// `baseline_error_hashes` contains every error of that failure.
    pub(crate) fn clear_responsibility(
        &mut self,
        command: &str,
        session: &SessionId,
        baseline_error_hashes: &BTreeSet<u64>,
    ) {
        if let Some(record) = self.0.get_mut(command)
            && record.error_hashes.is_subset(baseline_error_hashes)
        {
            record.responsible_sessions.remove(session);
        }
    }

    /// Returns `true` if the last run of `command` was conclusive and ended after `time`.
    pub(crate) fn has_conclusive_run_after(&self, command: &str, time: Timestamp) -> bool {
        self.0.get(command).is_some_and(|record| {
            matches!(
                record.status,
                CheckStatus::Passed | CheckStatus::Failed { .. }
            ) && record.verified_at > time
        })
    }

    pub(crate) fn is_current(
        &self,
        command: &str,
        tree: &TreeState,
        last_edited_at: Option<Timestamp>,
        timeout: Duration,
    ) -> bool {
        self.0.get(command).is_some_and(|record| {
            !record.is_withdrawn
                && record.tree_fingerprint == tree.fingerprint
                && record.timeout == timeout
                && last_edited_at.is_none_or(|timestamp| timestamp < record.verified_at)
        })
    }

    pub(crate) fn mark_current(&mut self, command: &str, tree: &TreeState, timeout: Duration) {
        if let Some(record) = self.0.get_mut(command) {
            record.tree_fingerprint = tree.fingerprint;
            record.timeout = timeout;
            record.verified_at = activity::get_current_time();
        }
    }

    /// Records a run that began at `started_at` on `tree`. Only an error that the last conclusive
    /// run did not have is attributed to a session, so a known failure is not attributed to a later
    /// session.
    pub(crate) fn record_run(
        &mut self,
        project: &Project,
        command: &str,
        status: CheckStatus,
        output: &str,
        tree: &TreeState,
        started_at: Timestamp,
    ) -> Result<()> {
        let record = self
            .0
            .entry(command.to_owned())
            .or_insert_with(CheckRecord::new);
        let was_withdrawn = std::mem::take(&mut record.is_withdrawn);
        record.output.clear();
        if status != CheckStatus::Passed {
            record.output = redact_and_shorten(project, output);
        }
        match status {
            CheckStatus::Passed => {
                record.error_hashes.clear();
                record.responsible_sessions.clear();
                record.evaluated_at = started_at;
            }
            CheckStatus::Failed { code } => {
                let error_hashes = output::hash_errors(output, code);
                let is_new = !error_hashes.is_subset(&record.error_hashes);
                if is_new || was_withdrawn {
                    let phase_file = project
                        .phase_file()
                        .and_then(|file| project.to_relative_path(file));
                    let is_relevant = |path: &str| is_new || phase_file.as_deref() == Some(path);
                    record.responsible_sessions.extend(find_sole_author(
                        project,
                        tree,
                        record.evaluated_at,
                        is_relevant,
                    )?);
                }
                record.error_hashes = error_hashes;
                record.evaluated_at = started_at;
            }
            CheckStatus::Inconclusive { .. } | CheckStatus::Untrusted => {}
        }
        record.status = status;
        Ok(())
    }

    pub(crate) fn get_outcome(&self, check: &Check) -> Option<CheckOutcome> {
        let record = self.0.get(&check.command)?;
        Some(CheckOutcome {
            check: check.clone(),
            status: record.status.clone(),
            output: record.output.clone(),
            locked_changes: None,
            responsible_sessions: record.responsible_sessions.clone(),
            signature: record
                .error_hashes
                .iter()
                .fold(0, |signature, hash| signature ^ hash),
        })
    }
}

/// Redacts before it shortens, because a truncated secret is no longer recognized.
fn redact_and_shorten(project: &Project, output: &str) -> String {
    match Redactor::for_project(project, std::env::vars_os()) {
        Ok(redactor) => output::extract_excerpt(&redactor.redact_string(output)),
        Err(error) => format!("(withheld, because it cannot be redacted: {error:#})"),
    }
}

/// Returns the session that last changed a relevant file after `since`, unless another session
/// changed a relevant file after that session's first change.
fn find_sole_author(
    project: &Project,
    tree: &TreeState,
    since: Timestamp,
    is_relevant: impl Fn(&str) -> bool,
) -> Result<Option<SessionId>> {
    let mut authors = Vec::new();
    for session in ActivityLog::list_sessions(project) {
        let activity = ActivityLog::load(project, &session)?;
        let times = || {
            activity
                .iter_changes(tree)
                .filter(|(path, timestamp)| *timestamp > since && is_relevant(path))
                .map(|(_, timestamp)| timestamp)
        };
        if let Some(first) = times().min()
            && let Some(last) = times().max()
        {
            authors.push((last, first, session));
        }
    }
    authors.sort_unstable();
    let Some((_, first, session)) = authors.pop() else {
        return Ok(None);
    };
    let is_alone = authors
        .last()
        .is_none_or(|(other_last, ..)| *other_last < first);
    Ok(is_alone.then_some(session))
}

fn get_results_path(project: &Project) -> PathBuf {
    project.get_tree_state_directory().join(FILE_NAME)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retains_newest_records_up_to_limit() {
        let mut results = CheckResults::default();
        for index in 0..=MAX_COMMANDS {
            let record = CheckRecord {
                verified_at: index as Timestamp,
                ..CheckRecord::new()
            };
            results.0.insert(index.to_string(), record);
        }
        results.remove_oldest_records();
        assert_eq!(results.0.len(), MAX_COMMANDS);
        assert!(!results.0.contains_key("0"));
    }
}
