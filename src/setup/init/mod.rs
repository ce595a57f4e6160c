//! The starter files that make a directory a project. They have no effect until they are edited.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::install::{InstallTarget, WriteMode};
use crate::claude::ConfigDirectory;

use crate::project::{PHASE_FILE, Project, config};
use crate::util::{files, paths};

const PHASE_TEMPLATE: &str = include_str!("phase.md");
const CONFIG_TEMPLATE: &str = include_str!("config.toml");

#[derive(Debug, Serialize)]
pub(crate) struct StarterFile {
    pub path: PathBuf,
    /// `false` if the project already had this file.
    #[serde(rename = "created")]
    pub is_created: bool,
}

/// Makes `directory` a project by writing the phase file and the config, where they are missing.
pub(crate) fn write_starter_files(
    config_directory: &ConfigDirectory,
    directory: &Path,
    mode: WriteMode,
) -> Result<Vec<StarterFile>> {
    let directory = paths::resolve_path(directory);
    let phase_file = resolve_phase_path(config_directory, &directory);
    let project = find_project_rooted_at(config_directory, &directory);
    let config_file = project.map_or_else(
        || config::get_config_path(&directory),
        |project| project.get_config_file(),
    );
    let write_if_missing = |(path, text): (PathBuf, &str)| {
        let is_created = path.symlink_metadata().is_err();
        if is_created && mode == WriteMode::Write {
            files::write_atomic(&path, text.as_bytes())?;
        }
        Ok(StarterFile { path, is_created })
    };
    let starters = [(phase_file, PHASE_TEMPLATE), (config_file, CONFIG_TEMPLATE)];
    starters.into_iter().map(write_if_missing).collect()
}

/// Returns the existing phase file of `directory`, which a new one must not shadow, or else the
/// default path.
pub(crate) fn resolve_phase_path(config_directory: &ConfigDirectory, directory: &Path) -> PathBuf {
    let project = find_project_rooted_at(config_directory, &paths::resolve_path(directory));
    let existing = project.as_ref().and_then(Project::phase_file);
    existing.map_or_else(|| directory.join(PHASE_FILE), Path::to_owned)
}

fn find_project_rooted_at(config_directory: &ConfigDirectory, directory: &Path) -> Option<Project> {
    Project::find_containing_resolved(config_directory, directory)
        .filter(|project| project.root() == directory)
}

/// Returns `true` if a client started at `location` runs any vibe-hooks hook, from any scope.
pub(crate) fn has_hooks(location: &InstallTarget) -> bool {
    location
        .iter_scopes()
        .any(|target| target.has_managed_hooks())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phase::Phase;
    use crate::project::config::{Config, ConfigLayer};

    #[test]
    fn parses_phase_template_without_locks_or_goals() {
        let phase = Phase::parse(PHASE_TEMPLATE).unwrap();
        assert_eq!(phase.name.as_deref(), Some("PHASE_1"));
        assert!(phase.entries.is_empty() && phase.done_when.is_empty());
    }

    /// A line that starts with `#` and no space is a setting with its default.
    #[test]
    fn lists_every_default_in_config_template() {
        let parse_settings = |text: &str| {
            let config = Config::parse(&[(ConfigLayer::Project, text)]).unwrap();
            assert_eq!(config.ignored_key_warnings, [""; 0]);
            serde_json::to_value(config).unwrap()
        };
        let is_setting = |rest: &&str| rest.starts_with(char::is_alphabetic);
        let lines = CONFIG_TEMPLATE.lines();
        let lines = lines.map(|line| line.strip_prefix('#').filter(is_setting).unwrap_or(line));
        let uncommented = lines.collect::<Vec<_>>().join("\n");
        let defaults = serde_json::to_value(Config::default()).unwrap();
        assert_eq!(parse_settings(CONFIG_TEMPLATE), defaults);
        assert_eq!(parse_settings(&uncommented), defaults);

        let documented: toml::Table = uncommented.parse().unwrap();
        for (section, keys) in documented
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_table()?)))
        {
            for (key, default) in defaults[section].as_object().unwrap() {
                let is_documented = keys.contains_key(key) || default.is_null();
                assert!(is_documented, "the starter config lacks {section}.{key}");
            }
        }
    }
}
