//! Tests task files under manual edits, merges and concurrent writers.

use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use super::{
    add_task, assert_fields, create_project, get_task_path, list_titles, run_task_command,
    show_task, write_task,
};
use crate::support::get_data_path;

/// Sleeps until the task files are old enough for the cache to trust their timestamps.
fn wait_until_cacheable() {
    thread::sleep(Duration::from_millis(60));
}

#[test]
fn reads_version_1_task() {
    let sandbox = create_project();
    sandbox.write_file(
        get_task_path("k3x9q2m"),
        fs::read(get_data_path("formats/tasks/task-v1.md")).unwrap(),
    );
    let task = show_task(&sandbox, "TASK-002");
    assert_fields(
        &task,
        json!({
            "id": "k3x9q2m", "status": "done", "extra": {}, "cost_usd": 0.42,
            "description": "Form and handler.", "report": "## Changes\n\nAdded the form.",
            "sections": "## Ideas\n\nWritten by hand.",
        }),
    );
    let unset = task
        .as_object()
        .unwrap()
        .iter()
        .filter(|field| field.1.is_null());
    assert_eq!(
        unset.map(|field| field.0).collect::<Vec<_>>(),
        ["unpriced_tokens", "held_by", "session"]
    );
}

#[test]
fn preserves_unknown_keys_comments_sections_and_line_endings_on_edit() {
    let sandbox = create_project();
    let text = "\u{feff}---\nversion: 1\nTitle:  1.10\n# why\nSTATUS: In Progress\nDue: 15 March 2030\n\
                Depends-On:\nmine: {a: [1,  2]}\n---\nIntro\n\n## Mine\nkept\n";
    sandbox.write_file(get_task_path("a"), text.replace('\n', "\r\n"));
    assert_fields(
        &show_task(&sandbox, "A"),
        json!({"title": "1.10", "status": "in_progress", "due": "2030-03-15"}),
    );
    run_task_command(&sandbox, "done a --report Finished").expect_success();
    let after = sandbox.read_file(get_task_path("a"));
    assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
    let after = after.replace("\r\n", "\n");
    assert!(
        after.contains("Title:  1.10\n# why\nSTATUS: done\nDue: 15 March 2030\n"),
        "{after}"
    );
    assert!(after.contains("mine: {a: [1,  2]}\n"));
    assert!(after.ends_with("Intro\n\n## Mine\nkept\n\n## Report\n\nFinished\n"));
}

#[test]
fn reports_invalid_file_without_overwriting_it_or_hiding_other_tasks() {
    let sandbox = create_project();
    write_task(&sandbox, "good", "");
    write_task(&sandbox, "later", "depends_on: bad");
    for (text, cause) in [
        (
            "---\n<<<<<<< HEAD\ntitle: a\n=======\ntitle: b\n>>>>>>> x\n---\n",
            "line 2 has a git conflict",
        ),
        (
            "---\ntitle: a\n---\n<<<<<<< HEAD\na\n=======\n>>>>>>> x\n",
            "line 4 has a git conflict",
        ),
        ("---\nversion: 2\nname: a\n---\n", "upgrade vibe-hooks"),
        ("---\ntitle: a: b\n---\n", "bad YAML at line 2"),
        (
            "---\ntitle: a\nstatus: finito\n---\n",
            "`finito` is not one of backlog, todo",
        ),
        ("---\ntitle: a\n", "no closing"),
        ("", "front matter"),
    ] {
        sandbox.write_file(get_task_path("bad"), text);
        let listing = run_task_command(&sandbox, "list");
        assert!(listing.expect_success().contains("good"));
        assert!(
            listing.stderr.contains("bad.md") && listing.stderr.contains(cause),
            "{listing:#?}"
        );
        assert!(
            run_task_command(&sandbox, "done bad")
                .expect_failure()
                .contains(cause)
        );
        assert_eq!(sandbox.read_file(get_task_path("bad")), text);
    }
    assert_eq!(list_titles(&sandbox, "next -n 5"), ["good"]);
}

#[test]
fn merges_different_task_changes_from_worktrees_without_conflict() {
    let sandbox = create_project();
    let [a, b] = ["A", "B"].map(|title| add_task(&sandbox, title));
    sandbox.commit_all("base");
    sandbox.run_git(["worktree", "add", "-q", "../other"]);
    let run_in_worktree = |args: &[&str]| {
        let mut command = sandbox.build_product_command("vibe-hooks");
        crate::support::ProcessOutput::run_command(
            command
                .current_dir(sandbox.resolve_path("../other"))
                .arg("task")
                .args(args),
        )
        .expect_success()
        .to_owned()
    };
    run_in_worktree(&["add", "Same title"]);
    run_in_worktree(&["done", &b]);
    run_in_worktree(&["archive"]);
    sandbox.run_git(["-C", "../other", "add", "-A"]);
    sandbox.run_git(["-C", "../other", "commit", "-qm", "other"]);
    add_task(&sandbox, "'Same title'");
    run_task_command(&sandbox, &format!("edit {a} -p high")).expect_success();
    sandbox.commit_all("main");
    sandbox.run_git(["merge", "-q", "--no-edit", "other"]);
    assert_eq!(
        list_titles(&sandbox, "list --all"),
        ["A", "Same title", "Same title", "B"]
    );
}

#[test]
fn uses_newer_copy_of_task_that_is_both_open_and_archived() {
    let sandbox = create_project();
    let archived = ".vibe-hooks/archive/2026-11/a.md";
    write_task(&sandbox, "a", "updated_at: 2026-11-01");
    sandbox.write_file(".vibe-hooks/archive/2026-11/.keep", "");
    wait_until_cacheable();
    assert_eq!(list_titles(&sandbox, "list"), ["a"]);
    sandbox.write_file(
        archived,
        "---\ntitle: a\nstatus: done\nupdated_at: 2026-11-02\n---\n",
    );
    assert!(list_titles(&sandbox, "list").is_empty());
    assert_eq!(list_titles(&sandbox, "list --all"), ["a"]);

    write_task(&sandbox, "a", "updated_at: 2026-11-03");
    assert_eq!(list_titles(&sandbox, "list"), ["a"]);
    run_task_command(&sandbox, "delete a").expect_success();
    assert!(list_titles(&sandbox, "list --all").is_empty());
}

#[test]
fn ignores_stale_or_corrupt_cache() {
    let sandbox = create_project();
    write_task(&sandbox, "a", "tags: x");
    write_task(&sandbox, "b", "");
    wait_until_cacheable();
    assert_eq!(list_titles(&sandbox, "list --tag x"), ["a"]);
    let cache = sandbox.resolve_path(".git/vibe-hooks/state/trees/main/tasks.cache");
    assert!(cache.exists());

    // The edit preserves the file's size, inode and modification time.
    let path = sandbox.resolve_path(get_task_path("a"));
    let modified = path.metadata().unwrap().modified().unwrap();
    write_task(
        &sandbox,
        "a",
        if cfg!(unix) { "tags: y" } else { "tags:  y" },
    );
    let edited = fs::File::options().write(true).open(path).unwrap();
    edited.set_modified(modified).unwrap();
    fs::remove_file(sandbox.resolve_path(get_task_path("b"))).unwrap();
    wait_until_cacheable();
    assert_eq!(list_titles(&sandbox, "list --tag y"), ["a"]);
    assert_eq!(list_titles(&sandbox, "list"), ["a"]);

    let mut bytes = fs::read(&cache).unwrap();
    let offset = bytes.iter().position(|byte| *byte == b'y').unwrap();
    bytes[offset] = b'z';
    fs::write(&cache, bytes).unwrap();
    assert_eq!(list_titles(&sandbox, "list --tag y"), ["a"]);
}

#[test]
fn loses_no_updates_with_32_concurrent_writers() {
    let sandbox = &create_project();
    write_task(sandbox, "shared", "");
    thread::scope(|scope| {
        for writer in 0..32 {
            scope.spawn(move || {
                add_task(sandbox, "Same");
                run_task_command(sandbox, &format!("edit shared --tag t{writer}")).expect_success();
            });
        }
    });
    assert_eq!(list_titles(sandbox, "list").len(), 33);
    assert_eq!(
        show_task(sandbox, "shared")["tags"]
            .as_array()
            .unwrap()
            .len(),
        32
    );
}

#[test]
fn assigns_new_id_to_reused_title_and_retains_id_on_retitle() {
    let sandbox = create_project();
    let first = add_task(&sandbox, "Login");
    run_task_command(&sandbox, &format!("delete {first}")).expect_success();
    let id = add_task(&sandbox, "Login");
    assert_ne!(id, first);

    sandbox.commit_all("Add a task");
    sandbox.run_git(["switch", "-qc", "topic"]);
    run_task_command(&sandbox, &format!("edit {id} --title Committed")).expect_success();
    sandbox.commit_all("Retitle it");
    sandbox.run_git(["switch", "-q", "-"]);
    assert_eq!(list_titles(&sandbox, "list --all"), ["Login"]);
    run_task_command(&sandbox, &format!("edit {id} --title Uncommitted")).expect_success();
    assert_eq!(list_titles(&sandbox, "list --all"), ["Uncommitted"]);
}
