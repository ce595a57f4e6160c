//! Saves an edit to a task or note that may have changed since the editor read it.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;

use super::error::{BoardError, EditConflict, FieldConflict};
use super::fields::{self, RequestFields};
use crate::memory::records::RecordError;

/// The retry limit for when another process writes between the read and the write.
const MAX_MERGE_ATTEMPTS: usize = 50;

/// Merges `input` with the result of `read` and passes that to `write`, which must reject a stale
/// `revision`. Also returns a warning for each field that cannot be set.
pub(super) fn merge_and_save<R: Serialize, T>(
    mut input: RequestFields,
    read: impl Fn() -> Result<R>,
    write: impl Fn(RequestFields) -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let base = match input.remove("base").filter(|value| !value.is_null()) {
        Some(Value::Object(base)) => Some(fields::normalize_fields(base).context("bad `base`")?),
        Some(_) => bail!("`base` must be an object with the values that you read"),
        None => None,
    };
    let revision = input.remove("revision").filter(|value| !value.is_null());
    let mut attempt = 1;
    loop {
        let current = serde_json::to_value(read()?)?;
        if base.is_none()
            && revision
                .as_ref()
                .is_some_and(|expected| *expected != current["revision"])
        {
            let conflicts = Vec::new();
            bail!(BoardError::EditConflict(EditConflict {
                conflicts,
                current
            }));
        }
        // A client may send back every field that it read. An unchanged status may still be a
        // takeover.
        let mut changed = input.clone();
        let is_takeover = input.contains_key("take_over");
        changed.retain(|key, value| {
            (is_takeover && key == "status") || current.get(key) != Some(value)
        });
        let warnings = fields::remove_read_only(&mut changed);
        let mut changed = fields::normalize_fields(changed)?;
        let conflicts = merge_fields(&mut changed, base.iter().flatten(), &current)?;
        if !conflicts.is_empty() {
            bail!(BoardError::EditConflict(EditConflict {
                conflicts,
                current
            }));
        }
        changed.insert("revision".into(), current["revision"].clone());
        match write(changed) {
            Err(error)
                if RecordError::is_stale_revision(&error) && attempt < MAX_MERGE_ATTEMPTS =>
            {
                attempt += 1
            }
            outcome => return Ok((outcome?, warnings)),
        }
    }
}

fn merge_fields<'a>(
    changed: &mut RequestFields,
    base: impl Iterator<Item = (&'a String, &'a Value)>,
    current: &Value,
) -> Result<Vec<FieldConflict>> {
    let mut conflicts = Vec::new();
    for (field, base) in base {
        let Some(yours) = changed.get_mut(field) else {
            continue;
        };
        let theirs = fields::normalize_value(field, current[field].clone())?;
        match merge_three_way(base, yours, &theirs) {
            Some(merged) if merged == theirs && merged != *yours => {
                changed.remove(field);
            }
            Some(merged) => *yours = merged,
            None => conflicts.push(FieldConflict {
                field: field.clone(),
                base: base.clone(),
                yours: yours.clone(),
                theirs,
            }),
        }
    }
    Ok(conflicts)
}

fn merge_three_way(base: &Value, yours: &Value, theirs: &Value) -> Option<Value> {
    match (base, yours, theirs) {
        _ if theirs == base || theirs == yours => Some(yours.clone()),
        _ if yours == base => Some(theirs.clone()),
        (Value::Array(base), Value::Array(yours), Value::Array(theirs)) => {
            merge_lists([base, yours, theirs].map(|items| assign_keys(items)))
        }
        _ => None,
    }
}

/// An item's text, and the number of preceding items with the same text.
type ItemKey<'a> = (&'a str, usize);

/// Merges the base, your and their lists in `sides`: their order, then your additions. An item that
/// one side removed and the other changed is a conflict.
fn merge_lists(sides: [Vec<(ItemKey, &Value)>; 3]) -> Option<Value> {
    let [base, yours, theirs] = sides
        .each_ref()
        .map(|side| HashMap::<_, _>::from_iter(side.iter().copied()));
    let only_yours = sides[1]
        .iter()
        .filter(|entry| !theirs.contains_key(&entry.0));
    let mut merged = Vec::new();
    for (key, _) in sides[2].iter().chain(only_yours) {
        let [base, yours, theirs] =
            [&base, &yours, &theirs].map(|side| side.get(key).copied().unwrap_or(&Value::Null));
        let item = merge_three_way(base, yours, theirs)?;
        if !item.is_null() {
            merged.push(item);
        }
    }
    Some(merged.into())
}

fn assign_keys(items: &[Value]) -> Vec<(ItemKey<'_>, &Value)> {
    let mut counts = HashMap::new();
    let mut keyed = Vec::new();
    for item in items {
        let text = item
            .get("text")
            .unwrap_or(item)
            .as_str()
            .unwrap_or_default();
        let count = counts
            .entry(text)
            .and_modify(|count| *count += 1)
            .or_insert(0);
        keyed.push(((text, *count), item));
    }
    keyed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn merges_lists_item_by_item() {
        let item = |text, resolved| json!({"text": text, "resolved": resolved});
        let a = item("a", false);
        let checked = item("a", true);
        let b = item("b", false);
        for (base, yours, theirs, merged) in [
            (
                json!(["a", "b"]),
                json!(["b", "c"]),
                json!(["a", "b", "d"]),
                Some(json!(["b", "d", "c"])),
            ),
            (
                json!(["a"]),
                json!(["a", "b"]),
                json!(["b"]),
                Some(json!(["b"])),
            ),
            (
                json!([a]),
                json!([checked]),
                json!([b, a]),
                Some(json!([b, checked])),
            ),
            (
                json!([a, a]),
                json!([a, checked]),
                json!([a, a, b]),
                Some(json!([a, checked, b])),
            ),
            (json!([a]), json!([checked]), json!([b]), None),
            (json!("a"), json!("b"), json!("c"), None),
        ] {
            assert_eq!(merge_three_way(&base, &yours, &theirs), merged);
        }
    }
}
