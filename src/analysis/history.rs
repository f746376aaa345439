//! A case's verdicts over recent runs, which tell a flake from a regression.

use serde::Serialize;

use super::cases::ScoredRun;
use crate::model::{Departure, Name, NameMap, Outcome, RunMeta, is_same_commit};

/// How many runs a history looks back over, the newest included.
pub const HISTORY_RUNS: usize = 20;

/// A case in one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Mark {
    pub outcome: Outcome,
    pub flaky: bool,
}

#[derive(Debug, Clone, Default)]
pub struct History {
    /// Oldest first.
    pub runs: Vec<RunMeta>,
    marks: NameMap<Vec<Option<Mark>>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CaseHistory<'a> {
    /// One for each of [`History::runs`]; `None` where that run did not have the case.
    pub marks: &'a [Option<Mark>],
    /// Where the present stretch of failures began, if the case passed before it.
    pub first_broke_in: Option<&'a RunMeta>,
    /// Before the newest run, its verdict has moved while prompt and model stayed the same.
    pub flipped_with_no_change: bool,
}

impl History {
    /// Adds a run that is newer than those so far.
    pub fn push(&mut self, run: &ScoredRun) {
        self.runs.push(run.meta().clone());
        for case in &run.cases {
            let marks = self.marks.entry(case.id).or_default();
            marks.resize(self.runs.len() - 1, None);
            marks.push(Some(Mark { outcome: case.tally.outcome(), flaky: case.tally.is_flaky() }));
        }
        self.marks.values_mut().for_each(|marks| marks.resize(self.runs.len(), None));
    }

    pub fn of(&self, case_id: Name) -> CaseHistory<'_> {
        let marks = self.marks.get(&case_id).map_or(&[][..], Vec::as_slice);
        let seen = || self.runs.iter().zip(marks).filter_map(|(run, mark)| Some((run, (*mark)?)));

        let last_pass = marks.iter().rposition(|mark| mark.is_some_and(|mark| mark.outcome.passed()));
        let first_broke_in =
            last_pass.and_then(|pass| (pass + 1..marks.len()).find(|&run| marks[run].is_some()));

        let newest = self.runs.last();
        let earlier: Vec<_> =
            seen().filter(|(run, mark)| Some(*run) != newest && mark.outcome.is_decided()).collect();
        let flipped = earlier
            .windows(2)
            .any(|two| two[0].1.outcome != two[1].1.outcome && same_version(two[0].0, two[1].0));
        CaseHistory {
            marks,
            first_broke_in: first_broke_in.map(|index| &self.runs[index]),
            flipped_with_no_change: flipped || earlier.iter().any(|(_, mark)| mark.flaky),
        }
    }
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
