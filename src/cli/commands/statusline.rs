//! `vibe-hooks statusline`: one line for Claude Code's status line, which runs it very often.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context as _, Result};

use crate::claude::usage::StatusInput;
use crate::claude::{self, ConfigDirectory, SessionId};
use crate::cli::{CliOutcome, CommandContext};
use crate::memory::tasks;
use crate::project::Project;
use crate::sessions::usage;
use crate::util::text;

const MAX_INPUT_BYTES: u64 = 1 << 20;

#[derive(clap::Args, Default)]
pub(crate) struct StatuslineArgs {}

pub(crate) fn run_statusline(_: StatuslineArgs, context: &CommandContext) -> Result<CliOutcome> {
    let input = read_input().context("cannot read the status line's input")?;
    let cwd = context
        .cwd
        .join(input.cwd.as_deref().unwrap_or("".as_ref()));
    let session = input.session.clone().or_else(claude::env::get_session_id);

    let mut parts = Vec::new();
    if let Some(project) = Project::find_containing(&context.config_directory, &cwd) {
        parts.push(usage::get_current_phase(&project));
        parts.push(Ok(project.is_paused().then(|| "paused".to_owned())));
        parts.extend(
            session
                .iter()
                .map(|session| format_current_task(&project, session)),
        );
    }
    parts.push(format_session_cost(
        &context.config_directory,
        session.as_ref(),
        &input,
    ));

    // The client displays no output of a failed command, so an error message replaces its own part.
    let parts = parts.into_iter().filter_map(|part| match part {
        Ok(text) => {
            Some(text::truncate_with_ellipsis(&text::to_single_line(&text?), 48).into_owned())
        }
        Err(error) => Some(text::to_single_line(&error.to_string())),
    });
    writeln!(io::stdout(), "{}", parts.collect::<Vec<_>>().join(" · "))?;
    Ok(CliOutcome::Success)
}

fn read_input() -> Result<StatusInput> {
    let mut json = String::with_capacity(4096);
    if !io::stdin().is_terminal() {
        io::stdin()
            .take(MAX_INPUT_BYTES)
            .read_to_string(&mut json)?;
    }
    StatusInput::parse(&json)
}

fn format_current_task(project: &Project, session: &SessionId) -> Result<Option<String>> {
    let assignment = tasks::get_current_assignment(project, session)?;
    Ok(assignment.map(|assignment| format!("{} {}", assignment.task, assignment.title)))
}

/// Formats the session's cost from the ledger, as in every other report. The client's figure is
/// used only if the ledger has no tokens or no price, because it ignores the user's rates and
/// includes the parent's cost in a fork.
fn format_session_cost(
    config_directory: &ConfigDirectory,
    session: Option<&SessionId>,
    input: &StatusInput,
) -> Result<Option<String>> {
    let client_cost = input.cost_usd.map(usage::format_usd);
    let Some(session) = session else {
        return Ok(client_cost);
    };
    let totals = usage::get_session_usage(config_directory, session, input.transcript.as_deref())?;
    Ok(match totals.cost_usd {
        _ if totals.unpriced_tokens > 0 && client_cost.is_some() => client_cost,
        Some(_) => Some(totals.format_cost()),
        None if totals.unpriced_tokens > 0 => Some("cost unknown".to_owned()),
        None => client_cost,
    })
}
