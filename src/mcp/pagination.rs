//! Formats results as compact JSON of bounded size. The remainder is fetched through `next_offset`.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::memory::records::WithWarnings;
use crate::util::text;

/// The size limit of a page's items, or of one chunk of a long result, in bytes of JSON.
const MAX_PAGE_BYTES: usize = 7000;
const MAX_ITEMS: usize = 50;
const MAX_WARNINGS: usize = 3;
/// Longer values are truncated in a list. The tools that show one record return all of it.
const MAX_ITEM_TEXT_CHARS: usize = 300;
const MAX_ITEM_LIST_LENGTH: usize = 10;

/// One page of a list. `items` is present even if it is empty.
#[derive(Serialize)]
struct Page {
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(skip_serializing_if = "String::is_empty")]
    warnings: String,
    items: Vec<Value>,
}

/// One chunk of the JSON text of a long result.
#[derive(Serialize)]
struct JsonChunk<'a> {
    #[serde(rename = "piece_of_json", skip_serializing_if = "str::is_empty")]
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

/// Formats one page of a list. Each item is reduced to `keys`, unless `keys` is empty.
pub(super) fn format_list<T: Serialize>(
    result: WithWarnings<Vec<T>>,
    offset: usize,
    keys: &[&str],
) -> Result<String> {
    let total = result.value.len();
    let items = take_within_limit(result.value.iter().skip(offset), keys)?;
    let next = Some(offset + items.len()).filter(|next| *next < total);
    format_page(items, Some(total), next, &result.warnings)
}

/// Like [`format_list`], for items that were fetched from `offset`. `result` has one item more than
/// `limit` if there is a next page.
pub(super) fn format_window<T: Serialize>(
    result: WithWarnings<Vec<T>>,
    offset: usize,
    limit: usize,
) -> Result<String> {
    let items = take_within_limit(result.value.iter().take(limit), &[])?;
    let next = (items.len() < result.value.len()).then_some(offset + items.len());
    format_page(items, None, next, &result.warnings)
}

/// Formats `value` completely if it fits, and otherwise returns the chunk of its JSON text at
/// `offset`.
pub(super) fn format_value(value: &impl Serialize, offset: usize) -> Result<String> {
    let mut value = serde_json::to_value(value)?;
    remove_empty_fields(&mut value);
    let text = value.to_string();
    if offset == 0 && text.len() <= MAX_PAGE_BYTES {
        return Ok(text);
    }
    let start = text.floor_char_boundary(offset);
    // Half the limit, since quoting JSON inside JSON can double its size.
    let end = text.floor_char_boundary(start + MAX_PAGE_BYTES / 2);
    let chunk = JsonChunk {
        text: &text[start..end],
        next_offset: (end < text.len()).then_some(end),
    };
    Ok(serde_json::to_string(&chunk)?)
}

/// Formats the result of a change, reduced to `keys`. It has no next page, because the call must
/// not be repeated.
pub(super) fn format_change_result(value: &impl Serialize, keys: &[&str]) -> Result<String> {
    Ok(reduce_value(value, keys)?.to_string())
}

fn take_within_limit<T: Serialize>(
    items: impl Iterator<Item = T>,
    keys: &[&str],
) -> Result<Vec<Value>> {
    let mut page = Vec::new();
    let mut byte_count = 0;
    for item in items.take(MAX_ITEMS) {
        let item = reduce_value(&item, keys)?;
        byte_count += item.to_string().len();
        if byte_count > MAX_PAGE_BYTES && !page.is_empty() {
            break;
        }
        page.push(item);
    }
    Ok(page)
}

fn format_page(
    items: Vec<Value>,
    total: Option<usize>,
    next_offset: Option<usize>,
    warnings: &[String],
) -> Result<String> {
    let warnings = text::format_list(warnings, MAX_WARNINGS);
    let warnings = text::truncate_with_ellipsis(&warnings, MAX_ITEM_TEXT_CHARS).into_owned();
    let page = Page {
        total,
        next_offset,
        warnings,
        items,
    };
    Ok(serde_json::to_string(&page)?)
}

fn reduce_value(value: &impl Serialize, keys: &[&str]) -> Result<Value> {
    let mut value = serde_json::to_value(value)?;
    if let Value::Object(fields) = &mut value {
        fields.retain(|key, _| keys.is_empty() || keys.contains(&key.as_str()));
    }
    remove_empty_fields(&mut value);
    truncate_long_values(&mut value);
    Ok(value)
}

fn remove_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_empty_fields),
        Value::Object(fields) => fields.retain(|_, field| {
            remove_empty_fields(field);
            !is_empty(field)
        }),
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn truncate_long_values(value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = text::truncate_with_ellipsis(text, MAX_ITEM_TEXT_CHARS).into_owned()
        }
        Value::Object(fields) => fields.values_mut().for_each(truncate_long_values),
        Value::Array(items) => {
            if let more @ 1.. = items.len().saturating_sub(MAX_ITEM_LIST_LENGTH) {
                items.truncate(MAX_ITEM_LIST_LENGTH);
                items.push(format!("and {more} more").into());
            }
            items.iter_mut().for_each(truncate_long_values);
        }
        _ => {}
    }
}
