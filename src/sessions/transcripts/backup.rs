//! The backup of a repository's sessions in the client's config directory, which outlives a clone.
//!
//! Each clone reads and writes its own store, and exchanges refs with the backup. Objects are hard
//! links where possible. Two versions of a ref are merged save by save, and the higher revision
//! wins, so redacted text is never restored from another copy.

use std::collections::BTreeSet;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::SessionStore;
use super::format::{self, SessionSave, TOMBSTONES_REF_PREFIX};
use crate::claude::SessionId;
use crate::git::bare::{BareRepository, Id};
use crate::project::repositories::RepositoryRegistry;
use crate::util::files;

const MAX_MARKER_BYTES: u64 = 64 << 10;

/// How a ref of the source is merged into the same ref of the destination.
enum RefMerge {
    /// Copy `objects` and point the ref at the source's tip.
    Adopt { objects: Vec<Id>, tip: Id },
    /// Copy `objects` and replace the saves `previous` with `merged`.
    Rewrite {
        objects: Vec<Id>,
        previous: Vec<SessionSave>,
        merged: Vec<SessionSave>,
    },
}

impl SessionStore<'_> {
    /// Exchanges all sessions and tombstones with the backup. If the config directory is read-only,
    /// as in the client's sandbox, the backup is only read, and the next hook updates it.
    pub(crate) fn sync_backup(&self) -> Result<()> {
        ignore_read_only(self.exchange_with_backup())
    }

    /// Copies the saves that this `SessionStore` has written to the backup. The first call in a
    /// clone exchanges everything.
    pub(crate) fn back_up_saves(&self) -> Result<()> {
        self.finish_purge()?;
        let backup = self.open_backup();
        if !self.is_synced_with(&backup) {
            return self.sync_backup();
        }
        let names = self.repository.take_updated_refs();
        if names.is_empty() {
            return Ok(());
        }
        let result = names
            .iter()
            .try_for_each(|name| backup.merge_ref(self, name))
            .and_then(|()| backup.run_maintenance());
        if result.is_err() {
            files::remove_file_if_exists(&self.get_marker_path())?;
        }
        ignore_read_only(result.with_context(|| backup.describe_write_failure()))
    }

    /// Adds the sessions and tombstones of the store in `directory` to this one and to the backup.
    pub(crate) fn import_store(&self, directory: &Path) -> Result<()> {
        self.merge_store(&SessionStore::from_directory(self.project, directory))?;
        self.exchange_with_backup()
    }

    /// Returns the number of sessions in the store in `directory`.
    pub(crate) fn count_sessions(directory: &Path) -> Result<usize> {
        let repository = BareRepository::new(directory.join("sessions.git"));
        let refs = repository.list_refs(&format!("{}*", format::SAVES_REF_PREFIX))?;
        let sessions = refs
            .iter()
            .filter_map(|(name, _)| format::parse_ref_session(name));
        Ok(BTreeSet::from_iter(sessions).len())
    }

    /// Applies this clone's tombstones and redactions to the backup and to the other clones, and
    /// purges them. Does nothing if this store is itself one of those copies.
    pub(super) fn purge_copies(&self) -> Result<()> {
        if self.directory != self.project.get_store_directory() {
            return Ok(());
        }
        let mut copies = self.open_other_clones()?;
        copies.push(self.open_backup());
        for copy in copies.iter().filter(|copy| copy.repository.exists()) {
            let purge = || {
                let _maintenance_lock = copy.wait_for_maintenance_lock()?;
                copy.merge_store(self)?;
                if copy.is_backup() {
                    copy.remove_corrupt_refs()?;
                }
                copy.request_purge()?;
                copy.purge_if_due()
            };
            let path = copy.repository.directory().display();
            purge().with_context(|| format!("cannot purge the copy in {path}"))?;
        }
        Ok(())
    }

    fn exchange_with_backup(&self) -> Result<()> {
        let backup = self.open_backup();
        if !self.repository.exists() && !backup.repository.exists() {
            return Ok(());
        }
        self.merge_store(&backup)?;
        for clone in self.open_other_clones()? {
            if !clone.is_synced_with(&backup) {
                self.merge_store(&clone)?;
            }
        }
        self.finish_purge()?;
        let result = self
            .project
            .record_identity()
            .and_then(|()| backup.merge_store(self))
            .and_then(|()| backup.run_maintenance());
        self.repository.take_updated_refs();
        if result.is_err() {
            files::remove_file_if_exists(&self.get_marker_path())?;
        } else if !self.is_synced_with(&backup) {
            files::write_private_atomic(&self.get_marker_path(), backup.get_marker_content())?;
        }
        result.with_context(|| backup.describe_write_failure())
    }

    /// Merges every ref of `source` into this store.
    fn merge_store(&self, source: &SessionStore) -> Result<()> {
        if !source.repository.exists() {
            return Ok(());
        }
        if !self.repository.exists() {
            self.create_with(|repository| repository.copy_packs(&source.repository))?;
        }
        let own_refs = self.list_refs()?;
        // Tombstones sort first, so a forgotten session is not copied.
        for (name, tip) in source.list_refs()? {
            if own_refs.get(&name) != Some(&tip) {
                self.merge_ref(source, &name)?;
            }
        }
        // A failure only makes a push skip the sessions of `source`, which the push reports.
        let _ = self.merge_own_machines(source);
        Ok(())
    }

    fn merge_own_machines(&self, source: &SessionStore) -> Result<()> {
        let mut machines = source.list_own_machines()?;
        machines.extend(self.list_own_machines()?);
        self.add_own_machines(machines)
    }

    fn merge_ref(&self, source: &SessionStore, name: &str) -> Result<()> {
        let Some(session) = format::parse_ref_session(name) else {
            return Ok(());
        };
        let _lock = self.wait_for_session(&session)?;
        if self.is_forgotten(&session)? {
            return Ok(());
        }
        if name.starts_with(TOMBSTONES_REF_PREFIX) {
            return self.write_tombstone(&session);
        }
        // A corrupt chain is reported when it is read, and repaired by `sessions import`.
        match self.plan_merge(source, name) {
            Ok(Some(merge)) => self.apply_merge(source, name, &session, merge),
            Ok(None) | Err(_) => Ok(()),
        }
    }

    /// Returns `None` if the ref `name` of `source` adds nothing to this store.
    fn plan_merge(&self, source: &SessionStore, name: &str) -> Result<Option<RefMerge>> {
        let own_tip = self.repository.resolve_ref(name)?;
        let source_tip = source.repository.resolve_ref(name)?;
        let Some(tip) = source_tip.filter(|tip| Some(*tip) != own_tip) else {
            return Ok(None);
        };
        let new_commits = source.repository.find_commits_after(own_tip, tip)?;
        let own_tip = match (new_commits, own_tip) {
            (None, Some(own_tip)) => own_tip,
            (commits, _) => return source.plan_adoption(tip, commits).map(Some),
        };
        let later_commits = self.repository.find_commits_after(Some(tip), own_tip);
        if matches!(later_commits, Ok(Some(_))) || !source.repository.is_intact(tip) {
            return Ok(None);
        }
        if self.repository.is_intact(own_tip) {
            return self.plan_rewrite(own_tip, source, tip).map(Some);
        }
        if !self.is_backup() {
            return Ok(None);
        }
        let commits = source.repository.find_commits_after(None, tip)?;
        source.plan_adoption(tip, commits).map(Some)
    }

    fn plan_adoption(&self, tip: Id, commits: Option<Vec<Id>>) -> Result<RefMerge> {
        let mut objects = Vec::new();
        for commit in commits.into_iter().flatten() {
            let tree = self.repository.read_commit(commit)?.tree;
            objects.extend(self.repository.list_tree_objects(tree)?);
            objects.push(commit);
        }
        Ok(RefMerge::Adopt { objects, tip })
    }

    fn plan_rewrite(&self, own_tip: Id, source: &SessionStore, source_tip: Id) -> Result<RefMerge> {
        let previous = SessionSave::read_chain(&self.repository, Some(own_tip))?;
        let incoming = SessionSave::read_chain(&source.repository, Some(source_tip))?;
        let mut objects = Vec::new();
        let merged = SessionSave::merge_chains(&previous, incoming, |save, own_save| {
            // The backup wins a tie, so that all clones converge on one version.
            let priority = (save.manifest.revision, source.is_backup());
            if own_save.is_some_and(|own_save| priority <= (own_save.manifest.revision, false)) {
                return Ok(None);
            }
            objects.extend(source.repository.list_tree_objects(save.tree)?);
            Ok(Some(save))
        })?;
        Ok(RefMerge::Rewrite {
            objects,
            previous,
            merged,
        })
    }

    fn apply_merge(
        &self,
        source: &SessionStore,
        name: &str,
        session: &SessionId,
        merge: RefMerge,
    ) -> Result<()> {
        let (RefMerge::Adopt { objects, .. } | RefMerge::Rewrite { objects, .. }) = &merge;
        for &id in objects {
            self.repository.copy_object(&source.repository, id)?;
        }
        match merge {
            RefMerge::Adopt { tip, .. } => self.repository.set_ref(name, tip),
            RefMerge::Rewrite {
                previous, merged, ..
            } => {
                self.replace_chain(name, session, &previous, &merged)?;
                Ok(())
            }
        }
    }

    /// Removes corrupt objects and the refs that reach them, either of which would fail a purge.
    fn remove_corrupt_refs(&self) -> Result<()> {
        let corrupt_files = self.repository.list_corrupt_objects();
        if corrupt_files.is_empty() {
            return Ok(());
        }
        let _session_locks = self.lock_all()?;
        for (name, tip) in self
            .repository
            .list_refs(&format!("{}*", format::SAVES_REF_PREFIX))?
        {
            if !self.repository.is_intact(tip) {
                self.repository.delete_ref(&name)?;
            }
        }
        corrupt_files
            .iter()
            .try_for_each(|path| files::remove_file_if_exists(path))
    }

    fn run_maintenance(&self) -> Result<()> {
        self.finish_purge()?;
        self.start_packing()
    }

    fn open_backup(&self) -> Self {
        SessionStore::from_directory(self.project, &self.get_backup_directory())
    }

    fn open_other_clones(&self) -> Result<Vec<Self>> {
        let id = self.project.get_repository_id();
        let repositories = RepositoryRegistry::load(self.project.config_directory())?;
        let clones = repositories
            .get_repository(id)
            .into_iter()
            .flat_map(|repository| &repository.clones);
        let others = clones.filter(|clone| clone.has_store(id) && self.directory != clone.store);
        Ok(others
            .map(|clone| SessionStore::from_directory(self.project, clone.store.as_ref()))
            .collect())
    }

    fn get_backup_directory(&self) -> PathBuf {
        self.project
            .get_repository_id()
            .get_directory(self.project.config_directory())
    }

    fn is_backup(&self) -> bool {
        self.directory == self.get_backup_directory()
    }

    /// Returns `true` if `backup` has had all refs of this store, and no update has failed since.
    fn is_synced_with(&self, backup: &SessionStore) -> bool {
        let marker =
            files::read_bytes(&self.get_marker_path(), MAX_MARKER_BYTES).unwrap_or_default();
        marker.as_deref() == Some(backup.get_marker_content()) && backup.repository.exists()
    }

    fn get_marker_path(&self) -> PathBuf {
        self.repository.directory().join("vibe-hooks-backup")
    }

    fn get_marker_content(&self) -> &[u8] {
        self.directory.as_os_str().as_encoded_bytes()
    }

    fn describe_write_failure(&self) -> String {
        format!(
            "cannot back up the sessions in {}",
            self.directory.display()
        )
    }
}

fn ignore_read_only(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if files::is_write_denied(&error) => Ok(()),
        result => result,
    }
}
