//! `vibe-hooks uninstall`

use anyhow::Result;

use super::install::InstallTargetArgs;
use crate::agents::runner::preserve_trust;
use crate::cli::{CliOutcome, CommandContext};
use crate::setup::install;

#[derive(clap::Args)]
pub(crate) struct UninstallArgs {
    #[command(flatten)]
    common: InstallTargetArgs,
}

pub(crate) fn run_uninstall(
    UninstallArgs { common }: UninstallArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let target = common.resolve_target(context);
    let report = preserve_trust(context.require_project().ok().as_ref(), || {
        install::uninstall_components(&target, common.reporting.get_write_mode())
    })?;
    let closing_message = match report.changes.len() {
        0 => format!(
            "Nothing is installed in {}",
            target.get_settings_path().display()
        ),
        _ => "Your config, tasks, transcripts and usage records stay.".to_owned(),
    };
    common.reporting.print_report(&report, &closing_message)
}
