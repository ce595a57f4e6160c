//! Builds a ledger batch from scanned records. The project, task and phase are stored in the batch,
//! so that they remain available after the project's directory is deleted.

use std::collections::hash_map::Entry as Slot;

use anyhow::{Error, Result};
use rustc_hash::FxHashMap;

use super::ledger;
use super::ledger_entry::{LedgerBatch, LedgerEntry, ReplyContext, TaskLabel};
use super::phases::PhaseTimeline;
use super::projects::ProjectLocation;
use crate::claude::usage::{ModelCost, ReplyUsage, UsageRecord};
use crate::claude::{ConfigDirectory, SessionId};
use crate::project::Project;
use crate::sessions::task_assignments::AssignmentHistory;
use crate::util::time::{DateTime, Utc};

#[derive(Default)]
pub(super) struct BatchBuilder {
    /// Each entry's `context` is an index into `sources`.
    entries: Vec<LedgerEntry>,
    positions: FxHashMap<(u64, u64), usize>,
    sources: Vec<ReplySource>,
    reported_costs: Vec<Vec<ModelCost>>,
    first_cwd: Option<String>,
    /// Whether the client has exited, with no reply since.
    has_exited: bool,
    /// When the client last resumed the session.
    resumed_at: Option<i64>,
}

struct ReplySource {
    session: String,
    model: String,
    is_copy: bool,
}

/// The data from which the contexts of a batch are derived.
#[derive(Default)]
struct BatchLabels<'a> {
    location: Option<&'a ProjectLocation>,
    assignments: Option<AssignmentHistory>,
    phases: PhaseTimeline,
    is_live: bool,
    is_pulled: bool,
    file_created: Option<i64>,
}

impl BatchBuilder {
    pub(crate) fn add_record(&mut self, record: UsageRecord) {
        match record {
            UsageRecord::Reply(reply) => self.add_reply(&reply),
            UsageRecord::ReportedCost(charges) => {
                self.has_exited = true;
                if !charges.is_empty() && self.reported_costs.last() != Some(&charges) {
                    self.reported_costs.push(charges);
                }
            }
        }
    }

    /// Removes the records that the ledger file of `session` already contains. No record may be
    /// added afterwards.
    pub(crate) fn remove_recorded(
        &mut self,
        config_directory: &ConfigDirectory,
        session: &SessionId,
    ) -> Result<()> {
        ledger::remove_recorded(
            config_directory,
            session,
            &mut self.entries,
            &mut self.reported_costs,
        )
    }

    /// Returns the number of tokens, excluding cache reads.
    pub(crate) fn count_uncached_tokens(&self) -> u64 {
        let tokens = self.entries.iter().map(|entry| entry.tokens);
        tokens
            .map(|counts| counts.get_total() - counts.cache_read)
            .fold(0, u64::saturating_add)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.reported_costs.is_empty()
    }

    /// Builds the batch. If the assignment history or phase file cannot be read, the label is
    /// omitted but the tokens are counted.
    pub(crate) fn into_batch(
        self,
        config_directory: &ConfigDirectory,
        location: &mut Option<ProjectLocation>,
        live_project: Option<&Project>,
        file_created: Option<i64>,
        problems: &mut Vec<Error>,
    ) -> LedgerBatch {
        if let Some(project) = live_project {
            *location = Some(ProjectLocation::from_project(project));
        } else if location.is_none()
            && let Some(directory) = &self.first_cwd
        {
            *location = Some(ProjectLocation::from_directory(
                config_directory,
                directory,
                self.get_earliest_time(),
            ));
        }
        let recorded_project = match (live_project, &location) {
            (None, Some(location)) => location.open_project(config_directory),
            _ => None,
        };
        let mut labels = BatchLabels {
            location: location.as_ref(),
            is_live: live_project.is_some(),
            file_created,
            ..BatchLabels::default()
        };
        if let Some(project) = live_project.or(recorded_project.as_ref()) {
            let history = AssignmentHistory::load_since(project, self.get_earliest_time());
            labels.assignments = history.map_err(|error| problems.push(error)).ok();
            let phases =
                PhaseTimeline::load_and_update(project).map_err(|error| problems.push(error));
            labels.phases = phases.unwrap_or_default();
        }
        self.into_labeled_batch(&labels)
    }

    pub(crate) fn into_pulled_batch(self, project: &Project) -> Result<LedgerBatch> {
        Ok(self.into_labeled_batch(&BatchLabels {
            location: Some(&ProjectLocation::from_project(project)),
            assignments: Some(AssignmentHistory::load(project)?),
            is_pulled: true,
            ..BatchLabels::default()
        }))
    }

    fn get_earliest_time(&self) -> DateTime<Utc> {
        let earliest = self.entries.iter().map(|entry| entry.timestamp).min();
        earliest
            .and_then(DateTime::from_timestamp_millis)
            .unwrap_or_default()
    }

    fn add_reply(&mut self, reply: &ReplyUsage) {
        if std::mem::take(&mut self.has_exited) {
            self.resumed_at = Some(reply.timestamp);
        }
        if self.first_cwd.is_none() {
            self.first_cwd = reply.cwd.map(str::to_owned);
        }
        let entry = LedgerEntry {
            key: reply.key,
            context: self.intern_source(reply),
            timestamp: reply.timestamp,
            tokens: reply.tokens,
            is_fast: reply.is_fast,
            is_us_only: reply.is_us_only,
        };
        match self.positions.entry((reply.key.id, reply.key.first_line)) {
            Slot::Occupied(occupied) => {
                let existing = &mut self.entries[*occupied.get()];
                *existing = existing.merge_with(&entry);
            }
            Slot::Vacant(vacant) => {
                vacant.insert(self.entries.len());
                self.entries.push(entry);
            }
        }
    }

    fn intern_source(&mut self, reply: &ReplyUsage) -> usize {
        let key = (reply.session, reply.model, reply.is_copy);
        // A session has few sources. Searching only the latest keeps the time linear for any other
        // file.
        let mut latest = self.sources.iter().enumerate().rev().take(16);
        if let Some((index, _)) =
            latest.find(|(_, source)| (&*source.session, &*source.model, source.is_copy) == key)
        {
            return index;
        }
        self.sources.push(ReplySource {
            session: reply.session.to_owned(),
            model: reply.model.to_owned(),
            is_copy: reply.is_copy,
        });
        self.sources.len() - 1
    }

    fn into_labeled_batch(mut self, labels: &BatchLabels) -> LedgerBatch {
        let mut contexts = Vec::new();
        let mut indexes = FxHashMap::default();
        for entry in &mut self.entries {
            let source = &self.sources[entry.context];
            let assignment = labels.assignments.as_ref().and_then(|history| {
                let timestamp = DateTime::from_timestamp_millis(entry.timestamp)?;
                history.find_assignment_at(&SessionId::new(&source.session)?, timestamp)
            });
            let is_of_this_run =
                labels.is_live && !source.is_copy && Some(entry.timestamp) >= self.resumed_at;
            let phase = labels
                .phases
                .find_phase_at(entry.timestamp)
                .unwrap_or_else(|| {
                    // The phase file was not yet tracked at that time.
                    let task_phase = assignment.and_then(|assignment| assignment.phase.as_deref());
                    if is_of_this_run {
                        task_phase.or(labels.phases.get_current_phase())
                    } else {
                        task_phase
                    }
                });
            let key = (
                entry.context,
                assignment.map(|assignment| &assignment.task),
                phase,
            );
            entry.context = *indexes.entry(key).or_insert_with(|| {
                contexts.push(ReplyContext {
                    session: source.session.clone(),
                    model: source.model.clone(),
                    project: labels
                        .location
                        .map(|location| location.root.clone())
                        .unwrap_or_default(),
                    project_id: labels
                        .location
                        .and_then(|location| location.project_id.clone()),
                    task: assignment.map(|assignment| TaskLabel {
                        id: assignment.task.clone(),
                        title: assignment.title.clone(),
                    }),
                    phase: phase.map(str::to_owned),
                    is_copy: source.is_copy,
                    is_pulled: labels.is_pulled,
                    file_created: labels.file_created,
                });
                contexts.len() - 1
            });
        }
        LedgerBatch {
            contexts,
            entries: self.entries,
            reported_costs: self.reported_costs,
        }
    }
}
