//! Benchmarks change detection around a shell call, and stop-gate.

use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, Sandbox};

const TEST_COMMAND: &str = "cargo test --quiet";
const READ_ONLY_COMMAND: &str = "grep -rn TODO src | head";

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    benchmark_small_project(bench);
    benchmark_large_project(bench);
}

fn benchmark_small_project(bench: &BenchmarkRunner) {
    let sandbox = &Sandbox::create_project(PHASE);
    for index in 0..10 {
        sandbox.write_file(format!("src/billing/{index}.py"), "locked");
        sandbox.write_file(format!("src/auth/{index}.py"), "free");
    }
    sandbox.write_file("config/prod.yml", "locked");
    sandbox.commit_all("Start");
    assert_detects_write(sandbox, "src/billing/3.py");

    let [before, after] = &build_bash_payloads(sandbox, TEST_COMMAND);
    let create_guard_job =
        |payload| TimedJob::new(sandbox.build_product_command("scope-guard"), payload);
    let create_setup = |payload| {
        move || {
            assert_eq!(
                sandbox.run_hook("scope-guard", payload).expect_success(),
                ""
            )
        }
    };
    let guard_target = RatioTarget::AtMost(2.0);
    bench.compare_with_empty(
        "scope-guard before a shell call",
        create_guard_job(before).with_setup(create_setup(after)),
        guard_target,
    );
    bench.compare_with_empty(
        "scope-guard after a shell call",
        create_guard_job(after).with_setup(create_setup(before)),
        guard_target,
    );
    let [_, after_read_only] = &build_bash_payloads(sandbox, READ_ONLY_COMMAND);
    bench.compare_with_empty(
        "scope-guard after a read-only call",
        create_guard_job(after_read_only),
        guard_target,
    );

    let create_stop_job = |sandbox: &Sandbox| {
        TimedJob::new(
            sandbox.build_product_command("stop-gate"),
            sandbox.build_payload("Stop", json!({})),
        )
    };
    let stop_target = RatioTarget::AtMost(3.0);
    let outside = Sandbox::create_empty();
    bench.compare_with_empty(
        "stop-gate outside a project",
        create_stop_job(&outside),
        RatioTarget::AtMost(1.5),
    );
    bench.compare_with_empty(
        "stop-gate in a project",
        create_stop_job(sandbox),
        stop_target,
    );
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "[checks]\ncommands = ['echo ran > ran']",
    );
    sandbox.run_cli(["trust"]).expect_success();
    write_during_call(sandbox, "src/auth/0.py");
    sandbox
        .run_hook("stop-gate", &sandbox.build_payload("Stop", json!({})))
        .expect_success();
    assert!(sandbox.resolve_path("ran").exists());
    bench.compare_with_empty(
        "stop-gate with a check, nothing changed",
        create_stop_job(sandbox),
        stop_target,
    );
    let stop_after_call = create_stop_job(sandbox).with_setup(|| {
        [before, after]
            .into_iter()
            .for_each(|payload| create_setup(payload)())
    });
    bench.compare_with_empty(
        "stop-gate with a check, after a shell call that changed nothing",
        stop_after_call,
        RatioTarget::None,
    );
}

/// Benchmarks a project of 50,000 files, ten per directory, in which the 1,000 files in
/// `src/billing/` are locked.
fn benchmark_large_project(bench: &BenchmarkRunner) {
    let sandbox = &Sandbox::create_project(PHASE);
    for index in 0..50_000 {
        let area = match index / 1000 {
            0 => "billing".to_owned(),
            area => format!("area{area}"),
        };
        sandbox.write_file(
            format!("src/{area}/part{}/file{}.py", index / 10 % 100, index % 10),
            (index % 100).to_string(),
        );
    }
    // Git rereads every file whose modification time is not older than its index.
    std::thread::sleep(Duration::from_secs(1));
    sandbox.run_git(["config", "gc.auto", "0"]);
    sandbox.commit_all("Start");
    for (description, rule, command, max_ratio) in [
        (
            "1,000 locked by path",
            "Do NOT touch: `src/billing/`",
            TEST_COMMAND,
            0.5,
        ),
        (
            "1,000 locked by words",
            "Do NOT touch: billing",
            TEST_COMMAND,
            0.5,
        ),
        (
            "`Only touch`",
            "Only touch: `src/area1/`",
            TEST_COMMAND,
            2.0,
        ),
        (
            "`Only touch`, read-only command",
            "Only touch: `src/area1/`",
            READ_ONLY_COMMAND,
            0.1,
        ),
    ] {
        sandbox.write_file("CURRENT_PHASE.md", format!("## {rule}\n"));
        assert_detects_write(sandbox, "src/billing/part7/file7.py");
        let [before, after] = build_bash_payloads(sandbox, command);
        let job = TimedJob::new(sandbox.build_product_command("scope-guard"), before)
            .with_step(sandbox.build_product_command("scope-guard"), after);
        let mut status = sandbox.build_command("git");
        status.args(["status", "--porcelain"]);
        let label = format!("before and after a call, 50,000 files, {description}");
        bench.compare_jobs(
            &label,
            job,
            "git status",
            TimedJob::new(status, ""),
            RatioTarget::AtMost(max_ratio),
        );
    }
}

fn build_bash_payloads(sandbox: &Sandbox, command: &str) -> [Value; 2] {
    ["PreToolUse", "PostToolUse"]
        .map(|event| sandbox.build_tool_payload(event, "Bash", json!({"command": command})))
}

/// Writes `file` during a simulated Bash call, and returns the context that the model receives.
fn write_during_call(sandbox: &Sandbox, file: &str) -> String {
    let [before, after] = build_bash_payloads(sandbox, TEST_COMMAND);
    sandbox.run_hook("scope-guard", &before).expect_success();
    sandbox.write_file(file, "changed");
    sandbox.run_hook("scope-guard", &after).get_model_context()
}

fn assert_detects_write(sandbox: &Sandbox, locked_file: &str) {
    assert!(write_during_call(sandbox, locked_file).contains(locked_file));
    sandbox.run_cli(["scope", "restore"]).expect_success();
}
