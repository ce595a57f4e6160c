//! Tests the board server's authentication, request validation and process lifecycle.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::start_board;

const VIEW_ROUTES: [&str; 18] = [
    "runtime",
    "schema",
    "export",
    "cards",
    "tasks",
    "stats",
    "graph",
    "velocity",
    "notes",
    "decisions",
    "phase",
    "feed",
    "context",
    "search?q=a",
    "sessions",
    "usage",
    "/api/projects",
    "usage?by=task",
];

#[test]
fn requires_token_for_all_data_routes() {
    let (board, _sandbox) = start_board();
    let get_status = |method, path: &str, headers: &[_]| {
        board.send_raw_request(method, path, headers, "{}").status()
    };
    for view in VIEW_ROUTES.iter().chain(&["/api/events", "archive"]) {
        let path = format!("/api/project/{view}").replace("/api/project//", "/");
        assert_eq!(get_status("GET", &path, &[]), 401, "{path}");
        assert_eq!(
            get_status("GET", &path, &[("authorization", "Bearer wrong")]),
            401
        );
    }
    assert_eq!(get_status("GET", "/api/projects?token=", &[]), 401);
    assert_eq!(get_status("GET", "/%61pi/projects", &[]), 404);
    let with_token_in_url = |route| format!("/api/project/{route}?token={}", board.token);
    assert_eq!(get_status("GET", &with_token_in_url("tasks"), &[]), 200);
    assert_eq!(get_status("POST", &with_token_in_url("archive"), &[]), 401);
}

#[test]
fn rejects_foreign_host_or_origin_even_with_token() {
    let (board, _sandbox) = start_board();
    let bearer = format!("Bearer {}", board.token);
    let port = board.port;
    for (name, value, expected_status) in [
        ("host", format!("localhost:{port}"), 200),
        ("host", format!("board.test:{port}"), 403),
        ("host", format!("localhost.board.test:{port}"), 403),
        ("host", "127.0.0.1:1@board.test".to_owned(), 403),
        ("origin", format!("http://127.0.0.1:{port}"), 200),
        ("origin", "http://127.0.0.1:1".to_owned(), 403),
        ("origin", "https://board.test".to_owned(), 403),
        ("origin", "null".to_owned(), 403),
    ] {
        let response = board.send_raw_request(
            "GET",
            "/api/projects",
            &[("authorization", &bearer), (name, &value)],
            "",
        );
        assert_eq!(response.status(), expected_status, "{name}: {value}");
        assert!(
            !response
                .headers()
                .contains_key("access-control-allow-origin")
        );
        let policy = response.headers()["content-security-policy"]
            .to_str()
            .unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn listens_on_loopback_only() {
    let (board, _sandbox) = start_board();
    let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
    let expected_entry = format!("0100007F:{:04X} 00000000:0000 0A", board.port);
    assert!(sockets.contains(&expected_entry));
}

#[test]
fn modifies_nothing_on_get() {
    let (board, sandbox) = start_board();
    board.add_task(json!({"title": "Finished", "status": "done"}));
    sandbox.commit_all("Start");
    let get_history = || {
        sandbox
            .run_cli(["undo", "--history", "--json"])
            .parse_json()
    };
    let before = get_history();
    for view in VIEW_ROUTES {
        board.get_json(view);
    }
    for route in [
        "archive",
        "undo",
        "import",
        "tasks/bulk",
        "tasks/x/move",
        "sessions/refresh",
    ] {
        board.expect_status(405, "GET", route, Value::Null);
    }
    assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
    assert_eq!(get_history(), before);
}

#[test]
fn reports_cause_of_invalid_requests() {
    let (board, _sandbox) = start_board();
    let oversized_body = json!({"title": "A", "description": "x".repeat(1 << 20)}).to_string();
    let deeply_nested_body = format!(r#"{{"title": {}"#, "[".repeat(10_000));
    for (method, route, body, expected_status, cause) in [
        ("POST", "tasks", "{", 400, "JSON"),
        ("POST", "tasks", &deeply_nested_body, 400, "recursion limit"),
        ("POST", "tasks", "{}", 400, "needs a title"),
        (
            "POST",
            "tasks",
            r#"{"title": "A", "status": "soon"}"#,
            400,
            "backlog, todo",
        ),
        (
            "POST",
            "tasks",
            r#"{"title": "A", "colour": 1}"#,
            400,
            "`colour`",
        ),
        (
            "POST",
            "tasks/bulk",
            r#"{"tasks": [{"title": "A"}, {}]}"#,
            400,
            "needs a title",
        ),
        ("PUT", "tasks/..%2Fx", "{}", 404, "no task"),
        ("GET", "sessions/none", "", 404, "no saved session"),
        ("GET", "usage?by=colour", "", 400, "one of day"),
        ("GET", "search", "", 400, "`q`"),
        ("GET", "/api/other/tasks", "", 404, "the keys are: project"),
        ("GET", "/assets/../mod.rs", "", 404, "no such route"),
        ("POST", "tasks", &oversized_body, 413, "limit"),
    ] {
        let (actual, text) = board.send_request(method, route, body);
        let error = serde_json::from_str::<Value>(&text).unwrap()["error"].to_string();
        assert!(
            actual == expected_status && error.contains(cause),
            "{route}: {actual} {text}"
        );
    }
    assert_eq!(board.get_json("tasks"), json!([]));
}

#[test]
fn escapes_script_in_rendered_markdown() {
    let (board, _sandbox) = start_board();
    let text = "**a** <img src=x onerror=alert(1)> [b](javascript:alert(1))";
    let html = "<p><strong>a</strong> &lt;img src=x onerror=alert(1)&gt; b</p>\n";
    let task = board.expect_status(201, "POST", "tasks", json!({"title": text, "report": text}));
    assert_eq!([&task["title"], &task["html"]["report"]], [text, html]);
    let note = board.expect_status(201, "POST", "notes", json!({"title": "A", "why": text}));
    assert_eq!(note["html"]["why"], html);
}

#[test]
fn reports_port_in_use() {
    let (board, sandbox) = start_board();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for (port, hint) in [
        (listener.local_addr().unwrap().port(), "--port 0"),
        (board.port, "board open"),
    ] {
        let output = sandbox.run_cli(["board", "--no-open", "--port", &port.to_string()]);
        assert!(
            output
                .expect_failure()
                .contains(&format!("port {port} is already in use"))
        );
        assert!(output.stderr.contains(hint), "{output:?}");
    }
}

#[cfg(unix)]
#[test]
fn exits_cleanly_on_sigterm_with_open_event_stream() {
    let (mut board, sandbox) = start_board();
    assert!(
        sandbox
            .run_cli(["board", "open", "--no-open"])
            .expect_success()
            .contains(&board.token)
    );
    let mut events = board.subscribe_to_events();
    let pid = rustix::process::Pid::from_child(&board.process);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert_eq!(board.process.wait().unwrap().code(), Some(0));
    assert_eq!(events.next(), None);
    assert!(
        sandbox
            .run_cli(["board", "open"])
            .expect_failure()
            .contains("no board is running")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn opens_browser_with_single_use_url_without_token() {
    let (board, sandbox) = start_board();
    let (path, call_log) = sandbox.create_stub_program("xdg-open");
    let mut open = sandbox.build_product_command("vibe-hooks");
    crate::support::ProcessOutput::run_command(open.args(["board", "open"]).env("PATH", path))
        .expect_success();
    let url = super::wait_until(|| {
        std::fs::read_to_string(&call_log)
            .ok()
            .filter(|content| content.ends_with('\n'))
    });
    assert!(!url.contains(&board.token));
    let path = &url.trim()[url.find("/open/").unwrap()..];
    let get_redirect_target =
        || board.send_raw_request("GET", path, &[], "").headers()["location"].clone();
    assert_eq!(get_redirect_target(), format!("/?token={}", board.token));
    assert_eq!(get_redirect_target(), "/");
}

#[test]
fn returns_same_cli_and_hook_results_with_and_without_board() {
    use crate::support::board::BoardProcess;
    use crate::support::{PHASE, Sandbox};
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["task", "add", "Login"]).expect_success();
    let collect_results = || {
        let guard = sandbox.run_hook(
            "scope-guard",
            &sandbox.build_edit_payload("src/billing/a.py"),
        );
        (
            sandbox.run_cli(["task", "list", "--json"]).parse_json(),
            guard.get_decision(),
        )
    };
    let baseline = collect_results();
    let board = BoardProcess::start(&sandbox);
    let event_stream = board.subscribe_to_events();
    assert_eq!(collect_results(), baseline);
    drop(event_stream);
    assert_eq!(collect_results(), baseline);
    drop(board);
    assert_eq!(collect_results(), baseline);
}
