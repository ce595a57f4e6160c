//! The `task_show` tool.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::backlinks;

pub(super) const TOOL: McpTool = McpTool {
    name: "task_show",
    description: "All of one task: text, report, measures and links both ways.",
    is_read_only: true,
    input_schema: || InputSchema::from_type::<ShowArguments>().with_offset(),
    handler: run_task_show,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShowArguments {
    id: String,
}

fn run_task_show(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let ShowArguments { id } = arguments.parse_remaining()?;
    let task = backlinks::get_task_with_backlinks(&context.project, &context.open_tasks(), &id)?;
    pagination::format_value(&task, offset)
}
