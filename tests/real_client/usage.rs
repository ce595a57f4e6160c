//! Tests that token-collector records exactly the tokens that the API served.

use std::fs;

use serde_json::{Value, json};

use crate::client::{
    ClientBuilder, ModelTurn, SessionRecord, call_agent, call_bash, call_tool, reply_text,
};
use crate::support::{PHASE, Sandbox};

fn create_installed_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    sandbox
}

/// Assigns distinct token counts to each of `turns`, so that a missing or duplicated response
/// changes the totals.
fn assign_distinct_usage<const N: usize>(
    first_number: u64,
    turns: [ModelTurn; N],
) -> impl Iterator<Item = ModelTurn> {
    turns.into_iter().zip(first_number..).map(|(turn, number)| {
        turn.with_usage(json!({
            "input_tokens": 1 << number,
            "output_tokens": 10 + number,
            "cache_creation_input_tokens": 100 + number,
            "cache_read_input_tokens": 1000 + number,
        }))
    })
}

/// Deletes the transcripts and returns the report rows grouped by `group_by`, which then reflect
/// only what the hook recorded.
fn get_recorded_usage(sandbox: &Sandbox, group_by: &str) -> Vec<Value> {
    let transcripts = sandbox.get_config_directory().join("projects");
    if transcripts.exists() {
        fs::remove_dir_all(transcripts).unwrap();
    }
    let report = sandbox
        .run_cli(["usage", "--json", "--by", group_by])
        .parse_json();
    report["rows"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_matches_served_tokens(row: &Value, session: &SessionRecord) {
    for (field, token_count) in session.get_served_tokens() {
        assert_eq!(row[field], token_count, "{field} in {row}");
    }
    assert!(row["cost_usd"].as_f64().unwrap() > 0.0, "{row}");
    assert_eq!(row["unpriced_tokens"], 0, "{row}");
}

#[test]
fn counts_subagent_compaction_and_fork_once_each() {
    let sandbox = create_installed_project();
    let turns = [
        call_agent("MARK"),
        reply_text("one").with_thinking("hm"),
        reply_text("summary"),
        reply_text("two"),
    ];
    let parent = ClientBuilder::new(&sandbox, assign_distinct_usage(1, turns))
        .with_subagent(
            "MARK",
            assign_distinct_usage(5, [call_bash("true"), reply_text("found")]),
        )
        .run_prompts(["go", "/compact", "go on"]);
    let fork = ClientBuilder::new(&sandbox, assign_distinct_usage(7, [reply_text("three")]));
    let fork = fork.fork_session(parent.get_id()).run_prompts(["again"]);

    let rows = get_recorded_usage(&sandbox, "session");
    let keys: Vec<_> = rows.iter().map(|row| &row["key"]).collect();
    assert_eq!(keys, [parent.get_id(), fork.get_id()]);
    assert_matches_served_tokens(&rows[0], &parent);
    assert_matches_served_tokens(&rows[1], &fork);
}

#[test]
fn counts_session_once_per_project_and_phase_after_entering_worktree() {
    let sandbox = create_installed_project();
    let enter_worktree = call_tool("EnterWorktree", json!({"name": "side"}));
    let turns = assign_distinct_usage(
        1,
        [
            reply_text("one"),
            enter_worktree,
            call_bash("pwd"),
            reply_text("two"),
        ],
    );
    let session = ClientBuilder::new(&sandbox, turns)
        .with_permissions("acceptEdits", &["Bash", "EnterWorktree"])
        .run_prompts(["go", "move"]);
    assert!(session.get_tool_results()[1].text.contains("side"));

    for (group_by, key) in [
        ("project", sandbox.root.to_str().unwrap()),
        ("phase", "PHASE_MVP02"),
    ] {
        let rows = get_recorded_usage(&sandbox, group_by);
        assert_eq!((rows.len(), &rows[0]["key"]), (1, &json!(key)));
        assert_matches_served_tokens(&rows[0], &session);
    }
}

#[test]
fn records_nothing_after_uninstall() {
    let sandbox = create_installed_project();
    sandbox.run_cli(["uninstall"]).expect_success();
    ClientBuilder::new(&sandbox, [reply_text("done")]).run_prompts(["go"]);
    assert_eq!(get_recorded_usage(&sandbox, "session"), [] as [Value; 0]);
}
