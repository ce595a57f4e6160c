//! Tests that Claude Code sessions are saved and can be resumed in another clone.

use serde_json::json;

use crate::client::{ClientBuilder, call_agent, call_bash, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

fn create_installed_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("first");
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

/// Returns the content of every stored object. It is read with plain git, so that reading does not
/// trigger a catch-up save.
fn read_stored_objects(sandbox: &Sandbox) -> String {
    let repository = "--git-dir=.git/vibe-hooks/sessions.git";
    sandbox.run_git([repository, "cat-file", "--batch-all-objects", "--batch"])
}

#[test]
fn saves_redacted_session_with_subagent_and_commit() {
    let sandbox = create_installed_project();
    let turns = [
        call_bash("echo $DEPLOY_TOKEN"),
        call_agent("MARK"),
        call_bash("git add -A && git commit -qm Notes"),
        reply_text("All done."),
    ];
    let subagent_turns = [
        call_write(sandbox.resolve_path("notes.md"), "notes"),
        reply_text("Subagent done."),
    ];
    let client = ClientBuilder::new(&sandbox, turns).with_subagent("MARK", subagent_turns);
    let session = client
        .with_env("DEPLOY_TOKEN", "aaaa-bbbb-1")
        .run_prompts(["Write notes"]);

    let original = sandbox.read_file(session.find_transcript());
    let stored = read_stored_objects(&sandbox);
    assert!(original.contains("aaaa-bbbb-1") && !stored.contains("aaaa-bbbb-1"));
    assert!(stored.contains("All done.") && stored.contains("Subagent done."));
    let export_output = sandbox.run_cli(["sessions", "export", session.get_id()]);
    assert_eq!(
        export_output.expect_success().lines().count(),
        original.lines().count()
    );
    let show_output = sandbox.run_cli(["sessions", "show", session.get_id()]);
    assert!(
        show_output.expect_success().contains("(1 tool call)"),
        "{show_output:?}"
    );
    let trace = sandbox
        .run_cli(["sessions", "trace", "HEAD", "--json"])
        .parse_json();
    assert_eq!(trace[0]["evidence"], "made_commit");
}

#[test]
fn saves_complete_session_that_enters_worktree() {
    let sandbox = create_installed_project();
    let enter_worktree = call_tool("EnterWorktree", json!({"name": "side"}));
    let client = ClientBuilder::new(
        &sandbox,
        [reply_text("Before."), enter_worktree, reply_text("Inside.")],
    );
    let session = client
        .with_permissions("acceptEdits", &["EnterWorktree"])
        .run_prompts(["one", "two"]);
    assert!(sandbox.resolve_path(".claude/worktrees/side").exists());
    assert!(read_stored_objects(&sandbox).contains("Inside."));
    let export_output = sandbox.run_cli(["sessions", "export", session.get_id()]);
    let original = sandbox.read_file(session.find_transcript());
    assert_eq!(
        export_output.expect_success().lines().count(),
        original.lines().count()
    );
}

#[test]
fn resumes_restored_session_in_another_clone() {
    let first = create_installed_project();
    let second = create_installed_project();
    let token = ["gh", "p_", &"a1B2c3".repeat(6)].concat();
    let response = reply_text("The word is heron.").with_thinking(&format!("Pondering {token}"));
    let session =
        ClientBuilder::new(&first, [response]).run_prompts([format!("Pick a word, using {token}")]);
    let remote = first.base.join("remote.git");
    let remote = remote.to_str().unwrap();
    first.run_git(["init", "-q", "--bare", remote]);
    first.run_cli(["sessions", "push", remote]).expect_success();
    second
        .run_cli(["sessions", "pull", remote])
        .expect_success();
    second
        .run_cli(["sessions", "restore", session.get_id()])
        .expect_success();

    let client =
        ClientBuilder::new(&second, [reply_text("Still heron.")]).resume_session(session.get_id());
    let resumed = client.run_prompts(["Which word?"]);
    let request_text = resumed.get_request_text();
    for text in ["Pick a word", "The word is heron.", "placeholder"] {
        assert!(
            request_text.contains(text),
            "{text} is not in {request_text}"
        );
    }
    assert!(!request_text.contains(&token) && !request_text.contains("Pondering"));
    let show_output = second.run_cli(["sessions", "show", session.get_id()]);
    for text in ["The word is heron.", "Still heron."] {
        assert_eq!(
            show_output.expect_success().matches(text).count(),
            1,
            "{show_output:?}"
        );
    }
}
