//! Tests `import` and `export`.

mod task_master;
mod unknown_formats;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, Sandbox, get_data_path};

/// Creates a project that contains the sample stores of both peer tools.
fn create_project_with_peer_stores() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    for (sample, directory) in [("vibe-harness", "vibe-harness"), ("clauxton", ".clauxton")] {
        let source_directory = get_data_path("peers").join(sample);
        for entry in walkdir::WalkDir::new(&source_directory)
            .into_iter()
            .flatten()
        {
            let name = entry.path().strip_prefix(&source_directory).unwrap();
            if entry.file_type().is_file() && name != "CURRENT_PHASE.md" {
                sandbox.write_file(
                    sandbox.resolve_path(directory).join(name),
                    fs::read(entry.path()).unwrap(),
                );
            }
        }
    }
    sandbox
}

fn run_import(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox
        .run_cli(["import", "--json"].iter().chain(args))
        .parse_json()
}

fn get_import_counts(report: &Value) -> [u64; 3] {
    ["added", "updated", "skipped"].map(|key| report[key].as_u64().unwrap())
}

fn show_record(sandbox: &Sandbox, kind: &str, id: &str) -> Value {
    sandbox.run_cli([kind, "show", id, "--json"]).parse_json()
}

fn list_tasks(sandbox: &Sandbox) -> Vec<Value> {
    let tasks = sandbox
        .run_cli(["task", "list", "--all", "--json"])
        .parse_json();
    tasks.as_array().unwrap().clone()
}

/// Returns the relative path and content of each file under the project's `directory`.
fn read_files(sandbox: &Sandbox, directory: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let to_relative_file = |(path, bytes): (PathBuf, Vec<u8>)| {
        let name = path
            .strip_prefix(sandbox.resolve_path(directory))
            .ok()?
            .to_owned();
        path.is_file().then_some((name, bytes))
    };
    sandbox
        .snapshot_files()
        .into_iter()
        .filter_map(to_relative_file)
        .collect()
}

fn replace_in_file(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read_file(file);
    assert!(text.contains(old), "{old}");
    sandbox.write_file(file, text.replacen(old, new, 1));
}

#[test]
fn imports_both_stores_with_ids_links_and_archives() {
    let sandbox = create_project_with_peer_stores();
    let sources = [
        read_files(&sandbox, "vibe-harness"),
        read_files(&sandbox, ".clauxton"),
    ];
    assert_eq!(get_import_counts(&run_import(&sandbox, &[])), [19, 0, 0]);
    assert_eq!(
        [
            read_files(&sandbox, "vibe-harness"),
            read_files(&sandbox, ".clauxton")
        ],
        sources
    );

    let task = show_record(&sandbox, "task", "3");
    assert_eq!(task["report"], "Added the form.");
    assert_eq!(task["lines_added"], 120);
    assert_eq!(
        task["tokens"],
        Value::Null,
        "that tool's counts are inflated"
    );
    assert_eq!(task["extra"]["imported"]["tokens_used"], 52000);
    assert_eq!(task["extra"]["runs"][0]["agent"], "codex");
    assert_eq!(
        show_record(&sandbox, "note", "1")["tasks"],
        json!([task["id"]])
    );
    assert_eq!(show_record(&sandbox, "note", "1")["why"], "Avoids rounding");
    let path = show_record(&sandbox, "task", "#2")["path"].clone();
    assert!(path.as_str().unwrap().contains("archive/2026-12/"));
    assert_eq!(
        show_record(&sandbox, "task", "8")["review_items"][1],
        json!({"text": "add a test", "resolved": true})
    );
    assert_eq!(
        show_record(&sandbox, "task", "6")["review_items"][0]["text"],
        "Needs sign-off"
    );

    let dependency_id = show_record(&sandbox, "task", "task-002")["id"].clone();
    assert_eq!(
        show_record(&sandbox, "task", "TASK-003")["depends_on"],
        json!([dependency_id])
    );
    let note = show_record(&sandbox, "note", "KB-20270102-001");
    assert_eq!(
        show_record(&sandbox, "task", "TASK-004")["notes"],
        json!([note["id"]])
    );
    assert_eq!(
        show_record(&sandbox, "note", "KB-20270102-002")["kind"],
        "constraint"
    );
    assert_eq!(
        show_record(&sandbox, "task", "TASK-005")["blocked_by"][0]["name"],
        "unblock TASK-005"
    );
}

#[test]
fn preserves_all_text_of_both_stores() {
    fn collect_strings<'a>(value: &'a Value, key: &str, lines: &mut Vec<&'a str>) {
        let is_normalized = key.ends_with("_at") || ["status", "review"].contains(&key);
        match value {
            Value::String(text) if !is_normalized => lines.extend(text.lines()),
            Value::Array(items) => items
                .iter()
                .for_each(|item| collect_strings(item, key, lines)),
            Value::Object(map) => map
                .iter()
                .for_each(|(key, child)| collect_strings(child, key, lines)),
            _ => {}
        }
    }
    let sandbox = create_project_with_peer_stores();
    run_import(&sandbox, &[]);
    let stored = read_files(&sandbox, ".vibe-hooks").into_iter();
    let stored: String = stored
        .map(|file| String::from_utf8(file.1).unwrap())
        .collect();
    let json = ["kanban", "decisions", "runs", "worker", "archive/2026-11"];
    let yaml = ["tasks", "knowledge-base"].map(|name| format!(".clauxton/{name}.yml"));
    for file in json
        .map(|name| format!("vibe-harness/{name}.json"))
        .iter()
        .chain(&yaml)
    {
        let (value, _) =
            vibe_hooks::memory::records::yaml::parse_document(&sandbox.read_file(file), 1).unwrap();
        let mut missing_lines = Vec::new();
        collect_strings(&value, "", &mut missing_lines);
        missing_lines.retain(|text| *text != "1.0" && !stored.contains(text));
        assert_eq!(missing_lines, [""; 0], "{file}");
    }
}

#[test]
fn reimports_only_records_changed_in_source_and_not_locally() {
    let sandbox = create_project_with_peer_stores();
    run_import(&sandbox, &[]);
    let initial_files = read_files(&sandbox, ".vibe-hooks");
    assert_eq!(get_import_counts(&run_import(&sandbox, &[])), [0, 0, 19]);
    assert_eq!(read_files(&sandbox, ".vibe-hooks"), initial_files);

    let other_clone = create_project_with_peer_stores();
    run_import(&other_clone, &[]);
    assert_eq!(read_files(&other_clone, ".vibe-hooks"), initial_files);

    sandbox
        .run_cli(["task", "delete", "TASK-005"])
        .expect_success();
    sandbox
        .run_cli(["task", "edit", "4", "--title", "Mine"])
        .expect_success();
    replace_in_file(
        &sandbox,
        "vibe-harness/kanban.json",
        "Print crate labels",
        "Theirs",
    );
    replace_in_file(
        &sandbox,
        "vibe-harness/kanban.json",
        "Write picker guide",
        "Guide",
    );
    let report = run_import(&sandbox, &[]);
    assert_eq!(get_import_counts(&report), [0, 1, 18]);
    assert!(
        report["warnings"][0]
            .as_str()
            .unwrap()
            .contains("both here and there")
    );
    assert_eq!(show_record(&sandbox, "task", "4")["title"], "Mine");
    assert_eq!(show_record(&sandbox, "task", "5")["title"], "Guide");
    sandbox
        .run_cli(["task", "show", "TASK-005"])
        .expect_failure();

    let task_count = list_tasks(&sandbox).len();
    run_import(&sandbox, &["vibe-harness/api-export.json"]);
    assert_eq!(
        list_tasks(&sandbox).len(),
        task_count,
        "its export repeats the archive"
    );
}

#[test]
fn preserves_and_reports_invalid_board_values() {
    let sandbox = Sandbox::create_empty();
    let board = json!({"tasks": [
        {"id": "abB99", "title": "A", "status": "wontfix", "lines_added": "198", "position": null,
         "target_date": "soon", "depends_on": [7, 404], "mood": {"x": 1}},
        {"id": 7, "title": "B", "status": "todo"},
        {"id": 7, "title": "C"},
        {"id": 8},
    ]});
    sandbox.write_file(
        "vibe-harness/kanban.json",
        format!("\u{feff}{board:#}").replace('\n', "\r\n"),
    );
    let report = run_import(&sandbox, &[]);
    assert_eq!(get_import_counts(&report), [4, 0, 0]);
    assert_eq!(report["warnings"].as_array().unwrap().len(), 4, "{report}");
    let task = show_record(&sandbox, "task", "abb99");
    assert_eq!(
        (&task["status"], &task["lines_added"]),
        (&json!("backlog"), &json!(198))
    );
    assert_eq!(
        task["extra"]["imported"],
        json!({"status": "wontfix", "target_date": "soon", "mood": {"x": 1}})
    );
    assert!(
        sandbox
            .run_cli(["task", "show", "7"])
            .expect_failure()
            .contains("could be")
    );
    assert_eq!(
        show_record(&sandbox, "task", "8")["title"],
        "Untitled task 8"
    );
}

#[test]
fn mentions_store_in_briefing_until_imported() {
    let sandbox = create_project_with_peer_stores();
    let start = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
    let count_mentions = || {
        let briefing = sandbox
            .run_hook("session-start", &start)
            .get_model_context();
        briefing
            .lines()
            .filter(|line| line.contains("not imported"))
            .count()
    };
    assert_eq!(count_mentions(), 1);
    run_import(&sandbox, &["--dry-run"]);
    assert_eq!((count_mentions(), list_tasks(&sandbox).len()), (1, 0));
    run_import(&sandbox, &[]);
    assert_eq!(count_mentions(), 0);
    sandbox.run_cli(["undo"]).expect_success();
    assert_eq!((count_mentions(), list_tasks(&sandbox).len()), (1, 0));
}

#[test]
fn round_trips_export_byte_for_byte() {
    let source = create_project_with_peer_stores();
    run_import(&source, &[]);
    let handwritten_task = "---\r\n# mine\r\nversion: 1\r\nTitle: By hand\r\nx: [1]\r\n---\r\nText\r\n\r\n## Mine\r\n\r\nKept\r\n";
    source.write_file(".vibe-hooks/tasks/Fix-1.md", handwritten_task);
    source
        .run_cli([
            "task",
            "add",
            "a: b",
            "--description",
            "## Report\n\n---\n",
            "--depends-on",
            "fix-1",
        ])
        .expect_success();
    let export = source.run_cli(["export"]).expect_success().to_owned();

    let destination = Sandbox::create_project(PHASE);
    destination.write_file("export.json", &export);
    assert_eq!(
        get_import_counts(&run_import(&destination, &["export.json"])),
        [21, 0, 0]
    );
    for directory in [
        ".vibe-hooks/tasks",
        ".vibe-hooks/notes",
        ".vibe-hooks/archive",
    ] {
        assert_eq!(
            read_files(&destination, directory),
            read_files(&source, directory),
            "{directory}"
        );
    }
    let piped = ProcessOutput::run_with_stdin(
        destination
            .build_product_command("vibe-hooks")
            .args(["import", "-", "--json"]),
        &export,
    );
    assert_eq!(get_import_counts(&piped.parse_json()), [0, 0, 21]);

    destination
        .run_cli(["task", "edit", "3", "--title", "Newer here"])
        .expect_success();
    replace_in_file(
        &destination,
        "export.json",
        "\"title\": \"By hand\"",
        "\"title\": \"Edited\"",
    );
    assert_eq!(
        get_import_counts(&run_import(&destination, &["export.json"])),
        [0, 1, 20]
    );
    assert_eq!(
        show_record(&destination, "task", "3")["title"],
        "Newer here"
    );
    assert_eq!(
        destination.read_file(".vibe-hooks/tasks/Fix-1.md"),
        handwritten_task.replace("By hand", "Edited")
    );
}

#[test]
fn changes_no_file_when_importing_export_into_its_source() {
    let sandbox = Sandbox::create_project(PHASE);
    let handwritten_note = "---\ntitle: No version, no id\n---\n";
    sandbox.write_file(".vibe-hooks/notes/mine.md", handwritten_note);
    sandbox.run_cli(["export", "-o", "e.json"]).expect_success();
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &["e.json"])),
        [0, 0, 1]
    );
    assert_eq!(
        sandbox.read_file(".vibe-hooks/notes/mine.md"),
        handwritten_note
    );
}

#[test]
fn reads_version_1_export_and_manifest_and_rejects_newer_versions() {
    let sandbox = create_project_with_peer_stores();
    let export = fs::read_to_string(get_data_path("formats/export-1.json")).unwrap();
    sandbox.write_file(
        "e.json",
        export.replacen("\"version\": 1", "\"version\": 2", 1),
    );
    assert!(
        sandbox
            .run_cli(["import", "e.json"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    sandbox.write_file("e.json", export);
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &["e.json"])),
        [8, 0, 0]
    );
    let manifest = fs::read(get_data_path("formats/imported-1.json")).unwrap();
    sandbox.write_file(".vibe-hooks/imported/clauxton.json", manifest);
    sandbox
        .run_cli(["task", "delete", "TASK-005"])
        .expect_success();
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &[".clauxton"])),
        [0, 0, 8]
    );
}

#[test]
fn confines_imported_paths_to_data_directory() {
    let sandbox = Sandbox::create_project(PHASE);
    let task = json!({"id": "a", "title": "A", "status": "done", "archive": "../..",
        "path": "../../evil.md", "file": "---\ntitle: A\n---\n"});
    sandbox.write_file(
        "e.json",
        json!({"format": "vibe-hooks", "tasks": [task]}).to_string(),
    );
    run_import(&sandbox, &["e.json"]);
    assert_eq!(list_tasks(&sandbox)[0]["path"], ".vibe-hooks/tasks/evil.md");
}

#[test]
fn resolves_plan_references_by_title_id_or_number_idempotently() {
    let sandbox = Sandbox::create_project(PHASE);
    let old = sandbox
        .run_cli(["task", "add", "Old", "--json"])
        .parse_json();
    let plan = "Tasks:\n- Title: Build\n  Depends-On: design, then plan\n  due: 15 Mar 2027\n\
        - name: Design, then plan\n  id: d\n  depends_on: [OLD]\n  priority: HIGH\n\
        - title: Ship\n  depends_on: [d, TASK-001]\n  status: blocked\n";
    sandbox.write_file("plan.yml", plan);
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &["plan.yml", "--dry-run"])),
        [3, 0, 0]
    );
    assert_eq!(list_tasks(&sandbox).len(), 1);

    let records = run_import(&sandbox, &["plan.yml"])["records"].clone();
    let [build, design, ship] = [0, 1, 2]
        .map(|index| show_record(&sandbox, "task", records[index]["id"].as_str().unwrap()));
    assert_eq!(build["depends_on"], json!([design["id"]]));
    assert_eq!(design["depends_on"], json!([old["id"]]));
    assert_eq!(ship["depends_on"], json!([design["id"], build["id"]]));
    assert_eq!(
        (&build["due"], &build["phase"]),
        (&json!("2027-03-15"), &json!("PHASE_MVP02"))
    );
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &["plan.yml"])),
        [0, 0, 3]
    );

    let sample = get_data_path("peers/clauxton/import.yml");
    assert_eq!(
        get_import_counts(&run_import(&sandbox, &[sample.to_str().unwrap()])),
        [3, 0, 0]
    );
}

#[test]
fn preserves_issue_number_in_title_and_reference() {
    let sandbox = Sandbox::create_project(PHASE);
    let plan = "tasks:\n- title: Crash #41\n- title: Crash #42\n  depends_on:\n  - Crash #41\n";
    sandbox.write_file("../plan.yml", plan);
    let report = run_import(&sandbox, &["../plan.yml"]);
    let second = show_record(
        &sandbox,
        "task",
        report["records"][1]["id"].as_str().unwrap(),
    );
    assert_eq!(second["title"], "Crash #42");
    assert_eq!(second["depends_on"][0], report["records"][0]["id"]);
}

#[test]
fn warns_when_skipped_plan_note_has_different_reason() {
    let sandbox = Sandbox::create_project(PHASE);
    let warnings = ["a", "a", "b"].map(|reason| {
        sandbox.write_file(
            "../plan.yml",
            format!("notes: [{{title: N, why: {reason}}}]"),
        );
        run_import(&sandbox, &["../plan.yml"])["warnings"]
            .as_array()
            .unwrap()
            .len()
    });
    assert_eq!(warnings, [0, 0, 1]);
}

#[test]
fn rejects_invalid_plan_and_lists_errors_with_line_numbers() {
    let sandbox = Sandbox::create_project(PHASE);
    let plan = "tasks:\n- title: A\n  depends_on: [B]\n- title: B\n  depends_on: [A, Z]\n  priority: urgent\n\
        - description: x\n  due: 01/02/2027\n- title: Fine\n  colour: red\n- just text\n";
    sandbox.write_file("plan.yml", plan);
    let run = sandbox.run_cli(["import", "plan.yml"]);
    let lines: Vec<_> = run.expect_failure().lines().skip(1).collect();
    let expected = [
        ("line 3:", "cycle"),
        ("line 5:", "`Z`"),
        ("line 6:", "`urgent`"),
        ("line 7:", "no `title`"),
        ("line 8:", "day first or month first"),
        ("line 10:", "`colour`"),
        ("line 11:", "keys and values"),
    ];
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, (location, cause)) in lines.iter().zip(expected) {
        assert!(line.contains(location) && line.contains(cause), "{line}");
    }
    assert!(list_tasks(&sandbox).is_empty());
}

#[test]
fn reports_invalid_title_once_for_any_spelling_of_key() {
    let sandbox = Sandbox::create_project(PHASE);
    for key in ["title", "Title", "NAME"] {
        sandbox.write_file("plan.yml", format!("tasks:\n- {key}: [a, b]\n"));
        let run = sandbox.run_cli(["import", "plan.yml"]);
        let errors: Vec<_> = run.expect_failure().lines().skip(1).collect();
        assert_eq!(errors.len(), 1, "{errors:#?}");
        assert!(errors[0].contains("bad `title`"), "{errors:#?}");
    }
}

#[test]
fn validates_plan_like_add_and_edit() {
    let sandbox = Sandbox::create_project(PHASE);
    let notes = "notes:\n- {title: A, supersedes: B}\n- {title: B, supersedes: A}\n";
    sandbox.write_file("plan.yml", notes);
    let run = sandbox.run_cli(["import", "plan.yml"]);
    assert!(
        run.expect_failure().contains("a cycle runs through"),
        "{run:?}"
    );

    let tasks = "tasks:\n- {id: a, title: One, details: Notes}\n\
        - {id: b, title: Two, depends_on: [One, a], tags: [x, X], status: in_progress}\n";
    sandbox.write_file("plan.yml", tasks);
    run_import(&sandbox, &["plan.yml"]);
    let [one, two] = ["a", "b"].map(|id| show_record(&sandbox, "task", id));
    assert_eq!(one["status"], "todo");
    assert_eq!(two["depends_on"], json!([one["id"]]));
    assert_eq!(two["tags"], json!(["x"]));
    assert!(two["started_at"].is_string());
}

#[test]
fn overwrites_only_previous_export() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("notes.txt", "precious");
    let export = |file| sandbox.run_cli(["export", "-o", file]);
    assert!(
        export("notes.txt")
            .expect_failure()
            .contains("not an earlier export")
    );
    assert_eq!(sandbox.read_file("notes.txt"), "precious");
    export("backup.json").expect_success();
    sandbox.run_cli(["task", "add", "Later"]).expect_success();
    export("backup.json").expect_success();
    assert!(sandbox.read_file("backup.json").contains("Later"));
}

#[test]
fn applies_file_size_limit_to_stdin() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["task", "add", "Work"]).expect_success();
    let export = sandbox.run_cli(["export"]).expect_success().to_owned() + &" ".repeat(5 << 20);
    let other = Sandbox::create_project(PHASE);
    let run = crate::support::ProcessOutput::run_with_stdin(
        other
            .build_product_command("vibe-hooks")
            .args(["import", "-"]),
        export,
    );
    assert!(run.expect_success().contains("Added 1"));
}

#[test]
fn rejects_too_many_records_while_parsing() {
    let sandbox = Sandbox::create_project("## Now: P1\n");
    sandbox.write_file("a.yml", format!("tasks:\n{}", "- 1\n".repeat(200_001)));
    sandbox.write_file(
        "a.json",
        format!(r#"{{"tasks": [{}1]}}"#, "1,".repeat(200_000)),
    );
    for name in ["a.yml", "a.json"] {
        let import = sandbox.run_cli(["import", name]);
        let error = import.expect_failure();
        assert!(
            error.contains("cannot read") && error.contains("limit of 200000"),
            "{error}"
        );
    }
}
