//! `vibe-hooks split`

mod print;

use anstream::println;
use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::agents::split::{
    self, ChildSpec, ReunifyOptions, SplitIntent, SplitPlan, SplitState, assess,
};
use crate::cli::{CliOutcome, CommandContext, input, output};
use crate::memory::records::values::split_commas;
use crate::project::Project;
use crate::util::time::Utc;
use crate::util::{paths, text};

#[derive(clap::Args)]
pub(crate) struct SplitArgs {
    #[command(subcommand)]
    command: SplitCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum SplitCommand {
    /// Say whether a directive is worth splitting, and what it involves
    Assess {
        /// What is to be done; `-` reads it from stdin
        directive: String,
        /// The highest score that is simply done [default: split.threshold]
        #[arg(long)]
        threshold: Option<f64>,
    },
    /// Give two or three children each a task, a branch, a worktree and a claim on files
    Init(SplitInitArgs),
    /// Show how far the children of the open splits have come
    Status {
        /// Only this split
        name: Option<String>,
        /// Include the splits that have ended
        #[arg(long, short)]
        all: bool,
    },
    /// Merge the children on a branch of its own, find conflicts and run the checks; exits 1 unless ready
    Reunify {
        /// The split [default: the only open one]
        name: Option<String>,
        /// If it is ready, merge it into the branch that was split, and clear up
        #[arg(long)]
        merge: bool,
        /// Declare this conflict harmless
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        accept: Vec<String>,
    },
    /// Reopen the tasks of the children that have finished; their commits stay
    Reject {
        /// The split [default: the only open one]
        name: Option<String>,
        /// What should be different; it becomes a review item of each task
        #[arg(long)]
        reason: Option<String>,
    },
    /// Let a child change more files
    Claim {
        /// The child
        label: String,
        /// Paths, folders or globs
        #[arg(required = true)]
        files: Vec<String>,
        /// The split [default: the only open one]
        #[arg(long, value_name = "NAME")]
        split: Option<String>,
    },
    /// End a split without merging it; unmerged work stays where it is
    Close {
        /// The split [default: the only open one]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
struct SplitInitArgs {
    /// What is to be done; `-` reads it from stdin
    directive: String,
    /// A child, and the paths, folders and globs that it may change, with commas between them
    #[arg(long = "child", value_name = "LABEL=FILES", required = true, value_parser = parse_labeled_value)]
    children: Vec<(String, String)>,
    /// What a child is to deliver
    #[arg(long = "mission", value_name = "LABEL=TEXT", value_parser = parse_labeled_value)]
    missions: Vec<(String, String)>,
    /// How to tell that the whole works
    #[arg(long = "criterion", value_name = "TEXT")]
    criteria: Vec<String>,
    /// A rule for every child
    #[arg(long = "constraint", value_name = "TEXT")]
    constraints: Vec<String>,
    /// What no child should take on
    #[arg(long, value_name = "TEXT")]
    out_of_scope: Vec<String>,
    /// The name of the split [default: the directive's first words]
    #[arg(long)]
    name: Option<String>,
    /// Do not tell the children to write their tests first
    #[arg(long)]
    no_tdd: bool,
}

#[derive(Serialize)]
struct RejectOutput {
    /// The labels of the children whose tasks were reopened.
    reopened: Vec<String>,
}

pub(crate) fn run_split(
    SplitArgs { command, json }: SplitArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    match command {
        SplitCommand::Assess {
            directive,
            threshold,
        } => run_split_assess(directive, threshold, context, json)?,
        SplitCommand::Init(args) => {
            let project = context.require_project()?;
            let created =
                split::create_split(&project, args.into_plan(context, &project)?, Utc::now())?;
            output::print_result(json, &created, print::print_created_split)?;
        }
        SplitCommand::Status { name, all } => {
            let project = context.require_project()?;
            let splits = match &name {
                Some(name) => vec![split::get_split_status(&project, Some(name))?],
                None => output::print_warnings(split::list_splits(&project, |split| {
                    all || split.state == SplitState::Open
                })?),
            };
            output::print_result(json, &splits, |splits| print::print_splits(splits))?;
        }
        SplitCommand::Reunify {
            name,
            merge,
            accept,
        } => {
            let options = ReunifyOptions {
                should_merge: merge,
                accepted_ids: accept,
            };
            let result = split::reunify_split(
                &context.require_project()?,
                name.as_deref(),
                &options,
                Utc::now(),
            )?;
            output::print_result(json, &result, print::print_reunify_report)?;
            return Ok(CliOutcome::from_findings(!result.readiness.is_ready));
        }
        SplitCommand::Reject { name, reason } => {
            run_split_reject(name.as_deref(), reason.as_deref(), context, json)?
        }
        SplitCommand::Claim {
            label,
            files,
            split,
        } => run_split_claim(split.as_deref(), &label, &files, context, json)?,
        SplitCommand::Close { name } => {
            let cleanup = split::close_split(&context.require_project()?, name.as_deref())?;
            output::print_result(json, &cleanup, |cleanup| {
                println!("The split has ended.");
                print::print_cleanup(cleanup);
            })?;
        }
    }
    Ok(CliOutcome::Success)
}

fn run_split_assess(
    directive: String,
    threshold: Option<f64>,
    context: &CommandContext,
    json: bool,
) -> Result<()> {
    // Scoring needs no project, so any directory can be used as one.
    let use_current_directory = |_| {
        Project::from_root(
            &context.config_directory,
            &paths::resolve_path(&context.cwd),
        )
    };
    let project = context
        .require_project()
        .unwrap_or_else(use_current_directory);
    let assessment = assess::assess_directive(&project, &read_directive(directive)?, threshold)?;
    output::print_result(json, &assessment, print::print_assessment)
}

fn run_split_reject(
    name: Option<&str>,
    reason: Option<&str>,
    context: &CommandContext,
    json: bool,
) -> Result<()> {
    let reopened = split::reject_split(&context.require_project()?, name, reason, Utc::now())?;
    output::print_result(json, &RejectOutput { reopened }, |result| {
        println!(
            "Reopened the tasks of {}.",
            output::join_items(&result.reopened)
        )
    })
}

fn run_split_claim(
    name: Option<&str>,
    label: &str,
    files: &[String],
    context: &CommandContext,
    json: bool,
) -> Result<()> {
    let project = context.require_project()?;
    let files: Vec<_> = files
        .iter()
        .map(|input| context.resolve_pattern(&project, input))
        .collect();
    let (child, warnings) = split::extend_claims(&project, name, label, &files)?;
    warnings.iter().for_each(output::print_warning);
    output::print_result(json, &child, |child| {
        println!(
            "{} may change {}",
            child.label,
            output::join_items(&child.claims)
        )
    })
}

impl SplitInitArgs {
    fn into_plan(self, context: &CommandContext, project: &Project) -> Result<SplitPlan> {
        let build_spec = |(label, files): (String, String)| ChildSpec {
            label,
            claims: split_commas(&files)
                .iter()
                .map(|input| context.resolve_pattern(project, input))
                .collect(),
            mission: None,
        };
        let mut parts: Vec<_> = self.children.into_iter().map(build_spec).collect();
        for (label, mission) in self.missions {
            let part = parts
                .iter_mut()
                .find(|spec| spec.label.eq_ignore_ascii_case(&label));
            let part =
                part.with_context(|| format!("--mission names `{label}`, which is no --child"))?;
            part.mission = Some(part.mission.take().map_or(mission.clone(), |previous| {
                format!("{previous}\n\n{mission}")
            }));
        }
        Ok(SplitPlan {
            intent: SplitIntent {
                goal: read_directive(self.directive)?,
                criteria: self.criteria,
                constraints: self.constraints,
                out_of_scope: self.out_of_scope,
            },
            name: self.name,
            parts,
            tdd: self.no_tdd.then_some(false),
        })
    }
}

fn parse_labeled_value(text: &str) -> Result<(String, String)> {
    let (label, rest) = text
        .split_once('=')
        .context("put a label and `=` first, as in api=src/api/")?;
    Ok((text::to_single_line(label), rest.trim().to_owned()))
}

fn read_directive(directive: String) -> Result<String> {
    Ok(input::read_text_or_stdin(Some(directive))?.unwrap_or_default())
}
