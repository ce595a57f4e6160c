//! Tests `usage push` against a mock collector on the loopback interface.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use tiny_http::{Header, Response, Server};

use super::*;
use crate::support::PHASE;

/// The status and body of the response to each successive request.
type MockResponses = &'static [(u16, &'static str)];

struct MockCollector {
    server: Arc<Server>,
    requests: mpsc::Receiver<RecordedRequest>,
}

struct RecordedRequest {
    path: String,
    authorization: Option<String>,
    body: Value,
}

impl MockCollector {
    /// Starts a collector that returns `responses` in order, then accepts every request.
    fn start_with_responses(responses: MockResponses) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (sender, requests) = mpsc::channel();
        let listener = Arc::clone(&server);
        std::thread::spawn(move || {
            for (index, mut request) in listener.incoming_requests().enumerate() {
                let header = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"));
                let _ = sender.send(RecordedRequest {
                    path: request.url().to_owned(),
                    authorization: header.map(|header| header.value.to_string()),
                    body: serde_json::from_reader(request.as_reader()).unwrap(),
                });
                let (status, body) = *responses.get(index).unwrap_or(&(200, "{}"));
                let retry_immediately = Header::from_bytes("Retry-After", "0").unwrap();
                let response = Response::from_string(body).with_status_code(status);
                request
                    .respond(response.with_header(retry_immediately))
                    .unwrap();
            }
        });
        Self { server, requests }
    }

    fn format_config(&self, extra_config: &str) -> String {
        format!(
            "[usage]\nendpoint = 'http://{}'\n{extra_config}",
            self.server.server_addr()
        )
    }

    fn take_requests(&self) -> Vec<RecordedRequest> {
        self.requests.try_iter().collect()
    }
}

impl Drop for MockCollector {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Returns the output token counts in the request `body`, each as `session=count`.
fn list_output_counts(body: &Value) -> Vec<String> {
    let sum = &body["resourceMetrics"][0]["scopeMetrics"][0]["metrics"][0]["sum"];
    assert_eq!(sum["aggregationTemporality"], 2);
    let get_string =
        |point: &Value, pointer| point.pointer(pointer).unwrap().as_str().unwrap().to_owned();
    let points = sum["dataPoints"].as_array().unwrap().iter();
    points
        .filter(|point| get_string(point, "/attributes/2/value/stringValue") == "output")
        .map(|point| {
            format!(
                "{}={}",
                get_string(point, "/attributes/0/value/stringValue"),
                get_string(point, "/asInt")
            )
        })
        .collect()
}

fn run_push(sandbox: &Sandbox) -> ProcessOutput {
    sandbox.run_cli(["usage", "push"])
}

#[test]
fn sends_only_changed_counters_and_none_on_dry_run() {
    let sandbox = Sandbox::create_empty();
    let collector = MockCollector::start_with_responses(&[]);
    set_user_config(&sandbox, &collector.format_config(""));
    append_lines(&sandbox, "one", [build_output_response("a", 1)]);
    append_lines(&sandbox, "two", [build_output_response("b", 20)]);
    let preview = sandbox.run_cli(["usage", "push", "--dry-run"]).parse_json();
    assert_eq!(list_output_counts(&preview), ["one=1", "two=20"]);
    assert!(!preview.to_string().contains("shop"));

    assert_eq!(run_push(&sandbox).expect_success(), "Sent 2 series.\n");
    assert_eq!(
        run_push(&sandbox).expect_success(),
        "Nothing new to send.\n"
    );
    append_lines(&sandbox, "two", [build_output_response("c", 300)]);
    run_push(&sandbox).expect_success();
    let requests = collector.take_requests();
    let bodies: Vec<_> = requests
        .iter()
        .map(|request| list_output_counts(&request.body))
        .collect();
    assert_eq!(bodies, [vec!["one=1", "two=20"], vec!["two=320"]]);
    assert_eq!(requests[0].path, "/v1/metrics");
}

#[test]
fn retries_unavailable_collector_and_resends_failed_data_on_next_push() {
    let cases: [(MockResponses, usize, Option<&str>); 5] = [
        (&[(503, ""), (429, "")], 3, None),
        (&[(503, ""); 4], 4, Some("gave up after 4 attempts")),
        (&[(401, "")], 1, Some("401")),
        (&[(307, "")], 1, Some("307")),
        (&[(500, "")], 1, Some("500")),
    ];
    for (responses, attempt_count, failure) in cases {
        let sandbox = Sandbox::create_empty();
        let collector = MockCollector::start_with_responses(responses);
        set_user_config(&sandbox, &collector.format_config(""));
        append_lines(&sandbox, "one", [build_output_response("a", 1)]);
        let run = run_push(&sandbox);
        assert_eq!(collector.take_requests().len(), attempt_count, "{run:?}");
        let Some(failure) = failure else {
            run.expect_success();
            continue;
        };
        assert!(run.expect_failure().contains(failure), "{run:?}");
        assert!(sandbox.run_cli(["usage"]).stderr.contains(failure));
        assert_eq!(run_push(&sandbox).expect_success(), "Sent 1 series.\n");
        assert_eq!(sandbox.run_cli(["usage"]).stderr, "");
    }
}

#[test]
fn reads_token_from_configured_environment_variable() {
    let sandbox = Sandbox::create_empty();
    let collector = MockCollector::start_with_responses(&[]);
    set_user_config(
        &sandbox,
        &collector.format_config("token_env = 'METRICS_KEY'"),
    );
    append_lines(&sandbox, "one", [build_output_response("a", 1)]);
    assert!(run_push(&sandbox).expect_failure().contains("METRICS_KEY"));
    ProcessOutput::run_command(
        sandbox
            .build_product_command("vibe-hooks")
            .env("METRICS_KEY", "abc")
            .args(["usage", "push"]),
    )
    .expect_success();
    assert_eq!(
        collector.take_requests()[0].authorization.as_deref(),
        Some("Bearer abc")
    );
}

#[test]
fn pushes_at_session_end_only_with_user_config() {
    let sandbox = Sandbox::create_project(PHASE);
    let collector = MockCollector::start_with_responses(&[]);
    let config = collector.format_config("push_after_session = true");
    let end = sandbox.build_payload("SessionEnd", json!({"session_id": "one"}));
    sandbox.write_file(".vibe-hooks/config.toml", &config);
    append_lines(&sandbox, "one", [build_output_response("a", 1)]);
    sandbox.run_hook("token-collector", &end).expect_success();
    assert!(
        run_push(&sandbox)
            .expect_failure()
            .contains("no endpoint is set")
    );
    assert!(collector.take_requests().is_empty());

    set_user_config(&sandbox, &config);
    assert_eq!(
        sandbox.run_hook("token-collector", &end).expect_success(),
        ""
    );
    let request = collector.requests.recv_timeout(Duration::from_secs(60));
    assert_eq!(list_output_counts(&request.unwrap().body), ["one=1"]);
    // This also waits for the detached push, which holds the lock until it is done.
    assert_eq!(
        run_push(&sandbox).expect_success(),
        "Nothing new to send.\n"
    );
}

#[test]
fn skips_rejected_data_without_blocking_later_requests() {
    const PARTIAL_SUCCESS: &str =
        r#"{"partialSuccess":{"rejectedDataPoints":"2","errorMessage":"too old"}}"#;
    let cases: [(MockResponses, &str); 2] = [
        (
            &[(200, PARTIAL_SUCCESS)],
            "error: the collector rejected 2 data points: too old\n",
        ),
        (
            &[(400, r#"{"code":3,"message":"bad\nunit"}"#)],
            "error: cannot post to 127.0.0.1: the server responded with 400 Bad Request: bad unit\n",
        ),
    ];
    for (responses, expected) in cases {
        let sandbox = Sandbox::create_empty();
        let collector = MockCollector::start_with_responses(responses);
        set_user_config(&sandbox, &collector.format_config(""));
        let build_line = |index| {
            build_response(
                &format!("m{index}"),
                &format!("model-{index}"),
                json!({"output_tokens": 1}),
            )
        };
        append_lines(&sandbox, "one", (0..251).map(build_line));
        assert_eq!(run_push(&sandbox).expect_failure(), expected);
        let requests = collector.take_requests();
        let sizes: Vec<_> = requests
            .iter()
            .map(|request| list_output_counts(&request.body).len())
            .collect();
        assert_eq!(sizes, [250, 1]);
        assert_eq!(
            run_push(&sandbox).expect_success(),
            "Nothing new to send.\n"
        );
    }
}

#[test]
fn shows_collector_warning_about_accepted_data() {
    let sandbox = Sandbox::create_empty();
    let collector = MockCollector::start_with_responses(&[(
        200,
        r#"{"partialSuccess":{"errorMessage":"use gzip"}}"#,
    )]);
    set_user_config(&sandbox, &collector.format_config(""));
    append_lines(&sandbox, "one", [build_output_response("a", 1)]);
    let run = run_push(&sandbox);
    assert_eq!(run.expect_success(), "Sent 1 series.\n");
    assert_eq!(run.stderr, "warning: the collector says: use gzip\n");
}

#[test]
fn masks_credential_quoted_by_collector() {
    let sandbox = Sandbox::create_empty();
    let collector = MockCollector::start_with_responses(&[(
        401,
        r#"{"message":"key k3y-v4lue-0001 has expired"}"#,
    )]);
    set_user_config(
        &sandbox,
        &collector.format_config("headers = {x-key = 'k3y-v4lue-0001'}"),
    );
    append_lines(&sandbox, "one", [build_output_response("a", 1)]);
    assert_eq!(
        run_push(&sandbox).expect_failure(),
        "error: cannot post to 127.0.0.1: the server responded with 401 Unauthorized: key (hidden) has expired\n"
    );
}
