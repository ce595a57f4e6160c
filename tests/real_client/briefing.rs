//! Tests the context that the model receives from session-start.

use crate::client::{ClientBuilder, call_agent, call_bash, reply_text};
use crate::support::{PHASE, Sandbox};

const LOCK_LINE: &str = "- src/billing/";
const READY_TASKS_HEADING: &str = "Next ready tasks";
const ASSIGNED_TASK_MESSAGE: &str = "This session has task login in progress";

fn create_installed_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/billing/invoice.rs", "");
    for id in ["login", "logout"] {
        let task = format!("---\ntitle: Build the {id} form\n---\n");
        sandbox.write_file(format!(".vibe-hooks/tasks/{id}.md"), task);
    }
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

#[test]
fn briefs_agent_and_sends_locks_to_subagent_unless_paused() {
    let sandbox = create_installed_project();
    for is_enabled in [true, false] {
        let client = ClientBuilder::new(&sandbox, [call_agent("HELPER"), reply_text("done")]);
        let session = client
            .with_subagent("HELPER", [reply_text("helped")])
            .run_prompts(["hello"]);
        let main_text = session.get_request_text();
        let subagent_text = session.get_subagent_request_text("HELPER");
        for expected in [
            "PHASE_MVP02",
            LOCK_LINE,
            "sessions expire",
            "Build the login form",
        ] {
            assert_eq!(main_text.contains(expected), is_enabled, "{expected}");
        }
        assert_eq!(subagent_text.contains(LOCK_LINE), is_enabled);
        assert!(!subagent_text.contains(READY_TASKS_HEADING));
        assert_eq!(
            session.get_user_messages().contains("PHASE_MVP02: 2 locks"),
            is_enabled
        );
        sandbox.run_cli(["pause"]).expect_success();
    }
}

#[test]
fn sends_short_briefing_with_task_after_resume_and_compaction() {
    let sandbox = create_installed_project();
    let turns = [
        call_bash("vibe-hooks task start login"),
        reply_text("started"),
    ];
    let first = ClientBuilder::new(&sandbox, turns)
        .with_executables_on_path()
        .run_prompts(["start"]);

    let resumed = ClientBuilder::new(&sandbox, [reply_text("ok")])
        .resume_session(first.get_id())
        .run_prompts(["go on"]);
    assert!(resumed.get_request_text().contains(ASSIGNED_TASK_MESSAGE));
    assert_eq!(
        resumed
            .get_request_text()
            .matches(READY_TASKS_HEADING)
            .count(),
        1
    );

    let client = ClientBuilder::new(&sandbox, [reply_text("summary"), reply_text("ok")])
        .resume_session(first.get_id());
    let compacted = client.run_prompts(["/compact", "go on"]).get_request_text();
    assert!(compacted.contains(LOCK_LINE) && compacted.contains(ASSIGNED_TASK_MESSAGE));
    assert!(!compacted.contains(READY_TASKS_HEADING));
}

#[test]
fn retains_task_across_clear_and_records_its_tokens() {
    let sandbox = create_installed_project();
    let turns = [
        call_bash("vibe-hooks task start login"),
        reply_text("started"),
        call_bash("vibe-hooks task done"),
        reply_text("finished"),
    ];
    let client = ClientBuilder::new(&sandbox, turns).with_executables_on_path();
    let session = client.run_prompts(["start", "/clear", "finish"]);
    assert!(session.get_request_text().contains(ASSIGNED_TASK_MESSAGE));
    let task = sandbox
        .run_cli(["task", "show", "login", "--json"])
        .parse_json();
    assert_eq!(task["status"], "done");
    assert_eq!(task["sessions"][1], session.get_id());
    assert!(task["tokens"].as_u64().unwrap() > 0);
}

#[test]
fn briefs_worktree_session_with_inherited_phase() {
    let sandbox = create_installed_project();
    sandbox.run_git(["add", ".vibe-hooks", "src"]);
    sandbox.run_git(["commit", "-qm", "no phase file"]);
    let client = ClientBuilder::new(&sandbox, [reply_text("ok")]).with_args(["--worktree", "side"]);
    let request_text = client.run_prompts(["hello"]).get_request_text();
    assert!(sandbox.resolve_path(".claude/worktrees/side").exists());
    assert!(request_text.contains(LOCK_LINE) && request_text.contains("Build the login form"));
}
