use super::*;

/// Creates two machines that are configured with the same sessions remote, and returns them with
/// the remote's path.
fn create_two_machines() -> (Sandbox, Sandbox, PathBuf) {
    let a = create_project();
    let b = create_project();
    let remote = a.base.join("remote.git");
    a.run_git(["init", "-q", "--bare", "../remote.git"]);
    run_sessions_command(&a, &["pull", "../remote.git"]).expect_success();
    run_sessions_command(&b, &["pull", remote.to_str().unwrap()]).expect_success();
    (a, b, remote)
}

#[track_caller]
fn run_steps(steps: &[(&Sandbox, &str)]) {
    for (sandbox, command) in steps {
        run_sessions_command(sandbox, &[command]).expect_success();
    }
}

#[test]
fn merges_session_resumed_on_two_machines() {
    let (a, b, _) = create_two_machines();
    let turns = ["start", "on b", "on a meanwhile"].map(build_turn);
    save_turn(&a, SESSION_ID, &turns[0]);
    run_steps(&[(&a, "push"), (&b, "pull")]);
    run_sessions_command(&b, &["restore", SESSION_ID]).expect_success();
    save_turn(&b, SESSION_ID, &turns[1]);
    save_turn(&a, SESSION_ID, &turns[2]);
    run_steps(&[(&b, "push"), (&a, "push"), (&a, "pull"), (&b, "pull")]);
    for machine in [&a, &b] {
        assert_eq!(export_session(machine, SESSION_ID), turns.concat());
        assert_eq!(read_objects(machine).matches("Done: start").count(), 1);
        assert_eq!(
            run_sessions_command(machine, &["push", "--json"]).parse_json()["sent"],
            json!([])
        );
        assert_fsck_passes(machine);
    }
}

#[test]
fn deduplicates_manually_copied_transcript() {
    let (a, b, _) = create_two_machines();
    let mut generator = crate::support::transcripts::TranscriptGenerator::new(1);
    let [first, second] = [(); 2].map(|()| generator.generate_turn(SESSION_ID, "/work"));
    save_turn(&a, SESSION_ID, &first);
    save_turn(&b, SESSION_ID, &(first.clone() + &second));
    run_steps(&[(&b, "push"), (&a, "pull"), (&a, "pull")]);
    assert_eq!(export_session(&a, SESSION_ID), first + &second);
    let get_output_tokens = |machine: &Sandbox| {
        machine.run_cli(["usage", "--json"]).parse_json()["totals"]["output_tokens"].clone()
    };
    assert_eq!(get_output_tokens(&a), get_output_tokens(&b));
}

#[test]
fn does_not_restore_forgotten_session_on_sync() {
    let (a, b, remote) = create_two_machines();
    save_turn(&a, SESSION_ID, &build_turn("regret"));
    save_turn(&a, OTHER_SESSION, &build_turn("keep"));
    run_steps(&[(&a, "push"), (&b, "pull")]);
    b.write_file(".git/vibe-hooks/index/words", "regret");
    run_sessions_command(&b, &["forget", "1111"]).expect_success();
    assert!(!b.resolve_path(".git/vibe-hooks/index").exists());
    save_turn(&a, SESSION_ID, &build_turn("more regret"));
    run_steps(&[(&a, "push"), (&b, "pull"), (&b, "push"), (&a, "push")]);
    save_turn(&a, SESSION_ID, &build_turn("late regret"));
    run_steps(&[(&a, "import")]);
    for machine in [&a, &b] {
        assert!(
            !read_objects(machine).contains("regret") && read_objects(machine).contains("keep")
        );
        assert!(
            run_sessions_command(machine, &["show", SESSION_ID])
                .expect_failure()
                .contains("was forgotten")
        );
        assert_fsck_passes(machine);
    }
    assert!(!run_git_in(&a, &remote, &["log", "--all", "-p"]).contains("regret"));
}

#[test]
fn does_not_restore_redacted_secret_on_sync() {
    let (a, b, remote) = create_two_machines();
    save_turn(&a, SESSION_ID, &build_turn("use zebra-1 and okapi-1"));
    run_steps(&[(&a, "push"), (&b, "pull")]);
    b.write_file(
        ".vibe-hooks/config.toml",
        "redact.patterns = ['zebra-[0-9]']",
    );
    a.write_file(
        ".vibe-hooks/config.toml",
        "redact.patterns = ['okapi-[0-9]']",
    );
    assert!(read_objects(&b).contains("zebra-1"));
    run_steps(&[(&b, "redact"), (&a, "redact")]);
    assert!(!read_objects(&b).contains("zebra"));
    save_turn(&a, SESSION_ID, &build_turn("again zebra-2"));
    run_steps(&[(&a, "push"), (&b, "pull")]);
    assert!(!read_objects(&b).contains("zebra"));
    run_steps(&[(&b, "push"), (&a, "push")]);
    save_turn(&a, SESSION_ID, &build_turn("last"));
    run_steps(&[(&a, "push"), (&b, "pull")]);
    let remote_history = run_git_in(&a, &remote, &["log", "--all", "-p"]);
    for stored in [read_objects(&a), read_objects(&b), remote_history] {
        assert!(!stored.contains("zebra") && !stored.contains("okapi"));
    }
    assert_eq!(
        export_session(&a, SESSION_ID),
        export_session(&b, SESSION_ID)
    );
    assert_eq!(export_session(&a, SESSION_ID).lines().count(), 9);
}

#[test]
fn pushes_transcripts_only_to_configured_remote() {
    let sandbox = create_project();
    sandbox.run_git(["init", "-q", "--bare", "../code.git"]);
    sandbox.run_git(["remote", "add", "origin", "../code.git"]);
    sandbox.commit_all("first");
    save_turn(&sandbox, SESSION_ID, &build_turn("private"));
    sandbox.run_git(["push", "-q", "--mirror", "origin"]);
    assert!(
        run_sessions_command(&sandbox, &["push", "../gone.git"])
            .expect_failure()
            .contains("cannot push to")
    );
    assert!(
        run_sessions_command(&sandbox, &["push"])
            .expect_failure()
            .contains("no remote is named")
    );
    let refs = run_git_in(&sandbox, &sandbox.base.join("code.git"), &["for-each-ref"]);
    assert_eq!(refs.lines().count(), 1);
}

#[test]
fn retains_push_remote_after_pull_from_other_remote() {
    let (a, _, remote) = create_two_machines();
    a.run_git(["init", "-q", "--bare", "../theirs.git"]);
    run_sessions_command(&a, &["pull", "../theirs.git"]).expect_success();
    let report = run_sessions_command(&a, &["push", "--json"]).parse_json();
    assert_eq!(report["remote"], remote.to_str().unwrap());
}
