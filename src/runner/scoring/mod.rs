//! Scores one output: code checks first, then the judges that its checks name.

mod code;
mod command;
mod judge;
mod number;
mod schema;
mod verdict;

use std::{collections::HashMap, path::Path};

pub use code::criteria;
use futures_util::future::join_all;
pub use judge::{Judge, Judgement};
pub use schema::Schema;

use self::{code::CodeChecks, command::CommandCheck};
use super::{Caller, Calls, protocol::Response};
use crate::{
    Error, Result,
    analysis::masking,
    config::Config,
    error::ErrorKind,
    model::{Check, CheckKind, GoldenCase, Score, ScoreText, Verdict},
};

/// An answer, with the case that it answers.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub case: &'a GoldenCase,
    pub response: &'a Response,
    pub repeat: u32,
    pub sandbox: Option<&'a Path>,
}

impl<'a> Subject<'a> {
    pub fn new(case: &'a GoldenCase, response: &'a Response) -> Self {
        Self { case, response, repeat: 0, sandbox: None }
    }
}

/// A score with its words.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Graded {
    pub score: Score,
    pub text: ScoreText,
    /// When a judge gave it.
    pub judgement: Option<Judgement>,
    /// When its program or its model could not be called.
    pub fault: Option<ErrorKind>,
}

impl Graded {
    pub fn new(criterion: &str, verdict: Verdict) -> Self {
        Self { score: Score::new(criterion, verdict), ..Self::default() }
    }

    #[must_use]
    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.text.reason = Some(reason.into());
        self
    }

    #[must_use]
    pub fn comparing(mut self, expected: String, actual: String) -> Self {
        self.score.labels = Score::labels(&expected, &actual);
        (self.text.expected, self.text.actual) = (Some(expected), Some(actual));
        self
    }

    fn error(criterion: &str, reason: impl Into<String>) -> Self {
        Self::new(criterion, Verdict::Error).because(reason)
    }

    /// The error, if it is one after which no further call should be made.
    pub fn halt(&self) -> Option<Error> {
        let kind = self.fault.filter(|kind| matches!(kind, ErrorKind::Halt(_)))?;
        Some(Error::of(kind, self.text.reason.as_deref().unwrap_or_default()))
    }

    pub fn is_transient(&self) -> bool {
        self.fault == Some(ErrorKind::Transient)
    }

    fn of_check(mut self, check: &Check) -> Self {
        self.score.hard = check.hard;
        self
    }
}

pub struct Scorer {
    code: CodeChecks,
    commands: HashMap<String, CommandCheck>,
    judges: HashMap<String, Judge>,
}

impl Scorer {
    /// Ready for `checks`. One that names a judge or a command that is not configured is an error.
    pub fn new<'a>(config: &Config, app: &str, checks: impl IntoIterator<Item = &'a Check>) -> Result<Self> {
        let output_schema = Schema::configured(config, config.app(app).output_schema.as_ref())?;
        let mut scorer =
            Self { code: CodeChecks::new(output_schema), commands: HashMap::new(), judges: HashMap::new() };
        for check in checks {
            match &check.kind {
                CheckKind::Command { name } if !scorer.commands.contains_key(name) => {
                    scorer.commands.insert(name.clone(), CommandCheck::new(config, name)?);
                }
                CheckKind::Judge { name } if !scorer.judges.contains_key(name) => {
                    scorer.judges.insert(name.clone(), Judge::new(config, name)?);
                }
                _ => {}
            }
        }
        Ok(scorer)
    }

    pub fn judges(&self) -> impl Iterator<Item = &Judge> {
        self.judges.values()
    }

    pub fn output_schema(&self) -> Option<&Schema> {
        self.code.output_schema()
    }

    /// Fails when a key or a program is missing.
    pub fn check_ready(&self) -> Result<()> {
        self.commands.values().try_for_each(|command| command.program.check_exists())?;
        self.judges().try_for_each(Judge::check_ready)
    }

    pub fn callers(&self) -> Vec<&Caller> {
        self.judges().filter_map(Judge::caller).collect()
    }

    /// Fails when a limit on cost could not be kept.
    pub fn check_prices(&self) -> Result<()> {
        self.judges().try_for_each(Judge::check_prices)
    }

    /// Only the checks that need neither a program nor a model.
    pub fn score_by_code(&self, subject: Subject<'_>, checks: &[Check]) -> Vec<Graded> {
        let mut scores = Vec::new();
        for check in checks.iter().filter(|check| !calls_out(check)) {
            scores.extend(self.code.run(subject, check).into_iter().map(|graded| graded.of_check(check)));
        }
        scores
    }

    /// Never fails: a scorer that does gives [`Verdict::Error`].
    pub async fn score(&self, subject: Subject<'_>, checks: &[Check], calls: Calls<'_>) -> Vec<Graded> {
        let mut scores = Vec::new();
        for check in checks {
            match &check.kind {
                CheckKind::Command { name } if let Some(command) = self.commands.get(name) => {
                    scores.push(command.run(subject, check.criterion_name()).await.of_check(check));
                }
                _ => scores.extend(self.score_by_code(subject, std::slice::from_ref(check))),
            }
        }
        let judged =
            checks.iter().filter_map(|check| Some(self.judge_of(check)?.grade(subject, check, calls)));
        scores.extend(join_all(judged).await);
        scores
    }

    /// For an answer from the store, which may have had secrets or personal data taken out. A check whose
    /// verdict that could have changed is an error.
    pub async fn score_stored(
        &self,
        subject: Subject<'_>,
        checks: &[Check],
        calls: Calls<'_>,
    ) -> Vec<Graded> {
        let output = subject.response.output.as_ref().map_or("", |output| output.as_str());
        let (unsure, sure): (Vec<_>, Vec<_>) =
            checks.iter().cloned().partition(|check| masking::could_change(check, output));
        let mut scores = self.score(subject, &sure, calls).await;
        let unchecked = self.unchecked(subject.case, &unsure).into_iter();
        scores.extend(unchecked.map(|graded| graded.because(masking::CHANGED_REASON)));
        scores
    }

    /// What judging `subject` would cost: an item for each judge call, unknown where it has no price.
    pub fn estimate(&self, subject: Subject<'_>, checks: &[Check]) -> Vec<Option<f64>> {
        checks.iter().filter_map(|check| Some(self.judge_of(check)?.estimate(subject, check))).collect()
    }

    /// For an attempt whose app failed: every criterion that the case is known to have.
    pub fn unchecked(&self, case: &GoldenCase, checks: &[Check]) -> Vec<Graded> {
        let of_check = |check: &Check| {
            let criteria = code::criteria(case, check).into_iter();
            criteria.map(|name| Graded::new(&name, Verdict::Error).of_check(check)).collect::<Vec<_>>()
        };
        checks.iter().flat_map(of_check).collect()
    }

    fn judge_of(&self, check: &Check) -> Option<&Judge> {
        if let CheckKind::Judge { name } = &check.kind { self.judges.get(name) } else { None }
    }
}

/// Whether a check is made by a program or a model.
pub fn calls_out(check: &Check) -> bool {
    matches!(check.kind, CheckKind::Command { .. } | CheckKind::Judge { .. })
}
