//! Names and values in env files, YAML, INI, HCL and tables.

use crate::redact::names::{self, SecretIndicator};
use crate::redact::{bytes, distinctiveness, values};

const TABLE_BORDERS: [char; 2] = ['|', '│'];

/// Whether `value` is a secret, given that it comes from a file or a store that contains secrets.
pub(crate) fn is_secret_entry(name: &str, value: &str) -> bool {
    let name = name.as_bytes();
    let value = value.as_bytes();
    let min_random_length = match names::classify_name(name) {
        Some(SecretIndicator::Password | SecretIndicator::Credential | SecretIndicator::Token) => {
            return true;
        }
        Some(SecretIndicator::Weak) => 8,
        None if names::is_public_name(name) => return false,
        None => 16,
    };
    let is_token_byte = |byte: &u8| byte.is_ascii_graphic() && !b",;\"".contains(byte);
    // Names such as `claude-haiku-4-5` change between letters and digits only at separators.
    let mut parts = value.split(|byte| b"-_.:/".contains(byte));
    let has_random_part = parts.any(|part| part.len() >= 8 && values::is_random_looking(part));
    value.len() >= min_random_length
        && value.iter().all(is_token_byte)
        && has_random_part
        && (!distinctiveness::is_file_or_host(value) || value.starts_with(b"https://hooks."))
}

/// Returns the name and the value of each line of `text` that has both.
pub(crate) fn parse_entries(text: &str) -> impl Iterator<Item = (&str, String)> {
    text.lines().filter_map(parse_entry)
}

pub(super) fn unquote(value: &str) -> &str {
    let unquote_with = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'']
        .into_iter()
        .find_map(unquote_with)
        .unwrap_or(value)
}

fn parse_entry(line: &str) -> Option<(&str, String)> {
    let is_table_row = line.starts_with(TABLE_BORDERS);
    let line = line.trim_start_matches([' ', '\t', '#', '+', '-', '|', '│']);
    let line = line.trim_prefix("export ").trim_prefix("declare -x ");
    let line = line.trim_prefix('"');
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let (name, rest) = line.split_at(bytes::skip_while(line.as_bytes(), 0, 200, is_name_byte));
    let rest = rest.trim_prefix('"');
    let value = if is_table_row {
        rest.split(TABLE_BORDERS).nth(1)?
    } else if let Some(value) = rest.trim_start().strip_prefix(['=', ':']) {
        value
    } else if rest.starts_with("  ") || rest.starts_with('\t') {
        rest
    } else {
        return None;
    };
    let value = parse_value(value.trim());
    (!name.is_empty() && !value.is_empty()).then_some((name, value))
}

/// Returns a value without its quotes and without a comment after it.
fn parse_value(text: &str) -> String {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter();
        if let Some(Ok(value)) = strings.next() {
            return value;
        }
    }
    if let Some(quote @ ('"' | '\'' | '`')) = text.chars().next() {
        return text[1..].split(quote).next().unwrap_or_default().to_owned();
    }
    if text.starts_with("# ") {
        return String::new();
    }
    let value = text.split_once(" #").map_or(text, |(value, _)| value);
    value.trim_end().to_owned()
}
