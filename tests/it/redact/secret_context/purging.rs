//! Tests that `sessions redact` and `sessions forget` purge every copy that vibe-hooks stores.

use super::*;

/// A value that is detected as a secret only after [`add_pattern`].
const MISSED_SECRET: &str = "ACME-48151623";

fn add_pattern(sandbox: &Sandbox) {
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "[redact]\npatterns = ['ACME-[0-9]{8}']\n",
    );
}

/// Stores `text` in a saved session, the handoff, the search index and the hook log.
fn record_denied_command(sandbox: &Sandbox, text: &str) {
    let payload = sandbox.build_bash_payload(&format!("echo {text} > src/billing/invoice.rb"));
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).get_decision(),
        "deny"
    );
    save_turn(sandbox, SESSION_ID, &build_prompt(&format!("Write {text}")));
    sandbox.run_cli(["search", "write"]).expect_success();
}

#[test]
fn redact_purges_hook_log() {
    let sandbox = create_project();
    record_denied_command(&sandbox, MISSED_SECRET);
    add_pattern(&sandbox);

    sandbox.run_cli(["sessions", "redact"]).expect_success();

    assert_not_stored(&sandbox, MISSED_SECRET);
    let log = sandbox.run_cli(["log", "--json"]).parse_json();
    assert_eq!(
        log[0]["subject"],
        "echo [REDACTED:user-pattern] > src/billing/invoice.rb"
    );
}

#[test]
fn redact_purges_tasks_notes_and_undo_history() {
    let sandbox = create_project();
    let task = sandbox
        .run_cli(["task", "add", &format!("Rotate {MISSED_SECRET}"), "--json"])
        .parse_json();
    let id = task["id"].as_str().unwrap();
    sandbox.run_cli(["task", "start", id]).expect_success();
    sandbox
        .run_cli(["task", "done", id, "--report", MISSED_SECRET])
        .expect_success();
    save_turn(&sandbox, SESSION_ID, &build_prompt("Rotate it."));
    sandbox.run_cli(["search", "rotate"]).expect_success();
    add_pattern(&sandbox);

    let run = sandbox.run_cli(["sessions", "redact"]);

    let expected =
        format!("Redacted 0 sessions\nRedacted 1 project file: .vibe-hooks/tasks/{id}.md\n");
    assert_eq!(run.expect_success(), expected);
    assert_not_stored(&sandbox, MISSED_SECRET);
}

#[cfg(unix)]
#[test]
fn redact_purges_output_of_workers_and_checks() {
    let sandbox = create_project();
    let command = json!(["sh", "-c", "touch new.txt; cat output.txt"]);
    let agent = format!("agents.default = 'script'\nagents.profiles.script.command = {command}\n");
    let user_config = sandbox
        .get_config_directory()
        .join("vibe-hooks/config.toml");
    sandbox.write_file(&user_config, agent);
    sandbox.write_file("output.txt", MISSED_SECRET);
    let settings = "checks.commands = ['cat output.txt; false']\nwork.backoff = 0.01\n";
    sandbox.write_file(".vibe-hooks/config.toml", settings);
    sandbox
        .run_cli(["task", "add", "Write it"])
        .expect_success();
    sandbox.commit_all("Start");
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.run_cli(["work", "--once"]);
    sandbox.run_cli(["phase", "check"]);
    save_turn(&sandbox, SESSION_ID, &build_prompt("Start a worker."));
    assert!(
        sandbox
            .run_cli(["work", "status", "--json"])
            .stdout
            .contains(MISSED_SECRET)
    );
    sandbox.write_file(&user_config, "");
    add_pattern(&sandbox);

    sandbox.run_cli(["sessions", "redact"]).expect_success();

    assert_not_stored(&sandbox, MISSED_SECRET);
}

#[test]
fn forget_purges_hook_log() {
    let sandbox = create_project();
    record_denied_command(&sandbox, MISSED_SECRET);

    sandbox
        .run_cli(["sessions", "forget", SESSION_ID])
        .expect_success();

    assert_not_stored(&sandbox, MISSED_SECRET);
}

#[test]
fn forget_warns_about_fork_with_shared_history() {
    let sandbox = create_project();
    let history = build_prompt(MISSED_SECRET);
    save_turn(&sandbox, SESSION_ID, &history);
    save_turn(
        &sandbox,
        OTHER_SESSION,
        &(history + &build_assistant_record("Forked.")),
    );

    let run = sandbox.run_cli(["sessions", "forget", SESSION_ID]);

    assert_eq!(
        run.stderr,
        "warning: session 99999999 shares part of that conversation through a fork; \
         `vibe-hooks sessions forget 99999999` removes it too\n"
    );
}

#[test]
fn purges_newly_detected_secret_from_hook_log() {
    let sandbox = create_project();
    record_denied_command(&sandbox, PASSWORD);

    save_turn(
        &sandbox,
        SESSION_ID,
        &build_bash_records("printenv DB_PASSWORD", PASSWORD),
    );

    assert_not_stored(&sandbox, PASSWORD);
}

#[test]
fn relink_merges_known_secrets() {
    const OTHER_PASSWORD: &str = "Loud-badger-71";
    let mut sandbox = create_project();
    let reveal = |value| build_bash_records("printenv DB_PASSWORD", value);
    save_turn(&sandbox, SESSION_ID, &reveal(PASSWORD));
    std::fs::remove_dir_all(&sandbox.root).unwrap();
    sandbox.root = sandbox.base.join("successor");
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.run_git(["init", "-q"]);
    let records = reveal(OTHER_PASSWORD) + &build_prompt(PASSWORD);
    save_turn(&sandbox, OTHER_SESSION, &records);

    let run = sandbox.run_cli(["projects", "relink", "../project"]);

    assert_eq!(run.expect_success().lines().count(), 1, "{}", run.stdout);
    let title = format!("{PASSWORD} or {OTHER_PASSWORD}");
    let task = sandbox
        .run_cli(["task", "add", &title, "--json"])
        .parse_json();
    let expected = "[REDACTED:known-secret] or [REDACTED:known-secret]";
    assert_eq!(task["title"], expected);
    assert!(!export_session(&sandbox, OTHER_SESSION).contains(PASSWORD));
}
