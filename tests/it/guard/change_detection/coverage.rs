//! Tests writes in another project, on another branch, through a hard link, or after the call
//! returns.

use serde_json::json;

use super::{format_violation, is_turn_blocked, run_as_agent, send_event};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, OVERWRITE_COMMAND, create_billing_project, run_call, run_script, run_stop_gate,
};
use crate::support::{PHASE, SESSION_ID, Sandbox};

const BRANCH_VIOLATION: &str = "Scope breach: locked files were changed on another branch during \
    the agent's call: src/billing/tax.py on side. Revert that on the branch, or keep it with \
    `vibe-hooks scope accept`.";
const COMMIT_ON_SIDE: &str =
    "git switch -qc side && echo 'RATE = 9' > src/billing/tax.py && git commit -qam Mine";

/// Simulates `cd DIRECTORY && make gen`, which writes the locked file in `directory`. Asserts that
/// the write is reported and can be restored.
fn assert_other_project_is_compared(sandbox: &Sandbox, directory: &str) {
    let command = format!("cd {directory} && make gen");
    assert_eq!(
        send_event(sandbox, "PreToolUse", &command, json!({})).expect_success(),
        ""
    );
    run_script(sandbox, &format!("cd {directory} && {OVERWRITE_COMMAND}"));
    let file = sandbox
        .resolve_path(directory)
        .join(LOCKED_FILE)
        .canonicalize()
        .unwrap();
    assert_eq!(
        send_event(sandbox, "PostToolUse", &command, json!({})).get_user_message(),
        format!(
            "Scope breach: protected files changed during the agent's call: {}. Undo that with \
             `vibe-hooks scope restore PATH`, or keep it with `vibe-hooks scope accept PATH`.",
            file.display()
        )
    );
    assert!(is_turn_blocked(sandbox));
    run_as_agent(sandbox, SESSION_ID, &["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(&file), "RATE = 1\n");
}

#[test]
fn detects_changes_in_every_project_that_call_enters() {
    for (setup, directory) in [
        ("git clone -q . ../sibling", "../sibling"),
        ("git worktree add -q ../linked", "../linked"),
        (
            "mkdir nested && cp -r src CURRENT_PHASE.md nested",
            "nested",
        ),
    ] {
        let sandbox = create_billing_project(PHASE);
        run_script(&sandbox, setup);
        assert_other_project_is_compared(&sandbox, directory);
    }
}

#[test]
fn detects_changes_in_project_below_session_directory() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("app/CURRENT_PHASE.md", PHASE);
    sandbox.write_file(format!("app/{LOCKED_FILE}"), "RATE = 1\n");
    assert_other_project_is_compared(&sandbox, "app");
}

#[test]
fn detects_changes_in_nested_project_not_named_by_command() {
    let sandbox = create_billing_project(PHASE);
    run_script(
        &sandbox,
        "mkdir nested && cp -r src CURRENT_PHASE.md nested",
    );
    let output = run_call(&sandbox, &format!("cd nested && {OVERWRITE_COMMAND}"));
    let file = sandbox.resolve_path("nested").join(LOCKED_FILE);
    assert!(
        output.get_user_message().contains(file.to_str().unwrap()),
        "{output:#?}"
    );
    assert!(is_turn_blocked(&sandbox));
}

#[test]
fn allows_removing_linked_worktree() {
    let sandbox = create_billing_project(PHASE);
    sandbox.run_git(["worktree", "add", "-q", "../linked"]);
    let command = "cd ../linked && ./finish";
    send_event(&sandbox, "PreToolUse", command, json!({})).expect_success();
    sandbox.run_git(["worktree", "remove", "../linked"]);
    assert_eq!(
        send_event(&sandbox, "PostToolUse", command, json!({})).expect_success(),
        ""
    );
    assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
}

#[test]
fn reports_write_tool_through_hard_link_as_violation() {
    let sandbox = create_billing_project(PHASE);
    std::fs::hard_link(
        sandbox.resolve_path(LOCKED_FILE),
        sandbox.resolve_path("alias.py"),
    )
    .unwrap();
    let input = json!({"file_path": sandbox.resolve_path("alias.py"), "content": "RATE = 9\n"});
    let send_write_event = |event| {
        sandbox.run_hook(
            "scope-guard",
            &sandbox.build_tool_payload(event, "Write", input.clone()),
        )
    };
    assert_eq!(send_write_event("PreToolUse").expect_success(), "");
    sandbox.write_file("alias.py", "RATE = 9\n");
    assert_eq!(
        send_write_event("PostToolUse").get_user_message(),
        format_violation(LOCKED_FILE)
    );
}

#[test]
fn reports_write_by_detached_process_at_stop() {
    let sandbox = create_billing_project(PHASE);
    for event in ["PreToolUse", "PostToolUse"] {
        assert_eq!(
            send_event(&sandbox, event, "nohup ./tool &", json!({})).expect_success(),
            ""
        );
    }
    assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
    run_script(&sandbox, OVERWRITE_COMMAND);
    assert_eq!(
        run_stop_gate(&sandbox, json!({})).get_user_message(),
        "Locked files changed, by an unknown author: src/billing/tax.py."
    );
}

#[test]
fn reports_rule_change_by_backgrounded_command_at_stop() {
    let sandbox = create_billing_project(PHASE);
    send_event(&sandbox, "PreToolUse", "./tool", json!({})).expect_success();
    let response = json!({"tool_response": {"backgroundTaskId": "b1"}});
    assert_eq!(
        send_event(&sandbox, "PostToolUse", "./tool", response).expect_success(),
        ""
    );
    run_script(
        &sandbox,
        &format!("{OVERWRITE_COMMAND}; echo > CURRENT_PHASE.md"),
    );
    assert_eq!(
        run_stop_gate(&sandbox, json!({})).get_user_message(),
        "Locked files changed, by an unknown author: src/billing/tax.py.\n\
         The rules were loosened, by an unknown author: CURRENT_PHASE.md."
    );
}

#[test]
fn reports_commit_on_other_branch_as_violation() {
    let sandbox = create_billing_project(PHASE);
    let output = run_call(&sandbox, &format!("{COMMIT_ON_SIDE} && git switch -q main"));
    assert_eq!(output.get_user_message(), BRANCH_VIOLATION);
    assert!(is_turn_blocked(&sandbox));
    assert_eq!(
        sandbox.run_cli(["scope", "restore"]).expect_failure(),
        "warning: cannot restore src/billing/tax.py: the change is committed on side; revert it there\n"
    );
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
}

#[test]
fn resolves_violation_when_branch_is_deleted() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, &format!("{COMMIT_ON_SIDE} && git switch -q main"));
    let list_violations = || sandbox.run_cli(["status", "--json"]).parse_json()["breaches"].take();
    assert_eq!(list_violations(), json!([LOCKED_FILE]));
    sandbox.run_git(["branch", "-qD", "side"]);
    assert_eq!(list_violations(), json!([]));
}

#[test]
fn retains_committed_violation_across_switch_and_merge() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, COMMIT_ON_SIDE);
    assert_eq!(
        run_call(&sandbox, "git switch -q main").expect_success(),
        ""
    );
    assert_eq!(
        run_call(&sandbox, "git merge -q side").get_user_message(),
        format_violation(LOCKED_FILE)
    );
}

#[test]
fn retains_log_record_after_partial_line() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(
        ".git/vibe-hooks/state/decisions.jsonl",
        r#"{"version":1,"id":"#,
    );
    sandbox
        .run_hook("scope-guard", &sandbox.build_edit_payload(LOCKED_FILE))
        .expect_success();
    let entries = sandbox.run_cli(["log", "--json"]).parse_json();
    assert_eq!(entries[0]["subject"], "Edit src/billing/tax.py");
}
