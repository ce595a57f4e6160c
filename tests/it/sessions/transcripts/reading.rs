use super::*;
use crate::support::get_data_path;

const SAMPLE_SESSION: &str = "f36cc355-3fb5-4fe8-9e06-f67ce300f705";

fn create_project_with_sample_session() -> Sandbox {
    let sandbox = create_project();
    run_sessions_command(
        &sandbox,
        &[
            "import",
            get_data_path("transcripts/subagent").to_str().unwrap(),
        ],
    )
    .expect_success();
    sandbox
}

#[test]
fn show_renders_session_as_conversation() {
    let sandbox = create_project_with_sample_session();
    insta::assert_snapshot!(run_sessions_command(&sandbox, &["show", "F36C"]).expect_success(), @"
    # Have a subagent write the docs.

    Session f36cc355-3fb5-4fe8-9e06-f67ce300f705 · 2027-01-02 17:01 · branch main

    ## User

    Have a subagent write the docs.

    ## Claude

    Delegating.

    - Subagent `Write docs` (2 tool calls)

    The docs are written.
    ");
    let expanded = run_sessions_command(&sandbox, &["show", SAMPLE_SESSION, "--subagents"]);
    assert!(
        expanded
            .expect_success()
            .contains("  > - Write `/home/user/project/docs/usage.md`")
    );
}

#[test]
fn list_shows_task_commits_cost_and_disk_usage() {
    let sandbox = create_project_with_sample_session();
    let task = sandbox
        .run_cli(["task", "add", "Log in", "--json"])
        .parse_json();
    let mut start = sandbox.build_product_command("vibe-hooks");
    start.env("CLAUDE_CODE_SESSION_ID", SESSION_ID);
    ProcessOutput::run_command(start.args(["task", "start", task["id"].as_str().unwrap()]))
        .expect_success();
    let commit = build_tool_use("Bash", json!({"command": "git commit -m x"}));
    save_turn(
        &sandbox,
        SESSION_ID,
        &(build_turn("Add login") + &commit + &build_tool_result("[main 1a2b3c4] x")),
    );

    let listing = run_sessions_command(&sandbox, &["list", "--json"]).parse_json();
    let find_session = |id: &str| {
        listing
            .as_array()
            .unwrap()
            .iter()
            .find(|session| session["id"] == id)
            .unwrap()
    };
    let actual =
        ["title", "branch", "tasks", "commits"].map(|key| find_session(SESSION_ID)[key].clone());
    assert_eq!(
        json!(actual),
        json!(["Add login", "main", [task["id"]], ["1a2b3c4"]])
    );
    assert!(find_session(SAMPLE_SESSION)["cost_usd"].as_f64().unwrap() > 0.0);
    assert!(
        run_sessions_command(&sandbox, &["list"])
            .expect_success()
            .contains("KiB on disk")
    );
}

#[test]
fn requires_unique_session_prefix() {
    let sandbox = create_project();
    assert!(
        run_sessions_command(&sandbox, &["list"])
            .expect_success()
            .contains("No session is saved yet")
    );
    for id in ["ab", "abc", "abd"] {
        save_turn(&sandbox, id, &build_turn(id));
    }
    assert!(export_session(&sandbox, "ab").contains("Done: ab\""));
    assert!(
        run_sessions_command(&sandbox, &["show", "a"])
            .expect_failure()
            .contains("fits ab, abc, abd")
    );
    assert!(
        run_sessions_command(&sandbox, &["show", "x"])
            .expect_failure()
            .contains("no saved session")
    );
}

#[test]
fn escapes_text_in_html_and_terminal_output() {
    let sandbox = create_project();
    let markup = "</title><script src=//x></script>\x1b[2J";
    save_turn(
        &sandbox,
        SESSION_ID,
        &(build_turn(markup) + &build_tool_use(markup, json!({"command": markup}))),
    );
    let write_html = |file| run_sessions_command(&sandbox, &["show", SESSION_ID, "--html", file]);
    sandbox.write_file("mine.html", "mine");
    assert!(
        write_html("mine.html")
            .expect_failure()
            .contains("not an earlier page")
    );
    assert_eq!(sandbox.read_file("mine.html"), "mine");
    write_html("page.html").expect_success();
    write_html("page.html").expect_success();
    let page = sandbox.read_file("page.html");
    assert!(!page.contains("<script") && page.contains("&lt;script"));
    assert!(page.contains("default-src 'none'"));
    for command in [&["show", SESSION_ID][..], &["list"]] {
        assert!(
            !run_sessions_command(&sandbox, command)
                .expect_success()
                .contains('\x1b')
        );
    }
}

#[test]
fn imports_only_current_project_transcripts_once() {
    let sandbox = create_project();
    let build_record_with_cwd =
        |directory: PathBuf| format!("{}\n", json!({"type": "user", "cwd": directory}));
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &build_record_with_cwd(sandbox.root.clone()),
    );
    let sibling = sandbox.base.join("project-two");
    let mut directory = sandbox
        .get_transcript_path(OTHER_SESSION)
        .parent()
        .unwrap()
        .as_os_str()
        .to_owned();
    directory.push("-two");
    append_text(
        &Path::new(&directory).join(format!("{OTHER_SESSION}.jsonl")),
        &build_record_with_cwd(sibling),
    );
    assert_eq!(
        run_sessions_command(&sandbox, &["import", "--json"]).parse_json(),
        json!([SESSION_ID])
    );
    assert_eq!(
        run_sessions_command(&sandbox, &["import", "--json"]).parse_json(),
        json!([])
    );
}

#[test]
fn includes_handoff_in_briefing_when_response_is_not_in_transcript() {
    let sandbox = create_project();
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &build_record("user", json!("Fix the login")),
    );
    let stop = sandbox.build_payload(
        "Stop",
        json!({"last_assistant_message": "Only logout is left"}),
    );
    sandbox.run_hook("transcript-saver", &stop).expect_success();
    let start = sandbox.build_payload("SessionStart", json!({"session_id": OTHER_SESSION}));
    let get_briefing = || {
        sandbox
            .run_hook("session-start", &start)
            .get_model_context()
    };
    assert!(
        get_briefing().contains("Fix the login") && get_briefing().contains("Only logout is left")
    );
    run_sessions_command(&sandbox, &["forget", SESSION_ID]).expect_success();
    assert!(!get_briefing().contains("Fix the login"));
}

#[test]
fn traces_commits_and_files_through_rebase_and_squash() {
    let sandbox = create_project();
    sandbox.commit_all("first");
    sandbox.run_git(["switch", "-qc", "topic"]);
    let code = "fn log_in() { check_the_password() }\n";
    let write = json!({"file_path": sandbox.resolve_path("src/a.rs"), "content": code});
    let calls = build_tool_use("Write", write)
        + &build_tool_use("Bash", json!({"command": "git commit -q"}));
    sandbox.write_file("src/a.rs", code);
    sandbox.write_file("generated.txt", "by a script");
    let commit_id = sandbox.commit_all("Add login");
    save_turn(&sandbox, SESSION_ID, &(calls + &build_tool_result("")));
    let other = json!({"file_path": sandbox.resolve_path("src/a.rs"), "content": "something that was dropped"});
    save_turn(&sandbox, OTHER_SESSION, &build_tool_use("Write", other));
    let assert_traced = |target: &str, evidence: &str| {
        let results = run_sessions_command(&sandbox, &["trace", target, "--json"]).parse_json();
        let rows = results.as_array().unwrap().iter();
        let actual: Vec<_> = rows
            .map(|row| json!([row["id"], row["evidence"]]))
            .collect();
        assert_eq!(actual, [json!([SESSION_ID, evidence])], "{target}");
    };
    assert_traced(&commit_id, "made_commit");
    assert_traced("generated.txt", "committed_file");
    sandbox.run_git(["switch", "-q", "main"]);
    sandbox.commit_all("Unrelated");
    sandbox.run_git(["rebase", "-q", "main", "topic"]);
    assert_traced("topic", "made_earlier_form");
    sandbox.run_git(["switch", "-q", "main"]);
    sandbox.run_git(["merge", "-q", "--squash", "topic"]);
    sandbox.commit_all("Ship it");
    sandbox.run_git(["branch", "-D", "topic"]);
    assert_traced("HEAD", "wrote_lines");
    assert_eq!(
        run_sessions_command(&sandbox, &["trace", "HEAD~", "--json"]).parse_json(),
        json!([])
    );
    let by_file = run_sessions_command(&sandbox, &["trace", "src/a.rs", "--json"]).parse_json();
    assert_eq!(by_file.as_array().unwrap().len(), 2);

    let moved_root = sandbox.root.with_file_name("moved");
    std::fs::rename(&sandbox.root, &moved_root).unwrap();
    let mut trace = sandbox.build_product_command("vibe-hooks");
    trace
        .args(["sessions", "trace", "HEAD", "--json"])
        .current_dir(moved_root);
    assert_eq!(
        ProcessOutput::run_command(&mut trace).parse_json()[0]["evidence"],
        "wrote_lines"
    );
}

#[test]
fn restore_drops_redacted_thinking_and_never_overwrites() {
    let sandbox = create_project();
    let build_thinking_record = |id: &str, parent: &str, text: &str| {
        let block = json!({"type": "thinking", "thinking": text, "signature": "c2ln"});
        let message = json!({"content": [block]});
        format!(
            "{}\n",
            json!({"type": "assistant", "uuid": id, "parentUuid": parent, "message": message})
        )
    };
    let side_file = sandbox
        .get_transcript_path(SESSION_ID)
        .with_extension("")
        .join("tool-results/a.txt");
    append_text(&side_file, "output");
    let retained_record = build_thinking_record("a", "0", "fine");
    save_turn(
        &sandbox,
        SESSION_ID,
        &(retained_record.clone()
            + &build_thinking_record("b", "a", &create_token())
            + &build_thinking_record("c", "b", "fine")),
    );
    assert!(
        run_sessions_command(&sandbox, &["restore", SESSION_ID])
            .expect_failure()
            .contains("is left as it is")
    );

    fs::remove_dir_all(sandbox.get_config_directory().join("projects")).unwrap();
    run_sessions_command(&sandbox, &["restore", SESSION_ID]).expect_success();
    assert_eq!(
        sandbox.read_file(sandbox.get_transcript_path(SESSION_ID)),
        retained_record + &build_thinking_record("c", "a", "fine")
    );
    assert_eq!(sandbox.read_file(side_file), "output");
    let resume = sandbox.build_payload("SessionStart", json!({"source": "resume"}));
    assert!(
        sandbox
            .run_hook("session-start", &resume)
            .get_model_context()
            .contains("placeholder")
    );
}

#[test]
fn reads_format_version_1_and_rejects_newer_version() {
    let sandbox = create_project();
    let stream = fs::read_to_string(get_data_path("formats/sessions-1.fast-import")).unwrap();
    let import_stream = |stream: &str| {
        sandbox.run_git([
            "init",
            "-q",
            "--bare",
            get_repository_path(&sandbox).to_str().unwrap(),
        ]);
        let mut git = sandbox.build_command("git");
        git.current_dir(get_repository_path(&sandbox));
        ProcessOutput::run_with_stdin(git.args(["fast-import", "--force"]), stream)
            .expect_success();
    };
    import_stream(&stream);
    let conversation = run_sessions_command(&sandbox, &["show", "1111", "--json"]).parse_json();
    let texts: Vec<_> = conversation["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| &entry["text"])
        .collect();
    assert_eq!(json!(texts), json!(["First", "Second"]));
    assert_eq!(conversation["title"], "First");

    import_stream(&stream.replace("\"version\":1", "\"version\":2"));
    assert!(
        run_sessions_command(&sandbox, &["show", "1111"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
}

#[test]
fn imports_parent_session_of_subagent_transcript() {
    let sandbox = create_project();
    let id = "f36cc355-3fb5-4fe8-9e06-f67ce300f705";
    let main_transcript =
        crate::support::get_data_path(&format!("transcripts/subagent/{id}.jsonl"));
    let subagent_transcript = main_transcript
        .with_extension("")
        .join("subagents/agent-a324e0e8d991adf6e.jsonl");
    run_sessions_command(&sandbox, &["import", subagent_transcript.to_str().unwrap()])
        .expect_success();
    assert_eq!(
        export_session(&sandbox, id),
        fs::read_to_string(main_transcript).unwrap()
    );

    fs::copy(subagent_transcript, sandbox.resolve_path("agent-a3.jsonl")).unwrap();
    let orphan_import = run_sessions_command(&sandbox, &["import", "agent-a3.jsonl"]);
    assert!(
        orphan_import
            .expect_failure()
            .contains("a subagent's transcript")
    );
}

#[test]
fn import_continues_after_transcript_fails_to_save() {
    let sandbox = create_project();
    let lines = build_turn("a");
    let paths = [OTHER_SESSION, SESSION_ID].map(|id| sandbox.get_transcript_path(id));
    paths.iter().for_each(|path| append_text(path, &lines));
    let oversized_file = fs::File::options().write(true).open(&paths[0]).unwrap();
    oversized_file.set_len(260 << 20).unwrap();
    let [first, second] = paths.each_ref().map(|path| path.to_str().unwrap());
    let import = run_sessions_command(&sandbox, &["import", first, second]);
    assert!(import.expect_failure().contains("longer than the limit"));
    assert_eq!(export_session(&sandbox, SESSION_ID), lines);
}
