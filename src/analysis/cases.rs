//! Reduces a run's attempts to one verdict for each case and each of its criteria.

use std::ops::Range;

use rayon::prelude::*;

use crate::{
    model::{Attempt, Name, Outcome, Run, RunMeta, Verdict, case_order},
    stats::Rate,
};

const CASES_A_THREAD: usize = 2048;

/// The outcomes of a case's attempts, or of one criterion on them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    passes: u32,
    fails: u32,
    errors: u32,
    scorer_errors: u32,
    unscored: u32,
}

impl Tally {
    fn add(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Pass => &mut self.passes,
            Outcome::Fail => &mut self.fails,
            Outcome::Error => &mut self.errors,
            Outcome::ScorerError => &mut self.scorer_errors,
            Outcome::Unscored => &mut self.unscored,
        } += 1;
    }

    /// Passes among attempts.
    pub fn rate(self) -> Rate {
        let total = self.passes + self.fails + self.errors + self.scorer_errors + self.unscored;
        Rate { passed: self.passes as usize, total: total as usize }
    }

    /// More than half must pass. It is an error, not a failure, when the attempts that were not
    /// judged could have turned the majority.
    pub fn outcome(self) -> Outcome {
        let total = self.rate().total as u32;
        match self {
            Self { passes, .. } if 2 * passes > total => Outcome::Pass,
            Self { fails, .. } if 2 * fails >= total => Outcome::Fail,
            Self { errors: 1.., .. } => Outcome::Error,
            Self { scorer_errors: 1.., .. } => Outcome::ScorerError,
            _ => Outcome::Unscored,
        }
    }

    pub fn passed(self) -> bool {
        self.outcome().passed()
    }

    pub fn is_flaky(self) -> bool {
        self.passes > 0 && self.rate().failed() > 0
    }

    /// What a criterion gets on a case that was never scored on it: a failure for each app error.
    pub fn app_errors(self) -> Option<Self> {
        (self.errors > 0).then(|| Self { errors: self.errors, ..Self::default() })
    }
}

impl FromIterator<Outcome> for Tally {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut tally = Self::default();
        outcomes.into_iter().for_each(|outcome| tally.add(outcome));
        tally
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub id: Name,
    pub tally: Tally,
    /// The criteria that have a verdict, in the order of [`Name`]'s text.
    pub criteria: Box<[(Name, Tally)]>,
    /// Its place in [`Run::attempts`].
    pub attempts: Range<usize>,
}

impl Case {
    /// `checks` is room to work in: each check's criterion, attempt and verdict.
    fn reduce(
        all: &[Attempt],
        place: Range<usize>,
        checks: &mut Vec<(Name, usize, Option<Verdict>)>,
    ) -> Self {
        let (attempts, mut tally) = (&all[place.clone()], Tally::default());
        checks.clear();
        for (index, attempt) in attempts.iter().enumerate() {
            tally.add(attempt.outcome());
            let decided = attempt.scores.iter().filter(|score| score.verdict.is_some());
            checks.extend(
                decided.map(|score| (score.criterion, index, score.verdict.filter(|_| !attempt.app_failed))),
            );
        }
        checks.sort_by_key(|check| check.0);
        let criteria = checks.chunk_by(|a, b| a.0 == b.0).map(|of_criterion| {
            // An app error fails every criterion that the case is known to have.
            let mut criterion = Tally { errors: tally.errors, ..Tally::default() };
            for of_attempt in of_criterion.chunk_by(|a, b| a.1 == b.1).filter(|checks| checks[0].2.is_some())
            {
                criterion.add(Outcome::of_all(of_attempt.iter().filter_map(|check| check.2)));
            }
            (of_criterion[0].0, criterion)
        });
        Self { id: attempts[0].case_id, criteria: criteria.collect(), tally, attempts: place }
    }

    pub fn criterion(&self, name: Name) -> Option<Tally> {
        // Names are equal by address, which is far quicker to test than their order.
        let order = |known: Name| if known == name { std::cmp::Ordering::Equal } else { known.cmp(&name) };
        self.criteria.binary_search_by(|&(known, _)| order(known)).ok().map(|index| self.criteria[index].1)
    }

    pub fn has_criteria_of(&self, other: &Self) -> bool {
        self.criteria.iter().map(|one| one.0).eq(other.criteria.iter().map(|one| one.0))
    }

    pub fn failing_criteria(&self) -> impl Iterator<Item = Name> + '_ {
        self.criteria.iter().filter(|(_, tally)| !tally.passed()).map(|&(name, _)| name)
    }
}

/// A run with its cases reduced: the input to every other analysis.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoredRun {
    pub run: Run,
    /// In [`case_order`].
    pub cases: Vec<Case>,
}

impl ScoredRun {
    pub fn new(run: Run) -> Self {
        let (attempts, mut end) = (run.attempts(), 0);
        let places = attempts.chunk_by(|a, b| a.case_id == b.case_id).map(|of_case| {
            end += of_case.len();
            end - of_case.len()..end
        });
        let places = places.collect::<Vec<_>>().into_par_iter().with_min_len(CASES_A_THREAD);
        let cases = places.map_init(Vec::new, |checks, place| Case::reduce(attempts, place, checks));
        Self { cases: cases.collect(), run }
    }

    pub fn meta(&self) -> &RunMeta {
        &self.run.meta
    }

    pub fn id(&self) -> &str {
        &self.run.meta.run_id
    }

    pub fn case(&self, id: &str) -> Option<&Case> {
        self.cases.binary_search_by(|case| case_order(&case.id, id)).ok().map(|index| &self.cases[index])
    }

    pub fn attempts(&self, case: &Case) -> &[Attempt] {
        &self.run.attempts()[case.attempts.clone()]
    }

    /// The index of the attempt to show for a case: the first that turned out as the case did.
    pub fn typical_attempt(&self, case: &Case) -> usize {
        case.attempts.start
            + self
                .attempts(case)
                .iter()
                .position(|attempt| attempt.outcome() == case.tally.outcome())
                .unwrap_or(0)
    }

    pub fn tags(&self, case: &Case) -> &[Name] {
        self.attempts(case)
            .iter()
            .map(|attempt| &*attempt.tags)
            .find(|tags| !tags.is_empty())
            .unwrap_or_default()
    }

    /// Passed cases over all cases, errors and unscored ones included.
    pub fn pass_rate(&self) -> Rate {
        self.cases.iter().map(|case| case.tally.passed()).collect()
    }
}
