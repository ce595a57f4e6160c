//! `vibe-hooks replay`

use anstream::println;
use anyhow::{Context as _, Result};

use crate::claude::{MAX_PAYLOAD_BYTES, Payload};
use crate::cli::{CliOutcome, CommandContext, input, output};
use crate::guard::hook_log::{self, LogOutcome as Decided};
use crate::hooks::replay::{self, ReplayResult};
use crate::project::Project;
use crate::util::text;

#[derive(clap::Args)]
pub(crate) struct ReplayArgs {
    /// A file with a hook's JSON input, `-` for stdin, or an id from `vibe-hooks log`
    payload: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_replay(args: ReplayArgs, context: &CommandContext) -> Result<CliOutcome> {
    let json = read_payload(&args.payload, context)?;
    let payload = Payload::parse(json.as_bytes())
        .with_context(|| format!("cannot read the payload in {}", args.payload))?;
    let replayed = replay::replay_payload(
        &payload,
        &context.config_directory,
        crate::cli::run_scope_guard,
    );
    if args.json {
        output::print_json(&replayed)?;
    } else if replayed.is_empty() {
        println!(
            "No hook runs on {}.",
            text::to_single_line(&payload.event_name)
        );
    } else {
        replayed.iter().for_each(print_replay_result);
    }
    Ok(CliOutcome::Success)
}

fn read_payload(source: &str, context: &CommandContext) -> Result<String> {
    if let Some(json) = input::read_file_or_stdin(source, MAX_PAYLOAD_BYTES)? {
        return Ok(json);
    }
    let project = Project::find_containing(&context.config_directory, &context.cwd);
    let entry = project.map(|project| hook_log::find_entry(&project, source));
    let entry = entry.transpose()?.flatten().with_context(|| {
        format!("`{source}` is neither a file nor a logged entry; see `vibe-hooks log` for ids")
    })?;
    let payload = entry.payload.with_context(|| {
        format!(
            "entry {} of {} has no payload to replay",
            entry.id, entry.source
        )
    })?;
    Ok(payload.get().to_owned())
}

fn print_replay_result(replayed: &ReplayResult) {
    let action = match replayed.outcome {
        None => "would say nothing",
        Some(Decided::Refused) => "would refuse",
        Some(Decided::Asked) => "would ask the user",
        Some(Decided::Blocked) => "would hold the turn",
        Some(Decided::Notified | Decided::Changed) => "would speak, and block nothing",
    };
    println!("{} {action}", replayed.hook);
    let texts = [
        ("reason", &replayed.reason),
        ("to the model", &replayed.to_model),
        ("to the user", &replayed.to_user),
    ];
    for (label, text) in texts {
        if let Some(text) = text {
            println!("  {label}:");
            for line in text.lines() {
                println!("    {}", text::to_single_line(line));
            }
        }
    }
    for line in &replayed.explanation {
        println!("  why: {}", text::to_single_line(line));
    }
}
