//! Benchmarks transcript-saver and `sessions list`.

use std::fs::{self};

use serde_json::json;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::transcripts::TranscriptGenerator;
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, append_text};

const MB: usize = 1_000_000;

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let outside = Sandbox::create_empty();
    let label = "transcript-saver outside a project";
    bench.compare_with_empty(label, create_saver_job(&outside), RatioTarget::AtMost(1.5));

    let short = create_project_with_saved_session(1);
    let label = "transcript-saver, one more turn";
    bench.compare_with_empty(
        label,
        with_appended_turn(create_saver_job(&short), &short),
        RatioTarget::AtMost(10.0),
    );
    assert_all_saved(&short);

    let long = create_project_with_saved_session(50);
    let delete_saved_sessions = || {
        fs::remove_dir_all(long.resolve_path(".git/vibe-hooks")).unwrap();
        fs::remove_dir_all(long.get_config_directory().join("vibe-hooks/repositories")).unwrap();
    };
    let label = "first save of 50 MB (within 1,500 ms and 64 MB)";
    bench.compare_with_empty(
        label,
        create_saver_job(&long).with_setup(delete_saved_sessions),
        RatioTarget::None,
    );
    compare_with_cleanvibe(bench, &long);

    let huge = create_project_with_saved_session(500);
    let [huge_job, long_job] =
        [&huge, &long].map(|sandbox| with_appended_turn(create_saver_job(sandbox), sandbox));
    let label = "one more turn of 500 MB";
    bench.compare_jobs(
        label,
        huge_job,
        "the same at 50 MB",
        long_job,
        RatioTarget::AtMost(1.1),
    );
    assert_all_saved(&long);

    benchmark_list(bench);
}

fn compare_with_cleanvibe(bench: &BenchmarkRunner, sandbox: &Sandbox) {
    let Some(cleanvibe) = bench.find_peer("py/bin/cleanvibe") else {
        return;
    };
    let peer = Sandbox::create_empty();
    ProcessOutput::run_command(
        peer.build_command(&cleanvibe)
            .args(["new", "it", "--no-claude"]),
    )
    .expect_success();
    let project = peer.resolve_path("it");
    let transcript = peer.get_transcript_path(SESSION_ID);
    peer.write_file(
        &transcript,
        fs::read(sandbox.get_transcript_path(SESSION_ID)).unwrap(),
    );
    let mut hook = peer.build_command(cleanvibe.with_file_name("python"));
    hook.arg(project.join(".claude/hooks/save_session_log.py"))
        .current_dir(&project)
        .env("CLAUDE_PROJECT_DIR", &project)
        .env("CLEANVIBE_LOG_COMMIT_SECONDS", "0");
    let peer_job = TimedJob::new(hook, peer.build_payload("Stop", json!({"cwd": project})));
    let job = with_appended_turn(create_saver_job(sandbox), sandbox);
    let peer_job = with_appended_turn(peer_job, &peer);
    let label = "commit one more turn of 50 MB";
    bench.compare_jobs(label, job, "cleanvibe", peer_job, RatioTarget::Faster(20.0));
    assert!(
        peer.run_git(["-C", "it", "log", "-1"])
            .contains("session log")
    );
}

fn benchmark_list(bench: &BenchmarkRunner) {
    let sandbox = Sandbox::create_project(PHASE);
    let mut generator = TranscriptGenerator::new(3);
    for index in 0..1000 {
        let id = format!("{index:08}-session");
        let turn = generator.generate_turn(&id, sandbox.root.to_str().unwrap());
        sandbox.write_file(sandbox.get_transcript_path(&id), turn);
    }
    sandbox.run_cli(["sessions", "import"]).expect_success();
    let sessions = sandbox.run_cli(["sessions", "list", "--json"]).parse_json();
    assert_eq!(sessions.as_array().unwrap().len(), 1000);
    let mut command = sandbox.build_product_command("vibe-hooks");
    command.args(["sessions", "list"]);
    bench.compare_with_empty(
        "sessions list, 1,000 sessions",
        TimedJob::new(command, ""),
        RatioTarget::None,
    );
}

fn create_saver_job<'a>(sandbox: &Sandbox) -> TimedJob<'a> {
    let payload = sandbox.build_payload("Stop", json!({"last_assistant_message": "Done."}));
    TimedJob::new(sandbox.build_product_command("transcript-saver"), payload)
}

fn with_appended_turn<'a>(job: TimedJob<'a>, sandbox: &Sandbox) -> TimedJob<'a> {
    let path = sandbox.get_transcript_path(SESSION_ID);
    let mut generator = TranscriptGenerator::new(2);
    job.with_setup(move || append_text(&path, &generator.generate_turn(SESSION_ID, "/work")))
}

/// Creates a project with one saved session whose size is `megabytes`.
fn create_project_with_saved_session(megabytes: usize) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    let mut generator = TranscriptGenerator::new(1);
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), "");
    for _ in 0..megabytes {
        append_text(
            &sandbox.get_transcript_path(SESSION_ID),
            &generator.generate_session(SESSION_ID, "/work", MB),
        );
    }
    // Unlike the hook, `sessions import` finishes packing before it returns.
    let transcript = sandbox.get_transcript_path(SESSION_ID);
    sandbox
        .run_cli(["sessions", "import", transcript.to_str().unwrap()])
        .expect_success();
    sandbox
}

fn assert_all_saved(sandbox: &Sandbox) {
    let original = sandbox.read_file(sandbox.get_transcript_path(SESSION_ID));
    fs::remove_file(sandbox.get_transcript_path(SESSION_ID)).unwrap();
    assert!(
        sandbox
            .run_cli(["sessions", "export", SESSION_ID])
            .expect_success()
            == original
    );
}
