//! Tests that content from commits that the session did not make is not a violation.

use serde_json::json;

use super::{format_existing_commits, format_violation, is_turn_blocked, send_event};
use crate::guard::change_detection::detection::{LOCKED_FILE, run_call, run_script};
use crate::support::{PHASE, Sandbox};

const SUBMODULE_COMMAND: &str = "git -c protocol.file.allow=always submodule -q";
const LIBRARY_FILE: &str = "src/billing/lib/code.py";
/// Changes the last line of the locked file, which merges cleanly with `teammate`.
const DIVERGE_SCRIPT: &str = "sed s/^20$/ours/ $TAX > t && mv t $TAX && git commit -qam Ours";
const CONFLICT_SCRIPT: &str = "sed s/^1$/ours/ $TAX > t && mv t $TAX && git commit -qam Ours";
const DISABLE_REFLOG_SCRIPT: &str = "git config core.logAllRefUpdates false && rm -r .git/logs";

/// Creates a repository whose branch `teammate` changes the start of a locked file in two commits.
fn create_repository(init_options: &str) -> Sandbox {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.write_file("src/auth/login.py", "TRIES = 3\n");
    let script = format!(
        "git init -q -b main {init_options} && mkdir src/billing && seq 20 > $TAX && \
         git add . && git commit -qm Start && git switch -qc teammate && \
         sed s/^1$/one/ $TAX > t && mv t $TAX && git commit -qam One && \
         sed s/^6$/six/ $TAX > t && mv t $TAX && git commit -qam Six && git switch -q main"
    );
    run_script(&sandbox, &expand_script(&script));
    sandbox
}

fn expand_script(script: &str) -> String {
    script.replace("$TAX", LOCKED_FILE)
}

#[track_caller]
fn assert_from_commits(sandbox: &Sandbox, script: &str, path: &str) {
    let output = run_call(sandbox, &expand_script(script));
    assert_eq!(
        output.get_user_message(),
        format_existing_commits(path),
        "{script}"
    );
    assert!(!is_turn_blocked(sandbox), "{script}");
}

#[track_caller]
fn assert_violation(sandbox: &Sandbox, script: &str, path: &str) {
    let output = run_call(sandbox, &expand_script(script));
    assert_eq!(
        output.get_user_message(),
        format_violation(path),
        "{script}"
    );
    assert!(is_turn_blocked(sandbox), "{script}");
}

/// Adds a submodule with two commits under the locked directory, and records its second commit.
fn add_locked_submodule(sandbox: &Sandbox) {
    let script = format!(
        "git init -q -b main ../lib && (cd ../lib && for n in 1 2; do echo $n > code.py; \
         git add .; git commit -qm $n; done) && {SUBMODULE_COMMAND} add ../lib src/billing/lib && \
         git commit -qm Library"
    );
    run_script(sandbox, &script);
}

#[test]
fn allows_squash_and_uncommitted_cherry_pick() {
    for setup in ["true", DIVERGE_SCRIPT] {
        for script in [
            "git merge -q --squash teammate",
            "git merge -q --squash teammate && git commit -qm Squash",
            "git cherry-pick -n teammate",
            "git cherry-pick -n teammate && git commit -qm Pick",
            "git merge -q --no-ff --no-commit teammate",
        ] {
            let sandbox = create_repository("");
            run_script(&sandbox, &expand_script(setup));
            assert_from_commits(&sandbox, script, LOCKED_FILE);
        }
    }
}

#[test]
fn recognizes_existing_commits_without_reflog() {
    for script in [
        "git switch -q teammate",
        "git merge -q --no-edit teammate",
        "git rebase -q teammate",
        "git cherry-pick teammate~ teammate",
        "git clone -q -b teammate . ../up && (cd ../up && echo x > src/auth/x && git add . && \
         git commit -qm Free) && git pull -q --no-rebase --no-edit ../up",
    ] {
        let sandbox = create_repository("");
        run_script(
            &sandbox,
            &expand_script(&format!("{DIVERGE_SCRIPT} && {DISABLE_REFLOG_SCRIPT}")),
        );
        assert_from_commits(&sandbox, script, LOCKED_FILE);
    }
}

#[test]
fn reports_agent_content_as_violation_after_any_git_operation() {
    for setup in ["true", DISABLE_REFLOG_SCRIPT] {
        for script in [
            "echo mine > $TAX && git commit -qam Mine",
            "echo mine > $TAX && git commit -qam Mine && git gc -q",
            "echo mine >> $TAX && git commit -qam Mine && git rebase -q teammate",
            "echo mine > $TAX && git stash -q && git stash pop -q",
            "git merge -q --squash teammate && echo mine >> $TAX",
            "git merge -q --squash teammate && echo mine >> $TAX && git commit -qam Squash",
            "git checkout -q HEAD~ -- $TAX",
            "git checkout -q HEAD~ -- $TAX && git commit -qm Old",
            "git revert --no-edit HEAD",
            "git revert -n HEAD",
        ] {
            let sandbox = create_repository("");
            let change_middle = "sed s/^12$/ours/ $TAX > t && mv t $TAX && git commit -qam Ours";
            run_script(
                &sandbox,
                &expand_script(&format!("{change_middle} && {setup}")),
            );
            assert_violation(&sandbox, script, LOCKED_FILE);
        }
    }
}

#[test]
fn reports_discarding_uncommitted_content_as_violation() {
    for script in ["git checkout -q -- .", "git reset -q --hard teammate"] {
        let sandbox = create_repository("");
        sandbox.write_file(LOCKED_FILE, "the user's work\n");
        assert_violation(&sandbox, script, LOCKED_FILE);
    }
}

#[test]
fn allows_uncommitted_content_preserved_by_rebase() {
    for script in [
        "git rebase -q --autostash teammate",
        "git commit -qam Approved && git rebase -q teammate",
    ] {
        let sandbox = create_repository("");
        run_script(&sandbox, &expand_script("echo approved >> $TAX"));
        assert_from_commits(&sandbox, script, LOCKED_FILE);
    }
}

#[test]
fn allows_switch_with_converted_line_endings() {
    let sandbox = create_repository("");
    let script = "git config core.autocrlf true && rm $TAX && git checkout -q -- .";
    run_script(&sandbox, &expand_script(script));
    assert_from_commits(&sandbox, "git switch -q teammate", LOCKED_FILE);
}

#[test]
fn allows_reftable_switches_within_one_second() {
    let sandbox = create_repository("--ref-format=reftable");
    // The reflog takes its times from this variable, so every entry has the same second.
    let switch = "GIT_COMMITTER_DATE='4000000000 +0000' git switch -q";
    run_script(&sandbox, &format!("{switch} teammate && {switch} main"));
    for branch in ["teammate", "main", "teammate"] {
        assert_from_commits(&sandbox, &format!("{switch} {branch}"), LOCKED_FILE);
    }
}

#[test]
fn allows_submodule_update() {
    let sandbox = create_repository("");
    add_locked_submodule(&sandbox);
    run_script(&sandbox, "git -C src/billing/lib checkout -q HEAD~");
    assert_from_commits(
        &sandbox,
        &format!("{SUBMODULE_COMMAND} update"),
        LIBRARY_FILE,
    );
}

#[test]
fn submodule_update_from_its_remote_is_no_violation() {
    for ending in ["true", "git commit -qam Update"] {
        let sandbox = create_repository("");
        add_locked_submodule(&sandbox);
        run_script(
            &sandbox,
            "cd ../lib && echo 3 > code.py && git commit -qam 3",
        );
        let script = format!("{SUBMODULE_COMMAND} update --remote && {ending}");
        assert_from_commits(&sandbox, &script, LIBRARY_FILE);
    }
}

#[test]
fn own_commit_that_is_pushed_from_a_submodule_is_a_violation() {
    let sandbox = create_repository("");
    add_locked_submodule(&sandbox);
    let script = "cd src/billing/lib && echo mine > code.py && git commit -qam Mine && \
        git push -q origin HEAD:refs/heads/mine && git fetch -q";
    assert_violation(&sandbox, script, LIBRARY_FILE);
}

#[test]
fn allows_submodule_deinit_and_init() {
    let sandbox = create_repository("");
    add_locked_submodule(&sandbox);
    assert_from_commits(
        &sandbox,
        &format!("{SUBMODULE_COMMAND} deinit --all"),
        LIBRARY_FILE,
    );
    assert_from_commits(
        &sandbox,
        &format!("{SUBMODULE_COMMAND} update --init"),
        LIBRARY_FILE,
    );
}

#[test]
fn reports_departure_from_recorded_submodule_commit_as_violation() {
    for script in [
        "git -C src/billing/lib checkout -q HEAD~",
        "git -C src/billing/lib checkout -q HEAD~ && git commit -qam Downgrade",
        "echo mine > src/billing/lib/code.py",
    ] {
        let sandbox = create_repository("");
        add_locked_submodule(&sandbox);
        assert_violation(&sandbox, script, LIBRARY_FILE);
    }
}

#[test]
fn allows_sparse_checkout_changes() {
    let sandbox = create_repository("");
    assert_from_commits(&sandbox, "git sparse-checkout set src/auth", LOCKED_FILE);
    assert_from_commits(&sandbox, "git sparse-checkout add src/billing", LOCKED_FILE);
}

#[test]
fn allows_replacing_lfs_pointer_only_with_its_object() {
    let sandbox = create_repository("");
    // The SHA-256 of "abc".
    let id = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 3\n");
    sandbox.write_file("src/billing/a.bin", &pointer);
    sandbox.write_file("src/billing/b.bin", &pointer);
    sandbox.commit_all("Add pointers");
    assert_from_commits(
        &sandbox,
        "printf abc > src/billing/a.bin",
        "src/billing/a.bin",
    );
    assert_violation(
        &sandbox,
        "printf abd > src/billing/b.bin",
        "src/billing/b.bin",
    );
}

#[test]
fn reports_merge_conflict_without_blocking() {
    for script in [
        "! git rebase -q teammate",
        "! git merge -q teammate",
        "! git merge -q --squash teammate",
    ] {
        let sandbox = create_repository("");
        run_script(&sandbox, &expand_script(CONFLICT_SCRIPT));
        assert_eq!(
            run_call(&sandbox, script).get_model_context(),
            "Locked files have merge conflicts with existing commits.\n\
             - src/billing/tax.py (changed), locked by `src/billing/` (CURRENT_PHASE.md line 7)\n\
             Resolve them or abort. The user is asked to approve the first change to each file."
        );
        assert!(!is_turn_blocked(&sandbox));
    }
}

#[test]
fn retains_conflict_approval_until_rebase_ends() {
    let sandbox = create_repository("");
    run_script(&sandbox, &expand_script(CONFLICT_SCRIPT));
    run_call(&sandbox, "! git rebase -q teammate");
    sandbox.write_file(LOCKED_FILE, "resolved\n");
    let write_input =
        json!({"file_path": sandbox.resolve_path(LOCKED_FILE), "content": "resolved\n"});
    let after_write = sandbox.build_tool_payload("PostToolUse", "Write", write_input);
    assert_eq!(
        sandbox
            .run_hook("scope-guard", &after_write)
            .expect_success(),
        ""
    );
    let finish_script =
        "echo regenerated > $TAX && git add . && GIT_EDITOR=true git rebase --continue";
    assert_eq!(
        run_call(&sandbox, &expand_script(finish_script)).expect_success(),
        ""
    );
    assert!(!is_turn_blocked(&sandbox));
    assert_violation(&sandbox, "echo later > $TAX", LOCKED_FILE);
}

#[test]
fn reports_phase_file_changed_by_switch_as_rule_file() {
    let sandbox = create_repository("");
    run_script(
        &sandbox,
        "git switch -qc loose && echo > CURRENT_PHASE.md && git commit -qam Loose",
    );
    run_script(&sandbox, "git switch -q main");
    send_event(&sandbox, "PreToolUse", "./tool", json!({})).expect_success();
    run_script(&sandbox, "git switch -q loose");
    assert_eq!(
        send_event(&sandbox, "PostToolUse", "./tool", json!({})).get_user_message(),
        "Rule files changed with existing commits: CURRENT_PHASE.md."
    );
}
