//! The `note_save` tool.

use anyhow::{Context, Result};

use super::NOTE_ROW_KEYS;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::notes;

pub(super) const TOOL: McpTool = McpTool {
    name: "note_save",
    description: "Add a note (no id), change one, or delete one. revisit: when to reconsider. \
        files: paths or globs whose first edit in a session brings the note up. Lists replace.",
    is_read_only: false,
    input_schema: || {
        let input = InputSchema::from_type::<notes::NoteEdit>()
            .without_arguments(&["revision", "sessions"]);
        input
            .with_argument("id", "string")
            .with_argument("delete", "boolean")
    },
    handler: run_note_save,
};

fn run_note_save(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let store = context.open_notes()?;
    let id: Option<String> = arguments.take_optional("id")?;
    if arguments.take_optional("delete")? == Some(true) {
        let id = id.context("give the note's `id`")?;
        return pagination::format_change_result(&store.delete_note(&id)?, NOTE_ROW_KEYS);
    }
    let edit = arguments.parse_remaining()?;
    let note = match id {
        Some(id) => store.edit_note(&id, &edit)?,
        None => store.add_note(&edit)?,
    };
    pagination::format_change_result(&note, NOTE_ROW_KEYS)
}
