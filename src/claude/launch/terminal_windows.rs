//! Runs the client in the current console or in a new window, on Windows.

use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::LaunchOutcome;
use crate::util::process;

pub(super) fn run_in_foreground(mut command: Command) -> io::Result<LaunchOutcome> {
    // Ctrl-C is meant for the client, which shares this console.
    let _ = ctrlc::set_handler(|| ());
    let is_success = command.status()?.success();
    Ok(LaunchOutcome::Exited { is_success })
}

pub(super) fn open_window(
    client: &Command,
    configured_terminal: &[String],
    _script_directory: &Path,
) -> Result<()> {
    let mut terminal = Command::new(
        configured_terminal
            .first()
            .map_or("conhost", String::as_str),
    );
    terminal.args(configured_terminal.iter().skip(1));
    terminal.arg(client.get_program()).args(client.get_args());
    terminal.current_dir(client.get_current_dir().unwrap_or(Path::new(".")));
    for (name, value) in client.get_envs() {
        match value {
            Some(value) => terminal.env(name, value),
            None => terminal.env_remove(name),
        };
    }
    process::spawn_detached(&mut terminal)?;
    Ok(())
}
