//! Tests which files and records belong to a saved session, and how its title is derived.

use std::fs;

use super::*;

/// Returns the texts of the session's user and assistant messages, including subagent messages.
fn list_messages(sandbox: &Sandbox) -> Vec<String> {
    fn collect_texts(entries: &Value, texts: &mut Vec<String>) {
        for entry in entries.as_array().into_iter().flatten() {
            texts.extend(entry["text"].as_str().map(str::to_owned));
            collect_texts(&entry["entries"], texts);
        }
    }
    let conversation = sandbox
        .run_cli(["sessions", "show", SESSION_ID, "--json"])
        .parse_json();
    let mut texts = Vec::new();
    collect_texts(&conversation["entries"], &mut texts);
    texts
}

fn list_session_field(sandbox: &Sandbox, field: &str) -> Vec<Value> {
    let sessions = sandbox.run_cli(["sessions", "list", "--json"]).parse_json();
    let sessions = sessions.as_array().unwrap().iter();
    sessions.map(|session| session[field].clone()).collect()
}

fn write_sibling_transcript(sandbox: &Sandbox, name: &str, records: &str) {
    append_text(
        &sandbox.get_transcript_path(SESSION_ID).with_file_name(name),
        records,
    );
}

#[test]
fn saves_orphaned_and_superseded_copies_with_their_session() {
    let sandbox = create_project();
    let shared = build_prompt("shared");
    let orphaned = format!("{shared}{}", build_assistant_record("orphaned"));
    write_sibling_transcript(
        &sandbox,
        &format!("{SESSION_ID}.orphaned-1-a.jsonl"),
        &orphaned,
    );
    write_sibling_transcript(
        &sandbox,
        &format!("{SESSION_ID}.jsonl.superseded-2"),
        &build_assistant_record("superseded"),
    );

    save_turn(
        &sandbox,
        SESSION_ID,
        &(shared + &build_assistant_record("current")),
    );

    assert_eq!(
        list_messages(&sandbox),
        ["superseded", "shared", "orphaned", "current"]
    );
}

#[test]
fn imports_orphaned_copy_under_its_session() {
    let sandbox = create_project();
    write_sibling_transcript(
        &sandbox,
        &format!("{SESSION_ID}.orphaned-1-a.jsonl"),
        &build_prompt("Fix login"),
    );

    sandbox.run_cli(["sessions", "import"]).expect_success();

    assert_eq!(list_session_field(&sandbox, "id"), [SESSION_ID]);
    assert_eq!(list_session_field(&sandbox, "title"), ["Fix login"]);
}

#[test]
fn imports_transcripts_from_before_rename() {
    let mut sandbox = create_project();
    save_turn(&sandbox, SESSION_ID, &build_prompt("Fix login"));
    let mut record: Value = serde_json::from_str(&build_prompt("Fix logout")).unwrap();
    record["cwd"] = json!(sandbox.root);
    append_text(
        &sandbox.get_transcript_path(OTHER_SESSION),
        &format!("{record}\n"),
    );
    let renamed = sandbox.root.with_file_name("renamed");
    fs::rename(&sandbox.root, &renamed).unwrap();
    sandbox.root = renamed;

    let run = sandbox.run_cli(["sessions", "import"]);

    assert_eq!(run.expect_success(), "Imported 1 session: 99999999\n");
}

#[test]
fn saves_subagent_files_beside_session() {
    let sandbox = create_project();
    let prompt = build_prompt("main");
    write_sibling_transcript(
        &sandbox,
        "agent-1.jsonl",
        &build_assistant_record("own subagent"),
    );
    let unrelated = build_assistant_record("unrelated").replace(SESSION_ID, OTHER_SESSION);
    write_sibling_transcript(&sandbox, "agent-2.jsonl", &unrelated);

    save_turn(&sandbox, SESSION_ID, &prompt);

    assert_eq!(list_messages(&sandbox), ["main", "own subagent"]);
}

#[test]
fn reads_two_records_on_one_line() {
    let sandbox = create_project();
    let line = build_prompt("first").trim_end().to_owned() + &build_assistant_record("second");

    save_turn(&sandbox, SESSION_ID, &line);

    assert_eq!(list_messages(&sandbox), ["first", "second"]);
    assert_eq!(export_session(&sandbox, SESSION_ID), line);
}

#[test]
fn import_skips_files_without_session() {
    let sandbox = create_project();
    sandbox.write_file("old/a.jsonl", "");
    sandbox.write_file(
        "old/b.jsonl",
        "{\"type\":\"summary\",\"summary\":\"x\",\"leafUuid\":\"1\"}\n",
    );
    sandbox.write_file("old/c.jsonl", build_prompt("Fix login"));

    let run = sandbox.run_cli(["sessions", "import", "old"]);

    assert_eq!(run.expect_success(), "Imported 1 session: 11111111\n");
    let expected = ["a.jsonl", "b.jsonl"].map(|name| {
        format!(
            "warning: skipped a file: {} is not a Claude Code transcript: it names no session\n",
            sandbox.resolve_path("old").join(name).display()
        )
    });
    assert_eq!(run.stderr, expected.concat());
}

#[test]
fn restores_into_directory_with_long_path() {
    let sandbox = create_project();
    let prompt = build_prompt("Fix login");
    save_turn(&sandbox, SESSION_ID, &prompt);
    fs::remove_file(sandbox.get_transcript_path(SESSION_ID)).unwrap();
    let directory = sandbox.resolve_path("a".repeat(150)).join("b".repeat(150));
    fs::create_dir_all(&directory).unwrap();

    let restored = sandbox.run_cli_in(&directory, &["sessions", "restore", SESSION_ID, "--json"]);

    let path = restored.parse_json()["transcript"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(fs::read_to_string(path).unwrap(), prompt);
}

#[test]
fn derives_title_from_user_text_only() {
    let ide_context = "<ide_opened_file>The user opened a.rs in the IDE.</ide_opened_file>";
    let worker_preamble =
        "You are working unattended on one task, in a git worktree made for it. Do it.";
    for content in [
        json!([{"type": "text", "text": ide_context}, {"type": "text", "text": "Fix login"}]),
        json!("<ide_selection>lines 1 to 2</ide_selection>\nFix login"),
        json!("<vibe-hooks-instructions>Rules</vibe-hooks-instructions>\n\nFix login"),
        json!(format!("{worker_preamble}\n\nFix login")),
    ] {
        let sandbox = create_project();

        save_turn(&sandbox, SESSION_ID, &build_record("user", content));

        assert_eq!(list_session_field(&sandbox, "title"), ["Fix login"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn searches_project_whose_path_is_too_long_for_sqlite() {
    let sandbox = Sandbox::create_empty();
    let directory = sandbox.resolve_path(vec!["d".repeat(200); 3].join("/"));
    sandbox.write_file(directory.join("CURRENT_PHASE.md"), PHASE);
    sandbox.run_git(["init", "-q", directory.to_str().unwrap()]);

    let hits = sandbox
        .run_cli_in(&directory, &["search", "billing", "--json"])
        .parse_json();

    assert_eq!(hits[0]["kind"], "doc");
}
