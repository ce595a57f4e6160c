//! The `task_save` tool.

use anyhow::Result;

use super::TASK_ROW_KEYS;
use crate::agents::worker;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::tasks::TaskEdit;

pub(super) const TOOL: McpTool = McpTool {
    name: "task_save",
    description: "Add a task (no id) or change one. status=in_progress starts it for this \
        session; status=done with a report finishes it and measures lines, commits and cost. \
        Lists replace; an empty string clears. Dates are YYYY-MM-DD; waits_for names outside events.",
    is_read_only: false,
    input_schema: || {
        let hidden_arguments = [
            "revision",
            "created_by",
            "actual_hours",
            "position",
            "sessions",
            "add",
            "remove",
            "tick",
            "add_review_items",
        ];
        InputSchema::from_type::<TaskEdit>()
            .with_argument("id", "string")
            .without_arguments(&hidden_arguments)
    },
    handler: run_task_save,
};

/// The keys that the result has in addition to [`TASK_ROW_KEYS`].
const CHANGE_RESULT_KEYS: &[&str] = &[
    "displaced",
    "warnings",
    "lines_added",
    "lines_removed",
    "commits",
    "tokens",
    "cost_usd",
    "unpriced_tokens",
];

fn run_task_save(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let id: Option<String> = arguments.take_optional("id")?;
    let edit = arguments.parse_remaining()?;
    let tasks = context.open_tasks();
    let result = match id {
        Some(id) => worker::warn_if_unmerged(&context.project, tasks.edit_task(&id, &edit)?),
        None => tasks.add_task(edit)?,
    };
    pagination::format_change_result(&result, &[TASK_ROW_KEYS, CHANGE_RESULT_KEYS].concat())
}
