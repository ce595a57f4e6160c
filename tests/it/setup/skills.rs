//! Tests the skills' content, and how `install` and `skills` manage the installed copies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use vibe_hooks::setup::skills::ALL_SKILLS;
use vibe_hooks::util::text::hash_to_hex;

use crate::setup::install::{BuildFixture, get_settings_path, read_json};
use crate::support::{PHASE, Sandbox, get_data_path};

const MAIN_SKILLS: [&str; 7] = [
    "cc",
    "qq",
    "ss",
    "vh-board",
    "vh-design",
    "vh-planning",
    "vh-review",
];

fn list_entry_names(directory: &Path) -> Vec<String> {
    let entries = directory.read_dir().into_iter().flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

fn get_skill_state(sandbox: &Sandbox, name: &str, scope: &str) -> Value {
    let list = sandbox.run_cli(["skills", "list", "--json"]).parse_json();
    let mut skills = list.as_array().unwrap().iter();
    skills.find(|skill| skill["name"] == name).unwrap()[scope].clone()
}

/// Writes a skill into `directory` as an earlier release would have written it.
pub fn write_outdated_skill(sandbox: &Sandbox, directory: impl AsRef<Path>) {
    let directory = directory.as_ref();
    sandbox.write_file(directory.join("SKILL.md"), "old");
    sandbox.write_file(directory.join("references/gone.md"), "old");
    sandbox.write_file(
        directory.join(".vibe-hooks.json"),
        sandbox.read_file(get_data_path("formats/skill-1.json")),
    );
}

#[test]
fn embeds_every_file_in_skills_directory() {
    let skills_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("skills");
    let entries = walkdir::WalkDir::new(&skills_directory)
        .into_iter()
        .flatten();
    let on_disk = entries
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file());
    let mut built_in = BTreeSet::<PathBuf>::new();
    for skill in ALL_SKILLS {
        built_in.extend(
            skill
                .files
                .iter()
                .map(|(path, _)| skills_directory.join(skill.name).join(path)),
        );
    }
    assert_eq!(on_disk.collect::<BTreeSet<_>>(), built_in);
}

#[test]
fn validates_length_front_matter_and_reference_links_of_each_skill() {
    for skill in ALL_SKILLS {
        let name = skill.name;
        let text = skill.files[0].1;
        let front_matter: Value =
            serde_saphyr::from_str(text.split("---\n").nth(1).unwrap()).unwrap();
        assert_eq!(front_matter["name"], name);
        assert!(
            (30..300).contains(&front_matter["description"].as_str().unwrap().len()),
            "{name}"
        );
        assert!(text.lines().count() <= 50, "{name}");
        for (path, _) in &skill.files[1..] {
            assert!(
                text.contains(&format!("]({path})")),
                "{name} does not link {path}"
            );
        }
    }
}

#[test]
fn marks_pushing_and_looping_skills_as_user_only() {
    for skill in ALL_SKILLS {
        let mentions = |phrase| skill.files.iter().any(|(_, text)| text.contains(phrase));
        let pushes_or_loops = mentions("`git push") || mentions("repeating job");
        assert_eq!(skill.is_user_only(), pushes_or_loops, "{}", skill.name);
    }
}

#[test]
fn installs_upgrades_and_uninstalls_main_skills() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let directory = sandbox.get_config_directory().join("skills");
    write_outdated_skill(&sandbox, directory.join("qq"));
    assert_eq!(get_skill_state(&sandbox, "qq", "user"), "outdated");
    assert!(
        build
            .run_cli("install")
            .expect_success()
            .contains("Updated 1 skill (qq)")
    );
    assert_eq!(list_entry_names(&directory), MAIN_SKILLS);
    assert_eq!(
        list_entry_names(&directory.join("qq")),
        [".vibe-hooks.json", "SKILL.md"]
    );
    assert_eq!(get_skill_state(&sandbox, "qq", "user"), "current");
    build.run_cli("uninstall").expect_success();
    assert!(!directory.exists());
}

#[test]
fn preserves_edited_unmanaged_and_newer_skills() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    let directory = sandbox.get_config_directory().join("skills");
    write_outdated_skill(&sandbox, directory.join("vh-board"));
    sandbox.write_file(directory.join("vh-board/references/gone.md"), "mine");
    sandbox.write_file(directory.join("ss/SKILL.md"), "theirs");
    sandbox.write_file(
        sandbox.get_config_directory().join("commands/cc.md"),
        "theirs",
    );
    write_outdated_skill(&sandbox, directory.join("qq"));
    let manifest_file = directory.join("qq/.vibe-hooks.json");
    let mut newer_manifest = read_json(&sandbox, &manifest_file);
    newer_manifest["version"] = 2.into();
    sandbox.write_file(&manifest_file, newer_manifest.to_string());

    let snapshot_skills = || {
        let files = sandbox.snapshot_files().into_iter();
        files
            .filter(|(path, _)| path.starts_with(&directory))
            .collect::<Vec<_>>()
    };
    let before = snapshot_skills();
    let output = build.run_cli("install");
    output.expect_success();
    assert_eq!(output.stderr.matches("stays as it is").count(), 4);
    assert!(!directory.join("cc").exists());
    for args in ["skills add --user board", "skills remove --user ss"] {
        build.run_cli(args).expect_failure();
    }
    build.run_cli("uninstall").expect_success();
    assert!(snapshot_skills() == before);
}

#[test]
fn does_not_treat_line_endings_or_extra_file_as_edit() {
    let sandbox = Sandbox::create_project(PHASE);
    sandbox.run_cli(["skills", "add", "Queue"]).expect_success();
    let skill_file = ".claude/skills/vh-queue/SKILL.md";
    sandbox.write_file(
        skill_file,
        format!(
            "\u{feff}{}",
            sandbox.read_file(skill_file).replace('\n', "\r\n")
        ),
    );
    sandbox.write_file(".claude/skills/vh-queue/mine.md", "mine");
    assert_eq!(get_skill_state(&sandbox, "vh-queue", "project"), "current");
    sandbox
        .run_cli(["skills", "remove", "vh-queue"])
        .expect_success();
    assert_eq!(
        list_entry_names(&sandbox.resolve_path(".claude/skills/vh-queue")),
        ["mine.md"]
    );
}

#[test]
fn adds_optional_skills_to_project() {
    let sandbox = Sandbox::create_project(PHASE);
    let before = sandbox.snapshot_files();
    assert!(
        sandbox
            .run_cli(["skills", "add", "--dry-run"])
            .expect_success()
            .contains("Would add")
    );
    let output = sandbox.run_cli(["skills", "add", "queue", "../x"]);
    assert!(output.expect_failure().contains("`vibe-hooks skills list`"));
    assert!(sandbox.snapshot_files() == before);

    sandbox.run_cli(["skills", "add"]).expect_success();
    let added_skills = list_entry_names(&sandbox.resolve_path(".claude/skills"));
    assert_eq!(added_skills.len(), ALL_SKILLS.len() - MAIN_SKILLS.len());
    assert!(
        MAIN_SKILLS
            .iter()
            .all(|name| added_skills.iter().all(|added_name| added_name != name))
    );
    sandbox
        .run_cli(["skills", "remove", "--all"])
        .expect_success();
    assert!(!sandbox.resolve_path(".claude/skills").exists());
}

#[test]
fn does_not_remove_manifest_path_outside_skill_directory() {
    let sandbox = Sandbox::create_project(PHASE);
    let manifest =
        json!({"version": 1, "files": {"../../../CURRENT_PHASE.md": hash_to_hex(PHASE)}});
    sandbox.write_file(
        ".claude/skills/vh-queue/.vibe-hooks.json",
        manifest.to_string(),
    );
    sandbox.run_cli(["skills", "add", "queue"]).expect_success();
    assert_eq!(sandbox.read_file("CURRENT_PHASE.md"), PHASE);
}

#[cfg(unix)]
#[test]
fn does_not_write_through_symlink() {
    let sandbox = Sandbox::create_project(PHASE);
    write_outdated_skill(&sandbox, "elsewhere");
    std::fs::create_dir_all(sandbox.resolve_path(".claude/skills")).unwrap();
    std::os::unix::fs::symlink(
        "../../elsewhere",
        sandbox.resolve_path(".claude/skills/vh-queue"),
    )
    .unwrap();
    sandbox.run_cli(["skills", "add", "queue"]).expect_failure();
    assert_eq!(sandbox.read_file("elsewhere/SKILL.md"), "old");
}

#[test]
fn reports_and_preserves_peer_hooks_on_install() {
    let sandbox = Sandbox::create_project(PHASE);
    let build = BuildFixture::create_in_cargo_bin(&sandbox);
    assert!(
        !build
            .run_cli("install --dry-run")
            .stderr
            .contains("move over")
    );
    let build_settings = |command| json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
    let harness = "~/.claude/hooks/vibe-harness-stop-gate.sh";
    let cleanvibe = "python .claude/hooks/save_session_log.py";
    sandbox.write_file(
        get_settings_path(&sandbox),
        build_settings(harness).to_string(),
    );
    sandbox.write_file(
        ".claude/settings.json",
        build_settings(cleanvibe).to_string(),
    );
    let output = build.run_cli("install");
    output.expect_success();
    for expected in [
        "Vibe Engineering's hooks",
        "`vibe-hooks import`",
        "cleanvibe's hooks",
        "`vibe-hooks init`",
    ] {
        assert!(output.stderr.contains(expected), "{expected}");
    }
    assert!(
        sandbox
            .read_file(get_settings_path(&sandbox))
            .contains(harness)
    );
}
