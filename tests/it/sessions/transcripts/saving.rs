use super::*;

#[test]
fn saves_only_new_bytes_per_event_in_git_readable_format() {
    let sandbox = create_project();
    let mut expected = String::new();
    for event in ["Stop", "PreCompact", "SessionEnd"] {
        let text = build_turn(event);
        append_text(&sandbox.get_transcript_path(SESSION_ID), &text);
        for _delivery in 0..2 {
            assert_eq!(run_saver(&sandbox, event, SESSION_ID).expect_success(), "");
        }
        expected += &text;
    }
    fs::remove_file(sandbox.get_transcript_path(SESSION_ID)).unwrap();
    assert_eq!(export_session(&sandbox, "1111"), expected);
    let log = run_git_in(
        &sandbox,
        &get_repository_path(&sandbox),
        &["log", "--all", "--oneline"],
    );
    assert_eq!(log.matches(SESSION_ID).count(), 3);
    assert_eq!(read_objects(&sandbox).matches("Done: Stop").count(), 1);
    assert_eq!(sandbox.run_git(["for-each-ref"]), "");
    assert_fsck_passes(&sandbox);
    #[cfg(unix)]
    for entry in walkdir::WalkDir::new(sandbox.resolve_path(".git/vibe-hooks")) {
        use walkdir::os::unix::PermissionsExt;
        let entry = entry.unwrap();
        assert_eq!(
            entry.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{entry:?}"
        );
    }
}

#[test]
fn writes_nothing_outside_project_or_when_disabled() {
    let outside = Sandbox::create_empty();
    let paused = create_project();
    let disabled = create_project();
    paused.run_cli(["pause"]).expect_success();
    disabled.write_file(".vibe-hooks/config.toml", "hooks.transcript_saver = false");
    for sandbox in [outside, paused, disabled] {
        append_text(&sandbox.get_transcript_path(SESSION_ID), &build_turn("a"));
        let before = sandbox.snapshot_files();
        assert_eq!(run_saver(&sandbox, "Stop", SESSION_ID).expect_success(), "");
        assert_eq!(sandbox.snapshot_files(), before);
    }
}

#[test]
fn ignores_repository_state_signing_config_and_git_environment() {
    let sandbox = create_project();
    sandbox.commit_all("first");
    sandbox.write_file("staged.txt", "x");
    sandbox.run_git(["add", "staged.txt"]);
    sandbox.run_git(["init", "-q", "../foreign"]);
    sandbox.write_file(".git/index.lock", "");
    sandbox.write_file(".git/MERGE_HEAD", sandbox.run_git(["rev-parse", "HEAD"]));
    let signing = "[commit]\ngpgsign = true\n[gpg]\nprogram = no-such-program\n";
    append_text(&sandbox.home.join(".gitconfig"), signing);
    let text = build_turn("a");
    append_text(&sandbox.get_transcript_path(SESSION_ID), &text);
    let read_unmanaged_files = || {
        let mut files = sandbox.snapshot_files();
        files.retain(|(path, _)| !path.starts_with(sandbox.resolve_path(".git/vibe-hooks")));
        files.retain(|(path, _)| {
            !path.starts_with(sandbox.get_config_directory().join("vibe-hooks"))
        });
        files
    };
    let before = read_unmanaged_files();
    let other_git_directory = sandbox.base.join("foreign/.git");
    let mut saver = sandbox.build_product_command("transcript-saver");
    saver
        .env("GIT_DIR", &other_git_directory)
        .env("GIT_INDEX_FILE", other_git_directory.join("index"));
    saver.env("GIT_OBJECT_DIRECTORY", other_git_directory.join("objects"));
    let payload = sandbox.build_payload("Stop", json!({})).to_string();
    assert_eq!(
        ProcessOutput::run_with_stdin(&mut saver, payload).expect_success(),
        ""
    );
    assert_eq!(read_unmanaged_files(), before);
    assert_eq!(export_session(&sandbox, SESSION_ID), text);
}

#[test]
fn supports_every_repository_format() {
    let origin = create_project();
    origin.commit_all("first");
    origin.run_git(["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", origin.root.display());
    let setup_commands: [&[&str]; 4] = [
        &["init", "--ref-format=reftable"],
        &["init", "--object-format=sha256"],
        &["clone", "--filter=blob:none", &url, "."],
        &["--version"],
    ];
    for setup in setup_commands {
        let sandbox = Sandbox::create_empty();
        if ProcessOutput::run_command(sandbox.build_command("git").args(setup)).exit_code != Some(0)
        {
            eprintln!("skipped: this git cannot {setup:?}");
            continue;
        }
        if setup[0] == "clone" {
            sandbox.run_git(["remote", "set-url", "origin", "../gone"]);
        }
        sandbox.write_file("CURRENT_PHASE.md", PHASE);
        let read_config = || fs::read(sandbox.resolve_path(".git/config")).ok();
        let before = read_config();
        let text = build_turn("a");
        save_turn(&sandbox, SESSION_ID, &text);
        assert_eq!(export_session(&sandbox, SESSION_ID), text, "{setup:?}");
        assert_eq!(read_config(), before);
        if before.is_some() {
            sandbox.run_git(["fsck"]);
            assert_fsck_passes(&sandbox);
        }
    }
}

#[test]
fn uses_same_store_after_transcript_moves_to_worktree() {
    let sandbox = create_project();
    let first = build_turn("first");
    let second = build_turn("second");
    sandbox.commit_all("first");
    sandbox.run_git(["worktree", "add", "-q", ".claude/worktrees/w"]);
    save_turn(&sandbox, SESSION_ID, &first);
    let moved_transcript = sandbox
        .get_config_directory()
        .join(format!("projects/w/{SESSION_ID}.jsonl"));
    fs::create_dir(moved_transcript.parent().unwrap()).unwrap();
    fs::rename(sandbox.get_transcript_path(SESSION_ID), &moved_transcript).unwrap();
    append_text(&moved_transcript, &second);
    assert_eq!(
        export_session(&sandbox, SESSION_ID),
        first.clone() + &second
    );

    let third = build_turn("third");
    append_text(&moved_transcript, &third);
    let fields = json!({"transcript_path": moved_transcript, "cwd": sandbox.resolve_path(".claude/worktrees/w")});
    sandbox
        .run_hook("transcript-saver", &sandbox.build_payload("Stop", fields))
        .expect_success();
    assert_eq!(read_objects(&sandbox).matches("Done: ").count(), 3);
}

#[test]
fn neither_loses_nor_duplicates_history_when_transcript_is_rewritten() {
    let [a, b, c] = ["a", "b", "c"].map(build_turn);
    let rewrites = [
        vec![a.clone(), a.clone() + &c],
        vec![String::new(), c.clone()],
        vec![b.clone() + &c],
        vec![a.clone() + &b + &c],
    ];
    for contents in rewrites {
        let sandbox = create_project();
        save_turn(&sandbox, SESSION_ID, &(a.clone() + &b));
        for content in &contents {
            // Padding makes a rewrite of the same length impossible, and is not a record.
            fs::write(
                sandbox.get_transcript_path(SESSION_ID),
                format!("\n{content}"),
            )
            .unwrap();
            save_turn(&sandbox, SESSION_ID, "");
        }
        assert_eq!(
            export_session(&sandbox, SESSION_ID),
            a.clone() + &b + &c,
            "{contents:?}"
        );
    }
}

#[test]
fn preserves_partial_lines_and_lone_surrogates() {
    let sandbox = create_project();
    let malformed = build_turn("odd X").replace('X', "\\ud83d") + "not json\n";
    let text = malformed.clone() + &build_turn("late");
    let partial_line_end = malformed.len() + 20;
    let final_newline_offset = text.len() - 1;
    save_turn(&sandbox, SESSION_ID, &text[..partial_line_end]);
    assert_eq!(export_session(&sandbox, SESSION_ID), malformed);
    save_turn(
        &sandbox,
        SESSION_ID,
        &text[partial_line_end..final_newline_offset],
    );
    assert_eq!(
        export_session(&sandbox, SESSION_ID),
        text[..final_newline_offset]
    );
    save_turn(&sandbox, SESSION_ID, "\n");
    assert_eq!(export_session(&sandbox, SESSION_ID), text);
    let output = run_sessions_command(&sandbox, &["show", SESSION_ID]);
    assert!(
        output.expect_success().contains("Done: odd") && output.stdout.contains("1 damaged line")
    );
}

#[test]
fn saves_late_lines_and_killed_sessions_once_at_next_hook() {
    let sandbox = create_project();
    save_turn(&sandbox, SESSION_ID, &build_turn("in time"));
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &build_turn("late"),
    );
    let start = sandbox.build_payload("SessionStart", json!({"session_id": "killed"}));
    sandbox.run_hook("session-start", &start).expect_success();
    append_text(
        &sandbox.get_transcript_path("killed"),
        &build_turn("before any Stop"),
    );
    save_turn(&sandbox, OTHER_SESSION, &build_turn("next"));
    save_turn(&sandbox, OTHER_SESSION, &build_turn("and next"));
    for text in ["Done: late", "Done: before any Stop"] {
        assert_eq!(read_objects(&sandbox).matches(text).count(), 1, "{text}");
    }
}

#[test]
fn rebuilds_deleted_local_state() {
    let sandbox = create_project();
    let first = build_turn("first");
    let second = build_turn("second");
    save_turn(&sandbox, SESSION_ID, &first);
    fs::remove_dir_all(sandbox.resolve_path(".git/vibe-hooks/sessions")).unwrap();
    run_git_in(&sandbox, &get_repository_path(&sandbox), &["gc", "-q"]);
    save_turn(&sandbox, SESSION_ID, &second);
    assert_eq!(export_session(&sandbox, SESSION_ID), first + &second);
    assert_eq!(read_objects(&sandbox).matches("Done: first").count(), 1);
}

#[test]
fn stores_no_secrets_and_preserves_clean_lines() {
    let sandbox = create_project();
    let token = create_token();
    let clean = build_turn("clean");
    let side_directory = sandbox.get_transcript_path(SESSION_ID).with_extension("");
    append_text(
        &side_directory.join("tool-results/a.txt"),
        &format!("out {token}"),
    );
    append_text(
        &side_directory.join("subagents/agent-a.jsonl"),
        &build_turn(&token),
    );
    append_text(
        &side_directory.join("checkout/.git/config"),
        "nested checkout",
    );
    let text = build_turn(&token)
        + &build_tool_result("aaaa-bbbb-1")
        + &format!("{{broken {token}\n")
        + &clean;
    append_text(&sandbox.get_transcript_path(SESSION_ID), &text);
    let payload = sandbox.build_payload("Stop", json!({"last_assistant_message": token}));
    let mut saver = sandbox.build_product_command("transcript-saver");
    ProcessOutput::run_with_stdin(saver.env("DB_PASSWORD", "aaaa-bbbb-1"), payload.to_string())
        .expect_success();
    // This line is saved by a command that does not have the session's environment.
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &build_tool_result("late aaaa-bbbb-1"),
    );

    let exported = export_session(&sandbox, SESSION_ID);
    let stored = read_objects(&sandbox);
    assert!(
        sandbox
            .run_cli(["search", "clean"])
            .expect_success()
            .contains(&SESSION_ID[..8])
    );
    let index = sandbox.snapshot_files().into_iter().filter(|file| {
        file.0
            .starts_with(sandbox.resolve_path(".git/vibe-hooks/index"))
    });
    let index = String::from_utf8_lossy_owned(index.flat_map(|file| file.1).collect());
    assert!(index.contains("clean"));
    for absent in [&token, "aaaa-bbbb-1", "nested checkout"] {
        assert!(
            !stored.contains(absent) && !index.contains(absent),
            "{absent}"
        );
    }
    assert!(stored.contains("out [REDACTED:") && stored.contains("late [REDACTED:"));
    assert!(exported.contains(&clean));
    let parse_record = |line| serde_json::from_str::<Value>(line).ok();
    let get_uuid = |line| parse_record(line).map(|record| record["uuid"].clone());
    assert!(
        text.lines()
            .zip(exported.lines())
            .all(|(original, exported_line)| get_uuid(original) == get_uuid(exported_line))
    );
    let mut project_files = sandbox
        .snapshot_files()
        .into_iter()
        .filter(|(path, _)| path.starts_with(&sandbox.root));
    assert!(!project_files.any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains(&token)));
}

#[test]
fn splits_large_line_into_small_objects() {
    let sandbox = create_project();
    let text = build_turn("a") + &build_tool_result(&"-".repeat(5 << 20)) + &build_turn("b");
    save_turn(&sandbox, SESSION_ID, &text);
    assert!(export_session(&sandbox, SESSION_ID) == text);
    let sizes = [
        "cat-file",
        "--batch-all-objects",
        "--batch-check=%(objectsize)",
    ];
    let sizes = run_git_in(&sandbox, &get_repository_path(&sandbox), &sizes);
    assert!(
        sizes
            .lines()
            .all(|size| size.parse::<u64>().unwrap() <= 4 << 20)
    );
}

#[test]
fn packs_loose_objects_in_background() {
    let sandbox = create_project();
    let side_directory = sandbox.get_transcript_path(SESSION_ID).with_extension("");
    for index in 0..1500 {
        append_text(
            &side_directory.join(format!("tool-results/{index}.txt")),
            &index.to_string(),
        );
    }
    save_turn(&sandbox, SESSION_ID, &build_turn("a"));
    super::wait_for_packing(&sandbox);
    let counts = run_git_in(&sandbox, &get_repository_path(&sandbox), &["count-objects"]);
    assert!(counts.starts_with("0 objects"), "{counts}");
    assert_fsck_passes(&sandbox);
}

#[test]
fn retains_sessions_tasks_and_usage_after_uninstall() {
    let sandbox = create_project();
    sandbox.run_cli(["install"]).expect_success();
    sandbox.run_cli(["task", "add", "Login"]).expect_success();
    let text =
        crate::support::transcripts::TranscriptGenerator::new(1).generate_turn(SESSION_ID, "/work");
    save_turn(&sandbox, SESSION_ID, &text);
    let usage = sandbox.run_cli(["usage", "--json"]).parse_json();
    assert!(usage["totals"]["output_tokens"].as_u64() > Some(0));
    fs::remove_file(sandbox.get_transcript_path(SESSION_ID)).unwrap();

    sandbox.run_cli(["uninstall"]).expect_success();
    assert_eq!(export_session(&sandbox, SESSION_ID), text);
    assert_eq!(sandbox.run_cli(["usage", "--json"]).parse_json(), usage);
    assert!(
        sandbox
            .run_cli(["task", "list"])
            .expect_success()
            .contains("Login")
    );
}
