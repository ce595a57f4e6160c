//! What each target branch gains from a push.

use super::{assert_decisions, create_project_with_topic_branch, run_review_gate};

#[test]
fn omits_the_base_branch_after_a_rebase() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "-u", "origin", "topic"]);
    sandbox.run_git(["switch", "-q", "-c", "develop", "main"]);
    sandbox.write_file("src/billing/tax.rs", "changed on develop");
    sandbox.commit_all("Fix tax");
    sandbox.run_git(["push", "-q", "origin", "develop"]);
    sandbox.run_git(["rebase", "-q", "develop", "topic"]);
    let commit = sandbox.run_git(["rev-parse", "HEAD"]);
    let expected = format!(
        "The push to origin (topic) sends 1 commit.\n- {commit:.10} Add login\n\
         1 file changed, +2 -0: src/login.rs\nNo locked file is touched."
    );
    assert_decisions(
        &sandbox,
        &[("git push --force-with-lease", "none", &expected)],
    );
}

#[test]
fn lists_the_gain_of_each_target() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "origin", "topic"]);
    sandbox.run_git(["branch", "-f", "main", "topic"]);
    let merged = sandbox.run_git(["rev-parse", "HEAD"]);
    let unpushed = sandbox.commit_all("Polish login");
    let expected = format!(
        "The push to origin (main, topic) sends 2 commits.\n\
         - {unpushed:.10} Polish login\n- {merged:.10} Add login\nBy branch:\n\
         - main gains 1 commit: {merged:.10}\n- topic gains 1 commit: {unpushed:.10}\n\
         1 file changed, +2 -0: src/login.rs\n"
    );
    assert_decisions(
        &sandbox,
        &[("git push origin main topic", "none", &expected)],
    );
}

#[test]
fn asks_about_a_locked_file_that_one_of_several_targets_gains() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("src/billing/tax.rs", "changed");
    sandbox.commit_all("Fix tax");
    sandbox.run_git(["push", "-q", "origin", "topic"]);
    sandbox.run_git(["branch", "-f", "main", "topic"]);
    sandbox.commit_all("Polish login");
    assert_eq!(
        run_review_gate(&sandbox, "git push origin main topic").get_decision(),
        "ask"
    );
}
