//! A JSON value that tracks its position in the source text. As in JavaScript, the last duplicate
//! key wins, and a string that is never read may contain a lone surrogate.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub(super) const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug)]
pub(super) struct JsonNode<'a> {
    text: &'a str,
    json: &'a str,
}

impl<'a> JsonNode<'a> {
    /// Parses the root object of `text`. A blank file is an empty object.
    pub(super) fn parse_root(text: &'a str) -> Result<Self> {
        let text = match text.trim_prefix(BOM) {
            blank if blank.trim().is_empty() => "{}",
            text => text,
        };
        // Parse as a map first, because its error message identifies a trailing comma.
        let json = match serde_json::from_str::<BTreeMap<String, &RawValue>>(text) {
            Err(error) if !error.is_data() => return Err(error.into()),
            _ => text.trim(),
        };
        let root = Self { text, json };
        root.ensure_valid(root.is_object(), "the settings", "an object")?;
        Ok(root)
    }

    pub(super) fn is_object(self) -> bool {
        self.json.starts_with('{')
    }

    pub(super) fn is_array(self) -> bool {
        self.json.starts_with('[')
    }

    pub(super) fn deserialize_value<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(self.json).ok()
    }

    pub(super) fn get_member(self, key: &str) -> Option<Self> {
        self.get_members().remove(key)
    }

    /// Returns the member `key` as a `T`, or `None` if it is missing or has another type.
    pub(super) fn deserialize_member<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        self.get_member(key)?.deserialize_value()
    }

    /// Returns the items of the member `key`, or an empty list if that is not an array.
    pub(super) fn get_member_items(self, key: &str) -> Vec<Self> {
        self.get_member(key)
            .map(Self::get_items)
            .unwrap_or_default()
    }

    /// Returns the members of an object, or an empty map for any other value.
    pub(super) fn get_members(self) -> BTreeMap<String, Self> {
        let members: BTreeMap<_, _> = serde_json::from_str(self.json).unwrap_or_default();
        let members = members.into_iter();
        members
            .map(|(key, raw)| (key, self.create_child(raw)))
            .collect()
    }

    /// Returns the items of an array, or an empty list for any other value.
    pub(super) fn get_items(self) -> Vec<Self> {
        let items: Vec<_> = serde_json::from_str(self.json).unwrap_or_default();
        items
            .into_iter()
            .map(|raw| self.create_child(raw))
            .collect()
    }

    /// Fails unless `is_valid`, with an error that gives `name`, this value's line and the expected
    /// `kind`.
    pub(super) fn ensure_valid(self, is_valid: bool, name: &str, kind: &str) -> Result<()> {
        ensure!(
            is_valid,
            "{name} at line {} must be {kind}",
            self.get_line_number()
        );
        Ok(())
    }

    fn get_line_number(self) -> usize {
        let offset = self.json.as_ptr().addr() - self.text.as_ptr().addr();
        self.text[..offset].matches('\n').count() + 1
    }

    fn create_child(self, raw: &'a RawValue) -> Self {
        let json = raw.get();
        Self { json, ..self }
    }
}
