//! The key under which a project in a subdirectory of a repository stores its data.
//!
//! The key is a hash of the first subdirectory in which the project was seen. After a move both
//! subdirectories have that key, so branches and clones from before and after the move agree.

use std::path::{Path, PathBuf};

use super::identity_file::{IdentityFile, Subproject};
use super::repositories::RepositoryRegistry;
use super::{Project, compute_path_key};
use crate::git::Checkout;
use crate::util::files;

impl Project {
    /// Returns `None` unless the project is in a subdirectory of its repository. It costs one small
    /// read once the identity is recorded.
    pub(super) fn get_subproject_key(&self) -> Option<&str> {
        let checkout = self.checkout()?;
        if self.get_path_in_checkout().is_empty() {
            return None;
        }
        let resolve = || self.resolve_subproject_key(checkout);
        Some(self.subproject_key.get_or_init(resolve))
    }

    /// Returns `true` if `records` has this project, or if it is not in a subdirectory.
    pub(super) fn is_subproject_recorded(&self, records: &[Subproject]) -> bool {
        self.get_subproject_key().is_none_or(|key| {
            let mut matches = records.iter().filter(|record| record.key == key);
            matches.any(|record| *self.get_path_in_checkout() == record.directory)
        })
    }

    /// Adds this project to `records`, after the other subdirectories that have had its key.
    pub(super) fn record_subproject(&self, records: &mut Vec<Subproject>) {
        let Some(key) = self.get_subproject_key() else {
            return;
        };
        let main_root = self.get_main_root();
        if main_root != self.root() && self.is_subproject_recorded(records) {
            return;
        }
        let current = Subproject {
            directory: self.get_path_in_checkout().display().to_string(),
            key: key.to_owned(),
            fingerprint: files::get_inode_fingerprint(&main_root),
        };
        if records.iter().rfind(|record| record.key == key) != Some(&current) {
            records.retain(|record| record.directory != current.directory);
            records.push(current);
        }
    }

    fn resolve_subproject_key(&self, checkout: &Checkout) -> String {
        let mut records = IdentityFile::load(self.get_store_directory()).subprojects;
        if let Some(key) = self.find_recorded_key(checkout, &records) {
            return key;
        }
        let default_key = compute_path_key(self.get_path_in_checkout());
        if self.get_state_directory_for(&default_key).exists() || !self.has_markers() {
            return default_key;
        }
        // A new clone knows the subdirectories from the records of the other clones.
        let repositories = RepositoryRegistry::load(self.config_directory()).unwrap_or_default();
        records.splice(..0, repositories.list_subprojects(self.get_repository_id()));
        self.find_recorded_key(checkout, &records)
            .or_else(|| self.find_key_before_move(checkout, &records))
            .unwrap_or(default_key)
    }

    fn find_recorded_key(&self, checkout: &Checkout, records: &[Subproject]) -> Option<String> {
        let directory = self.get_path_in_checkout();
        let index = records
            .iter()
            .rposition(|record| *directory == record.directory)?;
        let key = &records[index].key;
        let has_moved_away = records[index + 1..]
            .iter()
            .any(|later| later.key == *key && later.exists_in(checkout));
        if has_moved_away {
            // This is a new project in the former subdirectory of another one.
            return Some(compute_path_key(&PathBuf::from(key).join(directory)));
        }
        Some(key.clone())
    }

    fn find_key_before_move(&self, checkout: &Checkout, records: &[Subproject]) -> Option<String> {
        let fingerprint = files::get_inode_fingerprint(self.root());
        let is_same_inode = |record: &&Subproject| record.fingerprint == fingerprint;
        // A checkout of a commit that moves the project creates a new directory.
        let is_rename_source = |record: &&Subproject| {
            let source = Path::new(&record.directory);
            let mut same_key = records.iter().filter(|other| other.key == record.key);
            !same_key.any(|other| other.exists_in(checkout))
                && checkout.is_directory_renamed(source, self.get_path_in_checkout())
        };
        let record = records
            .iter()
            .rfind(is_same_inode)
            .or_else(|| records.iter().rfind(is_rename_source))?;
        Some(record.key.clone())
    }
}

impl Subproject {
    fn exists_in(&self, checkout: &Checkout) -> bool {
        super::discover::is_project_root(&checkout.root.join(&self.directory))
    }
}
