//! The `undo` tool.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::records::{self, WithWarnings};

pub(super) const TOOL: McpTool = McpTool {
    name: "undo",
    description: "Reverse the last change to tasks or notes, or that numbered step (reversed_by redoes it). history=true only lists the steps.",
    is_read_only: false,
    input_schema: || InputSchema::from_type::<UndoArguments>().with_offset(),
    handler: run_undo,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UndoArguments {
    step: Option<u64>,
    #[serde(default)]
    history: bool,
}

fn run_undo(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let UndoArguments { step, history } = arguments.parse_remaining()?;
    if history {
        let steps = WithWarnings {
            value: records::list_undo_steps(&context.project)?,
            warnings: Vec::new(),
        };
        return pagination::format_list(steps, offset, &[]);
    }
    pagination::format_change_result(&context.open_tasks().undo_step(step)?, &[])
}
