//! Tests the decision log and the `log` and `replay` commands.

use std::{fs, thread};

use serde_json::{Value, json};
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::guard::hook_log;
use vibe_hooks::project::Project;

use crate::support::{self, PHASE, ProcessOutput, Sandbox};

const LOG_FILE: &str = ".git/vibe-hooks/state/decisions.jsonl";

fn list_log_entries(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_value(sandbox.run_cli(["log", "--json"]).parse_json()).unwrap()
}

fn assert_denied(sandbox: &Sandbox, payload: &Value) {
    assert_eq!(
        sandbox.run_hook("scope-guard", payload).get_decision(),
        "deny"
    );
}

#[test]
fn logs_denial_once_and_replays_it_against_current_rules() {
    let sandbox = Sandbox::create_project(PHASE);
    assert_eq!(
        sandbox.run_cli(["log"]).expect_success(),
        "No decisions are logged.\n"
    );
    sandbox
        .run_hook("scope-guard", &sandbox.build_edit_payload("free.rs"))
        .expect_success();
    assert_denied(&sandbox, &sandbox.build_edit_payload("src/billing/a.rs"));
    assert_denied(&sandbox, &sandbox.build_edit_payload("src/billing/a.rs"));
    let entries = list_log_entries(&sandbox);
    assert_eq!(entries.len(), 1);
    assert_eq!(entries[0]["subject"], "Edit src/billing/a.rs");

    let id = entries[0]["id"].as_str().unwrap();
    assert!(sandbox.run_cli(["log"]).expect_success().contains(id));
    assert!(
        sandbox
            .run_cli(["log", id])
            .expect_success()
            .contains("scope-guard refused")
    );
    assert!(
        sandbox
            .run_cli(["replay", &id[..4]])
            .expect_success()
            .contains("scope-guard would refuse")
    );
    sandbox.write_file("CURRENT_PHASE.md", "## Now: free\n");
    assert!(
        sandbox
            .run_cli(["replay", id])
            .expect_success()
            .contains("scope-guard would say nothing")
    );
}

#[test]
fn replays_payload_from_file_or_stdin_with_explanation() {
    let sandbox = Sandbox::create_project(PHASE);
    let payload = sandbox.build_edit_payload("config/prod.yml");
    sandbox.write_file("p.json", format!("\u{feff}{payload:#}\r\n"));
    let results = sandbox.run_cli(["replay", "p.json", "--json"]).parse_json();
    assert_eq!(results[0]["outcome"], "refused");
    let stdin_output = ProcessOutput::run_with_stdin(
        sandbox
            .build_product_command("vibe-hooks")
            .args(["replay", "-"]),
        payload.to_string(),
    );
    assert!(
        stdin_output
            .expect_success()
            .contains("why: this call is not a shell command"),
        "{stdin_output:?}"
    );
    assert!(list_log_entries(&sandbox).is_empty());
    assert!(
        sandbox
            .run_cli(["replay", "nothing"])
            .expect_failure()
            .contains("neither a file nor")
    );
    assert!(
        sandbox
            .run_cli(["replay", "CURRENT_PHASE.md"])
            .expect_failure()
            .contains("cannot read the payload")
    );
}

#[test]
fn omits_secrets_and_denied_content_from_log() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "redact.patterns = ['ACME-\\d+']");
    let token = format!("ghp_{}", "aB3".repeat(12));
    let path = sandbox.resolve_path(format!("src/billing/{token}/ACME-77/fromtheshell"));
    let input = json!({"file_path": path, "content": "unrecognisable ".repeat(100_000)});
    let payload = sandbox
        .build_tool_payload("PreToolUse", "Write", input)
        .to_string();
    let output = ProcessOutput::run_with_stdin(
        sandbox
            .build_product_command("scope-guard")
            .env("MY_SECRET", "fromtheshell"),
        payload,
    );
    assert_eq!(output.get_decision(), "deny");
    let stored = sandbox.read_file(LOG_FILE);
    assert!(
        stored.contains("src/billing/") && stored.len() < 4000,
        "{stored}"
    );
    for secret in [&token, "ACME-77", "fromtheshell", "unrecognisable"] {
        assert!(!stored.contains(secret), "{stored}");
    }
}

#[test]
fn logs_only_outcome_when_redact_pattern_is_invalid() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "redact.patterns = ['ACME-(']");
    assert_denied(&sandbox, &sandbox.build_edit_payload("src/billing/ACME-77"));
    assert_eq!(list_log_entries(&sandbox)[0]["outcome"], "refused");
    assert!(!sandbox.read_file(LOG_FILE).contains("ACME"));
}

#[test]
fn retains_concurrent_writes_and_bounds_log_size() {
    let sandbox = Sandbox::create_project(PHASE);
    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    let write_concurrently = |round: usize| {
        thread::scope(|scope| {
            for writer in 0..8 {
                let project = &project;
                scope.spawn(move || {
                    for number in 0..50 {
                        let message = format!("{round} {writer} {number} {}", "w ".repeat(1900));
                        hook_log::log_command(project, "pause", &message, None).unwrap();
                    }
                });
            }
        });
        hook_log::read_entries(&project).unwrap()
    };
    assert_eq!(write_concurrently(1).len(), 400);
    let entries = write_concurrently(2);
    assert!(entries.len() < 560 && entries.last().unwrap().message.starts_with('2'));
}

#[test]
fn skips_corrupt_lines_and_rejects_newer_format() {
    let sandbox = Sandbox::create_project(PHASE);
    let stored = fs::read_to_string(support::get_data_path("formats/decisions-v1.jsonl")).unwrap();
    sandbox.write_file(LOG_FILE, format!("{{\"version\":1,\"id\n{stored}"));
    assert_eq!(list_log_entries(&sandbox)[0]["outcome"], "refused");
    assert!(
        sandbox
            .run_cli(["replay", "5f0c2a9e"])
            .expect_success()
            .contains("scope-guard")
    );
    sandbox.write_file(LOG_FILE, "{\"version\":2}\n");
    assert!(
        sandbox
            .run_cli(["log"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
}
