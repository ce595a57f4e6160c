//! Tests that `doctor` agrees with Claude Code on whether any hook runs.

use std::process::Command;

use serde_json::{Value, json};

use crate::client::{MockApi, ResponseScript, get_client_path};
use crate::support::{PHASE, ProcessOutput, Sandbox, get_executable_path};

/// Runs the client and `doctor`, each through `create_command`, and compares both with `expected`.
#[track_caller]
fn assert_hooks_run(
    sandbox: &Sandbox,
    create_command: impl Fn(&std::path::Path) -> Command,
    expected: bool,
) {
    let api = MockApi::start(ResponseScript::new([]));
    let mut client = create_command(get_client_path());
    ProcessOutput::run_command(
        api.configure_command(sandbox, &mut client)
            .args(["-p", "go"]),
    )
    .expect_success();
    let requests = api.get_requests();
    let is_briefed = requests
        .iter()
        .any(|request| request.body.to_string().contains("PHASE_MVP02"));
    assert_eq!(is_briefed, expected, "the client");

    let doctor = ProcessOutput::run_command(
        create_command(&get_executable_path("vibe-hooks")).arg("doctor"),
    );
    let is_reported = doctor.stdout.contains("[hooks-disabled]");
    assert_eq!(is_reported, !expected, "{doctor:?}");
}

#[test]
fn matches_client_precedence_for_disable_all_hooks() {
    for (user, project, local, expected) in [
        (Some(true), Some(false), None, false),
        (Some(true), None, Some(false), true),
        (Some(false), Some(true), None, false),
        (None, Some(true), Some(false), true),
    ] {
        let sandbox = Sandbox::create_project(PHASE);
        for (file, value) in [
            (sandbox.get_config_directory().join("settings.json"), user),
            (sandbox.resolve_path(".claude/settings.json"), project),
            (sandbox.resolve_path(".claude/settings.local.json"), local),
        ] {
            if let Some(value) = value {
                sandbox.write_file(file, json!({"disableAllHooks": value}).to_string());
            }
        }
        sandbox.run_cli(["install"]).expect_success();
        assert_hooks_run(&sandbox, |program| sandbox.build_command(program), expected);
    }
}

/// Returns a command that sees the sandbox's `etc` as `/etc`, in a private mount namespace.
#[cfg(target_os = "linux")]
fn create_isolated_command(sandbox: &Sandbox, program: &std::path::Path) -> Command {
    let mut command = sandbox.build_command("unshare");
    command.args(["-rm", "sh", "-c", r#"mount --bind "$0" /etc && exec "$@""#]);
    command.arg(sandbox.base.join("etc")).arg(program);
    command
}

#[cfg(target_os = "linux")]
#[test]
fn matches_client_on_managed_hook_restrictions() {
    let cases: [(Value, Value, bool); 5] = [
        (json!({"allowManagedHooksOnly": true}), json!({}), false),
        (
            json!({}),
            json!({"strictPluginOnlyCustomization": ["hooks"]}),
            false,
        ),
        (
            json!({"strictPluginOnlyCustomization": ["mcp"]}),
            json!({}),
            true,
        ),
        (json!({"disableAllHooks": true}), json!({}), false),
        (
            json!({"disableAllHooks": true}),
            json!({"disableAllHooks": false}),
            true,
        ),
    ];
    for (base, drop_in, expected) in cases {
        let sandbox = Sandbox::create_project(PHASE);
        let directory = sandbox.base.join("etc/claude-code");
        sandbox.write_file(directory.join("managed-settings.json"), base.to_string());
        sandbox.write_file(
            directory.join("managed-settings.d/10-a.json"),
            drop_in.to_string(),
        );
        let create_command = |program: &std::path::Path| create_isolated_command(&sandbox, program);
        if !create_command("true".as_ref())
            .status()
            .is_ok_and(|status| status.success())
        {
            eprintln!("skipped: this system does not allow a private mount namespace");
            return;
        }
        sandbox.run_cli(["install"]).expect_success();
        assert_hooks_run(&sandbox, create_command, expected);
    }
}
