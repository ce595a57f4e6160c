//! Simulates common sed scripts. The resulting text distinguishes checking a checkbox in the phase
//! file from removing a lock, and shows which files a bulk substitution changes.

mod script;

use std::ops::ControlFlow;
use std::rc::Rc;

use regex::bytes::Captures;

use super::read_input;
use crate::guard::shell::limits::{AnalysisBudget, AnalysisLimit};
use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::pattern::{self, RegexSyntax};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, UNKNOWN};
use script::{LazyRegex, SedAction, SedAddress, SedCommand, parse_script};

pub(super) fn simulate_sed(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    // BSD's `-i` takes the suffix as a separate argument.
    let is_suffix = |arg: &str| arg.is_empty() || (arg.starts_with('.') && !arg.contains('/'));
    let bsd_option_index = call
        .args
        .windows(2)
        .position(|pair| pair[0].starts_with('-') && pair[0].ends_with('i') && is_suffix(&pair[1]));
    let mut args = call.args.clone();
    if let Some(index) = bsd_option_index {
        let suffix = args.remove(index + 1);
        args[index].push_str(&suffix);
    }
    let options = ParsedOptions::parse(&args, &["-e", "--expression", "-f", "--file", "-l", "-i?"]);
    let (script, files) = match (
        options.get_values(&["-e", "--expression"]),
        &options.operands[..],
    ) {
        (scripts, [script, files @ ..])
            if scripts.is_empty() && !options.has_any(&["-f", "--file"]) =>
        {
            ((*script).to_owned(), files)
        }
        (scripts, files) => (scripts.join("\n"), files),
    };
    let is_supported = !options.has_any(&["-f", "--file", "-z", "--null-data", "-s"]);
    let commands = if is_supported {
        parse_script(&script)
    } else {
        None
    };
    if commands.is_none() {
        shell.mark_possible_write();
    }
    for command in commands.iter().flatten() {
        if let SedAction::WriteTo(file) = &command.action {
            shell.overwrite_file(file);
        }
    }
    let syntax = if options.has_any(&["-E", "-r", "--regexp-extended"]) {
        RegexSyntax::Extended
    } else {
        RegexSyntax::Basic
    };
    let editor = StreamEditor::new(
        shell,
        commands,
        syntax,
        options.has_any(&["-n", "--quiet", "--silent"]),
    );
    if !options.has_any(&["-i", "--in-place"]) {
        return SimulatedOutcome::from_output(editor.edit_content(read_input(shell, files)));
    }
    editor.edit_in_place(shell, files, options.get_value(&["-i", "--in-place"]));
    SimulatedOutcome::from_status(None)
}

/// Simulates `perl -pi -e SCRIPT FILES`. The result is known if `script` consists of substitutions.
pub(super) fn simulate_perl_in_place(
    shell: &mut ShellSimulator,
    script: &str,
    files: &[&str],
    suffix: Option<&str>,
) {
    let is_unaddressed_substitution = |command: &SedCommand| {
        matches!(
            (&command.start_address, &command.action),
            (None, SedAction::Substitute { .. })
        )
    };
    let commands = parse_script(script).filter(|commands| {
        !commands.is_empty() && commands.iter().all(is_unaddressed_substitution)
    });
    StreamEditor::new(shell, commands, RegexSyntax::Perl, false)
        .edit_in_place(shell, files, suffix);
}

pub(super) fn is_substitution(script: &str) -> bool {
    script.starts_with('s') && parse_script(script).is_some()
}

/// Returns `text` after applying the Perl substitution `script`.
pub(super) fn apply_substitution(
    shell: &ShellSimulator,
    script: &str,
    text: &str,
) -> Option<String> {
    let editor = StreamEditor::new(shell, parse_script(script), RegexSyntax::Perl, false);
    Some(
        editor
            .edit_content(LazyContent::from_text(text))
            .get_exact_text()?
            .to_owned(),
    )
}

/// The state of sed while it processes one input line.
struct LineCycle {
    line: String,
    /// The one-based number of the line.
    number: usize,
    is_last: bool,
    /// The text that `a` commands print after the line.
    appended: String,
    should_print: bool,
    should_quit: bool,
}

#[derive(Clone)]
struct StreamEditor {
    /// `None` for a script that is not simulated.
    commands: Option<Rc<[SedCommand]>>,
    syntax: RegexSyntax,
    is_quiet: bool,
    budget: Rc<AnalysisBudget>,
}

impl StreamEditor {
    fn new(
        shell: &ShellSimulator,
        commands: Option<Vec<SedCommand>>,
        syntax: RegexSyntax,
        is_quiet: bool,
    ) -> Self {
        Self {
            commands: commands.map(Rc::from),
            syntax,
            is_quiet,
            budget: Rc::clone(&shell.budget),
        }
    }

    fn edit_content(&self, content: LazyContent) -> LazyContent {
        let editor = self.clone();
        LazyContent::derive_from(&self.budget, vec![content], move |texts| {
            editor.run_commands(texts[0])
        })
    }

    fn edit_in_place(&self, shell: &mut ShellSimulator, files: &[&str], suffix: Option<&str>) {
        shell.mark_listed_write();
        for file in files {
            if pattern::has_wildcard(file)
                && !shell.resolve_path(file).is_some_and(|path| path.exists())
            {
                continue;
            }
            let old_content = shell.read_file(file);
            if let Some(suffix) = suffix {
                shell.write_file(&format!("{file}{suffix}"), old_content.clone());
            }
            let new_content = self.edit_content(old_content);
            shell.write_file(file, new_content);
        }
    }

    fn run_commands(&self, text: &str) -> Option<String> {
        /// The cost of applying one command to one line, in bytes.
        const COMMAND_COST: usize = 32;
        let commands = self.commands.as_deref()?;
        let budget = &self.budget;
        let mut output = String::new();
        let is_initially_in_range =
            |command: &SedCommand| matches!(command.start_address, Some(SedAddress::Line(0)));
        let mut in_range: Vec<_> = commands.iter().map(is_initially_in_range).collect();
        let line_count = text.split_terminator('\n').count();
        for (index, line) in text.split_terminator('\n').enumerate() {
            let mut cycle = LineCycle {
                line: line.to_owned(),
                number: index + 1,
                is_last: index + 1 == line_count,
                appended: String::new(),
                should_print: !self.is_quiet,
                should_quit: false,
            };
            for (command, in_range) in commands.iter().zip(&mut in_range) {
                if !budget.try_consume(AnalysisLimit::Text, COMMAND_COST + cycle.line.len()) {
                    return None;
                }
                if !self.select_line(command, &cycle, in_range)? {
                    continue;
                }
                let flow =
                    self.apply_action(&command.action, *in_range, &mut cycle, &mut output)?;
                if flow.is_break() {
                    break;
                }
            }
            let previous_length = output.len();
            if cycle.should_print {
                output.extend([&cycle.line, "\n"]);
            }
            output.push_str(&cycle.appended);
            if cycle.should_quit {
                return Some(output);
            }
            if !budget.try_consume(AnalysisLimit::Text, output.len() - previous_length) {
                return None;
            }
        }
        if !text.ends_with('\n') {
            output.pop();
        }
        Some(output)
    }

    /// Returns `true` if `command` applies to the line of `cycle`, and sets `in_range` to whether
    /// its address range continues on the next line.
    fn select_line(
        &self,
        command: &SedCommand,
        cycle: &LineCycle,
        in_range: &mut bool,
    ) -> Option<bool> {
        let matches_address = |address: &SedAddress| {
            Some(match address {
                SedAddress::Line(number) => cycle.number == *number,
                SedAddress::Last => cycle.is_last,
                SedAddress::Matching(expression) => self.is_match(expression, &cycle.line)?,
            })
        };
        let is_selected = match &command.start_address {
            Some(address) if !*in_range => matches_address(address)?,
            _ => true,
        };
        *in_range = match &command.end_address {
            Some(SedAddress::Line(last)) => is_selected && cycle.number < *last,
            Some(last) => is_selected && !(*in_range && matches_address(last)?),
            None => false,
        };
        Some(is_selected != command.is_negated)
    }

    /// Applies `action` to the line of `cycle`. Returns `Break` if that ends the cycle.
    fn apply_action(
        &self,
        action: &SedAction,
        in_range: bool,
        cycle: &mut LineCycle,
        output: &mut String,
    ) -> Option<ControlFlow<()>> {
        match action {
            SedAction::Substitute {
                pattern,
                replacement,
                is_global,
                should_print,
            } => {
                let is_printed = *should_print && self.is_match(pattern, &cycle.line)?;
                cycle.line = self.replace_matches(pattern, &cycle.line, replacement, *is_global)?;
                if is_printed {
                    output.extend([&cycle.line, "\n"]);
                }
            }
            SedAction::Print => output.extend([&cycle.line, "\n"]),
            SedAction::Append(text) => cycle.appended.extend([text, "\n"]),
            SedAction::Insert(text) => output.extend([text, "\n"]),
            SedAction::Change(text) if !in_range => {
                output.extend([text, "\n"]);
                cycle.should_print = false;
                return Some(ControlFlow::Break(()));
            }
            SedAction::Delete | SedAction::Change(_) => {
                cycle.should_print = false;
                return Some(ControlFlow::Break(()));
            }
            SedAction::Quit => {
                cycle.should_quit = true;
                return Some(ControlFlow::Break(()));
            }
            SedAction::WriteTo(_) => {}
        }
        Some(ControlFlow::Continue(()))
    }

    fn is_match(&self, expression: &LazyRegex, line: &str) -> Option<bool> {
        let regex = expression.get_regex(self.syntax, &self.budget)?;
        Some(regex.is_match(line.as_bytes()))
    }

    fn replace_matches(
        &self,
        expression: &LazyRegex,
        line: &str,
        replacement: &str,
        is_global: bool,
    ) -> Option<String> {
        let is_perl = self.syntax == RegexSyntax::Perl;
        let budget = &self.budget;
        let regex = expression.get_regex(self.syntax, budget)?;
        let expand = |captures: &Captures| {
            let get_group = |digit: char| {
                let group = digit
                    .to_digit(10)
                    .and_then(|index| captures.get(index as usize));
                group.map_or(Default::default(), |capture| {
                    String::from_utf8_lossy(capture.as_bytes())
                })
            };
            let mut text = String::new();
            let mut chars = replacement.chars();
            while let Some(character) = chars.next()
                && budget.try_consume(AnalysisLimit::Text, captures[0].len() + 1)
            {
                match character {
                    '&' if !is_perl => text.push_str(&get_group('0')),
                    '$' | '\\' if is_perl || character == '\\' => match chars.next() {
                        Some(digit @ '0'..='9') => text.push_str(&get_group(digit)),
                        Some('n') if character == '\\' => text.push('\n'),
                        Some('t') if character == '\\' => text.push('\t'),
                        Some(other) if character == '\\' && !other.is_alphabetic() => {
                            text.push(other)
                        }
                        _ => text.push(UNKNOWN),
                    },
                    other => text.push(other),
                }
            }
            text
        };
        let replaced = regex.replacen(line.as_bytes(), usize::from(!is_global), expand);
        let text = String::from_utf8(replaced.into_owned()).ok()?;
        budget.try_consume(AnalysisLimit::Text, 1).then_some(text)
    }
}
