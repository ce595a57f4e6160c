//! The location and scope of an installation, and queries of what is installed there.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::claude::ConfigDirectory;
use crate::claude::hook_registration::{self, list_registrations};
use crate::claude::settings::{self, ClientSettings, HookHandler, HookRestriction, SettingsScope};
use crate::git::Checkout;
use crate::project::Project;
use crate::setup::skills::SkillDirectory;
use crate::util::paths;

/// The location and scope of an installation.
#[derive(Clone, Debug)]
pub(crate) struct InstallTarget {
    pub config_directory: ConfigDirectory,
    /// The directory whose `.claude/` contains the project and local settings.
    pub directory: PathBuf,
    pub scope: SettingsScope,
}

impl InstallTarget {
    /// Returns the target for `cwd`: its project, or else its repository, or else `cwd` itself.
    pub(crate) fn new(
        config_directory: &ConfigDirectory,
        cwd: &Path,
        scope: SettingsScope,
    ) -> Self {
        let cwd = paths::resolve_path(cwd);
        let project = Project::find_containing_resolved(config_directory, &cwd)
            .map(|project| project.root().to_owned());
        let directory = project.or_else(|| Some(Checkout::find_containing(&cwd)?.root));
        Self {
            config_directory: config_directory.clone(),
            directory: directory.unwrap_or(cwd),
            scope,
        }
    }

    pub(crate) fn get_settings_path(&self) -> PathBuf {
        self.scope
            .get_settings_file(&self.config_directory, &self.directory)
    }

    /// Returns this target in each scope that has its own settings file, lowest precedence first.
    pub(crate) fn iter_scopes(&self) -> impl Iterator<Item = Self> {
        let in_scope = |scope| Self {
            scope,
            ..self.clone()
        };
        let targets = SettingsScope::ALL.into_iter().map(in_scope);
        targets.filter(Self::is_distinct)
    }

    pub(super) fn iter_other_scopes(&self) -> impl Iterator<Item = Self> {
        self.iter_scopes().filter(|other| other.scope != self.scope)
    }

    /// Returns the skills directory. The client has no local scope for skills, so that scope uses
    /// the project's.
    pub(crate) fn get_skill_directory(&self) -> SkillDirectory {
        match self.scope {
            SettingsScope::User => SkillDirectory::from_config_directory(&self.config_directory),
            SettingsScope::Project | SettingsScope::Local => {
                SkillDirectory::from_project_root(&self.directory)
            }
        }
    }

    /// Returns the vibe-hooks handlers in the settings. Fails if the client would ignore the file.
    pub(crate) fn load_managed_handlers(&self) -> Result<Vec<HookHandler>> {
        let text = settings::read_settings_text(&self.get_settings_path())?.unwrap_or_default();
        let settings = ClientSettings::parse(&text)?;
        Ok(hook_registration::list_managed_handlers(&settings))
    }

    /// Applies `query` to the settings. Returns `None` if they are missing or the client would
    /// ignore them.
    pub(crate) fn query_settings<T>(&self, query: impl FnOnce(&ClientSettings) -> T) -> Option<T> {
        let text = settings::read_settings_text(&self.get_settings_path()).ok()??;
        Some(query(&ClientSettings::parse(&text).ok()?))
    }

    /// Returns the setting, in any scope or in managed settings, that stops the hooks here.
    pub(crate) fn find_restriction(&self) -> Option<HookRestriction> {
        HookRestriction::find_active(&self.config_directory, &self.directory)
    }

    /// Returns `false` for the project scope in the home directory, where its settings file is the
    /// user's.
    pub(super) fn is_distinct(&self) -> bool {
        let get_real_path = |scope: SettingsScope| {
            paths::resolve_path(&scope.get_settings_file(&self.config_directory, &self.directory))
        };
        self.scope != SettingsScope::Project
            || get_real_path(SettingsScope::Project) != get_real_path(SettingsScope::User)
    }

    pub(crate) fn has_managed_hooks(&self) -> bool {
        self.query_settings(|settings| !list_registrations(settings).is_empty()) == Some(true)
    }

    /// Returns the executable of the status line, if that is the vibe-hooks status line.
    pub(crate) fn find_status_line_executable(&self) -> Option<String> {
        let command = self.query_settings(|settings| settings.get_status_line_command())??;
        hook_registration::parse_status_line_executable(&command)
    }
}
