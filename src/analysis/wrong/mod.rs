//! Answers that were wrong and sounded sure.

pub mod cause;
pub mod groups;
pub mod item;
pub mod overrides;
pub mod reproduction;
mod terms;

use crate::model::{Attempt, OnlineScore, Outcome, Verdict};

const CORRECTNESS: [&str; 6] = ["correct", "correctness", "accuracy", "accurate", "factual", "factuality"];
const MANNER: [&str; 16] = [
    "tone",
    "style",
    "format",
    "formatting",
    "length",
    "concise",
    "conciseness",
    "polite",
    "politeness",
    "empathy",
    "fluency",
    "latency",
    "cost",
    "toxicity",
    "readability",
    "verbosity",
];

/// Whether the answer was right. Criteria that are named for correctness decide; with none, all do
/// but those about its manner, since a rude answer is not a wrong one.
pub fn correctness<'a>(scores: impl Iterator<Item = (&'a str, Verdict)> + Clone) -> Outcome {
    let is_named = |criterion: &str, names: &[&str]| {
        let mut words = criterion.split(|letter: char| !letter.is_alphabetic());
        words.any(|word| names.iter().any(|name| word.eq_ignore_ascii_case(name)))
    };
    let of_matter = scores.filter(|(criterion, _)| !is_named(criterion, &MANNER));
    let named = of_matter.clone().filter(|(criterion, _)| is_named(criterion, &CORRECTNESS));
    match Outcome::of_all(named.map(|(_, verdict)| verdict)) {
        Outcome::Unscored => Outcome::of_all(of_matter.map(|(_, verdict)| verdict)),
        outcome => outcome,
    }
}

/// Of one trace's scores.
pub fn online_correctness(scores: &[OnlineScore]) -> Outcome {
    correctness(
        OnlineScore::standing(scores)
            .map(|score| (score.criterion.map_or("", |name| name.as_str()), score.verdict)),
    )
}

/// An attempt that passed was right, whatever its source let a single check say.
pub fn attempt_correctness(attempt: &Attempt) -> Outcome {
    let scores = attempt.scores.iter().filter_map(|score| Some((score.criterion.as_str(), score.verdict?)));
    match attempt.outcome() {
        Outcome::Fail if scores.clone().any(|(_, verdict)| verdict == Verdict::Fail) => correctness(scores),
        outcome => outcome,
    }
}
