//! Parses hand-written front matter: case-insensitive keys and keywords, and a single value or a
//! list.

use std::str::FromStr;

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashSet;
use serde_json::{Map, Value};
use strum::VariantNames;

pub use crate::util::time::{parse_date, parse_timestamp};

/// The keys of one front matter, or of a mapping inside it. An empty value counts as absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FrontMatterValues(Map<String, Value>);

impl FrontMatterValues {
    pub fn new(mapping: &Map<String, Value>) -> Self {
        let entries = mapping.iter();
        Self(
            entries
                .map(|(key, value)| (normalize_key(key), value.clone()))
                .collect(),
        )
    }

    pub(crate) fn get_text(&self, key: &str) -> Result<Option<String>> {
        self.get_parsed(key, |text| Ok(text.to_owned()))
    }

    /// Returns the value of `key`, converted by `parse`. An error names the key.
    pub(crate) fn get_parsed<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let read = || {
            let text = self.0.get(key).map(parse_scalar).transpose()?.flatten();
            text.as_deref().map(parse).transpose()
        };
        read().with_context(|| format!("bad `{key}`"))
    }

    /// Returns the items of the list at `key`. A single value is a list of one item.
    pub(crate) fn get_items(&self, key: &str) -> &[Value] {
        match self.0.get(key) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(items)) => items,
            Some(single) => std::slice::from_ref(single),
        }
    }

    /// Returns the words or paths at `key`, given as a YAML list or separated by commas.
    pub(crate) fn get_list(&self, key: &str) -> Result<Vec<String>> {
        if let Some(Value::String(line)) = self.0.get(key) {
            return Ok(split_commas(line));
        }
        let items = self.get_items(key).iter().map(parse_scalar);
        let items: Result<_> = items.filter_map(Result::transpose).collect();
        items.with_context(|| format!("bad `{key}`"))
    }
}

/// Returns `value` as trimmed text, or `None` if it is empty.
pub(crate) fn parse_scalar(value: &Value) -> Result<Option<String>> {
    Ok(match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => bail!("expected one value; put it in quotes"),
    })
}

/// Splits `line` at commas, except for those inside a glob's braces.
pub fn split_commas(line: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let parts = line.split(|c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    });
    let parts = parts.map(str::trim).filter(|part| !part.is_empty());
    parts.map(str::to_owned).collect()
}

/// Replaces `list` with the items of `input`, deduplicated and converted by `normalize`. An item
/// that was already in `list` is not normalized, so a dangling link does not block an edit.
pub(crate) fn replace_list(
    list: &mut Vec<String>,
    input: &Option<Vec<String>>,
    normalize: impl Fn(&str) -> Result<String>,
) -> Result<()> {
    let Some(input) = input else {
        return Ok(());
    };
    let previous = FxHashSet::from_iter(std::mem::take(list));
    for item in input.iter().filter(|item| !item.trim().is_empty()) {
        let item = if previous.contains(item) {
            item.clone()
        } else {
            normalize(item)?
        };
        if !item.is_empty() {
            list.push(item);
        }
    }
    remove_duplicates(list);
    Ok(())
}

/// Removes duplicate items from `list`, retaining the first occurrence.
pub(crate) fn remove_duplicates(list: &mut Vec<String>) {
    let mut visited = FxHashSet::default();
    list.retain(|item| visited.insert(item.clone()));
}

/// Normalizes a key or keyword: `In Progress` and `in-progress` become `in_progress`.
pub(crate) fn normalize_key(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

pub(crate) fn parse_keyword<T: FromStr + VariantNames>(text: &str) -> Result<T> {
    let error_context = || format!("`{text}` is not one of {}", T::VARIANTS.join(", "));
    normalize_key(text).parse().ok().with_context(error_context)
}

pub(crate) fn parse_bool(text: &str) -> Result<bool> {
    match normalize_key(text).as_str() {
        "true" | "yes" | "y" | "on" | "x" | "1" => Ok(true),
        "false" | "no" | "n" | "off" | "0" => Ok(false),
        _ => bail!("`{text}` is neither true nor false"),
    }
}

pub(crate) fn parse_integer<T: FromStr>(text: &str) -> Result<T> {
    let number = text.trim().parse().ok();
    number.with_context(|| format!("`{text}` is not a whole number"))
}

/// Parses a finite, non-negative number.
pub(crate) fn parse_non_negative(text: &str) -> Result<f64> {
    let number = text.trim().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .with_context(|| format!("`{text}` is not a number such as 2 or 1.5"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replace_list_deduplicates_and_preserves_existing_items() {
        let mut list = vec!["Old".to_owned(), "gone".to_owned()];
        let input = ["A", " ", "Old", "a"].map(str::to_owned).to_vec();
        replace_list(&mut list, &Some(input), |item| Ok(item.to_lowercase())).unwrap();
        assert_eq!(list, ["a", "Old"]);
    }

    #[test]
    fn splits_at_commas_outside_braces() {
        assert_eq!(split_commas("a, src/{b,c}.rs,"), ["a", "src/{b,c}.rs"]);
    }
}
