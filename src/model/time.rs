//! A moment in UTC, to the microsecond, which is what the store keeps.

use std::{fmt, str::FromStr};

use jiff::{
    Span, Timestamp,
    civil::DateTime,
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// RFC 3339 text in JSON, and a `TIMESTAMP` in Parquet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const MICROS_PER_DAY: i64 = 86_400_000_000;
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The start of its day.
    #[must_use]
    pub const fn day(self) -> Self {
        Self(self.0.saturating_sub(self.0.rem_euclid(Self::MICROS_PER_DAY)))
    }

    /// The last moment of its day.
    #[must_use]
    pub const fn end_of_day(self) -> Self {
        Self(self.day().0.saturating_add(Self::MICROS_PER_DAY - 1))
    }

    #[must_use]
    pub const fn plus_days(self, days: i64) -> Self {
        Self(self.0.saturating_add(days.saturating_mul(Self::MICROS_PER_DAY)))
    }

    /// A date, a time, or an age such as `7d` or `12h`.
    pub fn at_or_ago(text: &str) -> Result<Self, &'static str> {
        if text.trim().strip_suffix(['m', 'M']).is_some_and(|count| count.trim().parse::<f64>().is_ok()) {
            return Err("`m` could be months or minutes, so write `mo` or `min`");
        }
        let ago = |_| {
            Ok(Timestamp::now()
                .to_zoned_datetime(TimeZone::UTC)
                .checked_sub(text.parse::<Span>()?.abs())?
                .timestamp()
                .into())
        };
        text.parse()
            .or_else(ago)
            .map_err(|_: jiff::Error| "give a date such as 2026-03-04, or an age such as 7d")
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_microsecond())
    }
}

/// ISO 8601: a date, or a date and time. With no offset it is UTC.
impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
        text.parse::<Timestamp>().or_else(in_utc).map(Self::from)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrMicros)
    }
}

/// JSON holds text and Arrow holds microseconds.
struct TextOrMicros;

impl de::Visitor<'_> for TextOrMicros {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time such as 2026-03-04T09:30:00Z")
    }

    fn visit_i64<E: de::Error>(self, micros: i64) -> Result<Time, E> {
        Ok(Time(micros))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        text.parse().map_err(E::custom)
    }
}
