//! Tracks a client process across session ids.
//!
//! `/clear` gives a running client a new session id. Its process id is unchanged, so the assignment
//! is transferred by process id. An MCP server knows only the session id that it was started with,
//! and finds the current one in `clients-v1`, a log of `pid session new|same` lines.

use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use super::{Actor, Assignment};
use crate::claude::{SessionId, StartSource, liveness};
use crate::project::Project;
use crate::sessions::registry;
use crate::sessions::task_assignments::ActiveAssignments;
use crate::util::files::{self, FileLock};
use crate::util::jsonl;
use crate::util::time::{DateTime, Utc};

/// Above this size the older half of the log is dropped, which leaves about a thousand starts.
const MAX_LOG_BYTES: u64 = 128 << 10;

/// Records that the client `pid` now runs `session`, and transfers its assignment after `/clear`.
pub(crate) fn record_session_start(
    project: &Project,
    session: &SessionId,
    pid: u32,
    source: StartSource,
    now: DateTime<Utc>,
) -> Result<()> {
    liveness::record_running_clients(&project.get_state_directory())?;
    if source == StartSource::Compact {
        return Ok(());
    }
    append_log_entry(project, session, pid, source)?;
    let is_this_session = |assignment: &Assignment| assignment.session.as_ref() == Some(session);
    let is_outdated = |assignment: &Assignment| {
        is_this_session(assignment) != (assignment.client_pid == Some(pid))
    };
    if !ActiveAssignments::load(project)?
        .entries
        .iter()
        .any(is_outdated)
    {
        return Ok(());
    }
    ActiveAssignments::update(project, |active| {
        let mut inherited = None;
        for assignment in active
            .entries
            .iter_mut()
            .filter(|assignment| is_outdated(assignment))
        {
            if is_this_session(assignment) {
                assignment.client_pid = Some(pid);
            } else if source == StartSource::Clear {
                inherited = Some(assignment.clone());
            } else {
                // The client has switched to another conversation, or the process id was reused.
                assignment.client_pid = None;
            }
        }
        if let Some(assignment) = inherited {
            let session = Some(session.clone());
            active.start_assignment(Assignment {
                session,
                from: now,
                ..assignment
            });
        }
        Ok(())
    })
}

impl Actor {
    /// Returns this actor with its current session id. Without a process id, `self.session` may
    /// predate a `/clear`.
    pub(crate) fn resolve_current_session(&self, project: &Project) -> Result<Self> {
        let Some(initial_session) = &self.session else {
            return Ok(self.clone());
        };
        if self.client_pid.is_some() {
            return Ok(self.clone());
        }
        let bytes =
            files::read_bytes(&get_log_path(project), 4 * MAX_LOG_BYTES)?.unwrap_or_default();
        let mut actor = self.clone();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if let [pid, session, kind] = line.split(' ').collect::<Vec<_>>()[..]
                && let Ok(pid) = pid.parse()
            {
                let is_same_pid = actor.client_pid == Some(pid);
                if session == initial_session.as_str() || (is_same_pid && kind == "same") {
                    actor.session = SessionId::new(session);
                    actor.client_pid = Some(pid);
                } else if is_same_pid {
                    actor.client_pid = None;
                }
            }
        }
        Ok(actor)
    }
}

fn append_log_entry(
    project: &Project,
    session: &SessionId,
    pid: u32,
    source: StartSource,
) -> Result<()> {
    let kind = if registry::is_successor(source) {
        "same"
    } else {
        "new"
    };
    let path = get_log_path(project);
    let written = jsonl::append_line(&path, format!("{pid} {session} {kind}").as_bytes())?;
    if written.end > MAX_LOG_BYTES {
        let lock = FileLock::acquire(&path)?;
        let mut bytes = Vec::new();
        lock.as_file().read_to_end(&mut bytes)?;
        let newer = &bytes[bytes.len().saturating_sub(MAX_LOG_BYTES as usize / 2)..];
        let first_newline = newer.iter().position(|byte| *byte == b'\n').unwrap_or(0);
        files::write_private_atomic(&path, &newer[first_newline..])?;
    }
    Ok(())
}

fn get_log_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("clients-v1")
}
