//! `vibe-hooks export`

use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, ensure};

use crate::cli::{CliOutcome, CommandContext, output};
use crate::memory::import_export;
use crate::util::text;
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct ExportArgs {
    /// The file to write; without it the JSON goes to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Accepted for symmetry: the export is always JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub(crate) fn run_export(args: ExportArgs, context: &CommandContext) -> Result<CliOutcome> {
    let result = import_export::export_project(&context.require_project()?, Utc::now())?;
    let is_partial = !result.warnings.is_empty();
    let export = output::print_warnings(result);
    match args.output {
        None => output::print_json(&export)?,
        Some(file) => {
            let path = context.cwd.join(&file);
            ensure!(
                !(is_partial && path.exists()),
                "{} stays as it is, since this export would be incomplete; repair what is named \
                 above, or give another path",
                file.display()
            );
            export.write_file(&path)?;
            let tasks = text::format_count(export.tasks.len(), "task");
            let notes = text::format_count(export.notes.len(), "note");
            println!("Wrote {tasks} and {notes} to {}", file.display());
        }
    }
    Ok(CliOutcome::from_findings(is_partial))
}
