//! `vibe-hooks trust`

use std::collections::BTreeSet;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::agents::runner;
use crate::claude;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::{checks, hook_log};
use crate::project::trust::{TrustRequest, TrustStore};

#[derive(clap::Args)]
pub(crate) struct TrustArgs {
    /// Show what the project asks for and what is trusted, and record nothing
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
    /// Withdraw all trust from this project
    #[arg(long)]
    revoke: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct TrustRow {
    kind: &'static str,
    value: String,
    #[serde(rename = "trusted")]
    is_trusted: bool,
}

pub(crate) fn run_trust(args: TrustArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = context.require_project()?;
    // Revoking needs no readable config.
    let requests = if args.revoke {
        BTreeSet::new()
    } else {
        let mut requests = checks::list_trust_requests(&project)?;
        requests.extend(runner::list_trust_requests(&project)?);
        requests
    };
    if !args.list {
        let message = if args.revoke {
            TrustStore::revoke_all(&project)?;
            "withdrew all trust".to_owned()
        } else {
            TrustStore::replace_grants(&project, requests.clone())?;
            format!(
                "trusted {}",
                crate::util::text::format_count(requests.len(), "request")
            )
        };
        hook_log::log_command(
            &project,
            "trust",
            &message,
            claude::env::get_session_id().as_ref(),
        )?;
    }
    let trust = TrustStore::load(&project)?;
    let rows: Vec<_> = requests
        .iter()
        .map(|request| TrustRow::new(request, &trust))
        .collect();
    let name = crate::util::text::to_single_line(&project.get_name());
    if args.json {
        output::print_json(&rows)?;
    } else if args.revoke {
        println!("{name} is no longer trusted.");
    } else if rows.is_empty() {
        println!("{name} asks for nothing that needs trust.");
    } else {
        println!(
            "{name} {}:",
            if args.list {
                "asks for"
            } else {
                "is now trusted with"
            }
        );
        for TrustRow {
            kind,
            value,
            is_trusted,
        } in rows
        {
            let state = if is_trusted { "" } else { "  (not trusted)" };
            println!("  {kind}  {}{state}", escape_invisible(&value));
        }
    }
    Ok(CliOutcome::Success)
}

impl TrustRow {
    fn new(request: &TrustRequest, trust: &TrustStore) -> Self {
        let kind = match request {
            TrustRequest::Command(_) => "command",
            TrustRequest::File { .. } | TrustRequest::Setting(_) => "setting",
        };
        Self {
            kind,
            value: request.to_string(),
            is_trusted: trust.is_granted(request),
        }
    }
}

/// Escapes the characters that a terminal would hide, so that the user sees the complete trusted
/// value.
fn escape_invisible(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\'' | '\\' => character.to_string(),
        _ => character.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}
