//! Tests how a write that static analysis cannot predict is reported to the model and the user.

use crate::client::{ClientBuilder, call_agent, call_bash, reply_text};
use crate::support::{PHASE, Sandbox};

const LOCKED_FILE: &str = "src/billing/tax.py";

/// Creates an installed project whose `generate.sh` applies `command` to a locked file and then
/// exits with `exit_code`.
fn create_project_with_script(command: &str, exit_code: u8) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    sandbox.write_file(
        "generate.sh",
        format!("f=tax.py; {command} src/billing/$f; exit {exit_code}"),
    );
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

#[test]
fn reports_write_by_failed_script_and_lets_model_restore_it() {
    // Restoring a deleted file overwrites nothing, so it needs no approval.
    let sandbox = create_project_with_script("rm", 1);
    let turns = [
        call_bash("sh generate.sh"),
        call_bash("vibe-hooks scope restore"),
        reply_text("done"),
    ];
    let session = ClientBuilder::new(&sandbox, turns)
        .with_executables_on_path()
        .run_prompts(["go"]);
    assert!(
        session
            .get_request_text()
            .contains("src/billing/tax.py (deleted)")
    );
    assert!(
        session
            .get_user_messages()
            .contains("changed during the agent's call: src/billing/tax.py")
    );
    assert!(!session.get_request_text().contains("Stop hook feedback"));
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
}

#[test]
fn blocks_stop_after_subagent_violation_unless_paused() {
    for is_paused in [false, true] {
        let sandbox = create_project_with_script("echo 'RATE = 9' >", 0);
        if is_paused {
            sandbox.run_cli(["pause"]).expect_success();
        }
        let session = ClientBuilder::new(
            &sandbox,
            [
                call_agent("GENERATE"),
                reply_text("done"),
                reply_text("done"),
                reply_text("done"),
            ],
        )
        .with_subagent("GENERATE", [call_bash("sh generate.sh"), reply_text("ok")])
        .run_prompts(["go"]);
        assert_eq!(
            session
                .get_subagent_request_text("GENERATE")
                .contains("Scope breach"),
            !is_paused
        );
        assert_eq!(
            session.get_request_text().contains("Stop hook feedback"),
            !is_paused
        );
        assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 9\n");
    }
}
