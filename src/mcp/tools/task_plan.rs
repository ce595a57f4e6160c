//! The `task_plan` tool.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::tasks::{ConflictSubject, ReportPeriod};
use crate::util::time;

pub(super) const TOOL: McpTool = McpTool {
    name: "task_plan",
    description: "conflicts: file overlap of task ids[0], of files, or of all tasks. order: waves \
        that can run in parallel. report: the work of a day (default today) or a phase.",
    is_read_only: true,
    input_schema: || InputSchema::from_type::<PlanArguments>().with_offset(),
    handler: run_task_plan,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PlanArguments {
    view: PlanView,
    #[serde(default)]
    ids: Vec<String>,
    #[serde(default)]
    files: Vec<String>,
    day: Option<String>,
    phase: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PlanView {
    Conflicts,
    Order,
    Report,
}

fn run_task_plan(context: &ToolContext, mut arguments: ToolArguments) -> Result<String> {
    let offset = arguments.take_offset()?;
    let PlanArguments {
        view,
        ids,
        files,
        day,
        phase,
    } = arguments.parse_remaining()?;
    let tasks = context.open_tasks();
    match view {
        PlanView::Conflicts => {
            let subject = match ids.into_iter().next() {
                Some(id) => ConflictSubject::Task(id),
                None if files.is_empty() => ConflictSubject::EveryTask,
                None => ConflictSubject::Files(files),
            };
            pagination::format_list(tasks.find_conflicts(&subject, false)?, offset, &[])
        }
        PlanView::Order => pagination::format_value(&tasks.plan_order(&ids)?, offset),
        PlanView::Report => {
            let period = match phase {
                Some(_) => ReportPeriod::Phase(phase),
                None => ReportPeriod::Day(day.as_deref().map(time::parse_date).transpose()?),
            };
            pagination::format_value(&tasks.build_report(&period)?, offset)
        }
    }
}
