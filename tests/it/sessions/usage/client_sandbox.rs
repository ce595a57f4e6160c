//! Tests vibe-hooks commands inside the client's sandbox, which has a PID namespace and a read-only
//! config directory.

use std::process::{Child, Command, Stdio};

use super::*;
use crate::support::{PHASE, get_executable_path};

/// A stub for a client process.
struct ClientStub(Child);

impl ClientStub {
    /// Starts the process and runs its session-start hook.
    fn start_session(sandbox: &Sandbox, session: &str) -> Self {
        let client = Self(
            sandbox
                .build_command("cat")
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let fields = json!({"session_id": session, "source": "startup"});
        client.run_hook(
            sandbox,
            "session-start",
            &sandbox.build_payload("SessionStart", fields),
        );
        client
    }

    fn run_hook(&self, sandbox: &Sandbox, name: &str, payload: &Value) {
        let mut hook = sandbox.build_product_command(name);
        hook.env("CLAUDE_PID", self.0.id().to_string());
        ProcessOutput::run_with_stdin(&mut hook, payload.to_string()).expect_success();
    }

    fn run_sandboxed(&self, sandbox: &Sandbox, session: &str, args: &str) -> ProcessOutput {
        let mut command = build_sandboxed_command(sandbox);
        command.env("CLAUDE_PID", self.0.id().to_string());
        command.env("CLAUDE_CODE_SESSION_ID", session);
        ProcessOutput::run_command(
            command
                .arg(get_executable_path("vibe-hooks"))
                .args(args.split(' ')),
        )
    }
}

impl Drop for ClientStub {
    fn drop(&mut self) {
        // `wait` closes the process's stdin, which makes the process exit.
        self.0.wait().unwrap();
    }
}

fn build_sandboxed_command(sandbox: &Sandbox) -> Command {
    let script = r#"mount --bind -o ro "$CLAUDE_CONFIG_DIR" "$CLAUDE_CONFIG_DIR" && exec "$@""#;
    let mut command = sandbox.build_command("unshare");
    command.args([
        "--map-root-user",
        "--pid",
        "--fork",
        "--mount-proc",
        "sh",
        "-c",
        script,
        "sh",
    ]);
    command
}

/// Creates a project with the task `a`. Returns `None` if the system forbids user namespaces.
fn create_project() -> Option<Sandbox> {
    add_task_if_supported(Sandbox::create_project(PHASE))
}

/// Like [`create_project`], without a repository.
fn create_project_without_git(phase: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", phase);
    add_task_if_supported(sandbox)
}

fn add_task_if_supported(sandbox: Sandbox) -> Option<Sandbox> {
    sandbox.write_file(".vibe-hooks/tasks/a.md", "---\ntitle: A\n---\n");
    let probe = build_sandboxed_command(&sandbox).arg("true").output();
    if !probe.is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: `unshare` cannot create namespaces here");
        return None;
    }
    Some(sandbox)
}

#[test]
fn rejects_reassigning_task_of_running_session() {
    let Some(sandbox) = create_project() else {
        return;
    };
    let first = ClientStub::start_session(&sandbox, "one");
    let second = ClientStub::start_session(&sandbox, "two");
    first
        .run_sandboxed(&sandbox, "one", "task start a")
        .expect_success();
    assert_eq!(
        second
            .run_sandboxed(&sandbox, "two", "task start a")
            .expect_failure(),
        "error: task a is in progress in session one, which is still running; use --force to take it over\n"
    );
}

#[test]
fn reassigns_task_of_killed_session() {
    let Some(sandbox) = create_project() else {
        return;
    };
    let first = ClientStub::start_session(&sandbox, "one");
    first
        .run_sandboxed(&sandbox, "one", "task start a")
        .expect_success();
    drop(first);
    let second = ClientStub::start_session(&sandbox, "two");
    let task = second
        .run_sandboxed(&sandbox, "two", "task start a --json")
        .parse_json();
    assert_eq!(task["session"], "two");
}

#[test]
fn usage_includes_responses_that_cannot_be_recorded() {
    let Some(sandbox) = create_project() else {
        return;
    };
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    append_lines(&sandbox, SESSION_ID, [build_output_response("recorded", 1)]);
    run_stop_hook(&sandbox, SESSION_ID);
    append_lines(&sandbox, SESSION_ID, [build_output_response("new", 20)]);
    append_lines(&sandbox, "other", [build_output_response("other", 300)]);
    let run = client.run_sandboxed(&sandbox, SESSION_ID, "usage --json --by session");
    assert_eq!(run.stderr, "");
    assert_eq!(run.parse_json()["totals"]["output_tokens"], 321);
    assert_eq!(run.parse_json(), get_usage_report(&sandbox, "--by session"));
}

#[test]
fn task_done_records_the_tokens() {
    let Some(sandbox) = create_project() else {
        return;
    };
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    client
        .run_sandboxed(&sandbox, SESSION_ID, "task start a")
        .expect_success();
    append_lines(
        &sandbox,
        SESSION_ID,
        [with_field(
            build_output_response("m", 1000),
            "cwd",
            sandbox.root.to_str(),
        )],
    );
    let task = client
        .run_sandboxed(&sandbox, SESSION_ID, "task done --json")
        .parse_json();
    assert_eq!(task["warnings"], json!([]));
    assert!(
        sandbox
            .read_file(".vibe-hooks/tasks/a.md")
            .contains("\ntokens: 1000\ncost_usd: 0.025\n")
    );
}

#[test]
fn record_commands_work_without_git() {
    let Some(sandbox) = create_project_without_git(PHASE) else {
        return;
    };
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    let prompt = json!({"type": "user", "message": {"role": "user", "content": "zebra crossing"}});
    append_lines(&sandbox, SESSION_ID, [prompt]);
    let payload = sandbox.build_payload("Stop", json!({}));
    client.run_hook(&sandbox, "transcript-saver", &payload);
    for command in [
        "task add Zebra",
        "task start a",
        "task done",
        "note add Stripes",
        "sessions list",
    ] {
        let run = client.run_sandboxed(&sandbox, SESSION_ID, command);
        assert_eq!((run.exit_code, &*run.stderr), (Some(0), ""), "{command}");
    }
    client
        .run_sandboxed(&sandbox, SESSION_ID, "undo")
        .expect_success();
    let search = client.run_sandboxed(&sandbox, SESSION_ID, "search zebra --json");
    assert_eq!(search.stderr, "");
    assert_eq!(search.parse_json().as_array().unwrap().len(), 2);
    assert_eq!(
        search.parse_json(),
        sandbox.run_cli(["search", "zebra", "--json"]).parse_json()
    );
    for (path, content) in sandbox.snapshot_files() {
        let has_prompt = String::from_utf8_lossy(&content).contains("crossing");
        assert!(!(has_prompt && path.starts_with(&sandbox.root)), "{path:?}");
    }
}

#[test]
fn earlier_state_without_git_is_migrated() {
    let Some(sandbox) = create_project_without_git(PHASE) else {
        return;
    };
    sandbox.run_cli(["task", "start", "a"]).expect_success();
    sandbox.run_cli(["task", "add", "Earlier"]).expect_success();
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    client
        .run_sandboxed(&sandbox, SESSION_ID, "undo")
        .expect_success();
    // Without an id, this finishes the task that is assigned to the terminal.
    assert_eq!(
        sandbox.run_cli(["task", "done", "--json"]).parse_json()["id"],
        "a"
    );
    let tasks = sandbox.run_cli(["task", "list", "--json"]).parse_json();
    assert!(!tasks.to_string().contains("Earlier"), "{tasks}");
    let mut paths = sandbox.snapshot_files().into_iter().map(|(path, _)| path);
    assert!(!paths.any(|path| path.starts_with(&sandbox.home) && path.ends_with("undo")));
}

#[test]
fn state_in_the_project_survives_git_init_uncommitted() {
    let Some(sandbox) = create_project_without_git(PHASE) else {
        return;
    };
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    client
        .run_sandboxed(&sandbox, SESSION_ID, "task start a")
        .expect_success();
    sandbox.run_git(["init", "-q"]);
    sandbox.commit_all("Start");
    assert_eq!(
        sandbox.run_git(["ls-files"]),
        ".vibe-hooks/tasks/a.md\nCURRENT_PHASE.md"
    );
    let task = client.run_sandboxed(&sandbox, SESSION_ID, "task done --json");
    assert_eq!(task.parse_json()["id"], "a");
}

#[test]
fn state_in_the_project_is_no_violation_of_only_touch() {
    let Some(sandbox) = create_project_without_git("## Only touch:\n- `src/`\n") else {
        return;
    };
    let client = ClientStub::start_session(&sandbox, SESSION_ID);
    for command in ["task start a", "task done"] {
        crate::guard::change_detection::detection::begin_call(&sandbox, SESSION_ID, command);
        client
            .run_sandboxed(&sandbox, SESSION_ID, command)
            .expect_success();
        assert_eq!(
            crate::guard::change_detection::detection::end_call(&sandbox, SESSION_ID, command)
                .expect_success(),
            ""
        );
    }
}

#[test]
fn editing_state_in_the_project_needs_approval() {
    let sandbox = Sandbox::create_project(PHASE);
    let payload = sandbox.build_bash_payload("echo x > .vibe-hooks/local/0/held.json");
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).get_decision(),
        "ask"
    );
}
