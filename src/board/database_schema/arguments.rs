//! Parses argument lists such as `"users", [a, b], unique: true`, whose syntax Ruby and Prisma
//! share.

#[derive(Default)]
pub(super) struct ArgumentList<'a> {
    /// The positional arguments, as written.
    pub positional: Vec<&'a str>,
    named: Vec<(&'a str, &'a str)>,
}

impl<'a> ArgumentList<'a> {
    /// Parses `text`. The list may be in brackets, and any text after the closing one is ignored.
    pub(crate) fn parse(text: &'a str) -> Self {
        let mut arguments = Self::default();
        for item in split_top_level(strip_brackets(text.trim(), ['(', '{']), ',') {
            let has_valid_name =
                |pair: &(&str, &str)| pair.0.chars().all(is_word_character) && !pair.0.is_empty();
            let parse_hash_rocket = || {
                item.strip_prefix(':')?
                    .split_once("=>")
                    .map(|pair| (pair.0.trim(), pair.1))
            };
            match item
                .split_once(':')
                .filter(has_valid_name)
                .or_else(parse_hash_rocket)
            {
                Some((name, value)) => arguments.named.push((name, value.trim())),
                None => arguments.positional.push(item),
            }
        }
        arguments
    }

    /// Returns the argument `name` as written.
    pub(crate) fn get_raw(&self, name: &str) -> Option<&'a str> {
        self.named
            .iter()
            .find(|pair| pair.0 == name)
            .map(|pair| pair.1)
    }

    pub(crate) fn get_unquoted(&self, name: &str) -> Option<String> {
        self.get_raw(name).map(unquote_literal)
    }

    pub(crate) fn has_value(&self, name: &str, value: &str) -> bool {
        self.get_raw(name) == Some(value)
    }

    pub(crate) fn get_positional(&self, position: usize) -> Option<String> {
        self.positional.get(position).copied().map(unquote_literal)
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the names in `[a, b]` or `%i[a b]`, or `value` as a single name.
pub(super) fn parse_name_list(value: &str) -> Vec<String> {
    let items = match value.strip_prefix("%i").or(value.strip_prefix("%w")) {
        Some(words) => split_top_level(strip_brackets(words, ['[', '(']), ' '),
        None => split_top_level(strip_brackets(value, ['[']), ','),
    };
    items.into_iter().map(unquote_literal).collect()
}

/// Returns the content of the string or symbol literal `value`.
pub(super) fn unquote_literal(value: &str) -> String {
    let value = value.trim_prefix(':');
    let strip_quotes = |quote| value.strip_circumfix(quote, quote);
    strip_quotes('"')
        .or(strip_quotes('\''))
        .unwrap_or(value)
        .to_owned()
}

/// Returns the text between the bracket that opens `text` and its match, or all of `text` if it
/// starts with none of `openers`.
pub(super) fn strip_brackets<const N: usize>(text: &str, openers: [char; N]) -> &str {
    if !text.starts_with(openers) {
        return text;
    }
    let end = iter_code_characters(text)
        .skip(1)
        .find(|token| token.2 == 0);
    &text[1..end.map_or(text.len(), |token| token.0)]
}

/// Splits `text` at each `separator` that is outside strings and brackets.
pub(super) fn split_top_level(text: &str, separator: char) -> Vec<&str> {
    let ends = iter_code_characters(text)
        .filter(|token| token.1 == separator && token.2 == 0)
        .map(|token| token.0);
    let mut start = 0;
    let parts = ends
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}

/// Returns each non-empty line with its number, without its comment. A line that leaves a bracket
/// open or ends in a comma is joined with the next.
pub(super) fn split_logical_lines(text: &str, comment_marker: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut depth = 0usize;
    let mut is_continued = false;
    for (line, number) in text.lines().zip(1..) {
        let end =
            iter_code_characters(line).find(|token| line[token.0..].starts_with(comment_marker));
        let line = line[..end.map_or(line.len(), |token| token.0)]
            .trim()
            .replace('\t', " ");
        match lines.last_mut() {
            _ if line.is_empty() => continue,
            Some((_, last)) if is_continued => last.extend([" ", &line]),
            _ => lines.push((number, line.clone())),
        }
        for (_, character, _) in iter_code_characters(&line) {
            depth = (depth + usize::from("([".contains(character)))
                .saturating_sub(")]".contains(character).into());
        }
        is_continued = depth > 0 || line.ends_with(',');
    }
    lines
}

/// Iterates over the characters outside strings, each with its offset and the bracket depth after
/// it.
fn iter_code_characters(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let mut quote = None;
    let mut is_escaped = false;
    let mut depth = 0usize;
    text.char_indices().filter_map(move |(offset, character)| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(opening_quote), _) => {
                quote = (character != opening_quote).then_some(opening_quote)
            }
            (None, '"' | '\'') => quote = Some(character),
            (None, _) => {
                depth = (depth + usize::from("([{".contains(character)))
                    .saturating_sub(")]}".contains(character).into());
                return Some((offset, character, depth));
            }
        }
        None
    })
}
