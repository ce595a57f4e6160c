//! `vibe-hooks pause`

use anstream::println;
use anyhow::Result;

use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::hook_log;
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct PauseArgs {}

pub(crate) fn run_pause(_: PauseArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let root = project.root().display();
    if update_paused_state(&project, true)? {
        println!("Paused all hooks in {root} until `vibe-hooks resume`.")
    } else {
        println!("The hooks are already paused in {root}.")
    }
    Ok(CliOutcome::Success)
}

/// Pauses or resumes the hooks. Returns `true` if the state changed.
pub(crate) fn update_paused_state(project: &Project, is_paused: bool) -> Result<bool> {
    if project.is_paused() == is_paused {
        return Ok(false);
    }
    project.set_paused(is_paused)?;
    let (command, message) = if is_paused {
        ("pause", "all hooks were switched off")
    } else {
        ("resume", "the hooks were switched on again")
    };
    // Pausing is the user's last resort, so it must succeed even if logging fails.
    let session = claude::env::get_session_id();
    if let Err(error) = hook_log::log_command(project, command, message, session.as_ref()) {
        output::print_warning(format!("{error:#}"));
    }
    Ok(true)
}
