//! A running `git` command. It has a timeout, and its errors name the subcommand.

use std::io::{self, Read};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::util::process::CapturedChild;

pub(super) const GIT_SPAWN_ERROR: &str = "cannot run git; is it on PATH?";

/// The timeouts only end a command that hangs. No repository is large enough to reach them.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
const BULK_TIMEOUT: Duration = Duration::from_hours(4);
/// The subcommands that may transfer or rewrite a whole repository, as with Git LFS downloads, or
/// wait for the user to enter a password.
const BULK_SUBCOMMANDS: &[&str] = &[
    "add",
    "checkout",
    "clone",
    "commit",
    "fetch",
    "ls-remote",
    "merge",
    "prune",
    "push",
    "read-tree",
    "repack",
    "reset",
    "restore",
];

/// Reading yields the command's stdout. Dropping this value kills a command that is still running.
pub(super) struct GitChild {
    child: CapturedChild,
    subcommand: String,
}

impl GitChild {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let subcommand = get_subcommand(command);
        let timeout = if BULK_SUBCOMMANDS.contains(&subcommand.as_str()) {
            BULK_TIMEOUT
        } else {
            DEFAULT_TIMEOUT
        };
        let child = CapturedChild::spawn(command, timeout).context(GIT_SPAWN_ERROR)?;
        Ok(Self { child, subcommand })
    }

    /// Writes `input` to the piped stdin and closes it. Git must read all of it before it prints.
    pub(crate) fn send_input(&mut self, input: &[u8]) {
        // If git has already exited, its exit status reports the cause.
        let _ = self.child.send_input(input);
    }

    /// Waits for git to exit, and returns the unread output, whatever the exit status.
    pub(crate) fn wait_for_output(self) -> Result<Output> {
        let output = self.child.wait_with_output();
        output.with_context(|| format!("`git {}` failed", self.subcommand))
    }

    /// Like [`GitChild::wait_for_output`], but fails with git's message unless the exit code is one
    /// of `expected_codes`.
    pub(crate) fn wait_for_exit_code(self, expected_codes: &[i32]) -> Result<Output> {
        let subcommand = self.subcommand.clone();
        let output = self.wait_for_output()?;
        if output
            .status
            .code()
            .is_some_and(|code| expected_codes.contains(&code))
        {
            return Ok(output);
        }
        match String::from_utf8_lossy(&output.stderr).trim() {
            "" => bail!("`git {subcommand}` failed: {}", output.status),
            message => bail!("`git {subcommand}` failed: {message}"),
        }
    }

    /// Waits for git to succeed, and returns the unread part of stdout.
    pub(crate) fn wait_for_success(self) -> Result<Vec<u8>> {
        Ok(self.wait_for_exit_code(&[0])?.stdout)
    }
}

impl Read for GitChild {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.child.read(buffer).map_err(|error| {
            let message = format!("`git {}` failed: {error}", self.subcommand);
            io::Error::new(error.kind(), message)
        })
    }
}

/// Returns the subcommand of the git `command`. Errors omit the other arguments, because a URL may
/// contain a credential.
pub(super) fn get_subcommand(command: &Command) -> String {
    let mut arguments = command
        .get_args()
        .map(|argument| argument.to_string_lossy());
    while let Some(argument) = arguments.next() {
        if argument == "-c" {
            arguments.next();
        } else if !argument.starts_with('-') {
            return argument.into_owned();
        }
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_subcommand_after_global_options() {
        let mut command = Command::new("git");
        command.args(["--git-dir=.", "-c", "a.b=c", "log", "-c", "HEAD"]);
        assert_eq!(get_subcommand(&command), "log");
    }
}
