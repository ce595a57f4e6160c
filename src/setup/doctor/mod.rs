//! The read-only health check. The client silently continues when a hook is broken or its settings
//! are ignored, so this detects each such fault and reports a fix.

pub(crate) mod audit;
mod probe;
mod project;
mod settings;

use std::path::Path;

use serde::Serialize;

use super::install::{self, InstallTarget, UpgradeAdvice, format_install_step};
use crate::claude::settings::SettingsScope;
use crate::claude::{ClientVersion, ConfigDirectory};
use crate::project::Project;
use crate::setup::doctor::audit::{AuditExclusions, AuditFinding};
use crate::setup::skills::{self, SkillState};
use crate::util::paths;
use crate::util::time::{DateTime, Utc};

#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    /// The checks that passed.
    pub passed: Vec<String>,
    /// Observations that may be intentional.
    pub notes: Vec<String>,
    pub findings: Vec<AuditFinding>,
}

/// Checks the installation as seen by a client started in `cwd`, and the project there.
pub(crate) fn diagnose_installation(
    config_directory: &ConfigDirectory,
    cwd: &Path,
    exclusions: &AuditExclusions,
    now: DateTime<Utc>,
) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let location = InstallTarget::new(config_directory, cwd, SettingsScope::User);
    for installation in settings::check_settings(&location, &mut diagnosis) {
        probe::probe_installation(&installation, &mut diagnosis);
        check_skills(&installation.target, &mut diagnosis);
        if installation.target.scope == SettingsScope::Project
            && paths::resolve_path(cwd) != location.directory
        {
            let note = "the project scope's hooks run only if Claude Code is started in";
            diagnosis
                .notes
                .push(format!("{note} {}", location.directory.display()));
        }
    }
    if let Some(advice) = install::check_copied_executables(config_directory) {
        diagnosis.add_advice("outdated", advice);
    }
    check_client_version(&mut diagnosis);
    diagnosis
        .notes
        .extend(install::list_peer_notices(&location));
    let project = Project::find_containing(config_directory, cwd);
    project::check_project(config_directory, project.as_ref(), &mut diagnosis);
    if let Some(project) = &project {
        diagnosis.run_audit(project, exclusions, now);
    }
    diagnosis
}

/// Checks only the content of a clone, so it needs no installation.
pub(crate) fn diagnose_project(
    project: &Project,
    exclusions: &AuditExclusions,
    now: DateTime<Utc>,
) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    project::check_project(project.config_directory(), Some(project), &mut diagnosis);
    diagnosis
        .findings
        .retain(|finding| finding.kind != "paused");
    diagnosis.run_audit(project, exclusions, now);
    diagnosis
}

fn check_client_version(diagnosis: &mut Diagnosis) {
    let Some(version) = ClientVersion::from_env().or_else(ClientVersion::query_installed) else {
        return;
    };
    match install::check_client_version(&version) {
        Some(advice) => diagnosis.add_advice("old-client", advice),
        None => diagnosis
            .passed
            .push(format!("Claude Code {version} is supported")),
    }
}

/// Reports missing and outdated skills. The audit checks a project's skills, but cannot know which
/// are missing.
fn check_skills(target: &InstallTarget, diagnosis: &mut Diagnosis) {
    let directory = target.get_skill_directory();
    let list_skills_in_state = |expected| {
        let names: Vec<_> = skills::iter_main_skills()
            .filter(|skill| directory.read_state(skill).ok() == Some(expected))
            .map(|skill| skill.name)
            .collect();
        names.join(", ")
    };
    let absent = list_skills_in_state(SkillState::Absent);
    let outdated = list_skills_in_state(SkillState::Outdated);
    let path = directory.as_path().display();
    let fix = format_install_step(target.scope);
    if !absent.is_empty() {
        let note = format!("{path} lacks {absent}; to add what is missing, {fix}");
        diagnosis.notes.push(note);
    }
    if !outdated.is_empty() && target.scope == SettingsScope::User {
        let problem = format!("{path} has an outdated {outdated}");
        diagnosis.add_finding(audit::FindingKind::OutdatedSkill.into(), problem, fix);
    }
}

impl Diagnosis {
    fn run_audit(&mut self, project: &Project, exclusions: &AuditExclusions, now: DateTime<Utc>) {
        let audit = audit::audit_project(project, exclusions, now);
        if audit.findings.is_empty() {
            let passed = "the audit of the project's files found nothing";
            self.passed.push(passed.to_owned());
        }
        self.notes.extend(audit.notes);
        self.findings.extend(audit.findings);
    }

    fn add_advice(&mut self, kind: &'static str, advice: UpgradeAdvice) {
        self.add_finding(kind, advice.problem, advice.fix);
    }

    fn add_finding(
        &mut self,
        kind: &'static str,
        problem: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let finding = AuditFinding {
            kind,
            problem: problem.into(),
            fix: fix.into(),
        };
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}
