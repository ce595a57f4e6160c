//! The board's phase views: progress, locks and the hook log.

use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

use super::Board;
use crate::claude::SessionId;
use crate::guard::change_detection::{ChangeAuthor, ChangeDetector, ChangeSummary};
use crate::guard::hook_log::{self, LogEntry, LogOutcome};
use crate::guard::scope::{EntryStatus, ResolvedEntry, Scope, ScopeOverride};
use crate::phase::{LockEffect, Phase};
use crate::planning::phase_transition::{self, PhaseProgress};
use crate::util::time::{DateTime, Utc};

/// The limit on listed violations, log entries and files of a lock.
const MAX_LISTED_ITEMS: usize = 200;

#[derive(Serialize)]
pub(crate) struct PhaseView {
    #[serde(flatten)]
    progress: PhaseProgress,
    file: Option<String>,
    #[serde(rename = "paused")]
    is_paused: bool,
    locks: Vec<LockView>,
    #[serde(rename = "lifted")]
    overrides: Vec<ScopeOverride>,
    #[serde(rename = "breaches")]
    violations: Vec<ViolationView>,
}

#[derive(Serialize)]
struct LockView {
    text: String,
    line: usize,
    effect: LockEffect,
    #[serde(rename = "enforced")]
    is_enforced: bool,
    status: EntryStatus,
    file_count: usize,
    /// The first [`MAX_LISTED_ITEMS`] files.
    files: Vec<String>,
}

#[derive(Serialize)]
struct ViolationView {
    #[serde(flatten)]
    summary: ChangeSummary,
    text: String,
}

/// An entry of the hook log, without its payload.
#[derive(Serialize)]
pub(crate) struct FeedEntry {
    id: String,
    time: DateTime<Utc>,
    source: String,
    outcome: LogOutcome,
    session: Option<SessionId>,
    subject: String,
    message: String,
}

impl Board<'_> {
    pub(crate) fn get_phase(&self) -> Result<PhaseView> {
        let project = self.project;
        let locks = Scope::new(project, &Phase::load(project)?).resolve_entries();
        let file = project.phase_file().map(|path| {
            project
                .to_relative_path(path)
                .unwrap_or_else(|| path.display().to_string())
        });
        let violations = self.list_violations()?;
        Ok(PhaseView {
            progress: phase_transition::get_progress(project, self.now)?,
            file,
            is_paused: project.is_paused(),
            locks: locks.into_iter().map(LockView::from).collect(),
            overrides: ScopeOverride::load_all(project, SystemTime::from(self.now))?,
            violations,
        })
    }

    /// Returns the newest `limit` entries of the hook log.
    pub(crate) fn get_feed(&self, limit: Option<usize>) -> Result<Vec<FeedEntry>> {
        let entries = hook_log::read_entries(self.project)?;
        let newest = entries
            .into_iter()
            .rev()
            .take(limit.unwrap_or(MAX_LISTED_ITEMS));
        Ok(newest.map(FeedEntry::from).collect())
    }

    /// Returns the changes that sessions made to locked files, newest first.
    fn list_violations(&self) -> Result<Vec<ViolationView>> {
        let changes = ChangeDetector::from_project(self.project).list_changes()?;
        let session_changes = changes
            .iter()
            .rev()
            .filter(|change| matches!(change.author, ChangeAuthor::Session(_)));
        let violations = session_changes.map(|change| ViolationView {
            summary: change.to_summary(),
            text: change.format_description(),
        });
        Ok(violations.take(MAX_LISTED_ITEMS).collect())
    }
}

impl From<ResolvedEntry> for LockView {
    fn from(mut resolved: ResolvedEntry) -> Self {
        let file_count = resolved.files.len();
        resolved.files.truncate(MAX_LISTED_ITEMS);
        Self {
            text: resolved.entry.text,
            line: resolved.entry.line,
            effect: resolved.entry.effect,
            is_enforced: resolved.is_enforced,
            status: resolved.status,
            file_count,
            files: resolved.files,
        }
    }
}

impl From<LogEntry> for FeedEntry {
    fn from(entry: LogEntry) -> Self {
        Self {
            id: entry.id,
            time: entry.time,
            source: entry.source,
            outcome: entry.outcome,
            session: entry.session,
            subject: entry.subject,
            message: entry.message,
        }
    }
}
