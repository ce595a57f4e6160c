//! Simulates a program: looks it up in the program table and applies its effects to the shell.

mod abbreviations;
mod archives;
mod builtins;
mod classification;
mod copy;
mod download;
mod editors;
mod files;
mod find;
mod formatters;
mod git;
mod grep;
mod inline;
mod interpreters;
mod patch;
mod scripts;
mod sed;
mod table;
mod text;
mod wrappers;

pub(in crate::guard::shell) use git::predict_status;
pub(crate) use git::{BulkAction, BulkOperation};

use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, TraceStep, UNKNOWN, hazards};
use crate::project::config::hazards::HazardKind;
use formatters::Formatter;

/// The directories whose programs are assumed to be the standard ones.
const SYSTEM_DIRECTORIES: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// The GNU programs that Homebrew installs with a prefix, as `gsed`, `gcp` and so on.
const GNU_PROGRAMS: &[&str] = &[
    "sed", "cp", "mv", "rm", "ln", "tar", "find", "xargs", "timeout",
];

/// Programs with a custom handler that do not write, whatever their arguments are.
const ALWAYS_READ_ONLY_PROGRAMS: &[&str] = &[
    "echo", "printf", "cat", "ls", "head", "tail", "grep", "test", "[", "cd", "basename",
    "dirname", "wait",
];

#[derive(Clone, Copy)]
enum ProgramBehavior {
    /// Writes no file.
    ReadOnly,
    /// Writes only the file that these options name.
    Filter(&'static [&'static str]),
    /// Writes the file that these options name, and possibly others.
    WritesOutput(&'static [&'static str]),
    /// Changes this manifest in the current directory if a package is specified.
    EditsManifest(&'static str),
    Formatter(Formatter),
    /// Starts another program and does nothing else. The fields are the options that take a value,
    /// and the number of operands before the command.
    Wrapper(&'static [&'static str], usize),
    /// Starts another program, and may write files of its own.
    Runner(&'static [&'static str]),
    Download,
    /// Writes to the devices in its arguments, unless one of these arguments is present.
    Device(&'static [&'static str]),
    /// Has a custom handler, which must call `mark_possible_write` unless it models every effect.
    Custom(fn(&mut ShellSimulator, &Invocation) -> SimulatedOutcome),
}

/// Starts the program `argv[0]` with the extra variables `env`.
pub(super) fn start_program(
    shell: &mut ShellSimulator,
    argv: &[String],
    env: &[(String, String)],
) -> SimulatedOutcome {
    let Some((path, args)) = argv.split_first() else {
        return SimulatedOutcome::default();
    };
    // Each wrapper copies the arguments again.
    if !shell.budget.try_consume(
        AnalysisLimit::Text,
        argv.iter().map(|arg| 64 + arg.len()).sum(),
    ) {
        return SimulatedOutcome::default();
    }
    let mut call = Invocation {
        program: get_program_name(path),
        args: args.to_vec(),
        directory: shell.state.directory.clone(),
        env: env.to_vec(),
    };
    abbreviations::expand_abbreviations(&mut call);
    shell.invocations.push(call.clone());
    shell.record_step(|shell| TraceStep::Run {
        invocation: call.clone(),
        script: shell.current_script.clone(),
    });
    shell.has_detached_process |= classification::is_detaching(&call);
    for (name, _) in env {
        shell.mark_write_if_code_variable(name);
    }
    let directory = path.rsplit_once('/').map(|(directory, _)| directory);
    if directory.is_some_and(|directory| !SYSTEM_DIRECTORIES.contains(&directory)) {
        shell.mark_possible_write();
        shell.program_paths.extend(shell.to_absolute_path(path));
    }
    let is_installed = directory.is_some_and(is_install_directory);
    if shell.is_tracing
        && !is_installed
        && let Some(outcome) = scripts::run_script(shell, path, &call)
    {
        return outcome;
    }
    let is_help_or_version =
        matches!(args, [argument] if argument == "--help" || argument == "--version");
    let behavior = if directory.is_none() || is_installed {
        resolve_program(&mut call)
    } else {
        None
    };
    run_program(shell, &call, behavior, is_help_or_version)
}

/// Simulates `call` by its `behavior`, or as an unknown program if that is `None`.
fn run_program(
    shell: &mut ShellSimulator,
    call: &Invocation,
    behavior: Option<ProgramBehavior>,
    is_help_or_version: bool,
) -> SimulatedOutcome {
    let previous_write_count = shell.possible_write_count;
    let had_unlisted_writes = shell.has_unlisted_writes;
    let outcome = match behavior {
        Some(_) if is_help_or_version => SimulatedOutcome::default(),
        Some(behavior) => shell.run_nested(|shell| behavior.simulate_call(shell, call)),
        None => {
            // The guard classifies calls of the vibe-hooks CLI by its command tree.
            if call.program != "vibe-hooks" {
                shell.mark_possible_write();
            }
            shell.has_unlisted_writes = true;
            SimulatedOutcome::default()
        }
    };
    if classification::lists_all_writes(call) {
        shell.has_unlisted_writes = had_unlisted_writes;
    }
    if shell.is_tracing
        && shell.possible_write_count > previous_write_count
        && !classification::has_traced_writes(call)
    {
        shell.record_unknown_write(&call.program);
    }
    // Output that is derived from a download also counts as downloaded.
    let mut output = outcome.output;
    output.is_downloaded |= shell.stdin.content.is_downloaded;
    SimulatedOutcome { output, ..outcome }
}

/// Like [`start_program`], for a call that the analysis constructs.
pub(super) fn start_from_words(shell: &mut ShellSimulator, words: &[&str]) -> SimulatedOutcome {
    let argv: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
    start_program(shell, &argv, &[])
}

/// Returns `true` if `program` is read-only regardless of its arguments.
pub(in crate::guard::shell) fn is_read_only_program(program: &str) -> bool {
    matches!(
        table::find_behavior(program),
        Some(ProgramBehavior::ReadOnly)
    )
}

/// Returns the table entry for `call`. If the entry is for a subcommand, removes the subcommand
/// from the arguments.
fn resolve_program(call: &mut Invocation) -> Option<ProgramBehavior> {
    let subcommand = call.args.first().filter(|arg| arg.len() < 16);
    let with_subcommand = subcommand.map(|word| format!("{} {word}", call.program));
    if let Some(program) = with_subcommand.and_then(|name| table::find_behavior(&name)) {
        call.args.remove(0);
        return Some(program);
    }
    let name = &*call.program.clone();
    let unversioned =
        name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let family = name
        .split(['.', '@'])
        .next()
        .filter(|prefix| *prefix == "mkfs" || name.contains('@'));
    let gnu_name = name
        .strip_prefix('g')
        .filter(|unprefixed| GNU_PROGRAMS.contains(unprefixed));
    let mut names = [Some(name), Some(unversioned), family, gnu_name]
        .into_iter()
        .flatten();
    let (name, program) = names.find_map(|name| Some((name, table::find_behavior(name)?)))?;
    call.program = name.to_owned();
    Some(program)
}

fn get_program_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.trim_suffix(".exe").to_owned()
}

/// Returns `true` for the directory of `/usr/bin/install` or `.venv/bin/black`, and `false` for
/// that of a project's `scripts/install`.
fn is_install_directory(directory: &str) -> bool {
    matches!(
        overlay::get_file_name(directory),
        "bin" | "sbin" | ".bin" | "Scripts"
    ) && !matches!(directory, "bin" | "./bin")
}

impl ProgramBehavior {
    fn simulate_call(self, shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
        if !matches!(
            self,
            Self::ReadOnly | Self::Filter(_) | Self::Wrapper(..) | Self::Custom(_)
        ) {
            shell.mark_possible_write();
        }
        // An unknown argument may be an option that makes a read-only program write.
        let has_unknown_argument = || call.args.iter().any(|arg| arg.starts_with(UNKNOWN));
        if !matches!(self, Self::ReadOnly)
            && !ALWAYS_READ_ONLY_PROGRAMS.contains(&call.program.as_str())
            && has_unknown_argument()
        {
            shell.mark_possible_write();
        }
        match self {
            Self::Custom(handler) => return handler(shell, call),
            Self::Download => return download::simulate_download(shell, call),
            Self::Wrapper(value_options, operand_count) => {
                let (_, rest) = ParsedOptions::parse_leading(&call.args, value_options);
                return start_program(
                    shell,
                    rest.get(operand_count..).unwrap_or_default(),
                    &call.env,
                );
            }
            Self::Runner(value_options) => {
                let (_, rest) = ParsedOptions::parse_leading(&call.args, value_options);
                // `yarn install` is a yarn subcommand, not the `install` program.
                let is_subcommand =
                    |name: &String| matches!(name.as_str(), "install" | "rm" | "unlink" | "patch");
                if !(matches!(call.program.as_str(), "yarn" | "pnpm")
                    && rest.first().is_some_and(is_subcommand))
                {
                    return start_program(shell, rest, &call.env);
                }
            }
            Self::ReadOnly => {}
            Self::EditsManifest(file) => record_manifest_edit(shell, call, file),
            Self::Filter(names) | Self::WritesOutput(names) => {
                for file in ParsedOptions::parse(&call.args, names).get_values(names) {
                    if file != "-" {
                        shell.overwrite_file(file);
                    }
                }
            }
            Self::Formatter(formatter) => formatter.record_writes(shell, call),
            Self::Device(read_only_options) => {
                if !call.has_any_argument(read_only_options) {
                    report_device_write(shell, call);
                }
            }
        }
        SimulatedOutcome::default()
    }
}

/// Records that the package manager `call` adds a dependency to `manifest` or removes one from it.
fn record_manifest_edit(shell: &mut ShellSimulator, call: &Invocation, manifest: &str) {
    /// Any other option may select another directory, or prevent saving.
    const KNOWN_OPTIONS: &[&str] = &[
        "-D",
        "--dev",
        "--save-dev",
        "--save",
        "-E",
        "--save-exact",
        "-F",
        "--features",
        "--group",
        "-q",
        "--quiet",
    ];
    let options = ParsedOptions::parse(&call.args, &["-F", "--features", "--group"]);
    shell.mark_possible_write();
    if options.has_only(KNOWN_OPTIONS)
        && !options.operands.is_empty()
        && shell.get_path_kind(manifest).is_some()
    {
        shell.overwrite_file(manifest);
    }
}

fn report_device_write(shell: &mut ShellSimulator, call: &Invocation) {
    let is_device = |arg: &&String| hazards::is_raw_device(arg) || arg.starts_with("disk");
    if let Some(device) = call.args.iter().find(is_device) {
        let description = format!("runs {} on the device {device}", call.program);
        shell.record_hazard(HazardKind::DeviceWrite, description);
    }
}

/// Returns `directory/name`, or `name` if it is absolute or `directory` is empty.
fn join_path(directory: &str, name: &str) -> String {
    if name.starts_with('/') || directory.is_empty() {
        return name.to_owned();
    }
    format!("{}/{name}", directory.trim_end_matches('/'))
}

/// Returns `path` without its first `count` components.
fn strip_components(path: &str, count: usize) -> Option<&str> {
    let component_count = count.saturating_add(1);
    path.splitn(component_count, '/')
        .nth(count)
        .filter(|remainder| !remainder.is_empty())
}

/// Returns the concatenated content of `files`, or the standard input if `files` is empty.
fn read_input(shell: &ShellSimulator, files: &[&str]) -> LazyContent {
    match files {
        [] => shell.stdin.content.clone(),
        _ => LazyContent::concatenate_parts(
            &shell.budget,
            files.iter().map(|file| shell.read_file(file)).collect(),
        ),
    }
}
