//! Tests responses whose message ids are not unique, and ledgers written before such ids were
//! handled.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::*;
use crate::support::PHASE;

const RANDOM_ID: &str = "msg_01Qx7Lm2Vb9Rt4Kc8Zp3Wn6D";
const SESSIONS: [&str; 2] = ["one", "two"];
const START_MILLIS: i64 = 1_772_442_000_000;

/// Returns the line for content block `block` of response `index` in `session`, with `100 + index`
/// input tokens.
fn build_line(id: &str, session: &str, index: i64, block: i64) -> Value {
    let usage = json!({"input_tokens": 100 + index, "output_tokens": 1 + block});
    let offset = i64::from(session == "two") * 3_600_000 + index * 60_000 + block * 1000;
    let mut line = build_response(id, OPUS, usage);
    line["uuid"] = format!("{session}-{index}-{block}").into();
    line["sessionId"] = session.into();
    line["timestamp"] = json!(chrono::DateTime::from_timestamp_millis(
        START_MILLIS + offset
    ));
    line
}

/// Returns five responses of two blocks each, with 510 input and 10 output tokens in total.
fn build_conversation(id: &str, session: &str) -> Vec<Value> {
    let build_response_lines = |index| [0, 1].map(|block| build_line(id, session, index, block));
    (0..5).flat_map(build_response_lines).collect()
}

/// Writes the version 1 ledger file that corresponds to [`build_conversation`].
fn write_v1_ledger(sandbox: &Sandbox, id: &str, session: &str) {
    let no_task = None::<()>;
    let no_time = None::<i64>;
    let project = sandbox.root.display().to_string();
    let context = (
        session,
        OPUS,
        project,
        no_task,
        Some("OLD"),
        false,
        false,
        no_time,
    );
    let tokens = [104u64, 2, 0, 0, 0, 0];
    let entry = (
        xxh3_64(id.as_bytes()).to_le_bytes(),
        0usize,
        START_MILLIS,
        tokens,
        false,
        false,
    );
    let body = postcard::to_vec(&(vec![context], vec![entry], Vec::<()>::new())).unwrap();
    let length = u32::try_from(body.len()).unwrap().to_le_bytes();
    let checksum = xxh3_64_with_seed(&body, 1).to_le_bytes();
    let frame = [b"\xffVHU\x01".as_slice(), &length, &checksum, &body].concat();
    sandbox.write_file(
        get_usage_directory(sandbox).join(format!("ledger/{session}.ledger")),
        frame,
    );
}

#[test]
fn counts_each_response_with_shared_message_id() {
    for id in ["", "msg_gateway", RANDOM_ID] {
        let sandbox = Sandbox::create_empty();
        for session in SESSIONS {
            append_lines(&sandbox, session, build_conversation(id, session));
        }
        assert_eq!(get_totals(&sandbox), [1020, 20, 0, 0], "{id}");
        assert_eq!(
            format_output_tokens(&sandbox, "--by session"),
            "one=10 two=10",
            "{id}"
        );
    }
}

#[test]
fn counts_responses_with_shared_id_when_collected_line_by_line() {
    let sandbox = Sandbox::create_empty();
    for line in build_conversation("msg_gateway", "one") {
        append_lines(&sandbox, "one", [line]);
        run_stop_hook(&sandbox, "one");
    }
    delete_transcripts(&sandbox);
    assert_eq!(get_totals(&sandbox), [510, 10, 0, 0]);
}

/// Returns three lines with equal prompt lengths and 10, 11 and 12 output tokens, each after a user
/// line.
fn build_interleaved_lines(id: &str, input_tokens: u64, block: &Value) -> Vec<Value> {
    let build_pair = |index: i64| {
        let parent = format!("user-{index}");
        let mut line = with_field(build_line(id, "one", index, 0), "parentUuid", &*parent);
        line["message"]["content"] = json!([block]);
        line["message"]["usage"] =
            json!({"input_tokens": input_tokens, "output_tokens": 10 + index});
        [json!({"type": "user", "uuid": parent}), line]
    };
    (0..3).flat_map(build_pair).collect()
}

#[test]
fn counts_each_response_with_shared_id_and_equal_prompt_length() {
    for (id, input_tokens) in [("", 0), ("", 100), ("chatcmpl", 0), ("chatcmpl", 100)] {
        let sandbox = Sandbox::create_empty();
        let lines = build_interleaved_lines(id, input_tokens, &json!({"type": "text"}));
        append_lines(&sandbox, "one", lines.clone());
        append_lines(&sandbox, "fork", lines);
        assert_eq!(get_totals(&sandbox), [3 * input_tokens, 33, 0, 0], "{id}");
    }
}

#[test]
fn counts_parallel_tool_calls_with_interleaved_results_once() {
    let sandbox = Sandbox::create_empty();
    let block = json!({"type": "tool_use", "input": {}});
    append_lines(
        &sandbox,
        "one",
        build_interleaved_lines("chatcmpl", 100, &block),
    );
    assert_eq!(get_totals(&sandbox), [100, 12, 0, 0]);
}

/// Like [`build_interleaved_lines`], with a stop reason and the given call id and output tokens.
fn build_tool_calls(calls: [(&str, u64); 3]) -> Vec<Value> {
    let mut lines = build_interleaved_lines("chatcmpl", 100, &Value::Null);
    for (line, (id, output_tokens)) in lines.iter_mut().skip(1).step_by(2).zip(calls) {
        let message = &mut line["message"];
        message["content"] = json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {}}]);
        message["stop_reason"] = "tool_use".into();
        message["usage"]["output_tokens"] = output_tokens.into();
    }
    lines
}

#[test]
fn replies_that_repeat_a_tool_call_id_each_count() {
    let sandbox = Sandbox::create_empty();
    for line in build_tool_calls([("call_0", 10); 3]) {
        append_lines(&sandbox, "one", [line]);
        run_stop_hook(&sandbox, "one");
    }
    assert_eq!(get_totals(&sandbox), [300, 30, 0, 0]);
}

#[test]
fn tool_call_replies_with_different_final_counts_each_count() {
    let sandbox = Sandbox::create_empty();
    let lines = build_tool_calls([("call_a", 10), ("call_b", 11), ("call_c", 12)]);
    append_lines(&sandbox, "one", lines);
    assert_eq!(get_totals(&sandbox), [300, 33, 0, 0]);
}

#[test]
fn parallel_tool_calls_with_equal_final_counts_count_once() {
    let sandbox = Sandbox::create_empty();
    let lines = build_tool_calls([("call_0", 10), ("call_1", 10), ("call_2", 10)]);
    append_lines(&sandbox, "one", lines);
    assert_eq!(get_totals(&sandbox), [100, 10, 0, 0]);
}

#[test]
fn counts_each_single_response_session_with_shared_short_id() {
    let sandbox = Sandbox::create_empty();
    for session in SESSIONS {
        append_lines(&sandbox, session, [build_line("msg_1", session, 0, 0)]);
    }
    assert_eq!(get_totals(&sandbox), [200, 2, 0, 0]);
}

#[test]
fn counts_short_id_again_when_it_recurs_in_session() {
    let sandbox = Sandbox::create_empty();
    let ids = ["chatcmpl-7", "chatcmpl-8", "chatcmpl-7"];
    let lines = (0..)
        .zip(ids)
        .map(|(index, id)| build_line(id, "one", index, 0));
    append_lines(&sandbox, "one", lines);
    assert_eq!(get_totals(&sandbox), [303, 3, 0, 0]);
}

#[test]
fn deduplicates_forked_responses_with_shared_id() {
    let sandbox = Sandbox::create_empty();
    let lines = build_conversation("msg_gateway", "one");
    append_lines(&sandbox, "one", lines.clone());
    let copies = lines
        .iter()
        .map(|line| with_field(line.clone(), "sessionId", "fork"));
    append_lines(
        &sandbox,
        "fork",
        copies.map(|line| with_field(line, "requestSessionId", "one")),
    );
    let renumbered = (0..).zip(lines).map(|(index, line)| {
        let line = with_field(line, "uuid", format!("new-{index}"));
        with_field(
            with_field(line, "sessionId", "sdk"),
            "forkedFrom",
            json!({"sessionId": "one"}),
        )
    });
    append_lines(&sandbox, "sdk", renumbered);
    assert_eq!(format_output_tokens(&sandbox, "--by session"), "one=10");
}

#[test]
fn counts_response_once_when_prompt_grows_during_streaming() {
    let sandbox = Sandbox::create_empty();
    let last = with_field(build_line(RANDOM_ID, "one", 1, 1), "parentUuid", "one-0-0");
    append_lines(&sandbox, "one", [build_line(RANDOM_ID, "one", 0, 0), last]);
    assert_eq!(get_totals(&sandbox), [101, 2, 0, 0]);
}

#[test]
fn corrects_v1_ledger_when_transcripts_are_reread() {
    let sandbox = Sandbox::create_empty();
    for session in SESSIONS {
        write_v1_ledger(&sandbox, "msg_gateway", session);
    }
    assert_eq!(get_totals(&sandbox), [104, 2, 0, 0]);
    append_lines(&sandbox, "two", build_conversation("msg_gateway", "two"));
    assert_eq!(get_totals(&sandbox), [614, 12, 0, 0]);
    append_lines(&sandbox, "one", build_conversation("msg_gateway", "one"));
    assert_eq!(get_totals(&sandbox), [1020, 20, 0, 0]);
}

#[test]
fn retains_project_of_v1_entry_after_rename() {
    let sandbox = Sandbox::create_project(PHASE);
    write_v1_ledger(&sandbox, RANDOM_ID, "one");
    run_stop_hook(&sandbox, SESSION_ID);
    let renamed = sandbox.base.join("renamed");
    fs::rename(&sandbox.root, &renamed).unwrap();
    let arguments = format!("--by phase --project {}", renamed.display());
    assert_eq!(format_output_tokens(&sandbox, &arguments), "OLD=2");
}

#[test]
fn relink_recovers_v1_entries_of_a_project_renamed_before_the_upgrade() {
    let mut sandbox = Sandbox::create_project(PHASE);
    write_v1_ledger(&sandbox, RANDOM_ID, "one");
    let registry = json!({"version": 1, "data": {"roots": [sandbox.root]}});
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/projects.json"),
        registry.to_string(),
    );
    let renamed = sandbox.base.join("renamed");
    fs::rename(&sandbox.root, &renamed).unwrap();
    sandbox.root = renamed;
    sandbox
        .run_cli(["projects", "relink", "../project"])
        .expect_success();
    let arguments = format!("--by phase --project {}", sandbox.root.display());
    assert_eq!(format_output_tokens(&sandbox, &arguments), "OLD=2");
}

#[test]
fn computes_exact_totals_for_any_ids_collections_and_forks() {
    for seed in 0..8 {
        let sandbox = Sandbox::create_empty();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut expected = [0; 4];
        for session in SESSIONS {
            let mut lines = Vec::new();
            for index in 0..rng.i64(1..12) {
                let unique_id = format!("{RANDOM_ID}{session}{index}");
                let id = rng.choice(["", "msg_1", "msg_2", &unique_id]).unwrap();
                let block_count = rng.i64(1..4);
                lines.extend((0..block_count).map(|block| build_line(id, session, index, block)));
                expected[0] += 100 + index.unsigned_abs();
                expected[1] += block_count.unsigned_abs();
            }
            for chunk in lines.chunks(rng.usize(2..20)) {
                append_lines(&sandbox, session, chunk.to_vec());
                run_stop_hook(&sandbox, session);
            }
            lines.truncate(rng.usize(..=lines.len()));
            append_lines(&sandbox, &format!("fork-of-{session}"), lines);
        }
        assert_eq!(get_totals(&sandbox), expected, "seed {seed}");
        fs::remove_dir_all(get_usage_directory(&sandbox).join("cache")).unwrap();
        assert_eq!(get_totals(&sandbox), expected, "seed {seed}, read again");
    }
}
