use super::*;

fn create_project_with_branch_store() -> Sandbox {
    let sandbox = create_project();
    sandbox.write_file(".vibe-hooks/config.toml", "[sessions]\nstore = \"Branch\"");
    sandbox.commit_all("first");
    sandbox
}

fn count_commits(sandbox: &Sandbox) -> usize {
    sandbox.run_git(["log", "--oneline"]).lines().count()
}

#[test]
fn requires_trust() {
    let sandbox = create_project_with_branch_store();
    append_text(&sandbox.get_transcript_path(SESSION_ID), &build_turn("a"));
    assert!(
        run_saver(&sandbox, "SessionEnd", SESSION_ID)
            .stderr
            .contains("vibe-hooks trust")
    );
    assert!(count_commits(&sandbox) == 1 && !sandbox.resolve_path("sessions").exists());
    assert!(export_session(&sandbox, SESSION_ID).contains("Done: a"));
}

#[test]
fn commits_only_session_files_hourly_and_at_session_end() {
    let sandbox = create_project_with_branch_store();
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.run_git(["config", "commit.gpgsign", "true"]);
    sandbox.run_git(["config", "gpg.program", "no-such-program"]);
    #[cfg(unix)]
    {
        fs::create_dir_all(sandbox.resolve_path(".git/hooks")).unwrap();
        let hook = sandbox.resolve_path(".git/hooks/prepare-commit-msg");
        std::os::unix::fs::symlink("/usr/bin/false", hook).unwrap();
    }
    sandbox.write_file("staged.txt", "x");
    sandbox.run_git(["add", "staged.txt"]);
    save_turn(&sandbox, SESSION_ID, &build_turn(&create_token()));
    save_turn(&sandbox, SESSION_ID, &build_turn("second"));
    assert_eq!(count_commits(&sandbox), 2);
    assert_eq!(
        run_saver(&sandbox, "SessionEnd", SESSION_ID).expect_success(),
        ""
    );
    assert_eq!(count_commits(&sandbox), 3);

    let files = sandbox.run_git(["show", "--name-only", "--format="]);
    let [log, page] = files.lines().collect::<Vec<_>>()[..] else {
        panic!("{files}")
    };
    assert!(log.starts_with("sessions/20") && log.ends_with(&format!("_{SESSION_ID}.jsonl")));
    assert_eq!(sandbox.read_file(log), export_session(&sandbox, SESSION_ID));
    assert!(
        sandbox.read_file(page).contains("Done: second")
            && !sandbox.read_file(page).contains(&create_token())
    );
    assert_eq!(sandbox.run_git(["status", "--porcelain"]), "A  staged.txt");
}

#[test]
fn defers_commit_during_merge_rebase_or_index_lock() {
    for marker in [".git/MERGE_HEAD", ".git/rebase-merge", ".git/index.lock"] {
        let sandbox = create_project_with_branch_store();
        sandbox.run_cli(["trust"]).expect_success();
        sandbox.write_file(marker, "");
        append_text(&sandbox.get_transcript_path(SESSION_ID), &build_turn("a"));
        assert_eq!(
            run_saver(&sandbox, "SessionEnd", SESSION_ID).expect_success(),
            ""
        );
        assert!(count_commits(&sandbox) == 1 && !sandbox.resolve_path("sessions").exists());
        fs::remove_file(sandbox.resolve_path(marker)).unwrap();
        save_turn(&sandbox, OTHER_SESSION, &build_turn("b"));
        assert_eq!(sandbox.run_git(["ls-files", "sessions"]).lines().count(), 4);
    }
}

#[test]
fn signs_commits_only_if_configured() {
    for should_sign in [false, true] {
        let sandbox = create_project_with_branch_store();
        sandbox.run_git(["config", "gpg.program", "no-such-program"]);
        sandbox
            .run_cli(["config", "set", "sessions.sign", &should_sign.to_string()])
            .expect_success();
        sandbox.run_cli(["trust"]).expect_success();
        append_text(&sandbox.get_transcript_path(SESSION_ID), &build_turn("a"));
        let output = run_saver(&sandbox, "SessionEnd", SESSION_ID);
        let has_attempted_signing = (output.stdout + &output.stderr).contains("no-such-program");
        assert_eq!(
            (has_attempted_signing, count_commits(&sandbox) == 1),
            (should_sign, should_sign)
        );
        assert!(export_session(&sandbox, SESSION_ID).contains("Done: a"));
    }
}
