//! Lists the saved sessions, reading only the last save of each.

use std::io::{BufWriter, Seek};

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::{SessionStore, SessionSummary, format};
use crate::claude::{SessionId, transcript};
use crate::sessions::usage;

#[derive(Debug, Serialize)]
pub(crate) struct SessionListEntry {
    pub id: SessionId,
    #[serde(flatten)]
    pub summary: SessionSummary,
    /// `None` if nothing is priced.
    pub cost_usd: Option<f64>,
    /// The number of tokens that `cost_usd` excludes.
    pub unpriced_tokens: u64,
}

#[derive(Debug, Default)]
pub(crate) struct SessionList {
    /// Newest first.
    pub sessions: Vec<SessionListEntry>,
    /// The read errors, which do not affect the other sessions.
    pub problems: Vec<anyhow::Error>,
}

impl SessionStore<'_> {
    pub(crate) fn list_sessions(&self) -> Result<SessionList> {
        let mut listing = SessionList::default();
        let parts = self.list_session_refs()?;
        for id in self
            .repository
            .list_corrupt_refs()
            .iter()
            .filter_map(|name| format::parse_ref_session(name))
        {
            listing.problems.push(anyhow!(
                "session {id} is damaged; `vibe-hooks sessions import` mends it"
            ));
        }
        if parts.is_empty() {
            return Ok(listing);
        }
        let counts =
            usage::get_usage_by_session(self.project.config_directory()).unwrap_or_else(|error| {
                listing
                    .problems
                    .push(error.context("cannot tell the costs"));
                Default::default()
            });
        for (id, parts) in parts {
            match self.read_summary(&parts) {
                Ok(summary) => listing.sessions.push(SessionListEntry {
                    cost_usd: counts.get(id.as_str()).and_then(|totals| totals.cost_usd),
                    unpriced_tokens: counts
                        .get(id.as_str())
                        .map_or(0, |totals| totals.unpriced_tokens),
                    id,
                    summary,
                }),
                Err(error) => listing
                    .problems
                    .push(error.context(format!("session {id}"))),
            }
        }
        let latest_first = |entry: &SessionListEntry| std::cmp::Reverse(entry.summary.updated_at);
        listing.sessions.sort_by_key(latest_first);
        Ok(listing)
    }

    /// Adds the session `id` to the usage ledger, for a transcript that the local client does not
    /// have.
    pub(super) fn record_usage(&self, id: &SessionId) -> Result<()> {
        let session = self.load_session(id)?;
        for name in session
            .list_files()
            .into_iter()
            .filter(|name| transcript::is_append_only(name))
        {
            let mut copy = BufWriter::new(tempfile::tempfile_in(self.repository.directory())?);
            session.copy_file(name, &mut copy)?;
            let mut copy = copy.into_inner()?;
            copy.rewind()?;
            let file = match name {
                transcript::MAIN_FILE_NAME => format!("{id}.jsonl"),
                _ => name.to_owned(),
            };
            usage::record_saved_file(self.project, id, file.as_ref(), copy)?;
        }
        Ok(())
    }
}
