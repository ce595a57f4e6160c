//! Tests that an agent's output is excluded from task files and board snapshots.

use super::*;

const FAILING_AGENT: &str = "echo PRIVATE-OUTPUT; echo PRIVATE-OUTPUT >&2; touch a.txt; exit 1";

fn export_board(fixture: &WorkerFixture, options: &[&str]) -> String {
    let args = ["board", "export", "--json"].iter().chain(options);
    fixture.run_cli(args).expect_success().to_owned()
}

#[test]
fn omits_agent_output_from_task_file() {
    let fixture = WorkerFixture::new(FAILING_AGENT);
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_failure();
    let run = fixture.get_run_status(&id);
    let expected = format!(
        "Run by the agent `script`, in 2 attempts.\n\n\
         In review because its last attempt failed.\n\n\
         The work is on `{}`.\n\n\
         `vibe-hooks work status {id}` has the details.",
        expect_str(&run["branch"])
    );
    assert_eq!(fixture.show_task(&id)["report"], expected);
    assert!(expect_str(&run["log"]).contains("PRIVATE-OUTPUT"));
}

#[test]
fn includes_agent_output_in_snapshot_only_with_transcripts() {
    for script in [FAILING_AGENT, "touch a.txt; echo PRIVATE-OUTPUT"] {
        let fixture = WorkerFixture::new(script);
        fixture.add_task("docs");
        fixture.run_cli(["work", "--once"]);
        assert!(!export_board(&fixture, &[]).contains("PRIVATE-OUTPUT"));
        assert!(export_board(&fixture, &["--transcripts"]).contains("PRIVATE-OUTPUT"));
    }
}

#[test]
fn snapshot_omits_agent_output_of_first_release_report() {
    let fixture = WorkerFixture::new("");
    let file = "---\ntitle: Old\nstatus: review\n---\n\n## Report\n\n\
        By the agent `claude`, in 2 attempts.\n\n\
        In review because the agent failed: PRIVATE-REASON.\n\n\
        The work is on `vibe/old-1`.\n\n    PRIVATE-LOG\n\n> PRIVATE-MESSAGE\n>\n> PRIVATE-END\n\n\
        Added by hand.\n";
    fixture.write_file(".vibe-hooks/tasks/old.md", file.replace('\n', "\r\n"));
    let snapshot = export_board(&fixture, &[]);
    assert!(!snapshot.contains("PRIVATE-"), "{snapshot}");
    assert!(snapshot.contains("vibe/old-1") && snapshot.contains("Added by hand."));
    assert!(expect_str(&fixture.show_task("old")["report"]).contains("PRIVATE-LOG"));
}

#[test]
fn snapshot_keeps_quotes_in_other_reports() {
    let fixture = WorkerFixture::new("");
    let id = fixture.add_task("docs");
    fixture
        .run_cli(["task", "done", &id, "--report", "Ran:\n\n    make\n\n> ok"])
        .expect_success();
    assert!(export_board(&fixture, &[]).contains(r"Ran:\n\n    make\n\n> ok"));
}

#[test]
fn redacts_reason_of_rejection() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    let id = fixture.add_task("backend");
    fixture.run_cli(["work", "--once"]).expect_success();
    let reason = concat!("use ghp_", "aB3dE6gH9jK2mN5pQ8", "sT1vW4yZ7bC0eF3hJ6");
    fixture
        .run_cli(["work", "reject", &id, "--reason", reason])
        .expect_success();
    assert_eq!(
        fixture.get_run_status(&id)["reason"],
        "the user rejected it: use [REDACTED:github-token]"
    );
}
