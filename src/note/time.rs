//! Dates as people and other tools write them, and the present written in the same form.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use serde::Serialize;

const DATES: [&str; 19] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%-m月%-d日",
    "%B %-d, %Y",
    "%b %-d, %Y",
    "%B %-d %Y",
    "%b %-d %Y",
    "%-d %B %Y",
    "%-d %b %Y",
    "%-d-%b-%Y",
    "%A, %B %-d, %Y",
    "%A, %B %-d %Y",
    "%a, %d %b %Y",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
];
const SEPARATORS: [&str; 5] = ["T", "t", ", ", " at ", " "];
const TIMES: [&str; 4] = ["%-I:%M:%S %p", "%-I:%M %p", "%H:%M:%S%.f", "%H:%M"];
const UTC_NAMES: [&str; 5] = ["Z", "z", " Z", " UTC", " GMT"];
const OFFSETS: [&str; 4] = ["%:z", "%z", " %:z", " %z"];

/// An instant, with the offset that keeps it on the day that was typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    pub at: Timestamp,
    offset: Offset,
}

/// How a time was written.
enum Form {
    Milliseconds,
    /// A `strftime` pattern, and the offset that it was in if it gave one.
    Pattern(String, Option<Offset>),
}

impl Moment {
    /// In UTC and in whole seconds.
    pub fn utc(at: Timestamp) -> Moment {
        Moment { at: Timestamp::from_second(at.as_second()).unwrap_or(at), offset: Offset::UTC }
    }

    /// A time without an offset is in `zone`. The error completes a sentence that starts with the value.
    pub fn parse(text: &str, zone: &TimeZone) -> Result<Moment, &'static str> {
        match text.ends_with('Z').then(|| text.parse()) {
            Some(Ok(at)) => Ok(Moment { at, offset: Offset::UTC }),
            _ => read(text, zone).map(|(moment, _)| moment),
        }
    }

    /// `now` in the form of `old`, unless that cannot be told.
    pub(super) fn in_form_of(old: &str, now: Timestamp, zone: &TimeZone) -> Option<String> {
        match read(old, zone).ok()?.1 {
            Form::Milliseconds => Some(now.as_millisecond().to_string()),
            Form::Pattern(pattern, offset) => {
                strtime::format(pattern, &now.to_zoned_datetime(offset.map_or_else(|| zone.clone(), TimeZone::fixed)))
                    .ok()
            }
        }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.offset == Offset::UTC { self.at.fmt(f) } else { self.at.display_with_offset(self.offset).fmt(f) }
    }
}

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

const NOT_A_DATE: &str = "is not a date";

fn read(text: &str, zone: &TimeZone) -> Result<(Moment, Form), &'static str> {
    let text = text.trim().trim_start_matches("[[").trim_end_matches("]]");
    if text.len() > 64 {
        return Err(NOT_A_DATE);
    }
    let (date, time, pattern, offset) = if text.bytes().all(|byte| byte.is_ascii_digit()) {
        let epoch = |at: Result<Timestamp, _>, form| {
            at.map(|at| (Moment { at, offset: Offset::UTC }, form)).map_err(|_: jiff::Error| NOT_A_DATE)
        };
        let number = text.parse().map_err(|_| NOT_A_DATE)?;
        let pattern = match text.len() {
            9 | 10 => return epoch(Timestamp::from_second(number), Form::Pattern("%s".into(), None)),
            8 => "%Y%m%d",
            12 if text.starts_with("20") => "%Y%m%d%H%M",
            12 | 13 => return epoch(Timestamp::from_millisecond(number), Form::Milliseconds),
            14 => "%Y%m%d%H%M%S",
            _ => return Err(NOT_A_DATE),
        };
        let parsed = strtime::parse(pattern, text).map_err(|_| NOT_A_DATE)?;
        (parsed.to_date().map_err(|_| NOT_A_DATE)?, parsed.to_time().unwrap_or_default(), pattern.to_owned(), None)
    } else {
        let text = without_ordinal(text);
        let (date, date_pattern, rest) = read_date(&text)?;
        let (time, time_pattern, offset) = read_time(rest).ok_or(NOT_A_DATE)?;
        (date, time, format!("{date_pattern}{time_pattern}"), offset)
    };
    let zoned = date
        .to_datetime(time)
        .to_zoned_datetime(offset.map_or_else(|| zone.clone(), TimeZone::fixed))
        .map_err(|_| NOT_A_DATE)?;
    Ok((Moment { at: zoned.timestamp(), offset: zoned.offset() }, Form::Pattern(pattern, offset)))
}

/// `April 1st` becomes `April 1`.
fn without_ordinal(text: &str) -> String {
    let mut found = ["st", "nd", "rd", "th"].into_iter().flat_map(|suffix| text.match_indices(suffix));
    match found.find(|(at, _)| text[..*at].ends_with(|c: char| c.is_ascii_digit())) {
        Some((at, _)) => format!("{}{}", &text[..at], &text[at + 2..]),
        None => text.into(),
    }
}

fn read_date(text: &str) -> Result<(Date, &'static str, &str), &'static str> {
    let mut readings = DATES.into_iter().filter_map(|pattern| {
        let (parsed, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        Some((parsed.to_date().ok().filter(|date| date.year() >= 1000)?, pattern, text.get(length..)?))
    });
    let first = readings.next().ok_or(NOT_A_DATE)?;
    if first.1.starts_with("%d") && readings.any(|other| other.0 != first.0) {
        return Err("is ambiguous: day and month could be either way round");
    }
    Ok(first)
}

fn read_time(text: &str) -> Option<(Time, String, Option<Offset>)> {
    if text.is_empty() {
        return Some((Time::midnight(), String::new(), None));
    }
    let (separator, text) =
        SEPARATORS.into_iter().find_map(|separator| Some((separator, text.strip_prefix(separator)?)))?;
    let has_meridiem = text.ends_with(['M', 'm']);
    let (pattern, (parsed, length)) = TIMES
        .into_iter()
        .filter(|pattern| pattern.ends_with("%p") == has_meridiem)
        .find_map(|pattern| Some((pattern, BrokenDownTime::parse_prefix(pattern, text).ok()?)))?;
    let (typed, rest) = text.split_at_checked(length)?;
    let fraction = typed.split_once('.').map(|(_, digits)| format!("%.{}f", digits.len())).unwrap_or_default();
    let (zone, offset) = if rest.is_empty() {
        ("", None)
    } else if UTC_NAMES.contains(&rest) {
        (rest, Some(Offset::UTC))
    } else {
        let mut patterns = OFFSETS.into_iter().filter(|pattern| pattern.starts_with(' ') == rest.starts_with(' '));
        patterns.find_map(|pattern| Some((pattern, strtime::parse(pattern, rest).ok()?.offset())))?
    };
    Some((parsed.to_time().ok()?, format!("{separator}{}{zone}", pattern.replace("%.f", &fraction)), offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_and_written_again() {
        let zone = TimeZone::fixed(Offset::constant(9));
        let now: Timestamp = "2027-01-23T16:40:05.678Z".parse().unwrap();
        for (typed, read, restamped) in [
            ("2025-04-01T09:30:00Z", "2025-04-01T09:30:00Z", "2027-01-23T16:40:05Z"),
            ("2025-04-01T09:30:00.120Z", "2025-04-01T09:30:00.12Z", "2027-01-23T16:40:05.678Z"),
            ("2025-04-01T09:30:00-05:00", "2025-04-01T09:30:00-05:00", "2027-01-23T11:40:05-05:00"),
            ("2025-04-01 09:30:00 +0100", "2025-04-01T09:30:00+01:00", "2027-01-23 17:40:05 +0100"),
            ("2025-04-01", "2025-04-01T00:00:00+09:00", "2027-01-24"),
            ("2025-04-01 09:30", "2025-04-01T09:30:00+09:00", "2027-01-24 01:40"),
            ("2025/04/01", "2025-04-01T00:00:00+09:00", "2027/01/24"),
            ("1743499800000", "2025-04-01T09:30:00Z", "1800722405678"),
            ("1743499800", "2025-04-01T09:30:00Z", "1800722405"),
            ("202504010930", "2025-04-01T09:30:00+09:00", "202701240140"),
            ("April 1, 2025", "2025-04-01T00:00:00+09:00", "January 24, 2027"),
            ("Aug 1st 2025, 9:30 PM", "2025-08-01T21:30:00+09:00", "Jan 24 2027, 1:40 AM"),
            ("13/04/2025", "2025-04-13T00:00:00+09:00", "24/01/2027"),
            ("03.04.2025", "2025-04-03T00:00:00+09:00", "24.01.2027"),
        ] {
            assert_eq!(Moment::parse(typed, &zone).map(|moment| moment.to_string()).as_deref(), Ok(read), "{typed}");
            assert_eq!(Moment::in_form_of(typed, now, &zone).as_deref(), Some(restamped), "{typed}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for (typed, cause) in [
            ("03/04/2025", "ambiguous"),
            ("03-04-2025", "ambiguous"),
            ("03/04/25", "not a date"),
            ("2025-02-30", "not a date"),
            ("soon", "not a date"),
        ] {
            assert!(Moment::parse(typed, &TimeZone::UTC).unwrap_err().contains(cause), "{typed}");
        }
    }
}
