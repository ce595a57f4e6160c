//! The detected changes, each with a copy of the file's previous content. They are stored until
//! they are resolved or expire.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::content::copies::{self, CopyStore, PREVIOUS_CONTENT_DIRECTORY};
use super::content::snapshot::{FileVersion, SnapshotDifference, VersionRecord};
use super::journal::{CallId, JournalState};
use super::{CHANGES_FILE, ChangeDetector};
use crate::claude::SessionId;
use crate::git::worktree::provenance::StashedChange;
use crate::sessions::activity::stat::{self, Timestamp};
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, Utc};
use crate::util::{files, text};

/// The number of reported changes, other than violations, that stay available to `scope restore`.
const MAX_RESOLVED_CHANGES: usize = 1000;
/// The number of changes that still fits the size limit of a stored file.
const MAX_CHANGES: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeAuthor {
    /// The change happened between calls or during calls of several sessions, or its call has not
    /// ended.
    Unknown,
    /// Git produced the change from existing commits.
    Commits,
    /// Git left a merge conflict.
    Conflict,
    /// The change happened while this check ran.
    Check(String),
    /// The change happened during a call of only this session, which makes it a violation.
    Session(Option<SessionId>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DetectedChange {
    /// Relative to the root; absolute for a rule file outside it.
    pub path: String,
    /// The absolute path, if it is not UTF-8 and `path` has `%E9` for such a byte.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) raw_path: Option<Vec<u8>>,
    pub(super) before: Option<FileVersion>,
    pub(super) after: Option<FileVersion>,
    /// The offset of the previous content in the copies file that was current at the time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "earlier_at")]
    pub(super) previous_offset: Option<u64>,
    /// Why the change matters, as a clause: "locked by ..." or "which removes the lock ...".
    pub rule: String,
    /// The change affects the rules, and not a locked file.
    #[serde(rename = "loosens")]
    pub weakens_rules: bool,
    /// Set if the change is not in the work tree, but committed on a branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) branch: Option<BranchRecord>,
    /// Set while git has replaced the file with a version that does not contain the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) suspension: Option<Suspension>,
    /// The file's own change time, unless it was deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) changed_at: Option<Timestamp>,
    /// The time at which the change was detected.
    #[serde(rename = "at")]
    pub detected_at: Timestamp,
    pub author: ChangeAuthor,
    #[serde(rename = "suspects")]
    pub(super) candidates: Vec<CandidateCall>,
    #[serde(rename = "told")]
    pub(super) is_reported: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BranchRecord {
    pub name: String,
    /// The object that the branch has at the path; `None` if it deletes the file.
    pub object_id: Option<String>,
}

/// The ways in which a suspended change can return to the work tree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Suspension {
    /// The version that git replaced.
    pub version: Option<FileVersion>,
    /// The stashed changes that contain `version`.
    pub stashed: Vec<StashedChange>,
}

/// A change as commands list it.
#[derive(Debug, Serialize)]
pub(crate) struct ChangeSummary {
    pub path: String,
    pub change: &'static str,
    pub kind: &'static str,
    pub session: Option<SessionId>,
    pub rule: String,
    #[serde(rename = "noticed")]
    pub detected_at: DateTime<Utc>,
}

/// A call that was open when a change happened and has not ended since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CandidateCall {
    pub call: CallId,
    /// Another session's call was running too.
    #[serde(rename = "overlapped")]
    pub is_overlapped: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChangeLog {
    /// Oldest first.
    #[serde(rename = "list")]
    pub entries: Vec<DetectedChange>,
    /// The uncommitted changes that went from the work tree into a stash, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stashed: Vec<StashedChange>,
}

impl StoredState for ChangeLog {
    const VERSION: u32 = 2;
    const IS_DISPOSABLE: bool = true;
}

impl DetectedChange {
    pub(super) fn new(path: String, rule: String, detected_at: Timestamp) -> Self {
        Self {
            path,
            raw_path: None,
            before: None,
            after: None,
            previous_offset: None,
            rule,
            weakens_rules: false,
            branch: None,
            suspension: None,
            changed_at: None,
            detected_at,
            author: ChangeAuthor::Unknown,
            candidates: Vec::new(),
            is_reported: false,
        }
    }

    pub(super) fn from_difference(
        difference: &SnapshotDifference,
        path: String,
        rule: String,
        detected_at: Timestamp,
    ) -> Self {
        let file = difference.file.as_os_str();
        Self {
            raw_path: (file.to_str().is_none()).then(|| file.as_encoded_bytes().to_vec()),
            before: difference.before.map(|record| record.version),
            after: difference.after.map(|record| record.version),
            previous_offset: difference.before.and_then(|record| record.copy_offset),
            weakens_rules: !difference.is_locked,
            changed_at: difference.stat.map(|stat| stat.changed_at),
            ..Self::new(path, rule, detected_at)
        }
    }

    /// Returns the path, with the branch if the change is not in the work tree.
    pub(super) fn format_path(&self) -> String {
        text::to_single_line(&match &self.branch {
            Some(branch) => format!("{} on {}", self.path, branch.name),
            None => self.path.clone(),
        })
    }

    /// Returns a description such as ``config/prod.yml (deleted), locked by `config/`
    /// (CURRENT_PHASE.md line 7)``.
    pub fn format_description(&self) -> String {
        text::to_single_line(&format!(
            "{} ({}), {}",
            self.format_path(),
            self.get_kind_label(),
            self.rule
        ))
    }

    pub(crate) fn to_summary(&self) -> ChangeSummary {
        let (kind, session) = match &self.author {
            ChangeAuthor::Session(session) => ("breach", session.clone()),
            ChangeAuthor::Unknown => ("unknown author", None),
            ChangeAuthor::Commits => ("existing commits", None),
            ChangeAuthor::Conflict => ("merge conflict", None),
            ChangeAuthor::Check(_) => ("check", None),
        };
        ChangeSummary {
            path: self.path.clone(),
            change: self.get_kind_label(),
            kind,
            session,
            rule: self.rule.clone(),
            detected_at: stat::to_system_time(self.detected_at).into(),
        }
    }

    pub(super) fn to_absolute_path(&self, root: &Path) -> PathBuf {
        let raw = self.raw_path.as_deref().map(stat::decode_path);
        root.join(raw.as_deref().unwrap_or(self.path.as_ref()))
    }

    fn get_kind_label(&self) -> &'static str {
        match (self.before, self.after) {
            _ if self.branch.is_some() => "committed",
            (None, _) => "created",
            (_, None) => "deleted",
            (Some(old), Some(new))
                if old
                    == FileVersion {
                        mode: old.mode,
                        ..new
                    } =>
            {
                "mode changed"
            }
            _ => "changed",
        }
    }

    pub(crate) fn is_violation(&self) -> bool {
        self.suspension.is_none() && matches!(self.author, ChangeAuthor::Session(_))
    }

    pub(super) fn is_in_work_tree(&self) -> bool {
        self.branch.is_none() && self.suspension.is_none()
    }

    pub(super) fn is_violation_by(&self, session: Option<&SessionId>) -> bool {
        self.is_violation()
            && matches!(&self.author, ChangeAuthor::Session(author) if author.as_ref() == session)
    }

    /// Returns the file's previous content, or `None` if `copy_directory` has no intact copy.
    pub(super) fn read_previous_content(&self, copy_directory: &Path) -> Option<Vec<u8>> {
        let [extracted, linked] = self.list_previous_content_files(copy_directory)?;
        let offset = self.previous_offset.unwrap_or(0);
        let current = copy_directory.join(copies::FILE_NAME);
        [(extracted, 0), (linked, offset), (current, offset)]
            .into_iter()
            .find_map(|(path, offset)| {
                copies::read_version(&File::open(path).ok()?, offset, self.before?)
            })
    }

    /// Returns the possible paths of the previous content after the copies file has been cleared:
    /// an extracted file or, if the disk had no space for that, a hard link to the old copies file.
    fn list_previous_content_files(&self, copy_directory: &Path) -> Option<[PathBuf; 2]> {
        let hash = self.before?.get_hash()?;
        let offset = self.previous_offset.unwrap_or(0);
        let names = [format!("{hash:016x}"), format!("{hash:016x}-{offset}")];
        Some(names.map(|name| copy_directory.join(PREVIOUS_CONTENT_DIRECTORY).join(name)))
    }

    /// Returns `true` if the version `after` has the file's previous content. Of the mode, git
    /// restores only the executable bit.
    fn is_undone_by(&self, after: Option<FileVersion>) -> bool {
        let (Some(before), Some(after)) = (self.before, after) else {
            return self.before == after;
        };
        let was_mode_change = self
            .after
            .is_some_and(|version| version.content == before.content);
        let mode_mask = if was_mode_change { u32::MAX } else { 0o100 };
        (before.kind, before.content) == (after.kind, after.content)
            && (before.mode ^ after.mode) & mode_mask == 0
    }

    /// Returns `true` if `difference` undoes this change, or the weakening of the rules by it.
    fn is_repaired_by(
        &self,
        difference: &SnapshotDifference,
        detector: &ChangeDetector,
        copies: &CopyStore,
    ) -> bool {
        if self.is_undone_by(difference.after.map(|record| record.version)) {
            return true;
        }
        if !self.weakens_rules {
            return false;
        }
        let read_previous = || {
            self.read_previous_content(&copies.directory)
                .unwrap_or_default()
        };
        let old = self.before.is_some().then(read_previous);
        let new = difference
            .after
            .map(|record| copies.read_copy(record).unwrap_or_default());
        detector
            .find_weakening(&difference.file, old, new)
            .is_none()
    }

    fn is_resolved(&self) -> bool {
        self.is_reported && self.candidates.is_empty() && !self.is_violation()
    }

    fn get_copy_length(&self) -> u64 {
        let copied = self.before.filter(|version| version.get_hash().is_some());
        copied.map_or(0, |version| version.len)
    }
}

impl ChangeDetector<'_> {
    /// Applies `update` to the recorded changes, then removes expired changes and unreferenced
    /// copies.
    pub(super) fn update_changes<R>(
        &self,
        state: &mut JournalState,
        update: impl FnOnce(&mut ChangeLog, &JournalState) -> Result<R>,
    ) -> Result<R> {
        let copy_directory = self.find_copy_directory()?;
        let (result, referenced_files) = state_file::update_state(
            &self.state_directory.join(CHANGES_FILE),
            |changes: &mut ChangeLog| {
                let result = update(changes, state)?;
                changes.remove_expired(state);
                state.is_all_resolved = changes.entries.iter().all(DetectedChange::is_resolved);
                let list_files =
                    |change: &DetectedChange| change.list_previous_content_files(&copy_directory);
                let referenced_files: HashSet<_> = changes
                    .entries
                    .iter()
                    .filter_map(list_files)
                    .flatten()
                    .collect();
                Ok((result, referenced_files))
            },
        )?;
        let entries = fs::read_dir(copy_directory.join(PREVIOUS_CONTENT_DIRECTORY));
        for copy in entries.into_iter().flatten().flatten() {
            if !referenced_files.contains(&copy.path()) {
                // In the client's sandbox the directory is read-only, and a hook does this later.
                let _ = files::remove_file_if_exists(&copy.path());
            }
        }
        Ok(result)
    }
}

impl ChangeLog {
    pub(crate) fn load(directory: &Path) -> Result<Self> {
        state_file::load_state(&directory.join(CHANGES_FILE))
    }

    /// Extracts the previous content that is still needed from `copies`, so that `copies` can be
    /// cleared.
    pub(crate) fn extract_previous_content(&self, copies: &CopyStore) -> Result<()> {
        for change in &self.entries {
            let Some([extracted, linked]) = change.list_previous_content_files(&copies.directory)
            else {
                continue;
            };
            let record = change.before.map(|version| VersionRecord {
                version,
                copy_offset: change.previous_offset,
            });
            let Some(content) = record.and_then(|record| copies.read_copy(record)) else {
                continue;
            };
            let is_extracted = extracted.exists()
                || linked.exists()
                || (copies::has_free_space(&copies.directory, content.len() as u64)
                    && files::write_private_atomic(&extracted, &content).is_ok());
            if !is_extracted && !change.is_resolved() {
                files::create_private_directory(&linked.with_file_name(""))?;
                copies.create_hard_link(&linked)?;
            }
        }
        Ok(())
    }

    /// Removes each violation that one of `differences` has undone, with the later changes to its
    /// path. Returns the removed violations by path.
    pub(crate) fn drop_repaired(
        &mut self,
        differences: &[SnapshotDifference],
        detector: &ChangeDetector,
        copies: &CopyStore,
    ) -> HashMap<String, DetectedChange> {
        let by_path: HashMap<_, _> = differences
            .iter()
            .map(|difference| (detector.format_path(&difference.file), difference))
            .collect();

        let mut repaired = HashMap::new();
        self.entries.retain(|change| {
            if !change.is_in_work_tree() {
                return true;
            }
            if change.is_violation()
                && by_path
                    .get(&change.path)
                    .is_some_and(|difference| change.is_repaired_by(difference, detector, copies))
            {
                repaired.insert(change.path.clone(), change.clone());
            }
            !repaired.contains_key(&change.path)
        });
        repaired
    }

    fn remove_expired(&mut self, state: &JournalState) {
        let now = stat::get_current_time();
        let is_open = |candidate: &CandidateCall| state.find_call(&candidate.call).is_some();
        let mut resolved_count = 0;
        let mut resolved_bytes = 0;
        self.entries.reverse();
        self.entries.retain_mut(|change| {
            change.candidates.retain(is_open);
            if change.is_resolved() {
                resolved_count += 1;
                resolved_bytes += change.get_copy_length();
            }
            let exceeds_limit =
                resolved_count > MAX_RESOLVED_CHANGES || resolved_bytes > copies::MAX_BYTES / 2;
            let is_old = stat::is_older(change.detected_at, copies::MAX_AGE, now);
            // The copy of the content that a violation overwrote may be the only copy, so it never
            // expires.
            change.is_violation() || !(is_old || (exceeds_limit && change.is_resolved()))
        });
        self.entries.truncate(MAX_CHANGES);
        self.entries.reverse();
    }
}
