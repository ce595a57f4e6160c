//! Tests scope-guard's change detection after a call, and `scope restore` and `scope accept`.
//!
//! The guard receives a command that it cannot analyze, and a real script runs between the
//! PreToolUse and PostToolUse events.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};
use walkdir::os::unix::PermissionsExt;

use crate::support::{PHASE, ProcessOutput, SESSION_ID, Sandbox, get_data_path};

pub const OTHER_SESSION_ID: &str = "99999999-2222-4333-8444-555555555555";
pub const LOCKED_FILE: &str = "src/billing/tax.py";
pub const OVERWRITE_COMMAND: &str = "echo 'RATE = 9' > src/billing/tax.py";

/// Creates a committed project with the phase file `phase`, whose branch `hotfix` changes a locked
/// file.
pub fn create_billing_project(phase: &str) -> Sandbox {
    let sandbox = Sandbox::create_project(phase);
    sandbox.write_file(".gitignore", "*.log\nbuild/\n");
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    sandbox.write_file("src/billing/cards/visa.py", "FEE = 1\n");
    sandbox.write_file("src/auth/login.py", "TRIES = 3\n");
    sandbox.write_file("config/prod.yml", "debug: false\n");
    sandbox.commit_all("Start");
    run_script(
        &sandbox,
        "git switch -qc hotfix && echo 'RATE = 2' > src/billing/tax.py && git commit -qam Fix && git switch -q main",
    );
    sandbox
}

pub fn run_script(sandbox: &Sandbox, script: &str) {
    ProcessOutput::run_command(sandbox.build_command("sh").args(["-c", script])).expect_success();
}

pub fn build_call_payload(
    sandbox: &Sandbox,
    event: &str,
    session_id: &str,
    tool_use_id: &str,
    input: Value,
) -> Value {
    let fields = json!({"session_id": session_id, "tool_name": "Bash", "tool_use_id": tool_use_id, "tool_input": input});
    sandbox.build_payload(event, fields)
}

fn send_call_event(
    sandbox: &Sandbox,
    send_call_event: &str,
    session_id: &str,
    tool_use_id: &str,
) -> ProcessOutput {
    let input = json!({"command": "./tool"});
    sandbox.run_hook(
        "scope-guard",
        &build_call_payload(sandbox, send_call_event, session_id, tool_use_id, input),
    )
}

pub fn begin_call(sandbox: &Sandbox, session_id: &str, tool_use_id: &str) {
    assert_eq!(
        send_call_event(sandbox, "PreToolUse", session_id, tool_use_id).expect_success(),
        ""
    );
}

pub fn end_call(sandbox: &Sandbox, session_id: &str, tool_use_id: &str) -> ProcessOutput {
    send_call_event(sandbox, "PostToolUse", session_id, tool_use_id)
}

/// Runs `script` as one tool call of `session_id`, and returns the PostToolUse output.
pub fn run_call_as(sandbox: &Sandbox, session_id: &str, script: &str) -> ProcessOutput {
    begin_call(sandbox, session_id, "call");
    run_script(sandbox, script);
    end_call(sandbox, session_id, "call")
}

pub fn run_call(sandbox: &Sandbox, script: &str) -> ProcessOutput {
    run_call_as(sandbox, SESSION_ID, script)
}

pub fn run_stop_gate(sandbox: &Sandbox, fields: Value) -> ProcessOutput {
    sandbox.run_hook("stop-gate", &sandbox.build_payload("Stop", fields))
}

#[track_caller]
fn assert_reported(output: &ProcessOutput, kind: &str, path: &str) {
    for text in [output.get_model_context(), output.get_user_message()] {
        assert!(
            text.contains(kind) && text.contains(path),
            "{kind} {path}: {output:#?}"
        );
        assert_eq!(text.contains("breach"), kind == "breach", "{output:#?}");
    }
}

fn snapshot_locked_files(sandbox: &Sandbox) -> Vec<String> {
    let roots = ["src/billing", "config/prod.yml"].map(|path| sandbox.resolve_path(path));
    let walk = |root| {
        walkdir::WalkDir::new(root)
            .follow_root_links(false)
            .sort_by_file_name()
    };
    let describe_entry = |entry: walkdir::DirEntry| {
        let mode = entry.metadata().unwrap().permissions().mode();
        let content = fs::read(entry.path()).ok();
        let target = entry.path().read_link().ok();
        format!("{:?} {mode:o} {content:?} {target:?}", entry.path())
    };
    roots
        .iter()
        .flat_map(walk)
        .flatten()
        .map(describe_entry)
        .collect()
}

/// Scripts that modify a locked path, each with a path that the hook response must mention.
const WRITING_SCRIPTS: [(&str, &str); 24] = [
    (OVERWRITE_COMMAND, LOCKED_FILE),
    ("echo more >> config/prod.yml", "config/prod.yml"),
    (": > config/prod.yml", "config/prod.yml"),
    (
        "cp -p src/billing/tax.py t && echo 'RATE = 7' > src/billing/tax.py && touch -r t src/billing/tax.py",
        LOCKED_FILE,
    ),
    (
        "echo 'RATE = 7' > t && touch -r src/billing/tax.py t && mv t src/billing/tax.py",
        LOCKED_FILE,
    ),
    (
        "ln src/billing/tax.py hard && echo 'RATE = 7' > hard && rm hard",
        LOCKED_FILE,
    ),
    (
        "ln -s src/billing soft && echo 'RATE = 7' > soft/tax.py && rm soft",
        LOCKED_FILE,
    ),
    ("chmod +x src/billing/tax.py", LOCKED_FILE),
    ("chmod 700 src/billing/cards", "src/billing/cards"),
    ("rm src/billing/tax.py", LOCKED_FILE),
    ("rm -r src/billing/cards", "src/billing/cards/visa.py"),
    ("rm src/billing/draft.py", "src/billing/draft.py"),
    ("rm -r config", "config/prod.yml"),
    (
        "mv src/billing/tax.py src/billing/vat.py",
        "src/billing/vat.py",
    ),
    (
        "echo x > 'src/billing/새 파일.py'",
        "src/billing/새 파일.py",
    ),
    (
        "mkdir -p src/billing/a/b && echo x > src/billing/a/b/c",
        "src/billing/a/b/c",
    ),
    ("mkdir src/billing/empty", "src/billing/empty"),
    ("ln -sf ../auth/login.py src/billing/tax.py", LOCKED_FILE),
    ("ln -sf draft.py src/billing/link", "src/billing/link"),
    (
        "rm src/billing/tax.py && mkdir src/billing/tax.py && echo x > src/billing/tax.py/y",
        LOCKED_FILE,
    ),
    ("git checkout -q hotfix -- src && git reset -q", LOCKED_FILE),
    (
        "echo x > config/prod.yml && git commit -qm Mine config",
        "config/prod.yml",
    ),
    (
        "git switch -qc side && echo y > config/prod.yml && git commit -qm Mine config && git switch -q main && git merge -q side",
        "config/prod.yml",
    ),
    ("mv src/billing moved", LOCKED_FILE),
];

const HARMLESS_SCRIPTS: [&str; 14] = [
    "true",
    "cat src/billing/tax.py > copy.py",
    "echo 'TRIES = 5' > src/auth/login.py",
    "echo x > config/dev.yml && echo x > src/billing_report.py",
    "touch src/billing/tax.py src/billing",
    "echo 'RATE = 1' > src/billing/tax.py",
    "cp src/billing/tax.py t && mv t src/billing/tax.py",
    "echo x > src/billing/tmp && rm src/billing/tmp",
    "mkdir src/billing/__pycache__ && echo x > src/billing/__pycache__/tax.pyc",
    "mkdir src/billing/build && echo x > src/billing/build/out && echo x > src/billing/run.log",
    "mkdir src/billing/.cache && echo '*' > src/billing/.cache/.gitignore && echo x > src/billing/.cache/x",
    "echo build/ > .gitignore",
    "git add src/auth && git commit -qm Free && git switch -qc topic",
    "git worktree add -q .claude/worktrees/w hotfix",
];

#[test]
fn reports_every_write_immediately_and_restores_it_exactly() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file("src/billing/draft.py", "untracked\n");
    sandbox.write_file("src/billing/cards/visa.py", "uncommitted\n");
    std::os::unix::fs::symlink("tax.py", sandbox.resolve_path("src/billing/link")).unwrap();
    let original = snapshot_locked_files(&sandbox);
    for (script, path) in WRITING_SCRIPTS {
        eprintln!("{script}");
        assert_reported(&run_call(&sandbox, script), "breach", path);
        assert_ne!(
            snapshot_locked_files(&sandbox),
            original,
            "nothing is reverted unasked"
        );
        assert!(
            sandbox
                .run_cli(["scope", "restore"])
                .expect_success()
                .contains(path)
        );
        assert_eq!(snapshot_locked_files(&sandbox), original);
    }
    assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
}

#[test]
fn does_not_report_harmless_commands() {
    let sandbox = create_billing_project(PHASE);
    for script in HARMLESS_SCRIPTS {
        assert_eq!(run_call(&sandbox, script).expect_success(), "", "{script}");
    }
    assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
}

#[test]
fn detects_change_once_file_fingerprints_are_trusted() {
    let sandbox = create_billing_project(PHASE);
    for (script, path) in [WRITING_SCRIPTS[3], WRITING_SCRIPTS[15]] {
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert_reported(&run_call(&sandbox, script), "breach", path);
    }
}

#[test]
fn applies_keyword_and_only_touch_rules_to_new_directories() {
    for (rule, locked_file) in [
        ("## Do NOT touch: billing", "lib/deep/billing/x.py"),
        ("## Only touch: `src/auth/`", "lib/deep/x.py"),
    ] {
        let sandbox = create_billing_project(rule);
        assert_eq!(
            run_call(
                &sandbox,
                "mkdir -p src/auth/new lib/deep && echo x > src/auth/new/y"
            )
            .expect_success(),
            ""
        );
        let script = format!("mkdir -p $(dirname {locked_file}) && echo x > {locked_file}");
        assert_reported(&run_call(&sandbox, &script), "breach", locked_file);
    }
}

#[test]
fn compares_large_tree_in_parallel() {
    let sandbox = create_billing_project(PHASE);
    (0..1500)
        .for_each(|index| sandbox.write_file(format!("src/billing/{}/{index}", index % 50), "x"));
    let output = run_call(
        &sandbox,
        "echo y > src/billing/7/107 && rm -r src/billing/49",
    );
    assert_reported(&output, "breach", "src/billing/49/");
    assert!(
        output.get_model_context().contains("and 11 more"),
        "{output:#?}"
    );
}

#[test]
fn detects_changes_after_failed_command_and_without_git() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
    begin_call(&sandbox, SESSION_ID, "a");
    run_script(&sandbox, OVERWRITE_COMMAND);
    assert_reported(
        &send_call_event(&sandbox, "PostToolUseFailure", SESSION_ID, "a"),
        "breach",
        LOCKED_FILE,
    );
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
}

#[test]
fn reports_nothing_when_paused_disabled_or_overridden() {
    let disabling_actions: [fn(&Sandbox); 3] = [
        |sandbox| drop(sandbox.run_cli(["pause"]).expect_success().to_owned()),
        |sandbox| sandbox.write_file(".vibe-hooks/config.toml", "hooks.scope_guard = false"),
        |sandbox| {
            drop(
                sandbox
                    .run_cli(["scope", "allow", LOCKED_FILE, "--for", "10m"])
                    .expect_success()
                    .to_owned(),
            )
        },
    ];
    for disable in disabling_actions {
        let sandbox = create_billing_project(PHASE);
        run_call(&sandbox, "true");
        disable(&sandbox);
        assert_eq!(run_call(&sandbox, OVERWRITE_COMMAND).expect_success(), "");
        assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
    }
}

#[test]
fn writes_nothing_for_read_only_command_or_outside_project() {
    for (sandbox, command) in [
        (create_billing_project(PHASE), "cat src/billing/tax.py"),
        (Sandbox::create_empty(), "./tool"),
    ] {
        let contents = sandbox.snapshot_files();
        for event in ["PreToolUse", "PostToolUse"] {
            let payload = build_call_payload(
                &sandbox,
                event,
                SESSION_ID,
                "a",
                json!({"command": command}),
            );
            assert_eq!(
                sandbox.run_hook("scope-guard", &payload).expect_success(),
                ""
            );
        }
        assert!(sandbox.snapshot_files() == contents);
    }
}

#[test]
fn reports_unknown_author_between_calls_or_after_denied_call() {
    for is_denied in [false, true] {
        let sandbox = create_billing_project(PHASE);
        run_call(&sandbox, "true");
        if is_denied {
            begin_call(&sandbox, SESSION_ID, "never ran");
        }
        run_script(&sandbox, OVERWRITE_COMMAND);
        assert_reported(&run_call(&sandbox, "true"), "unknown author", LOCKED_FILE);
        assert_eq!(run_call(&sandbox, "true").expect_success(), "");
        assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");

        let agent_output = ProcessOutput::run_command(
            sandbox
                .build_product_command("vibe-hooks")
                .args(["scope", "restore", LOCKED_FILE])
                .env("CLAUDE_CODE_SESSION_ID", SESSION_ID),
        );
        assert!(agent_output.expect_failure().contains("by this session"));
        assert!(
            sandbox
                .run_cli(["scope", "restore"])
                .expect_success()
                .contains("no breach")
        );
        assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 9\n");
        sandbox
            .run_cli(["scope", "restore", "src"])
            .expect_success();
        assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
    }
}

#[test]
fn reports_changes_by_killed_call_or_background_job_at_stop() {
    for is_background in [false, true] {
        let sandbox = create_billing_project(PHASE);
        let input = json!({"command": "./tool", "run_in_background": is_background});
        sandbox.run_hook(
            "scope-guard",
            &build_call_payload(&sandbox, "PreToolUse", SESSION_ID, "a", input),
        );
        if is_background {
            assert_eq!(end_call(&sandbox, SESSION_ID, "a").expect_success(), "");
        }
        run_script(&sandbox, OVERWRITE_COMMAND);
        let output = run_stop_gate(&sandbox, json!({}));
        assert_eq!(
            (&*output.get_decision(), &*output.get_model_context()),
            ("none", "")
        );
        assert!(
            output
                .get_user_message()
                .contains("unknown author: src/billing/tax.py")
        );
    }
}

#[test]
fn reports_violation_for_overlapping_calls_only_within_one_session() {
    for (second_session_id, kind, decision) in [
        (OTHER_SESSION_ID, "unknown author", "none"),
        (SESSION_ID, "breach", "block"),
    ] {
        let sandbox = create_billing_project(PHASE);
        begin_call(&sandbox, SESSION_ID, "a");
        begin_call(&sandbox, second_session_id, "b");
        run_script(&sandbox, OVERWRITE_COMMAND);
        assert_reported(
            &end_call(&sandbox, second_session_id, "b"),
            kind,
            LOCKED_FILE,
        );
        assert!(
            !end_call(&sandbox, SESSION_ID, "a")
                .expect_success()
                .contains("breach")
        );
        assert_eq!(
            run_stop_gate(&sandbox, json!({"session_id": OTHER_SESSION_ID})).get_decision(),
            "none"
        );
        assert_eq!(run_stop_gate(&sandbox, json!({})).get_decision(), decision);
    }
}

#[test]
fn ignores_pending_call_of_stopped_session() {
    let sandbox = create_billing_project(PHASE);
    begin_call(&sandbox, OTHER_SESSION_ID, "refused");
    run_stop_gate(&sandbox, json!({"session_id": OTHER_SESSION_ID}));
    assert_reported(
        &run_call(&sandbox, OVERWRITE_COMMAND),
        "breach",
        LOCKED_FILE,
    );
}

#[test]
fn reports_duplicate_events_once() {
    let sandbox = create_billing_project(PHASE);
    begin_call(&sandbox, SESSION_ID, "call");
    assert_reported(
        &run_call(&sandbox, OVERWRITE_COMMAND),
        "breach",
        LOCKED_FILE,
    );
    assert_eq!(end_call(&sandbox, SESSION_ID, "call").expect_success(), "");
    let changes = sandbox
        .run_cli(["scope", "restore", "--list", "--json"])
        .parse_json();
    assert_eq!(changes.as_array().unwrap().len(), 1);
}

#[test]
fn does_not_report_changes_from_existing_commits_as_violation() {
    let diverge = "echo x > free && git add free && git commit -qm Free";
    let conflict = "echo 'RATE = 3' > src/billing/tax.py && git commit -qam Other";
    let edit_after = "git switch -q hotfix && echo 'RATE = 8' > src/billing/tax.py";
    for (setup, script, kind) in [
        ("true", "git switch -q hotfix", "existing commits"),
        (
            "git clone -q . ../up",
            "git pull -q ../up origin/hotfix",
            "existing commits",
        ),
        (diverge, "git merge -q --no-edit hotfix", "existing commits"),
        (diverge, "git rebase -q hotfix", "existing commits"),
        (diverge, "git cherry-pick hotfix", "existing commits"),
        (conflict, "! git merge -q hotfix", "existing commits"),
        (
            &format!("{conflict} && ! git merge -q hotfix"),
            "git merge --abort",
            "existing commits",
        ),
        (
            &format!("{conflict} && ! git cherry-pick hotfix"),
            "git cherry-pick --abort",
            "existing commits",
        ),
        ("true", edit_after, "breach"),
        (
            "true",
            &format!("{edit_after} && git commit -qa --amend --no-edit"),
            "breach",
        ),
        (OVERWRITE_COMMAND, "git stash -q", "breach"),
    ] {
        eprintln!("{script}");
        let sandbox = create_billing_project(PHASE);
        run_script(&sandbox, setup);
        assert_reported(&run_call(&sandbox, script), kind, LOCKED_FILE);
        assert_eq!(
            run_stop_gate(&sandbox, json!({})).get_decision() == "block",
            kind == "breach"
        );
    }
}

#[test]
fn does_not_report_approved_write_as_violation() {
    let sandbox = create_billing_project("## Do not touch without asking:\n- `src/billing/`\n");
    run_call(&sandbox, "true");
    let write_input = json!({"file_path": sandbox.resolve_path(LOCKED_FILE), "content": "x"});
    for (tool, input) in [
        ("Write", write_input),
        ("Bash", json!({"command": OVERWRITE_COMMAND})),
    ] {
        let send_event = |event| {
            sandbox.run_hook(
                "scope-guard",
                &sandbox.build_tool_payload(event, tool, input.clone()),
            )
        };
        assert_eq!(send_event("PreToolUse").get_decision(), "ask");
        sandbox.write_file(LOCKED_FILE, tool);
        assert_eq!(send_event("PostToolUse").expect_success(), "");
        assert_eq!(run_call(&sandbox, "true").expect_success(), "");
    }
    assert_reported(
        &run_call(&sandbox, OVERWRITE_COMMAND),
        "breach",
        LOCKED_FILE,
    );
}

#[test]
fn reports_script_that_weakens_rules_as_violation() {
    let unlock = "grep -v billing CURRENT_PHASE.md > t; mv t CURRENT_PHASE.md";
    let build_config_script =
        |text| format!("mkdir -p .vibe-hooks && echo '{text}' > .vibe-hooks/config.toml");
    for (script, path) in [
        (unlock, "CURRENT_PHASE.md"),
        (
            &format!("{unlock}; echo x > src/billing/new.py"),
            "src/billing/new.py",
        ),
        ("rm CURRENT_PHASE.md", "CURRENT_PHASE.md"),
        (
            "mkdir private && echo > private/CURRENT_PHASE.md",
            "private/CURRENT_PHASE.md",
        ),
        (
            &build_config_script("hooks = {scope_guard = false, stop_gate = false}"),
            "config.toml",
        ),
        (
            "mkdir .claude && echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
            "settings.local.json",
        ),
        (
            "echo {} > \"$CLAUDE_CONFIG_DIR/settings.json\"",
            "settings.json",
        ),
    ] {
        eprintln!("{script}");
        let sandbox = create_billing_project(PHASE);
        if script.contains("CLAUDE_CONFIG_DIR") {
            sandbox.run_cli(["install"]).expect_success();
        }
        assert_reported(&run_call(&sandbox, script), "breach", path);
        assert!(
            run_stop_gate(&sandbox, json!({}))
                .get_reason()
                .contains(path)
        );
        sandbox.run_cli(["scope", "restore"]).expect_success();
        assert_eq!(sandbox.run_git(["status", "--porcelain"]), "");
        assert_reported(
            &run_call(&sandbox, OVERWRITE_COMMAND),
            "breach",
            LOCKED_FILE,
        );
    }
}

#[test]
fn allows_stricter_rules_and_weakening_by_user() {
    let sandbox = create_billing_project(PHASE);
    assert_eq!(
        run_call(&sandbox, "echo '- `src/auth/`' >> CURRENT_PHASE.md").expect_success(),
        ""
    );
    assert_reported(
        &run_call(&sandbox, "echo x > src/auth/login.py"),
        "breach",
        "login.py",
    );
    sandbox.write_file("CURRENT_PHASE.md", "## Now: FREE\n");
    assert_eq!(run_call(&sandbox, OVERWRITE_COMMAND).expect_success(), "");
}

#[test]
fn lets_agent_restore_and_keeps_owner_only_backup() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, OVERWRITE_COMMAND);
    run_call(&sandbox, "echo second > src/billing/tax.py");
    begin_call(&sandbox, SESSION_ID, "restore");
    let mut restore = sandbox.build_product_command("vibe-hooks");
    restore
        .args(["scope", "restore", "--json"])
        .env("CLAUDE_CODE_SESSION_ID", SESSION_ID);
    let backup_directory = ProcessOutput::run_command(&mut restore).parse_json()["kept_in"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        end_call(&sandbox, SESSION_ID, "restore").expect_success(),
        ""
    );
    assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
    assert_eq!(
        sandbox.read_file(format!("{backup_directory}/{LOCKED_FILE}")),
        "second\n"
    );
    for entry in walkdir::WalkDir::new(sandbox.resolve_path(".git/vibe-hooks")) {
        assert_eq!(
            entry.unwrap().metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
}

#[test]
fn reports_unrestorable_file_without_modifying_it() {
    let sandbox = create_billing_project(PHASE);
    let large_file = fs::File::create(sandbox.resolve_path("src/billing/large")).unwrap();
    large_file.set_len(40 << 20).unwrap();
    run_call(
        &sandbox,
        &format!("{OVERWRITE_COMMAND}; echo small > src/billing/large"),
    );
    let output = sandbox.run_cli(["scope", "restore"]);
    assert!(
        output
            .expect_failure()
            .contains("cannot restore src/billing/large: no copy")
    );
    assert_eq!(sandbox.read_file("src/billing/large"), "small\n");
    assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 1\n");
}

#[test]
fn resolves_violation_on_accept_or_manual_revert() {
    for should_accept in [true, false] {
        let sandbox = create_billing_project(PHASE);
        run_call(&sandbox, OVERWRITE_COMMAND);
        if should_accept {
            assert!(
                sandbox
                    .run_cli(["scope", "accept"])
                    .expect_success()
                    .contains(LOCKED_FILE)
            );
            assert_eq!(sandbox.read_file(LOCKED_FILE), "RATE = 9\n");
        } else {
            sandbox.write_file(LOCKED_FILE, "RATE = 1\n");
        }
        assert_eq!(run_stop_gate(&sandbox, json!({})).expect_success(), "");
        assert_reported(
            &run_call(&sandbox, "echo x > src/billing/tax.py"),
            "breach",
            LOCKED_FILE,
        );
    }
}

#[test]
fn rebuilds_corrupt_state_and_reads_format_v1() {
    let sandbox = create_billing_project(PHASE);
    let directory = sandbox.resolve_path(".git/vibe-hooks/state/trees/main/watch");
    for name in ["journal", "snapshot", "copies"] {
        sandbox.write_file(directory.join(name), "damaged");
    }
    fs::copy(
        get_data_path("formats/changes-1.json"),
        directory.join("changes.json"),
    )
    .unwrap();
    let changes = sandbox
        .run_cli(["scope", "restore", "--list", "--json"])
        .parse_json();
    assert_eq!(
        (&changes[0]["path"], &changes[0]["kind"]),
        (&json!(LOCKED_FILE), &json!("breach"))
    );
    assert_reported(
        &run_call(&sandbox, "rm config/prod.yml"),
        "breach",
        "config/prod.yml",
    );
}
