//! What a column seems to hold, from its name and its first values.

use itertools::Itertools;

use crate::{
    import::value::{Dialect, Mark, Raw, words},
    model::Verdict,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Nothing,
    /// Spells out pass and fail.
    Verdicts,
    /// True and false, yes and no, or 1 and 0.
    Flags,
    Fractions,
    Numbers,
    Other,
}

impl Holds {
    /// A few stray values among verdicts do not hide the column: reading it reports them.
    pub fn of<'a>(values: impl IntoIterator<Item = Raw<'a>>, dialect: Dialect) -> Self {
        let marks =
            values.into_iter().map(|value| value.mark(dialect).unwrap_or(Some(Mark::Number(f64::MAX))));
        let (mut spelled, mut flags, mut fractions, mut numbers, mut others) = (0, 0, 0, 0, 0);
        for mark in marks {
            *match mark {
                Some(Mark::Blank | Mark::Spelled(Verdict::Error)) => continue,
                Some(Mark::Number(number)) if number.is_nan() => continue,
                Some(Mark::Spelled(_)) => &mut spelled,
                Some(mark) if mark.truth().is_some() => &mut flags,
                Some(Mark::Number(0.0..=1.0)) => &mut fractions,
                Some(_) => &mut numbers,
                None => &mut others,
            } += 1;
        }
        match (spelled + flags, fractions + numbers) {
            (verdicts, _) if spelled > 0 && verdicts >= others => Self::Verdicts,
            (0, 0) if others == 0 => Self::Nothing,
            (verdicts, graded) if others >= verdicts + graded => Self::Other,
            (_, 0) => Self::Flags,
            _ if numbers == 0 => Self::Fractions,
            _ => Self::Numbers,
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Verdicts | Self::Flags)
    }

    pub fn is_graded(self) -> bool {
        matches!(self, Self::Fractions | Self::Numbers)
    }
}

const VERDICT_WORDS: [&str; 12] = [
    "correct",
    "pass",
    "passed",
    "passes",
    "success",
    "successful",
    "reward",
    "verdict",
    "acceptable",
    "solved",
    "score",
    "correctness",
];
const OUTPUT_WORDS: [&str; 7] =
    ["output", "answer", "response", "completion", "prediction", "solution", "reply"];
/// With one of these, a name speaks of another verdict than this attempt's, or of its opposite.
const OTHER_VERDICT_WORDS: [&str; 9] =
    ["expected", "should", "baseline", "previous", "prev", "gold", "not", "n", "num"];
const SCORE_STEMS: [&str; 22] = [
    "score",
    "rating",
    "grade",
    "reward",
    "precision",
    "recall",
    "f1",
    "mrr",
    "ndcg",
    "accura",
    "faithful",
    "relevan",
    "grounded",
    "similar",
    "bleu",
    "rouge",
    "coheren",
    "fluen",
    "correct",
    "helpful",
    "quality",
    "verdict",
];

/// Whether true under this name means that the attempt passed.
pub fn names_a_verdict(name: &str) -> bool {
    let words = words(name);
    let is_one = |word: Option<&String>| word.is_some_and(|word| VERDICT_WORDS.contains(&word.as_str()));
    let says_so = is_one(words.last())
        || (is_one(words.first()) && words[0].starts_with("pass"))
        || words == ["exact", "match"];
    says_so && !names_another_verdict(name)
}

pub fn names_another_verdict(name: &str) -> bool {
    let words = words(name);
    words.len() > 1 && words.iter().any(|word| OTHER_VERDICT_WORDS.contains(&word.as_str()))
}

pub fn names_a_score(name: &str) -> bool {
    words(name).iter().any(|word| SCORE_STEMS.iter().any(|stem| word.starts_with(stem)))
}

pub fn names_an_output(name: &str) -> bool {
    words(name).iter().any(|word| OUTPUT_WORDS.contains(&word.as_str()))
}

/// What is left of a name without its words for a verdict or an output: `gpt4` of both
/// `judge_gpt4` and `answer_gpt4`.
pub fn subject(name: &str) -> String {
    let is_role = |word: &str| {
        VERDICT_WORDS.contains(&word)
            || OUTPUT_WORDS.contains(&word)
            || ["judge", "is", "label", "result", "grade"].contains(&word)
    };
    let parts = name.split(['_', ' ', '.']).filter(|part| !part.is_empty() && !is_role(&part.to_lowercase()));
    let subject = parts.into_iter().join("_");
    // A version such as `gpt-4.1` keeps its own spelling.
    let as_written =
        name.to_owned().replace([' ', '.'], "_").find(&subject).map(|at| &name[at..at + subject.len()]);
    as_written.map_or(subject, Into::into)
}

/// A criterion that a column's name gives, the same in whatever case the header was typed.
pub fn criterion(name: &str) -> String {
    name.trim().to_lowercase()
}
