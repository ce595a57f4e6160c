//! Tests the guard for file tools, and `scope show`, `explain`, `allow` and `check`.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::guard::scope::{self, Scope};
use vibe_hooks::phase::Phase;
use vibe_hooks::project::Project;

use crate::support::{PHASE, SESSION_ID, Sandbox, get_data_path};

const LOCKED_FILE: &str = "src/billing/a.rs";

fn evaluate_edit(sandbox: &Sandbox, path: impl AsRef<Path>) -> String {
    sandbox
        .run_hook("scope-guard", &sandbox.build_edit_payload(path))
        .get_decision()
}

#[track_caller]
fn assert_decisions(sandbox: &Sandbox, expected: &str, paths: &[&str]) {
    for path in paths {
        assert_eq!(evaluate_edit(sandbox, path), expected, "{path}");
    }
}

fn find_project(sandbox: &Sandbox) -> Project {
    Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.root,
    )
    .unwrap()
}

#[test]
fn denies_every_file_tool_with_rule_and_hint_unless_guard_is_disabled() {
    let sandbox = Sandbox::create_project(PHASE);
    let path = sandbox.resolve_path(LOCKED_FILE);
    for (tool, input) in [
        ("Write", json!({"file_path": path, "content": ""})),
        ("Edit", json!({"file_path": path})),
        ("MultiEdit", json!({"file_path": path, "edits": []})),
        ("NotebookEdit", json!({"notebook_path": path})),
    ] {
        let output = sandbox.run_hook(
            "scope-guard",
            &sandbox.build_tool_payload("PreToolUse", tool, input),
        );
        assert_eq!(output.get_decision(), "deny");
        for expected in [
            LOCKED_FILE,
            "`src/billing/`",
            "CURRENT_PHASE.md line 7",
            "vibe-hooks scope allow",
        ] {
            assert!(
                output.get_reason().contains(expected),
                "{}",
                output.get_reason()
            );
        }
    }
    assert_eq!(
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload("src/a.rs"))
            .expect_success(),
        ""
    );
    sandbox.write_file(".vibe-hooks/config.toml", "hooks.scope_guard = false");
    assert_decisions(&sandbox, "none", &[LOCKED_FILE]);
}

#[test]
fn normalizes_path_before_evaluating() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "a");
    assert_decisions(
        &sandbox,
        "deny",
        &[
            "src/x/../billing/./a.rs",
            r"src\billing\a.rs",
            "src/billing/a/b/c/d/e/f/g/h.rs",
        ],
    );
    assert_decisions(&sandbox, "none", &["src/billing/../a.rs", "src/billing.rs"]);
    let is_case_insensitive = sandbox.resolve_path("SRC").exists();
    assert_decisions(
        &sandbox,
        if is_case_insensitive { "deny" } else { "none" },
        &["SRC/Billing/new.rs"],
    );
}

#[cfg(unix)]
#[test]
fn resolves_symlinks_in_paths_and_locks() {
    let sandbox =
        Sandbox::create_project(&format!("{PHASE}- `current/`\n- CLAUDE.md\n- `shared/`\n"));
    for file in [
        LOCKED_FILE,
        "releases/2/a",
        "AGENTS.md",
        "../outside/a",
        "free/a",
    ] {
        sandbox.write_file(file, "a");
    }
    for (link, target) in [
        ("alias", "src/billing"),
        ("dangling", "src/billing/new.rs"),
        ("../door", "project"),
        ("current", "releases/2"),
        ("CLAUDE.md", "AGENTS.md"),
        ("shared", "../outside"),
        ("src/billing/exit", "../../free"),
    ] {
        std::os::unix::fs::symlink(target, sandbox.resolve_path(link)).unwrap();
    }
    assert_decisions(
        &sandbox,
        "deny",
        &[
            "alias/new.rs",
            "dangling",
            "../door/config/prod.yml",
            "releases/2/a",
            "current/a",
            "AGENTS.md",
            "shared/a",
        ],
    );
    assert_decisions(&sandbox, "none", &["src/billing/exit/a", "releases/1/a"]);
}

#[test]
fn evaluates_each_worktree_and_nested_project_by_its_own_rules() {
    let sandbox = Sandbox::create_project("## Only touch: src/");
    sandbox.run_git(["commit", "-q", "--allow-empty", "-m", "start"]);
    sandbox.run_git(["worktree", "add", "-q", ".claude/worktrees/w"]);
    sandbox.write_file("nested/CURRENT_PHASE.md", "## Do NOT touch: core/");
    assert_decisions(
        &sandbox,
        "deny",
        &["a", ".claude/worktrees/w/a", "nested/core/a"],
    );
    assert_decisions(
        &sandbox,
        "none",
        &[
            ".claude/worktrees/w/src/a",
            "nested/a",
            "../a",
            "../home/.claude/plans/a.md",
        ],
    );
    sandbox.write_file(
        ".claude/worktrees/w/CURRENT_PHASE.md",
        "## Do NOT touch: src/",
    );
    assert_decisions(&sandbox, "deny", &[".claude/worktrees/w/src/a"]);

    sandbox.write_file("../home/CURRENT_PHASE.md", "## Only touch: src/");
    assert_decisions(
        &sandbox,
        "none",
        &["../home/.claude/projects/p/memory/MEMORY.md"],
    );
}

#[test]
fn never_ignores_tracked_file_in_any_index_format() {
    for (object_format, index_format) in [
        ("--object-format=sha1", "--index-version=2"),
        ("--object-format=sha1", "--index-version=4"),
        ("--object-format=sha1", "--split-index"),
        ("--object-format=sha256", "--index-version=2"),
    ] {
        let sandbox = Sandbox::create_empty();
        sandbox.run_git(["init", "-q", object_format]);
        sandbox.write_file("CURRENT_PHASE.md", "## Do NOT touch: billing");
        sandbox.write_file("src/billing/a.gen", "a");
        sandbox.write_file("src/billing/b.gen", "a");
        sandbox.commit_all("start");
        sandbox.run_git(["update-index", index_format]);
        sandbox.write_file("src/.gitignore", "*.gen\n!kept.gen");
        sandbox.write_file(".git/info/exclude", "*.tmp");
        sandbox.write_file("../home/.config/git/ignore", "*.swp");
        assert_decisions(
            &sandbox,
            "deny",
            &["src/billing/b.gen", "src/billing/kept.gen"],
        );
        assert_decisions(
            &sandbox,
            "none",
            &[
                "src/billing/new.gen",
                "src/billing/a.tmp",
                "src/billing/a.swp",
            ],
        );
    }
}

#[test]
fn asks_when_phase_file_is_invalid_and_allows_repair() {
    let sandbox = Sandbox::create_project("");
    sandbox.write_file("CURRENT_PHASE.md", b"## Do NOT touch: \xff");
    let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload("a.rs"));
    assert_eq!(output.get_decision(), "ask");
    assert!(output.get_reason().contains("UTF-8"));
    assert_decisions(&sandbox, "none", &["CURRENT_PHASE.md"]);
}

#[test]
fn reports_effect_of_entries_in_show_and_explain() {
    let sandbox =
        Sandbox::create_project(&format!("{PHASE}- admin panel\n- No new dependencies\n"));
    sandbox.write_file(LOCKED_FILE, "a");
    let output = sandbox.run_cli(["scope", "show"]);
    assert!(
        output.expect_success().contains("4 locks, 2 not enforced")
            && output.expect_success().contains(LOCKED_FILE)
    );
    let entries = sandbox.run_cli(["scope", "show", "--json"]).parse_json()["entries"].clone();
    let statuses: Vec<_> = entries
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["status"].clone())
        .collect();
    assert_eq!(
        statuses,
        [
            "locks_files",
            "no_file_yet",
            "matches_no_file",
            "names_no_path"
        ]
    );

    sandbox.write_file(".gitignore", "*.log");
    for (path, expected_reason) in [
        (LOCKED_FILE, "line 7"),
        ("src", "holds locked files"),
        ("a.rs", "no entry"),
        ("src/billing/a.log", "git ignores"),
    ] {
        assert!(
            sandbox
                .run_cli(["scope", "explain", path])
                .expect_success()
                .contains(expected_reason),
            "{path}"
        );
    }
}

#[test]
fn updates_cached_enforcement_status_when_files_change() {
    let sandbox = Sandbox::create_project("## Do NOT touch: a/, billing");
    let project = find_project(&sandbox);
    let get_enforced =
        || scope::list_enforcement_flags(&project, &Phase::load(&project).unwrap(), true);
    assert_eq!(get_enforced(), [true, false]);
    sandbox.write_file(LOCKED_FILE, "a");
    assert_eq!(get_enforced(), [true, true]);
    fs::remove_file(sandbox.resolve_path(LOCKED_FILE)).unwrap();
    assert_eq!(get_enforced(), [true, false]);
}

#[test]
fn limits_override_to_path_duration_and_session_until_revoked() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox
        .run_cli(["scope", "allow", LOCKED_FILE, "--for", "10m"])
        .expect_success();
    assert_decisions(&sandbox, "none", &[LOCKED_FILE]);
    assert_decisions(&sandbox, "deny", &["src/billing/b.rs"]);
    assert!(
        sandbox
            .run_cli(["scope", "show"])
            .expect_success()
            .contains("Lifted: src/billing/a.rs until")
    );
    assert!(
        sandbox
            .run_cli(["log"])
            .expect_success()
            .contains("scope allow")
    );
    let after_expiry = SystemTime::now() + Duration::from_secs(660);
    assert!(
        Scope::load(&find_project(&sandbox), None, after_expiry)
            .unwrap()
            .find_lock(LOCKED_FILE)
            .is_some()
    );

    sandbox
        .run_cli(["scope", "allow", "config", "--session", "other"])
        .expect_success();
    assert_decisions(&sandbox, "deny", &["config/prod.yml"]);
    sandbox
        .run_cli(["scope", "allow", "config", "--session", &SESSION_ID[..8]])
        .expect_success();
    assert_decisions(&sandbox, "none", &["config/prod.yml"]);

    sandbox
        .run_cli(["scope", "allow", "--revoke"])
        .expect_success();
    assert_decisions(&sandbox, "deny", &[LOCKED_FILE, "config/prod.yml"]);
    sandbox.write_file(
        ".git/vibe-hooks/state/lifts.json",
        fs::read(get_data_path("formats/lifts-1.json")).unwrap(),
    );
    assert_decisions(&sandbox, "none", &[LOCKED_FILE]);
}

#[test]
fn checks_worktree_index_and_commit_range() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "a");
    sandbox.commit_all("start");
    let get_exit_codes = || {
        [&[][..], &["--staged"], &["HEAD~..HEAD"]].map(|args| {
            sandbox
                .run_cli(["scope", "check"].iter().chain(args))
                .exit_code
                .unwrap()
        })
    };
    sandbox.write_file("free.rs", "a");
    sandbox.commit_all("free");
    assert_eq!(get_exit_codes(), [0, 0, 0]);
    fs::rename(
        sandbox.resolve_path(LOCKED_FILE),
        sandbox.resolve_path("moved.rs"),
    )
    .unwrap();
    assert_eq!(get_exit_codes(), [1, 0, 0]);
    sandbox.run_git(["add", "-A"]);
    assert_eq!(get_exit_codes(), [1, 1, 0]);
    sandbox.commit_all("move");
    assert_eq!(get_exit_codes(), [0, 0, 1]);
    assert!(
        sandbox
            .run_cli(["scope", "check", "nope..HEAD"])
            .expect_failure()
            .contains("names no commit")
    );
}

#[test]
fn detects_change_that_removes_its_own_lock() {
    for (file, text) in [
        ("CURRENT_PHASE.md", Some("## Now: free")),
        ("CURRENT_PHASE.md", None),
        ("private/CURRENT_PHASE.md", Some("")),
        ("src/CURRENT_PHASE.md", Some("")),
    ] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.commit_all("start");
        sandbox.write_file(LOCKED_FILE, "a");
        match text {
            Some(text) => sandbox.write_file(file, text),
            None => fs::remove_file(sandbox.resolve_path(file)).unwrap(),
        }
        let assert_detected = |changes: &str| {
            let output = sandbox.run_cli(["scope", "check", changes]);
            assert_eq!(output.exit_code, Some(1), "{file}: {output:?}");
            assert!(
                output.stdout.contains("src/billing/a.rs: locked"),
                "{file}: {output:?}"
            );
            sandbox
                .run_cli(["scope", "check", changes, "--accept-loosening"])
                .expect_success();
        };
        sandbox.run_git(["add", "-A"]);
        assert_detected("--staged");
        sandbox.commit_all("both");
        assert_detected("HEAD~..");
    }
}

#[test]
fn detects_phase_file_edit_with_same_size_and_mtime() {
    let sandbox = Sandbox::create_project("");
    let evaluate_with_lock = |lock: &str| {
        sandbox.write_file("CURRENT_PHASE.md", format!("## Do NOT touch: `{lock}/`"));
        let file = std::fs::File::options()
            .write(true)
            .open(sandbox.resolve_path("CURRENT_PHASE.md"));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        ["a/x", "b/x"].map(|path| {
            sandbox
                .run_hook("scope-guard", &sandbox.build_edit_payload(path))
                .get_decision()
        })
    };
    assert_eq!(evaluate_with_lock("a"), ["deny", "none"]);
    assert_eq!(evaluate_with_lock("b"), ["none", "deny"]);
}

#[test]
fn includes_leading_words_in_path_when_that_path_exists() {
    let paths_with_spaces = ["My Docs/a.md", "user guide/b.md", "release notes.md"];
    let paths_without_spaces = ["docs/a.md", "guide/b.md", "notes.md"];
    for (label, listed_decision, unlisted_decision) in [
        ("Do NOT touch", "deny", "none"),
        ("Only touch", "none", "deny"),
    ] {
        let sandbox = Sandbox::create_project(&format!(
            "## {label}\n- My Docs/\n- user guide/*.md\n- release notes.md\n- our lib/\n"
        ));
        for file in paths_with_spaces.iter().chain(&paths_without_spaces) {
            sandbox.write_file(file, "");
        }
        assert_decisions(&sandbox, listed_decision, &paths_with_spaces);
        assert_decisions(&sandbox, listed_decision, &["lib/a.rs"]);
        assert_decisions(&sandbox, unlisted_decision, &paths_without_spaces);
    }
}
