//! The options with which `new` and `replicate` create a project and start Claude Code in it.

use std::path::Path;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result};

use super::{CliOutcome, CommandContext, output};
use crate::bootstrap::scaffold::session::{self, SessionPurpose};
use crate::bootstrap::scaffold::{self, CreateOptions, CreationReport};
use crate::claude::launch::{self, InteractiveLaunch, LaunchOutcome};
use crate::project::config::new::NewProjectConfig;
use crate::project::{Config, Project};
use crate::setup::install::WriteMode;
use crate::util::text;

#[derive(clap::Args)]
pub(super) struct StartArgs {
    /// Do not start Claude Code
    #[arg(long)]
    no_launch: bool,
    /// Start the session with Remote Control [setting: new.remote_control]
    #[arg(long, overrides_with = "no_remote_control")]
    remote_control: bool,
    /// Start it without, whatever the setting says
    #[arg(long)]
    no_remote_control: bool,
    /// Commit the redacted transcripts under sessions/ [setting: new.commit_sessions]
    #[arg(long, overrides_with = "no_commit_sessions")]
    commit_sessions: bool,
    /// Do not set that up, whatever the setting says
    #[arg(long)]
    no_commit_sessions: bool,
    /// Mark the folder as trusted in Claude Code, so that it starts without asking
    #[arg(id = "trust_folder", long = "trust-folder")]
    trust_directory: bool,
    /// Show what would be done, and do nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Further arguments for Claude Code
    #[arg(last = true, value_name = "CLAUDE_ARGS")]
    client_args: Vec<String>,
}

impl StartArgs {
    /// Returns the user's settings, overridden by the flags.
    pub(super) fn resolve_settings(&self, config: &Config) -> NewProjectConfig {
        let mut settings = config.new.clone();
        settings.remote_control =
            self.remote_control || (settings.remote_control && !self.no_remote_control);
        settings.commit_sessions =
            self.commit_sessions || (settings.commit_sessions && !self.no_commit_sessions);
        settings
    }

    pub(super) fn build_create_options<'a>(
        &self,
        context: &'a CommandContext,
        settings: &NewProjectConfig,
    ) -> CreateOptions<'a> {
        CreateOptions {
            config_directory: &context.config_directory,
            should_commit_sessions: settings.commit_sessions,
            mode: WriteMode::from_dry_run(self.dry_run),
        }
    }

    /// Applies the changes that require an explicit flag.
    pub(super) fn apply_explicit_flags(&self, project: &Project, is_new: bool) -> Result<()> {
        if self.commit_sessions && !is_new && !self.dry_run {
            scaffold::enable_session_commits(project)?;
        }
        if self.trust_directory && !self.dry_run {
            launch::trust_directory(project.config_directory(), project.root())?;
        }
        Ok(())
    }

    pub(super) fn build_launch_options(
        &self,
        project: &Project,
        purpose: SessionPurpose,
        settings: &NewProjectConfig,
    ) -> Option<InteractiveLaunch> {
        (!self.no_launch).then(|| InteractiveLaunch {
            extra_args: self.client_args.clone(),
            ..session::build_launch_options(project, purpose, settings)
        })
    }

    pub(super) fn print_summary(&self, root: &Path, created: Option<&CreationReport>) {
        let verb = match (created.is_some(), self.dry_run) {
            (true, true) => "Would create",
            (true, false) => "Created",
            (false, _) => "Found the project",
        };
        println!(
            "{verb} {}",
            text::to_single_line(&root.display().to_string())
        );
        let files = created.iter().flat_map(|report| &report.files);
        for file in files.filter(|file| file.is_created && self.dry_run) {
            println!("  {}", file.path.trim_prefix(root).display());
        }
        created
            .iter()
            .flat_map(|report| &report.notes)
            .for_each(output::print_warning);
        if self.trust_directory {
            let verb = if self.dry_run { "Would mark" } else { "Marked" };
            println!("{verb} it as trusted in Claude Code.");
        }
    }

    /// Starts the session. In a terminal, this does not return while the client runs.
    pub(super) fn open_session(
        &self,
        project: &Project,
        launch: Option<InteractiveLaunch>,
        settings: &NewProjectConfig,
    ) -> Result<CliOutcome> {
        let root = project.root().to_string_lossy();
        let manual_command = format!("vibe-hooks new {}", shlex::try_quote(&root)?);
        let print_message = |message: String| {
            if self.json {
                eprintln!("{message}")
            } else {
                println!("{message}")
            }
        };
        let Some(launch) = launch else {
            if !self.dry_run && !self.json {
                println!("Start Claude Code in it with: {manual_command}");
            }
            return Ok(CliOutcome::Success);
        };
        if self.dry_run {
            let args = launch.build_arguments();
            let args = shlex::try_join(args.iter().map(String::as_str))?;
            print_message(format!("Would run there: claude {args}"));
            return Ok(CliOutcome::Success);
        }
        let started = launch.start_session(&settings.terminal, &project.get_tree_state_directory());
        match started
            .with_context(|| format!("the project is ready, but `{manual_command}` must open it"))?
        {
            LaunchOutcome::Exited { is_success } => {
                return Ok(CliOutcome::from_findings(!is_success));
            }
            LaunchOutcome::OpenedInWindow => {
                print_message("Started Claude Code in a new terminal window.".to_owned());
                if !self.trust_directory {
                    print_message(
                        "If it asks whether you trust the folder, it waits for your answer."
                            .to_owned(),
                    );
                }
            }
            LaunchOutcome::NoTerminal(reason) => {
                output::print_warning(format_args!("Claude Code was not started: {reason:#}"));
                print_message(format!("Run this in a terminal: {manual_command}"));
            }
        }
        Ok(CliOutcome::Success)
    }
}
