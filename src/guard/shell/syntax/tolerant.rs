//! The fallback for a command that the parser rejects or that exceeds a limit.
//!
//! It accepts any text, in linear time and without recursion. It recognizes quotes, comments,
//! heredocs, pipes and substitutions, so that data is not read as commands. Control flow is
//! dropped: every command is returned once.

use std::mem;

use super::{
    AssignedValue, ExpansionSource, ParameterOperation, Redirect, SyntaxNode, VariableAssignment,
    Word, WordPart,
};

const KEYWORDS: &[&str] = &[
    "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "time", "!", "{",
    "}",
];
/// Deeper subshells are flattened, which bounds the depth of the tree.
const MAX_SUBSHELL_DEPTH: usize = 8;
/// Scanning stops after this many words, variables and opening brackets, which bounds its memory.
/// A quoted string or a heredoc is one word.
const MAX_TOKEN_COUNT: usize = 10_000;

/// The top level, or the inside of one pair of parentheses or backticks.
#[derive(Default)]
struct ScannerFrame {
    statements: Vec<SyntaxNode>,
    stages: Vec<SyntaxNode>,
    assignments: Vec<VariableAssignment>,
    words: Vec<Word>,
    redirects: Vec<Redirect>,
    word: Word,
    /// The operator, such as `>>`, whose operand `word` is.
    operator: Option<&'static str>,
    is_in_double_quotes: bool,
    /// The characters that opened this frame: `(`, `$(` or a backtick.
    opener: &'static str,
}

struct Scanner<'a> {
    remaining: &'a str,
    frame: ScannerFrame,
    outer_frames: Vec<ScannerFrame>,
    /// The text after the heredoc bodies that follow the current line.
    after_heredocs: Option<&'a str>,
    token_count: usize,
}

/// Returns the top-level statements of `text`.
pub(in crate::guard::shell) fn split_statements(text: &str) -> Vec<SyntaxNode> {
    let mut scanner = Scanner {
        remaining: text,
        frame: ScannerFrame::default(),
        outer_frames: Vec::new(),
        after_heredocs: None,
        token_count: 0,
    };
    while scanner.token_count < MAX_TOKEN_COUNT
        && let Some(character) = scanner.take_character()
    {
        scanner.scan_character(character);
    }
    while !scanner.outer_frames.is_empty() {
        scanner.close_frame();
    }
    scanner.end_statement();
    scanner.frame.statements
}

impl<'a> Scanner<'a> {
    fn scan_character(&mut self, character: char) {
        let is_quoted = self.frame.is_in_double_quotes;
        match character {
            '\\' => match self.take_character() {
                Some('\n') | None => {}
                Some(escaped) => self.push_text(escaped.encode_utf8(&mut [0; 4]), true),
            },
            '"' => {
                self.frame.is_in_double_quotes = !is_quoted;
                self.push_text("", true);
            }
            '`' if self.frame.opener == "`" => self.close_frame(),
            '`' => self.open_frame("`"),
            '$' if self.take_prefix("(") => self.open_frame("$("),
            '$' => self.scan_variable(),
            _ if is_quoted => self.push_text(character.encode_utf8(&mut [0; 4]), true),
            '\'' => {
                let split = self.remaining.split_once('\'');
                let (text, remaining) = split.unwrap_or(("", self.remaining));
                self.remaining = remaining;
                self.push_text(text, true);
            }
            '#' if self.frame.word.is_empty() => {
                self.take_while(|next| next != '\n');
            }
            '(' => self.open_frame("("),
            ')' => self.close_frame(),
            '\n' => {
                self.end_statement();
                self.remaining = self.after_heredocs.take().unwrap_or(self.remaining);
            }
            '|' if !self.take_prefix("|") => self.end_command(),
            ';' | '&' | '|' => self.end_statement(),
            '<' | '>' => self.scan_redirect(character),
            ' ' | '\t' | '\r' => self.end_word(),
            _ => self.push_text(character.encode_utf8(&mut [0; 4]), false),
        }
    }

    fn scan_variable(&mut self) {
        self.token_count += 1;
        let has_braces = self.take_prefix("{");
        let name = self.take_while(|next| next.is_ascii_alphanumeric() || next == '_');
        let is_simple = !name.is_empty() && (!has_braces || self.take_prefix("}"));
        let source = if is_simple {
            ExpansionSource::Variable(name.to_owned(), ParameterOperation::Element(0))
        } else {
            ExpansionSource::Unknown
        };
        let is_quoted = self.frame.is_in_double_quotes;
        self.frame
            .word
            .push(WordPart::Expansion { source, is_quoted });
    }

    fn scan_redirect(&mut self, first_character: char) {
        if matches!(&self.frame.word[..], [WordPart::Unquoted(text)] if text.parse::<u8>().is_ok())
        {
            self.frame.word.clear();
        }
        self.end_word();
        let operator = match first_character {
            _ if self.take_prefix("&") => "&",
            '>' if self.take_prefix(">") => ">>",
            '>' => ">",
            _ if self.take_prefix("<<") => "<<<",
            _ if self.take_prefix("<") => "<<",
            _ => "<",
        };
        if operator == "<<" {
            self.take_prefix("-");
        }
        self.frame.operator = Some(operator);
    }

    /// Returns the body of the heredoc that ends with `delimiter`, and skips it at the line's end.
    fn take_heredoc(&mut self, delimiter: &Word) -> Word {
        let delimiter: String = delimiter.iter().filter_map(get_literal).collect();
        let next_line = || self.remaining.split_once('\n').unwrap_or_default().1;
        let text = self.after_heredocs.unwrap_or_else(next_line);
        let mut body_length = 0;
        let mut delimiter_length = 0;
        for line in text.split_inclusive('\n') {
            if line.trim_start_matches('\t').trim_end_matches(['\r', '\n']) == delimiter {
                delimiter_length = line.len();
                break;
            }
            body_length += line.len();
        }
        self.after_heredocs = Some(&text[body_length + delimiter_length..]);
        vec![WordPart::Quoted(text[..body_length].to_owned())]
    }

    fn push_text(&mut self, text: &str, is_quoted: bool) {
        match (self.frame.word.last_mut(), is_quoted) {
            (Some(WordPart::Quoted(last)), true) | (Some(WordPart::Unquoted(last)), false) => {
                last.push_str(text);
            }
            (_, true) => self.frame.word.push(WordPart::Quoted(text.to_owned())),
            (_, false) => self.frame.word.push(WordPart::Unquoted(text.to_owned())),
        }
    }

    fn end_word(&mut self) {
        let word = mem::take(&mut self.frame.word);
        if word.is_empty() {
            return;
        }
        self.token_count += 1;
        let redirect = match self.frame.operator.take() {
            None => return self.push_word(word),
            Some("<<") => Redirect::Text(self.take_heredoc(&word)),
            Some("<<<") => Redirect::Text(word),
            Some("<") => Redirect::Read(word),
            Some("&") => Redirect::Other(word),
            Some(operator) => Redirect::Write {
                target: word,
                is_append: operator == ">>",
                is_stdout: false,
            },
        };
        self.frame.redirects.push(redirect);
    }

    /// Adds `word` to the current command. Before the program's name, a keyword is dropped and
    /// `NAME=value` is an assignment.
    fn push_word(&mut self, mut word: Word) {
        if let Some(WordPart::Unquoted(text)) = word.first_mut()
            && self.frame.words.is_empty()
        {
            if KEYWORDS.contains(&text.as_str()) {
                return;
            }
            if let Some((name, value)) = text.clone().split_once('=') {
                value.clone_into(text);
                return self.frame.assignments.push(VariableAssignment {
                    name: name.to_owned(),
                    value: AssignedValue::Scalar(word),
                    is_append: false,
                });
            }
        }
        self.frame.words.push(word);
    }

    fn end_command(&mut self) {
        self.end_word();
        let frame = &mut self.frame;
        frame.operator = None;
        if frame.words.is_empty() && frame.assignments.is_empty() && frame.redirects.is_empty() {
            return;
        }
        let assignments = mem::take(&mut frame.assignments);
        let command = SyntaxNode::Simple(assignments, mem::take(&mut frame.words));
        let redirects = mem::take(&mut frame.redirects);
        frame
            .stages
            .push(SyntaxNode::Redirected(command.into(), redirects));
    }

    fn end_statement(&mut self) {
        self.end_command();
        let mut stages = mem::take(&mut self.frame.stages);
        if stages.len() > 1 {
            stages = vec![SyntaxNode::Pipeline(stages)];
        }
        self.frame.statements.append(&mut stages);
    }

    fn open_frame(&mut self, opener: &'static str) {
        self.token_count += 1;
        let frame = ScannerFrame {
            opener,
            ..ScannerFrame::default()
        };
        self.outer_frames.push(mem::replace(&mut self.frame, frame));
    }

    fn close_frame(&mut self) {
        self.end_statement();
        let Some(outer_frame) = self.outer_frames.pop() else {
            return;
        };
        let mut inner_frame = mem::replace(&mut self.frame, outer_frame);
        if self.outer_frames.len() >= MAX_SUBSHELL_DEPTH {
            let target = &mut self.outer_frames[MAX_SUBSHELL_DEPTH - 1];
            target.statements.append(&mut inner_frame.statements);
        }
        let body = SyntaxNode::Sequence(inner_frame.statements);
        if inner_frame.opener == "(" {
            self.end_statement();
            self.frame
                .statements
                .push(SyntaxNode::Subshell(body.into()));
        } else {
            self.frame.word.push(WordPart::Expansion {
                source: ExpansionSource::CommandSubstitution(body),
                is_quoted: self.frame.is_in_double_quotes,
            });
        }
    }

    fn take_character(&mut self) -> Option<char> {
        let mut characters = self.remaining.chars();
        let character = characters.next();
        self.remaining = characters.as_str();
        character
    }

    fn take_prefix(&mut self, prefix: &str) -> bool {
        let remaining = self.remaining.strip_prefix(prefix);
        self.remaining = remaining.unwrap_or(self.remaining);
        remaining.is_some()
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let length = self.remaining.len() - self.remaining.trim_start_matches(predicate).len();
        let (prefix, remaining) = self.remaining.split_at(length);
        self.remaining = remaining;
        prefix
    }
}

fn get_literal(part: &WordPart) -> Option<&str> {
    match part {
        WordPart::Unquoted(text) | WordPart::Quoted(text) => Some(text),
        WordPart::Expansion { .. } => None,
    }
}
