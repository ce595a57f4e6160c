//! Benchmarks `task next` and `task list` against clauxton and Backlog.md, on the same tasks.
//!
//! The peers take many seconds per run at 10,000 tasks, so those rows need `VIBE_HOOKS_BENCH_SLOW`.

pub mod fixture;

use std::process::Command;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, ProcessOutput, Sandbox};
use fixture::SampleTask;

/// Each peer's name, path, minimum speedup, and arguments for `next` and `list`.
const PEERS: [(&str, &str, f64, [&str; 2]); 2] = [
    (
        "clauxton",
        "py/bin/clauxton",
        20.0,
        ["task next", "task list"],
    ),
    (
        "Backlog.md",
        "npm/node_modules/.bin/backlog",
        5.0,
        [
            "task list --ready --sort priority --limit 1 --plain",
            "task list --plain",
        ],
    ),
];

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    for task_count in [100, 10_000] {
        let sandbox = Sandbox::create_project(PHASE);
        fixture::write_tasks(&sandbox, task_count, 0);
        let should_run_peers =
            task_count == 100 || std::env::var_os("VIBE_HOOKS_BENCH_SLOW").is_some();
        if should_run_peers {
            fixture::write_clauxton_tasks(&sandbox, task_count);
            fixture::write_backlog_tasks(&sandbox, task_count);
        }
        for (index, (line, expected)) in [
            ("task next", SampleTask(5)),
            ("task list", SampleTask(task_count - 1)),
        ]
        .into_iter()
        .enumerate()
        {
            let label = format!("`{line}`, {task_count} tasks");
            let create_job =
                || create_verified_job(sandbox.build_product_command("vibe-hooks"), line, expected);
            if !should_run_peers {
                bench.compare_with_empty(&label, create_job(), RatioTarget::None);
                continue;
            }
            for (name, path, min_speedup, lines) in PEERS {
                if let Some(peer) = bench.find_peer(path) {
                    let peer_job =
                        create_verified_job(sandbox.build_command(peer), lines[index], expected);
                    bench.compare_jobs(
                        &label,
                        create_job(),
                        name,
                        peer_job,
                        RatioTarget::Faster(min_speedup),
                    );
                }
            }
        }
    }
}

/// Asserts that `command` prints the `expected` task, and returns the command as a job.
fn create_verified_job(
    mut command: Command,
    line: &str,
    expected: SampleTask,
) -> TimedJob<'static> {
    let output = ProcessOutput::run_command(command.args(line.split(' ')));
    assert!(
        output.expect_success().contains(&expected.format_title()),
        "{command:?}: {output:#?}"
    );
    TimedJob::new(command, "")
}
