//! Tests tasks and undo through the command line.

mod assignment;
mod files;
mod order;
mod undo;

use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, Sandbox};

pub fn create_project() -> Sandbox {
    Sandbox::create_project(PHASE)
}

/// Runs `vibe-hooks task` with the shell-quoted arguments in `line`.
pub fn run_task_command(sandbox: &Sandbox, line: &str) -> ProcessOutput {
    ProcessOutput::run_command(
        sandbox
            .build_product_command("vibe-hooks")
            .arg("task")
            .args(shlex::split(line).unwrap()),
    )
}

/// Runs `vibe-hooks task` as the shell of `session` would, or as its MCP server would if `pid` is
/// `None`.
pub fn run_task_in_session(
    sandbox: &Sandbox,
    session: &str,
    pid: Option<u32>,
    line: &str,
) -> ProcessOutput {
    let mut command = sandbox.build_product_command("vibe-hooks");
    command.env("CLAUDE_CODE_SESSION_ID", session);
    command.envs(pid.map(|pid| ("CLAUDE_PID", pid.to_string())));
    ProcessOutput::run_command(command.arg("task").args(shlex::split(line).unwrap()))
}

/// Adds a task and returns its id.
#[track_caller]
pub fn add_task(sandbox: &Sandbox, line: &str) -> String {
    let task = run_task_command(sandbox, &format!("add {line} --json")).parse_json();
    task["id"].as_str().unwrap().to_owned()
}

/// Writes a task file directly, with `id` as its title and `front_matter` as its other keys.
pub fn write_task(sandbox: &Sandbox, id: &str, front_matter: &str) {
    sandbox.write_file(
        get_task_path(id),
        format!("---\ntitle: {id}\n{front_matter}\n---\n"),
    );
}

pub fn get_task_path(id: &str) -> String {
    format!(".vibe-hooks/tasks/{id}.md")
}

#[track_caller]
pub fn show_task(sandbox: &Sandbox, id: &str) -> Value {
    run_task_command(sandbox, &format!("show {id} --json")).parse_json()
}

#[track_caller]
fn list_titles(sandbox: &Sandbox, line: &str) -> Vec<String> {
    collect_titles(&run_task_command(sandbox, &format!("{line} --json")).parse_json())
}

fn collect_titles(tasks: &Value) -> Vec<String> {
    let get_title = |task: &Value| task["title"].as_str().unwrap().to_owned();
    tasks.as_array().unwrap().iter().map(get_title).collect()
}

/// Asserts that each field of `expected` has the same value in `actual`.
#[track_caller]
fn assert_fields(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[key], value, "`{key}` in {actual:#}");
    }
}

#[test]
fn stores_every_field_and_stores_links_in_one_direction() {
    let sandbox = create_project();
    let first = add_task(&sandbox, "First");
    let original_content = sandbox.read_file(get_task_path(&first));
    sandbox.write_file(".vibe-hooks/notes/n1.md", "---\ntitle: A note\n---\n");
    let typo = sandbox.run_cli(["task", "add", "Second", "--note", "n2"]);
    assert!(typo.expect_failure().contains("there is no note `n2`"));
    let id = add_task(
        &sandbox,
        &format!(
            "'결제: fix #12' -d 'Some *text*' -p High -c backend --due 2030/03/15 --position -2 \
             --estimate 1.5 --tag UI,api -f './src/{{a,b}}.rs' --depends-on {} --related {first} \
             --note n1 --review abc123 --session s1 --review-item 'Check, twice'",
            &first[..5]
        ),
    );
    run_task_command(
        &sandbox,
        &format!("edit {id} --tick 1 --remove tag=ui --category ''"),
    )
    .expect_success();
    assert_fields(
        &show_task(&sandbox, &id),
        json!({
            "title": "결제: fix #12", "description": "Some *text*", "status": "todo",
            "priority": "high", "category": null, "due": "2030-03-15", "position": -2,
            "estimated_hours": 1.5, "tags": ["api"], "files": ["src/{a,b}.rs"],
            "depends_on": [first], "notes": ["n1"], "reviews": ["abc123"], "sessions": ["s1"],
            "review_items": [{"text": "Check, twice", "resolved": true}],
            "phase": "PHASE_MVP02", "created_by": "Tester",
        }),
    );
    let link_target = show_task(&sandbox, &first);
    assert_eq!(link_target["needed_by"][0]["id"], id);
    assert_eq!(link_target["related_from"][0]["id"], id);
    assert_eq!(sandbox.read_file(get_task_path(&first)), original_content);
}

#[test]
fn rejects_invalid_requests_with_reason_and_changes_nothing() {
    let sandbox = create_project();
    write_task(&sandbox, "abc1", "");
    write_task(&sandbox, "abc2", "depends_on: abc1");
    let before = sandbox.read_file(get_task_path("abc1"));
    for (line, cause) in [
        ("add ' '", "needs a title"),
        ("add x --due 01/02/2030", "day first or month first"),
        ("add x --depends-on zzz", "there is no task `zzz`"),
        ("show abc", "could be task abc1, abc2"),
        ("edit abc1", "nothing to change"),
        ("edit abc1 -p low --tick 1", "there is no item 1"),
        ("edit abc1 --remove file=a", "not in the task's files"),
        ("edit abc1 -p low --if-revision 0", "has changed since"),
        ("edit abc1 --depends-on abc2", "cycle: abc1 → abc2 → abc1"),
        ("edit abc1 --depends-on abc1", "cycle"),
        ("delete abc1", "dependency of abc2"),
        ("done", "no task in progress"),
    ] {
        let run = run_task_command(&sandbox, line);
        assert!(run.expect_failure().contains(cause), "{line}: {run:#?}");
    }
    assert_eq!(sandbox.read_file(get_task_path("abc1")), before);
    assert_eq!(list_titles(&sandbox, "list").len(), 2);
}

#[test]
fn removes_references_on_forced_delete() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "aliases: TASK-001");
    write_task(&sandbox, "b", "depends_on: [task-001]");
    run_task_command(&sandbox, "delete TASK-001 --force").expect_success();
    assert_eq!(show_task(&sandbox, "b")["depends_on"], json!([]));
}

#[test]
fn lists_archived_tasks_and_unarchives_on_reopen() {
    let sandbox = create_project();
    write_task(
        &sandbox,
        "old",
        "status: done\ncompleted_at: 2026-11-30T12:00:00Z\naliases: [7]",
    );
    write_task(&sandbox, "new", "depends_on: [7]");
    run_task_command(&sandbox, "archive").expect_success();
    assert!(
        sandbox
            .resolve_path(".vibe-hooks/archive/2026-11/old.md")
            .exists()
    );
    assert_eq!(list_titles(&sandbox, "list"), ["new"]);
    assert_eq!(list_titles(&sandbox, "list --all"), ["new", "old"]);
    assert_eq!(run_task_command(&sandbox, "next").stderr, "");

    let reopened = run_task_command(&sandbox, "edit '#7' --status todo --json").parse_json();
    assert_fields(
        &reopened,
        json!({"path": get_task_path("old"), "completed_at": null}),
    );
    assert_eq!(list_titles(&sandbox, "list --blocked"), ["new"]);
}

#[test]
fn reports_totals_for_day_or_phase() {
    let sandbox = create_project();
    let done = "status: done\nlines_added: 10\ncost_usd: 0.25\ncommits: [c1]";
    write_task(
        &sandbox,
        "a",
        &format!("{done}\ncompleted_at: 2026-11-01 10:00\nphase: MVP02"),
    );
    write_task(
        &sandbox,
        "b",
        &format!("{done}\ncompleted_at: 2026-11-02 10:00\nphase: PHASE_MVP02"),
    );
    write_task(&sandbox, "c", "phase: PHASE_MVP02");
    run_task_command(&sandbox, "archive").expect_success();
    let day = run_task_command(&sandbox, "report --day 2026-11-02 --json").parse_json();
    assert_eq!(collect_titles(&day["done"]), ["b"]);
    insta::assert_snapshot!(run_task_command(&sandbox, "report --phase").expect_success(), @r"
    PHASE_MVP02: 2 tasks done, +20 -0 lines, 1 commit, $0.50
    Done
      a a (+10 -0 lines, 1 commit, $0.25)
      b b (+10 -0 lines, 1 commit, $0.25)
    Not started
      c c (todo)
    ");
}

#[test]
fn strips_terminal_escapes_from_task_text() {
    let sandbox = create_project();
    sandbox.write_file(
        get_task_path("a"),
        "---\ntitle: \"x\\e[2J\"\ntags: [\"\\e]0;t\\a\"]\n---\nb\x1b[2J\n",
    );
    for line in ["list", "show a", "next", "order"] {
        let mut command = sandbox.build_product_command("vibe-hooks");
        let run = ProcessOutput::run_command(
            command
                .env("CLICOLOR_FORCE", "1")
                .arg("task")
                .args(line.split(' ')),
        );
        assert!(
            run.expect_success().contains("x [2J") && !run.expect_success().contains('\x1b'),
            "{run:?}"
        );
    }
}
