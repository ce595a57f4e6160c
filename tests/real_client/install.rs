//! Tests a new user's workflow from `install` to `uninstall`.

use serde_json::{Value, json};
use vibe_hooks::claude::settings::ClientSettings;

use crate::client::{ClientBuilder, SessionRecord, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

const LOCKED_FILE: &str = "src/billing/invoice.rs";

/// Creates a client whose model writes a locked file, then an unlocked file.
fn create_writing_client(sandbox: &Sandbox) -> ClientBuilder<'_> {
    let [locked_write, unlocked_write] =
        [LOCKED_FILE, "free.txt"].map(|file| call_write(sandbox.resolve_path(file), "x"));
    ClientBuilder::new(sandbox, [locked_write, unlocked_write, reply_text("done")])
}

#[track_caller]
fn assert_guarded(sandbox: &Sandbox, session: &SessionRecord, is_guarded: bool) {
    let results = session.get_tool_results();
    assert_eq!(results[0].is_error, is_guarded, "{results:?}");
    assert_eq!(sandbox.resolve_path(LOCKED_FILE).exists(), !is_guarded);
    assert_eq!(
        session.get_request_text().contains("PHASE_MVP02"),
        is_guarded
    );
    assert_eq!(sandbox.read_file("free.txt"), "x");
    for event in session.get_hook_events() {
        assert_eq!(
            (&event["exit_code"], &event["stderr"]),
            (&json!(0), &json!(""))
        );
    }
}

#[test]
fn enables_all_five_hooks_with_install_and_phase_file() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["install"]).expect_success();
    let task = sandbox
        .run_cli(["task", "add", "Expire sessions", "--json"])
        .parse_json();
    sandbox
        .run_cli(["task", "start", task["id"].as_str().unwrap()])
        .expect_success();

    let session = create_writing_client(&sandbox).run_prompts(["go"]);

    assert_guarded(&sandbox, &session, true);
    assert!(session.get_tool_results()[0].text.contains("src/billing/"));
    assert!(session.get_user_messages().contains("Expire sessions"));
    assert_eq!(session.count_turns(), 3);
    std::fs::remove_file(session.find_transcript()).unwrap();
    let export = sandbox.run_cli(["sessions", "export", session.get_id()]);
    assert!(export.expect_success().contains("free.txt"));
    let usage = sandbox.run_cli(["usage", "--json"]).parse_json();
    for (field, token_count) in session.get_served_tokens() {
        assert_eq!(usage["totals"][field], token_count, "{field}");
    }
}

#[test]
fn runs_no_hooks_after_uninstall() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox
        .run_cli(["install", "--mcp", "--statusline"])
        .expect_success();
    sandbox.run_cli(["uninstall"]).expect_success();
    let session = create_writing_client(&sandbox).run_prompts(["go"]);
    assert_guarded(&sandbox, &session, false);
    assert_eq!(session.get_hook_events(), [&Value::Null; 0]);
    assert!(!sandbox.get_config_directory().join("vibe-hooks").exists());
    assert!(!sandbox.resolve_path(".git/vibe-hooks").exists());
}

#[cfg(unix)]
#[test]
fn runs_project_scope_hooks_only_when_executables_are_on_path() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox
        .run_cli(["install", "--scope", "project"])
        .expect_success();
    let session = create_writing_client(&sandbox)
        .with_executables_on_path()
        .run_prompts(["go"]);
    assert_guarded(&sandbox, &session, true);

    let teammate = Sandbox::create_project(PHASE);
    let file = ".claude/settings.json";
    teammate.write_file(file, sandbox.read_file(file));
    let session = create_writing_client(&teammate)
        .with_env("PATH", "/usr/bin:/bin")
        .run_prompts(["go"]);
    assert_guarded(&teammate, &session, false);
    assert!(!session.get_hook_events().is_empty() && session.get_user_messages().is_empty());
}

#[cfg(unix)]
#[test]
fn runs_hooks_once_when_installed_in_user_and_project_scopes() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox
        .run_cli(["install", "--scope", "project"])
        .expect_success();
    sandbox.run_cli(["install"]).expect_success();
    let session = create_writing_client(&sandbox)
        .with_executables_on_path()
        .run_prompts(["go"]);
    assert_guarded(&sandbox, &session, true);
    assert_eq!(session.get_user_messages(), "PHASE_MVP02: 2 locks\n");
}

#[test]
fn guards_notebook_edit_and_monitor_tools() {
    let sandbox = Sandbox::create_project(PHASE);
    let notebook = sandbox.resolve_path("src/billing/a.ipynb");
    let cell = json!({"id": "a", "cell_type": "code", "source": [], "metadata": {}, "outputs": []});
    sandbox.write_file(
        &notebook,
        json!({"cells": [cell], "metadata": {}, "nbformat": 4}).to_string(),
    );
    sandbox
        .run_cli(["install", "--scope", "local"])
        .expect_success();
    let command = format!("echo x > {LOCKED_FILE}");
    let turns = [
        call_tool("Read", json!({"file_path": notebook})),
        call_tool(
            "NotebookEdit",
            json!({"notebook_path": notebook, "cell_id": "a", "new_source": "1"}),
        ),
        call_tool(
            "Monitor",
            json!({"command": command, "description": "watch", "timeout_ms": 1000}),
        ),
    ];
    let results = ClientBuilder::new(&sandbox, turns)
        .run_prompts(["go"])
        .get_tool_results();
    assert!(!results[0].is_error);
    for result in &results[1..] {
        assert!(
            result.is_error && result.text.contains("CURRENT_PHASE.md"),
            "{result:?}"
        );
    }
}

#[test]
fn registers_mcp_server_in_each_scope() {
    for scope in ["user", "project", "local"] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox
            .run_cli(["install", "--mcp", "--scope", scope])
            .expect_success();
        let session = ClientBuilder::new(&sandbox, [])
            .with_executables_on_path()
            .run_prompts(["go"]);
        let init_event = session
            .events
            .iter()
            .find(|event| event["subtype"] == "init");
        assert_eq!(
            init_event.unwrap()["mcp_servers"][0]["name"],
            "vibe-hooks",
            "{scope}"
        );
    }
}

#[test]
fn rejects_exactly_the_settings_that_client_ignores() {
    let wrap_group = |group: Value| json!({"hooks": {"PreToolUse": [group]}});
    let wrap_handler = |handler: Value| wrap_group(json!({"hooks": [handler]}));
    let cases = [
        json!({"unknown": 1, "hooks": {"Unknown": [], "Stop": [{"hooks": [{}]}]}}),
        json!({"cleanupPeriodDays": 0}),
        json!({"cleanupPeriodDays": 1.5}),
        json!({"disableAllHooks": "no"}),
        json!({"env": []}),
        json!({"model": 1}),
        json!({"permissions": []}),
        json!({"statusLine": "x"}),
        json!({"hooks": {"PreToolUse": {}}}),
        json!({"hooks": {"PreSkillShellCommand": [{"hooks": [{"type": "command"}]}]}}),
        json!({"hooks": {"PermissionRequest": [{"hooks": [{"type": "command"}]}]}}),
        wrap_group(json!({"hooks": [{"type": "command", "command": "true", "onFailure": "deny"}]})),
        wrap_group(json!({"matcher": "Bash"})),
        wrap_group(json!({"matcher": 1, "hooks": []})),
        wrap_handler(json!({"command": "x"})),
        wrap_handler(json!({"type": "command"})),
        wrap_handler(json!({"type": "prompt"})),
        wrap_handler(json!({"type": "http"})),
        wrap_handler(json!({"type": "command", "command": "x", "args": "y"})),
        wrap_handler(json!({"type": "command", "command": "x", "timeout": 0})),
    ];
    let is_mismatch = |case: &&Value| {
        let mut settings = (*case).clone();
        settings["hooks"]["SessionStart"] =
            json!([{"hooks": [{"type": "command", "command": "exit 0"}]}]);
        let sandbox = Sandbox::create_empty();
        let text = settings.to_string();
        sandbox.write_file(sandbox.get_config_directory().join("settings.json"), &text);
        let session = ClientBuilder::new(&sandbox, []).run_prompts(["go"]);
        session.get_hook_events().is_empty() != ClientSettings::parse(&text).is_err()
    };
    let mismatches: Vec<_> = cases
        .iter()
        .filter(is_mismatch)
        .map(Value::to_string)
        .collect();
    assert_eq!(mismatches, [""; 0]);
}
