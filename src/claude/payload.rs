//! The JSON that a hook receives. Unknown fields, events and tools are tolerated, because the
//! client adds them without notice.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::util::text;

/// Far above any real payload: the model cannot write more than a few megabytes in one call.
pub(crate) const MAX_PAYLOAD_BYTES: u64 = 128 << 20;
pub(crate) const SKILL_COMMAND_EVENT: &str = "PreSkillShellCommand";

#[derive(Clone, Debug)]
pub struct Payload {
    pub session: Option<SessionId>,
    pub transcript: Option<PathBuf>,
    pub cwd: PathBuf,
    pub prompt_id: Option<String>,
    /// Set inside a subagent.
    pub agent_id: Option<String>,
    /// The client's name for the event, which a response must repeat.
    pub event_name: String,
    pub event: HookEvent,
}

#[derive(Clone, Debug)]
pub enum HookEvent {
    SessionStart(StartSource),
    SubagentStart,
    /// PreToolUse, or PreSkillShellCommand for a skill's inline command.
    BeforeTool(ToolCall),
    /// The tool ran, whether it succeeded or failed.
    AfterTool(ToolCall),
    Stop {
        /// A hook has already blocked the end of this prompt's turn.
        was_blocked: bool,
        background_tasks: Vec<BackgroundTask>,
        last_message: Option<String>,
    },
    /// Interrupt or StopFailure: the turn ended without a Stop, and cannot be blocked.
    TurnAborted,
    PreCompact,
    SessionEnd {
        /// The session ends through `/clear`, and the same client continues with a new one.
        is_clear: bool,
    },
    ConfigChange {
        file: Option<PathBuf>,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StartSource {
    Startup,
    Resume,
    Fork,
    Clear,
    Compact,
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub id: Option<String>,
    pub tool: String,
    pub action: ToolAction,
    /// The call is a skill's inline shell command. No `AfterTool` follows it, and the client treats
    /// `ask` as a denial.
    pub is_skill_command: bool,
    /// Set in `AfterTool` if the shell command is still running, whether the agent requested that
    /// or the client moved it to the background.
    pub background_task_id: Option<String>,
    /// Set in `AfterTool`: how long the tool ran, without the time spent at a permission prompt.
    pub duration: Option<Duration>,
    /// Set in `AfterTool` of a file tool: the file's previous content, which is empty for a new file.
    /// `None` if it is not reported, or if the user modified the proposed edit.
    pub original_content: Option<String>,
}

/// An entry of the Stop payload's `background_tasks`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BackgroundTask {
    pub id: Option<String>,
    /// `shell`, `monitor`, `subagent`, `workflow`, `teammate` or a later addition.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// What a tool call does. Paths are as the client sent them, with symlinks unresolved.
#[derive(Clone, Debug)]
pub enum ToolAction {
    Write {
        path: PathBuf,
        content: String,
    },
    /// Edit and MultiEdit.
    Edit {
        path: PathBuf,
        replacements: Vec<TextReplacement>,
    },
    EditNotebook {
        path: PathBuf,
    },
    Shell {
        dialect: ShellDialect,
        command: String,
        /// The call returns while the command is still running.
        is_background: bool,
    },
    Mcp {
        /// The tool's own name, without `mcp__<server>__`.
        name: String,
        arguments: Value,
    },
    Other,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TextReplacement {
    #[serde(rename = "old_string")]
    pub old_text: String,
    #[serde(rename = "new_string")]
    pub new_text: String,
    #[serde(rename = "replace_all")]
    pub replaces_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellDialect {
    Bash,
    PowerShell,
}

/// A session's id, safe to use as a file name and in a git ref.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl Payload {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() as u64 <= MAX_PAYLOAD_BYTES,
            "the payload is larger than {} MiB",
            MAX_PAYLOAD_BYTES >> 20
        );
        let json = String::from_utf8_lossy(bytes);
        let raw_payload: RawPayload = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        let cwd = raw_payload.cwd.as_deref().filter(|cwd| !cwd.is_empty());
        Ok(Self {
            event: raw_payload.parse_event()?,
            cwd: std::path::absolute(cwd.unwrap_or(Path::new(".")))?,
            session: raw_payload.session_id.as_deref().and_then(SessionId::new),
            transcript: raw_payload.transcript_path.filter(|path| !path.is_empty()),
            prompt_id: raw_payload.prompt_id,
            agent_id: raw_payload.agent_id,
            event_name: raw_payload.hook_event_name,
        })
    }

    /// Returns the `cwd` of a payload that [`Payload::parse`] rejects for one of its other fields.
    pub(crate) fn parse_working_directory(bytes: &[u8]) -> Option<PathBuf> {
        #[derive(Deserialize)]
        struct Location {
            cwd: PathBuf,
        }
        let location: Location = serde_json::from_slice(bytes).ok()?;
        Some(location.cwd)
    }

    pub(crate) fn get_tool_call(&self) -> Option<&ToolCall> {
        match &self.event {
            HookEvent::BeforeTool(call) | HookEvent::AfterTool(call) => Some(call),
            _ => None,
        }
    }
}

impl BackgroundTask {
    /// Whether the task is a subagent or a workflow. These edit files and then finish, whereas a
    /// shell command or a monitor may run for the whole session.
    pub(crate) fn is_agent(&self) -> bool {
        matches!(self.kind.as_deref(), Some("subagent" | "workflow"))
    }
}

impl ToolAction {
    /// Returns the file that one of the client's built-in file tools writes.
    pub(crate) fn get_file_path(&self) -> Option<&Path> {
        match self {
            Self::Write { path, .. } | Self::Edit { path, .. } | Self::EditNotebook { path } => {
                Some(path)
            }
            _ => None,
        }
    }
}

impl SessionId {
    /// Returns `None` for an empty `id`. An `id` that is not valid as a file name is replaced by
    /// its hash.
    pub fn new(id: &str) -> Option<Self> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        match id {
            "" => None,
            _ if id.len() <= 100 && id.bytes().all(is_allowed) => Some(Self(id.to_owned())),
            _ => Some(Self(text::hash_to_hex(id))),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the first eight characters, as lists display them.
    pub(crate) fn as_short_str(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl TryFrom<String> for SessionId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        Self::new(&id).ok_or("a session id is empty")
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct RawPayload<'a> {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    prompt_id: Option<String>,
    agent_id: Option<String>,
    source: Option<String>,
    reason: Option<String>,
    file_path: Option<PathBuf>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    duration_ms: Option<f64>,
    stop_hook_active: Option<bool>,
    last_assistant_message: Option<String>,
    #[serde(borrow)]
    background_tasks: Option<Vec<&'a RawValue>>,
}

/// The result of a shell tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawShellResponse {
    background_task_id: Option<String>,
}

/// The result of a file tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawFileResponse {
    #[serde(rename = "type")]
    kind: Option<String>,
    original_file: Option<String>,
    #[serde(default)]
    user_modified: bool,
}

/// The inputs of all the built-in tools that write.
#[derive(Deserialize)]
struct RawToolInput {
    #[serde(alias = "notebook_path")]
    file_path: Option<PathBuf>,
    content: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    edits: Option<Vec<TextReplacement>>,
    command: Option<String>,
    run_in_background: Option<bool>,
}

impl RawPayload<'_> {
    fn parse_event(&self) -> Result<HookEvent> {
        Ok(match self.hook_event_name.as_str() {
            "SessionStart" => {
                let source = self.source.as_deref().and_then(|name| name.parse().ok());
                HookEvent::SessionStart(source.unwrap_or(StartSource::Startup))
            }
            "SubagentStart" => HookEvent::SubagentStart,
            "PreToolUse" | SKILL_COMMAND_EVENT => HookEvent::BeforeTool(self.parse_tool_call()?),
            "PostToolUse" | "PostToolUseFailure" => HookEvent::AfterTool(self.parse_tool_call()?),
            "Stop" => HookEvent::Stop {
                was_blocked: self.stop_hook_active == Some(true),
                background_tasks: self.parse_background_tasks(),
                last_message: self.last_assistant_message.clone(),
            },
            "Interrupt" | "StopFailure" => HookEvent::TurnAborted,
            "PreCompact" => HookEvent::PreCompact,
            "SessionEnd" => HookEvent::SessionEnd {
                is_clear: self.reason.as_deref() == Some("clear"),
            },
            "ConfigChange" => HookEvent::ConfigChange {
                file: self.file_path.clone(),
            },
            _ => HookEvent::Other,
        })
    }

    fn parse_tool_call(&self) -> Result<ToolCall> {
        let tool = self
            .tool_name
            .clone()
            .context("the payload has no tool_name")?;
        let input = self.tool_input.map_or("{}", RawValue::get);
        let mut action =
            parse_action(&tool, input).with_context(|| format!("bad input for {tool}"))?;
        let mut background_task_id = None;
        if let ToolAction::Shell { is_background, .. } = &mut action {
            background_task_id = self.parse_background_task_id();
            *is_background |= background_task_id.is_some();
        }
        let original_content = if action.get_file_path().is_some() {
            self.parse_original_content()
        } else {
            None
        };
        Ok(ToolCall {
            original_content,
            id: self.tool_use_id.clone(),
            tool,
            action,
            is_skill_command: self.hook_event_name == SKILL_COMMAND_EVENT,
            background_task_id,
            duration: self
                .duration_ms
                .and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok()),
        })
    }

    /// Returns `None` for a `tool_response` that is not an object, such as an error string.
    fn parse_background_task_id(&self) -> Option<String> {
        let response: RawShellResponse = serde_json::from_str(self.tool_response?.get()).ok()?;
        response.background_task_id
    }

    fn parse_original_content(&self) -> Option<String> {
        let response: RawFileResponse = serde_json::from_str(self.tool_response?.get()).ok()?;
        if response.user_modified {
            return None;
        }
        match response.kind.as_deref() {
            Some("create") => Some(String::new()),
            _ => response.original_file,
        }
    }

    /// An entry of an unknown shape is a task with no id and no kind.
    fn parse_background_tasks(&self) -> Vec<BackgroundTask> {
        let entries = self.background_tasks.iter().flatten();
        entries
            .map(|entry| serde_json::from_str(entry.get()).unwrap_or_default())
            .collect()
    }
}

fn parse_action(tool: &str, input: &str) -> Result<ToolAction> {
    if let Some((_server, name)) = tool
        .strip_prefix("mcp__")
        .and_then(|suffix| suffix.split_once("__"))
    {
        return Ok(ToolAction::Mcp {
            name: name.to_owned(),
            arguments: serde_json::from_str(input)?,
        });
    }
    let parse = || serde_json::from_str::<RawToolInput>(input);
    let require_path =
        |file_path: Option<PathBuf>| file_path.context("tool_input has no file_path");
    Ok(match tool {
        "Write" => {
            let input = parse()?;
            ToolAction::Write {
                path: require_path(input.file_path)?,
                content: input.content.unwrap_or_default(),
            }
        }
        "Edit" | "MultiEdit" => {
            let input = parse()?;
            let single = TextReplacement {
                old_text: input.old_string.unwrap_or_default(),
                new_text: input.new_string.unwrap_or_default(),
                replaces_all: input.replace_all == Some(true),
            };
            ToolAction::Edit {
                path: require_path(input.file_path)?,
                replacements: input.edits.unwrap_or_else(|| vec![single]),
            }
        }
        "NotebookEdit" => ToolAction::EditNotebook {
            path: require_path(parse()?.file_path)?,
        },
        "Bash" | "Monitor" | "PowerShell" => {
            let input = parse()?;
            ToolAction::Shell {
                dialect: match tool {
                    "PowerShell" => ShellDialect::PowerShell,
                    _ => ShellDialect::Bash,
                },
                command: input.command.unwrap_or_default(),
                is_background: tool == "Monitor" || input.run_in_background == Some(true),
            }
        }
        _ => ToolAction::Other,
    })
}
