//! Task Master's `tasks.json`: a list of tasks with subtasks, or one such list for each tag.
//!
//! A subtask becomes a task that its parent depends on, and inherits the parent's dependencies.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use super::item::{ImportItem, ItemOrigin};
use super::source::{ImportSource, MAX_RECORDS, SourceEntry, SourceFile};
use super::{ExternalTool, blocked_status};
use crate::memory::records::values::{
    FrontMatterValues, normalize_key, parse_keyword, parse_scalar,
};
use crate::memory::tasks::{Task, TaskStatus};
use crate::util::markdown::compose::join_paragraphs;
use crate::util::text;

const DEFAULT_TAG: &str = "master";
/// The keys whose text is appended to the description, with their headings.
const SECTIONS: [(&str, &str); 3] = [
    ("details", "Details"),
    ("acceptanceCriteria", "Acceptance criteria"),
    ("testStrategy", "Test strategy"),
];
const RENAMED_KEYS: [(&str, &str); 2] = [("createdAt", "created_at"), ("updatedAt", "updated_at")];

pub(super) fn matches_format(file: &SourceFile) -> bool {
    if file.is_yaml || file.get_value("next_id").is_some() {
        return false;
    }
    let has_own_key = |task: &Value| {
        let is_pending = task["status"] == "pending" && task["details"].is_string();
        is_pending || task["dependencies"].is_array() || task["testStrategy"].is_string()
    };
    let has_id_and_title = |task: &Value| !task["id"].is_null() && task["title"].is_string();
    let lists = list_tags(file);
    let tasks = || lists.iter().flat_map(|(_, tasks)| *tasks);
    tasks().all(has_id_and_title) && tasks().any(has_own_key)
}

pub(super) fn read_directory(directory: &Path, source: &mut ImportSource) -> Result<()> {
    for name in ExternalTool::TaskMaster.get_data_files() {
        if let Some(file) = SourceFile::open(&directory.join(name))? {
            read_file(&file, source).with_context(|| format!("cannot import {}", file.name))?;
        }
    }
    Ok(())
}

pub(super) fn read_file(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    let lists = list_tags(file);
    ensure!(!lists.is_empty(), "the file has no `tasks` list");
    for (tag, tasks) in lists {
        let mut reader = TagReader {
            file,
            tag,
            items: Vec::new(),
            ids: HashSet::new(),
            cancelled_ids: HashSet::new(),
        };
        reader.read_tasks(tasks, None, source)?;
        source.tasks.extend(reader.into_items());
    }
    let metadata = source.get_metadata_mut(ExternalTool::TaskMaster);
    for (key, value) in file.value.as_object().into_iter().flatten() {
        match value {
            Value::Object(fields) => {
                let fields = fields.iter().filter(|(name, _)| *name != "tasks");
                let fields = fields.map(|(name, field)| (name.clone(), field.clone()));
                metadata.insert(key.clone(), Map::from_iter(fields).into());
            }
            _ if key == "tasks" => {}
            _ => {
                metadata.insert(key.clone(), value.clone());
            }
        }
    }
    Ok(())
}

/// Returns each tag with its tasks. A file that predates tags has its list at the top level.
fn list_tags(file: &SourceFile) -> Vec<(&str, &[Value])> {
    let mut lists = Vec::new();
    for (key, value) in file.value.as_object().into_iter().flatten() {
        if let Some(tasks) = value["tasks"].as_array() {
            lists.push((key.as_str(), tasks.as_slice()));
        } else if key == "tasks"
            && let Value::Array(tasks) = value
        {
            lists.push((DEFAULT_TAG, tasks.as_slice()));
        }
    }
    lists
}

/// Converts the tasks of one tag. Ids and dependencies are local to the tag.
struct TagReader<'a> {
    file: &'a SourceFile,
    tag: &'a str,
    items: Vec<ImportItem<Task>>,
    ids: HashSet<String>,
    cancelled_ids: HashSet<String>,
}

impl TagReader<'_> {
    /// Reads sibling `tasks` and their subtasks, and returns the siblings' ids. `parent_index` is
    /// the index of their parent in `self.items`.
    fn read_tasks(
        &mut self,
        tasks: &[Value],
        parent_index: Option<usize>,
        source: &mut ImportSource,
    ) -> Result<Vec<String>> {
        let parent_id = parent_index.and_then(|index| self.items[index].old_id.clone());
        let id_prefix = parent_id.map_or_else(|| self.qualify_id(""), |id| format!("{id}."));
        let local_ids = Vec::from_iter(tasks.iter().enumerate().map(get_local_id));
        let sibling_ids: HashSet<_> = local_ids.iter().collect();
        let mut ids = Vec::new();
        for (task, local_id) in tasks.iter().zip(&local_ids) {
            ensure!(
                source.tasks.len() + self.items.len() < MAX_RECORDS,
                "the file has more than the limit of {MAX_RECORDS} tasks"
            );
            let id = self.reserve_id(format!("{id_prefix}{local_id}"));
            let not_object = || format!("task {id} is not an object");
            let task = task.as_object().with_context(not_object)?;
            let mut item = self.convert_task(task, &id, source);
            for reference in &mut item.fields.depends_on {
                // A subtask names a sibling by its number alone.
                let is_sibling = reference != local_id && sibling_ids.contains(reference);
                *reference = if is_sibling {
                    format!("{id_prefix}{reference}")
                } else {
                    self.qualify_id(reference)
                };
            }
            if let Some(index) = parent_index {
                inherit_from_parent(&mut item.fields, &self.items[index], task);
            }
            let index = self.items.len();
            self.items.push(item);
            if let Some(subtasks) = task.get("subtasks").and_then(Value::as_array) {
                let subtask_ids = self.read_tasks(subtasks, Some(index), source)?;
                self.items[index].fields.depends_on.extend(subtask_ids);
            }
            ids.push(id);
        }
        Ok(ids)
    }

    /// Converts the task's own fields. Its dependencies are not yet qualified.
    fn convert_task(
        &mut self,
        task: &Map<String, Value>,
        id: &str,
        source: &mut ImportSource,
    ) -> ImportItem<Task> {
        let mut mapping = task.clone();
        mapping.insert("id".into(), id.into());
        if mapping.get("subtasks").is_some_and(Value::is_array) {
            mapping.shift_remove("subtasks");
        }
        for (key, native_key) in RENAMED_KEYS {
            if let Some(value) = mapping.shift_remove(key) {
                mapping.insert(native_key.into(), value);
            }
        }
        merge_description(&mut mapping);
        let status = FrontMatterValues::new(task)
            .get_text("status")
            .unwrap_or_default();
        let status = normalize_key(status.as_deref().unwrap_or("pending"));
        let is_blocked = blocked_status::clear_blocked_status(&mut mapping);
        let is_cancelled = ["cancelled", "canceled"].contains(&status.as_str());
        if is_cancelled || status == "deferred" {
            mapping.insert("status".into(), "backlog".into());
        }
        let entry = SourceEntry {
            mapping: &mapping,
            lines: None,
            location: self.file.create_location(format!("task {id}"), None),
        };
        let mut item: ImportItem<Task> = source.read_stored_item(ExternalTool::TaskMaster, entry);
        if is_blocked {
            blocked_status::add_unblock_event(&mut item);
        } else if parse_keyword::<TaskStatus>(&status).is_err() {
            item.fields.status = TaskStatus::Backlog;
            item.fields.tags.push(status);
        }
        if is_cancelled {
            self.cancelled_ids.insert(id.to_owned());
        }
        if self.tag != DEFAULT_TAG {
            item.fields
                .tags
                .push(text::to_single_line(self.tag).to_lowercase());
        }
        item
    }

    /// Applies the changes that depend on the whole list, and returns the items.
    fn into_items(mut self) -> Vec<ImportItem<Task>> {
        for (item, position) in self.items.iter_mut().zip(0..) {
            let task = &mut item.fields;
            // A cancelled task is never finished, so nothing can wait for it.
            let is_cancelled = |id: &mut String| self.cancelled_ids.contains(id);
            let cancelled = task.depends_on.extract_if(.., is_cancelled);
            task.related.extend(cancelled);
            if let ItemOrigin::Store { content_hash, .. } = &mut item.origin {
                // A change to the task's parent or subtasks also changes these fields.
                let derived = (&content_hash, task.status, task.priority, &task.depends_on);
                *content_hash = text::hash_to_hex(serde_json::to_vec(&derived).unwrap_or_default());
            }
            task.position.get_or_insert(position);
        }
        self.items
    }

    fn qualify_id(&self, id: &str) -> String {
        match self.tag {
            DEFAULT_TAG => id.to_owned(),
            tag => format!("{tag}:{id}"),
        }
    }

    /// Returns `id`, with a suffix if a previous task has the same id.
    fn reserve_id(&mut self, mut id: String) -> String {
        if self.ids.contains(&id) {
            id = format!("{id}-{}", self.items.len());
        }
        self.ids.insert(id.clone());
        id
    }
}

/// Returns the id of the task at `index` among its siblings.
fn get_local_id((index, task): (usize, &Value)) -> String {
    let id = parse_scalar(&task["id"]).unwrap_or_default();
    id.unwrap_or_else(|| (index + 1).to_string())
}

/// `original` is the subtask as it is in the file.
fn inherit_from_parent(
    subtask: &mut Task,
    parent: &ImportItem<Task>,
    original: &Map<String, Value>,
) {
    let parent_id = parent.old_id.as_ref();
    subtask.depends_on.retain(|id| Some(id) != parent_id);
    subtask
        .depends_on
        .extend_from_slice(&parent.fields.depends_on);
    subtask.related.extend(parent_id.cloned());
    if original.get("priority").is_none_or(Value::is_null) {
        subtask.priority = parent.fields.priority;
    }
    if subtask.status != TaskStatus::Todo {
        return;
    }
    subtask
        .waits_for
        .extend_from_slice(&parent.fields.waits_for);
    // Task Master does not offer the subtasks of a task that is done, deferred or cancelled.
    if matches!(parent.fields.status, TaskStatus::Backlog | TaskStatus::Done) {
        subtask.status = TaskStatus::Backlog;
    }
}

/// Moves the text of [`SECTIONS`] into `description`. These are instructions, not a work report.
fn merge_description(mapping: &mut Map<String, Value>) {
    let Ok(description) = parse_scalar(mapping.get("description").unwrap_or(&Value::Null)) else {
        return;
    };
    let mut parts = Vec::from_iter(description);
    for (key, heading) in SECTIONS {
        if let Some(Ok(text)) = mapping.get(key).map(parse_scalar) {
            parts.extend(text.map(|text| format!("### {heading}\n\n{text}")));
            mapping.shift_remove(key);
        }
    }
    mapping.insert("description".into(), join_paragraphs(parts).into());
}
