//! Tests inputs that far exceed each limit, under a low memory limit.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::environment::create_populated_project;
use super::{UNLOCKED_FILE, try_run_cli};
use crate::support::{ProcessOutput, SESSION_ID, Sandbox, get_executable_path};

/// Builds a command that runs the executable `name` with a memory limit of 512 MiB.
fn build_memory_limited_command(sandbox: &Sandbox, name: &str) -> Command {
    let mut command = sandbox.build_command("sh");
    command.args(["-c", r#"ulimit -d 524288; exec "$0" "$@""#]);
    command.arg(get_executable_path(name));
    command
}

/// Creates a sparse file of 2 GiB at `path` and opens it for reading.
fn create_huge_file(sandbox: &Sandbox, path: impl AsRef<std::path::Path>) -> File {
    sandbox.write_file(&path, "");
    let file = File::options()
        .write(true)
        .open(sandbox.resolve_path(&path));
    file.unwrap().set_len(2 << 30).unwrap();
    File::open(sandbox.resolve_path(path)).unwrap()
}

#[test]
fn reports_name_of_oversized_file() {
    let sandbox = create_populated_project();
    for (path, command_line) in [
        (".vibe-hooks/config.toml", "config"),
        (".vibe-hooks/tasks/huge.md", "task list"),
        (".vibe-hooks/notes/huge.md", "note list"),
        ("docs/huge.md", "search cents"),
        ("plan.yml", "import plan.yml"),
        ("payload.json", "replay payload.json"),
        ("PHASES.md", "phase next --force"),
        ("../home/.claude/settings.json", "install"),
        ("private/CURRENT_PHASE.md", "scope show"),
    ] {
        create_huge_file(&sandbox, path);
        let output = try_run_cli(
            &|name| build_memory_limited_command(&sandbox, name),
            command_line,
        );
        let name = path.rsplit('/').next().unwrap();
        assert!(output.stderr.contains(name), "{command_line}: {output:#?}");
        fs::remove_file(sandbox.resolve_path(path)).unwrap();
    }
}

#[test]
fn rejects_oversized_stdin_in_each_executable() {
    let sandbox = create_populated_project();
    let hooks = vibe_hooks::project::Hook::ALL
        .iter()
        .map(|hook| (hook.as_str(), ""));
    let commands = ["import -", "replay -", "task add A --description -"];
    for (name, command_line) in
        hooks.chain(commands.map(|command_line| ("vibe-hooks", command_line)))
    {
        let mut command = build_memory_limited_command(&sandbox, name);
        command.args(command_line.split_whitespace());
        let output =
            ProcessOutput::run_command(command.stdin(create_huge_file(&sandbox, "../input")));
        assert!(output.expect_failure().len() < 400, "{name} {command_line}");
    }
}

#[test]
fn runs_all_hooks_with_huge_transcript_line_and_locked_file() {
    let sandbox = create_populated_project();
    create_huge_file(&sandbox, sandbox.get_transcript_path(SESSION_ID));
    create_huge_file(&sandbox, "src/billing/huge.bin");
    create_huge_file(&sandbox, UNLOCKED_FILE);
    let user_messages = super::simulate_turn(&sandbox, &|name| {
        build_memory_limited_command(&sandbox, name)
    });
    assert!(user_messages.contains("256 MiB"), "{user_messages}");
    let usage = try_run_cli(
        &|name| build_memory_limited_command(&sandbox, name),
        "usage --json",
    )
    .parse_json();
    assert!(usage["totals"]["output_tokens"].as_u64() > Some(0));
}

#[test]
fn handles_deep_nesting_without_stack_overflow() {
    let sandbox = create_populated_project();
    let nested = "[".repeat(100_000);
    for (path, text, command_line) in [
        (".vibe-hooks/config.toml", format!("a = {nested}"), "config"),
        (
            ".vibe-hooks/tasks/a.md",
            format!("---\ntags: {nested}\n---\n"),
            "task list",
        ),
        ("plan.yml", format!("tasks: {nested}"), "import plan.yml"),
        (
            "../home/.claude/settings.json",
            format!("{{\"a\":{nested}"),
            "install",
        ),
        (
            "private/CURRENT_PHASE.md",
            "> ".repeat(100_000) + "a",
            "scope show",
        ),
    ] {
        sandbox.write_file(path, text);
        let output = try_run_cli(
            &|name| build_memory_limited_command(&sandbox, name),
            command_line,
        );
        assert!(
            output.stderr.contains(path.rsplit('/').next().unwrap()),
            "{command_line}: {output:#?}"
        );
        fs::remove_file(sandbox.resolve_path(path)).unwrap();
    }
    let payload = sandbox.build_tool_payload("PreToolUse", "mcp__fs__write", json!({"a": "@"}));
    let nested_array = format!("{nested}{}", "]".repeat(nested.len()));
    let payload = payload.to_string().replace(r#""@""#, &nested_array);
    let output = ProcessOutput::run_with_stdin(
        &mut build_memory_limited_command(&sandbox, "scope-guard"),
        payload,
    );
    std::assert_matches!(output.exit_code, Some(0 | 1), "{output:#?}");
}

#[test]
fn reports_planning_document_over_size_limit() {
    let sandbox = Sandbox::create_project("");
    sandbox.write_file("docs/planning/01_north_star.md", "- a\n".repeat(2 << 20));
    let output = try_run_cli(
        &|name| build_memory_limited_command(&sandbox, name),
        "plan check 1",
    );
    assert!(
        output.expect_failure().contains("limit of 4096 KiB"),
        "{output:?}"
    );
}

#[test]
fn asks_when_brace_expansion_exceeds_limit() {
    let globs = (0..2000).map(|index| format!("- `{index}/{}`\n", "{a,b,c,d}/".repeat(4)));
    let sandbox =
        Sandbox::create_project(&format!("## Do NOT touch\n{}", String::from_iter(globs)));
    let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(UNLOCKED_FILE));
    assert_eq!(output.get_decision(), "ask");
    assert!(output.stdout.contains("brace sets"));
}
