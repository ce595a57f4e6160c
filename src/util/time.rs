//! Dates and times.
//!
//! chrono is no longer maintained, so only this module names it, and the others import its types from
//! here.

use anyhow::{Context, Result, ensure};
pub(crate) use chrono::{
    DateTime, Datelike, Days, FixedOffset, Local, Months, NaiveDate, NaiveDateTime, NaiveTime,
    SubsecRound, Weekday,
};
pub use chrono::{TimeDelta, Utc};

pub(crate) fn to_local_date(time: DateTime<Utc>) -> NaiveDate {
    time.with_timezone(&Local).date_naive()
}

/// Formats `time` in the local time zone, as in `2026-03-01 14:05`.
pub(crate) fn format_local_minute(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%F %R").to_string()
}

/// Parses exactly a date that starts with a four-digit year: `2026-03-02`, `2026/3/2`, `2026.3.2`
/// or `20260302`.
pub(crate) fn parse_year_first_date(text: &str) -> Option<NaiveDate> {
    let text = text.replace(['/', '.'], "-");
    let format = match text.bytes().take_while(u8::is_ascii_digit).count() {
        4 => "%Y-%m-%d",
        _ if text.len() == 8 => "%Y%m%d",
        _ => return None,
    };
    NaiveDate::parse_from_str(&text, format).ok()
}

/// Parses a month such as `2026-03`, and returns its first day.
pub(crate) fn parse_year_month(text: &str) -> Option<NaiveDate> {
    parse_year_first_date(&format!("{text}-1"))
}

/// Parses a date. An ambiguous date, such as `01/02/2027`, is an error.
pub fn parse_date(text: &str) -> Result<NaiveDate> {
    Ok(parse_date_time(text)?.0.date())
}

/// Parses a timestamp. The default time zone is local, and the default time is midnight.
pub fn parse_timestamp(text: &str) -> Result<DateTime<Utc>> {
    let (naive, zoned) = parse_date_time(text)?;
    let local = || Some(naive.and_local_timezone(Local).earliest()?.to_utc());
    Ok(zoned.or_else(local).unwrap_or(naive.and_utc()))
}

/// Returns the date and time as written in `text`, and the UTC timestamp if `text` has a time zone.
fn parse_date_time(text: &str) -> Result<(NaiveDateTime, Option<DateTime<Utc>>)> {
    const DATE_FORMATS: [&str; 12] = [
        "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y",
        "%d-%m-%Y", "%m-%d-%Y", "%d %B %Y", "%d-%B-%Y", "%B %d %Y",
    ];
    let text = text.trim();
    if let Ok(exact) = DateTime::parse_from_rfc3339(text).or(DateTime::parse_from_rfc2822(text)) {
        return Ok((exact.naive_local(), Some(exact.to_utc())));
    }
    let normalized = text.replace(", ", " ").replace("UTC", "Z");
    let mut candidates = DATE_FORMATS.iter().filter_map(|format| {
        let (day, rest) = NaiveDate::parse_and_remainder(&normalized, format).ok()?;
        // `%Y` also takes one or two digits, which would turn `03/04/27` into the year 3.
        if !(1000..10_000).contains(&day.year()) {
            return None;
        }
        parse_time_of_day(day, rest.trim_start_matches([' ', 'T', 't']))
    });
    let first = candidates.next();
    let first = first.with_context(|| format!("`{text}` is not a date; write it as YYYY-MM-DD"))?;
    ensure!(
        candidates.all(|other| other == first),
        "`{text}` could be day first or month first; write it as YYYY-MM-DD"
    );
    Ok(first)
}

fn parse_time_of_day(day: NaiveDate, text: &str) -> Option<(NaiveDateTime, Option<DateTime<Utc>>)> {
    if text.is_empty() {
        return Some((day.into(), None));
    }
    let time_formats = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let parse = |format| NaiveTime::parse_and_remainder(text, format).ok();
    let (time, zone) = time_formats.into_iter().find_map(parse)?;
    let naive = day.and_time(time);
    if zone.is_empty() {
        return Some((naive, None));
    }
    let zoned = DateTime::parse_from_str(&format!("{naive} {}", zone.trim()), "%F %T%.f %#z");
    Some((naive, Some(zoned.ok()?.to_utc())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_all_date_formats() {
        for text in [
            "2027-03-15",
            "2027/3/15",
            "20270315",
            "15.03.2027",
            "15/03/2027",
            "3/15/2027",
            "15 Mar 2027",
            "15-Mar-2027",
            "March 15, 2027",
            "2027-03-15 23:30",
            "2027-03-15T23:30:00-08:00",
        ] {
            assert_eq!(
                parse_date(text).unwrap().to_string(),
                "2027-03-15",
                "{text}"
            );
        }
    }

    #[test]
    fn applies_time_zone_of_timestamp() {
        for text in [
            "2027-03-15T01:30:00Z",
            "2027-03-15 10:30:00+09:00",
            "2027-03-15 10:30 +0900",
            "3/15/2027 1:30 AM UTC",
        ] {
            let parsed = parse_timestamp(text).unwrap().to_rfc3339();
            assert_eq!(parsed, "2027-03-15T01:30:00+00:00", "{text}");
        }
    }

    #[test]
    fn rejects_ambiguous_or_invalid_date() {
        for (text, cause) in [
            ("01/02/2027", "day first or month first"),
            ("03/04/27", "not a date"),
            ("2027-02-30", "not a date"),
            ("soon", "not a date"),
        ] {
            assert!(
                parse_date(text).unwrap_err().to_string().contains(cause),
                "{text}"
            );
        }
    }
}
