//! A project in which every feature has stored something.

use serde_json::json;

use crate::support::transcripts::TranscriptGenerator;
use crate::support::{PHASE, SESSION_ID, Sandbox};

const USER_CONFIG: &str = "usage.endpoint = 'http://127.0.0.1:9'
agents.default = 'writer'
agents.profiles.writer.command = ['touch', 'written.txt']
";

const TASK: &str = "---
title: Retry the webhook
priority: high
category: backend
tags: [api]
files: [src/app.py]
due: 2099-01-01
estimate_hours: 2
budget_usd: 5
---
Retry with backoff.
";

const SETUP_COMMANDS: [&str; 13] = [
    "install",
    "trust",
    "task edit t2 --depends-on t1",
    "task start t3",
    "task done t3",
    "work --task t4",
    "scope allow config/prod.yml",
    "plan approve 1 --force",
    "retro record ../review.json",
    "split init Labels --name labels --child a=src/app.py --child b=docs/",
    "export -o ../export.json",
    "review done",
    "usage",
];

pub fn create_used_project() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    write_project_files(&sandbox);
    sandbox.commit_all("Start");
    for line in SETUP_COMMANDS {
        sandbox.run_cli(line.split(' ')).expect_success();
    }
    simulate_session(&sandbox);
    sandbox
}

fn write_project_files(sandbox: &Sandbox) {
    let review = include_str!("../../../skills/vh-review/references/review.json");
    let schema = "CREATE TABLE users (id int PRIMARY KEY, manager int REFERENCES users);";
    let note = "---\ntitle: Sign each webhook\nfiles: [src/app.py]\ntasks: [t1]\n---\nUse HMAC.\n";
    let payload = sandbox
        .build_edit_payload("src/billing/invoice.py")
        .to_string();
    for (path, content) in [
        ("src/app.py", "print()\n"),
        ("src/billing/invoice.py", "total = 1\n"),
        ("config/prod.yml", "port: 1\n"),
        ("db/migrations/1.sql", schema),
        ("docs/planning/01_north_star.md", "# North star\n"),
        (".vibe-hooks/config.toml", "checks.commands = ['true']\n"),
        (".vibe-hooks/notes/n1.md", note),
        ("../review.json", review),
        ("../payload.json", &payload),
    ] {
        sandbox.write_file(path, content);
    }
    for number in 1..=4 {
        sandbox.write_file(format!(".vibe-hooks/tasks/t{number}.md"), TASK);
    }
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        USER_CONFIG,
    );
}

/// Runs the hooks for one turn with a denied edit, an allowed edit and a violation.
fn simulate_session(sandbox: &Sandbox) {
    let root = sandbox.root.to_str().unwrap();
    sandbox.write_file(
        sandbox.get_transcript_path(SESSION_ID),
        TranscriptGenerator::new(1).generate_turn(SESSION_ID, root),
    );
    let start = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
    sandbox.run_hook("session-start", &start).expect_success();
    for path in ["src/billing/invoice.py", "src/app.py"] {
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload(path))
            .expect_success();
    }
    let build_payload =
        |event| sandbox.build_tool_payload(event, "Bash", json!({"command": "./format"}));
    sandbox
        .run_hook("scope-guard", &build_payload("PreToolUse"))
        .expect_success();
    sandbox.write_file("src/billing/invoice.py", "total = 22\n");
    sandbox
        .run_hook("scope-guard", &build_payload("PostToolUse"))
        .expect_success();
    for hook in ["stop-gate", "transcript-saver", "token-collector"] {
        sandbox
            .run_hook(hook, &sandbox.build_payload("Stop", json!({})))
            .expect_success();
    }
}
