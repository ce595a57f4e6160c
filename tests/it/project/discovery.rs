//! Tests project discovery and the location of project state.

use std::path::Path;

use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::project::Project;

use crate::support::{PHASE, Sandbox};

fn find_project(sandbox: &Sandbox, directory: impl AsRef<Path>) -> Option<Project> {
    Project::find_containing(
        &ConfigDirectory::new(sandbox.get_config_directory()),
        &sandbox.resolve_path(directory),
    )
}

fn evaluate_edit(sandbox: &Sandbox, file: &str) -> String {
    sandbox
        .run_hook("scope-guard", &sandbox.build_edit_payload(file))
        .get_decision()
}

#[test]
fn finds_nearest_directory_with_phase_file_or_data_directory() {
    let [top_level, private, docs] =
        ["", "private/", "docs/"].map(|prefix| format!("{prefix}CURRENT_PHASE.md"));
    let top_level = &*top_level;
    let private = &*private;
    let docs = &*docs;
    let nested = "app/CURRENT_PHASE.md";
    // Each case lists the files, the start directory, the expected root and the expected phase
    // file.
    for (files, start_directory, root, phase_file) in [
        (&[top_level][..], "src/not/there/yet", "", Some(top_level)),
        (&[docs], "docs", "", Some(docs)),
        (&[private], "private/deep", "", Some(private)),
        (&[docs, top_level], "", "", Some(top_level)),
        (&[docs, top_level, private], "", "", Some(private)),
        (&[".vibe-hooks/config.toml"], "src", "", None),
        (&[top_level, nested], "app/src", "app", Some(nested)),
        (&[top_level, nested], "lib", "", Some(top_level)),
    ] {
        let sandbox = Sandbox::create_empty();
        files.iter().for_each(|file| sandbox.write_file(file, ""));
        let project = find_project(&sandbox, start_directory).unwrap();
        assert_eq!(project.root(), sandbox.resolve_path(root), "{files:?}");
        let expected = phase_file.map(|file| sandbox.resolve_path(file));
        assert_eq!(project.phase_file(), expected.as_deref(), "{files:?}");
    }
}

#[test]
fn does_not_treat_repository_without_phase_file_as_project() {
    let sandbox = Sandbox::create_empty();
    sandbox.run_git(["init", "-q"]);
    sandbox.write_file("app/CURRENT_PHASE.md", PHASE);
    assert!(find_project(&sandbox, "").is_none());
    assert!(
        sandbox
            .run_cli(["log"])
            .expect_failure()
            .contains("is in no project")
    );
}

#[test]
fn inherits_phase_file_and_shares_state_in_linked_worktree() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file(".gitignore", "CURRENT_PHASE.md\n");
    sandbox.commit_all("Start");
    let main = find_project(&sandbox, "").unwrap();
    for worktree in [
        sandbox.base.join("beside"),
        sandbox.resolve_path(".claude/worktrees/inside"),
    ] {
        sandbox.run_git(["worktree", "add", "-q", worktree.to_str().unwrap()]);
        let linked = find_project(&sandbox, worktree.join("src")).unwrap();
        assert_eq!(
            (linked.root(), linked.phase_file()),
            (&*worktree, main.phase_file())
        );
        assert_eq!(linked.get_state_directory(), main.get_state_directory());
        assert_ne!(
            linked.get_tree_state_directory(),
            main.get_tree_state_directory()
        );
        assert_eq!(
            evaluate_edit(&sandbox, worktree.join("src/billing/a").to_str().unwrap()),
            "deny"
        );

        sandbox.write_file(worktree.join("CURRENT_PHASE.md"), "## Now: its own\n");
        assert_eq!(
            evaluate_edit(&sandbox, worktree.join("src/billing/a").to_str().unwrap()),
            "none"
        );
    }
}

#[test]
fn separates_state_of_projects_in_one_repository() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.write_file("app/CURRENT_PHASE.md", PHASE);
    let [outer, inner] = ["", "app"].map(|directory| find_project(&sandbox, directory).unwrap());
    assert_eq!(outer.get_store_directory(), inner.get_store_directory());
    assert_ne!(outer.get_state_directory(), inner.get_state_directory());
}

#[test]
fn stores_non_git_project_state_in_config_directory_even_after_git_init() {
    let sandbox = Sandbox::create_empty();
    sandbox.write_file("CURRENT_PHASE.md", PHASE);
    assert_eq!(evaluate_edit(&sandbox, "src/billing/a"), "deny");
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 1);
    assert!(
        find_project(&sandbox, "")
            .unwrap()
            .get_store_directory()
            .starts_with(sandbox.get_config_directory())
    );
    sandbox.run_git(["init", "-q"]);
    assert_eq!(
        sandbox.run_cli(["log", "--json"]).parse_json()[0]["outcome"],
        "refused"
    );
}

#[cfg(unix)]
#[test]
fn restricts_state_to_owner_and_resolves_symlink_to_same_project() {
    use std::os::unix::fs::symlink;

    use walkdir::os::unix::PermissionsExt;

    let sandbox = Sandbox::create_project(PHASE);
    symlink(&sandbox.root, sandbox.base.join("link")).unwrap();
    assert_eq!(evaluate_edit(&sandbox, "../link/src/billing/a"), "deny");
    let project = find_project(&sandbox, "../link").unwrap();
    assert_eq!(project.root(), sandbox.root);
    for entry in walkdir::WalkDir::new(project.get_store_directory()) {
        assert_eq!(
            entry.unwrap().metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }
}
