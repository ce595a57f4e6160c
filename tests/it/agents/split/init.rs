use std::fs;

use serde_json::json;

use super::{CHILD_ARGS, create_project, parse_children, run_split_init, split_project};
use crate::support::{PHASE, Sandbox, get_data_path};

#[test]
fn creates_task_branch_and_worktree_for_each_child() {
    let sandbox = create_project();
    let head = sandbox.run_git(["rev-parse", "HEAD"]);
    let intent = [
        "--mission",
        "API=Serve them",
        "--criterion",
        "A label prints",
        "--constraint",
        "No new crate",
        "--out-of-scope",
        "Colour",
    ];
    let [api, _] = parse_children(
        &sandbox,
        &run_split_init(&sandbox, &[&CHILD_ARGS[..], &intent].concat()).parse_json(),
    );
    let task = api.run_cli(&["task", "show", &api.task]);
    for expected in [
        "Serve them",
        "Print labels",
        "A label prints",
        "No new crate",
        "Colour",
        "test first",
        "ui (ui/, README.md)",
    ] {
        assert!(
            task.expect_success().contains(expected),
            "{expected}: {task:#?}"
        );
    }
    assert_eq!(
        sandbox.run_git(["rev-parse", "HEAD", &api.branch]),
        format!("{head}\n{head}")
    );
    assert_eq!(
        sandbox.run_cli(["status", "--json"]).parse_json()["tasks"]["ready"],
        0
    );

    let second = run_split_init(&sandbox, &[&CHILD_ARGS[..], &["--no-tdd"]].concat()).parse_json();
    assert_eq!(second["name"], "print-labels-2");
    let [api, _] = parse_children(&sandbox, &second);
    assert!(
        !api.run_cli(&["task", "show", &api.task])
            .expect_success()
            .contains("test first")
    );
    assert!(
        sandbox
            .run_cli(["split", "reunify"])
            .expect_failure()
            .contains("name one of")
    );
}

#[test]
fn restricts_child_to_claim_until_widened_or_closed() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    assert_eq!(api.evaluate_edit("api/deep/new.py").get_decision(), "none");
    assert!(
        api.evaluate_edit("ui/page.py")
            .get_reason()
            .contains("the claim of api in split print-labels")
    );
    assert_eq!(ui.evaluate_edit("api/README.md").get_decision(), "deny");
    let shell = sandbox.build_bash_payload(&format!(
        "cd {} && echo x > ui/page.py",
        api.directory.display()
    ));
    assert_eq!(
        sandbox.run_hook("scope-guard", &shell).get_decision(),
        "deny"
    );
    assert_eq!(
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload("ui/page.py"))
            .get_decision(),
        "none"
    );
    let start = sandbox.build_payload(
        "SessionStart",
        json!({"source": "startup", "cwd": api.directory}),
    );
    assert!(
        sandbox
            .run_hook("session-start", &start)
            .get_model_context()
            .contains("the child api of split")
    );

    let claim_output = sandbox.run_cli(["split", "claim", "api", "ui/page.py", "src/"]);
    assert!(claim_output.stderr.contains("overlap"), "{claim_output:#?}");
    assert_eq!(api.evaluate_edit("ui/page.py").get_decision(), "none");
    assert_eq!(
        api.evaluate_edit("src/billing/tax.py").get_decision(),
        "deny"
    );
    ui.commit_file("ui/new.py", "");
    sandbox.run_cli(["split", "close"]).expect_success();
    assert_eq!(ui.evaluate_edit("api/store.py").get_decision(), "none");
}

#[test]
fn rejects_invalid_plan_without_side_effects() {
    let sandbox = create_project();
    for (second, expected) in [
        (&[][..], "two or three"),
        (
            &["--child=b=b", "--child=c=c", "--child=d=d"],
            "two or three",
        ),
        (&["--child=A=b"], "two children are labelled"),
        (&["--child=?=b"], "a letter"),
        (&["--child=b="], "claims no file"),
        (&["--child=b=../x"], "outside the project"),
        (&["--child=integration=b"], "another label"),
        (&["--child=b=b", "--mission=c=x"], "no --child"),
        // The existing branch causes a failure only after the first child has been created.
        (&["--child=b=b"], "cannot make a worktree"),
    ] {
        sandbox.run_git(["branch", "-f", "vibe-split/print-labels/b/mine"]);
        let run = run_split_init(&sandbox, &[&["--child=a=a"], second].concat());
        assert!(run.expect_failure().contains(expected), "{run:#?}");
        assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
        assert_eq!(sandbox.run_git(["branch"]).lines().count(), 2);
        assert_eq!(sandbox.run_git(["worktree", "list"]).lines().count(), 1);
        assert_eq!(
            sandbox
                .run_cli(["split", "status", "--all", "--json"])
                .parse_json(),
            json!([])
        );
    }
    assert_eq!(run_split_init(&sandbox, &["--child=a"]).exit_code, Some(2));
    assert!(
        run_split_init(&Sandbox::create_project(PHASE), &CHILD_ARGS)
            .expect_failure()
            .contains("no commit yet")
    );
}

#[test]
fn allows_nested_split_within_claim_up_to_max_depth() {
    let sandbox = create_project();
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "split.max_depth = 2\nchecks.commands = ['ls api/new.py']",
    );
    sandbox.commit_all("Limit");
    sandbox.run_cli(["trust"]).expect_success();
    let [api, ui] = parse_children(
        &sandbox,
        &run_split_init(
            &sandbox,
            &[&CHILD_ARGS[..], &["--constraint=No new crate"]].concat(),
        )
        .parse_json(),
    );
    let build_nested_init_args = |claim| {
        [
            "split",
            "init",
            "Store",
            "--json",
            "--child=api=api/new.py",
            claim,
        ]
    };
    assert!(
        api.run_cli(&build_nested_init_args("--child=db=ui/"))
            .expect_failure()
            .contains("has only api/")
    );
    let [inner, db] = parse_children(
        &sandbox,
        &api.run_cli(&build_nested_init_args("--child=db=**/*.sql"))
            .parse_json(),
    );
    let task = db.run_cli(&["task", "show", &db.task]);
    assert!(
        task.expect_success().contains("Print labels")
            && task.expect_success().contains("No new crate")
    );
    assert_eq!(
        [
            db.evaluate_edit("api/a.sql").get_decision(),
            db.evaluate_edit("ui/a.sql").get_decision()
        ],
        ["none", "deny"]
    );
    assert!(
        inner
            .run_cli(&build_nested_init_args("--child=db=api/new.py"))
            .expect_failure()
            .contains("only 2 deep")
    );
    assert!(
        sandbox
            .run_cli(["split", "reunify"])
            .stdout
            .contains("an open split of its own")
    );
    assert!(
        sandbox
            .run_cli(["split", "close"])
            .expect_failure()
            .contains("close store first")
    );

    inner.complete_work();
    db.commit_file("api/a.sql", "");
    db.mark_done("Built it.");
    api.run_cli(&["split", "reunify", "--merge"])
        .expect_success();
    api.mark_done("Merged both.");
    ui.complete_work();
    sandbox
        .run_cli(["split", "reunify", "--merge"])
        .expect_success();
    assert!(sandbox.resolve_path("api/a.sql").exists());
    assert_eq!(
        sandbox
            .run_cli(["task", "show", &db.task, "--json"])
            .parse_json()["status"],
        "done"
    );
}

#[test]
fn status_reports_git_and_task_state() {
    let sandbox = create_project();
    let [api, ui] = split_project(&sandbox);
    api.complete_work();
    sandbox.write_file(ui.directory.join("ui/draft.py"), "");
    let status = ui.run_cli(&["split", "status", "--json"]).parse_json();
    let get_child_fields = |index: usize| {
        ["status", "commits", "changed_files", "uncommitted"]
            .map(|key| &status[0]["children"][index][key])
    };
    assert_eq!(
        json!(get_child_fields(0)),
        json!(["done", 1, ["api/new.py"], []])
    );
    assert_eq!(
        json!(get_child_fields(1)),
        json!(["todo", 0, [], ["ui/draft.py"]])
    );
    assert!(
        sandbox
            .run_cli(["split", "status"])
            .expect_success()
            .contains(&api.task)
    );
}

#[test]
fn reads_version_1_formats_and_rejects_newer_version() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let read_fixture =
        |name: &str| fs::read(get_data_path(&format!("formats/{name}-1.json"))).unwrap();
    for tree in sandbox
        .resolve_path(".git/vibe-hooks/state/trees")
        .read_dir()
        .unwrap()
    {
        sandbox.write_file(
            tree.unwrap().path().join("claims.json"),
            read_fixture("claims"),
        );
    }
    assert!(
        api.evaluate_edit("api/store.py")
            .get_reason()
            .contains("only server/")
    );
    let record = ".git/vibe-hooks/state/splits/labels/split.json";
    sandbox.write_file(record, read_fixture("split"));
    let status = sandbox
        .run_cli(["split", "status", "labels", "--json"])
        .parse_json();
    assert_eq!(status[0]["children"][0]["mission"], "Serve labels");
    sandbox.write_file(record, r#"{"version": 2, "data": 0}"#);
    assert!(
        sandbox
            .run_cli(["split", "status", "labels"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
}

#[test]
fn reports_script_write_as_violation_until_claimed() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let write_and_detect_violation = |content: &str| {
        let run_guard = |event| {
            let mut payload = sandbox.build_tool_payload(event, "Bash", json!({"command": "make"}));
            payload["cwd"] = json!(api.directory);
            sandbox.run_hook("scope-guard", &payload).get_user_message()
        };
        run_guard("PreToolUse");
        sandbox.write_file(api.directory.join("README.md"), content);
        run_guard("PostToolUse").contains("breach")
    };
    assert!(write_and_detect_violation("one"));
    sandbox
        .run_cli(["split", "claim", "api", "README.md"])
        .expect_success();
    assert!(!write_and_detect_violation("two"));
}
