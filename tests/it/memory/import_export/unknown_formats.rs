//! A file of an unknown format is not mistaken for another tool's store.

use super::*;

#[test]
fn rejects_file_that_only_resembles_supported_format() {
    for content in [
        json!({"tasks": [{"id": 1, "title": "A", "details": "x", "blockers": [2]}]}),
        json!({"tasks": [{"id": 1, "title": "A", "updated_at": "2027-01-02", "children": [{}]}]}),
        json!({"tasks": [{"id": 1, "name": "A", "created_at": "2027-01-02", "needs": [2]}]}),
        json!({"exported_at": "2027-01-02", "issues": [{"title": "A"}]}),
        json!({"next_id": 2, "cards": [{"title": "A"}]}),
        json!({"entries": [{"headline": "A"}]}),
    ] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.write_file("other.json", content.to_string());
        let run = sandbox.run_cli(["import", "other.json"]);
        assert_eq!(run.exit_code, Some(1), "{content}");
        assert!(!sandbox.resolve_path(".vibe-hooks").exists(), "{content}");
    }
}

#[test]
fn warns_of_unknown_keys_in_supported_store() {
    let sandbox = Sandbox::create_project(PHASE);
    let board = json!({"next_id": 2, "tasks": [{"id": 1, "title": "A", "blockers": [2]}]});
    sandbox.write_file("kanban.json", board.to_string());
    let expected = "kanban.json, unknown keys: blockers; kept under `imported`, with no effect";
    assert_eq!(
        run_import(&sandbox, &["kanban.json"])["warnings"],
        json!([expected])
    );
}
