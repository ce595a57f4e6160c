//! Benchmarks review-gate on pushes and on calls that do not push.

use crate::measure::{BenchmarkRunner, RatioTarget, TimedJob};
use crate::support::{PHASE, Sandbox};

/// Text that contains many keywords of the secret detection rules, but no secret.
const KEYWORD_TEXT: &str = r#"{"usage":{"input_tokens":1200,"output_tokens":34},"text":"The parser reads the next token and looks up its key.\nfn login(user: &str, password: &str) -> Result<Token> {\n    let key = cache.key(user);\n    // See https://example.com/docs for the details of each step.\n    session.start(key, options)\n}\n"}
"#;

pub fn run_benchmarks(bench: &BenchmarkRunner) {
    let sandbox = Sandbox::create_project(PHASE);
    for number in 0..5 {
        sandbox.write_file(format!("src/{number}.rs"), KEYWORD_TEXT.repeat(20));
        sandbox.commit_all("Add a module");
    }
    let create_job = |command: &str, expected: &str| {
        let payload = sandbox.build_bash_payload(command);
        let output = sandbox.run_hook("review-gate", &payload);
        assert!(output.get_model_context().contains(expected) && output.get_decision() == "none");
        assert_eq!(output.expect_success().is_empty(), expected.is_empty());
        TimedJob::new(sandbox.build_product_command("review-gate"), payload)
    };
    sandbox.write_file("package.json", r#"{"scripts": {"test": "tsc && jest"}}"#);
    for command in [
        "cargo test --all 2>&1",
        "git status && git diff --stat",
        "npm test",
    ] {
        let label = format!("review-gate, `{command}`");
        bench.compare_with_empty(&label, create_job(command, ""), RatioTarget::AtMost(2.0));
    }
    let push = create_job("git push", "sends 5 commits");
    bench.compare_with_empty("review-gate, a push of 5 commits", push, RatioTarget::None);

    sandbox.write_file(
        "large.jsonl",
        KEYWORD_TEXT.repeat(50_000_000 / KEYWORD_TEXT.len()),
    );
    sandbox.commit_all("Add a large file");
    let mut log = sandbox.build_command("git");
    log.args(["log", "-p"]);
    bench.compare_jobs(
        "review-gate, a push of 50 MB of text",
        create_job("git push", "sends 6 commits"),
        "git log -p",
        TimedJob::new(log, ""),
        RatioTarget::None,
    );
}
