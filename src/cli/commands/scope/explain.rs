//! `vibe-hooks scope explain`

use std::path::PathBuf;
use std::time::SystemTime;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::scope::{LockExplanation, PathLock, Scope};
use crate::project::Project;
use crate::util::{paths, text};

#[derive(clap::Args)]
pub(super) struct ScopeExplainArgs {
    /// A file, which need not exist, or a folder
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ExplainOutput {
    path: String,
    #[serde(rename = "locked")]
    is_locked: bool,
    lock: Option<PathLock>,
    reason: String,
}

pub(super) fn run_scope_explain(
    args: ScopeExplainArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let real_path = paths::resolve_path(&context.cwd.join(paths::normalize_separators(&args.path)));
    let LockExplanation { path, lock, reason } =
        match Project::find_containing_resolved(&context.config_directory, &real_path) {
            Some(project) => {
                if project.is_paused() {
                    output::print_warning(
                        "the hooks are paused, so no lock holds until `vibe-hooks resume`",
                    );
                }
                let scope = Scope::load(
                    &project,
                    claude::env::get_session_id().as_ref(),
                    SystemTime::now(),
                )?;
                scope.explain_path(&project.to_relative_path(&real_path).unwrap_or_default())
            }
            None => {
                let path = real_path.display().to_string();
                let reason = format!("{path} is free: it is in no project.");
                LockExplanation {
                    path,
                    lock: None,
                    reason,
                }
            }
        };
    if args.json {
        output::print_json(&ExplainOutput {
            path,
            is_locked: lock.is_some(),
            lock,
            reason,
        })?;
    } else {
        println!("{}", text::to_single_line(&reason));
    }
    Ok(CliOutcome::Success)
}
