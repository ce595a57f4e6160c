//! A minimal MCP client for `vibe-hooks mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct McpClient {
    pub server: Child,
    pub responses: BufReader<ChildStdout>,
}

impl McpClient {
    /// Starts the server from the `vibe-hooks` command `cli` and performs the initialization
    /// handshake.
    pub fn start(cli: &mut Command) -> Self {
        let mut server = cli
            .arg("mcp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let responses = BufReader::new(server.stdout.take().unwrap());
        let mut mcp = Self { server, responses };
        let client_info = json!({"name": "test", "version": "1"});
        mcp.send_request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info}),
        );
        mcp.send_message(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    pub fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.send_message(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.responses.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    /// Calls `tool` and returns the text of its result, or of its error.
    pub fn try_call_tool(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.send_request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }

    #[track_caller]
    pub fn call_tool(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.try_call_tool(tool, arguments).unwrap()).unwrap()
    }

    fn send_message(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
