//! The effects of each cmdlet, matched by its name and its aliases.

use super::normalize_path;
use crate::guard::shell::content::join_lines;
use crate::guard::shell::simulator::programs::{start_from_words, start_program};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{LazyContent, pattern};
use crate::project::config::hazards::HazardKind;

const READ_ONLY_CMDLETS: &[&str] = &[
    "get-childitem",
    "gci",
    "ls",
    "dir",
    "get-item",
    "gi",
    "test-path",
    "select-string",
    "sls",
    "select-object",
    "select",
    "measure-object",
    "measure",
    "sort-object",
    "format-table",
    "ft",
    "format-list",
    "fl",
    "get-location",
    "pwd",
    "resolve-path",
    "get-date",
    "get-command",
    "get-filehash",
    "write-host",
    "out-string",
    "out-null",
];
const SWITCHES: &[&str] = &[
    "recurse",
    "force",
    "whatif",
    "append",
    "nonewline",
    "passthru",
    "noclobber",
    "confirm",
    "raw",
    "verbose",
    "usebasicparsing",
];

/// The arguments of a cmdlet. Parameter names are case-insensitive and may be abbreviated.
struct CmdletParameters<'a> {
    named: Vec<(String, &'a [String])>,
    positional: Vec<&'a [String]>,
}

pub(super) fn run_cmdlet(shell: &mut ShellSimulator, words: &[Vec<String>]) -> SimulatedOutcome {
    let name = words[0].concat().to_lowercase();
    let mut parameters = CmdletParameters::parse(&words[1..]);
    if parameters.has_switch("whatif") || READ_ONLY_CMDLETS.contains(&name.as_str()) {
        return SimulatedOutcome::default();
    }
    match name.as_str() {
        "write-output" | "echo" | "write" => {
            return SimulatedOutcome::from_output(LazyContent::from_text(join_lines(
                parameters.positional.concat(),
            )));
        }
        "get-content" | "gc" | "cat" | "type" => return simulate_get_content(shell, parameters),
        "join-path" => {
            let parts = [
                parameters.take_value(&["path"]).concat(),
                parameters.take_value(&["childpath"]).concat(),
            ];
            return SimulatedOutcome::from_output(LazyContent::from_text(parts.join("/")));
        }
        "set-content" | "sc" | "add-content" | "ac" | "out-file" | "tee-object" | "tee"
        | "clear-content" | "clc" | "export-csv" | "export-clixml" => {
            simulate_set_content(shell, &name, parameters)
        }
        "new-item" | "ni" | "mkdir" | "md" => simulate_new_item(shell, &name, parameters),
        "remove-item" | "ri" | "rm" | "del" | "erase" | "rd" | "rmdir" => {
            simulate_remove_item(shell, parameters)
        }
        "copy-item" | "cpi" | "cp" | "copy" => simulate_transfer(shell, &["cp", "-r"], parameters),
        "move-item" | "mi" | "mv" | "move" => simulate_transfer(shell, &["mv"], parameters),
        "rename-item" | "rni" | "ren" => simulate_rename_item(shell, parameters),
        "set-location" | "sl" | "cd" | "chdir" | "push-location" | "pushd" | "pop-location"
        | "popd" => {
            let program = ["pushd", "popd"]
                .into_iter()
                .find(|builtin| name.starts_with(&builtin[..2]));
            let directories = parameters.take_paths(shell);
            run_with_files(shell, &[program.unwrap_or("cd")], &directories, &parameters);
        }
        "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => {
            let file = parameters
                .get_value(&["outfile"])
                .first()
                .map_or("-".into(), |output_file| normalize_path(shell, output_file));
            return start_from_words(shell, &["curl", "-o", &file]);
        }
        "invoke-expression" | "iex" => {
            let code = parameters.take_value(&["command"]).concat();
            return start_from_words(
                shell,
                &["pwsh", "-c", if code.is_empty() { "-" } else { &code }],
            );
        }
        "format-volume" | "clear-disk" => {
            shell.record_hazard(
                HazardKind::DeviceWrite,
                format!("erases a disk with {name}"),
            );
        }
        _ => return start_program(shell, &words.concat(), &[]),
    }
    SimulatedOutcome::default()
}

fn simulate_get_content(
    shell: &mut ShellSimulator,
    mut parameters: CmdletParameters,
) -> SimulatedOutcome {
    let is_entire_file = parameters
        .named
        .iter()
        .all(|(name, _)| name == "path" || name == "raw");
    match &parameters.take_paths(shell)[..] {
        [file] if is_entire_file => SimulatedOutcome::from_output(shell.read_file(file)),
        _ => SimulatedOutcome::default(),
    }
}

/// Simulates the cmdlet `name`, which writes or appends a value or its input to files.
fn simulate_set_content(shell: &mut ShellSimulator, name: &str, mut parameters: CmdletParameters) {
    shell.mark_possible_write();
    let files = parameters.take_paths(shell);
    let content = match parameters.take_value(&["value", "inputobject"]) {
        _ if matches!(
            name,
            "clear-content" | "clc" | "export-csv" | "export-clixml"
        ) =>
        {
            LazyContent::new_unknown()
        }
        [] => shell.stdin.content.clone(),
        value => LazyContent::from_text(join_lines(value)),
    };
    let is_append = matches!(name, "add-content" | "ac") || parameters.has_switch("append");
    for file in &files {
        if is_append {
            shell.append_to_file(file, content.clone());
        } else {
            shell.write_file(file, content.clone());
        }
    }
}

fn simulate_new_item(shell: &mut ShellSimulator, name: &str, mut parameters: CmdletParameters) {
    shell.mark_possible_write();
    let is_directory_type =
        |(_, value): &(String, &[String])| value.concat().eq_ignore_ascii_case("directory");
    let is_directory =
        matches!(name, "mkdir" | "md") || parameters.named.iter().any(is_directory_type);
    let mut parts = parameters.take_paths(shell);
    for item_name in parameters.take_value(&["name"]) {
        parts.push(normalize_path(shell, item_name));
    }
    let program = if is_directory { "mkdir" } else { "truncate" };
    start_from_words(shell, &[program, "--", &parts.join("/")]);
}

fn simulate_remove_item(shell: &mut ShellSimulator, mut parameters: CmdletParameters) {
    let is_recursive =
        parameters.has_switch("recurse") || parameters.named.iter().any(|(name, _)| name == "rf");
    let option = if is_recursive { "-r" } else { "-v" };
    let files = parameters.take_paths(shell);
    run_with_files(shell, &["rm", option], &files, &parameters);
}

/// Simulates `Copy-Item` or `Move-Item` as the POSIX command `program`.
fn simulate_transfer(
    shell: &mut ShellSimulator,
    program: &[&str],
    mut parameters: CmdletParameters,
) {
    let mut files = parameters.take_paths(shell);
    let destination = parameters.take_value(&["destination"]).first();
    files.push(destination.map_or(".".into(), |path| normalize_path(shell, path)));
    run_with_files(shell, program, &files, &parameters);
}

fn simulate_rename_item(shell: &mut ShellSimulator, mut parameters: CmdletParameters) {
    let file = parameters.take_paths(shell).concat();
    let directory = file
        .trim_end_matches('/')
        .trim_end_matches(|character| character != '/');
    let new_name = parameters.take_value(&["newname"]).concat();
    let new_path = format!("{directory}{new_name}");
    run_with_files(shell, &["mv", "-T"], &[file, new_path], &parameters);
}

fn run_with_files(
    shell: &mut ShellSimulator,
    program: &[&str],
    files: &[String],
    parameters: &CmdletParameters,
) {
    // The files that a filter selects are unknown.
    if ["include", "exclude", "filter"]
        .iter()
        .any(|name| !parameters.get_value(&[name]).is_empty())
    {
        return shell.mark_possible_write();
    }
    let words = program
        .iter()
        .copied()
        .chain(["--"])
        .chain(files.iter().map(|file| &**file));
    start_from_words(shell, &words.collect::<Vec<_>>());
}

impl<'a> CmdletParameters<'a> {
    fn parse(mut words: &'a [Vec<String>]) -> Self {
        let mut named = Vec::new();
        let mut positional = Vec::new();
        while let Some(word) = words.split_off_first() {
            let Some(name) = word[0].strip_prefix('-').filter(|name| !name.is_empty()) else {
                positional.push(&word[..]);
                continue;
            };
            let name = name.to_lowercase();
            let is_switch = name.contains(':') || name == "rf";
            let is_switch = is_switch
                || SWITCHES
                    .iter()
                    .any(|switch| switch.starts_with(&name) && name != "p");
            let value = if is_switch {
                None
            } else {
                words.split_off_first()
            };
            named.push((name, value.map_or(&[][..], |value| value)));
        }
        Self { named, positional }
    }

    fn has_switch(&self, switch: &str) -> bool {
        self.named
            .iter()
            .any(|(name, _)| switch.starts_with(name.trim_end_matches(":true")))
    }

    fn get_value(&self, names: &[&str]) -> &'a [String] {
        let is_named = |abbreviation: &str| names.iter().any(|name| name.starts_with(abbreviation));
        let parameter = self
            .named
            .iter()
            .find(|(name, value)| !value.is_empty() && is_named(name));
        parameter.map_or(&[], |(_, value)| value)
    }

    /// Returns the value of a parameter in `names`, or else removes and returns the next positional
    /// value.
    fn take_value(&mut self, names: &[&str]) -> &'a [String] {
        match self.get_value(names) {
            [] if !self.positional.is_empty() => self.positional.remove(0),
            value => value,
        }
    }

    /// Returns the paths that the cmdlet operates on, with wildcards expanded.
    fn take_paths(&mut self, shell: &mut ShellSimulator) -> Vec<String> {
        shell.globbed_directories.clear();
        let mut paths = Vec::new();
        for raw_path in self.take_value(&["path", "literalpath", "filepath"]) {
            let path = normalize_path(shell, raw_path);
            if pattern::has_wildcard(&path) && self.get_value(&["literalpath"]).is_empty() {
                paths.extend(shell.expand_glob(&path));
            } else {
                paths.push(path);
            }
        }
        paths
    }
}
