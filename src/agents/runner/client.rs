//! Runs Claude Code as the agent: sends the prompt, answers permission requests and reads the
//! result.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Agent, AgentInvocation, AgentOutput, RUN_VARIABLE};
use crate::claude::headless::{self, ClientMessage, HeadlessLaunch};
use crate::guard::checks;
use crate::util::process::ProcessGroup;
use crate::util::text;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The maximum length of one message, and of the client's stderr, in the log.
const MAX_LOG_ENTRY_LENGTH: usize = 8000;

pub(super) struct ClientAgent {
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
}

/// The messages that the client sent during one invocation.
struct Conversation {
    result: Option<headless::SessionResult>,
    log: String,
    /// The part of the timeout that is left for the client to exit.
    remaining_time: Duration,
    /// Keeps the client's pipes open until it has exited.
    _channels: (Option<Sender<String>>, Receiver<ClientMessage>),
}

impl ClientAgent {
    pub(crate) fn execute_invocation(
        &self,
        agent: &Agent,
        invocation: &AgentInvocation,
    ) -> Result<AgentOutput> {
        let cancellation = invocation.cancellation;
        let mut stderr = tempfile::tempfile()?;
        let mut command = self.build_launch_options(agent, invocation).build_command();
        command
            .args(&self.arguments)
            .current_dir(invocation.directory);
        command.env(RUN_VARIABLE, invocation.run_id);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?);
        let mut group = ProcessGroup::spawn(&mut command, Some(cancellation))?;
        let mut conversation = run_conversation(&mut group.child, invocation, agent.timeout);
        let status =
            group.wait_with_timeout(conversation.remaining_time, cancellation.should_stop)?;
        drop(group);

        let mut stderr_bytes = Vec::new();
        stderr.rewind()?;
        stderr
            .take(MAX_LOG_ENTRY_LENGTH as u64)
            .read_to_end(&mut stderr_bytes)?;
        let stderr_text = checks::normalize_output(&String::from_utf8_lossy(&stderr_bytes));
        let failure = match (status, &conversation.result) {
            (_, Some(result)) => result.failure.clone(),
            (None, None) => Some(agent.describe_interruption(cancellation)),
            (Some(status), None) => Some(format!(
                "the agent ended with {status}: {}",
                stderr_text.trim()
            )),
        };
        let result = conversation.result.unwrap_or_default();
        for call in &result.denied_calls {
            append_log_entry(&mut conversation.log, &format!("not permitted: {call}"));
        }
        Ok(AgentOutput {
            failure,
            final_message: result.final_message,
            log: conversation.log + &stderr_text,
            turn_count: result.turn_count,
            denied_calls: result.denied_calls,
        })
    }

    fn build_launch_options<'a>(
        &'a self,
        agent: &Agent,
        invocation: &AgentInvocation<'a>,
    ) -> HeadlessLaunch<'a> {
        HeadlessLaunch {
            executable: &self.executable,
            session: invocation.session,
            is_resume: invocation.should_resume,
            approval: agent.approval,
            max_turns: agent.max_turns,
            model: self.model.as_deref(),
            base_url: self.base_url.as_deref(),
            api_key: self.api_key.as_deref(),
        }
    }
}

/// Sends the prompt to `child` and handles its messages until it closes stdout, `timeout` expires
/// or the invocation is canceled.
fn run_conversation(
    child: &mut Child,
    invocation: &AgentInvocation,
    mut timeout: Duration,
) -> Conversation {
    let (input, output) = connect_channels(child);
    let _ = input.send(headless::format_prompt(invocation.prompt));
    let mut input = Some(input);
    let mut result = None;
    let mut log = String::new();
    let start = Instant::now();
    while start.elapsed() < timeout && !(invocation.cancellation.should_stop)() {
        match output.recv_timeout(POLL_INTERVAL) {
            Ok(ClientMessage::Text(content)) => append_log_entry(&mut log, &content),
            Ok(ClientMessage::ToolUse(call)) => {
                invocation.listener.on_tool_call(&call);
                append_log_entry(&mut log, &format!("> {call}"));
            }
            Ok(ClientMessage::PermissionRequest(request)) => {
                let request_time = Instant::now();
                let is_permitted = invocation.listener.request_permission(&request);
                // Time spent waiting for the user does not count toward the timeout.
                timeout = timeout.saturating_add(request_time.elapsed());
                if let Some(input) = &input {
                    let _ = input.send(request.format_response(is_permitted));
                }
            }
            Ok(ClientMessage::Result(final_result)) => {
                result = Some(final_result);
                // The client exits when its stdin is closed.
                input = None;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Conversation {
        result,
        log,
        remaining_time: timeout.saturating_sub(start.elapsed()),
        _channels: (input, output),
    }
}

fn append_log_entry(log: &mut String, entry: &str) {
    log.push_str(&text::truncate_with_ellipsis(entry, MAX_LOG_ENTRY_LENGTH));
    log.push('\n');
}

/// Returns channels for the stdin and stdout of `child`, so that a hung child never blocks the
/// caller. Dropping the sender closes stdin.
fn connect_channels(child: &mut Child) -> (Sender<String>, Receiver<ClientMessage>) {
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut stdin, stdout) = pipes.expect("stdin and stdout are piped");
    let (input, lines) = mpsc::channel::<String>();
    thread::spawn(move || lines.iter().try_for_each(|line| writeln!(stdin, "{line}")));
    let (sender, output) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
        let mut messages = lines.flat_map(|line| headless::parse_messages(&line));
        messages.all(|message| sender.send(message).is_ok())
    });
    (input, output)
}
