//! Finds the sessions that share part of their conversation. A fork starts as a copy of its
//! parent's records, with their ids and timestamps.

use std::collections::HashSet;

use anyhow::Result;

use super::{SavedSession, SessionStore};
use crate::claude::{SessionId, transcript};

impl SessionStore<'_> {
    /// Returns the other sessions that have a copy of any record of the session `id`.
    pub(crate) fn find_forks(&self, id: &SessionId) -> Result<Vec<SessionId>> {
        let session = self.load_session(id)?;
        let record_ids = read_record_ids(&session)?;
        let mut forks = Vec::new();
        for (other, parts) in self.list_session_refs()? {
            let summary = self.read_summary(&parts)?;
            let overlaps = summary.started_at <= session.summary.updated_at
                && session.summary.started_at <= summary.updated_at;
            if other != *id
                && overlaps
                && !read_record_ids(&self.assemble_session(&other, &parts)?)?
                    .is_disjoint(&record_ids)
            {
                forks.push(other);
            }
        }
        Ok(forks)
    }
}

fn read_record_ids(session: &SavedSession) -> Result<HashSet<String>> {
    let mut ids = HashSet::new();
    session.visit_lines(transcript::MAIN_FILE_NAME, |line| {
        ids.extend(transcript::parse_line_id(line).map(str::to_owned));
        Ok(())
    })?;
    Ok(ids)
}
