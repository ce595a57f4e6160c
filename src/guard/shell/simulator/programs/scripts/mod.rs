//! Scripts that are stored on disk: executable files, make targets and package scripts. Only a
//! trace follows them.

mod makefile;
mod package;

use super::start_from_words;
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::overlay::get_file_name;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, PathEffect};
use crate::util::files;

/// A larger file is generated or compiled, and reading it would slow down every call.
const MAX_SCRIPT_BYTES: u64 = 256 << 10;
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "python", "python3", "node", "ruby", "perl", "php",
];

/// Runs the script that `call` starts. `path` is the program as it was typed. Returns `None` if
/// `call` starts no script that can be read.
pub(super) fn run_script(
    shell: &mut ShellSimulator,
    path: &str,
    call: &Invocation,
) -> Option<SimulatedOutcome> {
    match call.program.as_str() {
        "make" | "gmake" | "just" => makefile::run_targets(shell, call),
        "npm" | "yarn" | "pnpm" | "bun" => package::run_package_script(shell, call),
        _ if path.contains('/') => run_executable(shell, path, call),
        _ => None,
    }
}

/// Returns the text of the script file `name`, including the command's earlier writes to it.
pub(super) fn read_script(shell: &ShellSimulator, name: &str) -> Option<String> {
    let path = shell.resolve_path(name)?;
    if let Some(PathEffect::Write(content)) = shell.file_system.get_effect(&path) {
        return content.get_text().map(str::to_owned);
    }
    let text = files::read_text(&path, MAX_SCRIPT_BYTES).ok()??;
    if !shell.budget.try_consume(AnalysisLimit::Text, text.len()) {
        return None;
    }
    Some(text.replace("\r\n", "\n"))
}

/// Calls `run` with `name` as the current script, unless an outer script is already running.
pub(super) fn run_as_script(
    shell: &mut ShellSimulator,
    name: &str,
    run: impl FnOnce(&mut ShellSimulator) -> SimulatedOutcome,
) -> SimulatedOutcome {
    let outer_script = shell.current_script.clone();
    shell.current_script.get_or_insert_with(|| name.to_owned());
    let outcome = shell.run_nested(run);
    shell.current_script = outer_script;
    outcome
}

fn run_executable(
    shell: &mut ShellSimulator,
    path: &str,
    call: &Invocation,
) -> Option<SimulatedOutcome> {
    let text = read_script(shell, path)?;
    let interpreter = match text.lines().next()?.strip_prefix("#!") {
        Some(shebang) => shebang
            .split_whitespace()
            .map(get_file_name)
            .find(|name| INTERPRETERS.contains(name))?,
        None if text.contains('\0') => return None,
        None => "sh",
    };
    let mut words = vec![interpreter.to_owned(), path.to_owned()];
    words.extend_from_slice(&call.args);
    Some(shell.run_nested(|shell| super::start_program(shell, &words, &call.env)))
}

/// Runs `line` as make and npm do, in a shell of its own.
fn run_line(shell: &mut ShellSimulator, line: &str) {
    start_from_words(shell, &["sh", "-c", line]);
}
