//! Shells and interpreters that receive their program on the command line or on standard input.

use super::{inline, scripts, sed, start_program};
use crate::claude::ShellDialect;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{Jump, ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, TraceStep, UNKNOWN};
use crate::project::config::hazards::HazardKind;

/// The arguments with which a script that has subcommands is expected to push.
const PUSH_SUBCOMMANDS: &[&str] = &[
    "push", "publish", "release", "deploy", "ship", "sync", "major", "minor", "patch",
];

pub(super) fn simulate_shell(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let (options, rest) =
        ParsedOptions::parse_leading(&call.args, &["-o", "-O", "--rcfile", "--init-file"]);
    if options.has_any(&["-n"]) {
        return SimulatedOutcome::default();
    }
    if !options.has_any(&["-c", "-s"])
        && let Some((name, text)) = read_stored_script(shell, rest)
    {
        return shell.run_in_subshell(|shell| {
            shell.set_variable("@", rest[1..].to_vec());
            shell.set_variable("0", vec![name.to_owned()]);
            for (variable, value) in &call.env {
                shell.set_variable(variable, vec![value.clone()]);
            }
            run_stored_script(shell, name, &text)
        });
    }
    let (code, args) = match rest {
        [text, args @ ..] if options.has_any(&["-c"]) => {
            (LazyContent::from_text(text), args.get(1..))
        }
        _ if options.has_any(&["-s"]) => (shell.read_file("-"), Some(rest)),
        _ => (read_generated_script(shell, rest), rest.get(1..)),
    };
    if options.has_any(&["-l", "-i", "--login", "--rcfile", "--init-file"])
        || call.program == "fish"
    {
        shell.mark_possible_write();
    }
    shell.run_in_subshell(|shell| {
        shell.set_variable("@", args.unwrap_or_default().to_vec());
        if let [_, name, ..] = rest {
            shell.set_variable("0", vec![name.clone()]);
        }
        for (name, value) in &call.env {
            shell.set_variable(name, vec![value.clone()]);
        }
        if options.has_any(&["-c"]) {
            return run_script(shell, call, &code);
        }
        // A script that comes from standard input cannot also read it.
        shell.run_with_stdin(LazyContent::new_unknown(), |shell| {
            run_script(shell, call, &code)
        })
    })
}

pub(super) fn simulate_eval(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    if call.program == "trap" {
        let code = LazyContent::from_text(call.args.first().map_or("", String::as_str));
        return shell.run_in_subshell(|shell| run_script(shell, call, &code));
    }
    run_script(shell, call, &LazyContent::from_text(call.args.join(" ")))
}

pub(super) fn simulate_source(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    // A virtual environment's activation script only sets variables.
    let is_activation = call.args.iter().any(|path| path.ends_with("/activate"));
    if shell.is_tracing && is_activation {
        return SimulatedOutcome::default();
    }
    if let Some((name, text)) = read_stored_script(shell, &call.args) {
        let outcome = run_stored_script(shell, name, &text);
        shell.jump.take_if(|jump| *jump == Jump::Return);
        return outcome;
    }
    let code = read_generated_script(shell, &call.args);
    run_script(shell, call, &code)
}

pub(super) fn simulate_powershell(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let is_command = |arg: &String| arg == "-c" || arg.eq_ignore_ascii_case("-command");
    let code = match call
        .args
        .iter()
        .position(is_command)
        .map(|index| &call.args[index + 1..])
    {
        Some(words) if words != ["-"] => LazyContent::from_text(words.join(" ")),
        _ => read_generated_script(shell, ParsedOptions::parse_leading(&call.args, &[]).1),
    };
    shell.mark_possible_write();
    shell.run_in_subshell(|shell| {
        if let Some(text) = inspect_code(shell, call, &code) {
            shell.run_dialect_script(ShellDialect::PowerShell, text);
        }
        SimulatedOutcome::default()
    })
}

pub(super) fn simulate_python(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    shell.mark_possible_write();
    let mut options = call.args.iter().take_while(|arg| arg.starts_with('-'));
    if let Some(index) = options.position(|option| option.starts_with("-m")) {
        let attached_module =
            Some(call.args[index][2..].to_owned()).filter(|name| !name.is_empty());
        let argv = [attached_module.as_slice(), &call.args[index + 1..]].concat();
        let Some(args) = argv.strip_prefix(&["json.tool".to_owned()]) else {
            return start_program(shell, &argv, &call.env);
        };
        let files = ParsedOptions::parse(args, &["--indent"]).operands;
        if let Some(file) = files.get(1) {
            shell.overwrite_file(file);
        }
        return SimulatedOutcome::default();
    }
    let (options, rest) = ParsedOptions::parse_leading(&call.args, &["-c", "-W", "-X"]);
    run_inline(shell, call, &options.get_values(&["-c"]), rest)
}

pub(super) fn simulate_node(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let code_options: &[&str] = if call.program == "php" {
        &["-r"]
    } else {
        &["-e", "--eval", "-p", "--print", "-pe"]
    };
    let (options, rest) = ParsedOptions::parse_leading(
        &call.args,
        &[code_options, &["-r", "--require", "--import"]].concat(),
    );
    run_inline(shell, call, &options.get_values(code_options), rest)
}

/// Simulates Perl and Ruby, which share `-p`, `-i` and `-e`.
pub(super) fn simulate_perl(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let (options, rest) = ParsedOptions::parse_leading(
        &call.args,
        &["-e", "-E", "-I", "-r", "-i?", "-M?", "-m?", "-F?", "-C?"],
    );
    let scripts = options.get_values(&["-e", "-E"]);
    if !options.has_any(&["-i"]) {
        return run_inline(shell, call, &scripts, rest);
    }
    let files: Vec<_> = rest
        .iter()
        .skip(usize::from(scripts.is_empty()))
        .map(|file| &**file)
        .collect();
    let is_supported = call.program == "perl"
        && options.has_any(&["-p"])
        && options.has_only(&["-p", "-i", "-e", "-w"]);
    let script = if is_supported {
        scripts.join(";")
    } else {
        String::new()
    };
    sed::simulate_perl_in_place(shell, &script, &files, options.get_value(&["-i"]));
    SimulatedOutcome::default()
}

fn run_inline(
    shell: &mut ShellSimulator,
    call: &Invocation,
    scripts: &[&str],
    rest: &[String],
) -> SimulatedOutcome {
    shell.mark_possible_write();
    shell.record_unknown_write(&call.program);
    if scripts.is_empty()
        && let Some((name, text)) = read_stored_script(shell, rest)
    {
        return run_stored_program(shell, call, name, &text, &rest[1..]);
    }
    let (code, args) = match scripts {
        [] => (
            read_generated_script(shell, rest),
            rest.get(1..).unwrap_or_default(),
        ),
        _ => (LazyContent::from_text(scripts.join("\n")), rest),
    };
    shell.run_in_subshell(|shell| {
        if let Some(text) = inspect_code(shell, call, &code) {
            inline::run_inline_code(shell, &call.program, text, args);
        }
        SimulatedOutcome::default()
    })
}

/// Traces the file `name`, whose `text` is in a language other than the shell's.
fn run_stored_program(
    shell: &mut ShellSimulator,
    call: &Invocation,
    name: &str,
    text: &str,
    args: &[String],
) -> SimulatedOutcome {
    const COMMIT_MARKERS: [&str; 4] = ["git commit", "\"commit\"", "'commit'", ".commit("];
    if !text.contains("git") {
        return SimulatedOutcome::default();
    }
    let mut words = text.split(|character: char| !character.is_ascii_alphanumeric());
    if words.any(|word| word == "git") && COMMIT_MARKERS.iter().any(|marker| text.contains(marker))
    {
        shell.record_step(|shell| TraceStep::UnknownCommits {
            script: name.to_owned(),
            directory: shell.state.directory.clone(),
        });
    }
    // Every function counts as called, which is wrong for a script that has subcommands.
    let is_subcommand = |argument: &String| {
        argument.starts_with(|first: char| first.is_ascii_lowercase()) && !argument.contains('.')
    };
    if args.first().is_some_and(is_subcommand)
        && !args
            .iter()
            .any(|arg| PUSH_SUBCOMMANDS.contains(&arg.as_str()))
    {
        return SimulatedOutcome::default();
    }
    shell.run_in_subshell(|shell| {
        scripts::run_as_script(shell, name, |shell| {
            inline::run_inline_code(shell, &call.program, text, args);
            SimulatedOutcome::default()
        })
    })
}

/// In a trace, returns the name and the text of the script file that the first operand names.
fn read_stored_script<'a>(
    shell: &ShellSimulator,
    operands: &'a [String],
) -> Option<(&'a str, String)> {
    let name = operands.first()?;
    if !shell.is_tracing || name.starts_with("/dev/") {
        return None;
    }
    Some((name, scripts::read_script(shell, name)?))
}

fn run_stored_script(shell: &mut ShellSimulator, name: &str, text: &str) -> SimulatedOutcome {
    shell.set_variable("BASH_SOURCE", vec![name.to_owned()]);
    scripts::run_as_script(shell, name, |shell| shell.run_script_text(text))
}

/// Returns the script that the first operand names, if it comes from a pipe or from a file that the
/// command wrote. A script that is already on disk is left to change detection.
fn read_generated_script(shell: &ShellSimulator, operands: &[String]) -> LazyContent {
    let name = operands.first().map_or("-", String::as_str);
    let is_new = || {
        !shell.file_system.changes.is_empty()
            && shell
                .resolve_path(name)
                .is_some_and(|path| shell.file_system.is_changed(&path))
    };
    if name == "-" || name.starts_with("/dev/") || is_new() {
        shell.read_file(name)
    } else {
        LazyContent::new_unknown()
    }
}

fn run_script(
    shell: &mut ShellSimulator,
    call: &Invocation,
    code: &LazyContent,
) -> SimulatedOutcome {
    inspect_code(shell, call, code).map_or_else(SimulatedOutcome::default, |text| {
        shell.run_script_text(text)
    })
}

/// Returns the text of `code`, which is about to run. Records a hazard if `code` is a download, and
/// a possible write if it is not fully known.
fn inspect_code<'a>(
    shell: &mut ShellSimulator,
    call: &Invocation,
    code: &'a LazyContent,
) -> Option<&'a str> {
    // A download in the middle of the code is data, as in `sh -c "echo $(curl …)"`.
    if code.is_downloaded
        && code
            .get_text()
            .is_none_or(|text| text.trim_start().starts_with(UNKNOWN))
    {
        let description = format!("runs a download with {}, unread", call.program);
        shell.record_hazard(HazardKind::DownloadToShell, description);
    }
    if code.get_text().is_none() {
        shell.record_unknown_write(&call.program);
    }
    if code.get_exact_text().is_none() {
        shell.mark_possible_write();
    }
    code.get_text()
}
