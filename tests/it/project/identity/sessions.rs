//! Tests that saved sessions survive the deletion of a clone and stay with the project in which
//! they started.

use super::*;

/// Returns the content of every object in every sessions repository of the sandbox.
fn read_all_objects(sandbox: &Sandbox) -> Vec<String> {
    let entries = walkdir::WalkDir::new(&sandbox.base).into_iter().flatten();
    let repositories = entries.filter(|entry| entry.file_name() == "sessions.git");
    let read_objects = |entry: walkdir::DirEntry| {
        let path = entry.path().to_str().unwrap();
        sandbox.run_git([
            "--git-dir",
            path,
            "cat-file",
            "--batch-all-objects",
            "--batch",
        ])
    };
    repositories.map(read_objects).collect()
}

/// Creates a project and a second clone, each with a saved session that both have listed.
fn create_two_clones() -> (Sandbox, PathBuf) {
    let sandbox = create_published_project();
    let second = clone_repository(&sandbox, "origin.git", "second");
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "use zebra-1");
    save_turn(&sandbox, &second, OTHER_SESSION, "retain this");
    for directory in [&sandbox.root, &second] {
        assert_eq!(
            list_sessions(&sandbox, directory),
            [SESSION_ID, OTHER_SESSION]
        );
    }
    (sandbox, second)
}

#[track_caller]
fn assert_purged_from_all_copies(sandbox: &Sandbox) {
    let copies = read_all_objects(sandbox);
    assert_eq!(copies.len(), 3);
    for objects in copies {
        assert!(!objects.contains("zebra-1") && objects.contains("retain this"));
    }
}

#[test]
fn retains_sessions_after_clone_is_deleted() {
    let mut sandbox = create_published_project();
    let turns =
        ["first", "second"].map(|prompt| save_turn(&sandbox, &sandbox.root, SESSION_ID, prompt));
    let root = sandbox.root.clone();
    delete_project(&mut sandbox, &root);
    sandbox.run_git(["clone", "-q", "../origin.git", "."]);
    assert_eq!(
        sandbox
            .run_cli(["sessions", "export", SESSION_ID])
            .expect_success(),
        turns.concat()
    );
}

#[test]
fn backs_up_existing_packed_store_on_first_save() {
    let mut sandbox = create_published_project();
    let text = save_turn(&sandbox, &sandbox.root, SESSION_ID, "earlier");
    sandbox.run_git(["--git-dir=.git/vibe-hooks/sessions.git", "repack", "-adq"]);
    // Removing these two paths restores the state left by a release that made no backups.
    let _ = fs::remove_dir_all(sandbox.get_config_directory().join("vibe-hooks"));
    let _ = fs::remove_file(sandbox.resolve_path(".git/vibe-hooks/identity.json"));
    save_turn(&sandbox, &sandbox.root, OTHER_SESSION, "later");
    let second = clone_repository(&sandbox, "origin.git", "second");
    delete_project(&mut sandbox, &second);
    assert_eq!(
        sandbox
            .run_cli(["sessions", "export", SESSION_ID])
            .expect_success(),
        text
    );
}

#[test]
fn retains_sessions_after_rename_without_git() {
    let mut sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    rename_project(&mut sandbox, "renamed");
    assert_eq!(list_sessions(&sandbox, &sandbox.root), [SESSION_ID]);
}

#[test]
fn opens_path_keyed_store_and_retains_it_after_rename() {
    let mut sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    let key = vibe_hooks::util::text::hash_to_hex(sandbox.root.to_str().unwrap());
    let store = sandbox
        .get_config_directory()
        .join("vibe-hooks/projects")
        .join(key);
    let repository = store.join("sessions.git");
    sandbox.run_git(["init", "-q", "--bare", repository.to_str().unwrap()]);
    let sample = fs::read(crate::support::get_data_path(
        "formats/sessions-1.fast-import",
    ))
    .unwrap();
    let mut git = sandbox.build_command("git");
    ProcessOutput::run_with_stdin(git.current_dir(&repository).arg("fast-import"), sample)
        .expect_success();
    let expected = list_sessions(&sandbox, &sandbox.root);
    assert!(!expected.is_empty());
    rename_project(&mut sandbox, "renamed");
    assert_eq!(list_sessions(&sandbox, &sandbox.root), expected);
}

#[test]
fn forget_purges_every_copy() {
    let (sandbox, _) = create_two_clones();
    sandbox
        .run_cli(["sessions", "forget", SESSION_ID])
        .expect_success();
    assert_purged_from_all_copies(&sandbox);
}

#[test]
fn redact_purges_every_copy() {
    let (sandbox, second) = create_two_clones();
    sandbox.write_file(
        second.join(CONFIG_FILE),
        "redact.patterns = ['zebra-[0-9]']",
    );
    sandbox
        .run_cli_in(&second, &["sessions", "redact"])
        .expect_success();
    assert_purged_from_all_copies(&sandbox);
}

#[test]
fn preserves_redaction_when_offline_clone_syncs() {
    let (sandbox, second) = create_two_clones();
    let offline = sandbox.base.join("offline");
    fs::rename(&second, &offline).unwrap();
    sandbox.write_file(CONFIG_FILE, "redact.patterns = ['zebra-[0-9]']");
    sandbox.run_cli(["sessions", "redact"]).expect_success();
    list_sessions(&sandbox, &offline);
    assert_purged_from_all_copies(&sandbox);
}

#[cfg(target_os = "linux")]
#[test]
fn syncs_objects_and_ref_before_ref_update() {
    let sandbox = create_published_project();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    append_text(
        &sandbox.get_transcript_path(SESSION_ID),
        &format_turn("second"),
    );
    let Ok(strace) = which::which("strace") else {
        return;
    };
    let mut command = sandbox.build_command(strace);
    command.args(["-y", "-e", "trace=/^(f(data)?sync|rename.*)$"]);
    command.arg(crate::support::get_executable_path("transcript-saver"));
    let trace = ProcessOutput::run_with_stdin(
        &mut command,
        sandbox.build_payload("Stop", json!({})).to_string(),
    )
    .stderr;
    let is_ref_update = |line: &&str| line.starts_with("rename") && line.contains("refs/sessions");
    let before_update = trace.lines().take_while(|line| !is_ref_update(line));
    // One sync each is expected for the blob, the tree, the commit and the ref.
    assert_eq!(
        before_update.filter(|line| line.contains("sync(")).count(),
        4,
        "{trace}"
    );
}

#[test]
fn forget_deletes_sessions_of_missing_project() {
    let mut sandbox = create_published_project();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    let root = sandbox.root.clone();
    let base = sandbox.base.clone();
    delete_project(&mut sandbox, &base);
    let row = &list_projects(&sandbox)[0];
    assert_eq!(
        [&row["path"], &row["gone"], &row["sessions"]],
        [&json!(root), &json!(true), &json!(1)]
    );
    let expected = format!(
        "Deleted the data of {}, with 1 saved session.\n",
        root.display()
    );
    assert_eq!(
        sandbox
            .run_cli(["projects", "forget", "project"])
            .expect_success(),
        expected
    );
    assert_eq!(list_projects(&sandbox), json!([]));
    assert_eq!(read_all_objects(&sandbox), [""; 0]);
}

#[test]
fn forget_rejects_existing_project() {
    let sandbox = create_published_project();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    assert!(
        sandbox
            .run_cli(["projects", "forget", "."])
            .expect_failure()
            .contains("still exists")
    );
    assert_eq!(list_projects(&sandbox)[0]["sessions"], 1);
}

#[test]
fn suggests_relink_for_recreated_directory() {
    let mut sandbox = Sandbox::create_empty();
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    sandbox.run_cli(["trust"]).expect_success();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    let id = list_projects(&sandbox)[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let root = sandbox.root.clone();
    delete_project(&mut sandbox, &root);
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    let expected = format!(
        "vibe-hooks: if this is the project that was at {}, `vibe-hooks projects relink {id}` \
         brings back its saved sessions, trust and usage.",
        root.display()
    );
    assert!(
        start_session(&sandbox, &root)
            .get_user_message()
            .contains(&expected)
    );
    save_turn(&sandbox, &root, OTHER_SESSION, "second");
    assert!(!is_trusted(&sandbox, &root));

    sandbox
        .run_cli(["projects", "relink", &id])
        .expect_success();
    assert_eq!(list_sessions(&sandbox, &root), [SESSION_ID, OTHER_SESSION]);
    assert!(is_trusted(&sandbox, &root));
    assert_eq!(list_projects(&sandbox).as_array().unwrap().len(), 1);
}

#[test]
fn saves_turn_ending_in_nested_project_to_starting_project() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_git(["init", "-q", "nested"]);
    sandbox.write_file("nested/CURRENT_PHASE.md", PHASE);
    let nested = sandbox.resolve_path("nested");
    save_turn_between(&sandbox, &sandbox.root, &nested, SESSION_ID, "first");
    assert_eq!(list_sessions(&sandbox, &nested), [""; 0]);
    assert_eq!(list_sessions(&sandbox, &sandbox.root), [SESSION_ID]);
}

#[test]
fn assigns_session_started_outside_projects_to_first_project() {
    let sandbox = Sandbox::create_project(PHASE);
    let other = sandbox.base.join("other");
    sandbox.write_file(other.join("CURRENT_PHASE.md"), PHASE);
    let turns = [&sandbox.root, &other]
        .map(|current| save_turn_between(&sandbox, &sandbox.base, current, SESSION_ID, "turn"));
    assert_eq!(list_sessions(&sandbox, &other), [""; 0]);
    assert_eq!(
        sandbox
            .run_cli(["sessions", "export", SESSION_ID])
            .expect_success(),
        turns.concat()
    );
}

#[test]
fn excludes_nested_repositories_from_home_directory_project() {
    let mut sandbox = Sandbox::create_empty();
    sandbox.root = sandbox.home.clone();
    sandbox.run_git(["init", "-q"]);
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.run_git(["init", "-q", "code/unrelated"]);
    let unrelated = sandbox.resolve_path("code/unrelated");
    assert_eq!(start_session(&sandbox, &unrelated).expect_success(), "");
    save_turn(&sandbox, &unrelated, SESSION_ID, "first");
    assert_eq!(list_sessions(&sandbox, &sandbox.root), [""; 0]);
}
