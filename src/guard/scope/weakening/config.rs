//! Detects whether a new config file disables or relaxes a setting.

use serde_json::Value;

use crate::project::Project;
use crate::project::config::{Config, ConfigLayer};
use crate::util::text;

/// The config tables whose settings are compared key by key.
const COMPARED_TABLES: &[&str] = &[
    "hooks", "hazards", "checks", "redact", "budget", "sessions", "usage",
];

pub(super) fn find_weakening(
    project: &Project,
    layer: ConfigLayer,
    old: Option<&str>,
    new: Option<&str>,
) -> Option<String> {
    // The user's file also applies to other projects, so it is evaluated on its own.
    let mut user_text = None;
    let mut fallback_text = None;
    if layer == ConfigLayer::Project {
        user_text = super::read_rule_file(&project.config_directory().get_user_config_file());
        fallback_text = read_fallback_config(project);
    }
    let parse_config = |text: Option<&str>| {
        let layers = [
            (ConfigLayer::User, user_text.as_deref()),
            (layer, text.or(fallback_text.as_deref())),
        ];
        Config::parse(&layers.map(|(layer, text)| (layer, text.unwrap_or_default())))
    };
    let (old, new) = match (parse_config(old), parse_config(new)) {
        (old, Ok(new)) => (old.unwrap_or_default(), new),
        (Ok(_), Err(error)) => return Some(format!("makes the config unreadable: {error:#}")),
        (Err(_), Err(_)) => return None,
    };
    let mut weakenings = Vec::new();
    if new.review < old.review {
        weakenings.push("stops requiring a review".to_owned());
    }
    if new.checks.timeout < old.checks.timeout {
        weakenings.push("shortens the time that checks get".to_owned());
    }
    let [old, new] =
        [old, new].map(|config| serde_json::to_value(config).expect("a config serializes to JSON"));
    for table in COMPARED_TABLES {
        for (key, old_value) in old[table].as_object().into_iter().flatten() {
            weakenings.extend(compare_setting(
                layer,
                table,
                key,
                old_value,
                &new[table][key],
            ));
        }
    }
    (!weakenings.is_empty()).then(|| text::format_list(&weakenings, 5))
}

/// Returns the config that applies if the work tree has none: that of the main checkout, or else
/// the last known one.
fn read_fallback_config(project: &Project) -> Option<String> {
    if let Some(main_file) = super::list_config_files(project).get(1)
        && let Some(text) = super::read_rule_file(main_file)
    {
        return Some(text);
    }
    let config_file = project.get_config_file();
    if !config_file.starts_with(project.get_store_directory()) {
        return None;
    }
    super::read_rule_file(&config_file)
}

/// Returns how changing the setting `table.key` from `old` to `new` weakens the rules.
fn compare_setting(
    layer: ConfigLayer,
    table: &str,
    key: &str,
    old: &Value,
    new: &Value,
) -> Option<String> {
    if old == new {
        return None;
    }
    match (table, old) {
        ("hooks" | "hazards" | "redact", Value::Bool(true)) => {
            Some(format!("switches off {table}.{key}"))
        }
        ("checks" | "redact", Value::Array(old_items)) => {
            let is_removed =
                |item: &&Value| new.as_array().is_none_or(|items| !items.contains(item));
            let item = old_items.iter().find(is_removed)?;
            Some(format!("removes {item} from {table}.{key}"))
        }
        ("budget", Value::Number(old_number)) => {
            let is_raised = new
                .as_f64()
                .is_none_or(|number| Some(number) > old_number.as_f64());
            is_raised.then(|| format!("raises {table}.{key}"))
        }
        // In the user's own file, the destination of transcripts and usage data changes without
        // `trust`.
        ("sessions" | "usage", _) if layer == ConfigLayer::User => {
            Some(format!("changes {table}.{key}"))
        }
        _ => None,
    }
}
