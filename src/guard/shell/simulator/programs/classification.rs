//! Classifies an invocation by how completely the analysis knows its effects.

use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::{Invocation, UNKNOWN};

/// Programs that give no file new content, or only through commands that are traced themselves.
const NON_WRITERS: &[&str] = &[
    "rm", "unlink", "rmdir", "mkdir", "mktemp", "chmod", "chown", "chgrp", "git", "hash", "alias",
    "ssh-add", "sh", "bash", "zsh", "dash", "ksh", "source", ".", "eval", "trap", "command", "env",
    "xargs", "exec", "nice", "nohup", "timeout", "set", "read",
];
/// Programs all of whose writes are recorded by path, if their arguments are known.
const TRANSPARENT_WRITERS: &[&str] = &["touch", "tee", "cp", "mv", "sed"];

/// Returns `true` if every write of `invocation` to a work tree is recorded as a change.
pub(super) fn lists_all_writes(invocation: &Invocation) -> bool {
    let has_only = |names: &[&str]| ParsedOptions::parse(&invocation.args, &[]).has_only(names);
    let is_modeled = match invocation.program.as_str() {
        "rm" | "unlink" | "mkdir" | "touch" | "cp" | "mv" | "chmod" => has_only(&[
            "-r",
            "-R",
            "-f",
            "-p",
            "-a",
            "-v",
            "--recursive",
            "--force",
            "--verbose",
        ]),
        // `commit` and `push` run hooks.
        "git" => invocation.parse_git_call().is_some_and(|git| {
            git.options.is_empty()
                && matches!(git.subcommand, "add" | "fetch")
                && !git.args.iter().any(|argument| argument.contains("-pack"))
        }),
        _ => false,
    };
    is_modeled && !invocation.args.iter().any(|word| word.contains(UNKNOWN))
}

/// Returns `true` if `invocation` starts a process that the shell's `wait` does not wait for.
pub(super) fn is_detaching(invocation: &Invocation) -> bool {
    let has_option = |names: &[&str]| ParsedOptions::parse(&invocation.args, &[]).has_any(names);
    match invocation.program.as_str() {
        "setsid" | "disown" | "daemonize" | "start-stop-daemon" | "systemd-run" | "at" | "pm2"
        | "tmux" => true,
        "screen" | "docker" | "docker-compose" | "podman" => has_option(&["-d", "--detach"]),
        program => matches!(
            program.to_ascii_lowercase().as_str(),
            "start-process" | "start-job"
        ),
    }
}

/// Returns `true` if every write of `call` that can matter to a push is already in the trace.
pub(super) fn has_traced_writes(call: &Invocation) -> bool {
    let has_argument = |index: usize, names: &[&str]| {
        let argument = call.args.get(index);
        argument.is_some_and(|argument| names.contains(&argument.as_str()))
    };
    match call.program.as_str() {
        "gh" => !has_argument(1, &["checkout", "clone", "download", "merge", "sync"]),
        // Tasks and notes are redacted when they are written.
        "vibe-hooks" => {
            has_argument(0, &["task", "note", "review"]) && !has_argument(1, &["export"])
        }
        program if TRANSPARENT_WRITERS.contains(&program) => {
            call.args.iter().all(|argument| !argument.contains(UNKNOWN))
        }
        program => NON_WRITERS.contains(&program),
    }
}
