//! `vibe-hooks scope accept`

use std::path::PathBuf;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use super::restore::{get_path_prefix, resolve_selection};
use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::hook_log;
use crate::util::text;

#[derive(clap::Args)]
pub(super) struct ScopeAcceptArgs {
    /// Files or folders whose change to keep [default: every breach]. They stay locked
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct AcceptOutput {
    accepted: Vec<String>,
}

pub(super) fn run_scope_accept(
    args: ScopeAcceptArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let mut accepted = Vec::new();
    for (detector, selection) in resolve_selection(&args.paths, context)? {
        let paths = detector.accept_changes(&selection)?;
        if !paths.is_empty() {
            let message = format!("kept the change to {}", text::format_list(&paths, 10));
            let session = claude::env::get_session_id();
            hook_log::log_command(
                detector.get_project(),
                "scope accept",
                &message,
                session.as_ref(),
            )?;
        }
        let prefix = get_path_prefix(&detector, context);
        accepted.extend(
            paths
                .iter()
                .map(|path| prefix.join(path).to_string_lossy().into_owned()),
        );
    }
    if args.json {
        output::print_json(&AcceptOutput { accepted })?;
    } else if accepted.is_empty() {
        println!("There is no breach to accept.");
    } else {
        for path in &accepted {
            println!("Kept the change to {}", text::to_single_line(path));
        }
    }
    Ok(CliOutcome::Success)
}
