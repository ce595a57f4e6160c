//! Tests that `install` records the identity of the projects whose data is keyed by path.

use super::trust::write_version1_trust;
use super::*;

#[test]
fn retains_version1_trust_after_install_and_rename() {
    let mut sandbox = create_published_project();
    write_version1_trust(&sandbox, &json!([{"command": "true"}]));
    sandbox
        .run_cli_in(&sandbox.base, &["install"])
        .expect_success();

    rename_project(&mut sandbox, "renamed");

    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn install_records_registered_project_unless_dry_run() {
    let sandbox = create_published_project();
    let roots = [&sandbox.root, &sandbox.base.join("deleted")];
    let registry = json!({"version": 1, "data": {"roots": roots}});
    let config_directory = sandbox.get_config_directory();
    sandbox.write_file(
        config_directory.join("vibe-hooks/projects.json"),
        registry.to_string(),
    );
    let identity_file = sandbox.root.join(".git/vibe-hooks/identity.json");

    sandbox
        .run_cli_in(&sandbox.base, &["install", "--dry-run"])
        .expect_success();
    assert!(!identity_file.exists());

    sandbox
        .run_cli_in(&sandbox.base, &["install"])
        .expect_success();
    assert!(identity_file.exists());
}
