//! Byte-scanning primitives. Each has a length limit, which keeps a whole scan linear.

/// Returns the offset after at most `limit` bytes from `start` that satisfy `predicate`.
pub(super) fn skip_while(
    text: &[u8],
    start: usize,
    limit: usize,
    predicate: impl Fn(u8) -> bool,
) -> usize {
    let rest = text.get(start..).unwrap_or_default().iter().take(limit);
    start + rest.take_while(|&&byte| predicate(byte)).count()
}

/// Returns the offset before at most `limit` bytes up to `end` that satisfy `predicate`.
pub(super) fn skip_back_while(
    text: &[u8],
    end: usize,
    limit: usize,
    predicate: impl Fn(u8) -> bool,
) -> usize {
    let before = text[..end].iter().rev().take(limit);
    end - before.take_while(|&&byte| predicate(byte)).count()
}

/// Returns the offset after the spaces and tabs at `start`.
pub(super) fn skip_blanks(text: &[u8], start: usize) -> usize {
    skip_while(text, start, 40, |byte| matches!(byte, b' ' | b'\t'))
}

/// Returns the offset after `word` if `text` has it at `offset`, ignoring case.
pub(super) fn skip_literal(text: &[u8], offset: usize, word: &str) -> Option<usize> {
    let end = offset + word.len();
    let actual = text.get(offset..end)?;
    actual.eq_ignore_ascii_case(word.as_bytes()).then_some(end)
}

/// Returns the byte at `offset`, or a newline at the end of `text`.
pub(super) fn get_byte(text: &[u8], offset: usize) -> u8 {
    text.get(offset).copied().unwrap_or(b'\n')
}

/// Returns the byte before `offset`, or a newline at the start of `text`.
pub(super) fn get_previous_byte(text: &[u8], offset: usize) -> u8 {
    text[..offset].last().copied().unwrap_or(b'\n')
}

/// Returns `true` if `list` contains `word`, ignoring case.
pub(super) fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter()
        .any(|entry| entry.as_bytes().eq_ignore_ascii_case(word))
}

/// Returns `true` if `text` contains `needle`, ignoring case.
pub(super) fn contains_ignore_case(text: &[u8], needle: &str) -> bool {
    let mut windows = text.windows(needle.len());
    windows.any(|window| window.eq_ignore_ascii_case(needle.as_bytes()))
}

/// Whether no letter or digit adjoins `range`. A percent-encoded byte before it is no letter.
pub(super) fn is_whole_word(text: &[u8], range: std::ops::Range<usize>) -> bool {
    let follows_escape = matches!(text[..range.start], [.., b'%', _, _]);
    (follows_escape || !get_previous_byte(text, range.start).is_ascii_alphanumeric())
        && !get_byte(text, range.end).is_ascii_alphanumeric()
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
