//! Settings: the user's `config.toml`, overridden by the project's. Every setting is optional.
//!
//! Tables merge key by key and lists are concatenated, so a project cannot drop a user's check or
//! secret pattern. Keys are case-insensitive, and `-` is equivalent to `_`.

pub mod agents;
pub(crate) mod audit;
pub mod board;
pub(crate) mod budget;
pub mod checks;
pub(crate) mod hazards;
mod hooks;
pub mod new;
pub mod redact;
pub(crate) mod replicate;
pub(crate) mod review;
pub mod sessions;
pub mod split;
pub mod usage;
pub(crate) mod work;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::DATA_DIRECTORY;
use crate::claude::ConfigDirectory;
use crate::util::files::{self, UnreadableFile};
use crate::util::state_file;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 10;

/// Tables that contain endpoints, credentials and agent commands, which a repository must not set.
pub(crate) const USER_ONLY_TABLES: [&str; 5] = ["usage", "agents", "board", "new", "replicate"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub review: review::ReviewMode,
    pub hooks: hooks::HooksConfig,
    pub hazards: hazards::HazardsConfig,
    pub checks: checks::ChecksConfig,
    pub sessions: sessions::SessionsConfig,
    pub redact: redact::RedactConfig,
    pub budget: budget::BudgetConfig,
    pub audit: audit::AuditConfig,
    pub usage: usage::UsageConfig,
    pub agents: agents::AgentsConfig,
    pub board: board::BoardConfig,
    pub new: new::NewProjectConfig,
    pub replicate: replicate::ReplicateConfig,
    pub split: split::SplitConfig,
    pub work: work::WorkConfig,
    /// A warning for each key that has no effect, to be shown to the user.
    #[serde(skip)]
    pub ignored_key_warnings: Vec<String>,
}

/// The origin of a config text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigLayer {
    User,
    Project,
}

/// Returns the path of the config file of the project at `root`.
pub(crate) fn get_config_path(root: &Path) -> PathBuf {
    root.join(DATA_DIRECTORY).join("config.toml")
}

impl Config {
    /// Reads the user's config file and, if given, `project_file`.
    pub fn load(config_directory: &ConfigDirectory, project_file: Option<&Path>) -> Result<Self> {
        let user_file = config_directory.get_user_config_file();
        let layers = [
            (ConfigLayer::User, Some(&*user_file)),
            (ConfigLayer::Project, project_file),
        ];
        let mut merged = Table::new();
        let mut config = Self::default();
        for (layer, path) in layers {
            if let Some(path) = path
                && let Some(text) = files::read_text(path, MAX_BYTES)?
            {
                config = config
                    .apply_layer(&mut merged, layer, &text)
                    .with_context(|| UnreadableFile(path.to_owned()))?;
            }
        }
        Ok(config)
    }

    /// Parses and merges `layers`. A later layer overrides an earlier one.
    pub fn parse(layers: &[(ConfigLayer, &str)]) -> Result<Self> {
        let mut merged = Table::new();
        layers
            .iter()
            .try_fold(Self::default(), |config, (layer, text)| {
                config.apply_layer(&mut merged, *layer, text)
            })
    }

    fn apply_layer(self, merged: &mut Table, layer: ConfigLayer, text: &str) -> Result<Self> {
        let mut table = normalize_keys(
            text.parse()
                .map_err(|error| build_syntax_error(&error, text))?,
            2,
        );
        if let Some(version) = table.remove("version") {
            state_file::check_version(version.try_into().context("bad `version`")?, VERSION)?;
        }
        if table.is_empty() {
            return Ok(self);
        }
        let mut warnings = self.ignored_key_warnings;
        for key in USER_ONLY_TABLES {
            if layer == ConfigLayer::Project && table.remove(key).is_some() {
                warnings.push(format!("[{key}] counts only in the user's config"));
            }
        }
        merge_tables(merged, table);
        let config = serde_ignored::deserialize(Value::Table(merged.clone()), |key| {
            let warning = format!("`{key}` is not a setting");
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        });
        let config = config.map_err(|error| anyhow!(replace_type_names(&error.to_string())))?;
        Ok(Self {
            ignored_key_warnings: warnings,
            ..config
        })
    }
}

/// Deserializes a keyword such as `"require"` through `FromStr`, ignoring case and surrounding
/// whitespace.
pub(crate) fn deserialize_keyword<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: std::str::FromStr + strum::VariantNames,
{
    let word = String::deserialize(deserializer)?;
    let parsed = word.trim().to_lowercase().parse();
    parsed.map_err(|_| serde::de::Error::unknown_variant(&word, T::VARIANTS))
}

/// Replaces the Rust type names in serde's `error` with descriptions for users.
fn replace_type_names(error: &str) -> String {
    let describe_type = |word| match word {
        "u16" | "u32" | "u64" => "a whole number",
        "f64" => "a number",
        other => other,
    };
    let line =
        crate::util::text::to_single_line(error).replace("a nonzero u32", "a whole number above 0");
    Vec::from_iter(line.split(' ').map(describe_type)).join(" ")
}

fn build_syntax_error(error: &toml::de::Error, text: &str) -> anyhow::Error {
    let before = error.span().and_then(|span| text.get(..span.start));
    let line = before.unwrap_or_default().matches('\n').count() + 1;
    anyhow!("{} at line {line}", error.message())
}

/// Normalizes the keys of the top `depth` levels of `table`. Deeper keys are data, such as model
/// ids.
fn normalize_keys(table: Table, depth: usize) -> Table {
    let normalize_entry = |(key, value): (String, Value)| {
        let value = match value {
            Value::Table(inner) if depth > 1 => Value::Table(normalize_keys(inner, depth - 1)),
            other => other,
        };
        (key.to_ascii_lowercase().replace('-', "_"), value)
    };
    table.into_iter().map(normalize_entry).collect()
}

fn merge_tables(base: &mut Table, overlay: Table) {
    for (key, value) in overlay {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(overlay)) => merge_tables(base, overlay),
            (Some(Value::Array(base)), Value::Array(overlay)) => base.extend(overlay),
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::Hook;

    #[test]
    fn overrides_user_keys_regardless_of_spelling() {
        let user = (
            ConfigLayer::User,
            "hooks.stop_gate = false\nhooks.review_gate = false",
        );
        let project = (ConfigLayer::Project, "[Hooks]\r\nStop-Gate = true\r\n");
        let hooks = Config::parse(&[user, project]).unwrap().hooks;
        assert!(hooks.is_enabled(Hook::StopGate));
        assert!(!hooks.is_enabled(Hook::ReviewGate));
    }

    #[test]
    fn warns_about_ignored_keys() {
        let config =
            Config::parse(&[(ConfigLayer::Project, "[usage]\n[hooks]\ngaurd = false")]).unwrap();
        assert_eq!(
            config.ignored_key_warnings,
            [
                "[usage] counts only in the user's config",
                "`hooks.gaurd` is not a setting"
            ]
        );
    }

    #[test]
    fn includes_cause_in_errors() {
        for (text, cause) in [
            ("\n[hooks", "line 2"),
            ("version = 2", "upgrade vibe-hooks"),
            ("hooks.stop_gate = 3", "hooks.stop_gate"),
            ("review = 'requir'", "`require`"),
        ] {
            let error = Config::parse(&[(ConfigLayer::Project, text)]).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }
}
