//! Tests stop-gate in Claude Code.

use crate::client::{ClientBuilder, call_bash, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

fn create_project_with_check() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    let check = "test ! -f a.py || test -f fixed || { echo 'expiry FAILED'; exit 1; }";
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        format!("checks.commands = [{check:?}]"),
    );
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}

#[test]
fn blocks_stop_on_failing_check_unless_paused() {
    for is_paused in [false, true] {
        let sandbox = create_project_with_check();
        if is_paused {
            sandbox.run_cli(["pause"]).expect_success();
        }
        let turns = [
            call_write(sandbox.resolve_path("a.py"), "x"),
            reply_text("done"),
            call_bash("touch fixed"),
            reply_text("fixed"),
        ];
        let session = ClientBuilder::new(&sandbox, turns).run_prompts(["go"]);
        assert_eq!(
            session.get_request_text().contains("Its output ends"),
            !is_paused
        );
        assert_eq!(sandbox.resolve_path("fixed").exists(), !is_paused);
        assert!(!session.get_user_messages().contains("still fails"));
    }
}

#[test]
fn blocks_once_for_persistent_failure_and_never_for_open_task() {
    let sandbox = create_project_with_check();
    let task = sandbox
        .run_cli(["task", "add", "Expire sessions", "--json"])
        .parse_json();
    sandbox
        .run_cli(["task", "start", task["id"].as_str().unwrap()])
        .expect_success();
    let session = ClientBuilder::new(
        &sandbox,
        [
            call_bash("echo x > a.py"),
            reply_text("done"),
            reply_text("I cannot"),
        ],
    )
    .run_prompts(["go"]);
    assert_eq!(session.count_turns(), 3);
    assert!(session.get_user_messages().contains("still fails"));
    assert!(session.get_user_messages().contains("1 task left open"));
}
