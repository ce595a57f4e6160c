//! A task's front matter. The field names are the stored keys and the JSON names.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantNames};

use crate::memory::records::values::{
    self, parse_bool, parse_integer, parse_keyword, parse_non_negative,
};
use crate::memory::records::{FrontMatterValues, RecordKind};
use crate::sessions::TaskId;
use crate::util::time::{DateTime, NaiveDate, Utc, parse_date, parse_timestamp};

/// The section of a task's file that contains the work report. The description precedes it.
pub(crate) const REPORT_SECTION: &str = "Report";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub priority: Priority,
    pub category: Option<String>,
    pub phase: Option<String>,
    pub tags: Vec<String>,
    pub due: Option<NaiveDate>,
    /// The sort position in a column of the board, lowest first.
    pub position: Option<i64>,
    pub estimated_hours: Option<f64>,
    /// The paths, directories and globs that the task is expected to change.
    pub files: Vec<String>,

    pub depends_on: Vec<String>,
    pub waits_for_phase: Option<String>,
    pub waits_until: Option<NaiveDate>,
    /// The named external events that have not occurred yet.
    pub waits_for: Vec<String>,
    pub resolved_events: Vec<String>,

    /// Links, stored on this side only.
    pub related: Vec<String>,
    pub notes: Vec<String>,
    /// The commits whose review produced this task.
    pub reviews: Vec<String>,
    pub sessions: Vec<String>,
    pub review_items: Vec<ReviewItem>,
    pub aliases: Vec<String>,

    pub created_by: Option<String>,
    pub assigned_to: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
    pub updated_at: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub completed_at: Option<DateTime<Utc>>,

    /// Measurements. `None` means unknown, not zero.
    pub actual_hours: Option<f64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub files_changed: Vec<String>,
    pub commits: Vec<String>,
    pub tokens: Option<u64>,
    /// The cost of the tokens that have a price.
    pub cost_usd: Option<f64>,
    pub unpriced_tokens: Option<u64>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Backlog,
    #[default]
    #[strum(to_string = "todo", serialize = "to_do", serialize = "pending")]
    Todo,
    #[strum(to_string = "in_progress", serialize = "inprogress")]
    InProgress,
    #[strum(to_string = "review", serialize = "in_review")]
    Review,
    #[strum(to_string = "done", serialize = "completed")]
    Done,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

/// A point from a review, to be ticked off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ReviewItem {
    pub text: String,
    #[serde(default)]
    pub resolved: bool,
}

/// The id, title and status of a task, for references from other results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TaskRef {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
}

impl Task {
    pub(crate) fn to_task_ref(&self) -> TaskRef {
        TaskRef {
            id: self.id.clone(),
            title: self.title.clone(),
            status: self.status,
        }
    }

    pub fn is_done(&self) -> bool {
        self.status == TaskStatus::Done
    }

    /// Returns whether the task is in progress or in review.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self.status, TaskStatus::InProgress | TaskStatus::Review)
    }

    /// Returns when a done task was finished. Falls back to `updated_at`, since a manual edit may
    /// omit `completed_at`.
    pub(crate) fn get_completion_time(&self) -> Option<DateTime<Utc>> {
        if !self.is_done() {
            return None;
        }
        self.completed_at.or(self.updated_at)
    }

    /// Returns a sort key that orders the most urgent task first.
    pub(super) fn get_urgency_key(&self) -> impl Ord + use<> {
        (Reverse(self.priority), self.due.unwrap_or(NaiveDate::MAX))
    }

    pub(super) fn is_in_phase(&self, name: &str) -> bool {
        let phase = self.phase.as_deref();
        phase.is_some_and(|phase| super::waits::is_same_phase(phase, name))
    }
}

impl RecordKind for Task {
    const NOUN: &str = "task";
    const DIRECTORY: &str = "tasks";
    const VERSION: u32 = 1;
    const HAS_ARCHIVE: bool = true;

    fn from_front_matter(id: String, values: &FrontMatterValues) -> Result<Self> {
        let review_items = values
            .get_items("review_items")
            .iter()
            .map(parse_review_item);
        Ok(Self {
            id: TaskId::new(id),
            title: values
                .get_text("title")?
                .context("the task has no `title`")?,
            status: values
                .get_parsed("status", parse_keyword)?
                .unwrap_or_default(),
            priority: values
                .get_parsed("priority", parse_keyword)?
                .unwrap_or_default(),
            category: values.get_text("category")?,
            phase: values.get_text("phase")?,
            tags: values.get_list("tags")?,
            due: values.get_parsed("due", parse_date)?,
            position: values.get_parsed("position", parse_integer)?,
            estimated_hours: values.get_parsed("estimated_hours", parse_non_negative)?,
            files: values.get_list("files")?,
            depends_on: values.get_list("depends_on")?,
            waits_for_phase: values.get_text("waits_for_phase")?,
            waits_until: values.get_parsed("waits_until", parse_date)?,
            waits_for: values.get_list("waits_for")?,
            resolved_events: values.get_list("resolved_events")?,
            related: values.get_list("related")?,
            notes: values.get_list("notes")?,
            reviews: values.get_list("reviews")?,
            sessions: values.get_list("sessions")?,
            review_items: review_items
                .collect::<Result<_>>()
                .context("bad `review_items`")?,
            aliases: values.get_list("aliases")?,
            created_by: values.get_text("created_by")?,
            assigned_to: values.get_text("assigned_to")?,
            created_at: values.get_parsed("created_at", parse_timestamp)?,
            updated_at: values.get_parsed("updated_at", parse_timestamp)?,
            started_at: values.get_parsed("started_at", parse_timestamp)?,
            completed_at: values.get_parsed("completed_at", parse_timestamp)?,
            actual_hours: values.get_parsed("actual_hours", parse_non_negative)?,
            lines_added: values.get_parsed("lines_added", parse_integer)?,
            lines_removed: values.get_parsed("lines_removed", parse_integer)?,
            files_changed: values.get_list("files_changed")?,
            commits: values.get_list("commits")?,
            tokens: values.get_parsed("tokens", parse_integer)?,
            cost_usd: values.get_parsed("cost_usd", parse_non_negative)?,
            unpriced_tokens: values.get_parsed("unpriced_tokens", parse_integer)?,
        })
    }

    fn id(&self) -> &str {
        &self.id
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn updated_at(&self) -> Option<DateTime<Utc>> {
        self.updated_at
    }
}

/// Parses review items that are written as a JSON list inside a string, as Vibe Engineering stores
/// them. Returns `None` if `text` is prose.
pub(crate) fn parse_embedded_review_items(text: &str) -> Option<Vec<Value>> {
    serde_json::from_str(text).ok()
}

/// Parses a review item, written as `{text, resolved}` or as plain text.
fn parse_review_item(item: &Value) -> Result<ReviewItem> {
    let (text, resolved) = match item.as_object().map(FrontMatterValues::new) {
        Some(values) => (
            values.get_text("text")?,
            values.get_parsed("resolved", parse_bool)?,
        ),
        None => (values::parse_scalar(item)?, None),
    };
    Ok(ReviewItem {
        text: text.context("an item has no `text`")?,
        resolved: resolved == Some(true),
    })
}
