//! Whether a client process is still running, also when asked from inside the client's sandbox.
//!
//! On Linux the sandbox has its own PID namespace, in which no client is visible. Hooks run outside
//! it, so they record the running clients in a snapshot that a sandboxed command reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::env;
use crate::util::process;
use crate::util::state_file::{self, StoredState};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct ClientSnapshot {
    /// The PID namespace of the hook that wrote the snapshot; `None` on systems without them.
    namespace: Option<String>,
    running_pids: BTreeSet<u32>,
}

impl StoredState for ClientSnapshot {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Whether the client with process id `pid` is running. `state_directory` is the project's, and is
/// read only if that process is not visible.
pub(crate) fn is_client_running(state_directory: &Path, pid: u32) -> bool {
    if process::is_alive(pid) {
        return true;
    }
    let Some(own_pid) = env::get_client_pid() else {
        return false;
    };
    let snapshot: ClientSnapshot =
        state_file::load_state(&get_snapshot_file(state_directory)).unwrap_or_default();
    if snapshot.running_pids.contains(&own_pid) {
        let is_sandboxed = snapshot.namespace != read_pid_namespace();
        return is_sandboxed && snapshot.running_pids.contains(&pid);
    }
    // No hook has recorded this client. If even this client is invisible, invisibility does not
    // prove an exit.
    !process::is_alive(own_pid)
}

/// Adds the calling hook's client to the snapshot and removes the clients that have exited. Only
/// hooks may call this, because they run in the client's PID namespace.
pub(crate) fn record_running_clients(state_directory: &Path) -> Result<()> {
    let Some(own_pid) = env::get_client_pid() else {
        return Ok(());
    };
    let refresh_snapshot = |snapshot: &mut ClientSnapshot| {
        snapshot.namespace = read_pid_namespace();
        snapshot.running_pids.retain(|pid| process::is_alive(*pid));
        snapshot.running_pids.insert(own_pid);
        Ok(())
    };
    let file = get_snapshot_file(state_directory);
    let previous: ClientSnapshot = state_file::load_state(&file)?;
    let mut current = previous.clone();
    refresh_snapshot(&mut current)?;
    if current == previous {
        return Ok(());
    }
    state_file::update_state(&file, refresh_snapshot)
}

fn read_pid_namespace() -> Option<String> {
    let link = std::fs::read_link("/proc/self/ns/pid").ok()?;
    link.into_os_string().into_string().ok()
}

fn get_snapshot_file(state_directory: &Path) -> PathBuf {
    state_directory.join("running-clients.json")
}
