//! Detects when `INTENT.md` is stale relative to the commit history.
//!
//! The briefing checks this at every session start. Without the file, that costs one `stat`. With
//! it, git runs only after the file has changed or HEAD has moved other than by a commit; otherwise
//! the cached count is updated from the reflog.

use std::fmt;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::Checkout;
use crate::memory::records::AccessMode;
use crate::project::Project;
use crate::sessions::transcripts::SAVE_SUBJECT_PREFIX;
use crate::util::state_file::{self, StoredState};
use crate::util::time::{DateTime, Utc};
use crate::util::{files, text};

pub(crate) const INTENT_FILE: &str = "INTENT.md";

/// The number of commits after which the file is stale at any age.
const STALE_COMMIT_COUNT: usize = 10;
/// The age in days after which one commit makes the file stale.
const STALE_AGE_DAYS: i64 = 7;

/// How far the file is behind. `Display` formats it as a message for the agent.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct IntentStaleness {
    #[serde(rename = "commits")]
    pub commit_count: usize,
    #[serde(rename = "days")]
    pub age_days: i64,
}

/// The cached result of the last git query.
#[derive(Clone, Default, Serialize, Deserialize)]
struct CommitCountCache {
    modified: Option<SystemTime>,
    reflog_length: Option<u64>,
    /// `None` while the file has changes that are not committed.
    committed_at: Option<DateTime<Utc>>,
    #[serde(rename = "commits")]
    commit_count: usize,
}

impl StoredState for CommitCountCache {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

/// Returns how stale `INTENT.md` is, or `None` if it is missing or current.
pub(crate) fn check_intent_staleness(
    project: &Project,
    now: DateTime<Utc>,
    access: AccessMode,
) -> Result<Option<IntentStaleness>> {
    let Some(modified) = files::get_modified_time(&project.root().join(INTENT_FILE)) else {
        return Ok(None);
    };
    let Some(checkout) = project.checkout() else {
        return Ok(None);
    };
    let cache_path = project.get_tree_state_directory().join("intent.json");
    let cached: CommitCountCache = state_file::load_state(&cache_path)?;
    let cached_count = cached.commit_count;
    // The reflog does not record which directories a commit touched, so for a project in a
    // subdirectory it may overcount.
    let is_reliable = |updated: &CommitCountCache| {
        updated.commit_count == cached_count
            || project.root() == checkout.root
            || updated.compute_staleness(now).is_none()
    };
    let count = match cached
        .update_from_reflog(checkout, modified)
        .filter(is_reliable)
    {
        Some(count) => count,
        None => {
            let count = CommitCountCache::query_git(project, checkout, modified)?;
            if access == AccessMode::ReadWrite {
                state_file::update_state(&cache_path, |cached: &mut CommitCountCache| {
                    cached.clone_from(&count);
                    Ok(())
                })?;
            }
            count
        }
    };
    Ok(count.compute_staleness(now))
}

impl CommitCountCache {
    fn compute_staleness(&self, now: DateTime<Utc>) -> Option<IntentStaleness> {
        let commit_count = self.commit_count;
        let age_days = (now - self.committed_at?).num_days().max(0);
        let is_stale =
            commit_count >= STALE_COMMIT_COUNT || (commit_count > 0 && age_days >= STALE_AGE_DAYS);
        is_stale.then_some(IntentStaleness {
            commit_count,
            age_days,
        })
    }

    fn update_from_reflog(mut self, checkout: &Checkout, modified: SystemTime) -> Option<Self> {
        let subjects = checkout.list_commit_subjects_since(self.reflog_length?)?;
        // One of the new commits may contain the changes that were uncommitted.
        let is_valid = self.committed_at.is_some() || subjects.is_empty();
        let work_commits = subjects
            .iter()
            .filter(|subject| !subject.starts_with(SAVE_SUBJECT_PREFIX));
        self.commit_count += work_commits.count();
        (is_valid && self.modified == Some(modified)).then_some(self)
    }

    fn query_git(project: &Project, checkout: &Checkout, modified: SystemTime) -> Result<Self> {
        let mut count = Self {
            modified: Some(modified),
            reflog_length: checkout.get_reflog_length(),
            ..Self::default()
        };
        let file = project.root().join(INTENT_FILE);
        if let Some((commit, time)) = checkout.find_last_change(&file)?
            && !checkout.has_uncommitted_changes(&file)?
        {
            count.committed_at = DateTime::from_timestamp(time, 0);
            count.commit_count =
                checkout.count_commits(&commit, project.root(), SAVE_SUBJECT_PREFIX)?;
        }
        Ok(count)
    }
}

impl fmt::Display for IntentStaleness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commits = text::format_count(self.commit_count, "commit");
        write!(f, "{INTENT_FILE} is stale: it was last changed {commits}")?;
        if self.age_days > 0 {
            write!(
                f,
                " and {}",
                text::format_count(self.age_days as usize, "day")
            )?;
        }
        write!(f, " ago, and may no longer say what the user wants.")
    }
}
