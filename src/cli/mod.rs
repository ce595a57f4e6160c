//! The command-line front end. Each command has a file with its arguments and its entry function.

mod agent;
mod commands;
mod help;
mod input;
mod output;
mod start;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::claude::{ConfigDirectory, HookResponse};
use crate::hooks::{HookCall, scope_guard};
use crate::project::Project;

/// Keep a Claude Code agent in scope, make it prove its work, and keep the record
#[derive(Parser)]
#[command(name = "vibe-hooks", version)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Wire the hooks into Claude Code's settings
    Install(commands::install::InstallArgs),
    /// Write a starter phase file and config
    Init(commands::init::InitArgs),
    /// Show the phase, the locks, the tasks and which hooks are on
    Status(commands::status::StatusArgs),
    /// Check that the hooks work, and audit the project
    Doctor(commands::doctor::DoctorArgs),
    /// Show, explain, lift and check the locks
    Scope(commands::scope::ScopeArgs),
    /// Show the phase, check it and start the next
    Phase(commands::phase::PhaseArgs),
    /// Add, order, start and finish tasks
    Task(commands::task::TaskArgs),
    /// Keep decisions, constraints and conventions
    Note(commands::note::NoteArgs),
    /// Search tasks, notes, docs, commits and sessions
    Search(commands::search::SearchArgs),
    /// List, read, restore and sync saved sessions
    Sessions(commands::sessions::SessionsArgs),
    /// Report tokens and cost
    Usage(commands::usage::UsageArgs),
    /// Show what is about to be pushed, and record a review
    Review(commands::review::ReviewArgs),
    /// Open the board in the browser
    Board(commands::board::BoardArgs),
    /// Split work across agents, and bring it back together
    Split(commands::split::SplitArgs),
    /// Run agents on ready tasks, each in its own worktree
    Work(commands::work::WorkArgs),
    /// Have an agent do one job
    Run(commands::run::RunArgs),
    /// Create a project and start Claude Code in it
    New(commands::new::NewArgs),
    /// Commit and sort the material dropped into a new project
    Intake(commands::intake::IntakeArgs),
    /// Set up the replication of a paper
    Replicate(commands::replicate::ReplicateArgs),
    /// List, add and remove skills
    Skills(commands::skills::SkillsArgs),
    /// Show and approve the stages of planning
    Plan(commands::plan::PlanArgs),
    /// Gather facts and keep scores for a daily or weekly review
    Retro(commands::retro::RetroArgs),
    /// Show the hooks' recent decisions
    Log(commands::log::LogArgs),
    /// Explain what each hook would do with a payload
    Replay(commands::replay::ReplayArgs),
    /// Reverse the last change made through vibe-hooks
    Undo(commands::undo::UndoArgs),
    /// Bring in tasks and notes from a file or another tool
    Import(commands::import::ImportArgs),
    /// Write out all tasks and notes
    Export(commands::export::ExportArgs),
    /// Allow this project's commands and privacy settings
    Trust(commands::trust::TrustArgs),
    /// Switch the hooks off for this project
    Pause(commands::pause::PauseArgs),
    /// Switch the hooks on again
    Resume(commands::resume::ResumeArgs),
    /// Show and change settings
    Config(commands::config::ConfigArgs),
    /// List, relink and delete the data of projects
    Projects(commands::projects::ProjectsArgs),
    /// Print phase, task and cost for Claude Code's status line
    Statusline(commands::statusline::StatuslineArgs),
    /// Serve tasks, notes and search over MCP
    Mcp(commands::mcp::McpArgs),
    /// Print a shell completion script
    Completions(commands::completions::CompletionsArgs),
    /// Remove the hooks from Claude Code's settings
    Uninstall(commands::uninstall::UninstallArgs),
}

/// The result of a command that completed without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum CliOutcome {
    Success,
    /// The command found and printed problems: exit code 1.
    Findings,
}

/// The environment in which a command runs.
struct CommandContext {
    config_directory: ConfigDirectory,
    cwd: PathBuf,
}

pub fn run_cli() -> ExitCode {
    output::install_print_failure_hook();
    // The client redraws its status line constantly, and building the parser would be most of that
    // command's cost.
    let command = if std::env::args_os().skip(1).eq(["statusline"]) {
        CliCommand::Statusline(Default::default())
    } else {
        let parsed = Cli::from_arg_matches(&help::build_grouped_command().get_matches());
        parsed.unwrap_or_else(|error| error.exit()).command
    };
    match dispatch_command(command) {
        Ok(CliOutcome::Success) => ExitCode::SUCCESS,
        Ok(CliOutcome::Findings) => ExitCode::FAILURE,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// Builds the clap definition of every command and its options.
pub fn build_command_tree() -> clap::Command {
    Cli::command()
}

/// The handler of scope-guard, which parses the agent's calls of this CLI with
/// [`build_command_tree`].
pub fn run_scope_guard(call: &HookCall) -> Result<HookResponse> {
    scope_guard::handle_event(call, build_command_tree)
}

fn dispatch_command(command: CliCommand) -> Result<CliOutcome> {
    let context = &CommandContext::from_env()?;
    match command {
        CliCommand::Install(args) => commands::install::run_install(args, context),
        CliCommand::Init(args) => commands::init::run_init(args, context),
        CliCommand::Status(args) => commands::status::run_status(args, context),
        CliCommand::Doctor(args) => commands::doctor::run_doctor(args, context),
        CliCommand::Scope(args) => commands::scope::run_scope(args, context),
        CliCommand::Phase(args) => commands::phase::run_phase(args, context),
        CliCommand::Task(args) => commands::task::run_task(args, context),
        CliCommand::Note(args) => commands::note::run_note(args, context),
        CliCommand::Search(args) => commands::search::run_search(args, context),
        CliCommand::Sessions(args) => commands::sessions::run_sessions(args, context),
        CliCommand::Usage(args) => commands::usage::run_usage(args, context),
        CliCommand::Review(args) => commands::review::run_review(args, context),
        CliCommand::Board(args) => commands::board::run_board(args, context),
        CliCommand::Split(args) => commands::split::run_split(args, context),
        CliCommand::Work(args) => commands::work::run_work(args, context),
        CliCommand::Run(args) => commands::run::run_agent_job(args, context),
        CliCommand::New(args) => commands::new::run_new(args, context),
        CliCommand::Intake(args) => commands::intake::run_intake_command(args, context),
        CliCommand::Replicate(args) => commands::replicate::run_replicate(args, context),
        CliCommand::Skills(args) => commands::skills::run_skills(args, context),
        CliCommand::Plan(args) => commands::plan::run_plan(args, context),
        CliCommand::Retro(args) => commands::retro::run_retro(args, context),
        CliCommand::Log(args) => commands::log::run_log(args, context),
        CliCommand::Replay(args) => commands::replay::run_replay(args, context),
        CliCommand::Undo(args) => commands::undo::run_undo(args, context),
        CliCommand::Import(args) => commands::import::run_import(args, context),
        CliCommand::Export(args) => commands::export::run_export(args, context),
        CliCommand::Trust(args) => commands::trust::run_trust(args, context),
        CliCommand::Pause(args) => commands::pause::run_pause(args, context),
        CliCommand::Resume(args) => commands::resume::run_resume(args, context),
        CliCommand::Config(args) => commands::config::run_config(args, context),
        CliCommand::Projects(args) => commands::projects::run_projects(args, context),
        CliCommand::Statusline(args) => commands::statusline::run_statusline(args, context),
        CliCommand::Mcp(args) => commands::mcp::run_mcp(args, context),
        CliCommand::Completions(args) => commands::completions::run_completions(args, context),
        CliCommand::Uninstall(args) => commands::uninstall::run_uninstall(args, context),
    }
}

impl CliOutcome {
    fn from_findings(has_findings: bool) -> Self {
        if has_findings {
            Self::Findings
        } else {
            Self::Success
        }
    }
}

impl CommandContext {
    fn from_env() -> Result<Self> {
        Ok(Self {
            config_directory: ConfigDirectory::from_env()?,
            cwd: std::env::current_dir().context("cannot find the current directory")?,
        })
    }

    fn require_project(&self) -> Result<Project> {
        Project::require_containing(&self.config_directory, &self.cwd)
    }
}
