//! Maps events to hooks, builds the commands that start them, and recognizes those commands in
//! settings.
//!
//! The client deletes unknown keys from a handler, and names such as `session-start` are common.
//! Each managed handler therefore carries a marker argument or comment, which the hooks ignore.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::claude::SKILL_COMMAND_EVENT;
use crate::claude::hook::Hook;
use crate::claude::settings::{ClientSettings, HookHandler, OnFailure, ProgramInvocation};

pub(crate) const CLI_NAME: &str = "vibe-hooks";
pub(crate) const PRE_TOOL_USE_EVENT: &str = "PreToolUse";
const MARKER_ARGUMENT: &str = "--vibe-hooks";

/// Anchored, because the client would otherwise find `Write` in `TodoWrite`.
const WRITE_TOOL_MATCHER: &str =
    "^(Write|Edit|MultiEdit|NotebookEdit|Bash|Monitor|PowerShell|mcp__.*)$";
const SHELL_TOOL_MATCHER: &str = "^(Bash|Monitor|PowerShell)$";

/// The event, matcher, hook and timeout in seconds of each handler.
///
/// A guard that times out blocks the call, so its timeout is long. stop-gate applies its own
/// timeout to each check. Without an explicit timeout, a SessionEnd hook is killed after 1.5 s.
const HOOK_REGISTRATIONS: [(&str, Option<&str>, Hook, u64); 19] = [
    ("SessionStart", None, Hook::SessionStart, 30),
    ("SubagentStart", None, Hook::SessionStart, 30),
    (
        PRE_TOOL_USE_EVENT,
        Some(WRITE_TOOL_MATCHER),
        Hook::ScopeGuard,
        60,
    ),
    (
        PRE_TOOL_USE_EVENT,
        Some(SHELL_TOOL_MATCHER),
        Hook::ReviewGate,
        60,
    ),
    (
        SKILL_COMMAND_EVENT,
        Some(SHELL_TOOL_MATCHER),
        Hook::ScopeGuard,
        60,
    ),
    (
        SKILL_COMMAND_EVENT,
        Some(SHELL_TOOL_MATCHER),
        Hook::ReviewGate,
        60,
    ),
    (
        "PostToolUse",
        Some(WRITE_TOOL_MATCHER),
        Hook::ScopeGuard,
        60,
    ),
    (
        "PostToolUseFailure",
        Some(WRITE_TOOL_MATCHER),
        Hook::ScopeGuard,
        60,
    ),
    ("ConfigChange", None, Hook::ScopeGuard, 60),
    ("Stop", None, Hook::StopGate, 3600),
    ("Stop", None, Hook::TranscriptSaver, 120),
    ("Stop", None, Hook::TokenCollector, 120),
    ("StopFailure", None, Hook::TranscriptSaver, 120),
    ("StopFailure", None, Hook::TokenCollector, 120),
    ("Interrupt", None, Hook::TranscriptSaver, 120),
    ("Interrupt", None, Hook::TokenCollector, 120),
    ("PreCompact", None, Hook::TranscriptSaver, 120),
    ("SessionEnd", None, Hook::TranscriptSaver, 30),
    ("SessionEnd", None, Hook::TokenCollector, 30),
];

/// The client quotes a failed handler's command line in its error. That is the only text under this
/// tool's control once the executable has crashed or is missing, so a blocking handler carries its
/// recovery steps.
const FAILURE_ADVICE: &str =
    "If this hook fails, run vibe-hooks doctor or vibe-hooks pause in a terminal.";
const MISSING_ADVICE: &str = "If it is missing, install vibe-hooks again, or start \
    claude --safe-mode and remove the --vibe-hooks entries from the settings.";

/// The script that earlier releases registered as the `args` of `sh`. A reader that drops `args`
/// runs a bare `sh`, which executes the payload. It is recognized only to be replaced.
const UNSAFE_SCRIPT: &str = r#"cli=$(command -v vibe-hooks) || exit 0; exec "${cli%/*}/$0""#;

/// A managed hook that is registered for one event.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Registration {
    pub hook: Hook,
    pub event: String,
    pub matcher: Option<String>,
}

/// Returns the managed hooks in `settings`, except those that the client would not always wait for.
pub(crate) fn list_registrations(settings: &ClientSettings) -> BTreeSet<Registration> {
    let handlers = settings.list_handlers().into_iter();
    handlers
        .filter_map(|handler| Registration::from_handler(&handler))
        .collect()
}

pub(crate) fn list_managed_handlers(settings: &ClientSettings) -> Vec<HookHandler> {
    let mut handlers = settings.list_handlers();
    handlers.retain(|handler| identify_hook(&handler.program).is_some());
    handlers
}

impl Registration {
    pub(crate) fn from_handler(handler: &HookHandler) -> Option<Self> {
        if handler.is_partial {
            return None;
        }
        Some(Self {
            hook: identify_hook(&handler.program)?,
            event: handler.event.clone(),
            matcher: handler.matcher.clone(),
        })
    }
}

/// How the client finds the vibe-hooks executables.
pub(crate) enum ExecutableLocation {
    Directory(PathBuf),
    /// For shared settings, which cannot name a directory.
    SearchPath,
}

impl ExecutableLocation {
    pub(crate) fn build_handlers(&self) -> Vec<HookHandler> {
        let create_handler = |(event, matcher, hook, seconds): (&str, Option<&str>, _, _)| {
            let is_blocking = is_blocking_event(event);
            HookHandler {
                event: event.to_owned(),
                matcher: matcher.map(str::to_owned),
                program: self.create_hook_program(hook, is_blocking),
                timeout_seconds: Some(seconds),
                on_failure: is_blocking.then_some(OnFailure::Block),
                is_partial: false,
            }
        };
        HOOK_REGISTRATIONS.map(create_handler).into()
    }

    fn create_hook_program(&self, hook: Hook, is_blocking: bool) -> ProgramInvocation {
        match self {
            Self::Directory(_) if is_blocking => {
                let args = [MARKER_ARGUMENT, FAILURE_ADVICE, MISSING_ADVICE];
                build_program(self.format_command(hook.as_str()), &args)
            }
            Self::Directory(_) => {
                build_program(self.format_command(hook.as_str()), &[MARKER_ARGUMENT])
            }
            Self::SearchPath => {
                let script = format_lookup_script(hook, is_blocking);
                if is_blocking {
                    build_program(
                        format!("{script} # {MARKER_ARGUMENT} {FAILURE_ADVICE}"),
                        &[],
                    )
                } else {
                    build_program(format!("{script} # {MARKER_ARGUMENT}"), &[])
                }
            }
        }
    }

    pub(crate) fn build_server_program(&self) -> ProgramInvocation {
        build_program(self.format_command(CLI_NAME), &["mcp"])
    }

    /// Builds the status line command, which has no exec form. On Windows too, the client passes it
    /// to a POSIX shell.
    pub(crate) fn build_status_line_command(&self) -> Result<String> {
        let cli = self.format_command(CLI_NAME).replace(MAIN_SEPARATOR, "/");
        Ok(shlex::try_join([&cli, "statusline"])?)
    }

    fn format_command(&self, name: &str) -> String {
        match self {
            Self::Directory(directory) => {
                get_executable_path(directory, name).display().to_string()
            }
            Self::SearchPath => name.to_owned(),
        }
    }
}

pub(crate) fn get_executable_path(directory: &Path, name: &str) -> PathBuf {
    directory.join(format!("{name}{EXE_SUFFIX}"))
}

/// Whether a failure of a managed handler at `event` must block the call.
fn is_blocking_event(event: &str) -> bool {
    matches!(event, PRE_TOOL_USE_EVENT | SKILL_COMMAND_EVENT)
}

/// Returns a shell command that runs `hook` from the directory of the `vibe-hooks` on PATH, so that
/// another tool's program of that name is never taken for it.
///
/// Without `vibe-hooks` it exits 0, and a blocking handler also does so without `hook`: committed
/// settings must not lock out a teammate. For the same reason the script is an argument of `eval`.
/// On Windows without Git Bash the client passes it to PowerShell, which goes on to `exit 0`.
fn format_lookup_script(hook: Hook, is_blocking: bool) -> String {
    let path = format!(r#""${{cli%/*}}/{hook}""#);
    let condition = if is_blocking {
        format!(" && test -x {path}")
    } else {
        String::new()
    };
    format!("eval 'cli=$(command -v {CLI_NAME}){condition} && exec {path}'; exit 0")
}

/// Returns the hook that `program` runs, if it is a managed handler.
pub(crate) fn identify_hook(program: &ProgramInvocation) -> Option<Hook> {
    let name = match &program.args[..] {
        [] => return parse_lookup_command(&program.command),
        [marker, ..] if marker == MARKER_ARGUMENT => get_executable_name(&program.command),
        [_, script, name, marker] if script == UNSAFE_SCRIPT && marker == MARKER_ARGUMENT => name,
        _ => return None,
    };
    name.parse().ok()
}

/// Returns the hook if `command` is exactly one of the generated scripts, followed only by a
/// comment.
fn parse_lookup_command(command: &str) -> Option<Hook> {
    let (script, comment) = command.split_once(" # ")?;
    if !comment.starts_with(MARKER_ARGUMENT) || comment.contains(char::is_control) {
        return None;
    }
    Hook::ALL.iter().copied().find(|&hook| {
        script == format_lookup_script(hook, false) || script == format_lookup_script(hook, true)
    })
}

/// Whether `program` executes the payload when its `args` are dropped.
pub(crate) fn is_unsafe(program: &ProgramInvocation) -> bool {
    program.args.iter().any(|arg| arg == UNSAFE_SCRIPT)
}

/// Whether an earlier release wrote the managed `handler`.
pub(crate) fn is_outdated(handler: &HookHandler) -> bool {
    is_unsafe(&handler.program)
        || (is_blocking_event(&handler.event) && handler.on_failure.is_none())
}

pub(crate) fn is_managed_server(program: &ProgramInvocation) -> bool {
    get_executable_name(&program.command) == CLI_NAME && program.args == ["mcp"]
}

pub(crate) fn is_managed_status_line(command: &str) -> bool {
    parse_status_line_executable(command).is_some()
}

/// Returns the `vibe-hooks` executable that the status line `command` runs. A command that only
/// includes it is not managed.
pub(crate) fn parse_status_line_executable(command: &str) -> Option<String> {
    let [cli, subcommand] = shlex::split(command)?.try_into().ok()?;
    (get_executable_name(&cli) == CLI_NAME && subcommand == "statusline").then_some(cli)
}

/// Returns the executable name of `command`, also for settings from another operating system.
fn get_executable_name(command: &str) -> &str {
    let file = command.rsplit(['/', '\\']).next().unwrap_or(command);
    file.trim_suffix(".exe")
}

fn build_program(command: String, args: &[&str]) -> ProgramInvocation {
    let args = args.iter().map(|&arg| arg.to_owned()).collect();
    ProgramInvocation { command, args }
}
