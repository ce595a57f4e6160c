//! Tests which files `new` and `init` write, and which they leave unchanged.

use std::fs;

use serde_json::json;

use super::create_scaffolded_project;
use crate::setup::install::{BuildFixture, get_settings_path, read_json};
use crate::support::{SESSION_ID, Sandbox, get_data_path};

const ORIGIN_FILE: &str = ".vibe-hooks/origin.json";

/// Returns the first prompt with which `new` would launch the client.
fn get_launch_prompt(sandbox: &Sandbox) -> String {
    let report = sandbox
        .run_cli(["new", ".", "--dry-run", "--json"])
        .parse_json();
    report["launch"][0].as_str().unwrap().to_owned()
}

#[test]
fn creates_project_with_one_clean_commit_that_passes_audit() {
    let sandbox = create_scaffolded_project();
    let tracked = sandbox.run_git(["ls-files"]);
    for file in [
        "CLAUDE.md",
        "README.md",
        "INTENT.md",
        "CURRENT_PHASE.md",
        "data_lake/README.md",
        ".claude/skills/vh-queue/SKILL.md",
    ] {
        assert!(tracked.lines().any(|line| line == file), "{file}");
    }
    assert!(!tracked.contains("vh-board") && !tracked.contains("settings"));
    assert!(sandbox.resolve_path("scratch").is_dir());
    sandbox.write_file("scratch/try.py", "");
    sandbox.write_file(".env", "");
    assert_eq!(sandbox.run_git(["status", "-sb"]), "## main");
    assert_eq!(sandbox.run_git(["log", "--format=%s"]), "Start the project");
    assert_eq!(sandbox.run_git(["remote"]), "");
    sandbox.run_cli(["doctor", "--project"]).expect_success();
}

#[test]
fn installs_project_hooks_without_user_installation() {
    let sandbox = Sandbox::create_empty();
    fs::remove_file(sandbox.home.join(".gitconfig")).unwrap();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let run = build.run_cli("new . --no-launch");
    run.expect_success();
    assert!(run.stderr.contains("wired for this project only"));
    assert!(!get_settings_path(&sandbox).exists());
    let tracked = sandbox.run_git(["ls-files"]);
    assert!(tracked.contains("skills/qq/SKILL.md") && !tracked.contains("settings"));
    assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
    build.run_cli("doctor").expect_success();
}

#[test]
fn dry_run_lists_same_files_and_writes_nothing() {
    let sandbox = Sandbox::create_empty();
    let flags = "--no-launch --trust-folder --commit-sessions --json";
    let before = sandbox.snapshot_files();
    let dry_run = sandbox.run_cli(format!("new shop --dry-run {flags}").split(' '));
    assert!(sandbox.snapshot_files() == before);
    let actual_run =
        BuildFixture::create_in_cargo_bin(&sandbox).run_cli(&format!("new shop {flags}"));
    assert_eq!(
        dry_run.parse_json()["files"],
        actual_run.parse_json()["files"]
    );
}

#[test]
fn creates_unnamed_projects_with_unique_names_and_owner_only_permissions() {
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    for name in ["untitled-project", "untitled-project-2"] {
        let report = build.run_cli("new --no-launch --json").parse_json();
        assert_eq!(report["root"], json!(sandbox.resolve_path(name)));
        let origin = read_json(&sandbox, format!("{name}/{ORIGIN_FILE}"));
        assert_eq!(origin["is_named"], false);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            assert_eq!(
                sandbox.resolve_path(name).metadata().unwrap().mode() & 0o077,
                0
            );
        }
    }
}

#[test]
fn opens_existing_project_without_changes() {
    let sandbox = create_scaffolded_project();
    sandbox.write_file("README.md", "mine");
    let before = sandbox.snapshot_files();
    let report = sandbox
        .run_cli(["new", ".", "--no-launch", "--json"])
        .parse_json();
    assert_eq!(report["created"], false);
    assert!(sandbox.snapshot_files() == before);
}

#[test]
fn rejects_non_empty_directory_but_ignores_os_metadata_files() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("notes/todo.txt", "x");
    let before = sandbox.snapshot_files();
    let get_error = |name| {
        sandbox
            .run_cli(["new", name, "--no-launch"])
            .expect_failure()
            .to_owned()
    };
    assert!(get_error("notes").contains("`vibe-hooks init --full`"));
    assert!(get_error("notes/todo.txt").contains("is not a directory"));
    assert!(sandbox.snapshot_files() == before);

    sandbox.write_file("blank/.DS_Store", "x");
    BuildFixture::create_in_cargo_bin(&sandbox)
        .run_cli("new blank --no-launch")
        .expect_success();
}

#[test]
fn trusts_directory_only_with_flag() {
    let sandbox = create_scaffolded_project();
    let state = sandbox.get_config_directory().join(".claude.json");
    assert!(!state.exists());
    let existing_state = json!({"theme": "dark", "projects": {"/other": {"allowedTools": []}}});
    sandbox.write_file(&state, existing_state.to_string());
    sandbox
        .run_cli(["new", ".", "--no-launch", "--trust-folder"])
        .expect_success();
    let mut expected = existing_state;
    expected["projects"][sandbox.root.to_str().unwrap()] = json!({"hasTrustDialogAccepted": true});
    assert_eq!(read_json(&sandbox, &state), expected);

    sandbox.write_file(&state, "{ broken");
    let run = sandbox.run_cli(["new", ".", "--no-launch", "--trust-folder"]);
    assert!(run.expect_failure().contains(".claude.json"));
    assert_eq!(sandbox.read_file(&state), "{ broken");
}

#[test]
fn enables_remote_control_and_committed_sessions_by_flag_or_user_setting() {
    let sandbox = Sandbox::create_empty();
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let assert_options = |name: &str, flags: &str, is_enabled: bool| {
        let dry_run = build.run_cli(&format!("new {name}{flags} --dry-run --json"));
        let launch = dry_run.parse_json()["launch"].to_string();
        assert_eq!(launch.contains("--remote-control"), is_enabled, "{name}");
        build
            .run_cli(&format!("new {name}{flags} --no-launch"))
            .expect_success();
        let config = sandbox.run_git(["-C", name, "show", "HEAD:.vibe-hooks/config.toml"]);
        assert_eq!(
            config.contains("\nstore = \"branch\""),
            is_enabled,
            "{name}"
        );
    };
    assert_options("default", "", false);
    assert_options("flags", " --remote-control --commit-sessions", true);
    build
        .run_cli("config set --user new.remote_control true")
        .expect_success();
    build
        .run_cli("config set --user new.commit_sessions true")
        .expect_success();
    assert_options("settings", "", true);
    assert_options(
        "overridden",
        " --no-remote-control --no-commit-sessions",
        false,
    );
}

#[test]
fn commit_sessions_flag_trusts_only_session_store_setting() {
    let sandbox = create_scaffolded_project();
    let checks = "[checks]\ncommands = [\"echo ran\"]\n";
    sandbox.write_file(".vibe-hooks/config.toml", checks);
    sandbox
        .run_cli(["new", ".", "--no-launch", "--commit-sessions"])
        .expect_success();
    let daily = sandbox.run_cli(["retro", "daily"]);
    assert!(daily.expect_success().contains("`echo ran` was not run"));

    let line = json!({"type": "user", "message": {"content": "hello"}});
    sandbox.write_file(sandbox.get_transcript_path(SESSION_ID), format!("{line}\n"));
    let end = sandbox.build_payload("SessionEnd", json!({"reason": "other"}));
    sandbox.run_hook("transcript-saver", &end).expect_success();
    assert!(sandbox.run_git(["ls-files", "sessions"]).contains(".jsonl"));
}

#[test]
fn init_adopts_a_repository_without_changing_or_committing_anything() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q"]);
    for file in [
        "claude.md",
        "README.rst",
        ".gitignore",
        ".claude/skills/vh-queue/SKILL.md",
    ] {
        sandbox.write_file(file, "mine");
    }
    let head = sandbox.commit_all("Theirs");
    sandbox.run_cli(["init", "--full"]).expect_success();
    assert_eq!(sandbox.run_git(["rev-parse", "HEAD"]), head);
    assert_eq!(sandbox.run_git(["status", "--porcelain", "-uno"]), "");
    let added = sandbox.run_git(["ls-files", "--others", "--exclude-standard"]);
    for (file, is_added) in [
        ("INTENT.md", true),
        ("CURRENT_PHASE.md", true),
        ("CLAUDE.md", false),
        ("README.md", false),
        ("scratch/.gitignore", false),
    ] {
        assert_eq!(added.lines().any(|line| line == file), is_added, "{file}");
    }
    sandbox.run_cli(["doctor", "--project"]).expect_success();
    assert!(!get_launch_prompt(&sandbox).contains("intake"));
    assert!(
        !sandbox
            .run_cli(["init", "--full"])
            .expect_success()
            .contains("Created")
    );
}

#[test]
fn schedules_intake_when_init_adopts_non_git_directory() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("brief.txt", "An order book.");
    sandbox.run_cli(["init", "--full"]).expect_success();
    assert!(get_launch_prompt(&sandbox).contains("30 minutes"));
    sandbox.run_cli(["intake"]).expect_success();
    assert!(
        sandbox
            .run_git(["ls-files"])
            .contains("data_lake/brief.txt")
    );
    assert!(!get_launch_prompt(&sandbox).contains("intake"));
}

#[test]
fn init_migrates_cleanvibe_metadata() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q"]);
    let marker = json!({
        "cleanvibe": "2.0.4", "name": "x", "created": "2026-08-01",
        "auto_named": true, "intake_at": "2026-08-01T10:30:00+02:00",
    });
    sandbox.write_file(".cleanvibe.json", format!("\u{feff}{marker}\r\n"));
    sandbox.write_file("INTENT.md", "theirs");
    let line = json!({"type": "user", "sessionId": SESSION_ID, "message": {"content": "hello"}});
    sandbox.write_file("sessions/2026-08-01_11111111.jsonl", format!("{line}\n"));
    sandbox.commit_all("Theirs");
    assert!(
        sandbox
            .run_cli(["init"])
            .expect_success()
            .contains("a cleanvibe project")
    );
    assert_eq!(sandbox.run_git(["status", "--porcelain", "-uno"]), "");
    let origin = read_json(&sandbox, ORIGIN_FILE);
    assert_eq!(origin["created"], "2026-08-01");
    assert_eq!(origin["is_named"], false);
    assert_eq!(origin["intake_at"], "2026-08-01T08:30:00Z");
    sandbox
        .run_cli(["sessions", "import", "sessions"])
        .expect_success();
    assert!(
        sandbox
            .run_cli(["sessions", "show", SESSION_ID])
            .expect_success()
            .contains("hello")
    );
}

#[test]
fn reads_version_1_origin_and_rejects_newer_version() {
    let sandbox = create_scaffolded_project();
    let fixture = sandbox.read_file(get_data_path("formats/origin-1.json"));
    sandbox.write_file(ORIGIN_FILE, &fixture);
    let report = sandbox.run_cli(["intake", "--json"]).parse_json();
    assert_eq!(report["completed_at"], "2027-01-04T10:30:00Z");

    let newer = fixture.replace("\"version\": 1", "\"version\": 2");
    sandbox.write_file(ORIGIN_FILE, &newer);
    let run = sandbox.run_cli(["intake", "--again"]);
    assert!(run.expect_failure().contains("upgrade vibe-hooks"));
    assert_eq!(sandbox.read_file(ORIGIN_FILE), newer);
}
