//! Tests the attribution of changes to locked files, and that restoring them loses no data.
#![cfg(unix)]

mod commits;
mod coverage;
pub mod detection;
mod own_edits;
mod relink;
mod restore;
mod stashes;
mod storage;
mod suspension;
mod user_changes;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::guard::change_detection::detection::{build_call_payload, run_stop_gate};
use crate::support::{ProcessOutput, SESSION_ID, Sandbox};

fn format_violation(paths: &str) -> String {
    format!(
        "Scope breach: protected files changed during the agent's call: {paths}. Undo that with \
         `vibe-hooks scope restore`, or keep it with `vibe-hooks scope accept`."
    )
}

fn format_existing_commits(paths: &str) -> String {
    format!("Locked files changed with existing commits: {paths}.")
}

/// Delivers `event` for a Bash call of `command`, with `fields` added to the payload.
fn send_event(sandbox: &Sandbox, event: &str, command: &str, fields: Value) -> ProcessOutput {
    let mut payload = build_call_payload(
        sandbox,
        event,
        SESSION_ID,
        "call",
        json!({"command": command}),
    );
    for (key, value) in fields.as_object().unwrap() {
        payload[key] = value.clone();
    }
    sandbox.run_hook("scope-guard", &payload)
}

fn run_as_agent(sandbox: &Sandbox, session_id: &str, arguments: &[&str]) -> ProcessOutput {
    let mut command = sandbox.build_product_command("vibe-hooks");
    command
        .args(arguments)
        .env("CLAUDE_CODE_SESSION_ID", session_id);
    ProcessOutput::run_command(&mut command)
}

fn is_turn_blocked(sandbox: &Sandbox) -> bool {
    run_stop_gate(sandbox, json!({})).get_decision() == "block"
}

/// Returns the regular files below `directory` that contain `text`.
fn find_files_containing(directory: &Path, text: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory).into_iter();
    let files = entries
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files
        .map(walkdir::DirEntry::into_path)
        .filter(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text))
        .collect()
}

/// Runs `script` in a private mount namespace, with the vibe-hooks executables on PATH. Returns
/// `None` if the system does not allow such a namespace.
fn run_with_private_mounts(sandbox: &Sandbox, script: &str) -> Option<ProcessOutput> {
    let probe = sandbox
        .build_command("unshare")
        .args(["-rm", "true"])
        .status();
    if !probe.is_ok_and(|status| status.success()) {
        eprintln!("skipped: `unshare -rm` is not available");
        return None;
    }
    let mut command = sandbox.build_command("unshare");
    command.args(["-rm", "sh", "-ec", &format!("PATH=\"$0:$PATH\"; {script}")]);
    Some(ProcessOutput::run_command(
        command.arg(crate::support::get_bin_directory()),
    ))
}
