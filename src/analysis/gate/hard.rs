//! Hard checks, which no statistic, acceptance or quarantine can excuse.

use std::collections::BTreeMap;

use crate::{
    analysis::{Thresholds, cases::ScoredRun, pairing::Pairing},
    model::{Attempt, Name, Verdict},
};

/// Case ids by criterion.
#[derive(Default)]
pub(super) struct HardChecks {
    pub failed: BTreeMap<Name, Vec<Name>>,
    pub unchecked: BTreeMap<Name, Vec<Name>>,
    /// The baseline had it, and the candidate was not given it.
    pub dropped: BTreeMap<Name, Vec<Name>>,
}

impl HardChecks {
    pub fn of(
        candidate: &ScoredRun,
        against: Option<(&ScoredRun, &Pairing)>,
        thresholds: &Thresholds,
    ) -> Self {
        let mut earlier = vec![(&[][..], false); candidate.cases.len()];
        if let Some((baseline, pairing)) = against {
            for pair in &pairing.pairs {
                if let Some((before, after)) = pair.baseline.zip(pair.candidate) {
                    earlier[after] = (baseline.attempts(&baseline.cases[before]), pair.is_covered);
                }
            }
        }
        let (mut checks, mut criteria) = (Self::default(), Vec::new());
        for (case, (earlier, is_accepted)) in candidate.cases.iter().zip(earlier) {
            let attempts = candidate.attempts(case);
            // The baseline's hard checks count too: dropping one must not be a way through the gate.
            let scores = attempts.iter().chain(earlier).flat_map(|attempt| &attempt.scores);
            criteria.extend(scores.filter(|score| thresholds.is_hard(score)).map(|score| score.criterion));
            criteria.sort_unstable();
            criteria.dedup();
            for criterion in criteria.drain(..) {
                let is_dropped = case.criterion(criterion).is_none() && case.tally.outcome().is_decided();
                let list = if attempts.iter().any(|attempt| fails(attempt, criterion)) {
                    &mut checks.failed
                } else if attempts.iter().all(|attempt| attempt.outcome_of(criterion).passed())
                    || is_dropped && is_accepted
                {
                    continue;
                } else if is_dropped {
                    &mut checks.dropped
                } else {
                    &mut checks.unchecked
                };
                list.entry(criterion).or_default().push(case.id);
            }
        }
        checks
    }
}

fn fails(attempt: &Attempt, criterion: Name) -> bool {
    attempt.scores.iter().any(|score| score.criterion == criterion && score.verdict == Some(Verdict::Fail))
}
