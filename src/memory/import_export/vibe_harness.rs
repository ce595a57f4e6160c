//! Imports Vibe Engineering's `vibe-harness/` directory (the board, archives, decisions and runs)
//! or its export.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::ExternalTool;
use super::item::{ImportItem, ItemOrigin, is_month};
use super::source::{ImportSource, SourceEntry, SourceFile};
use super::store::find_unknown_keys;
use crate::memory::records::values::{self, parse_keyword};
use crate::memory::tasks::{Task, TaskStatus, parse_embedded_review_items};
use crate::util::text;
use crate::util::time::DateTime;

const TIMESTAMP_KEYS: [&str; 4] = ["created_at", "updated_at", "started_at", "completed_at"];

/// The keys that Vibe Engineering writes. Its agents add others manually.
const KEYS: &[&str] = &[
    "version",
    "next_id",
    "project",
    "exported_at",
    "mode",
    "tasks",
    "decisions",
    "id",
    "title",
    "description",
    "details",
    "status",
    "priority",
    "category",
    "target_date",
    "started_at",
    "completed_at",
    "lines_added",
    "lines_removed",
    "tokens_used",
    "created_at",
    "updated_at",
    "position",
    "phase",
    "review",
    "created_by",
    "assigned_to",
    "depends_on",
    "execution_managed",
    "active_run_id",
    "last_run_id",
    "execution_attempts",
    "why",
    "revisit",
    "task_id",
    "tags",
];
const LISTS: &[&str] = &["tasks", "decisions"];

/// Returns whether `file` is in this format. A key that only this tool writes is sufficient. A file
/// that is merely similar must have no unknown keys, because their meaning would be lost.
pub(super) fn matches_format(file: &SourceFile) -> bool {
    let has = |key| file.get_value(key).is_some();
    let has_list = LISTS.iter().any(|key| file.has_list(key));
    let has_signature = has_list && has("next_id")
        || file.has_task_keys(&["id", "details", "target_date"])
        || file.has_task_keys(&["id", "details", "lines_added"]);
    let is_similar = has_list && (has("decisions") || has("exported_at"))
        || file.has_task_keys(&["id", "updated_at"])
        // A plan may have these too, but that tool wrote no YAML.
        || file.has_task_keys(&["id", "details"]) && !file.is_yaml;
    has_signature || is_similar && find_unknown_keys(file, LISTS, KEYS).is_empty()
}

pub(super) fn read_directory(directory: &Path, source: &mut ImportSource) -> Result<()> {
    let names = ExternalTool::VibeHarness.get_data_files();
    let boards = names.iter().map(|name| directory.join(name));
    for path in boards.chain(list_archive_files(directory)) {
        let Some(file) = SourceFile::open(&path)? else {
            continue;
        };
        let first = source.tasks.len();
        read_file(&file, source).with_context(|| format!("cannot import {}", file.name))?;
        let month = path
            .file_stem()
            .and_then(|stem| stem.to_str())
            .filter(|stem| is_month(stem));
        for task in &mut source.tasks[first..] {
            task.archive_month = month.map(str::to_owned);
        }
    }
    if let Some(runs) = SourceFile::open(&directory.join("runs.json"))? {
        attach_runs(&runs, source).with_context(|| format!("cannot import {}", runs.name))?;
    }
    if let Some(policy) = SourceFile::open(&directory.join("worker.json"))? {
        let metadata = source.get_metadata_mut(ExternalTool::VibeHarness);
        metadata.insert("worker".into(), policy.value);
    }
    Ok(())
}

pub(super) fn read_file(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    for entry in source.collect_entries(file, "tasks")? {
        let task = convert_task(entry, source);
        source.tasks.push(task);
    }
    for entry in source.collect_entries(file, "decisions")? {
        let note = source.read_stored_item(ExternalTool::VibeHarness, entry);
        source.notes.push(note);
    }
    source.preserve_metadata(ExternalTool::VibeHarness, file);
    source.warn_of_unknown_keys(file, LISTS, KEYS);
    Ok(())
}

fn list_archive_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory.join("archive"))
        .into_iter()
        .flatten();
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    });
    paths.sort();
    paths
}

fn convert_task(entry: SourceEntry, source: &mut ImportSource) -> ImportItem<Task> {
    let input = entry.mapping;
    let mut mapping = input.clone();
    if let Some(review) = mapping.shift_remove("review") {
        mapping.insert("review_items".into(), parse_review_items(review));
    }
    let mapping = &mapping;
    let mut item: ImportItem<Task> =
        source.read_stored_item(ExternalTool::VibeHarness, SourceEntry { mapping, ..entry });
    let status = input.get("status").and_then(Value::as_str);
    if status.is_none_or(|status| parse_keyword::<TaskStatus>(status).is_err()) {
        item.fields.status = TaskStatus::Backlog;
    }
    // That tool wrote zoneless timestamps in both UTC and Seoul time, so the original text is
    // preserved.
    for key in TIMESTAMP_KEYS {
        let timestamp = input.get(key).and_then(Value::as_str).unwrap_or_default();
        if !timestamp.is_empty() && DateTime::parse_from_rfc3339(timestamp).is_err() {
            item.preserve_value(key, timestamp.into());
        }
    }
    item
}

/// Parses `review`, which is a JSON list inside a string, or prose.
fn parse_review_items(review: Value) -> Value {
    let list = review.as_str().and_then(parse_embedded_review_items);
    list.map_or(review, Value::Array)
}

/// Attaches the runs in `file` to their tasks. Their token counts are known to be inflated, so they
/// are preserved but not counted.
fn attach_runs(file: &SourceFile, source: &mut ImportSource) -> Result<()> {
    let mut runs: HashMap<_, Vec<&Map<String, Value>>> = HashMap::new();
    let entries = source.collect_entries(file, "runs")?;
    let get_task_id = |run: &Map<String, Value>| values::parse_scalar(run.get("task_id")?).ok()?;
    for entry in &entries {
        let task = get_task_id(entry.mapping).unwrap_or_default();
        runs.entry(task).or_default().push(entry.mapping);
    }
    for task in &mut source.tasks {
        if let Some(task_runs) = task.old_id.as_ref().and_then(|id| runs.remove(id))
            && let ItemOrigin::Store { content_hash, .. } = &mut task.origin
        {
            *content_hash = text::hash_to_hex(format!("{content_hash} {}", task_runs.len()));
            task.extra
                .insert("runs".into(), serde_json::to_value(task_runs)?);
        }
    }
    let all_runs = entries.iter().map(|entry| entry.mapping);
    let orphaned_runs =
        all_runs.filter(|run| runs.contains_key(&get_task_id(run).unwrap_or_default()));
    let orphaned_runs = serde_json::to_value(Vec::from_iter(orphaned_runs))?;
    let metadata = source.get_metadata_mut(ExternalTool::VibeHarness);
    metadata.insert("runs".into(), orphaned_runs);
    Ok(())
}
