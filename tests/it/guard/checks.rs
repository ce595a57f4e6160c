//! Tests stop-gate, checks and `trust`.
#![cfg(unix)]

use std::fs;

use serde_json::json;

use crate::guard::change_detection::detection::{
    OTHER_SESSION_ID, create_billing_project, run_call, run_call_as, run_stop_gate,
};
use crate::support::{
    PHASE, ProcessOutput, SESSION_ID, Sandbox, get_data_path, get_executable_path,
};

/// A check that logs each run to `runs`. If the file `broken` exists, it prints that file and
/// fails.
const CHECK_COMMAND: &str = "echo run >> runs; ! cat broken 2>/dev/null";
const BREAK_COMMAND: &str = "echo 'test_login FAILED' > broken";

fn create_project_with_check(command: &str) -> Sandbox {
    let sandbox = create_billing_project(PHASE);
    write_check_config(&sandbox, command, "");
    sandbox.run_cli(["trust"]).expect_success();
    sandbox
}

fn write_check_config(sandbox: &Sandbox, command: &str, extra_config: &str) {
    let config = format!("[checks]\ncommands = [{command:?}]\n{extra_config}");
    sandbox.write_file(".vibe-hooks/config.toml", config);
}

fn count_check_runs(sandbox: &Sandbox) -> usize {
    fs::read_to_string(sandbox.resolve_path("runs")).map_or(0, |log| log.lines().count())
}

fn end_turn(sandbox: &Sandbox) -> ProcessOutput {
    run_stop_gate(sandbox, json!({}))
}

/// Asserts that `output` lets the turn end, adds no model context, and shows `text` to the user.
#[track_caller]
fn assert_only_notifies_user(output: &ProcessOutput, text: &str) {
    assert_eq!(
        (&*output.get_decision(), &*output.get_model_context()),
        ("none", ""),
        "{output:#?}"
    );
    assert!(output.get_user_message().contains(text), "{output:#?}");
}

#[test]
fn blocks_once_on_failing_check_then_notifies_user() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, BREAK_COMMAND);
    let output = end_turn(&sandbox);
    assert_eq!(output.get_decision(), "block");
    assert!(output.get_reason().contains("test_login FAILED"));
    assert_only_notifies_user(&end_turn(&sandbox), "still fails");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    assert_eq!(count_check_runs(&sandbox), 1, "nothing changed in between");

    run_call(&sandbox, "rm broken && echo x > fixed");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    run_call(&sandbox, BREAK_COMMAND);
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
    assert_eq!(count_check_runs(&sandbox), 3);
}

#[test]
fn blocks_once_on_violation_then_notifies_user() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, "rm config/prod.yml");
    assert!(
        end_turn(&sandbox)
            .get_reason()
            .contains("config/prod.yml (deleted)")
    );
    assert_only_notifies_user(&end_turn(&sandbox), "scope accept");
    assert_eq!(
        run_stop_gate(&sandbox, json!({"prompt_id": "next"})).expect_success(),
        ""
    );
}

#[test]
fn does_not_block_when_paused_or_disabled() {
    for is_paused in [true, false] {
        let sandbox = create_project_with_check(CHECK_COMMAND);
        run_call(&sandbox, &format!("{BREAK_COMMAND}; rm config/prod.yml"));
        if is_paused {
            sandbox.run_cli(["pause"]).expect_success();
        } else {
            write_check_config(&sandbox, CHECK_COMMAND, "[hooks]\nstop_gate = false");
        }
        assert_eq!(
            (
                end_turn(&sandbox).expect_success(),
                count_check_runs(&sandbox)
            ),
            ("", 0)
        );
    }
}

#[test]
fn blocks_at_most_three_times_per_prompt() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    let decisions = ["a", "a", "a", "a", "a", "b"]
        .iter()
        .enumerate()
        .map(|(index, prompt)| {
            run_call(&sandbox, &format!("echo 'test_{index} FAILED' > broken"));
            run_stop_gate(&sandbox, json!({"prompt_id": prompt})).get_decision()
        });
    assert_eq!(
        decisions.collect::<Vec<_>>(),
        ["block", "block", "block", "none", "none", "block"]
    );
}

#[test]
fn runs_checks_after_every_kind_of_file_change() {
    for script in [
        "echo x > new",
        "rm src/auth/login.py",
        "git rm -q src/auth/login.py && git commit -qm Gone",
        "",
    ] {
        let sandbox = create_project_with_check("false");
        if script.is_empty() {
            let input = json!({"file_path": sandbox.resolve_path("ignored.log"), "content": ""});
            sandbox.run_hook(
                "scope-guard",
                &sandbox.build_tool_payload("PostToolUse", "Write", input),
            );
        } else {
            run_call(&sandbox, script);
        }
        assert!(
            end_turn(&sandbox)
                .expect_success()
                .contains("`false` fails"),
            "{script}"
        );
    }
}

#[test]
fn ignores_preexisting_changes_and_changes_by_other_sessions() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    sandbox.write_file("broken", "dirty before the session");
    std::thread::sleep(std::time::Duration::from_millis(20));
    run_call(&sandbox, "echo x > ignored.log");
    std::thread::sleep(std::time::Duration::from_millis(20));
    run_call_as(&sandbox, OTHER_SESSION_ID, BREAK_COMMAND);
    assert_eq!(
        (
            end_turn(&sandbox).expect_success(),
            count_check_runs(&sandbox)
        ),
        ("", 0)
    );
    assert_eq!(
        run_stop_gate(&sandbox, json!({"session_id": null})).expect_success(),
        ""
    );
}

#[test]
fn blocks_on_new_failure_but_not_on_preexisting_failure() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call_as(&sandbox, OTHER_SESSION_ID, BREAK_COMMAND);
    assert_eq!(
        run_stop_gate(&sandbox, json!({"session_id": OTHER_SESSION_ID})).get_decision(),
        "block"
    );
    run_call(&sandbox, "echo x > harmless");
    assert_only_notifies_user(&end_turn(&sandbox), "before this session's changes");
    run_call(&sandbox, "echo 'test_logout FAILED' >> broken");
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
}

#[test]
fn does_not_block_on_failure_possibly_caused_by_other_session() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, "echo x > harmless");
    std::thread::sleep(std::time::Duration::from_millis(20));
    run_call_as(&sandbox, OTHER_SESSION_ID, BREAK_COMMAND);
    assert_only_notifies_user(&end_turn(&sandbox), "another session");
}

fn stop_with_background_task(sandbox: &Sandbox, task_type: &str) -> ProcessOutput {
    let task = json!({"id": "b1", "type": task_type, "status": "running"});
    run_stop_gate(sandbox, json!({"background_tasks": [task]}))
}

#[test]
fn does_not_defer_checks_for_non_agent_background_tasks() {
    for task_type in ["shell", "monitor", "teammate", "a later type"] {
        let sandbox = create_project_with_check(CHECK_COMMAND);
        run_call(&sandbox, BREAK_COMMAND);
        let reason = stop_with_background_task(&sandbox, task_type).get_reason();
        assert!(reason.contains("test_login FAILED"), "{task_type}");
    }
}

#[test]
fn defers_checks_but_not_violations_for_background_agent() {
    for task_type in ["subagent", "workflow"] {
        let sandbox = create_project_with_check(CHECK_COMMAND);
        run_call(&sandbox, &format!("{BREAK_COMMAND}; rm config/prod.yml"));
        let reason = stop_with_background_task(&sandbox, task_type).get_reason();
        assert!(reason.contains("config/prod.yml (deleted)"), "{task_type}");
        assert_eq!(count_check_runs(&sandbox), 0);
        assert!(
            end_turn(&sandbox)
                .get_reason()
                .contains("test_login FAILED")
        );
    }
}

#[test]
fn runs_checks_after_deferral_expires() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, BREAK_COMMAND);
    assert_eq!(
        stop_with_background_task(&sandbox, "subagent").expect_success(),
        ""
    );
    let file = format!(".git/vibe-hooks/state/trees/main/gates/{SESSION_ID}");
    let mut state = crate::setup::install::read_json(&sandbox, &file);
    let deferred_since = &mut state["data"]["deferred_since"]["secs_since_epoch"];
    *deferred_since = (deferred_since.as_u64().unwrap() - 10 * 60).into();
    sandbox.write_file(file, state.to_string());
    assert_eq!(
        stop_with_background_task(&sandbox, "subagent").get_decision(),
        "block"
    );
}

#[test]
fn reports_item_as_open_until_its_check_has_run() {
    let sandbox = create_billing_project("## Done when:\n- [x] expiry (check: `true`)\n");
    let assert_item = |is_done: bool, briefing_line: &str| {
        let status = sandbox.run_cli(["status", "--json"]).parse_json();
        assert_eq!(status["phase"]["done"], u32::from(is_done));
        assert_eq!(get_first_item(&sandbox)["done"], is_done);
        let start_payload = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
        let briefing = sandbox
            .run_hook("session-start", &start_payload)
            .get_model_context();
        assert!(briefing.contains(briefing_line), "{briefing}");
    };
    assert_item(false, "expiry (ticked, but `true` is not trusted)");
    sandbox.run_cli(["trust"]).expect_success();
    assert_item(false, "expiry (ticked, but `true` has not run yet)");
    sandbox.run_cli(["phase", "check"]).expect_success();
    assert_item(true, "Done-when items still open: 0 of 1");
}

#[test]
fn runs_check_of_checked_item_under_other_heading() {
    let sandbox = create_billing_project(
        "## Tasks\n- [x] expiry (check: `test ! -e new`)\n- [ ] reset (check: `touch ../ran`)\n",
    );
    sandbox.run_cli(["trust"]).expect_success();
    run_call(&sandbox, "echo x > new");
    let reason = end_turn(&sandbox).get_reason();
    assert!(
        reason.contains("`test ! -e new` of the ticked item \"expiry\""),
        "{reason}"
    );
    assert!(!sandbox.base.join("ran").exists());
}

#[test]
fn does_not_attribute_first_check_failure_to_session() {
    let sandbox = create_project_with_check("test ! -e new");
    run_call(&sandbox, "echo x > new");
    assert_eq!(
        end_turn(&sandbox).get_reason(),
        "The check `test ! -e new` fails with exit code 1 after this session's changes. The failure may be \
         older than those changes. If they caused it, make it pass. If not, leave it and tell the \
         user.\nIt printed nothing."
    );
}

#[test]
fn terminates_check_when_gate_is_killed() {
    let sandbox = create_project_with_check("exec sleep 100 > ../pipe");
    run_call(&sandbox, "mkfifo ../pipe; echo x > new");
    sandbox.write_file(
        "../stop.json",
        sandbox.build_payload("Stop", json!({})).to_string(),
    );
    let payload = fs::File::open(sandbox.base.join("stop.json")).unwrap();
    let mut gate = sandbox
        .build_product_command("stop-gate")
        .stdin(payload)
        .spawn()
        .unwrap();
    // Opening the pipe blocks until the check has started, and reading blocks until the check has
    // exited.
    let pipe = fs::File::open(sandbox.base.join("pipe")).unwrap();
    gate.kill().unwrap();
    gate.wait().unwrap();
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::read_to_string(pipe).is_ok()));
    assert_eq!(
        receiver.recv_timeout(std::time::Duration::from_secs(60)),
        Ok(true)
    );
}

#[test]
fn redacts_stored_check_output() {
    let token = format!("ghp_{}", "Zx81Qw7Lm".repeat(4));
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, &format!("echo 'FAILED with {token}' > broken"));
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
    let stored = sandbox.read_file(".git/vibe-hooks/state/trees/main/checks.json");
    assert!(
        stored.contains("FAILED with") && !stored.contains(&token),
        "{stored}"
    );
}

#[test]
fn does_not_report_open_task_of_other_session() {
    let sandbox = create_billing_project(PHASE);
    let task = sandbox
        .run_cli(["task", "add", "Expire", "--json"])
        .parse_json();
    let mut start = sandbox.build_product_command("vibe-hooks");
    start.args(["task", "start", task["id"].as_str().unwrap()]);
    ProcessOutput::run_command(start.env("CLAUDE_CODE_SESSION_ID", OTHER_SESSION_ID))
        .expect_success();
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    assert_only_notifies_user(
        &run_stop_gate(&sandbox, json!({"session_id": OTHER_SESSION_ID})),
        "1 task left open",
    );
}

#[test]
fn only_warns_when_check_is_inconclusive() {
    for (command, expected_reason) in [
        ("no-such-program", "cannot be found"),
        ("kill -9 $$", "killed"),
    ] {
        let sandbox = create_project_with_check(command);
        run_call(&sandbox, "echo x > new");
        assert_only_notifies_user(&end_turn(&sandbox), expected_reason);
    }
}

#[test]
fn kills_process_group_on_timeout() {
    // The reader reaches the end of the pipe only after the check's child process has exited.
    let command = "(trap '' TERM; exec sleep 600 > ../pipe) & sleep 600";
    let sandbox = create_project_with_check(command);
    write_check_config(&sandbox, command, "timeout = '500ms'");
    run_call(&sandbox, "mkfifo ../pipe; echo x > new");
    let pipe = sandbox.base.join("pipe");
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    assert_only_notifies_user(&end_turn(&sandbox), "time limit of 500ms");
    assert!(reader.join().unwrap().is_empty());
}

#[test]
fn only_warns_on_internal_error() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, BREAK_COMMAND);
    sandbox.write_file(".git/index", "damaged");
    assert_only_notifies_user(&end_turn(&sandbox), "` failed: ");
}

#[test]
fn counts_checked_item_as_open_unless_its_check_passes() {
    let format_phase =
        |checkbox| format!("## Done when:\n- [{checkbox}] expiry (check: `{CHECK_COMMAND}`)\n");
    let sandbox = create_billing_project(&format_phase(' '));
    sandbox.run_cli(["trust"]).expect_success();
    run_call(&sandbox, BREAK_COMMAND);
    assert_eq!(
        (
            end_turn(&sandbox).expect_success(),
            count_check_runs(&sandbox)
        ),
        ("", 0)
    );
    sandbox.write_file("../ticked", format_phase('x'));
    run_call(&sandbox, "cp ../ticked CURRENT_PHASE.md");
    assert!(end_turn(&sandbox).get_reason().contains("\"expiry\""));
    assert_eq!(get_first_item(&sandbox)["unproven"], "failing");
}

#[test]
fn blocks_each_time_failing_item_is_checked() {
    let format_phase =
        |checkbox| format!("## Done when:\n- [{checkbox}] expiry (check: `false`)\n");
    let sandbox = create_billing_project(&format_phase(' '));
    sandbox.run_cli(["trust"]).expect_success();
    sandbox.write_file("../ticked", format_phase('x'));
    sandbox.write_file("../unticked", format_phase(' '));
    for (prompt, session) in [
        ("a", SESSION_ID),
        ("b", SESSION_ID),
        ("c", OTHER_SESSION_ID),
    ] {
        let turn_fields = || json!({"prompt_id": prompt, "session_id": session});
        run_call_as(&sandbox, session, "cp ../ticked CURRENT_PHASE.md");
        assert_eq!(
            run_stop_gate(&sandbox, turn_fields()).get_decision(),
            "block",
            "{prompt}"
        );
        run_call_as(&sandbox, session, "cp ../unticked CURRENT_PHASE.md");
        assert_eq!(run_stop_gate(&sandbox, turn_fields()).expect_success(), "");
    }
    // File timestamps are coarse, so sleeping keeps the user's edit from being attributed to the
    // adjacent calls.
    let sleep = || std::thread::sleep(std::time::Duration::from_millis(50));
    sleep();
    sandbox.write_file("CURRENT_PHASE.md", format_phase('x'));
    sleep();
    run_call(&sandbox, "echo 'the user has ticked it' > new");
    assert_only_notifies_user(&end_turn(&sandbox), "before this session");
}

#[test]
fn counts_item_as_open_when_its_check_is_inconclusive() {
    let sandbox = create_billing_project("## Done when:\n- [x] expiry (check: `./missing.sh`)\n");
    sandbox.run_cli(["trust"]).expect_success();
    run_call(&sandbox, "echo x > new");
    assert_only_notifies_user(&end_turn(&sandbox), "gave no result");
    assert!(sandbox.run_cli(["status"]).stdout.contains("0 of 1 done"));
}

fn get_first_item(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.run_cli(["phase", "show", "--json"]).parse_json()["done_when"][0].take()
}

#[test]
fn reads_check_results_format_v1() {
    let sandbox = create_billing_project("## Done when:\n- [x] tests (check: `cargo test`)\n");
    sandbox.run_cli(["trust"]).expect_success();
    let stored = fs::read(get_data_path("formats/checks-1.json")).unwrap();
    sandbox.write_file(".git/vibe-hooks/state/trees/main/checks.json", stored);
    assert_eq!(get_first_item(&sandbox)["unproven"], "failing");
}

#[test]
fn runs_command_only_while_its_exact_text_is_trusted() {
    let sandbox = create_project_with_check("true");
    write_check_config(&sandbox, CHECK_COMMAND, "[sessions]\nstore = 'branch'");
    run_call(&sandbox, BREAK_COMMAND);
    assert_only_notifies_user(&end_turn(&sandbox), "vibe-hooks trust");
    let trust_entries = sandbox.run_cli(["trust", "--list", "--json"]).parse_json();
    assert_eq!(
        trust_entries[0],
        json!({"kind": "command", "value": CHECK_COMMAND, "trusted": false})
    );
    assert_eq!(
        (
            end_turn(&sandbox).expect_success(),
            count_check_runs(&sandbox)
        ),
        ("", 0)
    );

    let trust_output = sandbox.run_cli(["trust"]);
    assert!(
        trust_output.expect_success().contains(CHECK_COMMAND)
            && trust_output.expect_success().contains("branch")
    );
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
    sandbox.run_cli(["trust", "--revoke"]).expect_success();
    run_call(&sandbox, "echo x > new");
    assert_eq!(
        (
            &*end_turn(&sandbox).get_decision(),
            count_check_runs(&sandbox)
        ),
        ("none", 1)
    );
}

#[test]
fn preserves_trust_of_other_worktree_when_trusting() {
    let sandbox = create_project_with_check("true");
    sandbox.run_git(["worktree", "add", "-q", "../other"]);
    sandbox.write_file(
        "../other/.vibe-hooks/config.toml",
        "checks.commands = ['make']",
    );
    let is_trusted =
        || sandbox.run_cli(["trust", "--list", "--json"]).parse_json()[0]["trusted"] == true;
    sandbox.run_cli_in("../other", &["trust"]).expect_success();
    assert!(is_trusted());
    sandbox
        .run_cli_in("../other", &["trust", "--revoke"])
        .expect_success();
    assert!(!is_trusted());
}

#[test]
fn escapes_control_characters_in_trust_output() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(
        ".vibe-hooks/config.toml",
        r#"checks.commands = ["hidden\r\u001b[Kmake"]"#,
    );
    assert!(
        sandbox
            .run_cli(["trust"])
            .expect_success()
            .contains(r"hidden\r\u{1b}[Kmake")
    );
}

#[test]
fn handles_stop_once_with_two_installations() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, BREAK_COMMAND);
    let second_executable = sandbox.base.join("stop-gate");
    std::os::unix::fs::symlink(get_executable_path("stop-gate"), &second_executable).unwrap();
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
    let payload = sandbox.build_payload("Stop", json!({})).to_string();
    assert_eq!(
        ProcessOutput::run_with_stdin(&mut sandbox.build_command(second_executable), payload)
            .expect_success(),
        ""
    );
    assert_only_notifies_user(
        &run_stop_gate(&sandbox, json!({"stop_hook_active": true})),
        "still fails",
    );
}

#[test]
fn replays_stop_without_running_checks_or_writing_files() {
    let sandbox = create_project_with_check(CHECK_COMMAND);
    run_call(&sandbox, &format!("{BREAK_COMMAND}; rm config/prod.yml"));
    sandbox.write_file(
        "../stop.json",
        sandbox.build_payload("Stop", json!({})).to_string(),
    );
    let contents = sandbox.snapshot_files();
    assert!(
        sandbox
            .run_cli(["replay", "../stop.json"])
            .stdout
            .contains("config/prod.yml")
    );
    assert!(sandbox.snapshot_files() == contents);
}

#[test]
fn reports_open_tasks_once_per_state_change() {
    let sandbox = create_billing_project(PHASE);
    let task = sandbox
        .run_cli(["task", "add", "Expire sessions", "--json"])
        .parse_json();
    let run_task_command = |verb| {
        let mut command = sandbox.build_product_command("vibe-hooks");
        command.args(["task", verb, task["id"].as_str().unwrap()]);
        ProcessOutput::run_command(command.env("CLAUDE_CODE_SESSION_ID", SESSION_ID))
            .expect_success();
    };
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    run_task_command("start");
    assert_only_notifies_user(&end_turn(&sandbox), "\"Expire sessions\" (in_progress)");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    run_task_command("done");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
}

const REWRITING_CHECK: &str = "echo 'debug: true' > config/prod.yml";

#[test]
fn reports_check_that_rewrites_locked_file_at_same_stop() {
    let sandbox = create_project_with_check(REWRITING_CHECK);
    run_call(&sandbox, "echo x > new");
    let expected = format!("while the check `{REWRITING_CHECK}` ran: config/prod.yml");
    assert_only_notifies_user(&end_turn(&sandbox), &expected);
    assert_eq!(run_call(&sandbox, "true").expect_success(), "");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
}

#[test]
fn reports_check_that_rewrites_locked_file_in_phase_check() {
    let sandbox = create_project_with_check(REWRITING_CHECK);
    let output = sandbox.run_cli(["phase", "check"]);
    let expected = format!("while the check `{REWRITING_CHECK}` ran: config/prod.yml");
    assert!(output.stderr.contains(&expected), "{output:?}");
}

#[test]
fn runs_checks_after_change_in_submodule() {
    let sandbox = create_project_with_check("test ! -s library/broken");
    sandbox.add_submodule("library");
    sandbox.write_file("library/broken", "");
    run_call(&sandbox, "echo x > new");
    assert_eq!(end_turn(&sandbox).expect_success(), "");
    run_call(&sandbox, "echo x > library/broken");
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
}

/// Returns a project whose committed file `failures` makes its check fail, and whose check reads
/// an ignored file by its absolute path. Returns `None` on a system without unprivileged overlays.
fn create_failing_project() -> Option<Sandbox> {
    let sandbox = create_billing_project(PHASE);
    let mount = "mount -t tmpfs tmpfs src && mount -t overlay -o lowerdir=src:config overlay .git";
    let mut probe = sandbox.build_command("unshare");
    probe.args(["--map-root-user", "--mount", "sh", "-c", mount]);
    if !probe.output().is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: `unshare` cannot mount an overlay here");
        return None;
    }
    let root = sandbox.root.display();
    sandbox.write_file(
        "build/check",
        format!("echo run >> runs; ! grep . '{root}/failures'"),
    );
    sandbox.write_file("failures", "test_old FAILED\n");
    write_check_config(&sandbox, "sh build/check", "");
    sandbox.run_git(["add", "-A"]);
    // The reflog has whole seconds, so this dates the commit clearly before the session.
    let mut commit = sandbox.build_command("git");
    commit.env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    ProcessOutput::run_command(commit.args(["commit", "-qm", "Break a test"])).expect_success();
    sandbox.run_cli(["trust"]).expect_success();
    Some(sandbox)
}

#[test]
fn an_unrecorded_earlier_failure_does_not_hold_the_turn() {
    let Some(sandbox) = create_failing_project() else {
        return;
    };
    run_call(&sandbox, "echo x > new; echo x >> src/auth/login.py");
    assert_only_notifies_user(
        &end_turn(&sandbox),
        "it did so before this session's changes",
    );
    assert_eq!(
        count_check_runs(&sandbox),
        1,
        "the baseline run writes nothing"
    );
    assert_eq!(sandbox.read_file("new"), "x\n");
    assert_eq!(sandbox.read_file("src/auth/login.py"), "TRIES = 3\nx\n");
    run_call(&sandbox, "echo 'test_new FAILED' >> failures");
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
}

#[test]
fn a_failure_that_the_baseline_does_not_explain_holds_the_turn() {
    for script in [
        "echo 'test_new FAILED' >> failures",
        "echo 'test_new FAILED' >> failures; git commit -qam Break",
        "echo '{}' > package.json",
    ] {
        let Some(sandbox) = create_failing_project() else {
            return;
        };
        run_call(&sandbox, script);
        assert_eq!(end_turn(&sandbox).get_decision(), "block", "{script}");
    }
}

#[test]
fn damage_to_an_ignored_file_after_a_recorded_pass_holds_the_turn() {
    let sandbox = create_project_with_check("test -e build/library");
    sandbox.write_file("build/library", "");
    // The phase has an open item, so the command exits with 1 although the check passes.
    sandbox.run_cli(["phase", "check"]).expect_failure();
    run_call(&sandbox, "mv build/library build/moved; echo x > new");
    assert_eq!(end_turn(&sandbox).get_decision(), "block");
}
