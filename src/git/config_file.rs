//! Parses one git config file without starting a process. Includes are not followed.

use std::path::Path;

use crate::util::files;

const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// Returns the keys and values in the config file `file`, or nothing if it cannot be read. Keys
/// are in the form of `git config --list`.
pub(super) fn read_settings(file: &Path) -> Vec<(String, String)> {
    let bytes = files::read_bytes(file, MAX_CONFIG_BYTES).ok().flatten();
    parse_settings(&String::from_utf8_lossy_owned(bytes.unwrap_or_default()))
}

pub(super) fn parse_settings(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let mut remaining = text.trim_prefix('\u{feff}');
    let mut section = String::new();
    let mut settings = Vec::new();
    loop {
        remaining = remaining.trim_start();
        if remaining.is_empty() {
            return settings;
        }
        if let Some(header) = remaining.strip_prefix('[') {
            let name_length = header.find([' ', '\t', ']']).unwrap_or(header.len());
            section = header[..name_length].to_ascii_lowercase();
            remaining = &header[name_length..];
            let subsection = take_value(&mut remaining, ']');
            if !subsection.is_empty() {
                section = format!("{section}.{subsection}");
            }
            continue;
        }
        let after_name =
            remaining.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '-');
        let name = remaining[..remaining.len() - after_name.len()].to_ascii_lowercase();
        let assigned = after_name.trim_start_matches([' ', '\t']).strip_prefix('=');
        remaining = assigned.unwrap_or(after_name);
        let mut value = take_value(&mut remaining, '\n');
        if assigned.is_none() {
            "true".clone_into(&mut value);
        }
        settings.push((format!("{section}.{name}"), value));
    }
}

/// Removes the text up to an unquoted `terminator` from `remaining`, and returns it without its
/// quotes, escapes, comment and surrounding whitespace.
fn take_value(remaining: &mut &str, terminator: char) -> String {
    let mut value = String::new();
    let mut significant_length = 0;
    let mut is_quoted = false;
    let mut characters = remaining.chars();
    while let Some(character) = characters.next() {
        match character {
            '\n' => break,
            '"' => is_quoted = !is_quoted,
            '\\' => match characters.next() {
                Some('\n') | None => continue,
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(escaped) => value.push(escaped),
            },
            _ if is_quoted => value.push(character),
            _ if character == terminator => break,
            '#' | ';' => {
                characters.find(|next| *next == '\n');
                break;
            }
            ' ' | '\t' => {
                if !value.is_empty() {
                    value.push(character);
                }
                continue;
            }
            _ => value.push(character),
        }
        significant_length = value.len();
    }
    *remaining = characters.as_str();
    value.truncate(significant_length);
    value
}

pub(super) fn parse_boolean(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    !matches!(value.as_str(), "" | "false" | "no" | "off" | "0")
}
