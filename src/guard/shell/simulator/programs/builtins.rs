//! Shell builtins that affect the control flow or the shell's state.

use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::PathKind;
use crate::guard::shell::simulator::{Jump, ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, UNKNOWN};

/// Assumes that `cd` succeeds, because a previous program may have created the directory.
pub(super) fn simulate_cd(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let target = match ParsedOptions::parse(&call.args, &[]).operands.first() {
        Some(&"-") => shell.get_variable_text("OLDPWD"),
        Some(directory) => (*directory).to_owned(),
        None if call.program == "pushd" => UNKNOWN.into(),
        None => shell.get_variable_text("HOME"),
    };
    let previous_directory = shell.get_variable_text("PWD");
    shell.set_variable("OLDPWD", vec![previous_directory]);
    if call.program == "pushd" {
        shell
            .state
            .directory_stack
            .push(shell.state.directory.clone());
    }
    match call.program.as_str() {
        "popd" => shell.state.directory = shell.state.directory_stack.pop().flatten(),
        _ => shell.change_directory(&target),
    }
    SimulatedOutcome::from_status(Some(true))
}

pub(super) fn simulate_constant_status(
    _: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    SimulatedOutcome::from_status(Some(call.program != "false"))
}

/// `wait` with arguments may leave other jobs running.
pub(super) fn simulate_wait(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    if call.args.is_empty() {
        shell.has_background_job = false;
    }
    SimulatedOutcome::from_status(None)
}

pub(super) fn simulate_jump(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    shell.jump = Some(match call.program.as_str() {
        "break" => Jump::Break,
        "continue" => Jump::Continue,
        "return" => Jump::Return,
        _ => Jump::Exit,
    });
    SimulatedOutcome::from_status(call.args.first().map(|code| code == "0"))
}

pub(super) fn simulate_test(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let args: Vec<_> = call.args.iter().map(String::as_str).collect();
    let args = args.trim_suffix(&["]"]);
    let (is_negated, args) = args
        .strip_prefix(&["!"])
        .map_or((false, args), |rest| (true, rest));
    let result = match *args {
        _ if args.iter().any(|arg| arg.contains(UNKNOWN)) => None,
        ["-z", text] => Some(text.is_empty()),
        ["-n", text] | [text] => Some(!text.is_empty()),
        [left, "=" | "==", right] => Some(left == right),
        [left, "!=", right] => Some(left != right),
        [test @ ("-e" | "-f" | "-d"), name] => shell.get_path_kind(name).map(|kind| match test {
            "-f" => kind == PathKind::File,
            "-d" => kind == PathKind::Directory,
            _ => kind != PathKind::Missing,
        }),
        _ => None,
    };
    SimulatedOutcome::from_status(result.map(|is_true| is_true != is_negated))
}

pub(super) fn simulate_read(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, &["-d", "-p", "-n", "-N", "-u", "-a"]);
    let names = match &options.operands[..] {
        [] => vec![options.get_value(&["-a"]).unwrap_or("REPLY")],
        names => names.to_vec(),
    };
    let content = shell.stdin.content.clone();
    let rest = content
        .get_text()
        .and_then(|text| text.get(shell.stdin.offset..));
    let rest = match rest {
        Some(rest) if options.has_only(&["-r", "-d", "-t"]) => rest,
        _ => {
            for name in names {
                shell.set_variable(name, vec![UNKNOWN.into()]);
            }
            return SimulatedOutcome::from_status(None);
        }
    };
    let delimiter = options
        .get_value(&["-d"])
        .map_or('\n', |value| value.chars().next().unwrap_or('\0'));
    if call.program != "read" {
        shell.set_variable(
            names[0],
            rest.split_terminator(delimiter)
                .map(str::to_owned)
                .collect(),
        );
        return SimulatedOutcome::from_status(Some(true));
    }
    let (mut line, _) = rest.split_once(delimiter).unwrap_or((rest, ""));
    shell.stdin.offset += rest.len().min(line.len() + delimiter.len_utf8());
    let separators = call.get_variable("IFS").unwrap_or(" \t");
    for (index, name) in names.iter().enumerate() {
        line = line.trim_matches(|character: char| {
            character.is_whitespace() && separators.contains(character)
        });
        let split =
            line.split_once(|character| index + 1 < names.len() && separators.contains(character));
        let (value, remainder) = split.unwrap_or((line, ""));
        shell.set_variable(name, vec![value.to_owned()]);
        line = remainder;
    }
    SimulatedOutcome::from_status(Some(rest.contains(delimiter)))
}

pub(super) fn simulate_set(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let (options, rest) = ParsedOptions::parse_leading(&call.args, &["-o"]);
    match call.program.as_str() {
        "unset" => {
            for name in rest {
                shell.set_variable(name, Vec::new());
            }
        }
        "shift" => {
            let count = rest
                .first()
                .and_then(|argument| argument.parse().ok())
                .unwrap_or(1);
            if let Some(parameters) = shell.get_variable("@") {
                shell.set_variable("@", parameters.get(count..).unwrap_or_default().to_vec());
            }
        }
        _ if options.separator_index.is_some() => shell.set_variable("@", rest.to_vec()),
        _ => {}
    }
    SimulatedOutcome::from_status(Some(true))
}
