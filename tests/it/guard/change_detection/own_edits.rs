//! Discarding uncommitted content asks unless all of it is the session's own.

use serde_json::json;

use super::send_event;
use crate::guard::change_detection::detection::{
    OTHER_SESSION_ID, create_billing_project, run_script,
};
use crate::support::{PHASE, SESSION_ID, Sandbox};

const LOGIN: &str = "src/auth/login.py";
const RESTORE: &str = "git restore src/auth/login.py";

/// Appends `line` to `path` as a Write call of `session`.
fn append_with_tool(sandbox: &Sandbox, session: &str, path: &str, line: &str) {
    let original = std::fs::read_to_string(sandbox.resolve_path(path)).ok();
    let content = format!("{}{line}\n", original.as_deref().unwrap_or_default());
    sandbox.write_file(path, &content);
    let input = json!({"file_path": sandbox.resolve_path(path), "content": content});
    let mut payload = sandbox.build_tool_payload("PostToolUse", "Write", input);
    let kind = if original.is_some() {
        "update"
    } else {
        "create"
    };
    payload["session_id"] = session.into();
    payload["tool_response"] = json!({"type": kind, "originalFile": original});
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).expect_success(),
        ""
    );
}

fn run_command(sandbox: &Sandbox, command: &str) {
    send_event(sandbox, "PreToolUse", command, json!({})).expect_success();
    run_script(sandbox, command);
    send_event(sandbox, "PostToolUse", command, json!({})).expect_success();
}

fn get_decision(sandbox: &Sandbox, command: &str) -> String {
    let payload = sandbox.build_bash_payload(command);
    sandbox.run_hook("scope-guard", &payload).get_decision()
}

#[test]
fn allows_discarding_own_file_tool_edits() {
    let sandbox = create_billing_project(PHASE);
    append_with_tool(&sandbox, SESSION_ID, LOGIN, "first");
    append_with_tool(&sandbox, SESSION_ID, LOGIN, "second");
    append_with_tool(&sandbox, SESSION_ID, "scratch/notes.txt", "new");
    for command in [
        RESTORE,
        "git checkout -- src",
        "git checkout HEAD -- .",
        "git reset --hard",
        "git clean -fd",
    ] {
        assert_eq!(get_decision(&sandbox, command), "none", "{command}");
    }
}

#[test]
fn allows_discarding_own_shell_edits() {
    let sandbox = create_billing_project(PHASE);
    run_command(&sandbox, "echo debug >> src/auth/login.py; uname > out.txt");
    assert_eq!(get_decision(&sandbox, RESTORE), "none");
    assert_eq!(get_decision(&sandbox, "git clean -f"), "none");
}

#[test]
fn asks_if_someone_else_has_written_at_any_point() {
    for authors in [
        &["user", SESSION_ID][..],
        &[SESSION_ID, "user"],
        &[SESSION_ID, "user", SESSION_ID],
        &[OTHER_SESSION_ID],
        &[SESSION_ID, OTHER_SESSION_ID, SESSION_ID],
    ] {
        let sandbox = create_billing_project(PHASE);
        for author in authors {
            match *author {
                "user" => sandbox.write_file(LOGIN, sandbox.read_file(LOGIN) + "user\n"),
                session => append_with_tool(&sandbox, session, LOGIN, session),
            }
        }
        assert_eq!(get_decision(&sandbox, RESTORE), "ask", "{authors:?}");
    }
}

#[test]
fn question_names_only_the_files_of_others() {
    let sandbox = create_billing_project(PHASE);
    append_with_tool(&sandbox, SESSION_ID, "agent.txt", "new");
    sandbox.write_file("user.txt", "new\n");
    let payload = sandbox.build_bash_payload("git clean -f");
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).get_reason(),
        "vibe-hooks: this call destroys uncommitted work with git clean: user.txt. It needs the \
         user's approval (hazards.discard_work)."
    );
}

#[test]
fn asks_only_if_the_users_staged_content_is_lost() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOGIN, "user\n");
    sandbox.run_git(["add", LOGIN]);
    append_with_tool(&sandbox, SESSION_ID, LOGIN, "agent");
    assert_eq!(get_decision(&sandbox, RESTORE), "none");
    assert_eq!(get_decision(&sandbox, "git reset --hard"), "ask");
}

#[test]
fn asks_before_cleaning_a_users_file_that_the_agent_moved() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file("draft.txt", "user\n");
    run_command(&sandbox, "mv draft.txt moved.txt");
    assert_eq!(get_decision(&sandbox, "git clean -f"), "ask");
}

#[test]
fn asks_if_another_session_edited_the_file_during_the_call() {
    let sandbox = create_billing_project(PHASE);
    let command = "echo debug >> src/auth/login.py";
    send_event(&sandbox, "PreToolUse", command, json!({})).expect_success();
    append_with_tool(&sandbox, OTHER_SESSION_ID, LOGIN, "other");
    run_script(&sandbox, command);
    send_event(&sandbox, "PostToolUse", command, json!({})).expect_success();
    let payload = sandbox.build_bash_payload(RESTORE);
    let reason = sandbox.run_hook("scope-guard", &payload).get_reason();
    assert!(reason.contains("hazards.discard_work"), "{reason}");
}
