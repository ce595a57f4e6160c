//! Benchmarks the worker's overhead per task, with an agent and a check that exit immediately.

use std::cell::Cell;

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, Sandbox};

const AGENT_CONFIG: &str =
    "agents.default = 'quick'\nagents.profiles.quick.command = ['touch', '{run_id}.txt']";

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    for (file_count, is_shared) in [(100, false), (5000, false), (100, true)] {
        let sandbox = create_worker_project(file_count);
        let mut work_command = sandbox.build_product_command("vibe-hooks");
        work_command.args(["work", "--once"]);
        if is_shared {
            sandbox.run_git(["init", "-q", "--bare", "../origin.git"]);
            sandbox.run_git([
                "remote",
                "add",
                "origin",
                sandbox.base.join("origin.git").to_str().unwrap(),
            ]);
            sandbox.run_git(["push", "-q", "-u", "origin", "main"]);
            work_command.args(["--remote", "origin"]);
        }
        let added_count = Cell::new(0);
        let job = TimedJob::new(work_command, "").with_setup(|| {
            if is_shared {
                sandbox.run_git(["pull", "-q"]);
            }
            let done_tasks = sandbox
                .run_cli(["task", "list", "--status", "done", "--json"])
                .parse_json();
            assert_eq!(
                done_tasks.as_array().unwrap().len(),
                added_count.replace(added_count.get() + 1)
            );
            sandbox
                .run_cli(["task", "add", "Write it", "--category", "docs"])
                .expect_success();
            if is_shared {
                sandbox.commit_all("Add a task");
                sandbox.run_git(["push", "-q"]);
            }
        });
        let mut add_worktree = sandbox.build_command("git");
        add_worktree.args(["worktree", "add", "-q", "-B", "bare", "../bare"]);
        let baseline = TimedJob::new(add_worktree, "").with_setup(|| {
            assert!(
                sandbox
                    .build_deletion_wait_command()
                    .status()
                    .unwrap()
                    .success()
            );
            if sandbox.base.join("bare").exists() {
                sandbox.run_git(["worktree", "remove", "../bare"]);
            }
        });
        let remote_flag = if is_shared { " --remote" } else { "" };
        let label = format!("`work --once{remote_flag}`, from claim to merge, {file_count} files");
        bench.compare_jobs(&label, job, "git worktree add", baseline, RatioTarget::None);
    }
}

fn create_worker_project(file_count: usize) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    for number in 0..file_count {
        let text = format!("pub const N: usize = {number};\n").repeat(100);
        sandbox.write_file(format!("src/{}/{number}.rs", number / 50), text);
    }
    sandbox.write_file(".vibe-hooks/config.toml", "checks.commands = ['true']");
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        AGENT_CONFIG,
    );
    sandbox.commit_all("Start");
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}
