//! An approximate tokenizer for Python, JavaScript, Ruby, Perl and PHP. It is precise enough to
//! distinguish a call from a string or a comment that mentions the call.

use crate::guard::shell::UNKNOWN;
use crate::guard::shell::simulator::programs::text::unescape_text;

#[derive(Debug, PartialEq)]
pub(super) enum InlineToken<'a> {
    Name(&'a str),
    Text(String),
    /// An f-string or template literal, with `{…}` around each expression.
    Template(String),
    /// A newline outside brackets is `;`.
    Punctuation(char),
}

pub(super) fn tokenize_code(mut code: &str, is_javascript: bool) -> Vec<InlineToken<'_>> {
    let is_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let comment_prefix = if is_javascript { "//" } else { "#" };
    let mut tokens = Vec::new();
    let mut depth = 0usize;
    while let Some(character) = code.chars().next() {
        let length = match character {
            _ if code.starts_with(comment_prefix) => code.find('\n').unwrap_or(code.len()),
            '/' if code.starts_with("/*") => {
                code.find("*/").map_or(code.len(), |offset| offset + 2)
            }
            '"' | '\'' | '`' => {
                let is_prefix = |name: &str| matches!(name, "f" | "r" | "b" | "rf" | "fr" | "rb");
                let prefix = tokens
                    .pop_if(|token| matches!(token, InlineToken::Name(name) if is_prefix(name)));
                let has_prefix = |letter| matches!(prefix, Some(InlineToken::Name(name)) if name.contains(letter));
                let (raw, length) = scan_string_literal(code);
                let text = if has_prefix('r') {
                    raw.to_owned()
                } else {
                    unescape_text(raw)
                };
                tokens.push(match character {
                    _ if has_prefix('f') => InlineToken::Template(text),
                    '`' => InlineToken::Template(text.replace("${", "{")),
                    '"' if !is_javascript && text.contains("#{") => {
                        InlineToken::Text(UNKNOWN.into())
                    }
                    _ => InlineToken::Text(text),
                });
                length
            }
            _ if is_name(character) => {
                let length = code
                    .find(|next_character| !is_name(next_character))
                    .unwrap_or(code.len());
                tokens.push(InlineToken::Name(&code[..length]));
                length
            }
            _ => {
                match character {
                    '(' | '[' => depth += 1,
                    ')' | ']' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                if character == '\n' && depth == 0 {
                    tokens.push(InlineToken::Punctuation(';'));
                } else if !character.is_whitespace() {
                    tokens.push(InlineToken::Punctuation(character));
                }
                character.len_utf8()
            }
        };
        code = &code[length..];
    }
    tokens
}

/// Returns the body and the total length of the string literal at the start of `code`.
fn scan_string_literal(code: &str) -> (&str, usize) {
    let is_triple = code.starts_with("'''") || code.starts_with("\"\"\"");
    let (quote, rest) = code.split_at(if is_triple { 3 } else { 1 });
    let mut chars = rest.char_indices();
    while let Some((offset, character)) = chars.next() {
        if character == '\\' {
            chars.next();
        } else if rest[offset..].starts_with(quote) {
            return (&rest[..offset], offset + 2 * quote.len());
        }
    }
    (rest, code.len())
}
