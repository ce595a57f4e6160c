//! Tests an open violation when git replaces its file with another version.

use super::{format_existing_commits, format_violation, is_turn_blocked};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, create_billing_project, run_call, run_script,
};
use crate::support::{PHASE, Sandbox};

const ORIGINAL: &str = "1\n2\n3\n4\n5\n";
const TEAMMATE: &str = "teammate\n2\n3\n4\n5\n";
const STASH_AND_MERGE: &str = "git stash -q && git merge -q teammate";
const COMMIT_AND_SWITCH: &str = "git commit -qam Format && git switch -q teammate";

/// Returns a project with a violation in the last line of the locked file, and a branch `teammate`
/// that changes the first line.
fn create_violated_project() -> Sandbox {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, ORIGINAL);
    sandbox.commit_all("Add lines");
    sandbox.run_git(["switch", "-qc", "teammate"]);
    sandbox.write_file(LOCKED_FILE, TEAMMATE);
    sandbox.commit_all("Change the first line");
    sandbox.run_git(["switch", "-q", "main"]);
    run_call(&sandbox, "echo formatted >> src/billing/tax.py");
    sandbox
}

#[test]
fn suspends_violation_when_user_checks_out_another_version() {
    for script in [
        STASH_AND_MERGE,
        COMMIT_AND_SWITCH,
        "git stash -q && git switch -q teammate",
        "git reset -q --hard teammate",
    ] {
        let sandbox = create_violated_project();
        run_script(&sandbox, script);
        let message = run_call(&sandbox, "true").get_user_message();
        assert_eq!(message, format_existing_commits(LOCKED_FILE), "{script}");
        assert!(!is_turn_blocked(&sandbox), "{script}");
        sandbox.run_cli(["scope", "restore"]).expect_success();
        assert_eq!(sandbox.read_file(LOCKED_FILE), TEAMMATE, "{script}");
    }
}

#[test]
fn suspends_violation_when_agent_stashes_and_switches() {
    let sandbox = create_violated_project();
    // `hotfix` lacks the last commit of `main`, which changes the locked file.
    let output = run_call(&sandbox, "git stash -q && git switch -q hotfix");
    assert_eq!(
        output.get_user_message(),
        format_existing_commits(LOCKED_FILE)
    );
    assert!(!is_turn_blocked(&sandbox));
}

#[test]
fn resumes_violation_when_its_stash_or_branch_returns() {
    for (leave_script, return_script, expected) in [
        (STASH_AND_MERGE, "git stash pop -q", TEAMMATE),
        (COMMIT_AND_SWITCH, "git switch -q main", ORIGINAL),
    ] {
        let sandbox = create_violated_project();
        run_script(&sandbox, leave_script);
        run_call(&sandbox, "true");
        run_script(&sandbox, return_script);
        let message = run_call(&sandbox, "true").get_user_message();
        assert_eq!(message, format_violation(LOCKED_FILE), "{return_script}");
        sandbox.run_cli(["scope", "restore"]).expect_success();
        assert_eq!(sandbox.read_file(LOCKED_FILE), expected);
        assert!(!is_turn_blocked(&sandbox), "{return_script}");
    }
}

#[test]
fn retains_violation_that_agent_commits_and_leaves() {
    let sandbox = create_violated_project();
    run_call(&sandbox, COMMIT_AND_SWITCH);
    assert!(is_turn_blocked(&sandbox));
    sandbox.run_cli(["scope", "restore"]).expect_failure();
    assert_eq!(sandbox.read_file(LOCKED_FILE), TEAMMATE);
}

#[test]
fn restores_rebased_violation_without_reverting_commits() {
    for script in [
        "git commit -qam Format && git rebase -q teammate",
        "git rebase -q --autostash teammate",
    ] {
        let sandbox = create_violated_project();
        run_call(&sandbox, script);
        assert!(is_turn_blocked(&sandbox), "{script}");
        sandbox.run_cli(["scope", "restore"]).expect_success();
        assert_eq!(sandbox.read_file(LOCKED_FILE), TEAMMATE, "{script}");
    }
}
