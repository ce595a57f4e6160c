//! Starts an interactive, named, top-level client session.

#[cfg(unix)]
#[path = "terminal_unix.rs"]
mod terminal;
#[cfg(not(unix))]
#[path = "terminal_windows.rs"]
mod terminal;

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::settings::{self, SettingsDocument, SettingsScope};
use super::{ConfigDirectory, client};
use crate::util::files::{self, FileLock, UnreadableFile};

#[derive(Clone, Debug)]
pub(crate) struct InteractiveLaunch {
    pub directory: PathBuf,
    pub name: String,
    pub prompt: String,
    pub uses_remote_control: bool,
    /// A shell command that needs no approval in this session.
    pub allowed_command: Option<&'static str>,
    pub extra_args: Vec<String>,
}

/// The outcome of a launch that did not replace this process.
#[derive(Debug)]
pub(crate) enum LaunchOutcome {
    /// The client ran in the current terminal and has exited.
    #[cfg_attr(
        unix,
        expect(dead_code, reason = "on Unix the client replaces this process")
    )]
    Exited {
        is_success: bool,
    },
    OpenedInWindow,
    /// No terminal is available, for this reason.
    NoTerminal(anyhow::Error),
}

impl InteractiveLaunch {
    /// Returns the client's arguments. The prompt comes first, so that no option can consume it as
    /// a value.
    pub(crate) fn build_arguments(&self) -> Vec<String> {
        let is_allowed =
            |character: char| character.is_alphanumeric() || "-_. ".contains(character);
        let name = self.name.replace(|character| !is_allowed(character), "-");
        let name = Some(name.trim_matches(['-', ' '])).filter(|trimmed| !trimmed.is_empty());
        let name = name.unwrap_or("project");
        let mut args = vec![self.prompt.clone(), "--name".to_owned(), name.to_owned()];
        if self.uses_remote_control {
            args.extend(["--remote-control".to_owned(), name.to_owned()]);
        }
        let allowed_command = self.allowed_command;
        args.extend(allowed_command.map(|command| format!("--allowedTools=Bash({command})")));
        args.extend(self.extra_args.iter().cloned());
        args
    }

    /// Runs the client in the current terminal or, if there is none, in a new window.
    /// `terminal_command` is the user's command for opening a window, and `script_directory` is an
    /// owner-only directory for the script that it runs.
    pub(crate) fn start_session(
        &self,
        terminal_command: &[String],
        script_directory: &Path,
    ) -> Result<LaunchOutcome> {
        let mut command = Command::new(client::find_executable()?);
        command
            .args(self.build_arguments())
            .current_dir(&self.directory);
        client::remove_session_variables(&mut command);
        command.env("PATH", build_search_path()?);
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            return terminal::run_in_foreground(command).context("cannot start Claude Code");
        }
        match terminal::open_window(&command, terminal_command, script_directory) {
            Ok(()) => Ok(LaunchOutcome::OpenedInWindow),
            Err(reason) => Ok(LaunchOutcome::NoTerminal(reason)),
        }
    }
}

/// Records in the client's state that the user trusts `directory`, so that the client starts
/// without prompting.
pub(crate) fn trust_directory(config_directory: &ConfigDirectory, directory: &Path) -> Result<()> {
    let file = SettingsScope::User.get_mcp_file(config_directory, directory);
    let _lock = FileLock::acquire(
        &config_directory
            .get_data_directory()
            .join("client-state.lock"),
    )?;
    let before = settings::read_settings_text(&file)?;
    let add_trust = || {
        let document = SettingsDocument::parse(before.as_deref().unwrap_or("{}\n"))?;
        document.trust_directory(directory)?;
        anyhow::Ok(document.to_string())
    };
    let after = add_trust().with_context(|| UnreadableFile(file.clone()))?;
    match before {
        Some(before) if before == after => Ok(()),
        Some(_) => files::write_atomic(&file, after.as_bytes()),
        None => files::write_private_atomic(&file, after.as_bytes()),
    }
}

/// Returns `PATH`, with this executable's directory appended if the agent would not find
/// `vibe-hooks` otherwise.
fn build_search_path() -> Result<std::ffi::OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    if which::which("vibe-hooks").is_ok() {
        return Ok(path);
    }
    let executable_directory = env::current_exe()?.parent().map(Path::to_owned);
    Ok(env::join_paths(
        env::split_paths(&path).chain(executable_directory),
    )?)
}
