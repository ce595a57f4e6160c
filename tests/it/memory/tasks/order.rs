//! Tests task readiness, `next`, `conflicts` and `order`.

use serde_json::{Value, json};

use super::{assert_fields, create_project, list_titles, run_task_command, write_task};

#[test]
fn next_ranks_by_priority_due_date_dependents_and_overlap() {
    let sandbox = create_project();
    for (id, front_matter) in [
        ("busy", "status: in_progress\nfiles: src/"),
        ("blocked", "priority: critical\ndepends_on: unblocking"),
        ("shelved", "priority: critical\nstatus: backlog"),
        ("a-low", "priority: low\ndue: 2020-01-01"),
        ("b-overlapping", "files: [src/a.rs]"),
        ("plain", "files: [docs/a.md]"),
        ("unblocking", ""),
        ("w-due", "due: 2099-01-01"),
        ("x-high", "priority: high"),
    ] {
        write_task(&sandbox, id, front_matter);
    }
    assert_eq!(
        list_titles(&sandbox, "next -n 9"),
        [
            "x-high",
            "w-due",
            "unblocking",
            "plain",
            "b-overlapping",
            "a-low"
        ]
    );
    assert_eq!(
        run_task_command(&sandbox, "next --json").parse_json()["why"],
        json!(["ready", "high priority"])
    );
    let output = run_task_command(&sandbox, "next -n 9").stdout;
    for reason in [
        "unblocks 1 task",
        "100% overlap with busy",
        "overdue by",
        "due in",
    ] {
        assert!(output.contains(reason), "{output}");
    }
}

#[test]
fn blocks_task_until_phase_date_or_event() {
    let sandbox = create_project();
    sandbox.write_file(
        "PHASES.md",
        "## Alpha ✅ DONE (2026-01-01)\n## Beta ⏳ PENDING\n",
    );
    for (id, front_matter) in [
        ("a", "waits_for_phase: mvp02"),
        ("b", "waits_for_phase: PHASE_SEED03"),
        ("c", "waits_for_phase: alpha"),
        ("d", "waits_until: 2020-01-01"),
        ("w", "waits_for_phase: PHASE_MVP03"),
        ("x", "waits_for_phase: Beta"),
        ("y", "waits_until: 2099-01-01"),
        ("z", "waits_for: API keys"),
    ] {
        write_task(&sandbox, id, front_matter);
    }
    assert_eq!(list_titles(&sandbox, "next -n 9"), ["a", "b", "c", "d"]);
    assert!(
        run_task_command(&sandbox, "resolve keys")
            .expect_failure()
            .contains("the events are API keys")
    );
    assert_eq!(list_titles(&sandbox, "resolve 'api keys'"), ["z"]);
    sandbox.write_file("CURRENT_PHASE.md", "## Now: PHASE_MVP03\n");
    assert_eq!(list_titles(&sandbox, "list --blocked"), ["x", "y"]);
}

#[test]
fn reports_dangling_references_and_cycles() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "depends_on: b");
    write_task(&sandbox, "b", "depends_on: a");
    write_task(&sandbox, "c", "depends_on: gone");
    let next = run_task_command(&sandbox, "next");
    assert!(next.expect_success().starts_with("c c"));
    assert!(next.stderr.contains("task c refers to `gone`") && next.stderr.contains("cycle"));
}

#[test]
fn prefers_exact_archived_id_to_prefix_of_open_id() {
    let sandbox = create_project();
    write_task(&sandbox, "fix-1", "status: done");
    write_task(&sandbox, "fix-10", "status: backlog");
    write_task(&sandbox, "next", "depends_on: fix-1");
    run_task_command(&sandbox, "archive").expect_success();
    assert_eq!(list_titles(&sandbox, "next -n 9"), ["next"]);
}

#[test]
fn scores_conflicts_between_tasks_or_for_files() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "files: [src/a.rs, src/routes.rs, docs/a.md]");
    write_task(
        &sandbox,
        "b",
        "status: in_progress\nfiles: ['src/r*.rs', README.md]",
    );
    write_task(&sandbox, "c", "status: done\nfiles: src/");
    let list_conflicts = |line: &str| {
        let run = run_task_command(&sandbox, &format!("conflicts {line} --json"));
        let conflicts: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(run.exit_code, Some(i32::from(!conflicts.is_empty())));
        conflicts
    };
    for line in ["", "a", "a --active"] {
        let [conflict] = &list_conflicts(line)[..] else {
            panic!("{line}")
        };
        assert_fields(
            conflict,
            json!({"score": 0.4, "risk": "medium", "files": ["src/r*.rs", "src/routes.rs"]}),
        );
        assert_eq!(conflict["with"]["id"], "b");
    }
    assert_eq!(list_conflicts("--file '*.md'").len(), 2);
    assert!(list_conflicts("--file src/other.ts").is_empty());
}

#[test]
fn orders_waves_by_dependencies_without_file_overlap() {
    let sandbox = create_project();
    for (id, front_matter) in [
        ("schema", "priority: high\nfiles: db/"),
        ("seed", "files: db/seed.sql"),
        ("docs", "priority: low\nfiles: docs/"),
        (
            "api",
            "priority: high\ndepends_on: schema\nfiles: src/api.rs",
        ),
        ("client", "depends_on: api\nfiles: 'src/*.rs'"),
        ("launch", "waits_for: approval"),
        ("party", "depends_on: launch"),
    ] {
        write_task(&sandbox, id, front_matter);
    }
    insta::assert_snapshot!(run_task_command(&sandbox, "order").expect_success(), @r#"
    Wave 1
      schema schema
      docs docs
    Wave 2
      api api
      seed seed
    Wave 3
      client client
    Waiting
      launch launch: waits for event "approval"
      party party: waits for task launch
    Suggested dependencies
      vibe-hooks task edit seed --depends-on schema  # both change db/seed.sql
    "#);
    let waves = run_task_command(&sandbox, "order api --json").parse_json()["waves"].clone();
    assert_eq!(
        [&waves[0][0]["id"], &waves[1][0]["id"], &waves[2]],
        [&json!("schema"), &json!("api"), &Value::Null]
    );
}
