//! The code that `run` and `work` share: the agent options, and Ctrl-C handling.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::agents::runner::AgentOverrides;
use crate::claude::headless::ApprovalPolicy;
use crate::project::config::checks;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub(super) struct AgentArgs {
    /// The profile from [agents.profiles] in your config
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// What happens when the agent needs permission [default: ask for `run`, edits for `work`]
    #[arg(long, value_name = "POLICY", ignore_case = true, value_parser = build_approval_parser())]
    approval: Option<ApprovalPolicy>,
    /// Stop the agent after this many turns
    #[arg(long, value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// Stop the agent after this long: seconds, or a time such as 10m [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout_argument)]
    timeout: Option<Duration>,
}

impl From<AgentArgs> for AgentOverrides {
    fn from(args: AgentArgs) -> Self {
        Self {
            agent: args.agent,
            approval: args.approval,
            max_turns: args.max_turns,
            timeout: args.timeout,
        }
    }
}

fn build_approval_parser() -> impl TypedValueParser<Value = ApprovalPolicy> {
    PossibleValuesParser::new(ApprovalPolicy::VARIANTS)
        .try_map(|word| word.parse::<ApprovalPolicy>())
}

fn parse_timeout_argument(text: &str) -> Result<Duration> {
    checks::parse_timeout(text).context("expected a time above zero, such as 90 or 10m")
}

/// Installs a handler for Ctrl-C and termination requests, and returns a function that reports
/// whether one arrived. A second signal exits the process immediately.
pub(super) fn install_interrupt_handler() -> Result<fn() -> bool> {
    ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    })?;
    Ok(is_interrupted)
}

pub(super) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
