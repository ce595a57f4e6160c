//! The record of a finished client: the model's input, the hooks' output and the tokens served.

use std::path::PathBuf;

use serde_json::Value;

use super::api::{self, ApiExchange, RequestSource, TokenCounts, extract_text};

#[derive(Debug)]
pub struct SessionRecord {
    pub exit_code: Option<i32>,
    pub stderr: String,
    /// The client's stream-json output.
    pub events: Vec<Value>,
    pub requests: Vec<ApiExchange>,
    pub(super) config_directory: PathBuf,
}

/// The result that the model received for one tool call.
#[derive(Debug)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl SessionRecord {
    /// Returns the session id. After `/clear`, this is the latest id.
    #[track_caller]
    pub fn get_id(&self) -> &str {
        let mut events = self.events.iter().rev();
        events
            .find_map(|event| event["session_id"].as_str())
            .unwrap()
    }

    /// Returns the path of the transcript that Claude Code wrote.
    #[track_caller]
    pub fn find_transcript(&self) -> PathBuf {
        let name = format!("{}.jsonl", self.get_id());
        let directories = self.config_directory.join("projects").read_dir().unwrap();
        let mut files = directories.map(|directory| directory.unwrap().path().join(&name));
        files.find(|file| file.exists()).unwrap()
    }

    /// Returns the number of API requests that the main agent made.
    pub fn count_turns(&self) -> usize {
        self.filter_requests(&RequestSource::Main).count()
    }

    /// Returns the text of every message in the main agent's last request.
    pub fn get_request_text(&self) -> String {
        extract_text(self.get_last_messages(&RequestSource::Main))
    }

    pub fn get_subagent_request_text(&self, marker: &str) -> String {
        extract_text(self.get_last_messages(&RequestSource::Subagent(marker.to_owned())))
    }

    /// Returns the tool results in the main agent's last request.
    pub fn get_tool_results(&self) -> Vec<ToolResult> {
        extract_tool_results(self.get_last_messages(&RequestSource::Main))
    }

    pub fn get_subagent_tool_results(&self, marker: &str) -> Vec<ToolResult> {
        extract_tool_results(self.get_last_messages(&RequestSource::Subagent(marker.to_owned())))
    }

    /// Returns one event for each hook that ran, with `hook_event`, `stdout`, `stderr` and
    /// `exit_code`.
    pub fn get_hook_events(&self) -> Vec<&Value> {
        let events = self.events.iter();
        events
            .filter(|event| event["subtype"] == "hook_response")
            .collect()
    }

    /// Returns the messages that hooks displayed to the user, one per line.
    pub fn get_user_messages(&self) -> String {
        let extract_message = |event: &Value| {
            let response: Value = serde_json::from_str(event["stdout"].as_str()?).ok()?;
            Some(format!("{}\n", response["systemMessage"].as_str()?))
        };
        self.get_hook_events()
            .into_iter()
            .filter_map(extract_message)
            .collect()
    }

    /// Returns the tokens that the API served, summed over all request sources.
    pub fn get_served_tokens(&self) -> TokenCounts {
        api::sum_served_tokens(&self.requests)
    }

    pub fn filter_requests(&self, source: &RequestSource) -> impl Iterator<Item = &ApiExchange> {
        self.requests
            .iter()
            .filter(move |request| request.source == *source)
    }

    #[track_caller]
    fn get_last_messages(&self, source: &RequestSource) -> &Value {
        match self
            .requests
            .iter()
            .rfind(|request| request.source == *source)
        {
            Some(request) => &request.body["messages"],
            None => panic!("no request in {source:?}; stderr: {}", self.stderr),
        }
    }
}

fn extract_tool_results(messages: &Value) -> Vec<ToolResult> {
    let messages = messages.as_array().unwrap().iter();
    let blocks = messages
        .filter_map(|message| message["content"].as_array())
        .flatten();
    blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|block| ToolResult {
            text: extract_text(block),
            is_error: block["is_error"] == true,
        })
        .collect()
}
