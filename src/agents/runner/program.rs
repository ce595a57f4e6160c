//! Runs an arbitrary program as the agent, with placeholders in its arguments and without a shell.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Agent, AgentInvocation, AgentOutput, RUN_VARIABLE};
use crate::claude::client;
use crate::guard::checks;
use crate::memory::tasks::TaskId;
use crate::util::{process, text};

/// Linux limits one argument to 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 120 << 10;

pub(super) struct ProgramAgent {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
}

impl ProgramAgent {
    pub(crate) fn execute_invocation(
        &self,
        agent: &Agent,
        invocation: &AgentInvocation,
    ) -> Result<AgentOutput> {
        let mut stdin = tempfile::tempfile()?;
        if self.has_placeholder("prompt") {
            ensure!(
                invocation.prompt.len() <= MAX_ARGUMENT_BYTES,
                "the prompt is over {} KiB, too long for an argument; without {{prompt}} in `command` it goes to stdin",
                MAX_ARGUMENT_BYTES >> 10
            );
        } else {
            stdin.write_all(invocation.prompt.as_bytes())?;
            stdin.rewind()?;
        }
        // A prompt that starts with a dash must not be read as an option.
        let prefix = if invocation.prompt.starts_with('-') {
            " "
        } else {
            ""
        };
        let values = [
            ("{prompt}", format!("{prefix}{}", invocation.prompt)),
            ("{worktree}", invocation.directory.display().to_string()),
            ("{run_id}", invocation.run_id.to_owned()),
            (
                "{task_id}",
                invocation
                    .task_id
                    .map(TaskId::to_string)
                    .unwrap_or_default(),
            ),
            ("{session}", invocation.session.to_string()),
            ("{approval}", agent.approval.to_string()),
            (
                "{max_turns}",
                agent
                    .max_turns
                    .map(|count| count.to_string())
                    .unwrap_or_default(),
            ),
        ];
        let mut command = Command::new(&self.executable);
        client::remove_session_variables(&mut command);
        command.args(
            self.arguments
                .iter()
                .map(|argument| text::render_template(argument, &values)),
        );
        command
            .current_dir(invocation.directory)
            .env(RUN_VARIABLE, invocation.run_id);
        let process_output = process::run_with_cancellation(
            command,
            stdin,
            agent.timeout,
            Some(invocation.cancellation),
        )?;
        let log = checks::normalize_output(&process_output.output);
        Ok(AgentOutput {
            failure: match process_output.status {
                Some(status) if status.success() => None,
                Some(status) => Some(format!("the agent ended with {status}")),
                None => Some(agent.describe_interruption(invocation.cancellation)),
            },
            final_message: log.trim().to_owned(),
            log,
            ..AgentOutput::default()
        })
    }

    /// Returns `true` if an argument contains the placeholder `{name}`.
    pub(crate) fn has_placeholder(&self, name: &str) -> bool {
        let placeholder = format!("{{{name}}}");
        self.arguments
            .iter()
            .any(|argument| argument.contains(&placeholder))
    }
}
