//! Simulates grep and ripgrep, which often select the files that another program then changes.

use std::path::Path;
use std::rc::Rc;

use regex::bytes::Regex;

use super::{join_path, read_input};
use crate::guard::shell::content::{self, join_lines};
use crate::guard::shell::limits::{AnalysisBudget, AnalysisLimit};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::pattern::{self, RegexSyntax};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent};

const VALUE_OPTIONS: &[&str] = &[
    "-e",
    "--regexp",
    "-f",
    "-m",
    "-A",
    "-B",
    "-C",
    "--include",
    "--exclude",
    "--exclude-dir",
    "-g",
    "--glob",
    "-t",
];
/// The options whose effect is simulated.
const SIMULATED_OPTIONS: &[&str] = &[
    "-e",
    "--regexp",
    "-E",
    "-F",
    "-P",
    "-i",
    "-w",
    "-x",
    "-v",
    "-r",
    "-R",
    "-I",
    "-s",
    "-z",
    "-Z",
    "-0",
    "--null",
    "-l",
    "--files-with-matches",
    "--include",
    "--exclude",
    "--exclude-dir",
];

pub(super) fn simulate_grep(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
    if options.has_any(&["--pre", "--hostname-bin"]) {
        shell.mark_possible_write();
    }
    if !options.has_only(SIMULATED_OPTIONS) {
        return SimulatedOutcome::default();
    }
    let call = call.clone();
    let budget = Rc::clone(&shell.budget);
    if options.has_any(&["-l", "--files-with-matches"]) {
        let list_files = move |_: &[&str]| list_matching_files(&call, &budget);
        return SimulatedOutcome::from_output(LazyContent::derive_from(
            &shell.budget,
            Vec::new(),
            list_files,
        ));
    }
    let files = get_file_operands(&options);
    if files.len() > 1 || options.has_any(&["-r", "-R", "-z"]) {
        return SimulatedOutcome::default();
    }
    let inputs = vec![read_input(shell, files)];
    SimulatedOutcome::from_output(LazyContent::derive_from(
        &shell.budget,
        inputs,
        move |texts| {
            let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
            let regex = build_regex(&call, &options, &budget)?;
            let is_inverted = options.has_any(&["-v"]);
            let input_lines = texts[0].split_terminator('\n');
            Some(join_lines(input_lines.filter(|line| {
                regex.is_match(line.as_bytes()) != is_inverted
            })))
        },
    ))
}

fn get_file_operands<'a>(options: &'a ParsedOptions) -> &'a [&'a str] {
    let skip_count = usize::from(!options.has_any(&["-e", "--regexp"]));
    options.operands.get(skip_count..).unwrap_or_default()
}

fn build_regex(
    call: &Invocation,
    options: &ParsedOptions,
    budget: &AnalysisBudget,
) -> Option<Regex> {
    let expression = match options.get_values(&["-e", "--regexp"])[..] {
        [] => options.operands.first()?,
        [expression] => expression,
        _ => return None,
    };
    let syntax = match call.program.as_str() {
        name if name == "fgrep" || options.has_any(&["-F"]) => RegexSyntax::Fixed,
        name if name == "rg" || options.has_any(&["-P"]) => RegexSyntax::Perl,
        name if name == "egrep" || options.has_any(&["-E"]) => RegexSyntax::Extended,
        _ => RegexSyntax::Basic,
    };
    let regex = pattern::compile_regex(expression, syntax, options.has_any(&["-i"]), budget)?;
    let anchored_pattern = match (options.has_any(&["-x"]), options.has_any(&["-w"])) {
        (true, _) => format!("^(?:{regex})$"),
        (_, true) => format!(r"\b(?:{regex})\b"),
        _ => return Some(regex),
    };
    pattern::compile_regex(
        &anchored_pattern,
        RegexSyntax::Perl,
        options.has_any(&["-i"]),
        budget,
    )
}

fn list_matching_files(call: &Invocation, budget: &AnalysisBudget) -> Option<String> {
    let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
    let regex = build_regex(call, &options, budget)?;
    if options.has_any(&["-v"]) {
        return None;
    }
    let compile_wildcards = |names: &[&str]| -> Option<Vec<_>> {
        let patterns = options.get_values(names).into_iter();
        patterns
            .map(|pattern| pattern::parse_wildcard(pattern, budget))
            .collect()
    };
    let included = compile_wildcards(&["--include"])?;
    let excluded = compile_wildcards(&["--exclude", "--exclude-dir"])?;
    let is_ripgrep = call.program == "rg";
    let terminator = if options.has_any(&["-Z", "-0", "--null"]) {
        '\0'
    } else {
        '\n'
    };
    let directory: &Path = call.directory.as_ref()?;
    let mut pending: Vec<_> = get_file_operands(&options)
        .iter()
        .rev()
        .map(|file| (*file).to_owned())
        .collect();
    if pending.is_empty() {
        pending.push(String::new());
    }
    let mut output = String::new();
    while let Some(name) = pending.pop()
        && budget.try_consume(AnalysisLimit::Paths, 1)
    {
        let path = directory.join(&name);
        if path.is_dir() && (is_ripgrep || options.has_any(&["-r", "-R"])) {
            let is_searched = |(entry, kind): &(String, PathKind)| {
                let is_hidden =
                    overlay::is_skipped_directory(entry) || (is_ripgrep && entry.starts_with('.'));
                let is_included =
                    included.is_empty() || included.iter().any(|pattern| pattern.is_match(entry));
                !is_hidden
                    && !excluded.iter().any(|pattern| pattern.is_match(entry))
                    && (*kind == PathKind::Directory || (*kind == PathKind::File && is_included))
            };
            let entries = overlay::list_directory(&path, budget)
                .into_iter()
                .rev()
                .filter(is_searched);
            pending.extend(entries.map(|(entry, _)| join_path(&name, &entry)));
        } else if let Some(text) = content::read_text_file(&path, budget)
            && regex.is_match(text.as_bytes())
        {
            output.extend(name.chars().chain([terminator]));
        }
    }
    Some(output)
}
