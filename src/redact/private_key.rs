//! Detects the body of a private key, however its lines are formatted: numbered, quoted, in a diff,
//! spread over a JSON array, or truncated at either end.

use std::ops::Range;

use super::unescaped::UnescapedView;
use super::{PLACEHOLDER_PREFIX, SecretMatch, bytes};

pub(super) const PRIVATE_KEY_KIND: &str = "private-key";
/// Above the size of a 16,384-bit key with numbered lines.
const MAX_BODY_BYTES: usize = 32 << 10;
/// Allows for headers such as `DEK-Info`, or for the file name that grep puts before each line.
const MAX_GAP_BYTES: usize = 160;
/// A shorter run of base64 may be a word or a line number.
const MIN_LINE_LENGTH: usize = 20;

/// Matches the body after `BEGIN … PRIVATE KEY`, or before an `END` line whose `BEGIN` line is
/// missing.
pub(super) fn find_armored_key(view: &UnescapedView, keyword: Range<usize>) -> Option<SecretMatch> {
    let text = view.text();
    let label_end = bytes::skip_literal(text, keyword.end, " BLOCK").unwrap_or(keyword.end);
    let is_delimiter = |byte: u8| matches!(byte, b'-' | b' ');
    let is_label = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let label_start = bytes::skip_back_while(text, keyword.start, 40, is_label);
    let marker = bytes::skip_back_while(text, label_start, 5, is_delimiter)
        ..bytes::skip_while(text, label_end, 5, is_delimiter);
    if marker.end < label_end + 4 {
        return None;
    }
    let range = match text[label_start..keyword.start].trim_ascii_start() {
        label if label.starts_with(b"BEGIN") => find_body_after(text, marker.end)?,
        label if label.starts_with(b"END") => find_body_before(text, marker.start)?,
        _ => return None,
    };
    Some(SecretMatch {
        range,
        kind: PRIVATE_KEY_KIND,
    })
}

/// Matches the lines after `Private-Lines: 14` in a PuTTY key file.
pub(super) fn find_putty_key(view: &UnescapedView, keyword: Range<usize>) -> Option<SecretMatch> {
    let range = find_body_after(view.text(), keyword.end)?;
    Some(SecretMatch {
        range,
        kind: PRIVATE_KEY_KIND,
    })
}

/// Returns the full lines of a key's `body`, by which a part of that key is recognized later.
pub(super) fn list_full_lines(body: &[u8]) -> Vec<&[u8]> {
    let runs = body.split(|byte| !bytes::is_base64(*byte));
    runs.filter(|run| run.len() >= 60).collect()
}

fn find_body_after(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut body: Option<Range<usize>> = None;
    let mut offset = start;
    loop {
        let last = body.as_ref().map_or(start, |body| body.end);
        if offset >= text.len()
            || offset - last > MAX_GAP_BYTES
            || offset - start > MAX_BODY_BYTES
            || is_body_terminator(&text[offset..])
        {
            break;
        }
        let end = bytes::skip_while(text, offset, MAX_BODY_BYTES, bytes::is_base64);
        if is_key_line(&text[offset..end]) {
            body = Some(body.map_or(offset, |body| body.start)..end);
        }
        offset = end.max(offset + 1);
    }
    let body = body?;
    Some(body.start..find_short_last_line(text, body.end).unwrap_or(body.end))
}

fn find_body_before(text: &[u8], end: usize) -> Option<Range<usize>> {
    let mut body_start = end;
    let mut offset = end;
    while offset > 0
        && body_start - offset <= MAX_GAP_BYTES
        && end - offset <= MAX_BODY_BYTES
        && !is_body_terminator(&text[offset - 1..end])
    {
        let start = bytes::skip_back_while(text, offset, MAX_BODY_BYTES, bytes::is_base64);
        if is_key_line(&text[start..offset]) {
            body_start = start;
        }
        offset = start.min(offset - 1);
    }
    if body_start == end {
        return None;
    }
    find_body_after(text, body_start)
}

/// Whether `rest` starts with another marker, another JSON field, or a body that is already
/// redacted.
fn is_body_terminator(rest: &[u8]) -> bool {
    let terminators = ["----", "\":", "\"}", "\"]", "Private-", PLACEHOLDER_PREFIX];
    terminators
        .iter()
        .any(|terminator| rest.starts_with(terminator.as_bytes()))
}

/// Whether the base64 `run` is a line of a key. Identifiers and paths are long too, but have fewer
/// uppercase letters.
fn is_key_line(run: &[u8]) -> bool {
    let uppercase_count = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    run.len() >= 60 || (run.len() >= MIN_LINE_LENGTH && uppercase_count * 5 >= run.len())
}

/// Returns the end of the short line that follows the full lines ending at `offset`, if there is
/// one.
fn find_short_last_line(text: &[u8], offset: usize) -> Option<usize> {
    let is_formatting = |byte: u8| !byte.is_ascii_alphabetic() && !b":[]{}".contains(&byte);
    let letter_offset = bytes::skip_while(text, offset, 24, is_formatting);
    let start = bytes::skip_back_while(
        text,
        letter_offset,
        letter_offset - offset,
        bytes::is_base64,
    );
    let end = bytes::skip_while(text, start, 80, bytes::is_base64);
    let is_word = text[start..end].iter().skip(1).all(u8::is_ascii_lowercase);
    let is_marker = text[offset..start].ends_with(b"--") || text[offset..start].ends_with(b"-- ");
    (!is_word && !is_marker && !is_field_name_end(&text[end..])).then_some(end)
}

fn is_field_name_end(rest: &[u8]) -> bool {
    rest.starts_with(b"\":") || rest.starts_with(b"_")
}
