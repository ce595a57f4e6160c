//! Tests that usage is attributed by project identity, not by path.

use std::path::Path;

use super::*;
use crate::support::PHASE;

fn append_output(sandbox: &Sandbox, session: &str, token_count: u64) {
    let line = with_field(
        build_output_response(session, token_count),
        "cwd",
        sandbox.root.to_str(),
    );
    append_lines(sandbox, session, [line]);
}

fn get_project_rows(sandbox: &Sandbox, root: &Path) -> String {
    format_output_tokens(
        sandbox,
        &format!("--by session --project {}", root.display()),
    )
}

/// Creates a project with one recorded and one uncollected session, then renames it. Returns the
/// sandbox and the new path.
fn create_renamed_project() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::create_project(PHASE);
    append_output(&sandbox, "recorded", 1);
    run_stop_hook(&sandbox, "recorded");
    append_output(&sandbox, "killed", 20);
    let renamed = sandbox.base.join("renamed");
    fs::rename(&sandbox.root, &renamed).unwrap();
    (sandbox, renamed)
}

#[test]
fn retains_usage_after_project_rename() {
    let (sandbox, renamed) = create_renamed_project();
    assert_eq!(get_project_rows(&sandbox, &renamed), "recorded=1 killed=20");
    assert_eq!(
        format_output_tokens(&sandbox, "--by project"),
        format!("{}=21", renamed.display())
    );
}

#[test]
fn does_not_attribute_usage_to_new_project_at_old_path() {
    let (sandbox, renamed) = create_renamed_project();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    sandbox.run_git(["init", "-q"]);
    append_output(&sandbox, "new", 300);
    assert_eq!(get_project_rows(&sandbox, &sandbox.root), "new=300");
    assert_eq!(get_project_rows(&sandbox, &renamed), "recorded=1 killed=20");
}

#[test]
fn retains_usage_in_new_clone() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.commit_all("Start");
    let remote = sandbox.base.join("remote.git").display().to_string();
    sandbox.run_git(["clone", "-q", "--bare", ".", &remote]);
    sandbox.run_git(["remote", "add", "origin", &remote]);
    append_output(&sandbox, "recorded", 1);
    run_stop_hook(&sandbox, "recorded");
    sandbox.run_git(["clone", "-q", &remote, "../second"]);
    fs::remove_dir_all(&sandbox.root).unwrap();
    assert_eq!(
        get_project_rows(&sandbox, &sandbox.base.join("second")),
        "recorded=1"
    );
}
