//! The projects that have been used on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::repositories::RepositoryRegistry;
use super::{Project, trust};
use crate::claude::ConfigDirectory;
use crate::util::state_file::{self, StoredState};

#[derive(Default, Serialize, Deserialize)]
struct ProjectRegistry {
    roots: BTreeSet<String>,
    /// By root.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, ProjectLabel>,
}

/// The key and name that the user has chosen for a project on the board.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectLabel {
    pub key: Option<String>,
    pub name: Option<String>,
}

impl StoredState for ProjectRegistry {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Records the project's identity and adds the project to the list. If both are current, this only
/// reads.
pub(crate) fn register_project(project: &Project) -> Result<()> {
    project.record_identity()?;
    let path = get_registry_path(project.config_directory());
    let root = project.get_main_root().display().to_string();
    let registry: ProjectRegistry = state_file::load_state(&path)?;
    let previous_root = find_previous_labeled_root(project, &registry, &root)?;
    if registry.roots.contains(&root) && previous_root.is_none() {
        return Ok(());
    }
    state_file::update_state(&path, |registry: &mut ProjectRegistry| {
        if let Some(label) = previous_root.and_then(|previous| registry.labels.remove(&previous)) {
            registry.labels.insert(root.clone(), label);
        }
        registry.roots.insert(root);
        Ok(())
    })
}

/// Records the identity of each existing project whose data is still keyed by its path, so that
/// the data follows a rename. Returns one warning for each failure.
pub(crate) fn record_missing_identities(config_directory: &ConfigDirectory) -> Vec<String> {
    // An unreadable registry must not prevent an installation.
    let mut roots = list_roots(config_directory).unwrap_or_default();
    roots.extend(trust::list_version1_roots(config_directory));
    let mut warnings = Vec::new();
    for root in roots {
        if let Some(project) = open_project(config_directory, &root)
            && !project.is_identity_recorded()
            && let Err(error) = project.record_identity()
        {
            warnings.push(format!("cannot record the identity of {root}: {error:#}"));
        }
    }
    warnings
}

/// Returns the project whose root is exactly `root`.
fn open_project(config_directory: &ConfigDirectory, root: &str) -> Option<Project> {
    Project::find_containing(config_directory, root.as_ref())
        .filter(|project| project.root() == Path::new(root))
}

/// Returns a former root of `project` that is gone and has a label, unless `root` has one.
fn find_previous_labeled_root(
    project: &Project,
    registry: &ProjectRegistry,
    root: &str,
) -> Result<Option<String>> {
    if registry.labels.is_empty() || registry.labels.contains_key(root) {
        return Ok(None);
    }
    let repositories = RepositoryRegistry::load(project.config_directory())?;
    let id = project.get_id();
    let labeled = repositories.iter_roots().filter(|record| {
        record.project == id
            && registry.labels.contains_key(&record.path)
            && !Path::new(&record.path).exists()
    });
    Ok(labeled.last().map(|record| record.path.clone()))
}

/// Registers `project` and sets the fields of `label` that are not `None`.
pub(crate) fn set_label(project: &Project, label: ProjectLabel) -> Result<()> {
    register_project(project)?;
    let root = project.get_main_root().display().to_string();
    state_file::update_state(
        &get_registry_path(project.config_directory()),
        |registry: &mut ProjectRegistry| {
            let stored_label = registry.labels.entry(root).or_default();
            stored_label.key = label.key.or(stored_label.key.take());
            stored_label.name = label.name.or(stored_label.name.take());
            Ok(())
        },
    )
}

/// Returns the registered projects that still exist.
pub fn list_projects(config_directory: &ConfigDirectory) -> Result<Vec<Project>> {
    let labeled = list_labeled_projects(config_directory)?;
    Ok(labeled.into_iter().map(|(project, _)| project).collect())
}

/// Returns the registered projects that still exist, each with its label.
pub fn list_labeled_projects(
    config_directory: &ConfigDirectory,
) -> Result<Vec<(Project, ProjectLabel)>> {
    let ProjectRegistry { roots, mut labels } =
        state_file::load_state(&get_registry_path(config_directory))?;
    let open = |root: String| {
        let project = open_project(config_directory, &root)?;
        Some((project, labels.remove(&root).unwrap_or_default()))
    };
    Ok(roots.into_iter().filter_map(open).collect())
}

/// Returns all registered roots, including those that no longer exist.
pub(super) fn list_roots(config_directory: &ConfigDirectory) -> Result<BTreeSet<String>> {
    Ok(state_file::load_state::<ProjectRegistry>(&get_registry_path(config_directory))?.roots)
}

pub(super) fn remove_root(config_directory: &ConfigDirectory, root: &str) -> Result<()> {
    state_file::update_state(
        &get_registry_path(config_directory),
        |registry: &mut ProjectRegistry| {
            registry.roots.remove(root);
            registry.labels.remove(root);
            Ok(())
        },
    )
}

pub(crate) fn get_registry_path(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("projects.json")
}
