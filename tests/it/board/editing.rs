//! Tests the board routes that modify tasks and notes.

use std::thread;

use serde_json::{Value, json};

use super::{collect_field, start_board};

#[test]
fn supports_vibe_engineering_routes_and_field_names() {
    let (board, sandbox) = start_board();
    let task = json!({
        "title": "결제", "details": "Did it", "target_date": "2027-02-03", "priority": "HIGH",
        "review": r#"[{"text": "Check", "resolved": true}]"#, "category": "", "lines_added": 5,
    });
    let task = board.expect_status(201, "POST", "tasks", task);
    assert!(
        task["warnings"][0]
            .as_str()
            .unwrap()
            .contains("`lines_added`")
    );
    let id = task["id"].as_str().unwrap();
    let cli_task = sandbox.run_cli(["task", "show", id, "--json"]).parse_json();
    assert_eq!(
        [&cli_task["report"], &cli_task["due"], &cli_task["priority"]],
        ["Did it", "2027-02-03", "high"]
    );
    assert_eq!(
        cli_task["review_items"],
        json!([{"text": "Check", "resolved": true}])
    );

    // Send back the complete task as it was read, with two fields changed.
    let mut complete_task = board.get_json("tasks")[0].take();
    (complete_task["status"], complete_task["target_date"]) = ("done".into(), Value::Null);
    let task = board.expect_status(200, "PUT", &format!("tasks/{id}"), complete_task);
    assert!(task["completed_at"].is_string() && task["due"].is_null());

    let bulk = json!({"tasks": [{"title": "B"}, {"title": "C", "status": "backlog"}]});
    let bulk = board.expect_status(201, "POST", "tasks/bulk", bulk);
    assert_eq!(bulk["created"], 2);
    assert_eq!(
        board.expect_status(200, "POST", "archive", Value::Null),
        json!({"archived": 1})
    );
    let stats =
        json!({"backlog": 1, "todo": 1, "in_progress": 0, "review": 0, "done": 1, "total": 3});
    assert_eq!(board.get_json("stats"), stats);
    let context = board.get_json("context");
    assert_eq!(context["do_not_touch"].as_array().unwrap().len(), 2);
    assert_eq!(
        [
            &context["checklist"]["done"],
            &context["checklist"]["total"]
        ],
        [1, 2]
    );
    assert_eq!(context["recent_done"][0]["id"], id);

    let decision = json!({"title": "Use SQLite", "why": "One file", "task_id": id});
    let decision = board.expect_status(201, "POST", "decisions", decision);
    let route = format!("decisions/{}", decision["id"].as_str().unwrap());
    board.expect_status(200, "PUT", &route, json!({"revisit": "At ten users"}));
    let listed_decision = &board.get_json("decisions")[0];
    assert_eq!(
        [&listed_decision["task_id"], &listed_decision["revisit"]],
        [id, "At ten users"]
    );
    assert_eq!(
        board.expect_status(200, "DELETE", &route, Value::Null)["deleted"],
        decision["id"]
    );

    board.expect_status(200, "DELETE", &format!("tasks/{id}"), Value::Null);
    board.expect_status(200, "POST", "undo", Value::Null);
    assert_eq!(board.get_json("stats"), stats);
}

#[test]
fn merges_or_rejects_stale_form_without_reverting_changes() {
    let (board, sandbox) = start_board();
    let id = board.add_task(json!({"title": "Old", "tags": ["a"]}));
    let route = format!("tasks/{id}");
    let stale_task = board.get_json(&route);
    sandbox
        .run_cli([
            "task",
            "edit",
            &id,
            "--title",
            "Theirs",
            "--tag",
            "b",
            "--priority",
            "high",
        ])
        .expect_success();

    let base = json!({"title": "Old", "tags": ["a"], "priority": "medium", "category": null});
    let build_form = |title| json!({"title": title, "tags": ["c"], "priority": "medium", "category": "web", "base": base});
    let response = board.expect_status(409, "PUT", &route, build_form("Mine"));
    let conflict = json!({"field": "title", "base": "Old", "yours": "Mine", "theirs": "Theirs"});
    assert_eq!(response["conflicts"], json!([conflict]));
    assert_eq!(response["current"], board.get_json(&route));
    assert!(response["current"]["category"].is_null());
    board.expect_status(409, "PUT", &route, stale_task);

    let task = board.expect_status(200, "PUT", &route, build_form("Old"));
    assert_eq!(
        [&task["title"], &task["priority"], &task["category"]],
        ["Theirs", "high", "web"]
    );
    assert_eq!(task["tags"], json!(["b", "c"]));
}

#[test]
fn rejects_stale_note_edit() {
    let (board, _sandbox) = start_board();
    let note = board.expect_status(201, "POST", "notes", json!({"title": "A", "text": "Old"}));
    let route = format!("notes/{}", note["id"].as_str().unwrap());
    let build_edit = |text| json!({"text": text, "base": {"text": "Old"}});
    board.expect_status(200, "PATCH", &route, build_edit("First"));
    assert_eq!(
        board.expect_status(409, "PATCH", &route, build_edit("Second"))["current"]["text"],
        "First"
    );
}

#[test]
fn retains_all_of_fifty_parallel_writes() {
    let (board, sandbox) = start_board();
    let id = board.add_task(json!({"title": "Shared"}));
    let board = &board;
    let sandbox = &sandbox;
    let id = &id;
    thread::scope(|scope| {
        for number in 0..50 {
            scope.spawn(move || board.add_task(json!({"title": format!("Task {number}")})));
            let edit = json!({"tags": [format!("web{number}")], "base": {"tags": []}});
            scope.spawn(move || board.expect_status(200, "PUT", &format!("tasks/{id}"), edit));
        }
        for tag in (0..10).map(|number| format!("cli{number}")) {
            scope.spawn(move || {
                sandbox
                    .run_cli(["task", "edit", id, "--tag", &tag])
                    .expect_success()
                    .len()
            });
        }
    });
    assert_eq!(
        sandbox
            .run_cli(["task", "list", "--json"])
            .parse_json()
            .as_array()
            .unwrap()
            .len(),
        51
    );
    assert_eq!(
        sandbox.run_cli(["task", "show", id, "--json"]).parse_json()["tags"]
            .as_array()
            .unwrap()
            .len(),
        60
    );
}

#[test]
fn persists_position_of_moved_card() {
    let (board, sandbox) = start_board();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(|title| board.add_task(json!({"title": title})));
    let list_titles = || collect_field(&board.get_json("cards")["tasks"], "title");
    let move_card = |status, id: &str, move_request| {
        board.expect_status(status, "POST", &format!("tasks/{id}/move"), move_request)
    };
    move_card(200, &d, json!({"status": "todo", "before": b}));
    assert_eq!(list_titles(), json!(["A", "D", "B", "C"]));
    sandbox.run_cli(["undo"]).expect_success();
    assert_eq!(list_titles(), json!(["A", "B", "C", "D"]));
    move_card(200, &a, json!({"status": "todo"}));
    assert_eq!(list_titles(), json!(["B", "C", "D", "A"]));

    assert_eq!(
        move_card(200, &c, json!({"status": "in_progress", "from": "todo"}))["held_by"],
        "person"
    );
    move_card(409, &c, json!({"status": "backlog", "from": "todo"}));
    assert_eq!(
        move_card(200, &d, json!({"status": "in_progress", "before": c}))["displaced"]["id"],
        c
    );
}

#[test]
fn reports_unreadable_file_without_modifying_it() {
    let (board, sandbox) = start_board();
    let path = ".vibe-hooks/tasks/newer.md";
    let newer = "---\nversion: 2\ntitle: A\n---\n";
    sandbox.write_file(path, newer);
    let mentions_upgrade = |response: &Value| response.to_string().contains("upgrade vibe-hooks");
    assert!(mentions_upgrade(&board.expect_status(
        500,
        "GET",
        "tasks",
        Value::Null
    )));
    assert!(mentions_upgrade(&board.expect_status(
        400,
        "PUT",
        "tasks/newer",
        json!({"title": "B"})
    )));
    board.add_task(json!({"title": "Fine"}));
    let cards = board.get_json("cards");
    assert!(mentions_upgrade(&cards["warnings"]) && cards["tasks"][0]["title"] == "Fine");
    assert_eq!(sandbox.read_file(path), newer);
}

#[test]
fn imports_export_idempotently_and_supports_replace_mode() {
    let (board, _sandbox) = start_board();
    let (other_board, _other_sandbox) = start_board();
    board.add_task(json!({"title": "Open"}));
    board.add_task(json!({"title": "Archived", "status": "done"}));
    board.expect_status(200, "POST", "archive", Value::Null);
    other_board.add_task(json!({"title": "Theirs"}));
    let mut export = board.get_json("export");
    let run_import = |export: &Value| {
        let result = other_board.expect_status(200, "POST", "import", export.clone());
        json!([
            result["imported"],
            result["skipped"],
            result["deleted"],
            result["mode"]
        ])
    };
    assert_eq!(run_import(&export), json!([2, 0, 0, "merge"]));
    assert_eq!(run_import(&export), json!([0, 2, 0, "merge"]));

    export["mode"] = "overwrite".into();
    other_board.expect_status(400, "POST", "import", export.clone());
    export["mode"] = "replace".into();
    assert_eq!(run_import(&export)[2], 1);
    assert_eq!(
        collect_field(&other_board.get_json("tasks"), "title"),
        json!(["Open", "Archived"])
    );
}

#[test]
fn imports_vibe_engineering_export() {
    let (board, _sandbox) = start_board();
    let export = std::fs::read(crate::support::get_data_path(
        "peers/vibe-harness/api-export.json",
    ));
    let export: Value = serde_json::from_slice(&export.unwrap()).unwrap();
    let task_count = export["tasks"].as_array().unwrap().len();
    board.expect_status(200, "POST", "import", export);
    assert_eq!(board.get_json("stats")["total"], task_count);
}

#[test]
fn clears_position_on_null() {
    let (board, _sandbox) = start_board();
    let route = format!(
        "tasks/{}",
        board.add_task(json!({"title": "A", "position": 5}))
    );
    let edit = json!({"position": null, "base": {"position": 5}});
    assert!(board.expect_status(200, "PATCH", &route, edit)["position"].is_null());
}
