//! Secrets in tasks and notes are redacted before they are stored, by every front end.

use serde_json::json;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::memory::records;
use vibe_hooks::project::Project;
use vibe_hooks::redact::Redactor;

use crate::support::board::BoardProcess;
use crate::support::mcp::McpClient;
use crate::support::{PHASE, ProcessOutput, Sandbox};

const TOKEN: &str = concat!("ghp_", "aB3dE6gH9jK2mN5pQ8", "sT1vW4yZ7bC0eF3hJ6");
const PLACEHOLDER: &str = "[REDACTED:github-token]";

/// Asserts that no file contains the first 16 bytes of `secret`.
#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, secret: &str) {
    let prefix = &secret.as_bytes()[..16];
    for (path, content) in sandbox.snapshot_files() {
        let offset = memchr::memmem::find(&content, prefix);
        assert_eq!(offset, None, "{}", path.display());
    }
}

#[test]
fn redacts_task_report() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/tasks/a.md", "---\ntitle: A\n---\n");
    let report = format!("Pushed with {TOKEN}.");
    sandbox
        .run_cli(["task", "done", "a", "--report", &report])
        .expect_success();
    let task = sandbox
        .run_cli(["task", "show", "a", "--json"])
        .parse_json();
    assert_eq!(task["report"], format!("Pushed with {PLACEHOLDER}."));
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn redacts_title_that_is_only_a_secret() {
    let sandbox = Sandbox::create_project(PHASE);
    let note = sandbox.run_cli(["note", "add", TOKEN, "--why", TOKEN, "--json"]);
    assert_eq!(note.parse_json()["title"], PLACEHOLDER);
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn redacts_title_before_undo_description_truncates_it() {
    let sandbox = Sandbox::create_project(PHASE);
    let title = format!("Rotate the token of the build bot, {TOKEN}");
    for noun in ["task", "note"] {
        sandbox.run_cli([noun, "add", &title]).expect_success();
    }
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn redacts_mcp_input() {
    let sandbox = Sandbox::create_project(PHASE);
    let mut mcp = McpClient::start(&mut sandbox.build_product_command("vibe-hooks"));
    mcp.call_tool("task_save", json!({"title": "A", "description": TOKEN}));
    mcp.call_tool("note_save", json!({"title": "B", "text": TOKEN}));
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn redacts_board_input() {
    let sandbox = Sandbox::create_project(PHASE);
    let board = BoardProcess::start(&sandbox);
    board.add_task(json!({"title": "A", "review_items": [{"text": TOKEN, "resolved": false}]}));
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn redacts_imported_store() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = json!({"id": 1, "title": TOKEN, "details": TOKEN, "log": [TOKEN]});
    let store = json!({"next_id": 2, "tasks": [task], "remote": TOKEN});
    let mut command = sandbox.build_product_command("vibe-hooks");
    ProcessOutput::run_with_stdin(command.args(["import", "-"]), store.to_string())
        .expect_success();
    assert_not_stored(&sandbox, TOKEN);
}

#[test]
fn preserves_handwritten_text_on_edit() {
    let sandbox = Sandbox::create_project(PHASE);
    let file = ".vibe-hooks/tasks/a.md";
    sandbox.write_file(file, format!("---\ntitle: A\n---\nA sample is {TOKEN}.\n"));
    sandbox
        .run_cli(["task", "done", "a", "--report", "Done"])
        .expect_success();
    assert!(sandbox.read_file(file).contains(TOKEN));
}

#[test]
fn undoes_change_after_stored_secret_is_redacted() {
    const SECRET: &str = "violet-harbor-lantern";
    let sandbox = Sandbox::create_project(PHASE);
    let task = sandbox
        .run_cli(["task", "add", SECRET, "--json"])
        .parse_json();
    let id = task["id"].as_str().unwrap();
    sandbox
        .run_cli(["task", "done", id, "--report", SECRET])
        .expect_success();
    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    let redactor = Redactor::new(&[SECRET.to_owned()], []).unwrap();
    let changed_paths = records::redact_stored_records(&project, &redactor).unwrap();
    assert_eq!(changed_paths, [format!(".vibe-hooks/tasks/{id}.md")]);
    assert_not_stored(&sandbox, SECRET);
    sandbox.run_cli(["undo"]).expect_success();
    let task = sandbox.run_cli(["task", "show", id, "--json"]).parse_json();
    assert_eq!(task["title"], "[REDACTED:user-pattern]");
    assert_eq!(task["status"], "todo");
}

#[test]
fn import_prints_redacted_title() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("plan.yml", format!("tasks:\n- title: Rotate {TOKEN}\n"));
    for arguments in [&["--dry-run"][..], &["--dry-run", "--json"], &[]] {
        let run = sandbox.run_cli([&["import", "plan.yml"], arguments].concat());
        assert!(run.expect_success().contains(PLACEHOLDER), "{}", run.stdout);
        assert!(!run.stdout.contains(TOKEN), "{}", run.stdout);
    }
}

#[test]
fn import_prints_redacted_error() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(
        "plan.yml",
        format!("tasks:\n- title: A\n  depends_on: {TOKEN}\n"),
    );
    let run = sandbox.run_cli(["import", "plan.yml"]);
    assert!(run.expect_failure().contains(PLACEHOLDER), "{}", run.stderr);
}

#[test]
fn repeated_import_skips_task_whose_title_was_redacted() {
    let sandbox = Sandbox::create_project(PHASE);
    let plan = format!("tasks:\n- title: Rotate {TOKEN}\n  description: It is {TOKEN}.\n");
    sandbox.write_file("plan.yml", plan);
    sandbox.run_cli(["import", "plan.yml"]).expect_success();
    let run = sandbox.run_cli(["import", "plan.yml"]);
    assert_eq!(run.expect_success(), "Added 0, updated 0, skipped 1\n");
    assert_eq!(run.stderr, "");
}
