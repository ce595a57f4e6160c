use std::fs;

use serde_json::{Value, json};

use super::{CHILD_ARGS, README, create_project, parse_children, run_split_init, split_project};
use crate::support::{ProcessOutput, Sandbox};

fn run_reunify(sandbox: &Sandbox, args: &[&str]) -> Value {
    let run = sandbox.run_cli([&["split", "reunify", "--json"], args].concat());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"));
    assert_eq!(run.exit_code, Some(i32::from(report["ready"] != true)));
    report
}

/// Requests a merge and asserts that a blocker containing `expected` prevents it. Returns the
/// report.
#[track_caller]
fn assert_blocked(sandbox: &Sandbox, expected: &str) -> Value {
    let head = sandbox.run_git(["rev-parse", "main"]);
    let report = run_reunify(sandbox, &["--merge"]);
    assert!(
        report["blockers"].to_string().contains(expected),
        "{expected}: {:#}",
        report["blockers"]
    );
    assert_eq!(
        (&report["ready"], sandbox.run_git(["rev-parse", "main"])),
        (&json!(false), head)
    );
    report
}

#[track_caller]
fn assert_merges(sandbox: &Sandbox) -> Value {
    let report = run_reunify(sandbox, &["--merge"]);
    assert_eq!(
        (&report["blockers"], &report["merged"]),
        (&json!([]), &json!(true))
    );
    report
}

fn read_report_page(report: &Value, name: &str) -> String {
    fs::read_to_string(report[name].as_str().unwrap()).unwrap()
}

#[test]
fn checks_reports_merges_and_cleans_up_finished_work() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    // The parent commits its copies of the tasks with a later change, and each child commits its
    // own copy.
    sandbox.write_file("later.txt", "");
    let head = sandbox.commit_all("Later");
    api.complete_work();
    ui.complete_work();
    ui.run_cli(&["note", "add", "Labels are white"])
        .expect_success();

    let report = run_reunify(&sandbox, &[]);
    assert_eq!(report["blockers"], json!([]));
    assert_eq!(report["checks"][0]["status"], "passed");
    assert_eq!(sandbox.run_git(["rev-parse", "main"]), head);
    assert_eq!(
        report["commit"],
        sandbox.run_git(["rev-parse", report["branch"].as_str().unwrap()])
    );
    for expected in [
        "**Ready.**",
        "api/new.py",
        "Labels are white",
        "> Built it.",
    ] {
        assert!(
            read_report_page(&report, "report").contains(expected),
            "{expected}"
        );
    }
    assert!(read_report_page(&report, "review").contains(&format!("git diff {head}")));

    assert_eq!(assert_merges(&sandbox)["kept"], json!([]));
    assert_eq!(sandbox.read_file("ui/new.py"), "DONE = True\n");
    assert_eq!(sandbox.run_git(["branch"]), "* main");
    assert!(!sandbox.base.join("project.worktrees").exists());
    assert!(
        sandbox
            .run_cli(["note", "list"])
            .expect_success()
            .contains("Labels are white")
    );
    assert_eq!(
        sandbox
            .run_cli(["task", "show", &api.task, "--json"])
            .parse_json()["status"],
        "done"
    );
    assert!(
        sandbox
            .run_cli(["split", "reunify", "print-labels"])
            .expect_failure()
            .contains("already merged")
    );
}

#[test]
fn verifies_child_work_independently_of_its_report() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    api.complete_work();
    assert_blocked(&sandbox, "ui has not finished");
    ui.mark_done("All tests pass.");
    assert_blocked(&sandbox, "ui has committed no change");
    ui.commit_file("ui/other.py", "");
    let report = assert_blocked(&sandbox, "failed with exit code 1");
    assert!(read_report_page(&report, "report").contains("ui/new.py: No such file"));
    sandbox.write_file(ui.directory.join("ui/new.py"), "");
    assert_blocked(&sandbox, "uncommitted changes to ui/new.py");
    ui.commit_file("ui/new.py", "");
    assert_merges(&sandbox);
}

#[test]
fn blocks_merge_without_trusted_check() {
    let sandbox = create_project();
    split_project(&sandbox)
        .iter()
        .for_each(|child| child.complete_work());
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "checks.commands = ['touch ../../ran']",
    );
    assert_blocked(&sandbox, "not trusted");
    assert!(!sandbox.base.join("ran").exists());
    sandbox.write_file(".vibe-hooks/config.toml", "");
    sandbox.commit_all("No checks");
    assert_blocked(&sandbox, "no check is configured");
}

#[test]
fn detects_claim_and_lock_violations_in_diff() {
    let sandbox = create_project();
    let [api, ui] = parse_children(
        &sandbox,
        &run_split_init(&sandbox, &["--child=api=api/,src/", "--child=ui=ui/"]).parse_json(),
    );
    api.complete_work();
    ui.complete_work();
    api.commit_file("ui/page.py", "");
    api.commit_file("src/billing/tax.py", "");
    assert_blocked(&sandbox, "api has changed ui/page.py outside its claim");
    assert_blocked(&sandbox, "src/billing/tax.py is locked");
    api.run_git(&["reset", "-q", "--keep", "HEAD~2"]);
    api.mark_done("Took both back.");
    assert_merges(&sandbox);
    assert!(!sandbox.resolve_path("src/billing").exists());
}

#[test]
fn detects_all_conflict_kinds_and_merges_once_resolved_or_accepted() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    sandbox
        .run_cli(["split", "claim", "api", "README.md"])
        .expect_success();
    api.commit_file("README.md", &README.replace("one", "1"));
    ui.commit_file("README.md", &README.replace("seven", "7"));
    api.commit_file("api/store.py", "def load(id, db):\n    return id\n");
    ui.commit_file("ui/page.py", "label = load(1)\n");
    api.run_cli(&["note", "add", "Keep drafts in Redis"])
        .expect_success();
    let spool_note = ui
        .run_cli(&["note", "add", "Keep the spool in Memcached", "--json"])
        .parse_json();
    api.run_cli(&[
        "note",
        "add",
        "The printer is not shared",
        "--tag",
        "assumption",
    ])
    .expect_success();
    api.complete_work();
    ui.complete_work();
    ui.mark_done("Decisions:\n- Printer shared between sheds");

    let conflicts =
        assert_blocked(&sandbox, "ui calls `load` with 1 argument")["conflicts"].clone();
    let collect_field = |name: &str| {
        Vec::from_iter(
            conflicts
                .as_array()
                .unwrap()
                .iter()
                .map(|conflict| conflict[name].as_str().unwrap()),
        )
    };
    assert_eq!(
        collect_field("kind"),
        [
            "file_overlap",
            "interface_mismatch",
            "decision_contradiction",
            "assumption_violation"
        ]
    );

    ui.commit_file("ui/page.py", "label = load(1, db)\n");
    ui.run_cli(&[
        "note",
        "add",
        "Keep the spool in Redis",
        "--supersedes",
        spool_note["id"].as_str().unwrap(),
    ])
    .expect_success();
    assert!(
        sandbox
            .run_cli(["split", "reunify", "--accept=nope"])
            .expect_failure()
            .contains("no conflict `nope`")
    );
    assert_eq!(
        run_reunify(&sandbox, &["--accept", collect_field("id")[0]])["ready"],
        false
    );
    assert_eq!(
        run_reunify(&sandbox, &["--accept", collect_field("id")[3]])["blockers"],
        json!([])
    );
    assert_merges(&sandbox);
    assert_eq!(sandbox.read_file("README.md"), "1\n2\n3\n4\n5\n6\n7\n");
}

#[test]
fn requires_and_preserves_manual_resolution_of_merge_conflict() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    sandbox
        .run_cli(["split", "claim", "api", "README.md"])
        .expect_success();
    for child in [&api, &ui] {
        child.commit_file("README.md", &child.label);
        child.complete_work();
    }
    let report = assert_blocked(&sandbox, "git cannot merge that");
    assert_eq!(report["checks"], json!([]));
    let id = report["conflicts"][0]["id"].as_str().unwrap();
    assert!(
        sandbox
            .run_cli(["split", "reunify", "--accept", id])
            .expect_failure()
            .contains("cannot be accepted")
    );

    sandbox.run_git([
        "worktree",
        "add",
        "-q",
        "../mend",
        report["branch"].as_str().unwrap(),
    ]);
    sandbox.run_git([
        "-C",
        "../mend",
        "merge",
        "-q",
        "-Xtheirs",
        "--no-edit",
        &ui.branch,
    ]);
    sandbox.run_git(["worktree", "remove", "../mend"]);
    let overlap = assert_blocked(&sandbox, "file overlap")["conflicts"][0]["id"].clone();
    assert_eq!(
        run_reunify(
            &sandbox,
            &["--merge", "--accept", overlap.as_str().unwrap()]
        )["merged"],
        true
    );
    assert_eq!(sandbox.read_file("README.md"), "ui");
}

#[test]
fn does_not_overwrite_uncommitted_file_on_merge() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    api.complete_work();
    ui.complete_work();
    sandbox.write_file("api/new.py", "mine");
    assert!(
        sandbox
            .run_cli(["split", "reunify", "--merge"])
            .expect_failure()
            .contains("nothing was merged")
    );
    assert!(sandbox.read_file("api/new.py") == "mine" && api.directory.exists());
}

#[test]
fn supports_subdirectory_project_with_git_ignored_records() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    sandbox.write_file(".gitignore", ".vibe-hooks/");
    sandbox.write_file(
        "app/.vibe-hooks/config.toml",
        "checks.commands = ['ls api/new.py ui/new.py']",
    );
    sandbox.write_file("app/README.md", "");
    sandbox.commit_all("Start");
    let run_cli = |args: &[&str]| {
        ProcessOutput::run_command(
            sandbox
                .build_product_command("vibe-hooks")
                .current_dir(sandbox.resolve_path("app"))
                .args(args),
        )
    };
    run_cli(&["trust"]).expect_success();
    let init_result =
        run_cli(&[&["split", "init", "라벨 인쇄", "--json"], &CHILD_ARGS[..]].concat())
            .parse_json();
    for mut child in parse_children(&sandbox, &init_result) {
        child.directory.push("app");
        assert_eq!(child.evaluate_edit("other.py").get_decision(), "deny");
        child
            .run_cli(&["note", "add", &format!("From {}", child.label)])
            .expect_success();
        child.complete_work();
    }
    run_cli(&["split", "reunify", "--merge"]).expect_success();
    assert!(sandbox.resolve_path("app/ui/new.py").exists());
    assert_eq!(
        run_cli(&["note", "list", "--json"])
            .parse_json()
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn isolates_corrupt_split_from_other_splits() {
    let sandbox = create_project();
    sandbox.write_file(
        ".git/vibe-hooks/state/splits/print-labels/split.json",
        "junk",
    );
    assert_eq!(
        run_split_init(&sandbox, &CHILD_ARGS).parse_json()["name"],
        "print-labels-2"
    );
    let status = sandbox.run_cli(["split", "status"]);
    assert!(
        status.expect_success().contains("print-labels-2") && status.stderr.contains("split.json")
    );
    sandbox.run_cli(["split", "close"]).expect_success();
    assert!(
        sandbox
            .run_cli(["split", "close", "print-labels"])
            .expect_failure()
            .contains("split.json")
    );
}

#[test]
fn enforces_claims_of_corrupt_split_on_nested_splits() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let inner = ["--child=py=**/*.py", "--child=docs=api/docs/", "--json"];
    let inner = api.run_cli(&[&["split", "init", "Inner"], &inner[..]].concat());
    let [py, _] = parse_children(&sandbox, &inner.parse_json());
    sandbox.write_file(
        ".git/vibe-hooks/state/splits/print-labels/split.json",
        "junk",
    );
    run_split_init(&sandbox, &CHILD_ARGS).expect_success();
    assert_eq!(py.evaluate_edit("ui/page.py").get_decision(), "deny");
}

#[test]
fn exempts_saved_sessions_from_child_claim() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    api.complete_work();
    ui.complete_work();
    ui.commit_file(
        &format!("sessions/2026-01-01_{}.md", crate::support::SESSION_ID),
        "Talk",
    );
    assert_eq!(run_reunify(&sandbox, &[])["blockers"], json!([]));
}
