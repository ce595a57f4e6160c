//! `vibe-hooks board autostart`

use anstream::println;
use anyhow::Result;
use serde::Serialize;

use crate::claude::settings::SettingsScope;
use crate::cli::commands::install::ReportingArgs;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::setup::autostart;
use crate::setup::install::{InstallTarget, LoginService};

#[derive(clap::Args)]
pub(super) struct BoardAutostartArgs {
    /// Leave it out to see which it is
    #[arg(value_enum, ignore_case = true)]
    switch: Option<AutostartSwitch>,
    #[command(flatten)]
    reporting: ReportingArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AutostartSwitch {
    On,
    Off,
}

#[derive(Serialize)]
struct AutostartStatus {
    #[serde(rename = "enabled")]
    is_enabled: bool,
    login: Option<LoginService>,
}

pub(super) fn run_board_autostart(
    BoardAutostartArgs { switch, reporting }: BoardAutostartArgs,
    port: Option<u16>,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let target = InstallTarget::new(&context.config_directory, &context.cwd, SettingsScope::User);
    match switch {
        Some(AutostartSwitch::On) => {
            let report =
                autostart::enable_login_service(&target, port, reporting.get_write_mode())?;
            reporting.print_report(&report, "`vibe-hooks board open` opens it.")
        }
        Some(AutostartSwitch::Off) => {
            let report = autostart::disable_login_service(&target, reporting.get_write_mode())?;
            reporting.print_report(&report, "The board does not start at login.")
        }
        None => {
            let login = autostart::load_login_service(&context.config_directory)?;
            let status = AutostartStatus {
                is_enabled: login.is_some(),
                login,
            };
            output::print_result(reporting.json, &status, |status| match &status.login {
                Some(service) => println!(
                    "On, through {}: {}",
                    service.manager,
                    service.file.display()
                ),
                None => println!("Off. `vibe-hooks board autostart on` starts the board at login."),
            })?;
            Ok(CliOutcome::Success)
        }
    }
}
