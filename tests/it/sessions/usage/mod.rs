//! Tests token-collector, `usage` and `statusline`.

mod attribution;
#[cfg(target_os = "linux")]
mod client_sandbox;
mod counting;
mod gateways;
mod ledger;
mod prices;
mod projects;
mod push;
mod reports;
mod task_cost;
mod tls;

use std::fs::{self};
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::transcripts::TokenTotals;
use crate::support::{ProcessOutput, SESSION_ID, Sandbox, append_text, get_data_path};

const OPUS: &str = "claude-opus-4-6";

/// Returns a transcript line with one assistant response, timestamped now.
fn build_response(id: &str, model: &str, usage: Value) -> Value {
    json!({
        "parentUuid": null,
        "type": "assistant",
        "message": {"id": id, "model": model, "usage": usage},
        "timestamp": chrono::Utc::now(),
        "cwd": "/home/dev/shop",
    })
}

fn build_output_response(id: &str, output_tokens: u64) -> Value {
    build_response(id, OPUS, json!({"output_tokens": output_tokens}))
}

fn with_field(mut line: Value, key: &str, value: impl Into<Value>) -> Value {
    line[key] = value.into();
    line
}

fn append_lines(sandbox: &Sandbox, session: &str, lines: impl IntoIterator<Item = Value>) {
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    append_text(&sandbox.get_transcript_path(session), &text);
}

/// Copies the captured transcript set `name` to the client's transcript directory.
fn add_sample(sandbox: &Sandbox, name: &str) {
    let source_directory = get_data_path("transcripts").join(name);
    let destination_directory = sandbox.get_transcript_path(SESSION_ID).with_file_name("");
    for entry in walkdir::WalkDir::new(&source_directory) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let target = destination_directory.join(path.strip_prefix(&source_directory).unwrap());
            sandbox.write_file(target, fs::read(&path).unwrap());
        }
    }
}

fn run_stop_hook(sandbox: &Sandbox, session: &str) -> ProcessOutput {
    let payload = sandbox.build_payload("Stop", json!({"session_id": session}));
    let run = sandbox.run_hook("token-collector", &payload);
    run.expect_success();
    run
}

fn delete_transcripts(sandbox: &Sandbox) {
    fs::remove_dir_all(sandbox.get_config_directory().join("projects")).unwrap();
}

fn set_user_config(sandbox: &Sandbox, text: &str) {
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        text,
    );
}

fn get_usage_directory(sandbox: &Sandbox) -> PathBuf {
    sandbox.get_config_directory().join("vibe-hooks/usage")
}

/// Returns the output of `usage --json` with `args`. Runs in the home directory, so it works after
/// the project is deleted.
fn get_usage_report(sandbox: &Sandbox, args: &str) -> Value {
    let mut command = sandbox.build_product_command("vibe-hooks");
    command.current_dir(&sandbox.home).args(["usage", "--json"]);
    ProcessOutput::run_command(command.args(args.split_whitespace())).parse_json()
}

fn get_report_rows(sandbox: &Sandbox, args: &str) -> Vec<(String, Value)> {
    let report = get_usage_report(sandbox, args);
    let to_keyed_row = |row: &Value| (row["key"].as_str().unwrap().to_owned(), row.clone());
    report["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(to_keyed_row)
        .collect()
}

/// Formats each report row as `key=output tokens`.
fn format_output_tokens(sandbox: &Sandbox, args: &str) -> String {
    let rows = get_report_rows(sandbox, args).into_iter();
    let rows = rows.map(|(key, row)| format!("{key}={}", row["output_tokens"]));
    rows.collect::<Vec<_>>().join(" ")
}

fn parse_token_counts(counts: &Value) -> TokenTotals {
    let kinds = [
        "input",
        "output",
        "cache_creation_input",
        "cache_read_input",
    ];
    kinds.map(|kind| counts[format!("{kind}_tokens")].as_u64().unwrap())
}

fn get_totals(sandbox: &Sandbox) -> TokenTotals {
    parse_token_counts(&get_usage_report(sandbox, "")["totals"])
}
