//! Tests `doctor --project`.

use std::fs;

use serde_json::Value;

use crate::bootstrap::create_scaffolded_project;
use crate::setup::skills::write_outdated_skill;
use crate::support::Sandbox;

fn create_project() -> Sandbox {
    let sandbox = Sandbox::create_project("## Do NOT touch:\n- `src/billing/`\n");
    sandbox.write_file("src/billing/invoice.rs", "");
    sandbox
}

/// Runs the audit and asserts that it writes nothing and reports one finding of `kind` for each of
/// `expected_problems`, in order. Returns the findings' fixes.
#[track_caller]
fn assert_findings(sandbox: &Sandbox, kind: &str, expected_problems: &[&str]) -> Vec<String> {
    let before = sandbox.snapshot_files();
    let output = sandbox.run_cli(["doctor", "--project", "--json"]);
    assert!(sandbox.snapshot_files() == before);
    let diagnosis: Value = serde_json::from_str(&output.stdout).unwrap();
    let findings = diagnosis["findings"].as_array().unwrap();
    assert_eq!(findings.len(), expected_problems.len(), "{findings:#?}");
    assert_eq!(
        output.exit_code,
        Some(i32::from(!expected_problems.is_empty()))
    );
    let verify_finding = |(finding, expected): (&Value, &&str)| {
        assert_eq!(finding["kind"], kind);
        assert!(
            finding["problem"].as_str().unwrap().contains(expected),
            "{finding}"
        );
        assert_ne!(finding["fix"], "");
        finding["fix"].as_str().unwrap().to_owned()
    };
    findings
        .iter()
        .zip(expected_problems)
        .map(verify_finding)
        .collect()
}

/// Runs the vibe-hooks command at the end of each of `fixes`, then asserts that no findings remain.
#[track_caller]
fn apply_fixes(sandbox: &Sandbox, fixes: &[String]) {
    for fix in fixes {
        let (_, command) = fix.rsplit_once("`vibe-hooks ").unwrap();
        let command = command.trim_end_matches('`').replace("DATE", "2999-01-01");
        sandbox.run_cli(command.split(' ')).expect_success();
    }
    assert_findings(sandbox, "", &[]);
}

#[test]
fn accepts_project_with_only_phase_file_and_no_installation() {
    assert_findings(&create_project(), "", &[]);
}

#[test]
fn finds_missing_documents_in_scaffolded_project() {
    let sandbox = create_scaffolded_project();
    for file in ["CLAUDE.md", "CURRENT_PHASE.md"] {
        fs::remove_file(sandbox.resolve_path(file)).unwrap();
    }
    let fixes = assert_findings(&sandbox, "missing-file", &["CLAUDE.md", "phase file"]);
    apply_fixes(&sandbox, &fixes);
}

#[test]
fn finds_outdated_skill_but_not_edited_skill() {
    let sandbox = create_project();
    write_outdated_skill(&sandbox, ".claude/skills/vh-queue");
    write_outdated_skill(&sandbox, ".claude/skills/vh-loop");
    sandbox.write_file(".claude/skills/vh-loop/SKILL.md", "mine");
    apply_fixes(
        &sandbox,
        &assert_findings(&sandbox, "outdated-skill", &["vh-queue"]),
    );
}

#[test]
fn finds_locks_that_match_nothing_unless_git_ignores_their_files() {
    let sandbox = create_project();
    sandbox.write_file(".gitignore", ".env*\n");
    let phase = "## Do NOT touch:\n- `src/billing/`\n- `src/biling/`\n- mailers\n- `.env*`\n";
    sandbox.write_file("CURRENT_PHASE.md", phase);
    assert_findings(
        &sandbox,
        "idle-lock",
        &["CURRENT_PHASE.md:3", "CURRENT_PHASE.md:4"],
    );
}

#[test]
fn finds_dangling_links_regardless_of_bom_and_line_endings() {
    let page = "# Guide\n\n[a](../src/billing/) [b](<my notes.md>) [c](my%20notes.md?raw) \
        [d](https://a.test/x) [e](../../../issues) `[f](no.md)` <a@b.test> [g](/CURRENT_PHASE.md)\n\
        ```\n[h](no.md)\n```\n![i](shot.png)\n\n[j][ref]\n\n[ref]: gone.md\n";
    for page in [
        page.to_owned(),
        format!("\u{feff}{}", page.replace('\n', "\r\n")),
    ] {
        let sandbox = create_project();
        sandbox.write_file("docs/guide.md", page);
        sandbox.write_file("docs/my notes.md", "");
        sandbox.write_file("data_lake/theirs.md", "[x](no.md)");
        let expected_problems = [
            "docs/guide.md:7 links to shot.png",
            "docs/guide.md:9 links to gone.md",
        ];
        assert_findings(&sandbox, "dangling-link", &expected_problems);
    }
}

#[test]
fn finds_references_to_missing_sections() {
    let sandbox = create_project();
    sandbox.write_file(
        "CLAUDE.md",
        "# Rules\n## 2. How to `test`\n## Rules\n## 결제\n",
    );
    let page = "[a](CLAUDE.md#2-how-to-test) [b](CLAUDE.md#rules-1) [c](CLAUDE.md#결제) [d](#top)\n\n\
        See `CLAUDE.md` § \"How to test\" and CLAUDE.md § Rules for more.\n\n\
        [e](CLAUDE.md#style)\n\nSee CLAUDE.md §\n\"Releases\".\n";
    sandbox.write_file("README.md", page);
    assert_findings(
        &sandbox,
        "dangling-section",
        &["README.md:5", "\"Releases\""],
    );
}

#[test]
fn finds_stale_tasks_and_links_to_missing_tasks() {
    let sandbox = create_project();
    let write_task = |id: &str, fields: &str| {
        let text = format!("---\ntitle: Task {id}\n{fields}\n---\n");
        sandbox.write_file(format!(".vibe-hooks/tasks/{id}.md"), text);
    };
    let old_timestamp = "updated_at: 2020-01-01T00:00:00Z";
    write_task("idle", &format!("status: in_progress\n{old_timestamp}"));
    write_task("late", "due: 2020-01-01");
    write_task("queued", old_timestamp);
    write_task("shipped", "status: done\ndue: 2020-01-01");
    apply_fixes(
        &sandbox,
        &assert_findings(&sandbox, "stale-task", &["idle", "late"]),
    );
    write_task("waiting", "depends_on: [lost, shipped]");
    assert_findings(&sandbox, "dangling-link", &["the task lost"]);
}

#[test]
fn finds_finished_items_in_a_queue() {
    let sandbox = create_project();
    let queue = "Delete what is DONE.\n\n- [ ] open\n- [X] ticked\n- ~~struck~~\n- shipped ✅\n\
        - DONE: login\n- get it done\n- ABANDONED idea\n\n```\n- [x] example\n```\n";
    sandbox.write_file("Queue.md", queue);
    assert_findings(&sandbox, "finished-in-queue", &[":4 ", ":5 ", ":6 ", ":7 "]);
}

#[test]
fn finds_versions_and_tags_without_a_log_entry() {
    let sandbox = create_project();
    sandbox.write_file("Cargo.toml", "[package]\nversion = \"1.2.0\"\n");
    sandbox.commit_all("Start");
    assert_findings(&sandbox, "", &[]);
    for tag in ["v1.0.0", "v1.1.0", "before-refactor"] {
        sandbox.run_git(["tag", tag]);
    }
    assert_findings(
        &sandbox,
        "unlogged-version",
        &["no log has an entry for v1.0.0"],
    );
    sandbox.write_file("devlog.md", "## v1.0.0\n## 11.1.0\n");
    sandbox.write_file("CLAUDE.md", "**Current version:** 1.1.0\n");
    let expected_problems = [
        "tag v1.1.0",
        "1.2.0 in Cargo.toml",
        "CLAUDE.md says version 1.1.0",
    ];
    assert_findings(&sandbox, "unlogged-version", &expected_problems);
    sandbox.write_file(
        "devlog.md",
        "## [1.2.0]\n## 1.1.0 - 2027-01-04\n## v1.0.0.\n",
    );
    sandbox.write_file("CLAUDE.md", "Current version: 1.2.0\n");
    assert_findings(&sandbox, "", &[]);
}

#[test]
fn finds_tests_without_a_workflow() {
    let sandbox = create_project();
    sandbox.write_file("tests/test_login.py", "");
    assert_findings(&sandbox, "no-workflow", &["tests/test_login.py"]);
    sandbox.write_file(".github/workflows/ci.yml", "on: push\n");
    assert_findings(&sandbox, "", &[]);
}

#[test]
fn reports_check_error_as_finding_and_continues() {
    let sandbox = create_project();
    sandbox.write_file("package.json", "{");
    sandbox.write_file("app.test.js", "");
    let output = sandbox.run_cli(["doctor", "--project"]);
    output.expect_failure();
    assert!(output.stdout.contains("[unreadable]") && output.stdout.contains("[no-workflow]"));
}

#[test]
fn accepts_skip_exclude_and_directory_arguments() {
    let sandbox = create_project();
    sandbox.write_file("site/index.md", "[x](no.md)");
    let get_exit_code = |args: &str| {
        sandbox
            .run_cli(format!("doctor --project {args}").split(' '))
            .exit_code
    };
    assert_eq!(get_exit_code("src"), Some(1));
    assert_eq!(get_exit_code("--skip dangling-link,no-workflow"), Some(0));
    assert_eq!(get_exit_code("--exclude site"), Some(0));
    assert_eq!(get_exit_code("--skip typo"), Some(2));
    assert_eq!(get_exit_code("nowhere"), Some(2));
}

#[test]
fn finds_conflict_markers_in_managed_files() {
    let sandbox = create_project();
    let files = [
        "docs/planning/01_north_star.md",
        ".vibe-hooks/approvals.json",
        ".vibe-hooks/retros/2026-W50.json",
    ];
    for file in files {
        sandbox.write_file(file, "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> topic\n");
    }
    assert_findings(&sandbox, "unreadable", &files);
}

/// Returns a repository that had a finding of each inheritable kind before it got a phase file.
fn create_mature_repository() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    sandbox.write_file("CHANGELOG.md", "## 0.1.0\n");
    sandbox.write_file("package.json", r#"{"version": "1.1.0"}"#);
    sandbox.write_file(
        "README.md",
        "[a](gone.md) [b](docs/guide.md#old) [c](docs/guide.md#setup)\n",
    );
    sandbox.write_file("docs/guide.md", "# Setup\n");
    sandbox.write_file("tests/b.test.js", "");
    sandbox.commit_all("Start");
    sandbox.run_git(["tag", "v1.0.0"]);
    sandbox.write_file("CURRENT_PHASE.md", "## Now: PHASE_1\n");
    sandbox
}

#[test]
fn omits_findings_from_before_adoption() {
    let sandbox = create_mature_repository();
    assert_findings(&sandbox, "", &[]);
    sandbox.commit_all("Adopt");
    sandbox.write_file(
        "README.md",
        format!("# Title\n\n{}", sandbox.read_file("README.md")),
    );
    sandbox.write_file("tests/a.test.js", "");
    assert_findings(&sandbox, "", &[]);
    let output = sandbox.run_cli(["doctor", "--project"]).stdout;
    assert!(
        output.contains("left out: 5 findings from before"),
        "{output}"
    );
    let output = sandbox.run_cli(["doctor", "--project", "--all"]).stdout;
    assert!(output.ends_with("5 problems found.\n"), "{output}");
}

#[test]
fn audits_tag_created_after_adoption() {
    let sandbox = create_mature_repository();
    sandbox.commit_all("Adopt");
    sandbox.run_git(["tag", "v2.0.0"]);
    assert_findings(&sandbox, "unlogged-version", &["the tag v2.0.0"]);
}

#[test]
fn reports_old_link_that_breaks_after_adoption() {
    let sandbox = create_mature_repository();
    sandbox.commit_all("Adopt");
    sandbox.write_file("docs/guide.md", "# Installation\n");
    assert_findings(&sandbox, "dangling-section", &["guide.md#setup"]);
}

#[test]
fn skips_kinds_and_paths_listed_in_config() {
    let sandbox = create_project();
    sandbox.write_file("site/index.md", "[x](no.md)");
    sandbox.write_file("app.test.js", "");
    sandbox
        .run_cli(["config", "set", "audit.skip", "No-Workflow"])
        .expect_success();
    assert_findings(&sandbox, "dangling-link", &["site/index.md"]);
    sandbox
        .run_cli(["config", "set", "audit.exclude", "site"])
        .expect_success();
    assert_findings(&sandbox, "", &[]);
}

#[test]
fn reports_unknown_kind_in_config() {
    let sandbox = create_project();
    sandbox.write_file(".vibe-hooks/config.toml", "audit.skip = ['typo']");
    assert_findings(&sandbox, "config", &["`audit.skip` names `typo`"]);
}
