//! scope-guard: refuses writes to locked paths, and detects the writes that could not be predicted.

mod change_detection;
mod cli_commands;
mod concurrent_sessions;
mod evaluation;
mod file;
mod hazards;
mod locks;
mod mcp;
mod notes;
mod prediction;
mod privileges;
mod settings;
mod shell;

use std::path::PathBuf;

use anyhow::Result;

pub(crate) use cli_commands::CommandTree;

use evaluation::Evaluation;

use super::{HookCall, failure};
use crate::claude::{HookDecision, HookEvent, HookResponse, ToolAction, ToolCall};
use crate::guard::change_detection::Prediction;
use crate::guard::scope::approval::Approval;

pub(crate) fn handle_event(call: &HookCall, command_tree: CommandTree) -> Result<HookResponse> {
    match &call.payload.event {
        HookEvent::BeforeTool(tool_call) => handle_pre_tool_use(call, tool_call, command_tree),
        HookEvent::AfterTool(tool_call) => change_detection::finish_detection(call, tool_call),
        HookEvent::ConfigChange { file } => settings::handle_config_change(call, file.as_deref()),
        _ => Ok(HookResponse::default()),
    }
}

/// The guard's result for a call that has not run yet.
#[derive(Default)]
struct PreToolResult {
    response: HookResponse,
    /// The call is known to write nothing, so it needs no change detection.
    is_read_only: bool,
    /// The changes that the user permits by approving the call.
    approvals: Vec<Approval>,
    /// The directories that the call runs in or writes to, apart from the session's own.
    directories: Vec<PathBuf>,
    /// The command starts a process that outlives the call, as `nohup script &` does.
    leaves_process_running: bool,
    prediction: Prediction,
}

impl From<Evaluation> for PreToolResult {
    fn from(
        Evaluation {
            response,
            approvals,
        }: Evaluation,
    ) -> Self {
        Self {
            response,
            approvals,
            ..Self::default()
        }
    }
}

fn handle_pre_tool_use(
    call: &HookCall,
    tool_call: &ToolCall,
    command_tree: CommandTree,
) -> Result<HookResponse> {
    let result = match &tool_call.action {
        ToolAction::Shell {
            dialect, command, ..
        } => shell::evaluate_shell_command(call, *dialect, command, command_tree)?,
        ToolAction::Mcp { name, arguments } => mcp::evaluate_mcp_tool(call, name, arguments)?,
        ToolAction::Other => return Ok(HookResponse::default()),
        action => file::evaluate_file_tool(call, action)?,
    };
    let is_denied = match result.response.decision {
        Some(HookDecision::Deny(_)) => true,
        // The client cannot prompt for a skill's inline command.
        Some(HookDecision::Ask(_)) => tool_call.is_skill_command,
        None => false,
    };
    if result.is_read_only || is_denied {
        return Ok(result.response);
    }
    let record_result =
        change_detection::begin_detection(call, tool_call, &result).and_then(|response| {
            Ok(response.merge_with(notes::collect_note_reminders(call, &tool_call.action)?))
        });
    let record_response = failure::downgrade_write_error(call.hook, record_result)?;
    Ok(result.response.merge_with(record_response))
}
