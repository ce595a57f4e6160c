//! Tests the guard's decisions for complete phase files. The cases are model-written and
//! model-labelled.

use serde::Deserialize;
use serde_json::json;

use crate::support::{Sandbox, get_data_path};

#[derive(Deserialize)]
struct PhaseCase {
    name: String,
    phase_md: String,
    gitignore: Option<String>,
    files: Vec<String>,
    deny: Vec<String>,
    allow: Vec<String>,
    #[serde(default)]
    ask: Vec<String>,
}

#[test]
fn evaluates_common_phase_file_formats() {
    assert_cases_pass("phase-files.jsonl");
}

#[test]
fn evaluates_uncommon_phase_file_formats() {
    assert_cases_pass("phase-files-more.jsonl");
}

fn assert_cases_pass(file: &str) {
    let cases = std::fs::read_to_string(get_data_path(file)).unwrap();
    let cases = cases
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let failures: Vec<_> = cases.filter_map(|case| find_case_failure(&case)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn find_case_failure(case: &PhaseCase) -> Option<String> {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", &case.phase_md);
    case.gitignore
        .iter()
        .for_each(|rules| sandbox.write_file(".gitignore", rules));
    case.files
        .iter()
        .for_each(|file| sandbox.write_file(file, "a"));

    let mut mismatches = Vec::new();
    for (expected, paths) in [
        ("deny", &case.deny),
        ("none", &case.allow),
        ("ask", &case.ask),
    ] {
        for path in paths {
            let input = json!({"file_path": sandbox.resolve_path(path), "content": case.phase_md});
            let output = sandbox.run_hook(
                "scope-guard",
                &sandbox.build_tool_payload("PreToolUse", "Write", input),
            );
            if output.get_decision() != expected {
                mismatches.push(format!("{path}: {}, not {expected}", output.get_decision()));
            }
        }
    }
    let format_entries = || {
        sandbox
            .run_cli(["scope", "show"])
            .stdout
            .replace("\n\n", "\n")
    };
    (!mismatches.is_empty()).then(|| {
        format!(
            "{}: {}\n{}",
            case.name,
            mismatches.join("; "),
            format_entries()
        )
    })
}
