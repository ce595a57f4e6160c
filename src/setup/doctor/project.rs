//! Checks the project and the vibe-hooks config on which the hooks depend.

use super::Diagnosis;
use crate::claude::ConfigDirectory;
use crate::phase::Phase;
use crate::project::{Config, Hook, PHASE_FILE, Project};
use crate::redact::Redactor;
use crate::sessions::usage::ReportTimeZone;

pub(super) fn check_project(
    config_directory: &ConfigDirectory,
    project: Option<&Project>,
    diagnosis: &mut Diagnosis,
) {
    check_config(config_directory, project, diagnosis);
    let Some(project) = project else {
        let note = "this directory is in no project, so only tokens are counted here";
        let note = format!("{note}; write a {PHASE_FILE} or run `vibe-hooks init`");
        diagnosis.notes.push(note);
        return;
    };
    if project.is_paused() {
        diagnosis.add_finding(
            "paused",
            "the hooks are paused here",
            "run `vibe-hooks resume`",
        );
    }
    match (Phase::load(project), project.phase_file()) {
        (Ok(phase), _) if let Some(conflict) = phase.get_warning() => {
            diagnosis.add_finding("phase-file", conflict, "repair the file");
        }
        (Err(error), _) => {
            diagnosis.add_finding("phase-file", format!("{error:#}"), "repair the file")
        }
        (Ok(_), Some(file)) => diagnosis
            .passed
            .push(format!("{} is readable", file.display())),
        (Ok(_), None) => diagnosis
            .notes
            .push(format!("nothing is locked: there is no {PHASE_FILE}")),
    }
}

fn check_config(
    config_directory: &ConfigDirectory,
    project: Option<&Project>,
    diagnosis: &mut Diagnosis,
) {
    let config = match Config::load(
        config_directory,
        project.map(Project::get_config_file).as_deref(),
    ) {
        Ok(config) => config,
        Err(error) => {
            return diagnosis.add_finding("config", format!("{error:#}"), "repair the file");
        }
    };
    for warning in &config.ignored_key_warnings {
        let fix = "correct or remove it; `vibe-hooks config` lists the settings and their files";
        diagnosis.add_finding("config", warning, fix);
    }
    if let Err(error) = Redactor::new(&config.redact.patterns, []) {
        let fix = "correct the pattern; until then no transcript is saved";
        diagnosis.add_finding("config", format!("{error:#}"), fix);
    }
    if let Err(error) = ReportTimeZone::from_config(&config.usage) {
        let fix = "correct or remove it; until then `vibe-hooks usage` fails";
        diagnosis.add_finding("config", format!("{error:#}"), fix);
    }
    let disabled_hooks = Hook::ALL
        .iter()
        .filter(|&&hook| !config.hooks.is_enabled(hook));
    let notes = disabled_hooks.map(|hook| format!("config switches {hook} off"));
    diagnosis.notes.extend(notes);
}
