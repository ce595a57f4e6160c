//! Tests that a project's board label is preserved when the project moves.

use super::*;

#[test]
fn preserves_label_after_project_rename() {
    let mut sandbox = Sandbox::create_project(PHASE);
    let path = sandbox
        .get_config_directory()
        .join("vibe-hooks/projects.json");
    let root = sandbox.root.display().to_string();
    let label = json!({"key": "shop", "name": "Shop"});
    let registry = json!({"version": 1, "data": {"roots": [root], "labels": {&root: label}}});
    sandbox.write_file(&path, registry.to_string());
    start_session(&sandbox, &sandbox.root).expect_success();
    rename_project(&mut sandbox, "renamed");
    start_session(&sandbox, &sandbox.root).expect_success();
    let registry: Value = serde_json::from_str(&sandbox.read_file(&path)).unwrap();
    assert_eq!(
        registry["data"]["labels"],
        json!({sandbox.root.to_str().unwrap(): label})
    );
}

#[test]
fn lists_project_under_first_existing_clone() {
    let sandbox = create_published_project();
    start_session(&sandbox, &sandbox.root).expect_success();
    let second_clone = clone_repository(&sandbox, "origin.git", "second");
    start_session(&sandbox, &second_clone).expect_success();

    assert_eq!(list_projects(&sandbox)[0]["path"], json!(sandbox.root));
}
