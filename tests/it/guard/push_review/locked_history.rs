//! Tests that a push asks about a locked file only if the current user changed the file while it
//! was locked.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::{assert_decisions, create_project_with_topic_branch, run_review_gate};
use crate::support::{PHASE, Sandbox};

const LOCKED_FILE: &str = "src/billing/tax.rs";
const ASK_REASON: &str = "Locked files are changed:\n- src/billing/tax.rs";
const NOTICE: &str = "Changes to these locked files predate the lock, are someone else's or are \
    already on a remote: src/billing/tax.rs";
const UNCHANGED_NOTICE: &str = "The commits touch these locked files, but leave them as the remote has \
    them: src/billing/tax.rs";

/// Returns a repository with two commits to the file that [`PHASE`] locks, and no phase file.
fn create_history() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    for content in ["first", "second"] {
        sandbox.write_file(LOCKED_FILE, content);
        sandbox.commit_all(content);
    }
    sandbox
}

#[test]
fn asks_only_about_commits_made_after_the_lock() {
    let sandbox = create_history();
    sandbox.write_file("CURRENT_PHASE.md", "## Scope: `src/billing/`\n");
    sandbox.commit_all("Adopt");
    sandbox.write_file(LOCKED_FILE, "finished");
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.commit_all("Finish and lock billing");
    assert_decisions(&sandbox, &[("git push", "none", NOTICE)]);

    sandbox.write_file(LOCKED_FILE, "changed while locked");
    sandbox.commit_all("Change tax");
    sandbox.write_file("CURRENT_PHASE.md", PHASE.replace("[ ]", "[x]"));
    sandbox.commit_all("Check an item");
    assert_decisions(&sandbox, &[("git push", "ask", ASK_REASON)]);
}

#[test]
fn uses_modification_time_as_lock_time_of_ignored_phase_file() {
    let sandbox = create_history();
    sandbox.write_file(".git/info/exclude", "private/\n");
    sandbox.write_file("private/CURRENT_PHASE.md", PHASE);
    assert_decisions(&sandbox, &[("git push", "none", NOTICE)]);

    let set_modification_time = |offset_seconds| {
        let path = sandbox.resolve_path("private/CURRENT_PHASE.md");
        let file = File::options().write(true).open(path).unwrap();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(offset_seconds);
        file.set_modified(time).unwrap();
    };
    set_modification_time(4_000_000_000);
    sandbox.write_file(LOCKED_FILE, "changed while locked");
    assert_decisions(&sandbox, &[("git commit -am Change", "none", "")]);
    sandbox.run_git(["commit", "-qam", "Change", "--date", "@4000000100 +0000"]);
    set_modification_time(4_000_000_200);
    assert_decisions(&sandbox, &[("git push", "ask", ASK_REASON)]);
}

#[test]
fn does_not_ask_about_a_commit_by_another_author() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(LOCKED_FILE, "changed");
    sandbox.run_git([
        "commit",
        "-qam",
        "Fix",
        "--author",
        "Kim <kim@example.invalid>",
    ]);
    let run = run_review_gate(&sandbox, "git push");
    assert_eq!(run.get_decision(), "none");
    assert!(run.get_model_context().contains(NOTICE), "{run:?}");
    assert!(
        !run.get_model_context().contains("No locked file"),
        "{run:?}"
    );
}

#[test]
fn does_not_ask_about_upstream_commits_after_a_rebase() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["switch", "-q", "--detach", "main"]);
    sandbox.write_file(LOCKED_FILE, "changed upstream");
    let upstream = sandbox.commit_all("Fix tax");
    sandbox.run_git(["update-ref", "refs/remotes/upstream/main", &upstream]);
    sandbox.run_git(["rebase", "-q", "upstream/main", "topic"]);
    assert_decisions(&sandbox, &[("git push origin topic", "none", NOTICE)]);
}

#[test]
fn does_not_ask_again_when_a_pushed_change_is_rewritten() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(LOCKED_FILE, "approved");
    sandbox.commit_all("Fix tax");
    sandbox.run_git(["push", "-q", "-u", "origin", "topic"]);
    sandbox.run_git(["commit", "-q", "--amend", "-m", "Reworded"]);
    assert_decisions(
        &sandbox,
        &[("git push --force-with-lease", "none", UNCHANGED_NOTICE)],
    );

    sandbox.write_file(LOCKED_FILE, "resolved differently");
    sandbox.run_git(["commit", "-qa", "--amend", "--no-edit"]);
    assert_decisions(
        &sandbox,
        &[("git push --force-with-lease", "ask", ASK_REASON)],
    );
}

#[test]
fn asks_when_a_pushed_branch_is_merged_into_main() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(LOCKED_FILE, "changed");
    sandbox.commit_all("Fix tax");
    sandbox.run_git(["push", "-q", "origin", "topic"]);
    sandbox.run_git(["switch", "-q", "main"]);
    let combined = "git merge --no-ff topic && git push";
    assert_decisions(&sandbox, &[(combined, "ask", ASK_REASON)]);
    sandbox.run_git(["merge", "-q", "--no-ff", "--no-edit", "topic"]);
    let files = "2 files changed, +3 -1: src/billing/tax.rs, src/login.rs";
    assert_decisions(
        &sandbox,
        &[("git push", "ask", ASK_REASON), ("git push", "ask", files)],
    );
}

/// Pushes a change to the locked file to `main`, and returns to `topic`.
fn push_change_to_main(sandbox: &Sandbox) {
    sandbox.run_git(["switch", "-q", "main"]);
    sandbox.write_file(LOCKED_FILE, "changed on main");
    sandbox.commit_all("Fix tax");
    sandbox.run_git(["push", "-q"]);
    sandbox.run_git(["switch", "-q", "topic"]);
}

#[test]
fn does_not_ask_when_main_is_merged_into_a_pushed_branch() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "-u", "origin", "topic"]);
    push_change_to_main(&sandbox);
    sandbox.run_git(["merge", "-q", "--no-edit", "origin/main"]);
    let expected = "The commits have no changes of their own.";
    assert_decisions(&sandbox, &[("git push", "none", expected)]);
}

#[test]
fn does_not_ask_about_a_squash_of_main_on_a_new_branch() {
    let sandbox = create_project_with_topic_branch();
    push_change_to_main(&sandbox);
    sandbox.run_git(["merge", "-q", "--squash", "origin/main"]);
    sandbox.commit_all("Squash main");
    assert_decisions(
        &sandbox,
        &[("git push -u origin topic", "none", UNCHANGED_NOTICE)],
    );
}

#[test]
fn reports_reverted_change_as_unchanged() {
    let sandbox = create_project_with_topic_branch();
    push_change_to_main(&sandbox);
    sandbox.write_file(LOCKED_FILE, "changed");
    sandbox.commit_all("Change tax");
    assert_decisions(&sandbox, &[("git push", "ask", ASK_REASON)]);
    sandbox.run_git(["revert", "--no-edit", "HEAD"]);
    assert_decisions(&sandbox, &[("git push", "none", UNCHANGED_NOTICE)]);
}
