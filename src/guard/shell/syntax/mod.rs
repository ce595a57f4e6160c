//! Bash syntax, reduced to what determines which programs run and with which arguments. Only this
//! module depends on the parser.

mod lower;
mod tolerant;

use std::rc::Rc;

use shuck_parser::parser::Parser;
use shuck_parser::{ShellDialect, ShellProfile};

pub(super) use tolerant::split_statements;

use super::limits::{AnalysisBudget, AnalysisLimit, MAX_NESTING};

pub(super) enum SyntaxNode {
    Simple(Vec<VariableAssignment>, Vec<Word>),
    Redirected(Box<SyntaxNode>, Vec<Redirect>),
    Sequence(Vec<SyntaxNode>),
    /// A command, followed by commands that each run only if the current status equals their flag.
    AndOr(Box<SyntaxNode>, Vec<(bool, SyntaxNode)>),
    Pipeline(Vec<SyntaxNode>),
    Subshell(Box<SyntaxNode>),
    /// A command that ends with `&`, or a coprocess.
    Background(Box<SyntaxNode>),
    Not(Box<SyntaxNode>),
    /// The conditions with their branches, and the `else` branch.
    If(Vec<(SyntaxNode, SyntaxNode)>, Box<SyntaxNode>),
    For(String, Vec<Word>, Box<SyntaxNode>),
    While(Box<SyntaxNode>, Box<SyntaxNode>),
    Case(Word, Vec<(Vec<Word>, SyntaxNode)>),
    Function(String, Rc<SyntaxNode>),
    /// `[[ word == pattern ]]`
    Matches(Word, Word),
    /// A test with an unknown result. Its words may still run commands.
    UnknownTest(Vec<Word>),
}

pub(super) struct VariableAssignment {
    pub name: String,
    pub value: AssignedValue,
    pub is_append: bool,
}

pub(super) enum AssignedValue {
    Scalar(Word),
    Array(Vec<Word>),
}

pub(super) enum Redirect {
    Read(Word),
    /// A heredoc or here-string.
    Text(Word),
    Write {
        target: Word,
        is_append: bool,
        /// The redirected descriptor is standard output.
        is_stdout: bool,
    },
    /// A redirect that writes no file. Its word may still run commands.
    Other(Word),
}

pub(super) type Word = Vec<WordPart>;

pub(super) enum WordPart {
    /// Unquoted text, which is subject to brace, tilde and wildcard expansion.
    Unquoted(String),
    Quoted(String),
    Expansion {
        source: ExpansionSource,
        is_quoted: bool,
    },
}

pub(super) enum ExpansionSource {
    Variable(String, ParameterOperation),
    /// `$(…)`
    CommandSubstitution(SyntaxNode),
    /// `<(…)` or `>(…)`
    ProcessSubstitution(SyntaxNode),
    Unknown,
    /// An unknown value whose expansion may run commands that are not analyzed.
    Opaque,
}

pub(super) enum ParameterOperation {
    Element(usize),
    AllElements,
    UseDefault(Word),
    Trim {
        pattern: Word,
        is_suffix: bool,
        is_longest: bool,
    },
    Replace {
        pattern: Word,
        replacement: Word,
        is_global: bool,
    },
}

/// A parsed command.
pub(super) struct ParsedScript {
    pub body: SyntaxNode,
    /// `false` after a syntax error. `body` then has only the lines before the error, which the
    /// shell still runs.
    pub is_complete: bool,
}

/// Parses `text`. Returns `None` if it exceeds a limit.
pub(super) fn parse_script(text: &str, budget: &AnalysisBudget) -> Option<ParsedScript> {
    /// The minimum cost of running the parser, in bytes.
    const MIN_PARSE_COST: usize = 64;
    if !budget.try_consume(AnalysisLimit::Length, text.len().max(MIN_PARSE_COST)) {
        return None;
    }
    if let Some(body) = parse_literal_command(text) {
        return Some(ParsedScript {
            body,
            is_complete: true,
        });
    }
    if get_bracket_depth(text) > 2 * MAX_NESTING {
        budget.record_exceeded_limit(AnalysisLimit::Nesting);
        return None;
    }
    if !budget.try_consume(AnalysisLimit::Brackets, count_brackets(text)) {
        return None;
    }
    let profile = ShellProfile::native(ShellDialect::Bash);
    let fuel = 2 * AnalysisLimit::Steps.get_maximum();
    let parsed = Parser::with_limits_and_profile(text, MAX_NESTING, fuel, profile).parse();
    let error_offsets = parsed
        .diagnostics
        .iter()
        .map(|diagnostic| diagnostic.span.start.offset());
    let valid_length = error_offsets.min().unwrap_or(text.len());
    Some(ParsedScript {
        body: lower::lower_script(text, &parsed.file.body, valid_length),
        is_complete: parsed.is_ok(),
    })
}

/// Parses a command of literal words, such as `cargo test -q`, without paging in the parser's code.
fn parse_literal_command(text: &str) -> Option<SyntaxNode> {
    let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || b" -_./:,@".contains(&byte);
    let words = text.split_ascii_whitespace();
    let is_keyword = |word| matches!(word, "time" | "coproc");
    if !text.bytes().all(is_literal) || words.clone().next().is_some_and(is_keyword) {
        return None;
    }
    let words = words.take(AnalysisLimit::Words.get_maximum() + 1);
    let words = words.map(|word| vec![WordPart::Unquoted(word.to_owned())]);
    Some(SyntaxNode::Simple(Vec::new(), words.collect()))
}

/// Returns the number of command substitutions plus the maximum number of opening brackets on one
/// line. The parser's time is quadratic in each.
fn count_brackets(text: &str) -> usize {
    let count_in_line = |line: &str| line.bytes().filter(|byte| b"({<".contains(byte)).count();
    text.matches("$(").count() + text.lines().map(count_in_line).max().unwrap_or(0)
}

/// Returns the maximum nesting depth of brackets. Quoted brackets count too, so the caller doubles
/// the limit.
fn get_bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
