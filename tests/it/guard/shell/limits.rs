//! Tests that no command makes the analysis panic, hang or overflow the stack, and that change
//! detection still covers a command that exceeds the limits.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use vibe_hooks::claude::ShellDialect;
use vibe_hooks::guard::shell::{AnalysisLimit, PathEffect};

use super::analysis::analyze_command;
use crate::support::{PHASE, Sandbox};

const FRAGMENTS: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    ";",
    "&&",
    "||",
    "|",
    "&",
    "(",
    ")",
    "{ ",
    " }",
    "{",
    "}",
    "[[ ",
    " ]]",
    "[",
    "]",
    "$(",
    "$((",
    "${",
    "`",
    "'",
    "\"",
    "\\",
    "$'",
    "<(",
    ">",
    ">>",
    "<",
    "<<E\n",
    "\nE\n",
    "<<<",
    "2>&1",
    "#",
    "=",
    ",",
    "..",
    "*",
    "?",
    "~",
    "/",
    "%",
    ":",
    "-",
    "--",
    "!",
    "@",
    "$a",
    "$@",
    "a",
    "a=",
    "f",
    "f()",
    "é",
    "결",
    "\0",
    "\r",
    "0",
    "1",
    "99999999999999999999",
    "if ",
    "then ",
    "fi",
    "for a in ",
    "while ",
    "do ",
    "done",
    "case ",
    " in ",
    ";;",
    "esac",
    "eval ",
    "sh -c ",
    "cd ",
    "echo ",
    "printf ",
    "read ",
    "rm -r ",
    "cp ",
    "mv ",
    "ln -s ",
    "chmod ",
    "sed -i ",
    "s/",
    "find ",
    "-exec ",
    "-name ",
    "xargs ",
    "-I",
    "tar ",
    "grep -l ",
    "head -",
    "env ",
    "rsync ",
    "rename ",
    "patch ",
    "python -c ",
    "open(",
    "os.system(",
    "node -e ",
    "perl -pi -e ",
    "Set-Content ",
    "Remove-Item ",
    "iex ",
];

fn create_proptest_config() -> Config {
    Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Analyzes `command` in both dialects, evaluates every lazy result, and asserts the invariants.
fn assert_analysis_invariants(sandbox: &Sandbox, command: &str) {
    for dialect in [ShellDialect::Bash, ShellDialect::PowerShell] {
        let analysis = analyze_command(dialect, command, &sandbox.root);
        assert!(
            !analysis.is_read_only || analysis.changes.is_empty(),
            "{command}"
        );
        for change in &analysis.changes {
            assert!(change.path.is_absolute(), "{command}");
            if let PathEffect::Write(content) = &change.effect {
                content.get_exact_text();
            }
        }
        analysis
            .invocations
            .iter()
            .for_each(|invocation| drop(invocation.parse_git_call()));
    }
}

#[test]
fn analyzes_any_combination_of_shell_fragments() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("a", "a\né\n");
    // Every path is made relative, so that no directory walk leaves the sandbox.
    let fragments = prop::collection::vec(prop::sample::select(FRAGMENTS), 0..24);
    proptest!(create_proptest_config(), |(fragments in fragments)| {
        let command = fragments.concat().replace('/', "a/").replace("..", "1..3");
        assert_analysis_invariants(&sandbox, &command);
        assert_analysis_invariants(&sandbox, &format!("python3 - <<'END'\n{command}\nEND"));
        assert_analysis_invariants(&sandbox, &format!("sed -i '{}' a", fragments.concat().replace('\'', "")));
    });
}

#[test]
fn analyzes_any_splice_of_real_commands() {
    let sandbox = Sandbox::create_empty();
    let text =
        std::fs::read_to_string(crate::support::get_data_path("shell-commands.jsonl")).unwrap();
    let parse_command = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["command"]
            .as_str()
            .unwrap()
            .chars()
            .collect()
    };
    let commands: Vec<Vec<char>> = text.lines().map(parse_command).collect();
    let command_strategy = || {
        (
            prop::sample::select(commands.clone()),
            any::<prop::sample::Index>(),
        )
    };
    proptest!(create_proptest_config(), |((a, cut_a) in command_strategy(), (b, cut_b) in command_strategy())| {
        let chars = a[..cut_a.index(a.len())].iter().chain(&b[cut_b.index(b.len())..]);
        assert_analysis_invariants(&sandbox, &chars.collect::<String>().replace(" /", " a/"));
    });
}

#[test]
fn stops_at_each_limit_and_reports_not_read_only() {
    let sandbox = Sandbox::create_empty();
    for (command, limit) in [
        (
            format!("echo {}", "a ".repeat(200_000)),
            Some(AnalysisLimit::Length),
        ),
        ("(".repeat(10_000), Some(AnalysisLimit::Nesting)),
        (
            format!("echo {}", "\"$(".repeat(10_000)),
            Some(AnalysisLimit::Nesting),
        ),
        ("f() { f; f; }; f".to_owned(), Some(AnalysisLimit::Nesting)),
        (
            "a='eval \"$a\"'; eval \"$a\"".to_owned(),
            Some(AnalysisLimit::Nesting),
        ),
        (
            format!("{}ls", "env ".repeat(200)),
            Some(AnalysisLimit::Nesting),
        ),
        (
            "for a in {1..200}; do for b in {1..200}; do :; done; done".to_owned(),
            None,
        ),
        (
            format!("echo {}", "{a,b}".repeat(40)),
            Some(AnalysisLimit::Words),
        ),
        (
            format!("a=aaaaaaaa; {}", "a=$a$a; ".repeat(60)),
            Some(AnalysisLimit::Text),
        ),
        (
            format!("echo {}", "$(a)".repeat(60_000)),
            Some(AnalysisLimit::Brackets),
        ),
        (
            format!("echo {}", r"{\}".repeat(60_000)),
            Some(AnalysisLimit::Brackets),
        ),
        ("touch {1..9000}".to_owned(), Some(AnalysisLimit::Paths)),
        ("if a; then ".repeat(5_000), None),
        ("a && ".repeat(20_000), None),
        (format!("echo {}", "$(echo ')' ".repeat(2_000)), None),
    ] {
        let analysis = analyze_command(ShellDialect::Bash, &command, &sandbox.root);
        assert!(!analysis.is_read_only, "{command:.40}");
        assert!(
            limit.is_none() || analysis.exceeded_limit == limit,
            "{command:.40}: {:?}",
            analysis.exceeded_limit
        );
    }
}

#[test]
fn allows_command_over_limits_and_detects_its_changes() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("config/prod.yml", "before");
    let input = json!({"command": format!("echo {}", "a ".repeat(200_000))});
    let run_guard = |event| {
        sandbox.run_hook(
            "scope-guard",
            &sandbox.build_tool_payload(event, "Bash", input.clone()),
        )
    };
    assert_eq!(run_guard("PreToolUse").get_decision(), "none");
    sandbox.write_file("config/prod.yml", "changed during the call");
    assert!(
        run_guard("PostToolUse")
            .get_model_context()
            .contains("config/prod.yml")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn second_pass_repeats_no_path_lookup() {
    use crate::support::{PHASE, ProcessOutput, Sandbox, get_executable_path};

    let sandbox = Sandbox::create_project(PHASE);
    let probe = sandbox.build_command("strace").arg("true").output();
    if !probe.is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: strace is not available");
        return;
    }
    let count_lookups = |command: &str| {
        let mut strace = sandbox.build_command("strace");
        strace.args(["-o", "../trace", "-e", "trace=%file"]);
        strace.arg(get_executable_path("scope-guard"));
        ProcessOutput::run_with_stdin(&mut strace, sandbox.build_bash_payload(command).to_string())
            .expect_success();
        sandbox.read_file("../trace").matches("/file-50\"").count()
    };
    let count_within_limit = count_lookups("touch file-{1..100}");
    assert!(count_within_limit > 0);
    assert_eq!(count_lookups("touch file-{1..9000}"), count_within_limit);
}
