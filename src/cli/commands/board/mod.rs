//! `vibe-hooks board`

mod autostart;
mod export;

use anstream::{eprintln, println};
use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::board::api::instances::BoardInstance;
use crate::board::api::{ProjectCatalog, publish};
use crate::board::server;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::{Config, Project, registry};
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct BoardArgs {
    #[command(subcommand)]
    command: Option<BoardCommand>,
    /// The port on 127.0.0.1; 0 picks a free one [default: 4242]
    #[arg(long, short, global = true)]
    port: Option<u16>,
    /// Only print the URL
    #[arg(long, global = true)]
    no_open: bool,
}

#[derive(clap::Subcommand)]
enum BoardCommand {
    /// Open the board that is already running
    Open {
        /// Print its URL and port as JSON instead
        #[arg(long)]
        json: bool,
    },
    /// Write a read-only snapshot: one HTML file that opens without a server
    Export(export::BoardExportArgs),
    /// Post a snapshot to the endpoint under [board] in your user config, once
    Push {
        /// Print the request's body, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Start the board at login, or stop doing so
    Autostart(autostart::BoardAutostartArgs),
}

#[derive(Serialize)]
struct BoardAddress {
    url: String,
    port: u16,
}

pub(crate) fn run_board(args: BoardArgs, context: &CommandContext) -> Result<CliOutcome> {
    let current = Project::find_containing(&context.config_directory, &context.cwd);
    let projects = ProjectCatalog {
        config_directory: context.config_directory.clone(),
        current: current.as_ref().map(|project| project.root().to_owned()),
    };
    match args.command {
        None => {
            if let Some(project) = &current {
                registry::register_project(project)?;
            }
            let port = args
                .port
                .unwrap_or(Config::load(&context.config_directory, None)?.board.port);
            let on_ready = |board: &BoardInstance| {
                open_board_url(board, args.no_open);
                eprintln!("The board is running. Ctrl-C stops it.");
            };
            server::serve_board(projects, port, on_ready, output::print_warning)?;
        }
        Some(BoardCommand::Export(args)) => export::run_board_export(args, &projects, context)?,
        Some(BoardCommand::Push { dry_run: true }) => {
            output::print_json(&publish::preview_snapshot(&projects)?)?
        }
        Some(BoardCommand::Push { dry_run: false }) => {
            publish::post_once(&projects)?;
            println!("Posted the snapshot.");
        }
        Some(BoardCommand::Autostart(switch)) => {
            return autostart::run_board_autostart(switch, args.port, context);
        }
        Some(BoardCommand::Open { json }) => {
            let board = BoardInstance::find_running(&context.config_directory, args.port)?;
            let board = board.context("no board is running; start one with `vibe-hooks board`")?;
            if json {
                output::print_json(&BoardAddress {
                    url: board.get_url(),
                    port: board.port,
                })?
            } else {
                open_board_url(&board, args.no_open)
            }
        }
    }
    Ok(CliOutcome::Success)
}

fn open_board_url(board: &BoardInstance, no_open: bool) {
    println!("{}", board.get_url());
    if !no_open
        && open::that_detached(board.create_ticket_url(Utc::now().timestamp_millis())).is_err()
    {
        output::print_warning("cannot start a browser; open the URL yourself");
    }
}
