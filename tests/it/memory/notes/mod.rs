mod redaction;

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, get_data_path};

fn add_note(sandbox: &Sandbox, args: &[&str]) -> String {
    let note = sandbox
        .run_cli([&["note", "add", "--json"], args].concat())
        .parse_json();
    note["id"].as_str().unwrap().to_owned()
}

fn show_record(sandbox: &Sandbox, kind: &str, id: &str) -> Value {
    sandbox.run_cli([kind, "show", id, "--json"]).parse_json()
}

/// Returns the context that scope-guard gives the model when `session` edits `file`.
fn get_injected_context(sandbox: &Sandbox, session: &str, file: &str) -> String {
    let mut payload = sandbox.build_edit_payload(file);
    payload["session_id"] = session.into();
    let run = sandbox.run_hook("scope-guard", &payload);
    assert_eq!(run.get_decision(), "none");
    run.get_model_context()
}

#[test]
fn stores_note_fields_and_restores_them_on_undo() {
    let sandbox = Sandbox::create_project(PHASE);
    let id = add_note(
        &sandbox,
        &[
            "Money is cents",
            "--kind",
            "Convention",
            "--why",
            "floats drift",
            "--revisit",
            "a second currency",
            "--tag",
            "Billing,db",
        ],
    );
    sandbox
        .run_cli(["note", "edit", &id[..4], "--text", "Use `i64`."])
        .expect_success();
    let note = show_record(&sandbox, "note", &id);
    for (key, value) in [
        ("kind", json!("convention")),
        ("text", json!("Use `i64`.")),
        ("why", json!("floats drift")),
        ("revisit", json!("a second currency")),
        ("tags", json!(["billing", "db"])),
        ("phase", json!("PHASE_MVP02")),
    ] {
        assert_eq!(note[key], value, "{key}");
    }
    sandbox.run_cli(["note", "delete", &id]).expect_success();
    assert_eq!(
        sandbox.run_cli(["note", "list", "--json"]).parse_json(),
        json!([])
    );
    sandbox.run_cli(["undo"]).expect_success();
    assert_eq!(show_record(&sandbox, "note", &id), note);
}

#[test]
fn reads_version_1_note_and_preserves_handwritten_content_on_edit() {
    let sandbox = Sandbox::create_project(PHASE);
    let path = ".vibe-hooks/notes/k3x9q2m.md";
    let sample_path = get_data_path("formats/note-1.md");
    sandbox.write_file(path, std::fs::read(sample_path).unwrap());
    let note = show_record(&sandbox, "note", "KB-20261019-001");
    assert_eq!(note["why"], "Floats drift.");
    assert_eq!(note["files"], json!(["src/pricing/"]));
    sandbox
        .run_cli(["note", "edit", "k3x", "--why", "Rounding."])
        .expect_success();
    let text = sandbox.read_file(path);
    assert!(
        text.contains("owner: finance") && text.contains("## Examples"),
        "{text}"
    );
}

#[test]
fn computes_backlinks_without_storing_them() {
    let sandbox = Sandbox::create_project(PHASE);
    let old = add_note(&sandbox, &["Use Redis"]);
    let original_content = sandbox.read_file(format!(".vibe-hooks/notes/{old}.md"));
    let task = sandbox
        .run_cli(["task", "add", "Cache", "--note", &old[..5], "--json"])
        .parse_json();
    let task = task["id"].as_str().unwrap();
    let new = add_note(
        &sandbox,
        &["Use SQLite", "--supersedes", &old, "--task", task],
    );

    let get_backlink_ids = |value: Value| -> Vec<Value> {
        value["linked_from"]
            .as_array()
            .unwrap()
            .iter()
            .map(|link| link["id"].clone())
            .collect()
    };
    assert_eq!(
        get_backlink_ids(show_record(&sandbox, "note", &old)),
        [task, &new]
    );
    assert_eq!(
        get_backlink_ids(show_record(&sandbox, "task", task)),
        [json!(new)]
    );
    assert_eq!(
        get_backlink_ids(sandbox.run_cli(["phase", "show", "--json"]).parse_json()).len(),
        3
    );
    assert_eq!(
        sandbox.read_file(format!(".vibe-hooks/notes/{old}.md")),
        original_content
    );

    let listing = sandbox.run_cli(["note", "list"]);
    assert!(
        listing.expect_success().contains("SQLite") && !listing.expect_success().contains("Redis")
    );
    let circular = sandbox.run_cli(["note", "edit", &old, "--supersedes", &new]);
    assert!(circular.expect_failure().contains("would supersede itself"));
}

#[test]
fn links_note_to_current_session_and_its_task() {
    let sandbox = Sandbox::create_project(PHASE);
    let run_in_session = |args: &[&str]| {
        ProcessOutput::run_command(
            sandbox
                .build_product_command("vibe-hooks")
                .env("CLAUDE_CODE_SESSION_ID", SESSION_ID)
                .args(args),
        )
        .parse_json()
    };
    let task = run_in_session(&["task", "add", "Cache", "--status", "in_progress", "--json"]);
    let note = run_in_session(&["note", "add", "Use SQLite", "--json"]);
    assert_eq!(
        (&note["tasks"][0], &note["sessions"][0]),
        (&task["id"], &json!(SESSION_ID))
    );
}

#[test]
fn injects_note_once_per_session() {
    let sandbox = Sandbox::create_project(PHASE);
    let id = add_note(
        &sandbox,
        &[
            "Hash with argon2",
            "--file",
            "src/auth/*.py",
            "--why",
            "audit",
        ],
    );
    assert_eq!(get_injected_context(&sandbox, "one", "src/other.py"), "");
    let first_context = get_injected_context(&sandbox, "one", "src/auth/login.py");
    assert!(
        first_context.contains("Hash with argon2") && first_context.contains("Why: audit"),
        "{first_context}"
    );
    assert_eq!(
        get_injected_context(&sandbox, "one", "src/auth/session.py"),
        ""
    );
    assert_eq!(
        get_injected_context(&sandbox, "two", "src/auth/login.py"),
        first_context
    );

    add_note(
        &sandbox,
        &[
            "Hash with scrypt",
            "--file",
            "src/auth/",
            "--supersedes",
            &id,
        ],
    );
    for session in ["one", "three"] {
        let updated_context = get_injected_context(&sandbox, session, "src/auth/login.py");
        assert!(
            updated_context.contains("scrypt") && !updated_context.contains("argon2"),
            "{updated_context}"
        );
    }
    sandbox.run_cli(["pause"]).expect_success();
    assert_eq!(
        get_injected_context(&sandbox, "four", "src/auth/login.py"),
        ""
    );
}

#[test]
fn truncates_large_note_and_suggests_note_show() {
    let sandbox = Sandbox::create_project(PHASE);
    add_note(
        &sandbox,
        &["Big", "--file", "a.py", "--text", &"word ".repeat(4000)],
    );
    let text = get_injected_context(&sandbox, SESSION_ID, "a.py");
    assert!(text.len() < 1400 && text.contains("note show"), "{text}");
}

#[test]
fn exports_pages_and_adrs_without_overwriting_other_files() {
    let sandbox = Sandbox::create_project(PHASE);
    let old = add_note(&sandbox, &["Use Redis", "--why", "It is there."]);
    let new = add_note(&sandbox, &["Use <b>SQLite</b>", "--supersedes", &old]);
    add_note(&sandbox, &["No network in hooks", "--kind", "constraint"]);
    sandbox.write_file("docs/notes/constraint.md", "mine");
    assert!(
        sandbox
            .run_cli(["note", "export"])
            .expect_failure()
            .contains("is not an exported page")
    );
    assert!(!sandbox.resolve_path("docs/notes/decisions").exists());

    sandbox.run_cli(["note", "export", "out"]).expect_success();
    assert!(
        sandbox
            .read_file("out/constraint.md")
            .starts_with("# Constraint\n\n## No network in hooks")
    );
    let adr = sandbox.read_file("out/decisions/0001-use-redis.md");
    assert!(
        adr.contains("Superseded by [ADR 0002](0002-use-b-sqlite-b.md)"),
        "{adr}"
    );
    assert!(adr.contains("## Context\n\nIt is there."), "{adr}");
    assert!(
        sandbox
            .read_file("out/decisions/0002-use-b-sqlite-b.md")
            .contains(r"Use \<b\>SQLite")
    );

    sandbox
        .run_cli(["note", "edit", &new, "--title", "Use files"])
        .expect_success();
    sandbox.run_cli(["note", "export", "out"]).expect_success();
    assert_eq!(
        sandbox
            .resolve_path("out/decisions")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
}

#[test]
fn inherits_fields_from_superseded_note() {
    let sandbox = Sandbox::create_project(PHASE);
    let add_note_from_args = |line: String| {
        sandbox
            .run_cli(format!("note add --json {line}").split(' '))
            .parse_json()
    };
    let old = add_note_from_args("Cents --kind convention --tag money --file src/pricing/".into());
    let id = old["id"].as_str().unwrap();
    let new = add_note_from_args(format!("Decimals --supersedes {id} --tag types"));
    assert_eq!((&new["kind"], &new["files"]), (&old["kind"], &old["files"]));
    assert_eq!(new["tags"], json!(["types"]));
}

#[test]
fn removes_link_from_note_when_task_is_deleted() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".vibe-hooks/tasks/a.md", "---\ntitle: A\n---\n");
    sandbox.write_file(".vibe-hooks/notes/n.md", "---\ntitle: N\ntasks: [a]\n---\n");
    sandbox.run_cli(["task", "delete", "a"]).expect_success();
    assert_eq!(
        sandbox
            .run_cli(["note", "show", "n", "--json"])
            .parse_json()["tasks"],
        json!([])
    );
}
