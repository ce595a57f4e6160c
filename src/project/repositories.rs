//! The user's registry of repositories: the clones of each, and the roots that its projects have had.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::identity_file::{IdentityFile, Subproject};

use super::{Project, ProjectId, RepositoryId};
use crate::claude::ConfigDirectory;
use crate::git::{Checkout, CommitId};
use crate::util::files;
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, Utc};

/// The content of `repositories.json`. Each clone stores its own id, so it can be recorded again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RepositoryRegistry {
    pub(super) repositories: BTreeMap<RepositoryId, RepositoryRecord>,
    /// Maps the id that a project had before `projects relink` to its present id.
    pub(super) aliases: BTreeMap<ProjectId, ProjectId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RepositoryRecord {
    /// Distinguishes repositories that have had the same origin at different times.
    root_commit: Option<CommitId>,
    /// The most recently recorded clone is the last.
    pub clones: Vec<CloneRecord>,
    /// The oldest first. A path that `projects relink` adds counts as the oldest.
    pub roots: Vec<RootRecord>,
}

/// A clone, or a project without git, as it was last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CloneRecord {
    pub directory: String,
    /// The inode fingerprint of `directory`.
    pub(super) fingerprint: String,
    /// The store directory.
    pub store: String,
    pub origin: Option<String>,
}

/// A path that is or was the [`Project::get_main_root`] of a project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RootRecord {
    pub project: ProjectId,
    pub path: String,
    /// The part of `path` below the top of the work tree, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) subdirectory: Option<String>,
    pub first_seen: DateTime<Utc>,
}

impl StoredState for RepositoryRegistry {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl RepositoryRegistry {
    pub(crate) fn load(config_directory: &ConfigDirectory) -> Result<Self> {
        state_file::load_state(&get_path(config_directory))
    }

    pub(super) fn update_stored<R>(
        config_directory: &ConfigDirectory,
        modify: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        state_file::update_state(&get_path(config_directory), modify)
    }

    pub(crate) fn get_repository(&self, id: &RepositoryId) -> Option<&RepositoryRecord> {
        self.repositories.get(id)
    }

    /// Iterates over the past and present roots of all projects. The roots of one project are
    /// ordered from the oldest, and a path appears again if a project returns to it.
    pub(crate) fn iter_roots(&self) -> impl Iterator<Item = &RootRecord> {
        let repositories = self.repositories.values();
        repositories.flat_map(|repository| &repository.roots)
    }

    /// Returns the present id of the project that had the id `id`, which a relink changes.
    pub(crate) fn resolve_alias<'a>(&'a self, id: &'a str) -> &'a str {
        let mut aliases = self.aliases.iter();
        let alias = aliases.find(|(previous, _)| previous.as_str() == id);
        alias.map_or(id, |(_, current)| current.as_str())
    }

    /// Returns the innermost root that contained `directory` at `timestamp`. If several projects
    /// have had that root, it is that of the last one seen before `timestamp`, else of the first.
    pub(crate) fn find_root(
        &self,
        directory: &Path,
        timestamp: DateTime<Utc>,
    ) -> Option<&RootRecord> {
        let roots = self.iter_roots();
        let candidates = roots.filter(|root| directory.starts_with(&root.path));
        candidates.max_by_key(|root| {
            let distance = (timestamp - root.first_seen).abs();
            (root.path.len(), root.first_seen <= timestamp, -distance)
        })
    }

    pub(super) fn iter_clones(&self) -> impl Iterator<Item = &CloneRecord> {
        let repositories = self.repositories.values();
        repositories.flat_map(|repository| &repository.clones)
    }

    /// Returns the subdirectories in which any clone of `id` has had a project, the oldest first.
    pub(super) fn list_subprojects(&self, id: &RepositoryId) -> Vec<Subproject> {
        let roots = self
            .get_repository(id)
            .into_iter()
            .flat_map(|repository| &repository.roots);
        let subprojects = roots.filter_map(|root| {
            Some(Subproject {
                directory: root.subdirectory.clone()?,
                key: root.project.get_subproject_key()?.to_owned(),
                fingerprint: String::new(),
            })
        });
        subprojects.collect()
    }

    /// Returns the repository of which `checkout` is a new clone.
    pub(super) fn find_by_origin(&self, checkout: &Checkout) -> Option<RepositoryId> {
        let origin = Some(checkout.get_origin()?);
        let (id, _) = self.repositories.iter().find(|(_, repository)| {
            let root_commit = repository.root_commit.as_ref();
            repository.clones.iter().any(|clone| clone.origin == origin)
                && root_commit.is_none_or(|commit| checkout.may_contain_commit(commit))
        })?;
        Some(id.clone())
    }

    /// Returns `true` if `clone` has a new origin while another existing clone of `id` keeps a
    /// different one. It has then become a fork, or a project that started from a template.
    pub(super) fn has_diverged(&self, id: &RepositoryId, clone: &CloneRecord) -> bool {
        let clones = self
            .get_repository(id)
            .map_or(&[][..], |repository| &repository.clones);
        if clone.origin.is_none() || clones.iter().any(|record| record.origin == clone.origin) {
            return false;
        }
        let mut others = clones.iter().filter(|record| record.store != clone.store);
        others.any(|other| {
            let checkout = Checkout::from_root(other.directory.as_ref());
            let origin = checkout.and_then(|checkout| checkout.get_origin());
            origin.is_some() && origin != clone.origin && other.exists(id)
        })
    }

    /// Records `clone` and the root of `project` under `id`, unless this registry has both.
    pub(super) fn record_clone(
        &self,
        project: &Project,
        id: &RepositoryId,
        clone: CloneRecord,
    ) -> Result<()> {
        let key = project.get_subproject_key();
        let subdirectory = project.get_path_in_checkout().display().to_string();
        let root = RootRecord {
            project: ProjectId::new(id, key),
            subdirectory: key.is_some().then_some(subdirectory),
            path: project.get_main_root().display().to_string(),
            first_seen: Utc::now(),
        };
        let existing = self.get_repository(id);
        let mut root_commit = existing.and_then(|repository| repository.root_commit.clone());
        let is_clone_recorded =
            existing.is_some_and(|repository| repository.clones.contains(&clone));
        if is_clone_recorded && self.has_root(&root) {
            return Ok(());
        }
        if root_commit.is_none() && clone.origin.is_some() {
            root_commit = project.checkout().and_then(Checkout::get_root_commit);
        }
        Self::update_stored(project.config_directory(), |registry| {
            // A clone belongs to one repository, at one path.
            for (other_id, repository) in &mut registry.repositories {
                repository.clones.retain(|record| {
                    let is_replaced = other_id == id && record.store == clone.store;
                    !is_replaced && record.fingerprint != clone.fingerprint
                });
            }
            let has_root = registry.has_root(&root);
            let repository = registry.repositories.entry(id.clone()).or_default();
            repository.root_commit = root_commit;
            repository.clones.push(clone);
            if !has_root {
                repository.roots.push(root);
            }
            Ok(())
        })
    }

    /// Returns `true` if the last project seen at the path of `root` is the project of `root`.
    fn has_root(&self, root: &RootRecord) -> bool {
        let at_path = self.iter_roots().filter(|record| record.path == root.path);
        let latest = at_path.max_by_key(|record| record.first_seen);
        latest.is_some_and(|record| record.project == root.project)
    }
}

impl CloneRecord {
    /// Returns `true` if the clone is still at its recorded path and still belongs to `id`.
    pub(crate) fn exists(&self, id: &RepositoryId) -> bool {
        let directory = Path::new(&self.directory);
        let store = Path::new(&self.store);
        // A store outside the clone outlives it.
        let is_same_directory = store.starts_with(directory)
            || files::get_inode_fingerprint(directory) == self.fingerprint;
        directory.exists() && is_same_directory && self.has_store(id)
    }

    /// Returns `true` if the recorded store exists and belongs to `id`, even if the clone is gone.
    pub(crate) fn has_store(&self, id: &RepositoryId) -> bool {
        IdentityFile::load(self.store.as_ref()).id.as_ref() == Some(id)
    }
}

fn get_path(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory
        .get_data_directory()
        .join("repositories.json")
}
