//! Runs a handler as the client would, in a simulated session.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::ProgramInvocation;
use crate::claude::{ConfigDirectory, HookDecision, HookResponse};
use crate::util::files;

const PROBE_SESSION_ID: &str = "00000000-0000-4000-8000-000000000000";

/// A simulated one-turn session in a temporary project, with a temporary config directory.
pub(crate) struct ProbeSession {
    config_directory: ConfigDirectory,
    project: PathBuf,
}

/// The tool call that a simulated tool event refers to.
#[derive(Clone, Copy)]
pub(crate) enum ProbeToolCall<'a> {
    /// An edit of this file of the project.
    Edit(&'a str),
    Shell(&'a str),
}

impl ProbeSession {
    /// Creates the session and writes its transcript.
    pub(crate) fn create_with_transcript(
        config_directory: &ConfigDirectory,
        project: &Path,
    ) -> Result<Self> {
        let session = Self {
            config_directory: config_directory.clone(),
            project: project.to_owned(),
        };
        let usage = json!({"input_tokens": 10, "output_tokens": 5});
        let content = json!([{"type": "text", "text": "Done."}]);
        let messages = [
            json!({"role": "user", "content": "Hello."}),
            json!({"role": "assistant", "id": "msg_1", "model": "trial", "content": content, "usage": usage}),
        ];
        let format_line = |message: &Value| {
            let line = json!({
                "type": message["role"],
                "message": message,
                "uuid": message["role"],
                "timestamp": "2026-01-01T00:00:00.000Z",
                "cwd": project.to_string_lossy(),
                "sessionId": PROBE_SESSION_ID,
            });
            format!("{line}\n")
        };
        let lines: String = messages.iter().map(format_line).collect();
        files::write_private_atomic(&session.get_transcript_path(), lines.as_bytes())?;
        Ok(session)
    }

    /// Builds the command for `program`, with this session's variables in place of any real
    /// session's.
    pub(crate) fn build_command(&self, program: &ProgramInvocation) -> Command {
        let mut command;
        if program.args.is_empty() {
            // On Windows too, the client runs the shell form with a POSIX shell.
            command = Command::new("sh");
            command.args(["-c", &program.command]);
        } else {
            command = Command::new(&program.command);
            command.args(&program.args);
        }
        command
            .current_dir(&self.project)
            .env("CLAUDE_CONFIG_DIR", self.config_directory.as_path())
            .env("CLAUDE_PROJECT_DIR", &self.project)
            .env("CLAUDE_CODE_SESSION_ID", PROBE_SESSION_ID)
            .env_remove("CLAUDE_CODE_SESSION_ATTENDED")
            .env_remove("CLAUDE_ENV_FILE")
            .env_remove("CLAUDE_PID");
        command
    }

    /// Builds the payload that the client sends at `event`.
    pub(crate) fn build_payload(&self, event: &str, call: ProbeToolCall) -> String {
        let to_absolute_path = |file: &str| self.project.join(file).display().to_string();
        let (tool, input) = match call {
            ProbeToolCall::Edit(file) => {
                let input = json!({"file_path": to_absolute_path(file), "old_string": "a", "new_string": "b"});
                ("Edit", input)
            }
            ProbeToolCall::Shell(command) => ("Bash", json!({"command": command})),
        };
        let mut payload = match event {
            "SessionStart" => json!({"source": "startup"}),
            "SubagentStart" => json!({"agent_id": "a1", "agent_type": "general-purpose"}),
            "Stop" => json!({"stop_hook_active": false, "last_assistant_message": "Done."}),
            "StopFailure" => json!({"error": "server_error"}),
            "Interrupt" => json!({"source": "user", "reason": "stop"}),
            "PreCompact" => json!({"trigger": "manual"}),
            "SessionEnd" => json!({"reason": "other"}),
            "ConfigChange" => {
                json!({"source": "local_settings", "file_path": to_absolute_path(".claude/settings.local.json")})
            }
            _ => json!({"tool_name": tool, "tool_input": input, "tool_use_id": "toolu_1"}),
        };
        payload["hook_event_name"] = event.into();
        payload["session_id"] = PROBE_SESSION_ID.into();
        payload["prompt_id"] = "prompt-1".into();
        payload["transcript_path"] = self.get_transcript_path().to_string_lossy().into();
        payload["cwd"] = self.project.to_string_lossy().into();
        payload.to_string()
    }

    /// Parses a hook's `output` at `event` as the client does.
    pub(crate) fn parse_response(event: &str, output: &str) -> Result<HookResponse> {
        if output.trim().is_empty() {
            return Ok(HookResponse::default());
        }
        let json: Value = serde_json::from_str(output).context("the hook's output is not JSON")?;
        let specific = Some(&json["hookSpecificOutput"])
            .filter(|specific_output| specific_output["hookEventName"] == event);
        let specific = specific.unwrap_or(&Value::Null);
        let to_string = |value: &Value| value.as_str().map(str::to_owned);
        let reason =
            to_string(&specific["permissionDecisionReason"]).or_else(|| to_string(&json["reason"]));
        let reason = reason.unwrap_or_default();
        let decision = specific["permissionDecision"].as_str();
        Ok(HookResponse {
            decision: match decision.or(json["decision"].as_str()) {
                Some("deny" | "block") => Some(HookDecision::Deny(reason)),
                Some("ask") => Some(HookDecision::Ask(reason)),
                _ => None,
            },
            model_context: to_string(&specific["additionalContext"]),
            user_message: to_string(&json["systemMessage"]),
        })
    }

    fn get_transcript_path(&self) -> PathBuf {
        let directory = self
            .config_directory
            .get_transcripts_directory()
            .join("trial");
        directory.join(format!("{PROBE_SESSION_ID}.jsonl"))
    }
}
