//! YAML front matter that can be changed one key at a time, so that the other lines, comments
//! included, stay as their author wrote them and two branches' edits touch different lines.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::values::normalize_key;
use super::yaml;

#[derive(Clone, Debug, Default)]
pub(super) struct FrontMatter {
    text: String,
    pub mapping: Map<String, Value>,
    /// For each key of `mapping`, the index of the line on which it starts.
    start_lines: Vec<usize>,
}

impl FrontMatter {
    /// Parses the text between the two `---` lines. Line numbers in errors refer to the file.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (value, lines) = yaml::parse_document(text, 2)?;
        let mapping = match value {
            Value::Null => Map::new(),
            Value::Object(mapping) => mapping,
            _ => bail!("the front matter is not a list of `key: value` lines"),
        };
        let starts = lines
            .children
            .iter()
            .map(|location| location.line.saturating_sub(2));
        Ok(Self {
            text: text.to_owned(),
            mapping,
            start_lines: starts.collect(),
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Returns the front matter with the keys of `changes` set, or removed where the value is null.
    pub(crate) fn with_changes(&self, changes: &Map<String, Value>) -> Result<Self> {
        let mut expected = self.mapping.clone();
        for (key, value) in changes {
            let existing_key = self
                .find_key_index(key)
                .and_then(|index| self.mapping.keys().nth(index));
            let key = existing_key.unwrap_or(key);
            match value {
                Value::Null => expected.shift_remove(key),
                _ => expected.insert(key.clone(), value.clone()),
            };
        }
        let parse_if_expected = |text: String| {
            Self::parse(&text)
                .ok()
                .filter(|parsed| parsed.mapping == expected)
        };
        // A flow or indented mapping does not have one line per key, so it is regenerated.
        let regenerate = || {
            parse_if_expected(
                expected
                    .iter()
                    .map(|(key, value)| format_entry(key, value))
                    .collect(),
            )
        };
        parse_if_expected(self.splice_keys(&expected))
            .or_else(regenerate)
            .context("the front matter cannot be written as YAML")
    }

    fn find_key_index(&self, key: &str) -> Option<usize> {
        let key = normalize_key(key);
        self.mapping
            .keys()
            .position(|existing| normalize_key(existing) == key)
    }

    fn splice_keys(&self, expected: &Map<String, Value>) -> String {
        let lines: Vec<_> = self.text.split_inclusive('\n').collect();
        let start = |index: usize| {
            self.start_lines
                .get(index)
                .map_or(lines.len(), |&line| line.min(lines.len()))
        };
        let mut text = lines[..start(0)].concat();
        for (index, (key, old)) in self.mapping.iter().enumerate() {
            let mut key_lines = &lines[start(index)..start(index + 1)];
            if expected.get(key) != Some(old) {
                text.extend(expected.get(key).map(|value| format_entry(key, value)));
                // Comments and blank lines at the end belong to the next key.
                let is_value = |line: &&str| !line.starts_with('#') && !line.trim().is_empty();
                let last_value_line = key_lines.iter().rposition(is_value);
                key_lines = &key_lines[last_value_line.map_or(0, |last| last + 1)..];
            }
            text.extend(key_lines.iter().copied());
        }
        let added = expected
            .iter()
            .filter(|entry| !self.mapping.contains_key(entry.0));
        text.extend(added.map(|(key, value)| format_entry(key, value)));
        text
    }
}

/// Formats the lines of one top-level key. No value starts in column 0 and no scalar spans lines,
/// so none can be mistaken for a `---` or a conflict marker.
fn format_entry(key: &str, value: &Value) -> String {
    let key = format_inline(&key.into());
    match value {
        Value::Array(items) if !items.is_empty() => {
            let lines: String = items
                .iter()
                .map(|item| format!("  - {}\n", format_inline(item)))
                .collect();
            format!("{key}:\n{lines}")
        }
        _ => format!("{key}: {}\n", format_inline(value)),
    }
}

/// Formats `value` as a plain scalar if every YAML parser reads that as the same text, and
/// otherwise as JSON, which is valid YAML.
fn format_inline(value: &Value) -> String {
    match value {
        Value::String(text) if is_plain_scalar(text) => text.clone(),
        _ => {
            let escape = |c: char| match c {
                '\u{7f}'..='\u{9f}'
                | '\u{2028}'
                | '\u{2029}'
                | '\u{feff}'
                | '\u{fffe}'
                | '\u{ffff}' => {
                    format!("\\u{:04x}", u32::from(c))
                }
                _ => c.to_string(),
            };
            value.to_string().chars().map(escape).collect()
        }
    }
}

fn is_plain_scalar(text: &str) -> bool {
    let keywords = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let is_date = text.len() >= 10 && text.as_bytes()[4] == b'-' && text.starts_with(['1', '2']);
    (text.starts_with(char::is_alphabetic) || is_date)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || " _-./*(),'+?!@:".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !keywords
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn apply_changes(text: &str, changes: Value) -> String {
        let front = FrontMatter::parse(text).unwrap();
        front
            .with_changes(changes.as_object().unwrap())
            .unwrap()
            .text
    }

    #[test]
    fn rewrites_only_lines_of_changed_keys() {
        let before = "# mine\nStatus:   todo\n\n# why\nx: [1,  2] # two\nfiles:\n- a\n- b\n";
        assert_eq!(
            apply_changes(
                before,
                json!({"status": "done", "files": null, "due": "2027-01-02"})
            ),
            "# mine\nStatus: done\n\n# why\nx: [1,  2] # two\ndue: 2027-01-02\n"
        );
    }

    #[test]
    fn parses_issue_number_in_title_as_text() {
        let text = "é: 1\nTitle: Fix bug #4 in login \r\nwhy: a # 5\ndepends_on: b #1\n";
        assert_eq!(
            Value::Object(FrontMatter::parse(text).unwrap().mapping),
            json!({"é": 1, "Title": "Fix bug #4 in login", "why": "a", "depends_on": "b"})
        );
    }

    #[test]
    fn preserves_values_of_flow_mapping() {
        assert_eq!(
            apply_changes("{a: 1, b: 2}\n", json!({"a": 3})),
            "a: 3\nb: 2\n"
        );
    }

    #[test]
    fn preserves_numeric_looking_strings() {
        let front = FrontMatter::parse("a: 1.10\nb: 007\nc: 7\nd: no\n").unwrap();
        let expected = json!({"a": "1.10", "b": "007", "c": 7, "d": "no"});
        assert_eq!(Value::Object(front.mapping), expected);
    }

    #[test]
    fn reports_file_line_number_in_errors() {
        let deep = format!("a: {}{}\n", "[".repeat(40), "]".repeat(40));
        for (text, cause) in [
            ("a: 1\nb: c: d\n", "line 3"),
            ("a: 1\nA: 2\n", "line 3 sets `A` a second time"),
            ("a: &x 1\nb: *x\n", "alias"),
            ("- a\n", "key: value"),
            (&deep, "deeper"),
        ] {
            let error = FrontMatter::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn round_trips_arbitrary_text(text in "(?s).{0,12}|[a-z12 :#'\"\\-\n,]{0,12}", number in 0.0..1e9) {
            let expected = json!({"a": text, "b": [text, {"text": text}], "c": number});
            let front = FrontMatter::parse(&apply_changes("", expected.clone())).unwrap();
            prop_assert_eq!(Value::Object(front.mapping), expected);
        }
    }
}
