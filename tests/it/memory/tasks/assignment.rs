//! Tests task assignment, and the metrics recorded while a task is assigned.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;
use vibe_hooks::claude::{ConfigDirectory, SessionId};
use vibe_hooks::memory::tasks::{Actor, AssignmentHistory, TaskEdit, TaskId, TaskStore};
use vibe_hooks::project::Project;

use super::{
    assert_fields, create_project, list_titles, run_task_command, run_task_in_session, show_task,
    write_task,
};
use crate::support::{ProcessOutput, SESSION_ID, Sandbox, get_data_path};

fn start_session(sandbox: &Sandbox, session: &str, pid: u32, source: &str) -> String {
    let payload = sandbox.build_payload(
        "SessionStart",
        json!({"session_id": session, "source": source}),
    );
    let mut hook = sandbox.build_product_command("session-start");
    ProcessOutput::run_with_stdin(hook.env("CLAUDE_PID", pid.to_string()), payload.to_string())
        .get_model_context()
}

fn load_assignments(sandbox: &Sandbox) -> AssignmentHistory {
    AssignmentHistory::load(
        &Project::find_containing(
            &ConfigDirectory::new(sandbox.get_config_directory()),
            &sandbox.root,
        )
        .unwrap(),
    )
    .unwrap()
}

fn create_project_with_tasks(ids: &[&str]) -> Sandbox {
    let sandbox = create_project();
    ids.iter().for_each(|id| write_task(&sandbox, id, ""));
    sandbox
}

#[test]
fn limits_each_assignee_to_one_task_in_progress() {
    let sandbox = create_project_with_tasks(&["a", "b", "c", "d"]);
    run_task_command(&sandbox, "start a").expect_success();
    run_task_in_session(&sandbox, "one", None, "start b").expect_success();
    run_task_in_session(&sandbox, "two", None, "start c").expect_success();
    assert!(
        run_task_in_session(&sandbox, "one", None, "start d")
            .expect_success()
            .contains("Back in todo: b")
    );
    assert_eq!(
        list_titles(&sandbox, "list -s in-progress"),
        ["a", "c", "d"]
    );
    assert_fields(
        &show_task(&sandbox, "a"),
        json!({"held_by": "person", "assigned_to": "Tester"}),
    );
    assert_fields(
        &show_task(&sandbox, "d"),
        json!({"held_by": "session", "session": "one"}),
    );
    assert!(
        run_task_command(&sandbox, "done")
            .expect_success()
            .starts_with("Finished a")
    );
    let added = run_task_in_session(&sandbox, "one", None, "add New -s in_progress");
    assert!(added.expect_success().contains("Back in todo: d"));
}

#[test]
fn accumulates_hours_of_reopened_task_unless_set_explicitly() {
    let sandbox = create_project_with_tasks(&["a"]);
    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    let start = Utc::now() - TimeDelta::days(1);
    let open_tasks_at_hour =
        |hour| TaskStore::new(&project, Actor::default(), start + TimeDelta::hours(hour));
    let start_and_finish = |start_hour, end_hour, actual_hours| {
        open_tasks_at_hour(start_hour)
            .start_task("a", false)
            .unwrap();
        let edit = TaskEdit {
            actual_hours,
            ..TaskEdit::default()
        };
        open_tasks_at_hour(end_hour)
            .finish_task(None, edit)
            .unwrap()
            .view
            .task
            .actual_hours
    };
    assert_eq!(start_and_finish(0, 1, None), Some(1.0));
    assert_eq!(start_and_finish(2, 4, None), Some(3.0));
    assert_eq!(start_and_finish(5, 6, Some(7.5)), Some(7.5));
    assert_eq!(start_and_finish(7, 8, None), Some(7.5));
}

#[test]
fn requires_force_to_reassign_task_of_running_session() {
    let sandbox = create_project_with_tasks(&["a"]);
    run_task_in_session(&sandbox, "one", Some(std::process::id()), "start a").expect_success();
    assert!(
        run_task_in_session(&sandbox, "two", None, "start a")
            .expect_failure()
            .contains("session one")
    );
    run_task_in_session(&sandbox, "two", None, "start a --force").expect_success();
    assert_eq!(show_task(&sandbox, "a")["session"], "two");
}

#[test]
fn retains_assignment_across_resume_and_clear() {
    let sandbox = create_project_with_tasks(&["a"]);
    let assignment_notice = "This session has task a in progress";
    run_task_in_session(&sandbox, "first", Some(100), "start a").expect_success();
    assert!(!start_session(&sandbox, "stranger", 300, "clear").contains(assignment_notice));
    assert!(start_session(&sandbox, "first", 200, "resume").contains(assignment_notice));
    let before = Utc::now();
    for _delivery in 0..2 {
        assert!(start_session(&sandbox, "second", 200, "clear").contains(assignment_notice));
    }
    let assignments = load_assignments(&sandbox);
    let parse_id = |text| SessionId::new(text).unwrap();
    assert_eq!(assignments.iter_by_task(&TaskId::new("a")).count(), 2);
    assert!(
        assignments
            .find_assignment_at(&parse_id("first"), before)
            .is_some()
    );
    assert!(
        assignments
            .find_assignment_at(&parse_id("first"), Utc::now())
            .is_none()
    );

    // The MCP server still has the id that it was started with.
    let done = run_task_in_session(&sandbox, "first", None, "done --json").parse_json();
    assert_fields(
        &done,
        json!({"status": "done", "sessions": ["first", "second"]}),
    );
}

#[test]
fn does_not_transfer_assignment_to_client_with_reused_pid() {
    let sandbox = create_project_with_tasks(&["a", "b"]);
    start_session(&sandbox, "old", 100, "startup");
    run_task_in_session(&sandbox, "old", Some(100), "start a").expect_success();
    start_session(&sandbox, "new", 100, "startup");
    start_session(&sandbox, "cleared", 100, "clear");
    run_task_in_session(&sandbox, "new", None, "start b").expect_success();
    assert_eq!(show_task(&sandbox, "a")["session"], "old");
    assert_eq!(show_task(&sandbox, "b")["session"], "cleared");
}

#[test]
fn reads_version_1_assignment_history() {
    let sandbox = create_project();
    let history = std::fs::read(get_data_path("formats/tasks/holds-v1.jsonl")).unwrap();
    sandbox.write_file(".git/vibe-hooks/state/holds.jsonl", history);
    let time: DateTime<Utc> = "2027-01-02T10:30:00Z".parse().unwrap();
    let assignments = load_assignments(&sandbox);
    assert_eq!(
        assignments
            .find_assignment_at(&SessionId::new("one").unwrap(), time)
            .unwrap()
            .task,
        TaskId::new("k3x9q2m")
    );
}

#[test]
fn measures_only_work_since_start_without_modifying_repository() {
    let sandbox = create_project_with_tasks(&["a"]);
    for name in ["kept.rs", "dirty.rs", "gone.rs"] {
        sandbox.write_file(name, format!("{name}\n2\n"));
    }
    sandbox.write_file(".gitignore", "*.log\n");
    sandbox.commit_all("base");
    sandbox.write_file("dirty.rs", "dirty.rs\n2\nbefore\n");
    sandbox.write_file("stray.rs", "before\n");
    let read_git_state = || {
        (
            std::fs::read(sandbox.resolve_path(".git/index")).unwrap(),
            sandbox.run_git(["count-objects"]),
        )
    };
    let before = read_git_state();
    assert_eq!(run_task_command(&sandbox, "start a").stderr, "");
    assert_eq!(read_git_state(), before);

    sandbox.write_file("dirty.rs", "dirty.rs\n2\nbefore\nduring\n");
    let commit = sandbox.commit_all("work");
    write_task(&sandbox, "b", "");
    sandbox.write_file(format!("sessions/2027-01-02_{SESSION_ID}.md"), "talk\n");
    sandbox.commit_all("only a task file and a saved session");
    sandbox.write_file("새 file.rs", "x\ny\n");
    sandbox.write_file("build.log", "ignored\n");
    std::fs::remove_file(sandbox.resolve_path("gone.rs")).unwrap();
    run_task_command(&sandbox, "done a --report 'It works'").expect_success();
    assert_fields(
        &show_task(&sandbox, "a"),
        json!({
            "lines_added": 3, "lines_removed": 2, "commits": [commit], "report": "It works",
            "files_changed": ["dirty.rs", "gone.rs", "새 file.rs"],
        }),
    );
}

#[test]
fn excludes_changes_of_other_tasks_and_authors() {
    let sandbox = create_project_with_tasks(&["a", "b"]);
    run_task_command(&sandbox, "start a").expect_success();
    sandbox.write_file("a.rs", "1\n");
    run_task_command(&sandbox, "start b").expect_success();
    sandbox.write_file("b.rs", "1\n2\n3\n");
    run_task_command(&sandbox, "start a").expect_success();
    sandbox.write_file("theirs.rs", "1\n");
    sandbox.run_git(["add", "theirs.rs"]);
    sandbox.run_git([
        "-c",
        "user.email=other@example.invalid",
        "commit",
        "-qm",
        "pulled",
    ]);
    sandbox.write_file("a.rs", "1\n2\n");
    let done = run_task_command(&sandbox, "done --json").parse_json();
    assert_fields(
        &done,
        json!({"lines_added": 2, "files_changed": ["a.rs"], "commits": []}),
    );
    assert_eq!(show_task(&sandbox, "b")["lines_added"], 3);
}

#[test]
fn records_tokens_spent_during_assignment() {
    let sandbox = create_project_with_tasks(&["a"]);
    let build_response = |id: &str| {
        let usage = json!({"input_tokens": 1000, "output_tokens": 200});
        let message = json!({"id": id, "model": "claude-haiku-4-5", "usage": usage});
        let line = json!({
            "type": "assistant", "sessionId": "one", "cwd": sandbox.root,
            "timestamp": Utc::now(), "message": message,
        });
        format!("{line}\n")
    };
    let before = build_response("before");
    run_task_in_session(&sandbox, "one", None, "start a").expect_success();
    std::thread::sleep(std::time::Duration::from_millis(2));
    sandbox.write_file(
        sandbox.get_transcript_path("one"),
        before + &build_response("during"),
    );
    let done = run_task_in_session(&sandbox, "one", None, "done --json").parse_json();
    assert_fields(
        &done,
        json!({"tokens": 1200, "cost_usd": 0.002, "warnings": []}),
    );
}

#[test]
fn reports_null_line_counts_without_git() {
    let sandbox = Sandbox::create_empty();
    write_task(&sandbox, "a", "");
    run_task_command(&sandbox, "start a").expect_success();
    let done = run_task_command(&sandbox, "done --json").parse_json();
    assert_fields(
        &done,
        json!({"status": "done", "lines_added": null, "warnings": []}),
    );
}

#[test]
fn attributes_lines_and_commits_to_concurrent_tasks_in_one_worktree() {
    let sandbox = create_project_with_tasks(&["a", "b"]);
    sandbox.commit_all("base");
    run_task_in_session(&sandbox, "one", None, "start a").expect_success();
    run_task_in_session(&sandbox, "two", None, "start b").expect_success();
    let write_and_commit = |session: &str, path: &str, content: &str| {
        let input = json!({"file_path": sandbox.resolve_path(path), "content": content});
        let run_guard = |event| {
            let mut payload = sandbox.build_tool_payload(event, "Write", input.clone());
            payload["session_id"] = session.into();
            sandbox.run_hook("scope-guard", &payload).expect_success();
        };
        run_guard("PreToolUse");
        sandbox.write_file(path, content);
        run_guard("PostToolUse");
        sandbox.commit_all(path)
    };
    let first_commit = write_and_commit("one", "a.rs", "1\n");
    let second_commit = write_and_commit("two", "b.rs", "1\n2\n3\n");
    assert_fields(
        &run_task_in_session(&sandbox, "one", None, "done --json").parse_json(),
        json!({"lines_added": 1, "files_changed": ["a.rs"], "commits": [first_commit]}),
    );
    assert_fields(
        &run_task_in_session(&sandbox, "two", None, "done --json").parse_json(),
        json!({"lines_added": 3, "files_changed": ["b.rs"], "commits": [second_commit]}),
    );
}

#[test]
fn excludes_preexisting_changes_after_project_rename() {
    let sandbox = create_project_with_tasks(&["a"]);
    sandbox.commit_all("base");
    sandbox.write_file("earlier.rs", "1\n2\n");
    start_session(&sandbox, "one", std::process::id(), "startup");
    run_task_command(&sandbox, "start a").expect_success();
    sandbox.write_file("a.rs", "1\n");
    let renamed = sandbox.base.join("renamed");
    std::fs::rename(&sandbox.root, &renamed).unwrap();
    let done = sandbox
        .run_cli_in(&renamed, &["task", "done", "--json"])
        .parse_json();
    assert_fields(&done, json!({"files_changed": ["a.rs"], "warnings": []}));
}

#[test]
fn undo_releases_a_task_that_was_started_before_a_rename() {
    let sandbox = create_project_with_tasks(&["a"]);
    start_session(&sandbox, "one", std::process::id(), "startup");
    run_task_command(&sandbox, "start a").expect_success();
    let renamed = sandbox.base.join("renamed");
    std::fs::rename(&sandbox.root, &renamed).unwrap();
    sandbox.run_cli_in(&renamed, &["undo"]).expect_success();
    assert_eq!(
        sandbox
            .run_cli_in(&renamed, &["task", "done"])
            .expect_failure(),
        "error: you have no task in progress; give the task's id\n"
    );
}
