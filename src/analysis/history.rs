//! A case's verdicts over recent runs, which tell a flake from a regression.

use serde::Serialize;

use super::cases::ScoredRun;
use crate::model::{Name, NameMap, Outcome, RunMeta};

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

/// Runs that name no version at all, or that ran on uncommitted changes, give
/// no grounds for saying that nothing changed.
pub(super) fn same_version(a: &RunMeta, b: &RunMeta) -> bool {
    let differ_in = |key| a.details.get(key) != b.details.get(key);
    let is_uncommitted = |run: &RunMeta| run.details.contains_key("uncommitted");
    if ["prompt_hash", "overrides", "checks", "rescore_of"].into_iter().any(differ_in)
        || [a, b].into_iter().any(is_uncommitted)
    {
        return false;
    }
    if a.prompt_version.is_some() {
        (&a.prompt_version, &a.model) == (&b.prompt_version, &b.model)
    } else {
        a.commit.is_some() && (&a.commit, &a.model) == (&b.commit, &b.model)
    }
}
