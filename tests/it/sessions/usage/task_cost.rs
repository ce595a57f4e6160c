//! Tests that every command reports the same cost for a task, computed at read time.

use super::*;
use crate::support::PHASE;

const MILLION: u64 = 1_000_000;

fn run_as_session(sandbox: &Sandbox, args: &[&str]) -> ProcessOutput {
    let mut command = sandbox.build_product_command("vibe-hooks");
    ProcessOutput::run_command(command.env("CLAUDE_CODE_SESSION_ID", SESSION_ID).args(args))
}

/// Starts and finishes the task `id`. Returns a response of `model` that is timestamped within the
/// task and not yet written to the transcript.
fn finish_task(sandbox: &Sandbox, id: &str, model: &str) -> Value {
    sandbox.write_file(
        format!(".vibe-hooks/tasks/{id}.md"),
        format!("---\ntitle: Task {id}\n---\n"),
    );
    run_as_session(sandbox, &["task", "start", id]).expect_success();
    let line = build_response(id, model, json!({"output_tokens": MILLION}));
    let line = with_field(line, "cwd", sandbox.root.to_str());
    run_as_session(sandbox, &["task", "done"]).expect_success();
    line
}

fn get_cost_fields(counts: &Value) -> Value {
    json!([
        counts["cost_usd"],
        counts["unpriced_tokens"].as_u64().unwrap_or(0)
    ])
}

#[test]
fn attributes_response_written_after_task_done_to_task() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(&sandbox, SESSION_ID, [finish_task(&sandbox, "a", OPUS)]);
    let task = sandbox
        .run_cli(["task", "show", "a", "--json"])
        .parse_json();
    let listing = sandbox.run_cli(["task", "list", "--json"]).parse_json();
    let task_report = sandbox
        .run_cli(["task", "report", "--phase", "--json"])
        .parse_json();
    let usage = get_usage_report(&sandbox, "--by task");
    for counts in [
        &task,
        &listing[0],
        &task_report["totals"],
        &task_report["phase_usage"],
        &usage["rows"][0],
    ] {
        assert_eq!(get_cost_fields(counts), json!([25.0, 0]), "{counts}");
    }
}

#[test]
fn prices_finished_task_with_rate_set_later() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(
        &sandbox,
        SESSION_ID,
        [finish_task(&sandbox, "a", "local-model")],
    );
    set_user_config(
        &sandbox,
        "usage.rates.local-model = {input = 1, output = 2}",
    );
    let task = sandbox
        .run_cli(["task", "show", "a", "--json"])
        .parse_json();
    assert_eq!(get_cost_fields(&task), json!([2.0, 0]));
}

#[test]
fn marks_total_that_excludes_unpriced_tokens() {
    let sandbox = Sandbox::create_project(PHASE);
    for (id, usage_fields) in [("a", "tokens: 10\ncost_usd: 0.69"), ("b", "tokens: 5")] {
        let text =
            format!("---\ntitle: T\nstatus: done\nphase: PHASE_MVP02\n{usage_fields}\n---\n");
        sandbox.write_file(format!(".vibe-hooks/tasks/{id}.md"), text);
    }
    let run = sandbox.run_cli(["task", "report", "--phase"]);
    assert_eq!(
        run.expect_success().lines().next(),
        Some("PHASE_MVP02: 2 tasks done, 15 tokens, $0.69+")
    );
}

#[test]
fn reports_unpriced_tokens_once_with_dollar_budget() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "budget.session_usd = 2");
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_response(
            "a",
            "local-model",
            json!({"output_tokens": 7000}),
        )],
    );
    assert_eq!(
        run_stop_hook(&sandbox, SESSION_ID).get_user_message(),
        "vibe-hooks: this session has used 7,000 tokens that have no price, so its budget of $2.00 \
         cannot be checked; add the model to [usage.rates] in your config"
    );
    assert_eq!(run_stop_hook(&sandbox, SESSION_ID).get_user_message(), "");
}
