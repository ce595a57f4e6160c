//! The registry of sessions that may be live in any work tree of a project.
//!
//! A session need not unregister: it is live while its client process exists, and the next write to
//! the registry removes the sessions that are not live. Other records that name a client
//! process, such as task assignments and unsaved transcripts, use the same [`ClientStatus`].

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::{SessionId, StartSource, liveness};
use crate::project::Project;
use crate::util::state_file::{self, StoredState};

/// After this time without activity, a process with the client's id is assumed to be another
/// process.
pub(crate) const MAX_IDLE_TIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A client without a known process id is live for this long after its last activity.
const MAX_IDLE_TIME_WITHOUT_PID: Duration = Duration::from_secs(30 * 60);
/// The minimum interval between updates of a session's activity time.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// The maximum number of work trees, and of previous ids, stored for one session.
const MAX_LIST_LENGTH: usize = 32;

/// The status of the client process that runs a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientStatus {
    Running,
    Exited,
    /// The client's process id was not recorded.
    Unknown,
}

impl ClientStatus {
    /// Checks the process `client_pid`. `state_directory` is the project's.
    pub(crate) fn from_pid(state_directory: &Path, client_pid: Option<u32>) -> Self {
        match client_pid {
            Some(pid) if liveness::is_client_running(state_directory, pid) => Self::Running,
            Some(_) => Self::Exited,
            None => Self::Unknown,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct SessionRegistry {
    #[serde(rename = "members")]
    entries: Vec<RegistryEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RegistryEntry {
    pub session: SessionId,
    /// The ids that the same client had before `/clear`. Their changes are now this session's.
    #[serde(rename = "earlier")]
    pub previous_ids: Vec<SessionId>,
    client_pid: Option<u32>,
    /// The project's root in each work tree where the session has started or written.
    #[serde(rename = "trees")]
    tree_roots: Vec<String>,
    /// The time of the session's last activity, in seconds since 1970.
    #[serde(rename = "seen")]
    last_active_at: u64,
}

impl StoredState for SessionRegistry {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Records that `session` has started. A previous session of the same client has then ended.
pub(crate) fn register_session(
    project: &Project,
    session: &SessionId,
    client_pid: Option<u32>,
    source: StartSource,
    now: SystemTime,
) -> Result<()> {
    upsert_entry(project, session, client_pid, is_successor(source), now)
}

/// Returns `true` if a session that starts from `source` replaces its client's previous session.
/// Otherwise the client is new, and a previous session with its process id is unrelated.
pub(crate) fn is_successor(source: StartSource) -> bool {
    source != StartSource::Startup
}

/// Records that `session` has run a call that may have written in the project's work tree.
pub(crate) fn record_activity(
    project: &Project,
    session: &SessionId,
    client_pid: Option<u32>,
    now: SystemTime,
) -> Result<()> {
    let is_up_to_date = load_entries(project)?.iter().any(|entry| {
        (&entry.session, entry.client_pid) == (session, client_pid)
            && entry.is_in_work_tree(project)
            && entry.get_idle_time(now) < REFRESH_INTERVAL
    });
    if is_up_to_date {
        return Ok(());
    }
    upsert_entry(project, session, client_pid, false, now)
}

/// Records that `session` has ended.
pub(crate) fn unregister_session(project: &Project, session: &SessionId) -> Result<()> {
    if !load_entries(project)?
        .iter()
        .any(|entry| entry.session == *session)
    {
        return Ok(());
    }
    state_file::update_state(
        &get_registry_path(project),
        |registry: &mut SessionRegistry| {
            registry.entries.retain(|entry| entry.session != *session);
            Ok(())
        },
    )
}

/// Returns the live sessions in the work tree of `project`.
pub(crate) fn list_live_sessions(project: &Project, now: SystemTime) -> Result<Vec<SessionId>> {
    let entries = load_entries(project)?.into_iter();
    let live_entries = entries.filter(|entry| {
        entry.is_in_work_tree(project) && entry.is_live(&project.get_state_directory(), now)
    });
    Ok(live_entries.map(|entry| entry.session).collect())
}

pub(crate) fn load_entries(project: &Project) -> Result<Vec<RegistryEntry>> {
    Ok(state_file::load_state::<SessionRegistry>(&get_registry_path(project))?.entries)
}

fn upsert_entry(
    project: &Project,
    session: &SessionId,
    client_pid: Option<u32>,
    is_successor: bool,
    now: SystemTime,
) -> Result<()> {
    state_file::update_state(
        &get_registry_path(project),
        |registry: &mut SessionRegistry| {
            let mut new_entry = RegistryEntry {
                session: session.clone(),
                previous_ids: Vec::new(),
                client_pid,
                tree_roots: vec![project.root().to_string_lossy().into_owned()],
                last_active_at: to_unix_seconds(now),
            };
            let is_same_client = |entry: &mut RegistryEntry| {
                entry.session == *session
                    || is_successor && client_pid.is_some() && entry.client_pid == client_pid
            };
            for previous in registry.entries.extract_if(.., is_same_client) {
                let ids = previous.iter_ids().filter(|id| *id != session).cloned();
                extend_unique(&mut new_entry.previous_ids, ids);
                extend_unique(&mut new_entry.tree_roots, previous.tree_roots);
            }
            registry
                .entries
                .retain(|entry| entry.is_live(&project.get_state_directory(), now));
            registry.entries.push(new_entry);
            Ok(())
        },
    )
}

impl RegistryEntry {
    pub(crate) fn iter_ids(&self) -> impl Iterator<Item = &SessionId> {
        std::iter::once(&self.session).chain(&self.previous_ids)
    }

    pub(crate) fn is_in_work_tree(&self, project: &Project) -> bool {
        let root = project.root().to_string_lossy();
        self.tree_roots
            .iter()
            .any(|tree_root| Path::new(tree_root) == Path::new(&*root))
    }

    pub(crate) fn is_live(&self, state_directory: &Path, now: SystemTime) -> bool {
        let idle_time = self.get_idle_time(now);
        if idle_time >= MAX_IDLE_TIME {
            return false;
        }
        match ClientStatus::from_pid(state_directory, self.client_pid) {
            ClientStatus::Running => true,
            ClientStatus::Exited => false,
            ClientStatus::Unknown => idle_time < MAX_IDLE_TIME_WITHOUT_PID,
        }
    }

    fn get_idle_time(&self, now: SystemTime) -> Duration {
        Duration::from_secs(to_unix_seconds(now).saturating_sub(self.last_active_at))
    }
}

fn extend_unique<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if list.len() < MAX_LIST_LENGTH && !list.contains(&item) {
            list.push(item);
        }
    }
}

fn to_unix_seconds(time: SystemTime) -> u64 {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    since_epoch.map_or(0, |duration| duration.as_secs())
}

fn get_registry_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("present.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expires_idle_session_sooner_without_client_pid() {
        let is_live = |client_pid, minutes: u64| {
            let entry = RegistryEntry {
                session: SessionId::new("a").unwrap(),
                previous_ids: Vec::new(),
                client_pid,
                tree_roots: Vec::new(),
                last_active_at: 0,
            };
            entry.is_live(
                Path::new("unused"),
                SystemTime::UNIX_EPOCH + Duration::from_secs(minutes * 60),
            )
        };
        let running_pid = Some(std::process::id());
        assert!(is_live(None, 29) && !is_live(None, 31));
        assert!(is_live(running_pid, 3 * 24 * 60) && !is_live(running_pid, 8 * 24 * 60));
    }
}
