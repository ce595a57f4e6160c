//! Tests what the user's approval of a call covers, and which vibe-hooks commands require approval.
#![cfg(unix)]

use serde_json::json;

use crate::guard::change_detection::detection::{
    create_billing_project, run_call, run_script, run_stop_gate,
};
use crate::support::{PHASE, ProcessOutput, Sandbox};

const LOCKED_FILE: &str = "src/billing/tax.py";

fn evaluate_command(sandbox: &Sandbox, command: &str) -> ProcessOutput {
    sandbox.run_hook("scope-guard", &sandbox.build_bash_payload(command))
}

/// Has the guard evaluate `command`, runs `script` instead of it, and returns the PreToolUse and
/// PostToolUse outputs.
fn run_approved_call(
    sandbox: &Sandbox,
    command: &str,
    script: &str,
) -> (ProcessOutput, ProcessOutput) {
    let before = evaluate_command(sandbox, command);
    run_script(sandbox, script);
    let payload = sandbox.build_tool_payload("PostToolUse", "Bash", json!({"command": command}));
    (before, sandbox.run_hook("scope-guard", &payload))
}

#[track_caller]
fn assert_decisions(sandbox: &Sandbox, expected: &str, commands: &[&str]) {
    for command in commands {
        let output = evaluate_command(sandbox, command);
        assert_eq!(
            output.get_decision(),
            expected,
            "{command}: {}",
            output.stdout
        );
    }
}

#[test]
fn detects_privileged_subcommand_after_options() {
    let sandbox = Sandbox::create_project(PHASE);
    for command in [
        "vibe-hooks work --remote origin approve 3",
        "vibe-hooks work -j 2 approve 3",
        "vibe-hooks work --timeout 5m approve 3",
        "vibe-hooks work approve \"$(cat id)\"",
    ] {
        assert_eq!(
            evaluate_command(&sandbox, command).get_reason(),
            "vibe-hooks: `vibe-hooks work approve` approves work on the user's behalf. \
             Only the user loosens the rules.",
            "{command}"
        );
    }
}

#[test]
fn detects_privileged_command_when_value_resembles_option() {
    let commands = [
        "vibe-hooks new shop --trust-folder -- --help",
        "vibe-hooks new shop --commit-sessions -- --dry-run",
        "vibe-hooks plan approve design --skip=--help",
    ];
    assert_decisions(&Sandbox::create_project(PHASE), "ask", &commands);
}

#[test]
fn asks_for_computed_subcommand_only_if_possibly_privileged() {
    let sandbox = Sandbox::create_project(PHASE);
    let privileged = ["vibe-hooks $(./pick)", "vibe-hooks work $(./pick) 3"];
    assert_decisions(&sandbox, "ask", &privileged);
    let unprivileged = [
        "vibe-hooks task list $(./pick)",
        "vibe-hooks note $(./pick)",
    ];
    assert_decisions(&sandbox, "none", &unprivileged);
}

#[test]
fn allows_commands_that_cannot_weaken_rules() {
    let commands = [
        "vibe-hooks scope allow --revoke",
        "vibe-hooks work --task approve",
        "vibe-hooks pause --no-such-option",
    ];
    assert_decisions(&Sandbox::create_project(PHASE), "none", &commands);
}

#[test]
fn lists_every_privileged_command_in_call() {
    let command = "vibe-hooks trust; vibe-hooks scope accept; vibe-hooks work clean";
    assert_eq!(
        evaluate_command(&Sandbox::create_project(PHASE), command).get_reason(),
        "vibe-hooks: `vibe-hooks trust` lets the repository run commands. Only the user loosens the rules.\n\
         vibe-hooks: `vibe-hooks scope accept` keeps a change to a locked file. Only the user loosens the rules.\n\
         vibe-hooks: `vibe-hooks work clean` deletes worktrees with their ignored files. Only the user loosens the rules."
    );
}

#[test]
fn excludes_lock_removal_from_unrelated_approval() {
    for command in [
        "sudo ./fix.sh && vibe-hooks status",
        "./fix.sh && vibe-hooks trust",
        "./fix.sh && vibe-hooks config set review require",
    ] {
        let sandbox = create_billing_project(PHASE);
        let script = "grep -v billing CURRENT_PHASE.md > next && mv next CURRENT_PHASE.md";
        let (before, _) = run_approved_call(&sandbox, command, script);
        assert_eq!(before.get_decision(), "ask", "{command}");
        assert_eq!(
            run_stop_gate(&sandbox, json!({})).get_decision(),
            "block",
            "{command}"
        );
    }
}

#[test]
fn limits_approval_to_listed_path_within_rule() {
    let sandbox = create_billing_project("## Do not touch without asking:\n- `src/billing/`\n");
    let script = "echo 2 > src/billing/tax.py; echo 2 > src/billing/cards/visa.py";
    let (before, after) =
        run_approved_call(&sandbox, "echo 2 > src/billing/tax.py; ./tool", script);
    assert_eq!(before.get_decision(), "ask");
    let message = after.get_user_message();
    assert!(
        message.contains("visa.py") && !message.contains("tax.py"),
        "{message}"
    );
}

#[test]
fn counts_unlisted_paths_in_approval_prompt() {
    let sandbox = create_billing_project("## Do not touch without asking:\n- `src/billing/`\n");
    let command = "cd src/billing && touch a b c d e";
    let (before, after) = run_approved_call(&sandbox, command, command);
    let prompt = before.get_reason();
    assert_eq!(
        prompt.lines().last(),
        Some("Approving this call also covers 2 more locked paths.")
    );
    assert_eq!(after.expect_success(), "");
}

#[test]
fn asks_instead_of_denying_when_restoring_previous_content() {
    let sandbox = create_billing_project(PHASE);
    run_call(
        &sandbox,
        "echo 'RATE = 9' > src/billing/tax.py; echo x > src/billing/new.py",
    );
    let restorations = [
        "git restore src/billing/tax.py",
        "git checkout HEAD -- src/billing/tax.py",
        "echo 'RATE = 1' > src/billing/tax.py",
        "sed -i s/9/1/ src/billing/tax.py",
        "rm src/billing/new.py",
    ];
    assert_decisions(&sandbox, "ask", &restorations);
    let edit = json!({"file_path": sandbox.resolve_path(LOCKED_FILE), "old_string": "9", "new_string": "1"});
    let payload = sandbox.build_tool_payload("PreToolUse", "Edit", edit);
    assert_eq!(
        sandbox.run_hook("scope-guard", &payload).get_decision(),
        "ask"
    );
}

#[test]
fn denies_other_writes_to_changed_locked_file() {
    let sandbox = create_billing_project(PHASE);
    run_call(&sandbox, "echo 'RATE = 9' > src/billing/tax.py");
    let commands = [
        "git checkout hotfix -- src/billing/tax.py",
        "echo 'RATE = 3' > src/billing/tax.py",
        "rm src/billing/tax.py",
    ];
    assert_decisions(&sandbox, "deny", &commands);
}

#[test]
fn asks_before_agent_restore_replaces_unattributed_content() {
    let sandbox = create_billing_project(PHASE);
    assert_decisions(&sandbox, "none", &["vibe-hooks scope restore"]);
    run_call(&sandbox, "echo 'RATE = 9' > src/billing/tax.py");
    assert_eq!(
        evaluate_command(&sandbox, "vibe-hooks scope restore").get_reason(),
        "vibe-hooks: `vibe-hooks scope restore` would undo changes that the agent is not known to \
         have made: src/billing/tax.py. Approving moves the current content to a backup directory."
    );
    assert_decisions(&sandbox, "none", &["vibe-hooks scope restore --list"]);
}

/// Returns a project whose rebase has stopped on a conflict in [`LOCKED_FILE`].
fn create_conflicted_project() -> Sandbox {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 5\n");
    sandbox.commit_all("Raise the rate");
    run_call(&sandbox, "git rebase hotfix || true");
    sandbox
}

#[test]
fn asks_once_to_resolve_conflict_in_locked_file() {
    let sandbox = create_conflicted_project();
    let command = "git checkout --theirs src/billing/tax.py";
    let (before, after) = run_approved_call(&sandbox, command, command);
    assert_eq!(
        before.get_reason(),
        "vibe-hooks: src/billing/tax.py has a git conflict and is locked by `src/billing/` \
         (CURRENT_PHASE.md line 7). Approving lets the agent change this file until the conflict \
         is resolved and committed."
    );
    assert_eq!(after.expect_success(), "");
    assert_eq!(
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload(LOCKED_FILE))
            .expect_success(),
        ""
    );
}

#[test]
fn asks_again_after_declined_conflict_resolution() {
    let sandbox = create_conflicted_project();
    for _ in 0..2 {
        let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(LOCKED_FILE));
        assert_eq!(output.get_decision(), "ask");
    }
}

#[test]
fn expires_conflict_approval_when_rebase_ends() {
    let sandbox = create_conflicted_project();
    let command = "git checkout --theirs src/billing/tax.py";
    run_approved_call(&sandbox, command, command);
    run_call(
        &sandbox,
        "git add -u && GIT_EDITOR=true git rebase --continue",
    );
    let output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(LOCKED_FILE));
    assert_eq!(output.get_decision(), "deny");
}

#[test]
fn asks_to_stash_phase_file_only_if_lock_would_be_removed() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file("CURRENT_PHASE.md", PHASE.replace("[ ]", "[x]"));
    assert_decisions(&sandbox, "none", &["git stash"]);
    sandbox.write_file("CURRENT_PHASE.md", format!("{PHASE}- `src/auth/`\n"));
    assert_decisions(&sandbox, "ask", &["git stash"]);
}

#[test]
fn reports_absolute_path_in_denial_for_other_worktree() {
    let sandbox = create_billing_project(PHASE);
    sandbox.run_git(["worktree", "add", "-q", "../other", "hotfix"]);
    let path = sandbox.base.join("other").join(LOCKED_FILE);
    let reason = sandbox
        .run_hook("scope-guard", &sandbox.build_edit_payload(&path))
        .get_reason();
    assert!(
        reason.starts_with(&format!("{} is locked", path.display())),
        "{reason}"
    );
}
