//! Tests that `projects relink` loses no content of locked files, and that `projects forget`
//! reports what it deletes.

use std::fs;

use serde_json::json;

use super::find_files_containing;
use crate::guard::change_detection::detection::{
    LOCKED_FILE, OVERWRITE_COMMAND, run_call, run_script,
};
use crate::support::{PHASE, Sandbox, get_data_path};

fn create_project_without_git() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.write_file(LOCKED_FILE, "uncommitted rate\n");
    sandbox
}

/// Creates a project with an open violation and recreates it as `moved`, as a move to another file
/// system does.
fn create_moved_project() -> Sandbox {
    let mut sandbox = create_project_without_git();
    sandbox.run_cli(["trust"]).expect_success();
    run_call(&sandbox, OVERWRITE_COMMAND);
    run_script(&sandbox, "cp -r . ../moved");
    fs::remove_dir_all(&sandbox.root).unwrap();
    sandbox.root = sandbox.base.join("moved");
    sandbox
}

#[test]
fn retains_format_v1_content_on_relink() {
    let sandbox = create_project_without_git();
    let previous_root = sandbox.base.join("previous").display().to_string();
    let data_directory = sandbox.get_config_directory().join("vibe-hooks");
    let registry = json!({"version": 1, "data": {"roots": [previous_root]}});
    sandbox.write_file(data_directory.join("projects.json"), registry.to_string());
    let key = vibe_hooks::util::text::hash_to_hex(&previous_root);
    let state_directory = data_directory.join(format!("projects/{key}/state/trees/main/watch"));
    let sample = get_data_path("formats/watch-1");
    let script = format!(
        "mkdir -p '{0}' && cp -r '{1}'/* '{0}'",
        state_directory.display(),
        sample.display()
    );
    run_script(&sandbox, &script);
    sandbox
        .run_cli(["projects", "relink", &previous_root])
        .expect_success();
    for text in ["uncommitted rate", "replaced draft"] {
        let expected = find_files_containing(&sample, text).len();
        assert!(expected > 0, "{text}");
        let copies = find_files_containing(&sandbox.home, text);
        assert_eq!(copies.len(), expected, "{text}");
    }
}

#[test]
fn transfers_open_violation_on_relink() {
    let sandbox = create_moved_project();
    run_call(&sandbox, "true");
    sandbox
        .run_cli(["projects", "relink", "../project"])
        .expect_success();
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted rate\n");
}

#[test]
fn retains_and_reports_conflicting_state_on_relink() {
    let sandbox = create_moved_project();
    sandbox.write_file(LOCKED_FILE, "second rate\n");
    run_call(&sandbox, OVERWRITE_COMMAND);
    let output = sandbox.run_cli(["projects", "relink", "../project"]);
    let last_line = output.expect_success().lines().last().unwrap();
    let directory = last_line.strip_prefix("State that could not be merged is kept in ");
    let copies = find_files_containing(directory.unwrap().as_ref(), "uncommitted rate");
    assert_eq!(copies.len(), 1);
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "second rate\n");
}

fn create_deleted_project_with_replaced_file() -> Sandbox {
    let sandbox = create_project_without_git();
    sandbox.run_cli(["trust"]).expect_success();
    run_call(&sandbox, OVERWRITE_COMMAND);
    sandbox.run_cli(["scope", "restore"]).expect_success();
    fs::remove_dir_all(&sandbox.root).unwrap();
    sandbox
}

#[test]
fn forget_refuses_to_delete_replaced_files_without_force() {
    let sandbox = create_deleted_project_with_replaced_file();
    let contents = sandbox.snapshot_files();
    let run = sandbox.run_cli_in(&sandbox.base, &["projects", "forget", "project"]);
    let directory = run.expect_failure().trim_end().strip_circumfix(
        "error: nothing was deleted: `vibe-hooks scope restore` replaced 1 file whose only copy may be in ",
        "; copy what you need, then add `--force`",
    );
    assert!(fs::read_dir(directory.unwrap()).unwrap().next().is_some());
    assert_eq!(sandbox.snapshot_files(), contents);
}

#[test]
fn reports_deleted_backups_on_forget() {
    let sandbox = create_deleted_project_with_replaced_file();
    let expected = format!(
        "Deleted the data of {}, with 0 saved sessions.\n\
         That includes 1 file that `vibe-hooks scope restore` had replaced and kept.\n",
        sandbox.root.display()
    );
    let output = sandbox.run_cli_in(&sandbox.base, &["projects", "forget", "project", "--force"]);
    assert_eq!(output.expect_success(), expected);
}
