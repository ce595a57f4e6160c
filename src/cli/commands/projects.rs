//! `vibe-hooks projects`

use anstream::println;
use anyhow::Result;
use clap::Subcommand;
use indicatif::HumanBytes;

use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::{DATA_DIRECTORY, Project, inventory};
use crate::setup::projects::{self, ProjectSummary};
use crate::util::text::{format_count, to_single_line};

#[derive(clap::Args)]
pub(crate) struct ProjectsArgs {
    #[command(subcommand)]
    command: ProjectsCommand,
}

#[derive(Subcommand)]
enum ProjectsCommand {
    /// List the projects that have data on this machine, including those that are gone
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete the saved sessions, trust and state of a project that is gone
    Forget {
        #[command(flatten)]
        selector: ProjectSelectorArgs,
        /// Also delete the files that `scope restore` replaced, which may have no other copy
        #[arg(long)]
        force: bool,
    },
    /// Give this project the saved sessions, trust and usage of an earlier one
    Relink(ProjectSelectorArgs),
    /// Drop the last known rules, on a branch that has no phase file
    Unadopt,
}

#[derive(clap::Args)]
struct ProjectSelectorArgs {
    /// The project's id or the start of it, or a path that the project has had
    project: String,
}

pub(crate) fn run_projects(args: ProjectsArgs, context: &CommandContext) -> Result<CliOutcome> {
    match args.command {
        ProjectsCommand::List { json } => list_projects(context, json)?,
        ProjectsCommand::Forget { selector, force } => {
            forget_project(context, &selector.project, force)?
        }
        ProjectsCommand::Relink(selector) => relink_project(context, &selector.project)?,
        ProjectsCommand::Unadopt => unadopt_project(context)?,
    }
    Ok(CliOutcome::Success)
}

fn list_projects(context: &CommandContext, json: bool) -> Result<()> {
    let entries = inventory::list_entries(&context.config_directory)?;
    let rows = Vec::from_iter(entries.iter().map(ProjectSummary::new));
    if json {
        return output::print_json(&rows);
    }
    if rows.is_empty() {
        println!("No project has data on this machine.");
        return Ok(());
    }
    let cells = rows.iter().map(|row| {
        let state = if row.is_missing {
            "gone".to_owned()
        } else {
            format_count(row.clones.len(), "clone")
        };
        [
            row.id.to_owned(),
            row.path.unwrap_or("unknown").to_owned(),
            state,
            row.session_count.to_string(),
            HumanBytes(row.size_bytes).to_string(),
        ]
    });
    output::print_table(["ID", "PATH", "STATE", "SESSIONS", "SIZE"], cells);
    Ok(())
}

fn forget_project(context: &CommandContext, query: &str, force: bool) -> Result<()> {
    let entry = inventory::find_entry(&context.config_directory, query, &context.cwd)?;
    let row = ProjectSummary::new(&entry);
    let replaced_count = projects::forget_project(&context.config_directory, &entry, force)?;
    let sessions = format_count(row.session_count, "saved session");
    println!("Deleted the data of {}, with {sessions}.", row.get_name());
    if replaced_count > 0 {
        let files = format_count(replaced_count, "file");
        println!("That includes {files} that `vibe-hooks scope restore` had replaced and kept.");
    }
    Ok(())
}

fn relink_project(context: &CommandContext, query: &str) -> Result<()> {
    let project = context.require_project()?;
    let entry = inventory::find_entry(&context.config_directory, query, &context.cwd)?;
    let session = claude::env::get_session_id();
    let report = projects::relink_project(&project, &entry, session.as_ref())?;
    println!(
        "This project now has the saved sessions, trust and usage of {}.",
        report.source_name
    );
    for directory in report.unmerged {
        let path = to_single_line(&directory.display().to_string());
        println!("State that could not be merged is kept in {path}");
    }
    Ok(())
}

fn unadopt_project(context: &CommandContext) -> Result<()> {
    let project = context.require_project()?;
    let root = to_single_line(&project.root().display().to_string());
    projects::unadopt_project(&project, claude::env::get_session_id().as_ref())?;
    println!("Dropped the last known rules of {root}.");
    if Project::from_root(&context.config_directory, project.root()).has_markers() {
        println!("It stays a project while it has a phase file or {DATA_DIRECTORY}/.");
    }
    Ok(())
}
