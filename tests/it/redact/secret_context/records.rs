//! A value that becomes known after it was written to a task or a note.

use super::*;

const TASK_FILE: &str = ".vibe-hooks/tasks/a.md";

fn create_project_with_task() -> Sandbox {
    let sandbox = create_project();
    sandbox.write_file(TASK_FILE, format!("---\ntitle: Try {PASSWORD}\n---\n"));
    sandbox
}

/// Ends a turn that reveals `value` as a secret, and returns the message for the user.
fn reveal_secret(sandbox: &Sandbox, value: &str) -> String {
    let records = build_bash_records("printenv DB_PASSWORD", value);
    append_text(&sandbox.get_transcript_path(SESSION_ID), &records);
    let payload = sandbox.build_payload("Stop", json!({}));
    sandbox
        .run_hook("transcript-saver", &payload)
        .get_user_message()
}

fn format_notice(location: &str) -> String {
    format!(
        "vibe-hooks: a value that is now known to be a secret is in {location}. \
         Run `vibe-hooks sessions redact` to remove it before you commit."
    )
}

#[test]
fn notifies_of_task_without_changing_it() {
    let sandbox = create_project_with_task();
    assert_eq!(reveal_secret(&sandbox, PASSWORD), format_notice(TASK_FILE));
    assert!(sandbox.read_file(TASK_FILE).contains(PASSWORD));
}

#[test]
fn notifies_once_per_value() {
    let sandbox = create_project_with_task();
    assert_eq!(reveal_secret(&sandbox, PASSWORD), format_notice(TASK_FILE));
    assert_eq!(reveal_secret(&sandbox, PASSWORD), "");
    assert_eq!(reveal_secret(&sandbox, "Loud-badger-71"), "");
    sandbox.write_file(TASK_FILE, "---\ntitle: Try Swift-otter-93\n---\n");
    let message = reveal_secret(&sandbox, "Swift-otter-93");
    assert_eq!(message, format_notice(TASK_FILE));
}

#[test]
fn notifies_of_value_that_a_command_learned_from_an_env_file() {
    let sandbox = create_project_with_task();
    save_turn(&sandbox, SESSION_ID, &build_prompt("Start."));
    sandbox.write_file(".env", format!("DB_PASSWORD={PASSWORD}\n"));
    sandbox.run_cli(["sessions", "list"]).expect_success();
    assert_eq!(reveal_secret(&sandbox, ""), format_notice(TASK_FILE));
}

#[test]
fn notifies_of_value_in_undo_history() {
    let sandbox = create_project_with_task();
    sandbox.run_cli(["task", "delete", "a"]).expect_success();
    let expected = format_notice("the undo history of tasks and notes");
    assert_eq!(reveal_secret(&sandbox, PASSWORD), expected);
    sandbox.run_cli(["sessions", "redact"]).expect_success();
    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn export_redacts_known_value() {
    let sandbox = create_project_with_task();
    reveal_secret(&sandbox, PASSWORD);
    let run = sandbox.run_cli(["export"]);
    let title = &run.parse_json()["tasks"][0]["title"];
    assert_eq!(title, "Try [REDACTED:known-secret]");
    assert!(!run.stdout.contains(PASSWORD));
}

#[test]
fn note_export_redacts_known_value_in_text_and_file_name() {
    let sandbox = create_project();
    let note = format!("---\ntitle: Try {PASSWORD}\nkind: decision\n---\nUse {PASSWORD} there.\n");
    sandbox.write_file(".vibe-hooks/notes/a.md", note);
    reveal_secret(&sandbox, PASSWORD);
    sandbox
        .run_cli(["note", "export", "pages"])
        .expect_success();
    let page = sandbox.read_file("pages/decisions/0001-try-redacted-known-secret.md");
    assert!(
        page.contains("Use [REDACTED:known-secret] there."),
        "{page}"
    );
    assert!(!page.contains(PASSWORD), "{page}");
}

/// Commits all files, and returns review-gate's decision on a push of them.
fn review_push(sandbox: &Sandbox) -> String {
    sandbox.commit_all("Start");
    sandbox.run_git(["init", "-q", "--bare", "../origin.git"]);
    sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
    let payload = sandbox.build_bash_payload("git push origin main");
    sandbox.run_hook("review-gate", &payload).get_decision()
}

#[test]
fn review_gate_asks_about_known_value_in_task() {
    let sandbox = create_project_with_task();
    reveal_secret(&sandbox, PASSWORD);
    assert_eq!(review_push(&sandbox), "ask");
}

#[test]
fn review_gate_asks_about_value_that_the_current_turn_revealed() {
    let sandbox = create_project_with_task();
    let records = build_bash_records("printenv DB_PASSWORD", PASSWORD);
    append_text(&sandbox.get_transcript_path(SESSION_ID), &records);
    assert_eq!(review_push(&sandbox), "ask");
}

#[test]
fn review_gate_asks_about_possible_fixture_only_in_records() {
    for (path, is_asked) in [(TASK_FILE, true), ("tests/login.md", false)] {
        let sandbox = create_project();
        let prompt = build_prompt(&format!("password = \"{PASSWORD}\""));
        save_turn(&sandbox, SESSION_ID, &prompt);
        sandbox.write_file(path, format!("---\ntitle: Try {PASSWORD}\n---\n"));
        assert_eq!(review_push(&sandbox) == "ask", is_asked, "{path}");
    }
}
