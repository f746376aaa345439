//! What bears on a comparison besides the two runs: edits of the golden set, and the team's decisions.

use crate::{
    analysis::cases::ScoredRun,
    model::{Acceptance, CaseEdits, CaseValues, Name, NameMap, NameSet, Rescored, Run, digest},
    stats::Rate,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Terms {
    pub rewritten: NameSet,
    pub retired: NameSet,
    /// Criteria on which the baseline's verdicts are those of the candidate's judges.
    pub rescored: NameSet,
    /// The candidate is the baseline's outputs, scored again. Its flips are the change of judge.
    pub has_same_outputs: bool,
    /// It explains another run and tests nothing, so cases that share no criterion are compared whole.
    pub only_explains: bool,
    pub accepted: NameMap<CaseValues>,
    pub accepted_as_gone: NameSet,
    pub quarantined: NameSet,
    /// For cases that were in quarantine when the baseline ran.
    pub before_quarantine: NameMap<CaseValues>,
}

impl Terms {
    pub fn add_edits(&mut self, edits: &CaseEdits) {
        self.rewritten.extend(&edits.rewritten);
        self.retired.extend(&edits.retired);
    }

    /// A later acceptance of a case replaces an earlier one.
    pub fn add_acceptance(&mut self, acceptance: &Acceptance) {
        self.accepted.extend(acceptance.cases.iter().map(|(&id, values)| (id, values.clone())));
        self.accepted_as_gone.extend(&acceptance.gone);
    }
}

impl CaseValues {
    pub fn rate(&self) -> Rate {
        Rate { passed: self.passed, total: self.of }
    }

    /// A criterion's verdict, as if every one of `attempts` had had it.
    pub fn rate_on(&self, criterion: Name, attempts: usize) -> Rate {
        Rate { passed: if self.fails.contains(&criterion) { 0 } else { attempts }, total: attempts }
    }
}

/// The same for two files of the same cases with the same verdicts. It is stored in users' files.
pub fn verdicts_digest(run: &ScoredRun) -> String {
    let of_case = |case| (super::Side::of(run, case).values(), case.id);
    let cases =
        run.cases.iter().map(of_case).map(|(values, id)| (id, values.passed, values.of, values.fails));
    digest(&cases.collect::<Vec<_>>())
}

/// The baseline, with the verdicts that a later run's judges and checks gave its outputs.
pub fn with_rescored(baseline: &ScoredRun, rescored: &Rescored) -> ScoredRun {
    let mut attempts = baseline.run.attempts().to_vec();
    for &(case_id, repeat, criterion, verdict) in &rescored.verdicts {
        let Some(case) = baseline.case(&case_id) else { continue };
        for attempt in attempts[case.attempts.clone()].iter_mut().filter(|attempt| attempt.repeat == repeat) {
            attempt.overall = None;
            for score in attempt.scores.iter_mut().filter(|score| score.criterion == criterion) {
                score.verdict = Some(verdict);
            }
        }
    }
    ScoredRun::new(Run::new(baseline.meta().clone(), attempts))
}
