//! Reduces JSON values to their keys and the types of their values.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::Value;

/// The key paths of JSON values, grouped by the command or file that the values came from.
#[derive(Default)]
pub struct KeyPaths(BTreeMap<String, BTreeSet<String>>);

impl KeyPaths {
    pub fn add_value(&mut self, source: &str, value: &Value) {
        collect_paths(value, "", self.0.entry(source.to_owned()).or_default());
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        for (source, paths) in &self.0 {
            text += &format!("{source}\n");
            for path in paths {
                text += &format!("  {path}\n");
            }
        }
        text
    }
}

fn collect_paths(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
    let type_name = match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                let key = if is_field_name(key) { key } else { "*" };
                collect_paths(field, &format!("{path}.{key}"), paths);
            }
            return;
        }
        Value::Array(elements) if !elements.is_empty() => {
            for element in elements {
                collect_paths(element, &format!("{path}[]"), paths);
            }
            return;
        }
        Value::Object(_) => "{}",
        Value::Array(_) => "[]",
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    paths.insert(format!("{path}: {type_name}"));
}

/// Returns `false` for a key that is data, such as a path, a date or an id.
fn is_field_name(key: &str) -> bool {
    let is_identifier = key
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '_');
    let first_word = key.split('_').next().unwrap_or_default();
    is_identifier && first_word.chars().all(char::is_alphabetic)
}

/// Replaces each name in `path` that contains a hash, an id or a number with `*`.
pub fn mask_generated_names(path: &str) -> String {
    let generated_name = Regex::new(r"[^/.]*[0-9][^/.]*").unwrap();
    generated_name.replace_all(path, "*").into_owned()
}
