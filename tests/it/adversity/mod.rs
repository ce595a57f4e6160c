//! Tests the whole product under adverse conditions. In all of them, each failure must produce a
//! clear message, no stored data may be lost, and the agent must be able to continue.

mod corruption;
#[cfg(unix)]
mod environment;
#[cfg(target_os = "linux")]
mod limits;
mod repositories;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::transcripts::TranscriptGenerator;
use crate::support::{ProcessOutput, SESSION_ID, Sandbox};

const LOCKED_FILE: &str = "src/billing/tax.py";
const UNLOCKED_FILE: &str = "src/auth/login.py";

/// Commands that modify no user data, as space-separated arguments.
const READ_ONLY_COMMANDS: [&str; 15] = [
    "status",
    "scope show",
    "scope explain src/billing/tax.py",
    "scope restore --list",
    "phase show",
    "task list --all",
    "task next",
    "task report",
    "note list",
    "search cents",
    "sessions list",
    "usage --by task",
    "undo --history",
    "log",
    "export",
];

/// Builds the command for a vibe-hooks executable, given its name.
type CommandFactory<'a> = &'a dyn Fn(&str) -> Command;

/// Writes the project's source files and the session's transcript.
fn populate_project(sandbox: &Sandbox) {
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    sandbox.write_file(UNLOCKED_FILE, "def login(): ...\n");
    let turn =
        TranscriptGenerator::new(1).generate_turn(SESSION_ID, sandbox.root.to_str().unwrap());
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), turn);
}

/// Sends the events of one turn to every hook and returns all messages for the user. Asserts that
/// the guard decides both edits correctly and allows the shell call, and that no other hook blocks
/// the session.
#[track_caller]
fn simulate_turn(sandbox: &Sandbox, create_command: CommandFactory) -> String {
    let shell_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "make"}));
    let event_payload = |event| sandbox.build_payload(event, json!({"source": "startup"}));
    let calls: [(&str, Value, &str); 11] = [
        ("session-start", event_payload("SessionStart"), "none"),
        (
            "scope-guard",
            sandbox.build_edit_payload(LOCKED_FILE),
            "deny",
        ),
        (
            "scope-guard",
            sandbox.build_edit_payload(UNLOCKED_FILE),
            "none",
        ),
        ("scope-guard", shell_payload("PreToolUse"), "none"),
        ("review-gate", shell_payload("PreToolUse"), "none"),
        ("scope-guard", shell_payload("PostToolUse"), "none"),
        ("stop-gate", event_payload("Stop"), "none"),
        ("transcript-saver", event_payload("Stop"), "none"),
        ("token-collector", event_payload("Stop"), "none"),
        ("transcript-saver", event_payload("SessionEnd"), "none"),
        ("token-collector", event_payload("SessionEnd"), "none"),
    ];
    let mut user_messages = String::new();
    for (hook, payload, expected_decision) in calls {
        let output = ProcessOutput::run_with_stdin(&mut create_command(hook), payload.to_string());
        // At SessionEnd, Claude Code shows only the stderr of a hook that exits with code 2.
        if payload["hook_event_name"] == "SessionEnd" && output.exit_code == Some(2) {
            user_messages += &output.stderr;
            continue;
        }
        assert_eq!(
            output.get_decision(),
            expected_decision,
            "{hook} on {payload}: {output:#?}"
        );
        assert_eq!(output.stderr, "", "{hook} on {payload}");
        user_messages += &format!("{}\n", output.get_user_message());
    }
    user_messages
}

/// Runs `command_line`, and asserts that it either succeeds or exits with code 1 and a message.
#[track_caller]
fn try_run_cli(create_command: CommandFactory, command_line: &str) -> ProcessOutput {
    let output =
        ProcessOutput::run_command(create_command("vibe-hooks").args(command_line.split(' ')));
    let is_explained =
        output.exit_code == Some(1) && !(output.stderr.is_empty() && output.stdout.is_empty());
    assert!(
        output.exit_code == Some(0) || is_explained,
        "{command_line}: {output:#?}"
    );
    output
}

/// Asserts that one turn and the common commands all work without errors.
#[track_caller]
fn assert_common_operations_succeed(sandbox: &Sandbox, create_command: CommandFactory) {
    let id = try_run_cli(create_command, "task add Rounding --json").parse_json()["id"].take();
    try_run_cli(
        create_command,
        &format!("task start {}", id.as_str().unwrap()),
    )
    .expect_success();
    try_run_cli(create_command, "note add cents").expect_success();
    let user_messages = simulate_turn(sandbox, create_command);
    assert!(!user_messages.contains("cannot"), "{user_messages}");
    try_run_cli(create_command, "task done").expect_success();
    for command_line in READ_ONLY_COMMANDS {
        try_run_cli(create_command, command_line).expect_success();
    }
    let sessions = try_run_cli(create_command, "sessions list --json").parse_json();
    assert_eq!(sessions[0]["id"], SESSION_ID);
    let usage = try_run_cli(create_command, "usage --json").parse_json();
    assert!(usage["totals"]["output_tokens"].as_u64() > Some(0));
    let hits = try_run_cli(create_command, "search cents --json").parse_json();
    assert_eq!(hits[0]["kind"], "note");
}

/// Writes `file` during a simulated shell call. Returns `true` if the write is reported to the
/// model.
fn simulate_write_and_check_report(sandbox: &Sandbox, file: impl AsRef<std::path::Path>) -> bool {
    let shell_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "make"}));
    sandbox
        .run_hook("scope-guard", &shell_payload("PreToolUse"))
        .expect_success();
    sandbox.write_file(file, "changed by a script");
    let output = sandbox.run_hook("scope-guard", &shell_payload("PostToolUse"));
    output.get_model_context().contains("scope restore")
}
