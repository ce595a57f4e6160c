//! The programs that a command starts and the files that it writes, in execution order.
//!
//! Unlike [`super::analyze_command`], a trace follows scripts on disk, make targets and package
//! scripts.

use std::path::PathBuf;

use super::Invocation;
use super::overlay::get_file_name;

/// The programs that run a script which they read from a file.
const SCRIPT_RUNNERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "source", "make", "gmake", "just", "npm", "yarn", "pnpm",
    "bun", "python", "python3", "node", "tsx", "ruby", "perl", "php",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TraceStep {
    Run {
        invocation: Invocation,
        /// The outermost script, make target or package script that contains the invocation.
        script: Option<String>,
    },
    /// The file at this real path gets new content.
    Write(PathBuf),
    /// `program` may write any file. `script` is as in [`TraceStep::Run`].
    UnknownWrite {
        program: String,
        script: Option<String>,
    },
    /// The script with this name, whose control flow is not followed, may create commits.
    UnknownCommits {
        script: String,
        directory: Option<PathBuf>,
    },
}

/// Returns `false` if `command` neither mentions git nor runs a script. This does not parse it.
pub(crate) fn may_run_git(command: &str) -> bool {
    let unquoted = command.replace(['"', '\'', '\\'], "").to_ascii_lowercase();
    if unquoted.contains("git") {
        return true;
    }
    let mut simple_commands = unquoted.split([';', '&', '|', '(', ')', '`', '\n']);
    simple_commands.any(|simple_command| {
        let mut words = simple_command.split_ascii_whitespace();
        let program = words.clone().find(|word| !word.contains('='));
        program.is_some_and(|program| program.contains('/') || program == ".")
            || words.any(|word| {
                let name = get_file_name(word).trim_suffix(".exe");
                name == "gh"
                    || SCRIPT_RUNNERS.contains(&name)
                    || word.starts_with("./")
                    || word.ends_with(".sh")
            })
    })
}
