//! Benchmarks every hook, command, MCP tool and API route, on projects of three sizes.

mod api;
mod commands;
mod hooks;
mod mcp;
mod project;
mod requests;
mod table;

use crate::measure::BenchmarkRunner;
use project::ProjectSize;
use table::ResultTable;

/// One value each for the small, medium and large project.
type PerSize<T> = [T; 3];

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let projects =
        [ProjectSize::SMALL, ProjectSize::MEDIUM, ProjectSize::LARGE].map(project::create_project);
    let mut table = ResultTable::default();
    table.add_jobs(400, &["empty program".to_owned()], |_| {
        bench.create_empty_job()
    });
    hooks::benchmark_hooks(&projects, &mut table);
    mcp::benchmark_tools(&projects, &mut table);
    api::benchmark_routes(&projects, &mut table);
    commands::benchmark_commands(&projects, &mut table);
    table.print_markdown();
}
