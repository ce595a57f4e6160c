//! The files of an import source, and the items that are read from them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::ExternalTool;
use super::item::{ImportDiagnostic, ImportItem, SourceLocation};
use crate::memory::notes::Note;
use crate::memory::records::values::normalize_key;
use crate::memory::records::yaml::{self, LineTree};
use crate::memory::tasks::Task;
use crate::util::files::{self, UnreadableFile};

/// An export of 10,000 tasks with long reports is about 60 MB.
pub(crate) const MAX_SOURCE_BYTES: u64 = 256 << 20;
pub(super) const MAX_RECORDS: usize = yaml::MAX_ITEMS;

/// The tasks and notes that were read, not yet compared with any project.
#[derive(Default)]
pub(crate) struct ImportSource {
    pub(super) tasks: Vec<ImportItem<Task>>,
    pub(super) notes: Vec<ImportItem<Note>>,
    /// The tools whose stores were read, each with the metadata that belongs to no task or note.
    pub(super) stores: Vec<(ExternalTool, Map<String, Value>)>,
    pub(super) errors: Vec<ImportDiagnostic>,
    pub(super) warnings: Vec<ImportDiagnostic>,
}

/// One parsed file.
pub(super) struct SourceFile {
    pub name: String,
    pub value: Value,
    lines: LineTree,
    pub is_yaml: bool,
}

/// One mapping in a file's list of tasks or notes.
pub(super) struct SourceEntry<'a> {
    pub mapping: &'a Map<String, Value>,
    pub lines: Option<&'a LineTree>,
    pub location: SourceLocation,
}

impl ImportSource {
    /// Returns the mappings in the list `key` of `file`. Any other item is recorded as an error.
    pub(super) fn collect_entries<'a>(
        &mut self,
        file: &'a SourceFile,
        key: &str,
    ) -> Result<Vec<SourceEntry<'a>>> {
        let (items, lines) = file.get_list(key)?;
        ensure!(
            items.len() <= MAX_RECORDS,
            "`{key}` has more than the limit of {MAX_RECORDS} items"
        );
        let mut entries = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let lines = lines.get(index);
            let location = file.create_location(format!("item {} of `{key}`", index + 1), lines);
            match item.as_object() {
                Some(mapping) => entries.push(SourceEntry {
                    mapping,
                    lines,
                    location,
                }),
                None => {
                    let expected = "expected keys and values, such as `- title: Fix login`";
                    self.errors.push(location.create_diagnostic("", expected));
                }
            }
        }
        Ok(entries)
    }
}

/// Parses `text` after checking the record count, because parsed values use many times the memory
/// of their text.
fn parse_json(text: &str) -> Result<Value> {
    let keys = serde_json::from_str::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    for list in keys.values().map(|raw| raw.get()).chain([text]) {
        let items = serde_json::from_str::<Vec<IgnoredAny>>(list).unwrap_or_default();
        ensure!(
            items.len() <= MAX_RECORDS,
            "a list has more than the limit of {MAX_RECORDS} items"
        );
    }
    Ok(serde_json::from_str(text)?)
}

impl SourceFile {
    pub(crate) fn open(path: &Path) -> Result<Option<Self>> {
        let text = files::read_text(path, MAX_SOURCE_BYTES)?;
        let parse = |text: String| Self::parse(&path.display().to_string(), &text);
        text.map(parse).transpose()
    }

    pub(crate) fn from_json(name: &str, value: Value) -> Self {
        Self {
            name: name.to_owned(),
            value,
            lines: LineTree::default(),
            is_yaml: false,
        }
    }

    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let is_json = name.to_lowercase().ends_with(".json");
        let is_yaml = !is_json && serde_json::from_str::<IgnoredAny>(text).is_err();
        let parsed = if is_json {
            parse_json(text).map(|value| (value, LineTree::default()))
        } else {
            yaml::parse_document(text, 1)
        };
        let (value, lines) = parsed.with_context(|| UnreadableFile(name.into()))?;
        let name = name.to_owned();
        Ok(Self {
            name,
            value,
            lines,
            is_yaml,
        })
    }

    /// Returns the normalized top-level keys, with their values and lines.
    pub(crate) fn iter_entries(&self) -> impl Iterator<Item = (String, &Value, Option<&LineTree>)> {
        let entries = self.value.as_object().into_iter().flatten().enumerate();
        entries.map(|(index, (key, value))| {
            (normalize_key(key), value, self.lines.children.get(index))
        })
    }

    pub(crate) fn get_value(&self, key: &str) -> Option<&Value> {
        self.iter_entries()
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1)
    }

    /// Returns whether the first task has all of `keys`.
    pub(crate) fn has_task_keys(&self, keys: &[&str]) -> bool {
        let first = self.get_list("tasks").ok().and_then(|list| list.0.first());
        first.is_some_and(|task| keys.iter().all(|key| task.get(key).is_some()))
    }

    /// Returns the mappings in the top-level list `key`.
    pub(crate) fn list_records(&self, key: &str) -> impl Iterator<Item = &Map<String, Value>> {
        let items = self.get_list(key).map_or(&[][..], |(items, _)| items);
        items.iter().filter_map(Value::as_object)
    }

    /// Returns whether `key` is a top-level list, which may be empty.
    pub(crate) fn has_list(&self, key: &str) -> bool {
        self.get_value(key).is_some_and(Value::is_array)
    }

    pub(crate) fn create_location(
        &self,
        label: String,
        lines: Option<&LineTree>,
    ) -> SourceLocation {
        SourceLocation {
            file: self.name.clone(),
            label,
            line: lines.map_or(0, |tree| tree.line),
            key_lines: Vec::new(),
        }
    }

    /// Returns the top-level list `key`. A file whose root is a list is a list of tasks.
    fn get_list(&self, key: &str) -> Result<(&[Value], &[LineTree])> {
        let (value, lines) = match self.iter_entries().find(|entry| entry.0 == key) {
            Some((_, value, lines)) => (value, lines),
            None if self.value.is_array() && key == "tasks" => (&self.value, Some(&self.lines)),
            None => (&Value::Null, None),
        };
        match value {
            Value::Array(items) => Ok((items, lines.map_or(&[], |tree| &tree.children))),
            Value::Null => Ok((&[], &[])),
            _ => bail!("`{key}` is not a list; start each item with `- `"),
        }
    }
}
