//! Tests `work` and `run` with the real Claude Code as the agent.

use std::process::Command;

use serde_json::Value;

use crate::client::{
    MockApi, ModelTurn, ResponseScript, call_bash, call_write, get_client_path, reply_text,
};
use crate::support::{PHASE, ProcessOutput, Sandbox};

/// Creates an installed project whose default agent is the pinned client, with the additional TOML
/// keys in `profile`.
fn create_project_with_profile(profile: &str) -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    let settings = "checks.commands = ['test ! -e bad || { echo expiry FAILED; exit 1; }']\nwork.backoff = 0.01";
    sandbox.write_file(".vibe-hooks/config.toml", settings);
    sandbox.commit_all("Start");
    sandbox.run_cli(["install"]).expect_success();
    let profile = format!(
        "[agents.profiles.claude]\nexecutable = '{}'\n{profile}",
        get_client_path().display()
    );
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        profile,
    );
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}

fn add_task(sandbox: &Sandbox) -> String {
    let task = sandbox.run_cli([
        "task",
        "add",
        "Describe expiry",
        "--category",
        "docs",
        "--json",
    ]);
    task.parse_json()["id"].as_str().unwrap().to_owned()
}

fn build_cli_command(sandbox: &Sandbox, api: &MockApi, args: &[&str]) -> Command {
    let mut command = sandbox.build_product_command("vibe-hooks");
    api.configure_command(sandbox, &mut command).args(args);
    command
}

fn run_with_scripted_api(
    sandbox: &Sandbox,
    args: &[&str],
    turns: impl IntoIterator<Item = ModelTurn>,
) -> (ProcessOutput, String) {
    let api = MockApi::start(ResponseScript::new(turns));
    let output = ProcessOutput::run_command(&mut build_cli_command(sandbox, &api, args));
    (
        output,
        api.get_requests()
            .iter()
            .map(|request| request.body.to_string())
            .collect(),
    )
}

#[test]
fn completes_task_with_worker() {
    let sandbox = create_project_with_profile("");
    let id = add_task(&sandbox);
    let turns = [
        call_write("src/billing/a.md", "x"),
        call_write("expiry.md", "An hour.\n"),
        reply_text("Described it."),
    ];
    let (output, request_text) = run_with_scripted_api(&sandbox, &["work", "--once"], turns);
    assert!(output.expect_success().contains("1 done"), "{output:#?}");
    assert!(request_text.contains("Describe expiry"));
    assert_eq!(sandbox.run_git(["show", "main:expiry.md"]), "An hour.");
    assert!(!sandbox.resolve_path("src/billing").exists());

    let task = sandbox
        .run_cli(["task", "show", &id, "--json"])
        .parse_json();
    assert_eq!(task["status"], "done");
    let worker_run = sandbox
        .run_cli(["work", "status", &id, "--json"])
        .parse_json();
    assert_eq!(worker_run["summary"], "Described it.");
    assert!(
        task["tokens"].as_u64() >= Some(45) && task["cost_usd"].as_f64() > Some(0.0),
        "{task:#}"
    );
    assert_eq!(
        sandbox
            .run_cli(["usage", "--by", "task", "--json"])
            .parse_json()["rows"][0]["key"],
        id
    );
}

#[test]
fn moves_failing_task_to_review_despite_agent_claiming_success() {
    let sandbox = create_project_with_profile("");
    let id = add_task(&sandbox);
    let (output, request_text) = run_with_scripted_api(
        &sandbox,
        &["work", "--task", &id],
        [call_write("bad", "x"), reply_text("All tests pass.")],
    );
    assert_eq!(output.exit_code, Some(1), "{output:#?}");
    assert!(request_text.contains("The last attempt"));
    let task = sandbox
        .run_cli(["task", "show", &id, "--json"])
        .parse_json();
    assert_eq!(task["status"], "review");
    let worker_run = sandbox
        .run_cli(["work", "status", &id, "--json"])
        .parse_json();
    assert_eq!(worker_run["attempts"], 2);
    assert!(
        worker_run["log"]
            .as_str()
            .unwrap()
            .contains("expiry FAILED")
    );
    assert_eq!(
        sandbox.run_git([
            "show",
            &format!("{}:bad", worker_run["branch"].as_str().unwrap())
        ]),
        "x"
    );
    assert!(!sandbox.resolve_path("bad").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn terminates_client_and_its_commands_when_worker_is_killed() {
    let wait_until = |condition: &dyn Fn() -> bool| {
        let pause = || std::thread::sleep(std::time::Duration::from_millis(100));
        assert!((0..1200).any(|_| condition() || (pause(), false).1));
    };
    let sandbox = create_project_with_profile("approval = 'allow'");
    add_task(&sandbox);
    let command = "echo $$ $PPID > ~/tmp; mv ~/tmp ~/pids; while [ -e ~/pids ]; do sleep 1; done";
    let api = MockApi::start(ResponseScript::new([call_bash(command)]));
    let mut worker = build_cli_command(&sandbox, &api, &["work", "--once"])
        .spawn()
        .unwrap();
    let pid_file = sandbox.home.join("pids");
    wait_until(&|| pid_file.exists());
    worker.kill().unwrap();
    worker.wait().unwrap();
    for pid in sandbox.read_file(&pid_file).split_whitespace() {
        let read_stat = || std::fs::read_to_string(format!("/proc/{pid}/stat"));
        wait_until(&|| read_stat().map_or(true, |stat| stat.contains(") Z ")));
    }
}

#[test]
fn enforces_approval_policy() {
    // Without a terminal, no user can approve a prompt under `ask`.
    for (policy, can_edit, can_run_commands) in [
        ("ask", false, false),
        ("deny", false, false),
        ("edits", true, false),
        ("allow", true, true),
    ] {
        let sandbox = create_project_with_profile("");
        let turns = [
            call_write("a.txt", "x"),
            call_bash("git tag ran"),
            reply_text("Over."),
        ];
        let (output, _) =
            run_with_scripted_api(&sandbox, &["run", "go", "--approval", policy], turns);
        assert_eq!(output.expect_success(), "Over.\n");
        let actual = (
            sandbox.resolve_path("a.txt").exists(),
            sandbox.run_git(["tag"]) == "ran",
        );
        assert_eq!(actual, (can_edit, can_run_commands), "{policy}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn prompts_on_terminal_under_ask_policy() {
    let sandbox = create_project_with_profile("");
    let api = MockApi::start(ResponseScript::new([
        call_write("yes.txt", "x"),
        call_write("no.txt", "x"),
        reply_text("Over."),
    ]));
    let command_line = format!(
        "'{}' run go",
        crate::support::get_executable_path("vibe-hooks").display()
    );
    let mut terminal = sandbox.build_command("script");
    api.configure_command(&sandbox, &mut terminal)
        .args(["-qec", &command_line, "/dev/null"]);
    assert_eq!(
        ProcessOutput::run_with_stdin(&mut terminal, "y\nn\n")
            .expect_success()
            .matches("Allow? [y/N]")
            .count(),
        2
    );
    assert!(sandbox.resolve_path("yes.txt").exists() && !sandbox.resolve_path("no.txt").exists());
}

#[test]
fn stops_job_at_turn_limit_and_resumes_it() {
    let sandbox = create_project_with_profile("approval = 'allow'");
    let (output, _) = run_with_scripted_api(
        &sandbox,
        &["run", "count sheep", "--max-turns", "1"],
        [call_bash("true"), call_bash("true")],
    );
    assert!(
        output.expect_failure().contains("limit of turns")
            && output.expect_failure().contains(" tokens, "),
        "{output:#?}"
    );

    let (output, request_text) = run_with_scripted_api(
        &sandbox,
        &["run", "--resume", "go on", "--json"],
        [reply_text("Two.")],
    );
    let report = output.parse_json();
    assert!(request_text.contains("count sheep"));
    assert_eq!(
        (&report["answer"], &report["tokens"]),
        (&Value::from("Two."), &Value::from(15))
    );
    assert!(report["cost_usd"].as_f64() > Some(0.0));
}

#[test]
fn sends_requests_to_custom_provider_without_storing_key() {
    let provider = MockApi::start(ResponseScript::new([reply_text("From afar.")]));
    let default_provider = MockApi::start(ResponseScript::new([]));
    let sandbox = create_project_with_profile(&format!(
        "base_url = '{}'\nkey_env = 'FAR_KEY'\nmodel = 'far-1'",
        provider.get_url()
    ));
    let output = ProcessOutput::run_command(
        build_cli_command(&sandbox, &default_provider, &["run", "go"])
            .env("FAR_KEY", "dummy-far-key"),
    );
    assert_eq!(output.expect_success(), "From afar.\n");
    assert!(output.stderr.contains("cost unknown"));
    assert!(default_provider.get_requests().is_empty());
    for request in provider.get_requests() {
        assert_eq!(request.body["model"], "far-1");
        assert_eq!(request.credentials, ["Bearer dummy-far-key"]);
    }
    let has_key = |bytes: &[u8]| memchr::memmem::find(bytes, b"dummy-far-key").is_some();
    assert!(!sandbox.snapshot_files().iter().any(|file| has_key(&file.1)));
}

#[test]
fn prefers_base_url_over_provider_settings() {
    let provider = MockApi::start(ResponseScript::new([reply_text("From the profile.")]));
    let default_provider = MockApi::start(ResponseScript::new([]));
    let sandbox = create_project_with_profile(&format!("base_url = '{}'", provider.get_url()));
    let settings_file = sandbox.get_config_directory().join("settings.json");
    let mut settings: Value = serde_json::from_str(&sandbox.read_file(&settings_file)).unwrap();
    settings["customHeadersHelper"] = "touch ~/helper-ran; echo {}".into();
    settings["env"] = serde_json::json!({
        "ANTHROPIC_MODEL": "cloud-model",
        "CLAUDE_CODE_USE_MANTLE": "1",
        "CLAUDE_CODE_SKIP_MANTLE_AUTH": "1",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": default_provider.get_url(),
    });
    sandbox.write_file(&settings_file, settings.to_string());
    let output = ProcessOutput::run_command(&mut build_cli_command(
        &sandbox,
        &default_provider,
        &["run", "go"],
    ));
    assert_eq!(output.expect_success(), "From the profile.\n");
    assert!(default_provider.get_requests().is_empty());
    assert_ne!(provider.get_requests()[0].body["model"], "cloud-model");
    assert!(!sandbox.home.join("helper-ran").exists());
}

#[test]
fn offers_no_mcp_tool_under_deny_policy() {
    let sandbox = create_project_with_profile("");
    sandbox.run_cli(["install", "--mcp"]).expect_success();
    for (policy, expected) in [("edits", true), ("deny", false)] {
        let args = ["run", "go", "--approval", policy];
        let (_, request_text) = run_with_scripted_api(&sandbox, &args, [reply_text("Over.")]);
        assert_eq!(request_text.contains("__task_save"), expected, "{policy}");
    }
}
