//! Tests that each response is counted once, with its final token counts.

use std::collections::BTreeMap;

use vibe_hooks::claude::{ConfigDirectory, SessionId};
use vibe_hooks::project::Project;

use super::*;
use crate::support::PHASE;
use crate::support::transcripts::TranscriptGenerator;

/// A session id, the tokens that the API served, and the cost that the client reported.
type ExpectedUsage = (&'static str, TokenTotals, f64);

const SAMPLES: [(&str, &[ExpectedUsage]); 5] = [
    (
        "multi-turn",
        &[(
            "a79c642d-bc38-4059-ab7a-3eeea9c7bac4",
            [144, 724, 5200, 22020],
            0.0772836,
        )],
    ),
    (
        "subagent",
        &[(
            "f36cc355-3fb5-4fe8-9e06-f67ce300f705",
            [632, 353, 4100, 5200],
            0.0162538,
        )],
    ),
    (
        "resumed",
        &[(
            "f4495595-1a8b-4934-98f7-ac36a1157aca",
            [115, 121, 2840, 7900],
            0.01866,
        )],
    ),
    (
        "forked",
        &[
            (
                "5b2cad9c-236c-4242-8c98-31ccdb6455b8",
                [105, 80, 2600, 2500],
                0.01552,
            ),
            (
                "ff0b4f84-a329-408d-843d-f42a6bd89635",
                [9, 45, 300, 2600],
                0.002956,
            ),
        ],
    ),
    (
        "compacted-forked",
        &[
            (
                "69e596fb-9b34-43a4-a1d4-845241765e2d",
                [7150, 736, 3000, 4100],
                0.05914,
            ),
            (
                "54d62255-4cb3-45a0-a4e2-885edfe79519",
                [40, 16, 60, 900],
                0.00096,
            ),
        ],
    ),
];

#[test]
fn matches_served_tokens_regardless_of_file_order() {
    for (name, sessions) in SAMPLES {
        let in_order: Vec<_> = sessions.iter().map(|session| session.0).collect();
        let reversed = in_order.iter().rev().copied().collect();
        for collection_order in [Vec::new(), in_order, reversed] {
            let sandbox = Sandbox::create_empty();
            add_sample(&sandbox, name);
            for session in &collection_order {
                assert_eq!(run_stop_hook(&sandbox, session).stdout, "");
            }
            if !collection_order.is_empty() {
                delete_transcripts(&sandbox);
            }
            let rows = get_report_rows(&sandbox, "--by session");
            let actual = rows.iter().map(|(key, row)| {
                assert_eq!(row["cost_source"], "table");
                (
                    key.as_str(),
                    parse_token_counts(row),
                    row["cost_usd"].as_f64().unwrap(),
                )
            });
            assert_eq!(actual.collect::<Vec<_>>(), sessions, "{name}");
        }
    }
}

#[test]
fn counts_subagent_and_compaction_under_their_own_models() {
    let sandbox = Sandbox::create_empty();
    add_sample(&sandbox, "subagent");
    add_sample(&sandbox, "compacted-forked");
    assert_eq!(
        format_output_tokens(&sandbox, "--by model"),
        "claude-opus-5-6=927 claude-haiku-5-5=178"
    );
}

#[test]
fn matches_expected_totals_of_generated_transcripts() {
    for seed in 1..=3 {
        let sandbox = Sandbox::create_empty();
        let mut generator = TranscriptGenerator::new(seed);
        generator.write_corpus(&sandbox.get_config_directory(), 3_000_000, 8);
        let expected_totals = generator.expected_usage;
        for (grouping, expected) in [
            ("day", expected_totals.by_day),
            ("model", expected_totals.by_model),
            ("session", expected_totals.by_session),
        ] {
            let rows = get_report_rows(&sandbox, &format!("--by {grouping}")).into_iter();
            let actual: BTreeMap<_, _> = rows
                .map(|(key, row)| (key, parse_token_counts(&row)))
                .collect();
            assert_eq!(actual, expected, "seed {seed}, by {grouping}");
        }
    }
}

#[test]
fn counts_final_value_of_response_that_grows_between_collections() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(
        &sandbox,
        SESSION_ID,
        [build_output_response("m", 3), build_output_response("m", 5)],
    );
    run_stop_hook(&sandbox, SESSION_ID);
    append_lines(
        &sandbox,
        SESSION_ID,
        [with_field(build_output_response("m", 90), "requestId", "r")],
    );
    run_stop_hook(&sandbox, SESSION_ID);
    assert_eq!(get_totals(&sandbox), [0, 90, 0, 0]);
}

#[test]
fn counts_partial_line_once_complete() {
    let sandbox = Sandbox::create_project(PHASE);
    let line = format!("{}\n", build_output_response("late", 20));
    append_lines(&sandbox, SESSION_ID, [build_output_response("first", 1)]);
    for (part, expected) in [(&line[..120], 1), (&line[120..], 21)] {
        append_text(&sandbox.get_transcript_path(SESSION_ID), part);
        assert_eq!(run_stop_hook(&sandbox, SESSION_ID).stdout, "");
        assert_eq!(get_totals(&sandbox)[1], expected);
    }
}

#[test]
fn deduplicates_responses_repeated_by_side_question_or_legacy_resume() {
    let sandbox = Sandbox::create_empty();
    let first = with_field(build_output_response("m", 7), "sessionId", "parent");
    let first = with_field(first, "timestamp", "2020-01-01T00:00:00Z");
    append_lines(
        &sandbox,
        "child",
        [first.clone(), build_output_response("n", 20)],
    );
    append_lines(&sandbox, "parent", [first.clone()]);
    let side_question_lines = [
        with_field(first, "requestId", "other"),
        build_output_response("aside", 100),
    ];
    append_lines(
        &sandbox,
        "parent/subagents/agent-aside",
        side_question_lines,
    );
    append_lines(
        &sandbox,
        "agent-old",
        [with_field(
            build_output_response("o", 1000),
            "sessionId",
            "parent",
        )],
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by session"),
        "parent=1107 child=20"
    );
}

#[test]
fn counts_session_once_after_two_pulls_and_restore() {
    let sandbox = Sandbox::create_project(PHASE);
    let project = Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap();
    let session = SessionId::new(SESSION_ID).unwrap();
    let line = build_output_response("m", 7);
    let ingest_transcript = || {
        let text = format!("{line}\n");
        vibe_hooks::sessions::usage::record_saved_file(
            &project,
            &session,
            "s.jsonl".as_ref(),
            text.as_bytes(),
        )
        .unwrap();
        sandbox.snapshot_files()
    };
    assert_eq!(ingest_transcript(), ingest_transcript());
    assert_eq!(
        format_output_tokens(&sandbox, "--by project"),
        format!("{}=7", sandbox.root.display())
    );
    append_lines(&sandbox, SESSION_ID, [line.clone()]);
    assert_eq!(get_totals(&sandbox)[1], 7);
    assert_eq!(
        sandbox
            .run_cli(["usage", "push", "--dry-run"])
            .expect_success(),
        ""
    );
}

#[test]
fn records_killed_sibling_session_at_session_end() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(&sandbox, "killed", [build_output_response("m", 7)]);
    let end = sandbox.build_payload("SessionEnd", json!({"reason": "other"}));
    assert_eq!(
        sandbox.run_hook("token-collector", &end).expect_success(),
        ""
    );
    delete_transcripts(&sandbox);
    assert_eq!(format_output_tokens(&sandbox, "--by session"), "killed=7");
}

#[test]
fn records_nothing_when_paused_or_disabled() {
    for (hook_state, expected) in [("on", 7), ("paused", 0), ("off", 0)] {
        let sandbox = Sandbox::create_project(PHASE);
        match hook_state {
            "paused" => sandbox.write_file(".git/vibe-hooks/state/paused", ""),
            "off" => sandbox.write_file(".vibe-hooks/config.toml", "hooks.token_collector = false"),
            _ => {}
        }
        append_lines(&sandbox, SESSION_ID, [build_output_response("m", 7)]);
        run_stop_hook(&sandbox, SESSION_ID);
        delete_transcripts(&sandbox);
        assert_eq!(get_totals(&sandbox)[1], expected, "{hook_state}");
    }
}

#[test]
fn is_silent_outside_project_and_writes_only_to_config_directory() {
    let sandbox = Sandbox::create_empty();
    set_user_config(&sandbox, "budget.session_tokens = 1");
    append_lines(&sandbox, SESSION_ID, [build_output_response("m", 7)]);
    let before = sandbox.snapshot_files();
    let run = run_stop_hook(&sandbox, SESSION_ID);
    assert_eq!((&*run.stdout, &*run.stderr), ("", ""));
    let mut after = sandbox.snapshot_files();
    after.retain(|(path, _)| !path.starts_with(get_usage_directory(&sandbox)));
    assert_eq!(after, before);
    delete_transcripts(&sandbox);
    assert_eq!(
        format_output_tokens(&sandbox, "--by project"),
        "/home/dev/shop=7"
    );
}

#[test]
fn writes_nothing_on_replay() {
    let sandbox = Sandbox::create_project(PHASE);
    append_lines(&sandbox, SESSION_ID, [build_output_response("m", 7)]);
    sandbox.write_file(
        "stop.json",
        sandbox.build_payload("Stop", json!({})).to_string(),
    );
    assert!(
        sandbox
            .run_cli(["replay", "stop.json"])
            .expect_success()
            .contains("to the ledger")
    );
    assert!(!get_usage_directory(&sandbox).exists());
}

#[test]
fn counts_subagent_response_in_progress_lines_once() {
    let sandbox = Sandbox::create_empty();
    let build_progress = |line: Value| {
        let data = json!({"type": "agent_progress", "agentId": "a1", "message": line});
        json!({"type": "progress", "sessionId": SESSION_ID, "data": data})
    };
    let also_in_file = build_output_response("both", 300);
    let lines = [
        build_output_response("only", 2),
        build_output_response("only", 20),
        also_in_file.clone(),
    ];
    append_lines(&sandbox, SESSION_ID, lines.map(build_progress));
    append_lines(
        &sandbox,
        &format!("{SESSION_ID}/subagents/agent-a1"),
        [also_in_file],
    );
    assert_eq!(
        format_output_tokens(&sandbox, "--by session"),
        format!("{SESSION_ID}=320")
    );
}

#[test]
fn attributes_superseded_transcripts_to_their_session() {
    let sandbox = Sandbox::create_empty();
    let shared = build_output_response("shared", 1);
    append_lines(&sandbox, "s", [shared.clone()]);
    append_lines(
        &sandbox,
        "s.orphaned-1767-ab",
        [shared, build_output_response("orphaned", 20)],
    );
    let superseded = sandbox
        .get_transcript_path("s")
        .with_extension("jsonl.superseded-1767");
    sandbox.write_file(
        superseded,
        format!("{}\n", build_output_response("superseded", 300)),
    );
    assert_eq!(format_output_tokens(&sandbox, "--by session"), "s=321");
}

#[test]
fn counts_two_records_on_one_line() {
    let sandbox = Sandbox::create_empty();
    let line = format!(
        "{}{}\n",
        build_output_response("a", 1),
        build_output_response("b", 20)
    );
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), line);
    let run = sandbox.run_cli(["usage", "--json"]);
    assert_eq!(run.parse_json()["totals"]["output_tokens"], 21);
    assert_eq!(run.stderr, "");
}

#[test]
fn records_interrupted_or_failed_turn() {
    for event in ["Interrupt", "StopFailure"] {
        let sandbox = Sandbox::create_project(PHASE);
        append_lines(&sandbox, SESSION_ID, [build_output_response("m", 7)]);
        let payload = sandbox.build_payload(event, json!({}));
        assert_eq!(
            sandbox
                .run_hook("token-collector", &payload)
                .expect_success(),
            ""
        );
        delete_transcripts(&sandbox);
        assert_eq!(get_totals(&sandbox)[1], 7, "{event}");
    }
}
