//! Detects the errors for which the client ignores a whole settings file. The client validates more
//! keys than these; the real-client test suite shows that it agrees on the keys here.

use anyhow::Result;

use super::{JsonNode, OnFailure};
use crate::claude::SKILL_COMMAND_EVENT;

#[derive(Clone, Copy)]
enum ValueType {
    Boolean,
    String,
    StringList,
    Days,
    Seconds,
    Object,
    List,
    OnFailure,
}

pub(super) fn validate_settings(root: JsonNode) -> Result<()> {
    let schema = [
        ("cleanupPeriodDays", ValueType::Days),
        ("disableAllHooks", ValueType::Boolean),
        ("env", ValueType::Object),
        ("hooks", ValueType::Object),
        ("model", ValueType::String),
        ("permissions", ValueType::Object),
        ("statusLine", ValueType::Object),
    ];
    validate_members(root, &schema)?;
    // For any other event, the client ignores only the malformed entry.
    let Some(hooks) = root.get_member("hooks") else {
        return Ok(());
    };
    for event in ["PreToolUse", "PermissionRequest", SKILL_COMMAND_EVENT] {
        validate_members(hooks, &[(event, ValueType::List)])?;
        for group in hooks.get_member_items(event) {
            require_key(group, "the hook group", "hooks")?;
            validate_members(
                group,
                &[("matcher", ValueType::String), ("hooks", ValueType::List)],
            )?;
            let handlers = group.get_member_items("hooks");
            handlers.into_iter().try_for_each(validate_handler)?;
        }
    }
    Ok(())
}

pub(super) fn validate_handler(node: JsonNode) -> Result<()> {
    require_key(node, "the hook", "type")?;
    let kind: Option<String> = node.deserialize_member("type");
    match kind.as_deref() {
        Some("command") => require_key(node, "the hook", "command")?,
        Some("prompt" | "agent") => require_key(node, "the hook", "prompt")?,
        Some("http") => require_key(node, "the hook", "url")?,
        // A later client version may support this type.
        _ => {}
    }
    let schema = [
        ("type", ValueType::String),
        ("command", ValueType::String),
        ("args", ValueType::StringList),
        ("timeout", ValueType::Seconds),
        ("onFailure", ValueType::OnFailure),
    ];
    validate_members(node, &schema)
}

fn require_key(object: JsonNode, name: &str, key: &str) -> Result<()> {
    let kind = format!("an object with `{key}`");
    object.ensure_valid(object.get_member(key).is_some(), name, &kind)
}

fn validate_members(object: JsonNode, schema: &[(&str, ValueType)]) -> Result<()> {
    let members = object.get_members();
    for (key, kind) in schema {
        let Some(&node) = members.get(*key) else {
            continue;
        };
        let is_positive = |predicate: fn(f64) -> bool| {
            node.deserialize_value()
                .is_some_and(|number| number > 0. && predicate(number))
        };
        let (is_valid, kind) = match kind {
            ValueType::Boolean => (node.deserialize_value::<bool>().is_some(), "true or false"),
            ValueType::String => (node.deserialize_value::<String>().is_some(), "a string"),
            ValueType::StringList => (
                node.deserialize_value::<Vec<String>>().is_some(),
                "a list of strings",
            ),
            ValueType::Days => (
                is_positive(|number| number.fract() == 0.),
                "a whole number above 0",
            ),
            ValueType::Seconds => (is_positive(f64::is_finite), "a number above 0"),
            ValueType::Object => (node.is_object(), "an object"),
            ValueType::List => (node.is_array(), "a list"),
            ValueType::OnFailure => (
                node.deserialize_value::<OnFailure>().is_some(),
                "\"continue\" or \"block\"",
            ),
        };
        node.ensure_valid(is_valid, &format!("`{key}`"), kind)?;
    }
    Ok(())
}
