//! What stashes contain, and whether the work tree has that content.

use std::collections::HashSet;
use std::fs;
use std::time::SystemTime;

use anyhow::Result;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::authorship::CommittedChange;
use super::head::REFTABLE_LIST;
use super::objects::ContentDigest;
use crate::git::{Checkout, CommitId};
use crate::util::files::get_modified_time;

const CONFLICT_MARKER: &[u8] = b">>>>>>> Stashed changes";

/// What a stash does to one file. An absent file counts as empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StashedChange {
    /// Relative to the root of the work tree.
    pub path: String,
    /// The line sums, as in `ContentDigest`, of the committed and of the stashed content.
    base_line_sum: u64,
    line_sum: u64,
    /// XXH3 of the stashed content.
    hash: u64,
}

impl StashedChange {
    /// Whether `content` has the lines that were stashed.
    pub(crate) fn has_same_lines(&self, content: &[u8]) -> bool {
        digest_content(content).line_sum == self.line_sum
    }

    /// Whether applying this change in `checkout` turns `before` into `after`.
    pub(crate) fn is_applied_between(
        &self,
        checkout: &Checkout,
        before: &[u8],
        after: &[u8],
    ) -> bool {
        let before = digest_content(before);
        let after = digest_content(after);
        let was_unmodified = before.line_sum == self.base_line_sum;
        let patch = self.line_sum.wrapping_sub(self.base_line_sum);
        if patch == 0 {
            return was_unmodified && after.hash == self.hash;
        }
        let unpatched = after.line_sum.wrapping_sub(patch);
        // The same call may have moved HEAD first.
        let is_applied_to_head = || {
            let content = checkout.read_stored_file("HEAD", &self.path);
            content.is_some_and(|content| digest_content(&content).line_sum == unpatched)
        };
        before.line_sum == unpatched || (was_unmodified && is_applied_to_head())
    }
}

impl Checkout {
    /// Returns the commits of the stashes, newest first.
    pub(crate) fn list_stashes(&self) -> Vec<CommitId> {
        let output = self.query_text(["rev-list", "-g", "refs/stash", "--"]);
        let output = output.unwrap_or_default();
        output.lines().map(CommitId::new).collect()
    }

    /// Whether a stash may have been created since `since`. This starts no process.
    pub(crate) fn may_have_stashed_since(&self, since: SystemTime) -> bool {
        ["logs/refs/stash", REFTABLE_LIST]
            .iter()
            .filter_map(|name| get_modified_time(&self.common_directory.join(name)))
            .any(|modified| modified >= since)
    }

    /// Returns what the commits `stashes` do to `paths`.
    pub(crate) fn list_stashed_changes(
        &self,
        stashes: &[CommitId],
        paths: &[&str],
    ) -> Result<Vec<StashedChange>> {
        let requested: HashSet<_> = paths.iter().copied().collect();
        let mut changes = self.read_stashes(stashes)?;
        changes.retain(|change| requested.contains(change.path.as_str()));
        let ids = changes
            .iter()
            .flat_map(|change| change.old_id.iter().chain(&change.new_id));
        let digests = self.digest_blobs(ids)?;
        let get_digest = |id: &Option<String>| match id {
            Some(id) => digests.get(id).cloned(),
            None => Some(digest_content(b"")),
        };
        let summarize_change = |change: &CommittedChange| {
            let stashed = get_digest(&change.new_id)?;
            Some(StashedChange {
                path: change.path.clone(),
                base_line_sum: get_digest(&change.old_id)?.line_sum,
                line_sum: stashed.line_sum,
                hash: stashed.hash,
            })
        };
        Ok(changes.iter().filter_map(summarize_change).collect())
    }

    /// Returns the files whose changes in the commits `stashes` are not in the work tree.
    pub(crate) fn list_unapplied_files(&self, stashes: &[CommitId]) -> Result<Vec<String>> {
        /// Comparing a file by lines takes three processes. Further files count as unapplied.
        const MAX_COMPARED_FILES: usize = 30;
        let mut changes = self.read_stashes(stashes)?;
        changes.retain(|change| change.new_id.is_some());
        let paths = changes.iter().map(|change| change.path.as_str());
        let existing: Vec<_> = paths
            .filter(|path| self.root.join(path).is_file())
            .collect();
        let current_ids = self.hash_files(&existing)?;
        changes.retain(|change| current_ids.get(&change.path) != change.new_id.as_ref());
        let mut files = Vec::new();
        for (index, change) in changes.iter().enumerate() {
            if index >= MAX_COMPARED_FILES || !self.is_applied(change) {
                files.push(change.path.clone());
            }
        }
        files.sort_unstable();
        files.dedup();
        Ok(files)
    }

    /// Whether the file has every line that `change` adds, or has had a conflict with `change`.
    fn is_applied(&self, change: &CommittedChange) -> bool {
        let path = &change.path;
        let Ok(current_content) = fs::read(self.root.join(path)) else {
            return false;
        };
        let read_version = |revision: &str| {
            let content = self.read_stored_file(revision, path);
            content.unwrap_or_default()
        };
        let base = read_version(&format!("{}^", change.commit));
        let stashed = read_version(&change.commit);
        let base_lines = collect_lines(&base);
        let stashed_lines = collect_lines(&stashed);
        let added = &stashed_lines - &base_lines;
        let current_lines = collect_lines(&current_content);
        if added.is_empty() {
            let removed = &base_lines - &stashed_lines;
            if !removed.is_empty() && removed.is_disjoint(&current_lines) {
                return true;
            }
        } else if added.is_subset(&current_lines) {
            return true;
        }
        // Git keeps the conflicted version here while the conflict is being resolved.
        let merged = read_version("AUTO_MERGE");
        memmem::find(&merged, CONFLICT_MARKER).is_some() && added.is_subset(&collect_lines(&merged))
    }

    /// Returns the changes in the commits `stashes`. A third parent contains the untracked files.
    fn read_stashes(&self, stashes: &[CommitId]) -> Result<Vec<CommittedChange>> {
        if stashes.is_empty() {
            return Ok(Vec::new());
        }
        let untracked: Vec<_> = stashes.iter().map(|id| format!("{id}^3")).collect();
        let mut arguments = vec!["--no-walk", "--ignore-missing"];
        arguments.extend(stashes.iter().map(CommitId::as_str));
        arguments.extend(untracked.iter().map(String::as_str));
        self.list_committed_changes(&arguments, &[])
    }
}

fn digest_content(content: &[u8]) -> ContentDigest {
    ContentDigest::from_reader(content).expect("reading a slice cannot fail")
}

fn collect_lines(content: &[u8]) -> HashSet<&[u8]> {
    let lines = content.split(|byte| *byte == b'\n');
    lines
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !line.is_empty())
        .collect()
}
