//! Redaction of structured text: task and note fields, and stored state.

use serde_json::Value;

use super::{Redactor, replace_secrets};

impl Redactor {
    /// Redacts the secrets of `edited` that `original` does not contain, so that an edit never
    /// rewrites what the user wrote by hand. Pass an empty `original` for new text.
    pub(crate) fn redact_edit(&self, original: &str, edited: &str) -> String {
        let mut secrets = self.find_probable_secrets(edited.as_bytes());
        secrets.retain(|secret| {
            let value = &edited.as_bytes()[secret.range.clone()];
            memchr::memmem::find(original.as_bytes(), value).is_none()
        });
        match replace_secrets(edited.as_bytes(), &secrets, |_| false) {
            Some(redacted) => String::from_utf8_lossy(&redacted).into_owned(),
            None => edited.to_owned(),
        }
    }

    /// Applies [`Redactor::redact_edit`] to every string in `value`. Keys are kept.
    pub(crate) fn redact_strings(&self, original: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact_edit(original, text),
            Value::Array(items) => {
                for item in items {
                    self.redact_strings(original, item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.redact_strings(original, field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}
