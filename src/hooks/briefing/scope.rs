//! The sections about the phase: its scope, its locks and its open items.

use anyhow::Result;

use super::{BriefingBuilder, BriefingKind, BriefingRequest, BriefingSection};
use crate::guard::scope;
use crate::memory::records::AccessMode;
use crate::phase::{DoneWhenItem, LockEffect, LockEntry, LockTarget, Phase};
use crate::planning::phase_transition;
use crate::project::Hook;
use crate::util::text;

const SHOW_COMMAND: &str = "scope show";

pub(super) fn add_phase_sections(
    request: &BriefingRequest,
    builder: &mut BriefingBuilder,
) -> Result<()> {
    let project = request.project;
    let Some(file) = project.phase_file() else {
        return Ok(());
    };
    let source = project.describe_phase_file().unwrap_or_default();
    let phase = Phase::from_file(file).inspect_err(|_| {
        let statement = format!("{source} cannot be read, so the scope and the locks are unknown.");
        builder
            .sections
            .push(BriefingSection::from_statement(statement));
    })?;
    builder.notices.extend(phase.get_warning());
    if request.kind == BriefingKind::Subagent && phase.entries.is_empty() {
        return Ok(());
    }

    let name = phase
        .name
        .as_deref()
        .map(|full_name| text::truncate_with_ellipsis(full_name, 80));
    let mut headline = match &name {
        Some(name) => format!("The current phase is {name} ({source})."),
        None => format!("The current phase is described in {source}."),
    };
    if let Some(scope) = &phase.scope {
        let limit = if request.kind == BriefingKind::Start {
            450
        } else {
            150
        };
        headline += &format!(" Its scope: {}", text::truncate_with_ellipsis(scope, limit));
    }
    builder
        .sections
        .push(BriefingSection::from_statement(headline));

    let effects = list_enforced_effects(request, &phase);
    add_lock_sections(&phase.entries, &effects, builder);

    let mut summary = format!(
        "{}: {}",
        name.as_deref().unwrap_or(&source),
        text::format_count(effects.len(), "lock")
    );
    match effects.iter().filter(|effect| effect.is_none()).count() {
        0 => {}
        unenforced_count => summary += &format!(", {unenforced_count} not enforced"),
    }
    builder.summary = Some(text::to_single_line(&summary));
    if request.kind == BriefingKind::Subagent || phase.done_when.is_empty() {
        return Ok(());
    }
    add_open_items(request, &phase.done_when, builder)
}

/// Returns the effect of each entry of `phase`, or `None` for an entry that is not enforced.
fn list_enforced_effects(request: &BriefingRequest, phase: &Phase) -> Vec<Option<LockEffect>> {
    let project = request.project;
    let is_guarded = !project
        .get_config()
        .is_ok_and(|config| !config.hooks.is_enabled(Hook::ScopeGuard));
    let enforcement_flags =
        scope::list_enforcement_flags(project, phase, request.access == AccessMode::ReadWrite);
    let get_effect = |(entry, is_enforced): (&LockEntry, &bool)| {
        (*is_enforced && is_guarded).then_some(entry.effect)
    };
    phase
        .entries
        .iter()
        .zip(&enforcement_flags)
        .map(get_effect)
        .collect()
}

/// Adds one list of `entries` for each value in `effects`.
fn add_lock_sections(
    entries: &[LockEntry],
    effects: &[Option<LockEffect>],
    builder: &mut BriefingBuilder,
) {
    for (expected_effect, heading) in [
        (
            Some(LockEffect::Deny),
            "Locked, so edits are refused unless the user lifts the lock:",
        ),
        (
            Some(LockEffect::Ask),
            "Changed only with the user's approval:",
        ),
        (None, "Also off limits, but not enforced:"),
    ] {
        let matching = entries
            .iter()
            .zip(effects)
            .filter(|(_, effect)| **effect == expected_effect);
        let section = BriefingSection::from_list(
            heading,
            matching.map(|(entry, _)| format_entry(entry)),
            SHOW_COMMAND,
        );
        builder.sections.extend(section.into_nonempty());
    }
}

fn add_open_items(
    request: &BriefingRequest,
    items: &[DoneWhenItem],
    builder: &mut BriefingBuilder,
) -> Result<()> {
    let goals = phase_transition::evaluate_goals(request.project, items)?;
    let mut open_lines = Vec::new();
    for goal in goals.into_iter().filter(|goal| !goal.is_done) {
        let text = goal.item.text;
        open_lines.push(match (goal.item.check, goal.unproven) {
            (Some(check), Some(reason)) => format!("{text} (ticked, but `{check}` {reason})"),
            (Some(check), None) => format!("{text} (check: `{check}`)"),
            (None, _) => text,
        });
    }
    let heading = format!(
        "Done-when items still open: {} of {}",
        open_lines.len(),
        items.len()
    );
    builder.sections.push(match request.kind {
        BriefingKind::Start if !open_lines.is_empty() => {
            BriefingSection::from_list(heading, open_lines, "phase show")
        }
        _ => BriefingSection::from_statement(heading),
    });
    Ok(())
}

/// Returns the text of `entry`. An `Only touch` list is inverted, because it is listed among the
/// locks.
fn format_entry(entry: &LockEntry) -> String {
    if !entry.targets.contains(&LockTarget::Everything) || entry.exceptions.is_empty() {
        return entry.text.clone();
    }
    let exceptions = entry.exceptions.iter().filter_map(|target| match target {
        LockTarget::Path(path) => Some(path.clone()),
        LockTarget::Words(words) => Some(words.join(" ")),
        LockTarget::Everything => None,
    });
    format!(
        "everything except {}",
        text::format_list(&exceptions.collect::<Vec<_>>(), 8)
    )
}
