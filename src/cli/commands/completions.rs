//! `vibe-hooks completions`

use std::io::{self, Write};

use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, build_command_tree};

#[derive(clap::Args)]
pub(crate) struct CompletionsArgs {
    /// The shell to print the script for
    shell: clap_complete::Shell,
}

pub(crate) fn run_completions(args: CompletionsArgs, _: &CommandContext) -> Result<CliOutcome> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut build_command_tree(),
        "vibe-hooks",
        &mut script,
    );
    // In bash's script, clap_complete 4.6 encodes the hyphen of `vibe-hooks` in two ways.
    let script = String::from_utf8(script)?.replace("vibe__subcmd__hooks", "vibe__hooks");
    io::stdout().write_all(script.as_bytes())?;
    Ok(CliOutcome::Success)
}
