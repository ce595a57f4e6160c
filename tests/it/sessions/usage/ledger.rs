//! Tests that the ledger never loses or duplicates usage.

use std::process::{Child, Stdio};
use std::time::Instant;

use super::*;
use crate::support::PHASE;
use crate::support::transcripts::TranscriptGenerator;

fn get_ledger_path(sandbox: &Sandbox) -> PathBuf {
    get_usage_directory(sandbox).join(format!("ledger/{SESSION_ID}.ledger"))
}

fn start_collector(sandbox: &Sandbox, session: &str) -> Child {
    let mut command = sandbox.build_product_command("token-collector");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let payload = sandbox.build_payload("Stop", json!({"session_id": session}));
    write!(child.stdin.take().unwrap(), "{payload}").unwrap();
    child
}

#[test]
fn retains_totals_after_transcript_is_rewritten_or_deleted() {
    let sandbox = Sandbox::create_empty();
    append_lines(
        &sandbox,
        SESSION_ID,
        [
            build_output_response("a", 1),
            build_output_response("b", 20),
        ],
    );
    assert_eq!(get_totals(&sandbox)[1], 21);
    let longer_transcript = vec![
        build_output_response("d", 4000),
        build_output_response("e", 50_000),
        build_output_response("a", 1),
    ];
    for (lines, expected) in [
        (vec![build_output_response("c", 300)], 321),
        (longer_transcript, 54_321),
    ] {
        sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), "");
        append_lines(&sandbox, SESSION_ID, lines);
        assert_eq!(get_totals(&sandbox)[1], expected);
    }
    delete_transcripts(&sandbox);
    assert_eq!(get_totals(&sandbox)[1], 54_321);
}

#[test]
fn recovers_from_lost_cache_or_ledger() {
    let sandbox = Sandbox::create_empty();
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 7)]);
    run_stop_hook(&sandbox, SESSION_ID);
    let original_ledger = fs::read(get_ledger_path(&sandbox)).unwrap();
    fs::remove_dir_all(get_usage_directory(&sandbox).join("cache")).unwrap();
    assert_eq!(get_totals(&sandbox)[1], 7);
    sandbox.write_file(
        get_usage_directory(&sandbox).join("cache").join(SESSION_ID),
        "junk",
    );
    assert_eq!(get_totals(&sandbox)[1], 7);
    assert_eq!(
        fs::read(get_ledger_path(&sandbox)).unwrap(),
        original_ledger
    );

    sandbox.write_file(
        get_ledger_path(&sandbox),
        &original_ledger[..original_ledger.len() - 3],
    );
    assert_eq!(get_totals(&sandbox)[1], 7);
    fs::remove_file(get_ledger_path(&sandbox)).unwrap();
    assert_eq!(get_totals(&sandbox)[1], 7);
}

#[test]
fn survives_200_kills_without_losing_or_duplicating_usage() {
    let sandbox = Sandbox::create_project(PHASE);
    let mut generator = TranscriptGenerator::new(5);
    let mut add_turn = || {
        append_text(
            &sandbox.get_transcript_path(SESSION_ID),
            &generator.generate_turn(SESSION_ID, "/p"),
        )
    };
    add_turn();
    let start = Instant::now();
    start_collector(&sandbox, SESSION_ID).wait().unwrap();
    let lifetime = start.elapsed();
    let mut rng = fastrand::Rng::with_seed(5);
    let lifetime = lifetime.min(std::time::Duration::from_millis(20));
    for _ in 0..200 {
        add_turn();
        let mut collector = start_collector(&sandbox, SESSION_ID);
        std::thread::sleep(lifetime.mul_f64(rng.f64()));
        collector.kill().unwrap();
        collector.wait().unwrap();
    }
    run_stop_hook(&sandbox, SESSION_ID);
    delete_transcripts(&sandbox);
    assert_eq!(get_totals(&sandbox), generator.expected_usage.totals);
}

#[test]
fn counts_16_concurrent_sessions_once_with_duplicate_events() {
    let sandbox = Sandbox::create_project(PHASE);
    let mut generator = TranscriptGenerator::new(6);
    let sessions: Vec<_> = (0..16).map(|number| format!("session-{number}")).collect();
    for _ in 0..3 {
        for session in &sessions {
            append_text(
                &sandbox.get_transcript_path(session),
                &generator.generate_turn(session, "/p"),
            );
        }
        let duplicated_sessions = sessions.iter().flat_map(|session| [session, session]);
        let collectors: Vec<_> = duplicated_sessions
            .map(|session| start_collector(&sandbox, session))
            .collect();
        assert_eq!(get_totals(&sandbox), generator.expected_usage.totals);
        for mut collector in collectors {
            assert!(collector.wait().unwrap().success());
        }
    }
    delete_transcripts(&sandbox);
    assert_eq!(get_totals(&sandbox), generator.expected_usage.totals);
}

/// Installs a stored ledger of the captured session `multi-turn`.
fn add_ledger_sample(sandbox: &Sandbox, name: &str) {
    let session = "a79c642d-bc38-4059-ab7a-3eeea9c7bac4";
    sandbox.write_file(
        get_usage_directory(sandbox).join(format!("ledger/{session}.ledger")),
        fs::read(get_data_path("formats").join(name)).unwrap(),
    );
}

#[test]
fn preserves_rows_when_transcripts_of_v1_ledger_are_reread() {
    let sandbox = Sandbox::create_empty();
    add_ledger_sample(&sandbox, "usage-v1.ledger");
    let list_reports = || {
        ["task", "project", "day"]
            .map(|grouping| get_usage_report(&sandbox, &format!("--by {grouping}")))
    };
    let before = list_reports();
    add_sample(&sandbox, "multi-turn");
    assert_eq!(list_reports(), before);
}

#[test]
fn reads_version_2_ledger() {
    let sandbox = Sandbox::create_empty();
    add_ledger_sample(&sandbox, "usage-v2.ledger");
    assert_eq!(get_totals(&sandbox), [144, 724, 5200, 22020]);
}

#[test]
fn recovers_frame_with_corrupt_length() {
    let sandbox = Sandbox::create_empty();
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 7)]);
    run_stop_hook(&sandbox, SESSION_ID);
    delete_transcripts(&sandbox);
    let mut bytes = fs::read(get_ledger_path(&sandbox)).unwrap();
    bytes[7] ^= 1;
    sandbox.write_file(get_ledger_path(&sandbox), bytes);
    assert_eq!(get_totals(&sandbox)[1], 7);
}

#[test]
fn reads_version_1_ledger() {
    let sandbox = Sandbox::create_empty();
    add_ledger_sample(&sandbox, "usage-v1.ledger");
    let rows = get_report_rows(&sandbox, "--by task");
    let [(_, task), (_, unassigned)] = &[&rows[1], &rows[0]];
    assert_eq!(
        (&task["title"], parse_token_counts(task)),
        (&json!("Add a greeting"), [0, 7, 0, 0])
    );
    assert_eq!(parse_token_counts(unassigned), [144, 724, 5200, 22020]);
    assert_eq!(unassigned["cost_usd"], 0.0772836);
    assert_eq!(
        format_output_tokens(&sandbox, "--by phase"),
        "(none)=724 PHASE_MVP02=7"
    );
}

#[test]
fn rejects_newer_ledger_without_modifying_it() {
    let sandbox = Sandbox::create_project(PHASE);
    let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(b"new", 3).to_le_bytes();
    let newer = [b"\xffVHU\x03\x03\0\0\0".as_slice(), &checksum, b"new"].concat();
    sandbox.write_file(get_ledger_path(&sandbox), &newer);
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 7)]);
    assert!(
        run_stop_hook(&sandbox, SESSION_ID)
            .get_user_message()
            .contains("upgrade vibe-hooks")
    );
    assert!(
        sandbox
            .run_cli(["usage"])
            .expect_failure()
            .contains("upgrade vibe-hooks")
    );
    assert_eq!(fs::read(get_ledger_path(&sandbox)).unwrap(), newer);
}

#[cfg(unix)]
#[test]
fn restricts_ledger_permissions_to_owner() {
    use walkdir::os::unix::PermissionsExt;

    let sandbox = Sandbox::create_empty();
    append_lines(&sandbox, SESSION_ID, [build_output_response("a", 7)]);
    run_stop_hook(&sandbox, SESSION_ID);
    assert!(get_ledger_path(&sandbox).exists());
    for entry in walkdir::WalkDir::new(get_usage_directory(&sandbox)) {
        let mode = entry.unwrap().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0);
    }
}
