//! `vibe-hooks plan`

use anstream::println;
use anyhow::Result;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::planning::approval::{self, ApprovalDecision, PlanningDocument, PlanningStatus};
use crate::util::text;
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct PlanArgs {
    #[command(subcommand)]
    command: Option<PlanCommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum PlanCommand {
    /// Show each stage and design, and what comes next [default]
    #[command(alias = "status")]
    Show,
    /// Say what a stage or design lacks; exits 1 unless it is approved as it stands
    Check {
        /// A stage's name or number, or a file in docs/design/
        name: String,
    },
    /// Record your approval of a stage or design as it stands
    Approve {
        /// A stage's name or number, or a file in docs/design/
        name: String,
        /// Pass over the stories or the screens, for this reason
        #[arg(long, value_name = "WHY", conflicts_with = "force")]
        skip: Option<String>,
        /// Approve it although it has gaps
        #[arg(long)]
        force: bool,
    },
    /// Withdraw the approval of a design, or of a stage and all later ones; the files stay
    Reopen {
        /// A stage's name or number, or a file in docs/design/
        name: String,
    },
}

pub(crate) fn run_plan(args: PlanArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = &context.require_project()?;
    match args.command.unwrap_or(PlanCommand::Show) {
        PlanCommand::Show => output::print_result(
            args.json,
            &approval::get_planning_status(project)?,
            print_planning_status,
        )?,
        PlanCommand::Check { name } => {
            let planning = approval::get_planning_status(project)?;
            let document = planning.find_document(&name)?;
            output::print_result(args.json, document, |document| {
                print_state(document);
                print_gaps(document);
                if !document.is_resolved() {
                    println!(
                        "Next: {}",
                        text::to_single_line(&document.describe_next_step())
                    );
                }
            })?;
            return Ok(CliOutcome::from_findings(!document.is_resolved()));
        }
        PlanCommand::Approve { name, skip, force } => {
            let consent = match skip {
                Some(reason) => ApprovalDecision::Skip(reason),
                None if force => ApprovalDecision::ApproveWithGaps,
                None => ApprovalDecision::Approve,
            };
            let document = approval::approve_document(project, &name, &consent, Utc::now())?;
            output::print_result(args.json, &document, print_state)?;
        }
        PlanCommand::Reopen { name } => {
            let reopened = approval::reopen_document(project, &name, Utc::now())?;
            output::print_result(args.json, &reopened, |names| match &names[..] {
                [] => println!("It has no approval to withdraw."),
                names => println!("Reopened {}.", output::join_items(names)),
            })?;
        }
    }
    Ok(CliOutcome::Success)
}

fn print_planning_status(planning: &PlanningStatus) {
    let iter_documents = || planning.stages.iter().chain(&planning.designs);
    let format_row = |document: &PlanningDocument| {
        let name = if document.name == document.file {
            "design"
        } else {
            &document.name
        };
        let assumptions =
            (document.assumption_count > 0).then(|| document.assumption_count.to_string());
        [
            name.to_owned(),
            document.state.to_string(),
            document.file.clone(),
            assumptions.unwrap_or_default(),
        ]
    };
    output::print_table(
        ["STAGE", "STATE", "FILE", "ASSUMPTIONS"],
        iter_documents().map(format_row),
    );
    println!();
    iter_documents()
        .filter(|document| !document.is_resolved())
        .for_each(print_gaps);
    match &planning.next_step {
        Some(step) => println!("Next: {}", text::to_single_line(step)),
        None => println!("Planning is finished; `vibe-hooks task next` says where to start."),
    }
}

fn print_state(document: &PlanningDocument) {
    println!(
        "{}: {}",
        text::to_single_line(&document.name),
        document.state
    );
}

fn print_gaps(document: &PlanningDocument) {
    for gap in &document.gaps {
        println!("{}: {gap}", text::to_single_line(&document.file));
    }
}
