//! Determines which project a reply belongs to. A path is not sufficient: a project can be renamed
//! or cloned again, and another project can take its old path.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::get_project_key;
use super::ledger_entry::ReplyContext;
use crate::claude::ConfigDirectory;
use crate::git::Checkout;
use crate::project::Project;
use crate::project::repositories::{RepositoryRegistry, RootRecord};
use crate::util::time::{DateTime, Utc};

/// The last known working directory and project of a session.
#[derive(Serialize, Deserialize)]
pub(super) struct ProjectLocation {
    directory: String,
    /// The values of [`ReplyContext::project`] and [`ReplyContext::project_id`].
    pub root: String,
    pub project_id: Option<String>,
}

/// Resolves the project labels of ledger entries.
pub(super) struct ProjectIndex<'a> {
    config_directory: &'a ConfigDirectory,
    repositories: RepositoryRegistry,
    root_by_id: FxHashMap<String, Option<String>>,
}

/// Selects the replies of one project, or of one directory that is not a project.
pub(super) struct ProjectFilter {
    root: String,
    id: Option<String>,
}

impl ProjectLocation {
    pub(crate) fn from_project(project: &Project) -> Self {
        Self {
            directory: project.root().display().to_string(),
            root: get_project_key(project),
            project_id: Some(project.get_id().to_string()),
        }
    }

    /// Returns the location of a session that ran in `directory` at `time`.
    pub(crate) fn from_directory(
        config_directory: &ConfigDirectory,
        directory: &str,
        time: DateTime<Utc>,
    ) -> Self {
        let path = Path::new(directory);
        let current = find_project(config_directory, path);
        // An unreadable registry affects only the label, not the count. Reports show the error.
        let repositories = RepositoryRegistry::load(config_directory).unwrap_or_default();
        let record = repositories.find_root(path, time);
        match (current, record) {
            (current, Some(record)) if is_former_owner(record, current.as_ref(), time) => Self {
                directory: directory.to_owned(),
                root: record.path.clone(),
                project_id: Some(record.project.to_string()),
            },
            (Some(project), _) => {
                record_root(&project);
                Self::from_project(&project)
            }
            (None, _) => Self {
                directory: directory.to_owned(),
                root: find_main_directory(path).display().to_string(),
                project_id: None,
            },
        }
    }

    /// Opens the project of this location at its current path. Returns `None` if it no longer
    /// exists.
    pub(crate) fn open_project(&self, config_directory: &ConfigDirectory) -> Option<Project> {
        let current = find_project(config_directory, self.directory.as_ref());
        let Some(id) = &self.project_id else {
            return current;
        };
        if current
            .as_ref()
            .is_some_and(|project| project.get_id().as_str() == id)
        {
            return current;
        }
        let repositories = RepositoryRegistry::load(config_directory).ok()?;
        open_by_id(
            config_directory,
            &repositories,
            repositories.resolve_alias(id),
        )
    }
}

impl<'a> ProjectIndex<'a> {
    pub(crate) fn load(config_directory: &'a ConfigDirectory) -> Result<Self> {
        Ok(Self {
            config_directory,
            repositories: RepositoryRegistry::load(config_directory)?,
            root_by_id: FxHashMap::default(),
        })
    }

    /// Returns the project id of a reply at `timestamp`. A reply without an id, from format 1 or
    /// from before its directory became a project, belongs to the next project registered at its
    /// path.
    pub(crate) fn resolve_id<'s>(
        &'s self,
        context: &'s ReplyContext,
        timestamp: i64,
    ) -> Option<&'s str> {
        if let Some(id) = &context.project_id {
            return Some(self.repositories.resolve_alias(id));
        }
        let later_roots = self.repositories.iter_roots().filter(|root| {
            root.path == context.project && root.first_seen.timestamp_millis() >= timestamp
        });
        let next_root = later_roots.min_by_key(|root| root.first_seen)?;
        Some(next_root.project.as_str())
    }

    /// Returns the current root of the project `id`, or its last root if it no longer exists.
    pub(crate) fn find_root(&mut self, id: &str) -> Option<&str> {
        let root = self.root_by_id.entry(id.to_owned()).or_insert_with(|| {
            if let Some(project) = open_by_id(self.config_directory, &self.repositories, id) {
                return Some(get_project_key(&project));
            }
            let last_root = iter_project_roots(&self.repositories, id).last()?;
            Some(last_root.path.clone())
        });
        root.as_deref()
    }
}

impl ProjectFilter {
    pub(crate) fn from_project(project: &Project) -> Self {
        Self {
            root: get_project_key(project),
            id: Some(project.get_id().to_string()),
        }
    }

    /// `root` is a result of [`get_project_key`], or a directory that need not exist.
    pub(crate) fn from_root(config_directory: &ConfigDirectory, root: &str) -> Self {
        match find_project(config_directory, root.as_ref()) {
            Some(project) if get_project_key(&project) == root => Self::from_project(&project),
            _ => Self {
                root: root.to_owned(),
                id: None,
            },
        }
    }

    /// `id` is the result of [`ProjectIndex::resolve_id`] for `context`.
    pub(crate) fn matches_context(&self, context: &ReplyContext, id: Option<&str>) -> bool {
        match (&self.id, id) {
            (Some(expected), Some(id)) => expected == id,
            _ => context.project == self.root,
        }
    }
}

/// Registers the current root of `project`, so that its usage follows a later rename. Inside the
/// client's sandbox this fails, and the next hook registers it.
pub(crate) fn record_root(project: &Project) {
    if !project.is_identity_recorded() {
        let _ = project.record_identity();
    }
}

/// Returns whether a session below `record.path` at `time` belongs to the project of `record` and
/// not to `current`, the project that has the session's directory now.
fn is_former_owner(record: &RootRecord, current: Option<&Project>, time: DateTime<Utc>) -> bool {
    let root = Path::new(&record.path);
    if let Some(project) = current {
        let is_nested = project.root() != root && project.root().starts_with(root);
        if is_nested || project.get_id() == record.project {
            return false;
        }
    }
    // A repository or directory that was created in between has taken over the path.
    let metadata = root.join(".git").metadata().or_else(|_| root.metadata());
    let created = metadata.and_then(|metadata| metadata.created());
    !created
        .is_ok_and(|created| (record.first_seen..=time).contains(&DateTime::<Utc>::from(created)))
}

fn iter_project_roots<'r>(
    repositories: &'r RepositoryRegistry,
    id: &str,
) -> impl Iterator<Item = &'r RootRecord> {
    repositories
        .iter_roots()
        .filter(move |root| root.project.as_str() == id)
}

/// Opens the project `id` at the oldest of its roots that still contains it.
fn open_by_id(
    config_directory: &ConfigDirectory,
    repositories: &RepositoryRegistry,
    id: &str,
) -> Option<Project> {
    let mut projects = iter_project_roots(repositories, id)
        .filter_map(|root| find_project(config_directory, root.path.as_ref()));
    projects.find(|project| project.get_id().as_str() == id)
}

/// A transcript from another system may name a directory that is not absolute here.
fn find_project(config_directory: &ConfigDirectory, directory: &Path) -> Option<Project> {
    directory
        .is_absolute()
        .then(|| Project::find_containing(config_directory, directory))?
}

/// Returns the directory that represents a session outside any project: its repository, else
/// `directory`. The client's worktrees map to the directory that contains them, even after they are
/// removed.
fn find_main_directory(directory: &Path) -> PathBuf {
    let mut ancestors = directory.ancestors();
    let worktree_owner = ancestors
        .find(|ancestor| ancestor.ends_with(".claude/worktrees"))
        .and(ancestors.nth(1));
    let directory = worktree_owner.unwrap_or(directory);
    match directory
        .is_absolute()
        .then(|| Checkout::find_containing(directory))
    {
        Some(Some(checkout)) => checkout
            .get_main_root()
            .unwrap_or(&checkout.root)
            .to_owned(),
        _ => directory.to_owned(),
    }
}
