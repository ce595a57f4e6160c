//! Redacts the text of a record without breaking its front matter.

use anyhow::Result;
use serde_json::Map;

use super::document;
use super::front_matter::FrontMatter;
use crate::redact::Redactor;

/// Returns the Markdown file `text` without the secrets that `original` lacks, or `None` if there
/// are none. Front matter is redacted by value, because a bare placeholder is a list in YAML.
pub(crate) fn redact_record(
    redactor: &Redactor,
    original: &str,
    text: &str,
) -> Result<Option<String>> {
    let redacted_as_text = redactor.redact_edit(original, text);
    if redacted_as_text == text {
        return Ok(None);
    }
    let normalized = text.replace("\r\n", "\n");
    let parts = document::split_front_matter(&normalized);
    let Ok((front, body)) = parts.and_then(|(front, body)| Ok((FrontMatter::parse(front)?, body)))
    else {
        return Ok(Some(redacted_as_text));
    };
    let mut changes = Map::new();
    for (key, value) in front.mapping.iter().filter(|(key, _)| *key != "id") {
        let mut redacted = value.clone();
        redactor.redact_strings(original, &mut redacted);
        if redacted != *value {
            changes.insert(key.clone(), redacted);
        }
    }
    let redacted_body = redactor.redact_edit(&original.replace("\r\n", "\n"), body);
    if changes.is_empty() && redacted_body == body {
        return Ok(None);
    }
    let mut redacted = format!(
        "---\n{}---\n{redacted_body}",
        front.with_changes(&changes)?.text()
    );
    if text.contains("\r\n") {
        redacted = redacted.replace('\n', "\r\n");
    }
    Ok(Some(redacted))
}
