//! The definition format and the commands of each service manager.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use html_escape::encode_text as escape_xml;
use serde::{Deserialize, Serialize};

use crate::claude::ConfigDirectory;

const SERVICE_NAME: &str = "vibe-hooks-board";
const SYSTEMD_UNIT: &str = "vibe-hooks-board.service";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ServiceManager {
    #[strum(to_string = "systemd")]
    Systemd,
    #[strum(to_string = "launchd")]
    Launchd,
    #[strum(to_string = "Task Scheduler")]
    TaskScheduler,
}

pub(crate) struct ServiceSpec {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
}

impl ServiceManager {
    /// Returns the first manager whose program is on PATH. macOS may have a `systemctl`, but Linux
    /// has no `launchctl`.
    pub(super) fn detect_installed() -> Result<Self> {
        let mut managers = [Self::Launchd, Self::Systemd, Self::TaskScheduler].into_iter();
        managers
            .find(|manager| which::which(manager.get_program_name()).is_ok())
            .context(
                "none of systemctl, launchctl and schtasks is on PATH; \
             have your desktop run `vibe-hooks board --no-open` at login instead",
            )
    }

    pub(super) fn get_definition_path(self, config_directory: &ConfigDirectory) -> Result<PathBuf> {
        let home_directory = env::home_dir().context("cannot find the home directory; set HOME")?;
        Ok(match self {
            Self::Systemd => {
                let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
                let config = config.filter(|path| path.is_absolute());
                config
                    .unwrap_or(home_directory.join(".config"))
                    .join("systemd/user")
                    .join(SYSTEMD_UNIT)
            }
            Self::Launchd => {
                home_directory.join(format!("Library/LaunchAgents/{SERVICE_NAME}.plist"))
            }
            Self::TaskScheduler => config_directory
                .get_data_directory()
                .join(format!("{SERVICE_NAME}.xml")),
        })
    }

    pub(super) fn format_definition(self, service: &ServiceSpec) -> Vec<u8> {
        match self {
            Self::Systemd => format_systemd_unit(service).into_bytes(),
            Self::Launchd => format_property_list(service).into_bytes(),
            // schtasks reads only UTF-16.
            Self::TaskScheduler => format_scheduled_task(service)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        }
    }

    /// Returns the commands that register the service and start it.
    pub(super) fn build_start_commands(self, file: &Path) -> Vec<Vec<String>> {
        let file = &file.to_string_lossy();
        match self {
            Self::Systemd => self.build_commands(&[
                &["--user", "daemon-reload"],
                &["--user", "enable", "--now", SYSTEMD_UNIT],
            ]),
            Self::Launchd => self.build_commands(&[&["bootstrap", &get_launchd_domain(), file]]),
            Self::TaskScheduler => self.build_commands(&[
                &["/Create", "/F", "/TN", SERVICE_NAME, "/XML", file],
                &["/Run", "/TN", SERVICE_NAME],
            ]),
        }
    }

    /// Returns the commands that stop the service and unregister it.
    pub(super) fn build_stop_commands(self) -> Vec<Vec<String>> {
        match self {
            Self::Systemd => self.build_commands(&[&["--user", "disable", "--now", SYSTEMD_UNIT]]),
            Self::Launchd => self.build_commands(&[&[
                "bootout",
                &format!("{}/{SERVICE_NAME}", get_launchd_domain()),
            ]]),
            Self::TaskScheduler => self.build_commands(&[
                &["/End", "/TN", SERVICE_NAME],
                &["/Delete", "/F", "/TN", SERVICE_NAME],
            ]),
        }
    }

    fn build_commands(self, argument_lists: &[&[&str]]) -> Vec<Vec<String>> {
        let command = |arguments: &&[&str]| {
            [self.get_program_name()]
                .iter()
                .chain(*arguments)
                .map(|argument| argument.to_string())
                .collect()
        };
        argument_lists.iter().map(command).collect()
    }

    fn get_program_name(self) -> &'static str {
        match self {
            Self::Systemd => "systemctl",
            Self::Launchd => "launchctl",
            Self::TaskScheduler => "schtasks",
        }
    }
}

/// Returns the launchd domain of this user's login session.
fn get_launchd_domain() -> String {
    #[cfg(unix)]
    return format!("gui/{}", rustix::process::getuid().as_raw());
    #[cfg(not(unix))]
    return "gui".to_owned();
}

/// Formats the systemd unit. The board prints its token, so its stdout must not reach the journal.
fn format_systemd_unit(
    ServiceSpec {
        program,
        arguments,
        environment,
    }: &ServiceSpec,
) -> String {
    let quote_word = |word: &str| {
        let word = word
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('%', "%%");
        format!("\"{}\"", word.replace('\n', r"\n").replace('\r', r"\r"))
    };
    let format_variable = |(name, value): &(&str, String)| {
        format!("Environment={}\n", quote_word(&format!("{name}={value}")))
    };
    let program = quote_word(program);
    let arguments = arguments.join(" ");
    let environment: String = environment.iter().map(format_variable).collect();
    format!(
        "[Unit]
Description=The vibe-hooks board

[Service]
ExecStart={program} {arguments}
{environment}StandardOutput=null
StandardError=journal
Restart=on-failure
RestartSec=30

[Install]
WantedBy=default.target
"
    )
}

fn format_property_list(
    ServiceSpec {
        program,
        arguments,
        environment,
    }: &ServiceSpec,
) -> String {
    let format_string = |text: &String| format!("<string>{}</string>", escape_xml(text));
    let words: String = [program]
        .into_iter()
        .chain(arguments)
        .map(format_string)
        .collect();
    let format_variable =
        |(name, value): &(&str, String)| format!("<key>{name}</key>{}", format_string(value));
    let environment: String = environment.iter().map(format_variable).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{SERVICE_NAME}</string>
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
</dict>
</plist>
"#
    )
}

/// Formats the Task Scheduler definition. A task inherits the user's variables, and naming the user
/// avoids the need for administrator rights.
fn format_scheduled_task(
    ServiceSpec {
        program, arguments, ..
    }: &ServiceSpec,
) -> String {
    let user = ["USERDOMAIN", "USERNAME"].into_iter().flat_map(env::var);
    let user = Vec::from_iter(user).join("\\");
    let user = escape_xml(&user);
    let program = escape_xml(program);
    let arguments = arguments.join(" ");
    let byte_order_mark = '\u{feff}';
    format!(
        r#"{byte_order_mark}<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>"{program}"</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"#
    )
}
