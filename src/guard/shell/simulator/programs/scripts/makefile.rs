//! The explicit rules of a Makefile or a justfile. Conditionals are not evaluated, and every
//! target counts as out of date.

use std::collections::{BTreeMap, BTreeSet};

use super::{read_script, run_as_script, run_line};
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, UNKNOWN};

const VALUE_OPTIONS: &[&str] = &[
    "-C",
    "--directory",
    "-f",
    "--file",
    "--justfile",
    "-I",
    "-o",
    "-W",
    "-j?",
];
/// With these options, no recipe runs.
const DRY_RUN_OPTIONS: &[&str] = &[
    "-n",
    "--dry-run",
    "--just-print",
    "-q",
    "--question",
    "--list",
    "--summary",
    "--show",
];
const CONDITIONALS: &[&str] = &["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];
/// The maximum depth of variable references and of `include` directives.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
struct Makefile {
    is_justfile: bool,
    variables: BTreeMap<String, String>,
    /// The `NAME=value` arguments, which take precedence over `variables`.
    overrides: BTreeMap<String, String>,
    rules: Vec<MakeRule>,
}

struct MakeRule {
    targets: Vec<String>,
    prerequisites: String,
    recipe: Vec<String>,
}

/// Runs the recipes of the targets that `call` names. Returns `None` if no file can be read.
pub(super) fn run_targets(
    shell: &mut ShellSimulator,
    call: &Invocation,
) -> Option<SimulatedOutcome> {
    let options = ParsedOptions::parse(&call.args, VALUE_OPTIONS);
    if options.has_any(DRY_RUN_OPTIONS) {
        return None;
    }
    let mut makefile = Makefile {
        is_justfile: call.program == "just",
        ..Makefile::default()
    };
    let mut targets = Vec::new();
    for operand in &options.operands {
        if let Some((name, value)) = operand.split_once('=') {
            makefile.overrides.insert(name.into(), value.into());
        } else if operand.parse::<usize>().is_err() {
            targets.push((*operand).to_owned());
        }
    }
    let file_names = match options.get_value(&["-f", "--file", "--justfile"]) {
        Some(name) => vec![name],
        None if makefile.is_justfile => vec!["justfile", "Justfile", ".justfile"],
        None => vec!["Makefile", "makefile", "GNUmakefile"],
    };
    let script_name = format!("{} {}", call.program, call.args.join(" "));
    let outcome = shell.run_in_subshell(|shell| {
        for directory in options.get_values(&["-C", "--directory"]) {
            shell.change_directory(directory);
        }
        if let Some(text) = file_names.iter().find_map(|name| read_script(shell, name)) {
            makefile.parse_text(shell, &text, 0);
        }
        if targets.is_empty() {
            targets.extend(makefile.get_default_target());
        }
        run_as_script(shell, script_name.trim_end(), |shell| {
            let mut visited = BTreeSet::new();
            for target in &targets {
                makefile.run_target(shell, target, &mut visited);
            }
            SimulatedOutcome::default()
        })
    });
    // Implicit rules write files too.
    shell.record_unknown_write(&call.program);
    Some(outcome)
}

impl Makefile {
    fn parse_text(&mut self, shell: &ShellSimulator, text: &str, depth: usize) {
        for line in text.replace("\\\n", " ").lines() {
            if line.starts_with('\t') || self.is_justfile && line.starts_with(' ') {
                if let Some(rule) = self.rules.last_mut() {
                    rule.recipe.push(line.trim().to_owned());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (first_word, remainder) = line.split_once(' ').unwrap_or((line, ""));
            if matches!(first_word, "include" | "-include" | "sinclude") && depth < MAX_DEPTH {
                for name in self
                    .expand_variables(shell, remainder, "", 0)
                    .split_whitespace()
                {
                    let included = read_script(shell, name).unwrap_or_default();
                    self.parse_text(shell, &included, depth + 1);
                }
            } else if !CONDITIONALS.contains(&first_word) {
                self.parse_definition(shell, line);
            }
        }
    }

    /// Parses `line` as a variable assignment or as the first line of a rule.
    fn parse_definition(&mut self, shell: &ShellSimulator, line: &str) {
        if let Some((left, value)) = line.split_once('=')
            && let name = left.trim_end_matches([':', '?', '+', ' ', '\t'])
            && !name.contains(':')
            && (!self.is_justfile || left.ends_with(':'))
        {
            let name = name.trim_prefix("export ").trim();
            self.variables.insert(name.into(), value.trim().into());
        } else if let Some((left, right)) = line.split_once(':') {
            let (prerequisites, command) = right.split_once(';').unwrap_or((right, ""));
            let names = self.expand_variables(shell, left.trim_prefix("@"), "", 0);
            let mut targets: Vec<_> = names.split_whitespace().map(str::to_owned).collect();
            if self.is_justfile {
                // The other words are parameters.
                targets.truncate(1);
            }
            self.rules.push(MakeRule {
                targets,
                prerequisites: prerequisites.trim_prefix(":").to_owned(),
                recipe: vec![command.to_owned()],
            });
        }
    }

    fn get_default_target(&self) -> Option<String> {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        let first = targets.find(|target| !target.starts_with('.') && !target.contains('%'));
        self.variables.get(".DEFAULT_GOAL").or(first).cloned()
    }

    fn run_target(&self, shell: &mut ShellSimulator, target: &str, visited: &mut BTreeSet<String>) {
        if !visited.insert(target.to_owned()) {
            return;
        }
        shell.run_nested(|shell| {
            for rule in &self.rules {
                if !rule.targets.iter().any(|name| name == target) {
                    continue;
                }
                let prerequisites = self.expand_variables(shell, &rule.prerequisites, target, 0);
                for prerequisite in prerequisites.split_whitespace() {
                    self.run_target(shell, prerequisite, visited);
                }
                for line in rule.recipe.iter().filter(|line| !line.is_empty()) {
                    let line = self.expand_variables(shell, line, target, 0);
                    run_line(shell, line.trim_start_matches(['@', '-', '+', ' ']));
                }
            }
            SimulatedOutcome::default()
        });
    }

    /// Substitutes the variable references in `text`. A function call, or a variable that is not
    /// defined, becomes [`UNKNOWN`].
    fn expand_variables(
        &self,
        shell: &ShellSimulator,
        text: &str,
        target: &str,
        depth: usize,
    ) -> String {
        if depth > MAX_DEPTH
            || !shell
                .budget
                .try_consume(AnalysisLimit::Text, 64 + text.len())
        {
            return UNKNOWN.into();
        }
        let marker = if self.is_justfile { "{{" } else { "$" };
        let mut expanded = String::new();
        let mut remaining = text;
        while let Some(index) = remaining.find(marker) {
            expanded.push_str(&remaining[..index]);
            let (name, after) = split_reference(remaining[index..].trim_prefix("$"));
            let value = self.overrides.get(name).or(self.variables.get(name));
            match (name, value) {
                ("$", _) => expanded.push('$'),
                ("@", _) => expanded.push_str(target),
                ("MAKE", _) => expanded.push_str("make"),
                (_, Some(value)) => {
                    expanded += &self.expand_variables(shell, value, target, depth + 1)
                }
                (_, None) => expanded.push(UNKNOWN),
            }
            remaining = after;
        }
        expanded + remaining
    }
}

/// Splits `text`, which starts with one character or with a name in brackets, into that name and
/// the text after it.
fn split_reference(text: &str) -> (&str, &str) {
    let mut depth = 0usize;
    for (index, character) in text.char_indices() {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            let (reference, after) = text.split_at(index + character.len_utf8());
            return (reference.trim_matches(['(', ')', '{', '}', ' ']), after);
        }
    }
    ("", "")
}
