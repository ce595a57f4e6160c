//! Tests hook responses at the events where the client handles them specially.

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, Sandbox};

const CONFIG: &str = ".vibe-hooks/config.toml";

fn create_skill_payload(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.build_tool_payload("PreSkillShellCommand", "Bash", json!({"command": command}))
}

/// Runs transcript-saver at `event` while the config is unreadable, then repairs the config.
fn fail_to_save(sandbox: &Sandbox, event: &str) -> ProcessOutput {
    sandbox.write_file(CONFIG, "[");
    let run = sandbox.run_hook("transcript-saver", &sandbox.build_payload(event, json!({})));
    sandbox.write_file(CONFIG, "");
    run
}

#[test]
fn denies_skill_inline_command_like_bash_call() {
    let sandbox = Sandbox::create_project(PHASE);
    let command = "echo x > config/prod.yml";
    let inline = sandbox.run_hook("scope-guard", &create_skill_payload(&sandbox, command));
    let bash = sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(command));
    assert_eq!(inline.get_decision(), "deny");
    assert_eq!(inline.get_reason(), bash.get_reason());
}

#[test]
fn explains_how_to_approve_inline_command() {
    let sandbox = Sandbox::create_project(PHASE);
    let run = sandbox.run_hook("scope-guard", &create_skill_payload(&sandbox, "sudo true"));
    assert!(
        run.get_reason()
            .ends_with("run it as a tool call, which asks the user."),
        "{run:?}"
    );
}

#[test]
fn sends_discarded_message_as_terminal_notification() {
    for event in ["PreCompact", "Interrupt", "StopFailure"] {
        let sandbox = Sandbox::create_project(PHASE);
        let response = fail_to_save(&sandbox, event).parse_json();
        let sequence = response["terminalSequence"].as_str().unwrap_or_default();
        assert!(
            sequence.starts_with("\x1b]9;vibe-hooks transcript-saver: "),
            "{event}: {response}"
        );
    }
}

#[test]
fn shows_discarded_message_once_at_next_visible_event() {
    for (hook, event) in [("session-start", "SessionStart"), ("stop-gate", "Stop")] {
        let sandbox = Sandbox::create_project(PHASE);
        let message = fail_to_save(&sandbox, "PreCompact").get_user_message();
        let payload = sandbox.build_payload(event, json!({"source": "compact"}));
        let expected = format!("At an earlier PreCompact: {message}");
        assert_eq!(
            sandbox.run_hook(hook, &payload).get_user_message(),
            expected
        );
        assert_eq!(sandbox.run_hook(hook, &payload).get_user_message(), "");
    }
}

#[test]
fn writes_session_end_message_to_stderr_with_exit_code_2() {
    let run = fail_to_save(&Sandbox::create_project(PHASE), "SessionEnd");
    assert_eq!(run.exit_code, Some(2));
    assert!(
        run.stderr
            .starts_with("vibe-hooks transcript-saver: cannot read"),
        "{run:?}"
    );
}

#[test]
fn sends_terminal_notification_when_hooks_are_disabled() {
    let sandbox = Sandbox::create_project(PHASE);
    let file = sandbox.resolve_path(".claude/settings.local.json");
    sandbox.write_file(&file, r#"{"disableAllHooks": true}"#);
    let change = sandbox.build_payload("ConfigChange", json!({"file_path": file}));
    let response = sandbox.run_hook("scope-guard", &change).parse_json();
    let sequence = response["terminalSequence"].as_str().unwrap_or_default();
    assert!(
        sequence.contains("Locks are no longer enforced"),
        "{response}"
    );
}

#[test]
fn blocks_malformed_tool_input_only_in_active_project() {
    let get_exit_code = |sandbox: &Sandbox| {
        let payload = sandbox.build_tool_payload("PreToolUse", "Bash", json!({"command": ["ls"]}));
        sandbox.run_hook("scope-guard", &payload).exit_code
    };
    assert_eq!(get_exit_code(&Sandbox::create_empty()), Some(0));
    let sandbox = Sandbox::create_project(PHASE);
    assert_eq!(get_exit_code(&sandbox), Some(1));
    sandbox.run_cli(["pause"]).expect_success();
    assert_eq!(get_exit_code(&sandbox), Some(0));
}

#[test]
fn ignores_disable_all_hooks_overridden_by_local_settings() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    let file = sandbox.resolve_path(".claude/settings.json");
    sandbox.write_file(&file, r#"{"disableAllHooks": true}"#);
    let change = sandbox.build_payload("ConfigChange", json!({"file_path": file}));
    assert_eq!(
        sandbox.run_hook("scope-guard", &change).expect_success(),
        ""
    );
}
