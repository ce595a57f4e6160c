//! The state of HEAD at one point in time. Reading it starts no process unless a packed ref has
//! changed.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::git::{Checkout, CommitId};
use crate::util::files::get_modified_time;

/// One of these exists from when a merge, squash, pick or rebase stops until it ends.
const OPERATION_MARKERS: [&str; 4] = ["MERGE_MSG", "SQUASH_MSG", "rebase-merge", "rebase-apply"];
const AUTOSTASH_FILES: [&str; 3] = [
    "rebase-merge/autostash",
    "rebase-apply/autostash",
    "MERGE_AUTOSTASH",
];
pub(super) const REFTABLE_LIST: &str = "reftable/tables.list";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HeadState {
    /// `None` on an unborn branch.
    pub commit: Option<CommitId>,
    /// Identifies the packed refs or reftables from which `commit` was resolved.
    ref_fingerprint: u64,
    /// A merge, squash, pick or rebase is unfinished.
    pub is_operation_in_progress: bool,
    /// The commit in which the unfinished operation has stashed uncommitted changes.
    pub(super) autostash: Option<CommitId>,
}

impl Checkout {
    /// Reads the state of HEAD. `previous` is reused if HEAD's ref is packed and has not changed.
    pub(crate) fn read_head_state(&self, previous: Option<&HeadState>) -> HeadState {
        let head = read_trimmed(&self.git_directory.join("HEAD")).unwrap_or_default();
        let loose_value = match head.strip_prefix("ref: ") {
            Some(name) => read_trimmed(&self.common_directory.join(name)),
            None => Some(head.clone()),
        };
        let mut state = HeadState {
            commit: loose_value
                .filter(|value| is_object_id(value))
                .map(CommitId::new),
            is_operation_in_progress: self.is_operation_in_progress(),
            ..HeadState::default()
        };
        if state.commit.is_none()
            && let Some(fingerprint) = self.fingerprint_packed_refs(&head)
        {
            state.ref_fingerprint = fingerprint;
            state.commit = match previous {
                Some(previous) if previous.ref_fingerprint == fingerprint => {
                    previous.commit.clone()
                }
                _ => self.resolve_commit("HEAD"),
            };
        }
        if state.is_operation_in_progress {
            state.autostash = self.read_autostash();
        }
        state
    }

    /// Whether a merge, squash, pick or rebase is unfinished.
    pub(crate) fn is_operation_in_progress(&self) -> bool {
        OPERATION_MARKERS
            .iter()
            .any(|name| self.git_directory.join(name).exists())
    }

    /// Whether HEAD may have been pointed at another branch since `since`, even if it is back.
    pub(crate) fn may_have_switched_since(&self, since: SystemTime) -> bool {
        self.is_any_modified_since(&["HEAD", REFTABLE_LIST], since)
    }

    /// Whether HEAD may have moved since `since`, for a repository with no recorded state.
    pub(super) fn was_head_written_since(&self, since: SystemTime) -> bool {
        self.is_any_modified_since(&["HEAD", "ORIG_HEAD", "logs/HEAD", REFTABLE_LIST], since)
    }

    /// Whether one of the files `names` in the git directory was written at or after `since`.
    pub(super) fn is_any_modified_since(&self, names: &[&str], since: SystemTime) -> bool {
        names
            .iter()
            .filter_map(|name| get_modified_time(&self.git_directory.join(name)))
            .any(|modified| modified >= since)
    }

    /// Returns the revisions whose content an unfinished operation puts into the work tree. Some
    /// may not exist. A revert has none, because its result is a new change.
    pub(super) fn list_operation_revisions(&self) -> Vec<String> {
        if !self.is_operation_in_progress() || self.resolve_commit("REVERT_HEAD").is_some() {
            return Vec::new();
        }
        let names = [
            "AUTO_MERGE",
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REBASE_HEAD",
        ];
        let mut revisions = Vec::from(names.map(str::to_owned));
        // A squash records its source only in the prepared message, newest commit first.
        let message = read_trimmed(&self.git_directory.join("SQUASH_MSG")).unwrap_or_default();
        let squashed = message
            .lines()
            .filter_map(|line| line.strip_prefix("commit "))
            .find(|id| is_object_id(id));
        revisions.extend(squashed.map(str::to_owned));
        revisions
    }

    pub(super) fn read_autostash(&self) -> Option<CommitId> {
        AUTOSTASH_FILES
            .iter()
            .filter_map(|name| read_trimmed(&self.git_directory.join(name)))
            .find(|id| is_object_id(id))
            .map(CommitId::new)
    }

    /// Returns `None` if the repository has neither packed refs nor reftables.
    fn fingerprint_packed_refs(&self, head: &str) -> Option<u64> {
        let packed = get_modified_time(&self.common_directory.join("packed-refs"));
        let shared_tables = read_trimmed(&self.common_directory.join(REFTABLE_LIST));
        if packed.is_none() && shared_tables.is_none() {
            return None;
        }
        let own_tables = read_trimmed(&self.git_directory.join(REFTABLE_LIST));
        let state = format!("{head} {packed:?} {shared_tables:?} {own_tables:?}");
        Some(xxh3_64(state.as_bytes()))
    }
}

pub(super) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn read_trimmed(path: &Path) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}
