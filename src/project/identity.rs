//! The id that a project keeps through a branch switch, a rename and a new clone.
//!
//! No tracked file takes part in it, so a fork or a hostile repository cannot claim another
//! project's id. Computing the id writes nothing and gives the same result before and after
//! [`Project::record_identity`], so it is safe in a replay and with a read-only config directory.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::identity_file::IdentityFile;
use super::repositories::{CloneRecord, RepositoryRegistry};
use super::{Project, ProjectId, RepositoryId};

use super::trust::TrustStore;

use crate::git::Checkout;

use crate::util::{files, state_file, text};

impl Project {
    /// Returns the project's id. It costs one small read once the identity is recorded.
    pub fn get_id(&self) -> ProjectId {
        ProjectId::new(self.get_repository_id(), self.get_subproject_key())
    }

    pub(crate) fn get_repository_id(&self) -> &RepositoryId {
        self.repository_id.get_or_init(|| self.read_repository_id())
    }

    /// Returns the project's owner-only directory in the client's config directory. All clones and
    /// work trees share it, and it outlives them. It may not exist yet.
    pub(crate) fn get_user_directory(&self) -> PathBuf {
        self.get_id().get_user_directory(self.config_directory())
    }

    /// Returns `true` if the identity was recorded with the clone at its present path.
    pub(crate) fn is_identity_recorded(&self) -> bool {
        let file = IdentityFile::load(self.get_store_directory());
        file.id.is_some()
            && file.directory == self.get_clone_directory().to_string_lossy()
            && self.is_subproject_recorded(&file.subprojects)
    }

    /// Stores the id in the clone, and the clone's location and origin in the user's registry. If
    /// both are current, this only reads.
    pub(crate) fn record_identity(&self) -> Result<()> {
        let clone = self.describe_clone();
        let repositories = RepositoryRegistry::load(self.config_directory())?;
        let mut id = self.read_repository_id();
        if repositories.has_diverged(&id, &clone) {
            id = self.derive_repository_id();
        }
        // Resolving the key of a subproject reads the id.
        self.repository_id.get_or_init(|| id.clone());
        self.record_identity_as(&id, &repositories)?;
        TrustStore::migrate_from_path(self, &self.get_main_root())
    }

    pub(super) fn record_identity_as(
        &self,
        id: &RepositoryId,
        repositories: &RepositoryRegistry,
    ) -> Result<()> {
        let clone = self.describe_clone();
        let directory = clone.directory.clone();
        let update_file = |file: &mut IdentityFile| {
            file.id = Some(id.clone());
            file.directory.clone_from(&directory);
            self.record_subproject(&mut file.subprojects);
        };
        repositories.record_clone(self, id, clone)?;
        let current = IdentityFile::load(self.get_store_directory());
        let mut expected = current.clone();
        update_file(&mut expected);
        if current == expected {
            return Ok(());
        }
        let path = IdentityFile::get_path(self.get_store_directory());
        state_file::update_state(&path, |file: &mut IdentityFile| {
            update_file(file);
            Ok(())
        })
    }

    /// Returns the root of the main checkout, the bare repository of a linked worktree, or the root
    /// of a project without git.
    pub(crate) fn get_clone_directory(&self) -> &Path {
        match self.checkout() {
            None => self.root(),
            Some(checkout) if checkout.git_directory == checkout.common_directory => &checkout.root,
            Some(checkout) => checkout
                .get_main_root()
                .unwrap_or(&checkout.common_directory),
        }
    }

    fn read_repository_id(&self) -> RepositoryId {
        let file = IdentityFile::load(self.get_store_directory());
        file.id.unwrap_or_else(|| self.resolve_repository_id())
    }

    fn describe_clone(&self) -> CloneRecord {
        let directory = self.get_clone_directory();
        CloneRecord {
            directory: directory.display().to_string(),
            fingerprint: files::get_inode_fingerprint(directory),
            store: self.get_store_directory().display().to_string(),
            origin: self.checkout().and_then(Checkout::get_origin),
        }
    }

    /// Returns the id for a clone that has none recorded.
    fn resolve_repository_id(&self) -> RepositoryId {
        // A superproject's tracked files choose the URL of a submodule.
        let checkout = self.checkout();
        let Some(checkout) = checkout.filter(|checkout| !checkout.is_absorbed_submodule()) else {
            return self.derive_repository_id();
        };
        let mut first_clone = self.clone();
        for source in &checkout.get_clone_chain()[1..] {
            first_clone = Self::from_root(self.config_directory(), &source.root);
            if let Some(id) = IdentityFile::load(first_clone.get_store_directory()).id {
                return id;
            }
        }
        let repositories = RepositoryRegistry::load(self.config_directory()).unwrap_or_default();
        let registered_id = repositories.find_by_origin(checkout);
        registered_id.unwrap_or_else(|| first_clone.derive_repository_id())
    }

    /// Returns the id of a repository that is not a clone of a known one.
    fn derive_repository_id(&self) -> RepositoryId {
        let Some(checkout) = self.checkout() else {
            return RepositoryId(files::get_inode_fingerprint(self.root()));
        };
        let fingerprint = files::get_inode_fingerprint(&checkout.common_directory);
        let origin = checkout.get_origin().unwrap_or_default();
        RepositoryId(text::hash_to_hex(format!("{fingerprint} {origin}")))
    }
}
