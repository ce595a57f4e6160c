//! A parser for the commonly used subset of the sed language.

use std::cell::OnceCell;

use regex::bytes::Regex;

use crate::guard::shell::UNKNOWN;
use crate::guard::shell::limits::AnalysisBudget;
use crate::guard::shell::pattern::{self, RegexSyntax};
use crate::guard::shell::simulator::programs::text::unescape_text;

const MAX_COMMANDS: usize = 64;

pub(super) struct SedCommand {
    pub start_address: Option<SedAddress>,
    pub end_address: Option<SedAddress>,
    pub is_negated: bool,
    pub action: SedAction,
}

pub(super) enum SedAddress {
    Line(usize),
    Last,
    Matching(LazyRegex),
}

pub(super) enum SedAction {
    Substitute {
        pattern: LazyRegex,
        replacement: String,
        is_global: bool,
        should_print: bool,
    },
    Delete,
    Print,
    Quit,
    Append(String),
    Insert(String),
    Change(String),
    WriteTo(String),
}

/// A regular expression that is compiled when it is first used.
pub(super) struct LazyRegex {
    text: String,
    ignore_case: bool,
    compiled: OnceCell<Option<Regex>>,
}

/// Returns the commands of `script`, or `None` if one of them is not supported.
pub(super) fn parse_script(script: &str) -> Option<Vec<SedCommand>> {
    let mut commands = Vec::new();
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches([';', ' ', '\t', '\n']);
        if rest.is_empty() || commands.len() > MAX_COMMANDS {
            return (rest.is_empty() && !script.contains(UNKNOWN)).then_some(commands);
        }
        let start_address = parse_address(&mut rest)?;
        let end_address = if consume_character(&mut rest, ',') {
            Some(parse_address(&mut rest)??)
        } else {
            None
        };
        let is_negated = consume_character(&mut rest, '!');
        let mut action = parse_action(&mut rest)?;
        // An empty expression repeats the previous expression, as in `0,/a/s//b/`.
        if let SedAction::Substitute { pattern, .. } = &mut action
            && pattern.text.is_empty()
            && let (Some(SedAddress::Line(0)), Some(SedAddress::Matching(last)))
            | (Some(SedAddress::Matching(last)), None) = (&start_address, &end_address)
        {
            *pattern = LazyRegex::new(last.text.clone(), last.ignore_case);
        }
        commands.push(SedCommand {
            start_address,
            end_address,
            is_negated,
            action,
        });
    }
}

/// Parses an optional address from `rest`. The outer `None` means that the address is not
/// supported.
fn parse_address(rest: &mut &str) -> Option<Option<SedAddress>> {
    let digit_count = rest.bytes().take_while(u8::is_ascii_digit).count();
    Some(if digit_count > 0 {
        let (number, after) = rest.split_at(digit_count);
        *rest = after;
        Some(SedAddress::Line(number.parse().ok()?))
    } else if consume_character(rest, '$') {
        Some(SedAddress::Last)
    } else if consume_character(rest, '/') {
        Some(SedAddress::Matching(LazyRegex::new(
            take_delimited(rest, '/')?,
            consume_character(rest, 'I'),
        )))
    } else {
        None
    })
}

fn parse_action(rest: &mut &str) -> Option<SedAction> {
    let mut chars = rest.trim_start().chars();
    let letter = chars.next()?;
    *rest = chars.as_str();
    let mut take_line = || {
        let text = rest.trim_start_matches(' ');
        let text = text
            .strip_prefix("\\\n")
            .or(text.strip_prefix('\\'))
            .unwrap_or(text);
        let (line, after) = text.split_once('\n').unwrap_or((text, ""));
        *rest = after;
        (!line.ends_with('\\')).then(|| unescape_text(line))
    };
    Some(match letter {
        'd' => SedAction::Delete,
        'p' => SedAction::Print,
        'q' => SedAction::Quit,
        'a' => SedAction::Append(take_line()?),
        'i' => SedAction::Insert(take_line()?),
        'c' => SedAction::Change(take_line()?),
        'w' => SedAction::WriteTo(take_line()?),
        's' => {
            let delimiter = chars
                .next()
                .filter(|character| !character.is_alphanumeric())?;
            *rest = chars.as_str();
            let pattern = take_delimited(rest, delimiter)?;
            let replacement = take_delimited(rest, delimiter)?;
            let (flags, after) = rest.split_at(rest.find([';', '\n', ' ']).unwrap_or(rest.len()));
            *rest = after;
            flags
                .chars()
                .all(|flag| "giIp1".contains(flag))
                .then_some(SedAction::Substitute {
                    pattern: LazyRegex::new(pattern, flags.contains(['i', 'I'])),
                    replacement,
                    is_global: flags.contains('g'),
                    should_print: flags.contains('p'),
                })?
        }
        _ => return None,
    })
}

fn consume_character(rest: &mut &str, expected: char) -> bool {
    let after = rest.trim_start().strip_prefix(expected);
    *rest = after.unwrap_or(rest);
    after.is_some()
}

/// Consumes and returns the text up to the next unescaped `delimiter`.
fn take_delimited(rest: &mut &str, delimiter: char) -> Option<String> {
    let mut text = String::new();
    let mut chars = rest.chars();
    loop {
        match chars.next()? {
            '\\' => match chars.next()? {
                '/' => text.push('/'),
                other => text.extend(['\\', other]),
            },
            character if character == delimiter => break,
            character => text.push(character),
        }
    }
    *rest = chars.as_str();
    Some(text)
}

impl LazyRegex {
    fn new(text: String, ignore_case: bool) -> Self {
        Self {
            text,
            ignore_case,
            compiled: OnceCell::new(),
        }
    }

    pub(crate) fn get_regex(&self, syntax: RegexSyntax, budget: &AnalysisBudget) -> Option<&Regex> {
        let compile = || pattern::compile_regex(&self.text, syntax, self.ignore_case, budget);
        let regex = self.compiled.get_or_init(compile).as_ref()?;
        (!self.text.is_empty()).then_some(regex)
    }
}
