//! The sessions repository of a project, with its locks and local files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::format::{self, SAVES_REF_PREFIX, TOMBSTONES_REF_PREFIX};
use crate::claude::SessionId;
use crate::git::bare::{BareRepository, Id};
use crate::project::{INDEX_DIRECTORY, Project};
use crate::util::files::{self, FileLock};
use crate::util::text;

const LOCAL_DIRECTORY: &str = "sessions";

/// The saved sessions of a project. All its work trees share them.
pub(crate) struct SessionStore<'a> {
    pub(super) project: &'a Project,
    pub(super) repository: BareRepository,
    /// Contains the repository, its locks and its caches.
    pub(super) directory: PathBuf,
}

/// The refs of one session, with their tips.
pub(super) type SessionRefs = Vec<(String, Id)>;

/// The secret key of this copy of the repository. It is never pushed.
pub(super) struct StoreIdentity(Sha256);

/// A lock for writing one session's refs, which also blocks a purge.
pub(super) struct SessionLock {
    _store: FileLock,
    /// The locked file also caches how far the session has been saved.
    pub cache: FileLock,
}

impl<'a> SessionStore<'a> {
    /// Does not access the disk.
    pub(crate) fn new(project: &'a Project) -> Self {
        Self::from_directory(project, project.get_store_directory())
    }

    /// Opens the copy of the project's sessions in `directory`: the backup, or another clone's.
    pub(super) fn from_directory(project: &'a Project, directory: &Path) -> Self {
        Self {
            project,
            repository: BareRepository::new(directory.join("sessions.git")),
            directory: directory.to_owned(),
        }
    }

    /// Returns the size of the repository on disk, in bytes.
    pub(crate) fn get_disk_usage(&self) -> u64 {
        self.repository.compute_size()
    }

    /// Returns each saved session with a hash that changes whenever the session does. Reads only
    /// refs.
    pub(crate) fn list_versions(&self) -> Result<BTreeMap<SessionId, String>> {
        let version = |refs: SessionRefs| {
            let tips: String = refs.iter().map(|(_, tip)| tip.to_string()).collect();
            text::hash_to_hex(tips)
        };
        let sessions = self.list_session_refs()?.into_iter();
        Ok(sessions.map(|(id, refs)| (id, version(refs))).collect())
    }

    /// Returns the saved session whose id equals `prefix` or is the only one that starts with it.
    pub(crate) fn resolve_id(&self, prefix: &str) -> Result<SessionId> {
        match find_by_prefix(self.list_session_refs()?.into_keys(), prefix)? {
            Some(session) => Ok(session),
            None if find_by_prefix(self.list_forgotten()?, prefix)?.is_some() => {
                bail!("session {prefix} was forgotten")
            }
            None => bail!("no saved session has the id {prefix}; see `vibe-hooks sessions list`"),
        }
    }

    pub(super) fn list_session_refs(&self) -> Result<BTreeMap<SessionId, SessionRefs>> {
        let forgotten = self.list_forgotten()?;
        let mut refs = self.repository.list_refs(&format!("{SAVES_REF_PREFIX}*"))?;
        refs.sort();
        let mut sessions = BTreeMap::<_, SessionRefs>::new();
        for (name, tip) in refs {
            if let Some(id) = format::parse_ref_session(&name).filter(|id| !forgotten.contains(id))
            {
                sessions.entry(id).or_default().push((name, tip));
            }
        }
        Ok(sessions)
    }

    pub(super) fn list_forgotten(&self) -> Result<BTreeSet<SessionId>> {
        let tombstones = self
            .repository
            .list_refs(&format!("{TOMBSTONES_REF_PREFIX}*"))?;
        let names = tombstones.iter().map(|(name, _)| name);
        Ok(names
            .filter_map(|name| format::parse_ref_session(name))
            .collect())
    }

    pub(super) fn is_forgotten(&self, session: &SessionId) -> Result<bool> {
        let tombstone = self
            .repository
            .resolve_ref(&format::format_tombstone_ref(session))?;
        Ok(tombstone.is_some())
    }

    pub(super) fn create_if_missing(&self) -> Result<()> {
        if self.repository.exists() {
            return Ok(());
        }
        self.create_with(|_| Ok(()))
    }

    /// Creates the repository, with the objects that `populate` adds.
    pub(super) fn create_with(
        &self,
        populate: impl FnOnce(&BareRepository) -> Result<()>,
    ) -> Result<()> {
        self.repository.create_atomically(|repository| {
            populate(repository)?;
            repository.set_ref(
                "refs/heads/main",
                format::write_placeholder_commit(repository)?,
            )
        })
    }

    /// Returns the store's identity, creating the repository and the secret key if necessary.
    pub(super) fn load_identity(&self) -> Result<StoreIdentity> {
        let path = self.get_identity_path();
        let mut file = match File::open(&path) {
            Err(error) if files::is_not_found(&error) => {
                self.create_if_missing()?;
                let mut secret = [0; 32];
                getrandom::fill(&mut secret).map_err(std::io::Error::other)?;
                let mut temporary_file =
                    tempfile::NamedTempFile::new_in(self.repository.directory())?;
                temporary_file.write_all(&secret)?;
                temporary_file.as_file().sync_data()?;
                // Losing the race is harmless; any other failure is reported when the file is
                // opened.
                let _ = temporary_file.persist_noclobber(&path);
                File::open(&path)
            }
            other => other,
        }
        .with_context(|| files::UnreadableFile(path.clone()))?;
        let mut secret = Vec::new();
        file.read_to_end(&mut secret)?;
        // A copy of the directory gets its own refs, while a moved directory keeps them.
        #[cfg(unix)]
        secret.extend(std::os::unix::fs::MetadataExt::ino(&file.metadata()?).to_le_bytes());
        Ok(StoreIdentity(Sha256::new_with_prefix(secret)))
    }

    pub(super) fn get_identity_path(&self) -> PathBuf {
        self.repository.directory().join("vibe-hooks-identity")
    }

    /// Locks `session` for writing. Returns `None` if `timeout` expires first.
    pub(super) fn lock_session(
        &self,
        session: &SessionId,
        timeout: Duration,
    ) -> Result<Option<SessionLock>> {
        let Some(store) = FileLock::acquire_shared_with_timeout(&self.get_lock_path(), timeout)?
        else {
            return Ok(None);
        };
        let path = get_cache_path(&self.get_local_directory(), &format!("progress-{session}"));
        let cache = FileLock::acquire_with_timeout(&path, timeout)?;
        Ok(cache.map(|cache| SessionLock {
            _store: store,
            cache,
        }))
    }

    pub(super) fn wait_for_session(&self, session: &SessionId) -> Result<SessionLock> {
        self.lock_session(session, super::LOCK_TIMEOUT)?
            .with_context(|| format!("another process is writing session {session}; try again"))
    }

    /// Waits until no session is being written, and blocks writers until the returned file is
    /// dropped.
    pub(super) fn lock_all(&self) -> Result<File> {
        let store = files::open_private_file(
            &self.get_lock_path(),
            File::options().read(true).write(true),
        )?;
        fs4::FileExt::lock(&store)?;
        Ok(store)
    }

    /// Acquires the lock for packing, purging and syncing, which must not overlap. Returns `None`
    /// if `timeout` expires first.
    pub(super) fn lock_maintenance(&self, timeout: Duration) -> Result<Option<FileLock>> {
        FileLock::acquire_with_timeout(&self.get_local_directory().join("upkeep.lock"), timeout)
    }

    pub(super) fn wait_for_maintenance_lock(&self) -> Result<FileLock> {
        self.lock_maintenance(super::LOCK_TIMEOUT)?
            .context("another process is packing or syncing the sessions; try again")
    }

    /// Removes everything outside the repository that may contain text from a session.
    pub(super) fn remove_caches(&self) -> Result<()> {
        files::remove_tree(&self.get_local_directory().join("cache"))?;
        files::remove_tree(&self.directory.join(INDEX_DIRECTORY))
    }

    pub(super) fn get_local_directory(&self) -> PathBuf {
        self.directory.join(LOCAL_DIRECTORY)
    }

    fn get_lock_path(&self) -> PathBuf {
        self.get_local_directory().join("store.lock")
    }
}

impl StoreIdentity {
    pub(crate) fn get_machine_id(&self) -> String {
        self.compute_keyed_hash(b"machine")
    }

    /// Returns a keyed hash of the unredacted `bytes`, which reveals nothing to readers of the
    /// repository.
    pub(crate) fn compute_keyed_hash(&self, bytes: &[u8]) -> String {
        let hash = self.0.clone().chain_update(bytes).finalize();
        text::hash_to_hex(hash)
    }
}

/// Returns the id in `ids` that equals `prefix` or is the only one that starts with it.
pub(super) fn find_by_prefix(
    ids: impl IntoIterator<Item = SessionId>,
    prefix: &str,
) -> Result<Option<SessionId>> {
    let normalized = prefix.trim().to_ascii_lowercase();
    let has_prefix = |id: &SessionId| id.as_str().to_ascii_lowercase().starts_with(&normalized);
    let ids = ids
        .into_iter()
        .filter(|id| !normalized.is_empty() && has_prefix(id));
    let mut matches: Vec<_> = ids.collect();
    if let Some(exact) = matches.iter().find(|id| id.as_str() == prefix) {
        return Ok(Some(exact.clone()));
    }
    if matches.len() > 1 {
        let ids: Vec<_> = matches.iter().map(SessionId::as_str).collect();
        bail!(
            "{prefix} fits {}; give more of the id",
            text::format_list(&ids, 3)
        );
    }
    Ok(matches.pop())
}

/// Returns the directory of the files that stay on this machine.
pub(super) fn get_local_directory(project: &Project) -> PathBuf {
    project.get_store_directory().join(LOCAL_DIRECTORY)
}

pub(super) fn get_project_cache_path(project: &Project, name: &str) -> PathBuf {
    get_cache_path(&get_local_directory(project), name)
}

/// The format's version is part of the name, so that releases never read each other's caches.
fn get_cache_path(local_directory: &Path, name: &str) -> PathBuf {
    local_directory.join(format!("cache/{name}.v1"))
}

/// Returns `None` if the cache is empty or corrupt.
pub(super) fn read_cache<T: DeserializeOwned>(mut file: &File) -> Option<T> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (checksum, json) = bytes.split_at_checked(16)?;
    (text::hash_to_hex(json).as_bytes() == checksum).then(|| serde_json::from_slice(json).ok())?
}

/// Writes in place, which is far cheaper than a rename. The checksum detects a torn write.
pub(super) fn write_cache(lock: &FileLock, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value)?;
    let mut file = lock.as_file();
    let content = text::hash_to_hex(&json) + &json;
    let old_length = file.seek(std::io::SeekFrom::End(0))?;
    file.rewind()?;
    file.write_all(content.as_bytes())?;
    if old_length > content.len() as u64 {
        file.set_len(content.len() as u64)?;
    }
    Ok(())
}
