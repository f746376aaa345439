//! A number in an answer, and whether it is near another.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::runner::protocol::text_of;

#[derive(Clone, Copy)]
pub struct Number {
    pub near: f64,
    /// A float holds only the first 15 digits or so.
    whole: Option<i128>,
}

impl Number {
    /// Working comes before an answer, so the last number counts. Commas group thousands.
    pub fn last_in(value: &Value) -> Option<Self> {
        static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(?:\B([-−])[$€£]?)?((?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\B\.[0-9]+)([eE][-+]?[0-9]+)?").ok()
        });
        let text = text_of(value);
        let found = NUMBER.as_ref()?.captures_iter(&text).last()?;
        let sign = if found.get(1).is_some() { "-" } else { "" };
        let digits = format!(
            "{sign}{}{}",
            found[2].replace(',', ""),
            found.get(3).map_or("", |exponent| exponent.as_str())
        );
        Some(Self {
            near: digits.parse().ok().filter(|near: &f64| near.is_finite())?,
            whole: digits.parse().ok(),
        })
    }

    pub fn is_within(self, allowed: f64, of: Self) -> bool {
        match self.whole.zip(of.whole) {
            Some((own, other)) => own.abs_diff(other) as f64 <= allowed,
            // The last term forgives binary fractions: 0.1 + 0.2 is 0.3.
            None => (self.near - of.near).abs() <= allowed + of.near.abs() * 1e-14,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.whole {
            Some(whole) => whole.fmt(out),
            None => self.near.fmt(out),
        }
    }
}
