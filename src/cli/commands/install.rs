//! `vibe-hooks install`

use anstream::println;
use anyhow::Result;

use crate::agents::runner::preserve_trust;
use crate::claude::settings::SettingsScope;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::registry;
use crate::setup::install::{
    self, ChangeEffect, InstallReport, InstallTarget, OptionalComponents, WriteMode,
};

#[derive(clap::Args)]
pub(crate) struct InstallArgs {
    #[command(flatten)]
    common: InstallTargetArgs,
    /// Also show phase, task and cost in the status line, unless you have one of your own
    #[arg(long)]
    statusline: bool,
    /// Also register the MCP server for tasks, notes and search
    #[arg(long)]
    mcp: bool,
}

/// The options that `install` and `uninstall` share.
#[derive(clap::Args)]
pub(crate) struct InstallTargetArgs {
    /// Whose settings to change
    #[arg(long, value_enum, ignore_case = true, default_value_t = SettingsScope::User)]
    scope: SettingsScope,
    #[command(flatten)]
    pub(crate) reporting: ReportingArgs,
}

/// The options of every command that installs or removes something.
#[derive(clap::Args)]
pub(crate) struct ReportingArgs {
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the changes as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

pub(crate) fn run_install(args: InstallArgs, context: &CommandContext) -> Result<CliOutcome> {
    let common = args.common;
    let components = OptionalComponents {
        status_line: args.statusline,
        mcp: args.mcp,
    };
    let project = context.require_project().ok();
    let mut report = preserve_trust(project.as_ref(), || {
        install::install_components(
            &common.resolve_target(context),
            components,
            common.reporting.get_write_mode(),
        )
    })?;
    if !common.reporting.dry_run {
        let warnings = registry::record_missing_identities(&context.config_directory);
        report.notes.extend(warnings);
    }
    let next_step = match project {
        Some(_) => "Start Claude Code, or check the setup with `vibe-hooks doctor`.",
        None => "Next, write a CURRENT_PHASE.md in your project or run `vibe-hooks init` there.",
    };
    common.reporting.print_report(&report, next_step)
}

impl InstallTargetArgs {
    pub(crate) fn resolve_target(&self, context: &CommandContext) -> InstallTarget {
        InstallTarget::new(&context.config_directory, &context.cwd, self.scope)
    }
}

impl ReportingArgs {
    pub(crate) fn get_write_mode(&self) -> WriteMode {
        WriteMode::from_dry_run(self.dry_run)
    }

    pub(crate) fn print_report(
        &self,
        report: &InstallReport,
        closing_message: &str,
    ) -> Result<CliOutcome> {
        if self.json {
            output::print_json(report)?;
            return Ok(CliOutcome::Success);
        }
        for change in &report.changes {
            let (done, planned, preposition) = match change.effect {
                ChangeEffect::Added => ("Installed", "Would install", "in"),
                ChangeEffect::Updated => ("Updated", "Would update", "in"),
                ChangeEffect::Unchanged => ("Already up to date:", "Already up to date:", "in"),
                ChangeEffect::Removed => ("Removed", "Would remove", "from"),
            };
            let verb = if self.dry_run { planned } else { done };
            println!(
                "{verb} {} {preposition} {}",
                change.description,
                change.path.display()
            );
        }
        report.notes.iter().for_each(output::print_warning);
        if !self.dry_run || report.changes.is_empty() {
            println!("{closing_message}");
        }
        Ok(CliOutcome::Success)
    }
}
