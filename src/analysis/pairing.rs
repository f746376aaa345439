//! Pairs two runs' cases by id, and tests the change overall, by criterion and by tag.

use std::cmp::Ordering;

use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use strum::IntoStaticStr;

use super::{
    Thresholds,
    cases::{Case, ScoredRun},
};
use crate::{
    model::{Mode, Name, NameMap, case_order},
    stats::{PairedTest, holm},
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
    /// Its input or expected value differs.
    Changed,
    /// An error or unscored in the baseline.
    Unpairable,
    /// Only in the baseline, and a smoke or scoped run did not set out to run it.
    OutOfScope,
}

impl Change {
    /// For a case that both runs have.
    pub fn between(baseline: &ScoredRun, before: &Case, candidate: &ScoredRun, after: &Case) -> Self {
        if differs(baseline, before, candidate, after) {
            Self::Changed
        } else {
            change_in_verdict(before, after)
        }
    }

    pub fn is_paired(self) -> bool {
        matches!(self, Self::Broken | Self::Fixed | Self::StillPasses | Self::StillFails)
    }

    pub fn is_flip(self) -> bool {
        matches!(self, Self::Broken | Self::Fixed)
    }

    pub fn is_left_out(self) -> bool {
        matches!(self, Self::Missing | Self::Added | Self::Changed | Self::Unpairable)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pair {
    pub case_id: Name,
    pub change: Change,
    /// Indexes into each run's `cases`.
    pub baseline: Option<usize>,
    pub candidate: Option<usize>,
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
}

impl Pairing {
    pub fn of(baseline: &ScoredRun, candidate: &ScoredRun, thresholds: &Thresholds) -> Self {
        let merged = (0..baseline.cases.len()).merge_join_by(0..candidate.cases.len(), |&b, &c| {
            let (before, after) = (baseline.cases[b].id, candidate.cases[c].id);
            if before == after { Ordering::Equal } else { case_order(&before, &after) }
        });
        let mut test = PairedTest::default();
        let (mut criteria, mut tags) = (NameMap::<PairedTest>::default(), NameMap::<PairedTest>::default());
        let mut pairs = Vec::with_capacity(candidate.cases.len());
        for sides in merged {
            let cases = sides.clone().map_any(|b| &baseline.cases[b], |c| &candidate.cases[c]);
            let change = match cases {
                EitherOrBoth::Both(before, after) => Change::between(baseline, before, candidate, after),
                EitherOrBoth::Left(_) if candidate.meta().mode == Mode::Full => Change::Missing,
                EitherOrBoth::Left(_) => Change::OutOfScope,
                EitherOrBoth::Right(_) => Change::Added,
            };
            if let (true, &EitherOrBoth::Both(before, after)) = (change.is_paired(), &cases) {
                test.add(before.tally.rate(), after.tally.rate());
                for &tag in candidate.tags(after) {
                    tags.entry(tag).or_default().add(before.tally.rate(), after.tally.rate());
                }
                for &(name, was) in before.criteria.iter().filter(|(_, tally)| tally.outcome().is_decided()) {
                    if let Some(is) = after.criterion(name).or(after.tally.app_errors()) {
                        criteria.entry(name).or_default().add(was.rate(), is.rate());
                    }
                }
            }
            let (baseline, candidate) = sides.left_and_right();
            pairs.push(Pair { case_id: cases.reduce(|before, _| before).id, change, baseline, candidate });
        }
        Self {
            pairs,
            test,
            by_criterion: breakdowns(criteria, thresholds),
            by_tag: breakdowns(tags, thresholds),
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

/// A field that only one side has does not make a case differ.
fn differs(baseline: &ScoredRun, before: &Case, candidate: &ScoredRun, after: &Case) -> bool {
    let fingerprints = |run: &ScoredRun, case| {
        let attempts = run.attempts(case).iter();
        let input = attempts.clone().map(|attempt| attempt.input_hash).find(|&hash| hash != 0);
        [input, attempts.map(|attempt| attempt.expected_hash).find(|&hash| hash != 0)]
    };
    let mut fields = fingerprints(baseline, before).into_iter().zip(fingerprints(candidate, after));
    fields.any(|hashes| matches!(hashes, (Some(was), Some(is)) if was != is))
}

fn change_in_verdict(before: &Case, after: &Case) -> Change {
    match (before.tally.passed(), after.tally.passed()) {
        // Counted as fixed, an outage in the baseline would hide a regression.
        _ if !before.tally.outcome().is_decided() => Change::Unpairable,
        (true, true) => Change::StillPasses,
        (true, false) => Change::Broken,
        (false, true) => Change::Fixed,
        (false, false) => Change::StillFails,
    }
}

fn breakdowns(tests: NameMap<PairedTest>, thresholds: &Thresholds) -> Vec<Breakdown> {
    let (tested, untested): (Vec<_>, Vec<_>) =
        tests.into_iter().partition(|(_, test)| test.moved >= thresholds.criterion_flips);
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
