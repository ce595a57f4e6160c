//! Tests what closing a split removes, retains and merges back into the parent.

use std::fs;

use serde_json::json;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::project::Project;
use vibe_hooks::redact::Redactor;

use super::{CHILD_ARGS, create_project, parse_children, run_split_init, split_project};
use crate::support::ProcessOutput;

#[test]
fn removes_only_merged_children() {
    let sandbox = create_project();
    let init_result = run_split_init(
        &sandbox,
        &[&CHILD_ARGS[..], &["--child=idle=docs/"]].concat(),
    )
    .parse_json();
    let [api, ui] = parse_children(&sandbox, &init_result);
    api.complete_work();
    sandbox.write_file(ui.directory.join("ui/draft.py"), "");
    let cleanup = sandbox.run_cli(["split", "close", "--json"]).parse_json();
    assert_eq!(cleanup["removed"], json!(["vibe-split/print-labels/idle"]));
    assert!(api.directory.join("api/new.py").exists() && ui.directory.join("ui/draft.py").exists());

    fs::remove_file(ui.directory.join("ui/draft.py")).unwrap();
    let cleanup = sandbox
        .run_cli(["split", "close", "print-labels", "--json"])
        .parse_json();
    assert_eq!(cleanup["removed"], json!([ui.branch]));
    assert!(
        cleanup["kept"][0]
            .as_str()
            .unwrap()
            .contains("commits that main lacks")
    );
}

#[test]
fn retains_worktree_with_only_copy_of_nested_commit() {
    let submodule_update = "-c protocol.file.allow=always submodule update -q --init";
    for (step, directory) in [
        (submodule_update, "api/lib"),
        ("init -q api/vendor", "api/vendor"),
    ] {
        let sandbox = create_project();
        sandbox.add_submodule("api/lib");
        let [api, ui] = split_project(&sandbox);
        api.run_git(&Vec::from_iter(step.split(' ')));
        api.run_git(&[
            "-C",
            directory,
            "commit",
            "-q",
            "--allow-empty",
            "-m",
            "More",
        ]);
        ui.run_git(&Vec::from_iter(submodule_update.split(' ')));
        api.complete_work();
        ui.complete_work();
        let report = sandbox
            .run_cli(["split", "reunify", "--merge", "--json"])
            .parse_json();
        let retention_reason = report["kept"][0].as_str().unwrap();
        assert!(
            retention_reason.contains(&format!("{directory} has commits that exist nowhere else")),
            "{retention_reason}"
        );
        assert!(api.directory.exists() && !ui.directory.exists());

        // The commits of a deinitialized submodule remain in the worktree's git directory.
        api.run_git(&["submodule", "deinit", "-q", "-f", "--all"]);
        assert!(
            sandbox
                .run_cli(["split", "close", "print-labels"])
                .expect_success()
                .contains("nowhere else")
        );
        sandbox.run_git([
            "worktree",
            "remove",
            "--force",
            api.directory.to_str().unwrap(),
        ]);
        let cleanup = sandbox
            .run_cli(["split", "close", "print-labels", "--json"])
            .parse_json();
        assert_eq!(cleanup["removed"][0], *api.branch);
    }
}

#[test]
fn retains_worktree_too_deep_to_scan() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let deep_directory = api.directory.join("scratch").join("d/".repeat(100));
    sandbox.write_file(".git/info/exclude", "scratch/");
    sandbox.write_file(deep_directory.join("work"), "");
    let mut close = sandbox.build_command("sh");
    close.args(["-c", r#"ulimit -n 64; exec "$0" split close"#]);
    let output =
        ProcessOutput::run_command(close.arg(crate::support::get_executable_path("vibe-hooks")));
    assert!(output.stdout.contains("cannot look into"), "{output:?}");
    assert!(deep_directory.exists());
}

#[test]
fn merges_edits_to_both_copies_of_task() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let build_edit_args = |extra_args: &'static str| {
        ["task", "edit", &api.task]
            .into_iter()
            .chain(extra_args.split(' '))
    };
    api.run_cli(&Vec::from_iter(build_edit_args(
        "--description Childs --tag a",
    )))
    .expect_success();
    sandbox
        .run_cli(build_edit_args(
            "--description Parents --tag b --priority high",
        ))
        .expect_success();

    sandbox.run_cli(["split", "close"]).expect_success();
    let task = sandbox
        .run_cli(["task", "show", &api.task, "--json"])
        .parse_json();
    let fields = ["description", "priority", "status"].map(|key| task[key].as_str().unwrap());
    assert_eq!(fields, ["Parents", "high", "backlog"]);
    assert!(
        task["sections"].as_str().unwrap().contains("Childs"),
        "{task}"
    );
    assert!(
        ["a", "b"]
            .iter()
            .all(|tag| task["tags"].as_array().unwrap().contains(&json!(tag)))
    );
}

#[test]
fn merges_later_child_changes_on_second_close() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    let uncommitted_file = api.directory.join("sessions/2026-03-01_00001234.md");
    sandbox.write_file(&uncommitted_file, "");
    api.run_cli(&[
        "task",
        "edit",
        &api.task,
        "-r",
        "Half",
        "--waits-for",
        "key",
    ])
    .expect_success();
    sandbox.run_cli(["split", "close"]);
    let get_report = || {
        sandbox
            .run_cli(["task", "show", &api.task, "--json"])
            .parse_json()["report"]
            .take()
    };
    while get_report() == "Half" {
        sandbox.run_cli(["undo"]).expect_success();
    }
    sandbox.run_cli(["split", "close", "print-labels"]);
    assert_eq!(get_report(), "Half");
    fs::remove_file(uncommitted_file).unwrap();
    api.run_cli(&["task", "resolve", "key"]).expect_success();
    api.mark_done("All");

    sandbox
        .run_cli(["split", "close", "print-labels"])
        .expect_success();
    let task = sandbox
        .run_cli(["task", "show", &api.task, "--json"])
        .parse_json();
    let fields = ["status", "report", "sections", "waits_for"].map(|key| &task[key]);
    assert_eq!(json!(fields), json!(["done", "All", "", []]));
}

#[test]
fn merges_resolved_rejection_reason_without_duplicate() {
    let sandbox = create_project();
    let [api, _] = split_project(&sandbox);
    api.mark_done("Built.");
    sandbox
        .run_cli(["split", "reject", "--reason", "More tests"])
        .expect_success();
    api.run_cli(&["task", "edit", &api.task, "--tick", "1"])
        .expect_success();
    api.mark_done("Tested.");
    sandbox.run_cli(["split", "close"]);
    let task = sandbox
        .run_cli(["task", "show", &api.task, "--json"])
        .parse_json();
    assert_eq!(
        task["review_items"],
        json!([{"text": "More tests", "resolved": true}])
    );
}

#[test]
fn keeps_worktree_with_ignored_files() {
    let sandbox = create_project();
    sandbox.write_file(".git/info/exclude", "*.db\nnode_modules\n");
    let [api, ui] = split_project(&sandbox);
    sandbox.write_file(api.directory.join("api/labels.db"), "rows");
    sandbox.write_file(ui.directory.join("node_modules/a.js"), "");
    let cleanup = sandbox.run_cli(["split", "close", "--json"]).parse_json();
    assert_eq!(cleanup["removed"], json!([ui.branch]));
    let branch = &api.branch;
    let directory = api.directory.display();
    let expected = format!(
        "{branch}: {directory} has ignored files (api/labels.db); move them elsewhere, or give \
         them up with `git worktree remove --force {directory}`"
    );
    assert_eq!(cleanup["kept"], json!([expected]));
}

#[test]
fn redacts_stored_state_of_split() {
    const SECRET: &str = "violet-harbor-lantern";
    let sandbox = create_project();
    let criterion = format!("--criterion=Sign in with {SECRET}");
    run_split_init(&sandbox, &[&CHILD_ARGS[..], &[&criterion]].concat()).expect_success();
    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    let redactor = Redactor::new(&[SECRET.to_owned()], []).unwrap();
    vibe_hooks::agents::split::redact_splits(&project, &redactor).unwrap();
    let directory = project.get_state_directory().join("splits");
    let mut stored = sandbox.snapshot_files();
    stored.retain(|(path, _)| path.starts_with(&directory));
    let stored = String::from_iter(stored.iter().map(|file| String::from_utf8_lossy(&file.1)));
    assert!(stored.contains("Sign in with [REDACTED:user-pattern]") && !stored.contains(SECRET));
    sandbox.run_cli(["split", "status"]).expect_success();
}
