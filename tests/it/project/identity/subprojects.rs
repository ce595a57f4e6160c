//! A project in a subdirectory of a repository keeps its data when the subdirectory moves.

use super::*;

fn write_subproject(sandbox: &Sandbox, directory: &str) {
    sandbox.write_file(format!("{directory}/CURRENT_PHASE.md"), PHASE);
    sandbox.write_file(format!("{directory}/{CONFIG_FILE}"), CHECK_CONFIG);
}

/// Creates a repository whose only project is in `app`, and is trusted.
fn create_repository() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    write_subproject(&sandbox, "app");
    sandbox.commit_all("Start");
    sandbox
        .run_cli_in(sandbox.resolve_path("app"), &["trust"])
        .expect_success();
    sandbox
}

#[test]
fn trust_follows_git_mv() {
    let sandbox = create_repository();
    sandbox.run_git(["mv", "app", "shop"]);
    assert!(is_trusted(&sandbox, &sandbox.resolve_path("shop")));
}

#[test]
fn pause_follows_a_move() {
    let sandbox = create_repository();
    sandbox
        .run_cli_in(sandbox.resolve_path("app"), &["pause"])
        .expect_success();
    fs::rename(sandbox.resolve_path("app"), sandbox.resolve_path("shop")).unwrap();
    assert_eq!(
        start_session(&sandbox, &sandbox.resolve_path("shop")).get_model_context(),
        ""
    );
    sandbox
        .run_cli_in(sandbox.resolve_path("shop"), &["resume"])
        .expect_success();
    assert_ne!(
        start_session(&sandbox, &sandbox.resolve_path("shop")).get_model_context(),
        ""
    );
}

#[test]
fn usage_follows_git_mv() {
    let sandbox = create_repository();
    let message = json!({"id": "m", "model": "m", "usage": {"output_tokens": 7}});
    let reply =
        json!({"type": "assistant", "cwd": sandbox.resolve_path("app"), "message": message});
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &format!("{reply}\n"),
    );
    sandbox.run_cli(["usage"]).expect_success();
    sandbox.run_git(["mv", "app", "shop"]);
    let run = sandbox.run_cli_in(
        sandbox.resolve_path("shop"),
        &["usage", "--json", "--project"],
    );
    assert_eq!(run.parse_json()["totals"]["output_tokens"], 7);
}

#[test]
fn trust_follows_a_move_that_is_pulled() {
    let sandbox = create_repository();
    let clone = clone_repository(&sandbox, "project", "clone");
    sandbox.run_git(["mv", "app", "shop"]);
    sandbox.commit_all("Move");
    sandbox.run_git(["-C", "../clone", "pull", "-q"]);
    assert!(is_trusted(&sandbox, &clone.join("shop")));
}

#[test]
fn trust_applies_on_a_branch_from_before_the_move() {
    let sandbox = create_repository();
    sandbox.run_git(["switch", "-q", "-c", "moved"]);
    sandbox.run_git(["mv", "app", "shop"]);
    sandbox.commit_all("Move");
    start_session(&sandbox, &sandbox.resolve_path("shop")).expect_success();
    for (branch, directory) in [("main", "app"), ("moved", "shop")] {
        sandbox.run_git(["switch", "-q", branch]);
        start_session(&sandbox, &sandbox.resolve_path(directory)).expect_success();
        assert!(
            is_trusted(&sandbox, &sandbox.resolve_path(directory)),
            "{branch}"
        );
    }
}

#[test]
fn new_project_in_the_former_subdirectory_is_not_trusted() {
    let sandbox = create_repository();
    sandbox.run_git(["mv", "app", "shop"]);
    start_session(&sandbox, &sandbox.resolve_path("shop")).expect_success();
    write_subproject(&sandbox, "app");
    start_session(&sandbox, &sandbox.resolve_path("app")).expect_success();
    assert!(!is_trusted(&sandbox, &sandbox.resolve_path("app")));
    assert!(is_trusted(&sandbox, &sandbox.resolve_path("shop")));
}

#[test]
fn project_that_is_added_after_another_was_deleted_is_not_trusted() {
    let sandbox = create_repository();
    sandbox.run_git(["rm", "-qr", "app"]);
    sandbox.commit_all("Delete");
    write_subproject(&sandbox, "shop");
    sandbox.commit_all("Add");
    assert!(!is_trusted(&sandbox, &sandbox.resolve_path("shop")));
}
