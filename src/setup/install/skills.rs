//! Installs and removes the main skills, as a component of an installation.

use anyhow::Result;

use super::{ChangeEffect, InstallChange, InstallReport, InstallTarget, WriteMode};
use crate::claude::settings::SettingsScope;
use crate::setup::skills::{self, Skill, SkillDirectory, SkillState};
use crate::util::text;

pub(super) fn install_skills(
    target: &InstallTarget,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let get_effect = |state| match state {
        SkillState::Absent => Some(ChangeEffect::Added),
        SkillState::Outdated => Some(ChangeEffect::Updated),
        SkillState::Current => Some(ChangeEffect::Unchanged),
        _ => None,
    };
    apply_to_skills(target, SkillDirectory::add_skill, get_effect, mode, report)
}

pub(super) fn uninstall_skills(
    target: &InstallTarget,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let directory = target.get_skill_directory();
    let is_still_used = |other: InstallTarget| {
        other.get_skill_directory() == directory && other.has_managed_hooks()
    };
    if target.iter_other_scopes().any(is_still_used) {
        return Ok(());
    }
    let get_effect = |state: SkillState| state.is_managed().then_some(ChangeEffect::Removed);
    apply_to_skills(
        target,
        SkillDirectory::remove_skill,
        get_effect,
        mode,
        report,
    )?;
    if skills::iter_project_skills().any(|skill| {
        directory
            .read_state(skill)
            .is_ok_and(SkillState::is_managed)
    }) {
        let flag = if target.scope == SettingsScope::User {
            " --user"
        } else {
            ""
        };
        report.notes.push(format!(
            "the other skills in {} stay; `vibe-hooks skills remove --all{flag}` removes them",
            directory.as_path().display()
        ));
    }
    Ok(())
}

/// Applies `change` to each main skill, and reports one change per group of skills with the same
/// effect.
fn apply_to_skills(
    target: &InstallTarget,
    change: fn(&SkillDirectory, &Skill) -> Result<SkillState>,
    get_effect: impl Fn(SkillState) -> Option<ChangeEffect>,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let directory = target.get_skill_directory();
    let mut groups: Vec<(ChangeEffect, Vec<&str>)> = Vec::new();
    for skill in skills::iter_main_skills() {
        let state = match mode {
            WriteMode::DryRun => directory.read_state(skill)?,
            WriteMode::Write => change(&directory, skill)?,
        };
        if let Some(reason) = state.get_skip_reason() {
            let path = directory.get_skill_path(skill);
            let note = format!("{} stays as it is: {reason}", path.display());
            report.notes.push(note);
        }
        let Some(effect) = get_effect(state) else {
            continue;
        };
        match groups
            .iter_mut()
            .find(|(group_effect, _)| *group_effect == effect)
        {
            Some((_, names)) => names.push(skill.name),
            None => groups.push((effect, vec![skill.name])),
        }
    }
    let changes = groups.into_iter().map(|(effect, names)| InstallChange {
        description: format!(
            "{} ({})",
            text::format_count(names.len(), "skill"),
            names.join(", ")
        ),
        path: directory.as_path().to_owned(),
        effect,
    });
    report.changes.extend(changes);
    Ok(())
}
