//! `vibe-hooks config`

use anstream::println;
use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::{change_detection, checks};
use crate::setup::config_editing::{self, ConfigFile, EffectiveConfig};

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    #[command(subcommand)]
    command: Option<ConfigCommand>,
    /// Use your own config, which counts in every project, instead of this project's
    #[arg(long, global = true)]
    user: bool,
    /// Print settings as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum ConfigCommand {
    /// List the settings in force and where each comes from (the default)
    #[command(alias = "list")]
    Show,
    /// Print one setting
    Get {
        /// A key such as hooks.stop_gate
        key: String,
    },
    /// Change one setting, keeping the file's comments
    Set {
        /// A key such as hooks.stop_gate
        key: String,
        /// The new value; several make a list
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
    },
    /// Remove one setting from the file
    Unset {
        /// A key such as hooks.stop_gate
        key: String,
    },
}

pub(crate) fn run_config(args: ConfigArgs, context: &CommandContext) -> Result<CliOutcome> {
    let project = if args.user {
        None
    } else {
        context.require_project().ok()
    };
    let load_effective =
        || config_editing::load_effective_config(&context.config_directory, project.as_ref());
    let select_file = || {
        if args.user {
            Ok(ConfigFile::from_user_config(&context.config_directory))
        } else {
            (context
                .require_project()
                .map(|project| ConfigFile::from_project(&project)))
            .context("without --user this changes a project's config")
        }
    };
    match &args.command {
        None | Some(ConfigCommand::Show) if args.json => output::print_json(&load_effective()?)?,
        None | Some(ConfigCommand::Show) => print_settings(&load_effective()?),
        Some(ConfigCommand::Get { key }) if args.json => {
            output::print_json(&load_effective()?.get_setting(key)?.value)?
        }
        Some(ConfigCommand::Get { key }) => print_value(&load_effective()?.get_setting(key)?.value),
        Some(ConfigCommand::Set { key, value }) => {
            let file = select_file()?;
            let list_untrusted = || {
                context
                    .require_project()
                    .and_then(|project| checks::list_untrusted_requests(&project))
                    .unwrap_or_default()
            };
            let untrusted_before = list_untrusted();
            file.set_value(key, value)?;
            change_detection::record_user_edits(&context.config_directory, &[&file.path])?;
            println!("Set {key} in {}", file.path.display());
            checks::format_trust_advice(&(&list_untrusted() - &untrusted_before))
                .into_iter()
                .for_each(output::print_warning);
        }
        Some(ConfigCommand::Unset { key }) => {
            let file = select_file()?;
            let was_set = file.unset_key(key)?;
            change_detection::record_user_edits(&context.config_directory, &[&file.path])?;
            if was_set {
                println!("Removed {key} from {}", file.path.display())
            } else {
                println!("{key} is not set in {}", file.path.display())
            }
        }
    }
    Ok(CliOutcome::Success)
}

fn print_settings(effective: &EffectiveConfig) {
    let rows = effective.settings.iter().map(|setting| {
        let value = match &setting.value {
            Value::Null => "not set".to_owned(),
            value => value.to_string(),
        };
        [setting.key.clone(), value, setting.sources.join(" and ")]
    });
    output::print_table(["SETTING", "VALUE", "FROM"], rows);
    println!("\nuser     {}", effective.user_file.display());
    if let Some(file) = &effective.project_file {
        println!("project  {}", file.display());
    }
    effective.ignored.iter().for_each(output::print_warning);
}

/// Prints a value for a script: text without quotes, a list with one item on each line.
fn print_value(value: &Value) {
    match value {
        Value::Null => {}
        Value::String(text) => println!("{}", text.replace(char::is_control, " ")),
        Value::Array(items) => items.iter().for_each(print_value),
        other => println!("{other}"),
    }
}
