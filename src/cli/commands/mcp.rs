//! `vibe-hooks mcp`

use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext};
use crate::{claude, mcp};

#[derive(clap::Args)]
#[command(
    after_help = "Claude Code starts this itself once `vibe-hooks install --mcp` has registered it."
)]
pub(crate) struct McpArgs {}

pub(crate) fn run_mcp(_: McpArgs, context: &CommandContext) -> Result<CliOutcome> {
    let directory = claude::env::get_start_directory().unwrap_or_else(|| context.cwd.clone());
    mcp::serve_stdio(context.config_directory.clone(), directory)?;
    Ok(CliOutcome::Success)
}
