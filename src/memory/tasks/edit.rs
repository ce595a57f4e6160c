//! The changes that a caller requests for one task.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Priority, REPORT_SECTION, ReviewItem, Task, TaskStatus};
use crate::memory::records::{MAX_TITLE_LENGTH, RecordDocument, RecordSet, values};
use crate::project::Project;
use crate::util::{text, time};

/// The fields to set. `None` leaves a field alone; an empty text or a zero clears it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskEdit {
    /// The revision that the edit is based on. If the task has another, the edit is refused with
    /// [`crate::memory::records::RecordError::StaleRevision`].
    pub revision: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub report: Option<String>,
    pub status: Option<TaskStatus>,
    pub priority: Option<Priority>,
    pub category: Option<String>,
    pub phase: Option<String>,
    pub due: Option<String>,
    pub position: Option<i64>,
    pub estimated_hours: Option<f64>,
    pub actual_hours: Option<f64>,
    pub created_by: Option<String>,
    pub assigned_to: Option<String>,
    pub waits_for_phase: Option<String>,
    pub waits_until: Option<String>,

    /// Each of these replaces a whole list.
    pub tags: Option<Vec<String>>,
    pub files: Option<Vec<String>>,
    pub depends_on: Option<Vec<String>>,
    pub waits_for: Option<Vec<String>>,
    pub related: Option<Vec<String>>,
    pub notes: Option<Vec<String>>,
    pub reviews: Option<Vec<String>>,
    pub sessions: Option<Vec<String>>,
    pub review_items: Option<Vec<ReviewItem>>,

    /// These change single items, and so keep what other writers have added meanwhile.
    pub add: Vec<(TaskListField, String)>,
    pub remove: Vec<(TaskListField, String)>,
    pub add_review_items: Vec<String>,
    /// Review items to tick or untick, by their number from 1.
    #[serde(rename = "tick")]
    pub check_items: Vec<(usize, bool)>,

    /// Start the task even if another running session has it.
    pub take_over: bool,
}

/// A task's lists of words.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskListField {
    #[strum(to_string = "tags", serialize = "tag")]
    Tags,
    #[strum(to_string = "files", serialize = "file")]
    Files,
    DependsOn,
    WaitsFor,
    Related,
    #[strum(to_string = "notes", serialize = "note")]
    Notes,
    #[strum(to_string = "reviews", serialize = "review")]
    Reviews,
    #[strum(to_string = "sessions", serialize = "session")]
    Sessions,
}

impl TaskEdit {
    /// Sets every field except the status, whose change affects other tasks.
    pub(crate) fn apply_to(
        &self,
        project: &Project,
        document: &mut RecordDocument<Task>,
        record_set: &RecordSet<Task>,
    ) -> Result<()> {
        if let Some(description) = &self.description {
            document.body.set_intro(description);
        }
        if let Some(report) = &self.report {
            document.body.set_section(REPORT_SECTION, report);
        }
        let task = &mut document.record.fields;
        self.set_values(task)?;
        self.set_lists(project, task, record_set)?;
        self.set_review_items(task)
    }

    fn set_values(&self, task: &mut Task) -> Result<()> {
        if let Some(title) = &self.title {
            task.title = text::to_single_line(title);
            ensure!(
                task.title.chars().count() <= MAX_TITLE_LENGTH,
                "the title is longer than {MAX_TITLE_LENGTH} characters; put the rest in the description"
            );
        }
        ensure!(!task.title.is_empty(), "a task needs a title");
        task.priority = self.priority.unwrap_or(task.priority);
        if let Some(position) = self.position {
            task.position = (position != 0).then_some(position);
        }
        for (field, input) in [
            (&mut task.category, &self.category),
            (&mut task.phase, &self.phase),
            (&mut task.created_by, &self.created_by),
            (&mut task.assigned_to, &self.assigned_to),
            (&mut task.waits_for_phase, &self.waits_for_phase),
        ] {
            if let Some(input) = input {
                *field = to_non_empty_line(input);
            }
        }
        for (field, input) in [
            (&mut task.due, &self.due),
            (&mut task.waits_until, &self.waits_until),
        ] {
            if let Some(input) = input {
                *field = to_non_empty_line(input)
                    .as_deref()
                    .map(time::parse_date)
                    .transpose()?;
            }
        }
        for (field, input) in [
            (&mut task.estimated_hours, self.estimated_hours),
            (&mut task.actual_hours, self.actual_hours),
        ] {
            if let Some(hours) = input {
                ensure!(
                    hours.is_finite() && hours >= 0.0,
                    "{hours} is not a number of hours"
                );
                *field = (hours > 0.0).then_some(hours);
            }
        }
        Ok(())
    }

    fn set_lists(
        &self,
        project: &Project,
        task: &mut Task,
        record_set: &RecordSet<Task>,
    ) -> Result<()> {
        for (list, input) in [
            (TaskListField::Tags, &self.tags),
            (TaskListField::Files, &self.files),
            (TaskListField::DependsOn, &self.depends_on),
            (TaskListField::WaitsFor, &self.waits_for),
            (TaskListField::Related, &self.related),
            (TaskListField::Notes, &self.notes),
            (TaskListField::Reviews, &self.reviews),
            (TaskListField::Sessions, &self.sessions),
        ] {
            values::replace_list(list.get_items_mut(task), input, |item| {
                list.normalize_item(item, project, record_set)
            })?;
        }
        for (list, item) in &self.remove {
            let normalize = |item: &str| {
                list.normalize_item(item, project, record_set)
                    .unwrap_or_else(|_| item.to_owned())
            };
            let target = normalize(item);
            let items = list.get_items_mut(task);
            let index = items
                .iter()
                .position(|existing| normalize(existing) == target);
            items.remove(index.with_context(|| format!("`{item}` is not in the task's {list}"))?);
        }
        for (list, item) in &self.add {
            push_unique(
                list.get_items_mut(task),
                list.normalize_item(item, project, record_set)?,
            );
        }
        Ok(())
    }

    fn set_review_items(&self, task: &mut Task) -> Result<()> {
        let items = &mut task.review_items;
        if let Some(input) = &self.review_items {
            items.clone_from(input);
        }
        items.extend(self.add_review_items.iter().map(|text| ReviewItem {
            text: text.clone(),
            resolved: false,
        }));
        let count = text::format_count(items.len(), "review item");
        for (number, resolved) in &self.check_items {
            let item = number.checked_sub(1).and_then(|index| items.get_mut(index));
            let item =
                item.with_context(|| format!("there is no item {number}; the task has {count}"))?;
            item.resolved = *resolved;
        }
        Ok(())
    }
}

impl TaskListField {
    fn get_items_mut(self, task: &mut Task) -> &mut Vec<String> {
        match self {
            Self::Tags => &mut task.tags,
            Self::Files => &mut task.files,
            Self::DependsOn => &mut task.depends_on,
            Self::WaitsFor => &mut task.waits_for,
            Self::Related => &mut task.related,
            Self::Notes => &mut task.notes,
            Self::Reviews => &mut task.reviews,
            Self::Sessions => &mut task.sessions,
        }
    }

    /// Returns `item` in its stored form.
    fn normalize_item(
        self,
        item: &str,
        project: &Project,
        record_set: &RecordSet<Task>,
    ) -> Result<String> {
        Ok(match self {
            _ if item.trim().is_empty() => String::new(),
            Self::DependsOn | Self::Related => record_set.find_record(item)?.id.to_string(),
            Self::Files => super::overlap::normalize_project_pattern(project, item),
            Self::Tags => text::to_single_line(item).to_lowercase(),
            _ => text::to_single_line(item),
        })
    }
}

/// Appends `item` to `list`, unless it is empty or already present.
pub(super) fn push_unique(list: &mut Vec<String>, item: String) {
    if !item.is_empty() && !list.contains(&item) {
        list.push(item);
    }
}

fn to_non_empty_line(text: &str) -> Option<String> {
    Some(text::to_single_line(text)).filter(|text| !text.is_empty())
}
