//! Tests that copies of locked files are stored outside the project, remain usable after it moves,
//! and leave free disk space.

use std::fs;

use serde_json::json;

use super::{find_files_containing, run_with_private_mounts};
use crate::guard::change_detection::detection::{
    LOCKED_FILE, OVERWRITE_COMMAND, begin_call, build_call_payload, create_billing_project,
    end_call, run_call, run_script,
};
use crate::support::{PHASE, SESSION_ID, Sandbox, get_data_path};

const STATE_DIRECTORY: &str = ".git/vibe-hooks/state/trees/main/watch";

#[test]
fn stores_no_locked_file_copy_in_project_directory() {
    let sandbox = create_billing_project("## Do NOT touch: `.env`\n");
    sandbox.write_file(".env", "KEY=first-value\n");
    run_call(&sandbox, "echo KEY=second-value > .env");
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(
        find_files_containing(&sandbox.root, "-value"),
        [sandbox.resolve_path(".env")]
    );
}

#[test]
fn restores_from_copies_in_renamed_or_duplicated_project() {
    for command in ["mv", "cp -r"] {
        let sandbox = create_billing_project(PHASE);
        sandbox.write_file(LOCKED_FILE, "uncommitted\n");
        run_call(&sandbox, OVERWRITE_COMMAND);
        run_script(&sandbox, &format!("cd .. && {command} project second"));
        sandbox
            .run_cli_in(sandbox.base.join("second"), &["scope", "restore"])
            .expect_success();
        assert_eq!(
            sandbox.read_file(sandbox.base.join("second").join(LOCKED_FILE)),
            "uncommitted\n"
        );
        if sandbox.root.exists() {
            sandbox.run_cli(["scope", "restore"]).expect_success();
            assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted\n");
        }
    }
}

#[test]
fn migrates_all_format_v1_state() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "RATE = 9\n");
    let sample = get_data_path("formats/watch-1");
    let script = format!(
        "mkdir -p {STATE_DIRECTORY} && cp -r '{}'/* {STATE_DIRECTORY}",
        sample.display()
    );
    run_script(&sandbox, &script);

    let tree = json!({"root": sandbox.root, "dir": sandbox.resolve_path(STATE_DIRECTORY)});
    let visited_trees_file = sandbox
        .get_config_directory()
        .join("vibe-hooks/trails")
        .join(SESSION_ID);
    sandbox.write_file(
        visited_trees_file,
        json!({"version": 1, "data": [tree]}).to_string(),
    );

    assert_eq!(
        end_call(&sandbox, SESSION_ID, "open-call").expect_success(),
        ""
    );
    let activity = sandbox
        .resolve_path(STATE_DIRECTORY)
        .join("activity")
        .join(SESSION_ID);
    assert!(activity.exists(), "the open call was not closed");
    for text in ["uncommitted rate", "replaced draft"] {
        assert_eq!(
            find_files_containing(&sandbox.root, text).len(),
            0,
            "{text}"
        );
        assert_eq!(
            find_files_containing(&sandbox.home, text).len(),
            1,
            "{text}"
        );
    }
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted rate\n");
}

#[test]
fn restores_with_read_only_config_directory() {
    let sandbox = create_billing_project(PHASE);
    sandbox.write_file(LOCKED_FILE, "uncommitted\n");
    begin_call(&sandbox, SESSION_ID, "call");
    let script = format!(
        "mount --bind -o ro \"$CLAUDE_CONFIG_DIR\" \"$CLAUDE_CONFIG_DIR\"; {OVERWRITE_COMMAND}; \
         CLAUDE_CODE_SESSION_ID={SESSION_ID} vibe-hooks scope restore --json"
    );
    let Some(output) = run_with_private_mounts(&sandbox, &script) else {
        return;
    };
    let backup_directory = sandbox.resolve_path(output.parse_json()["kept_in"].as_str().unwrap());
    assert_eq!(end_call(&sandbox, SESSION_ID, "call").expect_success(), "");
    assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted\n");
    assert_eq!(
        sandbox.read_file(backup_directory.join(LOCKED_FILE)),
        "RATE = 9\n"
    );
    assert_eq!(find_files_containing(&sandbox.root, "RATE = 9").len(), 0);

    run_call(&sandbox, OVERWRITE_COMMAND);
    sandbox.run_cli(["scope", "restore"]).expect_success();
    assert_eq!(sandbox.read_file(LOCKED_FILE), "uncommitted\n");
}

#[test]
fn limits_copies_to_leave_free_space_on_small_disk() {
    let sandbox = create_billing_project(PHASE);
    for index in 0..3 {
        sandbox.write_file(format!("src/billing/{index}.bin"), vec![index; 12 << 20]);
    }
    sandbox.run_git(["add", "src/billing/0.bin"]);
    let event = build_call_payload(
        &sandbox,
        "PreToolUse",
        SESSION_ID,
        "call",
        json!({"command": "make"}),
    );
    sandbox.write_file("../payload", event.to_string());
    fs::create_dir(sandbox.base.join("disk")).unwrap();
    // The project and the home directory move to a disk that then has about 28 MB free.
    let script = "cd ..; mount -t tmpfs -o size=64m none disk; cp -r project home disk; \
        mount --bind disk/project project; mount --bind disk/home home; cd project; \
        scope-guard < ../payload; head -c 24000000 /dev/zero > ../disk/filler; vibe-hooks scope show";
    let Some(output) = run_with_private_mounts(&sandbox, script) else {
        return;
    };
    let expected = "\nCannot be restored, because a copy would take too much space: \
        src/billing/1.bin, src/billing/2.bin\n\n\
        No copy is kept, but git has the content: src/billing/0.bin\n";
    assert!(output.expect_success().ends_with(expected), "{output:#?}");
}
