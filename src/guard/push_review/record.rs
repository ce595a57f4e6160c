//! The reviews that were recorded on this machine.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::report::abbreviate_commit_id;
use crate::claude::SessionId;
use crate::git::CommitId;
use crate::memory::tasks::{Actor, TaskEdit, TaskId, TaskStatus, TaskStore};
use crate::project::Project;
use crate::util::state_file::{self, StoredState};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// Older reviews are of commits that were pushed or abandoned long ago.
const MAX_REVIEWS: usize = 2000;
const MAX_TITLE_LENGTH: usize = 120;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReviewRecord {
    pub commit: CommitId,
    pub time: DateTime<Utc>,
    pub session: Option<SessionId>,
    /// The ids of the tasks that were created for the review's findings.
    pub tasks: Vec<TaskId>,
}

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
struct StoredReviews(Vec<ReviewRecord>);

impl StoredState for StoredReviews {
    const VERSION: u32 = 1;
    /// Losing the records only requires a new review.
    const IS_DISPOSABLE: bool = true;
}

/// Records a review of the commit that `revision` names, and creates a task for each of `findings`.
pub(crate) fn record_review(
    project: &Project,
    revision: &str,
    findings: &[String],
    actor: Actor,
    now: DateTime<Utc>,
) -> Result<ReviewRecord> {
    let checkout = project.checkout();
    let commit = checkout
        .context("the project is in no git repository, so there is no commit to review")?
        .resolve_commit(revision)
        .with_context(|| format!("`{revision}` names no commit; commit first, or give its id"))?;
    let edits = findings
        .iter()
        .map(|finding| create_finding_task(finding, &commit));
    let edits = edits.collect::<Result<Vec<_>>>()?;
    state_file::update_state(&get_reviews_path(project), |StoredReviews(reviews)| {
        let session = actor.session.clone();
        let tasks = if edits.is_empty() {
            Vec::new()
        } else {
            TaskStore::new(project, actor, now).add_tasks(edits)?
        };
        let review = ReviewRecord {
            commit,
            time: now,
            session,
            tasks: tasks.iter().map(|view| view.task.id.clone()).collect(),
        };
        reviews.push(review.clone());
        reviews.drain(..reviews.len().saturating_sub(MAX_REVIEWS));
        Ok(review)
    })
}

pub(super) fn filter_unreviewed(
    project: &Project,
    mut commits: Vec<CommitId>,
) -> Result<Vec<CommitId>> {
    let StoredReviews(reviews) = state_file::load_state(&get_reviews_path(project))?;
    commits.retain(|commit| reviews.iter().all(|review| review.commit != *commit));
    Ok(commits)
}

fn create_finding_task(finding: &str, commit: &CommitId) -> Result<TaskEdit> {
    let finding = finding.trim();
    let first_line = text::to_single_line(finding.lines().next().unwrap_or(""));
    ensure!(
        !first_line.is_empty(),
        "a finding is empty; say what is wrong and where"
    );
    Ok(TaskEdit {
        title: Some(text::truncate_with_ellipsis(&first_line, MAX_TITLE_LENGTH).into_owned()),
        description: Some(format!(
            "{finding}\n\nFound in the review of {}.",
            abbreviate_commit_id(commit)
        )),
        status: Some(TaskStatus::Review),
        category: Some("review".to_owned()),
        reviews: Some(vec![commit.to_string()]),
        ..TaskEdit::default()
    })
}

fn get_reviews_path(project: &Project) -> PathBuf {
    project.get_state_directory().join("reviews.json")
}
