//! Tests that the last known rules apply on a branch that lacks the phase file.

use super::*;

const LOCKED_FILE: &str = "src/billing/tax.rs";
const NOTICE: &str = "vibe-hooks: this branch has no phase file, so the last known rules still \
    apply. `vibe-hooks projects unadopt` drops them.";

/// Creates a repository on `main`, which has rules, with the branch `old` from before them.
fn create_adopted_repository() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q", "-b", "main"]);
    sandbox.write_file(LOCKED_FILE, "a");
    sandbox.commit_all("Start");
    sandbox.run_git(["branch", "old"]);
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.write_file(CONFIG_FILE, "redact.patterns = ['zebra-[0-9]']\n");
    sandbox.commit_all("Adopt");
    sandbox
}

fn edit_file(sandbox: &Sandbox, path: &str) -> ProcessOutput {
    sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(path))
}

/// Like [`create_adopted_repository`], after a hook has run on `main` and a switch to `old`.
fn create_repository_on_old_branch() -> Sandbox {
    let sandbox = create_adopted_repository();
    assert_eq!(edit_file(&sandbox, LOCKED_FILE).get_decision(), "deny");
    sandbox.run_git(["switch", "-q", "old"]);
    sandbox
}

#[test]
fn keeps_locks_after_head_moves_before_adoption() {
    for command in [
        "switch -q old",
        "switch -q --detach old",
        "switch -q --orphan pages",
        "reset -q --hard old",
    ] {
        let sandbox = create_adopted_repository();
        start_session(&sandbox, &sandbox.root).expect_success();
        sandbox.run_git(command.split(' '));
        assert_eq!(
            edit_file(&sandbox, LOCKED_FILE).get_decision(),
            "deny",
            "{command}"
        );
        assert_eq!(
            edit_file(&sandbox, "src/free.rs").get_decision(),
            "none",
            "{command}"
        );
    }
}

#[test]
fn notifies_user_once_per_branch_switch() {
    let sandbox = create_repository_on_old_branch();
    assert_eq!(edit_file(&sandbox, "free.rs").get_user_message(), NOTICE);
    assert_eq!(edit_file(&sandbox, "free.rs").expect_success(), "");
    sandbox.run_git(["switch", "-q", "main"]);
    assert_eq!(edit_file(&sandbox, "free.rs").expect_success(), "");
    sandbox.run_git(["switch", "-q", "old"]);
    assert_eq!(edit_file(&sandbox, "free.rs").get_user_message(), NOTICE);
}

#[test]
fn briefs_a_new_session_on_an_old_branch() {
    let sandbox = create_repository_on_old_branch();
    let briefing = start_session(&sandbox, &sandbox.root);
    assert!(
        briefing.get_model_context().contains("src/billing/"),
        "{briefing:?}"
    );
    assert!(briefing.get_user_message().contains(NOTICE), "{briefing:?}");
}

#[test]
fn saves_sessions_with_the_last_known_config() {
    let sandbox = create_repository_on_old_branch();
    edit_file(&sandbox, "free.rs").expect_success();
    save_turn(&sandbox, &sandbox.root, SESSION_ID, "use zebra-1 here");
    let export = sandbox.run_cli(["sessions", "export", SESSION_ID]);
    assert!(
        export.expect_success().contains(" here") && !export.expect_success().contains("zebra-1"),
        "{export:?}"
    );
}

#[test]
fn scope_check_uses_the_last_known_rules() {
    let sandbox = create_repository_on_old_branch();
    sandbox.write_file(LOCKED_FILE, "b");
    let report = sandbox.run_cli(["scope", "check"]);
    assert_eq!(report.exit_code, Some(1));
    assert!(report.stdout.contains(LOCKED_FILE), "{report:?}");
}

#[test]
fn includes_rules_committed_after_the_last_hook() {
    let sandbox = create_adopted_repository();
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.write_file("CURRENT_PHASE.md", format!("{PHASE}- `vendor/`\n"));
    sandbox.commit_all("Lock vendor");
    sandbox.run_git(["switch", "-q", "old"]);
    assert_eq!(edit_file(&sandbox, "vendor/a.rs").get_decision(), "deny");
}

#[test]
fn uses_default_branch_rules_in_new_clone() {
    let mut sandbox = create_adopted_repository();
    sandbox.run_git(["clone", "-q", "--branch", "old", ".", "../second"]);
    sandbox.root = sandbox.base.join("second");
    assert!(
        start_session(&sandbox, &sandbox.root)
            .get_user_message()
            .contains(NOTICE)
    );
    assert_eq!(edit_file(&sandbox, LOCKED_FILE).get_decision(), "deny");
}

#[test]
fn keeps_locks_in_a_worktree_while_the_main_checkout_lacks_them() {
    let sandbox = create_repository_on_old_branch();
    sandbox.run_git(["worktree", "add", "-q", "../linked"]);
    assert_eq!(
        edit_file(&sandbox, "../linked/src/billing/tax.rs").get_decision(),
        "deny"
    );
}

#[test]
fn keeps_the_config_beside_an_untracked_phase_file() {
    let sandbox = create_adopted_repository();
    sandbox.run_git(["rm", "-q", "--cached", "CURRENT_PHASE.md"]);
    sandbox.run_git(["commit", "-q", "-m", "Untrack"]);
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.run_git(["switch", "-q", "old"]);
    let value = sandbox.run_cli(["config", "get", "redact.patterns"]);
    assert!(value.expect_success().contains("zebra"), "{value:?}");
}

#[test]
fn ignores_the_config_of_another_branch_beside_a_tracked_phase_file() {
    let sandbox = create_adopted_repository();
    sandbox.run_git(["switch", "-q", "-c", "plain"]);
    sandbox.run_git(["rm", "-q", CONFIG_FILE]);
    sandbox.commit_all("Remove the config");
    sandbox.run_git(["switch", "-q", "main"]);
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.run_git(["switch", "-q", "plain"]);
    assert!(
        !sandbox
            .run_cli(["config", "get", "redact.patterns"])
            .expect_success()
            .contains("zebra")
    );
}

#[test]
fn deactivates_project_on_later_branches_after_rules_are_deleted() {
    let sandbox = create_adopted_repository();
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.run_git(["rm", "-q", "CURRENT_PHASE.md", CONFIG_FILE]);
    sandbox.commit_all("Stop using the hooks");
    assert_eq!(start_session(&sandbox, &sandbox.root).expect_success(), "");
    sandbox.run_git(["switch", "-q", "-c", "feature"]);
    assert_eq!(edit_file(&sandbox, LOCKED_FILE).expect_success(), "");
}

#[test]
fn unadopt_drops_the_last_known_rules() {
    let sandbox = create_repository_on_old_branch();
    let expected = format!(
        "Dropped the last known rules of {}.\n",
        sandbox.root.display()
    );
    assert_eq!(
        sandbox.run_cli(["projects", "unadopt"]).expect_success(),
        expected
    );
    assert_eq!(start_session(&sandbox, &sandbox.root).expect_success(), "");
    assert_eq!(edit_file(&sandbox, LOCKED_FILE).expect_success(), "");
}

#[cfg(unix)]
#[test]
fn does_not_block_turn_on_checks_from_another_branch() {
    let sandbox = create_adopted_repository();
    let item = "- [x] login works (check: `test -e login.rs`)";
    sandbox.write_file("CURRENT_PHASE.md", PHASE.replace("- [x] login works", item));
    sandbox.write_file(CONFIG_FILE, "checks.commands = ['test -e lint.toml']\n");
    sandbox.commit_all("Add checks");
    sandbox.run_cli(["trust"]).expect_success();
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.run_git(["switch", "-q", "old"]);
    assert_eq!(edit_file(&sandbox, "free.rs").get_user_message(), NOTICE);
    crate::guard::change_detection::detection::run_call(&sandbox, "touch free.rs");

    let run = crate::guard::change_detection::detection::run_stop_gate(&sandbox, json!({}));

    assert_eq!(run.get_decision(), "none");
    assert_eq!(
        run.get_user_message(),
        "The check `test -e lint.toml` fails. It comes from another branch's config, and may not \
         apply to this branch."
    );
}

#[test]
fn cites_the_phase_file_and_its_branch() {
    let sandbox = create_adopted_repository();
    fs::create_dir(sandbox.resolve_path("docs")).unwrap();
    sandbox.run_git(["mv", "CURRENT_PHASE.md", "docs"]);
    sandbox.commit_all("Move the phase file");
    start_session(&sandbox, &sandbox.root).expect_success();
    sandbox.run_git(["switch", "-q", "old"]);
    assert_eq!(
        edit_file(&sandbox, LOCKED_FILE).get_reason(),
        "src/billing/tax.rs is locked by `src/billing/` (docs/CURRENT_PHASE.md from branch main, \
         line 7). Leave it as it is, and if the work needs this change, tell the user: only they \
         can lift the lock, with `vibe-hooks scope allow src/billing/tax.rs`."
    );
    let briefing = start_session(&sandbox, &sandbox.root).get_model_context();
    let expected = "The current phase is PHASE_MVP02 (docs/CURRENT_PHASE.md from branch main).";
    assert!(briefing.starts_with(expected), "{briefing}");
}

#[test]
#[cfg(unix)]
fn reports_that_the_rules_outlive_a_switch() {
    let sandbox = create_adopted_repository();
    let report = crate::guard::change_detection::detection::run_call(&sandbox, "git switch -q old")
        .get_model_context();
    let expected = "- CURRENT_PHASE.md (deleted), whose last known rules still apply\n";
    assert!(report.contains(expected), "{report}");
}
