//! The projects that have a tab, and the keys that identify them in routes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::error::BoardError;
use crate::claude::ConfigDirectory;
use crate::project::Project;
use crate::project::registry::{self, ProjectLabel};
use crate::util::{paths, text};

const MAX_LABEL_CHARS: usize = 100;

/// The machine's registered projects, and the project in which the board was started.
#[derive(Clone, Debug)]
pub(crate) struct ProjectCatalog {
    pub config_directory: ConfigDirectory,
    pub current: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct ProjectTab {
    pub key: String,
    pub name: String,
    pub is_current: bool,
    pub project: Project,
}

impl ProjectCatalog {
    /// Reads the registry and returns the tabs, sorted by name.
    pub(crate) fn list_tabs(&self) -> Result<Vec<ProjectTab>> {
        let mut registered = registry::list_labeled_projects(&self.config_directory)?;
        // The registry has only main checkouts, and the current project may be a linked worktree.
        if let Some(root) = &self.current
            && registered.iter().all(|(project, _)| project.root() != root)
        {
            registered.push((
                Project::from_root(&self.config_directory, root),
                ProjectLabel::default(),
            ));
        }
        let get_preferred_key = |(project, label): &(Project, ProjectLabel)| {
            label
                .key
                .clone()
                .unwrap_or_else(|| slugify_name(&get_directory_name(project)))
        };
        let preferred_keys: Vec<_> = registered.iter().map(get_preferred_key).collect();
        let tab = |((project, label), preferred_key): ((Project, ProjectLabel), &String)| {
            // If two projects have the same name, neither gets the short key, so a script never
            // addresses the wrong one.
            let is_unique = label.key.is_some()
                || preferred_keys
                    .iter()
                    .filter(|key| *key == preferred_key)
                    .count()
                    == 1;
            ProjectTab {
                key: if is_unique {
                    preferred_key.clone()
                } else {
                    build_long_key(&project)
                },
                name: label.name.unwrap_or_else(|| get_directory_name(&project)),
                is_current: self.current.as_deref() == Some(project.root()),
                project,
            }
        };
        let mut tabs: Vec<_> = registered
            .into_iter()
            .zip(&preferred_keys)
            .map(tab)
            .collect();
        tabs.sort_by_cached_key(|tab| tab.name.to_lowercase());
        Ok(tabs)
    }

    pub(crate) fn find_tab(&self, key: &str) -> Result<ProjectTab> {
        let mut tabs = self.list_tabs()?;
        let is_match =
            |tab: &ProjectTab| tab.key == key.to_lowercase() || build_long_key(&tab.project) == key;
        let Some(index) = tabs.iter().position(is_match) else {
            let keys = Vec::from_iter(tabs.iter().map(|tab| &tab.key));
            let key = text::truncate_with_ellipsis(key, MAX_LABEL_CHARS);
            let keys = text::format_list(&keys, 10);
            bail!(BoardError::NotFound(format!(
                "there is no project `{key}`; the keys are: {keys}"
            )));
        };
        Ok(tabs.swap_remove(index))
    }

    /// Returns the tabs whose key or directory is in `names`. `*` selects all.
    pub(crate) fn select_tabs(&self, names: &[impl AsRef<str>]) -> Result<Vec<ProjectTab>> {
        let mut tabs = self.list_tabs()?;
        let mut keys = Vec::new();
        for name in names.iter().map(|name| name.as_ref().trim()) {
            if name == "*" {
                return Ok(tabs);
            }
            let directory =
                paths::expand_tilde(name).and_then(|path| dunce::canonicalize(path).ok());
            let by_key = tabs.iter().find(|tab| tab.key == name);
            let by_directory = || {
                tabs.iter()
                    .find(|tab| Some(tab.project.root()) == directory.as_deref())
            };
            match by_key.or_else(by_directory) {
                Some(tab) => keys.push(tab.key.clone()),
                None => keys.push(self.find_tab(name)?.key),
            }
        }
        tabs.retain(|tab| keys.contains(&tab.key));
        Ok(tabs)
    }

    /// Registers the project that contains `directory`, and returns the key of its tab.
    pub(crate) fn register_project(&self, directory: &Path, label: ProjectLabel) -> Result<String> {
        ensure!(
            directory.is_absolute(),
            "give the project's directory as an absolute path"
        );
        let project = Project::require_containing(&self.config_directory, directory)?;
        let is_this_project = |tab: &ProjectTab| tab.project.root() == project.get_main_root();
        let normalize = |input: String| {
            Some(text::to_single_line(&text::truncate_with_ellipsis(
                &input,
                MAX_LABEL_CHARS,
            )))
            .filter(|line| !line.is_empty())
        };
        let label = ProjectLabel {
            key: label.key.and_then(normalize).as_deref().map(slugify_name),
            name: label.name.and_then(normalize),
        };
        if let Some(key) = &label.key {
            let is_available = self
                .list_tabs()?
                .iter()
                .all(|tab| tab.key != *key || is_this_project(tab));
            ensure!(is_available, "another project has the key `{key}`");
        }
        registry::set_label(&project, label)?;
        let tab = self.list_tabs()?.into_iter().find(is_this_project);
        let Some(tab) = tab else {
            let root = project.root().display();
            bail!(BoardError::NotFound(format!(
                "the main checkout of {root} is not a project"
            )));
        };
        Ok(tab.key)
    }
}

fn get_directory_name(project: &Project) -> String {
    let name = project.root().file_name();
    name.map_or_else(
        || project.get_name(),
        |directory_name| directory_name.to_string_lossy().into_owned(),
    )
}

fn slugify_name(name: &str) -> String {
    let slug = text::slugify_retaining(name, &['_']);
    if slug.is_empty() {
        "project".to_owned()
    } else {
        slug
    }
}

fn build_long_key(project: &Project) -> String {
    let fingerprint = text::hash_to_hex(project.root().as_os_str().as_encoded_bytes());
    format!(
        "{}-{}",
        slugify_name(&get_directory_name(project)),
        &fingerprint[..6]
    )
}
