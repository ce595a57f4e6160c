//! Tests `new`, `init --full`, `intake`, and the briefing's warning about a stale `INTENT.md`.

mod creating;
mod intake;
#[cfg(unix)]
mod launching;
mod replicate;

use crate::setup::install::BuildFixture;
use crate::support::{ProcessOutput, Sandbox};

/// Runs `install`, then creates a project with `new` in the sandbox's project directory.
pub fn create_scaffolded_project() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    BuildFixture::create_in_cargo_bin(&sandbox)
        .run_cli("install")
        .expect_success();
    sandbox
        .run_cli(["new", ".", "--no-launch"])
        .expect_success();
    sandbox
}

fn get_briefing(sandbox: &Sandbox) -> String {
    let payload = sandbox.build_payload("SessionStart", serde_json::json!({"source": "startup"}));
    sandbox
        .run_hook("session-start", &payload)
        .get_model_context()
}

#[test]
fn reports_intent_as_stale_after_ten_commits() {
    let sandbox = create_scaffolded_project();
    for number in 0..10 {
        if number % 9 == 0 {
            assert!(!get_briefing(&sandbox).contains("stale"), "{number}");
        }
        sandbox.write_file("work.txt", number.to_string());
        sandbox.commit_all("Work");
    }
    assert!(
        get_briefing(&sandbox).contains("INTENT.md is stale: it was last changed 10 commits ago")
    );
    sandbox.write_file("INTENT.md", "A bakery's order book.");
    assert!(!get_briefing(&sandbox).contains("stale"));
    sandbox.commit_all("Say what it is for");
    assert!(!get_briefing(&sandbox).contains("stale"));
}

#[test]
fn reports_old_intent_as_stale_only_after_new_commit() {
    let sandbox = create_scaffolded_project();
    let mut amend = sandbox.build_command("git");
    amend.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    ProcessOutput::run_command(amend.args(["commit", "--amend", "--no-edit"])).expect_success();
    assert!(!get_briefing(&sandbox).contains("stale"));
    sandbox.write_file("work.txt", "x");
    sandbox.commit_all("Work");
    assert!(get_briefing(&sandbox).contains("it was last changed 1 commit and"));
}

#[test]
fn ignores_commits_outside_project_directory_for_staleness() {
    let mut sandbox = Sandbox::create_project("");
    sandbox.write_file("shop/CURRENT_PHASE.md", "## Now: P1\n");
    sandbox.write_file("shop/INTENT.md", "An order book.");
    sandbox.commit_all("Start");
    sandbox.root.push("shop");
    assert!(!get_briefing(&sandbox).contains("stale"));
    for (file, is_stale) in [("../other.txt", false), ("own.txt", true)] {
        for number in 0..10 {
            sandbox.write_file(file, number.to_string());
            sandbox.commit_all("Work");
        }
        assert_eq!(get_briefing(&sandbox).contains("stale"), is_stale, "{file}");
    }
}
