//! Lists the data that is stored for each repository, deletes it, and links it to another clone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::merge::merge_directory;
use super::repositories::{RepositoryRecord, RepositoryRegistry, RootRecord};
use super::trust::{self, TrustStore};
use super::{Project, ProjectId, RepositoryId, compute_path_key, registry, store};
use crate::claude::ConfigDirectory;
use crate::util::{files, paths, text};

/// The data of one repository, or of one project without git.
#[derive(Debug)]
pub(crate) struct InventoryEntry {
    pub id: RepositoryId,
    /// The paths that it has had, the latest last.
    pub paths: Vec<String>,
    /// The clones that still exist.
    pub clones: Vec<String>,
    /// Its directories in the client's config directory. Each may contain a `sessions.git`.
    pub directories: Vec<PathBuf>,
    /// `false` if the data is still keyed by path, because no hook has recorded an id for it.
    is_registered: bool,
}

/// The result of [`InventoryEntry::relink_project`].
pub(crate) struct RelinkResult {
    /// The project with its new id.
    pub project: Project,
    /// The directories with the files that could not be merged.
    pub unmerged: Vec<PathBuf>,
}

/// Returns all entries, ordered by their latest path.
pub(crate) fn list_entries(config_directory: &ConfigDirectory) -> Result<Vec<InventoryEntry>> {
    let repositories = RepositoryRegistry::load(config_directory)?;
    let external_parent = store::get_external_parent(config_directory);
    let mut entries = Vec::new();
    for (id, repository) in &repositories.repositories {
        let stores = repository
            .clones
            .iter()
            .map(|clone| PathBuf::from(&clone.store));
        let stores = stores.filter(|store| store.starts_with(&external_parent));
        let existing = repository.clones.iter().filter(|clone| clone.exists(id));
        entries.push(InventoryEntry {
            id: id.clone(),
            paths: repository
                .roots
                .iter()
                .map(|root| root.path.clone())
                .collect(),
            clones: existing.map(|clone| clone.directory.clone()).collect(),
            directories: [id.get_directory(config_directory)]
                .into_iter()
                .chain(stores)
                .collect(),
            is_registered: true,
        });
    }
    for root in registry::list_roots(config_directory)? {
        if !repositories.iter_roots().any(|record| record.path == root) {
            entries.push(InventoryEntry::from_path(config_directory, root.as_ref()));
        }
    }
    let listed_directories =
        BTreeSet::from_iter(entries.iter().flat_map(|entry| entry.directories.clone()));
    let parents = [
        external_parent,
        config_directory.get_data_directory().join("repositories"),
    ];
    let listings = parents.iter().filter_map(|parent| parent.read_dir().ok());
    for directory in listings.flatten().filter_map(Result::ok) {
        if listed_directories.contains(&directory.path()) {
            continue;
        }
        let name = directory.file_name().to_string_lossy().into_owned();
        if let Ok(id) = RepositoryId::try_from(name) {
            entries.push(InventoryEntry {
                id,
                paths: Vec::new(),
                clones: Vec::new(),
                directories: vec![directory.path()],
                is_registered: false,
            });
        }
    }
    entries.sort_by(|left, right| left.paths.last().cmp(&right.paths.last()));
    Ok(entries)
}

/// Returns the entry whose id starts with `query`, or that has had the path `query`. For a path,
/// an entry without a clone takes precedence. A relative path starts at `base_directory`.
pub(crate) fn find_entry(
    config_directory: &ConfigDirectory,
    query: &str,
    base_directory: &Path,
) -> Result<InventoryEntry> {
    let query = query.trim();
    ensure!(!query.is_empty(), "the project's id or path is empty");
    let path = paths::resolve_path(&base_directory.join(query));
    let mut entries = list_entries(config_directory)?;
    entries.retain(|entry| {
        entry.id.as_str().starts_with(&query.to_lowercase())
            || entry.paths.iter().any(|entry_path| path == *entry_path)
    });
    if entries.iter().any(InventoryEntry::is_orphaned) {
        entries.retain(InventoryEntry::is_orphaned);
    }
    if entries.len() > 1 {
        let ids = Vec::from_iter(entries.iter().map(|entry| entry.id.as_str()));
        bail!(
            "{query} matches the projects {}; give one id",
            text::format_list(&ids, 5)
        );
    }
    match entries.pop() {
        Some(entry) => Ok(entry),
        None if trust::get_version1_path(config_directory, &path).exists() => {
            Ok(InventoryEntry::from_path(config_directory, &path))
        }
        None => bail!("no project has the id or path {query}; see `vibe-hooks projects list`"),
    }
}

/// Returns an orphaned entry that had the same path or directory name as `project`.
pub(crate) fn find_predecessor(project: &Project) -> Result<Option<InventoryEntry>> {
    let root = project.get_main_root();
    let repositories = RepositoryRegistry::load(project.config_directory())?;
    let repository = repositories.get_repository(project.get_repository_id());
    let has_user_data = project
        .get_repository_id()
        .get_directory(project.config_directory())
        .exists();
    // A project that was recognized after a rename or a new clone has its data already.
    let is_new = |repository: &RepositoryRecord| repository.roots.len() == 1 && !has_user_data;
    if !repository.is_some_and(is_new) {
        return Ok(None);
    }
    let mut entries = list_entries(project.config_directory())?.into_iter();
    Ok(entries.find(|entry| {
        let mut paths = entry.paths.iter().map(Path::new);
        entry.is_orphaned() && paths.any(|path| path.file_name() == root.file_name())
    }))
}

impl InventoryEntry {
    pub(crate) fn is_orphaned(&self) -> bool {
        self.clones.is_empty()
    }

    /// Deletes the entry's saved sessions, trust and state. Fails if a clone still exists.
    pub(crate) fn delete_data(&self, config_directory: &ConfigDirectory) -> Result<()> {
        if let Some(clone) = self.clones.first() {
            bail!(
                "project {} still exists at {clone}; delete that directory first, or remove single \
                 sessions with `vibe-hooks sessions forget`",
                self.id.as_str()
            );
        }
        for directory in &self.directories {
            files::remove_tree(directory)?;
        }
        let remaining_paths = RepositoryRegistry::update_stored(config_directory, |registry| {
            if self.is_registered {
                registry.repositories.remove(&self.id);
            }
            Ok(BTreeSet::from_iter(
                registry.iter_roots().map(|root| root.path.clone()),
            ))
        })?;
        for path in &self.paths {
            if remaining_paths.contains(path) {
                continue;
            }
            let trust_file = trust::get_version1_path(config_directory, path.as_ref());
            files::remove_file_if_exists(&trust_file)?;
            registry::remove_root(config_directory, path)?;
        }
        Ok(())
    }

    /// Makes `project` the project of this entry. `import_sessions` is called with the relinked
    /// project and each directory whose sessions it must take over, and `import_secrets` with each
    /// pair of user directories whose known secrets it must merge, the source first.
    pub(crate) fn relink_project(
        &self,
        project: &Project,
        import_sessions: impl Fn(&Project, &Path) -> Result<()>,
        import_secrets: impl Fn(&Path, &Path) -> Result<()>,
    ) -> Result<RelinkResult> {
        let config_directory = project.config_directory();
        project.record_identity()?;
        let previous_id = project.get_repository_id();
        if self.is_registered && self.id != *previous_id {
            project.record_identity_as(&self.id, &RepositoryRegistry::load(config_directory)?)?;
        }
        let relinked = Project::from_root(config_directory, project.root());
        for directory in &self.directories {
            import_sessions(&relinked, directory)?;
        }
        // The previous id's directory stays if another clone has that id, so this is a copy.
        import_secrets(
            &project.get_user_directory(),
            &relinked.get_user_directory(),
        )?;
        let mut sources = Vec::new();
        if !self.is_registered {
            self.link_paths(&relinked)?;
        } else if retire_repository_id(&relinked, previous_id)? {
            let directory = previous_id.get_directory(config_directory);
            import_sessions(&relinked, &directory)?;
            sources.push(directory);
        }
        // A clone that still exists keeps its state.
        if self.is_orphaned() {
            sources.extend_from_slice(&self.directories);
        }
        let own_directory = relinked.get_repository_id().get_directory(config_directory);
        let mut unmerged = Vec::new();
        for directory in sources {
            if directory != relinked.get_store_directory() && directory != own_directory {
                unmerged.extend(merge_directory(&relinked, &directory, &import_secrets)?);
            }
        }
        Ok(RelinkResult {
            project: relinked,
            unmerged,
        })
    }

    /// Returns the directories in which `scope restore` has kept replaced files, with their number.
    pub(crate) fn count_replaced_files(&self) -> BTreeMap<PathBuf, usize> {
        let mut counts = BTreeMap::new();
        let entries = self.directories.iter().flat_map(walkdir::WalkDir::new);
        for entry in entries
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let parents = entry.path().ancestors().take(entry.depth()).skip(1);
            if let Some(directory) = parents.filter(|parent| parent.ends_with("replaced")).last() {
                *counts.entry(directory.to_owned()).or_default() += 1;
            }
        }
        counts
    }

    /// Gives `project` the trust and usage that are keyed by this entry's paths.
    fn link_paths(&self, project: &Project) -> Result<()> {
        for path in &self.paths {
            TrustStore::migrate_from_path(project, path.as_ref())?;
            RepositoryRegistry::update_stored(project.config_directory(), |registry| {
                let id = project.get_repository_id().clone();
                let root = RootRecord {
                    project: project.get_id(),
                    subdirectory: None,
                    path: path.clone(),
                    // Usage without a project id belongs to the next project seen at its path.
                    first_seen: crate::util::time::Utc::now(),
                };
                registry
                    .repositories
                    .entry(id)
                    .or_default()
                    .roots
                    .insert(0, root);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn from_path(config_directory: &ConfigDirectory, root: &Path) -> Self {
        let key = compute_path_key(root);
        let path = root.display().to_string();
        let exists = Project::find_containing(config_directory, root)
            .is_some_and(|project| project.root() == root);
        Self {
            directories: vec![store::get_external_parent(config_directory).join(&key)],
            id: RepositoryId::try_from(key).expect("a path key has 16 hexadecimal digits"),
            clones: Vec::from_iter(exists.then(|| path.clone())),
            paths: vec![path],
            is_registered: false,
        }
    }
}

/// Makes `previous_id` an alias of the id of `project`. Returns `false`, and changes nothing, if a
/// clone still has that id.
fn retire_repository_id(project: &Project, previous_id: &RepositoryId) -> Result<bool> {
    let config_directory = project.config_directory();
    let repositories = RepositoryRegistry::load(config_directory)?;
    let clones = repositories
        .get_repository(previous_id)
        .map(|repository| &repository.clones);
    if clones.is_some_and(|clones| !clones.is_empty()) {
        return Ok(false);
    }
    RepositoryRegistry::update_stored(config_directory, |registry| {
        let roots = registry
            .repositories
            .remove(previous_id)
            .unwrap_or_default()
            .roots;
        for root in roots {
            let current = ProjectId::with_repository(&root.project, project.get_repository_id());
            registry.aliases.remove(&current);
            for target in registry
                .aliases
                .values_mut()
                .filter(|target| **target == root.project)
            {
                target.clone_from(&current);
            }
            registry.aliases.insert(root.project, current);
        }
        Ok(())
    })?;
    Ok(true)
}
