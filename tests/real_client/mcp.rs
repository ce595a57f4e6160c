//! Tests the MCP server with Claude Code as its client.

use serde_json::json;

use crate::client::{ClientBuilder, call_tool, call_write, reply_text};
use crate::support::{PHASE, Sandbox};

#[test]
fn manages_tasks_and_notes_over_mcp_until_uninstall() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["install", "--mcp"]).expect_success();
    let call_mcp_tool = |name: &str, input| call_tool(&format!("mcp__vibe-hooks__{name}"), input);
    let run_session = |turns: Vec<_>| {
        let client = ClientBuilder::new(&sandbox, turns)
            .with_permissions("acceptEdits", &["mcp__vibe-hooks"]);
        client.run_prompts(["go"])
    };
    let session = run_session(vec![
        call_mcp_tool(
            "task_save",
            json!({"title": "Expire sessions", "status": "in_progress"}),
        ),
        call_mcp_tool(
            "note_save",
            json!({"title": "Tokens last an hour", "files": ["src/billing/", "src/auth/"]}),
        ),
        call_mcp_tool("search", json!({"query": "expiring", "kinds": ["task"]})),
        call_write(sandbox.resolve_path("src/auth/ttl.py"), "TTL = 3600"),
        reply_text("done"),
    ]);
    let results = session.get_tool_results();
    assert!(results.iter().all(|result| !result.is_error), "{results:?}");
    assert!(results[2].text.contains("Expire sessions"));
    assert!(
        session
            .get_request_text()
            .contains("applies to src/auth/ttl.py: Tokens last an hour")
    );
    let tasks = sandbox.run_cli(["task", "list", "--json"]).parse_json();
    assert_eq!(tasks[0]["session"], session.get_id());

    sandbox.run_cli(["uninstall"]).expect_success();
    let session = run_session(vec![
        call_mcp_tool("task_list", json!({})),
        reply_text("done"),
    ]);
    assert!(session.get_tool_results()[0].is_error);
}
