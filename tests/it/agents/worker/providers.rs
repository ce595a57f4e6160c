//! Tests the environment and arguments with which Claude Code is started.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// Runs a job with `variables` set and with a stub for the client. Returns the stub's environment
/// and arguments, one on each line.
fn record_launch(profile: &str, variables: &[&str]) -> String {
    let fixture = WorkerFixture::new("");
    let stub = fixture.home.join("client");
    fixture.write_file(
        &stub,
        "#!/bin/sh\n{ env; printf '%s\\n' \"$@\"; } > ~/launch\n",
    );
    fs::set_permissions(&stub, fs::Permissions::from_mode(0o755)).unwrap();
    fixture.set_agent_profile(&format!("executable = '{}'\n{profile}", stub.display()));
    let mut command = fixture.build_product_command("vibe-hooks");
    command.envs(variables.iter().map(|name| (name, "inherited")));
    ProcessOutput::run_command(command.args(["run", "go"]));
    fixture.read_file(fixture.home.join("launch"))
}

const PROVIDER_VARIABLES: [&str; 9] = [
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_MANTLE",
];

#[test]
fn base_url_overrides_provider_and_model_variables() {
    for model in ["", "model = 'local-1'"] {
        let profile = format!("base_url = 'http://localhost:1'\n{model}");
        let launch = record_launch(&profile, &PROVIDER_VARIABLES);
        assert!(!launch.contains("=inherited"), "{launch}");
        let settings = launch
            .lines()
            .find_map(|line| line.strip_prefix("--settings="));
        let settings: Value = serde_json::from_str(settings.unwrap()).unwrap();
        for name in PROVIDER_VARIABLES {
            assert!(settings["env"][name].is_string(), "{name}");
        }
    }
}

#[test]
fn default_profile_inherits_provider_variables() {
    let launch = record_launch("", &PROVIDER_VARIABLES);
    assert_eq!(
        launch.matches("=inherited").count(),
        PROVIDER_VARIABLES.len()
    );
}

#[test]
fn deny_policy_removes_mcp_tools() {
    let launch = record_launch("approval = 'deny'", &[]);
    let expected = "--disallowedTools=Bash,PowerShell,Monitor,Edit,Write,NotebookEdit,\
        EnterWorktree,ExitWorktree,mcp__*";
    assert!(launch.lines().any(|line| line == expected), "{launch}");
}
