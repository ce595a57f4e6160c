//! The client's version, and the oldest one that supports every registered event and key.

use std::fmt;
use std::process::Command;
use std::time::Duration;

use semver::Version;

use super::client;
use crate::util::process;

const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClientVersion(Version);

impl ClientVersion {
    /// The release that added the Interrupt event.
    pub(crate) const MINIMUM: Self = Self(Version::new(2, 1, 335));

    /// Returns the version of the client that started this process, which it passes in a variable
    /// such as `AI_AGENT=claude-code_2-1-361_harness`.
    pub(crate) fn from_env() -> Option<Self> {
        let agent = std::env::var("AI_AGENT").ok()?;
        Self::parse(agent.strip_prefix("claude-code")?)
    }

    /// Runs `claude --version`. Returns `None` if there is no such program or it prints no version.
    pub(crate) fn query_installed() -> Option<Self> {
        let mut command = Command::new(client::find_executable().ok()?);
        command.arg("--version");
        let result = process::run_with_timeout(command, QUERY_TIMEOUT).ok()?;
        let mut lines = result.output.lines();
        Self::parse(lines.find(|line| line.contains("Claude Code"))?)
    }

    /// Parses the first three numbers in `text`, which the client separates with `.` or `-`.
    fn parse(text: &str) -> Option<Self> {
        let fields = text.split(|character: char| !character.is_ascii_digit());
        let mut numbers = fields.filter_map(|field| field.parse().ok());
        let version = Version::new(numbers.next()?, numbers.next()?, numbers.next()?);
        Some(Self(version))
    }
}

impl fmt::Display for ClientVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
