//! The `phase` tool.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::planning::phase_transition;

pub(super) const TOOL: McpTool = McpTool {
    name: "phase",
    description: "The phase, its done-when items and open tasks. check=true also runs the checks and \
        says if it is finished. Only the user starts the next, with `vibe-hooks phase next`.",
    is_read_only: false,
    input_schema: || InputSchema::from_type::<PhaseArguments>().with_offset(),
    handler: run_phase,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PhaseArguments {
    #[serde(default)]
    check: bool,
}

fn run_phase(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let PhaseArguments { check } = arguments.parse_remaining()?;
    if check {
        let readiness = phase_transition::check_readiness(&context.project, context.now)?;
        pagination::format_value(&readiness, offset)
    } else {
        let progress = phase_transition::get_progress(&context.project, context.now)?;
        pagination::format_value(&progress, offset)
    }
}
