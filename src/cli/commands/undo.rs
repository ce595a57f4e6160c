//! `vibe-hooks undo`

use anstream::{eprintln, println};
use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::memory::records;
use crate::memory::tasks::{Actor, TaskStore};
use crate::util::text;
use crate::util::time::{Utc, format_local_minute};

#[derive(clap::Args)]
pub(crate) struct UndoArgs {
    /// The number of the step to reverse, from --history [default: the newest that is no undo]
    step: Option<u64>,
    /// List the steps that can be undone, newest first
    #[arg(long, conflicts_with = "step")]
    history: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_undo(args: UndoArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    if !args.history {
        let step = TaskStore::new(&project, Actor::from_env(), Utc::now()).undo_step(args.step)?;
        output::print_result(args.json, &step, |step| {
            println!("Undid: {}", step.description);
            if let Some(new_step) = step.reversed_by {
                let number = step.number;
                eprintln!("That was step {number}. `vibe-hooks undo {new_step}` restores it.");
            }
        })?;
        return Ok(CliOutcome::Success);
    }
    let steps = records::list_undo_steps(&project)?;
    if args.json {
        output::print_json(&steps)?;
    } else if steps.is_empty() {
        println!("There is nothing to undo.");
    } else {
        let rows = steps.into_iter().map(|step| {
            let time = format_local_minute(step.time);
            let files = text::format_count(step.files.len(), "file");
            [step.number.to_string(), time, step.description, files]
        });
        output::print_table(["STEP", "WHEN", "WHAT", "CHANGED"], rows);
    }
    Ok(CliOutcome::Success)
}
