//! The words and tables that every front end shares, so that a result reads the same everywhere.
//! Nothing here computes a figure or writes anywhere.

pub mod cases;
pub mod decisions;
pub mod deltas;
pub mod diff;
mod document;
pub mod gate;
pub mod golden;
pub mod harness;
pub mod judges;
pub mod langfuse;
pub mod numbers;
pub mod online;
pub mod overview;
pub mod promotion;
pub mod prompts;
pub mod report;
pub mod rerun;
pub mod review;
pub mod running;
pub mod runs;
pub mod text;
pub mod triage;
pub mod upkeep;
pub mod wrong;

pub use document::{Block, Document, Layout};

use crate::model::{Cell, Outcome, Tone};

/// A mark that tells outcomes apart without colour, a word, and a tone.
pub fn outcome(outcome: Outcome) -> (&'static str, &'static str, Tone) {
    match outcome {
        Outcome::Pass => ("✓", "pass", Tone::Good),
        Outcome::Fail => ("✗", "fail", Tone::Bad),
        Outcome::Error => ("!", "error", Tone::Warning),
        Outcome::ScorerError => ("!", "scorer error", Tone::Warning),
        Outcome::Unscored => ("?", "unscored", Tone::Quiet),
    }
}

impl From<Outcome> for Cell {
    fn from(value: Outcome) -> Self {
        let (_, word, tone) = outcome(value);
        Self::Status(word, tone)
    }
}
