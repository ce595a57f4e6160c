//! `vibe-hooks phase`

use anstream::println;
use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::change_detection;
use crate::memory::backlinks::{self, LinkTarget, WithBacklinks};
use crate::memory::tasks;
use crate::planning::phase_transition::{self, AdvanceOptions, PhaseProgress, PhaseReadiness};
use crate::project::Project;
use crate::util::text;
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct PhaseArgs {
    #[command(subcommand)]
    command: PhaseCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum PhaseCommand {
    /// Show the phase, what counts as done, and its tasks and notes
    Show,
    /// Run the checks and say whether the phase is finished; exits 1 if it is not
    Check,
    /// Record the finished phase in PHASES.md and start the next; the locks stay
    Next(PhaseNextArgs),
}

#[derive(clap::Args)]
struct PhaseNextArgs {
    /// The next phase; by default the first pending one in PHASES.md, or the next number
    name: Option<String>,
    /// What the next phase is about
    #[arg(long, value_name = "TEXT")]
    scope: Option<String>,
    /// Go on although the phase is not finished, and record what is open
    #[arg(long)]
    force: bool,
    /// Say what would happen and change no file
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn run_phase(args: PhaseArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = &context.require_project()?;
    match args.command {
        PhaseCommand::Show => run_phase_show(project, args.json)?,
        PhaseCommand::Check => {
            let readiness = phase_transition::check_readiness(project, Utc::now())?;
            output::print_result(args.json, &readiness, print_readiness)?;
            return Ok(CliOutcome::from_findings(!readiness.is_ready));
        }
        PhaseCommand::Next(next_args) => run_phase_next(project, next_args, args.json)?,
    }
    Ok(CliOutcome::Success)
}

fn run_phase_show(project: &Project, json: bool) -> Result<()> {
    let subject = phase_transition::get_progress(project, Utc::now())?;
    subject.warnings.iter().for_each(output::print_warning);
    let name = subject.phase.as_deref().unwrap_or_default();
    let linked_from = backlinks::find_backlinks(project, LinkTarget::Phase(name))?;
    output::print_result(
        json,
        &WithBacklinks {
            subject,
            linked_from,
        },
        |linked| {
            print_progress(&linked.subject);
            output::print_backlinks(&linked.linked_from);
        },
    )
}

fn print_progress(progress: &PhaseProgress) {
    let tasks = format!(
        "{} done, {} open",
        progress.done_task_count,
        progress.open_tasks.len()
    );
    output::print_fields([
        (
            "Phase",
            progress.phase.clone().unwrap_or("(unnamed)".to_owned()),
        ),
        ("Scope", output::join_items(&progress.scope)),
        ("Tasks", tasks),
    ]);
    let goals = progress.done_when.iter().map(|goal| {
        let checkbox = if goal.is_done { 'x' } else { ' ' };
        let suffix = match &goal.unproven {
            Some(unproven) => format!(" (ticked, but its check {unproven})"),
            None => String::new(),
        };
        format!("[{checkbox}] {}{suffix}\n", goal.item.text)
    });
    output::print_paragraph("## Done when\n\n", goals.collect::<String>().trim_end());
}

fn print_readiness(readiness: &PhaseReadiness) {
    readiness
        .progress
        .warnings
        .iter()
        .for_each(output::print_warning);
    let name = text::to_single_line(readiness.progress.phase.as_deref().unwrap_or("The phase"));
    if readiness.is_ready {
        println!("{name} is finished. `vibe-hooks phase next` records it and starts the next.");
        return;
    }
    println!("{name} is not finished:");
    for issue in &readiness.issues {
        println!("- {issue}");
    }
    for outcome in &readiness.checks {
        let prefix = format!("$ {}\n", text::to_single_line(&outcome.check.command));
        output::print_paragraph(&prefix, &outcome.output);
    }
}

fn run_phase_next(project: &Project, args: PhaseNextArgs, json: bool) -> Result<()> {
    let PhaseNextArgs {
        name,
        scope,
        force,
        dry_run,
    } = args;
    let advanced = phase_transition::advance_phase(
        project,
        &AdvanceOptions {
            name,
            scope,
            force,
            dry_run,
        },
        Utc::now(),
    )?;
    if !dry_run {
        let plan_file = tasks::find_plan_file(project);
        let files = project.phase_file().into_iter().chain(plan_file.as_deref());
        change_detection::record_user_edits(
            project.config_directory(),
            &files.collect::<Vec<_>>(),
        )?;
    }
    output::print_result(json, &advanced, |transition| {
        let finished = text::to_single_line(&transition.finished);
        let started = text::to_single_line(&transition.started);
        let tasks = text::format_count(transition.task_count, "task");
        if dry_run {
            println!("Would record {finished} ({tasks}) in PHASES.md and start {started}.");
        } else {
            println!("Recorded {finished} ({tasks}) in PHASES.md and started {started}.");
            println!(
                "The locks stay as written. Look over the phase file's scope and done-when list."
            );
        }
    })
}
