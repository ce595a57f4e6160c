//! One module per tool, named as the client names it.

mod note_read;
mod note_save;
mod phase;
mod search;
mod task_list;
mod task_manage;
mod task_next;
mod task_plan;
mod task_save;
mod task_show;
mod transfer;
mod undo;

use super::tool::McpTool;

/// Every tool, in the order in which `tools/list` returns them.
pub(super) const TOOLS: &[McpTool] = &[
    task_list::TOOL,
    task_show::TOOL,
    task_save::TOOL,
    task_next::TOOL,
    task_plan::TOOL,
    task_manage::TOOL,
    note_read::TOOL,
    note_save::TOOL,
    search::TOOL,
    phase::TOOL,
    undo::TOOL,
    transfer::TOOL,
];

/// The keys of a task or note that a list includes.
const TASK_ROW_KEYS: &[&str] = &[
    "id",
    "title",
    "status",
    "priority",
    "category",
    "due",
    "held_by",
    "blocked_by",
    "why",
];
const NOTE_ROW_KEYS: &[&str] = &["id", "title", "kind", "tags", "superseded_by"];
