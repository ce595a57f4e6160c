//! Benchmarks `usage` against ccusage, then token-collector and `statusline` on the resulting large
//! ledger.

use std::fs::{self};

use chrono::Utc;
use serde_json::json;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::transcripts::TranscriptGenerator;
use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, append_text};

const LAUNCHER: &str = "npm/node_modules/.bin/ccusage";
const CCUSAGE: &str = "npm/node_modules/@ccusage/ccusage-linux-x64/bin/ccusage";

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let sandbox = Sandbox::create_project(PHASE);
    let mut generator = TranscriptGenerator::new(1);
    generator.write_corpus(&sandbox.get_config_directory(), 1_000_000_000, 200);
    assert_exact_totals(&sandbox, &generator);
    benchmark_reports(bench, &sandbox);
    benchmark_turns(bench, &sandbox, &mut generator);
    assert_exact_totals(&sandbox, &generator);
}

fn assert_exact_totals(sandbox: &Sandbox, generator: &TranscriptGenerator) {
    let totals = &sandbox.run_cli(["usage", "--json"]).parse_json()["totals"];
    let kinds = [
        "input",
        "output",
        "cache_creation_input",
        "cache_read_input",
    ];
    let actual = kinds.map(|kind| totals[format!("{kind}_tokens")].as_u64().unwrap());
    assert_eq!(actual, generator.expected_usage.totals);
}

fn benchmark_reports(bench: &BenchmarkRunner, sandbox: &Sandbox) {
    let (Some(launcher), Some(ccusage)) = (bench.find_peer(LAUNCHER), bench.find_peer(CCUSAGE))
    else {
        return;
    };
    // The launcher's first run finishes the installation of the native program.
    ProcessOutput::run_command(sandbox.build_command(launcher).arg("--version")).expect_success();
    let [create_job, create_peer_job] = [
        (
            crate::support::get_executable_path("vibe-hooks"),
            "usage --json",
        ),
        (ccusage, "daily --json --offline"),
    ]
    .map(|(program, args)| {
        move || {
            let mut command = sandbox.build_command(&program);
            command.args(args.split(' '));
            TimedJob::new(command, "")
        }
    });
    let ledger = sandbox.get_config_directory().join("vibe-hooks/usage");
    let cold_job = create_job().with_setup(|| fs::remove_dir_all(&ledger).unwrap());
    bench.compare_jobs(
        "`usage` on 1 GB, empty ledger",
        cold_job,
        "ccusage",
        create_peer_job(),
        RatioTarget::Faster(3.0),
    );
    bench.compare_jobs(
        "the same again",
        create_job(),
        "ccusage",
        create_peer_job(),
        RatioTarget::Faster(30.0),
    );
}

fn benchmark_turns(
    bench: &BenchmarkRunner,
    sandbox: &Sandbox,
    generator: &mut TranscriptGenerator,
) {
    let transcript = sandbox.get_transcript_path(SESSION_ID);
    let cwd = sandbox.root.to_str().unwrap();
    sandbox.write_file(
        &transcript,
        generator.generate_session(SESSION_ID, cwd, 50_000_000),
    );
    let stop_payload = sandbox.build_payload("Stop", json!({}));
    let mut benchmark_collector = |label: &str| {
        generator.clock = Utc::now();
        let add_turn = || append_text(&transcript, &generator.generate_turn(SESSION_ID, cwd));
        let job = TimedJob::new(
            sandbox.build_product_command("token-collector"),
            &stop_payload,
        )
        .with_setup(add_turn);
        bench.compare_with_empty(label, job, RatioTarget::AtMost(3.0));
    };
    benchmark_collector("token-collector, one more turn of a 50 MB session");

    let task = sandbox
        .run_cli(["task", "add", "Reset email", "--json"])
        .parse_json();
    let mut start = sandbox.build_product_command("vibe-hooks");
    start.env("CLAUDE_CODE_SESSION_ID", SESSION_ID);
    ProcessOutput::run_command(start.args(["task", "start", task["id"].as_str().unwrap()]))
        .expect_success();
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "budget.task_tokens = 1_000_000_000",
    );
    benchmark_collector("the same with a task whose budget is still open");

    let input = sandbox.build_payload("Status", json!({"cost": {"total_cost_usd": 1.5}}));
    let mut statusline = sandbox.build_product_command("vibe-hooks");
    let output = ProcessOutput::run_with_stdin(statusline.arg("statusline"), input.to_string());
    assert!(
        output.expect_success().contains("Reset email · $"),
        "{output:?}"
    );
    bench.compare_with_empty(
        "`statusline`",
        TimedJob::new(statusline, input),
        RatioTarget::AtMost(3.0),
    );
}
