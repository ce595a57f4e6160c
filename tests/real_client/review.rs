//! Tests review-gate in Claude Code, with pushes to a repository in the sandbox.

use crate::client::{ClientBuilder, call_bash, reply_text};
use crate::support::{PHASE, Sandbox};

/// Creates an installed project with one unpushed commit, which adds a file with `content`.
fn create_project_with_unpushed_commit(content: &str) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("login.rs", content);
    sandbox.commit_all("Add login");
    sandbox.run_git(["init", "-q", "--bare", "../origin.git"]);
    sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

fn is_pushed(sandbox: &Sandbox) -> bool {
    !sandbox.run_git(["ls-remote", "origin"]).is_empty()
}

#[test]
fn reports_commit_range_to_model_and_allows_push() {
    let sandbox = create_project_with_unpushed_commit("fn login() {}");
    let turns = [call_bash("git -C . push origin main"), reply_text("done")];
    let session = ClientBuilder::new(&sandbox, turns).run_prompts(["push"]);
    assert!(
        session
            .get_request_text()
            .contains("The push to origin (main) sends 1 commit.")
    );
    assert!(is_pushed(&sandbox));
}

#[test]
fn denies_push_with_secret_unless_gate_is_disabled() {
    let sandbox = create_project_with_unpushed_commit(&format!("ghp_{}", "aB3".repeat(12)));
    let run_push = || {
        ClientBuilder::new(
            &sandbox,
            [call_bash("git push origin main"), reply_text("done")],
        )
        .run_prompts(["push"])
    };
    assert!(
        run_push().get_tool_results()[0]
            .text
            .contains("github-token in login.rs")
    );
    assert!(!is_pushed(&sandbox));
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.review_gate = false");
    run_push();
    assert!(is_pushed(&sandbox));
}

#[test]
fn denies_push_until_required_review_is_recorded() {
    let sandbox = create_project_with_unpushed_commit("fn login() {}");
    sandbox.write_file(".vibe-hooks/config.toml", "review = \"require\"");
    let turns = [
        call_bash("git push origin main"),
        call_bash("vibe-hooks review done --finding 'No test for login'"),
        call_bash("git push origin main"),
        reply_text("done"),
    ];
    let session = ClientBuilder::new(&sandbox, turns)
        .with_executables_on_path()
        .run_prompts(["push"]);
    let results = session.get_tool_results();
    assert!(results[0].is_error && results[0].text.contains("requires a review"));
    assert!(results[1].text.contains("Review tasks:"));
    assert!(is_pushed(&sandbox));
}
