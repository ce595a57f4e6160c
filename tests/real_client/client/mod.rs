//! Drives the pinned Claude Code, headless, against a scripted API on loopback.
//!
//! ```ignore
//! sandbox.run_cli(["install"]).expect_success();
//! let turns = [call_write(sandbox.resolve_path("a.txt"), "x"), reply_text("done")];
//! let session = ClientBuilder::new(&sandbox, turns).run_prompts(["write it"]);
//! assert!(!session.get_tool_results()[0].is_error);
//! ```

// Each test module uses only a subset of these items.
#![allow(dead_code, unused_imports)]

mod api;
mod pinned;
mod session;

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use api::{
    ApiExchange, MockApi, ModelTurn, RequestSource, ResponseScript, TokenCounts, call_agent,
    call_bash, call_tool, call_write, reply_text,
};
pub use pinned::get_client_path;
pub use session::{SessionRecord, ToolResult};

use crate::support::{Sandbox, get_bin_directory};

/// Configures one Claude Code process. Edits and shell commands need no approval unless
/// [`ClientBuilder::with_permissions`] changes that, so every denial comes from a hook.
pub struct ClientBuilder<'a> {
    sandbox: &'a Sandbox,
    script: ResponseScript,
    directory: PathBuf,
    permissions: Vec<String>,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    timeout: Duration,
}

impl<'a> ClientBuilder<'a> {
    /// Configures a client in the sandbox's project whose model responds with `turns`, in order.
    pub fn new(sandbox: &'a Sandbox, turns: impl IntoIterator<Item = ModelTurn>) -> Self {
        let client = Self {
            sandbox,
            script: ResponseScript::new(turns),
            directory: sandbox.root.clone(),
            permissions: Vec::new(),
            args: Vec::new(),
            env: Vec::new(),
            timeout: Duration::from_secs(180),
        };
        client.with_permissions("acceptEdits", &["Bash", "Monitor", "Agent"])
    }

    /// Scripts `turns` for the subagent whose prompt contains `marker`.
    pub fn with_subagent(
        mut self,
        marker: &str,
        turns: impl IntoIterator<Item = ModelTurn>,
    ) -> Self {
        self.script = self.script.with_subagent(marker, turns);
        self
    }

    /// Sets the working directory to `directory`, which is relative to the project.
    pub fn with_directory(mut self, directory: impl AsRef<Path>) -> Self {
        self.directory = self.sandbox.resolve_path(directory);
        self
    }

    /// Sets the permission `mode` and the `allowed_tools`, which need no approval.
    pub fn with_permissions(mut self, mode: &str, allowed_tools: &[&str]) -> Self {
        self.permissions = vec![format!("--permission-mode={mode}")];
        let flags = allowed_tools
            .iter()
            .map(|tool| format!("--allowedTools={tool}"));
        self.permissions.extend(flags);
        self
    }

    pub fn with_args(mut self, with_args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(with_args.into_iter().map(Into::into));
        self
    }

    pub fn with_env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Adds the vibe-hooks executables to PATH, for the agent's shell and for project-scope hooks.
    pub fn with_executables_on_path(self) -> Self {
        let inherited_path = std::env::var_os("PATH").unwrap_or_default();
        let directories =
            std::iter::once(get_bin_directory()).chain(std::env::split_paths(&inherited_path));
        self.with_env("PATH", std::env::join_paths(directories).unwrap())
    }

    /// Approves every permission prompt on the user's behalf. A headless client otherwise denies
    /// them.
    pub fn approve_permission_prompts(self) -> Self {
        self.with_args(["--permission-prompt-tool=stdio"])
    }

    pub fn resume_session(self, session_id: &str) -> Self {
        self.with_args(["--resume", session_id])
    }

    pub fn fork_session(self, session_id: &str) -> Self {
        self.resume_session(session_id)
            .with_args(["--fork-session"])
    }

    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sends each of `prompts` after the previous result arrives, then waits for the client to
    /// exit. Slash commands work; `/compact` consumes one scripted turn.
    #[track_caller]
    pub fn run_prompts(self, prompts: impl IntoIterator<Item: AsRef<str>>) -> SessionRecord {
        let mut process = self.start_process();
        for prompt in prompts {
            process.send_prompt(prompt.as_ref());
        }
        process.wait_for_exit()
    }

    /// Starts the client, for a test that acts between prompts.
    pub fn start_process(self) -> ClientProcess {
        let api = MockApi::start(self.script);
        let stderr = tempfile::tempfile().unwrap();
        let mut command = self.sandbox.build_command(get_client_path());
        let mut child = api
            .configure_command(self.sandbox, &mut command)
            .current_dir(&self.directory)
            .args(["-p", "--verbose", "--include-hook-events"])
            .args(["--input-format=stream-json", "--output-format=stream-json"])
            .args(self.permissions)
            .args(self.args)
            .envs(self.env)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone().unwrap())
            .spawn()
            .unwrap();
        let (sender, output) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        thread::spawn(move || {
            let mut lines = lines.map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        ClientProcess {
            api,
            child,
            output,
            stderr,
            events: Vec::new(),
            deadline: Instant::now() + self.timeout,
            config_directory: self.sandbox.get_config_directory(),
        }
    }
}

/// A running client that waits for prompts. Dropping this value kills the process.
pub struct ClientProcess {
    api: MockApi,
    child: Child,
    output: Receiver<String>,
    stderr: std::fs::File,
    events: Vec<Value>,
    deadline: Instant,
    config_directory: PathBuf,
}

impl ClientProcess {
    /// Sends a prompt and waits for its result.
    #[track_caller]
    pub fn send_prompt(&mut self, text: &str) {
        let message = json!({"type": "user", "message": {"role": "user", "content": text}});
        self.send_message(&message);
        while let Some(event) = self
            .receive_event()
            .filter(|event| event["type"] != "result")
        {
            if event["request"]["subtype"] == "can_use_tool" {
                let approval = json!({"type": "control_response", "response": {
                    "subtype": "success",
                    "request_id": event["request_id"],
                    "response": {"behavior": "allow", "updatedInput": event["request"]["input"]},
                }});
                self.send_message(&approval);
            }
        }
    }

    fn send_message(&self, message: &Value) {
        // If the client has exited, its exit code and stderr give the reason.
        let _ = writeln!(self.child.stdin.as_ref().unwrap(), "{message}");
    }

    /// Sends a prompt, interrupts its turn as Esc does once `wait_until_ready` returns, and waits for the
    /// turn's result.
    #[track_caller]
    pub fn prompt_and_interrupt(&mut self, text: &str, wait_until_ready: impl FnOnce()) {
        let prompt = json!({"type": "user", "message": {"role": "user", "content": text}});
        let request = json!({"subtype": "interrupt"});
        let interrupt = json!({"type": "control_request", "request_id": "1", "request": request});
        let mut stdin = self.child.stdin.as_ref().unwrap();
        writeln!(stdin, "{prompt}").unwrap();
        wait_until_ready();
        writeln!(stdin, "{interrupt}").unwrap();
        while self
            .receive_event()
            .is_some_and(|event| event["type"] != "result")
        {}
    }

    /// Closes the client's input and waits for it to exit.
    #[track_caller]
    pub fn wait_for_exit(mut self) -> SessionRecord {
        drop(self.child.stdin.take());
        while self.receive_event().is_some() {}
        let exit_code = self.child.wait().unwrap().code();
        let mut stderr = String::new();
        self.stderr.rewind().unwrap();
        self.stderr.read_to_string(&mut stderr).unwrap();
        let requests = self.api.get_requests();
        assert!(
            !self.events.is_empty() || exit_code.is_none(),
            "the client did not start: {stderr}"
        );
        SessionRecord {
            exit_code,
            stderr,
            events: std::mem::take(&mut self.events),
            requests,
            config_directory: self.config_directory.clone(),
        }
    }

    /// Ends the client with SIGTERM, on which it stops its background tasks instead of waiting.
    #[cfg(unix)]
    pub fn terminate(self) -> SessionRecord {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        self.wait_for_exit()
    }

    /// Ends the client as `kill -9` does, so that no SessionEnd hook runs.
    pub fn kill(mut self) -> SessionRecord {
        self.child.kill().unwrap();
        self.wait_for_exit()
    }

    #[track_caller]
    fn receive_event(&mut self) -> Option<&Value> {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        let line = match self.output.recv_timeout(timeout) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {
                panic!("the client ran out of time after {:#?}", self.events.last())
            }
        };
        let event = serde_json::from_str(&line);
        self.events.push(event.unwrap_or(Value::String(line)));
        self.events.last()
    }
}

impl Drop for ClientProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
