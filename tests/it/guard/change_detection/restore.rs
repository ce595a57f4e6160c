//! Tests that `scope restore` loses no data, and reverts every violation that `status` shows.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{is_turn_blocked, run_as_agent};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, OTHER_SESSION_ID, OVERWRITE_COMMAND, begin_call, create_billing_project, end_call,
    run_call, run_stop_gate,
};
use crate::support::{PHASE, SESSION_ID};

#[test]
fn backs_up_replaced_files_of_any_size() {
    let sandbox = create_billing_project(PHASE);
    begin_call(&sandbox, SESSION_ID, "tests");
    sandbox.write_file(LOCKED_FILE, "the user's edit\n");
    for index in 0..10 {
        let file = fs::File::create(sandbox.resolve_path(format!("src/billing/{index}.bin")));
        file.unwrap().set_len(30 << 20).unwrap();
    }
    end_call(&sandbox, SESSION_ID, "tests").expect_success();
    let outcome = run_as_agent(&sandbox, SESSION_ID, &["scope", "restore", "--json"]).parse_json();
    run_call(&sandbox, OVERWRITE_COMMAND);
    sandbox.run_cli(["scope", "restore"]).expect_success();
    run_stop_gate(&sandbox, json!({})).expect_success();

    let backup_directory = Path::new(outcome["kept_in"].as_str().unwrap());
    assert_eq!(
        sandbox.read_file(backup_directory.join(LOCKED_FILE)),
        "the user's edit\n"
    );
    for index in 0..10 {
        let file = backup_directory.join(format!("src/billing/{index}.bin"));
        assert_eq!(file.metadata().unwrap().len(), 30 << 20);
    }
}

#[test]
fn restores_user_edit_made_between_two_violations() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, OVERWRITE_COMMAND);
    sandbox.write_file(LOCKED_FILE, "the user's edit\n");
    run_call(&sandbox, "echo second > src/billing/tax.py");
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "the user's edit\n");
}

#[test]
fn backs_up_version_overwritten_by_later_call() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, "echo 'saved during a call' > src/billing/tax.py");
    run_call(&sandbox, OVERWRITE_COMMAND);
    let outcome = sandbox.run_cli(["scope", "restore", "--json"]).parse_json();
    let backup_directory = Path::new(outcome["kept_in"].as_str().unwrap());
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
    assert_eq!(
        sandbox.read_file(backup_directory.join("src/billing/tax.py.~1~")),
        "saved during a call\n"
    );
}

#[test]
fn lets_later_session_restore_earlier_violation() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, OVERWRITE_COMMAND);
    let outcome =
        run_as_agent(&sandbox, OTHER_SESSION_ID, &["scope", "restore", "--json"]).parse_json();
    assert_eq!(outcome["restored"], json!([LOCKED_FILE]));
    assert_eq!(
        sandbox.run_cli(["status", "--json"]).parse_json()["breaches"],
        json!([])
    );
}

#[test]
fn resolves_violation_on_git_restore_despite_different_mode() {
    let sandbox = create_billing_project(PHASE);
    crate::guard::change_detection::detection::run_script(&sandbox, "chmod 660 src/billing/tax.py");
    run_call(&sandbox, OVERWRITE_COMMAND);
    assert_eq!(
        run_call(&sandbox, "git restore src/billing/tax.py").expect_success(),
        ""
    );
    assert!(!is_turn_blocked(&sandbox));
}

#[test]
fn restores_committed_file_from_git_when_no_copy_exists() {
    let sandbox = create_billing_project(PHASE);
    let large_file = sandbox.resolve_path("src/billing/large");
    fs::File::create(&large_file)
        .unwrap()
        .set_len(33 << 20)
        .unwrap();
    sandbox.commit_all("Add a large file");
    run_call(&sandbox, "echo small > src/billing/large");
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(large_file.metadata().unwrap().len(), 33 << 20);
}

#[test]
fn retains_previous_content_when_copies_are_rebuilt() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "uncommitted\n");
    run_call(&sandbox, OVERWRITE_COMMAND);
    // Without a snapshot, the next call discards all copies and creates new copies.
    fs::remove_file(sandbox.resolve_path(".git/vibe-hooks/state/trees/main/watch/snapshot"))
        .unwrap();
    run_call(&sandbox, "true");
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted\n");
}

#[test]
fn reports_remaining_violation_and_removed_user_edit() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, "echo first >> src/billing/tax.py");
    sandbox.write_file(LOCKED_FILE, "RATE = 1\nfirst\nuser\n");
    run_call(&sandbox, "echo second >> src/billing/tax.py");
    let outcome = sandbox.run_cli(["scope", "restore", "--json"]).parse_json();
    assert_eq!(outcome["still_violated"], json!([LOCKED_FILE]));
    assert!(is_turn_blocked(&sandbox));

    let outcome = sandbox.run_cli(["scope", "restore", "--json"]).parse_json();
    assert_eq!(outcome["later_edits_removed"], json!([LOCKED_FILE]));
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
    assert!(!is_turn_blocked(&sandbox));
}
