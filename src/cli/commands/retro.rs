//! `vibe-hooks retro`

use anstream::println;
use anyhow::{Context as _, Result};

use crate::cli::{CliOutcome, CommandContext, input, output};
use crate::memory::tasks::TaskRef;
use crate::planning::retro::{
    self, CheckSummary, IsoWeek, RetroAssessment, RetroContext, RetroEvidence, ScoreDimension,
    ScoredRetro, TrackedProblem,
};
use crate::util::text;
use crate::util::time::{Days, Local, NaiveDate, Utc};

const MAX_BYTES: u64 = 4 << 20;
/// The maximum length of a list without `--json`.
const MAX_DISPLAYED_ITEMS: usize = 40;

#[derive(clap::Args)]
pub(crate) struct RetroArgs {
    #[command(subcommand)]
    command: RetroCommand,
    /// Only this person's commits, and their own history of retros [default: everyone]
    #[arg(long, global = true, value_name = "NAME")]
    author: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum RetroCommand {
    /// Run the checks, and show what landed since the last working day and what is loose
    Daily {
        /// Just this day: a date, `today` or `yesterday`
        #[arg(long, value_name = "DATE", value_parser = input::parse_day)]
        day: Option<NaiveDate>,
        /// Do not run the checks
        #[arg(long)]
        no_checks: bool,
    },
    /// The same for a week, with the earlier scores and the problems that are still open
    Weekly {
        #[command(flatten)]
        period: WeekArgs,
        /// Do not run the checks
        #[arg(long)]
        no_checks: bool,
    },
    /// Store a week's scores and problems, and count the repeats
    Record {
        /// A JSON file with verdict, scores, coverage and problems; `-` reads stdin
        file: String,
        #[command(flatten)]
        period: WeekArgs,
    },
    /// Show a recorded week [default: the latest]
    Show {
        #[command(flatten)]
        period: WeekArgs,
        /// Print it as a web page
        #[arg(long, conflicts_with = "json")]
        html: bool,
    },
    /// List the scores of every recorded week
    History,
}

#[derive(clap::Args)]
struct WeekArgs {
    /// 2027-W01, a day in it, `this` or `last`
    #[arg(long, value_parser = parse_week)]
    week: Option<IsoWeek>,
}

pub(crate) fn run_retro(args: RetroArgs, context: &CommandContext) -> Result<CliOutcome> {
    let retro_context = RetroContext {
        project: &context.require_project()?,
        author: args.author.as_deref(),
        now: Utc::now(),
    };
    match args.command {
        RetroCommand::Daily { day, no_checks } => {
            let evidence = output::print_warnings(retro_context.collect_daily(day, !no_checks)?);
            output::print_result(args.json, &evidence, print_evidence)?;
        }
        RetroCommand::Weekly { period, no_checks } => {
            let evidence =
                output::print_warnings(retro_context.collect_weekly(period.week, !no_checks)?);
            output::print_result(args.json, &evidence, print_evidence)?;
        }
        RetroCommand::Record { file, period } => {
            let json = input::read_file_or_stdin(&file, MAX_BYTES)?;
            let json = json.with_context(|| format!("there is no file {file}"))?;
            let scored = output::print_warnings(
                retro_context.record_retro(period.week, RetroAssessment::parse(&json)?)?,
            );
            output::print_result(args.json, &scored, print_scored_week)?;
        }
        RetroCommand::Show { period, html: true } => {
            let scored = output::print_warnings(retro_context.find_retro(period.week)?);
            println!("{}", retro::render_html(&scored));
        }
        RetroCommand::Show { period, .. } => {
            let scored = output::print_warnings(retro_context.find_retro(period.week)?);
            output::print_result(args.json, &scored, print_scored_week)?;
        }
        RetroCommand::History => {
            let history = output::print_warnings(retro::load_history(
                retro_context.project,
                retro_context.author,
            )?);
            output::print_result(args.json, &history, |history| match &history[..] {
                [] => println!("No week is recorded yet; the vh-review skill records one."),
                weeks => print_history(weeks),
            })?;
        }
    }
    Ok(CliOutcome::Success)
}

fn parse_week(text: &str) -> Result<IsoWeek> {
    let today = Local::now().date_naive();
    match text.trim().to_lowercase().as_str() {
        "this" => Ok(IsoWeek::from_date(today)),
        "last" => Ok(IsoWeek::from_date(today - Days::new(7))),
        _ => text.parse(),
    }
}

fn print_evidence(evidence: &RetroEvidence) {
    let facts = &evidence.facts;
    let format_count = |(name, count): (&String, &usize)| format!("{name} ({count})");
    let busiest = facts
        .most_changed_files
        .iter()
        .map(|(file, count)| format_count((file, count)));
    let unpushed = facts
        .unpushed_commits
        .map(|count| text::format_count(count, "commit"));
    output::print_fields([
        ("Period", format!("{} to {}", facts.from, facts.to)),
        ("Landed", facts.totals.to_string()),
        ("Busiest", output::join_items(busiest)),
        (
            "Hooks",
            output::join_items(facts.hooks.iter().map(format_count)),
        ),
        (
            "Uncommitted",
            text::format_count(facts.uncommitted_files, "file"),
        ),
        (
            "Unpushed",
            unpushed.unwrap_or("there is no remote".to_owned()),
        ),
    ]);
    print_section(
        "Commits",
        facts.commits.iter().map(|commit| {
            let change = &commit.commit;
            let markers = commit.labels.iter();
            let markers: String = markers.map(|marker| format!(", {marker}")).collect();
            format!(
                "{} {} (+{} -{}{markers})",
                &change.id[..8],
                change.subject,
                change.lines_added,
                change.lines_removed
            )
        }),
    );
    let format_task = |task: &TaskRef| format!("{} {}", task.id, task.title);
    print_section("Tasks done", facts.tasks_done.iter().map(format_task));
    print_section(
        "Done without a report",
        facts.tasks_without_report.iter().map(format_task),
    );
    print_section("Under way", facts.active_tasks.iter().map(format_task));
    if let Some(checks) = &evidence.checks {
        let lines = checks
            .iter()
            .map(|outcome| CheckSummary::from(outcome.clone()).to_string());
        let placeholder = checks
            .is_empty()
            .then(|| "none is configured, so nothing is proven".to_owned());
        print_section("Checks", lines.chain(placeholder));
        for outcome in checks {
            let prefix = format!("$ {}\n", text::to_single_line(&outcome.check.command));
            output::print_paragraph(&prefix, &outcome.output);
        }
    }
    if let Some(last) = evidence.previous_weeks.last() {
        println!("\n## Earlier scores\n");
        print_history(&evidence.previous_weeks);
        let heading = format!("Problems open since {}", last.retro.week);
        print_section(&heading, last.problems.iter().map(format_problem));
    }
}

fn print_scored_week(scored: &ScoredRetro) {
    let retro = &scored.retro;
    let assessment = &scored.retro.assessment;
    println!("{}: {}", retro.week, retro.totals);
    let format_problems = |escalated| {
        let problems = scored.problems.iter();
        problems
            .filter(move |repeat| repeat.is_escalated == escalated)
            .map(format_problem)
    };
    print_section("Keeps coming back", format_problems(true));
    output::print_paragraph("## Verdict\n\n", &assessment.conclusion);
    print_section("To fix", format_problems(false));
    print_section("Resolved", scored.resolved.iter().cloned());
    let scores = assessment.scores.iter();
    let scores = scores.map(|(dimension, score)| {
        format!(
            "{dimension} {}: {}",
            scored.format_score(*dimension),
            score.evidence
        )
    });
    print_section("Scores", scores);
    print_section("Checks", retro.checks.iter().map(ToString::to_string));
    let sources = assessment.coverage.iter();
    print_section(
        "Sources",
        sources.map(|(source, coverage)| format!("{source}: {coverage}")),
    );
}

fn print_history(weeks: &[ScoredRetro]) {
    let format_row = |week: &ScoredRetro| {
        let scores = week.retro.assessment.scores.iter();
        let parts = scores.filter(|(dimension, _)| **dimension != ScoreDimension::Overall);
        let parts =
            parts.filter_map(|(dimension, rating)| Some(format!("{dimension} {}", rating.score?)));
        let overall = week.format_score(ScoreDimension::Overall);
        [
            week.retro.week.to_string(),
            overall,
            output::join_items(parts),
        ]
    };
    output::print_table(["WEEK", "OVERALL", "PARTS"], weeks.iter().map(format_row));
}

fn format_problem(repeat: &TrackedProblem) -> String {
    let problem = &repeat.problem;
    format!(
        "{} ({}): {} Next: {}",
        problem.key,
        repeat.describe_recurrence(),
        problem.summary,
        problem.action
    )
}

fn print_section(heading: &str, items: impl Iterator<Item = String>) {
    let items: Vec<_> = items.collect();
    let displayed = items
        .iter()
        .take(MAX_DISPLAYED_ITEMS)
        .map(|item| format!("- {}", text::to_single_line(item)));
    let omitted_count = items.len().saturating_sub(MAX_DISPLAYED_ITEMS);
    let rest =
        (omitted_count > 0).then(|| format!("- and {omitted_count} more, which --json lists"));
    let lines: Vec<_> = displayed.chain(rest).collect();
    output::print_paragraph(&format!("## {heading}\n\n"), &lines.join("\n"));
}
