//! Tests a checkout shared by two Unix users. Only root can start a process as another user, so
//! these tests do nothing unless run as root.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;
use crate::support::get_executable_path;

const FIRST_USER: u32 = 61_001;
const SECOND_USER: u32 = 61_002;

/// Creates a project that every user can write, and copies of the executables that every user can
/// run. Returns `None` unless the current user is root.
fn create_shared_project() -> Option<Sandbox> {
    if !rustix::process::geteuid().is_root() {
        return None;
    }
    let sandbox = create_published_project();
    for name in ["vibe-hooks", "scope-guard", "transcript-saver"] {
        let copy = sandbox.base.join(name);
        ProcessOutput::run_command(
            sandbox
                .build_command("cp")
                .arg(get_executable_path(name))
                .arg(copy),
        )
        .expect_success();
    }
    for user_id in [FIRST_USER, SECOND_USER] {
        sandbox.write_file(
            format!("../home-{user_id}/.gitconfig"),
            "[safe]\ndirectory = *\n",
        );
    }
    let owner = FIRST_USER.to_string();
    ProcessOutput::run_command(sandbox.build_command("chown").args(["-R", &owner, "."]))
        .expect_success();
    ProcessOutput::run_command(sandbox.build_command("chmod").args(["-R", "a+rwX", ".."]))
        .expect_success();
    Some(sandbox)
}

fn create_command_as_user(sandbox: &Sandbox, user_id: u32, name: &str) -> Command {
    let home = sandbox.base.join(format!("home-{user_id}"));
    let mut command = sandbox.build_command(sandbox.base.join(name));
    command.env("CLAUDE_CONFIG_DIR", home.join(".claude"));
    command.env("HOME", home).uid(user_id).gid(user_id);
    command
}

fn edit_as_user(sandbox: &Sandbox, user_id: u32, path: &str) -> ProcessOutput {
    let mut guard = create_command_as_user(sandbox, user_id, "scope-guard");
    ProcessOutput::run_with_stdin(&mut guard, sandbox.build_edit_payload(path).to_string())
}

fn save_turn_as_user(sandbox: &Sandbox, user_id: u32, session: &str) -> String {
    let text = format_turn("turn");
    let transcript = sandbox.base.join(format!("{session}.jsonl"));
    append_text(&transcript, &text);
    let fields = json!({"session_id": session, "transcript_path": transcript});
    let mut saver = create_command_as_user(sandbox, user_id, "transcript-saver");
    assert_eq!(
        ProcessOutput::run_with_stdin(
            &mut saver,
            sandbox.build_payload("Stop", fields).to_string()
        )
        .expect_success(),
        ""
    );
    text
}

#[test]
fn enforces_locks_for_both_users() {
    let Some(sandbox) = create_shared_project() else {
        return;
    };
    for user_id in [FIRST_USER, SECOND_USER] {
        assert_eq!(
            edit_as_user(&sandbox, user_id, "src/billing/tax.rs").get_decision(),
            "deny"
        );
        assert_eq!(
            edit_as_user(&sandbox, user_id, "free.rs").expect_success(),
            ""
        );
    }
}

#[test]
fn applies_pause_only_to_pausing_user() {
    let Some(sandbox) = create_shared_project() else {
        return;
    };
    edit_as_user(&sandbox, FIRST_USER, "free.rs").expect_success();
    ProcessOutput::run_command(
        create_command_as_user(&sandbox, SECOND_USER, "vibe-hooks").arg("pause"),
    )
    .expect_success();
    assert_eq!(
        edit_as_user(&sandbox, SECOND_USER, "src/billing/tax.rs").get_decision(),
        "none"
    );
    assert_eq!(
        edit_as_user(&sandbox, FIRST_USER, "src/billing/tax.rs").get_decision(),
        "deny"
    );
}

#[test]
fn saves_sessions_without_write_access_to_git_directory() {
    let Some(sandbox) = create_shared_project() else {
        return;
    };
    ProcessOutput::run_command(sandbox.build_command("chmod").args(["755", ".git"]))
        .expect_success();
    save_turn_as_user(&sandbox, FIRST_USER, SESSION_ID);
    let text = save_turn_as_user(&sandbox, SECOND_USER, OTHER_SESSION);
    let mut export = create_command_as_user(&sandbox, SECOND_USER, "vibe-hooks");
    assert_eq!(
        ProcessOutput::run_command(export.args(["sessions", "export", OTHER_SESSION]))
            .expect_success(),
        text
    );
}

#[test]
fn reads_sessions_in_new_clone_with_read_only_config_directory() {
    let Some(sandbox) = create_shared_project() else {
        return;
    };
    let text = save_turn_as_user(&sandbox, FIRST_USER, SESSION_ID);
    let second = clone_repository(&sandbox, "origin.git", "second");
    let owner = FIRST_USER.to_string();
    ProcessOutput::run_command(
        sandbox
            .build_command("chown")
            .args(["-R", &owner])
            .arg(&second),
    )
    .expect_success();
    let home = format!("../home-{FIRST_USER}");
    ProcessOutput::run_command(sandbox.build_command("chmod").args(["-R", "a-w", &home]))
        .expect_success();
    let mut export = create_command_as_user(&sandbox, FIRST_USER, "vibe-hooks");
    let run = ProcessOutput::run_command(
        export
            .current_dir(second)
            .args(["sessions", "export", SESSION_ID]),
    );
    assert_eq!(
        (run.expect_success(), run.stderr.as_str()),
        (text.as_str(), "")
    );
}
