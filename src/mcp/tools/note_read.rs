//! The `note_read` tool.

use anyhow::Result;

use super::NOTE_ROW_KEYS;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::memory::notes;

pub(super) const TOOL: McpTool = McpTool {
    name: "note_read",
    description: "Show note id in full, or list the notes in force (all=true adds superseded ones).",
    is_read_only: true,
    input_schema: || {
        InputSchema::from_type::<notes::NoteFilter>()
            .with_argument("id", "string")
            .with_offset()
    },
    handler: run_note_read,
};

fn run_note_read(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let id: Option<String> = arguments.take_optional("id")?;
    let store = context.open_notes()?;
    let Some(id) = id else {
        let filter = arguments.parse_remaining()?;
        return pagination::format_list(store.list_notes(&filter)?, offset, NOTE_ROW_KEYS);
    };
    let subject = store.get_detail(&id)?;
    let target = LinkTarget::Note(&subject.view.note.id);
    let linked_from = backlinks::find_backlinks(&context.project, target)?;
    let note = WithBacklinks {
        subject,
        linked_from,
    };
    pagination::format_value(&note, offset)
}
