//! Runs the client headless: its flags, and the JSON lines that it exchanges.

mod provider;

use std::num::NonZeroU32;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{SessionId, client};

/// The policy for agent actions that need the user's permission.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ApprovalPolicy {
    Ask,
    /// Allows edits in the agent's directory, and whatever the user's own rules allow.
    Edits,
    Allow,
    Deny,
}

/// The files through which a repository makes the client run commands or contact hosts. The client
/// asks before it first uses them, but not when it is headless.
pub(crate) const PROJECT_SETTINGS_FILES: [&str; 2] = [".claude/settings.json", ".mcp.json"];
/// Like [`PROJECT_SETTINGS_FILES`], for a repository that tracks this per-user file.
pub(crate) const LOCAL_SETTINGS_FILE: &str = ".claude/settings.local.json";

const MUTATING_TOOLS: &str = "Bash,PowerShell,Monitor,Edit,Write,NotebookEdit";

/// Additional tools that the policy `deny` removes. Any MCP tool may have side effects.
const OTHER_MUTATING_TOOLS: &str = "EnterWorktree,ExitWorktree,mcp__*";

pub(crate) struct HeadlessLaunch<'a> {
    pub executable: &'a Path,
    pub session: &'a SessionId,
    pub is_resume: bool,
    pub approval: ApprovalPolicy,
    pub max_turns: Option<NonZeroU32>,
    pub model: Option<&'a str>,
    pub base_url: Option<&'a str>,
    pub api_key: Option<&'a str>,
}

/// A message parsed from a line of the client's output.
#[derive(Debug, PartialEq)]
pub(crate) enum ClientMessage {
    /// Text that the agent wrote.
    Text(String),
    /// The agent calls a tool.
    ToolUse(String),
    PermissionRequest(PermissionRequest),
    Result(SessionResult),
}

/// A request for permission for a tool call. The client waits for
/// [`PermissionRequest::format_response`].
#[derive(Debug, PartialEq)]
pub(crate) struct PermissionRequest {
    /// The tool and all of its input.
    pub call: String,
    pub reason: Option<String>,
    id: Value,
    input: Value,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct SessionResult {
    pub final_message: String,
    /// Why the agent did not finish.
    pub failure: Option<String>,
    pub turn_count: Option<u64>,
    /// The calls that were not permitted.
    pub denied_calls: Vec<String>,
}

/// Generates an id for a new session. The client accepts only a UUID.
pub(crate) fn generate_session_id() -> SessionId {
    SessionId::new(&uuid::Uuid::new_v4().to_string()).expect("a UUID is not empty")
}

impl HeadlessLaunch<'_> {
    /// Builds the command. It waits for a line from [`format_prompt`] on stdin, and exits when
    /// stdin is closed.
    pub(crate) fn build_command(&self) -> Command {
        let mut command = Command::new(self.executable);
        client::remove_session_variables(&mut command);
        command.args([
            "-p",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
        ]);
        let session_flag = if self.is_resume {
            "resume"
        } else {
            "session-id"
        };
        command.arg(format!("--{session_flag}={}", self.session));
        command.args(self.max_turns.map(|count| format!("--max-turns={count}")));
        command.args(self.model.map(|model| format!("--model={model}")));
        // Only `ask` handles permission requests, so under the other policies a hook's `ask` is a
        // denial.
        let (mode, tool_flag) = match self.approval {
            ApprovalPolicy::Ask => ("default", Some("--permission-prompt-tool=stdio".to_owned())),
            ApprovalPolicy::Edits => ("acceptEdits", None),
            ApprovalPolicy::Allow => {
                let tools = format!("{MUTATING_TOOLS},Read,Agent,Skill,WebFetch,WebSearch");
                ("acceptEdits", Some(format!("--allowedTools={tools}")))
            }
            ApprovalPolicy::Deny => (
                "default",
                Some(format!(
                    "--disallowedTools={MUTATING_TOOLS},{OTHER_MUTATING_TOOLS}"
                )),
            ),
        };
        command
            .arg(format!("--permission-mode={mode}"))
            .args(tool_flag);
        if let Some(url) = self.base_url {
            self.configure_provider(&mut command, url);
        } else if let Some(key) = self.api_key {
            command.env("ANTHROPIC_API_KEY", key);
        }
        command
    }

    fn configure_provider(&self, command: &mut Command, url: &str) {
        let variables = provider::build_environment(url, self.model);
        // Without a token the client would fall back on the user's login.
        command
            .envs(&variables)
            .env("ANTHROPIC_AUTH_TOKEN", self.api_key.unwrap_or("none"));
        // A settings file overrides the environment, and this flag overrides the files.
        let settings = json!({
            "env": variables, "apiKeyHelper": "", "customHeadersHelper": "", "fallbackModel": [],
        });
        command.arg(format!("--settings={settings}"));
    }
}

/// Returns `true` if the JSON text `settings` gives the client a token, which would override a
/// profile's key.
pub(crate) fn has_auth_token(settings: &str) -> bool {
    let settings: Value = serde_json::from_str(settings).unwrap_or_default();
    settings["env"]["ANTHROPIC_AUTH_TOKEN"].is_string()
}

/// Formats the input line that sends the prompt `text` to the client.
pub(crate) fn format_prompt(text: &str) -> String {
    json!({"type": "user", "message": {"role": "user", "content": text}}).to_string()
}

/// Parses the messages in one `line` of output. Most lines have none.
pub(crate) fn parse_messages(line: &[u8]) -> Vec<ClientMessage> {
    let line: Value = serde_json::from_slice(line).unwrap_or_default();
    let to_string = |value: &Value| value.as_str().map(str::to_owned);
    match line["type"].as_str() {
        Some("assistant") => iter_array(&line["message"]["content"])
            .filter_map(|block| match block["type"].as_str()? {
                "text" => to_string(&block["text"]).map(ClientMessage::Text),
                "tool_use" => Some(ClientMessage::ToolUse(format_tool_call(
                    &block["name"],
                    &block["input"],
                ))),
                _ => None,
            })
            .collect(),
        Some("control_request") if line["request"]["subtype"] == "can_use_tool" => {
            let request = &line["request"];
            let tool = request["tool_name"].as_str().unwrap_or_default();
            vec![ClientMessage::PermissionRequest(PermissionRequest {
                call: format!("{tool} {:#}", request["input"]),
                reason: to_string(&request["decision_reason"]),
                id: line["request_id"].clone(),
                input: request["input"].clone(),
            })]
        }
        Some("result") => vec![ClientMessage::Result(parse_result(&line))],
        _ => Vec::new(),
    }
}

fn parse_result(line: &Value) -> SessionResult {
    let final_message = line["result"].as_str().unwrap_or_default().to_owned();
    let errors: Vec<_> = iter_array(&line["errors"])
        .filter_map(Value::as_str)
        .collect();
    let failure = match line["subtype"].as_str() {
        Some("error_max_turns") => Some("the agent reached its limit of turns".to_owned()),
        Some("success") if line["is_error"] != true => None,
        _ => Some(format!(
            "the agent failed: {final_message}{}",
            errors.join("; ")
        )),
    };
    let denials = iter_array(&line["permission_denials"]);
    SessionResult {
        final_message,
        failure,
        turn_count: line["num_turns"].as_u64(),
        denied_calls: denials
            .map(|denial| format_tool_call(&denial["tool_name"], &denial["tool_input"]))
            .collect(),
    }
}

impl PermissionRequest {
    /// Formats the input line that responds to this request.
    pub(crate) fn format_response(&self, is_allowed: bool) -> String {
        let decision = if is_allowed {
            json!({"behavior": "allow", "updatedInput": self.input})
        } else {
            json!({"behavior": "deny", "message": "The user did not approve this."})
        };
        let response = json!({"subtype": "success", "request_id": self.id, "response": decision});
        json!({"type": "control_response", "response": response}).to_string()
    }
}

/// Formats a tool's name and its main argument, as in `Bash cargo test`.
fn format_tool_call(tool: &Value, input: &Value) -> String {
    let fields = [
        "command",
        "file_path",
        "notebook_path",
        "url",
        "pattern",
        "description",
    ];
    let argument = fields.iter().find_map(|field| input[field].as_str());
    let words: Vec<_> = tool.as_str().into_iter().chain(argument).collect();
    words.join(" ")
}

fn iter_array(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
