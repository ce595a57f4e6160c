//! Tests secrets that are recognized from their origin or from a previous occurrence, and the files
//! and titles of saved sessions.

mod files;
mod known_values;
mod origins;
mod purging;
mod records;

use chrono::Utc;
use serde_json::{Value, json};

use crate::support::{PHASE, SESSION_ID, Sandbox, append_text};

const OTHER_SESSION: &str = "99999999-2222-4333-8444-555555555555";
/// A password that no rule recognizes without its context.
const PASSWORD: &str = "Quiet-marmot-52";

fn create_project() -> Sandbox {
    Sandbox::create_project(PHASE)
}

fn build_record(kind: &str, content: Value) -> String {
    let record = json!({
        "type": kind,
        "uuid": format!("{:032x}", fastrand::u128(..)),
        "sessionId": SESSION_ID,
        "timestamp": Utc::now(),
        "message": {"role": kind, "content": content},
    });
    format!("{record}\n")
}

fn build_prompt(text: &str) -> String {
    build_record("user", json!(text))
}

fn build_assistant_record(text: &str) -> String {
    build_record("assistant", json!([{"type": "text", "text": text}]))
}

/// Returns the records of a tool call and of its result.
fn build_tool_call_records(tool: &str, input: Value, output: &str) -> [String; 2] {
    let id = format!("toolu_{}", fastrand::u64(..));
    let call = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
    let result = json!([{"type": "tool_result", "tool_use_id": id, "content": output}]);
    [
        build_record("assistant", call),
        build_record("user", result),
    ]
}

fn build_bash_records(command: &str, output: &str) -> String {
    build_tool_call_records("Bash", json!({"command": command}), output).concat()
}

/// Appends `records` to the transcript of `session` and ends the turn.
#[track_caller]
fn save_turn(sandbox: &Sandbox, session: &str, records: &str) {
    append_text(&sandbox.get_transcript_path(session), records);
    let payload = sandbox.build_payload("Stop", json!({"session_id": session}));
    assert_eq!(
        sandbox
            .run_hook("transcript-saver", &payload)
            .expect_success(),
        ""
    );
}

#[track_caller]
fn export_session(sandbox: &Sandbox, session: &str) -> String {
    sandbox
        .run_cli(["sessions", "export", session])
        .expect_success()
        .to_owned()
}

/// Returns the content of every object in the sessions repository, reachable or not.
fn read_objects(sandbox: &Sandbox) -> String {
    let git_directory = "--git-dir=.git/vibe-hooks/sessions.git";
    sandbox.run_git([git_directory, "cat-file", "--batch-all-objects", "--batch"])
}

/// Asserts that `value` is in no saved session and in no file that vibe-hooks writes.
#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, value: &str) {
    assert!(!read_objects(sandbox).contains(value), "in a saved session");
    let directories = [
        sandbox.resolve_path(".git/vibe-hooks"),
        sandbox.resolve_path(".vibe-hooks"),
        sandbox.get_config_directory().join("vibe-hooks"),
    ];
    for (path, content) in sandbox.snapshot_files() {
        let is_managed = directories
            .iter()
            .any(|directory| path.starts_with(directory));
        let has_value = String::from_utf8_lossy(&content).contains(value);
        assert!(!(is_managed && has_value), "in {}", path.display());
    }
}
