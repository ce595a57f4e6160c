//! Purges a secret from the saves that were written before it was detected.
//!
//! A hook that learns a secret searches only the latest sessions, so that its cost stays bounded.
//! The next command that reads sessions searches all of them first.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::format::SessionSave;
use super::hand_off::load_hand_off;
use super::redaction::SessionRedactor;
use super::save::{MAX_UNIT_BYTES, read_complete_lines};
use super::store::{SessionRefs, SessionStore};
use crate::claude::{ConfigDirectory, SessionId, transcript};

use crate::redact::Redactor;
use crate::sessions::hook_log_files;
use crate::util::files;
use crate::util::state_file::{self, StoredState};

/// How many bytes of saved sessions a hook searches.
const HOOK_BUDGET_BYTES: u64 = 16 << 20;
/// How many bytes at the end of a live transcript are searched for the current turn's secrets.
const LIVE_TAIL_BYTES: u64 = 2 << 20;

/// The version of the known secrets that has been purged from the store.
#[derive(Default, Serialize, Deserialize)]
struct PurgedVersion(u64);

impl StoredState for PurgedVersion {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl SessionStore<'_> {
    /// Purges every known secret, including those of `redactor`'s env files, unless they are
    /// already purged.
    pub(crate) fn purge_known_secrets(&self, redactor: &Redactor) -> Result<()> {
        if !self.repository.exists() {
            return Ok(());
        }
        let mut stored_redactor = Redactor::from_stored_secrets(self.project)?;
        if redactor.has_unsaved_secrets() {
            // The config directory is read-only inside the client's sandbox. The next hook stores them.
            let _ = redactor.clone().save_secrets(self.project);
            stored_redactor = Redactor::from_stored_secrets(self.project)?;
        }
        let version = stored_redactor.get_secrets_version();
        if version == 0
            || state_file::load_state::<PurgedVersion>(&self.get_version_file())?.0 == version
        {
            return Ok(());
        }
        let _maintenance_lock = self.wait_for_maintenance_lock()?;
        let project = self.project;
        // A store keeps the packs that it has read mapped, so each session gets its own.
        let redact = |(session, refs)| {
            SessionStore::new(project).redact_if_affected(session, refs, &stored_redactor)
        };
        let sessions = self.list_session_refs()?.into_par_iter().map(redact);
        let changed = sessions
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        self.finish_redaction(changed, &stored_redactor)?;
        state_file::update_state(&self.get_version_file(), |purged: &mut PurgedVersion| {
            purged.0 = version;
            Ok(())
        })
    }

    /// Purges the stored secrets `known` from the latest sessions, unless `initial` had them all.
    pub(super) fn purge_new_secrets(
        &self,
        initial: &Redactor,
        stored_redactor: &Redactor,
    ) -> Result<()> {
        if stored_redactor.get_secrets_version() == initial.get_secrets_version() {
            return Ok(());
        }
        let Some(_maintenance_lock) = self.lock_maintenance(Duration::ZERO)? else {
            return Ok(());
        };
        let mut sessions = Vec::new();
        let mut is_complete = true;
        for (session, refs) in self.list_session_refs()? {
            // A corrupt session is skipped here; commands report it.
            match self.read_summary(&refs) {
                Ok(summary) => sessions.push((summary.updated_at, summary.bytes, session, refs)),
                Err(_) => is_complete = false,
            }
        }
        sessions.sort_by_key(|(updated, ..)| Reverse(*updated));
        let mut remaining_bytes = HOOK_BUDGET_BYTES;
        let mut changed = Vec::new();
        for (_, bytes, session, refs) in sessions {
            let Some(rest) = remaining_bytes.checked_sub(bytes) else {
                is_complete = false;
                continue;
            };
            remaining_bytes = rest;
            changed.extend(self.redact_if_affected(session, refs, stored_redactor)?);
        }
        if is_complete {
            return self.finish_redaction(changed, stored_redactor);
        }
        // Repacking a large store is left to the next command too.
        self.queue_for_branch(changed)?;
        self.redact_excerpts(stored_redactor, || Ok(()))
    }

    /// Stores the secrets that the saved sessions and the client's transcripts of them reveal to
    /// `redactor`, and returns a redactor that knows them.
    pub(super) fn learn_saved_secrets(&self, redactor: &Redactor) -> Result<Redactor> {
        let project = self.project;
        let learn = |(session, refs): (SessionId, SessionRefs)| {
            let mut redaction = SessionRedactor::new(redactor);
            // A save can have a placeholder in the one line that marked a value as secret.
            let main = transcript::find_transcript(project.config_directory(), &session);
            for (name, path) in main
                .iter()
                .flat_map(|main| transcript::list_session_files(main))
            {
                // An unreadable transcript must not prevent the redaction of the saves.
                let _ = learn_from_file(&mut redaction, &name, &path, 0);
            }
            SessionStore::new(project).has_matching_chunk(&refs, |name, bytes| {
                redaction.redact_chunk(name, bytes, Vec::new);
                false
            })?;
            if redaction.redactor.has_unsaved_secrets() {
                redaction.redactor.to_mut().save_secrets(project)?;
            }
            anyhow::Ok(())
        };
        self.list_session_refs()?
            .into_par_iter()
            .try_for_each(learn)?;
        let mut redactor = redactor.clone();
        redactor.reload_secrets(project)?;
        Ok(redactor)
    }

    /// Removes the replaced objects, and redacts the other copies of the `changed` sessions' text.
    pub(super) fn finish_redaction(
        &self,
        changed: Vec<SessionId>,
        redactor: &Redactor,
    ) -> Result<()> {
        self.queue_for_branch(changed)?;
        self.redact_excerpts(redactor, || self.purge_if_due())
    }

    /// Redacts the hook log and the hand-off. The hand-off survives `purge`, which drops the caches.
    fn redact_excerpts(
        &self,
        redactor: &Redactor,
        purge: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let last_hand_off = load_hand_off(self.project, None)?;
        purge()?;
        if let Some(last) = last_hand_off
            && !self.is_forgotten(&last.session)?
        {
            last.save_redacted(self.project, redactor)?;
        }
        hook_log_files::redact_log(self.project, redactor)
    }

    /// Redacts `session` if it contains a known secret. Returns `session` if it changed.
    fn redact_if_affected(
        &self,
        session: SessionId,
        refs: SessionRefs,
        redactor: &Redactor,
    ) -> Result<Option<SessionId>> {
        let is_affected =
            self.has_matching_chunk(&refs, |_, bytes| redactor.contains_known_secret(bytes))?;
        let is_changed = is_affected && self.redact_session(&session, refs, redactor)?;
        Ok(is_changed.then_some(session))
    }

    /// Returns whether `predicate` is true for the file name and the bytes of any chunk in `refs`.
    fn has_matching_chunk(
        &self,
        refs: &SessionRefs,
        mut predicate: impl FnMut(&str, &[u8]) -> bool,
    ) -> Result<bool> {
        for (_, tip) in refs {
            for save in SessionSave::read_chain(&self.repository, Some(*tip))? {
                for (chunk, blobs) in save.read_chunks(&self.repository)? {
                    if predicate(&chunk.file, &self.repository.read_blobs(&blobs)?) {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    fn get_version_file(&self) -> PathBuf {
        self.get_local_directory().join("purged-secrets.json")
    }
}

/// Returns a copy of `redactor` that also knows the secrets that the latest lines of `session`
/// reveal, which are not saved until its turn ends. Nothing is written.
pub(crate) fn learn_live_secrets(
    redactor: &Redactor,
    home: &ConfigDirectory,
    session: &SessionId,
) -> Redactor {
    let main = transcript::find_transcript(home, session);
    let mut sources = Vec::new();
    for (name, path) in main
        .iter()
        .flat_map(|main| transcript::list_session_files(main))
    {
        sources.extend(path.metadata().map(|metadata| (name, path, metadata)));
    }
    // The main transcript comes first, because it says what its side files contain.
    sources.sort_by_key(|(name, _, metadata)| {
        (
            name != transcript::MAIN_FILE_NAME,
            Reverse(metadata.modified().ok()),
        )
    });
    let mut redaction = SessionRedactor::new(redactor);
    let mut remaining_bytes = 2 * LIVE_TAIL_BYTES;
    for (name, path, metadata) in sources {
        let offset = metadata.len().saturating_sub(LIVE_TAIL_BYTES);
        let Some(rest) = remaining_bytes.checked_sub(metadata.len() - offset) else {
            break;
        };
        remaining_bytes = rest;
        // transcript-saver reports a file that cannot be read.
        let _ = learn_from_file(&mut redaction, &name, &path, offset);
    }
    redaction.redactor.into_owned()
}

/// Passes the client's file `name` at `path` through `redaction`, which remembers its secrets. A
/// log is read from `offset`, and any other file whole.
fn learn_from_file(
    redaction: &mut SessionRedactor,
    name: &str,
    path: &Path,
    mut offset: u64,
) -> Result<()> {
    if !transcript::is_append_only(name) {
        let raw = files::read_bytes(path, MAX_UNIT_BYTES)?.unwrap_or_default();
        redaction.redact_chunk(name, &raw, Vec::new);
        return Ok(());
    }
    let mut file = File::open(path)?;
    let mut raw = Vec::new();
    loop {
        read_complete_lines(&mut file, offset, &mut raw)?;
        if raw.is_empty() {
            return Ok(());
        }
        offset += raw.len() as u64;
        redaction.redact_chunk(name, &raw, Vec::new);
    }
}
