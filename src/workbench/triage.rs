//! A comparison's cases, sorted into the sets that someone goes through when a gate fails.

use itertools::{Either, Itertools};
use strum::EnumIter;

use super::{Workbench, compare::Comparison};
use crate::{
    Progress, Result,
    analysis::{
        cases::Case,
        history::History,
        pairing::{Change, Pair},
    },
    model::Name,
};

/// One case on both sides of a comparison.
#[derive(Debug, Clone, Copy)]
pub struct ComparedCase<'a> {
    pub id: Name,
    /// `None` when there is no baseline.
    pub change: Option<Change>,
    pub before: Option<&'a Case>,
    pub after: Option<&'a Case>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumIter)]
pub enum CaseSet {
    Broken,
    Fixed,
    Flaky,
    LeftOut,
    Failing,
    All,
}

impl ComparedCase<'_> {
    /// Its repeats disagree, or it has flipped before with no change.
    pub fn is_flaky(&self, history: Option<&History>) -> bool {
        self.after.is_some_and(|case| {
            case.tally.is_flaky() || history.is_some_and(|history| history.of(self.id).flipped_with_no_change)
        })
    }

    pub fn is_in(&self, set: CaseSet, history: Option<&History>) -> bool {
        match set {
            CaseSet::Broken => self.change == Some(Change::Broken),
            CaseSet::Fixed => self.change == Some(Change::Fixed),
            CaseSet::Flaky => self.is_flaky(history),
            CaseSet::LeftOut => self.change.is_some_and(Change::is_left_out),
            CaseSet::Failing => self.after.is_some_and(|case| !case.tally.passed()),
            CaseSet::All => self.change != Some(Change::OutOfScope),
        }
    }

    /// The criteria that a fixed case used to fail, or that any other case fails now. An answer that
    /// was never judged has none.
    pub fn criteria_at_fault(&self) -> Vec<Name> {
        let case = if self.change == Some(Change::Fixed) { self.before } else { self.after };
        case.filter(|case| case.tally.outcome().is_decided())
            .into_iter()
            .flat_map(Case::failing_criteria)
            .collect()
    }
}

/// What the broken cases have in common.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pattern {
    pub broken: usize,
    /// The criterion that most of them fail, and how many do.
    pub commonest: Option<(Name, usize)>,
    pub flipped_before: usize,
}

impl Comparison {
    /// Every case of either run, in order.
    pub fn cases(&self) -> impl Iterator<Item = ComparedCase<'_>> {
        match self.pairing {
            Some(_) => Either::Left(self.pairs().iter().map(|pair| self.paired(pair))),
            None => Either::Right(self.candidate.cases.iter().map(alone)),
        }
    }

    pub fn case(&self, id: &str) -> Option<ComparedCase<'_>> {
        match &self.pairing {
            Some(pairing) => pairing.pair(id).map(|pair| self.paired(pair)),
            None => self.candidate.case(id).map(alone),
        }
    }

    pub fn count(&self, set: CaseSet, history: Option<&History>) -> usize {
        self.cases().filter(|case| case.is_in(set, history)).count()
    }

    pub fn pattern(&self, history: Option<&History>) -> Pattern {
        let broken = self.cases().filter(|case| case.is_in(CaseSet::Broken, None)).collect_vec();
        let faults = broken.iter().flat_map(ComparedCase::criteria_at_fault).counts();
        let has_flipped =
            |case: &&ComparedCase| history.is_some_and(|history| history.of(case.id).flipped_with_no_change);
        Pattern {
            broken: broken.len(),
            commonest: faults.into_iter().min_by_key(|&(name, cases)| (std::cmp::Reverse(cases), name)),
            flipped_before: broken.iter().filter(has_flipped).count(),
        }
    }

    fn paired(&self, pair: &Pair) -> ComparedCase<'_> {
        let (before, after) = self.sides(pair);
        ComparedCase { id: pair.case_id, change: Some(pair.change), before, after }
    }
}

impl Workbench {
    pub fn cases_in(&self, comparison: &Comparison, set: CaseSet, progress: &Progress) -> Result<Vec<Name>> {
        let history =
            (set == CaseSet::Flaky).then(|| self.history(&comparison.candidate, progress)).transpose()?;
        Ok(comparison.cases().filter(|case| case.is_in(set, history.as_ref())).map(|case| case.id).collect())
    }
}

fn alone(case: &Case) -> ComparedCase<'_> {
    ComparedCase { id: case.id, change: None, before: None, after: Some(case) }
}
