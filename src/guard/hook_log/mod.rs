//! The decision log: what the hooks refused, asked and reported, and what the user changed.
//!
//! Writing an entry is one append without a lock. Every entry is redacted first. The log is two
//! files of bounded size, and the older file is replaced when the current file is full.

mod read;

use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) use read::find_entry;
pub use read::read_entries;

use crate::claude::excerpt::{FileTextPolicy, truncate_at_word_boundary};
use crate::claude::{HookDecision, HookEvent, HookResponse, Payload, SessionId, ToolAction};
use crate::guard::scope;
use crate::project::{Hook, Project};
use crate::redact::Redactor;
use crate::sessions::hook_log_files::get_log_paths;
use crate::util::files::FileLock;
use crate::util::time::{DateTime, SubsecRound, Utc};
use crate::util::{jsonl, text};

const VERSION: u32 = 1;
/// The size at which the current file is rotated.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Only a payload with extremely long paths or ids reaches this size. Its entry is stored without
/// details.
const MAX_ENTRY_BYTES: usize = 256 << 10;
const MAX_MESSAGE_BYTES: usize = 4000;
const MAX_SUBJECT_BYTES: usize = 400;

/// One line of the log. `P` is the payload's form: an excerpt when written, JSON when read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry<P = Box<RawValue>> {
    version: u32,
    /// An id that is equal for the same response to the same payload.
    pub id: String,
    pub time: DateTime<Utc>,
    /// The hook, or the command such as `scope allow`.
    pub source: String,
    pub outcome: LogOutcome,
    pub session: Option<SessionId>,
    /// The file, command or event that the entry is about.
    pub subject: String,
    pub message: String,
    /// The input for `replay`.
    pub payload: Option<P>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LogOutcome {
    /// A tool call or a change of settings was refused.
    Refused,
    Asked,
    /// The turn was not allowed to end.
    #[serde(rename = "held")]
    #[strum(serialize = "held")]
    Blocked,
    /// A message, such as a violation report, was sent to the model or the user.
    #[serde(rename = "told")]
    #[strum(serialize = "told")]
    Notified,
    /// A command changed what the hooks do.
    Changed,
}

/// Logs a hook's `response` to the payload whose bytes are `raw`. Briefings are routine and are not
/// logged.
pub(crate) fn log_response(
    project: &Project,
    hook: Hook,
    payload: &Payload,
    raw: &[u8],
    response: &HookResponse,
) -> Result<()> {
    if hook == Hook::SessionStart {
        return Ok(());
    }
    let outcome =
        LogOutcome::from_response(response, &payload.event).unwrap_or(LogOutcome::Notified);
    let reason = response.decision.as_ref().map(HookDecision::get_reason);
    let message = reason
        .or(response.user_message.as_deref())
        .or(response.model_context.as_deref());
    // A refusal depends only on the path. An approval prompt may depend on the written content.
    let file_text = match outcome {
        LogOutcome::Asked => FileTextPolicy::Keep,
        _ => FileTextPolicy::Drop,
    };
    let entry = LogEntry {
        version: VERSION,
        id: compute_entry_id([
            hook.as_str(),
            &text::hash_to_hex(raw),
            message.unwrap_or(""),
        ]),
        time: Utc::now().trunc_subsecs(3),
        source: hook.as_str().to_owned(),
        outcome,
        session: payload.session.clone(),
        subject: truncate_at_word_boundary(&describe_subject(project, payload), MAX_SUBJECT_BYTES)
            .to_owned(),
        message: truncate_at_word_boundary(message.unwrap_or(""), MAX_MESSAGE_BYTES).to_owned(),
        payload: Some(payload.to_excerpt(file_text)),
    };
    append_entry(project, entry)
}

/// Logs that `command`, such as `scope allow`, changed what the hooks do. `session` is the one on
/// whose behalf it ran, if any.
pub fn log_command(
    project: &Project,
    command: &str,
    message: &str,
    session: Option<&SessionId>,
) -> Result<()> {
    let time = Utc::now();
    let entry = LogEntry::<()> {
        version: VERSION,
        id: compute_entry_id([command, message, &time.to_rfc3339()]),
        time: time.trunc_subsecs(3),
        source: command.to_owned(),
        outcome: LogOutcome::Changed,
        session: session.cloned(),
        subject: String::new(),
        message: truncate_at_word_boundary(message, MAX_MESSAGE_BYTES).to_owned(),
        payload: None,
    };
    append_entry(project, entry)
}

impl LogOutcome {
    /// Returns `None` if `response` is silent.
    pub(crate) fn from_response(response: &HookResponse, event: &HookEvent) -> Option<Self> {
        Some(match (&response.decision, event) {
            (Some(_), HookEvent::Stop { .. }) => Self::Blocked,
            (Some(HookDecision::Deny(_)), _) => Self::Refused,
            (Some(HookDecision::Ask(_)), _) => Self::Asked,
            (None, _) if response.is_empty() => return None,
            (None, _) => Self::Notified,
        })
    }
}

/// Returns the file, the command or the event that `payload` is about.
pub(crate) fn describe_subject(project: &Project, payload: &Payload) -> String {
    let Some(call) = payload.get_tool_call() else {
        return payload.event_name.clone();
    };
    match (&call.action, call.action.get_file_path()) {
        (ToolAction::Shell { command, .. }, _) => command.clone(),
        (_, Some(file)) => {
            format!("{} {}", call.tool, scope::format_path(project, file))
        }
        _ => call.tool.clone(),
    }
}

fn compute_entry_id(parts: [&str; 3]) -> String {
    let mut id = text::hash_to_hex(parts.join("\n"));
    id.truncate(8);
    id
}

fn append_entry<P: Serialize>(project: &Project, entry: LogEntry<P>) -> Result<()> {
    let line = serialize_redacted(project, entry)?;
    let [older, current] = get_log_paths(project);
    let cannot_write = || format!("cannot write {}", current.display());
    if jsonl::append_line(&current, &line)?.end > MAX_FILE_BYTES {
        let _lock = FileLock::acquire(&current.with_extension("lock"))?;
        // Another writer may have rotated the file already.
        if current
            .metadata()
            .is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES)
        {
            fs::rename(&current, older).with_context(cannot_write)?;
        }
    }
    Ok(())
}

/// Serializes and redacts `entry`. If the user's patterns are unavailable, any detail may contain a
/// secret, so only the outcome is stored. The hooks that need the config report its errors.
fn serialize_redacted<P: Serialize>(project: &Project, entry: LogEntry<P>) -> Result<Vec<u8>> {
    let line = serde_json::to_vec(&entry)?;
    let reason = match Redactor::for_hook(project, std::env::vars_os()) {
        Ok(_) if line.len() > MAX_ENTRY_BYTES => "the payload was too large",
        Ok(redactor) => {
            let redacted = redactor.redact_json_line(&line);
            // A very broad pattern can redact the entry's own fields.
            if *redacted == *line || serde_json::from_slice::<LogEntry>(&redacted).is_ok() {
                return Ok(redacted.into_owned());
            }
            "a pattern under [redact] matches nearly everything"
        }
        Err(_) => "the config or a pattern under [redact] could not be read",
    };
    Ok(serde_json::to_vec(&LogEntry {
        subject: String::new(),
        message: format!("No details were kept, because {reason}."),
        payload: None::<P>,
        ..entry
    })?)
}
