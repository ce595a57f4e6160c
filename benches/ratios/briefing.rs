//! Benchmarks session-start against an empty program, and stop-gate with many tasks.

use serde_json::json;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, ProcessOutput, Sandbox};
use crate::tasks::fixture::{self, SampleTask};

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let outside = Sandbox::create_empty();
    let job = create_verified_job(&outside, "session-start", "SessionStart", str::is_empty);
    bench.compare_with_empty(
        "session-start outside a project",
        job,
        RatioTarget::AtMost(1.5),
    );

    let next_title = SampleTask(5).format_title();
    let is_briefing =
        |stdout: &str| stdout.contains("src/billing/") && stdout.contains(&next_title);
    let small = Sandbox::create_project(PHASE);
    fixture::write_tasks(&small, 10, 0);
    let job = create_verified_job(&small, "session-start", "SessionStart", is_briefing);
    bench.compare_with_empty("session-start, 10 tasks", job, RatioTarget::AtMost(3.0));

    let large = Sandbox::create_project(PHASE);
    fixture::write_tasks(&large, 300, 10_000);
    let job = create_verified_job(&large, "session-start", "SessionStart", is_briefing);
    let tasks = "300 open and 10,000 archived tasks";
    bench.compare_with_empty(
        &format!("session-start, {tasks}"),
        job,
        RatioTarget::AtMost(10.0),
    );
    let job = create_verified_job(&large, "stop-gate", "Stop", |stdout| {
        stdout.contains("progress")
    });
    bench.compare_with_empty(
        &format!("stop-gate, {tasks}"),
        job,
        RatioTarget::AtMost(10.0),
    );
}

fn create_verified_job(
    sandbox: &Sandbox,
    hook: &str,
    event: &str,
    is_expected: impl Fn(&str) -> bool,
) -> TimedJob<'static> {
    let payload = sandbox.build_payload(event, json!({"source": "startup"}));
    let mut command = sandbox.build_product_command(hook);
    let output = ProcessOutput::run_with_stdin(
        command.env("CLAUDE_PID", std::process::id().to_string()),
        payload.to_string(),
    );
    assert!(is_expected(output.expect_success()), "{output:#?}");
    TimedJob::new(command, payload)
}
