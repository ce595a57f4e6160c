//! Imports clauxton's `.clauxton/` directory: `tasks.yml` and `knowledge-base.yml`.

use std::path::Path;

use anyhow::{Context, Result};

use super::ExternalTool;
use super::blocked_status::{add_unblock_event, clear_blocked_status};
use super::item::ImportItem;
use super::source::{ImportSource, SourceEntry, SourceFile};
use super::store::find_unknown_keys;
use crate::memory::tasks::Task;

/// The keys that clauxton writes.
const KEYS: &[&str] = &[
    "version",
    "project_name",
    "project_description",
    "tasks",
    "entries",
    "id",
    "name",
    "description",
    "status",
    "priority",
    "depends_on",
    "files_to_edit",
    "related_kb",
    "estimated_hours",
    "actual_hours",
    "created_at",
    "started_at",
    "completed_at",
    "title",
    "category",
    "content",
    "tags",
    "updated_at",
    "author",
];
const LISTS: &[&str] = &["tasks", "entries"];

/// Returns whether `file` is a clauxton store. Its bulk-import files have the same keys without
/// timestamps, and are read as plans. A file without the header must have no unknown keys, because
/// their meaning would be lost.
pub(super) fn matches_format(file: &SourceFile) -> bool {
    let is_similar = file.has_list("entries") || file.has_task_keys(&["id", "name", "created_at"]);
    let has_header =
        file.get_value("version").is_some() && file.get_value("project_name").is_some();
    is_similar && (has_header || find_unknown_keys(file, LISTS, KEYS).is_empty())
}

pub(super) fn read_directory(directory: &Path, source: &mut ImportSource) -> Result<()> {
    for name in ExternalTool::Clauxton.get_data_files() {
        if let Some(file) = SourceFile::open(&directory.join(name))? {
            read_file(&file, source).with_context(|| format!("cannot import {}", file.name))?;
        }
    }
    Ok(())
}

pub(super) fn read_file(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    for entry in source.collect_entries(file, "tasks")? {
        let task = convert_task(entry, source);
        source.tasks.push(task);
    }
    for entry in source.collect_entries(file, "entries")? {
        let note = source.read_stored_item(ExternalTool::Clauxton, entry);
        source.notes.push(note);
    }
    source.preserve_metadata(ExternalTool::Clauxton, file);
    source.warn_of_unknown_keys(file, LISTS, KEYS);
    Ok(())
}

/// Converts a task. clauxton's `blocked` status has no equivalent, so it becomes an awaited event.
fn convert_task(entry: SourceEntry, source: &mut ImportSource) -> ImportItem<Task> {
    let mut mapping = entry.mapping.clone();
    let is_blocked = clear_blocked_status(&mut mapping);
    let mapping = &mapping;
    let mut item: ImportItem<Task> =
        source.read_stored_item(ExternalTool::Clauxton, SourceEntry { mapping, ..entry });
    if is_blocked {
        add_unblock_event(&mut item);
        item.preserve_value("status", "blocked".into());
    }
    item
}
