//! Tests how `new` launches the client. PATH contains only git and stubs, so no real client can
//! run.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use crate::setup::install::BuildFixture;
use crate::support::{ProcessOutput, Sandbox};

/// A client stub that records its working directory, arguments and session variables, then creates
/// a `done` marker file.
const CLIENT_STUB: &str = r#"{ pwd; printf '%s\n' "$@" "[$CLAUDECODE$CLAUDE_CODE_SESSION_ID] $KEPT"; } > "$HOME/started"
: > "$HOME/done""#;

/// Builds a `vibe-hooks new` command with the environment of a running session and with `scripts`
/// on PATH.
fn build_new_command(sandbox: &Sandbox, scripts: &[(&str, &str)]) -> Command {
    let build = BuildFixture::create_in_cargo_bin(sandbox);
    symlink(which::which("git").unwrap(), build.directory.join("git")).unwrap();
    for (name, script) in scripts {
        let file = build.directory.join(name);
        // A child process writes the file, so that no fork from another test has it open when it is
        // executed.
        let mut write = sandbox.build_command("sh");
        ProcessOutput::run_with_stdin(
            write.args(["-c", "cat > \"$0\""]).arg(&file),
            format!("#!/bin/sh\n{script}\n"),
        )
        .expect_success();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = sandbox.build_command(build.get_executable_path("vibe-hooks"));
    command.env("PATH", &build.directory).arg("new");
    command.envs([
        ("CLAUDECODE", "1"),
        ("CLAUDE_CODE_SESSION_ID", "a"),
        ("KEPT", "kept"),
    ]);
    command
}

fn wait_for_client_launch(sandbox: &Sandbox) -> Vec<String> {
    for _ in 0..1200 {
        if sandbox.home.join("done").exists() {
            break;
        }
        thread::sleep(Duration::from_millis(50));
    }
    let launch_record = sandbox.read_file(sandbox.home.join("started"));
    launch_record.lines().map(str::to_owned).collect()
}

#[test]
fn opens_terminal_for_named_top_level_session_without_tty() {
    let sandbox = Sandbox::create_empty();
    let name = "Ada's $(shop)";
    let mut command = build_new_command(
        &sandbox,
        &[
            ("claude", CLIENT_STUB),
            ("xterm", r#"[ "$1" = -e ] && "$2""#),
        ],
    );
    command.env("WAYLAND_DISPLAY", "stand-in");
    let run = ProcessOutput::run_command(command.args([
        name,
        "--remote-control",
        "--",
        "--model",
        "opus",
    ]));
    assert!(run.expect_success().contains("a new terminal window"));

    let launch_record = wait_for_client_launch(&sandbox);
    assert_eq!(
        launch_record[0],
        sandbox.resolve_path(name).to_str().unwrap()
    );
    for part in ["may be away", "30 minutes", "`vibe-hooks intake`"] {
        assert!(launch_record[1].contains(part), "{part}");
    }
    let expected = [
        "--name",
        "Ada-s --shop",
        "--remote-control",
        "Ada-s --shop",
        "--allowedTools=Bash(vibe-hooks intake)",
        "--model",
        "opus",
        "[] kept",
    ];
    assert_eq!(launch_record[2..], expected);
}

#[test]
fn prefers_configured_terminal() {
    let sandbox = Sandbox::create_empty();
    sandbox
        .run_cli(["config", "set", "--user", "new.terminal", "mine", "run"])
        .expect_success();
    let custom_terminal = ("mine", r#"[ "$1" = run ] && "$2""#);
    let mut command = build_new_command(
        &sandbox,
        &[
            ("claude", CLIENT_STUB),
            ("xterm", "exit 1"),
            custom_terminal,
        ],
    );
    ProcessOutput::run_command(command.env("WAYLAND_DISPLAY", "stand-in").arg("shop"))
        .expect_success();
    assert_eq!(wait_for_client_launch(&sandbox)[2..4], ["--name", "shop"]);
}

#[test]
fn prints_command_to_run_without_desktop() {
    let sandbox = Sandbox::create_empty();
    let mut command = build_new_command(&sandbox, &[("claude", CLIENT_STUB)]);
    let run = ProcessOutput::run_command(command.env("SSH_CONNECTION", "stand-in").arg("shop"));
    let hint = format!(
        "in a terminal: vibe-hooks new {}",
        sandbox.resolve_path("shop").display()
    );
    assert!(run.expect_success().contains(&hint), "{run:?}");
    assert!(!sandbox.home.join("started").exists());
}

#[test]
fn retains_project_when_client_is_missing() {
    let sandbox = Sandbox::create_empty();
    let run = ProcessOutput::run_command(build_new_command(&sandbox, &[]).arg("shop"));
    assert!(run.expect_failure().contains("install Claude Code"));
    assert!(sandbox.resolve_path("shop/INTENT.md").exists());
}
