//! A view of text with its backslash escapes resolved and its color codes removed, so that no rule
//! has to handle them, and the mapping from the view to the original bytes.

use std::borrow::Cow;
use std::ops::Range;

use super::bytes;

const ESCAPE: u8 = 0x1b;

/// How many layers of escapes a view removes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EscapeLayers {
    None,
    One,
    /// JSON within JSON, to any depth: a whole run of backslashes counts as one. Color codes
    /// are removed too.
    All,
}

pub(super) struct UnescapedView<'a> {
    raw: &'a [u8],
    text: Cow<'a, [u8]>,
    /// Where each escape ends, in the view and in the original.
    escape_ends: Vec<(usize, usize)>,
    /// Where each color code was, in the view and in the original.
    color_starts: Vec<(usize, usize)>,
}

impl<'a> UnescapedView<'a> {
    pub(super) fn new(raw: &'a [u8], layers: EscapeLayers) -> Self {
        let mut text = Vec::new();
        let mut escape_ends = Vec::new();
        let mut copied_length = 0;
        let mut color_starts = Vec::new();
        while layers != EscapeLayers::None
            && let Some(distance) = memchr::memchr2(b'\\', ESCAPE, &raw[copied_length..])
        {
            if copied_length == 0 {
                text.reserve(raw.len());
            }
            text.extend_from_slice(&raw[copied_length..copied_length + distance]);
            let start = copied_length + distance;
            let (character, end) = match raw[start] {
                ESCAPE => (ESCAPE.into(), start + 1),
                _ => decode_escape(raw, start, layers),
            };
            if layers == EscapeLayers::All
                && let Some(code_end) = find_color_code_end(raw, character, end)
            {
                color_starts.push((text.len(), start));
                escape_ends.push((text.len(), code_end));
                copied_length = code_end;
                continue;
            }
            match u8::try_from(character) {
                Ok(byte) if byte.is_ascii() => text.push(byte),
                _ => text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            escape_ends.push((text.len(), end));
            copied_length = end;
        }
        let text = if copied_length == 0 {
            Cow::Borrowed(raw)
        } else {
            text.extend_from_slice(&raw[copied_length..]);
            Cow::Owned(text)
        };
        Self {
            raw,
            text,
            escape_ends,
            color_starts,
        }
    }

    pub(super) fn text(&self) -> &[u8] {
        &self.text
    }

    pub(super) fn raw(&self) -> &'a [u8] {
        self.raw
    }

    /// Returns the range of the original bytes for `range`. Never splits a character or an escape.
    pub(super) fn to_raw_range(&self, range: Range<usize>) -> Range<usize> {
        let is_continuation_byte = |byte: u8| byte & 0xc0 == 0x80;
        let mut start = range.start;
        if !range.is_empty() && is_continuation_byte(self.text[start]) {
            start = bytes::skip_back_while(&self.text, start, 2, is_continuation_byte);
            start -= usize::from(!bytes::get_previous_byte(&self.text, start).is_ascii());
        }
        let end = bytes::skip_while(&self.text, range.end, 3, is_continuation_byte);
        let raw_start = self.get_raw_offset(start);
        raw_start..self.get_raw_end(end).max(raw_start)
    }

    /// Whether the original has a color code before the byte at `index`.
    pub(super) fn follows_color_code(&self, index: usize) -> bool {
        self.get_raw_end(index) != self.get_raw_offset(index)
    }

    /// Returns the number of original bytes that encode the byte at `index`. For a quote, that
    /// indicates its nesting depth.
    pub(super) fn get_raw_width(&self, index: usize) -> usize {
        self.get_raw_end(index + 1) - self.get_raw_offset(index)
    }

    /// Like [`Self::get_raw_offset`], but before any color codes at `index` instead of after them.
    fn get_raw_end(&self, index: usize) -> usize {
        let preceding_count = self
            .color_starts
            .partition_point(|(start, _)| *start < index);
        match self.color_starts.get(preceding_count) {
            Some(&(start, raw_start)) if start == index => raw_start,
            _ => self.get_raw_offset(index),
        }
    }

    fn get_raw_offset(&self, index: usize) -> usize {
        let preceding_count = self.escape_ends.partition_point(|&(end, _)| end <= index);
        let (end, raw_end) = self.escape_ends[..preceding_count]
            .last()
            .unwrap_or(&(0, 0));
        raw_end + (index - end)
    }
}

/// Returns how `value` reads once escapes are resolved: in plain text, and in a JSON string.
pub(super) fn list_unescaped_forms(value: &[u8]) -> [Vec<u8>; 2] {
    let quoted = serde_json::Value::from(String::from_utf8_lossy(value)).to_string();
    let escaped = &quoted.as_bytes()[1..quoted.len() - 1];
    [value, escaped].map(|form| UnescapedView::new(form, EscapeLayers::All).text().to_vec())
}

/// Returns `text` without its color codes.
pub(super) fn strip_color_codes(text: &str) -> String {
    let mut parts = text.split(char::from(ESCAPE));
    let mut stripped = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let code_end = find_color_code_end(part.as_bytes(), ESCAPE.into(), 0);
        stripped.push_str(&part[code_end.unwrap_or(0)..]);
    }
    stripped
}

/// Returns the end of the color or erase-line code that begins with `character`, if one does. The
/// code's parameters start at `offset`. Programs also print its first byte as `\x1b` or `\033`.
fn find_color_code_end(raw: &[u8], character: char, offset: usize) -> Option<usize> {
    let parameters = match character {
        '\u{1b}' => bytes::skip_literal(raw, offset, "[")?,
        '\\' => bytes::skip_literal(raw, offset, "x1b[")
            .or_else(|| bytes::skip_literal(raw, offset, "033["))?,
        _ => return None,
    };
    let is_parameter = |byte: u8| byte.is_ascii_digit() || matches!(byte, b';' | b':');
    let end = bytes::skip_while(raw, parameters, 40, is_parameter);
    matches!(raw.get(end), Some(b'm' | b'K')).then_some(end + 1)
}

/// Returns the character that the escape at `start` encodes, and the offset after the escape.
fn decode_escape(raw: &[u8], start: usize, layers: EscapeLayers) -> (char, usize) {
    let limit = if layers == EscapeLayers::All {
        usize::MAX
    } else {
        1
    };
    let letter_offset = bytes::skip_while(raw, start, limit, |byte| byte == b'\\');
    // After an even run, the backslashes have escaped only each other.
    let is_odd = (letter_offset - start) % 2 == 1;
    let character = match raw.get(letter_offset) {
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'/') => '/',
        Some(b'\\') => '\\',
        Some(b'"') if is_odd => '"',
        Some(b'b') if is_odd => '\u{8}',
        Some(b'f') if is_odd => '\u{c}',
        Some(b'u') => {
            return decode_unicode_escape(raw, letter_offset).unwrap_or(('\\', letter_offset));
        }
        _ => return ('\\', letter_offset),
    };
    (character, letter_offset + 1)
}

fn decode_unicode_escape(raw: &[u8], letter_offset: usize) -> Option<(char, usize)> {
    let parse_unit = |offset: usize| {
        let digits = raw.get(offset..offset + 5)?.strip_prefix(b"u")?;
        if !digits.iter().all(u8::is_ascii_hexdigit) {
            return None;
        }
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let first = parse_unit(letter_offset)?;
    let next_letter_offset = bytes::skip_while(raw, letter_offset + 5, 16, |byte| byte == b'\\');
    let has_next_escape = next_letter_offset > letter_offset + 5;
    let second = if has_next_escape {
        parse_unit(next_letter_offset)
    } else {
        None
    };
    let decoded = char::decode_utf16(std::iter::once(first).chain(second)).next()?;
    let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
    let is_pair = character.len_utf16() == 2;
    let last_letter_offset = if is_pair {
        next_letter_offset
    } else {
        letter_offset
    };
    Some((character, last_letter_offset + 5))
}
