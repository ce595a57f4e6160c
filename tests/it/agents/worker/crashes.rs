//! Tests workers that are interrupted, killed or suspended.

use super::*;

#[test]
fn terminates_agent_and_releases_task_on_sigint() {
    let fixture = WorkerFixture::new(BLOCKING_AGENT);
    let id = fixture.add_task("docs");
    let (worker, pid) = fixture.start_blocked_worker(&fixture.root, &["work"]);
    assert_eq!(fixture.show_task(&id)["status"], "in_progress");
    worker.send_signal(Signal::INT);
    assert_eq!(worker.wait_for_exit(), Some(0));
    wait_until(|| has_exited(pid));
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            fixture.count_task_branches(&id)
        ),
        ("todo", 1)
    );
    assert_eq!(fixture.get_run_status(&id)["attempts"], 0);
}

#[test]
fn leaves_no_process_after_crash_and_recovers_work_in_next_worker() {
    let fixture = WorkerFixture::new(BLOCKING_AGENT);
    let id = fixture.add_task("docs");
    let (worker, pid) = fixture.start_blocked_worker(&fixture.root, &["work"]);
    drop(worker);
    wait_until(|| has_exited(pid));
    wait_until(|| fixture.get_run_status(&id)["state"] == "abandoned");

    fixture.unblock_agent();
    assert!(
        fixture
            .run_cli(["work", "--once"])
            .expect_success()
            .contains("recovered")
    );
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            fixture.count_task_branches(&id)
        ),
        ("done", 1)
    );
    assert!(fixture.list_worktrees().is_empty());
}

#[test]
fn does_not_complete_task_after_lease_expires() {
    let (fixture, id) =
        super::shared_queue::create_published_fixture(BLOCKING_AGENT, "work.lease = 1");
    let other = super::shared_queue::create_trusted_clone(&fixture, "other");
    let (suspended_worker, _) =
        fixture.start_blocked_worker(&fixture.root, &["work", "--once", "--remote", "origin"]);
    suspended_worker.send_signal(Signal::STOP);
    fixture.unblock_agent();
    fixture
        .run_cli_in(&other, &["work", "--drain", "--remote", "origin"])
        .expect_success();
    suspended_worker.send_signal(Signal::CONT);
    assert_eq!(suspended_worker.wait_for_exit(), Some(0));

    fixture.run_git(["pull", "-q"]);
    assert_eq!(fixture.read_file(format!("{id}.txt")).lines().count(), 1);
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            fixture.count_task_branches(&id)
        ),
        ("done", 1)
    );
}

#[test]
fn retries_push_when_remote_is_unavailable() {
    use std::io::{BufRead, BufReader};
    let (fixture, id) =
        super::shared_queue::create_published_fixture(BLOCKING_AGENT, "work.error_budget = 99");
    let origin = fixture.base.join("origin.git");
    let moved_origin = fixture.base.join("away.git");
    fixture.write_file(fixture.home.join("hold"), "");
    let mut command = fixture.build_product_command("vibe-hooks");
    let mut worker = WorkerProcess::spawn_command(
        command
            .args(["work", "--once", "--remote", "origin"])
            .stderr(Stdio::piped()),
    );
    wait_until(|| fixture.home.join("pid").exists());
    fs::rename(&origin, &moved_origin).unwrap();
    fixture.unblock_agent();
    let mut warnings = BufReader::new(worker.0.stderr.take().unwrap()).lines();
    assert!(warnings.next().unwrap().unwrap().contains("cannot fetch"));
    fs::rename(&moved_origin, &origin).unwrap();
    assert_eq!(worker.wait_for_exit(), Some(0));
    assert_eq!(
        (
            expect_str(&fixture.get_run_status(&id)["state"]),
            fixture.count_task_branches(&id)
        ),
        ("done", 0)
    );
}

#[test]
fn extends_lease_on_heartbeat() {
    let fixture = WorkerFixture::with_settings(BLOCKING_AGENT, "work.lease = 2");
    let id = fixture.add_task("docs");
    let _worker = fixture.start_blocked_worker(&fixture.root, &["work"]);
    let first = fixture.get_run_status(&id);
    wait_until(|| expect_str(&fixture.get_run_status(&id)["until"]) > expect_str(&first["until"]));
    assert_eq!(fixture.get_run_status(&id)["branch"], first["branch"]);
}

#[test]
fn prefers_lease_to_stale_copy_of_task_file() {
    let fixture = WorkerFixture::new(BLOCKING_AGENT);
    let id = fixture.add_task("docs");
    fixture.commit_all("Add a task");
    fixture.run_git(["worktree", "add", "-q", "../side"]);
    let other_worktree = &fixture.base.join("side");
    let (worker, _) = fixture.start_blocked_worker(&fixture.root, &["work", "--once"]);
    assert!(
        fixture
            .run_cli_in(other_worktree, &["work", "--task", &id])
            .expect_failure()
            .contains("is with a worker")
    );
    fixture.unblock_agent();
    assert_eq!(worker.wait_for_exit(), Some(0));
    assert!(
        fixture
            .run_cli_in(other_worktree, &["work", "--drain"])
            .expect_success()
            .contains("Idle")
    );
}

#[test]
fn completes_interrupted_merge_exactly_once() {
    for is_merged in [false, true] {
        let fixture = WorkerFixture::new(WRITING_AGENT);
        let id = fixture.add_task("backend");
        fixture.run_cli(["work", "--once"]).expect_success();
        let file = ".git/vibe-hooks/state/work/local.json";
        fixture.write_file(
            file,
            fixture
                .read_file(file)
                .replace(r#""state":"review""#, r#""state":"merging""#),
        );
        if is_merged {
            fixture.run_git([
                "merge",
                "-q",
                "--no-ff",
                "-m",
                "Merge",
                expect_str(&fixture.get_run_status(&id)["branch"]),
            ]);
        }
        fixture.run_cli(["work", "--once"]).expect_success();
        assert_eq!(fixture.show_task(&id)["status"], "done");
        assert_eq!(
            fixture.run_git(["rev-list", "--merges", "--count", "HEAD"]),
            "1"
        );
    }
}
