//! The `search` tool.

use anyhow::Result;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::search::{self, SearchQuery};

pub(super) const TOOL: McpTool = McpTool {
    name: "search",
    description: "Ranked search of tasks, notes, Markdown docs, commit messages and earlier sessions.",
    is_read_only: true,
    input_schema: || InputSchema::from_type::<SearchQuery>(),
    handler: run_search,
};

const DEFAULT_LIMIT: u32 = 10;
const MAX_LIMIT: u32 = 50;

fn run_search(context: &ToolContext, arguments: ToolArguments) -> Result<String> {
    let mut query: SearchQuery = arguments.parse_remaining()?;
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    // The extra hit shows whether there is a next page.
    query.limit = Some(limit + 1);
    let hits = search::search_project(&context.project, &query)?;
    pagination::format_window(hits, query.offset as usize, limit as usize)
}
