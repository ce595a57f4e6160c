//! Tests a task's outcome, given the agent's changes and the check results.

use super::*;
use crate::support::get_data_path;

#[test]
fn merges_or_reviews_passing_run_by_category() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let docs_id = fixture.add_task("Docs");
    let backend_id = fixture.add_task("backend");
    fixture.write_file("mine.txt", "uncommitted");
    assert!(
        fixture
            .run_cli(["work", "--drain", "--jobs", "2"])
            .expect_success()
            .contains("1 done, 1 to approve")
    );

    let task = fixture.show_task(&docs_id);
    assert_eq!(
        (expect_str(&task["status"]), &task["lines_added"]),
        ("done", &json!(1))
    );
    assert!(expect_str(&fixture.get_run_status(&docs_id)["summary"]).contains("wrote it"));
    assert!(fixture.resolve_path(format!("{docs_id}.txt")).exists());
    assert_eq!(fixture.show_task(&backend_id)["status"], "review");
    assert!(!fixture.resolve_path(format!("{backend_id}.txt")).exists());
    assert_eq!(
        (
            fixture.count_task_branches(&backend_id),
            fixture.list_worktrees().len()
        ),
        (1, 0)
    );
    assert!(
        fixture
            .run_git(["status", "--short"])
            .contains("?? mine.txt")
    );
}

#[test]
fn requires_review_without_checks() {
    let fixture = WorkerFixture::with_settings(WRITING_AGENT, "work.on_pass = 'merge'");
    let id = fixture.add_task("docs");
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .stderr
            .contains("no checks")
    );
    assert_eq!(fixture.show_task(&id)["status"], "review");
    assert_eq!(
        fixture.get_run_status(&id)["reason"],
        "no checks are configured"
    );
}

#[test]
fn applies_checks_and_weaker_policy_only_when_trusted() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    fixture.write_file(
        ".vibe-hooks/config.toml",
        format!("{SETTINGS}work.on_pass = 'merge'"),
    );
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert!(expect_str(&fixture.get_run_status(&id)["reason"]).contains("vibe-hooks trust"));

    fixture.run_cli(["trust"]).expect_success();
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(fixture.show_task(&id)["status"], "done");

    fixture.run_cli(["trust", "--revoke"]).expect_success();
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .expect_failure()
            .contains("not trusted")
    );
}

#[test]
fn retries_failure_then_moves_task_to_review_with_log() {
    let fixture = WorkerFixture::new("cat >> ~/prompts; echo x >> bad");
    let id = fixture.add_task("docs");
    fixture
        .run_cli(["work", "--task", &id[..4]])
        .expect_failure();
    let run = fixture.get_run_status(&id);
    let task = fixture.show_task(&id);
    assert_eq!(
        (expect_str(&task["status"]), &run["attempts"]),
        ("review", &json!(2))
    );
    assert_eq!(run["state"], "failed");
    assert_eq!(
        fixture.run_git(["show", &format!("{}:bad", expect_str(&run["branch"]))]),
        "x\nx"
    );
    let prompts = fixture.read_file(fixture.home.join("prompts"));
    assert!(prompts.contains("src/billing/") && prompts.contains("    FAILED badly"));
    assert!(
        fixture
            .run_cli(["work", "status", &id])
            .expect_success()
            .contains("## Log\n\nFAILED badly")
    );
}

#[test]
fn delays_retry_until_backoff_expires() {
    let fixture =
        WorkerFixture::with_settings("exit 1", "work.backoff = '1h'\nwork.error_budget = 1");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_failure();
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .expect_success()
            .contains("Idle")
    );
    assert_eq!(fixture.get_run_status(&id)["attempts"], 1);
}

#[test]
fn succeeds_when_idle_and_fails_when_error_budget_is_exhausted() {
    let fixture = WorkerFixture::with_settings(
        "echo out of credit; exit 7",
        &format!("{SETTINGS}work.error_budget = 3"),
    );
    let parse_last_event = |run: &ProcessOutput| {
        serde_json::from_str::<Value>(run.stdout.lines().last().unwrap()).unwrap()
    };
    let idle = fixture.run_cli(["work", "--drain", "--json"]);
    assert_eq!(
        (
            idle.exit_code,
            expect_str(&parse_last_event(&idle)["ending"])
        ),
        (Some(0), "idle")
    );

    let ids = [(); 5].map(|()| fixture.add_task("docs"));
    let broken = fixture.run_cli(["work", "--json"]);
    assert_eq!(
        (
            broken.exit_code,
            expect_str(&parse_last_event(&broken)["ending"])
        ),
        (Some(1), "broken")
    );
    assert_eq!(broken.stdout.matches(r#""event":"started""#).count(), 3);
    assert!(
        ids.iter()
            .all(|id| fixture.show_task(id)["status"] != "in_progress")
    );
}

#[test]
fn fails_run_that_violates_or_modifies_rules() {
    for (script, reason) in [
        (
            "mkdir -p src/billing; touch src/billing/a",
            "out of scope: src/billing/a",
        ),
        ("echo > CURRENT_PHASE.md", "out of scope: CURRENT_PHASE.md"),
        (
            "touch bad; echo > .vibe-hooks/config.toml",
            ".vibe-hooks/config.toml",
        ),
        ("echo All tests pass", "changed nothing"),
    ] {
        let fixture =
            WorkerFixture::with_settings(script, &format!("{SETTINGS}work.max_attempts = 1"));
        let id = fixture.add_task("docs");
        fixture.run_cli(["work", "--once"]).expect_failure();
        let run = fixture.get_run_status(&id);
        assert!(expect_str(&run["reason"]).contains(reason), "{run:#}");
    }
}

#[test]
fn changes_task_status_only_through_queue() {
    let executable_path = crate::support::get_executable_path("vibe-hooks");
    let fixture = WorkerFixture::new(&format!(
        "touch a.txt; printf '\\n## Report\\n\\nIn the file\\n' >> .vibe-hooks/tasks/$1.md
         '{}' work cancel $1 2> ~/refusal || true",
        executable_path.display()
    ));
    let id = fixture.add_task("docs");
    fixture.commit_all("Add a task");
    fixture.run_cli(["work", "--once"]).expect_success();
    let task = fixture.show_task(&id);
    assert_eq!(task["status"], "done");
    assert!(expect_str(&task["report"]).contains("> In the file"));
    assert!(
        fixture
            .read_file(fixture.home.join("refusal"))
            .contains("only the user")
    );
}

#[test]
fn starts_task_from_merged_dependency() {
    let fixture = WorkerFixture::new("ls *.txt > ~/$1; touch $1.txt");
    let first = fixture.add_task("docs");
    let second = fixture.add_task("docs");
    fixture
        .run_cli(["task", "edit", &second, "--depends-on", &first])
        .expect_success();
    assert!(
        fixture
            .run_cli(["work", "--task", &second])
            .expect_failure()
            .contains("is waiting")
    );
    fixture
        .run_cli(["work", "--drain", "--jobs", "2"])
        .expect_success();
    assert_eq!(
        fixture.read_file(fixture.home.join(second)),
        format!("{first}.txt\n")
    );
}

#[test]
fn retains_worktree_with_ignored_files_until_clean() {
    let fixture = WorkerFixture::new(
        "touch $1.txt; mkdir node_modules; touch node_modules/a; [ ! -e ~/env ] || cp ~/env .env",
    );
    fixture.write_file(".gitignore", ".env\nnode_modules\n");
    fixture.commit_all("Ignore");
    fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert!(fixture.list_worktrees().is_empty());

    fixture.write_file(fixture.home.join("env"), "A=1");
    fixture.add_task("docs");
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .expect_success()
            .contains("Kept ")
    );
    assert_eq!(
        fixture.read_file(fixture.list_worktrees()[0].join(".env")),
        "A=1"
    );
    assert_eq!(
        fixture.run_cli(["work", "clean"]).expect_success(),
        "Removed 1 worktree.\n"
    );
    assert!(fixture.list_worktrees().is_empty());
}

#[test]
fn clean_retains_only_copy_of_submodule_commit() {
    let fixture = WorkerFixture::new(
        "git -c protocol.file.allow=always submodule update -q --init; touch $1.txt",
    );
    fixture.add_submodule("lib");
    fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert!(fixture.list_worktrees().is_empty());

    fixture.set_agent_script(
        "git -c protocol.file.allow=always submodule update -q --init
        git -C lib commit -q --allow-empty -m More; git commit -qam More",
    );
    fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    let clean_output = fixture.run_cli(["work", "clean"]);
    assert!(
        clean_output
            .expect_failure()
            .contains("commits that exist nowhere else")
    );
    assert!(
        clean_output
            .expect_failure()
            .contains("git worktree remove --force")
    );
    let worktree_submodule = fixture.list_worktrees()[0].join("lib");
    fixture.run_git([
        "-C",
        "lib",
        "fetch",
        "-q",
        worktree_submodule.to_str().unwrap(),
        "HEAD:refs/heads/more",
    ]);
    assert_eq!(
        fixture.run_cli(["work", "clean"]).expect_success(),
        "Removed 1 worktree.\n"
    );
}

#[test]
fn counts_no_added_lines_for_rename() {
    let fixture = WorkerFixture::new("mv long.txt moved.txt");
    fixture.write_file("long.txt", "a line\n".repeat(50));
    fixture.commit_all("Add a file");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    let task = fixture.show_task(&id);
    assert_eq!(
        (&task["lines_added"], &task["files_changed"]),
        (&json!(0), &json!(["moved.txt"]))
    );
}

#[test]
fn stops_without_consuming_attempts_when_worktree_creation_fails() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let ids = [(); 2].map(|()| fixture.add_task("docs"));
    fixture.write_file("../project.worktrees", "in the way");
    assert!(
        fixture
            .run_cli(["work", "--drain"])
            .expect_failure()
            .contains("broken: cannot make a worktree")
    );
    fixture
        .run_cli(["run", "--worktree", "go"])
        .expect_failure();
    assert!(
        ids.iter()
            .all(|id| fixture.show_task(id)["status"] == "todo")
    );
    assert_eq!(
        fixture.run_cli(["work", "status", "--json"]).parse_json()[0]["attempts"],
        0
    );
    assert_eq!(fixture.run_git(["branch", "--list", "vibe/*"]), "");

    fs::remove_file(fixture.base.join("project.worktrees")).unwrap();
    assert!(
        fixture
            .run_cli(["work", "--drain"])
            .expect_success()
            .contains("2 done")
    );
}

#[test]
fn retains_work_on_detached_head() {
    let fixture = WorkerFixture::new("git checkout -q --detach; touch $1.txt");
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    fixture.run_cli(["work", "approve", &id]).expect_success();
    assert!(fixture.resolve_path(format!("{id}.txt")).exists());
}

#[test]
fn redacts_secrets_in_run_record() {
    let secret = ["zq8Lw2", "Xv7Rt5Nk", "3Hd9Pm"].concat();
    let fixture = WorkerFixture::new("echo using $SHOP_API_TOKEN; exit 1");
    let id = fixture.add_task("docs");
    ProcessOutput::run_command(
        fixture
            .build_product_command("vibe-hooks")
            .args(["work", "--once"])
            .env("SHOP_API_TOKEN", &secret),
    )
    .expect_failure();
    let record = format!("{}{}", fixture.get_run_status(&id), fixture.show_task(&id));
    assert!(record.contains("[REDACTED") && !record.contains(&secret));
}

#[test]
fn supports_project_in_repository_subdirectory() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    fixture.write_file("app/.vibe-hooks/config.toml", SETTINGS);
    fixture.commit_all("Add an app");
    let app = &fixture.resolve_path("app");
    fixture.run_cli_in(app, &["trust"]).expect_success();
    let task = fixture
        .run_cli_in(app, &["task", "add", "It", "--category", "docs", "--json"])
        .parse_json();
    fixture
        .run_cli_in(app, &["work", "--once"])
        .expect_success();
    let file = format!("{}.txt", expect_str(&task["id"]));
    assert!(app.join(&file).exists());
    assert_eq!(
        fixture
            .run_cli_in(app, &["task", "list", "--json"])
            .parse_json()[0]["files_changed"],
        json!([file])
    );
}

#[test]
fn reads_version_1_queue_and_rejects_newer_version() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let file = ".git/vibe-hooks/state/work/local.json";
    let stored = fs::read_to_string(get_data_path("formats/runs-1.json")).unwrap();
    fixture.write_file(file, &stored);
    assert_eq!(fixture.get_run_status("k3x9q2m")["log"], "FAILED badly");

    let newer = stored.replace(r#""version": 1"#, r#""version": 2"#);
    fixture.write_file(file, &newer);
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    assert_eq!(fixture.read_file(file), newer);
}

#[test]
fn reports_cause_when_worker_cannot_start() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    for (args, cause) in [
        (["--remote", "far"], "no remote `far`"),
        (["--agent", "other"], "no agent `other`"),
        (["--task", "nothing"], "no task `nothing`"),
    ] {
        assert!(
            fixture
                .run_cli(["work"].iter().chain(&args))
                .expect_failure()
                .contains(cause)
        );
    }
    assert_eq!(fixture.run_cli(["work", "--jobs", "0"]).exit_code, Some(2));
    fixture.run_git(["checkout", "-q", "--detach"]);
    assert!(
        fixture
            .run_cli(["work"])
            .expect_failure()
            .contains("no branch is checked out")
    );
}

#[test]
fn deletes_large_worktree_and_leftovers_in_background() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    for number in 0..1100 {
        fixture.write_file(format!("data/{number}"), "");
    }
    fixture.commit_all("Add data");
    let leftover_file = "../project.worktrees/.vibe-hooks-deleting-1/file";
    fixture.write_file(leftover_file, "");
    fixture.write_file("../project.worktrees/mine/file", "");
    fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_success();
    assert!(
        fixture
            .build_deletion_wait_command()
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        fixture.list_worktrees(),
        [fixture.base.join("project.worktrees/mine")]
    );

    fixture.write_file(leftover_file, "");
    fixture.run_cli(["work", "clean"]).expect_success();
    assert_eq!(fixture.list_worktrees().len(), 1);
}

#[test]
fn checks_scope_when_agent_fails() {
    let fixture = WorkerFixture::new("mkdir -p src/billing; echo x >> src/billing/tax.py; exit 1");
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]);
    let run = fixture.get_run_status(&id);
    assert!(
        expect_str(&run["reason"]).starts_with("out of scope"),
        "{run}"
    );
}
