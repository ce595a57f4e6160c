//! `vibe-hooks run`

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use anstream::{eprint, eprintln, println};
use anyhow::{Context as _, Result};

use crate::agents::runner::{AgentJob, AgentListener, JobReport, ResumeTarget};
use crate::claude::headless::PermissionRequest;
use crate::cli::agent::{AgentArgs, install_interrupt_handler, is_interrupted};
use crate::cli::output::sanitize_for_terminal;
use crate::cli::{CliOutcome, CommandContext, input, output};
use crate::project::Project;
use crate::sessions::usage;
use crate::util::process::Cancellation;
use crate::util::{paths, retry, text};

#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// What to do; without it, or with -, the prompt is read from stdin
    prompt: Option<String>,
    #[command(flatten)]
    agent: AgentArgs,
    /// Go on with the last job, or with the session of this id
    #[arg(long, value_name = "SESSION", num_args = 0..=1, default_missing_value = "last")]
    resume: Option<String>,
    /// Work on a new branch in its own worktree instead of here
    #[arg(long, conflicts_with = "resume")]
    worktree: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_agent_job(args: RunArgs, context: &CommandContext) -> Result<CliOutcome> {
    let is_id = |word: &str| {
        word.len() >= 4
            && word
                .chars()
                .all(|character| character.is_ascii_hexdigit() || character == '-')
    };
    let (resume, prompt) = match (args.resume, args.prompt) {
        (Some(word), prompt) if word == "last" => (Some(ResumeTarget::Last), prompt),
        // In `--resume "go on"`, the flag has consumed the prompt as its value.
        (Some(word), None) if !is_id(&word) => (Some(ResumeTarget::Last), Some(word)),
        (word, prompt) => (word.map(ResumeTarget::Session), prompt),
    };
    let prompt = prompt.or_else(|| (!io::stdin().is_terminal()).then(|| "-".to_owned()));
    let prompt = input::read_text_or_stdin(prompt)?.filter(|text| !text.trim().is_empty());
    let prompt = prompt.context("there is no prompt; give one as an argument or on stdin")?;
    let directory = paths::resolve_path(&context.cwd);
    let project = Project::find_containing_resolved(&context.config_directory, &directory)
        .unwrap_or_else(|| Project::from_root(&context.config_directory, &directory));
    let job = AgentJob {
        project: &project,
        directory: &directory,
        prompt: &prompt,
        overrides: args.agent.into(),
        resume,
        should_use_worktree: args.worktree,
        cancellation: Cancellation {
            should_stop: &install_interrupt_handler()?,
            lock: None,
        },
        listener: &TerminalListener {
            is_quiet: args.json,
        },
    };
    let report = job.run()?;
    output::print_result(args.json, &report, print_job_report)?;
    Ok(CliOutcome::from_findings(!report.success))
}

/// Formats a cost such as `1,200 tokens, $0.02`.
fn format_cost(tokens: Option<u64>, usd: Option<f64>) -> String {
    let usd = usd.map_or("cost unknown".to_owned(), usage::format_usd);
    match tokens {
        Some(tokens) => format!("{} tokens, {usd}", usage::format_thousands(tokens)),
        None => usd,
    }
}

/// Prints the agent's final message to stdout, so that it can be piped, and everything else to
/// stderr.
fn print_job_report(report: &JobReport) {
    if !report.final_message.is_empty() {
        println!("{}", sanitize_for_terminal(&report.final_message));
    }
    if !report.denied_calls.is_empty() {
        let calls = text::to_single_line(&text::format_list(&report.denied_calls, 3));
        output::print_warning(format_args!("not permitted: {calls}; see --approval"));
    }
    match &report.changed_files {
        None => output::print_warning(
            "this is no git repository, so the changes were not checked for scope",
        ),
        Some(files) if files.is_empty() => {}
        Some(files) => eprintln!(
            "Changed {}",
            text::to_single_line(&text::format_list(files, 10))
        ),
    }
    if let Some(branch) = &report.branch {
        eprintln!("The work is on {branch}, in {}", report.directory.display());
    }
    for check in &report.checks {
        match check.describe_failure() {
            Some(_) => eprintln!("{}", sanitize_for_terminal(&check.output)),
            None => eprintln!("Passed `{}`", text::to_single_line(&check.check.command)),
        }
    }
    if let Some(failure) = &report.failure {
        output::print_error(&anyhow::anyhow!(text::to_single_line(failure)));
    }
    let session = report.session.as_short_str();
    let cost = format_cost(report.tokens, report.cost_usd);
    eprintln!("Session {session}: {:.1} s, {cost}", report.seconds);
}

struct TerminalListener {
    is_quiet: bool,
}

impl AgentListener for TerminalListener {
    fn on_tool_call(&self, call: &str) {
        if !self.is_quiet {
            eprintln!(
                "> {}",
                text::truncate_with_ellipsis(&text::to_single_line(call), 120)
            );
        }
    }

    fn request_permission(&self, request: &PermissionRequest) -> bool {
        if !io::stdin().is_terminal() {
            return false;
        }
        let reason = request.reason.as_deref().unwrap_or_default();
        eprint!(
            "{}\nAllow? [y/N] ",
            sanitize_for_terminal(format!("{}\n{reason}", request.call).trim_end())
        );
        // A read from the terminal continues after Ctrl-C, so it runs on a separate thread.
        let reader = thread::spawn(|| io::stdin().lines().next()?.ok());
        retry::wait_until(Duration::MAX, Duration::from_millis(20), || {
            reader.is_finished() || is_interrupted()
        });
        if !reader.is_finished() {
            return false;
        }
        let answer = reader.join().ok().flatten().unwrap_or_default();
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }
}
