//! Shared setup for starting the client: its executable and a clean environment.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

/// Returns the client's executable on `PATH`.
pub(crate) fn find_executable() -> Result<PathBuf> {
    which::which("claude")
        .ok()
        .context("cannot find `claude` on PATH; install Claude Code")
}

/// Removes the variables that tie a process to the calling session, so that `command` starts a
/// top-level session. The user's settings and credentials are preserved.
pub(crate) fn remove_session_variables(command: &mut Command) {
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(is_session_variable) {
            command.env_remove(name);
        }
    }
}

fn is_session_variable(name: &str) -> bool {
    const SESSION_VARIABLES: [&str; 9] = [
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_EFFORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_EXE",
        "CLAUDE_PID",
        "CLAUDE_PLUGIN_DATA",
        "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_PROJECT_DIR",
    ];
    const SESSION_KEYWORDS: [&str; 11] = [
        "ATTENDED",
        "BRIDGE",
        "CHILD",
        "ENTRYPOINT",
        "EXECPATH",
        "MESSAGING",
        "PARENT",
        "REAP",
        "SESSION",
        "SOCKET",
        "SSE",
    ];
    let has_keyword = |suffix: &str| {
        suffix
            .split('_')
            .any(|word| SESSION_KEYWORDS.contains(&word))
    };
    SESSION_VARIABLES.contains(&name) || name.strip_prefix("CLAUDE_CODE_").is_some_and(has_keyword)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinguishes_session_variables_from_settings() {
        for (name, expected) in [
            ("CLAUDECODE", true),
            ("CLAUDE_CODE_SESSION_ID", true),
            ("CLAUDE_CODE_SSE_PORT", true),
            ("CLAUDE_CODE_MESSAGING_TOKEN", true),
            ("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS", false),
            ("CLAUDE_CODE_USE_BEDROCK", false),
            ("CLAUDE_CODE_OAUTH_TOKEN", false),
            ("CLAUDE_CONFIG_DIR", false),
            ("AWS_SESSION_TOKEN", false),
        ] {
            assert_eq!(is_session_variable(name), expected, "{name}");
        }
    }
}
