//! `vibe-hooks new`

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::bootstrap::scaffold::session::SessionPurpose;
use crate::bootstrap::scaffold::{self, CreationReport, ProjectOrigin, Scaffold, TargetDirectory};
use crate::claude::launch::InteractiveLaunch;
use crate::cli::start::StartArgs;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::{Config, Project};
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct NewArgs {
    /// The project's folder. An existing project is opened [default: a free name, here]
    name: Option<PathBuf>,
    #[command(flatten)]
    start: StartArgs,
}

#[derive(Serialize)]
struct NewProjectOutput<'a> {
    root: &'a Path,
    #[serde(rename = "created")]
    is_created: bool,
    #[serde(flatten)]
    report: CreationReport,
    /// The arguments that the client is started with.
    #[serde(rename = "launch")]
    launch_arguments: Option<Vec<String>>,
}

pub(crate) fn run_new(args: NewArgs, context: &CommandContext) -> Result<CliOutcome> {
    let config_directory = &context.config_directory;
    let start = args.start;
    let settings = start.resolve_settings(&Config::load(config_directory, None)?);
    let (project, created, purpose) = match scaffold::resolve_target_directory(
        config_directory,
        &context.cwd,
        args.name.as_deref(),
    )? {
        TargetDirectory::Existing(project) => {
            let purpose = SessionPurpose::from_project(&project)?;
            (*project, None, purpose)
        }
        TargetDirectory::Vacant(root) => {
            let name = root.file_name().unwrap_or_default().to_string_lossy();
            let scaffold =
                Scaffold::new(&name, &ProjectOrigin::new(args.name.is_some(), Utc::now()))?;
            let options = start.build_create_options(context, &settings);
            let created = scaffold::create_project(options, &root, &scaffold, |_| Ok(()))?;
            (
                Project::from_root(config_directory, &root),
                Some(created),
                SessionPurpose::BeforeIntake,
            )
        }
    };
    start.apply_explicit_flags(&project, created.is_some())?;
    let launch = start.build_launch_options(&project, purpose, &settings);
    if start.json {
        output::print_json(&NewProjectOutput {
            root: project.root(),
            is_created: created.is_some(),
            report: created.unwrap_or_default(),
            launch_arguments: launch.as_ref().map(InteractiveLaunch::build_arguments),
        })?;
    } else {
        start.print_summary(project.root(), created.as_ref());
    }
    start.open_session(&project, launch, &settings)
}
