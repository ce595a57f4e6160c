//! A push whose content is not known before the command runs is never reported as clean.

use super::{assert_decisions, create_project_with_topic_branch, create_token, run_review_gate};
use crate::support::Sandbox;

const COMMIT_AND_PUSH: &str = "git add -A && git commit -m x && git push";

fn create_project_with_env_file() -> Sandbox {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(".gitignore", ".env\n*.log\n");
    sandbox.commit_all("Ignore local files");
    sandbox.write_file(".env", format!("TOKEN={}\n", create_token()));
    sandbox
}

#[test]
fn denies_push_of_file_created_by_same_command() {
    let sandbox = create_project_with_env_file();
    let run = run_review_gate(
        &sandbox,
        &format!("cp .env deploy.cfg && {COMMIT_AND_PUSH}"),
    );
    assert_eq!(run.get_decision(), "deny");
    assert_eq!(
        run.get_reason(),
        "The content of this push is not known yet, so it cannot be checked for secrets: the \
         command writes deploy.cfg and then commits it. Run the other steps first, then push by \
         name in a command of its own."
    );
}

#[test]
fn denies_push_of_files_that_preceding_step_may_write() {
    let sandbox = create_project_with_env_file();
    for (step, expected) in [
        ("printenv > vars.txt", "writes vars.txt"),
        ("printenv > \"$OUT\"", "the command may write"),
        ("cat .env >> src/login.rs", "writes src/login.rs"),
        ("cp .env \"$TARGET\"", "may write"),
        ("rm .gitignore", "changes .gitignore"),
        ("git rm -rf .", "`git rm` may write"),
        ("git switch main", "a branch that has other ignore rules"),
        ("npm run build", "`npm` may write"),
        ("make", "`make` may write"),
        ("python3 generate.py", "`python` may write"),
        ("sh missing.sh", "`sh` may write"),
        ("tar xf update.tar", "`tar` may write"),
        ("git apply fix.patch", "`git apply` may write"),
        ("git stash pop", "`git stash` stages"),
        ("git checkout other -- src", "`git checkout` stages"),
    ] {
        let command = format!("{step} && {COMMIT_AND_PUSH}");
        assert_decisions(&sandbox, &[(&command, "deny", expected)]);
    }
}

#[test]
fn denies_push_of_commits_created_by_preceding_step() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(
        "save.py",
        "import git\ngit.Repo().index.commit('Generated')\n",
    );
    sandbox.write_file("save.sh", "./generate\ngit commit -am Generated\n");
    for (step, expected) in [
        ("git am fix.mbox", "`git am` may create commits"),
        ("git rebase --continue", "`git rebase` may create commits"),
        ("npm version patch", "`npm version` may create commits"),
        ("python3 save.py all", "`save.py` may create commits"),
        ("sh save.sh", "`save.sh` may write"),
    ] {
        assert_decisions(
            &sandbox,
            &[(&format!("{step} && git push"), "deny", expected)],
        );
    }
}

#[test]
fn allows_push_unaffected_by_preceding_steps() {
    let sandbox = create_project_with_env_file();
    for command in [
        "cargo test && git push",
        "cp .env deploy.cfg && git push",
        "git add -A && cargo test && git commit -m x && git push",
        "git commit -am x && cargo test && git push",
        "git pull --rebase && git push",
        "git diff > ../a.patch && git add -A && git commit -m x && git push",
        "git status > a.log && git add -A && git commit -m x && git push",
        "cp .env deploy.cfg && git add src && git commit -m x && git push",
        "cp .env deploy.cfg && git commit -am x && git push",
        "rm -f a.txt && git status | head && git add -A && git commit -m \"$(date)\" && git push",
        "source .venv/bin/activate && git commit -am x && git push",
    ] {
        assert_decisions(&sandbox, &[(command, "none", "Add login")]);
    }
}

#[test]
fn finds_a_secret_in_a_message_that_is_read_from_a_file() {
    let sandbox = create_project_with_env_file();
    for option in ["-F .env", "-m \"$(cat .env)\""] {
        let command = format!("git commit --allow-empty {option} && git push");
        assert_decisions(&sandbox, &[(&command, "ask", "in the command")]);
    }
}

#[test]
fn denies_computed_ref_name_only_if_it_may_select_other_commits() {
    let sandbox = create_project_with_topic_branch();
    assert_decisions(
        &sandbox,
        &[("git push origin $BRANCH", "none", "Add login")],
    );
    sandbox.run_git(["switch", "-q", "main"]);
    let current_branch = "git push origin $(git branch --show-current)";
    assert_decisions(
        &sandbox,
        &[
            ("git push origin $BRANCH", "deny", "computes the name"),
            (current_branch, "none", ""),
            (
                &format!("git switch topic && {current_branch}"),
                "none",
                "Add login",
            ),
        ],
    );
}

#[test]
fn quotes_writing_step_verbatim_in_denial() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let command = "npm test && git add -A && git commit -m b && git push";
    assert_decisions(&sandbox, &[(command, "deny", "`npm test` may write files")]);
}

#[test]
fn omits_commit_count_when_command_creates_commits() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "-u", "origin", "topic"]);
    sandbox.write_file("src/login.rs", "changed\n");
    let commit = "git add -A && git commit -m b && git push";
    let expected = "The push to origin (topic) sends what this command commits.";
    assert_decisions(&sandbox, &[(commit, "none", expected)]);
    let merge = "git fetch && git merge origin/main && git push";
    let expected = "The push to origin (topic) sends whatever the earlier steps leave unpushed.\n\
        The final range is not known, because `git merge` runs first in the same command.\n\
        Worth reviewing";
    assert_decisions(&sandbox, &[(merge, "none", expected)]);
}
