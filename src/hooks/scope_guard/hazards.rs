//! Asks the user about hazards. The session's project determines the settings, wherever the target
//! is.

use std::path::Path;

use anyhow::Result;

use crate::claude::HookResponse;
use crate::git::Checkout;
use crate::guard::change_detection::ChangeDetector;
use crate::guard::shell::{Discard, Hazard, hazards};
use crate::hooks::HookCall;
use crate::project::Project;
use crate::util::text;

/// Returns the response to changing the real path `file` with a tool other than the shell.
pub(super) fn evaluate_file_hazards(call: &HookCall, file: &Path) -> Result<HookResponse> {
    if !hazards::may_have_write_hazard(file) {
        return Ok(HookResponse::default());
    }
    evaluate_hazards(call, |project| {
        hazards::find_write_hazard(project, file)
            .into_iter()
            .collect()
    })
}

/// Removes from `discards` the files that contain only edits of the calling session. A file stays
/// if its record cannot be read.
pub(super) fn exclude_own_edits(call: &HookCall, discards: &mut [Discard]) {
    let Some(session) = &call.payload.session else {
        return;
    };
    for discard in discards {
        let Some(checkout) = Checkout::from_root(&discard.root) else {
            continue;
        };
        let top_project = Project::find_containing_resolved(call.config_directory, &discard.root);
        // The session's project may be a subdirectory of the work tree.
        let own_project = call.get_project();
        let own_project = own_project.filter(|project| project.root() != discard.root);
        for project in top_project.iter().chain(own_project) {
            let paths = &mut discard.paths;
            let _ = ChangeDetector::from_project(project).exclude_own_edits(
                session,
                &checkout,
                paths,
                discard.keeps_index,
            );
        }
    }
}

/// Asks about the first hazard of each enabled kind that `find_hazards` returns.
pub(super) fn evaluate_hazards(
    call: &HookCall,
    find_hazards: impl FnOnce(&Project) -> Vec<Hazard>,
) -> Result<HookResponse> {
    let Some(project) = call.get_project() else {
        return Ok(HookResponse::default());
    };
    let mut hazards = find_hazards(project);
    if hazards.is_empty() || !call.is_active_in(project)? {
        return Ok(HookResponse::default());
    }
    let hazard_config = &project.get_config()?.hazards;
    hazards.sort_by_key(|hazard| hazard.kind as u8);
    hazards.dedup_by_key(|hazard| hazard.kind);
    let ask_about_hazard = |Hazard { kind, description }: Hazard| {
        let description = text::to_single_line(&text::truncate_with_ellipsis(&description, 400));
        if !hazard_config.is_enabled(kind) {
            call.add_explanation(|| format!("the call {description}, but hazards.{kind} is off"));
            return HookResponse::default();
        }
        HookResponse::ask_user(format!(
            "vibe-hooks: this call {description}. It needs the user's approval (hazards.{kind})."
        ))
    };
    Ok(hazards.into_iter().map(ask_about_hazard).collect())
}
