//! Tests pushes other than a direct `git push`, and secrets outside text files.

use super::{assert_decisions, create_project_with_topic_branch, create_token, run_review_gate};
use crate::support::Sandbox;

const FINDING: &str = "github-token in lib/key.txt";

fn create_project_with_secret() -> Sandbox {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("lib/key.txt", create_token());
    sandbox.commit_all("Add a key");
    sandbox
}

fn write_scripts(sandbox: &Sandbox) {
    sandbox.write_file(
        "scripts/ship.sh",
        "#!/usr/bin/env bash\nset -eu\ncd \"$(dirname \"$0\")/..\"\n\
         case \"$1\" in\n  test) cargo test ;;\n  push) git push origin HEAD ;;\nesac\n",
    );
    sandbox.write_file(
        "scripts/ship.py",
        "import subprocess\nsubprocess.run([\"git\", \"push\"], check=True)\n",
    );
    sandbox.write_file(
        "Makefile",
        "GIT ?= git\n.PHONY: test\ntest:\n\tcargo test\nrelease: test upload\n\
         upload:\n\t@$(GIT) push \\\n\t  origin HEAD\nnested:\n\t$(MAKE) upload\n",
    );
    sandbox.write_file("justfile", "test:\n  cargo test\nship: test\n  git push\n");
    sandbox.write_file(
        "package.json",
        r#"{"scripts": {"test": "jest", "ship": "git push", "postdeploy": "npm run ship"}}"#,
    );
}

#[test]
fn detects_push_in_script() {
    let sandbox = create_project_with_secret();
    write_scripts(&sandbox);
    let commands = [
        "./scripts/ship.sh push",
        "cd src && bash ../scripts/ship.sh push",
        "python3 scripts/ship.py",
        "make -j 4 release",
        "cd src && make -C .. nested",
        "just ship",
        "npm run ship",
        "cd src && yarn deploy",
    ];
    assert_decisions(&sandbox, &commands.map(|command| (command, "ask", FINDING)));
}

#[test]
fn ignores_script_whose_selected_target_does_not_push() {
    let sandbox = create_project_with_secret();
    write_scripts(&sandbox);
    let commands = [
        "./scripts/ship.sh test",
        "cat scripts/ship.sh",
        "make",
        "make -n release",
        "just test",
        "npm test",
    ];
    assert_decisions(&sandbox, &commands.map(|command| (command, "none", "")));
}

#[test]
fn asks_when_script_generates_pushed_content() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(
        "release.sh",
        "npm run build\ngit commit -am Release\ngit push\n",
    );
    let run = run_review_gate(&sandbox, "sh release.sh");
    assert_eq!(run.get_decision(), "ask");
    assert_eq!(
        run.get_reason(),
        "`release.sh` contains a push whose content cannot be checked for secrets beforehand: \
         `npm` may write files that are then committed."
    );
}

#[test]
fn detects_push_in_partially_analyzed_command() {
    let sandbox = create_project_with_secret();
    let large_heredoc = format!("cat > ../a.txt <<'END'\n{}END\n", "it's (\n".repeat(50_000));
    for prefix in [
        &large_heredoc,
        "for a in {1..200}; do for b in {1..200}; do :; done; done; ",
        "for name (a b) echo $name; ",
    ] {
        let run = run_review_gate(&sandbox, &format!("{prefix}git push"));
        assert_eq!(run.get_decision(), "ask", "{prefix:.40}");
        assert!(run.get_reason().contains(FINDING), "{prefix:.40}");
    }
}

#[test]
fn checks_only_prefix_directory_of_subtree_push() {
    let sandbox = create_project_with_secret();
    assert_decisions(
        &sandbox,
        &[
            ("git subtree push --prefix=lib origin lib", "ask", FINDING),
            ("git subtree push -P src/ origin src", "none", "Add login"),
        ],
    );
}

#[test]
fn skips_commits_sent_by_previous_subtree_push() {
    let sandbox = create_project_with_secret();
    let split = sandbox.run_git(["commit-tree", "-m", "Add a key", "HEAD:lib"]);
    sandbox.run_git(["update-ref", "refs/remotes/origin/lib", &split]);
    sandbox.write_file("lib/readme.md", "Usage\n");
    sandbox.commit_all("Document the library");
    let command = "git subtree push --prefix lib origin lib";
    assert_decisions(&sandbox, &[(command, "none", "sends 1 commit.")]);
}

#[test]
fn finds_a_secret_in_a_tag_message() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["push", "-q", "origin", "topic"]);
    sandbox.run_git([
        "tag",
        "-a",
        "v1",
        "-m",
        &format!("Release\n\n{}", create_token()),
    ]);
    let finding = "github-token in the message of tag v1, line 3";
    let new_tag = format!("git tag -a v2 -m {} && git push origin v2", create_token());
    assert_decisions(
        &sandbox,
        &[
            ("git push origin v1", "ask", finding),
            ("git push --tags", "ask", finding),
            ("git push --follow-tags", "ask", finding),
            (&new_tag, "ask", "github-token in the command"),
            ("git push", "none", ""),
        ],
    );
}

#[test]
fn finds_a_token_in_a_binary_file() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("app.db", b"\0\0\0\x01password=xK9mQ2vLp8Zr\0\0\0\xff");
    sandbox.commit_all("Add a database");
    assert_decisions(&sandbox, &[("git push", "none", "Add a database")]);
    sandbox.write_file(
        "app.db",
        [b"\0\0\0\xfe", create_token().as_bytes(), b"\0\0\0"].concat(),
    );
    sandbox.commit_all("Update the database");
    assert_decisions(&sandbox, &[("git push", "ask", "github-token in app.db")]);
}

#[test]
fn checks_the_submodules_of_a_recursive_push() {
    let sandbox = create_project_with_topic_branch();
    sandbox.add_submodule("vendor");
    sandbox.write_file("vendor/lib/key.txt", create_token());
    sandbox.run_git(["-C", "vendor", "add", "-A"]);
    sandbox.run_git(["-C", "vendor", "commit", "-qm", "Add a key"]);
    sandbox.commit_all("Update the submodule");
    assert_decisions(
        &sandbox,
        &[
            ("git push --recurse-submodules=on-demand", "ask", FINDING),
            ("git -c submodule.recurse=true push", "ask", FINDING),
            ("git push", "none", "Update the submodule"),
        ],
    );
}
