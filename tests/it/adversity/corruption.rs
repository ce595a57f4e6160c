//! Tests corruption of each stored file, one file at a time.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{
    LOCKED_FILE, READ_ONLY_COMMANDS, UNLOCKED_FILE, assert_common_operations_succeed,
    populate_project, simulate_turn, simulate_write_and_check_report, try_run_cli,
};
use crate::support::{PHASE, Sandbox};

type Corruption = fn(&[u8]) -> Vec<u8>;

const ADD_CONFLICT_MARKERS: Corruption = |text| {
    [
        b"<<<<<<< HEAD\n",
        text,
        b"\n=======\n",
        text,
        b"\n>>>>>>> topic\n",
    ]
    .concat()
};

/// Creates a project in which most kinds of stored file exist.
fn create_project_with_state() -> Sandbox {
    let sandbox = Sandbox::create_project(PHASE);
    populate_project(&sandbox);
    sandbox.write_file(".vibe-hooks/config.toml", "checks.commands = ['true']\n");
    sandbox.commit_all("Start");
    assert_common_operations_succeed(&sandbox, &|name| sandbox.build_product_command(name));
    assert!(simulate_write_and_check_report(&sandbox, LOCKED_FILE));
    for command_line in [
        "scope restore",
        "trust",
        "scope allow config/prod.yml",
        "review done",
        "task archive",
        "task add Open",
        "note add Hashes --file src/auth/",
    ] {
        sandbox.run_cli(command_line.split(' ')).expect_success();
    }
    simulate_turn(&sandbox, &|name| sandbox.build_product_command(name));
    sandbox
}

fn read_files_recursively(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name();
    let entries = entries.into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap()))
        .collect()
}

/// Applies `corrupt` to each state file in turn, and restores all state files between iterations.
fn assert_tolerates_corruption(corrupt: Corruption) {
    let sandbox = create_project_with_state();
    let directories =
        [".git", "../home/.claude"].map(|parent| sandbox.resolve_path(parent).join("vibe-hooks"));
    let state = directories
        .each_ref()
        .map(|directory| read_files_recursively(directory))
        .concat();
    let is_managed = |path: &Path| !path.iter().any(|component| component == "sessions.git");
    let targets: Vec<_> = (state.iter())
        .filter(|(path, bytes)| is_managed(path) && !bytes.is_empty())
        .collect();
    assert!(targets.len() > 20);
    let create_command = |name: &str| sandbox.build_product_command(name);
    for (path, bytes) in targets {
        println!("damaging {}", path.display());
        fs::write(path, corrupt(bytes)).unwrap();
        simulate_turn(&sandbox, &create_command);
        let name = path.file_name().unwrap().to_str().unwrap();
        for command_line in READ_ONLY_COMMANDS {
            let output = try_run_cli(&create_command, command_line);
            assert!(
                output.exit_code == Some(0) || output.stderr.contains(name),
                "{command_line}: {output:#?}"
            );
        }
        assert!(
            sandbox
                .run_cli(["task", "list", "--all"])
                .expect_success()
                .contains("Rounding")
        );
        directories
            .iter()
            .for_each(|directory| fs::remove_dir_all(directory).unwrap());
        state
            .iter()
            .for_each(|file| sandbox.write_file(&file.0, &file.1));
    }
}

#[test]
fn tolerates_state_with_random_bytes_changed() {
    assert_tolerates_corruption(|bytes| {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut bytes = bytes.to_vec();
        for _ in 0..1 + bytes.len() / 50 {
            let offset = rng.usize(..bytes.len());
            bytes[offset] = rng.u8(..);
        }
        bytes
    });
}

#[test]
fn tolerates_truncated_state() {
    assert_tolerates_corruption(|bytes| bytes[..bytes.len() / 2].to_vec());
}

#[test]
fn tolerates_state_with_conflict_markers() {
    assert_tolerates_corruption(ADD_CONFLICT_MARKERS);
}

#[test]
fn reports_and_preserves_conflict_markers_in_committed_file() {
    let sandbox = create_project_with_state();
    let create_command = |name: &str| sandbox.build_product_command(name);
    for (path, bytes) in read_files_recursively(&sandbox.resolve_path(".vibe-hooks")) {
        println!("damaging {}", path.display());
        fs::write(&path, ADD_CONFLICT_MARKERS(&bytes)).unwrap();
        let outputs =
            READ_ONLY_COMMANDS.map(|command_line| try_run_cli(&create_command, command_line));
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            outputs.iter().any(|output| output.stderr.contains(name)),
            "{name}"
        );
        let edit_output = sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(&path));
        assert_ne!(edit_output.get_decision(), "deny");
        let start_payload = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
        assert!(
            sandbox
                .run_hook("session-start", &start_payload)
                .get_model_context()
                .contains("src/billing/")
        );
        assert_eq!(fs::read(&path).unwrap(), ADD_CONFLICT_MARKERS(&bytes));
        fs::write(&path, bytes).unwrap();
    }
}

#[test]
fn enforces_locks_from_both_sides_of_conflicted_phase_file() {
    let sandbox = Sandbox::create_project(
        "## Now: ONE\n## Do NOT touch:\n<<<<<<< HEAD\n- `src/billing/`\n=======\n- `config/`\n>>>>>>> topic\n- `db/`\n",
    );
    let evaluate_edit = |file| {
        sandbox
            .run_hook("scope-guard", &sandbox.build_edit_payload(file))
            .get_decision()
    };
    assert_eq!(
        [LOCKED_FILE, "config/a", "db/a", UNLOCKED_FILE].map(evaluate_edit),
        ["deny", "deny", "deny", "none"]
    );
}

#[test]
fn retains_lock_when_other_conflict_side_adds_heading() {
    let sandbox = Sandbox::create_project(
        "## Do NOT touch:\n- `db/`\n<<<<<<< HEAD\n\n## Notes\nShip it\n||||||| base\n- `old/`\n\
         =======\n- `docs/`\n>>>>>>> topic\n",
    );
    let evaluate_edit = |file| sandbox.run_hook("scope-guard", &sandbox.build_edit_payload(file));
    assert!(evaluate_edit("docs/a.md").stdout.contains("line 10"));
    assert_eq!(evaluate_edit("old/a.md").get_decision(), "none");
    let start_payload = sandbox.build_payload("SessionStart", json!({"source": "startup"}));
    let messages = [
        sandbox.run_cli(["status"]).stderr,
        sandbox.run_cli(["scope", "show"]).stderr,
        sandbox.run_hook("session-start", &start_payload).stdout,
    ];
    for text in messages {
        assert!(text.contains("line 3 has a git conflict"), "{text}");
    }
}

#[test]
fn preserves_previous_export_when_note_is_unreadable() {
    let sandbox = create_project_with_state();
    let exports = ["note export", "export -o backup.json"];
    for command_line in exports {
        sandbox.run_cli(command_line.split(' ')).expect_success();
    }
    let read_exports = || {
        (
            read_files_recursively(&sandbox.resolve_path("docs")),
            sandbox.read_file("backup.json"),
        )
    };
    let before = read_exports();
    let (note, bytes) =
        read_files_recursively(&sandbox.resolve_path(".vibe-hooks/notes")).remove(0);
    fs::write(note, ADD_CONFLICT_MARKERS(&bytes)).unwrap();
    for command_line in exports {
        assert!(
            sandbox
                .run_cli(command_line.split(' '))
                .expect_failure()
                .contains("conflict")
        );
    }
    assert_eq!(read_exports(), before);
}

#[test]
fn reports_corrupt_ledger_and_rebuilds_it_after_deletion() {
    let sandbox = create_project_with_state();
    let run_usage = || sandbox.run_cli(["usage", "--json"]);
    let before = run_usage().parse_json();
    let directory = sandbox
        .get_config_directory()
        .join("vibe-hooks/usage/ledger");
    let (file, mut bytes) = read_files_recursively(&directory).remove(0);
    bytes[30] ^= 1;
    for corrupt_bytes in [vec![0; bytes.len()], bytes] {
        fs::write(&file, corrupt_bytes).unwrap();
        assert!(run_usage().stderr.contains(".ledger is damaged"));
    }
    fs::remove_file(file).unwrap();
    assert_eq!(run_usage().parse_json(), before);
}
