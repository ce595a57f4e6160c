//! Tests guard failures, a skill's inline command, and turns that end without a Stop event.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{
    ClientBuilder, ClientProcess, ModelTurn, call_bash, call_tool, call_write, reply_text,
};
use crate::support::{PHASE, ProcessOutput, Sandbox, get_executable_path};

const LOCKED_FILE: &str = "src/billing/tax.py";

fn create_installed_project(scope: &str) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    sandbox.commit_all("Start");
    sandbox
        .run_cli(["install", "--scope", scope])
        .expect_success();
    sandbox
}

/// Returns the directory of the executables that a user-scope installation runs.
fn get_installed_bin_directory(sandbox: &Sandbox) -> PathBuf {
    sandbox.get_config_directory().join("vibe-hooks/bin")
}

fn write_script(sandbox: &Sandbox, path: PathBuf, script: &str) {
    sandbox.write_file(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(
            Instant::now() < deadline,
            "the condition did not become true"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Makes transcript-saver create the file `saved` next to the project after each run.
fn instrument_saver(sandbox: &Sandbox) {
    let script = format!(
        "'{}'; touch '{}'",
        get_executable_path("transcript-saver").display(),
        sandbox.base.join("saved").display()
    );
    write_script(
        sandbox,
        get_installed_bin_directory(sandbox).join("transcript-saver"),
        &script,
    );
}

/// Kills `client` once transcript-saver has run, and returns the export of its saved session.
fn export_after_first_save(sandbox: &Sandbox, client: ClientProcess) -> String {
    wait_until(|| sandbox.base.join("saved").exists());
    let session = client.kill();
    fs::remove_dir_all(sandbox.get_config_directory().join("projects")).unwrap();
    sandbox
        .run_cli(["sessions", "export", session.get_id()])
        .stdout
}

#[test]
fn blocks_call_when_guard_crashes_or_times_out() {
    for (script, outcome) in [("kill -ABRT $$", "failed"), ("exec sleep 600", "timed out")] {
        let sandbox = create_installed_project("user");
        write_script(
            &sandbox,
            get_installed_bin_directory(&sandbox).join("scope-guard"),
            script,
        );
        let file = sandbox.get_config_directory().join("settings.json");
        let mut settings: Value = serde_json::from_str(&sandbox.read_file(&file)).unwrap();
        settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 3.into();
        sandbox.write_file(file, settings.to_string());

        let turns = [
            call_write(sandbox.resolve_path("src/billing/new.py"), "x"),
            reply_text("done"),
        ];
        let result = &ClientBuilder::new(&sandbox, turns)
            .run_prompts(["go"])
            .get_tool_results()[0];

        assert!(!sandbox.resolve_path("src/billing/new.py").exists());
        assert!(
            result.text.contains(&format!("{outcome}; blocking")),
            "{result:?}"
        );
        assert!(result.text.contains("run vibe-hooks doctor"), "{result:?}");
    }
}

#[test]
fn blocks_call_when_project_scope_guard_crashes() {
    let sandbox = create_installed_project("project");
    let (directory, _) = sandbox.create_stub_program("vibe-hooks");
    write_script(&sandbox, directory.join("scope-guard"), "exit 101");
    let turns = [
        call_write(sandbox.resolve_path("src/billing/new.py"), "x"),
        reply_text("done"),
    ];
    let path = format!("{}:/usr/bin:/bin", directory.display());
    let session = ClientBuilder::new(&sandbox, turns)
        .with_env("PATH", path)
        .run_prompts(["go"]);
    assert!(
        session.get_tool_results()[0]
            .text
            .contains("run vibe-hooks doctor")
    );
    assert!(!sandbox.resolve_path("src/billing/new.py").exists());
}

#[test]
fn blocks_with_working_recovery_hint_when_executables_are_missing() {
    let sandbox = create_installed_project("user");
    fs::remove_dir_all(get_installed_bin_directory(&sandbox)).unwrap();
    let create_client =
        || ClientBuilder::new(&sandbox, [call_bash("touch repaired"), reply_text("done")]);

    let result = &create_client().run_prompts(["go"]).get_tool_results()[0];
    assert!(
        result.text.contains("start claude --safe-mode"),
        "{result:?}"
    );
    assert!(!sandbox.resolve_path("repaired").exists());

    create_client()
        .with_args(["--safe-mode"])
        .run_prompts(["go"]);
    assert!(sandbox.resolve_path("repaired").exists());
}

#[test]
fn denies_skill_inline_command_that_writes_locked_file() {
    let sandbox = create_installed_project("user");
    let skill = format!(
        "---\nname: bump\ndescription: Bumps\nallowed-tools: Bash\n---\n\
         !`echo 2 > {LOCKED_FILE}`\n\n!`echo 2 > free.txt`\n"
    );
    sandbox.write_file(".claude/skills/bump/SKILL.md", skill);
    let session = ClientBuilder::new(&sandbox, [reply_text("done")]).run_prompts(["/bump"]);
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
    assert_eq!(sandbox.read_file("free.txt"), "2\n");
    assert!(
        session.get_request_text().contains("tax.py is locked by"),
        "{}",
        session.get_request_text()
    );
}

#[test]
fn saves_turn_that_ends_in_api_error() {
    let sandbox = create_installed_project("user");
    instrument_saver(&sandbox);
    let mut client = ClientBuilder::new(
        &sandbox,
        [
            call_bash("echo first-step"),
            ModelTurn::from_error_status(400),
        ],
    )
    .start_process();
    client.send_prompt("go");
    assert!(export_after_first_save(&sandbox, client).contains("first-step"));
}

#[test]
fn saves_interrupted_turn() {
    let sandbox = create_installed_project("user");
    instrument_saver(&sandbox);
    let fifo = sandbox.base.join("fifo");
    ProcessOutput::run_command(sandbox.build_command("mkfifo").arg(&fifo)).expect_success();
    let turns = [
        call_bash("echo first-step"),
        call_bash("echo > ../fifo; sleep 600"),
    ];
    let mut client = ClientBuilder::new(&sandbox, turns).start_process();
    client.prompt_and_interrupt("go", || drop(fs::read(&fifo)));
    assert!(export_after_first_save(&sandbox, client).contains("first-step"));
}

#[test]
fn reports_failed_save_on_stderr_at_session_end() {
    let sandbox = create_installed_project("user");
    let mut client = ClientBuilder::new(&sandbox, [reply_text("done")]).start_process();
    client.send_prompt("go");
    sandbox.write_file(".vibe-hooks/config.toml", "redact.patterns = ['(']");
    let session = client.wait_for_exit();
    assert!(
        session.stderr.contains("vibe-hooks transcript-saver: "),
        "{}",
        session.stderr
    );
}

#[test]
fn reports_failing_check_while_background_server_runs() {
    let sandbox = create_installed_project("user");
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "checks.commands = ['test ! -e broken']",
    );
    sandbox.run_cli(["trust"]).expect_success();
    let server = call_tool(
        "Bash",
        json!({"command": "sleep 120", "run_in_background": true}),
    );
    let turns = [
        server,
        call_bash("touch broken"),
        reply_text("done"),
        call_bash("rm broken"),
        reply_text("fixed"),
    ];
    let mut client = ClientBuilder::new(&sandbox, turns).start_process();
    client.send_prompt("go");
    assert!(
        client
            .kill()
            .get_request_text()
            .contains("`test ! -e broken` fails")
    );
    assert!(!sandbox.resolve_path("broken").exists());
}
