//! One case in two runs: whether it is still the same case, and what both runs measured on it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::{
    analysis::cases::{Case, ScoredRun, Tally},
    model::{Attempt, CaseValues, Name, Outcome, Verdict, digest},
    stats::Rate,
};

/// A case with its attempts.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub case: &'a Case,
    attempts: &'a [Attempt],
}

impl<'a> Side<'a> {
    pub fn of(run: &'a ScoredRun, case: &'a Case) -> Self {
        Self { case, attempts: run.attempts(case) }
    }

    /// Hashes of what was asked, of the right answer, and of how their numbers are spelt, where the run has them.
    pub fn fingerprints(self) -> [Option<u64>; 3] {
        let first = |hash: fn(&Attempt) -> u64| self.attempts.iter().map(hash).find(|&hash| hash != 0);
        [
            first(|attempt| attempt.input_hash),
            first(|attempt| attempt.expected_hash),
            first(|attempt| attempt.spelling_hash),
        ]
    }

    /// A field that only one side has does not make a case differ.
    pub fn differs_from(self, other: Self) -> bool {
        self.has_other_fingerprints(other.fingerprints())
    }

    /// `others` are in the order of [`Side::fingerprints`], and may end early.
    pub fn has_other_fingerprints(self, others: impl IntoIterator<Item = Option<u64>>) -> bool {
        let mut hashes = self.fingerprints().into_iter().zip(others);
        hashes.any(|both| matches!(both, (Some(was), Some(is)) if was != is))
    }

    pub fn judges_of(self, criterion: Name) -> BTreeSet<Name> {
        let scores = self.attempts.iter().flat_map(|attempt| &attempt.scores);
        scores.filter(|score| score.criterion == criterion).filter_map(|score| score.scorer_version).collect()
    }

    fn criteria(self) -> impl Iterator<Item = Name> {
        self.case.criteria.iter().map(|&(name, _)| name)
    }

    /// What a decision records of it. The hash is stored in users' files, so it must not change.
    pub fn values(self) -> CaseValues {
        let Rate { passed, total } = self.case.tally.rate();
        let criteria = self.criteria().map(|name| (name, self.judges_of(name))).collect_vec();
        let case = digest(&(&self.fingerprints()[..2], criteria));
        CaseValues { passed, of: total, fails: self.case.failing_criteria().collect(), case }
    }

    /// It passed a check that `later` was not given.
    pub fn lost_a_check_in(self, later: Self) -> bool {
        let is_lost = |&(name, tally): &(Name, Tally)| tally.passed() && later.case.criterion(name).is_none();
        !self.case.has_criteria_of(later.case)
            && !later.has_no_answer()
            && self.case.criteria.iter().any(is_lost)
    }

    /// Nothing was checked, so the criteria that it would have had are not known.
    fn has_no_answer(self) -> bool {
        let outcome = self.case.tally.outcome();
        outcome == Outcome::Error || !outcome.is_decided() && self.case.criteria.is_empty()
    }

    /// Both sides' tallies on the criteria that they share, or `None` if they share none.
    pub fn shared_with(self, later: Self) -> Option<(Tally, Tally)> {
        let has_only_a_verdict = |side: Self| side.case.criteria.is_empty();
        let states_its_verdict = |side: Self| side.attempts.iter().any(|attempt| attempt.overall.is_some());
        let is_whole = self.case.has_criteria_of(later.case)
            || self.has_no_answer()
            || later.has_no_answer()
            || [self, later].into_iter().any(has_only_a_verdict)
                && [self, later].into_iter().all(states_its_verdict);
        if is_whole {
            return Some((self.case.tally, later.case.tally));
        }
        let shared = self.criteria().filter(|&name| later.case.criterion(name).is_some()).collect_vec();
        (!shared.is_empty()).then(|| (self.tally_on(&shared), later.tally_on(&shared)))
    }

    fn tally_on(self, criteria: &[Name]) -> Tally {
        let outcome = |attempt: &Attempt| {
            let verdicts = attempt.scores.iter().filter_map(|score| score.verdict);
            // The source failed it for a reason that no check accounts for.
            let is_unexplained = attempt.overall == Some(Verdict::Fail) && Outcome::of_all(verdicts).passed();
            if attempt.app_failed || is_unexplained {
                return attempt.outcome();
            }
            let shared = attempt.scores.iter().filter(|score| criteria.contains(&score.criterion));
            Outcome::of_all(shared.filter_map(|score| score.verdict))
        };
        self.attempts.iter().map(outcome).collect()
    }
}

/// A criterion that two runs had judged differently.
#[derive(Debug, Clone, PartialEq)]
pub struct JudgeChange {
    pub criterion: Name,
    pub baseline: Vec<Name>,
    pub candidate: Vec<Name>,
}

pub fn judge_changes(baseline: &ScoredRun, candidate: &ScoredRun) -> Vec<JudgeChange> {
    let (before, after) = rayon::join(|| judges(baseline), || judges(candidate));
    let mut changes = Vec::new();
    for (criterion, was) in before {
        if let Some(is) = after.get(&criterion).filter(|&is| *is != was) {
            let (baseline, candidate) = (was.into_iter().collect(), is.iter().copied().collect());
            changes.push(JudgeChange { criterion, baseline, candidate });
        }
    }
    changes
}

fn judges(run: &ScoredRun) -> BTreeMap<Name, BTreeSet<Name>> {
    let scores = run.run.attempts().iter().flat_map(|attempt| &attempt.scores);
    let pairs = scores.filter_map(|score| Some((score.criterion, score.scorer_version?)));
    let mut versions = BTreeMap::<Name, BTreeSet<Name>>::new();
    for (criterion, version) in pairs.collect::<foldhash::HashSet<_>>() {
        versions.entry(criterion).or_default().insert(version);
    }
    versions
}
