//! The settings that stop all user, project and local hooks, resolved as the client resolves them.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{JsonNode, SettingsScope};
use crate::claude::{ConfigDirectory, env};

const DISABLE_ALL_HOOKS: &str = "disableAllHooks";

const MANAGED_DIRECTORY: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};

/// The client does not apply server-managed settings while one of these variables is set.
const PROVIDER_VARIABLES: [&str; 4] = [
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
];

/// A setting that disables the vibe-hooks hooks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HookRestriction {
    pub key: &'static str,
    pub file: PathBuf,
    /// Only an administrator can change `file`.
    pub is_managed: bool,
}

struct SettingsFile {
    path: PathBuf,
    text: String,
}

impl HookRestriction {
    /// Returns the restriction on a client that starts in `directory`, if there is one.
    pub(crate) fn find_active(
        config_directory: &ConfigDirectory,
        directory: &Path,
    ) -> Option<Self> {
        let managed_files = load_managed_files(config_directory, Path::new(MANAGED_DIRECTORY));
        Self::resolve_from_files(&managed_files, |scope| {
            let file = SettingsFile::load(scope.get_settings_file(config_directory, directory))?;
            super::ClientSettings::parse(&file.text).ok()?;
            Some(file)
        })
    }

    /// `managed_files` is in ascending order of precedence.
    fn resolve_from_files(
        managed_files: &[SettingsFile],
        load_scope: impl Fn(SettingsScope) -> Option<SettingsFile>,
    ) -> Option<Self> {
        let find_managed = |key| {
            let mut files = managed_files.iter().rev();
            files.find_map(|file| Some((file, file.get_member(key)?)))
        };
        for key in [
            DISABLE_ALL_HOOKS,
            "allowManagedHooksOnly",
            "strictPluginOnlyCustomization",
        ] {
            if let Some((file, value)) = find_managed(key)
                && restricts_hooks(value)
            {
                return Some(Self {
                    key,
                    file: file.path.clone(),
                    is_managed: true,
                });
            }
        }
        if find_managed(DISABLE_ALL_HOOKS).is_some() {
            return None;
        }
        // Local settings override the others. The project's cannot override the user's `true`.
        for scope in [
            SettingsScope::Local,
            SettingsScope::User,
            SettingsScope::Project,
        ] {
            let Some(file) = load_scope(scope) else {
                continue;
            };
            match file
                .get_member(DISABLE_ALL_HOOKS)
                .and_then(JsonNode::deserialize_value)
            {
                Some(true) => {
                    return Some(Self {
                        key: DISABLE_ALL_HOOKS,
                        file: file.path,
                        is_managed: false,
                    });
                }
                Some(false) if scope == SettingsScope::Local => return None,
                _ => {}
            }
        }
        None
    }

    /// Returns the step that lets the hooks run.
    pub(crate) fn describe_fix(&self) -> &'static str {
        if self.is_managed {
            "ask your administrator to remove that key"
        } else {
            "remove that key"
        }
    }
}

impl fmt::Display for HookRestriction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.display();
        write!(formatter, "`{}` in {file} stops every hook", self.key)
    }
}

impl SettingsFile {
    fn load(path: PathBuf) -> Option<Self> {
        let text = super::read_settings_text(&path).ok()??;
        Some(Self { path, text })
    }

    fn get_member(&self, key: &str) -> Option<JsonNode<'_>> {
        JsonNode::parse_root(&self.text).ok()?.get_member(key)
    }
}

/// Whether `value` is `true`, or a list of restricted features that includes hooks.
fn restricts_hooks(value: JsonNode) -> bool {
    let features: Vec<String> = value.deserialize_value().unwrap_or_default();
    value.deserialize_value() == Some(true) || features.iter().any(|feature| feature == "hooks")
}

/// Returns the files of the one managed source that applies: the cached server-managed settings
/// if they are not empty, else `managed-settings.json` and its drop-ins in `directory`.
fn load_managed_files(config_directory: &ConfigDirectory, directory: &Path) -> Vec<SettingsFile> {
    let has_other_provider = PROVIDER_VARIABLES
        .iter()
        .any(|name| env::get_path_variable(name).is_some());
    if !has_other_provider
        && let Some(cached) =
            SettingsFile::load(config_directory.as_path().join("remote-settings.json"))
        && JsonNode::parse_root(&cached.text).is_ok_and(|root| !root.get_members().is_empty())
    {
        return vec![cached];
    }
    let entries = directory.join("managed-settings.d").read_dir();
    let mut paths = Vec::new();
    for entry in entries.into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.ends_with(".json") && !name.starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort_unstable();
    paths.insert(0, directory.join("managed-settings.json"));
    paths.into_iter().filter_map(SettingsFile::load).collect()
}
