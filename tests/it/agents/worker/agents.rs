//! Tests agent profiles, and `run` with an agent other than Claude Code.

use super::*;

#[test]
fn passes_prompt_as_one_argument_without_shell_expansion() {
    let fixture = WorkerFixture::new("");
    fixture.set_agent_profile("command = ['printf', '[%s]', '{prompt}']");
    let prompt = "a 'b' $(touch x); {worktree}";
    assert_eq!(
        fixture.run_cli(["run", prompt]).expect_success(),
        format!("[{prompt}]\n")
    );
    assert!(!fixture.resolve_path("x").exists());
}

#[test]
fn reports_response_checks_and_cost_for_stdin_prompt() {
    let fixture = WorkerFixture::new("cat; echo x >> a.txt");
    let report = ProcessOutput::run_with_stdin(
        fixture
            .build_product_command("vibe-hooks")
            .args(["run", "--json"]),
        "do this",
    )
    .parse_json();
    assert_eq!(
        (expect_str(&report["answer"]), &report["changed"]),
        ("do this", &json!(["a.txt"]))
    );
    assert_eq!(report["checks"][0]["status"], "passed");
    assert!(
        fixture
            .run_cli(["run", "again"])
            .stderr
            .ends_with("cost unknown\n")
    );
    assert!(
        fixture
            .run_cli(["run"])
            .expect_failure()
            .contains("no prompt")
    );
    fixture.write_file("bad", "");
    assert!(
        fixture
            .run_cli(["run", "again"])
            .expect_failure()
            .contains("FAILED badly")
    );
}

#[test]
fn removes_caller_session_from_agent_environment() {
    let fixture = WorkerFixture::new("env");
    let mut command = fixture.build_product_command("vibe-hooks");
    command.envs([
        ("CLAUDECODE", "1"),
        ("CLAUDE_CODE_SESSION_ID", "abc"),
        ("EDITOR", "ed"),
    ]);
    let run = ProcessOutput::run_command(command.args(["run", "go"]));
    assert!(
        run.expect_success().contains("EDITOR=ed")
            && run.expect_success().contains("CLAUDE_CONFIG_DIR=")
    );
    assert!(
        !run.expect_success().contains("CLAUDECODE")
            && !run.expect_success().contains("SESSION_ID")
    );
}

#[test]
fn checks_scope_of_agent_changes_but_not_user_changes() {
    let fixture = WorkerFixture::new("touch a.txt");
    fixture.write_file("config/prod.yml", "mine");
    fixture.run_cli(["run", "go"]).expect_success();
    fixture.set_agent_script(
        "mkdir -p src/billing; touch src/billing/a; git add src; git commit -qm Bill",
    );
    assert!(
        fixture
            .run_cli(["run", "go"])
            .expect_failure()
            .contains("out of scope: src/billing/a")
    );
    assert!(fixture.resolve_path("src/billing/a").exists());
}

#[test]
fn enforces_uncommitted_lock_in_worktree() {
    for file in ["private/CURRENT_PHASE.md", "CURRENT_PHASE.md"] {
        let fixture = WorkerFixture::new("mkdir -p web; touch web/a");
        fixture.write_file(".git/info/exclude", "private/\n");
        fixture.write_file(file, "## Do NOT touch: web/\n");
        assert!(
            fixture
                .run_cli(["run", "--worktree", "go"])
                .expect_failure()
                .contains("out of scope: web/a")
        );
    }
}

#[test]
fn rejects_unlocking_through_git_ignored_phase_file() {
    let fixture = WorkerFixture::new("echo > private/CURRENT_PHASE.md; mkdir web; touch web/a");
    fixture.write_file(".git/info/exclude", "private/\n");
    fixture.write_file("private/CURRENT_PHASE.md", "## Do NOT touch: web/\n");
    assert!(
        fixture
            .run_cli(["run", "go"])
            .expect_failure()
            .contains("out of scope: private/CURRENT_PHASE.md")
    );
}

#[test]
fn detects_changes_to_git_ignored_locked_files() {
    let fixture = WorkerFixture::with_settings(
        "touch a free.log",
        &format!("{SETTINGS}work.max_attempts = 1"),
    );
    fixture.write_file("CURRENT_PHASE.md", "## Do NOT touch: .env, data/\n");
    fixture.write_file(".gitignore", ".env\ndata/\n*.log\n");
    fixture.commit_all("Lock");
    fixture.write_file(".env", "A=1");
    fixture.write_file("data/x.db", "rows");
    fixture.run_cli(["run", "go"]).expect_success();
    for (script, file) in [
        ("echo A=2 > .env", ".env"),
        ("rm data/x.db", "data/x.db"),
        ("mkdir -p data/b new; touch data/b/c", "data/b/c"),
        ("mkdir -p new; touch new/a new/.env", "new/.env"),
    ] {
        fixture.set_agent_script(script);
        let run = fixture.run_cli(["run", "go"]);
        assert!(
            run.expect_failure()
                .contains(&format!("out of scope: {file} is locked")),
            "{run:?}"
        );
    }
    let id = fixture.add_task("docs");
    fixture.run_cli(["work", "--once"]).expect_failure();
    assert!(expect_str(&fixture.get_run_status(&id)["reason"]).contains("out of scope: new/.env"));
}

const WORKTREE_COMMANDS: [&[&str]; 3] = [
    &["work", "--once"],
    &["run", "--worktree", "go"],
    &["split", "init", "It", "--child=a=a/", "--child=b=b/"],
];

#[test]
fn reports_missing_git() {
    let fixture = WorkerFixture::new(WRITING_AGENT);
    for args in WORKTREE_COMMANDS {
        let run = ProcessOutput::run_command(
            fixture
                .build_product_command("vibe-hooks")
                .env("PATH", "/nowhere")
                .args(args),
        );
        assert!(run.expect_failure().contains("cannot run git"), "{run:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn rejects_non_utf8_directory_before_creating_worktrees() {
    use std::os::unix::ffi::OsStrExt;

    let fixture = WorkerFixture::new(WRITING_AGENT);
    fixture.add_task("docs");
    let directory = fixture.base.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::rename(&fixture.root, &directory).unwrap();
    for args in WORKTREE_COMMANDS {
        let run = fixture.run_cli_in(&directory, args);
        assert_eq!(run.expect_failure().lines().count(), 1);
        assert!(
            run.expect_failure()
                .contains("caf\u{fffd}, since its name is not UTF-8"),
            "{run:?}"
        );
    }
    assert!(!directory.with_added_extension("worktrees").exists());
}

#[test]
fn terminates_agent_on_timeout() {
    let run = WorkerFixture::new("sleep 600").run_cli(["run", "go", "--timeout", "100ms"]);
    assert!(run.expect_failure().contains("time limit of 100ms"));
}

#[test]
fn resumes_job_in_its_worktree() {
    let fixture = WorkerFixture::new("");
    fixture.set_agent_profile(r#"command = ['sh', '-c', 'echo "$0" >> a.txt', '{session}']"#);
    assert!(
        fixture
            .run_cli(["run", "--resume", "go on"])
            .expect_failure()
            .contains("no earlier job")
    );
    let first = fixture
        .run_cli(["run", "go", "--worktree", "--json"])
        .parse_json();
    fixture
        .run_cli(["run", "--resume", "go on"])
        .expect_success();
    let session = expect_str(&first["session"]);
    let branch = expect_str(&first["branch"]);
    assert_eq!(
        fixture.run_git(["show", &format!("{branch}:a.txt")]),
        format!("{session}\n{session}")
    );
    assert!(!fixture.resolve_path("a.txt").exists());
}

#[test]
fn reads_version_1_jobs() {
    let fixture = WorkerFixture::new("");
    let stored = fs::read(crate::support::get_data_path("formats/jobs-1.json")).unwrap();
    fixture.write_file(".git/vibe-hooks/state/jobs.json", stored);
    assert!(
        fixture
            .run_cli(["run", "--resume", "go on"])
            .expect_failure()
            .contains("/home/dev/shop, which is gone")
    );
}

#[test]
fn rejects_invalid_profile_before_launch() {
    let fixture = WorkerFixture::new("");
    for (settings, cause) in [
        ("command = ['./agent.sh']", "relative path"),
        ("command = ['no-such-agent']", "cannot find the program"),
        ("command = ['true']\nmax_turns = 3", "would not hold"),
        ("command = ['true']\napproval = 'DENY'", "would not hold"),
        (
            "executable = 'true'\nkey_env = 'SHOP_KEY'",
            "SHOP_KEY is not set",
        ),
        ("executable = 'true'\nkey_env = 'sk-pasted'", "not the key"),
        (
            "executable = 'true'\napi_key = 'sk-pasted'",
            "is not a setting",
        ),
        (
            "executable = 'true'\nbase_url = 'http://provider.invalid'",
            "https://",
        ),
    ] {
        fixture.set_agent_profile(settings);
        let run = fixture.run_cli(["run", "go"]);
        assert!(
            run.expect_failure().contains(cause) && !run.stderr.contains("sk-pasted"),
            "{run:?}"
        );
    }
}

#[test]
fn ignores_project_agent_profile_and_rejects_untrusted_settings() {
    let fixture = WorkerFixture::with_settings(
        "echo ours",
        "agents.profiles.script.command = ['echo', 'theirs']",
    );
    assert_eq!(fixture.run_cli(["run", "go"]).expect_success(), "ours\n");
    fixture.set_agent_profile("executable = 'true'");
    fixture.write_file(".mcp.json", "{}");
    assert!(
        fixture
            .run_cli(["run", "go"])
            .expect_failure()
            .contains("not trusted")
    );
    fixture.run_cli(["trust"]).expect_success();
    assert!(
        fixture
            .run_cli(["run", "go"])
            .expect_failure()
            .contains("the agent ended")
    );

    fixture.commit_all("Add servers");
    fixture.write_file(".mcp.json", r#"{"mcpServers": {}}"#);
    fixture.run_cli(["trust"]).expect_success();
    let worktree_run = fixture.run_cli(["run", "go", "--worktree"]);
    assert!(
        worktree_run
            .expect_failure()
            .contains("the committed settings"),
        "{worktree_run:?}"
    );
    assert!(fixture.list_worktrees().is_empty());
}
