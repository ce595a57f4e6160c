//! Runs the `git` command on exactly the intended repository.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;

use super::child::GitChild;
use super::{Checkout, CommitId};
use crate::util::process;

/// Variables with which a parent process, such as a git hook, would redirect git to its own
/// repository.
const LOCATION_VARIABLES: [&str; 10] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Builds a `git` command that runs in `directory` and never prompts, refreshes the index as a side
/// effect, or fetches the missing objects of a partial clone.
pub(super) fn build_git_command(directory: &Path) -> Command {
    let mut command = Command::new("git");
    for name in LOCATION_VARIABLES {
        command.env_remove(name);
    }
    command
        .current_dir(directory)
        .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null());
    command
}

/// Like [`build_git_command`], but disables the repository's hooks and automatic maintenance.
pub(super) fn build_git_command_without_hooks(directory: &Path) -> Command {
    let mut command = build_git_command(directory);
    command.args(["-c", "core.hooksPath=/dev/null"]);
    command.args(["-c", "maintenance.auto=false"]);
    command
}

/// Makes `git` use the private index file `index`, without writing a shared index to the
/// repository.
pub(super) fn use_private_index(mut git: Command, index: &Path) -> Command {
    git.args(["-c", "core.splitIndex=false"]);
    git.env("GIT_INDEX_FILE", index);
    git
}

/// Runs `command` and returns its output, whatever its exit status.
pub(super) fn capture_output(command: &mut Command) -> Result<Output> {
    GitChild::spawn(command)?.wait_for_output()
}

/// Runs `command` and returns its stdout, or an error that contains git's message.
pub(super) fn capture_stdout(command: &mut Command) -> Result<Vec<u8>> {
    GitChild::spawn(command)?.wait_for_success()
}

/// Like [`capture_stdout`], but discards the output.
pub(super) fn run_command(command: &mut Command) -> Result<()> {
    capture_stdout(command)?;
    Ok(())
}

/// Runs a `command` that prints one value, such as an id, and returns that value.
pub(super) fn capture_value(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&capture_stdout(command)?)
        .trim()
        .to_owned())
}

/// Runs a `command` that prints NUL-terminated fields, and returns the non-empty fields.
pub(super) fn capture_fields(command: &mut Command) -> Result<Vec<String>> {
    let output = capture_stdout(command)?;
    let fields = output
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty());
    Ok(fields
        .map(|field| String::from_utf8_lossy(field).into_owned())
        .collect())
}

/// Stages `paths` as they are on disk, deletions included.
pub(super) fn update_index(mut git: Command, paths: &[impl AsRef<str>]) -> Result<()> {
    git.args([
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ]);
    run_command(git.stdin(write_path_list(paths)?))
}

/// Writes `paths`, NUL-terminated, to a temporary file, because the length of a command line is
/// limited.
pub(super) fn write_path_list(paths: &[impl AsRef<str>]) -> Result<File> {
    write_terminated(paths, b'\0')
}

/// Writes `lines` to a temporary file, for git's stdin.
pub(super) fn write_lines(lines: impl IntoIterator<Item: AsRef<str>>) -> Result<File> {
    write_terminated(lines, b'\n')
}

fn write_terminated(items: impl IntoIterator<Item: AsRef<str>>, terminator: u8) -> Result<File> {
    let mut bytes = Vec::new();
    for item in items {
        bytes.extend_from_slice(item.as_ref().as_bytes());
        bytes.push(terminator);
    }
    write_input(&bytes)
}

/// Returns an anonymous temporary file that contains `bytes`, for git's stdin.
pub(super) fn write_input(bytes: &[u8]) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

impl Checkout {
    /// Fails if git cannot be run or rejects this repository. Queries that return an `Option`, such
    /// as [`Checkout::resolve_commit`], cannot distinguish that from a negative result.
    pub(crate) fn ensure_usable(&self) -> Result<()> {
        run_command(build_git_command(&self.root).args(["rev-parse", "--git-dir"]))
    }

    /// Runs git with `args` at the root of the work tree. Returns its output without the final
    /// newline.
    pub(super) fn query_text(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        let bytes = capture_stdout(build_git_command(&self.root).args(args))?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Runs git with `args` at the root of the work tree, and returns the result of
    /// [`capture_fields`].
    pub(super) fn query_fields(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Vec<String>> {
        capture_fields(build_git_command(&self.root).args(args))
    }

    /// Returns the id of the commit that `revision` names, or `None` if there is none, as on an
    /// unborn branch.
    pub(crate) fn resolve_commit(&self, revision: &str) -> Option<CommitId> {
        let commit = format!("{revision}^{{commit}}");
        self.query_text(["rev-parse", "-q", "--verify", "--end-of-options", &commit])
            .ok()
            .map(CommitId::new)
    }

    /// Builds a `git` command that runs no hooks and may fetch the missing objects of a partial
    /// clone. It has its own process group, so that Ctrl-C cannot interrupt it.
    pub(super) fn build_unattended_command(&self) -> Command {
        let mut command = build_git_command_without_hooks(&self.root);
        command.env_remove("GIT_NO_LAZY_FETCH");
        process::set_new_process_group(&mut command);
        command
    }

    /// Makes `git` commit as the user or, if no identity is configured, as vibe-hooks.
    pub(super) fn add_fallback_identity(&self, mut git: Command) -> Command {
        if self.query_text(["var", "GIT_COMMITTER_IDENT"]).is_err() {
            git.args(["-c", "user.name=vibe-hooks"]);
            git.args(["-c", "user.email=vibe-hooks@localhost"]);
        }
        git
    }
}
