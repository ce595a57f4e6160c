//! Tests that the notice about new upstream commits covers only other people's commits.

use super::create_project_with_topic_branch;
use crate::support::Sandbox;

/// Returns a project whose pushed branch `topic` has been rebased.
fn create_rebased_project() -> Sandbox {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "-u", "origin", "topic"]);
    sandbox.run_git(["switch", "-q", "main"]);
    sandbox.write_file("README.md", "Shop\n");
    sandbox.commit_all("Add a readme");
    sandbox.run_git(["rebase", "-q", "main", "topic"]);
    sandbox
}

fn get_notice(sandbox: &Sandbox) -> String {
    let payload = sandbox.build_bash_payload("git push --force-with-lease");
    sandbox
        .run_hook("scope-guard", &payload)
        .get_model_context()
}

#[test]
fn ignores_own_pre_rebase_commits() {
    assert_eq!(get_notice(&create_rebased_project()), "");
}

#[test]
fn reports_new_upstream_commit_after_rebase() {
    let sandbox = create_rebased_project();
    sandbox.run_git(["switch", "-q", "--detach", "origin/topic"]);
    sandbox.write_file("src/login.rs", "changed by a teammate");
    sandbox.commit_all("Change login");
    sandbox.run_git(["push", "-q", "origin", "HEAD:topic"]);
    sandbox.run_git(["switch", "-q", "topic"]);
    assert_eq!(
        get_notice(&sandbox),
        "vibe-hooks: as of the last fetch, origin/topic is 1 commit ahead and has changed files \
         that this work changes too: src/login.rs. Merge or rebase, and test again, before pushing."
    );
}
