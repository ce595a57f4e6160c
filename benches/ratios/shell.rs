//! Benchmarks scope-guard before a shell call. The commands are only evaluated, never run.

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, ProcessOutput, Sandbox};

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let sandbox = Sandbox::create_project(PHASE);
    for file in ["src/billing/tax.py", "src/auth/login.py", "config/prod.yml"] {
        sandbox.write_file(file, "RATE = 1\n");
    }
    sandbox.commit_all("Start");
    let create_guard_job = |command: &str, expected_decision: &str| {
        let payload = sandbox.build_bash_payload(command);
        assert_eq!(
            sandbox.run_hook("scope-guard", &payload).get_decision(),
            expected_decision
        );
        TimedJob::new(sandbox.build_product_command("scope-guard"), payload)
    };

    for (description, command) in [
        ("read-only, plain", "git status --short"),
        (
            "read-only, pipeline",
            "cd src && grep -rn 'RATE' . | head -20",
        ),
        ("watched, plain", "cargo test -q"),
        ("watched, pipeline", "cargo test 2>&1 | tail -20"),
        ("free write", "sed -i 's/1/2/' src/auth/login.py"),
    ] {
        let label = format!("before a shell call: {description}");
        bench.compare_with_empty(
            &label,
            create_guard_job(command, "none"),
            RatioTarget::AtMost(2.0),
        );
    }
    let denied_job = create_guard_job("sed -i 's/1/2/' src/billing/tax.py", "deny");
    bench.compare_with_empty(
        "before a shell call: refused",
        denied_job,
        RatioTarget::None,
    );

    for (limit, command) in [
        ("length (5 MB)", "echo a; ".repeat(625_000)),
        ("nesting", "$(".repeat(50_000)),
        ("brackets", format!("echo {}", "$(a)".repeat(60_000))),
        ("steps", "cat a | wc -l; ".repeat(15_000)),
        ("words", format!("echo {}", "{a,b}".repeat(40))),
        ("paths", "touch src/auth/{1..9000}".to_owned()),
    ] {
        let label = format!("a command past the limit on {limit}, due within 100 ms");
        bench.compare_with_empty(
            &label,
            create_guard_job(&command, "none"),
            RatioTarget::None,
        );
    }

    if let Some(peer) = bench.find_peer("npm/node_modules/.bin/cc-safety-net") {
        let build_peer_command = || {
            let mut command = sandbox.build_command(&peer);
            command.args(["hook", "--claude-code"]);
            command
        };
        let hazard = sandbox.build_bash_payload("git push --force");
        assert_eq!(
            ProcessOutput::run_with_stdin(&mut build_peer_command(), hazard.to_string())
                .get_decision(),
            "deny"
        );
        let test_command = "cargo test 2>&1 | tail -20";
        let peer_job = TimedJob::new(
            build_peer_command(),
            sandbox.build_bash_payload(test_command),
        );
        let job = create_guard_job(test_command, "none");
        bench.compare_jobs(
            "before a shell call",
            job,
            "cc-safety-net",
            peer_job,
            RatioTarget::None,
        );
    }
}
