//! Tests workers and agents, using shell scripts as agents.
#![cfg(unix)]

mod agents;
mod crashes;
mod decisions;
mod merging;
mod outcomes;
mod privacy;
mod providers;
mod shared_queue;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{PHASE, ProcessOutput, Sandbox};

/// An agent script that writes one file, named after its task.
const WRITING_AGENT: &str = "echo $VIBE_HOOKS_RUN >> $1.txt; echo wrote it";
/// An agent script that writes the same file as [`WRITING_AGENT`], then blocks while `~/hold`
/// exists. It writes the id of one of its child processes to `~/pid`.
const BLOCKING_AGENT: &str = "echo $VIBE_HOOKS_RUN >> $1.txt
if [ -e ~/hold ]; then
  (while [ -e ~/hold ]; do sleep 0.1; done) &
  echo $! > ~/pid.tmp; mv ~/pid.tmp ~/pid; wait
fi";
const SETTINGS: &str = "checks.commands = ['test ! -e bad || { echo FAILED badly; exit 1; }']
work.backoff = 0.01
";

/// A committed and trusted project with an agent.
struct WorkerFixture(Sandbox);

/// A background worker process, which is killed on drop.
struct WorkerProcess(Child);

impl WorkerFixture {
    fn new(script: &str) -> Self {
        Self::with_settings(script, SETTINGS)
    }

    fn with_settings(script: &str, settings: &str) -> Self {
        let fixture = Self(Sandbox::create_project(PHASE));
        fixture.set_agent_script(script);
        fixture.write_file(".vibe-hooks/config.toml", settings);
        fixture.commit_all("Start");
        fixture.run_cli(["trust"]).expect_success();
        fixture
    }

    /// Makes `script` the default agent. The script receives the task's id as `$1` and the prompt
    /// on stdin.
    fn set_agent_script(&self, script: &str) {
        self.set_agent_profile(&format!(
            "command = {}",
            json!(["sh", "-c", script, "sh", "{task_id}"])
        ));
    }

    fn set_agent_profile(&self, settings: &str) {
        let config = format!("agents.default = 'script'\n[agents.profiles.script]\n{settings}\n");
        self.write_file(
            self.get_config_directory().join("vibe-hooks/config.toml"),
            config,
        );
    }

    /// Adds a task in `category` and returns its id. By default, a `docs` task is merged without
    /// review.
    fn add_task(&self, category: &str) -> String {
        let task = self.run_cli(["task", "add", "Write it", "--category", category, "--json"]);
        task.parse_json()["id"].as_str().unwrap().to_owned()
    }

    fn show_task(&self, id: &str) -> Value {
        self.run_cli(["task", "show", id, "--json"]).parse_json()
    }

    fn get_run_status(&self, id: &str) -> Value {
        self.run_cli(["work", "status", id, "--json"]).parse_json()
    }

    /// Starts a worker in `directory` and waits until its [`BLOCKING_AGENT`] blocks. Returns the
    /// worker and the id of the agent's child process.
    fn start_blocked_worker(&self, directory: &Path, args: &[&str]) -> (WorkerProcess, u32) {
        self.write_file(self.home.join("hold"), "");
        let worker = WorkerProcess::spawn_command(
            self.build_product_command("vibe-hooks")
                .current_dir(directory)
                .args(args),
        );
        let file = self.home.join("pid");
        wait_until(|| file.exists());
        let pid = self.read_file(&file).trim().parse().unwrap();
        fs::remove_file(file).unwrap();
        (worker, pid)
    }

    fn unblock_agent(&self) {
        fs::remove_file(self.home.join("hold")).unwrap();
    }

    /// Returns the number of worker branches that contain the output file of task `id`.
    fn count_task_branches(&self, id: &str) -> usize {
        let branches = self.run_git(["branch", "--list", "vibe/*", "--format=%(refname)"]);
        let has_task_file = |branch: &&str| {
            self.run_git(["ls-tree", "--name-only", branch])
                .contains(id)
        };
        branches.lines().filter(has_task_file).count()
    }

    fn list_worktrees(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.base.join("project.worktrees")).into_iter();
        entries
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

impl Deref for WorkerFixture {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl WorkerProcess {
    fn spawn_command(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }

    fn send_signal(&self, send_signal: Signal) {
        kill_process(Pid::from_child(&self.0), send_signal).unwrap();
    }

    fn wait_for_exit(mut self) -> Option<i32> {
        wait_until(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "it never came about"
        );
        thread::sleep(Duration::from_millis(100));
    }
}

/// Returns `true` if process `pid` has exited. In a container, an exited process may remain a
/// zombie.
fn has_exited(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|content| content.contains(") Z ")) || !vibe_hooks::util::process::is_alive(pid)
}

fn expect_str(value: &Value) -> &str {
    value.as_str().unwrap()
}
