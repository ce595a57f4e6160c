//! The compact form of a task that the kanban and the list show.

use serde::{Serialize, Serializer};

use crate::claude::SessionId;
use crate::memory::tasks::{Blocker, Priority, TaskId, TaskStatus, TaskView};
use crate::util::time::{DateTime, NaiveDate, Utc};

/// A task that is serialized as its [`CardFields`].
pub(crate) struct TaskCard(pub(super) TaskView);

/// Empty values are omitted, which reduces the list to a fifth of its size.
#[derive(Serialize)]
struct CardFields<'a> {
    id: &'a TaskId,
    title: &'a str,
    status: TaskStatus,
    priority: Priority,
    revision: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    category: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<NaiveDate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assigned_to: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimated_hours: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines_added: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines_removed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unpriced_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    completed_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    depends_on: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    blocked_by: &'a [Blocker],
    #[serde(skip_serializing_if = "Option::is_none")]
    held_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<&'a SessionId>,
    #[serde(rename = "archived", skip_serializing_if = "std::ops::Not::not")]
    is_archived: bool,
    #[serde(rename = "review_open", skip_serializing_if = "Option::is_none")]
    open_review_count: Option<usize>,
    #[serde(rename = "review_total", skip_serializing_if = "Option::is_none")]
    total_review_count: Option<usize>,
}

impl Serialize for TaskCard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        CardFields::new(&self.0).serialize(serializer)
    }
}

impl<'a> CardFields<'a> {
    fn new(view: &'a TaskView) -> Self {
        let task = &view.task;
        let has_review_items = !task.review_items.is_empty();
        let open_items = task.review_items.iter().filter(|item| !item.resolved);
        Self {
            id: &task.id,
            title: &task.title,
            status: task.status,
            priority: task.priority,
            revision: &task.revision,
            category: task.category.as_deref(),
            phase: task.phase.as_deref(),
            due: task.due,
            assigned_to: task.assigned_to.as_deref(),
            estimated_hours: task.estimated_hours,
            lines_added: task.lines_added,
            lines_removed: task.lines_removed,
            tokens: task.tokens,
            cost_usd: task.cost_usd,
            unpriced_tokens: task.unpriced_tokens,
            created_at: task.created_at,
            updated_at: task.updated_at,
            completed_at: task.completed_at,
            tags: &task.tags,
            depends_on: &task.depends_on,
            blocked_by: &view.blocked_by,
            held_by: view.held_by,
            session: view.session.as_ref(),
            is_archived: task.archived,
            open_review_count: has_review_items.then(|| open_items.count()),
            total_review_count: has_review_items.then_some(task.review_items.len()),
        }
    }
}
