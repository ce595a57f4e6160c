//! Secrets in the documents that secret stores and infrastructure tools print: JSON, or lines of
//! entries. The value of an entry may be a JSON document itself.

use serde_json::{Map, Value};

use super::entries::{is_secret_entry, parse_entries};
use super::{SecretFormat, decode_base64, is_code};
use crate::redact::bytes::is_one_of;
use crate::redact::names::{self, SecretIndicator};

/// The fields that contain the content of a record, whose name is in another field.
const PAYLOAD_FIELDS: &[&str] = &[
    "value",
    "SecretString",
    "SecretBinary",
    "secretValue",
    "plaintext",
];
const NAME_FIELDS: &[&str] = &["name", "label", "key", "secretKey"];

/// Returns the secret values among the entries of `output`.
pub(super) fn extract_secrets(output: &str, format: &SecretFormat) -> Vec<String> {
    if let Some(secrets) = extract_from_json(output, format) {
        return secrets;
    }
    let mut secrets = Vec::new();
    for (name, value) in parse_entries(output) {
        if is_code(value.as_bytes()) {
            continue;
        }
        let is_payload = *format == SecretFormat::Secret && is_payload_field(name);
        if is_payload && !value.starts_with('{') {
            secrets.push(value);
        } else {
            secrets.extend(extract_from_entry(name, &value, format));
        }
    }
    // The text format of `aws ssm` is a row of columns without names.
    let rows = output
        .lines()
        .filter_map(|line| line.split_once("SecureString\t"));
    secrets.extend(rows.filter_map(|(_, rest)| Some(rest.split('\t').next()?.to_owned())));
    secrets
}

/// Returns the secrets in one entry: its value, what that encodes, or those of a nested document.
fn extract_from_entry(name: &str, value: &str, format: &SecretFormat) -> Vec<String> {
    if value.starts_with('{') {
        return extract_from_json(value, format).unwrap_or_default();
    }
    if *format == SecretFormat::Kubernetes
        && value.len() >= 8
        && let Some(decoded) = decode_base64(value)
    {
        let mut secrets = vec![value.to_owned()];
        if is_secret_entry(name, &decoded) {
            secrets.push(decoded);
        }
        return secrets;
    }
    let is_secret = match format {
        SecretFormat::Settings => {
            !value.contains(' ')
                && names::classify_name(name.as_bytes()) > Some(SecretIndicator::Weak)
        }
        _ => is_secret_entry(name, value),
    };
    Vec::from_iter(is_secret.then(|| value.to_owned()))
}

/// Returns the secrets of the JSON documents in `output`, or `None` if it has none.
fn extract_from_json(output: &str, format: &SecretFormat) -> Option<Vec<String>> {
    let start = if output.starts_with(['{', '[']) {
        0
    } else {
        output.find("\n{").or_else(|| output.find("\n["))?
    };
    let documents = serde_json::Deserializer::from_str(&output[start..]).into_iter::<Value>();
    let mut documents = documents.map_while(Result::ok).peekable();
    documents.peek()?;
    let mut secrets = Vec::new();
    for document in documents {
        visit_value("", &document, format, &mut secrets);
    }
    Some(secrets)
}

fn is_payload_field(name: &str) -> bool {
    is_one_of(name.as_bytes(), PAYLOAD_FIELDS)
}

fn visit_value(name: &str, value: &Value, format: &SecretFormat, secrets: &mut Vec<String>) {
    match value {
        Value::String(text) => secrets.extend(extract_from_entry(name, text, format)),
        Value::Array(items) => {
            for item in items {
                visit_value(name, item, format, secrets);
            }
        }
        Value::Object(fields) => {
            let record_name = get_text_field(fields, NAME_FIELDS).unwrap_or(name);
            for (key, field) in fields {
                if !is_payload_field(key) {
                    visit_value(key, field, format, secrets);
                } else if is_sensitive(fields, record_name, format) {
                    collect_payload(field, secrets);
                } else {
                    visit_value(record_name, field, format, secrets);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Collects a payload that is secret whatever its name. Of a document, such as one with a user
/// name, a host and a password, only the secret entries count.
fn collect_payload(payload: &Value, secrets: &mut Vec<String>) {
    match payload {
        Value::String(text) if !text.starts_with('{') => secrets.push(text.clone()),
        Value::Array(items) => {
            for item in items {
                collect_payload(item, secrets);
            }
        }
        _ => visit_value("", payload, &SecretFormat::Entries, secrets),
    }
}

/// Whether the record is marked as secret, as Terraform, AWS and 1Password do, or has no marker
/// and comes from a secret store.
fn is_sensitive(fields: &Map<String, Value>, name: &str, format: &SecretFormat) -> bool {
    if let Some(is_sensitive) = fields.get("sensitive").and_then(Value::as_bool) {
        return is_sensitive;
    }
    let kind = get_text_field(fields, &["type"])
        .unwrap_or_default()
        .as_bytes();
    let is_plain =
        is_one_of(kind, &["String", "StringList"]) || names::is_public_name(name.as_bytes());
    is_one_of(kind, &["SecureString", "concealed"])
        || (*format == SecretFormat::Secret && !is_plain)
}

fn get_text_field<'a>(fields: &'a Map<String, Value>, keys: &[&str]) -> Option<&'a str> {
    let mut matching = fields
        .iter()
        .filter(|(key, _)| is_one_of(key.as_bytes(), keys));
    matching.find_map(|(_, value)| value.as_str())
}
