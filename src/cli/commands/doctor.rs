//! `vibe-hooks doctor`

use std::path::PathBuf;

use anstream::println;
use anstyle::AnsiColor;
use anyhow::{Result, ensure};

use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Project;
use crate::setup::doctor::audit::{AuditExclusions, FindingKind};
use crate::setup::doctor::{self, Diagnosis};
use crate::util::text;
use crate::util::time::Utc;

const MAX_FINDINGS_PER_KIND: usize = 20;

#[derive(clap::Args)]
pub(crate) struct DoctorArgs {
    /// The folder to examine [default: here]
    #[arg(id = "folder", value_name = "FOLDER", value_parser = parse_existing_directory)]
    directory: Option<PathBuf>,
    /// Only audit the project's files, as in CI, where no hook is installed
    #[arg(long)]
    project: bool,
    /// Leave this kind of finding out of the audit
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_delimiter = ',',
        value_name = "KIND"
    )]
    skip: Vec<FindingKind>,
    /// Leave this file, folder or glob out of the audit
    #[arg(long, value_name = "PATH")]
    exclude: Vec<String>,
    /// Also report what was wrong before the repository became a project
    #[arg(long)]
    all: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_doctor(args: DoctorArgs, context: &CommandContext) -> Result<CliOutcome> {
    let exclusions = AuditExclusions {
        kinds: args.skip,
        paths: args.exclude,
        includes_inherited: args.all,
    };
    let config_directory = &context.config_directory;
    let directory = context.cwd.join(args.directory.unwrap_or_default());
    let diagnosis = if args.project {
        doctor::diagnose_project(
            &Project::require_containing(config_directory, &directory)?,
            &exclusions,
            Utc::now(),
        )
    } else {
        doctor::diagnose_installation(config_directory, &directory, &exclusions, Utc::now())
    };
    if args.json {
        output::print_json(&diagnosis)?
    } else {
        print_diagnosis(&diagnosis)
    }
    Ok(CliOutcome::from_findings(!diagnosis.findings.is_empty()))
}

fn parse_existing_directory(input: &str) -> Result<PathBuf> {
    let path = PathBuf::from(input);
    ensure!(path.is_dir(), "there is no such directory");
    Ok(path)
}

fn print_diagnosis(diagnosis: &Diagnosis) {
    let print_line = |color: AnsiColor, label: &str, message: &str| {
        let style = color.on_default().bold();
        println!("{style}{label:9}{style:#}{}", text::to_single_line(message));
    };
    for passed in &diagnosis.passed {
        print_line(AnsiColor::Green, "ok", passed);
    }
    for note in &diagnosis.notes {
        print_line(AnsiColor::Yellow, "note", note);
    }
    for group in diagnosis
        .findings
        .chunk_by(|left, right| left.kind == right.kind)
    {
        let kind = group[0].kind;
        for finding in group.iter().take(MAX_FINDINGS_PER_KIND) {
            let problem = format!("{} [{kind}]", finding.problem);
            print_line(AnsiColor::Red, "problem", &problem);
            print_line(AnsiColor::Cyan, "    fix", &finding.fix);
        }
        if let omitted_count @ 1.. = group.len().saturating_sub(MAX_FINDINGS_PER_KIND) {
            let rest = format!("and {omitted_count} more, which --json lists [{kind}]");
            print_line(AnsiColor::Red, "problem", &rest);
        }
    }
    match diagnosis.findings.len() {
        0 => println!("\nNo problems found."),
        count => println!("\n{} found.", text::format_count(count, "problem")),
    }
}
