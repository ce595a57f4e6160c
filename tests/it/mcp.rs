//! Tests the MCP server.

use serde_json::{Value, json};

use crate::support::mcp::McpClient;
use crate::support::{PHASE, SESSION_ID, Sandbox};

const MAX_RESULT_BYTES: usize = 8000;

fn start_server(sandbox: &Sandbox) -> McpClient {
    McpClient::start(
        sandbox
            .build_product_command("vibe-hooks")
            .env("CLAUDE_CODE_SESSION_ID", SESSION_ID),
    )
}

/// Calls `tool` until no page remains and returns all pages. Asserts that each is smaller than
/// `MAX_RESULT_BYTES`.
fn fetch_all_pages(mcp: &mut McpClient, tool: &str, mut arguments: Value) -> Vec<Value> {
    let mut pages = Vec::new();
    loop {
        let page = mcp.call_tool(tool, arguments.clone());
        assert!(page.to_string().len() < MAX_RESULT_BYTES);
        arguments["offset"] = page["next_offset"].clone();
        pages.push(page);
        if arguments["offset"].is_null() {
            return pages;
        }
    }
}

#[test]
fn limits_count_and_size_of_tool_definitions() {
    let sandbox = Sandbox::create_project(PHASE);
    let tools = start_server(&sandbox).send_request("tools/list", json!({}))["tools"].take();
    assert!((1..=12).contains(&tools.as_array().unwrap().len()));
    let size = tools.to_string().chars().count();
    assert!(size < 8000, "{size} characters");
    let save_properties = &tools[2]["inputSchema"]["properties"];
    assert_eq!(
        [
            &save_properties["title"]["type"],
            &save_properties["description"]["type"]
        ],
        ["string"; 2],
        "{save_properties}"
    );
    assert!(
        save_properties["status"]
            .to_string()
            .contains("in_progress")
    );
}

#[test]
fn supports_task_lifecycle_from_add_to_done() {
    let sandbox = Sandbox::create_project(PHASE);
    let mcp = &mut start_server(&sandbox);
    let first_id =
        mcp.call_tool("task_save", json!({"title": "Schema", "files": ["db/*"]}))["id"].take();
    mcp.call_tool("task_save", json!({"title": "Queries", "depends_on": [first_id], "files": ["db/q.sql"], "waits_for": ["audit"]}));
    assert_eq!(
        mcp.call_tool("task_next", json!({}))["items"][0]["id"],
        first_id
    );
    assert_eq!(
        mcp.call_tool("task_plan", json!({"view": "conflicts"}))["total"],
        1
    );
    assert_eq!(
        mcp.call_tool(
            "task_save",
            json!({"id": first_id, "status": "in_progress"})
        )["held_by"],
        "session"
    );

    let note_id = mcp.call_tool(
        "note_save",
        json!({"title": "Use UUID keys", "why": "merging"}),
    )["id"]
        .take();
    assert_eq!(
        mcp.call_tool("note_read", json!({"id": note_id}))["why"],
        "merging"
    );
    assert_eq!(
        mcp.call_tool("task_show", json!({"id": first_id}))["linked_from"][1]["id"],
        note_id
    );
    assert_eq!(
        mcp.call_tool("search", json!({"query": "uuid"}))["items"][0]["kind"],
        "note"
    );

    mcp.call_tool(
        "task_save",
        json!({"id": first_id, "status": "done", "report": "Made it."}),
    );
    let task = sandbox
        .run_cli(["task", "show", first_id.as_str().unwrap(), "--json"])
        .parse_json();
    assert_eq!([&task["status"], &task["report"]], ["done", "Made it."]);
    assert_eq!(
        mcp.call_tool(
            "task_manage",
            json!({"action": "resolve", "event": "audit"})
        )[0]["title"],
        "Queries"
    );
    assert_eq!(
        mcp.call_tool("phase", json!({"check": true}))["ready"],
        false
    );
    mcp.call_tool("undo", json!({}));
    assert_eq!(mcp.call_tool("task_next", json!({}))["total"], 0);
}

#[test]
fn converts_absolute_project_path_to_relative() {
    let sandbox = Sandbox::create_project(PHASE);
    let mcp = &mut start_server(&sandbox);
    let file = sandbox.resolve_path("src/new.py");
    let glob = sandbox.resolve_path("db/*.sql");
    mcp.call_tool("task_save", json!({"title": "A", "files": [file, glob]}));
    mcp.call_tool("note_save", json!({"title": "N", "files": [file]}));
    let plan = json!({"tasks": [{"title": "B", "files": [file]}]}).to_string();
    mcp.call_tool("transfer", json!({"action": "import", "yaml": plan}));

    let conflicts = mcp.call_tool("task_plan", json!({"view": "conflicts", "files": [file]}));
    assert_eq!(conflicts["total"], 2);
    let export = sandbox.run_cli(["export"]).parse_json();
    let records = ["tasks", "notes"].map(|key| export[key].as_array().unwrap());
    for record in records.into_iter().flatten() {
        let expected = if record["title"] == "A" {
            json!(["src/new.py", "db/*.sql"])
        } else {
            json!(["src/new.py"])
        };
        assert_eq!(record["files"], expected);
    }
}

#[test]
fn paginates_long_lists_and_texts_without_loss() {
    let sandbox = Sandbox::create_project(PHASE);
    for number in 0..120 {
        let text = format!("---\ntitle: 작업 {}\n---\n", "long ".repeat(40));
        sandbox.write_file(format!(".vibe-hooks/tasks/t{number:03}.md"), text);
    }
    let mcp = &mut start_server(&sandbox);
    let count_items = |pages: Vec<Value>| {
        pages
            .iter()
            .map(|page| page["items"].as_array().unwrap().len())
            .sum::<usize>()
    };
    assert_eq!(
        count_items(fetch_all_pages(mcp, "task_list", json!({}))),
        120
    );
    assert_eq!(
        count_items(fetch_all_pages(
            mcp,
            "search",
            json!({"query": "작업", "limit": 50})
        )),
        120
    );

    let report = "\"quoted\" 보고\n".repeat(3000);
    mcp.call_tool("task_save", json!({"id": "t007", "report": report}));
    let chunks = fetch_all_pages(mcp, "task_show", json!({"id": "t007"}));
    let task_json: String = chunks
        .iter()
        .map(|chunk| chunk["piece_of_json"].as_str().unwrap())
        .collect();
    assert_eq!(
        serde_json::from_str::<Value>(&task_json).unwrap()["report"],
        report.trim_end()
    );
}

#[test]
fn returns_tool_errors_for_invalid_calls_and_exits_with_client() {
    let sandbox = Sandbox::create_empty();
    let mut mcp = start_server(&sandbox);
    assert!(
        mcp.try_call_tool("task_list", json!({}))
            .unwrap_err()
            .contains("in no project")
    );
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    assert!(
        mcp.try_call_tool("task_save", json!({"titel": "x"}))
            .unwrap_err()
            .contains("unknown field `titel`")
    );
    assert!(
        mcp.try_call_tool("task_show", json!({"id": "zz"}))
            .unwrap_err()
            .contains("no task `zz`")
    );
    assert!(mcp.server.wait().unwrap().success());
}

#[test]
fn rejects_consent_given_by_agent() {
    let sandbox = Sandbox::create_project(PHASE);
    let mut mcp = start_server(&sandbox);
    mcp.call_tool(
        "task_save",
        json!({"title": "Run it", "waits_for": ["consent"]}),
    );
    let result = mcp.try_call_tool(
        "task_manage",
        json!({"action": "resolve", "event": " Consent"}),
    );
    assert!(
        result
            .unwrap_err()
            .contains("vibe-hooks task resolve consent")
    );
    assert_eq!(mcp.call_tool("task_next", json!({}))["total"], 0);
}

#[test]
fn rejects_writes_to_locked_paths_and_removal_of_consent() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = sandbox
        .run_cli(["task", "add", "Run it", "--waits-for", "consent", "--json"])
        .parse_json();
    sandbox.run_cli(["note", "add", "Cents"]).expect_success();
    let mut mcp = start_server(&sandbox);
    for (action, path, expected_error) in [
        ("export", "src/billing/all.json", "is locked"),
        ("export", "src/CURRENT_PHASE.md", "phase file"),
        ("export_notes", "src/billing/notes", "is locked"),
    ] {
        let result = mcp.try_call_tool("transfer", json!({"action": action, "path": path}));
        assert!(result.unwrap_err().contains(expected_error), "{path}");
    }
    let result = mcp.try_call_tool("task_save", json!({"id": task["id"], "waits_for": []}));
    assert!(result.unwrap_err().contains("the user's to give"));
}

#[cfg(target_os = "linux")]
#[test]
fn bounds_memory_for_pipelined_requests() {
    use std::io::{BufRead, Write};

    const REQUEST_COUNT: usize = 4000;
    let sandbox = Sandbox::create_project(PHASE);
    let mut mcp = start_server(&sandbox);
    let status_file = format!("/proc/{}/status", mcp.server.id());
    let read_peak_kib = || {
        let status = std::fs::read_to_string(&status_file).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM:"));
        let value = line.unwrap().split_whitespace().nth(1).unwrap();
        value.parse::<usize>().unwrap()
    };
    let initial_kib = read_peak_kib();
    let mut requests = String::new();
    for id in 0..REQUEST_COUNT {
        let params = json!({"name": "undo", "arguments": {"history": true}});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        requests += &format!("{request}\n");
    }
    let stdin = mcp.server.stdin.as_mut().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| stdin.write_all(requests.as_bytes()).unwrap());
        let responses = (&mut mcp.responses).lines().take(REQUEST_COUNT);
        assert_eq!(responses.count(), REQUEST_COUNT);
    });
    let growth_kib = read_peak_kib() - initial_kib;
    assert!(growth_kib < 8 << 10, "{growth_kib} KiB");
}
