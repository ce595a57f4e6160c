//! Benchmarks each route of the board server.

use serde_json::{Value, json};

use super::table::Iteration;
use super::{PerSize, ResultTable, project};
use crate::support::Sandbox;
use crate::support::board::BoardProcess;

const READ_ROUTES: &str = "/ /api/projects cards tasks tasks/t000005 export schema stats graph velocity notes \
    notes/n000001 decisions decisions/n000001 phase feed context search?q=webhook sessions sessions/ID \
    runtime usage undo/next";

/// A method, a route and a body.
type ApiRequest = (&'static str, &'static str, Value);

pub(super) fn benchmark_routes(projects: &PerSize<Sandbox>, table: &mut ResultTable) {
    let boards = projects.each_ref().map(|sandbox| {
        project::add_task(sandbox, "waiting");
        sandbox
            .run_cli(["work", "--task", "waiting", "--agent", "writer"])
            .expect_success();
        BoardProcess::start(sandbox)
    });
    let cycles = projects.each_ref().map(build_cycles);
    for index in 0..cycles[0].len() {
        add_rows(
            table,
            &boards,
            cycles
                .each_ref()
                .map(|project_cycles| &project_cycles[index][..]),
        );
    }
    add_event_rows(table, projects, &boards);
}

fn build_cycles(sandbox: &Sandbox) -> Vec<Vec<ApiRequest>> {
    let new_record = json!({"title": "New"});
    let undo = ("POST", "undo", json!({}));
    let mut writes = vec![
        ("POST", "tasks", new_record.clone()),
        (
            "POST",
            "tasks/bulk",
            json!({"tasks": vec![&new_record; 10]}),
        ),
        ("POST", "tasks/t000007/move", json!({"status": "backlog"})),
        ("POST", "archive", json!({})),
        ("POST", "import", json!({"tasks": [new_record]})),
        ("POST", "notes", new_record.clone()),
        ("POST", "decisions", new_record.clone()),
    ];
    for route in ["tasks/t000007", "notes/n000001", "decisions/n000001"] {
        writes.extend(["PUT", "PATCH", "DELETE"].map(|method| (method, route, new_record.clone())));
    }
    let reads = READ_ROUTES
        .split_whitespace()
        .map(|route| ("GET", route, Value::Null));
    let repeatable = [
        ("GET", "/open/spent", Value::Null),
        ("POST", "sessions/refresh", json!({})),
    ];
    let build_action = |action| {
        let decision = json!({"task_id": "waiting", "action": action});
        ("POST", "runtime/action", decision)
    };
    let mut cycles: Vec<_> = reads
        .chain(repeatable)
        .map(|request| vec![request])
        .collect();
    cycles.extend(
        writes
            .into_iter()
            .map(|request| vec![request, undo.clone()]),
    );
    cycles.push(vec![build_action("cancel"), build_action("retry")]);
    cycles.push(vec![(
        "POST",
        "/api/projects",
        json!({"root": sandbox.root}),
    )]);
    cycles
}

fn add_rows(
    table: &mut ResultTable,
    boards: &PerSize<BoardProcess>,
    steps: PerSize<&[ApiRequest]>,
) {
    let format_label = |(method, route, _): &ApiRequest| format!("API `{method} {route}`");
    let labels: Vec<_> = steps[0].iter().map(format_label).collect();
    table.add_requests(
        get_process_ids(boards),
        &labels,
        |Iteration {
             size_index,
             step_index,
             ..
         }| {
            let (method, route, body) = &steps[size_index][step_index];
            let route = route.replace("ID", &project::format_session_id(0));
            let (status, text) = boards[size_index].send_request(method, &route, &body.to_string());
            assert!(status < 400, "{method} {route}: {text}");
        },
    );
}

fn add_event_rows(
    table: &mut ResultTable,
    projects: &PerSize<Sandbox>,
    boards: &PerSize<BoardProcess>,
) {
    let spans = ["to its first message", "from an edit to its message"];
    let labels = spans.map(|span| format!("API `GET /api/events`, {span}"));
    let file = ".vibe-hooks/tasks/t000007.md";
    let mut stream = None;
    let texts = projects.each_ref().map(|sandbox| sandbox.read_file(file));
    table.add_requests(
        get_process_ids(boards),
        &labels,
        |Iteration { size_index, .. }| match stream.take() {
            None => stream = Some(boards[size_index].subscribe_to_events()),
            Some(mut events) => {
                projects[size_index].write_file(file, &texts[size_index]);
                assert!(events.any(|event| {
                    event["topics"]
                        .as_array()
                        .unwrap()
                        .contains(&json!("tasks"))
                }));
            }
        },
    );
}

fn get_process_ids(boards: &PerSize<BoardProcess>) -> PerSize<u32> {
    boards.each_ref().map(|board| board.process.id())
}
