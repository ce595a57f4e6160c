//! An ISO week, which runs from Monday to Sunday.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::util::time::{self, Datelike, Days, NaiveDate, Weekday};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct IsoWeek(NaiveDate);

impl IsoWeek {
    pub(crate) fn from_date(day: NaiveDate) -> Self {
        Self(day.week(Weekday::Mon).first_day())
    }

    pub(crate) fn get_monday(self) -> NaiveDate {
        self.0
    }

    pub(crate) fn get_sunday(self) -> NaiveDate {
        self.0 + Days::new(6)
    }
}

/// Parses `2027-W01`, or the date of any day in the week.
impl FromStr for IsoWeek {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbered = || {
            let (year, week) = text.split_once(['W', 'w'])?;
            let year = year.trim_matches([' ', '-']).parse().ok();
            let year = year.filter(|year| (1000..9999).contains(year))?;
            NaiveDate::from_isoywd_opt(year, week.trim().parse().ok()?, Weekday::Mon)
        };
        let day = numbered().map_or_else(|| time::parse_date(text), Ok);
        let error_context =
            || format!("`{text}` is no week; write it as 2027-W01, or give a day in it");
        day.map(Self::from_date).with_context(error_context)
    }
}

impl fmt::Display for IsoWeek {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let week = self.0.iso_week();
        write!(f, "{}-W{:02}", week.year(), week.week())
    }
}

impl From<IsoWeek> for String {
    fn from(week: IsoWeek) -> Self {
        week.to_string()
    }
}

impl TryFrom<String> for IsoWeek {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assigns_week_to_year_of_its_thursday() {
        for text in [
            "2026-W53",
            "2026w53",
            " 2026 W53",
            "2027-01-03",
            "28 December 2026",
        ] {
            assert_eq!(text.parse::<IsoWeek>().unwrap().to_string(), "2026-W53");
        }
        for text in ["2027-W53", "2027-W0", "W1", "999999-W01", ""] {
            assert!(text.parse::<IsoWeek>().is_err(), "{text}");
        }
    }
}
