//! Records the actions of the user and the agent, and every message that either receives.

use std::fmt::Write;

use regex::bytes::Regex;
use serde_json::Value;

use crate::client::SessionRecord;
use crate::support::{ProcessOutput, Sandbox, get_bin_directory};

/// The message fields of a hook response, each with its label in the log.
const MESSAGE_FIELDS: [(&str, &str); 5] = [
    ("/hookSpecificOutput/permissionDecisionReason", "reason"),
    ("/reason", "blocked"),
    ("/hookSpecificOutput/additionalContext", "to agent"),
    ("/systemMessage", "to user"),
    ("/terminalSequence", "to terminal"),
];

/// Patterns for values that differ between runs, each with its replacement.
const VOLATILE_VALUES: [(&str, &str); 3] = [
    (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "[id]"),
    (
        r"\d{4}-\d\d-\d\d([ T]\d\d[:-]?\d\d([:-]?\d\d)?[\w.]*)?",
        "[time]",
    ),
    (r"\b[0-9a-f]{7,40}\b", "[hash]"),
];

pub struct MessageLog<'a> {
    sandbox: &'a Sandbox,
    text: String,
}

impl<'a> MessageLog<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self {
            sandbox,
            text: String::new(),
        }
    }

    /// Runs the CLI as the user in `directory`, and records its output and a failing exit code.
    pub fn run_cli(&mut self, directory: &str, arguments: &[&str]) {
        let ProcessOutput {
            exit_code,
            stdout,
            stderr,
        } = self.sandbox.run_cli_in(directory, arguments);
        writeln!(self.text, "user runs: vibe-hooks {}", arguments.join(" ")).unwrap();
        self.text += &format_message("stdout", &stdout);
        self.text += &format_message("stderr", &stderr);
        if exit_code != Some(0) {
            self.text += &format_message("exit code", &format!("{exit_code:?}"));
        }
    }

    /// Records the agent's tool calls, the permission prompts and all output of the hooks.
    pub fn record_session(&mut self, session: &SessionRecord) {
        self.text += "session starts\n";
        let mut hook_messages = Vec::new();
        for event in &session.events {
            if event["subtype"] == "hook_response" {
                hook_messages.push(format_hook_response(event));
            } else if let Some(step) = format_step(event) {
                self.append_sorted(&mut hook_messages);
                self.text += &step;
            }
        }
        self.append_sorted(&mut hook_messages);
    }

    /// Returns the text recorded since the last call, with paths, ids and times masked.
    pub fn take_text(&mut self) -> String {
        let text = std::mem::take(&mut self.text)
            .replace(self.sandbox.base.to_str().unwrap(), "[sandbox]")
            .replace(
                get_bin_directory().to_str().unwrap().trim_end_matches('/'),
                "[bin]",
            );
        VOLATILE_VALUES.iter().fold(text, |text, (pattern, mask)| {
            let pattern = Regex::new(&format!("(?-u){pattern}")).unwrap();
            let masked = pattern.replace_all(text.as_bytes(), mask.as_bytes());
            String::from_utf8(masked.into_owned()).unwrap()
        })
    }

    /// Sorts `messages` and moves them to the log. The hooks of one event run concurrently, so
    /// their order is arbitrary.
    fn append_sorted(&mut self, messages: &mut Vec<String>) {
        messages.sort();
        self.text.extend(messages.drain(..));
    }
}

fn format_step(event: &Value) -> Option<String> {
    if event["request"]["subtype"] == "can_use_tool" {
        return Some("user approves\n".to_owned());
    }
    if event["type"] == "user" {
        let is_error = event["message"]["content"][0]["is_error"] == true;
        return Some(if is_error { "call fails\n" } else { "" }.to_owned());
    }
    if event["type"] != "assistant" {
        return None;
    }
    let block = &event["message"]["content"][0];
    let Some(tool) = block["name"].as_str() else {
        return Some(format!("\nagent says: {}\n", block["text"].as_str()?));
    };
    let input = &block["input"];
    let subject = input["command"].as_str().or(input["file_path"].as_str())?;
    Some(format!("\nagent calls {tool}: {subject}\n"))
}

fn format_hook_response(event: &Value) -> String {
    let name = event["hook_event"].as_str().unwrap();
    let stdout = event["stdout"].as_str().unwrap_or_default().trim();
    let response = match stdout {
        "" => Value::Null,
        json => serde_json::from_str(json).unwrap(),
    };
    let decision = response["hookSpecificOutput"]["permissionDecision"].as_str();
    let mut text = String::new();
    for (pointer, label) in MESSAGE_FIELDS {
        if let Some(message) = response.pointer(pointer).and_then(Value::as_str) {
            let label = if label == "reason" {
                decision.unwrap()
            } else {
                label
            };
            text += &format_message(&format!("{name}, {label}"), message);
        }
    }
    let stderr = event["stderr"].as_str().unwrap_or_default();
    text + &format_message(&format!("{name}, stderr"), stderr)
}

fn format_message(label: &str, message: &str) -> String {
    if message.is_empty() {
        return String::new();
    }
    let mut text = format!("  {label}:\n");
    for line in message.lines() {
        writeln!(text, "{}", format!("    {line}").trim_end()).unwrap();
    }
    text
}
