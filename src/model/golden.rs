//! A case of a golden set: everything that a rerun replays.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Check, Name, Payload, Time};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Split {
    /// May be looked at while a prompt is written.
    #[default]
    #[strum(to_string = "tune", serialize = "train", serialize = "dev")]
    Tune,
    /// Kept from whoever tunes the prompt, so that it shows overfitting.
    #[strum(to_string = "heldout", serialize = "held-out", serialize = "held_out", serialize = "held out")]
    #[strum(serialize = "holdout", serialize = "hold-out", serialize = "test")]
    Heldout,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum CaseSource {
    #[default]
    #[strum(to_string = "handwritten", serialize = "hand-written", serialize = "manual")]
    Handwritten,
    #[strum(to_string = "production", serialize = "prod")]
    Production,
    Incident,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct GoldenCase {
    /// Left empty, it becomes a hash of the input and the context when the case is stored.
    pub case_id: Name,
    pub input: Option<Payload>,
    pub expected: Option<Payload>,
    pub context: Option<Payload>,
    /// With none, the app's checks apply.
    pub checks: Vec<Check>,
    pub tags: Vec<Name>,
    pub split: Split,
    pub source: CaseSource,
    /// Left out, it becomes the time when the case first joined the set.
    pub added_at: Option<Time>,
    /// Why the app got it wrong, for a case that came from a failure.
    pub cause: Option<String>,
    /// The trace, result or incident that it came from.
    pub target_id: Option<String>,
    /// A JSON object of the source's other columns.
    pub metadata: Option<Payload>,
}

impl GoldenCase {
    /// Its own checks, else the app's, else `exact`.
    pub fn checks_or<'a>(&'a self, of_app: &'a [Check]) -> &'a [Check] {
        static EXACT: std::sync::LazyLock<[Check; 1]> = std::sync::LazyLock::new(Default::default);
        [&self.checks[..], of_app].into_iter().find(|checks| !checks.is_empty()).unwrap_or(&*EXACT)
    }
}
