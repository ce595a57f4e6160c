//! The `task_list` tool.

use anyhow::Result;

use super::TASK_ROW_KEYS;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::tasks::TaskFilter;

pub(super) const TOOL: McpTool = McpTool {
    name: "task_list",
    description: "List tasks, work under way first. archived=true includes the archive.",
    is_read_only: true,
    input_schema: || InputSchema::from_type::<TaskFilter>().with_offset(),
    handler: run_task_list,
};

fn run_task_list(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let filter = arguments.parse_remaining()?;
    let tasks = context.open_tasks().list_tasks(&filter)?;
    pagination::format_list(tasks, offset, TASK_ROW_KEYS)
}
