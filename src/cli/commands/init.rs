//! `vibe-hooks init`

use std::env;
use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, ensure};

use crate::bootstrap::scaffold;
use crate::claude::settings::SettingsScope;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::git::Checkout;
use crate::setup::init::has_hooks;
use crate::setup::install::{InstallTarget, WriteMode};
use crate::util::paths;
use crate::util::time::Utc;

#[derive(clap::Args)]
pub(crate) struct InitArgs {
    /// The folder to make a project [default: the project or repository you are in, else here]
    #[arg(id = "folder", value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// Also add what `new` makes, where it is missing: CLAUDE.md, INTENT.md, data_lake/, skills
    #[arg(long)]
    full: bool,
    /// Show what would be created, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the files as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run_init(args: InitArgs, context: &CommandContext) -> Result<CliOutcome> {
    let mut target =
        InstallTarget::new(&context.config_directory, &context.cwd, SettingsScope::User);
    if let Some(directory) = args.directory {
        target.directory = context.cwd.join(directory);
    } else {
        let user_home = env::home_dir().map(|path| paths::resolve_path(&path));
        ensure!(
            user_home != Some(paths::resolve_path(&target.directory)),
            "{} is your home, and all below it would become one project; name the directory, \
             as in `vibe-hooks init my-project`",
            target.directory.display()
        );
        if let Some(inner) = Checkout::find_containing(&paths::resolve_path(&context.cwd)) {
            ensure!(
                target.directory.starts_with(&inner.root),
                "the repository {} lies inside the project {}; name the directory that you mean",
                inner.root.display(),
                target.directory.display()
            );
        }
    }
    let mode = WriteMode::from_dry_run(args.dry_run);
    let adopted = scaffold::adopt_directory(
        &context.config_directory,
        &target.directory,
        args.full,
        mode,
        Utc::now(),
    )?;
    if args.json {
        output::print_json(&adopted.files)?;
        return Ok(CliOutcome::Success);
    }
    for file in &adopted.files {
        let verb = match (file.is_created, args.dry_run) {
            (true, true) => "Would create",
            (true, false) => "Created",
            (false, _) => "Kept",
        };
        println!("{verb} {}", file.path.display());
    }
    if adopted.is_from_cleanvibe {
        println!(
            "This is a cleanvibe project, and its files stay as they are. \
             `vibe-hooks sessions import sessions` saves its transcripts, redacted, and \
             `vibe-hooks install` says how to retire its hooks."
        );
    }
    println!("List what is off limits in the phase file; `vibe-hooks scope show` checks the list.");
    if !has_hooks(&target) {
        output::print_warning("the hooks are not installed yet; run `vibe-hooks install`");
    }
    Ok(CliOutcome::Success)
}
