use serde_json::{Value, json};

use super::{collect_field, start_board};
use crate::support::board::BoardProcess;
use crate::support::{PHASE, SESSION_ID, Sandbox, get_data_path};

/// Records a session of the project by running transcript-saver and token-collector.
pub fn record_session(sandbox: &Sandbox) {
    let sample = get_data_path("transcripts/multi-turn/a79c642d-bc38-4059-ab7a-3eeea9c7bac4.jsonl");
    let lines = std::fs::read_to_string(sample).unwrap();
    let lines = lines.lines().map(|line| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        (line["cwd"], line["sessionId"]) = (json!(sandbox.root), SESSION_ID.into());
        format!("{line}\n")
    });
    sandbox.write_file(
        sandbox.get_transcript_path(SESSION_ID),
        lines.collect::<String>(),
    );
    for hook in ["transcript-saver", "token-collector"] {
        sandbox
            .run_hook(hook, &sandbox.build_payload("Stop", json!({})))
            .expect_success();
    }
}

#[test]
fn returns_task_links_backlinks_and_commits() {
    let (board, sandbox) = start_board();
    let commit = sandbox.commit_all("Expire sessions\n\nBecause.");
    let file = format!(
        "---\ntitle: First\nstatus: done\ncommits: [{}, fedcba98, --all]\n---\n",
        &commit[..9]
    );
    sandbox.write_file(".vibe-hooks/tasks/first.md", file);
    let second = board.add_task(json!({"title": "Second", "depends_on": ["first"]}));
    let third = board.add_task(json!({"title": "Third", "depends_on": [second]}));
    board.expect_status(
        201,
        "POST",
        "notes",
        json!({"title": "Why", "tasks": ["first"]}),
    );

    let first = board.get_json("tasks/first");
    assert_eq!(
        collect_field(&first["linked_from"], "title"),
        json!(["Second", "Why"])
    );
    assert_eq!(
        collect_field(&first["commit_log"], "subject"),
        json!(["Expire sessions", null, null])
    );
    let link = json!({"kind": "task", "id": "first", "title": "First", "through": "depends_on"});
    assert_eq!(
        board.get_json(&format!("tasks/{second}"))["links"],
        json!([link])
    );

    let graph = board.get_json("graph");
    assert_eq!(
        collect_field(&graph["nodes"], "title"),
        json!(["Second", "Third", "First"])
    );
    assert_eq!(graph["nodes"][1]["blocked_by"][0]["id"], second);
    assert_eq!(graph["edges"].as_array().unwrap().len(), 2);
    assert_eq!(graph["waves"], json!([[second], [third]]));
    let hit = &board.get_json("search?q=third&kind=task,note")["hits"][0];
    assert_eq!([&hit["kind"], &hit["id"]], ["task", &third]);
}

#[test]
fn shows_locks_in_phase_and_denials_in_feed() {
    let (board, sandbox) = start_board();
    sandbox.write_file("src/billing/tax.rs", "a");
    let denial = sandbox.run_hook(
        "scope-guard",
        &sandbox.build_edit_payload("src/billing/tax.rs"),
    );
    let phase = board.get_json("phase");
    assert_eq!(
        [&phase["phase"], &phase["file"]],
        ["PHASE_MVP02", "CURRENT_PHASE.md"]
    );
    assert_eq!(
        collect_field(&phase["locks"], "files"),
        json!([["src/billing/tax.rs"], []])
    );
    assert_eq!(
        collect_field(&phase["done_when"], "done"),
        json!([true, false])
    );
    let entry = &board.get_json("feed")[0];
    assert_eq!(
        [&entry["outcome"], &entry["message"]],
        ["refused", &denial.get_reason()]
    );

    let create_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "make"}));
    sandbox
        .run_hook("scope-guard", &create_payload("PreToolUse"))
        .expect_success();
    sandbox.write_file("src/billing/tax.rs", "changed");
    sandbox
        .run_hook("scope-guard", &create_payload("PostToolUse"))
        .expect_success();
    assert_eq!(
        board.get_json("phase")["breaches"][0]["path"],
        "src/billing/tax.rs"
    );
    assert_eq!(board.get_json("feed?limit=1")[0]["outcome"], "told");
}

#[test]
fn updates_usage_after_new_responses_and_rate_changes() {
    let (board, sandbox) = start_board();
    let get_cached_totals = || {
        board.get_json("usage");
        // Totals are cached only after the ledger's files reach a minimum age.
        std::thread::sleep(std::time::Duration::from_millis(100));
        board.get_json("usage")["totals"].take()
    };
    let initial_totals = get_cached_totals();
    record_session(&sandbox);
    let updated_totals = get_cached_totals();
    assert_ne!(updated_totals, initial_totals);
    let model = board.get_json("usage?by=model")["rows"][0]["key"].take();
    let rate = format!("usage.rates.{model} = {{ input = 900, output = 900 }}");
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        rate,
    );
    assert_ne!(
        board.get_json("usage")["totals"]["cost_usd"],
        updated_totals["cost_usd"]
    );
}

#[test]
fn matches_cli_for_sessions_usage_and_velocity() {
    let (board, sandbox) = start_board();
    record_session(&sandbox);
    let sessions = board.expect_status(200, "POST", "sessions/refresh", Value::Null);
    assert_eq!(
        sessions["sessions"],
        sandbox.run_cli(["sessions", "list", "--json"]).parse_json()
    );
    let entries = board.get_json(&format!("sessions/{}", &SESSION_ID[..8]))["entries"].take();
    let assistant_entry = entries
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["kind"] == "answer");
    assert!(
        assistant_entry.unwrap()["html"]
            .as_str()
            .unwrap()
            .starts_with("<p>")
    );
    let usage = board.get_json("usage?by=model");
    assert!(usage["totals"]["output_tokens"].as_u64() > Some(0));
    assert_eq!(
        usage,
        sandbox
            .run_cli(["usage", "--by", "model", "--json"])
            .parse_json()
    );

    for category in ["Web", "web", ""] {
        board.add_task(json!({"title": "A", "status": "done", "category": category}));
    }
    let velocity = board.get_json("velocity");
    assert_eq!(
        collect_field(&velocity["category_breakdown"], "tasks"),
        json!([2, 1])
    );
    assert_eq!(velocity["phases"][0]["key"], "PHASE_MVP02");
    let days = velocity["daily_trend"].as_array().unwrap();
    assert_eq!(
        (
            days.len(),
            days.iter().filter_map(|day| day["tasks"].as_u64()).sum()
        ),
        (30, 3)
    );
}

#[test]
fn assigns_unique_key_to_each_registered_project() {
    let (board, sandbox) = start_board();
    let [other_root, same_name_root] = ["shop", "old/project"].map(|name| sandbox.base.join(name));
    for root in [&other_root, &same_name_root] {
        sandbox.write_file(root.join("CURRENT_PHASE.md"), PHASE);
    }
    let register = |status, body| board.expect_status(status, "POST", "/api/projects", body);
    let legacy_request =
        json!({"key": "s", "name": "The shop", "kanban_dir": other_root.join("vibe-harness")});
    assert_eq!(
        register(201, legacy_request),
        json!({"registered": "s", "total": 2})
    );
    register(400, json!({"root": same_name_root, "key": "s"}));
    register(400, json!({"root": sandbox.home}));
    board.expect_status(201, "POST", "/api/s/tasks", json!({"title": "There"}));
    assert_eq!(board.get_json("tasks"), json!([]));

    let key = register(201, json!({"root": same_name_root}))["registered"].take();
    board.get_json(&format!("/api/{}/tasks", key.as_str().unwrap()));
    board.expect_status(404, "GET", "tasks", Value::Null);
    assert_eq!(
        collect_field(&board.get_json("/api/projects"), "current"),
        json!([false, true, false])
    );
}

#[test]
fn emits_events_for_file_changes() {
    let (board, sandbox) = start_board();
    let write_task = |name| {
        sandbox.write_file(
            format!(".vibe-hooks/tasks/{name}.md"),
            "---\ntitle: A\n---\n",
        )
    };
    let mut events = board.subscribe_to_events();
    let mut assert_emits = |topic: &str, change: &dyn Fn()| {
        change();
        let has_topic = |event: Value| event["topics"].as_array().unwrap().contains(&topic.into());
        assert!(events.any(has_topic), "{topic}");
    };
    assert_emits("phase", &|| {
        sandbox.write_file("CURRENT_PHASE.md", PHASE.replace("[ ]", "[x]"))
    });
    assert_emits("notes", &|| drop(sandbox.run_cli(["note", "add", "A"])));
    assert_emits("runtime", &|| write_task("a"));
    // The first change in each pair may be detected as a new directory; the second is detected by
    // the watcher on that directory.
    for path in ["src/billing/a", "src/billing/b"] {
        assert_emits("feed", &|| {
            drop(sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(path)))
        });
    }
    for path in ["schema.sql", "migrations/1/up.sql", "migrations/2/up.sql"] {
        assert_emits("schema", &|| {
            sandbox.write_file(path, "CREATE TABLE a (b int);")
        });
    }
    assert_emits("sessions", &|| record_session(&sandbox));
    std::fs::remove_dir_all(sandbox.resolve_path(".vibe-hooks")).unwrap();
    assert_emits("notes", &|| write_task("b"));
    assert_emits("feed", &|| drop(sandbox.run_cli(["pause"])));
    assert_emits("tasks", &|| write_task("c"));
}

/// The board identifies these files by name. Each case starts a new board, so an earlier event
/// cannot be mistaken for the expected event.
#[test]
fn emits_events_for_runtime_state_changes() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/config.toml", "checks.commands = ['true']");
    sandbox.commit_all("Start");
    for line in ["trust", "split init A --child a=a/ --child b=b/"] {
        sandbox.run_cli(line.split(' ')).expect_success();
    }
    for (line, topic) in [
        ("pause", "phase"),
        ("resume", "phase"),
        ("scope allow config/prod.yml", "phase"),
        ("phase check", "phase"),
        ("split claim a c/", "runtime"),
    ] {
        let board = BoardProcess::start(&sandbox);
        let mut events = board.subscribe_to_events();
        sandbox.run_cli(line.split(' '));
        let has_topic = |event: Value| event["topics"].as_array().unwrap().contains(&topic.into());
        assert!(events.any(has_topic), "{line}");
    }
}

#[test]
fn serves_every_documented_route_and_requires_token() {
    let (board, _sandbox) = start_board();
    let rows = include_str!("../../../docs/api.md").lines();
    let cells = rows.filter_map(|row| row.strip_prefix("| ")?.split_once(" `"));
    let mut checked_count = 0;
    for (methods, rest) in cells {
        let route = rest
            .split(['`', '?'])
            .next()
            .unwrap()
            .replace("{id}", "none");
        let methods = methods.split([' ', ',']);
        for method in
            methods.filter(|word| ["GET", "POST", "PUT", "PATCH", "DELETE"].contains(word))
        {
            let path = if route.starts_with('/') {
                route.clone()
            } else {
                format!("/api/project/{route}")
            };
            assert_eq!(
                board.send_raw_request(method, &path, &[], "{}").status(),
                401
            );
            // The event stream never ends; `emits_events_for_file_changes` covers it.
            if route != "/api/events" {
                let (status, text) = board.send_request(method, &route, "{}");
                assert!(
                    status < 405 && !text.contains("no such route"),
                    "{method} {route}: {text}"
                );
            }
            checked_count += 1;
        }
    }
    assert!(
        checked_count >= 35,
        "only {checked_count} routes were found in the docs"
    );
}
