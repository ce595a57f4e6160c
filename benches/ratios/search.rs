//! Benchmarks `search` against clauxton and Backlog.md on the same texts.

use std::fmt::Write;
use std::process::Command;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, ProcessOutput, Sandbox};
use crate::tasks::fixture::{self, SampleTask};

const QUERY: &str = "webhook";
const PEERS: [(&str, &str, f64, &[&str]); 2] = [
    (
        "clauxton",
        "py/bin/clauxton",
        20.0,
        &["kb", "search", QUERY],
    ),
    (
        "Backlog.md",
        "npm/node_modules/.bin/backlog",
        5.0,
        &["search", QUERY, "--limit", "10", "--plain"],
    ),
];

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    for task_count in [100, 10_000] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.commit_all("Start");
        fixture::write_tasks(&sandbox, task_count, 0);
        let label = format!("`search`, {task_count} tasks");
        let create_job = || {
            create_verified_job(
                sandbox.build_product_command("vibe-hooks"),
                &["search", QUERY],
            )
        };
        if task_count == 100 || std::env::var_os("VIBE_HOOKS_BENCH_SLOW").is_some() {
            fixture::write_backlog_tasks(&sandbox, task_count);
            write_knowledge_base(&sandbox, task_count);
            for (name, path, min_speedup, args) in PEERS {
                if let Some(peer) = bench.find_peer(path) {
                    let peer_job = create_verified_job(sandbox.build_command(peer), args);
                    bench.compare_jobs(
                        &label,
                        create_job(),
                        name,
                        peer_job,
                        RatioTarget::Faster(min_speedup),
                    );
                }
            }
        } else {
            bench.compare_with_empty(&label, create_job(), RatioTarget::None);
        }
        let cold_job = create_job().with_setup(|| {
            std::fs::remove_dir_all(sandbox.resolve_path(".git/vibe-hooks/index")).unwrap()
        });
        bench.compare_with_empty(
            &format!("{label}, no index yet"),
            cold_job,
            RatioTarget::None,
        );
    }
}

fn create_verified_job(mut command: Command, args: &[&str]) -> TimedJob<'static> {
    let output = ProcessOutput::run_command(command.args(args));
    assert!(
        output.expect_success().contains(&format!("{QUERY} part")),
        "{command:?}: {output:#?}"
    );
    TimedJob::new(command, "")
}

/// Writes the task texts to clauxton's knowledge base, which is all that clauxton searches.
fn write_knowledge_base(sandbox: &Sandbox, task_count: usize) {
    let mut yaml = "version: '1.0'\nproject_name: bench\nentries:\n".to_owned();
    for task in (1..=task_count).map(SampleTask) {
        writeln!(
            yaml,
            "- id: KB-202601{:02}-{:03}\n  title: {}\n  category: decision\n  content: {}\n  tags: []\n  \
             created_at: '2026-01-02T10:00:00'\n  updated_at: '2026-01-02T10:00:00'\n  version: 1",
            task.0 / 1000 + 1,
            task.0 % 1000,
            task.format_title(),
            task.format_description(),
        )
        .unwrap();
    }
    sandbox.write_file(".clauxton/knowledge-base.yml", yaml);
}
