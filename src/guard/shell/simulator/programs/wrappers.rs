//! Programs that start another program and need a custom handler.

use super::{start_from_words, start_program};
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, UNKNOWN};
use crate::project::config::hazards::HazardKind;

pub(super) fn simulate_command(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    match ParsedOptions::parse_leading(&call.args, &[]) {
        (options, [name, ..]) if options.has_any(&["-v", "-V"]) => {
            start_from_words(shell, &["which", name])
        }
        (_, rest) => start_program(shell, rest, &call.env),
    }
}

pub(super) fn simulate_env(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let (options, rest) = ParsedOptions::parse_leading(
        &call.args,
        &["-u", "--unset", "-C", "--chdir", "-S", "--split-string"],
    );
    let split_arguments = options
        .get_value(&["-S", "--split-string"])
        .and_then(shlex::split);
    let rest = rest.iter().skip_while(|arg| *arg == "-").cloned();
    let argv: Vec<_> = split_arguments.into_iter().flatten().chain(rest).collect();
    start_with_variables(shell, call, options.get_value(&["-C", "--chdir"]), &argv)
}

pub(super) fn simulate_sudo(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let description = format!("runs a command as another user, with {}", call.program);
    shell.record_hazard(HazardKind::Sudo, description);
    if call.program == "su" {
        let script = ParsedOptions::parse(&call.args, &["-c", "--command", "-s"])
            .get_value(&["-c", "--command"]);
        return start_from_words(shell, &["sh", "-c", script.unwrap_or_default()]);
    }
    let (options, rest) = ParsedOptions::parse_leading(
        &call.args,
        &[
            "-u", "--user", "-g", "--group", "-p", "-C", "-h", "-D", "--chdir",
        ],
    );
    if call.program == "sudoedit" || options.has_any(&["-e", "--edit"]) {
        for file in rest {
            shell.overwrite_file(file);
        }
        return SimulatedOutcome::default();
    }
    if rest.is_empty() && options.has_any(&["-s", "-i"]) {
        return start_from_words(shell, &["sh"]);
    }
    start_with_variables(shell, call, options.get_value(&["-D", "--chdir"]), rest)
}

/// Starts the program that follows any `NAME=value` words in `argv`.
fn start_with_variables(
    shell: &mut ShellSimulator,
    call: &Invocation,
    directory: Option<&str>,
    argv: &[String],
) -> SimulatedOutcome {
    let variables = argv.iter().map_while(|arg| arg.split_once('='));
    let mut env = call.env.clone();
    env.extend(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
    shell.run_in_subshell(|shell| {
        if let Some(directory) = directory {
            shell.change_directory(directory);
        }
        start_program(shell, &argv[env.len() - call.env.len()..], &env)
    })
}

pub(super) fn simulate_xargs(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    const VALUE_OPTIONS: &[&str] = &[
        "-I",
        "-J",
        "-i?",
        "-n",
        "--max-args",
        "-P",
        "--max-procs",
        "-d",
        "--delimiter",
        "-L",
        "-a",
        "--arg-file",
        "-s",
    ];
    let (options, argv) = ParsedOptions::parse_leading(&call.args, VALUE_OPTIONS);
    let echo = ["echo".to_owned()];
    let argv = if argv.is_empty() { &echo } else { argv };
    if is_read_only_command(argv) {
        start_program(shell, argv, &call.env);
        return SimulatedOutcome::default();
    }
    let placeholder = options.get_value(&["-I", "-J", "-i", "--replace"]);
    let placeholder = placeholder.or(options.has_any(&["-i", "--replace"]).then_some("{}"));
    let text = shell
        .read_file(options.get_value(&["-a", "--arg-file"]).unwrap_or("-"))
        .to_word();
    let delimiter = options
        .get_value(&["-d", "--delimiter"])
        .map(super::text::unescape_text);
    let delimiter = delimiter
        .as_deref()
        .or(options.has_any(&["-0", "--null"]).then_some("\0"));
    let items: Vec<String> = match delimiter.or(placeholder.and(Some("\n"))) {
        Some(delimiter) => {
            let items = text.split(delimiter).filter(|item| !item.is_empty());
            items
                .take(AnalysisLimit::Words.get_maximum() + 1)
                .map(str::to_owned)
                .collect()
        }
        None => shlex::Shlex::new(&text)
            .take(AnalysisLimit::Words.get_maximum() + 1)
            .collect(),
    };
    let max_argument_count = options
        .get_value(&["-n", "--max-args", "-L"])
        .and_then(|count| count.parse().ok());
    let batch_size = placeholder
        .and(Some(1))
        .or(max_argument_count)
        .unwrap_or(items.len());
    // The input may name different files when the command runs.
    shell.mark_possible_write();
    let outcomes = items.chunks(batch_size.max(1)).map_while(|items| {
        let argv = substitute_items(shell, argv, placeholder, items)?;
        Some(shell.run_with_stdin(LazyContent::new_unknown(), |shell| {
            start_program(shell, &argv, &call.env)
        }))
    });
    let outcomes = outcomes.collect();
    shell.combine_outcomes(outcomes)
}

/// Returns `true` if `argv` writes nothing, whichever files are appended to it.
pub(super) fn is_read_only_command(argv: &[String]) -> bool {
    let is_reader = |name: &String| {
        super::is_read_only_program(name) || matches!(name.as_str(), "cat" | "ls" | "head" | "tail")
    };
    let lists_files = |arg: &String| arg.starts_with('-') && arg.contains('l');
    let is_search =
        argv.first().is_some_and(|program| program == "grep") && !argv.iter().any(lists_files);
    argv.first().is_some_and(is_reader) || is_search
}

/// Returns `argv` with `placeholder` replaced by the first item, or with `items` appended if there
/// is no placeholder. Returns `None` if the budget is exceeded.
pub(super) fn substitute_items(
    shell: &ShellSimulator,
    argv: &[String],
    placeholder: Option<&str>,
    items: &[String],
) -> Option<Vec<String>> {
    let size: usize = argv.iter().map(String::len).sum();
    let placeholder_count = placeholder.map_or(0, |placeholder| {
        argv.iter()
            .map(|arg| arg.matches(placeholder).count())
            .sum()
    });
    let is_within_budget = shell
        .budget
        .try_consume(AnalysisLimit::Words, argv.len() + items.len())
        && shell.budget.try_consume(
            AnalysisLimit::Text,
            size + placeholder_count * items[0].len(),
        );
    is_within_budget.then(|| match placeholder {
        Some(placeholder) => argv
            .iter()
            .map(|arg| arg.replace(placeholder, &items[0]))
            .collect(),
        None => [argv, items].concat(),
    })
}

/// Simulates `flock FILE COMMAND` and `watch COMMAND`, which may pass their command to a shell.
pub(super) fn simulate_flock_or_watch(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    shell.mark_possible_write();
    match ParsedOptions::parse_leading(&call.args, &["-w", "-E", "-n?", "--interval"]) {
        (_, rest) if call.program == "watch" => {
            let words = rest.iter().skip_while(|word| word.parse::<f32>().is_ok());
            let line = words.map(String::as_str).collect::<Vec<_>>().join(" ");
            start_from_words(shell, &["sh", "-c", &line])
        }
        (_, [_, option, line]) if option == "-c" => start_from_words(shell, &["sh", "-c", line]),
        (_, rest) => start_program(shell, rest.get(1..).unwrap_or_default(), &call.env),
    }
}

/// Starts the binary that `--bin` names.
pub(super) fn simulate_cargo_run(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> SimulatedOutcome {
    let options = ParsedOptions::parse(
        &call.args,
        &["--bin", "-p", "--package", "--features", "--manifest-path"],
    );
    let unknown = UNKNOWN.to_string();
    let name = options
        .get_value(&["--bin"])
        .or(options.get_value(&["-p", "--package"]));
    let program = format!("target/debug/{}", name.unwrap_or(&unknown));
    start_from_words(
        shell,
        &[&[program.as_str()], &options.operands[..]].concat(),
    )
}
