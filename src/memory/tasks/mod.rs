//! Tasks: their fields, assignments and readiness, and every operation on them.
//!
//! The command line, the MCP server and the board all use [`TaskStore`]. The hooks use the free
//! functions, which never read the archive and start no process.

mod authorship;
pub(crate) mod budget;
mod clients;
mod conflicts;
mod edit;
mod graph;
mod measurement;
mod next;
mod order;
mod overlap;
mod reorder;
mod report;
mod summary;
mod task;
mod transaction;
mod usage;
mod view;
mod waits;
pub(crate) mod workers;
mod write;

pub use crate::sessions::TaskId;
pub(crate) use crate::sessions::task_assignments::Assignment;
pub use crate::sessions::task_assignments::AssignmentHistory;
pub(crate) use clients::record_session_start;
pub(crate) use conflicts::{ConflictSubject, TaskConflict};
pub use edit::TaskEdit;
pub(crate) use edit::TaskListField;
pub(crate) use graph::{Blocker, ensure_no_cycle};
pub(crate) use next::TaskRecommendation;
pub(crate) use order::{DependencySuggestion, ExecutionOrder};
pub(crate) use overlap::{
    matches_file, normalize_pattern, normalize_project_pattern, patterns_overlap,
};
pub(crate) use reorder::MoveRequest;
pub(crate) use report::{ReportPeriod, TaskReport, TaskTotals};
pub(crate) use summary::{
    TaskSummary, UnfinishedTask, get_current_assignment, list_unfinished, summarize_tasks,
};
pub(crate) use task::{
    Priority, REPORT_SECTION, ReviewItem, Task, TaskRef, TaskStatus, parse_embedded_review_items,
};
pub(crate) use usage::UsageProvider;
pub(crate) use view::{TaskDetail, TaskFilter, TaskView};
pub(crate) use waits::{CONSENT_EVENT, find_plan_file, is_consent, is_same_phase};
pub(crate) use write::TaskChangeResult;

use crate::claude::{self, SessionId};
use crate::project::Project;
use crate::util::time::{DateTime, SubsecRound, Utc};

/// The operations on one project's tasks, on behalf of one actor at one timestamp.
pub struct TaskStore<'a> {
    project: &'a Project,
    actor: Actor,
    now: DateTime<Utc>,
    usage_provider: Option<UsageProvider>,
}

/// The caller of an operation: a session, or the user if `session` is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Actor {
    pub session: Option<SessionId>,
    pub client_pid: Option<u32>,
}

impl<'a> TaskStore<'a> {
    pub fn new(project: &'a Project, actor: Actor, now: DateTime<Utc>) -> Self {
        Self {
            project,
            actor,
            now,
            usage_provider: None,
        }
    }

    /// Makes tasks display and record the tokens and cost that `usage_provider` measures.
    #[must_use]
    pub(crate) fn with_usage_provider(self, usage_provider: UsageProvider) -> Self {
        Self {
            usage_provider: Some(usage_provider),
            ..self
        }
    }

    /// Returns the current time at the precision that task files store.
    fn get_timestamp(&self) -> DateTime<Utc> {
        self.now.trunc_subsecs(3)
    }
}

impl Actor {
    /// Returns the actor that started this process.
    pub(crate) fn from_env() -> Self {
        let session = claude::env::get_session_id();
        let client_pid = session.as_ref().and(claude::env::get_client_pid());
        Self {
            session,
            client_pid,
        }
    }
}
