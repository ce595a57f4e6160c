//! Runs the client in the current terminal or in a new window, on Unix.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use super::LaunchOutcome;
use crate::claude::client;
use crate::util::{files, retry};

const STARTUP_TIMEOUT: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Terminals of a Linux or BSD desktop, each with the option that precedes a command.
const DESKTOP_TERMINALS: &[&[&str]] = &[
    &["xdg-terminal-exec"],
    &["x-terminal-emulator", "-e"],
    &["gnome-terminal", "--"],
    &["ptyxis", "--"],
    &["konsole", "-e"],
    &["xfce4-terminal", "-x"],
    &["kitty"],
    &["alacritty", "-e"],
    &["wezterm", "start", "--"],
    &["foot"],
    &["xterm", "-e"],
];

/// Replaces this process with `command`, and so returns only an error.
pub(super) fn run_in_foreground(mut command: Command) -> io::Result<LaunchOutcome> {
    Err(command.exec())
}

pub(super) fn open_window(
    client: &Command,
    configured_terminal: &[String],
    script_directory: &Path,
) -> Result<()> {
    let command_line = if configured_terminal.is_empty() {
        let default = find_default_terminal()
            .context("there is no terminal here, and no desktop to open one on")?;
        default.iter().map(|&word| word.to_owned()).collect()
    } else {
        configured_terminal.to_vec()
    };
    // The `.command` extension makes macOS run the script.
    let file = script_directory.join("launch.command");
    files::write_private_atomic(&file, &build_launch_script(client)?)?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o700))?;

    let mut terminal = Command::new(&command_line[0]);
    client::remove_session_variables(&mut terminal);
    terminal.args(&command_line[1..]).arg(file).process_group(0);
    terminal.stdin(Stdio::null()).stdout(Stdio::null());
    let child = terminal.stderr(Stdio::null()).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", command_line[0]))?;
    // A terminal that cannot connect to its display fails immediately.
    if let Some(status) =
        retry::poll_with_timeout(STARTUP_TIMEOUT, POLL_INTERVAL, || child.try_wait())?
    {
        ensure!(status.success(), "{} failed ({status})", command_line[0]);
    }
    Ok(())
}

fn find_default_terminal() -> Option<&'static [&'static str]> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(target_os = "macos") && !is_set("SSH_CONNECTION") {
        return Some(&["open", "-a", "Terminal"]);
    }
    let mut candidates: Vec<&[&str]> = Vec::new();
    if is_set("TMUX") {
        candidates.push(&["tmux", "new-window", "env"]);
    }
    if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") {
        candidates.extend_from_slice(DESKTOP_TERMINALS);
    }
    candidates
        .into_iter()
        .find(|command_line| which::which(command_line[0]).is_ok())
}

/// Builds a script that runs `command`. Some terminals do not pass on the environment, so the
/// script also sets the config directory. It contains no credentials.
fn build_launch_script(command: &Command) -> Result<Vec<u8>> {
    let quote = |word: &OsStr| anyhow::Ok(shlex::bytes::try_quote(word.as_bytes())?.to_vec());
    let config_directory = crate::claude::env::get_path_variable("CLAUDE_CONFIG_DIR");
    let config_directory = config_directory.map(std::path::absolute).transpose()?;
    let config_directory = config_directory.as_deref().map(Path::as_os_str);
    let mut script = b"#!/bin/sh\ncd ".to_vec();
    script.extend(quote(
        command.get_current_dir().unwrap_or(Path::new(".")).as_ref(),
    )?);
    script.extend(b" || exit\n");
    let config_variable = (OsStr::new("CLAUDE_CONFIG_DIR"), config_directory);
    for (name, value) in command.get_envs().chain([config_variable]) {
        script.extend(match value {
            Some(value) => [&b"export "[..], &quote(name)?, b"=", &quote(value)?, b"\n"].concat(),
            None => [&b"unset "[..], &quote(name)?, b"\n"].concat(),
        });
    }
    script.extend(b"exec");
    for word in std::iter::once(command.get_program()).chain(command.get_args()) {
        script.push(b' ');
        script.extend(quote(word)?);
    }
    script.push(b'\n');
    Ok(script)
}
