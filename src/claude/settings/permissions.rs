//! The actions that the client's settings let an agent take without a permission prompt.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{SettingsScope, read_settings_text};
use crate::claude::ConfigDirectory;
use crate::util::paths;

/// The merged permission rules. Each check returns the rule that would allow the action, and
/// whether the action is allowed.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
    additional_directories: Vec<PathBuf>,
    default_mode: Option<String>,
}

#[derive(Deserialize)]
struct PermissionsFile {
    permissions: Permissions,
}

impl Permissions {
    /// Loads the permissions of a client that starts in `directory`. An unreadable file allows
    /// nothing.
    pub fn load(config_directory: &ConfigDirectory, directory: &Path) -> Self {
        let mut merged = Self::default();
        for scope in SettingsScope::ALL {
            let text = read_settings_text(&scope.get_settings_file(config_directory, directory))
                .ok()
                .flatten()
                .unwrap_or_default();
            if let Ok(PermissionsFile { permissions }) =
                serde_json::from_str(text.trim_start_matches('\u{feff}'))
            {
                merged.allow.extend(permissions.allow);
                merged.ask.extend(permissions.ask);
                merged.deny.extend(permissions.deny);
                let directories = permissions.additional_directories.iter();
                merged
                    .additional_directories
                    .extend(directories.map(|path| paths::resolve_path(&directory.join(path))));
                merged.default_mode = permissions.default_mode.or(merged.default_mode);
            }
        }
        merged
    }

    pub(crate) fn check_edit(&self) -> (String, bool) {
        let is_allowed_by_mode = self.default_mode.as_deref() == Some("acceptEdits");
        (
            "Edit".to_owned(),
            self.is_allowed(is_allowed_by_mode, |rule| rule == "Edit"),
        )
    }

    /// Checks the permission to run `command` with any arguments.
    pub(crate) fn check_command_prefix(&self, command: &str) -> (String, bool) {
        self.check_exact_command(&format!("{command} *"))
    }

    pub(crate) fn check_exact_command(&self, command: &str) -> (String, bool) {
        let covers = |rule: &str| match rule
            .strip_prefix("Bash(")
            .and_then(|remainder| remainder.strip_suffix(')'))
        {
            Some(pattern) => match pattern.replace(":*", " *").strip_suffix('*') {
                Some(prefix) => format!("{command} ").starts_with(prefix),
                None => pattern == command,
            },
            None => rule == "Bash",
        };
        (format!("Bash({command})"), self.is_allowed(false, covers))
    }

    /// Checks the permission to work in `directory`, which is outside the client's start directory.
    pub(crate) fn check_directory(&self, directory: &Path) -> (String, bool) {
        let is_added = self
            .additional_directories
            .iter()
            .any(|allowed_directory| directory.starts_with(allowed_directory));
        let rule = format!("additionalDirectories: {}", directory.display());
        (rule, self.is_allowed(is_added, |_| false))
    }

    fn is_allowed(&self, is_implicitly_allowed: bool, covers: impl Fn(&str) -> bool) -> bool {
        let has_match = |rules: &[String]| rules.iter().any(|rule| covers(rule));
        let is_bypassed = self.default_mode.as_deref() == Some("bypassPermissions");
        (is_implicitly_allowed || is_bypassed || has_match(&self.allow))
            && !has_match(&self.ask)
            && !has_match(&self.deny)
    }
}
