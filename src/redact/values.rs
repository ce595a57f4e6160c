//! Reads a value, and distinguishes a literal secret from code, prose and placeholders.

use std::ops::Range;

use super::bytes::{self, contains_ignore_case, is_one_of};
use super::unescaped::UnescapedView;
use super::{PLACEHOLDER_PREFIX, names};

/// Longer than any real password or token.
pub(super) const MAX_VALUE_BYTES: usize = 4096;

#[rustfmt::skip]
const GENERIC_WORDS: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "empty", "string", "number", "boolean",
    "bytes", "text", "object", "required", "optional", "default", "enabled", "disabled", "hidden",
    "unknown", "invalid", "missing", "password", "passwd", "pass", "pwd", "secret", "token",
    "apikey", "username", "user", "redacted", "example", "include", "same-origin", "omit", "todo",
    "value", "test",
];
const PLACEHOLDER_SUBSTRINGS: [&str; 9] = [
    "xxxx",
    "***",
    "...",
    "…",
    "your_",
    "your-",
    "placeholder",
    "_here",
    "-here",
];
const TEST_VALUE_PREFIXES: &[&str] = &["test", "fake", "dummy", "mock", "example", "sample"];
const SECRET_KEYWORDS: &[&str] = &["password", "secret", "token", "key"];

pub(super) struct ValueSpan {
    pub range: Range<usize>,
    pub is_quoted: bool,
}

/// Reads the quoted string or the bare word at `offset`.
pub(super) fn read_value(view: &UnescapedView, offset: usize) -> Option<ValueSpan> {
    let text = view.text();
    // The prefix of a byte string or a raw string.
    let is_prefixed =
        b"br@".contains(text.get(offset)?) && bytes::is_quote(bytes::get_byte(text, offset + 1));
    let open = offset + usize::from(is_prefixed);
    if !bytes::is_quote(text[open]) {
        let is_bare = |byte: u8| !bytes::is_space(byte) && !bytes::is_quote(byte) && byte != 0x1b;
        return Some(ValueSpan {
            range: offset..bytes::skip_while(text, offset, MAX_VALUE_BYTES, is_bare),
            is_quoted: false,
        });
    }
    let mut close = open;
    loop {
        let remaining_length = (open + MAX_VALUE_BYTES).checked_sub(close)?;
        close = bytes::skip_while(text, close + 1, remaining_length, |byte| {
            byte != text[open] && byte != b'\n'
        });
        // A quote that is escaped more deeply than the opening one is part of the value.
        if text.get(close) != Some(&text[open])
            || view.get_raw_width(close) <= view.get_raw_width(open)
        {
            break;
        }
    }
    // The text may be truncated before the closing quote; the value is then one word.
    let end = match text.get(close) {
        Some(&byte) if byte == text[open] => close,
        _ => bytes::skip_while(text, open + 1, close - open - 1, |byte| {
            !bytes::is_space(byte) && byte != b'"'
        }),
    };
    // A quote before one of these bytes is a closing quote.
    let is_opening_quote = !b" ,)]};:".contains(&bytes::get_byte(text, open + 1));
    is_opening_quote.then_some(ValueSpan {
        range: open + 1..end,
        is_quoted: true,
    })
}

/// Whether `value` is only a placeholder for a secret: a variable, a template, a mask or a path.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let is_reference = match value {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'#', b'{', ..] => true,
        // A regular expression, and a template in HTML.
        [b'/', b'^', ..] | [b'&', b'l', b't', b';', ..] => true,
        [b'$', rest @ ..] => is_identifier(rest) && !is_random_looking(rest),
        [b'<', .., b'>'] | [b'{', .., b'}'] | [b'[', .., b']'] | [b'%', .., b'%' | b's'] => true,
        _ => false,
    };
    is_reference
        || !value
            .iter()
            .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        || is_generic_word(value)
        || is_test_value(value)
        || is_path(value)
        || contains_ignore_case(value, PLACEHOLDER_PREFIX)
        || contains_ignore_case(value, "${")
        || (PLACEHOLDER_SUBSTRINGS
            .iter()
            .any(|part| contains_ignore_case(value, part))
            && !is_random_looking(value))
}

/// Matches `test-openai-key` and `dummy_token`.
fn is_test_value(value: &[u8]) -> bool {
    let is_word_byte = |byte: &u8| byte.is_ascii_lowercase() || b"-_".contains(byte);
    let mut words = names::split_words(value);
    value.iter().all(is_word_byte)
        && words
            .next()
            .is_some_and(|word| is_one_of(word, TEST_VALUE_PREFIXES))
        && words
            .last()
            .is_some_and(|word| is_one_of(word, SECRET_KEYWORDS))
}

pub(super) fn is_generic_word(value: &[u8]) -> bool {
    is_one_of(value, GENERIC_WORDS)
}

/// Whether `value` is a path. Base64 may start with a slash too, so the first directory must be in
/// lower case.
pub(super) fn is_path(value: &[u8]) -> bool {
    match value {
        [b'~' | b'.', b'/', ..] | [b'.', b'.', b'/', ..] | [_, b':', b'\\', ..] => true,
        [b'/', rest @ ..] => {
            rest.split(|&byte| byte == b'/')
                .next()
                .is_some_and(|first_component| {
                    first_component.len() >= 3
                        && first_component[1..].iter().all(u8::is_ascii_lowercase)
                })
        }
        _ => false,
    }
}

/// Whether `value` could be a name in code, such as `self.db_password`.
pub(super) fn is_identifier(value: &[u8]) -> bool {
    let is_identifier_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.:".contains(byte);
    value.first().is_some_and(|byte| !byte.is_ascii_digit()) && value.iter().all(is_identifier_byte)
}

/// Whether `value` is a name or phrase with a secret-related word, such as `DB_PASSWORD` or `Enter
/// your password`.
pub(super) fn is_secret_label(value: &[u8]) -> bool {
    // A constant may be numbered: `TRAFFIC_SECRET_0`.
    let value = match value {
        [name @ .., b'_', b'0'..=b'9'] if !name.iter().any(u8::is_ascii_lowercase) => name,
        _ => value,
    };
    let is_word_byte = |byte: &u8| byte.is_ascii_alphabetic() || b" _-.:".contains(byte);
    let has_suffix = |word: &str| {
        let start = value.len().saturating_sub(word.len());
        bytes::skip_literal(value, start, word).is_some()
    };
    let mut reversed_words = value.rsplit(|byte| !byte.is_ascii_alphabetic());
    value.iter().all(is_word_byte)
        && has_secret_keyword(value)
        && (!value.iter().any(u8::is_ascii_lowercase)
            || value.contains(&b' ')
            || (value.contains(&b'_') && ["password", "token", "key"].into_iter().any(has_suffix))
            || reversed_words.next().is_some_and(names::is_metadata_word))
}

pub(super) fn has_secret_keyword(value: &[u8]) -> bool {
    SECRET_KEYWORDS
        .iter()
        .any(|word| contains_ignore_case(value, word))
}

/// Whether digits, uppercase and lowercase letters alternate more often in `value` than they do in
/// names.
pub(super) fn is_random_looking(value: &[u8]) -> bool {
    let transitions = value.windows(2).filter(|pair| {
        let left = pair[0];
        let right = pair[1];
        (left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric())
            && (left.is_ascii_digit() != right.is_ascii_digit()
                || (left.is_ascii_lowercase() && right.is_ascii_uppercase()))
    });
    let transition_count = transitions.count();
    let is_hex = value.len() >= 20 && value.iter().all(u8::is_ascii_hexdigit);
    // Random text has runs of uppercase letters, but few names have so many.
    let uppercase_count = value
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    let has_many_uppercase = value.len() >= 24 && uppercase_count * 3 >= value.len();
    let max_bytes_per_transition = if has_many_uppercase || value.iter().any(u8::is_ascii_digit) {
        6
    } else {
        4
    };
    is_hex || (transition_count >= 3 && transition_count * max_bytes_per_transition >= value.len())
}
