//! Dates and times in their usual spellings. One with no offset is UTC.

use std::sync::LazyLock;

use jiff::{
    civil::{self, Date},
    tz::Offset,
};
use regex::Regex;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Dialect, Raw, quoted};
use crate::{Error, Result, error::ErrorKind, model::Time};

/// Whether 03/04/2026 is in April or in March.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

static SPELLING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u)^ (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
        (?<a>\d{1,4}|[a-z]{3,9}) (?:st|nd|rd|th)? (?<between>[-/.\s]+)
        (?<b>\d{1,2}|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s]+ (?<c>\d{1,4})
        (?: (?:T|,?\s+(?:at\s+)?) (?<hour>\d{1,2}):(?<minute>\d\d) (?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?
            \s*(?<half>[ap]m)? \s*(?:Z|UTC|GMT)? \s*(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)? )? $";
    Regex::new(pattern).expect("the pattern is valid")
});

impl DateOrder {
    /// The order under which alone `text` is a date.
    pub(super) fn shown_by(text: &str) -> Option<Self> {
        text.starts_with(|first: char| first.is_ascii_digit()).then_some(())?;
        match (Self::Dmy.parse(text), Self::Mdy.parse(text)) {
            (Some(_), None) => Some(Self::Dmy),
            (None, Some(_)) => Some(Self::Mdy),
            _ => None,
        }
    }

    fn parse(self, text: &str) -> Option<Time> {
        let parts = SPELLING.captures(text)?;
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let small = |name| part(name).parse::<i8>().unwrap_or(0);
        let named = |text: &str| {
            let text = text.to_ascii_lowercase();
            MONTHS.iter().position(|month| month.starts_with(&text)).map(|index| index as i8 + 1)
        };
        let (a, b, c) = (part("a"), part("b"), part("c"));
        let (year, month, day) = match (named(a), named(b)) {
            (Some(month), _) => (c, month, b),
            (_, month) if a.len() == 4 => (a, month.or(b.parse().ok())?, c),
            (_, Some(month)) => (c, month, a),
            // Nobody writes the month first with dots.
            _ if self == Self::Dmy || part("between").starts_with('.') => (c, b.parse().ok()?, a),
            _ => (c, a.parse().ok()?, b),
        };
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (4, year) => year,
            (2, year) => year + if year < 70 { 2000 } else { 1900 },
            _ => return None,
        };
        let hour = match (part("half").to_ascii_lowercase().as_str(), small("hour")) {
            ("", hour) => hour,
            (half, hour @ 1..=12) => hour % 12 + if half == "pm" { 12 } else { 0 },
            _ => return None,
        };
        let nanos = format!("{:0<9}", part("fraction")).parse().ok()?;
        let clock = civil::Time::new(hour, small("minute"), small("second"), nanos).ok()?;
        let east = i32::from(small("hours")) * 3600 + i32::from(small("minutes")) * 60;
        let offset = Offset::from_seconds(if part("sign") == "-" { -east } else { east }).ok()?;
        let date = Date::new(year, month, day.parse().ok()?).ok()?;
        offset.to_timestamp(date.to_datetime(clock)).ok().map(Time::from)
    }
}

/// A spreadsheet's count of days, or Unix time in any unit. Their ranges from 1973 to 2100 do not overlap.
fn from_count(count: f64) -> Option<Time> {
    const SPREADSHEET_DAYS_TO_1970: f64 = 25_569.0;
    let days = (count - SPREADSHEET_DAYS_TO_1970) * 86_400.0;
    let spreadsheet = (days * 1e3).round() * 1e3;
    let micros = [spreadsheet, count * 1e6, count * 1e3, count, count / 1e3];
    let plausible = micros.into_iter().find(|micros| (1e14..4.1e15).contains(micros))?;
    Some(Time::from_micros(plausible.round() as i64))
}

impl Raw<'_> {
    pub fn time(self, dialect: Dialect) -> Result<Option<Time>> {
        let text = self.short_text().unwrap_or_default();
        let is_count = text.len() != "20260304".len() && text.bytes().all(|byte| byte.is_ascii_digit());
        if !is_count && let Ok(time) = text.parse() {
            return Ok(Some(time));
        }
        if self.says_nothing() {
            return Ok(None);
        }
        let text = text.replace(['\u{202f}', '\u{a0}'], " ");
        let time = match dialect.dates {
            Some(order) => order.parse(&text),
            None => match (DateOrder::Dmy.parse(&text), DateOrder::Mdy.parse(&text)) {
                (Some(one), Some(other)) if one != other => {
                    let message = format!(
                        "the date {} is ambiguous: the day or the month could come first",
                        quoted(self)
                    );
                    return Err(Error::of(ErrorKind::NeedsMapping, message)
                        .hint("Say which with --dates dmy or --dates mdy."));
                }
                (one, other) => one.or(other),
            },
        };
        let time = time.or_else(|| from_count(self.as_number(dialect).ok()??));
        time.map(Some).ok_or_else(|| {
            Error::new(format!("{} is not a date", quoted(self)))
                .hint("Write it as 2026-03-04 or 2026-03-04T09:30:00Z.")
        })
    }
}
