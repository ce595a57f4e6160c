//! Tests recovery from a power failure, which leaves the most recent files empty or truncated.

use super::*;

fn get_session_ref(sandbox: &Sandbox) -> String {
    let glob = format!("refs/sessions/*/{SESSION_ID}");
    run_git_in(
        sandbox,
        &get_repository_path(sandbox),
        &["for-each-ref", "--format=%(refname)", &glob],
    )
}

/// Returns the path of the object that the revision suffix `suffix` selects from the session's tip.
fn get_object_path(sandbox: &Sandbox, suffix: &str) -> PathBuf {
    let id = run_git_in(
        sandbox,
        &get_repository_path(sandbox),
        &["rev-parse", &(get_session_ref(sandbox) + suffix)],
    );
    get_repository_path(sandbox).join(format!("objects/{}/{}", &id[..2], &id[2..]))
}

fn create_project_with_saved_turns(turns: &[String]) -> Sandbox {
    let sandbox = create_project();
    turns
        .iter()
        .for_each(|turn| save_turn(&sandbox, SESSION_ID, turn));
    sandbox
}

#[test]
fn import_repairs_corrupt_session_in_order() {
    let turns = ["a", "b", "c"].map(build_turn);
    for suffix in ["", "~", "~2", "~^{tree}", "~:000000", "ref"] {
        let sandbox = create_project_with_saved_turns(&turns);
        let file = match suffix {
            "ref" => get_repository_path(&sandbox).join(get_session_ref(&sandbox)),
            _ => get_object_path(&sandbox, suffix),
        };
        let bytes = fs::read(&file).unwrap();
        let truncated_length = if suffix.contains(':') {
            bytes.len() / 2
        } else {
            0
        };
        fs::write(file, &bytes[..truncated_length]).unwrap();
        let output = run_sessions_command(&sandbox, &["export", SESSION_ID]);
        assert!(
            output.expect_failure().contains("sessions import"),
            "{suffix}"
        );
        assert!(
            run_sessions_command(&sandbox, &["import"])
                .expect_success()
                .contains("1 session")
        );
        assert_eq!(
            export_session(&sandbox, SESSION_ID),
            turns.concat(),
            "{suffix}"
        );
        assert!(
            run_sessions_command(&sandbox, &["import"])
                .expect_success()
                .contains("0 sessions")
        );
        run_sessions_command(&sandbox, &["redact"]).expect_success();
        assert_fsck_passes(&sandbox);
    }
}

#[test]
fn retains_saved_turns_missing_from_transcript() {
    let turns = ["a", "b", "c", "new"].map(build_turn);
    let sandbox = create_project_with_saved_turns(&turns[..3]);
    fs::write(get_object_path(&sandbox, "~"), "").unwrap();
    fs::write(sandbox.get_transcript_path(SESSION_ID), &turns[3]).unwrap();
    run_sessions_command(&sandbox, &["import"]).expect_success();
    assert_eq!(
        export_session(&sandbox, SESSION_ID),
        [&*turns[0], &turns[2], &turns[3]].concat()
    );
}

#[test]
fn warns_on_resuming_corrupt_session_and_loses_no_turns() {
    let turns = ["a", "b", "c"].map(build_turn);
    let sandbox = create_project_with_saved_turns(&turns[..2]);
    fs::write(get_object_path(&sandbox, ""), "").unwrap();
    append_text(&sandbox.get_transcript_path(SESSION_ID), &turns[2]);
    let mut saver = sandbox.build_product_command("transcript-saver");
    saver.env("CLAUDE_PID", std::process::id().to_string());
    let run = ProcessOutput::run_with_stdin(
        &mut saver,
        sandbox.build_payload("Stop", json!({})).to_string(),
    );
    assert!(
        run.get_user_message().contains("sessions import"),
        "{run:?}"
    );
    run_sessions_command(&sandbox, &["import"]).expect_success();
    assert_eq!(export_session(&sandbox, SESSION_ID), turns.concat());
}

#[test]
fn syncs_corrupt_session_without_duplicating_remote_records() {
    let turns = ["a", "b"].map(build_turn);
    let sandbox = create_project_with_saved_turns(&turns);
    let other = build_turn("other");
    sandbox.run_git(["init", "-q", "--bare", "../remote.git"]);
    run_sessions_command(&sandbox, &["push", "../remote.git"]).expect_success();
    save_turn(&sandbox, OTHER_SESSION, &other);
    fs::write(get_object_path(&sandbox, ""), "").unwrap();
    let push_output = run_sessions_command(&sandbox, &["push"]);
    assert!(
        push_output.expect_success().contains("2 sessions")
            && push_output.stderr.contains("mended")
    );

    let other_machine = create_project();
    let remote = sandbox.base.join("remote.git");
    run_sessions_command(&other_machine, &["pull", remote.to_str().unwrap()]).expect_success();
    assert_eq!(
        [SESSION_ID, OTHER_SESSION].map(|session| export_session(&other_machine, session)),
        [turns.concat(), other]
    );
    fs::write(get_object_path(&other_machine, ""), "").unwrap();
    run_sessions_command(&other_machine, &["pull"]).expect_success();
    assert_eq!(export_session(&other_machine, SESSION_ID), turns.concat());
}

#[test]
fn list_warns_about_session_with_truncated_ref() {
    let sandbox = create_project_with_saved_turns(&[build_turn("a")]);
    fs::write(
        get_repository_path(&sandbox).join(get_session_ref(&sandbox)),
        "",
    )
    .unwrap();
    // Removing the live session state prevents the session from being saved again automatically.
    fs::remove_dir_all(get_repository_path(&sandbox).with_file_name("sessions/live")).unwrap();
    let list = run_sessions_command(&sandbox, &["list"]);
    assert!(
        list.stderr
            .contains(&format!("session {SESSION_ID} is damaged"))
    );
}
