//! Tests that the user's changes are not attributed to the agent.

use std::time::Duration;

use serde_json::json;

use super::{format_violation, is_turn_blocked, run_as_agent, send_event};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, begin_call, create_billing_project, end_call, run_call, run_stop_gate,
};
use crate::support::{PHASE, SESSION_ID, Sandbox};

const ONLY_TOUCH: &str = "## Now: PHASE_MVP01\n## Only touch: `src/auth/`\n";
const UNKNOWN_AUTHOR: &str = "Locked files changed, by an unknown author: src/billing/tax.py.";
const WEAKEN_CONFIG: [&str; 4] = ["config", "set", "hooks.review_gate", "false"];

#[test]
fn does_not_claim_agent_authorship_in_violation_message() {
    let sandbox = create_billing_project(PHASE);
    assert_eq!(
        run_call(&sandbox, "echo edit > src/billing/tax.py").get_model_context(),
        "Scope breach: protected files changed during the agent's call.\n\
         - src/billing/tax.py (changed), locked by `src/billing/` (CURRENT_PHASE.md line 7)\n\
         Nothing was reverted. If your call did this, run `vibe-hooks scope restore` to bring the \
         earlier content back. If it may be the user's own edit, or the change is needed, leave it \
         and tell the user, who can keep it with `vibe-hooks scope accept`."
    );
}

#[test]
fn does_not_attribute_edit_during_permission_prompt_to_agent() {
    let sandbox = create_billing_project(PHASE);
    send_event(&sandbox, "PreToolUse", "./tool", json!({})).expect_success();
    sandbox.write_file(LOCKED_FILE, "the user's edit\n");
    // Sleep for longer than a hook can be delayed. A real sleep is needed because ctime cannot be
    // set.
    std::thread::sleep(Duration::from_millis(2100));
    let output = send_event(&sandbox, "PostToolUse", "./tool", json!({"duration_ms": 1}));
    assert_eq!(
        output.get_user_message(),
        "Locked files changed, by an unknown author: src/billing/tax.py."
    );
    assert!(!is_turn_blocked(&sandbox));
}

/// Returns what the user is told after saving a locked file while `command` runs.
fn save_during_command(command: &str) -> String {
    let sandbox = create_billing_project(PHASE);
    std::fs::hard_link(
        sandbox.resolve_path(LOCKED_FILE),
        sandbox.resolve_path("hard-link"),
    )
    .unwrap();
    assert_eq!(
        send_event(&sandbox, "PreToolUse", command, json!({})).expect_success(),
        ""
    );
    sandbox.write_file(LOCKED_FILE, "the user's edit\n");
    let message = send_event(&sandbox, "PostToolUse", command, json!({})).get_user_message();
    assert_eq!(is_turn_blocked(&sandbox), message != UNKNOWN_AUTHOR);
    message
}

#[test]
fn save_during_a_command_that_cannot_write_the_file_is_no_violation() {
    for command in [
        "sleep 30 && echo done > status.txt",
        "cd src/auth && sed -i s/3/4/ login.py",
        "mkdir -p docs && cp src/billing/tax.py docs/copy.py",
        "git fetch origin && git add -A",
    ] {
        assert_eq!(save_during_command(command), UNKNOWN_AUTHOR, "{command}");
    }
}

#[test]
fn change_during_a_command_that_may_write_the_file_is_a_violation() {
    for command in [
        "./tool > status.txt",
        "echo done > \"$(./tool)\"",
        "cp .gitignore \"$UNSET\"",
        "echo done > hard-link",
        "cd missing; echo done > status.txt",
        "ln -s src/billing link",
        "test -f missing && ./tool",
        "git commit -m Save",
    ] {
        assert_eq!(
            save_during_command(command),
            format_violation(LOCKED_FILE),
            "{command}"
        );
    }
}

#[test]
fn save_in_the_editors_history_is_no_violation() {
    let content = "the user's edit\n";
    for is_saved_during_call in [false, true] {
        let sandbox = create_billing_project(PHASE);
        let history = sandbox.home.join(".config/Code/User/History/-1a2b3c");
        sandbox.write_file(history.join("Ab1c.py"), content);
        run_call(&sandbox, "true");
        begin_call(&sandbox, SESSION_ID, "build");
        sandbox.write_file(LOCKED_FILE, content);
        let mut expected = format_violation(LOCKED_FILE);
        if is_saved_during_call {
            sandbox.write_file(history.join("Xy2z.py"), content);
            expected = UNKNOWN_AUTHOR.to_owned();
        }
        assert_eq!(
            end_call(&sandbox, SESSION_ID, "build").get_user_message(),
            expected
        );
    }
}

#[test]
fn does_not_report_commands_run_by_user() {
    for phase in [
        PHASE,
        ONLY_TOUCH,
        "## Now: PHASE_MVP01\n## Do NOT touch: `*.md`, `*.toml`\n",
    ] {
        for is_during_call in [false, true] {
            let sandbox = create_billing_project(phase);
            begin_call(&sandbox, SESSION_ID, "first");
            if !is_during_call {
                end_call(&sandbox, SESSION_ID, "first").expect_success();
            }
            sandbox.run_cli(WEAKEN_CONFIG).expect_success();
            sandbox
                .run_cli(["phase", "next", "PHASE_NEXT", "--force"])
                .expect_success();
            assert_eq!(
                end_call(&sandbox, SESSION_ID, "first").expect_success(),
                "",
                "{phase}"
            );
            assert_eq!(run_call(&sandbox, "true").expect_success(), "", "{phase}");
            assert_eq!(
                run_stop_gate(&sandbox, json!({})).expect_success(),
                "",
                "{phase}"
            );
        }
    }
}

#[test]
fn reports_weakening_command_in_agent_script_as_violation() {
    let sandbox = create_billing_project(PHASE);
    begin_call(&sandbox, SESSION_ID, "script");
    run_as_agent(&sandbox, SESSION_ID, &WEAKEN_CONFIG).expect_success();
    assert_eq!(
        end_call(&sandbox, SESSION_ID, "script").get_user_message(),
        format_violation(".vibe-hooks/config.toml")
    );
}

#[test]
fn ignores_touch_of_large_file() {
    let sandbox = create_billing_project(PHASE);
    let large_file = std::fs::File::create(sandbox.resolve_path("src/billing/large")).unwrap();
    large_file.set_len(40 << 20).unwrap();
    assert_eq!(
        run_call(&sandbox, "touch src/billing/large").expect_success(),
        ""
    );
}

#[test]
fn call_in_a_version_2_journal_stays_open() {
    // A commit would be newer than the sample's last comparison, and so part of the call.
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    run_call(&sandbox, "true");
    let journal = std::fs::read(crate::support::get_data_path("formats/watch-2/journal")).unwrap();
    sandbox.write_file(".git/vibe-hooks/state/trees/main/watch/journal", journal);
    sandbox.write_file(LOCKED_FILE, "RATE = 9\n");
    let answer = end_call(&sandbox, SESSION_ID, "call");
    assert_eq!(answer.get_user_message(), format_violation(LOCKED_FILE));
}
