//! The syntax that most languages share: comments, strings and bracketed lists.

/// A longer list is assumed to be data.
const MAX_LIST_BYTES: usize = 2000;

/// Parses `text` up to the parenthesis that closes a list. Returns the items and the list's length
/// in bytes.
pub(super) fn parse_argument_list(text: &str) -> Option<(Vec<&str>, usize)> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut angle_depth = 0;
    let bytes = text.as_bytes();
    for (index, byte) in bytes.iter().enumerate().take(MAX_LIST_BYTES) {
        let previous = index
            .checked_sub(1)
            .map_or(b' ', |previous_index| bytes[previous_index]);
        match byte {
            b')' if depth == 0 => {
                items.push(text[start..index].trim());
                items.retain(|item| !item.is_empty());
                return Some((items, index));
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            // A comparison has a space before it, and a type's arguments have none.
            b'<' if previous.is_ascii_alphanumeric() => angle_depth += 1,
            b'>' if angle_depth > 0 && !b"-=".contains(&previous) => angle_depth -= 1,
            b',' if depth == 0 && angle_depth == 0 => {
                items.push(text[start..index].trim());
                start = index + 1;
            }
            _ => {}
        }
    }
    None
}

/// Returns `source` with comments removed and every string literal emptied.
pub(super) fn strip_comments_and_strings(path: &str, source: &str) -> String {
    let is_script = [".py", ".rb", ".ex"]
        .iter()
        .any(|extension| path.ends_with(extension));
    let delimiters: &[(&str, &str)] = match is_script {
        true => &[
            ("#", "\n"),
            ("\"\"\"", "\"\"\""),
            ("'''", "'''"),
            ("\"", "\""),
            ("'", "'"),
        ],
        // A lone `'` starts a lifetime.
        false if path.ends_with(".rs") => &[("//", "\n"), ("/*", "*/"), ("'\"", "'"), ("\"", "\"")],
        false => &[
            ("//", "\n"),
            ("/*", "*/"),
            ("\"", "\""),
            ("'", "'"),
            ("`", "`"),
        ],
    };
    let mut code = String::new();
    let mut rest = source.trim_start_matches('\u{feff}');
    while let Some(first) = rest.chars().next() {
        let Some((open, close)) = delimiters.iter().find(|pair| rest.starts_with(pair.0)) else {
            code.extend((first != '\r').then_some(first));
            rest = &rest[first.len_utf8()..];
            continue;
        };
        let is_comment = open.starts_with(['#', '/']);
        rest = &rest[open.len()..];
        // An apostrophe in markup does not open a string, so a single quote ends at the end of its
        // line.
        let is_at_end =
            |rest: &str| rest.starts_with(close) || *open == "'" && rest.starts_with('\n');
        while !rest.is_empty() && !is_at_end(rest) {
            let skipped = if !is_comment && rest.starts_with('\\') {
                2
            } else {
                1
            };
            rest = &rest[rest.ceil_char_boundary(skipped)..];
        }
        if *close != "\n" {
            rest = rest.strip_prefix(close).unwrap_or(rest);
        }
        code.push_str(if is_comment { "" } else { "\"\"" });
    }
    code
}
