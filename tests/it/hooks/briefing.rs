//! Tests the session-start output for the agent and the user.

use serde_json::json;

use crate::memory::tasks::{get_task_path, run_task_in_session, write_task};
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox};

fn run_session_start(sandbox: &Sandbox, source: &str) -> ProcessOutput {
    sandbox.run_hook(
        "session-start",
        &sandbox.build_payload("SessionStart", json!({"source": source})),
    )
}

fn create_project_with_tasks() -> Sandbox {
    let sandbox = Sandbox::create_project(&format!(
        "{PHASE}- Never add new dependencies to the build without a good reason\n"
    ));
    sandbox.write_file("src/billing/invoice.rs", "");
    sandbox.write_file("config/prod.yml", "");
    for (id, fields) in [
        ("mine", ""),
        ("theirs", "status: in_progress"),
        ("checked", "status: review"),
        ("urgent", "priority: high\ndue: 2030-01-01"),
        ("later", "depends_on: urgent"),
    ] {
        write_task(&sandbox, id, fields);
    }
    run_task_in_session(&sandbox, SESSION_ID, None, "start mine").expect_success();
    sandbox
}

#[test]
fn briefs_new_session_with_scope_then_tasks() {
    let output = run_session_start(&create_project_with_tasks(), "startup");
    assert_eq!(
        output.get_user_message(),
        "PHASE_MVP02: 3 locks, 1 not enforced"
    );
    insta::assert_snapshot!(output.get_model_context(), @r"
    The current phase is PHASE_MVP02 (CURRENT_PHASE.md). Its scope: login, sessions
    Locked, so edits are refused unless the user lifts the lock:
    - src/billing/
    - config/prod.yml
    Also off limits, but not enforced:
    - Never add new dependencies to the build without a good reason
    Done-when items still open: 1 of 2
    - sessions expire
    This session has task mine in progress: mine (`vibe-hooks task done --report TEXT` finishes it)
    Tasks in progress outside this session:
    - theirs theirs
    Tasks in review:
    - checked checked
    Next ready tasks (`vibe-hooks task start ID` takes one):
    - urgent urgent (high, due 2030-01-01)
    Other tasks: 1 waiting (`vibe-hooks task list`)
    ");
}

#[test]
fn sends_short_briefing_on_resume_and_only_locks_to_subagent() {
    let sandbox = create_project_with_tasks();
    for source in ["resume", "compact", "fork"] {
        let text = run_session_start(&sandbox, source).get_model_context();
        assert!(
            text.contains("src/billing/") && text.contains("task mine"),
            "{text}"
        );
        assert!(
            !text.contains("urgent") && !text.contains("sessions expire"),
            "{text}"
        );
    }
    let output = sandbox.run_hook(
        "session-start",
        &sandbox.build_payload("SubagentStart", json!({})),
    );
    assert_eq!(
        output.parse_json()["hookSpecificOutput"]["hookEventName"],
        "SubagentStart"
    );
    assert!(
        output.get_model_context().contains("src/billing/")
            && !output.get_model_context().contains("mine")
    );
    assert_eq!(output.get_user_message(), "");
}

#[test]
fn truncates_briefing_to_limit_and_reports_omissions() {
    let build_lines =
        |format_line: fn(usize) -> String| (0..400).map(format_line).collect::<String>();
    let sandbox = Sandbox::create_project(&format!(
        "## Now: PHASE_MVP02\n## Scope: {}\n## Done when:\n{}## Do NOT touch:\n{}",
        "🚀 ".repeat(5000),
        build_lines(|index| format!("- [ ] item number {index}\n")),
        build_lines(|index| format!("- `src/locked{index}/`\n")),
    ));
    for index in 0..1000 {
        sandbox.write_file(
            get_task_path(&format!("t{index}")),
            format!("---\ntitle: {}\n---\n", "긴 ".repeat(200)),
        );
    }
    for (source, limit) in [("startup", 4000), ("compact", 1500)] {
        let text = run_session_start(&sandbox, source).get_model_context();
        assert!(text.encode_utf16().count() <= limit);
        assert!(
            text.starts_with("The current phase is PHASE_MVP02") && text.contains("src/locked0/")
        );
        assert!(
            text.contains("more left out: `vibe-hooks scope show`"),
            "{text}"
        );
        assert_eq!(
            text.contains("item number 0") && text.contains("- t0 "),
            source == "startup"
        );
    }
}

#[test]
fn includes_scope_despite_invalid_task_or_config() {
    for (path, text, cause) in [
        (
            ".vibe-hooks/tasks/a.md",
            "---\ntitle: [\n---\n",
            "a.md: bad YAML",
        ),
        (
            ".git/vibe-hooks/state/held.json",
            r#"{"version":9,"data":0}"#,
            "upgrade",
        ),
        (".vibe-hooks/config.toml", "[hooks", "config.toml"),
        (
            ".vibe-hooks/config.toml",
            "[hooks]\ngaurd = false",
            "`hooks.gaurd` is not a setting",
        ),
    ] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.write_file(path, text);
        let output = run_session_start(&sandbox, "startup");
        assert!(output.get_model_context().contains("src/billing/"));
        assert!(output.get_user_message().contains(cause), "{output:#?}");
    }
}

#[test]
fn reports_unreadable_phase_file_to_agent_and_user_and_still_lists_tasks() {
    let sandbox = create_project_with_tasks();
    sandbox.write_file("CURRENT_PHASE.md", b"\xff\xc0");
    let output = run_session_start(&sandbox, "startup");
    assert!(
        output.get_model_context().contains("cannot be read")
            && output.get_model_context().contains("urgent")
    );
    assert!(output.get_user_message().contains("not UTF-8"));
}

#[test]
fn counts_checked_item_as_open_when_its_check_failed() {
    let sandbox = Sandbox::create_project("## Done when:\n- [x] it builds (check: `exit 3`)\n");
    assert!(
        run_session_start(&sandbox, "startup")
            .get_model_context()
            .contains("open: 1 of 1")
    );
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.write_file("a.rs", "");
    let write_input = json!({"file_path": sandbox.resolve_path("a.rs"), "content": "x"});
    sandbox
        .run_hook(
            "scope-guard",
            &sandbox.build_tool_payload("PreToolUse", "Write", write_input.clone()),
        )
        .expect_success();
    sandbox.write_file("a.rs", "x");
    sandbox
        .run_hook(
            "scope-guard",
            &sandbox.build_tool_payload("PostToolUse", "Write", write_input),
        )
        .expect_success();
    sandbox
        .run_hook("stop-gate", &sandbox.build_payload("Stop", json!({})))
        .expect_success();
    let text = run_session_start(&sandbox, "startup").get_model_context();
    assert!(
        text.contains("it builds (ticked, but `exit 3` does not pass)"),
        "{text}"
    );
}

#[test]
fn includes_previous_session_summary_at_startup() {
    let sandbox = Sandbox::create_project(PHASE);
    let prompt =
        json!({"type": "user", "message": {"role": "user", "content": "Rename the otter"}});
    sandbox.write_file(
        sandbox.get_transcript_path("earlier"),
        format!("{prompt}\n"),
    );
    let end_payload = sandbox.build_payload("SessionEnd", json!({"session_id": "earlier"}));
    sandbox
        .run_hook("transcript-saver", &end_payload)
        .expect_success();
    assert!(
        run_session_start(&sandbox, "startup")
            .get_model_context()
            .contains("Rename the otter")
    );
    assert!(
        !run_session_start(&sandbox, "resume")
            .get_model_context()
            .contains("otter")
    );
}

#[test]
fn prints_nothing_when_disabled_or_outside_project() {
    let sandbox = Sandbox::create_project(PHASE);
    assert_ne!(run_session_start(&sandbox, "startup").expect_success(), "");
    assert!(
        sandbox
            .read_file(
                sandbox
                    .get_config_directory()
                    .join("vibe-hooks/projects.json")
            )
            .contains("project")
    );
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.scope_guard = false");
    assert_eq!(
        run_session_start(&sandbox, "startup").get_user_message(),
        "PHASE_MVP02: 2 locks, 2 not enforced"
    );
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.session_start = false");
    assert_eq!(run_session_start(&sandbox, "startup").expect_success(), "");

    let outside = Sandbox::create_empty();
    let before = outside.snapshot_files();
    assert_eq!(run_session_start(&outside, "startup").expect_success(), "");
    assert_eq!(outside.snapshot_files(), before);
}

#[test]
fn replays_briefing_without_writing_files() {
    let sandbox = create_project_with_tasks();
    sandbox.write_file(
        "payload.json",
        sandbox.build_payload("SessionStart", json!({})).to_string(),
    );
    let before = sandbox.snapshot_files();
    assert!(
        sandbox
            .run_cli(["replay", "payload.json"])
            .expect_success()
            .contains("full briefing")
    );
    assert_eq!(sandbox.snapshot_files(), before);
}
