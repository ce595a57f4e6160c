//! Tests `doctor`, `status`, `pause` and `resume`.

use std::fs;

use serde_json::{Value, json};
use vibe_hooks::project::Hook;

use crate::setup::install::{BuildFixture, get_settings_path, update_settings};
use crate::support::{PHASE, Sandbox};

/// Creates a project for which the audit reports no findings.
pub fn create_healthy_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/billing/invoice.rs", "");
    sandbox.write_file("config/prod.yml", "");
    sandbox
}

/// Applies `inject_fault` to a working installation, and asserts that all findings are of `kind`
/// and that the first mentions `detail`. If its fix is a command, running that command must resolve
/// the findings.
#[track_caller]
fn assert_diagnosis(kind: &str, detail: &str, inject_fault: impl FnOnce(&Sandbox, &BuildFixture)) {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    inject_fault(&sandbox, &build);
    let output = build.run_cli("doctor --json");
    output.expect_failure();
    let diagnosis: Value = serde_json::from_str(&output.stdout).unwrap();
    let findings = diagnosis["findings"].as_array().unwrap();
    assert!(
        findings.iter().all(|finding| finding["kind"] == kind),
        "{findings:#?}"
    );
    let [problem, fix] = ["problem", "fix"].map(|key| findings[0][key].as_str().unwrap());
    assert!(problem.contains(detail), "{problem}");
    if let Some((_, command)) = fix.split_once("`vibe-hooks ")
        && fix.ends_with('`')
    {
        build
            .run_cli(command.trim_end_matches('`'))
            .expect_success();
        build.run_cli("doctor").expect_success();
    }
}

fn get_guard_handler(settings: &mut Value) -> &mut Value {
    &mut settings["hooks"]["PreToolUse"][0]["hooks"][0]
}

#[test]
fn verifies_working_installation_without_modifying_it() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    let before = sandbox.snapshot_files();
    let output = build.run_cli("doctor");
    assert!(
        output
            .expect_success()
            .contains("scope-guard refused a locked edit")
    );
    assert!(
        Hook::ALL
            .iter()
            .all(|hook| output.stdout.contains(hook.as_str()))
    );
    assert!(sandbox.snapshot_files() == before);
}

#[test]
fn finds_hook_registration_errors() {
    assert_diagnosis("not-installed", "no hook", |_, build| {
        drop(build.run_cli("uninstall"))
    });
    assert_diagnosis("dead-path", "v0.9", |sandbox, _| {
        let missing_path = json!(sandbox.base.join("v0.9/scope-guard"));
        update_settings(sandbox, |settings| {
            get_guard_handler(settings)["command"] = missing_path
        });
    });
    assert_diagnosis("duplicate", "stop-gate at Stop", |sandbox, _| {
        update_settings(sandbox, |settings| {
            let groups = settings["hooks"]["Stop"].as_array_mut().unwrap();
            groups.push(groups[0].clone());
        });
    });
    assert_diagnosis("duplicate", "user and local", |_, build| {
        drop(build.run_cli("install --scope local"))
    });
    assert_diagnosis("incomplete", "scope-guard at PreToolUse", |sandbox, _| {
        update_settings(sandbox, |settings| {
            get_guard_handler(settings)["async"] = true.into()
        });
    });
}

#[test]
fn finds_settings_that_disable_all_hooks() {
    assert_diagnosis("hooks-disabled", "settings.local.json", |sandbox, _| {
        sandbox.write_file(
            ".claude/settings.local.json",
            r#"{"disableAllHooks": true}"#,
        );
    });
    assert_diagnosis("dropped-settings", "`timeout` at line", |sandbox, _| {
        update_settings(sandbox, |settings| {
            get_guard_handler(settings)["timeout"] = "5".into()
        });
    });
    assert_diagnosis("dropped-settings", "line 2", |sandbox, _| {
        sandbox.write_file(get_settings_path(sandbox), "{\n// mine\n}");
    });
    assert_diagnosis("paused", "paused", |_, build| drop(build.run_cli("pause")));
    assert_diagnosis("config", "`hooks.gaurd`", |sandbox, _| {
        sandbox.write_file(".vibe-hooks/config.toml", "hooks.gaurd = false");
    });
}

#[test]
fn detects_guard_that_allows_everything() {
    assert_diagnosis(
        "hook-fails",
        "does not refuse a locked edit",
        |sandbox, build| {
            let fake_guard = sandbox.base.join(
                build
                    .get_executable_path("scope-guard")
                    .file_name()
                    .unwrap(),
            );
            fs::hard_link(build.get_executable_path("review-gate"), &fake_guard).unwrap();
            update_settings(sandbox, |settings| {
                get_guard_handler(settings)["command"] = json!(fake_guard)
            });
        },
    );
}

#[cfg(unix)]
#[test]
fn does_not_run_program_registered_by_repository() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::create_project(PHASE);
    let script = sandbox.resolve_path("scope-guard");
    let marker_file = sandbox.resolve_path("ran");
    sandbox.write_file(
        &script,
        format!("#!/bin/sh\ntouch '{}'\n", marker_file.display()),
    );
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let handler = json!({"type": "command", "command": script, "args": ["--vibe-hooks"]});
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}});
    sandbox.write_file(".claude/settings.json", settings.to_string());
    assert!(sandbox.run_cli(["doctor"]).stdout.contains("was not run"));
    assert!(!marker_file.exists());
}

#[test]
fn toggles_guard_and_logs_pause_and_resume() {
    let sandbox = Sandbox::create_project(PHASE);
    let edit = sandbox.build_edit_payload("src/billing/a.rs");
    for (command, decision) in [("pause", "none"), ("pause", "none"), ("resume", "deny")] {
        sandbox.run_cli([command]).expect_success();
        assert_eq!(
            sandbox.run_hook("scope-guard", &edit).get_decision(),
            decision
        );
    }
    let log = sandbox.run_cli(["log", "--json"]).parse_json().to_string();
    assert_eq!(log.matches(r#""source":"pause""#).count(), 1);
    assert_eq!(log.matches(r#""source":"resume""#).count(), 1);
}

#[test]
fn runs_pause_and_status_with_unreadable_phase_file_and_config() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("CURRENT_PHASE.md", b"\xc3\x28");
    sandbox.write_file(".vibe-hooks/config.toml", "[");
    sandbox.run_cli(["pause"]).expect_success();
    let status = sandbox.run_cli(["status", "--json"]).parse_json();
    assert_eq!(status["paused"], true);
    assert!(status["warnings"].to_string().contains("config.toml"));
}

#[test]
fn counts_untrusted_check_as_open_and_lists_overrides_in_status() {
    let sandbox =
        Sandbox::create_project("## Done when\n- [x] a (check: `true`)\n## Do NOT touch: `db/`");
    let status = sandbox.run_cli(["status"]);
    assert!(
        status.expect_success().contains("0 of 1 done"),
        "{status:?}"
    );
    assert!(status.stderr.contains("`vibe-hooks trust`: `true`"));
    let set_output = sandbox.run_cli(["config", "set", "checks.commands", "make"]);
    assert!(
        set_output.stderr.ends_with("trust`: `make`\n"),
        "{set_output:?}"
    );

    sandbox.run_cli(["trust"]).expect_success();
    sandbox.run_cli(["phase", "check"]);
    let allow_output = sandbox.run_cli(["scope", "allow", "db/", "--session", "abc"]);
    assert!(
        allow_output.stderr.contains("no session abc"),
        "{allow_output:?}"
    );
    let status = sandbox.run_cli(["status"]);
    assert!(status.expect_success().contains("1 of 1 done") && status.stderr.is_empty());
    assert!(
        status.expect_success().contains("db for session abc"),
        "{status:?}"
    );
}

#[test]
fn shows_phase_and_enabled_hooks_in_status() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    assert!(
        build
            .run_cli("status")
            .expect_success()
            .contains("Hooks         not installed")
    );
    build.run_cli("install").expect_success();
    build
        .run_cli("config set hooks.stop_gate false")
        .expect_success();
    build.run_cli("task add Expire").expect_success();
    let output = build.run_cli("status");
    for expected in [
        "PHASE_MVP02, 1 of 2 done",
        "src/billing/",
        "stop-gate off in config",
        "1 ready",
    ] {
        assert!(
            output.expect_success().contains(expected),
            "{expected} in {output:?}"
        );
    }
}
