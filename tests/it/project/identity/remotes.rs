//! Several projects, on several machines, share one sessions remote.

use super::*;

/// Creates a project whose saved session is pushed, and returns it with the remote's path.
fn create_pushed_project() -> (Sandbox, String) {
    let sandbox = create_published_project();
    let remote = sandbox.base.join("transcripts.git").display().to_string();
    sandbox.run_git(["init", "-q", "--bare", &remote]);
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    sandbox
        .run_cli(["sessions", "push", &remote])
        .expect_success();
    (sandbox, remote)
}

/// Creates another machine with a clone of the repository at `source`.
fn create_machine_with_clone(source: &Path) -> Sandbox {
    let mut machine = Sandbox::create_empty();
    machine.root = clone_repository(&machine, source.to_str().unwrap(), "checkout");
    machine
}

#[test]
fn skips_sessions_of_unrelated_project_on_pull() {
    let (_sandbox, remote) = create_pushed_project();
    let other = Sandbox::create_project(PHASE);
    other.commit_all("Unrelated");
    let expected = format!(
        "Pulled 0 sessions from {remote}\nSkipped 1 session of other projects; `--all` takes those too.\n"
    );
    assert_eq!(
        other
            .run_cli(["sessions", "pull", &remote])
            .expect_success(),
        expected
    );
    assert_eq!(list_sessions(&other, &other.root), [""; 0]);
}

#[test]
fn skips_sessions_of_non_git_project_with_same_name() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    let remote = sandbox.base.join("transcripts.git").display().to_string();
    sandbox.run_git(["init", "-q", "--bare", &remote]);
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    sandbox
        .run_cli(["sessions", "push", &remote])
        .expect_success();
    let other = create_published_project();
    other
        .run_cli(["sessions", "pull", &remote])
        .expect_success();
    assert_eq!(list_sessions(&other, &other.root), [""; 0]);
}

#[test]
fn pulls_sessions_into_fork_only_with_all_flag() {
    let (sandbox, remote) = create_pushed_project();
    sandbox.run_git(["clone", "-q", "--bare", ".", "../fork.git"]);
    let fork = create_machine_with_clone(&sandbox.base.join("fork.git"));
    fork.run_cli(["sessions", "pull", &remote]).expect_success();
    assert_eq!(list_sessions(&fork, &fork.root), [""; 0]);
    fork.run_cli(["sessions", "pull", "--all"]).expect_success();
    assert_eq!(list_sessions(&fork, &fork.root), [SESSION_ID]);
}

#[test]
fn pulls_sessions_into_clone_of_same_repository() {
    let (sandbox, remote) = create_pushed_project();
    let teammate = create_machine_with_clone(&sandbox.base.join("origin.git"));
    teammate
        .run_cli(["sessions", "pull", &remote])
        .expect_success();
    assert_eq!(list_sessions(&teammate, &teammate.root), [SESSION_ID]);
}

#[test]
fn pulls_sessions_without_project_label() {
    let (sandbox, remote) = create_pushed_project();
    let git_dir = format!("--git-dir={remote}");
    let labels = sandbox.run_git([
        &git_dir,
        "for-each-ref",
        "--format=%(refname)",
        "refs/projects",
    ]);
    sandbox.run_git([&git_dir, "update-ref", "-d", &labels]);
    let other = Sandbox::create_project(PHASE);
    other.commit_all("Unrelated");
    other
        .run_cli(["sessions", "pull", &remote])
        .expect_success();
    assert_eq!(list_sessions(&other, &other.root), [SESSION_ID]);
}

/// Copies the saves of `remote` into the store of `sandbox`, as a pull did before labels existed.
fn pull_without_labels(sandbox: &Sandbox, remote: &str) {
    let git_dir = "--git-dir=.git/vibe-hooks/sessions.git";
    sandbox.run_git([
        git_dir,
        "fetch",
        "-q",
        remote,
        "refs/sessions/*:refs/sessions/*",
    ]);
}

/// Creates a project that has a session of its own, and that of another project from `remote`.
fn create_project_with_foreign_session(remote: &str) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Unrelated");
    save_turn(&sandbox, &sandbox.root, OTHER_SESSION, "own");
    pull_without_labels(&sandbox, remote);
    sandbox
}

/// Runs `sessions push` with `options` to the remote `team.git`, which it creates if necessary.
fn push_to_team(sandbox: &Sandbox, options: &[&str]) -> ProcessOutput {
    sandbox.run_git(["init", "-q", "--bare", "../team.git"]);
    sandbox.run_cli([&["sessions", "push", "../team.git"], options].concat())
}

#[test]
fn a_push_skips_pulled_sessions_of_another_project() {
    let (_source, remote) = create_pushed_project();
    let sandbox = create_project_with_foreign_session(&remote);
    let expected = format!(
        "Pushed 1 session to {}\n\
         Skipped 1 session that may belong to another project; `--all` sends those too.\n",
        sandbox.base.join("team.git").display()
    );
    assert_eq!(push_to_team(&sandbox, &[]).expect_success(), expected);
    let refs = sandbox.run_git(["ls-remote", "../team.git"]);
    assert!(
        refs.contains(OTHER_SESSION) && !refs.contains(SESSION_ID),
        "{refs}"
    );
}

#[test]
fn a_push_with_all_sends_pulled_sessions_of_another_project() {
    let (_source, remote) = create_pushed_project();
    let sandbox = create_project_with_foreign_session(&remote);
    let synced = push_to_team(&sandbox, &["--all", "--json"]).parse_json();
    assert_eq!(synced["sent"], json!([SESSION_ID, OTHER_SESSION]));
}

#[test]
fn a_push_sends_the_redaction_of_a_session_of_another_project() {
    let (_source, remote) = create_pushed_project();
    let sandbox = create_project_with_foreign_session(&remote);
    sandbox.write_file(CONFIG_FILE, "redact.patterns = ['first']\n");
    sandbox.run_cli(["sessions", "redact"]).expect_success();
    let synced = sandbox
        .run_cli(["sessions", "push", &remote, "--json"])
        .parse_json();
    assert_eq!(synced["sent"], json!([SESSION_ID, OTHER_SESSION]));
}

#[test]
fn the_branch_store_skips_a_redacted_session_of_another_project() {
    let (_source, remote) = create_pushed_project();
    let sandbox = create_project_with_foreign_session(&remote);
    sandbox.write_file(
        CONFIG_FILE,
        "redact.patterns = ['first']\nsessions.store = 'branch'\n",
    );
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.run_cli(["sessions", "redact"]).expect_success();
    save_turn(&sandbox, &sandbox.root, OTHER_SESSION, "again");
    let files = sandbox.run_git(["ls-files", "sessions"]);
    assert!(
        files.contains(OTHER_SESSION) && !files.contains(SESSION_ID),
        "{files}"
    );
}

#[test]
fn a_push_to_a_new_remote_sends_the_sessions_of_a_teammate() {
    let (sandbox, remote) = create_pushed_project();
    let teammate = create_machine_with_clone(&sandbox.base.join("origin.git"));
    teammate
        .run_cli(["sessions", "pull", &remote])
        .expect_success();
    assert_eq!(
        push_to_team(&teammate, &["--json"]).parse_json()["sent"],
        json!([SESSION_ID])
    );
}

#[test]
fn a_push_sends_unlabeled_sessions_that_made_a_commit_of_this_repository() {
    let (sandbox, remote) = create_pushed_project();
    let commit = sandbox.run_git(["rev-parse", "--short", "HEAD"]);
    let call =
        json!({"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "git commit"}});
    let result = json!({"type": "tool_result", "tool_use_id": "a", "content": format!("[main {commit}] Start")});
    for (role, block) in [("assistant", call), ("user", result)] {
        let line = json!({"type": role, "message": {"role": role, "content": [block]}});
        append_text(
            &sandbox.get_transcript_path(SESSION_ID),
            &format!("{line}\n"),
        );
    }
    sandbox.run_cli(["sessions", "push"]).expect_success();
    let teammate = create_machine_with_clone(&sandbox.base.join("origin.git"));
    save_turn(&teammate, &teammate.root, OTHER_SESSION, "own");
    pull_without_labels(&teammate, &remote);
    let synced = push_to_team(&teammate, &["--json"]).parse_json();
    assert_eq!(synced["sent"], json!([SESSION_ID, OTHER_SESSION]));
}

#[test]
fn a_push_sends_the_sessions_of_a_deleted_clone() {
    let mut sandbox = create_published_project();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "first");
    let clone = clone_repository(&sandbox, "origin.git", "clone");
    delete_project(&mut sandbox, &clone);
    assert_eq!(
        push_to_team(&sandbox, &["--json"]).parse_json()["sent"],
        json!([SESSION_ID])
    );
}
