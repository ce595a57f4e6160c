//! Tests the attribution of usage to projects, tasks and phases, as well as budgets and the status
//! line.

use std::thread::sleep;
use std::time::Duration;

use super::*;
use crate::support::PHASE;

fn run_in_session(sandbox: &Sandbox, session: &str, args: [&str; 3]) {
    // Transcript timestamps have a resolution of one millisecond, and file system timestamps of
    // several.
    sleep(Duration::from_millis(20));
    let mut command = sandbox.build_product_command("vibe-hooks");
    ProcessOutput::run_command(command.env("CLAUDE_CODE_SESSION_ID", session).args(args))
        .expect_success();
    sleep(Duration::from_millis(20));
}

fn start_task(sandbox: &Sandbox, title: &str) -> String {
    let task = sandbox
        .run_cli(["task", "add", title, "--json"])
        .parse_json();
    let id = task["id"].as_str().unwrap();
    run_in_session(sandbox, SESSION_ID, ["task", "start", id]);
    id.to_owned()
}

#[test]
fn retains_task_and_phase_attribution_after_project_is_deleted() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(&sandbox, SESSION_ID, [build_output_response("before", 1)]);
    run_stop_hook(&sandbox, SESSION_ID);
    let first = start_task(&sandbox, "First");
    append_lines(&sandbox, SESSION_ID, [build_output_response("first", 20)]);
    let second = start_task(&sandbox, "Second");
    sandbox.write_file("CURRENT_PHASE.md", "## Now: PHASE_NEXT\n");
    append_lines(&sandbox, SESSION_ID, [build_output_response("second", 300)]);
    append_lines(&sandbox, "other", [build_output_response("untasked", 4000)]);
    run_stop_hook(&sandbox, SESSION_ID);
    run_stop_hook(&sandbox, "other");

    fs::remove_dir_all(&sandbox.root).unwrap();
    fs::remove_dir_all(get_usage_directory(&sandbox).join("cache")).unwrap();
    assert_eq!(
        format_output_tokens(&sandbox, "--by task"),
        format!("(none)=4001 {first}=20 {second}=300")
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by phase"),
        "PHASE_MVP02=21 PHASE_NEXT=4300"
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by project"),
        format!("{}=4321", sandbox.root.display())
    );
}

#[test]
fn attributes_uncollected_usage_but_assigns_no_phase_to_older_history() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = start_task(&sandbox, "First");
    let with_subdirectory_cwd =
        |line| with_field(line, "cwd", sandbox.resolve_path("src").to_str());
    let old = with_field(
        build_output_response("old", 1),
        "timestamp",
        "2020-01-01T00:00:00Z",
    );
    append_lines(
        &sandbox,
        SESSION_ID,
        [old, build_output_response("new", 20)].map(with_subdirectory_cwd),
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by task"),
        format!("(none)=1 {task}=20")
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by phase"),
        "(none)=1 PHASE_MVP02=20"
    );
}

#[test]
fn attributes_removed_worktree_to_its_project() {
    let sandbox = Sandbox::create_empty();
    let line = with_field(
        build_output_response("m", 7),
        "cwd",
        "/home/dev/shop/.claude/worktrees/fix/src",
    );
    append_lines(&sandbox, SESSION_ID, [line]);
    assert_eq!(
        format_output_tokens(&sandbox, "--by project"),
        "/home/dev/shop=7"
    );
}

#[test]
fn warns_once_when_task_exceeds_budget_excluding_cache_reads() {
    for (config, expected) in [("", true), ("budget.task_tokens = 0", false)] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.write_file(".vibe-hooks/config.toml", config);
        start_task(&sandbox, "Big one");
        let usage = json!({"output_tokens": 100_000, "cache_read_input_tokens": 900_000});
        append_lines(&sandbox, SESSION_ID, [build_response("a", OPUS, usage)]);
        assert_eq!(run_stop_hook(&sandbox, SESSION_ID).stdout, "");
        append_lines(&sandbox, SESSION_ID, [build_output_response("b", 1)]);
        let run = run_stop_hook(&sandbox, SESSION_ID);
        assert_eq!(
            run.get_user_message()
                .contains("(Big one) has used 100,001 tokens"),
            expected
        );
        assert_eq!(
            (run.get_decision(), run.get_model_context()),
            ("none".into(), String::new())
        );
        append_lines(&sandbox, SESSION_ID, [build_output_response("c", 1)]);
        assert_eq!(run_stop_hook(&sandbox, SESSION_ID).stdout, "");
    }
}

#[test]
fn sums_task_budget_across_sessions_despite_intervening_report() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = start_task(&sandbox, "Big one");
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 60_000)]);
    assert_eq!(run_stop_hook(&sandbox, SESSION_ID).stdout, "");
    start_task(&sandbox, "Another");
    run_in_session(&sandbox, "next", ["task", "start", &task]);
    append_lines(&sandbox, "next", [build_output_response("b", 30_000)]);
    assert_eq!(run_stop_hook(&sandbox, "next").stdout, "");
    append_lines(&sandbox, "next", [build_output_response("c", 30_000)]);
    assert_eq!(get_totals(&sandbox)[1], 120_000);
    assert!(
        run_stop_hook(&sandbox, "next")
            .get_user_message()
            .contains("120,000 tokens")
    );
}

#[test]
fn supports_session_budget_in_tokens_or_dollars() {
    for (config, expected) in [
        ("", ""),
        ("budget.session_usd = 30", ""),
        (
            "budget.session_usd = 2.5",
            "vibe-hooks: this session has cost $25.00; its budget is $2.50",
        ),
        (
            "budget.session_tokens = 5000",
            "vibe-hooks: this session has used 1,000,000 tokens, not counting cache reads; its budget is 5,000",
        ),
    ] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.write_file(".vibe-hooks/config.toml", config);
        append_lines(
            &sandbox,
            SESSION_ID,
            [build_output_response("a", 1_000_000)],
        );
        assert_eq!(
            run_stop_hook(&sandbox, SESSION_ID).get_user_message(),
            expected
        );
    }
}

#[test]
fn shows_phase_task_and_cost_in_status_line() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = start_task(&sandbox, "Reset email");
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_output_response("a", 1_000_000)],
    );
    let get_status_line = |fields: Value| {
        let input = sandbox.build_payload("Status", fields).to_string();
        ProcessOutput::run_with_stdin(
            sandbox
                .build_product_command("vibe-hooks")
                .arg("statusline"),
            input,
        )
        .expect_success()
        .to_owned()
    };
    let client_cost = json!({"cost": {"total_cost_usd": 1.239}});
    let prefix = format!("PHASE_MVP02 · {task} Reset email");
    assert_eq!(
        get_status_line(client_cost.clone()),
        format!("{prefix} · $25.00\n")
    );
    assert_eq!(get_status_line(json!({})), format!("{prefix} · $25.00\n"));
    assert_eq!(
        get_status_line(json!({"workspace": {"current_dir": sandbox.home}})),
        "$25.00\n"
    );
    set_user_config(
        &sandbox,
        "usage.rates.claude-opus-4-6 = {input = 1, output = 2}",
    );
    assert_eq!(
        get_status_line(client_cost.clone()),
        format!("{prefix} · $2.00\n")
    );
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_response("b", "unlisted", json!({"output_tokens": 1}))],
    );
    assert_eq!(get_status_line(client_cost), format!("{prefix} · $1.24\n"));
    assert_eq!(
        sandbox.run_cli(["statusline"]).expect_success(),
        "PHASE_MVP02\n"
    );
}
