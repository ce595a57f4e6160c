//! Editors other than sed, which read their commands from the command line or from standard input.

use crate::guard::shell::Invocation;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::PathKind;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};

pub(super) fn simulate_awk(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-F", "-v", "-f", "-i", "--include"]);
    let (program, files) = match options.operands.split_first() {
        Some((program, files)) if !options.has_any(&["-f"]) => (*program, files),
        _ => ("", &options.operands[..]),
    };
    let can_write = program.contains(['>', '|', '@', crate::guard::shell::UNKNOWN]);
    if can_write || program.contains("system") || !options.has_only(&["-F", "-v"]) {
        shell.mark_possible_write();
    }
    if options
        .get_values(&["-i", "--include"])
        .contains(&"inplace")
    {
        for file in files.iter().filter(|file| !file.contains('=')) {
            shell.overwrite_file(file);
        }
    }
    for statement in program.split([';', '{', '}', '\n']) {
        let statement = statement.trim();
        if let Some((before, after)) = statement.rsplit_once('>')
            && before.starts_with("print")
            && before.matches('"').count() % 2 == 0
            && let Some(file) = after
                .trim()
                .strip_prefix('"')
                .and_then(|target| target.strip_suffix('"'))
            && !file.contains('"')
        {
            shell.overwrite_file(file);
        }
    }
    SimulatedOutcome::default()
}

/// Simulates ed, ex and vim, which change a file only on a write command.
pub(super) fn simulate_line_editor(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-c", "--cmd", "-u", "-i", "-S", "-p?"]);
    let (plus_commands, files): (Vec<&str>, Vec<_>) = options
        .operands
        .iter()
        .partition(|operand| operand.starts_with('+'));
    let stdin = shell.stdin.content.clone();
    let scripts = options
        .get_values(&["-c", "--cmd"])
        .into_iter()
        .chain(plus_commands)
        .chain(stdin.get_text());
    shell.mark_possible_write();
    for command in scripts.flat_map(|script| script.split(['\n', '|'])) {
        let command = command.trim().trim_start_matches(['+', ':']);
        let (verb, file_argument) = command.split_once(' ').unwrap_or((command, ""));
        if ["w", "wq", "x", "wa", "wqa", "xa", "write", "update"]
            .contains(&verb.trim_end_matches('!'))
        {
            match file_argument.trim() {
                "" => {
                    for file in &files {
                        shell.overwrite_file(file);
                    }
                }
                other => shell.overwrite_file(other),
            }
        }
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_sd(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-f", "--flags", "-n"]);
    if !options.has_any(&["-p", "--preview"]) {
        for file in options.operands.iter().skip(2) {
            shell.overwrite_file(file);
        }
    }
    SimulatedOutcome::default()
}

/// Records a write to the database only if a known statement modifies it.
pub(super) fn simulate_sqlite(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-cmd", "-init", "-separator"]);
    shell.mark_possible_write();
    if let [database, statements @ ..] = &options.operands[..]
        && !database.contains(':')
        && matches!(
            shell.get_path_kind(database),
            Some(PathKind::File | PathKind::Missing)
        )
    {
        let stdin = shell.stdin.content.clone();
        let scripts = statements.iter().copied().chain(stdin.get_text());
        let statements = scripts.flat_map(|script| script.split(';'));
        let mut verbs = statements.filter_map(|statement| statement.split_whitespace().next());
        if verbs.any(|verb| {
            matches!(
                verb.to_lowercase().as_str(),
                "create" | "insert" | "update" | "delete" | "drop" | "alter"
            )
        }) {
            shell.overwrite_file(database);
        }
    }
    SimulatedOutcome::default()
}
