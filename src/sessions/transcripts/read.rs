//! Reads a session's files from its saves.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::SessionStore;
use super::format::SessionSave;
use super::store::SessionRefs;
use super::summary::SessionSummary;
use crate::claude::{SessionId, transcript};
use crate::git::bare::{BareRepository, Id};

/// A saved session, with the saves of all machines combined.
pub(crate) struct SavedSession<'a> {
    pub id: SessionId,
    pub summary: SessionSummary,
    repository: &'a BareRepository,
    pub(super) saves: Vec<SessionSave>,
}

impl SessionStore<'_> {
    pub(crate) fn load_session(&self, id: &SessionId) -> Result<SavedSession<'_>> {
        let glob = format!("{}*/{id}", super::format::SAVES_REF_PREFIX);
        let refs = self.repository.list_refs(&glob)?;
        let is_saved = !refs.is_empty() && !self.is_forgotten(id)?;
        let refs = is_saved.then_some(refs);
        self.assemble_session(
            id,
            &refs.with_context(|| format!("session {id} is not saved"))?,
        )
    }

    pub(super) fn assemble_session(
        &self,
        id: &SessionId,
        refs: &SessionRefs,
    ) -> Result<SavedSession<'_>> {
        let mut saves = Vec::new();
        for (_, tip) in refs {
            saves.append(&mut SessionSave::read_chain(&self.repository, Some(*tip))?);
        }
        saves.sort_by_key(|save| (save.manifest.time, save.tree));
        // After a repair, two refs can contain the same save.
        saves.dedup_by_key(|save| (save.manifest.time, save.tree));
        Ok(SavedSession {
            id: id.clone(),
            summary: self.read_summary(refs)?,
            repository: &self.repository,
            saves,
        })
    }

    pub(super) fn read_summary(&self, refs: &SessionRefs) -> Result<SessionSummary> {
        let mut summary = SessionSummary::default();
        let mut last_save = None;
        for (_, tip) in refs {
            let manifest = SessionSave::read_with_parent(&self.repository, *tip)?
                .0
                .manifest;
            last_save = last_save.max(Some(manifest.time));
            summary.merge_from(manifest.summary);
        }
        summary.started_at = summary.started_at.or(last_save);
        summary.updated_at = summary.updated_at.or(last_save);
        Ok(summary)
    }
}

impl SavedSession<'_> {
    /// Returns the names of the session's files, the main transcript first.
    pub(crate) fn list_files(&self) -> BTreeSet<&str> {
        let chunks = self.saves.iter().flat_map(|save| &save.manifest.chunks);
        chunks.map(|chunk| chunk.file.as_str()).collect()
    }

    /// Writes the content of the file `name` to `out`.
    pub(crate) fn copy_file(&self, name: &str, out: &mut impl Write) -> Result<()> {
        self.visit_lines(name, |line| Ok(out.write_all(line)?))
    }

    /// Visits the lines of the file `name`, each with its line break.
    pub(crate) fn visit_lines(
        &self,
        name: &str,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut chunks = self.list_chunks(name)?;
        if !transcript::is_append_only(name) {
            chunks.retain(|(_, blobs)| !blobs.is_empty());
            chunks.drain(..chunks.len().saturating_sub(1));
        }
        let is_single_segment = chunks.iter().all(|(segment, _)| *segment == chunks[0].0);
        let mut deduplicator = LineDeduplicator::default();
        for (segment, blobs) in chunks {
            if blobs.is_empty() {
                deduplicator.mark_continuation(segment);
            }
            for line in transcript::split_lines(&self.repository.read_blobs(&blobs)?) {
                if is_single_segment {
                    visit(line)?;
                } else if deduplicator.insert_line(segment, line) {
                    if line.ends_with(b"\n") {
                        visit(line)?
                    } else {
                        visit(&[line, b"\n"].concat())?
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the segment id and the blobs of each chunk of the file `name`.
    fn list_chunks(&self, name: &str) -> Result<Vec<(u32, Vec<Id>)>> {
        let mut chunks = Vec::new();
        for save in &self.saves {
            if save.manifest.chunks.iter().any(|chunk| chunk.file == name) {
                let save_chunks = save.read_chunks(self.repository)?.into_iter();
                let file_chunks = save_chunks.filter(|(chunk, _)| chunk.file == name);
                chunks.extend(file_chunks.map(|(chunk, blobs)| (chunk.cursor.segment, blobs)));
            }
        }
        Ok(chunks)
    }
}

/// Detects the lines that several segments have in common.
///
/// A line is identified by its id. A line without an id is identified by its text, the preceding
/// id, and its occurrence count since that id, because the client repeats such lines verbatim.
#[derive(Default)]
struct LineDeduplicator {
    first_segment: HashMap<u128, u32>,
    positions: HashMap<u32, SegmentPosition>,
}

#[derive(Default)]
struct SegmentPosition {
    last_id: u64,
    occurrences: HashMap<u64, u64>,
}

impl LineDeduplicator {
    /// Records that `segment` starts where a restored transcript ended, and so has no duplicates.
    fn mark_continuation(&mut self, segment: u32) {
        self.positions.entry(segment).or_default().last_id = segment.into();
    }

    /// Records `line` as the next line of `segment`. Returns `false` if it is empty or another
    /// segment had it first.
    fn insert_line(&mut self, segment: u32, line: &[u8]) -> bool {
        let line = line.trim_ascii_end();
        if line.is_empty() {
            return false;
        }
        let position = self.positions.entry(segment).or_default();
        let key = match transcript::parse_line_id(line) {
            Some(id) => {
                position.last_id = xxh3_64(id.as_bytes());
                position.occurrences.clear();
                xxh3_128_with_seed(id.as_bytes(), 0)
            }
            None => {
                let count = position.occurrences.entry(xxh3_64(line)).or_default();
                *count += 1;
                xxh3_128_with_seed(line, position.last_id.wrapping_add(*count))
            }
        };
        *self.first_segment.entry(key).or_insert(segment) == segment
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        /// Each machine saves a prefix of one transcript, interleaved in any order.
        #[test]
        fn deduplicates_interleaved_transcript_prefixes(
            kinds in prop::collection::vec(0..4u8, 0..40),
            schedule in prop::collection::vec(0..3usize, 0..120),
        ) {
            let line = |(index, kind): (usize, &u8)| match kind {
                0 | 1 => format!(r#"{{"uuid":"{index}"}}"#),
                _ => format!(r#"{{"type":"{kind}"}}"#),
            };
            let lines: Vec<_> = kinds.iter().enumerate().map(line).collect();
            let mut deduplicator = LineDeduplicator::default();
            let mut next = [0; 3];
            let mut output = Vec::new();
            for segment in schedule {
                if let Some(line) = lines.get(next[segment]) {
                    next[segment] += 1;
                    if deduplicator.insert_line(segment as u32, line.as_bytes()) {
                        output.push(line.clone());
                    }
                }
            }
            prop_assert_eq!(&output[..], &lines[..next.into_iter().max().unwrap()]);
        }
    }
}
