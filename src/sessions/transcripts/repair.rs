//! Repairs chains that a power failure has corrupted.
//!
//! A corrupt save disconnects its ref from the preceding saves, but those are still in the
//! repository. The chain is rebuilt from all readable saves, and the transcript fills the gap.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::format::{self, FileChunk, SAVES_REF_PREFIX, SaveCursor, SaveManifest, SessionSave};
use super::save::SessionWriter;
use super::store::{SessionStore, StoreIdentity};
use crate::claude::{SessionId, transcript};
use crate::git::bare::Id;
use crate::redact::Redactor;
use crate::util::files;
use crate::util::time::TimeDelta;

/// A save that can still be read.
struct RecoveredSave {
    id: Id,
    parent: Option<Id>,
    save: SessionSave,
}

impl SessionStore<'_> {
    /// Repairs the store if a quick check finds corruption, which would fail any operation on the
    /// whole store. Returns the sessions that were corrupt.
    pub(crate) fn repair_if_corrupt(&self, redactor: &Redactor) -> Result<Vec<SessionId>> {
        if self.repository.list_corrupt_objects().is_empty()
            && self.repository.list_corrupt_refs().is_empty()
        {
            Ok(Vec::new())
        } else {
            self.repair_refs(&[], redactor)
        }
    }

    /// Repairs every corrupt ref, from its session's transcript in `transcripts`, or else from the
    /// client's.
    pub(super) fn repair_refs(
        &self,
        transcripts: &[(SessionId, PathBuf)],
        redactor: &Redactor,
    ) -> Result<Vec<SessionId>> {
        let repository = &self.repository;
        let mut names = repository.list_corrupt_refs();
        let refs = repository.list_refs("refs/*")?.into_iter();
        names.extend(
            refs.filter(|(_, tip)| !repository.is_intact(*tip))
                .map(|(name, _)| name),
        );
        if names.is_empty() && repository.list_corrupt_objects().is_empty() {
            return Ok(Vec::new());
        }

        let mut repaired = BTreeMap::new();
        let locks = (self.wait_for_maintenance_lock()?, self.lock_all()?);
        let identity = self.load_identity()?;
        let commits = self.group_commits_by_session()?;
        for name in names {
            let session = match format::parse_ref_session(&name) {
                Some(session) if name.starts_with(SAVES_REF_PREFIX) => session,
                _ => {
                    repository.set_ref(&name, format::write_placeholder_commit(repository)?)?;
                    continue;
                }
            };
            let explicit_path = transcripts
                .iter()
                .find(|(id, _)| *id == session)
                .map(|entry| entry.1.clone());
            let source = explicit_path
                .or_else(|| transcript::find_transcript(self.project.config_directory(), &session));
            let recovered = self.recover_saves(&name, &session, commits.get(session.as_str()))?;
            let is_own_chain =
                name == format::format_saves_ref(&identity.get_machine_id(), &session);
            let chain = if is_own_chain {
                let sources = source
                    .as_deref()
                    .map(transcript::list_session_files)
                    .unwrap_or_default();
                self.rebuild_local_chain(recovered, &sources, &identity)?
            } else {
                // The next pull restores what another machine's chain lacks.
                self.collect_readable_saves(recovered, |_| false)?.0
            };
            self.write_chain(&name, &session, &chain)?;
            repaired.insert(session, source);
        }
        for file in repository.list_corrupt_objects() {
            files::remove_file_if_exists(&file)?;
        }
        drop(locks);

        for (session, source) in &repaired {
            let writer =
                SessionWriter::new(self, session, redactor, self.wait_for_session(session)?)?;
            if let Some((mut writer, source)) = writer.zip(source.as_deref()) {
                writer.set_secret_hashes(&super::live::load_secret_hashes(self.project, session)?);
                writer.save_transcript(source)?;
            }
        }
        Ok(repaired.into_keys().collect())
    }

    fn group_commits_by_session(&self) -> Result<HashMap<String, Vec<Id>>> {
        let mut sessions = HashMap::<_, Vec<_>>::new();
        for id in self.repository.list_all_commits()? {
            if let Some(session) = format::parse_subject_session(&self.repository.read_commit(id)?)
            {
                sessions.entry(session.to_owned()).or_default().push(id);
            }
        }
        Ok(sessions)
    }

    /// Returns the saves among `commits` that belong to the ref `name`, oldest first.
    fn recover_saves(
        &self,
        name: &str,
        session: &SessionId,
        commits: Option<&Vec<Id>>,
    ) -> Result<Vec<RecoveredSave>> {
        let repository = &self.repository;
        let mut other_ref_times = HashSet::new();
        for (other, tip) in repository.list_refs(&format!("{SAVES_REF_PREFIX}*/{session}"))? {
            let mut next = (other != name).then_some(tip);
            while let Some(Ok((save, parent))) =
                next.map(|id| SessionSave::read_with_parent(repository, id))
            {
                other_ref_times.insert(save.manifest.time);
                next = parent;
            }
        }
        let mut recovered = Vec::new();
        for &id in commits.into_iter().flatten() {
            let (save, parent) = SessionSave::read_with_parent(repository, id)?;
            if !other_ref_times.contains(&save.manifest.time) {
                recovered.push(RecoveredSave { id, parent, save });
            }
        }
        // Retain the latest revision of each save, and the last of the saves that share a parent:
        // the writers of the others were killed before they updated the ref.
        recovered.sort_by_key(|entry| {
            std::cmp::Reverse((entry.save.manifest.time, entry.save.manifest.revision))
        });
        recovered.dedup_by_key(|entry| entry.save.manifest.time);
        let mut parents = HashSet::new();
        recovered.retain(|entry| entry.parent.is_none_or(|parent| parents.insert(parent)));
        recovered.reverse();
        Ok(recovered)
    }

    /// Returns the readable saves, plus one that records the offset from which each log must be
    /// saved again.
    fn rebuild_local_chain(
        &self,
        recovered: Vec<RecoveredSave>,
        sources: &[(String, PathBuf)],
        identity: &StoreIdentity,
    ) -> Result<Vec<SessionSave>> {
        // Lines that the transcript still has are saved again with the lost ones, to keep the order.
        let is_in_source = |chunk: &FileChunk| {
            let source = sources.iter().find(|(name, _)| *name == chunk.file);
            source.is_some_and(|(_, path)| identity.matches_source(chunk, path))
        };
        let (mut chain, intact_count) = self.collect_readable_saves(recovered, is_in_source)?;
        let mut restarts = BTreeMap::new();
        for (index, save) in chain.iter().enumerate() {
            for FileChunk { file, cursor, .. } in &save.manifest.chunks {
                // A remote may restore the lost saves, so their segment must not be continued.
                let cursor = if index < intact_count {
                    SaveCursor::start_segment(cursor.offset, cursor.keyed_hash.clone())
                } else {
                    SaveCursor::start_segment(0, String::new())
                };
                restarts.insert(file.clone(), cursor);
            }
        }
        restarts.retain(|file, _| transcript::is_append_only(file));
        if let Some(last) = chain.last() {
            let restart = |(file, cursor)| FileChunk {
                file,
                blob_count: 0,
                cursor,
            };
            let manifest = SaveManifest {
                time: last.manifest.time + TimeDelta::microseconds(1),
                chunks: restarts.into_iter().map(restart).collect(),
                summary: last.manifest.summary.clone(),
                ..SaveManifest::default()
            };
            chain.push(SessionSave::new(&self.repository, manifest, &[])?);
        }
        Ok(chain)
    }

    /// Returns the saves with their readable chunks, and the number of saves before the first gap.
    /// After the gap, chunks for which `is_replaceable` is true are omitted too.
    fn collect_readable_saves(
        &self,
        recovered: Vec<RecoveredSave>,
        is_replaceable: impl Fn(&FileChunk) -> bool,
    ) -> Result<(Vec<SessionSave>, usize)> {
        let repository = &self.repository;
        let mut chain = Vec::new();
        let mut intact_count = 0;
        let mut previous = None;
        for (index, RecoveredSave { id, parent, save }) in recovered.into_iter().enumerate() {
            let mut chunks = save.read_chunks(repository).unwrap_or_default();
            chunks.retain(|(_, blobs)| repository.has_intact_objects(blobs));
            if index == intact_count
                && parent == previous
                && chunks.len() == save.manifest.chunks.len()
            {
                intact_count += 1;
                previous = Some(id);
            } else {
                chunks.retain(|(chunk, _)| !is_replaceable(chunk));
                if chunks.is_empty() {
                    continue;
                }
            }
            let (chunks, blobs): (Vec<_>, Vec<_>) = chunks
                .into_iter()
                .map(|(chunk, blobs)| (chunk.clone(), blobs))
                .unzip();
            let manifest = SaveManifest {
                chunks,
                ..save.manifest
            };
            chain.push(SessionSave::new(repository, manifest, &blobs.concat())?);
        }
        Ok((chain, intact_count))
    }

    fn write_chain(&self, name: &str, session: &SessionId, chain: &[SessionSave]) -> Result<()> {
        let repository = &self.repository;
        let commit =
            |parent, save: &SessionSave| save.write_commit(repository, session, parent).map(Some);
        match chain.iter().try_fold(None, commit)? {
            Some(tip) => repository.set_ref(name, tip),
            None => {
                // Only a ref that can be read can be deleted.
                repository.set_ref(name, format::write_placeholder_commit(repository)?)?;
                repository.delete_ref(name)
            }
        }
    }
}
