//! Tests approving, retrying and rejecting a split through the board's API.

use serde_json::json;

use super::{create_project, split_project};
use crate::support::board::BoardProcess;

#[test]
fn approve_merges_only_ready_split() {
    let sandbox = create_project();
    let children = split_project(&sandbox);
    let board = BoardProcess::start(&sandbox);
    let get_split = || board.get_json("runtime")["splits"][0].take();
    let name = get_split()["split"].take();
    let post_action = |action: &str| {
        board.expect_status(
            200,
            "POST",
            "runtime/action",
            json!({"split": name, "action": action}),
        );
        get_split()
    };
    let unready_split = post_action("approve");
    assert_eq!(unready_split["state"], "not ready");
    assert_ne!(unready_split["blockers"], json!([]));

    let files = ["api/new.py", "ui/new.py"];
    for (child, file) in children.iter().zip(files) {
        child.commit_file(file, "new");
        child.mark_done("Added it");
    }
    assert_eq!(post_action("retry")["actions"][0], "approve");

    let reject_args = ["split", "reject", "--reason", "Cover the empty label"];
    assert!(
        sandbox
            .run_cli(reject_args)
            .expect_success()
            .contains("api, ui")
    );
    assert!(
        sandbox
            .run_cli(reject_args)
            .expect_failure()
            .contains("nothing to reject")
    );
    assert_eq!(post_action("approve")["state"], "not ready");
    children[0].mark_done("Covered it");
    assert_eq!(post_action("reject")["children"][0]["state"], "todo");
    let id = get_split()["children"][1]["task_id"].take();
    let task = sandbox
        .run_cli(["task", "show", id.as_str().unwrap(), "--json"])
        .parse_json();
    assert_eq!(task["review_items"][0]["text"], "Cover the empty label");
    children
        .iter()
        .for_each(|child| child.mark_done("Covered it"));

    assert!(!sandbox.resolve_path(files[0]).exists());
    assert_eq!(post_action("approve")["state"], "merged");
    assert!(files.iter().all(|file| sandbox.resolve_path(file).exists()));
}
