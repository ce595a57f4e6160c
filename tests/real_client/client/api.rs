//! A mock Messages API on a free loopback port, which responds from a script and records every
//! exchange.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::support::Sandbox;

/// One response of the model.
#[derive(Clone, Debug, Default)]
pub struct ModelTurn {
    content: Vec<Value>,
    usage: Option<Value>,
    model: Option<String>,
    error_status: Option<u16>,
}

/// Returns a turn that responds with `text` and stops.
pub fn reply_text(text: &str) -> ModelTurn {
    ModelTurn {
        content: vec![json!({"type": "text", "text": text})],
        ..ModelTurn::default()
    }
}

/// Returns a turn that calls `tool` with `input`.
pub fn call_tool(tool: &str, input: Value) -> ModelTurn {
    ModelTurn {
        content: vec![json!({"type": "tool_use", "name": tool, "input": input})],
        ..ModelTurn::default()
    }
}

/// Returns a turn that calls Write. The client rejects a Write to an existing file that the model
/// has not read.
pub fn call_write(path: impl AsRef<Path>, content: &str) -> ModelTurn {
    let input = json!({"file_path": path.as_ref(), "content": content});
    call_tool("Write", input)
}

/// Returns a turn that calls Bash. `command` really runs, unless a hook denies it.
pub fn call_bash(command: &str) -> ModelTurn {
    call_tool("Bash", json!({"command": command}))
}

/// Returns a turn that starts a foreground subagent. Its prompt is `marker`, which selects its
/// scripted turns.
pub fn call_agent(marker: &str) -> ModelTurn {
    let input = json!({"description": "help", "prompt": marker, "run_in_background": false});
    call_tool("Agent", input)
}

impl ModelTurn {
    /// Returns a turn that fails with the HTTP status `status`.
    pub fn from_error_status(status: u16) -> Self {
        Self {
            error_status: Some(status),
            ..Self::default()
        }
    }

    /// Appends the content of `other`, so that one response can contain two tool calls, for
    /// example.
    pub fn with_content_of(mut self, other: Self) -> Self {
        self.content.extend(other.content);
        self
    }

    pub fn with_thinking(mut self, text: &str) -> Self {
        let block = json!({"type": "thinking", "thinking": text, "signature": "c2lnbmVk"});
        self.content.insert(0, block);
        self
    }

    /// Sets the API's `usage` object. The default is 10 input tokens and 5 output tokens.
    pub fn with_usage(mut self, with_usage: Value) -> Self {
        self.usage = Some(with_usage);
        self
    }

    /// Sets the responding model, overriding the model that the client requested.
    pub fn with_model(mut self, with_model: &str) -> Self {
        self.model = Some(with_model.to_owned());
        self
    }

    fn into_message(mut self, requested_model: &Value) -> Value {
        let mut stop_reason = "end_turn";
        for block in &mut self.content {
            if block["type"] == "tool_use" {
                block["id"] = generate_id("toolu").into();
                stop_reason = "tool_use";
            }
        }
        let default_usage = || json!({"input_tokens": 10, "output_tokens": 5});
        let mut usage = self.usage.unwrap_or_else(default_usage);
        for field in TOKEN_FIELDS {
            let count = if self.error_status.is_none() {
                usage[field].as_u64()
            } else {
                None
            };
            usage[field] = count.unwrap_or(0).into();
        }
        json!({
            "id": generate_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": self.model.map_or(requested_model.clone(), Value::from),
            "content": self.content,
            "stop_reason": stop_reason,
            "stop_sequence": null,
            "usage": usage,
        })
    }
}

const TOKEN_FIELDS: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];

/// The four token counts, keyed by their API field names, which `usage --json` also uses.
pub type TokenCounts = BTreeMap<&'static str, u64>;

/// Sums the tokens in the responses to `requests`.
pub(super) fn sum_served_tokens(requests: &[ApiExchange]) -> TokenCounts {
    let get_count =
        |request: &ApiExchange, field| request.response["usage"][field].as_u64().unwrap();
    let sum_field = |field| {
        requests
            .iter()
            .map(|request| get_count(request, field))
            .sum()
    };
    TOKEN_FIELDS.map(|field| (field, sum_field(field))).into()
}

/// The origin of an API request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestSource {
    Main,
    /// The client's internal requests, which offer no tools.
    Internal,
    Subagent(String),
}

/// The scripted turns of each request source. Once they are exhausted, the response is the text
/// `(unscripted)`.
pub struct ResponseScript(BTreeMap<RequestSource, VecDeque<ModelTurn>>);

impl ResponseScript {
    pub fn new(turns: impl IntoIterator<Item = ModelTurn>) -> Self {
        Self([(RequestSource::Main, turns.into_iter().collect())].into())
    }

    /// Adds `turns` for the conversation whose first prompt contains `marker`.
    pub fn with_subagent(
        mut self,
        marker: &str,
        turns: impl IntoIterator<Item = ModelTurn>,
    ) -> Self {
        let source = RequestSource::Subagent(marker.to_owned());
        self.0.insert(source, turns.into_iter().collect());
        self
    }

    fn take_next_turn(&mut self, body: &Value) -> (RequestSource, ModelTurn) {
        let first_prompt = extract_text(&body["messages"][0]["content"]);
        let matches_marker = |source: &&RequestSource| matches!(source, RequestSource::Subagent(marker) if first_prompt.contains(marker));
        let source = match self.0.keys().find(matches_marker) {
            _ if body["tools"][0].is_null() => RequestSource::Internal,
            Some(subagent_source) => subagent_source.clone(),
            None => RequestSource::Main,
        };
        let turn = self.0.get_mut(&source).and_then(VecDeque::pop_front);
        (source, turn.unwrap_or_else(|| reply_text("(unscripted)")))
    }
}

#[derive(Clone, Debug)]
pub struct ApiExchange {
    pub source: RequestSource,
    /// The values of the request's `authorization` and `x-api-key` headers.
    pub credentials: Vec<String>,
    pub body: Value,
    pub response: Value,
}

/// The running mock API. It stops when dropped.
pub struct MockApi {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<ApiExchange>>>,
}

impl MockApi {
    pub fn start(mut script: ResponseScript) -> Self {
        let api = Self {
            server: Arc::new(Server::http("127.0.0.1:0").unwrap()),
            requests: Arc::default(),
        };
        let server = api.server.clone();
        let requests = api.requests.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                handle_request(request, &mut script, &requests);
            }
        });
        api
    }

    pub fn get_url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Sets the environment of `command` so that it, and any client that it starts, uses this API.
    pub fn configure_command<'c>(
        &self,
        sandbox: &Sandbox,
        command: &'c mut Command,
    ) -> &'c mut Command {
        command
            .env("ANTHROPIC_BASE_URL", self.get_url())
            .env("ANTHROPIC_API_KEY", "dummy-key")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("CLAUDE_CODE_TMPDIR", &sandbox.home)
            // Any other traffic from the client is proxied to this server and gets a 404.
            .env("HTTPS_PROXY", self.get_url())
            .env("NO_PROXY", "127.0.0.1")
    }

    pub fn get_requests(&self) -> Vec<ApiExchange> {
        self.requests.lock().unwrap().clone()
    }

    pub fn get_served_tokens(&self) -> TokenCounts {
        sum_served_tokens(&self.get_requests())
    }
}

impl Drop for MockApi {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn handle_request(
    mut request: tiny_http::Request,
    script: &mut ResponseScript,
    log: &Mutex<Vec<ApiExchange>>,
) {
    let is_message = request.url().split('?').next() == Some("/v1/messages");
    let body = is_message.then(|| serde_json::from_reader::<_, Value>(request.as_reader()));
    let Some(Ok(body)) = body else {
        let _ = request.respond(Response::empty(404));
        return;
    };
    let (source, turn) = script.take_next_turn(&body);
    let error_status = turn.error_status;
    let response = turn.into_message(&body["model"]);
    let (content_type, text) = match error_status {
        Some(_) => {
            let error = json!({"type": "api_error", "message": "scripted error"});
            let text = json!({"type": "error", "error": error}).to_string();
            ("application/json", text)
        }
        None if body["stream"] == true => ("text/event-stream", format_event_stream(&response)),
        None => ("application/json", response.to_string()),
    };
    let is_credential =
        |header: &&Header| header.field.equiv("authorization") || header.field.equiv("x-api-key");
    let credentials = request
        .headers()
        .iter()
        .filter(is_credential)
        .map(|header| header.value.to_string());
    log.lock().unwrap().push(ApiExchange {
        source,
        credentials: credentials.filter(|value| !value.is_empty()).collect(),
        body,
        response,
    });
    let http_response = Response::from_data(text)
        .with_status_code(error_status.unwrap_or(200))
        .with_header(Header::from_bytes("content-type", content_type).unwrap())
        .with_header(Header::from_bytes("request-id", generate_id("req")).unwrap());
    // The send fails if the client was killed.
    let _ = request.respond(http_response);
}

/// Formats `message` as server-sent events. As in the real API, the output count is final only at
/// the end.
fn format_event_stream(message: &Value) -> String {
    let mut initial_message = message.clone();
    initial_message["content"] = json!([]);
    initial_message["stop_reason"] = Value::Null;
    initial_message["usage"]["output_tokens"] = 1.into();
    let usage = initial_message["usage"].as_object_mut().unwrap();
    usage.remove("iterations");
    let mut events = vec![json!({"type": "message_start", "message": initial_message})];
    for (index, block) in message["content"].as_array().unwrap().iter().enumerate() {
        let mut empty_block = block.clone();
        let deltas = if block["type"] == "tool_use" {
            empty_block["input"] = json!({});
            vec![json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})]
        } else {
            let fields = ["text", "thinking", "signature"].into_iter();
            let fields = fields.filter(|field| block.get(field).is_some());
            let build_delta = |field: &str| {
                empty_block[field] = "".into();
                json!({"type": format!("{field}_delta"), field: block[field]})
            };
            fields.map(build_delta).collect()
        };
        events.push(
            json!({"type": "content_block_start", "index": index, "content_block": empty_block}),
        );
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": stop, "usage": message["usage"]}));
    events.push(json!({"type": "message_stop"}));
    let format_frame = |event: &Value| {
        format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        )
    };
    events.iter().map(format_frame).collect()
}

/// Returns the text of messages or content blocks, including tool results.
pub(super) fn extract_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(items) => items
            .iter()
            .map(extract_text)
            .collect::<Vec<_>>()
            .join("\n"),
        Value::Object(_) => extract_text(content.get("text").unwrap_or(&content["content"])),
        _ => String::new(),
    }
}

fn generate_id(prefix: &str) -> String {
    format!("{prefix}_{:024x}", fastrand::u128(..1 << 96))
}
