//! Makes a redacted transcript resumable. The API rejects a thinking block that no longer matches
//! its signature, so such blocks are removed and the surrounding lines are relinked.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;

/// The fields by which one line refers to another.
const LINK_FIELDS: [&str; 3] = ["parentUuid", "logicalParentUuid", "leafUuid"];

/// A filter over the lines of one transcript.
pub(crate) struct ResumeFilter {
    is_altered: fn(&str) -> bool,
    /// For each dropped line, the parent that replaces it in links.
    replacement_parents: HashMap<String, Value>,
    pub dropped_block_count: usize,
}

impl ResumeFilter {
    /// `is_altered` returns whether redaction has changed a text.
    pub(crate) fn new(is_altered: fn(&str) -> bool) -> Self {
        Self {
            is_altered,
            replacement_parents: HashMap::new(),
            dropped_block_count: 0,
        }
    }

    /// Returns the bytes to write in place of `line`, which may be empty.
    pub(crate) fn filter_line<'a>(&mut self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let text = String::from_utf8_lossy(line);
        if self.replacement_parents.is_empty() && !(self.is_altered)(&text) {
            return line.into();
        }
        let Ok(mut record) = serde_json::from_str::<Value>(&text) else {
            return line.into();
        };
        let is_relinked = self.relink_parents(&mut record);
        let previous_dropped_count = self.dropped_block_count;
        if record["type"] == "assistant"
            && let Some(Value::Array(blocks)) = record.pointer_mut("/message/content")
        {
            let count = blocks.len();
            blocks.retain(|block| !self.is_altered_thinking_block(block));
            self.dropped_block_count += count - blocks.len();
            if blocks.is_empty() && count > 0 {
                let id = record["uuid"].as_str().unwrap_or_default().to_owned();
                self.replacement_parents
                    .insert(id, record["parentUuid"].take());
                return Cow::default();
            }
        }
        if is_relinked || self.dropped_block_count > previous_dropped_count {
            return format!("{record}\n").into_bytes().into();
        }
        line.into()
    }

    fn relink_parents(&self, record: &mut Value) -> bool {
        let mut is_changed = false;
        for link in LINK_FIELDS {
            if let Some(parent) = record[link]
                .as_str()
                .and_then(|id| self.replacement_parents.get(id))
            {
                record[link] = parent.clone();
                is_changed = true;
            }
        }
        is_changed
    }

    fn is_altered_thinking_block(&self, block: &Value) -> bool {
        matches!(
            block["type"].as_str(),
            Some("thinking" | "redacted_thinking")
        ) && (self.is_altered)(&block.to_string())
    }
}
