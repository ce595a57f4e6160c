//! Tests the `retro` command.

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, Sandbox, get_data_path};

fn commit_on_day(sandbox: &Sandbox, day: &str, author: &str, subject: &str) {
    let timestamp = format!("{day}T12:00:00Z");
    sandbox.run_git(["add", "-A"]);
    let mut git = sandbox.build_command("git");
    git.envs([
        ("GIT_AUTHOR_DATE", &timestamp),
        ("GIT_COMMITTER_DATE", &timestamp),
    ]);
    ProcessOutput::run_command(
        git.env("GIT_AUTHOR_NAME", author)
            .args(["commit", "-qm", subject]),
    )
    .expect_success();
}

/// Creates a project with one commit before the week 2026-W10, which began on 2 March, and three
/// commits in that week.
fn create_project_with_history() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    commit_on_day(&sandbox, "2026-03-01", "Ada", "Start");
    sandbox.write_file("login.py", "line\n".repeat(401));
    commit_on_day(&sandbox, "2026-03-02", "Ada", "wip");
    sandbox.write_file("login.py", "line\n".repeat(400));
    sandbox.write_file("tests/test_login.py", "test\n");
    commit_on_day(&sandbox, "2026-03-02", "Grace", "Test the login");
    sandbox.run_git(["mv", "login.py", "sign in.py"]);
    commit_on_day(&sandbox, "2026-03-08", "Ada", "Rename the login");
    sandbox
}

/// Returns the skill's example review, with one problem for each of `keys`.
fn build_review(keys: &[&str]) -> Value {
    let example = include_str!("../../../skills/vh-review/references/review.json");
    let mut review: Value = serde_json::from_str(example).unwrap();
    let build_problem =
        |key| json!({"key": key, "summary": "<script>x</script>", "action": "Mend it."});
    review["problems"] = keys.iter().map(build_problem).collect();
    review
}

fn record_review(sandbox: &Sandbox, week: &str, review: &Value) -> ProcessOutput {
    let mut command = sandbox.build_product_command("vibe-hooks");
    command.args(["retro", "record", "-", "--json", "--week", week]);
    ProcessOutput::run_with_stdin(&mut command, review.to_string())
}

fn run_retro(sandbox: &Sandbox, args: &str) -> ProcessOutput {
    sandbox.run_cli(format!("retro {args}").split(' '))
}

#[test]
fn reports_weekly_commit_statistics() {
    let sandbox = create_project_with_history();
    sandbox.write_file("loose.txt", "");
    let week = run_retro(&sandbox, "weekly --week 2026-W10 --json").parse_json();
    let totals = json!({
        "commits": 3, "days_with_commits": 2, "commits_with_tests": 1,
        "lines_added": 402, "lines_removed": 1, "files": 3, "tasks_done": 0,
    });
    assert_eq!(week["totals"], totals);
    let commit_labels: Vec<_> = week["commits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|commit| &commit["marks"])
        .collect();
    assert_eq!(
        json!(commit_labels),
        json!([[], ["tests"], ["large", "vague"]])
    );
    assert_eq!(week["busiest_files"], json!([["login.py", 2]]));
    assert_eq!(week["uncommitted_files"], 1);
    let author_week =
        run_retro(&sandbox, "weekly --week 2026-03-04 --author grace --json").parse_json();
    assert_eq!(author_week["totals"]["commits"], 1);
}

#[test]
fn extends_daily_range_to_last_day_with_commit() {
    let sandbox = create_project_with_history();
    let id = sandbox
        .run_cli(["task", "add", "Log in", "--json"])
        .parse_json()["id"]
        .clone();
    sandbox
        .run_cli(["task", "done", id.as_str().unwrap()])
        .expect_success();
    let daily = run_retro(&sandbox, "daily --json").parse_json();
    assert_eq!(daily["from"], "2026-03-08");
    assert_eq!(daily["tasks_without_report"][0]["id"], id);
    assert!(
        run_retro(&sandbox, "daily --day 2026-03-02")
            .expect_success()
            .contains("2 commits on 1 day")
    );
}

#[test]
fn runs_checks_once_trusted() {
    let sandbox = Sandbox::create_project(PHASE);
    assert!(
        run_retro(&sandbox, "daily")
            .expect_success()
            .contains("nothing is proven")
    );
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "[checks]\ncommands = [\"exit 3\"]\n",
    );
    assert!(
        run_retro(&sandbox, "daily")
            .expect_success()
            .contains("`exit 3` was not run")
    );
    sandbox.run_cli(["trust"]).expect_success();
    assert!(
        run_retro(&sandbox, "daily")
            .expect_success()
            .contains("`exit 3` failed with exit code 3")
    );
    assert!(
        !run_retro(&sandbox, "daily --no-checks")
            .expect_success()
            .contains("exit 3")
    );
    assert_eq!(
        record_review(&sandbox, "this", &build_review(&[])).parse_json()["checks"][0]["code"],
        3
    );
}

#[test]
fn escalates_problem_in_third_consecutive_retro() {
    let sandbox = create_project_with_history();
    record_review(&sandbox, "2026-W10", &build_review(&["No tests", "slow"])).expect_success();
    for _ in 0..2 {
        let second = record_review(&sandbox, "2026-W11", &build_review(&["no_tests"])).parse_json();
        assert_eq!(second["problems"][0]["in_a_row"], 2);
        assert_eq!(second["problems"][0]["escalated"], false);
        assert_eq!(second["resolved"], json!(["slow"]));
    }
    let mut third = build_review(&["slow", "no-tests"]);
    third["scores"]["overall"]["score"] = "4.0".into();
    let third = record_review(&sandbox, "2026-W13", &third).parse_json();
    assert_eq!(third["problems"][0]["key"], "no-tests");
    assert_eq!(third["problems"][1]["in_a_row"], 1);
    assert_eq!(third["changes"]["overall"], -2);

    for args in ["show", "show --html"] {
        let output = run_retro(&sandbox, args);
        assert!(
            output.expect_success().find("ESCALATED").unwrap()
                < output.expect_success().find("Verdict").unwrap()
        );
    }
    assert!(
        !run_retro(&sandbox, "show --html")
            .expect_success()
            .contains("<script")
    );
    assert!(
        run_retro(&sandbox, "daily")
            .expect_success()
            .contains("no-tests (ESCALATED")
    );
    assert!(
        run_retro(&sandbox, "history")
            .expect_success()
            .contains("4 (-2)")
    );
    assert_eq!(
        run_retro(&sandbox, "history --author Ada --json").parse_json(),
        json!([])
    );
}

#[test]
fn rejects_incomplete_retro() {
    let sandbox = create_project_with_history();
    for (field, value, expected_error) in [
        ("/verdict", json!(" "), "verdict is empty"),
        ("/scores/git/score", json!(11), "from 1 to 10"),
        ("/scores/overall/score", Value::Null, "from 1 to 10"),
        ("/scores/git/evidence", json!(""), "git has no evidence"),
        ("/scores", json!({}), "overall has no score"),
        ("/problems/1/key", json!("A"), "two problems have the key a"),
    ] {
        let mut review = build_review(&["a", "b"]);
        *review.pointer_mut(field).unwrap() = value;
        assert!(
            record_review(&sandbox, "this", &review)
                .expect_failure()
                .contains(expected_error),
            "{field}"
        );
    }
    assert!(
        record_review(&sandbox, "2999-W01", &build_review(&[]))
            .expect_failure()
            .contains("has not begun")
    );
    assert!(!sandbox.resolve_path(".vibe-hooks/retros").exists());
}

#[test]
fn reads_retro_format_v1_and_rejects_newer_format() {
    let sandbox = create_project_with_history();
    let file = ".vibe-hooks/retros/2026-W10.json";
    let fixture = sandbox.read_file(get_data_path("formats/retro-1.json"));
    sandbox.write_file(file, &fixture);
    let output = run_retro(&sandbox, "show --week 2026-W10");
    assert!(
        output
            .expect_success()
            .contains("untested-error-paths (new)")
    );
    assert!(output.expect_success().contains("`exit 3` failed"));

    let newer = fixture.replace("\"version\": 1", "\"version\": 2");
    sandbox.write_file(file, &newer);
    assert!(
        record_review(&sandbox, "2026-W10", &build_review(&[]))
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    assert_eq!(sandbox.read_file(file), newer);
}

#[test]
fn reports_corrupt_week_and_still_reads_other_weeks() {
    let sandbox = create_project_with_history();
    sandbox.write_file(".vibe-hooks/retros/2026-W10.json", "junk");
    let record_output = record_review(&sandbox, "2026-W11", &build_review(&[]));
    for output in [
        record_output,
        run_retro(&sandbox, "history"),
        run_retro(&sandbox, "weekly"),
    ] {
        assert!(
            output.expect_success().contains("2026-W11") && output.stderr.contains("2026-W10.json")
        );
    }
    let replace_output = record_review(&sandbox, "2026-W10", &build_review(&[]));
    assert!(replace_output.expect_failure().contains("delete it"));
}
