//! The stored format, which is permanent. `docs/sessions.md` describes it for users.
//!
//! Each machine has one ref per session, a chain of saves. A save is a commit whose tree contains
//! only the new bytes and whose message records their position, so its cost is independent of the
//! session's length.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::summary::{SessionCommit, SessionSummary};
use crate::claude::SessionId;
use crate::git::bare::{BareCommit, BareRepository, Id};
use crate::util::state_file;
use crate::util::time::{DateTime, Utc};

const VERSION: u32 = 1;
/// Far below the file size limit of any git host.
const MAX_BLOB_BYTES: usize = 4 << 20;

/// The prefix of the subject of a save, both in the store and on the user's branch.
pub(crate) const SAVE_SUBJECT_PREFIX: &str = "Save session ";
pub(super) const SAVES_REF_PREFIX: &str = "refs/sessions/";
pub(super) const TOMBSTONES_REF_PREFIX: &str = "refs/forgotten/";

/// The tip of each ref, keyed by its full name.
pub(super) type RefMap = BTreeMap<String, Id>;

/// One commit of a session.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SessionSave {
    pub manifest: SaveManifest,
    pub tree: Id,
}

/// The body of a save's commit message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SaveManifest {
    pub version: u32,
    /// Increases along a chain, and so identifies this save in every rewritten version of the
    /// chain.
    pub time: DateTime<Utc>,
    /// The number of times redaction has rewritten this save. Of two versions, the higher revision
    /// wins.
    pub revision: u32,
    /// Describes the tree's blobs, in order.
    #[serde(rename = "pieces")]
    pub chunks: Vec<FileChunk>,
    /// The files that the session edited in these chunks.
    #[serde(rename = "edited")]
    pub edited_files: BTreeSet<String>,
    pub commits: Vec<SessionCommit>,
    /// The summary of the chain up to this save, so that listing reads only the last save.
    pub summary: SessionSummary,
}

/// Complete lines of a log, or the entire content of any other file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FileChunk {
    pub file: String,
    /// Zero means that the file was restored up to the cursor from other saves.
    #[serde(rename = "blobs")]
    pub blob_count: usize,
    #[serde(flatten)]
    pub cursor: SaveCursor,
}

/// How far a source file has been saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SaveCursor {
    /// Identifies a sequence of chunks that are contiguous in the source. A source that was
    /// rewritten, or is on another machine, starts a new segment.
    #[serde(rename = "strand")]
    pub segment: u32,
    pub offset: u64,
    /// A keyed hash by which the machine that saved the source recognizes it.
    #[serde(rename = "mark")]
    pub keyed_hash: String,
}

impl SessionSave {
    /// Merges two versions of a chain save by save, and returns the saves in chronological order.
    ///
    /// `resolve` receives each `incoming` save that differs from the save with the same time, and
    /// that save if there is one. It returns the replacement, or `None` to change nothing.
    pub(crate) fn merge_chains(
        existing: &[Self],
        incoming: Vec<Self>,
        mut resolve: impl FnMut(Self, Option<&Self>) -> Result<Option<Self>>,
    ) -> Result<Vec<Self>> {
        let by_time = existing
            .iter()
            .map(|save| (save.manifest.time, save.clone()));
        let mut merged = BTreeMap::from_iter(by_time);
        for save in incoming {
            let time = save.manifest.time;
            let current = merged.get(&time);
            if current != Some(&save)
                && let Some(replacement) = resolve(save, current)?
            {
                merged.insert(time, replacement);
            }
        }
        Ok(merged.into_values().collect())
    }

    pub(crate) fn read_with_parent(
        repository: &BareRepository,
        id: Id,
    ) -> Result<(Self, Option<Id>)> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let commit = repository.read_commit(id)?;
        let (_subject, json) = commit.message.split_once("\n\n").unwrap_or_default();
        let parse = || {
            state_file::check_version(serde_json::from_str::<Versioned>(json)?.version, VERSION)?;
            anyhow::Ok(serde_json::from_str(json)?)
        };
        let manifest = parse().with_context(|| format!("cannot read the save {id}"))?;
        let tree = commit.tree;
        Ok((Self { manifest, tree }, commit.parent))
    }

    /// Returns the saves up to `tip`, oldest first.
    pub(crate) fn read_chain(
        repository: &BareRepository,
        mut tip: Option<Id>,
    ) -> Result<Vec<Self>> {
        let mut saves = Vec::new();
        while let Some(id) = tip {
            let (save, parent) = Self::read_with_parent(repository, id)?;
            saves.push(save);
            tip = parent;
        }
        saves.reverse();
        Ok(saves)
    }

    pub(crate) fn new(
        repository: &BareRepository,
        mut manifest: SaveManifest,
        blobs: &[Id],
    ) -> Result<Self> {
        manifest.version = VERSION;
        let tree = repository.write_tree(blobs)?;
        Ok(Self { manifest, tree })
    }

    pub(crate) fn write_commit(
        &self,
        repository: &BareRepository,
        session: &SessionId,
        parent: Option<Id>,
    ) -> Result<Id> {
        let json = serde_json::to_string(&self.manifest)?;
        let commit = BareCommit {
            parent,
            tree: self.tree,
            message: format!("{SAVE_SUBJECT_PREFIX}{session}\n\n{json}\n"),
        };
        repository.write_commit(&commit, self.manifest.time.timestamp())
    }

    /// Returns each chunk with its blobs.
    pub(crate) fn read_chunks(
        &self,
        repository: &BareRepository,
    ) -> Result<Vec<(&FileChunk, Vec<Id>)>> {
        let mut blobs = repository.read_tree(self.tree)?.into_iter();
        let chunks = self.manifest.chunks.iter().map(|chunk| {
            let chunk_blobs: Vec<_> = blobs.by_ref().take(chunk.blob_count).collect();
            ensure!(
                chunk_blobs.len() == chunk.blob_count,
                "tree {} lacks blobs",
                self.tree
            );
            Ok((chunk, chunk_blobs))
        });
        chunks.collect()
    }
}

/// Returns the session id in the subject of `commit`.
pub(super) fn parse_subject_session(commit: &BareCommit) -> Option<&str> {
    commit
        .message
        .lines()
        .next()?
        .strip_prefix(SAVE_SUBJECT_PREFIX)
}

/// Writes the blobs of one chunk.
pub(super) fn write_blobs(repository: &BareRepository, bytes: &[u8]) -> Result<Vec<Id>> {
    let blobs = bytes.chunks(MAX_BLOB_BYTES);
    blobs.map(|blob| repository.write_blob(blob)).collect()
}

/// Writes the commit that HEAD and every tombstone point to.
pub(super) fn write_placeholder_commit(repository: &BareRepository) -> Result<Id> {
    let commit = BareCommit {
        parent: None,
        tree: repository.write_tree(&[])?,
        message: format!("Sessions saved by vibe-hooks, format {VERSION}\n"),
    };
    repository.write_commit(&commit, 0)
}

pub(super) fn format_saves_ref(machine: &str, session: &SessionId) -> String {
    format!("{SAVES_REF_PREFIX}{machine}/{session}")
}

pub(super) fn format_tombstone_ref(session: &SessionId) -> String {
    format!("{TOMBSTONES_REF_PREFIX}{session}")
}

/// Returns the machine id in the name of a ref of saves; `None` for any other ref.
pub(super) fn get_machine(name: &str) -> Option<&str> {
    Some(name.strip_prefix(SAVES_REF_PREFIX)?.split_once('/')?.0)
}

/// Returns the session of the saves ref or tombstone `name`, or `None` for any other ref.
pub(super) fn parse_ref_session(name: &str) -> Option<SessionId> {
    let parse_exact = |part| SessionId::new(part).filter(|id| id.as_str() == part);
    if let Some(session) = name.strip_prefix(TOMBSTONES_REF_PREFIX) {
        return parse_exact(session);
    }
    let (machine, session) = name.strip_prefix(SAVES_REF_PREFIX)?.split_once('/')?;
    parse_exact(machine).and(parse_exact(session))
}
