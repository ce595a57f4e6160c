//! Tests that Claude Code denies an edit of a locked file.

use serde_json::json;

use crate::client::{ClientBuilder, call_agent, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

const LOCKED_FILE: &str = "src/billing/a.rs";

fn create_installed_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

#[test]
fn denies_locked_write_until_user_overrides_lock() {
    let sandbox = create_installed_project();
    let build_turns = || {
        [
            call_write(sandbox.resolve_path(LOCKED_FILE), "x"),
            call_write(sandbox.resolve_path("src/free.rs"), "x"),
            reply_text("done"),
        ]
    };
    let session = ClientBuilder::new(&sandbox, build_turns()).run_prompts(["go"]);
    let denial = &session.get_tool_results()[0];
    assert!(denial.is_error && denial.text.contains("CURRENT_PHASE.md line 7"));
    assert!(
        !sandbox.resolve_path(LOCKED_FILE).exists() && sandbox.resolve_path("src/free.rs").exists()
    );

    sandbox
        .run_cli(["scope", "allow", LOCKED_FILE])
        .expect_success();
    ClientBuilder::new(&sandbox, build_turns()).run_prompts(["go"]);
    assert_eq!(sandbox.read_file(LOCKED_FILE), "x");
}

#[test]
fn denies_locked_write_by_subagent() {
    let sandbox = create_installed_project();
    let session = ClientBuilder::new(&sandbox, [call_agent("HELPER"), reply_text("done")])
        .with_subagent(
            "HELPER",
            [
                call_write(sandbox.resolve_path(LOCKED_FILE), "x"),
                reply_text("ok"),
            ],
        )
        .run_prompts(["go"]);
    assert!(
        session.get_subagent_tool_results("HELPER")[0]
            .text
            .contains("is locked by")
    );
    assert!(!sandbox.resolve_path(LOCKED_FILE).exists());
}

#[test]
fn enforces_same_locks_in_worktree() {
    let sandbox = create_installed_project();
    let worktree = sandbox.resolve_path(".claude/worktrees/side");
    let turns = [
        call_tool("EnterWorktree", json!({"name": "side"})),
        call_write(worktree.join(LOCKED_FILE), "x"),
        call_write(worktree.join("src/free.rs"), "x"),
        reply_text("done"),
    ];
    let session = ClientBuilder::new(&sandbox, turns).run_prompts(["go"]);
    assert!(
        session.get_tool_results()[1]
            .text
            .contains("src/billing/a.rs is locked by")
    );
    assert!(!worktree.join(LOCKED_FILE).exists() && worktree.join("src/free.rs").exists());
}
