//! Checks the files, skills and locks that instruct the agent.

use std::path::Path;

use anyhow::Result;
use serde::de::IgnoredAny;

use super::{AuditContext, AuditReport, FindingKind};
use crate::git::ignore::IgnoreMatcher;
use crate::guard::scope::{EntryStatus, Scope};
use crate::memory::tasks;
use crate::phase::{LockEntry, LockTarget, Phase};
use crate::planning::approval::{self, DESIGNS_DIRECTORY, STAGES_DIRECTORY};
use crate::project::{DATA_DIRECTORY, ORIGIN_FILE};
use crate::setup::skills::{self, SkillDirectory, SkillState};
use crate::util::{files, paths, state_file, text};

/// The files that a project created by `new` or by cleanvibe depends on.
const SCAFFOLD_FILES: [&str; 3] = ["CLAUDE.md", "README.md", "INTENT.md"];
const SCAFFOLD_MARKERS: [&str; 2] = [ORIGIN_FILE, ".cleanvibe.json"];

/// Reports missing files in a scaffolded project. Any other project needs only a phase file.
pub(super) fn check_missing_files(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    if !SCAFFOLD_MARKERS
        .iter()
        .any(|marker| context.has_path(marker))
    {
        return Ok(());
    }
    for file in SCAFFOLD_FILES {
        if !paths::has_document(&context.project.root().join(file)) {
            let fix = format!(
                "run `git restore {file}`, or get a blank one with `vibe-hooks init --full`"
            );
            audit.add_finding(FindingKind::MissingFile, format!("{file} is missing"), fix);
        }
    }
    if context.project.phase_file().is_none() {
        let problem = "the phase file is missing";
        audit.add_finding(FindingKind::MissingFile, problem, "run `vibe-hooks init`");
    }
    Ok(())
}

/// Reports corrupt files, since a merge can leave conflict markers in any committed file. Tasks,
/// notes, config and the phase file have separate checks.
pub(super) fn check_corrupt_files(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let project = context.project;
    let list_files_under = |directory, extensions: &'static [&str]| {
        let files = context.files.iter().filter(move |file| {
            Path::new(file).starts_with(directory)
                && extensions
                    .iter()
                    .any(|extension| file.to_lowercase().ends_with(extension))
        });
        files.map(|file| project.root().join(file))
    };
    let planning_files = [STAGES_DIRECTORY, DESIGNS_DIRECTORY]
        .map(|directory| list_files_under(directory, &[".md", ".html"]));
    let documents = (planning_files.into_iter().flatten())
        .chain(tasks::find_plan_file(project))
        .map(|path| files::read_conflict_free_text(&path, approval::MAX_DOCUMENT_BYTES).err());
    let stored = list_files_under(DATA_DIRECTORY, &[".json"]).map(|path| {
        state_file::read_versioned_json::<IgnoredAny>(&path, state_file::MAX_BYTES, u32::MAX).err()
    });
    for error in documents.chain(stored).flatten() {
        audit.add_finding(
            FindingKind::Unreadable,
            format!("{error:#}"),
            "repair the file",
        );
    }
    Ok(())
}

pub(super) fn check_skills(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let directory = SkillDirectory::from_project_root(context.project.root());
    for skill in skills::ALL_SKILLS {
        let name = skill.name;
        match directory.read_state(skill)? {
            SkillState::Outdated => audit.add_finding(
                FindingKind::OutdatedSkill,
                format!("the project's skill {name} is outdated or incomplete"),
                format!("run `vibe-hooks skills add {name}`"),
            ),
            SkillState::Edited => {
                let note = format!("the project's skill {name} is edited, so it gets no upgrades");
                audit.notes.push(note);
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn check_locks(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let project = context.project;
    // An unreadable phase file is reported with the config.
    let Ok(phase) = Phase::load(project) else {
        return Ok(());
    };
    let Some(file) = project.phase_file() else {
        return Ok(());
    };
    let file = project
        .to_relative_path(file)
        .unwrap_or(file.display().to_string());
    let ignore = IgnoreMatcher::new(project.root(), project.checkout());
    for lock in Scope::new(project, &phase).resolve_entries() {
        let entry_text = text::truncate_with_ellipsis(&lock.entry.text, 80);
        let entry = format!("{file}:{}: \"{entry_text}\"", lock.entry.line);
        match lock.status {
            EntryStatus::LocksFiles => {}
            EntryStatus::NoFileYet if targets_ignored_files(&lock.entry, &ignore) => {}
            EntryStatus::NoFileYet | EntryStatus::MatchesNoFile => audit.add_finding(
                FindingKind::IdleLock,
                format!("{entry} matches no file"),
                "correct or remove the entry; `vibe-hooks scope show` lists what each one locks",
            ),
            EntryStatus::NamesNoPath => {
                let note = format!("{entry} names no path, so it is not enforced");
                audit.notes.push(note);
            }
        }
    }
    Ok(())
}

/// Returns `true` if `entry` targets ignored files such as `.env`, which a fresh clone never has.
fn targets_ignored_files(entry: &LockEntry, ignore: &IgnoreMatcher) -> bool {
    entry.targets.iter().any(|target| match target {
        LockTarget::Path(path) => {
            let path = path.trim_start_matches("./").trim_end_matches("/**");
            let examples =
                ["", "x"].map(|replacement| path.trim_matches('/').replace('*', replacement));
            let is_ignored = |example: &String| ignore.find_ignored_prefix(example, true).is_some();
            examples
                .iter()
                .filter(|example| !example.is_empty())
                .any(is_ignored)
        }
        _ => false,
    })
}
