//! The live sessions in a work tree, and the uncommitted files that each has changed.
//!
//! This module does not rely on what an agent reports. Change detection records what each session
//! wrote, and git reports which of those files are still uncommitted. The cost for a session
//! without concurrent sessions is one read of the session registry.

mod messages;
mod observations;
mod ownership;

use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;

pub(crate) use ownership::ConcurrentSessions;

use crate::claude::SessionId;
use crate::project::Project;

/// A live session and its uncommitted changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct SessionChanges {
    pub session: SessionId,
    /// The id and title of the session's task in progress.
    pub task: Option<String>,
    /// The files with the session's uncommitted changes, relative to the project's root.
    pub files: Vec<String>,
}

/// Returns every live session in the work tree of `project`, with its uncommitted changes.
pub(crate) fn list_session_changes(project: &Project) -> Result<Vec<SessionChanges>> {
    ConcurrentSessions::load(project, None, SystemTime::now())?
        .map_or(Ok(Vec::new()), |sessions| sessions.list_other_sessions())
}
