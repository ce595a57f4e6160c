//! Finishes the current phase and starts the next, as one undo step.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::phase_file;
use super::phases_file::{self, FinishedPhase, NextPhase};
use crate::memory::records::Transaction;
use crate::memory::tasks;
use crate::phase;
use crate::project::Project;
use crate::sessions::usage;
use crate::util::time::{DateTime, Utc, to_local_date};
use crate::util::{files, text};

#[derive(Clone, Debug, Default)]
pub(crate) struct AdvanceOptions {
    /// By default the first pending phase of PHASES.md, else the current name with its number
    /// incremented.
    pub name: Option<String>,
    pub scope: Option<String>,
    /// Advance even if the phase is not finished. The open issues are recorded.
    pub force: bool,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PhaseTransition {
    pub finished: String,
    pub started: String,
    #[serde(rename = "tasks")]
    pub task_count: usize,
    pub cost_usd: Option<f64>,
    /// The issues that were still open.
    pub issues: Vec<String>,
}

pub(crate) fn advance_phase(
    project: &Project,
    options: &AdvanceOptions,
    now: DateTime<Utc>,
) -> Result<PhaseTransition> {
    let file = project
        .phase_file()
        .context("there is no phase file; `vibe-hooks init` writes one")?;

    // Read before running the checks, whose error message would suggest --force.
    read_document(file)?;
    let readiness = super::check_readiness(project, now)?;
    let progress = &readiness.progress;
    let finished = progress.phase.as_deref().with_context(|| {
        format!(
            "{} names no phase; add a line such as `## Now: PHASE_MVP01`",
            file.display()
        )
    })?;
    ensure!(
        readiness.is_ready || options.force,
        "{finished} is not finished ({}); see `vibe-hooks phase check`, or use --force",
        text::format_list(&readiness.issues, 3)
    );
    let phase_usage = usage::measure_phase_usage(project, finished)?;

    let mut transaction = Transaction::begin(project)?;
    let plan_file =
        tasks::find_plan_file(project).unwrap_or_else(|| file.with_file_name("PHASES.md"));
    let plan = read_document(&plan_file)?;
    let current = read_document(file)?;
    let next_phase = select_next_phase(&plan, finished, options)?;

    let record = FinishedPhase {
        name: finished,
        day: to_local_date(now),
        cost: phase_usage.cost_usd.map(|_| phase_usage.format_cost()),
        readiness: &readiness,
    };
    let started = phase_file::rewrite_for_phase(&current, &next_phase)
        .with_context(|| format!("cannot rewrite {}", file.display()))?;
    transaction.write_file(file, started)?;
    transaction.write_file(
        &plan_file,
        phases_file::record_transition(&plan, &record, &next_phase),
    )?;
    if !options.dry_run {
        transaction.commit(
            &format!("finish {finished} and start {}", next_phase.name),
            now,
        )?;
        usage::record_phase_change(project)?;
    }
    Ok(PhaseTransition {
        finished: finished.to_owned(),
        started: next_phase.name,
        task_count: progress.done_task_count,
        cost_usd: phase_usage.get_rounded_cost(),
        issues: readiness.issues,
    })
}

/// Returns the phase that follows `finished` in `plan`, with the name and scope of `options` if set.
fn select_next_phase(plan: &str, finished: &str, options: &AdvanceOptions) -> Result<NextPhase> {
    let mut next_phase = match &options.name {
        Some(name) => phases_file::read_planned_phase(plan, &text::to_single_line(name)),
        None => phases_file::find_next_phase(plan, finished).with_context(|| {
            format!("cannot tell what follows {finished}; name it: `vibe-hooks phase next NAME`")
        })?,
    };
    ensure!(
        !next_phase.name.is_empty() && !tasks::is_same_phase(&next_phase.name, finished),
        "the next phase needs a name of its own"
    );
    if let Some(scope) = &options.scope {
        next_phase.scope = Some(text::to_single_line(scope));
    }
    Ok(next_phase)
}

/// Returns the text at `path`, which is empty if the file is missing. Fails on a conflict marker.
fn read_document(path: &Path) -> Result<String> {
    Ok(files::read_conflict_free_text(path, phase::MAX_BYTES)?.unwrap_or_default())
}
