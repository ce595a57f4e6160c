//! Tests transcript-saver and `vibe-hooks sessions`.

mod branch;
mod crashes;
mod reading;
mod repair;
mod saving;
mod syncing;

use std::fs::{self};
use std::io::Write;
use std::path::{Path, PathBuf};

use chrono::Utc;
use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, append_text};

const OTHER_SESSION: &str = "99999999-2222-4333-8444-555555555555";

fn create_project() -> Sandbox {
    Sandbox::create_project(PHASE)
}

/// Returns a token that the built-in redaction rules match.
fn create_token() -> String {
    ["gh", "p_", &"a1B2c3".repeat(6)].concat()
}

fn build_record(kind: &str, content: Value) -> String {
    let uuid = format!("{:032x}", fastrand::u128(..));
    let message = json!({"role": kind, "content": content});
    let line = json!({"type": kind, "uuid": uuid, "timestamp": Utc::now(), "gitBranch": "main", "message": message});
    format!("{line}\n")
}

/// Returns a prompt, its response, and a record without an id of the kind that the client repeats.
fn build_turn(prompt: &str) -> String {
    let response = json!([{"type": "text", "text": format!("Done: {prompt}")}]);
    build_record("user", json!(prompt))
        + &build_record("assistant", response)
        + "{\"type\":\"mode\"}\n"
}

fn build_tool_use(tool: &str, input: Value) -> String {
    build_record(
        "assistant",
        json!([{"type": "tool_use", "id": "t1", "name": tool, "input": input}]),
    )
}

fn build_tool_result(output: &str) -> String {
    build_record(
        "user",
        json!([{"type": "tool_result", "tool_use_id": "t1", "content": output}]),
    )
}

fn run_saver(sandbox: &Sandbox, event: &str, session: &str) -> ProcessOutput {
    let payload = sandbox.build_payload(event, json!({"session_id": session}));
    sandbox.run_hook("transcript-saver", &payload)
}

/// Appends `text` to the session's transcript and ends the turn.
#[track_caller]
fn save_turn(sandbox: &Sandbox, session: &str, text: &str) {
    append_text(&sandbox.get_transcript_path(session), text);
    assert_eq!(run_saver(sandbox, "Stop", session).expect_success(), "");
}

fn run_sessions_command(sandbox: &Sandbox, args: &[&str]) -> ProcessOutput {
    sandbox.run_cli(["sessions"].iter().chain(args))
}

#[track_caller]
fn export_session(sandbox: &Sandbox, session: &str) -> String {
    run_sessions_command(sandbox, &["export", session])
        .expect_success()
        .to_owned()
}

fn get_repository_path(sandbox: &Sandbox) -> PathBuf {
    sandbox.resolve_path(".git/vibe-hooks/sessions.git")
}

#[track_caller]
fn run_git_in(sandbox: &Sandbox, git_dir: &Path, args: &[&str]) -> String {
    sandbox.run_git(["--git-dir", git_dir.to_str().unwrap()].iter().chain(args))
}

/// Returns the content of every object in the sessions repository, reachable or not.
fn read_objects(sandbox: &Sandbox) -> String {
    let args = ["cat-file", "--batch-all-objects", "--batch"];
    run_git_in(sandbox, &get_repository_path(sandbox), &args)
}

/// Waits for any background packing process that a hook started.
fn wait_for_packing(sandbox: &Sandbox) {
    if let Ok(lock) =
        std::fs::File::open(sandbox.resolve_path(".git/vibe-hooks/sessions/upkeep.lock"))
    {
        lock.lock().unwrap();
    }
}

#[track_caller]
fn assert_fsck_passes(sandbox: &Sandbox) {
    wait_for_packing(sandbox);
    let mut fsck = sandbox.build_command("git");
    fsck.arg("--git-dir").arg(get_repository_path(sandbox));
    let run = ProcessOutput::run_command(fsck.args(["fsck", "--strict", "--no-dangling"]));
    assert_eq!((run.expect_success(), run.stderr.as_str()), ("", ""));
}
