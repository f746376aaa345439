//! The narrow facts about one case run once: everything that statistics need, and no long text.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Name, secrets};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
    /// The scorer itself failed.
    Error,
}

impl Verdict {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }
}

/// How an attempt, a case, or one criterion of either turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    /// The app failed to answer.
    Error,
    /// The app answered and a scorer failed.
    ScorerError,
    Unscored,
}

impl Outcome {
    pub fn passed(self) -> bool {
        self == Self::Pass
    }

    /// Whether the answer itself was judged.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }

    /// All must pass, and one failure settles it whatever the other scorers did.
    pub fn of_all(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        verdicts.into_iter().fold(Self::Unscored, |so_far, verdict| match (so_far, verdict) {
            (Self::Fail, _) | (_, Verdict::Fail) => Self::Fail,
            (Self::ScorerError, _) | (_, Verdict::Error) => Self::ScorerError,
            (_, Verdict::Pass) => Self::Pass,
        })
    }
}

/// One check of one criterion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub criterion: Name,
    /// `None` for a number with no pass mark, which decides nothing. A criterion that could not be
    /// checked because the app failed is `Error`.
    pub verdict: Option<Verdict>,
    pub value: Option<f64>,
    pub hard: bool,
    pub scorer_version: Option<Name>,
    /// The expected and the actual value, from [`Score::labels`].
    pub labels: Option<(Name, Name)>,
}

impl Score {
    const LONGEST_LABEL: usize = 32;

    pub fn new(criterion: &str, verdict: Verdict) -> Self {
        Self { criterion: criterion.into(), verdict: Some(verdict), ..Self::default() }
    }

    /// Keeps values such as GOOD and BAD among the facts, for the table of expected against actual.
    pub fn labels(expected: &str, actual: &str) -> Option<(Name, Name)> {
        let is_label = |value: &str| {
            value.len() <= Self::LONGEST_LABEL && !value.starts_with(['{', '[']) && !secrets::holds_any(value)
        };
        (is_label(expected) && is_label(actual)).then(|| (expected.into(), actual.into()))
    }
}

/// What an attempt used. `None` is unknown, which is not zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens_in: Option<u32>,
    pub tokens_out: Option<u32>,
    pub latency_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    pub cached: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub case_id: Name,
    /// From 0.
    pub repeat: u32,
    /// Where its [`TextSource`](super::TextSource) keeps this attempt's text.
    pub row: u32,
    /// Fingerprints that tell a changed case, or 0 where the source has no such field.
    pub input_hash: u64,
    pub expected_hash: u64,
    /// Tells 3.1 from 3.10 in the input and expected value, which the fingerprints do not. 0 where unknown.
    #[serde(default)]
    pub spelling_hash: u64,
    pub app_failed: bool,
    /// The source's own overall verdict, which outranks the scores.
    pub overall: Option<Verdict>,
    pub hedged: Option<bool>,
    pub scores: Box<[Score]>,
    pub tags: Box<[Name]>,
    pub usage: Usage,
}

impl Attempt {
    pub fn outcome(&self) -> Outcome {
        if self.app_failed {
            return Outcome::Error;
        }
        let of_scores = Outcome::of_all(self.scores.iter().filter_map(|score| score.verdict));
        match self.overall {
            None => of_scores,
            // Some tools call it a failure when their judge gave no verdict.
            Some(Verdict::Fail) if of_scores == Outcome::ScorerError => of_scores,
            Some(overall) => Outcome::of_all([overall]),
        }
    }

    /// A criterion may be checked twice; it passes when all its checks do.
    pub fn outcome_of(&self, criterion: Name) -> Outcome {
        if self.app_failed {
            return Outcome::Error;
        }
        let checks = self.scores.iter().filter(|score| score.criterion == criterion);
        Outcome::of_all(checks.filter_map(|score| score.verdict))
    }
}
