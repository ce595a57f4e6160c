//! Parses and renders the complete file of one record.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::RecordBody;
use super::front_matter::FrontMatter;
use super::values::{self, FrontMatterValues};
use crate::memory::records::{ARCHIVE_DIRECTORY, MAX_RECORD_BYTES, Record, RecordKind};
use crate::project::{DATA_DIRECTORY, Project};
use crate::util::files::{self, UnreadableFile};
use crate::util::{state_file, text};

/// A record with its text. Modify `record` and `body`, then call
/// [`crate::memory::records::Transaction::save_record`].
#[derive(Clone, Debug)]
pub(crate) struct RecordDocument<T> {
    pub record: Record<T>,
    pub body: RecordBody,
    front_matter: FrontMatter,
    /// The fields as they were read, used to find the keys that must be rewritten.
    original_fields: Map<String, Value>,
    /// The path that the document was read from, or `None` if it is new.
    pub(in crate::memory::records) source_path: Option<String>,
    uses_crlf: bool,
}

impl<T: RecordKind> RecordDocument<T> {
    pub(crate) fn new(fields: T) -> Self {
        Self {
            record: Record {
                path: format!("{DATA_DIRECTORY}/{}/{}.md", T::DIRECTORY, fields.id()),
                fields,
                archived: false,
                revision: String::new(),
            },
            body: RecordBody::default(),
            front_matter: FrontMatter::default(),
            original_fields: Map::new(),
            source_path: None,
            uses_crlf: false,
        }
    }

    /// Reads the file at a record's `path`.
    pub(crate) fn open(project: &Project, path: &str) -> Result<Self> {
        Ok(Self::open_with_text(project, path)?.0)
    }

    pub(crate) fn open_with_text(project: &Project, path: &str) -> Result<(Self, String)> {
        let text = files::read_text(&project.root().join(path), MAX_RECORD_BYTES)?;
        let text = text.with_context(|| format!("{path} no longer exists"))?;
        let document = Self::parse(path, &text).with_context(|| UnreadableFile(path.into()))?;
        Ok((document, text))
    }

    /// Reads `text` as the file at `path`, whose name is the id if the front matter gives none.
    pub(crate) fn parse(path: &str, text: &str) -> Result<Self> {
        let uses_crlf = text.contains("\r\n");
        let text = text.replace("\r\n", "\n");
        let (front, body) = split_front_matter(&text)?;
        let front = FrontMatter::parse(front)?;
        let values = FrontMatterValues::new(&front.mapping);
        if let Some(version) = values.get_parsed("version", values::parse_non_negative)? {
            state_file::check_version(version.ceil() as u32, T::VERSION)?;
        }
        let id = values.get_text("id")?;
        let id = id.as_deref().unwrap_or(get_file_stem(path)).to_lowercase();
        ensure!(
            !id.contains(|c: char| c.is_control() || c == '/' || c == '\\'),
            "bad `id`: {id:?} contains a slash or a control character"
        );
        let fields = T::from_front_matter(id, &values)?;
        Ok(Self {
            original_fields: serialize_fields(&fields)?,
            record: Record {
                fields,
                path: path.to_owned(),
                archived: path.starts_with(&format!("{DATA_DIRECTORY}/{ARCHIVE_DIRECTORY}/")),
                revision: compute_revision(&text),
            },
            body: RecordBody(body.to_owned()),
            front_matter: front,
            source_path: Some(path.to_owned()),
            uses_crlf,
        })
    }

    /// Creates a new record from the `text` of an external file, with the file name of `path`.
    pub(crate) fn from_external_file(path: &str, text: &str) -> Result<Self> {
        let name = get_file_name(path);
        ensure!(
            name.to_lowercase().ends_with(".md") && !name.contains(['\\', ':', '\0']),
            "`{name}` is not the name of a Markdown file"
        );
        let copy = Self::parse(&format!("{DATA_DIRECTORY}/{}/{name}", T::DIRECTORY), text)?;
        Ok(Self {
            source_path: None,
            ..copy
        })
    }

    /// Returns the month of the archive that contains the record.
    pub(crate) fn get_archive_month(&self) -> Option<&str> {
        if !self.record.archived {
            return None;
        }
        self.record.path.rsplit('/').nth(1)
    }

    /// Returns the front matter keys that this version does not recognize.
    pub(crate) fn get_extra_keys(&self) -> Map<String, Value> {
        let mut extra = self.front_matter.mapping.clone();
        extra.retain(|key, _| !self.is_recognized_key(key));
        extra
    }

    /// Sets keys that this version does not recognize, so that an import loses no field.
    pub(crate) fn set_extra_keys(&mut self, extra: &Map<String, Value>) -> Result<()> {
        self.update_front_matter()?;
        if let Some(key) = extra.keys().find(|key| self.is_recognized_key(key)) {
            bail!("`{key}` is a field of every {}", T::NOUN);
        }
        self.front_matter = self.front_matter.with_changes(extra)?;
        Ok(())
    }

    /// Makes the next save move the record to the archive of `month` (`YYYY-MM`), or out of the
    /// archive if `month` is `None`.
    pub(crate) fn set_archive_month(&mut self, month: Option<&str>) {
        let name = get_file_name(&self.record.path);
        self.record.path = match month {
            Some(month) => format!("{DATA_DIRECTORY}/{ARCHIVE_DIRECTORY}/{month}/{name}"),
            None => format!("{DATA_DIRECTORY}/{}/{name}", T::DIRECTORY),
        };
        self.record.archived = month.is_some();
    }

    /// Returns the file's text merged with the changes in `other` since the common ancestor `base`.
    /// If both sides set a key, `self` wins, and a list gains the items that `other` added.
    pub(crate) fn merge_with(mut self, other: &Self, base: &Self) -> Result<String> {
        let our_keys = self.collect_keys();
        let base_keys = base.collect_keys();
        let mut changes = Map::new();
        for (key, theirs) in other.collect_keys() {
            let ours = our_keys.get(&key).unwrap_or(&Value::Null);
            let ancestor = base_keys.get(&key).unwrap_or(&Value::Null);
            if let Some(merged) = merge_values(ours, theirs, ancestor) {
                changes.insert(key, merged);
            }
        }
        self.front_matter = self.front_matter.with_changes(&changes)?;
        self.body = self.body.merge_with(&other.body, &base.body);
        self.render_text()
    }

    /// Returns the fields as they were read, and the unrecognized keys.
    fn collect_keys(&self) -> Map<String, Value> {
        let mut keys = self.original_fields.clone();
        keys.extend(self.get_extra_keys());
        keys
    }

    /// Returns the file's text, after verifying that it parses, so that no edit can corrupt a
    /// record.
    pub(in crate::memory::records) fn render_text(&mut self) -> Result<String> {
        self.update_front_matter()?;
        let text = format!("---\n{}---\n{}", self.front_matter.text(), self.body.0);
        ensure!(
            text.len() as u64 <= MAX_RECORD_BYTES / 2,
            "the file would be {} bytes, larger than the limit of {} MiB",
            text.len(),
            MAX_RECORD_BYTES >> 21
        );
        self.record = Self::parse(&self.record.path, &text)?.record;
        Ok(if self.uses_crlf {
            text.replace('\n', "\r\n")
        } else {
            text
        })
    }

    fn update_front_matter(&mut self) -> Result<()> {
        let current_fields = serialize_fields(&self.record.fields)?;
        let mut changes = Map::new();
        let mut keys = self.front_matter.mapping.keys();
        if !keys.any(|key| values::normalize_key(key) == "version") {
            changes.insert("version".into(), T::VERSION.into());
        }
        let changed = current_fields
            .iter()
            .filter(|(key, value)| self.original_fields.get(*key) != Some(value));
        changes.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
        self.front_matter = self.front_matter.with_changes(&changes)?;
        self.original_fields = current_fields;
        Ok(())
    }

    fn is_recognized_key(&self, key: &str) -> bool {
        let key = values::normalize_key(key);
        key == "version" || self.original_fields.contains_key(&key)
    }
}

/// Merges the values of one key. Returns `None` if `ours` is retained.
fn merge_values(ours: &Value, theirs: Value, base: &Value) -> Option<Value> {
    if theirs == *base {
        return None;
    }
    if ours == base {
        return Some(theirs);
    }
    let Value::Array(mut added) = theirs else {
        return None;
    };
    let [ours, base] = [ours, base].map(|value| value.as_array().map_or(&[][..], Vec::as_slice));
    // Checking a review item does not change its identity.
    let get_identity = |item: &Value| item.get("text").unwrap_or(item).clone();
    let existing: HashSet<_> = ours.iter().chain(base).map(get_identity).collect();
    added.retain(|item| !existing.contains(&get_identity(item)));
    Some([ours, &added].concat().into())
}

/// Returns a hash of `text` that ignores the kind of line ending, since git converts them.
pub(crate) fn compute_revision(text: &str) -> String {
    text::hash_to_hex(text.replace("\r\n", "\n"))
}

pub(in crate::memory::records) fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(in crate::memory::records) fn get_file_stem(path: &str) -> &str {
    let name = get_file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Returns `fields` as front matter keys, with null for empty values.
fn serialize_fields(fields: &impl RecordKind) -> Result<Map<String, Value>> {
    let Value::Object(mut keys) = serde_json::to_value(fields)? else {
        bail!("a record must serialize as a mapping");
    };
    for value in keys.values_mut() {
        if value.as_array().is_some_and(Vec::is_empty) || *value == "" {
            *value = Value::Null;
        }
    }
    Ok(keys)
}

/// Splits `text` into the front matter and the body.
pub(super) fn split_front_matter(text: &str) -> Result<(&str, &str)> {
    files::ensure_no_conflict_markers(text)?;
    ensure!(
        !text.starts_with("---\r"),
        "the lines end in a bare CR; save the file with LF or CRLF"
    );
    let (first, rest) = text.trim_start().split_once('\n').unwrap_or_default();
    ensure!(
        first.trim_end() == "---",
        "the file does not start with front matter between `---` lines"
    );
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok((&rest[..offset], &rest[offset + line.len()..]));
        }
        offset += line.len();
    }
    bail!("the front matter has no closing `---` line")
}
