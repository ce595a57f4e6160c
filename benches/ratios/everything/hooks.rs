//! Benchmarks each hook as Claude Code runs it, and the total time of the hooks per action.

use serde_json::{Value, json};

use super::table::{Iteration, ResultRow};
use super::{PerSize, ResultTable};
use crate::measure::TimedJob;
use crate::support::transcripts::TranscriptGenerator;
use crate::support::{SESSION_ID, Sandbox, append_text};

const ROUNDS: usize = 200;

pub(super) fn benchmark_hooks(projects: &PerSize<Sandbox>, table: &mut ResultTable) {
    let mut generators = projects.each_ref().map(|sandbox| {
        sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), "");
        TranscriptGenerator::new(2)
    });
    let cycles = projects.each_ref().map(build_cycles);
    for (index, (total_label, calls)) in cycles[0].iter().enumerate() {
        let labels: Vec<_> = calls.iter().map(format_label).collect();
        let rows = table.add_jobs(
            ROUNDS,
            &labels,
            |Iteration {
                 size_index,
                 step_index,
                 round,
             }| {
                create_job(
                    &projects[size_index],
                    &mut generators[size_index],
                    &cycles[size_index][index].1[step_index],
                    round,
                )
            },
        );
        if let Some(label) = total_label {
            table.add_row(ResultRow {
                label: format!("**All hooks, {label}**"),
                median_ms: std::array::from_fn(|size| {
                    rows.iter().map(|row| row.median_ms[size]).sum()
                }),
                peak_memory: String::new(),
            });
        }
    }
}

/// A hook name and its payload.
type HookInvocation = (&'static str, Value);

/// The label of the total row, if there is one, and the hook invocations that it sums.
type HookCycle = (Option<&'static str>, Vec<HookInvocation>);

fn build_cycles(sandbox: &Sandbox) -> Vec<HookCycle> {
    let event_payload = |name| sandbox.build_payload(name, json!({"source": "startup"}));
    let file = sandbox.resolve_path("src/area2/part0/file2.py");
    let edit_payload =
        |event| sandbox.build_tool_payload(event, "Edit", json!({"file_path": file}));
    let shell_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "cargo test -q"}));
    let before = "PreToolUse";
    let after = "PostToolUse";
    let stop_hooks = ["stop-gate", "transcript-saver", "token-collector"];
    let build_invocations = |name, hooks: &[_]| {
        hooks
            .iter()
            .map(|hook| (*hook, event_payload(name)))
            .collect()
    };
    vec![
        (None, build_invocations("SessionStart", &["session-start"])),
        (None, build_invocations("SubagentStart", &["session-start"])),
        (
            Some("one edit"),
            vec![
                ("scope-guard", edit_payload(before)),
                ("scope-guard", edit_payload(after)),
            ],
        ),
        (
            Some("one shell call"),
            vec![
                ("scope-guard", shell_payload(before)),
                ("review-gate", shell_payload(before)),
                ("scope-guard", shell_payload(after)),
            ],
        ),
        (
            Some("the end of a turn"),
            build_invocations("Stop", &stop_hooks),
        ),
        (None, build_invocations("SessionEnd", &stop_hooks[1..])),
    ]
}

fn format_label((hook, payload): &HookInvocation) -> String {
    let words = ["hook_event_name", "tool_name"].map(|key| payload[key].as_str());
    let words: Vec<_> = words.into_iter().flatten().collect();
    format!("`{hook}`, {}", words.join(" "))
}

fn create_job(
    sandbox: &Sandbox,
    generator: &mut TranscriptGenerator,
    (hook, payload): &HookInvocation,
    round: usize,
) -> TimedJob<'static> {
    if *hook == "transcript-saver" {
        let turn = generator.generate_turn(SESSION_ID, sandbox.root.to_str().unwrap());
        append_text(&sandbox.get_transcript_path(SESSION_ID), &turn);
    }
    let mut payload = payload.clone();
    payload["tool_use_id"] = json!(format!("toolu_{round}"));
    let mut command = sandbox.build_product_command(hook);
    command.env("CLAUDE_PID", std::process::id().to_string());
    TimedJob::new(command, payload)
}
