//! The queue's record of one task. It is serialized, so its keys must remain stable.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::git::CommitId;
use crate::memory::tasks::{Task, TaskId};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

pub(super) const BRANCH_PREFIX: &str = "vibe/";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskRun {
    pub task_id: TaskId,
    pub title: String,
    pub state: RunState,
    /// The id of the latest attempt, which identifies the owner of the lease.
    pub id: String,
    pub worker: String,
    pub agent: String,
    #[serde(rename = "attempts")]
    pub attempt_count: u32,
    /// The number of worker crashes. The task rarely causes them, so they do not count as attempts.
    #[serde(rename = "crashes")]
    pub crash_count: u32,
    /// When the lease expires, or when the next attempt may start.
    #[serde(rename = "until")]
    pub deadline: Option<DateTime<Utc>>,
    pub updated_at: DateTime<Utc>,

    /// The branch that the work is merged into.
    pub target: String,
    /// The root of the project whose task file is updated; `None` in a shared queue.
    pub origin: Option<PathBuf>,
    /// The branch of each attempt, oldest first.
    pub branches: Vec<String>,
    /// The last verified commit.
    pub commit: Option<CommitId>,
    /// Whether the next attempt builds on `commit`.
    #[serde(rename = "continues")]
    pub should_continue: bool,
    /// `commit` or its history may contain a secret, so it is not pushed.
    #[serde(rename = "withheld")]
    pub is_withheld: bool,
    /// The run is in review because its attempts are exhausted, not for approval.
    #[serde(rename = "failed")]
    pub is_failed: bool,
    /// The worktree, if it was retained for files that cannot be committed.
    pub worktree: Option<PathBuf>,

    /// Why the run failed or is waiting. Like `log` (the tail of the output) and `summary`, it is
    /// redacted.
    pub reason: Option<String>,
    pub log: Option<String>,
    /// The agent's last message.
    pub summary: String,
    /// The report that the agent wrote into its copy of the task's file.
    pub report: String,
    pub cost_usd: Option<f64>,
    /// The usage not yet written to the task's file.
    #[serde(rename = "unrecorded")]
    pub unrecorded_usage: RunUsage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum RunState {
    Running,
    /// Observable only after a crash between the decision to merge and its completion.
    Merging,
    /// Any worker may lease the task again.
    #[default]
    Queued,
    Review,
    Done,
    Cancelled,
}

/// An action that the user can apply to a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum RunAction {
    Approve,
    Reject,
    Retry,
    Cancel,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunUsage {
    pub started_at: Option<DateTime<Utc>>,
    pub sessions: Vec<String>,
    pub hours: Option<f64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl TaskRun {
    /// The version of the stored format, both in a queue's file and in a remote ref.
    pub(super) const FORMAT_VERSION: u32 = 1;

    pub(crate) fn get_latest_branch(&self) -> Option<&str> {
        self.branches.last().map(String::as_str)
    }

    /// Returns `true` if the run is in review because its last attempt failed.
    pub(crate) fn has_failed(&self) -> bool {
        self.state == RunState::Review && self.is_failed
    }

    /// Returns the state's name as displayed to the user.
    pub(super) fn get_state_name(&self) -> String {
        if self.has_failed() {
            "failed".to_owned()
        } else {
            self.state.to_string()
        }
    }

    /// Returns the actions allowed in the current state.
    pub(super) fn get_allowed_actions(&self) -> &'static [RunAction] {
        use RunAction::{Approve, Cancel, Reject, Retry};
        match self.state {
            RunState::Running => &[Cancel],
            RunState::Merging => &[Approve],
            RunState::Review if self.commit.is_some() => &[Approve, Reject, Retry, Cancel],
            RunState::Review | RunState::Queued => &[Retry, Cancel],
            RunState::Done | RunState::Cancelled => &[Retry],
        }
    }

    pub(super) fn is_leased_by(&self, attempt_id: &str) -> bool {
        self.state == RunState::Running && self.id == attempt_id
    }

    pub(super) fn is_due(&self, now: DateTime<Utc>) -> bool {
        self.deadline.is_none_or(|deadline| deadline <= now)
    }

    /// Returns `true` if the user moved `task` back to todo after the run ended. A stale copy of
    /// the file, in another work tree or after `git stash`, does not count.
    pub(super) fn is_reopened(&self, task: &Task, target: &str) -> bool {
        let is_finished = matches!(
            self.state,
            RunState::Review | RunState::Done | RunState::Cancelled
        );
        is_finished && self.target == target && task.updated_at > Some(self.updated_at)
    }

    pub(super) fn add_usage(&mut self, usage: RunUsage) {
        fn add_optional<T: std::ops::Add<Output = T>>(
            left: Option<T>,
            right: Option<T>,
        ) -> Option<T> {
            left.into_iter()
                .chain(right)
                .reduce(|left, right| left + right)
        }
        self.cost_usd = add_optional(self.cost_usd, usage.cost_usd);
        let total = &mut self.unrecorded_usage;
        total.started_at = total.started_at.or(usage.started_at);
        total.sessions.extend(usage.sessions);
        total.hours = add_optional(total.hours, usage.hours);
        total.tokens = add_optional(total.tokens, usage.tokens);
        total.cost_usd = add_optional(total.cost_usd, usage.cost_usd);
    }

    /// Returns a commit message with `prefix` and the title as its subject, and the task id as a
    /// trailer.
    pub(super) fn format_commit_message(&self, prefix: &str) -> String {
        let subject = text::to_single_line(&format!("{prefix}{}", self.title));
        format!(
            "{}\n\nTask: {}",
            text::truncate_with_ellipsis(&subject, 72),
            self.task_id
        )
    }

    /// Returns `true` if the fields that become paths or git arguments have the expected format.
    pub(super) fn is_valid(&self) -> bool {
        let is_hex = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_worker_branch = |branch: &String| {
            branch
                .strip_prefix(BRANCH_PREFIX)
                .is_some_and(is_safe_ref_name)
        };
        is_hex(&self.id)
            && self.commit.as_deref().is_none_or(is_hex)
            && self.branches.iter().all(is_worker_branch)
    }
}

/// Converts `task_id` to a ref name component. An id that git could reject is hashed.
pub(super) fn to_ref_name(task_id: &TaskId) -> String {
    if is_safe_ref_name(task_id) && task_id.len() <= 40 {
        task_id.to_string()
    } else {
        text::hash_to_hex(task_id.as_str())
    }
}

fn is_safe_ref_name(name: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || character == '-' || character == '_';
    !name.is_empty() && name.chars().all(is_allowed)
}
