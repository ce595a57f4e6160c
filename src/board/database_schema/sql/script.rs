//! Splits a script into statements, so that a parse error affects only one statement.
//!
//! A script contains more than SQL: a dump's rows, the client's commands, and the down section of a
//! migration.

/// The markers of the up and down sections of a migration, in lower case and without spaces.
const UP_MARKERS: [&str; 4] = ["+gooseup", "+migrateup", "migrate:up", "!ups"];
const DOWN_MARKERS: [&str; 6] = [
    "+goosedown",
    "+migratedown",
    "migrate:down",
    "!downs",
    "//@undo",
    "createabove/dropbelow",
];

/// Prefixes that start a statement even if the previous one has no semicolon, as SQL Server allows.
const STATEMENT_PREFIXES: [&str; 4] = [
    "create table ",
    "alter table ",
    "create index ",
    "create unique index ",
];

#[derive(Default)]
pub(super) struct SqlScript<'a> {
    /// The statements outside down sections, each with the number of its first line.
    pub statements: Vec<(usize, &'a str)>,
    /// The line of a quote that is never closed.
    pub unclosed_quote_line: Option<usize>,
}

pub(super) fn split_statements(text: &str) -> SqlScript<'_> {
    let mut script = SqlScript::default();
    let mut rest = text;
    let mut line = 1;
    let mut is_line_start = true;
    // The line and offset at which the current statement began, and whether it is applied.
    let mut start: Option<(usize, usize, bool)> = None;
    let mut is_down = false;
    let mut delimiter = ";";
    let mut is_mysql = false;
    let is_statement_start = |text: &str| {
        STATEMENT_PREFIXES
            .iter()
            .any(|prefix| starts_with_ignoring_case(text, prefix))
    };
    while let Some(first) = rest.chars().next() {
        let offset = text.len() - rest.len();
        let current_line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        let (mut length, ends_statement) =
            if rest.starts_with("--") || (is_line_start && first == '#') {
                is_down = parse_direction_marker(current_line()).unwrap_or(is_down);
                (current_line().len(), false)
            } else if rest.starts_with("/*") {
                (find_end_offset(rest, 2, "*/"), false)
            } else if first.is_whitespace() {
                (first.len_utf8(), false)
            } else if rest.starts_with(delimiter) {
                (delimiter.len(), true)
            } else if is_line_start
                && (first == '\\' || current_line().trim().eq_ignore_ascii_case("go"))
            {
                (current_line().len(), true)
            } else if is_line_start
                && is_statement_start(rest)
                && start.is_some_and(|current| is_statement_start(&text[current.1..]))
            {
                (0, true)
            } else if start.is_none() && starts_with_ignoring_case(rest, "delimiter ") {
                delimiter = current_line().split_whitespace().nth(1).unwrap_or(";");
                (current_line().len(), true)
            } else {
                start.get_or_insert((line, offset, !is_down));
                is_mysql |= first == '`';
                let length = measure_token(rest, is_mysql);
                if length == rest.len() && "'\"`$".contains(first) && !rest[1..].ends_with(first) {
                    script.unclosed_quote_line = Some(line);
                }
                (length, false)
            };
        if let Some((line, start_offset, is_applied)) = start.take_if(|_| ends_statement) {
            let statement = &text[start_offset..offset];
            if starts_with_ignoring_case(statement, "copy ")
                && statement.to_lowercase().contains("from stdin")
            {
                length = find_end_offset(rest, 0, "\n\\.");
            }
            script
                .statements
                .extend(is_applied.then_some((line, statement)));
        }
        line += rest[..length].matches('\n').count();
        is_line_start = first == '\n' || (is_line_start && first.is_whitespace());
        rest = &rest[length..];
    }
    let last = start
        .filter(|current| current.2)
        .map(|current| (current.0, &text[current.1..]));
    script.statements.extend(last);
    script
}

/// Returns the text between the dollar quotes of `DO $$ ... $$`.
pub(super) fn extract_block_body(statement: &str) -> Option<&str> {
    if !starts_with_ignoring_case(statement, "do") {
        return None;
    }
    let quoted = &statement[statement.find('$')?..];
    let tag = parse_dollar_tag(quoted)?;
    quoted[tag.len()..].split(tag).next()
}

/// Returns `Some(true)` if `comment` starts a down section, and `Some(false)` if it starts an up
/// section.
fn parse_direction_marker(comment: &str) -> Option<bool> {
    let normalized = comment.to_lowercase().replace([' ', '\t', '-', '#'], "");
    let has_marker = |markers: &[&str]| markers.iter().any(|marker| normalized.starts_with(marker));
    (has_marker(&DOWN_MARKERS) || has_marker(&UP_MARKERS)).then(|| has_marker(&DOWN_MARKERS))
}

/// Returns the length of the string, quoted name, word or character at the start of `text`. Only
/// MySQL allows a backslash to escape a quote in any string.
fn measure_token(text: &str, is_mysql: bool) -> usize {
    let first = text.chars().next().unwrap_or_default();
    let measure_escaped_string = |from: usize, quote: u8| {
        let mut offset = from;
        while let Some(&byte) = text.as_bytes().get(offset).filter(|byte| **byte != quote) {
            offset += if byte == b'\\' { 2 } else { 1 };
        }
        text.len().min(offset + 1)
    };
    match first {
        '\'' | '"' if is_mysql => measure_escaped_string(1, first as u8),
        'E' | 'e' if text[1..].starts_with('\'') => measure_escaped_string(2, b'\''),
        '\'' | '"' | '`' => find_end_offset(text, 1, &text[..1]),
        '$' => parse_dollar_tag(text).map_or(1, |tag| find_end_offset(text, tag.len(), tag)),
        _ if first.is_alphanumeric() => text
            .find(|character: char| !character.is_alphanumeric())
            .unwrap_or(text.len()),
        _ => first.len_utf8(),
    }
}

fn parse_dollar_tag(text: &str) -> Option<&str> {
    let end = 1 + text[1..]
        .find(|character: char| !character.is_ascii_alphabetic() && character != '_')?;
    text[end..].starts_with('$').then(|| &text[..=end])
}

/// Returns the offset just past the first `terminator` after `from`, or the length of `text` if
/// there is none.
fn find_end_offset(text: &str, from: usize, terminator: &str) -> usize {
    text[from..]
        .find(terminator)
        .map_or(text.len(), |offset| from + offset + terminator.len())
}

fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}
