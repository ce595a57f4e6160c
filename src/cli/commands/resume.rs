//! `vibe-hooks resume`

use anstream::println;
use anyhow::Result;

use super::pause;
use crate::cli::{CliOutcome, CommandContext};

#[derive(clap::Args)]
pub(crate) struct ResumeArgs {}

pub(crate) fn run_resume(_: ResumeArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let root = project.root().display();
    if pause::update_paused_state(&project, false)? {
        println!("Resumed the hooks in {root}.")
    } else {
        println!("The hooks are not paused in {root}.")
    }
    Ok(CliOutcome::Success)
}
