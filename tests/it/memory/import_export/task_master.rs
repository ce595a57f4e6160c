//! Tests importing Task Master's `tasks.json`.

use super::*;

const TASKS_FILE: &str = ".taskmaster/tasks/tasks.json";

fn create_task(id: u32, status: &str, dependencies: Value) -> Value {
    json!({"id": id, "title": format!("Task {id}"), "status": status, "dependencies": dependencies})
}

fn import_file(content: Value) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(TASKS_FILE, content.to_string());
    assert_eq!(run_import(&sandbox, &[TASKS_FILE])["warnings"], json!([]));
    sandbox
}

/// Returns the original ids of the tasks that task `id` depends on.
fn get_dependencies(sandbox: &Sandbox, id: &str) -> Value {
    let task = show_record(sandbox, "task", id);
    let ids = task["depends_on"].as_array().unwrap().iter();
    ids.map(|id| show_record(sandbox, "task", id.as_str().unwrap())["aliases"][0].take())
        .collect()
}

#[test]
fn imports_dependencies() {
    let sandbox = import_file(json!({"tasks": [
        {"id": 1, "title": "A", "status": "pending"},
        {"id": 2, "title": "B", "status": "pending", "dependencies": [1]},
    ]}));
    assert_eq!(
        show_record(&sandbox, "task", "2")["blocked_by"][0]["title"],
        "A"
    );
}

#[test]
fn imports_details_as_description() {
    let sandbox = import_file(json!({"tasks": [{
        "id": 1, "title": "A", "description": "What", "details": "How", "testStrategy": "Run it",
        "status": "pending", "complexity": 4,
    }]}));
    let task = show_record(&sandbox, "task", "1");
    let expected = "What\n\n### Details\n\nHow\n\n### Test strategy\n\nRun it";
    assert_eq!(task["description"], expected);
    assert_eq!(task["report"], "");
    assert_eq!(task["extra"]["imported"], json!({"complexity": 4}));
}

#[test]
fn imports_subtasks_as_dependencies_of_parent() {
    let mut parent = create_task(2, "pending", json!(["1"]));
    parent["subtasks"] = json!([
        create_task(1, "pending", json!([])),
        create_task(2, "pending", json!([1])),
        create_task(3, "pending", json!(["2.2", 7])),
    ]);
    let others = [1, 7].map(|id| create_task(id, "pending", json!([])));
    let sandbox = import_file(json!({"tasks": [others[0], parent, others[1]]}));
    for (id, expected) in [
        ("2", json!(["1", "2.1", "2.2", "2.3"])),
        ("2.1", json!(["1"])),
        ("2.2", json!(["2.1", "1"])),
        ("2.3", json!(["2.2", "7", "1"])),
    ] {
        assert_eq!(get_dependencies(&sandbox, id), expected, "{id}");
    }
}

#[test]
fn resolves_ids_within_their_tag() {
    let list = json!({
        "tasks": [create_task(1, "done", json!([])), create_task(2, "pending", json!([1]))],
        "metadata": {"description": "About this tag"},
    });
    let sandbox = import_file(json!({"master": list, "billing": list}));
    assert_eq!(get_dependencies(&sandbox, "2"), json!(["1"]));
    assert_eq!(
        get_dependencies(&sandbox, "billing:2"),
        json!(["billing:1"])
    );
    assert_eq!(
        show_record(&sandbox, "task", "billing:2")["tags"],
        json!(["billing"])
    );
    let manifest = sandbox.read_file(".vibe-hooks/imported/taskmaster.json");
    assert!(manifest.contains("About this tag"));
}

#[test]
fn maps_every_status() {
    let statuses = [
        ("pending", "todo"),
        ("in-progress", "in_progress"),
        ("review", "review"),
        ("done", "done"),
        ("deferred", "backlog"),
        ("cancelled", "backlog"),
        ("blocked", "todo"),
    ];
    let tasks = statuses.iter().zip(1..);
    let tasks = tasks.map(|((status, _), id)| create_task(id, status, json!([])));
    let sandbox = import_file(json!({"tasks": Value::from_iter(tasks)}));
    for ((status, expected), id) in statuses.into_iter().zip(1..) {
        let task = show_record(&sandbox, "task", &id.to_string());
        assert_eq!(task["status"], expected, "{status}");
    }
    assert_eq!(
        show_record(&sandbox, "task", "6")["tags"],
        json!(["cancelled"])
    );
    assert_eq!(
        show_record(&sandbox, "task", "7")["waits_for"],
        json!(["unblock 7"])
    );
}

#[test]
fn unblocks_dependents_and_backlogs_subtasks_of_cancelled_task() {
    let mut cancelled = create_task(1, "cancelled", json!([]));
    cancelled["subtasks"] = json!([create_task(9, "pending", json!([]))]);
    let sandbox = import_file(json!({"tasks": [cancelled, create_task(2, "pending", json!([1]))]}));
    assert_eq!(show_record(&sandbox, "task", "1.9")["status"], "backlog");
    assert_eq!(show_record(&sandbox, "task", "2")["blocked_by"], json!([]));
}

#[test]
fn reimports_only_changed_tasks() {
    let mut parent = create_task(1, "pending", json!([]));
    parent["subtasks"] = json!([create_task(1, "review", json!([]))]);
    let sandbox = import_file(json!({"master": {"tasks": [parent]}}));
    assert_eq!(get_import_counts(&run_import(&sandbox, &[])), [0, 0, 2]);
    replace_in_file(&sandbox, TASKS_FILE, "review", "done");
    assert_eq!(get_import_counts(&run_import(&sandbox, &[])), [0, 1, 1]);
}
