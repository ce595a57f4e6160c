//! `vibe-hooks sessions`

mod change;
mod list;
mod show;
mod sync;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use self::sync::RemoteArgs;
use crate::claude::SessionId;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::redact::Redactor;
use crate::sessions::transcripts::SessionStore;

#[derive(clap::Args)]
pub(crate) struct SessionsArgs {
    #[command(subcommand)]
    command: SessionsCommand,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum SessionsCommand {
    /// List the saved sessions, the latest first, and the space they use
    List {
        /// Show only this many
        #[arg(short = 'n', long, value_name = "COUNT")]
        limit: Option<usize>,
    },
    /// Print a session as a conversation in Markdown
    Show {
        #[command(flatten)]
        session: SessionIdArgs,
        /// Unfold what the subagents did
        #[arg(long)]
        subagents: bool,
        /// Make it one self-contained HTML page, in FILE or on standard output
        #[arg(long, value_name = "FILE", conflicts_with = "json")]
        html: Option<Option<PathBuf>>,
    },
    /// Print a session's main transcript as JSONL
    Export(SessionIdArgs),
    /// Put a session back so that `claude --resume`, run in this folder, continues it
    Restore(SessionIdArgs),
    /// Find the sessions that produced a commit or a file
    Trace {
        /// A file, a folder or a git revision
        target: String,
    },
    /// Save earlier transcripts of this project, and mend damaged saves
    Import {
        /// Transcripts, or folders of them [default: all that Claude Code has of this project]
        paths: Vec<PathBuf>,
    },
    /// Send the saved sessions to a git repository of your choice
    Push {
        #[command(flatten)]
        remote: RemoteArgs,
        /// Also send the pulled sessions that are not known to belong to this project
        #[arg(long)]
        all: bool,
    },
    /// Bring in the sessions that other machines pushed
    Pull {
        #[command(flatten)]
        remote: RemoteArgs,
        /// Also take the sessions that other projects pushed there, such as a fork's
        #[arg(long)]
        all: bool,
    },
    /// Apply the current secret patterns to all that is stored, leaving no old copy
    Redact,
    /// Remove a session for good; push, and other machines drop it too
    Forget(SessionIdArgs),
}

#[derive(clap::Args)]
struct SessionIdArgs {
    /// The session's id, or the start of it
    id: String,
}

pub(crate) fn run_sessions(
    SessionsArgs { command, json }: SessionsArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let project = context.require_project()?;
    let store = SessionStore::new(&project);
    let mut redactor = Redactor::for_project(&project, std::env::vars_os())?;
    if command.needs_every_session() {
        repair_corrupt_saves(&store, &redactor);
    }
    if let Err(error) = store.save_live_sessions(&redactor) {
        output::print_warning(format_args!("the latest lines may be missing: {error:#}"));
    }
    redactor.reload_secrets(&project)?;
    let cwd = &context.cwd;
    match command {
        SessionsCommand::List { limit } => return list::run_sessions_list(&store, limit, json),
        SessionsCommand::Trace { target } => {
            return list::run_sessions_trace(&store, &target, cwd, json);
        }
        SessionsCommand::Show {
            session,
            subagents,
            html,
        } => {
            let format = show::ConversationFormat::from_flags(html, json, subagents);
            show::run_sessions_show(&project, &store, &session.id, format, cwd)
        }
        SessionsCommand::Export(session) => show::run_sessions_export(&store, &session.id),
        SessionsCommand::Restore(session) => {
            change::run_sessions_restore(&store, &session.id, cwd, json)
        }
        SessionsCommand::Import { paths } => {
            change::run_sessions_import(&store, &redactor, &paths, cwd, json)
        }
        SessionsCommand::Push { remote, all } => sync::run_sessions_push(
            &store,
            &redactor,
            remote.resolve_url(cwd).as_deref(),
            all,
            json,
        ),
        SessionsCommand::Pull { remote, all } => sync::run_sessions_pull(
            &store,
            &redactor,
            remote.resolve_url(cwd).as_deref(),
            all,
            json,
        ),
        SessionsCommand::Redact => {
            change::run_sessions_redact(&project, &store, &mut redactor, json)
        }
        SessionsCommand::Forget(session) => {
            change::run_sessions_forget(&project, &store, &session.id, json)
        }
    }?;
    Ok(CliOutcome::Success)
}

/// Repairs corrupt saves. A failure is only a warning, because the command may be the `forget` that
/// removes the corrupt session.
fn repair_corrupt_saves(store: &SessionStore, redactor: &Redactor) {
    match store.repair_if_corrupt(redactor) {
        Ok(sessions) => {
            for id in sessions.iter().map(SessionId::as_short_str) {
                output::print_warning(format_args!("mended a damaged save of session {id}"));
            }
        }
        Err(error) => output::print_warning(format_args!("cannot mend a damaged save: {error:#}")),
    }
}

impl SessionsCommand {
    fn needs_every_session(&self) -> bool {
        matches!(
            self,
            Self::Trace { .. }
                | Self::Push { .. }
                | Self::Pull { .. }
                | Self::Redact
                | Self::Forget(_)
        )
    }
}
