//! `vibe-hooks import`

use std::path::PathBuf;

use anstream::println;
use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, input, output};
use crate::git::Checkout;
use crate::memory::import_export::{self, ImportOptions, ImportReport, ImportSource};
use crate::memory::records::WithWarnings;
use crate::project::Project;
use crate::util::paths;
use crate::util::time::Utc;

const MAX_DISPLAYED_ROWS: usize = 50;

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    /// A YAML list of tasks, an export, another tool's folder, or - for stdin
    /// [default: this project's vibe-harness/, .clauxton/ and .taskmaster/]
    path: Option<PathBuf>,
    /// Check everything and say what would be imported
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_import(args: ImportArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = Project::find_containing(&context.config_directory, &context.cwd)
        .unwrap_or_else(|| infer_project(context));
    let source = match args.path {
        None => ImportSource::from_path(project.root())?,
        Some(path) if path == *"-" => ImportSource::parse(
            "stdin",
            &input::read_stdin(import_export::MAX_SOURCE_BYTES)?,
        )?,
        Some(path) => ImportSource::from_path(&path)?,
    };
    let options = ImportOptions {
        dry_run: args.dry_run,
        replace: false,
    };
    let value = import_export::import_source(&project, source, options, Utc::now())?;
    let warnings = value.warnings.clone();
    output::print_result(
        args.json,
        &output::print_warnings(WithWarnings { value, warnings }),
        print_import_report,
    )?;
    Ok(CliOutcome::Success)
}

fn print_import_report(imported: &ImportReport) {
    let ImportReport {
        added_count,
        updated_count,
        skipped_count,
        ..
    } = imported;
    let written = imported
        .records
        .iter()
        .filter(|record| record.outcome != import_export::ImportOutcome::Skipped);
    if (1..=MAX_DISPLAYED_ROWS).contains(&(added_count + updated_count)) {
        let rows = written.map(|record| {
            let id = if imported.dry_run { "" } else { &record.id };
            let old_id = record.old_id.clone().unwrap_or_default();
            [
                record.kind.to_owned(),
                id.to_owned(),
                old_id,
                record.title.clone(),
            ]
        });
        output::print_table(["KIND", "ID", "WAS", "TITLE"], rows);
    }
    if imported.dry_run {
        println!(
            "Would add {added_count}, update {updated_count} and skip {skipped_count}; nothing was written"
        )
    } else {
        println!("Added {added_count}, updated {updated_count}, skipped {skipped_count}")
    }
}

/// Returns the project to import into for a user who migrates from another tool and has none yet:
/// the current directory if it has that tool's store, and otherwise the enclosing repository.
fn infer_project(context: &CommandContext) -> Project {
    let directory = paths::resolve_path(&context.cwd);
    let has_store = import_export::ExternalTool::ALL
        .iter()
        .any(|tool| directory.join(tool.get_directory_name()).exists());
    let root = match Checkout::find_containing(&directory) {
        Some(checkout) if !has_store => checkout.root,
        _ => directory,
    };
    Project::from_root(&context.config_directory, &root)
}
