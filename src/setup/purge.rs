//! Removes secrets and forgotten sessions from every store that may quote a transcript.

use anyhow::Result;

use crate::agents::{split, worker};
use crate::claude::SessionId;
use crate::guard::checks;
use crate::memory::records;
use crate::memory::tasks::AssignmentHistory;
use crate::project::Project;
use crate::redact::Redactor;
use crate::sessions::transcripts::SessionStore;
use crate::util::files;

pub(crate) struct RedactionReport {
    /// The sessions whose saved transcripts changed.
    pub sessions: Vec<SessionId>,
    /// The project files that changed.
    pub changed_paths: Vec<String>,
}

/// Applies the current secret patterns to everything that is stored for `project`.
pub(crate) fn redact_stored_data(
    project: &Project,
    store: &SessionStore,
    redactor: &mut Redactor,
) -> Result<RedactionReport> {
    let sessions = store.redact_all(redactor)?;
    redactor.reload_secrets(project)?;
    checks::rewrite_stored_output(project, |output| redactor.redact_string(output))?;
    AssignmentHistory::redact_titles(project, redactor)?;
    worker::redact_runs(project, redactor)?;
    split::redact_splits(project, redactor)?;
    let changed_paths = records::redact_stored_records(project, redactor)?;
    files::remove_tree(&project.get_index_directory())?;
    Ok(RedactionReport {
        sessions,
        changed_paths,
    })
}

/// Removes `session` and the output that may quote it. Returns its forks, which remain.
pub(crate) fn forget_session(
    project: &Project,
    store: &SessionStore,
    session: &SessionId,
) -> Result<Vec<SessionId>> {
    // A corrupt session can be forgotten too.
    let forks = store.find_forks(session).unwrap_or_default();
    // These run first, because the operation cannot be retried once the session is removed.
    checks::rewrite_stored_output(project, |_| String::new())?;
    worker::purge_session_output(project, session)?;
    store.forget_session(session)?;
    Ok(forks)
}
