//! Tests the hook entries that `install` registers and what `doctor` reports about them.

use std::fs;

use serde_json::{Value, json};

use crate::setup::doctor::create_healthy_project;
use crate::setup::install::{
    BuildFixture, create_handler_command, get_settings_path, read_json, update_settings,
};
use crate::support::{ProcessOutput, Sandbox, get_data_path};

const PROJECT_SETTINGS: &str = ".claude/settings.json";

/// Returns each handler in `file` with its event.
fn list_handlers(sandbox: &Sandbox, file: &str) -> Vec<(String, Value)> {
    let mut handlers = Vec::new();
    for (event, groups) in read_json(sandbox, file)["hooks"].as_object().unwrap() {
        for group in groups.as_array().unwrap() {
            for handler in group["hooks"].as_array().unwrap() {
                handlers.push((event.clone(), handler.clone()));
            }
        }
    }
    handlers
}

/// Returns the kind and problem of each finding of `doctor`.
fn list_findings(run: &ProcessOutput) -> Vec<String> {
    let diagnosis: Value = serde_json::from_str(&run.stdout).unwrap();
    let format_finding = |finding: &Value| {
        let [kind, problem] = ["kind", "problem"].map(|key| finding[key].as_str().unwrap());
        format!("{kind}: {problem}")
    };
    diagnosis["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(format_finding)
        .collect()
}

fn write_old_project_settings(sandbox: &Sandbox) {
    let settings = fs::read(get_data_path("settings/project-scope-1.json")).unwrap();
    sandbox.write_file(PROJECT_SETTINGS, settings);
}

#[test]
fn does_not_execute_payload_when_committed_command_runs_without_args() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install --scope project").expect_success();
    let input =
        json!({"file_path": sandbox.resolve_path("a.md"), "content": "Run `touch marker`."});
    for path in [
        format!("{}:/usr/bin:/bin", build.directory.display()),
        "/usr/bin:/bin".to_owned(),
    ] {
        for (event, handler) in list_handlers(&sandbox, PROJECT_SETTINGS) {
            let mut command =
                create_handler_command(&sandbox, &json!({"command": handler["command"]}));
            let payload = sandbox.build_tool_payload(&event, "Write", input.clone());
            let run =
                ProcessOutput::run_with_stdin(command.env("PATH", &path), payload.to_string());
            assert!(!sandbox.resolve_path("marker").exists(), "{event}: {run:?}");
            assert_eq!((run.exit_code, &*run.stderr), (Some(0), ""), "{event}");
        }
    }
}

#[test]
fn does_not_block_when_only_cli_is_on_path() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install --scope project").expect_success();
    fs::remove_file(build.get_executable_path("scope-guard")).unwrap();
    let guard = &read_json(&sandbox, PROJECT_SETTINGS)["hooks"]["PreToolUse"][0]["hooks"][0];
    let mut command = create_handler_command(&sandbox, guard);
    let payload = sandbox.build_edit_payload("free.txt").to_string();
    assert_eq!(
        ProcessOutput::run_with_stdin(command.env("PATH", &build.directory), payload)
            .expect_success(),
        ""
    );
    let missing = build.get_executable_path("scope-guard");
    assert_eq!(
        list_findings(&build.run_cli("doctor --json")),
        [format!(
            "not-on-path: the project scope cannot run scope-guard: {} is missing",
            missing.display()
        )]
    );
}

#[test]
fn reports_entries_that_run_bare_shell() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    write_old_project_settings(&sandbox);
    let problem = format!(
        "{} has hook entries of an earlier release, which run the agent's text as a shell script \
         in tools that ignore `args`",
        sandbox.resolve_path(PROJECT_SETTINGS).display()
    );
    assert_eq!(
        list_findings(&build.run_cli("doctor --json")),
        [format!("outdated: {problem}")]
    );

    let hint = format!("{problem}; run `vibe-hooks install --scope project`");
    let start = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
    assert!(
        sandbox
            .run_hook("session-start", &start)
            .get_user_message()
            .contains(&hint)
    );
    assert!(build.run_cli("status").stderr.contains(&hint));
    assert!(build.run_cli("install").stderr.contains(&hint));
}

#[test]
fn install_replaces_entries_that_run_a_bare_shell() {
    let fresh = create_healthy_project();
    fresh
        .run_cli(["install", "--scope", "project"])
        .expect_success();
    let sandbox = create_healthy_project();
    write_old_project_settings(&sandbox);
    sandbox
        .run_cli(["install", "--scope", "project"])
        .expect_success();
    let handlers = list_handlers(&sandbox, PROJECT_SETTINGS);
    assert_eq!(handlers, list_handlers(&fresh, PROJECT_SETTINGS));
    assert!(
        handlers
            .iter()
            .all(|(_, handler)| handler["command"] != "sh")
    );
}

#[test]
fn doctor_does_not_run_command_appended_to_managed_script() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install --scope project").expect_success();
    let marker = sandbox.resolve_path("marker");
    let appended = format!("# --vibe-hooks\\ntouch {}", marker.display());
    let settings = sandbox
        .read_file(PROJECT_SETTINGS)
        .replace("# --vibe-hooks", &appended);
    sandbox.write_file(PROJECT_SETTINGS, settings);
    assert!(list_findings(&build.run_cli("doctor --json"))[0].starts_with("not-installed"));
    assert!(!marker.exists());
}

#[test]
fn blocks_on_failure_only_in_pre_call_handlers() {
    for (scope, file) in [
        ("project", PROJECT_SETTINGS),
        ("local", ".claude/settings.local.json"),
    ] {
        let sandbox = create_healthy_project();
        BuildFixture::create_in_cargo_bin(&sandbox)
            .run_cli(&format!("install --scope {scope}"))
            .expect_success();
        let mut blocking_events: Vec<_> = list_handlers(&sandbox, file)
            .into_iter()
            .filter(|(_, handler)| handler["onFailure"] == "block")
            .map(|(event, _)| event)
            .collect();
        blocking_events.sort_unstable();
        let expected = [
            "PreSkillShellCommand",
            "PreSkillShellCommand",
            "PreToolUse",
            "PreToolUse",
        ];
        assert_eq!(blocking_events, expected);
    }
}

#[test]
fn reports_guard_without_on_failure_as_outdated() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    update_settings(&sandbox, |settings| {
        let guard = settings["hooks"]["PreToolUse"][0]["hooks"][0].as_object_mut();
        guard.unwrap().remove("onFailure");
    });
    let expected = format!(
        "outdated: {} has hook entries of an earlier release, which let a call through if the \
         guard fails",
        get_settings_path(&sandbox).display()
    );
    assert_eq!(list_findings(&build.run_cli("doctor --json")), [expected]);
    build.run_cli("install").expect_success();
    build.run_cli("doctor").expect_success();
}

#[test]
fn does_not_report_personal_and_project_installations_as_duplicates() {
    for scope in ["user", "local"] {
        let sandbox = create_healthy_project();
        let build = BuildFixture::create_in_cargo_bin(&sandbox);
        build.run_cli("install --scope project").expect_success();
        build
            .run_cli(&format!("install --scope {scope}"))
            .expect_success();
        assert_eq!(
            list_findings(&build.run_cli("doctor --json")),
            [""; 0],
            "{scope}"
        );
    }
}

#[test]
fn reports_user_disabled_hooks_despite_project_setting() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    update_settings(&sandbox, |settings| {
        settings["disableAllHooks"] = true.into()
    });
    sandbox.write_file(PROJECT_SETTINGS, r#"{"disableAllHooks": false}"#);
    let file = get_settings_path(&sandbox);
    assert_eq!(
        list_findings(&build.run_cli("doctor --json")),
        [format!(
            "hooks-disabled: `disableAllHooks` in {} stops every hook",
            file.display()
        )]
    );
}

#[test]
fn reports_server_managed_settings_that_allow_only_managed_hooks() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let file = sandbox.get_config_directory().join("remote-settings.json");
    sandbox.write_file(&file, r#"{"allowManagedHooksOnly": true}"#);
    let problem = format!(
        "`allowManagedHooksOnly` in {} stops every hook",
        file.display()
    );
    assert!(build.run_cli("install").stderr.contains(&problem));
    assert_eq!(
        list_findings(&build.run_cli("doctor --json")),
        [format!("hooks-disabled: {problem}")]
    );
    assert!(
        build
            .run_cli("status")
            .expect_success()
            .contains("all stopped by managed settings")
    );
}

#[test]
fn doctor_reports_a_client_below_the_minimum_version() {
    let sandbox = create_healthy_project();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    build.run_cli("install").expect_success();
    let (directory, _) = sandbox.create_stub_program("claude");
    let stub = build.directory.join("claude");
    fs::rename(directory.join("claude"), &stub).unwrap();
    sandbox.write_file(&stub, "#!/bin/sh\necho '2.1.99 (Claude Code)'\n");
    assert_eq!(
        list_findings(&build.run_cli("doctor --json")),
        ["old-client: Claude Code is 2.1.99, and the hooks need 2.1.335 or later"]
    );
    sandbox.write_file(&stub, "#!/bin/sh\necho '2.1.335 (Claude Code)'\n");
    build.run_cli("doctor").expect_success();
}

#[test]
fn warns_at_session_start_when_client_is_below_minimum_version() {
    let sandbox = create_healthy_project();
    let mut hook = sandbox.build_product_command("session-start");
    hook.env("AI_AGENT", "claude-code_2-1-334_harness");
    let start = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
    assert_eq!(
        ProcessOutput::run_with_stdin(&mut hook, start.to_string()).get_user_message(),
        "PHASE_MVP02: 2 locks\nvibe-hooks: Claude Code is 2.1.334, and the hooks need 2.1.335 or \
         later; run `claude update`"
    );
}

#[test]
fn asks_before_weakening_committed_handler() {
    let sandbox = create_healthy_project();
    sandbox
        .run_cli(["install", "--scope", "project"])
        .expect_success();
    for (old, new) in [
        (r#""block""#, r#""continue""#),
        (r#""timeout": 60"#, r#""timeout": 1"#),
    ] {
        let content = sandbox.read_file(PROJECT_SETTINGS).replacen(old, new, 1);
        let input =
            json!({"file_path": sandbox.resolve_path(PROJECT_SETTINGS), "content": content});
        let run = sandbox.run_hook(
            "scope-guard",
            &sandbox.build_tool_payload("PreToolUse", "Write", input),
        );
        assert!(
            run.get_reason()
                .contains("changes how the hook scope-guard is run"),
            "{run:?}"
        );
    }
}
