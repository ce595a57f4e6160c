//! The `task_next` tool.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::TASK_ROW_KEYS;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};

pub(super) const TOOL: McpTool = McpTool {
    name: "task_next",
    description: "The best ready tasks to do next, and why.",
    is_read_only: true,
    input_schema: || InputSchema::from_type::<NextArguments>(),
    handler: run_task_next,
};

const DEFAULT_LIMIT: usize = 3;
const MAX_LIMIT: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NextArguments {
    limit: Option<usize>,
}

fn run_task_next(context: &ToolContext, arguments: ToolArguments) -> Result<String> {
    let NextArguments { limit } = arguments.parse_remaining()?;
    let limit = limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    let recommendations = context.open_tasks().recommend_next(limit)?;
    pagination::format_list(recommendations, 0, TASK_ROW_KEYS)
}
