//! Tests project identity: rules, trust and sessions belong to a repository and apply to no other
//! project.

mod branches;
mod hand_off;
mod labels;
mod remotes;
mod sessions;
mod subprojects;
mod trust;
mod upgrade;
#[cfg(unix)]
mod users;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, append_text};

const OTHER_SESSION: &str = "99999999-2222-4333-8444-555555555555";
const CONFIG_FILE: &str = ".vibe-hooks/config.toml";
const CHECK_CONFIG: &str = "checks.commands = ['true']\n";

/// Creates a project with a check, committed and pushed to the bare repository `origin.git`.
fn create_published_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    sandbox.commit_all("Start");
    sandbox.run_git(["clone", "-q", "--bare", ".", "../origin.git"]);
    sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
    sandbox
}

/// Clones `source` to `name`. Both are relative to the sandbox's base directory.
fn clone_repository(sandbox: &Sandbox, source: &str, name: &str) -> PathBuf {
    sandbox.run_git(["-C", "..", "clone", "-q", source, name]);
    sandbox.base.join(name)
}

/// Renames the sandbox's project directory to `name`.
fn rename_project(sandbox: &mut Sandbox, name: &str) {
    let destination = sandbox.base.join(name);
    fs::rename(&sandbox.root, &destination).unwrap();
    sandbox.root = destination;
}

/// Deletes the sandbox's project directory and the client's transcripts, and continues in `next`.
fn delete_project(sandbox: &mut Sandbox, next: &Path) {
    fs::remove_dir_all(&sandbox.root).unwrap();
    let _ = fs::remove_dir_all(sandbox.get_config_directory().join("projects"));
    fs::create_dir_all(next).unwrap();
    sandbox.root = next.to_owned();
}

fn format_turn(prompt: &str) -> String {
    let uuid = format!("{:032x}", fastrand::u128(..));
    let message = json!({"role": "user", "content": prompt});
    let timestamp = chrono::Utc::now();
    let line = json!({"type": "user", "uuid": uuid, "timestamp": timestamp, "message": message});
    format!("{line}\n")
}

/// Ends a turn in `current` of a session that started in `start`, and returns the turn's text.
#[track_caller]
fn save_turn_between(
    sandbox: &Sandbox,
    start: &Path,
    current: &Path,
    session: &str,
    prompt: &str,
) -> String {
    let text = format_turn(prompt);
    append_text(&sandbox.get_transcript_path(session), &text);
    let payload = sandbox.build_payload("Stop", json!({"session_id": session, "cwd": current}));
    let mut saver = sandbox.build_product_command("transcript-saver");
    saver.env("CLAUDE_PROJECT_DIR", start);
    assert_eq!(
        ProcessOutput::run_with_stdin(&mut saver, payload.to_string()).expect_success(),
        ""
    );
    text
}

#[track_caller]
fn save_turn(sandbox: &Sandbox, directory: &Path, session: &str, prompt: &str) -> String {
    save_turn_between(sandbox, directory, directory, session, prompt)
}

/// Returns the sorted ids of the sessions that the project in `directory` lists.
#[track_caller]
fn list_sessions(sandbox: &Sandbox, directory: &Path) -> Vec<String> {
    let listing = sandbox
        .run_cli_in(directory, &["sessions", "list", "--json"])
        .parse_json();
    let rows = listing.as_array().unwrap().iter();
    let mut ids = Vec::from_iter(rows.map(|row| row["id"].as_str().unwrap().to_owned()));
    ids.sort();
    ids
}

/// Returns `true` if every request of the project in `directory` is trusted. It must have one.
#[track_caller]
fn is_trusted(sandbox: &Sandbox, directory: &Path) -> bool {
    let listing = sandbox
        .run_cli_in(directory, &["trust", "--list", "--json"])
        .parse_json();
    let rows = listing.as_array().unwrap();
    assert!(!rows.is_empty());
    rows.iter().all(|row| row["trusted"] == true)
}

fn start_session(sandbox: &Sandbox, directory: &Path) -> ProcessOutput {
    let payload = sandbox.build_payload(
        "SessionStart",
        json!({"source": "startup", "cwd": directory}),
    );
    sandbox.run_hook("session-start", &payload)
}

fn list_projects(sandbox: &Sandbox) -> Value {
    sandbox.run_cli(["projects", "list", "--json"]).parse_json()
}
