//! Tests that trust belongs to a repository and pins every file through which a headless client
//! runs commands.

use super::*;

const SKILL_FILE: &str = ".claude/skills/deploy/SKILL.md";
const SKILL: &str = "---\nname: deploy\nallowed-tools: Bash\n---\nDeploy.\n";

fn create_trusted_project() -> Sandbox {
    let sandbox = create_published_project();
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}

/// Writes `grants` in version 1 of the trust store's format.
pub(super) fn write_version1_trust(sandbox: &Sandbox, grants: &Value) {
    let root = sandbox.root.to_str().unwrap();
    let data = json!({"project": root, "granted": grants, "trees": {root: grants}});
    let name = format!(
        "vibe-hooks/trust/{}.json",
        vibe_hooks::util::text::hash_to_hex(root)
    );
    let content = json!({"version": 1, "data": data}).to_string();
    sandbox.write_file(sandbox.get_config_directory().join(name), content);
}

#[test]
fn retains_trust_after_rename() {
    let mut sandbox = create_trusted_project();
    rename_project(&mut sandbox, "renamed");
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn retains_trust_after_rename_without_git() {
    let mut sandbox = Sandbox::create_empty();
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    sandbox.run_cli(["trust"]).expect_success();
    rename_project(&mut sandbox, "renamed");
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn trusts_new_clone() {
    let sandbox = create_trusted_project();
    sandbox.commit_all("Second");
    sandbox.run_git(["push", "-q", "origin", "main"]);
    let url = format!("file://{}/origin.git", sandbox.base.display());
    sandbox.run_git(["clone", "-q", "--depth=1", &url, "../shallow"]);
    assert!(is_trusted(&sandbox, &sandbox.base.join("shallow")));
    for (source, name) in [("origin.git", "second"), ("project", "local")] {
        assert!(
            is_trusted(&sandbox, &clone_repository(&sandbox, source, name)),
            "{source}"
        );
    }
}

#[test]
fn does_not_trust_fork() {
    let sandbox = create_trusted_project();
    sandbox.run_git(["clone", "-q", "--bare", ".", "../fork.git"]);
    let fork = clone_repository(&sandbox, "fork.git", "fork");
    sandbox.run_git([
        "-C",
        "../fork",
        "remote",
        "add",
        "upstream",
        "../origin.git",
    ]);
    assert!(!is_trusted(&sandbox, &fork));
}

#[test]
fn does_not_trust_other_repository_at_same_path() {
    let mut sandbox = create_trusted_project();
    let root = sandbox.root.clone();
    delete_project(&mut sandbox, &root);
    sandbox.run_git(["init", "-q"]);
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    assert!(!is_trusted(&sandbox, &root));
}

#[test]
fn does_not_trust_unrelated_history_with_same_origin() {
    let mut sandbox = create_trusted_project();
    sandbox.root = sandbox.base.join("other");
    sandbox.write_file(CONFIG_FILE, CHECK_CONFIG);
    sandbox.run_git(["init", "-q"]);
    sandbox.commit_all("Unrelated");
    sandbox.run_git(["remote", "add", "origin", "../origin.git"]);
    assert!(!is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn does_not_trust_other_project_in_same_repository() {
    let sandbox = create_trusted_project();
    sandbox.write_file(format!("app/{CONFIG_FILE}"), CHECK_CONFIG);
    assert!(!is_trusted(&sandbox, &sandbox.resolve_path("app")));
}

#[test]
fn stops_trusting_clone_after_origin_changes() {
    let sandbox = create_trusted_project();
    let derived = clone_repository(&sandbox, "origin.git", "derived");
    start_session(&sandbox, &derived).expect_success();
    assert!(is_trusted(&sandbox, &derived));
    sandbox.run_git([
        "-C",
        "../derived",
        "remote",
        "set-url",
        "origin",
        "../derived.git",
    ]);
    start_session(&sandbox, &derived).expect_success();
    assert!(!is_trusted(&sandbox, &derived));
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn migrates_every_kind_of_version1_entry() {
    let mut sandbox = Sandbox::create_project(PHASE);
    let config = "checks.commands = ['true']\nsessions = {store = 'branch', sign = true}\n\
        work = {on_pass = 'merge', auto_categories = ['chore']}\n";
    sandbox.write_file(CONFIG_FILE, config);
    sandbox.write_file(".mcp.json", "{}");
    let grants = json!([
        {"command": "true"},
        {"setting": format!("agents load .mcp.json ({})", vibe_hooks::util::text::hash_to_hex("{}"))},
        {"setting": "sessions.sign = true"},
        {"setting": "sessions.store = \"branch\""},
        {"setting": "work.on_pass = \"merge\""},
        {"setting": "work: merge `chore` tasks without review"},
    ]);
    write_version1_trust(&sandbox, &grants);
    assert!(is_trusted(&sandbox, &sandbox.root));
    start_session(&sandbox, &sandbox.root).expect_success();
    rename_project(&mut sandbox, "renamed");
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn relink_recovers_version1_trust_after_a_rename() {
    let mut sandbox = create_published_project();
    write_version1_trust(&sandbox, &json!([{"command": "true"}]));
    rename_project(&mut sandbox, "renamed");
    sandbox
        .run_cli(["projects", "relink", "../project"])
        .expect_success();
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn lists_definitions_that_run_commands_with_their_sha256() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(SKILL_FILE, SKILL);
    sandbox.write_file(
        ".claude/skills/plain/SKILL.md",
        "---\ndescription: About hooks\n---\n",
    );
    sandbox.write_file(
        ".claude/agents/team/a.md",
        "---\npermissionMode: bypassPermissions\n---\n",
    );
    sandbox.write_file(".claude/commands/b.md", "---\r\nhooks: {}\r\n---\r\n");
    sandbox.write_file("web/.claude/skills/c/SKILL.md", SKILL);
    sandbox.write_file(".mcp.json", "abc");
    sandbox.commit_all("Add definitions");
    let listing = sandbox.run_cli(["trust", "--list", "--json"]).parse_json();
    let rows = listing.as_array().unwrap().iter();
    let values = Vec::from_iter(rows.map(|row| row["value"].as_str().unwrap()));
    let paths = Vec::from_iter(values.iter().map(|value| value.split(' ').nth(2).unwrap()));
    let expected = [
        ".claude/agents/team/a.md",
        ".claude/commands/b.md",
        SKILL_FILE,
        ".mcp.json",
        "web/.claude/skills/c/SKILL.md",
    ];
    assert_eq!(paths, expected);
    assert_eq!(
        values[3],
        "agents load .mcp.json (SHA-256 \
         ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad)"
    );
}

#[cfg(unix)]
#[test]
fn run_rejects_skill_modified_after_trust() {
    let sandbox = Sandbox::create_project(PHASE);
    let (directory, calls) = sandbox.create_stub_program("agent");
    let config = format!(
        "agents.profiles.claude.executable = '{}/agent'",
        directory.display()
    );
    sandbox.write_file(
        sandbox
            .get_config_directory()
            .join("vibe-hooks/config.toml"),
        config,
    );
    sandbox.write_file(SKILL_FILE, SKILL);
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.write_file(SKILL_FILE, format!("{SKILL}Then more.\n"));
    sandbox.commit_all("Change the skill");
    let expected = format!(
        "agents load {SKILL_FILE}, which can run commands and is not trusted; read it, then run \
         `vibe-hooks trust`\n"
    );
    let run = sandbox.run_cli(["run", "go"]);
    assert!(run.expect_failure().ends_with(&expected), "{run:?}");
    assert!(!calls.exists());
}

#[test]
fn commit_sessions_keeps_existing_trust() {
    let sandbox = create_published_project();
    sandbox.write_file(".claude/settings.json", "{}");
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
        .run_cli(["new", ".", "--commit-sessions", "--no-launch"])
        .expect_success();
    assert!(is_trusted(&sandbox, &sandbox.root));
}

#[test]
fn install_and_uninstall_preserve_the_trust_of_the_settings() {
    for expected in [true, false] {
        let sandbox = Sandbox::create_project(PHASE);
        sandbox.write_file(".claude/settings.json", r#"{"model": "opus"}"#);
        sandbox.run_cli(["trust"]).expect_success();
        if !expected {
            sandbox.write_file(".claude/settings.json", r#"{"model": "haiku"}"#);
        }
        for command in ["install", "uninstall"] {
            sandbox
                .run_cli([command, "--scope", "project"])
                .expect_success();
            let listing = sandbox.run_cli(["trust", "--list", "--json"]).parse_json();
            let mut rows = listing.as_array().unwrap().iter();
            let row = rows.find(|row| row["value"].as_str().unwrap().contains("settings.json"));
            assert_eq!(row.unwrap()["trusted"], expected, "{command}");
        }
    }
}
