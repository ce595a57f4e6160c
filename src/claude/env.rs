//! The environment variables that the client sets for its child processes.

use std::env;
use std::path::PathBuf;

use super::SessionId;

/// Returns the session on whose behalf this process runs, or `None` in a user's own terminal.
pub(crate) fn get_session_id() -> Option<SessionId> {
    SessionId::new(&env::var("CLAUDE_CODE_SESSION_ID").ok()?)
}

/// Returns the client's process id. Unlike the session id, it stays the same across `/clear`.
pub(crate) fn get_client_pid() -> Option<u32> {
    env::var("CLAUDE_PID").ok()?.parse().ok()
}

/// Returns the directory in which the session started. It does not follow `cd` or a worktree.
pub(crate) fn get_start_directory() -> Option<PathBuf> {
    get_path_variable("CLAUDE_PROJECT_DIR")
}

/// Returns `true` if the client runs headless, so that no user can answer a prompt.
pub(crate) fn is_unattended() -> bool {
    env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|value| value == "0")
}

pub(super) fn get_path_variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.into())
}
