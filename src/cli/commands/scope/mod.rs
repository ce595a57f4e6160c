//! `vibe-hooks scope`

mod accept;
mod allow;
mod check;
mod explain;
mod restore;
mod show;

use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext};

#[derive(clap::Args)]
pub(crate) struct ScopeArgs {
    #[command(subcommand)]
    command: ScopeCommand,
}

#[derive(clap::Subcommand)]
enum ScopeCommand {
    /// List what each entry resolves to, and which are not enforced
    Show(show::ScopeShowArgs),
    /// Say why a path is locked or free
    Explain(explain::ScopeExplainArgs),
    /// Lift a lock for a time or a session
    Allow(allow::ScopeAllowArgs),
    /// Judge changed files, for git hooks, CI and other agents
    Check(check::ScopeCheckArgs),
    /// Keep a change to locked files
    Accept(accept::ScopeAcceptArgs),
    /// Bring back locked files as they were before a change
    Restore(restore::ScopeRestoreArgs),
}

pub(crate) fn run_scope(args: ScopeArgs, context: &CommandContext) -> Result<CliOutcome> {
    match args.command {
        ScopeCommand::Show(args) => show::run_scope_show(args, context),
        ScopeCommand::Explain(args) => explain::run_scope_explain(args, context),
        ScopeCommand::Allow(args) => allow::run_scope_allow(args, context),
        ScopeCommand::Check(args) => check::run_scope_check(args, context),
        ScopeCommand::Accept(args) => accept::run_scope_accept(args, context),
        ScopeCommand::Restore(args) => restore::run_scope_restore(args, context),
    }
}
