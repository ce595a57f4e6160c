//! Tests which changes a worker merges without review, and which revision the checks run against.

use super::*;

/// Runs one task of `category` whose agent creates `files`, and returns its run.
fn run_task(settings: &str, category: &str, files: &str) -> Value {
    let script = format!("for file in {files}; do mkdir -p $(dirname $file); touch $file; done");
    let fixture = WorkerFixture::with_settings(&script, &format!("{SETTINGS}{settings}"));
    let id = fixture.add_task(category);
    fixture.run_cli(["work", "--once"]).expect_success();
    fixture.get_run_status(&id)
}

#[track_caller]
fn assert_needs_approval(run: &Value, files: &str) {
    let expected = format!("it passed the checks, and its changes to {files} need approval");
    assert_eq!(
        (expect_str(&run["state"]), expect_str(&run["reason"])),
        ("review", expected.as_str())
    );
}

#[test]
fn reviews_test_task_that_changes_source() {
    let run = run_task("", "test", "tests/test_a.py src/a.py");
    assert_needs_approval(&run, "src/a.py");
}

#[test]
fn reviews_docs_task_that_changes_configuration() {
    let run = run_task("", "Docs", "README.md CLAUDE.md requirements.txt");
    assert_needs_approval(&run, "CLAUDE.md, requirements.txt");
}

#[test]
fn merges_test_task_that_changes_only_tests_or_docs() {
    let run = run_task("", "test", "tests/data/a.json web/a.test.ts README.md");
    assert_eq!(run["state"], "done");
}

#[test]
fn reviews_migration_when_other_passes_are_merged() {
    let files = "src/a.py db/migrations/1.sql";
    let run = run_task("work.on_pass = 'merge'", "backend", files);
    assert_needs_approval(&run, "db/migrations/1.sql");
}

#[test]
fn merges_source_in_trusted_auto_category() {
    let run = run_task("work.auto_categories = ['chore']", "chore", "src/a.py a.md");
    assert_eq!(run["state"], "done");
}

/// Creates a project whose check runs `condition` and, on its first run, commits `file` to the
/// target branch.
fn create_project_with_moving_target(file: &str, condition: &str) -> WorkerFixture {
    let check = format!(
        "echo run >> ~/check-runs; if mkdir ~/moved; then (cd ~/../project; touch {file}; \
         git add {file}; git commit -qm Moved); fi; {condition}"
    );
    let settings = format!("checks.commands = ['{check}']\nwork.max_attempts = 1");
    WorkerFixture::with_settings(WRITING_AGENT, &settings)
}

#[test]
fn does_not_merge_work_that_fails_with_newer_target() {
    let fixture = create_project_with_moving_target("new.py", "test ! -e new.py");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_failure();
    assert_eq!(fixture.get_run_status(&id)["state"], "failed");
    assert!(!fixture.resolve_path(format!("{id}.txt")).exists());
}

#[test]
fn reruns_checks_without_agent_when_target_moves() {
    let fixture = create_project_with_moving_target("new.py", "true");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(
        fixture.read_file(fixture.home.join("check-runs")),
        "run\nrun\n"
    );
    assert_eq!(fixture.read_file(format!("{id}.txt")).lines().count(), 1);
    assert_eq!(
        (
            fixture.count_task_branches(&id),
            fixture.list_worktrees().len()
        ),
        (0, 0)
    );
}

#[test]
fn does_not_rerun_checks_for_committed_task_file() {
    let fixture = create_project_with_moving_target(".vibe-hooks/tasks/*", "true");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(fixture.read_file(fixture.home.join("check-runs")), "run\n");
    assert_eq!(fixture.get_run_status(&id)["state"], "done");
}

#[test]
fn reviews_interrupted_merge_when_target_has_moved() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    let file = ".git/vibe-hooks/state/work/local.json";
    let interrupted = fixture
        .read_file(file)
        .replace(r#""review""#, r#""merging""#);
    fixture.write_file(file, interrupted);
    fixture.write_file("new.py", "");
    fixture.commit_all("Move the target");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(
        fixture.get_run_status(&id)["reason"],
        "main has changed since the checks ran"
    );
}

/// Commits `version` to the submodule `lib`, then commits the submodule update to the project.
fn release_submodule(fixture: &WorkerFixture, version: &str) {
    fixture.write_file("lib/version", version);
    fixture.run_git(["-C", "lib", "add", "version"]);
    fixture.run_git(["-C", "lib", "commit", "-qm", version]);
    fixture.run_git(["commit", "-qm", "Update lib", "lib"]);
}

#[test]
fn runs_checks_with_submodules_when_remote_is_unavailable() {
    let fixture =
        WorkerFixture::with_settings(WRITING_AGENT, "checks.commands = ['grep one lib/version']");
    fixture.add_submodule("lib");
    release_submodule(&fixture, "one");
    fs::rename(
        fixture.base.join("submodule"),
        fixture.base.join("unreachable"),
    )
    .unwrap();
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(fixture.get_run_status(&id)["state"], "done");
    assert!(fixture.list_worktrees().is_empty());
}

#[test]
fn runs_checks_with_submodule_update_from_target() {
    let fixture =
        WorkerFixture::with_settings(BLOCKING_AGENT, "checks.commands = ['grep two lib/version']");
    fixture.add_submodule("lib");
    release_submodule(&fixture, "one");
    let id = fixture.add_task("docs");
    let (worker, _) = fixture.start_blocked_worker(&fixture.root, &["work", "--once"]);
    release_submodule(&fixture, "two");
    fixture.unblock_agent();
    assert_eq!(worker.wait_for_exit(), Some(0));
    assert_eq!(fixture.get_run_status(&id)["attempts"], 1);
    assert_eq!(fixture.run_git(["status", "--short", "lib"]), "");
}

#[test]
fn stops_at_first_error_when_disk_is_full() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    fixture.add_task("docs");
    let mut command = fixture.build_command("sh");
    command.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$0" "$@""#]);
    command.arg(crate::support::get_executable_path("vibe-hooks"));
    let run = ProcessOutput::run_command(command.args(["work", "--once", "--json"]));
    let last_event: Value = serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(last_event["ending"], "broken");
    assert_eq!(last_event["failures_in_a_row"], 1);
}
