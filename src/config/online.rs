//! `[apps.NAME.online]` and `[[apps.NAME.seeded]]`.

use std::{collections::BTreeMap, str::FromStr};

use serde::Deserialize;
use serde_json::Value;

use crate::model::Check;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OnlineConfig {
    /// The share of traces that the random sample takes.
    pub sample_rate: Share,
    /// The share of users that an A/B test gives the treatment.
    pub treatment_share: Share,
    /// With none, those of the app's checks that need no expected value.
    pub checks: Vec<Check>,
}

impl Default for OnlineConfig {
    fn default() -> Self {
        Self { sample_rate: Share(0.01), treatment_share: Share(0.05), checks: Vec::new() }
    }
}

/// Above 0, and at most 1.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl Share {
    pub fn fraction(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(fraction: f64) -> Result<Self, String> {
        (fraction > 0.0 && fraction <= 1.0)
            .then_some(Self(fraction))
            .ok_or_else(|| format!("{fraction} is not a fraction above 0 and up to 1, such as 0.05 for 5%"))
    }
}

/// As 0.05 or 5%.
impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
        let number: f64 = number.trim().parse().map_err(|_| "write it as 0.05 or 5%")?;
        Self::try_from(number / whole)
    }
}

/// A known regression, which the gate must catch.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeededBreak {
    pub name: String,
    pub model: Option<String>,
    pub prompt: Option<String>,
    /// Sent to the app as overrides.
    #[serde(default)]
    pub set: BTreeMap<String, Value>,
}
