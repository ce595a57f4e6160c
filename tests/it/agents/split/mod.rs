//! Tests `vibe-hooks split`. The tests simulate the children.
#![cfg(unix)]

mod assess;
mod board;
mod close;
mod init;
mod reunify;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{PHASE, ProcessOutput, Sandbox};

const CHILD_ARGS: [&str; 4] = ["--child", "api=api/", "--child", "ui=ui/,README.md"];
const README: &str = "one\n2\n3\n4\n5\n6\nseven\n";

/// Creates a committed project whose trusted check requires the work of both children.
fn create_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        "checks.commands = ['cat api/new.py ui/new.py']\n",
    );
    sandbox.write_file("api/store.py", "def load(id):\n    return id\n");
    sandbox.write_file("ui/page.py", "TITLE = 'Labels'\n");
    sandbox.write_file("README.md", README);
    sandbox.commit_all("Start");
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}

fn run_split_init(sandbox: &Sandbox, extra_args: &[&str]) -> ProcessOutput {
    sandbox.run_cli([&["split", "init", "Print labels", "--json"], extra_args].concat())
}

/// Splits the project, and returns its children `api` and `ui`.
fn split_project(sandbox: &Sandbox) -> [ChildFixture<'_>; 2] {
    parse_children(sandbox, &run_split_init(sandbox, &CHILD_ARGS).parse_json())
}

fn parse_children<'a>(sandbox: &'a Sandbox, split: &Value) -> [ChildFixture<'a>; 2] {
    [0, 1].map(|index| {
        let get_field = |name: &str| split["children"][index][name].as_str().unwrap().to_owned();
        ChildFixture {
            sandbox,
            label: get_field("label"),
            task: get_field("task"),
            branch: get_field("branch"),
            directory: get_field("worktree").into(),
        }
    })
}

struct ChildFixture<'a> {
    sandbox: &'a Sandbox,
    label: String,
    task: String,
    branch: String,
    directory: PathBuf,
}

impl ChildFixture<'_> {
    fn run_cli(&self, args: &[&str]) -> ProcessOutput {
        self.sandbox.run_cli_in(&self.directory, args)
    }

    fn run_git(&self, args: &[&str]) {
        ProcessOutput::run_command(
            self.sandbox
                .build_command("git")
                .current_dir(&self.directory)
                .args(args),
        )
        .expect_success();
    }

    fn commit_file(&self, file: &str, content: &str) {
        self.sandbox.write_file(self.directory.join(file), content);
        self.run_git(&["add", "-A"]);
        self.run_git(&["commit", "-qm", file]);
    }

    fn mark_done(&self, report: &str) {
        self.run_cli(&["task", "done", &self.task, "--report", report])
            .expect_success();
    }

    /// Commits the file that the check requires from this child, and marks the child's task done.
    fn complete_work(&self) {
        self.commit_file(&format!("{}/new.py", self.label), "DONE = True\n");
        self.mark_done("Built it.");
    }

    fn evaluate_edit(&self, file: &str) -> ProcessOutput {
        self.sandbox.run_hook(
            "scope-guard",
            &self.sandbox.build_edit_payload(self.directory.join(file)),
        )
    }
}
