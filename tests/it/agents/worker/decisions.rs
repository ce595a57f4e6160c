//! Tests approve, reject, retry and cancel, from the command line and from the board.

use super::*;
use crate::support::board::BoardProcess;
use crate::support::mcp::McpClient;

fn create_task_in_review(script: &str) -> (WorkerFixture, String) {
    let fixture = WorkerFixture::new(script);
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    (fixture, id)
}

#[test]
fn approve_merges_once() {
    let (fixture, id) = create_task_in_review(WRITING_AGENT);
    assert!(
        fixture
            .run_cli(["work", "approve", &id])
            .expect_success()
            .contains("merged into main")
    );
    assert!(fixture.resolve_path(format!("{id}.txt")).exists());
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            fixture.count_task_branches(&id)
        ),
        ("done", 0)
    );
    assert!(
        fixture
            .run_cli(["work", "approve", &id])
            .expect_failure()
            .contains("its state is done")
    );
}

#[test]
fn approve_never_overwrites_user_files() {
    let (fixture, id) = create_task_in_review("echo theirs > a.txt");
    fixture.write_file("a.txt", "mine");
    assert!(
        fixture
            .run_cli(["work", "approve", &id])
            .expect_failure()
            .contains("a.txt")
    );
    fixture.commit_all("Mine");
    assert!(
        fixture
            .run_cli(["work", "approve", &id])
            .expect_failure()
            .contains("conflicts with main in a.txt")
    );
    assert_eq!(fixture.read_file("a.txt"), "mine");
    assert_eq!(fixture.run_git(["status", "--short"]), "");
    assert_eq!(fixture.get_run_status(&id)["state"], "review");
}

#[test]
fn restarts_after_reject_and_continues_after_retry() {
    for (action, line_count, branch_count) in [("reject", 1, 1), ("retry", 2, 0)] {
        let (fixture, id) = create_task_in_review(&format!("cat > ~/prompt; {WRITING_AGENT}"));
        fixture
            .run_cli(["work", action, &id, "--reason", "use tabs"])
            .expect_success();
        assert_eq!(fixture.show_task(&id)["status"], "todo");
        fixture.run_cli(["work", "--once"]).expect_success();
        fixture.run_cli(["work", "approve", &id]).expect_success();
        assert!(
            fixture
                .read_file(fixture.home.join("prompt"))
                .contains("use tabs")
        );
        assert_eq!(
            fixture.read_file(format!("{id}.txt")).lines().count(),
            line_count
        );
        assert_eq!(fixture.count_task_branches(&id), branch_count);
    }
}

#[test]
fn cancel_stops_agent_and_retains_its_work() {
    let fixture = WorkerFixture::new(BLOCKING_AGENT);
    let id = fixture.add_task("docs");
    let (worker, pid) = fixture.start_blocked_worker(&fixture.root, &["work", "--once"]);
    assert!(
        fixture
            .run_cli(["work", "retry", &id])
            .expect_failure()
            .contains("running")
    );
    fixture.run_cli(["work", "cancel", &id]).expect_success();
    assert_eq!(worker.wait_for_exit(), Some(0));
    wait_until(|| has_exited(pid));
    assert_eq!(
        (
            expect_str(&fixture.show_task(&id)["status"]),
            fixture.count_task_branches(&id)
        ),
        ("backlog", 1)
    );

    fixture.unblock_agent();
    fixture
        .run_cli(["task", "edit", &id, "--status", "todo"])
        .expect_success();
    fixture.run_cli(["work", "--once"]).expect_success();
    assert_eq!(fixture.show_task(&id)["status"], "done");
}

#[test]
fn does_not_merge_task_deleted_during_run() {
    let fixture = WorkerFixture::new(BLOCKING_AGENT);
    let id = fixture.add_task("docs");
    let (worker, _) = fixture.start_blocked_worker(&fixture.root, &["work", "--once"]);
    fs::remove_file(fixture.resolve_path(format!(".vibe-hooks/tasks/{id}.md"))).unwrap();
    fixture.unblock_agent();
    assert_eq!(worker.wait_for_exit(), Some(0));
    assert!(!fixture.resolve_path(format!("{id}.txt")).exists());
    assert_eq!(fixture.count_task_branches(&id), 1);
}

#[test]
fn board_shows_runs_and_applies_each_decision() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let decisions = [
        ("approve", "done"),
        ("reject", "todo"),
        ("retry", "todo"),
        ("cancel", "backlog"),
    ];
    let ids = decisions.map(|_| fixture.add_task("backend"));
    let board = BoardProcess::start(&fixture);
    assert_eq!(
        board.get_json("runtime"),
        json!({"runs": [], "splits": [], "warnings": []})
    );
    fixture.run_cli(["work", "--drain"]).expect_success();
    let run = &board.get_json("runtime")["runs"][0];
    assert_eq!(run["actions"], json!(decisions.map(|decision| decision.0)));
    assert_eq!(
        (expect_str(&run["state"]), expect_str(&run["agent"])),
        ("review", "script")
    );

    let post_action = |status, id: &str, action| {
        board.expect_status(
            status,
            "POST",
            "runtime/action",
            json!({"task_id": id, "action": action}),
        )
    };
    for (id, (action, status)) in ids.iter().zip(decisions) {
        assert!(expect_str(&post_action(200, id, action)["message"]).contains(id));
        assert_eq!(fixture.show_task(id)["status"], status);
    }
    assert!(fixture.resolve_path(format!("{}.txt", ids[0])).exists());
    post_action(400, &ids[0], "approve");
    post_action(400, &ids[1], "merge");
    post_action(404, "nothing", "cancel");
    assert_eq!(
        board
            .send_raw_request("POST", "/api/project/runtime/action", &[], "{}")
            .status(),
        401
    );
}

#[test]
fn board_shows_splits_with_children() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let children = ["--child=api=api/", "--child=ui=ui/"];
    fixture
        .run_cli(["split", "init", "Print labels"].iter().chain(&children))
        .expect_success();
    let split = &BoardProcess::start(&fixture).get_json("runtime")["splits"][0];
    assert_eq!(
        (expect_str(&split["title"]), expect_str(&split["state"])),
        ("Print labels", "open")
    );
    let child = &split["children"][1];
    assert_eq!(
        (expect_str(&child["title"]), &child["files_changed"]),
        ("ui", &json!(0))
    );
}

#[test]
fn warns_of_unmerged_work_when_task_is_finished_over_mcp() {
    let (fixture, id) = create_task_in_review(WRITING_AGENT);
    let mut mcp = McpClient::start(&mut fixture.build_product_command("vibe-hooks"));
    let response = mcp.call_tool("task_save", json!({"id": id, "status": "done"}));
    assert!(response.to_string().contains("is not merged"), "{response}");
}

#[test]
fn retains_unmerged_work_when_task_is_finished_manually() {
    let (fixture, id) = create_task_in_review(WRITING_AGENT);
    let done = fixture.run_cli(["task", "done", &id]);
    assert!(done.stderr.contains("is not merged"), "{done:?}");
    let run = fixture
        .run_cli(["work", "status", &id, "--json"])
        .parse_json();
    assert_eq!(run["state"], "review");
    let next = fixture
        .run_cli(["task", "add", "Use it", "--depends-on", &id, "--json"])
        .parse_json();
    let run_worker_and_get_status = || {
        fixture.run_cli(["work", "--once"]).expect_success();
        fixture.show_task(expect_str(&next["id"]))["status"].take()
    };
    assert_eq!(run_worker_and_get_status(), "todo");
    fixture.run_cli(["work", "approve", &id]).expect_success();
    assert!(fixture.resolve_path(format!("{id}.txt")).exists());
    assert_eq!(run_worker_and_get_status(), "review");
}

#[test]
fn retry_preserves_user_commits_on_branch() {
    let (fixture, id) = create_task_in_review(WRITING_AGENT);
    let branch = fixture.run_git(["branch", "--list", "vibe/*", "--format=%(refname:short)"]);
    fixture.run_git(["worktree", "add", "-q", "../mine", &branch]);
    fixture.write_file("../mine/mine.md", "Mine");
    fixture.run_git(["-C", "../mine", "add", "mine.md"]);
    fixture.run_git(["-C", "../mine", "commit", "-qm", "Mine"]);
    for argument in ["retry", "--task", "approve"] {
        fixture.run_cli(["work", argument, &id]).expect_success();
    }
    assert_eq!(fixture.read_file("mine.md"), "Mine");
}
