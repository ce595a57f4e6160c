//! The fixture of every test and benchmark: a temporary project and home directory, in which the
//! executables under test run with a cleared environment. Nothing here can reach the real home
//! directory.

// Each test suite that includes this module uses only a subset of its items.
#![allow(dead_code)]

pub mod board;
pub mod mcp;
pub mod mock_server;
pub mod transcripts;

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use assert_fs::TempDir;
use serde_json::{Value, json};

pub const SESSION_ID: &str = "11111111-2222-4333-8444-555555555555";

/// Reports the Claude Code version. Without this variable, `doctor` would run a `claude` on PATH.
pub const CLIENT_VERSION_VARIABLE: (&str, &str) = ("AI_AGENT", "claude-code_2-1-361_harness");

/// A phase file that locks `src/billing/` on line 7 and `config/prod.yml` on line 8.
pub const PHASE: &str = "## Now: PHASE_MVP02
## Scope: [login, sessions]
## Done when:
- [x] login works
- [ ] sessions expire
## Do NOT touch:
- `src/billing/`
- `config/prod.yml`
";

pub struct Sandbox {
    _temp_directory: TempDir,
    /// The temporary directory that contains `home` and `root`.
    pub base: PathBuf,
    pub home: PathBuf,
    pub root: PathBuf,
}

/// The exit code and captured output of a finished process.
#[derive(Debug)]
pub struct ProcessOutput {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Returns the absolute path of `path`, which is relative to `tests/data`.
pub fn get_data_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(path)
}

/// Returns the directory of the executables under test: `VIBE_HOOKS_BIN` if set, otherwise cargo's
/// output directory.
pub fn get_bin_directory() -> PathBuf {
    let cargo_directory = || Path::new(env!("CARGO_BIN_EXE_vibe-hooks")).with_file_name("");
    std::env::var_os("VIBE_HOOKS_BIN").map_or_else(cargo_directory, PathBuf::from)
}

/// Returns the path of the vibe-hooks executable `name`.
pub fn get_executable_path(name: &str) -> PathBuf {
    get_bin_directory().join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
}

impl Sandbox {
    /// Creates a sandbox whose root is an empty directory, neither a project nor a repository.
    pub fn create_empty() -> Self {
        let temp_directory = TempDir::new().unwrap();
        let base = dunce::canonicalize(temp_directory.path()).unwrap();
        let home = base.join("home");
        let root = base.join("project");
        fs::create_dir_all(home.join(".claude")).unwrap();
        fs::create_dir(&root).unwrap();
        let identity = "[user]\nname = Tester\nemail = tester@example.invalid\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        Self {
            _temp_directory: temp_directory,
            base,
            home,
            root,
        }
    }

    /// Creates a repository on `main` with no commits, whose phase file contains `phase`.
    pub fn create_project(phase: &str) -> Self {
        let sandbox = Self::create_empty();
        sandbox.run_git(["init", "-q", "-b", "main"]);
        sandbox.write_file("CURRENT_PHASE.md", phase);
        sandbox
    }

    pub fn get_config_directory(&self) -> PathBuf {
        self.home.join(".claude")
    }

    /// Resolves `path` against the project root. An absolute `path` is returned unchanged.
    pub fn resolve_path(&self, resolve_path: impl AsRef<Path>) -> PathBuf {
        self.root.join(resolve_path)
    }

    pub fn write_file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Builds a command that exits once no worktree deletion is in progress, or fails after two
    /// minutes.
    pub fn build_deletion_wait_command(&self) -> Command {
        let mut command = self.build_command("sh");
        let script = "n=0; while set -- ../*.worktrees/.vibe-hooks-*; [ -e \"$1\" ]; do \
            [ $((n += 1)) -lt 12000 ] || exit 1; sleep 0.01; done";
        command.args(["-c", script]);
        command
    }

    pub fn read_file(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.resolve_path(path)).unwrap()
    }

    /// Returns every path in the sandbox with its content, so that a test can assert that nothing
    /// was written.
    pub fn snapshot_files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(&self.base).sort_by_file_name();
        let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
        paths
            .map(|path| (path.clone(), fs::read(path).unwrap_or_default()))
            .collect()
    }

    /// Builds a command that runs `program` in the project with a cleared environment.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited_variables = ["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC"];
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .envs(
                inherited_variables
                    .iter()
                    .filter_map(|name| Some((name, std::env::var_os(name)?))),
            )
            .envs(["HOME", "USERPROFILE", "TMPDIR", "TMP"].map(|name| (name, &self.home)))
            .env("CLAUDE_CONFIG_DIR", self.get_config_directory())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("TZ", "UTC")
            .stdin(Stdio::null());
        command
    }

    /// Builds a command that runs the vibe-hooks executable `name` in the project with a cleared
    /// environment.
    pub fn build_product_command(&self, name: &str) -> Command {
        let mut command = self.build_command(get_executable_path(name));
        command.envs([CLIENT_VERSION_VARIABLE]);
        command
    }

    /// Creates a stub `program` that only logs its arguments. Returns the directory to put on PATH
    /// and the path of the log.
    pub fn create_stub_program(&self, program: &str) -> (PathBuf, PathBuf) {
        let directory = self.base.join("bin");
        let call_log = self.base.join("calls");
        let script = format!("#!/bin/sh\necho \"$@\" >> '{}'\n", call_log.display());
        self.write_file(directory.join(program), script);
        #[cfg(unix)]
        fs::set_permissions(
            directory.join(program),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
        (directory, call_log)
    }

    /// Runs git with `args`, asserts success, and returns its trimmed stdout.
    pub fn run_git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        ProcessOutput::run_command(self.build_command("git").args(args))
            .expect_success()
            .trim_end()
            .to_owned()
    }

    /// Commits all changes and returns the commit id.
    pub fn commit_all(&self, message: &str) -> String {
        self.run_git(["add", "-A"]);
        self.run_git(["commit", "-q", "--allow-empty", "-m", message]);
        self.run_git(["rev-parse", "HEAD"])
    }

    /// Creates a repository next to the project and commits it as the submodule `name`.
    pub fn add_submodule(&self, name: &str) {
        let source = "../submodule";
        self.run_git(["init", "-q", source]);
        self.run_git(["-C", source, "commit", "-q", "--allow-empty", "-m", "Start"]);
        let add_args = "-c protocol.file.allow=always submodule add -q".split(' ');
        self.run_git(add_args.chain([source, name]));
        self.commit_all("Add a submodule");
    }

    /// Runs `vibe-hooks` with `args`, as a user would from a terminal.
    pub fn run_cli(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> ProcessOutput {
        ProcessOutput::run_command(self.build_product_command("vibe-hooks").args(args))
    }

    /// Like [`Sandbox::run_cli`], but runs in `directory`, such as another worktree or clone.
    pub fn run_cli_in(&self, directory: impl AsRef<Path>, args: &[&str]) -> ProcessOutput {
        ProcessOutput::run_command(
            self.build_product_command("vibe-hooks")
                .current_dir(self.resolve_path(directory))
                .args(args),
        )
    }

    pub fn run_hook(&self, name: &str, payload: &Value) -> ProcessOutput {
        ProcessOutput::run_with_stdin(&mut self.build_product_command(name), payload.to_string())
    }

    /// Returns the path at which Claude Code would store the transcript of `session_id`.
    pub fn get_transcript_path(&self, session_id: &str) -> PathBuf {
        let root = self.root.to_str().unwrap();
        let directory_name =
            root.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        let directory = self
            .get_config_directory()
            .join("projects")
            .join(directory_name);
        directory.join(format!("{session_id}.jsonl"))
    }

    /// Builds a hook payload for [`SESSION_ID`] in the project. `fields` extends and overrides the
    /// defaults.
    pub fn build_payload(&self, event: &str, fields: Value) -> Value {
        let session_id = fields["session_id"].as_str().unwrap_or(SESSION_ID);
        let mut payload = json!({
            "session_id": session_id,
            "transcript_path": self.get_transcript_path(session_id),
            "cwd": self.root,
            "prompt_id": "prompt-1",
            "hook_event_name": event,
        });
        for (key, value) in fields.as_object().unwrap() {
            payload[key] = value.clone();
        }
        payload
    }

    pub fn build_tool_payload(&self, event: &str, tool: &str, input: Value) -> Value {
        let fields = json!({"tool_name": tool, "tool_input": input, "tool_use_id": "toolu_1"});
        self.build_payload(event, fields)
    }

    /// Builds the PreToolUse payload for an Edit of `path`.
    pub fn build_edit_payload(&self, path: impl AsRef<Path>) -> Value {
        let input =
            json!({"file_path": self.resolve_path(path), "old_string": "a", "new_string": "b"});
        self.build_tool_payload("PreToolUse", "Edit", input)
    }

    /// Builds the PreToolUse payload for a Bash call. `command` is only evaluated, never run.
    pub fn build_bash_payload(&self, command: &str) -> Value {
        self.build_tool_payload("PreToolUse", "Bash", json!({"command": command}))
    }
}

impl ProcessOutput {
    pub fn run_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            exit_code: output.status.code(),
            stdout: String::from_utf8_lossy_owned(output.stdout),
            stderr: String::from_utf8_lossy_owned(output.stderr),
        }
    }

    /// Runs `command` with `input` on its stdin.
    pub fn run_with_stdin(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_ref()).unwrap();
        stdin.rewind().unwrap();
        Self::run_command(command.stdin(stdin))
    }

    /// Asserts exit code 0 and returns stdout.
    #[track_caller]
    pub fn expect_success(&self) -> &str {
        assert_eq!(self.exit_code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// Asserts exit code 1 and returns stderr.
    #[track_caller]
    pub fn expect_failure(&self) -> &str {
        assert_eq!(self.exit_code, Some(1), "{self:#?}");
        &self.stderr
    }

    /// Asserts success and parses stdout as JSON. Returns null if stdout is empty.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        match self.expect_success() {
            "" => Value::Null,
            text => serde_json::from_str(text).unwrap(),
        }
    }

    /// Returns the hook's decision: `deny`, `ask`, `block` or `none`.
    #[track_caller]
    pub fn get_decision(&self) -> String {
        let decision =
            self.find_string_field(&["/hookSpecificOutput/permissionDecision", "/decision"]);
        decision.unwrap_or("none".to_owned())
    }

    /// Returns the reason for the hook's decision, or an empty string.
    #[track_caller]
    pub fn get_reason(&self) -> String {
        let pointers = ["/hookSpecificOutput/permissionDecisionReason", "/reason"];
        self.find_string_field(&pointers).unwrap_or_default()
    }

    /// Returns the context that the hook added for the model, or an empty string.
    #[track_caller]
    pub fn get_model_context(&self) -> String {
        self.find_string_field(&["/hookSpecificOutput/additionalContext"])
            .unwrap_or_default()
    }

    /// Returns the message that the hook displayed to the user, or an empty string.
    #[track_caller]
    pub fn get_user_message(&self) -> String {
        self.find_string_field(&["/systemMessage"])
            .unwrap_or_default()
    }

    #[track_caller]
    fn find_string_field(&self, pointers: &[&str]) -> Option<String> {
        let response = self.parse_json();
        let text = pointers
            .iter()
            .find_map(|pointer| response.pointer(pointer)?.as_str());
        text.map(str::to_owned)
    }
}

/// Appends `text` to `file`, creating the file and its parent directories if necessary.
pub fn append_text(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let file = fs::File::options().create(true).append(true).open(file);
    std::io::Write::write_all(&mut file.unwrap(), text.as_bytes()).unwrap();
}
