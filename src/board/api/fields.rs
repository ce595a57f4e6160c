//! Converts the fields of a request, as forms and Vibe Engineering's clients send them, into the
//! fields of an edit.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::memory::notes::NoteKind;
use crate::memory::records::values::{
    parse_integer, parse_keyword, parse_non_negative, parse_scalar, split_commas,
};
use crate::memory::tasks::{Priority, TaskStatus, parse_embedded_review_items};

pub(crate) type RequestFields = Map<String, Value>;

/// The response to a request that saved `record`, with a warning for each field that was not set.
#[derive(Serialize)]
pub(crate) struct SavedRecord<T> {
    #[serde(flatten)]
    pub(super) record: T,
    pub(super) warnings: Vec<String>,
}

/// Maps Vibe Engineering's field names to the native ones.
const FIELD_ALIASES: &[(&str, &str)] = &[
    ("details", "report"),
    ("target_date", "due"),
    ("review", "review_items"),
    ("task_id", "tasks"),
];
const TEXT_FIELDS: &[&str] = &[
    "title",
    "description",
    "report",
    "category",
    "phase",
    "due",
    "created_by",
    "assigned_to",
    "waits_for_phase",
    "waits_until",
    "text",
    "why",
    "revisit",
];
const LIST_FIELDS: &[&str] = &[
    "tags",
    "files",
    "depends_on",
    "waits_for",
    "related",
    "notes",
    "reviews",
    "sessions",
    "supersedes",
    "tasks",
];
/// The fields that the operations set automatically.
const READ_ONLY_FIELDS: &[&str] = &[
    "id",
    "aliases",
    "created_at",
    "updated_at",
    "started_at",
    "completed_at",
    "lines_added",
    "lines_removed",
    "files_changed",
    "commits",
    "tokens",
    "tokens_used",
    "cost_usd",
    "unpriced_tokens",
    "resolved_events",
];

/// Returns `input` with native field names and types.
pub(super) fn normalize_fields(input: RequestFields) -> Result<RequestFields> {
    let mut fields = RequestFields::new();
    for (key, value) in input {
        let alias = FIELD_ALIASES.iter().find(|pair| pair.0 == key);
        let key = alias.map_or(key, |pair| pair.1.to_owned());
        let value = normalize_value(&key, value).with_context(|| format!("bad `{key}`"))?;
        let is_consistent = fields.get(&key).is_none_or(|existing| *existing == value);
        ensure!(is_consistent, "`{key}` is given twice, under two names");
        fields.insert(key, value);
    }
    Ok(fields)
}

/// Removes the read-only fields, and returns a warning for each that had a value.
pub(super) fn remove_read_only(fields: &mut RequestFields) -> Vec<String> {
    let is_set = |value: &Value| {
        !(value.is_null()
            || *value == ""
            || *value == 0
            || value.as_array().is_some_and(Vec::is_empty))
    };
    let dropped = READ_ONLY_FIELDS
        .iter()
        .filter(|key| fields.remove(**key).as_ref().is_some_and(is_set));
    dropped
        .map(|key| format!("`{key}` is recorded automatically, and was not set"))
        .collect()
}

/// Returns the edit that creates a record, and a warning for each value that cannot be set.
pub(super) fn to_creation_edit<T: DeserializeOwned>(
    mut input: RequestFields,
) -> Result<(T, Vec<String>)> {
    let warnings = remove_read_only(&mut input);
    let mut fields = normalize_fields(input)?;
    // A blank form field must not clear the default phase or author of a new record.
    fields.retain(|_, value| *value != "");
    Ok((to_edit(fields)?, warnings))
}

pub(super) fn to_edit<T: DeserializeOwned>(fields: RequestFields) -> Result<T> {
    Ok(serde_json::from_value(fields.into())?)
}

/// Returns `value` in the canonical form for the field `key`, which edits accept and merges
/// compare.
pub(super) fn normalize_value(key: &str, value: Value) -> Result<Value> {
    let text = || parse_scalar(&value).map(Option::unwrap_or_default);
    Ok(match key {
        _ if TEXT_FIELDS.contains(&key) => match value.as_str() {
            Some(text) => text.replace("\r\n", "\n").trim_end().into(),
            None => text()?.into(),
        },
        _ if LIST_FIELDS.contains(&key) => match &value {
            Value::Array(items) => {
                let items = items
                    .iter()
                    .filter_map(|item| parse_scalar(item).transpose());
                items.collect::<Result<Vec<_>>>()?.into()
            }
            _ => split_commas(&text()?).into(),
        },
        "review_items" => normalize_review_items(value),
        "estimated_hours" | "actual_hours" => {
            let hours = parse_scalar(&value)?
                .as_deref()
                .map(parse_non_negative)
                .transpose()?;
            hours.unwrap_or(0.0).into()
        }
        "position" => {
            let position = parse_scalar(&value)?
                .as_deref()
                .map(parse_integer::<i64>)
                .transpose()?;
            position.unwrap_or(0).into()
        }
        _ if value.is_null() => value,
        "status" => parse_keyword::<TaskStatus>(&text()?)?.to_string().into(),
        "priority" => parse_keyword::<Priority>(&text()?)?.to_string().into(),
        "kind" => parse_keyword::<NoteKind>(&text()?)?.to_string().into(),
        _ => value,
    })
}

/// Normalizes `value`, which is a list, a JSON list inside a string, or one item in prose.
fn normalize_review_items(value: Value) -> Value {
    let items = match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => {
            parse_embedded_review_items(&text).unwrap_or_else(|| vec![text.into()])
        }
        other => return other,
    };
    let item = |item: Value| match item {
        Value::String(text) => json!({"text": text, "resolved": false}),
        other => other,
    };
    items.into_iter().map(item).collect()
}
