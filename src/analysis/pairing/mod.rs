//! Pairs two runs' cases by id, and tests the change overall, by criterion and by tag.

mod pairer;
mod sides;
mod terms;

use std::cmp::Ordering;

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
pub use sides::{JudgeChange, Side};
use strum::IntoStaticStr;
pub use terms::{Terms, verdicts_digest, with_rescored};

use self::pairer::{Fate, Pairer};
use super::{
    Thresholds,
    cases::{Case, ScoredRun},
};
use crate::{
    model::{Name, NameMap, NameSet, case_order},
    stats::{PairedTest, Rate, holm},
};

/// What became of a case between the baseline and the candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Broken,
    Fixed,
    StillPasses,
    StillFails,
    /// Only in the baseline.
    Missing,
    /// Only in the candidate.
    Added,
    /// Its input, expected value or judge differs, or the runs share none of its criteria.
    Changed,
    /// Missing or changed, by an edit of the golden set.
    Edited,
    /// It would count against the run, and is as it was accepted.
    Accepted,
    Quarantined,
    /// An error or unscored in the baseline.
    Unpairable,
    /// Only in the baseline, and a smoke or scoped run did not set out to run it.
    OutOfScope,
}

impl Change {
    /// For a case that both runs have.
    pub fn between(baseline: &ScoredRun, before: &Case, candidate: &ScoredRun, after: &Case) -> Self {
        let (before, after) = (Side::of(baseline, before), Side::of(candidate, after));
        Pairer::new(&Terms::default(), Vec::new()).add(Some(before), after, &[]).change
    }

    fn of_rates(before: Rate, after: Rate) -> Self {
        match (before.is_majority(), after.is_majority()) {
            (true, true) => Self::StillPasses,
            (true, false) => Self::Broken,
            (false, true) => Self::Fixed,
            (false, false) => Self::StillFails,
        }
    }

    /// Enough of these fail the gate.
    pub fn counts_against(self) -> bool {
        matches!(self, Self::Broken | Self::Missing | Self::Changed | Self::Unpairable)
    }

    pub fn is_paired(self) -> bool {
        matches!(self, Self::Broken | Self::Fixed | Self::StillPasses | Self::StillFails)
    }

    pub fn is_flip(self) -> bool {
        matches!(self, Self::Broken | Self::Fixed)
    }

    pub fn is_left_out(self) -> bool {
        !self.is_paired() && self != Self::OutOfScope
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pair {
    pub case_id: Name,
    pub change: Change,
    /// Indexes into each run's `cases`.
    pub baseline: Option<usize>,
    pub candidate: Option<usize>,
    /// It passed, or passed a check, and an edit has taken that out of the test.
    pub is_held: bool,
    /// It counts in some test: it flipped, or one of its criteria did.
    pub has_moved: bool,
    /// An acceptance names it, as it now is.
    pub is_covered: bool,
}

/// The paired test on one criterion or one tag.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Breakdown {
    pub name: Name,
    pub paired: usize,
    pub broken: usize,
    pub fixed: usize,
    pub net_points: f64,
    pub z: f64,
    pub p_exact: f64,
    /// `None` where it has too few flips to be tested.
    pub p_adjusted: Option<f64>,
    pub regressed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pairing {
    /// Every case of either run, in [`case_order`].
    pub pairs: Vec<Pair>,
    pub test: PairedTest,
    /// Worst first.
    pub by_criterion: Vec<Breakdown>,
    pub by_tag: Vec<Breakdown>,
    pub judge_changes: Vec<JudgeChange>,
    /// Criteria on which the baseline's outputs were scored again, as the candidate's were.
    pub rescored: NameSet,
}

impl Pairing {
    pub fn of(baseline: &ScoredRun, candidate: &ScoredRun, thresholds: &Thresholds, terms: &Terms) -> Self {
        let merged = (0..baseline.cases.len()).merge_join_by(0..candidate.cases.len(), |&b, &c| {
            let (before, after) = (baseline.cases[b].id, candidate.cases[c].id);
            if before == after { Ordering::Equal } else { case_order(&before, &after) }
        });
        let judge_changes = sides::judge_changes(baseline, candidate);
        let rejudged = judge_changes.iter().map(|change| change.criterion);
        let rejudged = rejudged.filter(|name| !terms.has_same_outputs && !terms.rescored.contains(name));
        let mut pairer = Pairer::new(terms, rejudged.collect());
        let mut pairs = Vec::with_capacity(candidate.cases.len());
        for places in merged {
            let sides = (places.clone()).map_any(
                |b| Side::of(baseline, &baseline.cases[b]),
                |c| Side::of(candidate, &candidate.cases[c]),
            );
            let Fate { change, is_held, has_moved, is_covered } = match sides {
                EitherOrBoth::Both(before, after) => {
                    pairer.add(Some(before), after, candidate.tags(after.case))
                }
                EitherOrBoth::Left(before) => pairer.only_in_baseline(before, candidate.meta().mode),
                EitherOrBoth::Right(after) => pairer.add(None, after, candidate.tags(after.case)),
            };
            let case_id = sides.reduce(|before, _| before).case.id;
            let (baseline, candidate) = places.left_and_right();
            pairs.push(Pair { case_id, change, baseline, candidate, is_held, has_moved, is_covered });
        }
        // Cases that were picked for failing will fail again more often than chance.
        let is_a_test = candidate.meta().picked_from().is_none();
        Self {
            pairs,
            test: pairer.overall.cancelling_errors(),
            by_criterion: breakdowns(pairer.criteria, thresholds, is_a_test),
            by_tag: breakdowns(pairer.tags, thresholds, is_a_test),
            judge_changes,
            rescored: terms.rescored.clone(),
        }
    }

    pub fn with(&self, change: Change) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.change == change)
    }

    pub fn pair(&self, case_id: &str) -> Option<&Pair> {
        self.pairs
            .binary_search_by(|pair| case_order(&pair.case_id, case_id))
            .ok()
            .map(|index| &self.pairs[index])
    }
}

fn breakdowns(tests: NameMap<PairedTest>, thresholds: &Thresholds, is_a_test: bool) -> Vec<Breakdown> {
    let tests = tests
        .into_iter()
        .filter(|(_, test)| test.paired > 0)
        .map(|(name, test)| (name, test.cancelling_errors()));
    let (tested, untested): (Vec<_>, Vec<_>) =
        tests.partition(|(_, test)| is_a_test && test.moved >= thresholds.criterion_flips);
    let adjusted = holm(&tested.iter().map(|(_, test)| test.deciding_p()).collect::<Vec<_>>());
    let all = tested
        .into_iter()
        .zip(adjusted.into_iter().map(Some))
        .chain(untested.into_iter().map(|test| (test, None)));
    all.map(|((name, test), p_adjusted)| Breakdown {
        name,
        paired: test.paired,
        broken: test.broken,
        fixed: test.fixed,
        net_points: test.net_points(),
        z: test.z(),
        p_exact: test.p(),
        p_adjusted,
        regressed: p_adjusted.is_some_and(|p| p < thresholds.criterion_p),
    })
    .sorted_by(|a, b| b.z.total_cmp(&a.z).then(a.name.cmp(&b.name)))
    .collect()
}
