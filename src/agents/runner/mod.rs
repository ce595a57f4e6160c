//! Starts an agent process from a profile in the user's config, and verifies its changes.
//!
//! An agent is Claude Code, perhaps against another provider, or any program. It starts as a
//! top-level session, never through a shell, and never outlives its caller.

mod client;
mod job;
mod pipeline;
mod profile;
mod program;
mod trust;
mod verify;
mod worktree;

use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

pub(crate) use job::{AgentJob, JobReport, ResumeTarget};
pub(crate) use pipeline::{AgentChanges, AgentPipeline, AgentWorkspace, PipelineReport};
pub(crate) use profile::AgentOverrides;
pub(crate) use trust::{list_trust_requests, preserve_trust};
pub(crate) use verify::find_violations;
pub(crate) use worktree::{
    create_worktree, ensure_agents_supported, get_worktree_directory, roll_back_worktree,
};

use crate::claude::headless::{self, ApprovalPolicy, PermissionRequest};
use crate::claude::{ConfigDirectory, SessionId};
use crate::memory::tasks::TaskId;
use crate::sessions::usage::{self, UsageTotals};
use crate::util::process::Cancellation;

/// The environment variable that passes the run id to an agent.
pub(crate) const RUN_VARIABLE: &str = "VIBE_HOOKS_RUN";

/// A validated profile that can be started.
pub(crate) struct Agent {
    pub name: String,
    kind: AgentKind,
    approval: ApprovalPolicy,
    max_turns: Option<NonZeroU32>,
    timeout: Duration,
}

enum AgentKind {
    Client(client::ClientAgent),
    Program(program::ProgramAgent),
}

/// The input of one agent invocation.
pub(crate) struct AgentInvocation<'a> {
    pub prompt: &'a str,
    pub directory: &'a Path,
    pub run_id: &'a str,
    pub task_id: Option<&'a TaskId>,
    pub session: &'a SessionId,
    pub should_resume: bool,
    pub cancellation: Cancellation<'a>,
    pub listener: &'a dyn AgentListener,
}

/// Receives the events of a running agent. `()` ignores them and denies every permission request.
pub(crate) trait AgentListener {
    /// Called when the agent calls a tool.
    fn on_tool_call(&self, _call: &str) {}

    fn request_permission(&self, _request: &PermissionRequest) -> bool {
        false
    }
}

impl AgentListener for () {}

/// The result of an agent invocation. Its strings are not redacted.
#[derive(Debug, Default)]
pub(crate) struct AgentOutput {
    /// The reason why the agent did not finish.
    pub failure: Option<String>,
    /// The agent's final message.
    pub final_message: String,
    pub log: String,
    pub turn_count: Option<u64>,
    /// The tool calls that were not permitted.
    pub denied_calls: Vec<String>,
}

impl Agent {
    /// Runs the agent to completion. Returns an error if it could not be started.
    pub(crate) fn execute_invocation(&self, invocation: &AgentInvocation) -> Result<AgentOutput> {
        match &self.kind {
            AgentKind::Client(client) => client.execute_invocation(self, invocation),
            AgentKind::Program(program) => program.execute_invocation(self, invocation),
        }
    }

    /// Returns `true` if the agent is Claude Code, whose transcripts give the cost of a session.
    pub(crate) fn is_client(&self) -> bool {
        matches!(self.kind, AgentKind::Client(_))
    }

    /// Returns the usage of `session` so far, or `None` if it is unknown.
    pub(crate) fn measure_usage(
        &self,
        config_directory: &ConfigDirectory,
        session: &SessionId,
    ) -> Option<UsageTotals> {
        if !self.is_client() {
            return None;
        }
        usage::measure_session_usage(config_directory, session).ok()
    }

    /// Returns the failure message for an agent that was canceled or timed out.
    fn describe_interruption(&self, cancellation: Cancellation) -> String {
        if (cancellation.should_stop)() {
            return "the agent was stopped".to_owned();
        }
        let limit = humantime::format_duration(self.timeout);
        format!("the agent passed its time limit of {limit}")
    }
}

/// Returns eight random hex digits that identify a run or a worker.
pub(crate) fn generate_id() -> String {
    headless::generate_session_id().as_short_str().to_owned()
}
