//! Shell wildcards and POSIX regular expressions, translated for the crates that match them.

use regex::bytes::{Regex, RegexBuilder};

use super::UNKNOWN;
use super::limits::{AnalysisBudget, AnalysisLimit};
use crate::util::glob::ShellGlob;

/// The maximum length of a pattern. Compile time is proportional to the length.
const MAX_BYTES: usize = 1024;
/// The cost of compiling one pattern, in steps.
const COMPILE_COST: usize = 25;

/// Parses the wildcard `pattern`. Returns `None` if it is too long, partly unknown or invalid, or
/// if compiling it exceeds `budget`.
pub(super) fn parse_wildcard(pattern: &str, budget: &AnalysisBudget) -> Option<ShellGlob> {
    if pattern.len() > MAX_BYTES || pattern.contains(UNKNOWN) {
        return None;
    }
    let glob = ShellGlob::parse(pattern)?;
    if glob.needs_compilation() && !budget.try_consume(AnalysisLimit::Steps, COMPILE_COST) {
        return None;
    }
    Some(glob)
}

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
        || text
            .split_once('[')
            .is_some_and(|halves| halves.1.contains(']'))
}

/// Appends `text` to a wildcard pattern, so that it matches only itself.
pub(super) fn push_literal(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if matches!(character, '*' | '?' | '[' | '\\') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

/// The kinds of regular expression that grep, sed and perl take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RegexSyntax {
    Fixed,
    Basic,
    Extended,
    Perl,
}

/// Compiles `expression`. Returns `None` if it needs a feature that the regex crate lacks, such as
/// a back-reference.
pub(super) fn compile_regex(
    expression: &str,
    syntax: RegexSyntax,
    ignore_case: bool,
    budget: &AnalysisBudget,
) -> Option<Regex> {
    let is_supported = expression.len() <= MAX_BYTES && !expression.contains(UNKNOWN);
    if !is_supported || !budget.try_consume(AnalysisLimit::Steps, COMPILE_COST) {
        return None;
    }
    let translated = match syntax {
        RegexSyntax::Fixed => regex::escape(expression),
        RegexSyntax::Perl => expression.to_owned(),
        RegexSyntax::Basic | RegexSyntax::Extended => {
            translate_posix_regex(expression, syntax == RegexSyntax::Basic)?
        }
    };
    let mut builder = RegexBuilder::new(&translated);
    builder.unicode(false).case_insensitive(ignore_case);
    builder.multi_line(true).size_limit(1 << 16).build().ok()
}

fn translate_posix_regex(expression: &str, is_basic: bool) -> Option<String> {
    let has_inverted_escape =
        |character| is_basic && matches!(character, '(' | ')' | '{' | '}' | '|' | '+' | '?');
    let mut translated = String::new();
    let mut chars = expression.chars();
    while let Some(character) = chars.next() {
        match character {
            '\\' => match chars.next()? {
                'd' | 'D' => return None,
                operator if has_inverted_escape(operator) => translated.push(operator),
                other => translated.extend(['\\', other]),
            },
            '[' => chars = translate_bracket_expression(chars.as_str(), &mut translated)?.chars(),
            literal if has_inverted_escape(literal) => translated.extend(['\\', literal]),
            other => translated.push(other),
        }
    }
    Some(translated)
}

/// Translates the bracket expression whose body starts `rest`, and returns the text after it.
fn translate_bracket_expression<'a>(mut rest: &'a str, translated: &mut String) -> Option<&'a str> {
    translated.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        translated.push('^');
        rest = after;
    }
    let start = translated.len();
    loop {
        let character = rest.chars().next()?;
        let length = if rest.starts_with("[:") {
            rest.find(":]")? + 2
        } else {
            character.len_utf8()
        };
        let (item, after) = rest.split_at(length);
        let is_closing_bracket = character == ']' && translated.len() > start;
        let is_escape = character == '\\' && after.starts_with(['t', 'n']);
        if !is_closing_bracket && !is_escape && matches!(item, "[" | "]" | "\\" | "&" | "~") {
            translated.push('\\');
        }
        translated.push_str(item);
        rest = after;
        if is_closing_bracket {
            return Some(rest);
        }
    }
}
