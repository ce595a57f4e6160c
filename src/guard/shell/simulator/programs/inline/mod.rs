//! Detects simple writes in inline Python, JavaScript, Ruby, Perl and PHP. Paths are tracked
//! through literals, variables and common join operations. Each call that changes a file is mapped
//! to the equivalent shell program.

mod calls;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

use super::join_path;
use crate::guard::shell::UNKNOWN;
use crate::guard::shell::limits::{AnalysisLimit, MAX_NESTING};
use crate::guard::shell::simulator::ShellSimulator;
use tokens::InlineToken::{self, Name, Punctuation, Template, Text};

/// The conventional names of the modules whose functions take a path as the first argument.
const MODULES: &[&str] = &[
    "os",
    "shutil",
    "io",
    "codecs",
    "path",
    "posixpath",
    "pathlib",
    "glob",
    "subprocess",
    "fs",
    "fsp",
    "promises",
    "File",
    "FileUtils",
    "Dir",
    "IO",
    "Bun",
    "Deno",
    "fileinput",
    "process",
    "child_process",
    "sys",
];

/// The possible string values of an expression. A list, or a loop variable over a list, has
/// several.
type PossibleValues = Vec<String>;

struct InlineInterpreter<'a, 'b> {
    shell: &'a mut ShellSimulator<'b>,
    language: &'a str,
    tokens: &'a [InlineToken<'a>],
    variables: BTreeMap<&'a str, PossibleValues>,
    /// The variables that `require` has bound to modules.
    modules: BTreeSet<&'a str>,
    args: &'a [String],
    /// The code contains a condition, so a loop may skip any of its values.
    has_conditions: bool,
}

/// The expression before the dot in a call.
enum CallReceiver<'a> {
    Absent,
    Module(&'a str),
    Object(PossibleValues),
}

pub(super) fn run_inline_code(
    shell: &mut ShellSimulator,
    language: &str,
    code: &str,
    args: &[String],
) {
    if !shell.budget.try_consume(AnalysisLimit::Length, code.len()) {
        return;
    }
    let is_javascript = matches!(language, "node" | "nodejs" | "bun" | "tsx");
    let tokens = tokens::tokenize_code(code, is_javascript);
    let mut interpreter = InlineInterpreter {
        shell,
        language,
        tokens: &tokens,
        variables: BTreeMap::new(),
        modules: BTreeSet::new(),
        args,
        has_conditions: tokens.contains(&Name("if")),
    };
    while !interpreter.tokens.is_empty() {
        interpreter.evaluate_statement();
    }
}

impl<'a> InlineInterpreter<'a, '_> {
    fn evaluate_statement(&mut self) {
        match self.tokens {
            [Name(name), Punctuation('='), Name("require"), ..] => {
                self.modules.insert(name);
                self.skip_tokens(2);
            }
            // Any other binding or mutation makes the variable unknown.
            [Name("def" | "function" | "lambda"), ..]
            | [Name("for"), Name(_), Punctuation(','), ..]
            | [Name(_), Punctuation(','), Name(_), Punctuation('='), ..] => {
                self.invalidate_bound_names()
            }
            [Name(name), Punctuation('+' | '/'), Punctuation('='), ..]
            | [
                Name(name),
                Punctuation('.'),
                Name("remove" | "pop" | "clear" | "shift" | "splice"),
                ..,
            ] if self.variables.contains_key(name) => {
                self.variables.remove(name);
            }
            [Name(name), Punctuation('='), next, ..] if !matches!(next, Punctuation('=' | '>')) => {
                self.evaluate_assignment(name, 2);
            }
            [Name("for"), Name(name), Name("in"), ..] => self.bind_loop_variable(name, 3),
            [Name("const" | "let" | "var"), Name(name), Name("of"), ..] => {
                self.bind_loop_variable(name, 3)
            }
            // Perl and Ruby allow calls without parentheses.
            [
                Name(name @ ("unlink" | "rename" | "open" | "system")),
                Text(_) | Name(_),
                ..,
            ] => {
                self.skip_tokens(1);
                let args = self.evaluate_list(0);
                self.evaluate_call(CallReceiver::Absent, name, &args);
            }
            _ => {
                let previous_token_count = self.tokens.len();
                self.evaluate_expression(0);
                self.skip_tokens(usize::from(self.tokens.len() == previous_token_count));
            }
        }
    }

    fn evaluate_assignment(&mut self, name: &'a str, skip_count: usize) {
        self.skip_tokens(skip_count);
        let value = self.evaluate_expression(0);
        // `a if b else c` and `a ? b : c` may have either value.
        let is_complete = !matches!(
            self.tokens.first(),
            Some(Name("if" | "or") | Punctuation('?' | '|' | '%'))
        );
        self.variables.insert(
            name,
            if is_complete {
                value
            } else {
                create_unknown_value()
            },
        );
    }

    fn invalidate_bound_names(&mut self) {
        while let Some(token @ (Name(_) | Punctuation(',' | '('))) = self.tokens.first()
            && *token != Name("in")
        {
            if let Name(name) = token {
                self.variables.remove(name);
            }
            self.skip_tokens(1);
        }
    }

    fn bind_loop_variable(&mut self, name: &'a str, skip_count: usize) {
        self.evaluate_assignment(name, skip_count);
        if self.has_conditions {
            self.variables.remove(name);
        }
    }

    fn evaluate_expression(&mut self, depth: usize) -> PossibleValues {
        if depth > MAX_NESTING {
            return create_unknown_value();
        }
        let mut value = self.evaluate_term(depth);
        while let Some(Punctuation(operator @ ('+' | '/'))) = self.tokens.first() {
            self.skip_tokens(1);
            let right = self.evaluate_term(depth);
            value = self.combine_values(&value, &right, *operator == '/');
        }
        value
    }

    /// Evaluates a literal or a name, with the calls and attributes that follow it.
    fn evaluate_term(&mut self, depth: usize) -> PossibleValues {
        let mut receiver = match self.tokens {
            [Text(text), ..] => self.consume_as_value(1, vec![text.clone()]),
            [Template(text), ..] => self.consume_as_value(1, self.interpolate_template(text)),
            [Punctuation(open @ ('(' | '[')), ..] => {
                let items = self.evaluate_bracketed_list(depth, *open);
                CallReceiver::Object(items.into_iter().flat_map(|(_, value)| value).collect())
            }
            [Name(name), Punctuation('('), ..] => {
                self.evaluate_member(CallReceiver::Absent, name, depth)
            }
            [Name(name), ..] if let Some(value) = self.variables.get(name) => {
                self.consume_as_value(1, value.clone())
            }
            [Name(name), ..] if MODULES.contains(name) || self.modules.contains(name) => {
                self.skip_tokens(1);
                CallReceiver::Module(name)
            }
            [Name(_), ..] => self.consume_as_value(1, create_unknown_value()),
            _ => return create_unknown_value(),
        };
        while let [Punctuation('.'), Name(name), ..] = self.tokens {
            self.skip_tokens(1);
            receiver = self.evaluate_member(receiver, name, depth);
        }
        match receiver {
            CallReceiver::Object(value) if self.tokens.first() != Some(&Punctuation('[')) => value,
            _ => create_unknown_value(),
        }
    }

    /// Evaluates the attribute or call `name`, which is the next token.
    fn evaluate_member(
        &mut self,
        receiver: CallReceiver<'a>,
        name: &'a str,
        depth: usize,
    ) -> CallReceiver<'a> {
        self.skip_tokens(1);
        match (self.tokens, &receiver) {
            ([Punctuation('('), ..], _) => {
                let args = self.evaluate_bracketed_list(depth, '(');
                match name {
                    "require" | "__import__" | "import" => CallReceiver::Module("fs"),
                    _ => CallReceiver::Object(self.evaluate_call(receiver, name, &args)),
                }
            }
            ([Punctuation('['), Name(index), Punctuation(']'), ..], CallReceiver::Module(_))
                if name == "argv" =>
            {
                let arg = index
                    .parse()
                    .ok()
                    .and_then(|position: usize| self.args.get(position.checked_sub(1)?));
                self.consume_as_value(
                    3,
                    arg.map_or_else(create_unknown_value, |arg| vec![arg.clone()]),
                )
            }
            (_, CallReceiver::Module(_)) if MODULES.contains(&name) => CallReceiver::Module(name),
            _ => CallReceiver::Object(create_unknown_value()),
        }
    }

    fn evaluate_bracketed_list(
        &mut self,
        depth: usize,
        open: char,
    ) -> Vec<(&'a str, PossibleValues)> {
        self.skip_tokens(1);
        let items = self.evaluate_list(depth + 1);
        let close = if open == '(' { ')' } else { ']' };
        self.skip_tokens(usize::from(
            self.tokens.first() == Some(&Punctuation(close)),
        ));
        items
    }

    /// Evaluates the items up to a closing bracket or the end of the statement. Returns each with
    /// its keyword, which may be empty.
    fn evaluate_list(&mut self, depth: usize) -> Vec<(&'a str, PossibleValues)> {
        let mut items = Vec::new();
        while !matches!(
            self.tokens.first(),
            None | Some(Punctuation(')' | ']' | ';'))
        ) {
            let keyword = match self.tokens {
                [Name(keyword), Punctuation('=' | ':'), ..] => *keyword,
                _ => "",
            };
            self.skip_tokens(if keyword.is_empty() { 0 } else { 2 });
            let mut value = self.evaluate_expression(depth);
            while !matches!(
                self.tokens.first(),
                None | Some(Punctuation(',' | ')' | ']' | ';'))
            ) {
                let previous_token_count = self.tokens.len();
                self.evaluate_expression(depth);
                self.skip_tokens(usize::from(self.tokens.len() == previous_token_count));
                value = create_unknown_value();
            }
            self.skip_tokens(usize::from(self.tokens.first() == Some(&Punctuation(','))));
            items.push((keyword, value));
        }
        items
    }

    /// Returns the possible values of `template`, whose expressions are simple variables.
    fn interpolate_template(&self, template: &str) -> PossibleValues {
        let mut parts = template.split('{');
        let start = vec![parts.next().unwrap_or_default().to_owned()];
        parts.fold(start, |value, part| {
            let (name, after) = part.split_once('}').unwrap_or(("", part));
            let interpolated = self.combine_values(
                &value,
                self.variables.get(name).unwrap_or(&create_unknown_value()),
                false,
            );
            self.combine_values(&interpolated, &[after.to_owned()], false)
        })
    }

    /// Joins each value of `left` with each value of `right`, as paths if `as_path` is set.
    fn combine_values(&self, left: &[String], right: &[String], as_path: bool) -> PossibleValues {
        let pairs = left
            .iter()
            .flat_map(|prefix| right.iter().map(move |suffix| (prefix, suffix)));
        let try_consume_budget = |(prefix, suffix): &(&String, &String)| {
            self.shell
                .budget
                .try_consume(AnalysisLimit::Text, 64 + prefix.len() + suffix.len())
        };
        let join = |(prefix, suffix): (&String, &String)| {
            if as_path {
                join_path(prefix, suffix)
            } else {
                format!("{prefix}{suffix}")
            }
        };
        pairs.take_while(try_consume_budget).map(join).collect()
    }

    fn consume_as_value(&mut self, token_count: usize, value: PossibleValues) -> CallReceiver<'a> {
        self.skip_tokens(token_count);
        let size = value.iter().map(|text| 64 + text.len()).sum();
        if !self.shell.budget.try_consume(AnalysisLimit::Text, size) {
            self.tokens = &[];
        }
        CallReceiver::Object(value)
    }

    fn skip_tokens(&mut self, count: usize) {
        self.tokens = self.tokens.get(count..).unwrap_or_default();
    }
}

fn create_unknown_value() -> PossibleValues {
    vec![UNKNOWN.into()]
}
