//! Whether a wrong answer comes back when the app is asked again.

use serde::Serialize;

use super::{
    cause::{Answer, Evidence, diagnose},
    item::{Item, text},
};
use crate::model::{Outcome, Payload};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    Systematic,
    Sampling,
    NotReproduced,
    /// Attempts that nothing decided could still make it either of two findings.
    Inconclusive,
}

impl Finding {
    pub fn of(wrong: usize, right: usize, times: usize) -> Self {
        match (wrong, right) {
            _ if wrong == times => Self::Systematic,
            _ if right == times => Self::NotReproduced,
            (1.., 1..) => Self::Sampling,
            _ => Self::Inconclusive,
        }
    }
}

/// For an item that no check can score. The same answer is wrong again, and another is right when it
/// holds the expected value.
pub fn unchecked_outcome(item: &Item, output: &Option<Payload>) -> Outcome {
    let output = text(output).trim();
    let answer = Answer {
        input: text(&item.input),
        output,
        expected: item.expected.as_ref(),
        context: None,
        is_read_in_full: false,
    };
    match &item.expected {
        _ if output == text(&item.output).trim() => Outcome::Fail,
        None => Outcome::Unscored,
        Some(_) if diagnose(&answer).evidence == Evidence::AnswerHoldsExpected => Outcome::Pass,
        Some(_) => Outcome::Fail,
    }
}
