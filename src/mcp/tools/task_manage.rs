//! The `task_manage` tool.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::tasks::{self, CONSENT_EVENT};
use crate::util::text;

pub(super) const TOOL: McpTool = McpTool {
    name: "task_manage",
    description: "delete task id, archive all done tasks, or resolve an outside event that tasks wait for.",
    is_read_only: false,
    input_schema: || InputSchema::from_type::<ManageArguments>(),
    handler: run_task_manage,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ManageArguments {
    action: ManageAction,
    id: Option<String>,
    event: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ManageAction {
    Delete,
    Archive,
    Resolve,
}

fn run_task_manage(context: &ToolContext, arguments: ToolArguments) -> Result<String> {
    let ManageArguments { action, id, event } = arguments.parse_remaining()?;
    let store = context.open_tasks();
    match action {
        ManageAction::Delete => {
            let id = id.context("give the task's `id`")?;
            pagination::format_change_result(&store.delete_task(&id, false)?, &[])
        }
        ManageAction::Archive => {
            pagination::format_change_result(&store.archive_done_tasks()?, &[])
        }
        ManageAction::Resolve => {
            let event = event.context("name the `event`")?;
            // The guard asks the user before the equivalent command, but cannot interpret this
            // call.
            ensure!(
                !tasks::is_consent(&text::to_single_line(&event)),
                "that is the user's to give; once they have, run `vibe-hooks task resolve {CONSENT_EVENT}`"
            );
            let views = store.resolve_event(&event)?;
            let released: Vec<_> = views.iter().map(|view| view.task.to_task_ref()).collect();
            pagination::format_change_result(&released, &[])
        }
    }
}
