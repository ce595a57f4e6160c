//! The client's settings: their locations, the hooks they register, and their validation.
//!
//! The client ignores a whole file for one invalid value and, when headless, reports nothing. A
//! file is therefore parsed as strictly as the client parses it, and every error names its line.

mod document;
mod node;
mod permissions;
mod policy;
mod probe;
mod validate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub(crate) use document::SettingsDocument;
use node::JsonNode;
pub use permissions::Permissions;
pub(crate) use policy::HookRestriction;
pub(crate) use probe::{ProbeSession, ProbeToolCall};

use super::{ConfigDirectory, env};
use crate::util::files::{self, UnreadableFile};

/// `.claude.json` contains the client's state for every project, and can reach tens of megabytes.
const MAX_BYTES: u64 = 128 << 20;

/// Whose settings a file holds, from the weakest to the one that overrides the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SettingsScope {
    /// You, in every project
    User,
    /// Everyone who works in this project; the file is meant to be committed
    Project,
    /// You, in this project
    Local,
}

impl SettingsScope {
    pub const ALL: [Self; 3] = [Self::User, Self::Project, Self::Local];

    /// Returns this scope's settings file for a client that starts in `directory`.
    pub(crate) fn get_settings_file(
        self,
        config_directory: &ConfigDirectory,
        directory: &Path,
    ) -> PathBuf {
        match self {
            Self::User => config_directory.as_path().join("settings.json"),
            Self::Project => directory.join(".claude").join("settings.json"),
            Self::Local => directory.join(".claude").join("settings.local.json"),
        }
    }

    /// Returns the file that lists this scope's MCP servers. Servers in a settings file are
    /// ignored.
    pub(crate) fn get_mcp_file(
        self,
        config_directory: &ConfigDirectory,
        directory: &Path,
    ) -> PathBuf {
        match self {
            Self::Project => directory.join(".mcp.json"),
            _ if env::get_path_variable("CLAUDE_CONFIG_DIR").is_some() => {
                config_directory.as_path().join(".claude.json")
            }
            _ => config_directory.as_path().with_file_name(".claude.json"),
        }
    }
}

/// Returns the text of one of the client's JSON files, with its byte-order mark, or `None` if
/// `file` does not exist.
pub(crate) fn read_settings_text(file: &Path) -> Result<Option<String>> {
    let decode = |bytes| {
        String::from_utf8(bytes)
            .context("the file is not UTF-8 text; save it as UTF-8")
            .with_context(|| UnreadableFile(file.to_owned()))
    };
    files::read_bytes(file, MAX_BYTES)?.map(decode).transpose()
}

/// A program with its arguments, as a hook or an MCP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramInvocation {
    pub command: String,
    /// A hook without arguments is in shell form: `command` is a shell script.
    #[serde(default)]
    pub args: Vec<String>,
}

/// What the client does with a call if its hook crashes, times out or cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum OnFailure {
    Continue,
    Block,
}

/// A hook of the type `command`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookHandler {
    pub event: String,
    pub matcher: Option<String>,
    pub program: ProgramInvocation,
    pub timeout_seconds: Option<u64>,
    pub on_failure: Option<OnFailure>,
    /// The client runs the hook in the background, or only for some calls, so it cannot be relied
    /// on.
    pub is_partial: bool,
}

/// A validated settings file.
#[derive(Clone, Copy, Debug)]
pub struct ClientSettings<'a>(JsonNode<'a>);

impl<'a> ClientSettings<'a> {
    /// Parses `text`. Fails if the client would ignore the whole file.
    pub fn parse(text: &'a str) -> Result<Self> {
        let root = JsonNode::parse_root(text)?;
        validate::validate_settings(root)?;
        Ok(Self(root))
    }

    /// Returns the value of `disableAllHooks`, which a scope with higher precedence can override.
    pub(crate) fn get_disable_all_hooks(&self) -> Option<bool> {
        self.0.deserialize_member("disableAllHooks")
    }

    pub(crate) fn has_all_hooks_disabled(&self) -> bool {
        self.get_disable_all_hooks() == Some(true)
    }

    /// Returns the shell command of the status line, which is empty for a status line of another
    /// type.
    pub(crate) fn get_status_line_command(&self) -> Option<String> {
        let status_line = self.0.get_member("statusLine")?;
        Some(
            status_line
                .deserialize_member("command")
                .unwrap_or_default(),
        )
    }

    /// Returns the command line of every hook, whether or not a shell runs it.
    pub(crate) fn list_hook_commands(&self) -> Vec<String> {
        let groups = self
            .get_events()
            .into_values()
            .flat_map(JsonNode::get_items);
        let handlers = groups.flat_map(|group| group.get_member_items("hooks"));
        let format_command_line = |handler: JsonNode| {
            let command: String = handler.deserialize_member("command")?;
            let args: Vec<String> = handler.deserialize_member("args").unwrap_or_default();
            Some(format!("{command} {}", args.join(" ")))
        };
        handlers.filter_map(format_command_line).collect()
    }

    /// Returns the hooks of the type `command`. Like the client, skips malformed hooks.
    pub fn list_handlers(&self) -> Vec<HookHandler> {
        let mut handlers = Vec::new();
        for (event, groups) in self.get_events() {
            for group in groups.get_items() {
                let matcher: Option<String> = group.deserialize_member("matcher");
                for node in group.get_member_items("hooks") {
                    handlers.extend(parse_handler(node, &event, matcher.as_deref()));
                }
            }
        }
        handlers
    }

    /// Returns the list of hook groups of each event.
    fn get_events(&self) -> BTreeMap<String, JsonNode<'a>> {
        let hooks = self.0.get_member("hooks");
        hooks.map(JsonNode::get_members).unwrap_or_default()
    }
}

/// Returns `None` if `node` is malformed or is not of the type `command`.
fn parse_handler(node: JsonNode, event: &str, matcher: Option<&str>) -> Option<HookHandler> {
    validate::validate_handler(node).ok()?;
    if node.deserialize_member::<String>("type")? != "command" {
        return None;
    }
    let is_enabled = |key| node.deserialize_member(key) == Some(true);
    Some(HookHandler {
        event: event.to_owned(),
        matcher: matcher.map(str::to_owned),
        program: node.deserialize_value()?,
        timeout_seconds: node.deserialize_member("timeout"),
        on_failure: node.deserialize_member("onFailure"),
        is_partial: node.get_member("if").is_some()
            || ["async", "asyncRewake", "once"].into_iter().any(is_enabled),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrap_in_pre_tool_use(handler: &str) -> String {
        format!("{{\"hooks\": {{\"PreToolUse\": [{{\"hooks\": [\n{handler}]}}]}}}}")
    }

    #[test]
    fn rejects_invalid_settings_with_line_number() {
        for text in [
            "{\n// comment\n}".to_owned(),
            "{\"a\": 1,\n}".to_owned(),
            "\n[]".to_owned(),
            "\u{feff}{\r\n\"cleanupPeriodDays\": 0}".to_owned(),
            "{\n\"disableAllHooks\": \"no\"}".to_owned(),
            wrap_in_pre_tool_use(r#"{"type": "command"}"#),
            wrap_in_pre_tool_use(r#"{"type": "command", "command": "x", "timeout": "5"}"#),
            wrap_in_pre_tool_use(r#"{"type": "command", "command": "x", "onFailure": "deny"}"#),
            wrap_in_pre_tool_use("{}").replace("PreToolUse", "PreSkillShellCommand"),
            wrap_in_pre_tool_use("{}").replace("PreToolUse", "PermissionRequest"),
        ] {
            let error = format!("{:#}", ClientSettings::parse(&text).unwrap_err());
            assert!(error.contains("line 2"), "{text}: {error}");
        }
    }

    #[test]
    fn accepts_settings_that_client_tolerates() {
        for text in [
            "",
            " \n",
            "\u{feff}{}",
            r#"{"unknown": "\ud83d", "hooks": {"Unknown": 1, "Stop": [{"hooks": [{}]}]}}"#,
            r#"{"disableAllHooks": true, "disableAllHooks": false}"#,
        ] {
            let settings = ClientSettings::parse(text).unwrap();
            assert!(!settings.has_all_hooks_disabled() && settings.list_handlers().is_empty());
        }
    }
}
