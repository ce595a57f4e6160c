//! Tests interactive Claude Code under tmux: the screen output, and the transcript lines that only
//! interactive mode writes after Stop.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::{
    MockApi, ModelTurn, ResponseScript, call_bash, call_write, get_client_path, reply_text,
};
use crate::support::{PHASE, ProcessOutput, Sandbox, get_executable_path};

const PERMISSION_PROMPT: &str = "Do you want to proceed?";

/// Claude Code running in a dedicated tmux server, which is killed on drop.
struct TmuxTerminal<'a> {
    sandbox: &'a Sandbox,
    api: MockApi,
}

impl<'a> TmuxTerminal<'a> {
    fn open(sandbox: &'a Sandbox, turns: impl IntoIterator<Item = ModelTurn>) -> Self {
        let onboarded_state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["dummy-key"]},
            "projects": {sandbox.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        let state_file = sandbox.get_config_directory().join(".claude.json");
        sandbox.write_file(state_file, onboarded_state.to_string());
        let api = MockApi::start(ResponseScript::new(turns));
        let terminal = Self { sandbox, api };
        let mut tmux = terminal.build_tmux_command();
        tmux.args(["new-session", "-d", "-x", "120", "-y", "70"])
            .arg(get_client_path())
            .args(["--permission-mode=acceptEdits", "--allowedTools=Bash"]);
        ProcessOutput::run_command(terminal.api.configure_command(sandbox, &mut tmux))
            .expect_success();
        terminal
    }

    fn build_tmux_command(&self) -> Command {
        let mut tmux = self.sandbox.build_command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.sandbox.base.join("tmux"));
        tmux
    }

    fn send_keys(&self, keys: &str) {
        ProcessOutput::run_command(self.build_tmux_command().args(["send-keys", keys]))
            .expect_success();
    }

    fn submit_prompt(&self, prompt: &str) {
        self.send_keys(prompt);
        self.wait_for_text(prompt);
        self.send_keys("Enter");
    }

    /// Approves each permission prompt until the screen contains `text`, and returns the screen.
    /// Enter is sent repeatedly, because a dialog ignores keys just after it opens and Enter does
    /// nothing on an empty prompt.
    fn approve_until(&self, text: &str) -> String {
        for _ in (0..200).take_while(|_| !self.capture_screen().contains(text)) {
            self.send_keys("Enter");
            std::thread::sleep(Duration::from_millis(500));
        }
        self.wait_for_text(text)
    }

    /// Exits Claude Code and waits for the tmux server, which exits with its only program.
    fn exit_client(&self) {
        self.submit_prompt("/exit");
        let start = Instant::now();
        while ProcessOutput::run_command(self.build_tmux_command().arg("has-session")).exit_code
            == Some(0)
        {
            assert!(start.elapsed().as_secs() < 120, "{}", self.capture_screen());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn capture_screen(&self) -> String {
        ProcessOutput::run_command(self.build_tmux_command().args([
            "capture-pane",
            "-p",
            "-S",
            "-",
        ]))
        .stdout
    }

    /// Waits until the screen contains `text`, and returns the screen.
    #[track_caller]
    fn wait_for_text(&self, text: &str) -> String {
        let start = Instant::now();
        loop {
            let screen = self.capture_screen();
            if screen.contains(text) {
                return screen;
            }
            assert!(start.elapsed().as_secs() < 120, "no {text:?} in\n{screen}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for TmuxTerminal<'_> {
    fn drop(&mut self) {
        let _ = self.build_tmux_command().arg("kill-server").output();
    }
}

#[test]
fn displays_each_message_once_and_saves_lines_written_after_stop() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("src/billing/tax.py", "RATE = 1\n");
    sandbox.write_file("config/prod.yml", "a: 1\n");
    sandbox.write_file("gen.sh", "echo 'RATE = 2' > src/billing/tax.py\n");
    sandbox.commit_all("Start");
    sandbox
        .run_cli(["install", "--statusline"])
        .expect_success();
    let turns = [
        call_write(sandbox.resolve_path("free.txt"), "x"),
        call_bash("sh -c true"),
        reply_text("Nothing locked was touched."),
        call_write(sandbox.resolve_path("src/billing/new.py"), "x"),
        call_bash("sh gen.sh"),
        call_bash("echo '## Now: PHASE_MVP02' > CURRENT_PHASE.md"),
        call_bash(&format!(
            "{} scope restore",
            get_executable_path("vibe-hooks").display()
        )),
        reply_text("Put back."),
    ];
    let terminal = TmuxTerminal::open(&sandbox, turns);
    terminal.wait_for_text("PHASE_MVP02: 2 locks");

    terminal.submit_prompt("do harmless work");
    let screen = terminal.wait_for_text("Nothing locked was touched.");
    assert_eq!(screen.matches(" says:").count(), 1, "{screen}");
    terminal.wait_for_text("PHASE_MVP02 · <$0.01");

    terminal.submit_prompt("now stray");
    let screen = terminal.wait_for_text(PERMISSION_PROMPT);
    assert!(screen.contains("Only the user may loosen"), "{screen}");
    let screen = terminal.approve_until("Put back.");
    assert_eq!(screen.matches("new.py is locked by").count(), 1, "{screen}");
    assert_eq!(screen.matches("Scope breach").count(), 1, "{screen}");
    assert!(!sandbox.resolve_path("src/billing/new.py").exists());
    assert_eq!(sandbox.read_file("src/billing/tax.py"), "RATE = 1\n");

    terminal.exit_client();
    // With Claude Code's transcripts deleted, the output can only come from what the hooks saved.
    std::fs::remove_dir_all(sandbox.get_config_directory().join("projects")).unwrap();
    let sessions = sandbox.run_cli(["sessions", "list", "--json"]).parse_json();
    let show_output = sandbox.run_cli(["sessions", "show", sessions[0]["id"].as_str().unwrap()]);
    for response in ["Nothing locked was touched.", "Put back."] {
        assert_eq!(
            show_output.expect_success().matches(response).count(),
            1,
            "{show_output:?}"
        );
    }
    let usage = sandbox.run_cli(["usage", "--json"]).parse_json();
    let turn_count = 3 + 5;
    assert_eq!(usage["totals"]["output_tokens"], turn_count * 5);
}

#[test]
fn sends_terminal_notification_when_hooks_are_disabled() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".claude/settings.local.json", "{}");
    sandbox.run_cli(["install"]).expect_success();
    let terminal = TmuxTerminal::open(&sandbox, []);
    terminal.wait_for_text("PHASE_MVP02: 2 locks");

    // tmux passes the sequence through to the outer terminal, so only the raw output has it.
    let raw_output = sandbox.base.join("raw-output");
    sandbox.write_file(&raw_output, "");
    let recorder = format!("cat >> '{}'", raw_output.display());
    ProcessOutput::run_command(terminal.build_tmux_command().args(["pipe-pane", &recorder]))
        .expect_success();

    let deadline = Instant::now() + Duration::from_secs(120);
    // The client starts its file watcher some time after the first prompt appears.
    for padding in 0.. {
        let settings = format!("{{\"disableAllHooks\": true}}{}", " ".repeat(padding));
        sandbox.write_file(".claude/settings.local.json", settings);
        std::thread::sleep(Duration::from_secs(3));
        let output = String::from_utf8_lossy_owned(std::fs::read(&raw_output).unwrap());
        if output.contains("\x1b]9;vibe-hooks: the change to") {
            break;
        }
        assert!(Instant::now() < deadline, "{output:?}");
    }
}
