//! Tests the workflow from an empty directory to a second session. The first session is
//! interactive, in the pseudoterminal of util-linux's `script`, and its timer really fires.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::{
    ClientBuilder, MockApi, ResponseScript, call_bash, call_tool, call_write, get_client_path,
    reply_text,
};
use crate::support::{Sandbox, get_bin_directory};

const SCHEDULED_PROMPT: &str = "[vibe-hooks] Run `vibe-hooks intake` and do what it says.";
const PHASE: &str = "## Now: PHASE_1\n## Do NOT touch:\n- `data_lake/`\n";
const HANDOFF_MESSAGE: &str = "The order form is half done. Next: validate the quantity.";

#[test]
fn converts_brief_to_tasks_and_continues_in_next_session() {
    let sandbox = Sandbox::create_empty();
    let timer = json!({"cron": "* * * * *", "recurring": false, "prompt": SCHEDULED_PROMPT});
    let turns = [
        call_tool("CronCreate", timer),
        reply_text("Drop a brief here."),
        call_bash("vibe-hooks intake"),
        call_bash("vibe-hooks task add 'Build the order form' --status in_progress"),
        call_bash("vibe-hooks task add 'Print the baking list'"),
        call_tool(
            "Read",
            json!({"file_path": sandbox.resolve_path("CURRENT_PHASE.md")}),
        ),
        call_write(sandbox.resolve_path("CURRENT_PHASE.md"), PHASE),
        call_write(sandbox.resolve_path("data_lake/mine.md"), "x"),
        reply_text("I may not write there."),
    ];
    let api = MockApi::start(ResponseScript::new(turns));
    let terminal = PseudoTerminal::start_new_project(&sandbox, &api);
    terminal.wait_until(|| sandbox.resolve_path(".git/refs/heads/main").exists());
    sandbox.write_file("brief.md", "An order book for a bakery.");
    let get_saved_session_id =
        || sandbox.run_cli(["sessions", "list", "--json"]).parse_json()[0]["id"].clone();
    terminal.wait_until(|| get_saved_session_id().is_string());
    let id = get_saved_session_id().as_str().unwrap().to_owned();
    terminal.wait_until(|| {
        sandbox
            .read_file(sandbox.get_transcript_path(&id))
            .contains("I may not write")
    });
    drop(terminal);

    let turns = [
        call_tool("Skill", json!({"skill": "qq"})),
        call_bash("vibe-hooks task report"),
        reply_text(HANDOFF_MESSAGE),
    ];
    let client = ClientBuilder::new(&sandbox, turns).with_executables_on_path();
    let first = client.resume_session(&id).run_prompts(["qq"]);
    let request_text = first.get_request_text();
    let results = first.get_tool_results();
    assert!(request_text.contains(&format!(
        "30 minutes from now, with the prompt: {SCHEDULED_PROMPT}"
    )));
    for expected in [
        "brief.md -> data_lake/brief.md",
        "has said nothing",
        "Verdict: work",
    ] {
        assert!(results[1].text.contains(expected), "{results:#?}");
    }
    let errors: Vec<_> = results.iter().filter(|result| result.is_error).collect();
    assert!(
        matches!(errors[..], [result] if result.text.contains("data_lake/")),
        "{results:#?}"
    );
    assert!(!sandbox.resolve_path("data_lake/mine.md").exists());
    assert!(request_text.contains("# Wrap up"));
    assert_eq!(sandbox.run_git(["rev-list", "--count", "HEAD"]), "3");

    let second = ClientBuilder::new(&sandbox, [reply_text("ok")])
        .run_prompts(["hello"])
        .get_request_text();
    for expected in [
        HANDOFF_MESSAGE,
        "Build the order form",
        "Print the baking list",
        "data_lake/",
    ] {
        assert!(second.contains(expected), "{expected} is not in {second}");
    }
}

/// Claude Code running in a pseudoterminal. Dropping this value sends the client a hangup.
struct PseudoTerminal<'a> {
    script_process: Child,
    sandbox: &'a Sandbox,
}

impl<'a> PseudoTerminal<'a> {
    /// Runs `vibe-hooks new` as a user who has used Claude Code before but never installed the
    /// hooks.
    fn start_new_project(sandbox: &'a Sandbox, api: &MockApi) -> Self {
        let state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["dummy-key"]},
        });
        sandbox.write_file(
            sandbox.get_config_directory().join(".claude.json"),
            state.to_string(),
        );
        let client_directory = sandbox.base.join("pinned");
        fs::create_dir(&client_directory).unwrap();
        symlink(get_client_path(), client_directory.join("claude")).unwrap();
        let path = [
            client_directory,
            get_bin_directory(),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let command_line = "exec vibe-hooks new . --trust-folder -- --permission-mode=acceptEdits \
                   '--allowedTools=Bash(vibe-hooks task:*)'";
        let mut command = sandbox.build_command("script");
        api.configure_command(sandbox, &mut command)
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("TERM", "xterm")
            .args(["-qfc", command_line, "/dev/null"])
            .stdin(Stdio::piped())
            .stdout(File::create(sandbox.base.join("screen")).unwrap());
        let script_process = command.spawn().unwrap();
        Self {
            script_process,
            sandbox,
        }
    }

    #[track_caller]
    fn wait_until(&self, condition: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(240);
        while !condition() {
            let read_screen = || fs::read(self.sandbox.base.join("screen")).unwrap();
            assert!(
                Instant::now() < deadline,
                "{}",
                String::from_utf8_lossy(&read_screen())
            );
            thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for PseudoTerminal<'_> {
    fn drop(&mut self) {
        let _ = self.script_process.kill();
        let _ = self.script_process.wait();
    }
}
