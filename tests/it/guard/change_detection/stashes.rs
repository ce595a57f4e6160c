//! Tests the attribution of uncommitted content that is stashed and then reapplied.

use serde_json::json;

use super::{format_existing_commits, format_violation, is_turn_blocked, send_event};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, OVERWRITE_COMMAND, create_billing_project, run_call, run_script,
};
use crate::support::{PHASE, Sandbox};

/// Returns a project in which the agent has stashed the user's edits to locked files, with consent.
fn create_stashed_project() -> Sandbox {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n\n\n\n\n");
    sandbox.commit_all("Add lines");
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n\n\n\n\nthe user's edit\n");
    sandbox.write_file("src/billing/new.py", "the user's file\n");
    run_call(&sandbox, "git stash -qu");
    sandbox.run_cli(["scope", "accept"]).expect_success();
    sandbox
}

#[test]
fn allows_popping_stashed_user_edit() {
    let sandbox = create_stashed_project();
    assert_eq!(run_call(&sandbox, "git stash pop -q").expect_success(), "");
    assert!(!is_turn_blocked(&sandbox));
}

#[test]
fn allows_popping_stash_onto_changed_file() {
    let sandbox = create_stashed_project();
    sandbox.write_file(LOCKED_FILE, "RATE = 3\n\n\n\n\n");
    sandbox.commit_all("Change the rate");
    run_call(&sandbox, "true");
    assert_eq!(run_call(&sandbox, "git stash pop -q").expect_success(), "");
}

#[test]
fn reports_edit_after_stash_pop_as_violation() {
    let script = "git stash pop -q && echo more >> src/billing/tax.py";
    let output = run_call(&create_stashed_project(), script);
    assert_eq!(output.get_user_message(), format_violation(LOCKED_FILE));
}

#[test]
fn reports_stashed_violation_again_on_pop() {
    let stash = "git stash -q";
    let combined = format!("{OVERWRITE_COMMAND} && {stash}");
    for scripts in [&[OVERWRITE_COMMAND, stash][..], &[combined.as_str()]] {
        let sandbox = create_billing_project(PHASE);
        for script in scripts {
            run_call(&sandbox, script);
        }
        let output = run_call(&sandbox, "git stash pop -q");
        assert_eq!(output.get_user_message(), format_violation(LOCKED_FILE));
    }
}

#[test]
fn stashing_a_locked_file_asks_whether_or_not_the_edit_was_noticed() {
    for is_noticed in [false, true] {
        let sandbox = create_billing_project(PHASE);
        run_call(&sandbox, "true");
        sandbox.write_file(LOCKED_FILE, "the user's edit\n");
        sandbox.write_file("src/billing/new.py", "the user's file\n");
        if is_noticed {
            run_call(&sandbox, "true");
        }
        let command = "git stash -qu";
        let answer = send_event(&sandbox, "PreToolUse", command, json!({}));
        assert_eq!(answer.get_decision(), "ask");
        assert_eq!(
            answer.get_reason(),
            "vibe-hooks: git stash would take the uncommitted changes out of locked files: \
             src/billing/tax.py, src/billing/new.py. Approving lets the agent stash them; \
             `git stash pop` brings them back."
        );
        run_script(&sandbox, command);
        send_event(&sandbox, "PostToolUse", command, json!({})).expect_success();
        assert_eq!(run_call(&sandbox, "git stash pop -q").expect_success(), "");
        assert!(!is_turn_blocked(&sandbox));
    }
}

#[test]
fn denies_a_write_that_is_combined_with_a_stash() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "the user's edit\n");
    for command in [
        format!("git stash && {OVERWRITE_COMMAND}"),
        format!("{OVERWRITE_COMMAND} && git stash"),
    ] {
        let answer = sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(&command));
        assert_eq!(answer.get_decision(), "deny", "{command}");
    }
}

#[test]
fn popping_a_stash_that_no_comparison_saw_is_no_violation() {
    for has_earlier_call in [false, true] {
        let sandbox = create_billing_project(PHASE);
        if has_earlier_call {
            run_call(&sandbox, "true");
        }
        run_script(&sandbox, &format!("{OVERWRITE_COMMAND} && git stash -q"));
        let answer = run_call(&sandbox, "git stash pop -q");
        assert_eq!(
            answer.get_user_message(),
            format_existing_commits(LOCKED_FILE)
        );
        assert!(!is_turn_blocked(&sandbox));
    }
}

#[test]
fn applying_a_stash_twice_is_no_violation() {
    let sandbox = create_stashed_project();
    assert_eq!(
        run_call(&sandbox, "git stash apply -q").expect_success(),
        ""
    );
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n\n\n\n\n");
    std::fs::remove_file(sandbox.resolve_path("src/billing/new.py")).unwrap();
    run_call(&sandbox, "true");
    assert_eq!(
        run_call(&sandbox, "git stash apply -q").expect_success(),
        ""
    );
}

#[test]
fn violation_that_the_user_stashed_is_one_again_when_it_returns() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, OVERWRITE_COMMAND);
    run_script(&sandbox, "git stash -q");
    let answer = run_call(&sandbox, "git stash pop -q");
    assert_eq!(answer.get_user_message(), format_violation(LOCKED_FILE));
}

#[test]
fn agents_stash_stays_its_own_after_the_user_stashes() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, &format!("{OVERWRITE_COMMAND} && git stash -q"));
    run_script(&sandbox, "echo user > src/auth/login.py && git stash -q");
    let answer = run_call(&sandbox, "git stash pop -q 1");
    assert_eq!(answer.get_user_message(), format_violation(LOCKED_FILE));
}

#[test]
fn agents_stash_from_another_worktree_is_a_violation() {
    let sandbox = create_billing_project(PHASE);
    sandbox.run_git(["worktree", "add", "-q", "../linked"]);
    let in_linked = json!({"cwd": sandbox.base.join("linked")});
    send_event(&sandbox, "PreToolUse", "./tool", in_linked.clone()).expect_success();
    run_script(
        &sandbox,
        &format!("cd ../linked && {OVERWRITE_COMMAND} && git stash -q"),
    );
    send_event(&sandbox, "PostToolUse", "./tool", in_linked).expect_success();
    let answer = run_call(&sandbox, "git stash pop -q");
    assert_eq!(answer.get_user_message(), format_violation(LOCKED_FILE));
}

#[test]
fn asks_before_restore_unless_content_is_staged_or_committed() {
    for (script, expected) in [
        ("git add -A", "none"),
        ("git add -A && git reset -q", "ask"),
        (
            "git commit -qam Save && git branch saved && git reset -q HEAD~",
            "none",
        ),
    ] {
        let sandbox = create_billing_project(PHASE);
        run_call(&sandbox, OVERWRITE_COMMAND);
        run_script(&sandbox, script);
        let payload = sandbox.build_bash_payload("vibe-hooks scope restore");
        let decision = sandbox.run_hook("scope-guard", &payload).get_decision();
        assert_eq!(decision, expected, "{script}");
    }
}
