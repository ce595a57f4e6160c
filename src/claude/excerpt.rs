//! Serializes a payload with only the fields that hooks read, so that it is small enough to log.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::{BackgroundTask, HookEvent, Payload, SessionId, StartSource, ToolAction};

/// The maximum retained length of a command or of a file's text.
const MAX_TEXT_BYTES: usize = 16 << 10;
/// The maximum retained length of one argument of an MCP tool, and of a list of edits or arguments.
const MAX_ARGUMENT_BYTES: usize = 1024;
const MAX_ITEMS: usize = 32;

/// Whether an excerpt keeps the text that a file tool writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileTextPolicy {
    Keep,
    Drop,
}

/// Serializes to JSON that [`Payload::parse`] accepts. Never contains a prompt or a tool's output.
#[derive(Default, Serialize)]
pub(crate) struct PayloadExcerpt<'a> {
    hook_event_name: &'a str,
    cwd: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript_path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<&'a str>,
    #[serde(flatten)]
    event: EventFields<'a>,
}

#[derive(Default, Serialize)]
#[serde(untagged)]
enum EventFields<'a> {
    Start {
        source: &'static str,
    },
    Tool {
        tool_name: &'a str,
        tool_use_id: Option<&'a str>,
        tool_input: ToolInputExcerpt<'a>,
    },
    Stop {
        stop_hook_active: bool,
        background_tasks: &'a [BackgroundTask],
    },
    End {
        reason: &'static str,
    },
    Config {
        file_path: Option<Cow<'a, str>>,
    },
    #[default]
    None,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ToolInputExcerpt<'a> {
    Write {
        file_path: Cow<'a, str>,
        content: &'a str,
    },
    Edit {
        file_path: Cow<'a, str>,
        edits: Vec<EditExcerpt<'a>>,
    },
    Shell {
        command: &'a str,
        run_in_background: bool,
    },
    Other(Value),
}

#[derive(Serialize)]
struct EditExcerpt<'a> {
    old_string: &'a str,
    new_string: &'a str,
    replace_all: bool,
}

impl Payload {
    pub(crate) fn to_excerpt(&self, file_text: FileTextPolicy) -> PayloadExcerpt<'_> {
        PayloadExcerpt {
            hook_event_name: &self.event_name,
            cwd: self.cwd.to_string_lossy(),
            session_id: self.session.as_ref(),
            transcript_path: self.transcript.as_deref().map(Path::to_string_lossy),
            prompt_id: self.prompt_id.as_deref(),
            agent_id: self.agent_id.as_deref(),
            event: build_event_fields(&self.event, file_text),
        }
    }
}

/// Truncates `text` to at most `limit` bytes at a word boundary, because a truncated secret would
/// no longer be detected.
pub(crate) fn truncate_at_word_boundary(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let prefix = &text[..text.floor_char_boundary(limit)];
    &prefix[..prefix.rfind(char::is_whitespace).unwrap_or(0)]
}

fn build_event_fields(event: &HookEvent, file_text: FileTextPolicy) -> EventFields<'_> {
    match event {
        HookEvent::SessionStart(source) => EventFields::Start {
            source: match source {
                StartSource::Startup => "startup",
                StartSource::Resume => "resume",
                StartSource::Fork => "fork",
                StartSource::Clear => "clear",
                StartSource::Compact => "compact",
            },
        },
        HookEvent::BeforeTool(call) | HookEvent::AfterTool(call) => EventFields::Tool {
            tool_name: &call.tool,
            tool_use_id: call.id.as_deref(),
            tool_input: build_tool_input(&call.action, file_text),
        },
        HookEvent::Stop {
            was_blocked,
            background_tasks,
            ..
        } => EventFields::Stop {
            stop_hook_active: *was_blocked,
            background_tasks: &background_tasks[..background_tasks.len().min(MAX_ITEMS)],
        },
        HookEvent::SessionEnd { is_clear } => EventFields::End {
            reason: if *is_clear { "clear" } else { "other" },
        },
        HookEvent::ConfigChange { file } => EventFields::Config {
            file_path: file.as_deref().map(Path::to_string_lossy),
        },
        _ => EventFields::None,
    }
}

fn build_tool_input(action: &ToolAction, file_text: FileTextPolicy) -> ToolInputExcerpt<'_> {
    let limit = match file_text {
        FileTextPolicy::Keep => MAX_TEXT_BYTES,
        FileTextPolicy::Drop => 0,
    };
    match action {
        ToolAction::Write { path, content } => ToolInputExcerpt::Write {
            file_path: path.to_string_lossy(),
            content: truncate_at_word_boundary(content, limit),
        },
        ToolAction::Edit { path, replacements } => {
            let retained = &replacements[..replacements.len().min(MAX_ITEMS)];
            let edits = retained.iter().map(|replacement| EditExcerpt {
                old_string: truncate_at_word_boundary(
                    &replacement.old_text,
                    limit / retained.len(),
                ),
                new_string: truncate_at_word_boundary(
                    &replacement.new_text,
                    limit / retained.len(),
                ),
                replace_all: replacement.replaces_all,
            });
            ToolInputExcerpt::Edit {
                file_path: path.to_string_lossy(),
                edits: edits.collect(),
            }
        }
        ToolAction::EditNotebook { path } => ToolInputExcerpt::Write {
            file_path: path.to_string_lossy(),
            content: "",
        },
        ToolAction::Shell {
            command,
            is_background,
            ..
        } => ToolInputExcerpt::Shell {
            command: truncate_at_word_boundary(command, MAX_TEXT_BYTES),
            run_in_background: *is_background,
        },
        ToolAction::Mcp { arguments, .. } => {
            ToolInputExcerpt::Other(truncate_json(arguments, &mut { 2 * MAX_ITEMS }))
        }
        ToolAction::Other => ToolInputExcerpt::Other(Value::Null),
    }
}

/// Returns the first `budget` members of `value`, at any depth, with long strings truncated.
fn truncate_json(value: &Value, budget: &mut usize) -> Value {
    let mut truncate_member = |value| {
        *budget = budget.checked_sub(1)?;
        Some(truncate_json(value, budget))
    };
    match value {
        Value::String(text) => truncate_at_word_boundary(text, MAX_ARGUMENT_BYTES).into(),
        Value::Array(items) => items.iter().map_while(truncate_member).collect(),
        Value::Object(fields) => fields
            .iter()
            .map_while(|(key, value)| {
                Some((
                    truncate_at_word_boundary(key, MAX_ARGUMENT_BYTES),
                    truncate_member(value)?,
                ))
            })
            .collect(),
        other => other.clone(),
    }
}
