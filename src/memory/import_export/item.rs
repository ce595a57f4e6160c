//! The format-independent representation of a task or note that is being imported.

use std::fmt;

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use super::ExternalTool;
use super::portable::PortableRecord;
use crate::memory::records::values;
use crate::memory::records::yaml::LineTree;
use crate::memory::records::{FrontMatterValues, RecordKind};
use crate::util::{text, time};

/// The front matter key for values of another tool that have no native field.
pub(super) const UNMAPPED_KEY: &str = "imported";

pub(super) struct ImportItem<T> {
    pub fields: T,
    pub old_id: Option<String>,
    pub parts: Vec<(Option<&'static str>, String)>,
    /// Front matter keys that are not native fields.
    pub extra: Map<String, Value>,
    /// The month of the archive that the record belongs in.
    pub archive_month: Option<String>,
    pub origin: ItemOrigin,
    pub location: SourceLocation,
}

pub(super) enum ItemOrigin {
    /// A native export, with the path and text of the record's file if the export has them.
    Export(Option<(String, String)>),
    /// Another tool's store. An edit there changes `content_hash`, but not `key`.
    Store {
        tool: ExternalTool,
        key: String,
        content_hash: String,
    },
    Plan,
}

/// The location of an item in the import source.
#[derive(Clone, Debug, Default)]
pub(super) struct SourceLocation {
    pub file: String,
    /// A description such as `task 3`, for a format without line numbers.
    pub label: String,
    pub line: usize,
    /// The line number of each native key.
    pub key_lines: Vec<(String, usize)>,
}

/// An error or warning about an import source.
#[derive(Clone, Debug)]
pub(super) struct ImportDiagnostic {
    file: String,
    line: usize,
    message: String,
}

/// A key that could not be used.
pub(super) struct UnusedKey {
    pub key: String,
    pub value: Value,
    /// `None` if the key is not a native field.
    pub error: Option<anyhow::Error>,
}

impl<T: PortableRecord> ImportItem<T> {
    /// Returns the item built from the valid keys of `mapping`, and the unused keys. The item's
    /// title is empty if none could be read.
    pub(crate) fn from_mapping(
        mapping: &Map<String, Value>,
        lines: Option<&LineTree>,
        origin: ItemOrigin,
        location: SourceLocation,
    ) -> (Self, Vec<UnusedKey>) {
        let parse = |should_validate| {
            Self::parse_mapping(mapping, lines, location.clone(), should_validate)
        };
        // Validating each key separately is several times slower, and only needed to identify
        // invalid keys.
        let result = parse(|key| key == "title").or_else(|_| parse(|_| true));
        let (item, unused) = result.expect("each of the keys has been read alone");
        (Self { origin, ..item }, unused)
    }

    /// Omits each invalid key that `should_validate` selects, and fails if any other key is
    /// invalid.
    fn parse_mapping(
        mapping: &Map<String, Value>,
        lines: Option<&LineTree>,
        mut location: SourceLocation,
        should_validate: fn(&str) -> bool,
    ) -> Result<(Self, Vec<UnusedKey>)> {
        let native_fields = serde_json::to_value(T::default()).unwrap_or_default();
        let mut fields = Map::new();
        let mut parts = Vec::new();
        let mut unused = Vec::new();
        let mut old_id = None;
        for (index, (input_key, value)) in mapping.iter().enumerate() {
            let key = T::resolve_key(input_key);
            let line = lines.and_then(|tree| tree.children.get(index));
            location
                .key_lines
                .extend(line.map(|tree| (key.clone(), tree.line)));
            let part = T::PARTS.iter().find(|entry| entry.0 == key);
            let is_native = part.is_some() || native_fields.get(&key).is_some();
            let result = match part {
                _ if !is_native => Ok(()),
                Some((_, section)) if parts.iter().all(|(existing, _)| existing != section) => {
                    parse_text(value).map(|text| parts.push((*section, text)))
                }
                None if matches!(values::parse_scalar(value), Ok(None)) => Ok(()),
                None if key == "id" => values::parse_scalar(value).map(|id| old_id = id),
                None if !fields.contains_key(&key) => {
                    let validation = if should_validate(&key) {
                        validate_field::<T>(&key, value)
                    } else {
                        Ok(())
                    };
                    if validation.is_ok() {
                        fields.insert(key, value.clone());
                    }
                    validation
                }
                _ => Err(anyhow::anyhow!("`{input_key}` sets `{key}` a second time")),
            };
            if !is_native || result.is_err() {
                location
                    .key_lines
                    .extend(line.map(|tree| (input_key.clone(), tree.line)));
                unused.push(UnusedKey {
                    key: input_key.clone(),
                    value: value.clone(),
                    error: result.err(),
                });
            }
        }
        let title = fields.insert("title".into(), "?".into());
        let title = title.and_then(|value| values::parse_scalar(&value).ok().flatten());
        let mut fields = T::from_front_matter(String::new(), &FrontMatterValues::new(&fields))?;
        fields.set_title(text::to_single_line(&title.unwrap_or_default()));
        let item = Self {
            fields,
            old_id,
            parts,
            extra: Map::new(),
            archive_month: None,
            origin: ItemOrigin::Plan,
            location,
        };
        Ok((item, unused))
    }

    /// Preserves a value of another tool that has no native field.
    pub(crate) fn preserve_value(&mut self, key: &str, value: Value) {
        let unmapped = self.extra.entry(UNMAPPED_KEY).or_insert(Map::new().into());
        unmapped[key] = value;
    }

    /// Returns the tool whose store the item comes from.
    pub(crate) fn get_tool(&self) -> Option<ExternalTool> {
        match self.origin {
            ItemOrigin::Store { tool, .. } => Some(tool),
            _ => None,
        }
    }

    pub(crate) fn get_part(&self, section: Option<&str>) -> &str {
        let part = self.parts.iter().find(|entry| entry.0 == section);
        part.map_or("", |entry| &entry.1)
    }
}

/// Fails if `value` is not valid for `key` in a record of kind `T`.
fn validate_field<T: RecordKind>(key: &str, value: &Value) -> Result<()> {
    let entries = [("title", &"?".into()), (key, value)];
    let entries = entries.map(|(key, value)| (key.to_owned(), value.clone()));
    let values = FrontMatterValues::new(&Map::from_iter(entries));
    T::from_front_matter(String::new(), &values)?;
    Ok(())
}

/// Returns whether `name` has the form `YYYY-MM` of an [`ImportItem::archive_month`].
pub(super) fn is_month(name: &str) -> bool {
    // `name` becomes a directory name, so other spellings such as `2027/03` are rejected.
    time::parse_year_month(name).is_some_and(|month| month.format("%Y-%m").to_string() == name)
}

fn parse_text(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.replace("\r\n", "\n")),
        Value::Array(_) | Value::Object(_) => bail!("expected text; put it in quotes or after `|`"),
        other => Ok(values::parse_scalar(other)?.unwrap_or_default()),
    }
}

impl SourceLocation {
    /// Creates a diagnostic for the value of `key`, or for the whole item if `key` is empty.
    pub(crate) fn create_diagnostic(&self, key: &str, text: impl fmt::Display) -> ImportDiagnostic {
        let line = self.key_lines.iter().find(|entry| entry.0 == key);
        let line = line.map_or(self.line, |entry| entry.1);
        let text = text::to_single_line(&format!("{text:#}"));
        ImportDiagnostic {
            file: self.file.clone(),
            line,
            message: match line {
                0 => format!("{}: {text}", self.label),
                _ => text,
            },
        }
    }
}

impl ImportDiagnostic {
    pub(crate) fn compare_location(&self, other: &Self) -> std::cmp::Ordering {
        (&self.file, self.line).cmp(&(&other.file, other.line))
    }
}

impl fmt::Display for ImportDiagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}, {}", self.file, self.message),
            line => write!(f, "{}, line {line}: {}", self.file, self.message),
        }
    }
}
