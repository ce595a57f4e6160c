//! Tests invariants that every hook must satisfy for any input.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::project::{Hook, Project};

use crate::support::{self, PHASE, ProcessOutput, SESSION_ID, Sandbox};

const TRANSCRIPT: &str = "transcripts/resumed/f4495595-1a8b-4934-98f7-ac36a1157aca.jsonl";

/// Returns recorded Claude Code payloads by file name, with their paths rewritten for `sandbox`.
/// Also writes a recorded transcript there.
fn prepare_payloads(sandbox: &Sandbox) -> Vec<(String, Value)> {
    sandbox.write_file(
        sandbox.get_transcript_path(SESSION_ID),
        fs::read(support::get_data_path(TRANSCRIPT)).unwrap(),
    );
    let escape_path = |path: &Path| json!(path).to_string().trim_matches('"').to_owned();
    let read_payload = |file: PathBuf| {
        let text = fs::read_to_string(&file).unwrap();
        let text = text.replace("/home/user/project", &escape_path(&sandbox.root));
        let text = text.replace("/home/user", &escape_path(&sandbox.home));
        let mut payload: Value = serde_json::from_str(&text).unwrap();
        payload["session_id"] = json!(SESSION_ID);
        payload["transcript_path"] = json!(sandbox.get_transcript_path(SESSION_ID));
        (file.file_name().unwrap().display().to_string(), payload)
    };
    let files = fs::read_dir(support::get_data_path("payloads")).unwrap();
    let mut payloads: Vec<_> = files
        .map(|file| read_payload(file.unwrap().path()))
        .collect();
    payloads.sort_by(|a, b| a.0.cmp(&b.0));
    assert!(payloads.len() >= 50);
    payloads
}

/// Creates a project with a commit, staged changes and unstaged changes.
fn create_dirty_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/billing/tax.rs", "a");
    sandbox.commit_all("Start");
    sandbox.write_file("staged.txt", "a");
    sandbox.run_git(["add", "staged.txt"]);
    sandbox.write_file("staged.txt", "b");
    sandbox
}

/// Returns every file in `sandbox` that is not under `excluded_directories`, with its content.
fn snapshot_files_excluding(
    sandbox: &Sandbox,
    excluded_directories: &[PathBuf],
) -> Vec<(PathBuf, Vec<u8>)> {
    let mut contents = sandbox.snapshot_files();
    contents.retain(|(path, _)| {
        !excluded_directories
            .iter()
            .any(|directory| path.starts_with(directory))
    });
    contents
}

fn get_state_directories(sandbox: &Sandbox) -> [PathBuf; 2] {
    [
        sandbox.get_config_directory().join("vibe-hooks"),
        sandbox.resolve_path(".git/vibe-hooks"),
    ]
}

#[track_caller]
fn assert_unchanged(before: &[(PathBuf, Vec<u8>)], after: &[(PathBuf, Vec<u8>)], actor: &str) {
    let changed = after.iter().filter(|file| !before.contains(file));
    let removed = before.iter().filter(|file| !after.contains(file));
    let paths: Vec<_> = changed.chain(removed).map(|(path, _)| path).collect();
    assert!(paths.is_empty(), "{actor} changed {paths:#?}");
}

#[test]
fn prints_nothing_and_writes_only_token_counts_outside_project() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q"]);
    let payloads = prepare_payloads(&sandbox);
    for &hook in Hook::ALL {
        let ledger = [sandbox.get_config_directory().join("vibe-hooks")];
        let excluded_directories = if hook == Hook::TokenCollector {
            &ledger[..]
        } else {
            &[]
        };
        let before = snapshot_files_excluding(&sandbox, excluded_directories);
        for (name, payload) in &payloads {
            let output = sandbox.run_hook(hook.as_str(), payload);
            assert_eq!(
                (output.expect_success(), &*output.stderr),
                ("", ""),
                "{hook} on {name}"
            );
        }
        assert_unchanged(
            &before,
            &snapshot_files_excluding(&sandbox, excluded_directories),
            hook.as_str(),
        );
    }
}

#[test]
fn never_returns_allow_fails_or_modifies_repository_inside_project() {
    let sandbox = create_dirty_project();
    let payloads = prepare_payloads(&sandbox);
    let before = snapshot_files_excluding(&sandbox, &get_state_directories(&sandbox));
    for (name, payload) in &payloads {
        for hook in Hook::ALL {
            let output = sandbox.run_hook(hook.as_str(), payload);
            let context = format!("{hook} on {name}: {output:?}");
            assert!(
                output.stderr.is_empty() && output.stdout.lines().count() <= 1,
                "{context}"
            );
            assert!(
                output.get_decision() != "allow" && !output.stdout.contains(":null"),
                "{context}"
            );
            assert!(
                !output
                    .get_user_message()
                    .starts_with(&format!("vibe-hooks {hook}:")),
                "{context}"
            );
            assert!(
                !output.get_reason().contains("cannot tell whether"),
                "{context}"
            );
            if let Some(specific_output) = output.parse_json().get("hookSpecificOutput") {
                assert_eq!(
                    specific_output["hookEventName"], payload["hook_event_name"],
                    "{context}"
                );
            }
        }
    }
    assert_unchanged(
        &before,
        &snapshot_files_excluding(&sandbox, &get_state_directories(&sandbox)),
        "a hook",
    );
}

#[test]
fn exits_1_with_one_line_on_invalid_payload() {
    for sandbox in [Sandbox::create_empty(), create_dirty_project()] {
        let valid_payload = sandbox.build_edit_payload("src/billing/tax.rs").to_string();
        let deeply_nested = "[".repeat(100_000);
        let before = sandbox.snapshot_files();
        for input in [
            "",
            " \n",
            &valid_payload[..valid_payload.len() / 2],
            "[]",
            "{}",
            "null",
            "\0\u{1b}",
            &deeply_nested,
        ] {
            for hook in Hook::ALL {
                let output = ProcessOutput::run_with_stdin(
                    &mut sandbox.build_product_command(hook.as_str()),
                    input,
                );
                assert_eq!(
                    output.expect_failure().lines().count(),
                    1,
                    "{hook}: {output:?}"
                );
                assert!(
                    output.stderr.contains("cannot read the payload") && output.stdout.is_empty()
                );
            }
        }
        assert_unchanged(&before, &sandbox.snapshot_files(), "an unreadable payload");
    }
}

#[test]
fn handles_50_mb_payload() {
    for (sandbox, guard_decision) in [
        (Sandbox::create_empty(), "none"),
        (create_dirty_project(), "deny"),
    ] {
        let input = json!({"file_path": sandbox.resolve_path("src/billing/big"), "content": "BIG"});
        let payload = sandbox
            .build_tool_payload("PreToolUse", "Write", input)
            .to_string();
        let file = sandbox.base.join("payload.json");
        fs::write(
            &file,
            payload.replace("BIG", &"0123456789".repeat(5_000_000)),
        )
        .unwrap();
        for &hook in Hook::ALL {
            let output = ProcessOutput::run_command(
                sandbox
                    .build_product_command(hook.as_str())
                    .stdin(fs::File::open(&file).unwrap()),
            );
            let expected = if hook == Hook::ScopeGuard {
                guard_decision
            } else {
                "none"
            };
            assert_eq!(output.get_decision(), expected, "{hook}");
            assert!(output.stdout.len() < 2000, "{hook}");
        }
    }
}

#[test]
fn writes_nothing_on_replay() {
    let sandbox = create_dirty_project();
    let mut payloads = prepare_payloads(&sandbox);
    payloads.push((
        "a refusal".into(),
        sandbox.build_edit_payload("src/billing/tax.rs"),
    ));
    let before = sandbox.snapshot_files();
    for (name, payload) in &payloads {
        let mut replay = sandbox.build_product_command("vibe-hooks");
        let output =
            ProcessOutput::run_with_stdin(replay.args(["replay", "-"]), payload.to_string());
        assert!(
            output.expect_success().contains("would")
                || output.expect_success().contains("No hook"),
            "{name}"
        );
        assert_unchanged(&before, &sandbox.snapshot_files(), name);
    }
}

/// Returns a project and a payload for which `hook` produces output or stores data.
fn create_triggering_scenario(hook: Hook) -> (Sandbox, Value) {
    let sandbox = create_dirty_project();
    prepare_payloads(&sandbox);
    let payload = match hook {
        Hook::ScopeGuard => sandbox.build_edit_payload("src/billing/tax.rs"),
        Hook::ReviewGate => sandbox.build_bash_payload("git push"),
        Hook::SessionStart => sandbox.build_payload("SessionStart", json!({"source": "startup"})),
        Hook::StopGate => {
            sandbox
                .run_cli(["review", "done", "--finding", "Left in review"])
                .expect_success();
            sandbox.build_payload("Stop", json!({}))
        }
        Hook::TranscriptSaver | Hook::TokenCollector => {
            sandbox.build_payload("SessionEnd", json!({}))
        }
    };
    (sandbox, payload)
}

#[test]
fn disables_each_hook_by_pause_or_config() {
    for &hook in Hook::ALL {
        let (sandbox, payload) = create_triggering_scenario(hook);
        let has_effect = || {
            let before = sandbox.snapshot_files();
            !sandbox
                .run_hook(hook.as_str(), &payload)
                .expect_success()
                .is_empty()
                || sandbox.snapshot_files() != before
        };
        let project = Project::find_containing(
            &ConfigDirectory::new(sandbox.get_config_directory()),
            &sandbox.root,
        )
        .unwrap();
        project.set_paused(true).unwrap();
        assert!(!has_effect(), "{hook} while paused");
        project.set_paused(false).unwrap();
        sandbox.write_file(".vibe-hooks/config.toml", format!("hooks.{hook} = false"));
        assert!(!has_effect(), "{hook} while switched off");
        sandbox.write_file(".vibe-hooks/config.toml", "");
        assert!(has_effect(), "{hook} while on");
    }
}

#[test]
fn ignores_duplicate_event_from_second_installation() {
    for &hook in Hook::ALL {
        let (sandbox, payload) = create_triggering_scenario(hook);
        let run_installation = |installation: &str| {
            ProcessOutput::run_with_stdin(
                sandbox
                    .build_product_command(hook.as_str())
                    .arg(installation),
                payload.to_string(),
            )
        };
        let read_reports = || {
            let reports = [
                &["log", "--json"][..],
                &["usage", "--json"],
                &["sessions", "list", "--json"],
            ];
            reports.map(|args| sandbox.run_cli(args).parse_json())
        };
        let first = run_installation("user");
        let reports_before = read_reports();
        let second = run_installation("project");
        // Claude Code applies each hook's decision independently, so a denial must be repeated.
        let expected = if first.get_decision() == "none" {
            ""
        } else {
            first.expect_success()
        };
        assert_eq!(second.expect_success(), expected, "{hook}");
        assert_eq!(read_reports(), reports_before, "{hook}");
    }
}
