//! `vibe-hooks status`

use std::collections::BTreeMap;

use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::setup::status::{self, HookState, PhaseStatus, ProjectStatus, TaskOverview};
use crate::util::text;
use crate::util::time::Utc;

/// The maximum number of items printed per list.
const MAX_DISPLAYED_ITEMS: usize = 6;

#[derive(clap::Args)]
pub(crate) struct StatusArgs {
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_status(args: StatusArgs, context: &CommandContext) -> Result<CliOutcome> {
    let status = status::get_project_status(&context.config_directory, &context.cwd, Utc::now());
    if args.json {
        output::print_json(&status)?;
        return Ok(CliOutcome::Success);
    }
    match &status.project {
        Some(root) => print_row("Project", &root.to_string_lossy()),
        None => print_row(
            "Project",
            "none here; write a CURRENT_PHASE.md or run `vibe-hooks init`",
        ),
    }
    if let Some(phase) = &status.phase {
        print_phase(phase);
    }
    for scope_override in &status.overrides {
        print_row("Lifted", &scope_override.to_string());
    }
    if !status.violations.is_empty() {
        let files = text::format_list(&Vec::from_iter(&status.violations), MAX_DISPLAYED_ITEMS);
        print_row(
            "Breached",
            &format!("{files}; run `vibe-hooks scope restore` or `scope accept`"),
        );
    }
    if let Some(tasks) = &status.tasks {
        print_tasks(tasks);
    }
    for session in &status.sessions {
        print_row("Live", &session.to_string());
    }
    print_hooks(&status);
    status.warnings.iter().for_each(output::print_warning);
    Ok(CliOutcome::Success)
}

fn print_phase(phase: &PhaseStatus) {
    let name = phase.name.as_deref().unwrap_or("unnamed");
    match phase.done_count + phase.open_items.len() {
        0 => print_row("Phase", name),
        total => print_row(
            "Phase",
            &format!("{name}, {} of {total} done", phase.done_count),
        ),
    }
    print_row("Scope", phase.scope.as_deref().unwrap_or_default());
    print_row(
        "Open",
        &text::format_list(&phase.open_items, MAX_DISPLAYED_ITEMS),
    );
    match &phase.locks[..] {
        [] => print_row("Locked", "nothing"),
        locks => print_row("Locked", &text::format_list(locks, MAX_DISPLAYED_ITEMS)),
    }
    print_row(
        "Not enforced",
        &text::format_list(&phase.not_enforced, MAX_DISPLAYED_ITEMS),
    );
}

fn print_tasks(tasks: &TaskOverview) {
    let active = tasks
        .active
        .iter()
        .map(|task| format!("{} {}", task.id, task.title));
    print_row(
        "Under way",
        &text::format_list(&active.collect::<Vec<_>>(), MAX_DISPLAYED_ITEMS),
    );
    let TaskOverview {
        ready_count,
        waiting_count,
        backlog_count,
        ..
    } = tasks;
    if ready_count + waiting_count + backlog_count > 0 {
        print_row(
            "Tasks",
            &format!(
                "{ready_count} ready, {waiting_count} waiting, {backlog_count} in the backlog"
            ),
        );
    }
}

fn print_hooks(status: &ProjectStatus) {
    let scopes: Vec<_> = status
        .installed_scopes
        .iter()
        .map(ToString::to_string)
        .collect();
    if !scopes.is_empty() {
        print_row("Installed", &format!("{} scope", scopes.join(" and ")));
    }
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    for hook in &status.hooks {
        by_state
            .entry(hook.state)
            .or_default()
            .push(hook.name.as_str());
    }
    for (state, names) in &by_state {
        let subject = match by_state.len() {
            1 if *state == HookState::NotInstalled => String::new(),
            1 => "all ".to_owned(),
            _ => names.join(", ") + " ",
        };
        let advice = match state {
            HookState::NotInstalled => "; run `vibe-hooks install`",
            HookState::Disabled | HookState::Restricted => "; run `vibe-hooks doctor`",
            HookState::Paused => "; run `vibe-hooks resume`",
            HookState::On | HookState::Off => "",
        };
        print_row("Hooks", &format!("{subject}{state}{advice}"));
    }
    if status.is_paused && !by_state.contains_key(&HookState::Paused) {
        print_row("Hooks", "paused; run `vibe-hooks resume`");
    }
}

/// Prints one labeled line, unless `value` is empty.
fn print_row(label: &str, value: &str) {
    output::print_fields([(label, value.to_owned())]);
}
