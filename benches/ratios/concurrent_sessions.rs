//! Benchmarks scope-guard with a single session, with a concurrent session, and under a split's
//! claim.

use serde_json::{Value, json};

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, SESSION_ID, Sandbox};

const OTHER_SESSION_ID: &str = "99999999-2222-4333-8444-555555555555";

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let sandbox = Sandbox::create_project(PHASE);
    for file in ["src/mine.rs", "src/theirs.rs"] {
        sandbox.write_file(file, "a");
    }
    sandbox.commit_all("Start");
    let benchmark_guard = |label: &str, payload: Value, expected_decision: &str, target| {
        assert_eq!(
            sandbox.run_hook("scope-guard", &payload).get_decision(),
            expected_decision,
            "{label}"
        );
        bench.compare_with_empty(
            label,
            TimedJob::new(sandbox.build_product_command("scope-guard"), payload),
            target,
        );
    };
    let record_edit = |session_id: &str, file: &str| {
        sandbox.write_file(file, "b");
        let mut payload = sandbox.build_edit_payload(file);
        payload["session_id"] = json!(session_id);
        payload["hook_event_name"] = json!("PostToolUse");
        sandbox.run_hook("scope-guard", &payload).expect_success();
    };
    let own_edit_payload = || sandbox.build_edit_payload("src/mine.rs");
    let git_add_payload = || sandbox.build_bash_payload("git add -A");

    record_edit(SESSION_ID, "src/mine.rs");
    benchmark_guard(
        "alone: edit",
        own_edit_payload(),
        "none",
        RatioTarget::AtMost(1.5),
    );
    benchmark_guard(
        "alone: git add -A",
        git_add_payload(),
        "none",
        RatioTarget::AtMost(2.0),
    );

    record_edit(OTHER_SESSION_ID, "src/theirs.rs");
    benchmark_guard(
        "two sessions: edit let through",
        own_edit_payload(),
        "none",
        RatioTarget::None,
    );
    benchmark_guard(
        "two sessions: edit asked about",
        sandbox.build_edit_payload("src/theirs.rs"),
        "ask",
        RatioTarget::None,
    );
    benchmark_guard(
        "two sessions: git add -A asked about",
        git_add_payload(),
        "ask",
        RatioTarget::None,
    );

    let init_args = [
        "split",
        "init",
        "Labels",
        "--json",
        "--child=a=src/",
        "--child=b=docs/",
    ];
    let split = sandbox.run_cli(init_args).parse_json();
    let file = format!(
        "{}/src/mine.rs",
        split["children"][0]["worktree"].as_str().unwrap()
    );
    benchmark_guard(
        "child of a split: edit within its claim",
        sandbox.build_edit_payload(file),
        "none",
        RatioTarget::None,
    );
}
