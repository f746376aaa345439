//! Why the evidence may not be enough to pass a run.

use serde::Serialize;

use super::VsBaseline;
use crate::{
    analysis::{
        Thresholds,
        baseline::{Absence, exceeds},
        cases::ScoredRun,
        pairing::Pairing,
    },
    model::{Attempt, Mode, Name, Outcome, RunStatus, Verdict},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Gap {
    NotFinished {
        run_id: String,
    },
    NoBaseline {
        why: Absence,
    },
    NoCases,
    NoPairs,
    HardCheckNotEvaluated {
        criterion: Name,
        case_ids: Vec<Name>,
    },
    HardCheckDropped {
        criterion: Name,
        case_ids: Vec<Name>,
    },
    Unscored {
        run_id: String,
        attempts: usize,
        of: usize,
    },
    /// With no baseline, nothing else would count an app's errors against it.
    Errors {
        attempts: usize,
        of: usize,
    },
    LeftOut {
        cases: usize,
        of: usize,
    },
}

pub(super) fn in_run(run: &ScoredRun, thresholds: &Thresholds) -> Vec<Gap> {
    let lacks_a_verdict = |attempt: &&Attempt| match attempt.outcome() {
        Outcome::Error => false,
        Outcome::Unscored | Outcome::ScorerError => true,
        Outcome::Pass | Outcome::Fail => {
            attempt.scores.iter().any(|score| score.verdict == Some(Verdict::Error))
        }
    };
    let lacking = || run.run.attempts().iter().filter(lacks_a_verdict);
    let (attempts, of) = (lacking().count(), run.run.attempts().len());
    let first = lacking().next().map(|attempt| attempt.case_id);
    let is_one_case = lacking().all(|attempt| Some(attempt.case_id) == first);
    let share = thresholds.max_unscored;
    let is_too_many = exceeds(attempts, of, share) && (!is_one_case || exceeds(1, run.cases.len(), share));

    let mut gaps = Vec::new();
    if run.meta().status != RunStatus::Finished {
        gaps.push(Gap::NotFinished { run_id: run.id().into() });
    } else if of == 0 {
        gaps.push(Gap::NoCases);
    }
    if is_too_many {
        gaps.push(Gap::Unscored { run_id: run.id().into(), attempts, of });
    }
    gaps
}

/// When the app failed to answer in most of the run.
pub fn outage(run: &ScoredRun) -> Option<Gap> {
    let all = run.run.attempts();
    let attempts = all.iter().filter(|attempt| attempt.app_failed).count();
    (2 * attempts > all.len()).then_some(Gap::Errors { attempts, of: all.len() })
}

pub(super) fn in_pairing(
    vs: &VsBaseline,
    pairing: &Pairing,
    mode: Mode,
    thresholds: &Thresholds,
) -> Option<Gap> {
    if vs.paired + vs.accepted == 0 {
        return Some(Gap::NoPairs);
    }
    let cases = vs.missing + vs.changed + vs.unpairable + vs.held;
    let mut shares = vec![(cases, vs.baseline.cases)];
    // A smaller run answers for the cases that it set out to run. Retired ones are a share of the whole set.
    if mode != Mode::Full {
        let retired = pairing.pairs.iter().filter(|pair| pair.is_held && pair.candidate.is_none()).count();
        let run = pairing.pairs.iter().filter(|pair| pair.baseline.and(pair.candidate).is_some()).count();
        shares.insert(0, (cases - retired, run));
    }
    let too_many = shares.into_iter().find(|&(cases, of)| exceeds(cases, of, thresholds.max_left_out));
    too_many.map(|(cases, of)| Gap::LeftOut { cases, of })
}
