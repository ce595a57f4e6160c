//! Tests projects in unusual repositories, or outside any repository.

use std::fs;

use super::{
    LOCKED_FILE, assert_common_operations_succeed, populate_project,
    simulate_write_and_check_report, try_run_cli,
};
use crate::support::{PHASE, Sandbox};

#[track_caller]
fn assert_project_works(sandbox: &Sandbox) {
    populate_project(sandbox);
    assert_common_operations_succeed(sandbox, &|name| sandbox.build_product_command(name));
    assert!(simulate_write_and_check_report(sandbox, LOCKED_FILE));
}

#[test]
fn works_on_unborn_branch() {
    let sandbox = Sandbox::create_project(PHASE);
    assert_project_works(&sandbox);
    assert!(
        sandbox
            .run_cli(["scope", "check"])
            .stdout
            .contains(LOCKED_FILE)
    );
}

#[test]
fn works_without_repository() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    assert_project_works(&sandbox);
    for command_line in ["scope check", "review show"] {
        let output = try_run_cli(&|name| sandbox.build_product_command(name), command_line);
        assert!(
            output.expect_failure().contains("git"),
            "{command_line}: {output:#?}"
        );
    }
}

#[test]
fn works_without_git_identity() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    sandbox.write_file(
        sandbox.home.join(".gitconfig"),
        "[user]\nuseConfigOnly = true",
    );
    assert_project_works(&sandbox);
}

#[test]
fn works_without_git_executable() {
    let sandbox = Sandbox::create_project(PHASE);
    populate_project(&sandbox);
    sandbox.commit_all("Start");
    let create_command = |name: &str| {
        let mut command = sandbox.build_product_command(name);
        command.env("PATH", &sandbox.home);
        command
    };
    assert_common_operations_succeed(&sandbox, &create_command);
    assert!(
        try_run_cli(&create_command, "scope check")
            .expect_failure()
            .contains("PATH")
    );
}

#[test]
fn works_in_worktree_of_bare_repository() {
    let mut sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    sandbox.run_git(["clone", "-q", "--bare", ".", "../bare.git"]);
    sandbox.run_git(["-C", "../bare.git", "worktree", "add", "-q", "../tree"]);
    sandbox.root = sandbox.base.join("tree");
    assert_project_works(&sandbox);
    assert!(
        sandbox
            .resolve_path("../bare.git/vibe-hooks/sessions.git")
            .exists()
    );

    sandbox.root = sandbox.base.join("bare.git");
    assert!(
        sandbox
            .run_cli(["task", "list"])
            .expect_failure()
            .contains("no project")
    );
}

#[test]
fn guards_nested_repository_and_submodule_in_locked_directory() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    sandbox.run_git(["clone", "-q", ".", "src/billing/nested"]);
    fs::remove_file(sandbox.resolve_path("src/billing/nested/CURRENT_PHASE.md")).unwrap();
    let check_output = sandbox.run_cli(["scope", "check"]);
    assert!(
        check_output.stdout.contains("src/billing/nested"),
        "{check_output:?}"
    );
    add_submodule(&sandbox, "src/billing/module");
    assert_project_works(&sandbox);
    for file in ["src/billing/nested/a.py", "src/billing/module/a.py"] {
        let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(file));
        assert_eq!(output.get_decision(), "deny", "{file}");
        assert!(simulate_write_and_check_report(&sandbox, file), "{file}");
    }
}

#[test]
fn works_when_project_is_submodule() {
    let mut sandbox = Sandbox::create_project("## Do NOT touch: `README.md`");
    sandbox.commit_all("Start");
    add_submodule(&sandbox, "module");
    sandbox.root = sandbox.resolve_path("module");
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    assert_project_works(&sandbox);
    assert!(
        sandbox
            .resolve_path("../.git/modules/module/vibe-hooks")
            .exists()
    );
}

fn add_submodule(sandbox: &Sandbox, path: &str) {
    sandbox.run_git(["init", "-q", "../library"]);
    sandbox.run_git(["-C", "../library", "commit", "--allow-empty", "-m", "Start"]);
    let library = sandbox.base.join("library");
    let add_args = ["-c", "protocol.file.allow=always", "submodule", "add"];
    sandbox.run_git(
        add_args
            .into_iter()
            .chain([library.to_str().unwrap(), path]),
    );
}
