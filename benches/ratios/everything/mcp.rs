//! Benchmarks each MCP tool.

use serde_json::{Value, json};

use super::table::Iteration;
use super::{PerSize, ResultTable};
use crate::support::Sandbox;
use crate::support::mcp::McpClient;

pub(super) fn benchmark_tools(projects: &PerSize<Sandbox>, table: &mut ResultTable) {
    let mut servers = projects
        .each_ref()
        .map(|sandbox| McpClient::start(&mut sandbox.build_product_command("vibe-hooks")));
    let cycles: [&[(&str, Value)]; 10] = [
        &[("task_list", json!({}))],
        &[("task_show", json!({"id": "t000005"}))],
        &[("task_next", json!({}))],
        &[(
            "task_plan",
            json!({"view": "conflicts", "ids": ["t000005"]}),
        )],
        &[
            ("task_save", json!({"id": "t000007", "category": "backend"})),
            ("task_manage", json!({"action": "delete", "id": "t000007"})),
            ("undo", json!({})),
            ("undo", json!({})),
        ],
        &[("note_read", json!({}))],
        &[
            ("note_save", json!({"title": "A decision"})),
            ("undo", json!({})),
        ],
        &[("search", json!({"query": "webhook"}))],
        &[("phase", json!({}))],
        &[(
            "transfer",
            json!({"action": "import", "yaml": "tasks: [{title: New}]", "dry_run": true}),
        )],
    ];
    let format_label = |tool: &str| format!("MCP `{tool}`");
    for steps in cycles {
        let labels: Vec<_> = steps.iter().map(|(tool, _)| format_label(tool)).collect();
        let process_ids = servers.each_ref().map(|client| client.server.id());
        table.add_requests(
            process_ids,
            &labels,
            |Iteration {
                 size_index,
                 step_index,
                 ..
             }| {
                let (tool, arguments) = steps[step_index].clone();
                servers[size_index].try_call_tool(tool, arguments).unwrap();
            },
        );
    }
    for tool in servers[0].send_request("tools/list", json!({}))["tools"]
        .as_array()
        .unwrap()
    {
        let label = format_label(tool["name"].as_str().unwrap());
        assert!(table.has_row(&label), "{label} is not timed");
    }
}
