//! Tests a full disk, read-only directories, unusual file names and clock changes.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{
    CommandFactory, LOCKED_FILE, READ_ONLY_COMMANDS, UNLOCKED_FILE,
    assert_common_operations_succeed, populate_project, simulate_turn,
    simulate_write_and_check_report, try_run_cli,
};
use crate::support::transcripts::TranscriptGenerator;
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, get_executable_path};

const NOBODY_ID: u32 = 65534;

/// Creates a committed project with a task, a note and a saved session.
pub(super) fn create_populated_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    populate_project(&sandbox);
    sandbox.commit_all("Start");
    assert_common_operations_succeed(&sandbox, &|name| sandbox.build_product_command(name));
    sandbox
}

/// Calls `disable_writes`, after which commands from `create_command` cannot write. Asserts that
/// reads succeed, that writes fail with a message, and that the unsaved turn is saved after
/// `recover`.
fn assert_recovers_from_write_failure(
    sandbox: &Sandbox,
    create_command: CommandFactory,
    disable_writes: impl Fn(),
    recover: impl Fn(),
) {
    let transcript = sandbox.get_transcript_path(SESSION_ID);
    let next_turn =
        TranscriptGenerator::new(2).generate_turn(SESSION_ID, sandbox.root.to_str().unwrap());
    sandbox.write_file(&transcript, sandbox.read_file(&transcript) + &next_turn);
    sandbox.write_file(UNLOCKED_FILE, "changed");
    let tasks = sandbox.run_cli(["task", "list", "--json"]).parse_json();
    let edit_command = format!("task edit {} --title New", tasks[0]["id"].as_str().unwrap());
    disable_writes();

    let user_messages = simulate_turn(sandbox, create_command);
    assert!(
        user_messages.contains("transcript-saver: cannot"),
        "{user_messages}"
    );
    for command_line in ["task add Lost", &edit_command, "note add Lost", "install"] {
        assert!(
            try_run_cli(create_command, command_line)
                .expect_failure()
                .contains("cannot"),
            "{command_line}"
        );
    }
    for command_line in READ_ONLY_COMMANDS {
        try_run_cli(create_command, command_line);
    }
    for command_line in ["task list --json", "task next", "note list", "scope show"] {
        try_run_cli(create_command, command_line).expect_success();
    }

    recover();
    assert_eq!(
        sandbox.run_cli(["task", "list", "--json"]).parse_json(),
        tasks
    );
    assert_common_operations_succeed(sandbox, &|name| sandbox.build_product_command(name));
    let export_output = sandbox.run_cli(["sessions", "export", SESSION_ID]);
    assert_eq!(
        export_output.expect_success(),
        sandbox.read_file(&transcript)
    );
}

/// Builds a command for the executable `name` that can create files, but can write at most
/// `block_count` blocks of 512 bytes to each.
fn build_file_size_limited_command(block_count: u32, sandbox: &Sandbox, name: &str) -> Command {
    let mut command = sandbox.build_command("sh");
    let script = format!(r#"trap '' XFSZ; ulimit -f {block_count}; exec "$0" "$@""#);
    command.args(["-c", &script]).arg(get_executable_path(name));
    command
}

#[test]
fn recovers_from_full_disk() {
    let sandbox = create_populated_project();
    let create_command = |name: &str| build_file_size_limited_command(0, &sandbox, name);
    assert_recovers_from_write_failure(&sandbox, &create_command, || {}, || {});

    let stdout_file = File::create(sandbox.resolve_path("../output")).unwrap();
    let output = create_command("vibe-hooks")
        .arg("status")
        .stdout(stdout_file)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"error: cannot write"));
}

#[test]
fn preserves_locked_file_when_disk_is_too_full_for_copy() {
    let sandbox = Sandbox::create_project(PHASE);
    let uncommitted_content = "not committed\n".repeat(20_000);
    sandbox.write_file(LOCKED_FILE, &uncommitted_content);
    let shell_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "make"}));
    sandbox
        .run_hook("scope-guard", &shell_payload("PreToolUse"))
        .expect_success();
    sandbox.write_file(LOCKED_FILE, "changed by a script");
    sandbox.write_file("../payload", shell_payload("PostToolUse").to_string());
    let payload = File::open(sandbox.resolve_path("../payload")).unwrap();
    let output = ProcessOutput::run_command(
        build_file_size_limited_command(100, &sandbox, "scope-guard").stdin(payload),
    );
    assert!(output.get_model_context().contains("scope restore"));
    let list_violations = || sandbox.run_cli(["status", "--json"]).parse_json()["breaches"].take();
    assert_eq!(list_violations(), json!([LOCKED_FILE]));
    let partial_file = sandbox
        .resolve_path(LOCKED_FILE)
        .with_file_name(".vibe-hooks-restoring.tmp");
    sandbox.write_file(&partial_file, "not comm");
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert!(sandbox.read_file(LOCKED_FILE) == uncommitted_content);
    assert_eq!(list_violations(), json!([]));
    assert!(!partial_file.exists());

    assert!(simulate_write_and_check_report(&sandbox, LOCKED_FILE));
    sandbox.write_file(LOCKED_FILE, &uncommitted_content);
    assert_eq!(list_violations(), json!([]));
}

#[test]
fn expires_override_when_clock_is_set_back() {
    let sandbox = Sandbox::create_project(PHASE);
    let evaluate_edit = || {
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload(LOCKED_FILE))
            .get_decision()
    };
    sandbox
        .run_cli(["scope", "allow", LOCKED_FILE])
        .expect_success();
    assert_eq!(evaluate_edit(), "none");
    let file = ".git/vibe-hooks/state/lifts.json";
    sandbox.write_file(file, sandbox.read_file(file).replace("\"20", "\"29"));
    assert_eq!(evaluate_edit(), "deny");
}

#[test]
fn recovers_from_read_only_directories() {
    let sandbox = create_populated_project();
    // Root bypasses file permissions, so root runs the commands as another user, who may be unable
    // to access the build directory.
    let bin_directory = sandbox.base.join("bin");
    let is_root = rustix::process::geteuid().is_root();
    fs::create_dir(&bin_directory).unwrap();
    let hooks = vibe_hooks::project::Hook::ALL
        .iter()
        .map(|hook| hook.as_str());
    for name in hooks.chain(["vibe-hooks"]) {
        fs::copy(get_executable_path(name), bin_directory.join(name)).unwrap();
    }
    let create_command = |name: &str| {
        let mut command = sandbox.build_command(bin_directory.join(name));
        if is_root {
            command.uid(NOBODY_ID).gid(NOBODY_ID);
        }
        command
    };
    let set_modes = |change: fn(u32) -> u32| {
        for entry in walkdir::WalkDir::new(&sandbox.base) {
            let path = entry.unwrap().into_path();
            let mode = change(path.metadata().unwrap().permissions().mode());
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    let disable_writes = || set_modes(|mode| mode & !0o222 | (mode & 0o500) >> 6);
    assert_recovers_from_write_failure(&sandbox, &create_command, disable_writes, || {
        set_modes(|mode| mode | 0o200)
    });
}

#[test]
#[cfg(target_os = "linux")]
fn handles_non_utf8_file_names() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::create_project(PHASE);
    populate_project(&sandbox);
    let [locked_file, task_file, document_file] = [
        &b"src/billing/caf\xe9.py"[..],
        b".vibe-hooks/tasks/caf\xe9.md",
        b"docs/caf\xe9.md",
    ]
    .map(OsStr::from_bytes);
    sandbox.write_file(locked_file, "earlier");
    sandbox.write_file(document_file, "# Espresso");
    sandbox.commit_all("Start");
    assert_common_operations_succeed(&sandbox, &|name| sandbox.build_product_command(name));
    assert!(
        sandbox
            .run_cli(["search", "espresso"])
            .expect_success()
            .contains("docs/caf")
    );

    assert!(simulate_write_and_check_report(&sandbox, locked_file));
    assert_eq!(sandbox.run_cli(["scope", "check"]).exit_code, Some(1));
    let similar_file = OsStr::from_bytes(b"src/billing/caf\xe8.py");
    assert!(simulate_write_and_check_report(&sandbox, similar_file));
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(locked_file), "earlier");
    assert!(!sandbox.resolve_path(similar_file).exists());

    sandbox.write_file(task_file, "---\ntitle: Order coffee\n---\n");
    let output = sandbox.run_cli(["task", "list"]);
    assert!(
        output.stderr.contains("its name is not UTF-8"),
        "{output:?}"
    );
}

#[test]
fn handles_very_long_paths() {
    let sandbox = create_populated_project();
    let long_path = format!(
        "src/billing/{}a.py",
        format!("{}/", "d".repeat(200)).repeat(4)
    );
    assert!(simulate_write_and_check_report(&sandbox, &long_path));
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert!(!sandbox.resolve_path(&long_path).exists());

    // These paths are too long for any operating system to open.
    for (directory, expected_decision) in [("src/billing", "deny"), ("src/auth", "none")] {
        let path = format!(
            "{directory}/{}a.py",
            format!("{}/", "d".repeat(300)).repeat(100)
        );
        let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(path));
        assert_eq!(output.get_decision(), expected_decision);
    }
}

#[test]
fn tolerates_clock_jumps() {
    let year = Duration::from_secs(365 * 86_400);
    for time in [SystemTime::now() + year, SystemTime::UNIX_EPOCH] {
        let sandbox = create_populated_project();
        let set_all_mtimes = || {
            for entry in walkdir::WalkDir::new(&sandbox.base) {
                let file = File::open(entry.unwrap().path()).unwrap();
                file.set_modified(time).unwrap();
            }
        };
        sandbox.write_file(".vibe-hooks/tasks/abc.md", "---\ntitle: Early\n---\n");
        set_all_mtimes();
        assert_common_operations_succeed(&sandbox, &|name| sandbox.build_product_command(name));
        sandbox.write_file(".vibe-hooks/tasks/abc.md", "---\ntitle: Later\n---\n");
        set_all_mtimes();
        assert!(
            sandbox
                .run_cli(["task", "list"])
                .expect_success()
                .contains("Later")
        );
        assert!(
            sandbox
                .run_cli(["search", "later"])
                .expect_success()
                .contains("abc")
        );
        assert!(simulate_write_and_check_report(&sandbox, LOCKED_FILE));
    }
}
