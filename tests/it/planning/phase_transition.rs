//! Tests phase transitions: `phase check` and `phase next`.

use serde_json::Value;

use crate::support::{PHASE, Sandbox};

/// Runs `phase check` and returns its exit code and its issues as JSON text.
fn run_phase_check(sandbox: &Sandbox) -> (Option<i32>, String) {
    let output = sandbox.run_cli(["phase", "check", "--json"]);
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(result["ready"], output.exit_code == Some(0));
    (output.exit_code, result["issues"].to_string())
}

fn add_task(sandbox: &Sandbox, status: &str) -> String {
    let task = sandbox
        .run_cli(["task", "add", "Work", "--status", status, "--json"])
        .parse_json();
    task["id"].as_str().unwrap().to_owned()
}

#[test]
fn requires_checked_items_passing_checks_and_no_open_tasks() {
    let item = "sessions expire (check: `git rev-parse --verify HEAD`)";
    let sandbox = Sandbox::create_project(&PHASE.replace("sessions expire", item));
    let assert_open = |expected_issue: &str| {
        let (exit_code, issues) = run_phase_check(&sandbox);
        assert!(
            exit_code == Some(1) && issues.contains(expected_issue),
            "{issues}"
        );
    };
    assert_open("not ticked: sessions expire");
    sandbox.write_file(
        "CURRENT_PHASE.md",
        sandbox.read_file("CURRENT_PHASE.md").replace("[ ]", "[x]"),
    );
    assert_open("vibe-hooks trust");
    sandbox.run_cli(["trust"]).expect_success();
    assert_open("failed with exit code");
    assert!(
        sandbox
            .run_cli(["phase", "show"])
            .expect_success()
            .contains("[ ] sessions expire (ticked, but its check does not pass)")
    );
    sandbox.commit_all("Start");
    add_task(&sandbox, "backlog");
    let task = add_task(&sandbox, "todo");
    assert_open(&task);
    sandbox.run_cli(["task", "done", &task]).expect_success();
    assert_eq!(run_phase_check(&sandbox), (Some(0), "[]".to_owned()));
}

#[test]
fn records_phase_retains_locks_and_supports_undo() {
    let finished_phase = PHASE.replace("[ ]", "[x]");
    let sandbox = Sandbox::create_project(&finished_phase);
    let plan = "# Plan\n\n## PHASE_MVP02 🚧 IN PROGRESS\n> login\n\n## PHASE_PMF01 ⏳ PENDING\n> pricing\n- plans page\n";
    sandbox.write_file("PHASES.md", plan);
    add_task(&sandbox, "done");
    sandbox
        .run_cli(["phase", "next", "--dry-run"])
        .expect_success();
    assert_eq!(sandbox.read_file("PHASES.md"), plan);

    sandbox.run_cli(["phase", "next"]).expect_success();
    let updated_plan = sandbox.read_file("PHASES.md");
    for expected in [
        "## PHASE_MVP02 ✅ DONE (2",
        "1 task done, cost unknown",
        "- [x] login works",
        "## PHASE_PMF01 🚧 IN PROGRESS",
    ] {
        assert!(updated_plan.contains(expected), "{updated_plan}");
    }
    let next_phase = "## Now: PHASE_PMF01\n## Scope: pricing\n## Done when:\n- [ ] plans page\n## Do NOT touch:\n- `src/billing/`\n- `config/prod.yml`\n";
    assert_eq!(sandbox.read_file("CURRENT_PHASE.md"), next_phase);

    sandbox.run_cli(["undo"]).expect_success();
    assert_eq!(
        [
            sandbox.read_file("CURRENT_PHASE.md"),
            sandbox.read_file("PHASES.md")
        ],
        [&finished_phase, plan]
    );
}

#[test]
fn requires_force_for_unfinished_phase_and_records_open_items() {
    let sandbox = Sandbox::create_project(PHASE);
    assert!(
        sandbox
            .run_cli(["phase", "next"])
            .expect_failure()
            .contains("is not finished")
    );
    assert_eq!(sandbox.read_file("CURRENT_PHASE.md"), PHASE);
    assert_eq!(
        sandbox
            .run_cli(["phase", "next", "--force", "--json"])
            .parse_json()["started"],
        "PHASE_MVP03"
    );
    assert!(
        sandbox
            .read_file("PHASES.md")
            .contains("- Left open: not ticked: sessions expire")
    );
}

#[test]
fn changes_only_status_markers_and_adds_completion_record() {
    let sandbox = Sandbox::create_project("## Now: P1\n");
    let plan = "## P0 Spending report ✅ DONE\r\n## P1 Mark tasks done here 🚧 IN PROGRESS\r\n\
        Intro\r\n### Notes\r\n## P2 ⏳ PENDING\r\n### Done when\r\n- [ ] plans\r\n";
    sandbox.write_file("PHASES.md", plan);
    sandbox.run_cli(["phase", "next"]).expect_success();
    let updated_plan = sandbox.read_file("PHASES.md");
    for expected in [
        "## P0 Spending report ✅ DONE\r\n## P1 Mark tasks done here ✅ DONE (2",
        ")\r\nIntro\r\n\r\nFinished on",
        "unknown.\r\n\r\n### Notes\r\n## P2 🚧 IN PROGRESS\r\n### Done when\r\n- [ ] plans\r\n",
    ] {
        assert!(updated_plan.contains(expected), "{updated_plan}");
    }
    assert!(
        sandbox
            .read_file("CURRENT_PHASE.md")
            .contains("- [ ] plans")
    );
}

#[test]
fn rejects_transition_when_task_is_unreadable() {
    let sandbox = Sandbox::create_project("## Now: P1\n");
    sandbox.run_cli(["phase", "check"]).expect_success();
    sandbox.write_file(".vibe-hooks/tasks/a.md", "---\ntitle: [\n---\n");
    assert!(
        sandbox
            .run_cli(["phase", "next"])
            .expect_failure()
            .contains("tasks/a.md")
    );
}

#[test]
fn reports_conflicted_file_without_rewriting_it() {
    for file in ["CURRENT_PHASE.md", "PHASES.md"] {
        let sandbox = Sandbox::create_project("## Now: P1\n");
        let text = "<<<<<<< HEAD\n## Now: P1\n=======\n## Now: P2\n>>>>>>> topic\n";
        sandbox.write_file(file, text);
        let expected = format!("{file}: line 1 has a git conflict marker");
        for command in [&["phase", "next"][..], &["phase", "next", "--force"]] {
            assert!(
                sandbox
                    .run_cli(command)
                    .expect_failure()
                    .contains(&expected)
            );
        }
        assert!(
            sandbox
                .run_cli(["doctor", "--project"])
                .stdout
                .contains(&expected)
        );
        assert_eq!(sandbox.read_file(file), text);
    }
}

#[test]
fn requires_new_scope_to_retain_everything_else_lock() {
    let phase = "## Now: P1\n## Scope: `src/api/`\n## Do NOT touch: everything else\n";
    let sandbox = Sandbox::create_project(phase);
    let error = sandbox
        .run_cli(["phase", "next"])
        .expect_failure()
        .to_owned();
    assert!(
        error.contains("\"everything else\" (line 3)") && error.contains("--scope"),
        "{error}"
    );
    sandbox
        .run_cli(["phase", "next", "--scope", "`web/`"])
        .expect_success();
    let evaluate_edit = |file| {
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload(file))
            .get_decision()
    };
    assert_eq!(
        ["src/api/a.py", "web/a.js"].map(evaluate_edit),
        ["deny", "none"]
    );
}
