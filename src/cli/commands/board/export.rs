//! `vibe-hooks board export`

use std::path::PathBuf;

use anstream::println;
use anyhow::Result;

use crate::board::api::ProjectCatalog;
use crate::board::api::snapshot::{BoardSnapshot, TranscriptPolicy};
use crate::board::server;
use crate::cli::{CommandContext, output};
use crate::util::time::Utc;
use crate::util::{files, text};

const DEFAULT_FILE_NAME: &str = "board.html";

#[derive(clap::Args)]
pub(super) struct BoardExportArgs {
    /// The file to write, or a folder for it [default: board.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A project's key or folder; repeat it for several [default: this project]
    #[arg(long, value_name = "PROJECT")]
    project: Vec<String>,
    /// Every known project
    #[arg(long, conflicts_with = "project")]
    all: bool,
    /// Include the sessions' conversations, the feed and the workers' logs
    #[arg(long)]
    transcripts: bool,
    /// Print the snapshot as JSON, and write no page
    #[arg(long, conflicts_with = "output")]
    json: bool,
}

pub(super) fn run_board_export(
    args: BoardExportArgs,
    projects: &ProjectCatalog,
    context: &CommandContext,
) -> Result<()> {
    let tabs = match (args.all, &args.project[..]) {
        (true, _) => projects.list_tabs()?,
        (false, []) => {
            projects.select_tabs(&[context.require_project()?.root().to_string_lossy()])?
        }
        (false, requested) => projects.select_tabs(requested)?,
    };
    let transcripts = if args.transcripts {
        TranscriptPolicy::Included
    } else {
        TranscriptPolicy::Excluded
    };
    let snapshot = BoardSnapshot::capture_tabs(&tabs, transcripts, Utc::now())?;
    if args.json {
        return output::print_json(&snapshot);
    }

    let mut file = context.cwd.join(args.output.unwrap_or_default());
    if file.is_dir() {
        file.push(DEFAULT_FILE_NAME);
    }
    files::ensure_replaceable(&file, "snapshot", |old| {
        memchr::memmem::find(old, server::SNAPSHOT_TAG.as_bytes()).is_some()
    })?;
    let page = server::build_standalone_page(&snapshot)?;
    let preposition = if args.transcripts {
        files::write_private_atomic(&file, page.as_bytes())?;
        "with"
    } else {
        files::write_atomic(&file, page.as_bytes())?;
        "without"
    };
    let count = text::format_count(tabs.len(), "project");
    println!(
        "Wrote {count} to {}, {preposition} transcripts",
        file.display()
    );
    Ok(())
}
