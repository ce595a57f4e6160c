//! Tests review-gate and `review`. Push commands are only evaluated as strings; only the setup code
//! pushes, to a local directory.

mod branch_gains;
mod indirect_pushes;
mod locked_history;
mod unknown_content;
mod upstream;

use std::fs;

use crate::support::{self, PHASE, ProcessOutput, Sandbox};

/// Creates a project whose `main` is pushed to `origin`, with one more commit on the branch
/// `topic`.
fn create_project_with_topic_branch() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/billing/tax.rs", "fn tax() {}\n");
    sandbox.commit_all("Start");
    sandbox.run_git(["init", "-q", "--bare", "../origin.git"]);
    sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
    sandbox.run_git(["push", "-q", "-u", "origin", "main"]);
    sandbox.run_git(["switch", "-q", "-c", "topic"]);
    sandbox.write_file("src/login.rs", "fn login() {}\nfn logout() {}\n");
    sandbox.commit_all("Add login");
    sandbox
}

fn run_review_gate(sandbox: &Sandbox, command: &str) -> ProcessOutput {
    sandbox.run_hook("review-gate", &sandbox.build_bash_payload(command))
}

fn create_token() -> String {
    format!("ghp_{}", "aB3".repeat(12))
}

/// Asserts each `(command, decision, expected)` case. `expected` is a substring of the hook's
/// messages, or empty if there must be none.
#[track_caller]
fn assert_decisions(sandbox: &Sandbox, cases: &[(&str, &str, &str)]) {
    for (command, decision, expected) in cases {
        let run = run_review_gate(sandbox, command);
        let messages = format!(
            "{}{}{}",
            run.get_reason(),
            run.get_model_context(),
            run.get_user_message()
        );
        assert_eq!(run.get_decision(), *decision, "{command}: {messages}");
        assert!(messages.contains(expected), "{command}: {messages}");
        assert_eq!(
            messages.is_empty(),
            expected.is_empty(),
            "{command}: {messages}"
        );
        assert!(!messages.contains(&create_token()), "{command}: {messages}");
    }
}

#[test]
fn recognizes_push_in_any_syntax() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["config", "alias.up", "push -u"]);
    sandbox.run_git(["config", "alias.ship", "!git status && git up origin"]);
    let pushes = [
        "git push",
        "git -C src -c a.b=c push -o ci.skip origin HEAD",
        "/usr/bin/git push --force-with-lease",
        "cd src && A=1 timeout 60 git push 2>&1 | tail -1",
        "sh -c 'git push'",
        "g'it' pu\"sh\"",
        "git up origin topic",
        "git ship",
        "git -c alias.x=push x",
        "git push -u origin \"$(git branch --show-current)\"",
        "gh pr create --title 'Add login' --fill",
        "gh -R a/b pr new",
    ];
    assert_decisions(
        &sandbox,
        &pushes.map(|command| (command, "none", "Add login")),
    );
    let others = [
        "git status",
        "git stash push",
        "echo git push",
        "git commit -m 'git push'",
        "git push --help",
        "gh pr list",
        "git -C ../origin.git push",
    ];
    assert_decisions(&sandbox, &others.map(|command| (command, "none", "")));
}

#[test]
fn computes_pushed_commit_range() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["tag", "-a", "-m", "One", "v1"]);
    sandbox.run_git(["switch", "-q", "-c", "other", "main"]);
    sandbox.commit_all("Something else");
    sandbox.run_git(["switch", "-q", "topic"]);
    assert_decisions(
        &sandbox,
        &[
            (
                "git push",
                "none",
                "The push to origin (topic) sends 1 commit.",
            ),
            ("git push", "none", "1 file changed, +2 -0: src/login.rs"),
            ("git push origin main", "none", ""),
            (
                "git push origin +other:main",
                "none",
                "(other -> main) sends 1 commit",
            ),
            ("git push --all", "none", "sends 2 commits"),
            (
                "git push origin 'refs/heads/o*:refs/heads/x*'",
                "none",
                "(other -> xther) sends 1 commit",
            ),
            ("git push --tags", "none", "(refs/tags/v1) sends 1 commit"),
            ("git push origin tag v1", "none", "Add login"),
            (
                "git push ../origin.git",
                "none",
                "to origin (topic) sends 1 commit",
            ),
            ("git push ../new.git", "none", "sends 2 commits"),
            (
                "git push origin --delete topic",
                "none",
                "sends 0 commits.\nIt deletes there: topic",
            ),
            ("git push origin :topic", "none", "It deletes there: topic"),
            ("git -c push.default=matching push", "none", ""),
            ("git switch other && git push", "none", "Something else"),
            (
                "git switch main && git merge other && git push",
                "none",
                "Something else",
            ),
            ("git tag v2 && git push origin v2", "none", "Add login"),
        ],
    );
    sandbox.run_git(["push", "-q", "origin", "topic"]);
    assert_decisions(
        &sandbox,
        &[
            ("git push", "none", ""),
            ("git push origin topic:main", "none", "Add login"),
            ("gh pr create", "none", "(topic -> main) holds 1 commit"),
            (
                "gh pr create --base topic --head me:other",
                "none",
                "Something else",
            ),
        ],
    );
}

#[test]
fn asks_about_secret_added_then_removed() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(".gitattributes", "*.env -diff\n");
    sandbox.write_file("my é.env", format!("++ a\nb\n{}\n", create_token()));
    let secret_commit = sandbox.commit_all("Add settings");
    fs::remove_file(sandbox.resolve_path("my é.env")).unwrap();
    sandbox.commit_all(&format!("Drop {}", create_token()));
    let finding = format!("github-token in my é.env, line 3 ({secret_commit:.10})");
    assert_decisions(
        &sandbox,
        &[
            ("git push", "ask", &finding),
            ("gh pr create", "ask", "github-token in the commit message"),
            ("git push --dry-run", "none", &finding),
        ],
    );
    let output = sandbox.run_cli(["review", "show"]);
    assert_eq!(output.exit_code, Some(1));
    assert!(output.stdout.contains(&finding), "{output:?}");

    sandbox.write_file(".vibe-hooks/config.toml", "hooks.review_gate = false");
    assert_decisions(&sandbox, &[("git push", "none", "")]);
}

#[test]
fn asks_about_locked_files_and_transcripts() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["mv", "src/billing/tax.rs", "src/tax.rs"]);
    let transcript = "transcripts/resumed/f4495595-1a8b-4934-98f7-ac36a1157aca.jsonl";
    sandbox.write_file(
        "notes.txt",
        fs::read(support::get_data_path(transcript)).unwrap(),
    );
    sandbox.write_file("sessions/2026-01-02_f4495595.md", "# A session\n");
    sandbox.commit_all("Move tax");
    assert_decisions(
        &sandbox,
        &[
            (
                "git push",
                "ask",
                "Locked files are changed:\n- src/billing/tax.rs",
            ),
            (
                "git push",
                "ask",
                "published:\n- notes.txt\n- sessions/2026-01-02_f4495595.md",
            ),
        ],
    );
}

#[test]
fn checks_only_changes_introduced_by_merge_commit() {
    let sandbox = create_project_with_topic_branch();
    sandbox.run_git(["switch", "-q", "main"]);
    sandbox.write_file("src/billing/tax.rs", create_token());
    sandbox.commit_all("Already public");
    sandbox.run_git(["push", "-q"]);
    sandbox.run_git(["switch", "-q", "topic"]);
    sandbox.run_git(["merge", "-q", "main", "-m", "Merge main"]);
    assert_decisions(&sandbox, &[("git push", "none", "sends 2 commits")]);
    sandbox.write_file("src/login.rs", create_token());
    sandbox.run_git(["commit", "-qa", "--amend", "--no-edit"]);
    assert_decisions(
        &sandbox,
        &[("git push", "ask", "github-token in src/login.rs, line 1")],
    );
}

#[test]
fn includes_pending_commit_without_modifying_index() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("src/new.txt", create_token());
    sandbox.write_file("src/billing/tax.rs", "changed");
    sandbox.write_file("src/login.rs", sandbox.read_file("src/login.rs"));
    let index = fs::read(sandbox.resolve_path(".git/index")).unwrap();
    assert_decisions(
        &sandbox,
        &[
            ("git push", "none", "Add login"),
            (
                "git commit -m 'a b' && git push",
                "none",
                "`git commit` runs first",
            ),
            ("git commit -am x && git push", "ask", "src/billing/tax.rs"),
            (
                "git add -A && git commit -m x && git push",
                "ask",
                "src/new.txt, line 1 (not committed",
            ),
            (
                "cd src; git add new.txt; git commit -m x; git push",
                "ask",
                "src/new.txt",
            ),
            (
                "git add src/login.rs && git commit -m x && git push",
                "none",
                "1 file changed",
            ),
            ("git push && git commit -am x", "none", "Add login"),
            ("git commit -uall -m x && git push", "none", "Add login"),
        ],
    );
    assert_eq!(fs::read(sandbox.resolve_path(".git/index")).unwrap(), index);
}

#[test]
fn tracks_refs_updated_by_same_command() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file("src/key.txt", create_token());
    sandbox.commit_all("Add a key");
    sandbox.run_git(["switch", "-q", "main"]);
    let leaks = [
        "git checkout - && git push",
        "git merge - && git push",
        "git switch topic && git switch main && git merge - && git push",
        "git tag -am Release v1 topic && git push --tags",
        "git tag v1 topic && git push origin v1",
        "git branch x topic && git push origin x",
        "git branch -M topic x && git push origin x",
        "git checkout -b x topic && git push -u origin x",
        "git checkout -b topic || git checkout topic; git push -u origin topic",
        "git checkout -b \"x-$(date +%F)\" topic && git push -u origin HEAD",
        "git switch topic && git tag v1 HEAD~0 && git push origin v1",
        "git fetch . topic:main; git push origin main",
        "git update-ref refs/heads/main topic && git push",
        "git pull . topic && git push",
        "git switch - && gh repo create x --public --source=. --push",
    ];
    assert_decisions(
        &sandbox,
        &leaks.map(|command| (command, "ask", "src/key.txt")),
    );
    let harmless = [
        "git switch topic && git switch - && git push",
        "git branch x topic && git push",
        "git branch main topic; git push",
        "git branch --contains topic && git tag -l v1 topic && git push --tags",
        "git switch - && gh repo create x --source=.",
    ];
    assert_decisions(&sandbox, &harmless.map(|command| (command, "none", "")));
    sandbox.run_git(["switch", "-q", "topic"]);
    let switch_back_command =
        "B=$(git branch --show-current); git switch main && git switch $B && git push";
    assert_decisions(&sandbox, &[(switch_back_command, "ask", "src/key.txt")]);
}

#[test]
fn checks_initial_commit() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("a.txt", create_token());
    assert_decisions(
        &sandbox,
        &[
            ("git add . && git commit -m x && git push", "ask", "a.txt"),
            (
                "git add . && git commit -m x && git tag v1 && git push --tags",
                "ask",
                "a.txt",
            ),
        ],
    );
}

#[test]
fn require_mode_denies_push_until_exact_commit_is_reviewed() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        "review = 'require'",
    );
    assert_decisions(
        &sandbox,
        &[
            ("git push", "deny", "vibe-hooks review done"),
            ("gh pr create", "deny", "Add login"),
            ("git push -n", "none", "Add login"),
            ("git push origin main", "none", ""),
        ],
    );
    let review = sandbox.run_cli([
        "review",
        "done",
        "--finding",
        "No test for logout",
        "--json",
    ]);
    let task = review.parse_json()["tasks"][0].as_str().unwrap().to_owned();
    let task = sandbox.read_file(format!(".vibe-hooks/tasks/{task}.md"));
    assert!(
        task.contains("No test for logout") && task.contains("status: review"),
        "{task}"
    );
    assert_decisions(
        &sandbox,
        &[
            ("git push", "none", "Add login"),
            (
                "git commit -m x && git push",
                "deny",
                "a command of its own",
            ),
        ],
    );
    sandbox.run_git(["commit", "-q", "--amend", "-m", "Reworded"]);
    assert_decisions(&sandbox, &[("git push", "deny", "Reworded")]);
    assert!(
        sandbox
            .run_cli(["review", "done", "nope"])
            .expect_failure()
            .contains("names no commit")
    );
}

#[test]
fn reads_version_1_review_state() {
    let sandbox = create_project_with_topic_branch();
    let stored = fs::read_to_string(support::get_data_path("formats/reviews-v1.json")).unwrap();
    let stored = stored.replace(&"0".repeat(40), &sandbox.run_git(["rev-parse", "HEAD"]));
    sandbox.write_file(".git/vibe-hooks/state/reviews.json", stored);
    assert!(
        sandbox
            .run_cli(["review", "show"])
            .expect_success()
            .contains("A review is recorded.")
    );
}

#[test]
fn asks_when_push_cannot_be_checked() {
    let sandbox = create_project_with_topic_branch();
    sandbox.write_file(".vibe-hooks/config.toml", "redact.patterns = ['(']");
    assert_decisions(&sandbox, &[("git push", "ask", "could not be checked")]);

    sandbox.write_file("key.txt", create_token());
    sandbox.commit_all("Add a key");
    for file in [
        ".vibe-hooks/config.toml",
        "../home/.claude/vibe-hooks/config.toml",
    ] {
        for invalid_config in ["review = 'required'", "<<<<<<< HEAD"] {
            sandbox.write_file(file, invalid_config);
            assert_decisions(
                &sandbox,
                &["config.toml", "token in key.txt"].map(|expected| ("git push", "ask", expected)),
            );
        }
        sandbox.write_file(file, "");
    }

    let payload = sandbox.build_bash_payload("/usr/bin/git push").to_string();
    let run = ProcessOutput::run_with_stdin(
        sandbox.build_product_command("review-gate").env("PATH", ""),
        payload,
    );
    assert_eq!(run.get_decision(), "ask");
    assert!(run.get_reason().contains("is it on PATH?"), "{run:?}");
}

#[test]
fn detects_secret_in_utf16_file() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let sandbox = create_project_with_topic_branch();
        for text in [
            "\u{feff}메모\r\n".to_owned(),
            format!("\u{feff}메모\r\n{}\r\n", create_token()),
        ] {
            sandbox.write_file(
                "wide.txt",
                Vec::from_iter(text.encode_utf16().flat_map(to_bytes)),
            );
            sandbox.commit_all("Write");
        }
        assert_decisions(&sandbox, &[("git push", "ask", "wide.txt, line 2")]);
    }
}

#[test]
fn truncates_response_for_large_push() {
    let sandbox = create_project_with_topic_branch();
    for number in 0..300 {
        sandbox.write_file(
            format!("src/billing/{}{number}", "n".repeat(150)),
            create_token(),
        );
    }
    sandbox.commit_all(&"long ".repeat(1000));
    let context = run_review_gate(&sandbox, "git push").get_model_context();
    assert!(
        context.len() < 8000 && context.contains("and 292 more"),
        "{context}"
    );
}
