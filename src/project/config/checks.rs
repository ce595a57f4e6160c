//! `[checks]`: the commands that must pass before the agent may stop.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct ChecksConfig {
    /// Shell command lines, run in the project's root directory.
    pub commands: Vec<String>,
    /// The timeout of each check: seconds, or text such as `"2m"`.
    #[serde(deserialize_with = "read_timeout", serialize_with = "write_timeout")]
    pub timeout: Duration,
}

impl Default for ChecksConfig {
    fn default() -> Self {
        Self {
            commands: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

/// Parses `text` as seconds or as a duration such as `2m`. Returns `None` if it is invalid or zero.
pub(crate) fn parse_timeout(text: &str) -> Option<Duration> {
    let timeout = match text.trim().parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    timeout.filter(|duration| !duration.is_zero())
}

pub(super) fn read_timeout<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Duration, D::Error> {
    let timeout = match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(seconds) => seconds.try_into().ok().map(Duration::from_secs),
        toml::Value::Float(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        toml::Value::String(text) => parse_timeout(&text),
        _ => None,
    };
    let timeout = timeout.filter(|timeout| !timeout.is_zero());
    timeout.ok_or_else(|| Error::custom("expected a time above zero, such as 90 or \"2m\""))
}

pub(super) fn write_timeout<S: Serializer>(
    timeout: &Duration,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_duration(*timeout))
}

#[cfg(test)]
mod tests {
    use crate::project::config::{Config, ConfigLayer};

    #[test]
    fn parses_timeout_as_seconds_or_duration() {
        let parse_seconds = |value: &str| {
            let config =
                Config::parse(&[(ConfigLayer::Project, &format!("checks.timeout = {value}"))]);
            config.ok().map(|config| config.checks.timeout.as_secs())
        };
        for value in ["120", "120.0", "'120'", "'2m'", "' 2 Min '", "'1m 60s'"] {
            assert_eq!(parse_seconds(value), Some(120), "{value}");
        }
        for value in ["0", "-1", "'soon'", "true"] {
            assert_eq!(parse_seconds(value), None, "{value}");
        }
    }
}
