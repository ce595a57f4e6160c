//! `vibe-hooks scope show`

use std::borrow::Cow;
use std::time::SystemTime;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::change_detection::{ChangeDetector, UncopiedFile};
use crate::guard::scope::{Claim, EntryStatus, ResolvedEntry, Scope, ScopeOverride};
use crate::phase::{LockEffect, Phase};
use crate::util::text;

/// The number of files printed per entry without `--all`.
const MAX_DISPLAYED_FILES: usize = 5;

#[derive(clap::Args)]
pub(super) struct ScopeShowArgs {
    /// List every locked file, not only the first few of each entry
    #[arg(long)]
    all: bool,
    /// Print JSON, with every locked file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ScopeOutput<'a> {
    phase: Option<&'a str>,
    file: Option<Cow<'a, str>>,
    #[serde(rename = "paused")]
    is_paused: bool,
    entries: &'a [ResolvedEntry],
    claims: &'a [Claim],
    #[serde(rename = "lifted")]
    overrides: &'a [ScopeOverride],
    #[serde(rename = "without_copy")]
    uncopied: &'a [UncopiedFile],
}

pub(super) fn run_scope_show(args: ScopeShowArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let phase = Phase::load(&project)?;
    phase
        .get_warning()
        .into_iter()
        .for_each(output::print_warning);
    let entries = Scope::new(&project, &phase).resolve_entries();
    let claims = Claim::load_all(&project)?;
    let overrides = ScopeOverride::load_all(&project, SystemTime::now())?;
    let files = entries.iter().flat_map(|resolved| &resolved.files);
    let files: Vec<_> = files.map(String::as_str).collect();
    let uncopied = ChangeDetector::from_project(&project).list_uncopied(&files)?;
    if args.json {
        output::print_json(&ScopeOutput {
            phase: phase.name.as_deref(),
            file: project.phase_file().map(|file| file.to_string_lossy()),
            is_paused: project.is_paused(),
            entries: &entries,
            claims: &claims,
            overrides: &overrides,
            uncopied: &uncopied,
        })?;
        return Ok(CliOutcome::Success);
    }
    for claim in &claims {
        let files = output::join_items(&claim.files);
        println!(
            "Child {} of split {} may change only: {files}\n",
            claim.label, claim.split
        );
    }
    let Some(file) = project.phase_file() else {
        let rest = if claims.is_empty() { "" } else { " else" };
        println!(
            "There is no phase file, so nothing{rest} is locked. `vibe-hooks init` writes one."
        );
        return Ok(CliOutcome::Success);
    };
    let enforced_count = entries.iter().filter(|entry| entry.is_enforced).count();
    let name = phase
        .name
        .map(|name| format!("{name} in "))
        .unwrap_or_default();
    let unenforced_suffix = match entries.len() - enforced_count {
        0 => String::new(),
        count => format!(", {count} not enforced"),
    };
    let source = match project.get_last_known_phase_file() {
        Some(_) => project.describe_phase_file().unwrap_or_default(),
        None => file.display().to_string(),
    };
    println!(
        "{name}{source}: {}{unenforced_suffix}",
        text::format_count(entries.len(), "lock")
    );
    for resolved in &entries {
        print_entry(resolved, args.all);
    }
    print_uncopied(&uncopied, args.all);
    for scope_override in overrides {
        println!("\nLifted: {scope_override}");
    }
    if project.is_paused() {
        output::print_warning("the hooks are paused, so no lock holds until `vibe-hooks resume`");
    }
    Ok(CliOutcome::Success)
}

fn print_entry(resolved: &ResolvedEntry, show_all: bool) {
    println!(
        "\nline {}: {}\n  {}",
        resolved.entry.line,
        resolved.entry.text,
        describe_entry(resolved)
    );
    let display_limit = if show_all {
        resolved.files.len()
    } else {
        MAX_DISPLAYED_FILES
    };
    for file in resolved.files.iter().take(display_limit) {
        println!("    {}", text::to_single_line(file));
    }
    if resolved.files.len() > display_limit {
        println!(
            "    and {} more (--all lists them)",
            resolved.files.len() - display_limit
        );
    }
}

fn print_uncopied(files: &[UncopiedFile], show_all: bool) {
    let groups = [
        (
            false,
            "Cannot be restored, because a copy would take too much space",
        ),
        (true, "No copy is kept, but git has the content"),
    ];
    for (in_git, heading) in groups {
        let group = files.iter().filter(|file| file.is_in_git == in_git);
        let paths: Vec<_> = group.map(|file| text::to_single_line(&file.path)).collect();
        if !paths.is_empty() {
            let limit = if show_all {
                paths.len()
            } else {
                MAX_DISPLAYED_FILES
            };
            println!("\n{heading}: {}", text::format_list(&paths, limit));
        }
    }
}

fn describe_entry(resolved: &ResolvedEntry) -> String {
    let files = text::format_count(resolved.files.len(), "file");
    match (resolved.status, resolved.entry.effect) {
        (EntryStatus::LocksFiles, LockEffect::Deny) => format!("locks {files}"),
        (EntryStatus::LocksFiles, LockEffect::Ask) => format!("asks before a change to {files}"),
        (EntryStatus::NoFileYet, _) => {
            "no such file yet; the entry applies to creating one".to_owned()
        }
        (EntryStatus::MatchesNoFile, _) => {
            "not enforced: no file's path holds these words".to_owned()
        }
        (EntryStatus::NamesNoPath, _) => "not enforced: it names no path".to_owned(),
    }
}
