//! Measures whole-process median times of the hooks and commands, against an empty Rust program and
//! peer tools.
//!
//! `cargo bench` runs every group, and `cargo bench -- NAME...` runs the named groups.
//! `docs/benchmarks.md` describes the method.

mod measure;
#[path = "../../tests/support/mod.rs"]
mod support;

mod briefing;
mod concurrent_sessions;
mod everything;
mod gates;
mod guard;
mod link_order;
mod review;
mod search;
mod sessions;
mod shell;
mod tasks;
mod usage;
mod work;

use std::process::{Command, ExitCode};

use measure::BenchmarkRunner;

/// The argument that generates `bin/link-order.ld` instead of measuring.
const LINK_ORDER_ARG: &str = "link-order";

type BenchmarkGroup = (&'static str, fn(&BenchmarkRunner));

const GROUPS: &[BenchmarkGroup] = &[
    ("guard", guard::run_benchmarks),
    ("shell", shell::run_benchmarks),
    ("gates", gates::run_benchmarks),
    ("review", review::run_benchmarks),
    ("briefing", briefing::run_benchmarks),
    ("sessions", sessions::run_benchmarks),
    ("usage", usage::run_benchmarks),
    ("tasks", tasks::run_benchmarks),
    ("search", search::run_benchmarks),
    ("presence", concurrent_sessions::run_benchmarks),
    ("work", work::run_benchmarks),
];

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if !args.iter().any(|arg| arg == "--bench") {
        // `cargo test --all-targets` runs this too, and timings do not belong in a test run.
        return ExitCode::SUCCESS;
    }
    if std::env::var_os("VIBE_HOOKS_BIN").is_none() {
        return rerun_on_release_build(&args);
    }
    if args.iter().any(|arg| arg == LINK_ORDER_ARG) {
        link_order::generate_script();
        return ExitCode::SUCCESS;
    }
    let selected_groups: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let bench = BenchmarkRunner::new();
    let is_selected = |name: &str| {
        selected_groups.is_empty() || selected_groups.iter().any(|group| *group == name)
    };
    for (name, run_group) in GROUPS.iter().filter(|group| is_selected(group.0)) {
        bench.print_heading(name);
        run_group(&bench);
    }
    if is_selected("everything") {
        everything::run_benchmarks(&bench);
    }
    ExitCode::SUCCESS
}

/// Builds the release executables and reruns the benchmarks against them. The executables that
/// cargo builds for a benchmark include the features of the test dependencies, unlike the release
/// build that users get.
fn rerun_on_release_build(args: &[String]) -> ExitCode {
    let target_directory = concat!(env!("CARGO_TARGET_TMPDIR"), "/measured");
    let succeeds = |command: &mut Command| command.status().unwrap().success();
    let mut build_args = vec![
        "build",
        "--release",
        "--locked",
        "--target-dir",
        target_directory,
    ];
    if args.iter().any(|arg| arg == LINK_ORDER_ARG) {
        build_args.push("--config=profile.release.package.vibe-hooks.strip=false");
    }
    let mut rerun = Command::new(std::env::current_exe().unwrap());
    rerun
        .args(args)
        .env("VIBE_HOOKS_BIN", format!("{target_directory}/release"));
    if succeeds(Command::new(env!("CARGO")).args(build_args)) && succeeds(&mut rerun) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
