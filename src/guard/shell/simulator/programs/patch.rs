//! Simulates `patch` and `git apply`, which change the files that a unified diff names.

use super::{join_path, read_input, strip_components};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, overlay};

pub(super) fn simulate_patch(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    const VALUE_OPTIONS: &[&str] = &[
        "-p",
        "--strip",
        "-i",
        "--input",
        "-o",
        "--output",
        "-d",
        "--directory",
        "-r",
        "-F",
        "-z",
        "-B",
    ];
    let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
    shell.mark_possible_write();
    if options.has_any(&["--dry-run", "-C", "--check"]) {
        return SimulatedOutcome::default();
    }
    let directory = options
        .get_value(&["-d", "--directory"])
        .unwrap_or_default();
    let explicit_file = options
        .get_value(&["-o", "--output"])
        .or(options.operands.first().copied());
    if let Some(file) = explicit_file {
        if file != "-" {
            shell.overwrite_file(&join_path(directory, file));
        }
        return SimulatedOutcome::default();
    }
    let diff = read_input(shell, &options.get_values(&["-i", "--input"]));
    for path in list_diff_paths(diff.get_text().unwrap_or_default()) {
        let path = match options
            .get_value(&["-p", "--strip"])
            .and_then(|count| count.parse().ok())
        {
            Some(count) => strip_components(path, count),
            None => Some(overlay::get_file_name(path)),
        };
        if let Some(path) = path {
            shell.overwrite_file(&join_path(directory, path));
        }
    }
    SimulatedOutcome::default()
}

pub(super) fn simulate_git_apply(shell: &mut ShellSimulator, args: &[String]) {
    let options =
        ParsedOptions::parse(args, &["-p", "--directory", "--exclude", "--include", "-C"]);
    let is_report_only = options.has_any(&["--check", "--stat", "--numstat", "--summary"])
        && !options.has_any(&["--apply"]);
    if is_report_only || options.has_any(&["--cached", "--exclude", "--include"]) {
        return;
    }
    let strip_count = options
        .get_value(&["-p"])
        .and_then(|count| count.parse().ok())
        .unwrap_or(1);
    let directory = options.get_value(&["--directory"]).unwrap_or_default();
    let diff = read_input(shell, &options.operands);
    let paths = list_diff_paths(diff.get_text().unwrap_or_default()).into_iter();
    for path in paths.filter_map(|path| strip_components(path, strip_count)) {
        shell.overwrite_file(&join_path(directory, path));
    }
}

/// Returns the header of a diff that changes `path`.
pub(super) fn format_diff_header(path: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n@@\n")
}

/// Returns the paths in the file headers of `diff`, including their `a/` and `b/` prefixes.
fn list_diff_paths(diff: &str) -> Vec<&str> {
    fn parse_header_path<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
        line.strip_prefix(prefix)?.split('\t').next()
    }
    let lines: Vec<_> = diff.lines().collect();
    let headers = lines.windows(3).filter(|lines| lines[2].starts_with("@@"));
    let pairs = headers.filter_map(|lines| {
        parse_header_path(lines[0], "--- ").zip(parse_header_path(lines[1], "+++ "))
    });
    pairs
        .map(|(old, new)| if new == "/dev/null" { old } else { new })
        .collect()
}
