//! Tests two sessions in one worktree: which session owns a file's uncommitted changes, and what
//! the other session may then do.
#![cfg(unix)]

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::guard::change_detection::detection::{OTHER_SESSION_ID, run_call_as, run_script};
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, get_data_path};

fn create_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    for file in ["theirs.py", "my file.py", "free.py"] {
        sandbox.write_file(file, "a\n");
    }
    sandbox.commit_all("Start");
    sandbox
}

/// Creates a project in which [`OTHER_SESSION_ID`] has changed `theirs.py` and [`SESSION_ID`] has
/// changed `my file.py`.
fn create_shared_project() -> Sandbox {
    let sandbox = create_project();
    simulate_edit(&sandbox, OTHER_SESSION_ID, "theirs.py");
    simulate_edit(&sandbox, SESSION_ID, "my file.py");
    sandbox
}

fn with_session_and_event(mut payload: Value, session_id: &str, event: &str) -> Value {
    payload["session_id"] = session_id.into();
    payload["hook_event_name"] = event.into();
    payload
}

/// Simulates an allowed or approved edit of `file` by `session_id`.
fn simulate_edit(sandbox: &Sandbox, session_id: &str, file: &str) {
    let send_event = |event| {
        sandbox.run_hook(
            "scope-guard",
            &with_session_and_event(sandbox.build_edit_payload(file), session_id, event),
        )
    };
    send_event("PreToolUse").expect_success();
    sandbox.write_file(file, sandbox.read_file(file) + session_id);
    send_event("PostToolUse").expect_success();
}

fn evaluate_edit(sandbox: &Sandbox, file: &str) -> ProcessOutput {
    sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(file))
}

fn evaluate_command(sandbox: &Sandbox, command: &str) -> ProcessOutput {
    sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(command))
}

fn start_session(sandbox: &Sandbox, session_id: &str, source: &str, pid: u32) -> ProcessOutput {
    let payload = sandbox.build_payload(
        "SessionStart",
        json!({"source": source, "session_id": session_id}),
    );
    ProcessOutput::run_with_stdin(
        sandbox
            .build_product_command("session-start")
            .env("CLAUDE_PID", pid.to_string()),
        payload.to_string(),
    )
}

#[test]
fn asks_before_editing_other_sessions_file_until_committed() {
    let sandbox = create_shared_project();
    let output = evaluate_edit(&sandbox, "theirs.py");
    assert_eq!(output.get_decision(), "ask");
    assert!(
        output
            .get_reason()
            .contains("session 99999999 holds 1 file: theirs.py"),
        "{output:#?}"
    );
    assert_eq!(
        evaluate_command(&sandbox, "sed -i s/a/b/ theirs.py").get_decision(),
        "ask"
    );
    for file in ["my file.py", "free.py"] {
        assert_eq!(evaluate_edit(&sandbox, file).get_decision(), "none");
    }
    sandbox.run_git(["commit", "-qm", "Theirs", "theirs.py"]);
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "none");
}

#[test]
fn asks_again_after_approval_only_if_other_session_edits_again() {
    let sandbox = create_shared_project();
    simulate_edit(&sandbox, SESSION_ID, "theirs.py");
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "none");
    simulate_edit(&sandbox, OTHER_SESSION_ID, "theirs.py");
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "ask");
}

#[test]
fn attributes_shell_writes_but_not_user_writes_to_session() {
    let sandbox = create_project();
    sandbox.write_file("free.py", "by hand");
    run_call_as(
        &sandbox,
        OTHER_SESSION_ID,
        "sleep 0.05; echo b > made.py; sleep 0.05",
    )
    .expect_success();
    assert_eq!(evaluate_edit(&sandbox, "made.py").get_decision(), "ask");
    assert_eq!(evaluate_edit(&sandbox, "free.py").get_decision(), "none");
}

#[test]
fn asks_before_bulk_operation_and_suggests_command_for_own_files() {
    let sandbox = create_shared_project();
    for (command, suggestion) in [
        ("git add -A", "git add -- 'my file.py'"),
        ("git add .", "git add -- 'my file.py'"),
        (
            "git commit -am Done",
            "git commit -m MESSAGE -- 'my file.py'",
        ),
        (
            "git add -A && git commit -m Done",
            "git commit -m MESSAGE -- 'my file.py'",
        ),
        (
            "git stash",
            "git stash push --include-untracked -- 'my file.py'",
        ),
        (
            "git reset --hard",
            "git restore --staged --worktree -- 'my file.py'",
        ),
    ] {
        let output = evaluate_command(&sandbox, command);
        assert_eq!(output.get_decision(), "ask", "{command}");
        let reason = output.get_reason();
        assert!(
            reason.contains("theirs.py") && reason.contains(suggestion),
            "{command}: {reason}"
        );
    }
    for command in [
        "git status",
        "git stash list",
        "git add 'my file.py'",
        "git stash push -- 'my file.py'",
    ] {
        assert_eq!(
            evaluate_command(&sandbox, command).get_decision(),
            "none",
            "{command}"
        );
    }
}

#[test]
fn allows_suggested_commit_that_excludes_other_sessions_staged_files() {
    let sandbox = create_shared_project();
    sandbox.run_git(["add", "-A"]);
    let reason = evaluate_command(&sandbox, "git commit -m Done").get_reason();
    let suggestion = reason.rsplit('`').nth(1).unwrap();
    assert_eq!(
        evaluate_command(&sandbox, suggestion).get_decision(),
        "none",
        "{suggestion}"
    );
    run_script(&sandbox, suggestion);
    assert_eq!(
        sandbox.run_git(["show", "--name-only", "--format="]),
        "my file.py"
    );
}

#[test]
fn lists_other_sessions_and_their_files_in_briefing_and_status() {
    let sandbox = create_shared_project();
    let briefing = start_session(&sandbox, SESSION_ID, "startup", std::process::id());
    let expected = "session 99999999 holds 1 file: theirs.py";
    assert!(
        briefing.get_model_context().contains(expected),
        "{briefing:#?}"
    );
    assert!(!briefing.get_model_context().contains("my file.py"));
    assert!(briefing.get_user_message().contains("1 other live session"));
    assert!(
        sandbox
            .run_cli(["status"])
            .expect_success()
            .contains(expected)
    );
}

#[test]
fn releases_files_when_client_exits_or_session_ends() {
    let sandbox = create_shared_project();
    let mut client = sandbox
        .build_command("cat")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    start_session(&sandbox, OTHER_SESSION_ID, "resume", client.id()).expect_success();
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "ask");
    client.wait().unwrap();
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "none");

    start_session(&sandbox, OTHER_SESSION_ID, "resume", std::process::id()).expect_success();
    assert_eq!(
        evaluate_command(&sandbox, "git add -A").get_decision(),
        "ask"
    );
    let end_payload = sandbox.build_payload(
        "SessionEnd",
        json!({"session_id": OTHER_SESSION_ID, "reason": "other"}),
    );
    sandbox
        .run_hook("transcript-saver", &end_payload)
        .expect_success();
    assert_eq!(
        evaluate_command(&sandbox, "git add -A").get_decision(),
        "none"
    );
}

#[test]
fn retains_ownership_of_changes_after_clear() {
    let sandbox = create_shared_project();
    start_session(&sandbox, OTHER_SESSION_ID, "resume", std::process::id()).expect_success();
    start_session(&sandbox, SESSION_ID, "clear", std::process::id()).expect_success();
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "none");
}

#[test]
fn does_not_ask_in_other_worktree_or_when_guard_is_disabled() {
    let sandbox = create_shared_project();
    sandbox.run_git(["worktree", "add", "-q", "../second"]);
    assert_eq!(
        evaluate_edit(&sandbox, "../second/theirs.py").get_decision(),
        "none"
    );
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.scope_guard = false");
    assert_eq!(evaluate_edit(&sandbox, "theirs.py").get_decision(), "none");
    assert_eq!(
        evaluate_command(&sandbox, "git add -A").get_decision(),
        "none"
    );
}

#[test]
fn reports_fetched_upstream_changes_to_same_files() {
    let sandbox = create_project();
    run_script(
        &sandbox,
        "git clone -q . ../upstream && git remote add origin ../upstream && git fetch -q \
         && git branch -qu origin/main && cd ../upstream && echo b > theirs.py && git commit -qam Moved",
    );
    let get_notice = |command| {
        let output = evaluate_command(&sandbox, command);
        assert_eq!(
            (output.get_decision().as_str(), output.get_user_message()),
            ("none", output.get_model_context())
        );
        output.get_model_context()
    };
    sandbox.write_file("theirs.py", "c\n");
    assert_eq!(get_notice("git commit -am Mine"), "");
    sandbox.run_git(["fetch", "-q"]);
    let notice = get_notice("git commit -am Mine");
    assert!(
        notice.contains("origin/main is 1 commit ahead") && notice.contains("theirs.py"),
        "{notice}"
    );
    sandbox.write_file("free.py", "c\n");
    assert_eq!(get_notice("git commit -m Mine free.py"), "");
    sandbox.commit_all("Mine");
    assert!(get_notice("git push").contains("theirs.py"));
    assert_eq!(get_notice("git pull --rebase && git push"), "");
}

#[test]
fn reads_format_v1_and_rejects_newer_formats() {
    let sandbox = create_shared_project();
    let [registry_file, observations_file] = ["present.json", "trees/main/marks.json"]
        .map(|name| format!(".git/vibe-hooks/state/{name}"));
    let read_fixture =
        |name: &str| fs::read_to_string(get_data_path(&format!("formats/{name}-1.json"))).unwrap();
    sandbox.write_file(
        &registry_file,
        read_fixture("present").replace("@ROOT", sandbox.root.to_str().unwrap()),
    );
    sandbox.write_file(&observations_file, read_fixture("marks"));
    sandbox.write_file("free.py", "b");
    let sessions = &sandbox.run_cli(["status", "--json"]).parse_json()["sessions"];
    assert_eq!(sessions[0]["files"], json!(["free.py", "theirs.py"]));
    for file in [observations_file, registry_file] {
        sandbox.write_file(&file, r#"{"version": 2, "data": 0}"#);
        assert!(
            evaluate_edit(&sandbox, "free.py")
                .get_reason()
                .contains("upgrade vibe-hooks")
        );
    }
}

#[test]
fn asks_before_autostash_enabled_by_option_or_config() {
    let sandbox = create_shared_project();
    let assert_decisions = |expected: &str, commands: &[&str]| {
        for command in commands {
            let output = evaluate_command(&sandbox, command);
            assert_eq!(output.get_decision(), expected, "{command}");
            assert_eq!(output.get_reason().contains("theirs.py"), expected == "ask");
        }
    };
    assert_decisions(
        "ask",
        &[
            "git pull --autostash",
            "git merge --autostash x",
            "git -c rebase.autoStash=true rebase x",
        ],
    );
    assert_decisions(
        "none",
        &["git pull --rebase", "git rebase x", "git merge x"],
    );
    sandbox.run_git(["config", "rebase.autoStash", "true"]);
    assert_decisions("ask", &["git pull --rebase", "git rebase x"]);
    assert_decisions(
        "none",
        &[
            "git pull",
            "git rebase --continue",
            "git rebase --no-autostash x",
        ],
    );
    sandbox.run_git(["config", "pull.rebase", "true"]);
    assert_decisions("ask", &["git pull"]);
    assert_decisions("none", &["git pull --rebase=false"]);
}
