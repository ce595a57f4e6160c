//! `vibe-hooks skills`

use std::path::PathBuf;

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::agents::runner::preserve_trust;
use crate::claude::settings::SettingsScope;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::setup::install::InstallTarget;
use crate::setup::skills::{self, Skill, SkillDirectory, SkillState};

#[derive(clap::Args)]
pub(crate) struct SkillsArgs {
    #[command(subcommand)]
    command: Option<SkillsCommand>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum SkillsCommand {
    /// List the skills, and where you have each [default]
    List,
    /// Add or upgrade skills in this project; one that is edited or not ours stays as it is
    Add {
        /// The skills [default: all that `install` does not add]
        names: Vec<String>,
        #[command(flatten)]
        target: SkillTargetArgs,
    },
    /// Remove skills from this project; one that is edited or not ours stays
    Remove {
        /// The skills
        #[arg(required_unless_present = "all")]
        names: Vec<String>,
        /// Every skill of ours
        #[arg(long, conflicts_with = "names")]
        all: bool,
        #[command(flatten)]
        target: SkillTargetArgs,
    },
}

#[derive(clap::Args)]
struct SkillTargetArgs {
    /// Your own skills, which every project has, instead of this project's
    #[arg(long)]
    user: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct SkillRow {
    name: &'static str,
    summary: &'static str,
    #[serde(rename = "main")]
    is_main: bool,
    #[serde(rename = "user_only")]
    is_user_only: bool,
    user: SkillState,
    project: SkillState,
}

#[derive(Serialize)]
struct SkillChange {
    name: &'static str,
    path: PathBuf,
    /// The skill's state before the command.
    #[serde(rename = "was")]
    previous_state: SkillState,
}

pub(crate) fn run_skills(args: SkillsArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project_root = InstallTarget::new(
        &context.config_directory,
        &context.cwd,
        SettingsScope::Project,
    )
    .directory;
    let user = SkillDirectory::from_config_directory(&context.config_directory);
    let project = SkillDirectory::from_project_root(&project_root);
    let (names, target, is_adding) = match args.command.unwrap_or(SkillsCommand::List) {
        SkillsCommand::List => return run_skills_list(&user, &project, args.json),
        SkillsCommand::Add { names, target } => (names, target, true),
        SkillsCommand::Remove { names, target, .. } => (names, target, false),
    };
    let directory = if target.user { user } else { project };
    let selected: Vec<&Skill> = match (names.is_empty(), is_adding) {
        (true, true) => skills::iter_project_skills().collect(),
        (true, false) => skills::ALL_SKILLS.iter().collect(),
        (false, _) => names
            .iter()
            .map(|name| skills::find_skill(name))
            .collect::<Result<_>>()?,
    };
    let apply_change = |skill: &Skill| {
        let previous_state = match (target.dry_run, is_adding) {
            (true, _) => directory.read_state(skill)?,
            (false, true) => directory.add_skill(skill)?,
            (false, false) => directory.remove_skill(skill)?,
        };
        let name = skill.name;
        let path = directory.get_skill_path(skill);
        Ok(SkillChange {
            name,
            path,
            previous_state,
        })
    };
    let changes: Vec<_> = preserve_trust(context.require_project().ok().as_ref(), || {
        selected
            .into_iter()
            .map(apply_change)
            .collect::<Result<Vec<_>>>()
    })?;
    output::print_result(args.json, &changes, |changes| {
        let should_print = |change: &&SkillChange| {
            is_adding || !names.is_empty() || change.previous_state != SkillState::Absent
        };
        for change in changes.iter().filter(should_print) {
            print_skill_change(change, is_adding, target.dry_run);
        }
    })?;
    let is_any_skipped = changes
        .iter()
        .any(|change| change.previous_state.get_skip_reason().is_some());
    Ok(CliOutcome::from_findings(
        is_any_skipped && !names.is_empty(),
    ))
}

fn print_skill_change(
    SkillChange {
        path,
        previous_state,
        ..
    }: &SkillChange,
    is_adding: bool,
    dry_run: bool,
) {
    let path = path.display();
    if let Some(reason) = previous_state.get_skip_reason() {
        return println!("Kept {path}: {reason}");
    }
    let (done, planned) = match (previous_state, is_adding) {
        (SkillState::Absent, true) => ("Added", "Would add"),
        (SkillState::Outdated, true) => ("Upgraded", "Would upgrade"),
        (_, true) => ("Already up to date:", "Already up to date:"),
        (SkillState::Absent, false) => ("Not there:", "Not there:"),
        (_, false) => ("Removed", "Would remove"),
    };
    println!("{} {path}", if dry_run { planned } else { done });
}

fn run_skills_list(
    user: &SkillDirectory,
    project: &SkillDirectory,
    json: bool,
) -> Result<CliOutcome> {
    let build_row = |skill: &Skill| {
        Ok(SkillRow {
            name: skill.name,
            summary: skill.get_summary(),
            is_main: skill.is_main,
            is_user_only: skill.is_user_only(),
            user: user.read_state(skill)?,
            project: project.read_state(skill)?,
        })
    };
    let rows: Vec<_> = skills::ALL_SKILLS
        .iter()
        .map(build_row)
        .collect::<Result<_>>()?;
    output::print_result(json, &rows, |rows| {
        let format_cell = |state| match state {
            SkillState::Absent => "-".to_owned(),
            state => state.to_string(),
        };
        let format_row = |skill: &SkillRow| {
            let name = format!(
                "{}{}",
                skill.name,
                if skill.is_user_only { "*" } else { "" }
            );
            [
                name,
                format_cell(skill.user),
                format_cell(skill.project),
                skill.summary.to_owned(),
            ]
        };
        output::print_table(
            ["SKILL", "USER", "PROJECT", "FOR"],
            rows.iter().map(format_row),
        );
        println!(
            "\n* Only you can start it. `vibe-hooks skills add NAME` adds one to this project."
        );
    })?;
    Ok(CliOutcome::Success)
}
