//! A parcel's name says whose data it holds and of when, so a listing is enough to choose by.

use std::fmt;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Time;

/// Stands for an app's name, which may be no good as a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppKey(u64);

impl AppKey {
    pub fn of(app: &str) -> Self {
        Self(xxh3_64(app.as_bytes()))
    }
}

impl fmt::Display for AppKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ParcelName {
    pub app: AppKey,
    pub family: String,
    pub first: Time,
    pub last: Time,
    /// A hash of what it holds, so that sending it twice leaves it once.
    pub content: u64,
}

impl ParcelName {
    /// `None` for a file that is not ours.
    pub fn parse(name: &str) -> Option<Self> {
        let (app, family, first, last, content, _) = name.split('.').collect_tuple()?;
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let time = |text: &str| text.parse().ok().map(Time::from_micros);
        let parsed = Self {
            app: AppKey(hex(app)?),
            family: family.into(),
            first: time(first)?,
            last: time(last)?,
            content: hex(content)?,
        };
        (parsed.to_string() == name).then_some(parsed)
    }
}

impl fmt::Display for ParcelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { app, family, first, last, content } = self;
        write!(f, "{app}.{family}.{}.{}.{content:016x}.zip", first.micros(), last.micros())
    }
}
