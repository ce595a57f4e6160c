//! Tests the undo history and changes that span several files.

use std::fs;

use chrono::Utc;
use serde_json::json;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::memory::records::{self, Transaction};
use vibe_hooks::project::Project;

use super::{
    add_task, assert_fields, create_project, get_task_path, list_titles, run_task_command,
    run_task_in_session, show_task, write_task,
};
use crate::support::board::BoardProcess;
use crate::support::{ProcessOutput, Sandbox};

const JOURNAL: &str = ".git/vibe-hooks/state/trees/main/undo";

fn open_project(sandbox: &Sandbox) -> Project {
    Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap()
}

#[test]
fn reverts_every_change_kind_byte_for_byte() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "waits_for: keys");
    write_task(&sandbox, "b", "depends_on: a");
    let read_markdown_files = || {
        let files = sandbox.snapshot_files().into_iter();
        files
            .filter(|file| {
                file.0
                    .extension()
                    .is_some_and(|extension| extension == "md")
            })
            .collect::<Vec<_>>()
    };
    let mut states = Vec::new();
    for line in [
        "add c",
        "edit a -t A",
        "resolve keys",
        "start a",
        "done a",
        "archive",
        "delete a",
    ] {
        states.push(read_markdown_files());
        run_task_command(&sandbox, line).expect_success();
    }
    let history = sandbox
        .run_cli(["undo", "--history", "--json"])
        .parse_json();
    assert_fields(
        &history[0],
        json!({"number": 7, "description": "delete task a \"A\""}),
    );
    for state in states.into_iter().rev() {
        sandbox.run_cli(["undo"]).expect_success();
        assert_eq!(read_markdown_files(), state);
    }
    assert!(
        sandbox
            .run_cli(["undo"])
            .expect_failure()
            .contains("nothing to undo")
    );
}

#[test]
fn rejects_undo_of_modified_file_but_allows_other_steps() {
    let sandbox = create_project();
    add_task(&sandbox, "First");
    let id = add_task(&sandbox, "Second");
    sandbox.write_file(
        get_task_path(&id),
        sandbox.read_file(get_task_path(&id)) + "By hand\n",
    );
    assert!(
        sandbox
            .run_cli(["undo"])
            .expect_failure()
            .contains("changed since")
    );
    sandbox.run_cli(["undo", "1"]).expect_success();
    assert_eq!(list_titles(&sandbox, "list"), ["Second"]);
}

#[test]
fn undo_restores_assignment_and_resumes_measurement() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "");
    write_task(&sandbox, "b", "");
    run_task_in_session(&sandbox, "one", None, "start a").expect_success();
    sandbox.write_file("a.rs", "1\n");
    run_task_in_session(&sandbox, "one", None, "start b").expect_success();
    sandbox.run_cli(["undo"]).expect_success();
    assert_eq!(show_task(&sandbox, "b")["status"], "todo");
    let done = run_task_in_session(&sandbox, "one", None, "done --json").parse_json();
    assert_fields(&done, json!({"id": "a", "lines_added": 1}));
}

#[cfg(unix)]
#[test]
fn rolls_back_partially_failed_change() {
    let sandbox = create_project();
    sandbox.write_file("PHASES.md", "old");
    let project = open_project(&sandbox);
    let mut change = Transaction::begin(&project).unwrap();
    for path in ["A.md", "PHASES.md", "z/last.md"] {
        change.write_file(path.as_ref(), "new").unwrap();
    }
    sandbox.write_file("z", "a file where a folder is needed");
    change.commit("write three", Utc::now()).unwrap_err();
    assert_eq!(sandbox.read_file("PHASES.md"), "old");
    assert!(!sandbox.resolve_path("A.md").exists());
    assert_eq!(records::list_undo_steps(&project).unwrap(), []);
}

#[test]
fn rolls_back_killed_writer_on_next_read() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "status: done\ncompleted_at: 2026-11-02");
    write_task(&sandbox, "b", "status: done\ncompleted_at: 2026-11-02");
    run_task_command(&sandbox, "archive").expect_success();
    // Recreate the state left by a writer that was killed between the two removals.
    let journal = sandbox.resolve_path(JOURNAL);
    fs::rename(journal.join("1"), journal.join("pending")).unwrap();
    write_task(&sandbox, "b", "status: done\ncompleted_at: 2026-11-02");
    assert_eq!(list_titles(&sandbox, "list"), ["a", "b"]);
    assert!(
        !sandbox
            .resolve_path(".vibe-hooks/archive/2026-11/a.md")
            .exists()
    );
}

#[test]
fn bounds_history_and_rejects_newer_format() {
    let sandbox = create_project();
    let project = open_project(&sandbox);
    let mut change = Transaction::begin(&project).unwrap();
    for step in 1..=103 {
        change
            .write_file("PHASES.md".as_ref(), step.to_string())
            .unwrap();
        change.commit("write", Utc::now()).unwrap();
    }
    drop(change);
    assert_eq!(records::list_undo_steps(&project).unwrap().len(), 100);
    sandbox.write_file(format!("{JOURNAL}/104"), [2]);
    assert!(
        sandbox
            .run_cli(["undo"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
}

#[test]
fn reads_version_1_undo_step() {
    let sandbox = create_project();
    sandbox.write_file("PHASES.md", "new");
    let step = b"\x01\x142027-01-02T10:00:00Z\x04edit\x01\x09PHASES.md\x01\x03old\x01\x03new\x00";
    sandbox.write_file(format!("{JOURNAL}/1"), step);
    assert_eq!(sandbox.run_cli(["undo"]).expect_success(), "Undid: edit\n");
    assert_eq!(sandbox.read_file("PHASES.md"), "old");
}

#[test]
fn rejects_undo_of_rule_change_from_session() {
    let sandbox = create_project();
    let undo_in_session = |step: &str| {
        let mut cli = sandbox.build_product_command("vibe-hooks");
        ProcessOutput::run_command(cli.args(["undo", step]).env("CLAUDE_CODE_SESSION_ID", "a1"))
    };
    add_task(&sandbox, "First");
    sandbox
        .run_cli(["config", "set", "review", "require"])
        .expect_success();
    sandbox
        .run_cli(["phase", "next", "--force", "Later"])
        .expect_success();
    for step in ["2", "3"] {
        assert!(
            undo_in_session(step)
                .expect_failure()
                .contains("only the user")
        );
    }
    assert_eq!(
        sandbox
            .run_cli(["config", "get", "review"])
            .expect_success(),
        "require\n"
    );
    undo_in_session("1").expect_success();
    sandbox.run_cli(["undo"]).expect_success();
}

#[test]
fn undo_releases_task_whose_file_name_differs_from_id() {
    let sandbox = create_project();
    sandbox.write_file(get_task_path("Fix login"), "---\nid: a\ntitle: A\n---\n");
    run_task_command(&sandbox, "start a").expect_success();
    sandbox.run_cli(["undo"]).expect_success();
    assert!(
        run_task_command(&sandbox, "done")
            .expect_failure()
            .contains("no task in progress")
    );
}

/// Deletes a note, then finishes task `a` with a report, as steps 2 and 3.
fn create_project_with_report() -> Sandbox {
    let sandbox = create_project();
    write_task(&sandbox, "a", "");
    let note = sandbox
        .run_cli(["note", "add", "Cents", "--json"])
        .parse_json();
    sandbox
        .run_cli(["note", "delete", note["id"].as_str().unwrap()])
        .expect_success();
    run_task_command(&sandbox, "done a --report Measured").expect_success();
    sandbox
}

#[test]
fn undo_prints_redo_step_number() {
    let sandbox = create_project_with_report();
    let undo = sandbox.run_cli(["undo"]);
    assert_eq!(undo.expect_success(), "Undid: finish task a \"a\"\n");
    assert_eq!(
        undo.stderr,
        "That was step 3. `vibe-hooks undo 4` restores it.\n"
    );
}

#[test]
fn undo_of_undo_restores_report() {
    let sandbox = create_project_with_report();
    let finished = sandbox.read_file(get_task_path("a"));
    sandbox.run_cli(["undo"]).expect_success();
    sandbox.run_cli(["undo"]).expect_success();
    sandbox.run_cli(["undo", "4"]).expect_success();
    assert_eq!(sandbox.read_file(get_task_path("a")), finished);
    let notes = sandbox.run_cli(["note", "list", "--json"]).parse_json();
    assert_eq!(notes[0]["title"], "Cents");
}

#[test]
fn treats_redone_step_as_latest_change() {
    let sandbox = create_project_with_report();
    sandbox.run_cli(["undo"]).expect_success();
    sandbox.run_cli(["undo", "4"]).expect_success();
    assert_eq!(
        sandbox.run_cli(["undo"]).expect_success(),
        "Undid: finish task a \"a\"\n"
    );
}

#[test]
fn board_undoes_confirmed_step_despite_newer_one() {
    let sandbox = create_project();
    add_task(&sandbox, "Mine");
    let board = BoardProcess::start(&sandbox);
    let route = format!("undo?step={}", board.get_json("undo/next")["number"]);
    add_task(&sandbox, "Newer");
    board.expect_status(200, "POST", &route, json!({}));
    assert_eq!(list_titles(&sandbox, "list"), ["Newer"]);
}
