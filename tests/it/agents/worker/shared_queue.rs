//! Tests one queue shared by several clones of a bare repository.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use super::*;

const WORK_ONCE_ARGS: [&str; 4] = ["work", "--once", "--remote", "origin"];

/// Creates a project with one `docs` task, pushed to the bare repository `origin.git`. Returns the
/// fixture and the task's id.
pub(super) fn create_published_fixture(script: &str, settings: &str) -> (WorkerFixture, String) {
    let fixture = WorkerFixture::with_settings(script, &format!("{SETTINGS}{settings}"));
    let id = fixture.add_task("docs");
    fixture.commit_all("Add a task");
    let origin = fixture.base.join("origin.git");
    fixture.run_git([
        "init",
        "-q",
        "--bare",
        "-b",
        "main",
        origin.to_str().unwrap(),
    ]);
    fixture.run_git(["remote", "add", "origin", origin.to_str().unwrap()]);
    fixture.run_git(["push", "-q", "-u", "origin", "main"]);
    (fixture, id)
}

pub(super) fn create_trusted_clone(fixture: &WorkerFixture, name: &str) -> PathBuf {
    fixture.run_git(["clone", "-q", "../origin.git", &format!("../{name}")]);
    let directory = fixture.base.join(name);
    fixture.run_cli_in(&directory, &["trust"]).expect_success();
    directory
}

#[test]
fn merges_on_remote_without_modifying_working_tree() {
    let (fixture, id) = create_published_fixture(WRITING_AGENT, "");
    let other = create_trusted_clone(&fixture, "other");
    let head = fixture.run_git(["rev-parse", "HEAD"]);
    fixture.run_cli(WORK_ONCE_ARGS).expect_success();
    assert_eq!(fixture.run_git(["rev-parse", "HEAD"]), head);
    assert_eq!(fixture.run_git(["status", "--short"]), "");
    assert!(
        fixture
            .run_cli_in(&other, &WORK_ONCE_ARGS)
            .expect_success()
            .contains("Idle")
    );
    fixture.run_git(["pull", "-q"]);
    assert_eq!(fixture.show_task(&id)["status"], "done");

    let count_run_refs = || {
        fixture
            .run_git(["ls-remote", "origin", "refs/vibe-hooks/*"])
            .lines()
            .count()
    };
    assert_eq!(count_run_refs(), 1);
    fixture.run_cli(["task", "archive"]).expect_success();
    fixture.commit_all("Archive");
    fixture.run_git(["push", "-q"]);
    fixture.run_cli(WORK_ONCE_ARGS).expect_success();
    assert_eq!(count_run_refs(), 0);
}

#[test]
fn approves_from_another_clone() {
    let (fixture, id) =
        create_published_fixture(WRITING_AGENT, "work.review_categories = ['docs']");
    let other = create_trusted_clone(&fixture, "other");
    fixture.run_cli(WORK_ONCE_ARGS).expect_success();
    let count_remote_branches = || {
        fixture
            .run_git(["ls-remote", "--heads", "origin", "vibe/*"])
            .lines()
            .count()
    };
    assert_eq!(count_remote_branches(), 1);
    assert!(
        fixture
            .run_cli_in(&other, &["work", "status", "--remote", "origin"])
            .expect_success()
            .contains("review")
    );
    fixture
        .run_cli_in(&other, &["work", "approve", &id])
        .expect_success();
    assert!(
        fixture
            .run_cli(["work", "approve", &id])
            .expect_failure()
            .contains("its state is done")
    );
    fixture.run_git(["pull", "-q"]);
    assert!(fixture.resolve_path(format!("{id}.txt")).exists());
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            count_remote_branches()
        ),
        ("done", 0)
    );
}

#[test]
fn pushes_work_with_secret_only_after_approval() {
    let token = ["ghp_", "Zq8Lw2Xv7Rt5Nk3Hd9", "Pm4Bc6Fy1Js0Ga8Ue2"].concat();
    let leak = format!("echo tok {token} > creds.txt");
    let leak_in_history = format!("{leak}; git add .; git commit -qm Add; rm creds.txt; touch a");
    for (script, state) in [
        (leak.clone(), "review"),
        (leak_in_history, "review"),
        (format!("{leak}; exit 1"), "failed"),
    ] {
        let (fixture, id) = create_published_fixture(&script, "");
        let other = create_trusted_clone(&fixture, "other");
        let is_secret_pushed = || {
            fixture
                .run_git(["-C", "../origin.git", "log", "--all", "-p"])
                .contains(&token)
        };
        fixture.run_cli(WORK_ONCE_ARGS);
        let run = fixture.get_run_status(&id);
        assert_eq!(run["state"], state);
        assert!(
            expect_str(&run["reason"]).contains("has a secret"),
            "{run:#}"
        );
        let approve_args = ["work", "approve", &id, "--remote", "origin"];
        assert!(
            fixture
                .run_cli_in(&other, &approve_args)
                .expect_failure()
                .contains("this clone does not have")
        );
        assert!(!is_secret_pushed());
        if state == "review" {
            fixture.run_cli(approve_args).expect_success();
            assert!(is_secret_pushed());
        } else {
            fixture.run_cli(["work", "retry", &id]).expect_success();
            fixture.set_agent_script(WRITING_AGENT);
            assert!(
                fixture
                    .run_cli(WORK_ONCE_ARGS)
                    .expect_success()
                    .contains("1 done")
                    && !is_secret_pushed()
            );
        }
    }
}

#[test]
fn isolates_corrupt_queue_and_refetches_corrupt_cache() {
    let (fixture, id) = create_published_fixture(WRITING_AGENT, "");
    fixture.run_cli(WORK_ONCE_ARGS).expect_success();
    let directory = fixture.resolve_path(".git/vibe-hooks/state/work");
    fixture.write_file(directory.join("local.json"), "junk");
    let status = fixture.run_cli(["work", "status"]);
    assert!(status.expect_success().contains(&id) && status.stderr.contains("local.json"));
    for file in fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if file
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            fixture.write_file(file, "junk");
        }
    }
    assert!(
        fixture
            .run_cli(["work", "status", "--remote", "origin"])
            .expect_success()
            .contains(&id)
    );
}

#[test]
fn reports_failure_when_remote_rejects_push() {
    let (fixture, _) = create_published_fixture(WRITING_AGENT, "work.error_budget = 1");
    let hook = fixture.base.join("origin.git/hooks/pre-receive");
    fixture.write_file(&hook, "#!/bin/sh\necho read only; exit 1");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    let run = fixture.run_cli(WORK_ONCE_ARGS);
    assert!(run.expect_failure().contains("broken") && run.expect_failure().contains("read only"));
}

#[test]
fn reads_version_1_run_and_rejects_newer_or_corrupt_run() {
    let (fixture, _) = create_published_fixture(WRITING_AGENT, "");
    fixture.run_cli(WORK_ONCE_ARGS).expect_success();
    let remote_refs = fixture.run_git(["ls-remote", "origin", "refs/vibe-hooks/*"]);
    let ref_prefix = remote_refs
        .split_once('\t')
        .unwrap()
        .1
        .rsplit_once('/')
        .unwrap()
        .0;
    let push_run_and_get_status = |line: &str| {
        let commit = fixture.run_git(["commit-tree", "HEAD^{tree}", "-m", line]);
        fixture.run_git([
            "push",
            "-q",
            "origin",
            &format!("+{commit}:{ref_prefix}/k3x9q2m"),
        ]);
        fixture.run_cli(["work", "status", "k3x9q2m", "--remote", "origin"])
    };
    let stored =
        fs::read_to_string(crate::support::get_data_path("formats/run-slot-1.json")).unwrap();
    assert!(
        push_run_and_get_status(&stored)
            .expect_success()
            .contains("FAILED badly")
    );
    let newer = stored.replace(r#""version":1"#, r#""version":2"#);
    assert!(
        push_run_and_get_status(&newer)
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    assert!(
        push_run_and_get_status(&stored.replace("vibe/", ""))
            .expect_failure()
            .contains("is corrupt")
    );
}

#[test]
fn immediately_reclaims_lease_pushed_after_worker_died() {
    let (fixture, id) = create_published_fixture(WRITING_AGENT, "");
    let hook = fixture.resolve_path("../origin.git/hooks/pre-receive");
    let blocking_hook =
        "#!/bin/sh\ntouch entered\nuntil [ -e go ] || [ ! -e entered ]; do sleep 0.05; done\n";
    fixture.write_file(&hook, blocking_hook);
    fs::set_permissions(hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let work_args = ["work", "--once", "--remote", "origin"];
    let mut worker =
        WorkerProcess::spawn_command(fixture.build_product_command("vibe-hooks").args(work_args));
    wait_until(|| fixture.resolve_path("../origin.git/entered").exists());
    worker.0.kill().unwrap();
    worker.wait_for_exit();

    // This worker cleans up after dead workers and claims no task.
    fixture
        .run_cli(["work", "--task", "none", "--remote", "origin"])
        .expect_failure();
    fixture.write_file("../origin.git/go", "");
    wait_until(|| {
        fixture
            .run_git(["ls-remote", "origin"])
            .contains("refs/vibe-hooks/")
    });
    fixture.run_cli(work_args).expect_success();
    fixture.run_git(["pull", "-q"]);
    assert_eq!(fixture.show_task(&id)["status"], "done");
}

#[test]
fn completes_100_tasks_exactly_once_while_workers_in_three_clones_are_killed() {
    let (fixture, first) = create_published_fixture(WRITING_AGENT, "");
    let mut ids = BTreeSet::from([first]);
    for id in (1..100).map(|number| format!("t{number:02}")) {
        fixture.write_file(
            format!(".vibe-hooks/tasks/{id}.md"),
            "---\ntitle: Write it\ncategory: docs\n---\n",
        );
        ids.insert(id);
    }
    fixture.commit_all("Add tasks");
    fixture.run_git(["push", "-q"]);
    let clones = ["a", "b", "c"].map(|name| create_trusted_clone(&fixture, name));
    let start_worker = |index: usize| {
        let mut command = fixture.build_product_command("vibe-hooks");
        WorkerProcess::spawn_command(
            command
                .current_dir(&clones[index % 3])
                .args(["work", "--drain", "--remote", "origin"]),
        )
    };
    let read_merged_task_ids = || {
        fixture.run_git([
            "-C",
            "../origin.git",
            "log",
            "--first-parent",
            "--merges",
            "--format=%(trailers:key=Task,valueonly,separator=)",
        ])
    };

    // Kills are triggered by progress, not by elapsed time, so a slow machine gets as many as a
    // fast one.
    let mut workers: Vec<_> = (0..8).map(start_worker).collect();
    let mut rng = fastrand::Rng::with_seed(6);
    for done_count in (0..90).step_by(2) {
        wait_until(|| read_merged_task_ids().lines().count() >= done_count);
        thread::sleep(Duration::from_millis(rng.u64(..200)));
        let victim = rng.usize(..8);
        workers[victim].0.kill().unwrap();
        workers[victim] = start_worker(victim);
    }
    for worker in workers {
        assert_eq!(worker.wait_for_exit(), Some(0));
    }

    let merge_log = read_merged_task_ids();
    let mut merged: Vec<_> = merge_log.lines().collect();
    merged.sort_unstable();
    assert_eq!(merged, Vec::from_iter(&ids));
    fixture.run_git(["pull", "-q"]);
    for id in &ids {
        assert_eq!(fixture.read_file(format!("{id}.txt")).lines().count(), 1);
    }
    let tasks = fixture
        .run_cli(["task", "list", "--status", "done", "--json"])
        .parse_json();
    assert_eq!(tasks.as_array().unwrap().len(), 100);
}
