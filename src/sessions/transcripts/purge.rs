//! Permanently removes data from the store: an entire session, or secrets that were not redacted.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use super::format::{self, SAVES_REF_PREFIX, SessionSave};
use super::redaction::redact_chunk;
use super::store::{SessionRefs, SessionStore};
use crate::claude::SessionId;
use crate::git::bare::BareRepository;

use crate::redact::Redactor;
use crate::sessions::hook_log_files;
use crate::util::files;

impl SessionStore<'_> {
    /// Removes the objects of `session`, and writes a tombstone that prevents it from being saved
    /// again.
    pub(crate) fn forget_session(&self, session: &SessionId) -> Result<()> {
        let _maintenance_lock = self.wait_for_maintenance_lock()?;
        self.write_tombstone(session)?;
        self.purge_if_due()
    }

    /// Applies `redactor` to all stored sessions, and returns those that changed.
    pub(crate) fn redact_all(&self, redactor: &Redactor) -> Result<Vec<SessionId>> {
        let _maintenance_lock = self.wait_for_maintenance_lock()?;
        let redactor = &self.learn_saved_secrets(redactor)?;
        let project = self.project;
        // Each session gets its own store, because a store keeps the pack data that it has read
        // mapped.
        let redact = |(session, refs)| {
            let is_changed = SessionStore::new(project).redact_session(&session, refs, redactor)?;
            Ok(is_changed.then_some(session))
        };
        let sessions = self.list_session_refs()?.into_par_iter().map(redact);
        let changed: Vec<_> = sessions
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        if self.repository.exists() {
            // A save that was killed may have left the secret in an object that no ref reaches.
            self.request_purge()?;
        }
        self.finish_redaction(changed.clone(), redactor)?;
        Ok(changed)
    }

    /// Redacts the saves of `session`. Returns `true` if any save changed.
    pub(super) fn redact_session(
        &self,
        session: &SessionId,
        refs: SessionRefs,
        redactor: &Redactor,
    ) -> Result<bool> {
        let _lock = self.wait_for_session(session)?;
        let mut is_changed = false;
        for (name, _) in refs {
            let old =
                SessionSave::read_chain(&self.repository, self.repository.resolve_ref(&name)?)?;
            let redact = |save| self.copy_redacted(&self.repository, save, redactor);
            let new = old.iter().map(redact).collect::<Result<Vec<_>>>()?;
            is_changed |= self.replace_chain(&name, session, &old, &new)?;
        }
        Ok(is_changed)
    }

    /// Writes the tombstone of `session`. The next purge removes its objects.
    pub(super) fn write_tombstone(&self, session: &SessionId) -> Result<()> {
        self.request_purge()?;
        hook_log_files::forget_session(self.project, session)?;
        let placeholder = format::write_placeholder_commit(&self.repository)?;
        self.repository
            .set_ref(&format::format_tombstone_ref(session), placeholder)
    }

    /// Returns a redacted copy of `save` from `source`, with its objects in this store's
    /// repository.
    pub(super) fn copy_redacted(
        &self,
        source: &BareRepository,
        save: &SessionSave,
        redactor: &Redactor,
    ) -> Result<SessionSave> {
        let is_same_repository = source.directory() == self.repository.directory();
        let mut manifest = save.manifest.clone();
        let mut blobs = Vec::new();
        let mut is_changed = false;
        for ((chunk, old), copy) in save
            .read_chunks(source)?
            .into_iter()
            .zip(&mut manifest.chunks)
        {
            let bytes = source.read_blobs(&old)?;
            let redacted = redact_chunk(redactor, &chunk.file, &bytes);
            let is_same = matches!(redacted, Cow::Borrowed(_));
            let new = if is_same && is_same_repository {
                old
            } else {
                format::write_blobs(&self.repository, &redacted)?
            };
            is_changed |= !is_same;
            copy.blob_count = new.len();
            blobs.extend(new);
        }
        let summary = &mut manifest.summary;
        let subjects = manifest
            .commits
            .iter_mut()
            .map(|commit| &mut commit.subject);
        for text in subjects
            .chain([&mut summary.title])
            .chain(&mut summary.branch)
        {
            *text = redactor.redact_string(text);
        }
        manifest.edited_files = manifest
            .edited_files
            .iter()
            .map(|path| redactor.redact_string(path))
            .collect();
        if is_changed || manifest != save.manifest {
            manifest.revision += 1;
        } else if is_same_repository {
            return Ok(save.clone());
        }
        SessionSave::new(&self.repository, manifest, &blobs)
    }

    /// Points the ref `name`, which has the saves `old`, at `new`. Returns `true` if they differ.
    pub(super) fn replace_chain(
        &self,
        name: &str,
        session: &SessionId,
        old: &[SessionSave],
        new: &[SessionSave],
    ) -> Result<bool> {
        let common_count = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        if common_count == new.len() {
            return Ok(false);
        }
        if common_count < old.len() {
            self.request_purge()?;
        }
        let mut tip = self.repository.resolve_ref(name)?;
        for _ in common_count..old.len() {
            if let Some(commit) = tip {
                tip = self.repository.read_commit(commit)?.parent;
            }
        }
        for save in &new[common_count..] {
            tip = Some(save.write_commit(&self.repository, session, tip)?);
        }
        if let Some(tip) = tip {
            self.repository.set_ref(name, tip)?;
        }
        Ok(true)
    }

    /// Completes a purge whose process was killed.
    pub(super) fn finish_purge(&self) -> Result<()> {
        if self.get_purge_flag_path().exists()
            && let Some(_maintenance_lock) = self.lock_maintenance(std::time::Duration::ZERO)?
        {
            self.purge_if_due()?;
        }
        Ok(())
    }

    /// Runs the purge if one was requested. The caller holds the maintenance lock.
    pub(super) fn purge_if_due(&self) -> Result<()> {
        if !self.get_purge_flag_path().exists() {
            return Ok(());
        }
        let _session_locks = self.lock_all()?;
        let forgotten = self.list_forgotten()?;
        for (name, _) in self.repository.list_refs(&format!("{SAVES_REF_PREFIX}*"))? {
            if format::parse_ref_session(&name).is_some_and(|session| forgotten.contains(&session))
            {
                self.repository.delete_ref(&name)?;
            }
        }
        self.remove_caches()?;
        files::remove_tree(&self.get_inbox_directory())?;
        self.repository.prune_unreachable_objects()?;
        self.purge_copies()?;
        files::remove_file_if_exists(&self.get_purge_flag_path())
    }

    pub(super) fn request_purge(&self) -> Result<()> {
        files::write_private_atomic(&self.get_purge_flag_path(), b"")
    }

    fn get_purge_flag_path(&self) -> PathBuf {
        self.repository.directory().join("vibe-hooks-purge-due")
    }
}
