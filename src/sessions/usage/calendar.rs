//! Time zones, date ranges and the ledger's timestamps.

use std::str::FromStr;
use std::time::SystemTime;

use anyhow::{Context, Error, Result};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::project::config::usage::UsageConfig;
use crate::util::time::{self, DateTime, Days, FixedOffset, Months, NaiveDate, Utc};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReportTimeZone(TimeZone);

/// One end of a range of days.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateBound {
    Day(NaiveDate),
    /// Represented by its first day.
    Month(NaiveDate),
    DaysAgo(u32),
}

impl ReportTimeZone {
    pub(crate) fn from_system() -> Self {
        Self(TimeZone::system())
    }

    /// Returns the time zone that `config` names, else the system's.
    pub(crate) fn from_config(config: &UsageConfig) -> Result<Self> {
        let zone = config.timezone.as_deref().unwrap_or("local").parse();
        zone.context("bad `usage.timezone` in the config")
    }

    /// Returns the local date of `millis`, a time in milliseconds since the epoch.
    pub(crate) fn get_date(&self, millis: i64) -> NaiveDate {
        let time = Timestamp::from_millisecond(millis).unwrap_or_default();
        let local = time.as_millisecond() + i64::from(self.0.to_offset(time).seconds()) * 1000;
        DateTime::from_timestamp_millis(local)
            .unwrap_or_default()
            .date_naive()
    }
}

impl FromStr for ReportTimeZone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().replace(' ', "_").to_ascii_lowercase();
        if name == "local" {
            return Ok(Self::from_system());
        }
        let fixed = || {
            let offset: FixedOffset = name.trim_start_matches("utc").parse().ok()?;
            Offset::from_seconds(offset.local_minus_utc())
                .ok()
                .map(TimeZone::fixed)
        };
        let zone = TimeZone::get(&name).ok().or_else(fixed);
        zone.map(Self)
            .context("name a time zone such as Europe/Berlin, UTC or +09:00")
    }
}

impl DateBound {
    pub fn get_first_day(self, today: NaiveDate) -> NaiveDate {
        match self {
            Self::Day(day) | Self::Month(day) => day,
            Self::DaysAgo(days) => {
                let day = today.checked_sub_days(Days::new(days.into()));
                day.unwrap_or(NaiveDate::MIN)
            }
        }
    }

    pub fn get_last_day(self, today: NaiveDate) -> NaiveDate {
        match self {
            Self::Month(first) => first + Months::new(1) - Days::new(1),
            _ => self.get_first_day(today),
        }
    }
}

impl FromStr for DateBound {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_ascii_lowercase();
        let period = match (word.as_str(), word.strip_suffix('d')) {
            ("today", _) => Some(Self::DaysAgo(0)),
            ("yesterday", _) => Some(Self::DaysAgo(1)),
            (_, Some(days)) => days.parse().ok().map(Self::DaysAgo),
            // Only year-first dates are unambiguous: 03-02-26 can be three different days.
            _ => time::parse_year_first_date(&word)
                .map(Self::Day)
                .or_else(|| time::parse_year_month(&word).map(Self::Month)),
        };
        period.context("write a date with the year first (2026-03-02, 2026-03), or 7d or today")
    }
}

pub(super) fn to_unix_millis(time: SystemTime) -> i64 {
    DateTime::<Utc>::from(time).timestamp_millis()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_only_unambiguous_dates() {
        let today = "2026-03-10".parse().unwrap();
        for (text, range) in [
            ("2026-03-02", Some("2026-03-02 2026-03-02")),
            (" 2026/3/2 ", Some("2026-03-02 2026-03-02")),
            ("20260302", Some("2026-03-02 2026-03-02")),
            ("2026-02", Some("2026-02-01 2026-02-28")),
            ("7D", Some("2026-03-03 2026-03-03")),
            ("Yesterday", Some("2026-03-09 2026-03-09")),
            ("03/02/26", None),
            ("03/02/2026", None),
            ("2026-02-30", None),
        ] {
            let days = |bound: DateBound| {
                format!(
                    "{} {}",
                    bound.get_first_day(today),
                    bound.get_last_day(today)
                )
            };
            assert_eq!(text.parse().ok().map(days).as_deref(), range, "{text}");
        }
    }
}
