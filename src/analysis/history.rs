//! A case's verdicts over recent runs, which tell a flake from a regression.

use itertools::Itertools;
use serde::Serialize;

use super::{
    cases::{Case, ScoredRun},
    pairing::Side,
};
use crate::model::{Departure, Name, NameMap, Outcome, RunMeta, is_same_commit};

/// How many runs a history looks back over, the newest included.
pub const HISTORY_RUNS: usize = 20;

/// A case in one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Mark {
    pub outcome: Outcome,
    pub flaky: bool,
    /// Differs once the case's input or expected value does.
    #[serde(skip)]
    pub edition: u64,
}

impl Mark {
    pub fn of(run: &ScoredRun, case: &Case) -> Self {
        let [input, expected, ..] = Side::of(run, case).fingerprints().map(Option::unwrap_or_default);
        Self {
            outcome: case.tally.outcome(),
            flaky: case.tally.is_flaky(),
            edition: input ^ expected.rotate_left(1),
        }
    }
}

/// A case's mark in a run, and whether that run could be a baseline.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub run: &'a RunMeta,
    pub qualifies: bool,
    pub mark: Mark,
}

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub runs: Vec<RunMeta>,
    /// For each of `runs`, whether it could be a baseline.
    qualified: Vec<bool>,
    marks: NameMap<Vec<Option<Mark>>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CaseHistory<'a> {
    /// One for each of [`History::runs`]; `None` where that run did not have the case.
    pub marks: &'a [Option<Mark>],
    /// Where the present stretch of failures began, if the case passed before it.
    pub first_broke_in: Option<&'a RunMeta>,
    /// Before the newest run, its verdict has varied while prompt, model and code did not.
    pub flipped_with_no_change: bool,
}

impl History {
    /// Adds a run that is newer than those so far.
    pub fn push(&mut self, run: &ScoredRun, qualifies: bool) {
        self.qualified.push(qualifies);
        self.runs.push(run.meta().clone());
        for case in &run.cases {
            let marks = self.marks.entry(case.id).or_default();
            marks.resize(self.runs.len() - 1, None);
            marks.push(Some(Mark::of(run, case)));
        }
        self.marks.values_mut().for_each(|marks| marks.resize(self.runs.len(), None));
    }

    pub fn of(&self, case_id: Name) -> CaseHistory<'_> {
        let marks = self.marks.get(&case_id).map_or(&[][..], Vec::as_slice);
        let last_pass = marks.iter().rposition(|mark| mark.is_some_and(|mark| mark.outcome.passed()));
        let first_broke_in =
            last_pass.and_then(|pass| (pass + 1..marks.len()).find(|&run| marks[run].is_some()));

        let earlier =
            itertools::izip!(&self.runs, &self.qualified, marks).take(marks.len().saturating_sub(1));
        let earlier =
            earlier.filter_map(|(run, &qualifies, mark)| Some(Sighting { run, qualifies, mark: (*mark)? }));
        CaseHistory {
            marks,
            first_broke_in: first_broke_in.map(|index| &self.runs[index]),
            flipped_with_no_change: is_flaky(earlier),
        }
    }
}

/// Whether the verdict has varied while prompt, model and code did not. Across commits that takes a
/// flip and a flip back among runs that passed their gates, so a break and its revert are not one.
pub fn is_flaky<'a>(oldest_first: impl Iterator<Item = Sighting<'a>>) -> bool {
    let seen = oldest_first.filter(|one| one.mark.outcome.is_decided()).collect_vec();
    let differ =
        |a: &Sighting, b: &Sighting| a.mark.outcome != b.mark.outcome && a.mark.edition == b.mark.edition;
    if seen.iter().any(|one| one.mark.flaky) {
        return true;
    }
    if seen.iter().map(|one| one.mark.outcome).all_equal() {
        return false;
    }
    let within_a_version =
        seen.iter().tuple_combinations().any(|(a, b)| differ(a, b) && same_version(a.run, b.run));
    let qualified = seen.iter().filter(|one| one.qualifies).collect_vec();
    let mut stretches =
        qualified.chunk_by(|a, b| a.mark.edition == b.mark.edition && same_settings(a.run, b.run));
    within_a_version
        || stretches.any(|stretch| stretch.windows(2).filter(|two| differ(two[0], two[1])).count() >= 2)
}

/// Whether prompt, model and code were all the same. Without a commit, the code is not known to be.
pub(super) fn same_version(a: &RunMeta, b: &RunMeta) -> bool {
    let is_committed = |run: &RunMeta| !run.provenance.departs(Departure::UncommittedEdits);
    let commits = a.commit.as_ref().zip(b.commit.as_ref());
    commits.is_some_and(|(a, b)| is_same_commit(a, b))
        && is_committed(a)
        && is_committed(b)
        && same_settings(a, b)
}

fn same_settings(a: &RunMeta, b: &RunMeta) -> bool {
    let (was, is) = (&a.provenance, &b.provenance);
    (&a.prompt_version, &a.model, &was.prompt_hash, &was.model_settings)
        == (&b.prompt_version, &b.model, &is.prompt_hash, &is.model_settings)
        && (&was.overrides, &was.checks, &was.app_checks, &was.rescore_of)
            == (&is.overrides, &is.checks, &is.app_checks, &is.rescore_of)
}
