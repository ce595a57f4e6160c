//! Keeps a redacted JSON line valid: only the contents of strings change, and never the strings
//! that define the record's structure.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::{SecretMatch, bytes, environment, known_secrets};

/// Suffixes of the keys whose values identify a record. `LABEL_KEYS` give its type and time.
const ID_ENDINGS: [&str; 6] = ["id", "Id", "ID", "uuid", "Uuid", "UUID"];
#[rustfmt::skip]
const LABEL_KEYS: &[&str] = &[
    "type", "subtype", "role", "model", "timestamp", "version", "stop_reason", "service_tier",
    "speed", "inference_geo",
];
const ID_PREFIXES: [&str; 4] = ["msg_", "req_", "toolu_", "srvtoolu_"];
/// Keys whose base64 values become invalid after any change.
const OPAQUE_KEYS: &[&str] = &["signature", "data", "base64", "encrypted_content"];

/// A string in a valid JSON document.
pub(super) struct JsonString<'a> {
    /// The range of the content, without the quotes.
    pub range: Range<usize>,
    content: &'a [u8],
    is_key: bool,
    /// The key whose value this string is; empty in an array.
    key: &'a [u8],
}

pub(super) fn is_valid(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

/// Returns the parts of the sorted `secrets` that may be replaced in the valid document `line`, and
/// the offsets of the secrets that are bare numbers, whose placeholders need quotes.
pub(super) fn restrict_to_values(
    line: &[u8],
    secrets: &[SecretMatch],
) -> (Vec<SecretMatch>, Vec<usize>) {
    let mut restricted = Vec::new();
    let mut numbers = Vec::new();
    let mut strings = iter_strings(line).peekable();
    for SecretMatch { range, kind } in secrets {
        while strings
            .next_if(|string| string.range.end <= range.start)
            .is_some()
        {}
        let next_start = strings
            .peek()
            .map_or(line.len(), |string| string.range.start);
        let is_bare_value = matches!(
            *kind,
            environment::ENVIRONMENT_VALUE_KIND | known_secrets::KNOWN_SECRET_KIND
        );
        if range.end < next_start && !is_bare_value && is_whole_number(line, range) {
            numbers.push(range.start);
            let range = range.clone();
            restricted.push(SecretMatch { range, kind });
        }
        while let Some(string) = strings
            .peek()
            .filter(|string| string.range.start < range.end)
        {
            let part = range.start.max(string.range.start)..range.end.min(string.range.end);
            let is_false_positive = if is_bare_value {
                string.is_structural()
            } else {
                part != string.range && string.is_opaque()
            };
            if !is_false_positive {
                restricted.push(SecretMatch { range: part, kind });
            }
            if string.range.end > range.end {
                break;
            }
            strings.next();
        }
    }
    (restricted, numbers)
}

fn is_whole_number(line: &[u8], range: &Range<usize>) -> bool {
    line[range.clone()].iter().all(u8::is_ascii_digit)
        && b": ".contains(&bytes::get_previous_byte(line, range.start))
        && b",} \r\n".contains(&bytes::get_byte(line, range.end))
}

/// Iterates over the strings of the valid document `line`, in order.
pub(super) fn iter_strings(line: &[u8]) -> impl Iterator<Item = JsonString<'_>> {
    let mut position = 0;
    let mut last_key: &[u8] = b"";
    std::iter::from_fn(move || {
        let start = position + memchr::memchr(b'"', line.get(position..)?)? + 1;
        let follows_key = line[position..start - 1].trim_ascii() == b":";
        let mut end = start;
        loop {
            end += memchr::memchr2(b'"', b'\\', line.get(end..)?)?;
            if line[end] == b'"' {
                break;
            }
            end += 2;
        }
        position = end + 1;
        let content = &line[start..end];
        let key = std::mem::replace(&mut last_key, content);
        Some(JsonString {
            range: start..end,
            content,
            is_key: line[position..].trim_ascii_start().starts_with(b":"),
            key: if follows_key { key } else { b"" },
        })
    })
}

impl JsonString<'_> {
    /// Whether this is a field name, id, label or signature. A broad user pattern, or a variable
    /// with a common value, would otherwise corrupt the record.
    pub(super) fn is_structural(&self) -> bool {
        let consists_of = |others: &[u8]| {
            let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || others.contains(byte);
            self.content.len() <= 64 && self.content.iter().all(is_allowed)
        };
        if self.is_key {
            let digits = self.content.iter().filter(|byte| byte.is_ascii_digit());
            return consists_of(b"_") && digits.count() <= 2;
        }
        let starts_with = |prefix: &&str| self.content.starts_with(prefix.as_bytes());
        let is_id = match self.key {
            b"id" => ID_PREFIXES.iter().any(starts_with),
            key => ID_ENDINGS.iter().any(|end| key.ends_with(end.as_bytes())),
        };
        (is_id && consists_of(b"_-"))
            || (consists_of(b"_-.:<>[]") && bytes::is_one_of(self.key, LABEL_KEYS))
            || self.is_opaque()
    }

    fn is_opaque(&self) -> bool {
        (self.key == b"signature" || self.content.len() >= 200)
            && bytes::is_one_of(self.key, OPAQUE_KEYS)
            && self.content.iter().copied().all(bytes::is_base64)
    }
}
