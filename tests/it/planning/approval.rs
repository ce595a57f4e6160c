//! Tests the `plan` command.

use serde_json::Value;

use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, get_data_path};

const NORTH_STAR: &str =
    "# Purpose\nOrders. [assumption]\n# Not for\n# Principles\n# Open questions\n";
const REQUIREMENTS: &str = "## Must\n## Should\n## Could\n## Left out\n";
const DESIGN_PAGE: &str = include_str!("../../../skills/vh-design/references/page.html");
const APPROVALS_FILE: &str = ".vibe-hooks/approvals.json";

fn write_planning_document(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write_file(format!("docs/planning/{name}"), text);
}

fn get_plan_status(sandbox: &Sandbox) -> Value {
    sandbox.run_cli(["plan", "--json"]).parse_json()
}

#[track_caller]
fn assert_states(sandbox: &Sandbox, expected: [&str; 2]) {
    let stages = &get_plan_status(sandbox)["stages"];
    assert_eq!([&stages[0]["state"], &stages[1]["state"]], expected);
}

fn create_project_with_two_approved_stages() -> Sandbox {
    let sandbox = Sandbox::create_project("## Now: PHASE_1\n");
    write_planning_document(&sandbox, "01_north_star.md", NORTH_STAR);
    write_planning_document(&sandbox, "02_requirements.md", REQUIREMENTS);
    for stage in ["North Star", "2"] {
        sandbox.run_cli(["plan", "approve", stage]).expect_success();
    }
    sandbox
}

#[test]
fn suggests_next_step_from_north_star_to_phase_and_tasks() {
    let sandbox = create_project_with_two_approved_stages();
    let get_next_step = || {
        get_plan_status(&sandbox)["next"]
            .as_str()
            .unwrap_or("nothing")
            .to_owned()
    };
    assert_eq!(get_next_step(), "write docs/planning/03_stories.md");
    write_planning_document(
        &sandbox,
        "03_stories.md",
        "Given a loaf, when it is ordered, then it is listed.",
    );
    write_planning_document(
        &sandbox,
        "05_technology.md",
        "# Choices\n# Open questions\n",
    );
    write_planning_document(
        &sandbox,
        "06-start.md",
        "# Phases\n# Do NOT touch\n# Tasks\n",
    );
    assert!(get_next_step().starts_with("show the user docs/planning/03_stories.md"));
    for args in [
        "stories",
        "screens --skip=headless",
        "technology",
        "docs/planning/06-start.md",
    ] {
        sandbox
            .run_cli(format!("plan approve {args}").split(' '))
            .expect_success();
    }
    assert!(get_next_step().contains("phase file"));
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    assert!(get_next_step().contains("task add"));
    sandbox
        .run_cli(["task", "add", "List the orders"])
        .expect_success();
    assert_eq!(get_next_step(), "nothing");
    assert_eq!(get_plan_status(&sandbox)["stages"][0]["assumptions"], 1);
}

#[test]
fn approves_stage_only_in_order_and_when_complete() {
    let sandbox = Sandbox::create_project(PHASE);
    let get_approval_error = |args: &str| {
        sandbox
            .run_cli(format!("plan approve {args}").split(' '))
            .expect_failure()
            .to_owned()
    };
    write_planning_document(&sandbox, "02_requirements.md", REQUIREMENTS);
    assert!(get_approval_error("requirements --force").contains("north-star comes first"));
    assert!(get_approval_error("1").contains("write docs/planning/01_north_star.md first"));
    assert!(get_approval_error("1 --skip=why").contains("only stories and screens"));
    assert!(get_approval_error("7").contains("neither a stage"));
    write_planning_document(
        &sandbox,
        "01_north_star.md",
        &format!("# Purpose\n{}", "word ".repeat(1000)),
    );
    let error = get_approval_error("1");
    assert!(error.contains("no heading \"Not for\"") && error.contains("1001 words"));
    assert!(!sandbox.resolve_path(APPROVALS_FILE).exists());
    sandbox
        .run_cli(["plan", "approve", "1", "--force"])
        .expect_success();
    assert_states(&sandbox, ["approved", "draft"]);
}

#[test]
fn reopens_stage_and_successors_on_edit_but_not_on_resave() {
    let sandbox = create_project_with_two_approved_stages();
    write_planning_document(
        &sandbox,
        "01_north_star.md",
        &format!("\u{feff}{}", NORTH_STAR.replace('\n', " \r\n")),
    );
    assert_states(&sandbox, ["approved", "approved"]);
    write_planning_document(
        &sandbox,
        "01_north_star.md",
        &NORTH_STAR.replace("Orders", "Invoices"),
    );
    assert_states(&sandbox, ["changed", "stale"]);
    sandbox.run_cli(["plan", "approve", "1"]).expect_success();
    assert_states(&sandbox, ["approved", "stale"]);
    sandbox.run_cli(["plan", "check", "2"]).expect_failure();
}

#[test]
fn reopens_stage_without_deleting_files_and_supports_undo() {
    let sandbox = create_project_with_two_approved_stages();
    sandbox
        .run_cli(["plan", "reopen", "north-star"])
        .expect_success();
    assert_states(&sandbox, ["draft", "draft"]);
    sandbox.run_cli(["undo"]).expect_success();
    assert_states(&sandbox, ["approved", "approved"]);
}

#[test]
fn passes_design_only_with_approved_content() {
    let sandbox = Sandbox::create_project(PHASE);
    let file = "docs/design/orders.html";
    sandbox.write_file(file, "<script src='https://cdn.test/a.js'></script>");
    let run_check = || sandbox.run_cli(["plan", "check", file]);
    for expected in [
        "loads from https://cdn.test",
        "viewport",
        "dark theme",
        ":root",
    ] {
        assert!(run_check().stdout.contains(expected), "{expected}");
    }
    sandbox.write_file(file, DESIGN_PAGE);
    run_check().expect_failure();
    sandbox
        .run_cli(["plan", "approve", "orders"])
        .expect_success();
    run_check().expect_success();
    sandbox.write_file(file, DESIGN_PAGE.replace("rye", "spelt"));
    run_check().expect_failure();
}

#[test]
fn asks_user_before_agent_approves() {
    let sandbox = Sandbox::create_project(PHASE);
    let evaluate_command = |command| {
        sandbox
            .run_hook("scope-guard", &sandbox.build_bash_payload(command))
            .get_decision()
    };
    assert_eq!(evaluate_command("vibe-hooks plan approve 1"), "ask");
    assert_eq!(evaluate_command("vibe-hooks plan --json approve 1"), "ask");
    assert_eq!(evaluate_command("vibe-hooks plan check 1"), "none");
}

#[test]
fn reads_approvals_format_v1_and_rejects_newer_format() {
    let sandbox = create_project_with_two_approved_stages();
    let fixture = sandbox.read_file(get_data_path("formats/approvals-1.json"));
    sandbox.write_file(APPROVALS_FILE, &fixture);
    assert_states(&sandbox, ["approved", "approved"]);
    assert_eq!(get_plan_status(&sandbox)["stages"][2]["state"], "skipped");

    let newer = fixture.replace("\"version\": 1", "\"version\": 2");
    sandbox.write_file(APPROVALS_FILE, &newer);
    assert!(
        sandbox
            .run_cli(["plan", "reopen", "1"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    assert_eq!(sandbox.read_file(APPROVALS_FILE), newer);
}

#[test]
fn rejects_approval_of_conflicted_document() {
    let sandbox = create_project_with_two_approved_stages();
    let text = format!("{REQUIREMENTS}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n");
    write_planning_document(&sandbox, "02_requirements.md", &text);
    let expected = "line 5 has a git conflict marker";
    assert!(
        sandbox
            .run_cli(["plan", "check", "2"])
            .stdout
            .contains(expected)
    );
    assert!(
        sandbox
            .run_cli(["plan", "approve", "2", "--force"])
            .expect_failure()
            .contains(expected)
    );
}

#[test]
fn rejects_undo_by_session_that_restores_approval() {
    let sandbox = create_project_with_two_approved_stages();
    sandbox.run_cli(["plan", "reopen", "2"]).expect_success();
    let approvals = sandbox.read_file(APPROVALS_FILE);
    let mut undo = sandbox.build_product_command("vibe-hooks");
    undo.args(["undo", "3"])
        .env("CLAUDE_CODE_SESSION_ID", SESSION_ID);
    assert!(
        ProcessOutput::run_command(&mut undo)
            .expect_failure()
            .contains("only the user can reverse it")
    );
    assert_eq!(sandbox.read_file(APPROVALS_FILE), approvals);
}
