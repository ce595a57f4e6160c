//! The lines of an ignore file, and git's wildcard syntax. Both work on bytes, as git does.
//!
//! A glob library is not used: each differs from git on braces, classes or trailing whitespace, and
//! compiling a pattern takes longer than the rest of a hook.

#[derive(Debug)]
pub(super) struct IgnoreRule {
    pub is_negated: bool,
    is_directory_only: bool,
    /// The pattern has a slash before its end, so it matches the path and not only the last name.
    is_anchored: bool,
    pattern: Vec<u8>,
}

pub(super) fn parse_rules(bytes: &[u8]) -> Vec<IgnoreRule> {
    let bytes = bytes.trim_prefix("\u{feff}".as_bytes());
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.filter_map(IgnoreRule::parse).collect()
}

impl IgnoreRule {
    /// Returns `None` for a blank line or a comment.
    fn parse(line: &[u8]) -> Option<Self> {
        // Only one carriage return belongs to the line break: macOS has a file named `Icon\r`.
        let line = trim_unescaped_spaces(line.trim_suffix(b"\r"));
        if line.is_empty() || line.starts_with(b"#") {
            return None;
        }
        let pattern = line.trim_prefix(b"!").trim_suffix(b"/");
        Some(Self {
            is_negated: line.starts_with(b"!"),
            is_directory_only: line.ends_with(b"/"),
            is_anchored: pattern.contains(&b'/'),
            pattern: pattern.trim_prefix(b"/").to_vec(),
        })
    }

    /// Returns `true` if the rule matches `path`, which is relative to the ignore file's directory.
    pub(crate) fn matches_path(&self, path: &str, is_directory: bool, ignores_case: bool) -> bool {
        if self.is_directory_only && !is_directory {
            return false;
        }
        let name = path.rsplit('/').next().unwrap_or(path);
        let text = if self.is_anchored { path } else { name };
        matches_wildcards(&self.pattern, text.as_bytes(), ignores_case)
    }

    /// Returns `true` if the pattern's last component consists of asterisks, as in `data/*`.
    pub(crate) fn matches_any_name(&self) -> bool {
        let last_component = self.pattern.iter().rev().take_while(|byte| **byte != b'/');
        last_component.into_iter().all(|byte| *byte == b'*')
    }
}

fn trim_unescaped_spaces(line: &[u8]) -> &[u8] {
    let mut length = 0;
    let mut is_escaped = false;
    for (index, byte) in line.iter().enumerate() {
        if *byte != b' ' || is_escaped {
            length = index + 1;
        }
        is_escaped = *byte == b'\\' && !is_escaped;
    }
    &line[..length]
}

/// Returns `true` if all of `text` matches `pattern`. Only a `**` component matches a slash.
///
/// On a mismatch the most recent `*` takes one more byte, or else the most recent `**` takes one
/// more component. Earlier wildcards never need another try, so the time is polynomial.
pub(super) fn matches_wildcards(pattern: &[u8], text: &[u8], ignores_case: bool) -> bool {
    let mut pattern_index = 0;
    let mut text_index = 0;
    let mut star: Option<(usize, usize)> = None;
    let mut double_star: Option<(usize, usize)> = None;
    loop {
        let remaining = &pattern[pattern_index..];
        let star_count = remaining.iter().take_while(|byte| **byte == b'*').count();
        if star_count > 0 {
            let starts_component = pattern_index == 0 || pattern[pattern_index - 1] == b'/';
            let is_double = star_count > 1 && starts_component;
            pattern_index += star_count;
            match pattern.get(pattern_index) {
                None if is_double => return true,
                Some(b'/') if is_double => {
                    pattern_index += 1;
                    double_star = Some((pattern_index, text_index));
                    star = None;
                }
                _ => star = Some((pattern_index, text_index)),
            }
            continue;
        }
        match text.get(text_index) {
            None if remaining.is_empty() => return true,
            Some(byte) if let Some(length) = match_byte(remaining, *byte, ignores_case) => {
                pattern_index += length;
                text_index += 1;
                continue;
            }
            _ => {}
        }
        if let Some((resume_index, consumed)) = star
            && text.get(consumed).is_some_and(|byte| *byte != b'/')
        {
            (pattern_index, text_index) = (resume_index, consumed + 1);
            star = Some((pattern_index, text_index));
        } else if let Some((resume_index, consumed)) = double_star
            && let Some(slash_offset) = memchr::memchr(b'/', &text[consumed..])
        {
            (pattern_index, text_index) = (resume_index, consumed + slash_offset + 1);
            double_star = Some((pattern_index, text_index));
            star = None;
        } else {
            return false;
        }
    }
}

/// Returns the length of the first element of `pattern` if that element matches `byte`.
fn match_byte(pattern: &[u8], byte: u8, ignores_case: bool) -> Option<usize> {
    let is_equal = |other: &u8| *other == byte || ignores_case && other.eq_ignore_ascii_case(&byte);
    match pattern {
        [b'?' | b'[', ..] if byte == b'/' => None,
        [b'?', ..] => Some(1),
        [b'[', ..] => match_class(pattern, byte, ignores_case),
        [b'\\', escaped, ..] => is_equal(escaped).then_some(2),
        [] | [b'\\'] => None,
        [literal, ..] => is_equal(literal).then_some(1),
    }
}

/// Returns the length of the bracket expression that starts `pattern` if it matches `byte`. A
/// malformed expression matches nothing.
fn match_class(pattern: &[u8], byte: u8, ignores_case: bool) -> Option<usize> {
    let variants = if ignores_case {
        [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]
    } else {
        [byte; 2]
    };
    let is_negated = matches!(pattern.get(1), Some(b'!' | b'^'));
    let mut remaining = &pattern[1 + usize::from(is_negated)..];
    let mut is_match = false;
    loop {
        if let Some(inside) = remaining.strip_prefix(b"[:")
            && let Some(end) = memchr::memchr(b']', inside)
            && let Some(name) = inside[..end].strip_suffix(b":")
        {
            let predicate = get_class_predicate(name)?;
            is_match |= variants.iter().any(predicate);
            remaining = &inside[end + 1..];
        } else {
            let first = take_literal(&mut remaining)?;
            let mut last = first;
            if remaining.starts_with(b"-") && !remaining.starts_with(b"-]") {
                remaining = &remaining[1..];
                last = take_literal(&mut remaining)?;
            }
            let is_in_range = |variant: &u8| (first..=last.max(first)).contains(variant);
            is_match |= variants.iter().any(is_in_range);
        }
        if let Some(after) = remaining.strip_prefix(b"]") {
            return (is_match != is_negated).then_some(pattern.len() - after.len());
        }
    }
}

/// Removes one byte, and the backslash that escapes it if there is one, from `pattern`.
fn take_literal(pattern: &mut &[u8]) -> Option<u8> {
    *pattern = pattern.trim_prefix(b"\\");
    pattern.split_off_first().copied()
}

fn get_class_predicate(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => u8::is_ascii_whitespace,
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
