//! The merge gate: whether a run may ship, and every reason why not.

mod gaps;
mod hard;
mod warnings;

pub use gaps::{Gap, outage};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
pub use warnings::{Staleness, Warning, main_fails_too};

use self::hard::HardChecks;
use super::{
    Thresholds,
    baseline::Choice,
    cases::ScoredRun,
    pairing::{Breakdown, Change, Pairing},
    report::Totals,
};
use crate::model::Name;

/// Goes up whenever the same two runs could get another verdict. It is stored with each verdict.
pub const RULES_VERSION: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Pass,
    Fail,
}

#[derive(Debug, Clone, PartialEq, Serialize, IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    HardCheck {
        criterion: Name,
        case_ids: Vec<Name>,
    },
    Regression {
        z: f64,
    },
    CriterionRegression {
        criterion: Name,
        broken: usize,
        fixed: usize,
        p_adjusted: f64,
    },
    Incomplete(Gap),
    /// For cases picked from another run, in place of the tests of noise.
    FailingOnRerun {
        case_ids: Vec<Name>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VsBaseline {
    pub run_id: String,
    pub commit: Option<String>,
    pub paired: usize,
    pub broken: usize,
    pub fixed: usize,
    pub net_points: f64,
    pub z: f64,
    /// `z`, or nearer to 0 where unequal repeats could produce that `z` by chance.
    pub deciding_z: f64,
    pub p_exact: f64,
    /// The change is as far beyond noise as a regression must be, in the other direction.
    pub improved: bool,
    pub missing: usize,
    pub added: usize,
    pub changed: usize,
    pub unpairable: usize,
    pub edited: usize,
    /// Cases that passed, or passed a check, before an edit took that out of the test.
    pub held: usize,
    pub accepted: usize,
    pub quarantined: usize,
    pub out_of_scope: usize,
    /// Broken cases where the app or a scorer gave an error.
    pub broken_by_errors: usize,
    /// As many of those as errors of the baseline went away. The tests count these as fixed.
    pub cancelled_errors: usize,
    /// The smallest net drop that would have failed the gate; `None` when no drop could have.
    pub detectable_points: Option<f64>,
    pub baseline: Totals,
    pub by_criterion: Vec<Breakdown>,
    pub by_tag: Vec<Breakdown>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Gate {
    pub run_id: String,
    pub gate: Decision,
    pub rules: usize,
    /// Front ends add each one's message, so these are serialised there.
    #[serde(skip)]
    pub reasons: Vec<Reason>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    #[serde(flatten)]
    pub totals: Totals,
    /// Cases.
    pub hard_check_failures: usize,
    pub vs_baseline: Option<VsBaseline>,
}

impl Gate {
    pub fn of(
        candidate: &ScoredRun,
        against: Option<(&ScoredRun, &Pairing)>,
        thresholds: &Thresholds,
        choice: &Choice,
    ) -> Self {
        let compared =
            || against.map(|(baseline, pairing)| vs_baseline(baseline, candidate, pairing, thresholds));
        let warned = || against.map(|(baseline, pairing)| warnings::of_pairing(baseline, candidate, pairing));
        let ((hard, totals), (vs_baseline, warnings)) = rayon::join(
            || (HardChecks::of(candidate, against, thresholds), Totals::of(candidate)),
            || rayon::join(compared, warned),
        );
        let hard_check_failures = hard.failed.values().flatten().unique().count();

        let mut reasons = Vec::new();
        reasons.extend(
            hard.failed.into_iter().map(|(criterion, case_ids)| Reason::HardCheck { criterion, case_ids }),
        );
        let mut gaps = Vec::new();
        gaps.extend(against.iter().flat_map(|(baseline, _)| gaps::in_run(baseline, thresholds)));
        gaps.extend(gaps::in_run(candidate, thresholds));
        gaps.extend(
            hard.unchecked
                .into_iter()
                .map(|(criterion, case_ids)| Gap::HardCheckNotEvaluated { criterion, case_ids }),
        );
        gaps.extend(
            hard.dropped
                .into_iter()
                .map(|(criterion, case_ids)| Gap::HardCheckDropped { criterion, case_ids }),
        );
        if candidate.meta().picked_from().is_some() {
            reasons.extend(failing_on_rerun(candidate));
        } else if let Some((vs, (_, pairing))) = vs_baseline.as_ref().zip(against) {
            reasons.extend(regressions(vs, thresholds));
            gaps.extend(gaps::in_pairing(vs, pairing, candidate.meta().mode, thresholds));
        } else {
            gaps.extend(outage(candidate));
            gaps.extend(
                choice.absence.filter(|_| choice.lacks_a_baseline()).map(|why| Gap::NoBaseline { why }),
            );
        }
        reasons.extend(gaps.into_iter().map(Reason::Incomplete));

        let mut warnings = warnings.unwrap_or(vec![Warning::NoBaseline]);
        warnings.extend(warnings::of_choice(choice));
        warnings.extend(warnings::of_run(candidate));
        Self {
            run_id: candidate.id().into(),
            gate: if reasons.is_empty() { Decision::Pass } else { Decision::Fail },
            rules: RULES_VERSION,
            reasons,
            warnings,
            totals,
            hard_check_failures,
            vs_baseline,
        }
    }

    pub fn passed(&self) -> bool {
        self.gate == Decision::Pass
    }
}

impl Reason {
    /// Whether it comes of comparing two runs, so that an acceptance can settle it.
    pub fn can_be_accepted(&self) -> bool {
        match self {
            Self::Regression { .. } | Self::CriterionRegression { .. } => true,
            Self::Incomplete(gap) => {
                matches!(gap, Gap::NoPairs | Gap::LeftOut { .. } | Gap::HardCheckDropped { .. })
            }
            Self::HardCheck { .. } | Self::FailingOnRerun { .. } => false,
        }
    }
}

fn failing_on_rerun(run: &ScoredRun) -> Option<Reason> {
    let case_ids = run.cases.iter().filter(|case| !case.tally.passed()).map(|case| case.id).collect_vec();
    (!case_ids.is_empty()).then_some(Reason::FailingOnRerun { case_ids })
}

fn vs_baseline(
    baseline: &ScoredRun,
    candidate: &ScoredRun,
    pairing: &Pairing,
    thresholds: &Thresholds,
) -> VsBaseline {
    let count = |change| pairing.with(change).count();
    let test = &pairing.test;
    VsBaseline {
        run_id: baseline.id().into(),
        commit: baseline.meta().commit.clone(),
        paired: test.paired,
        broken: test.broken,
        fixed: test.fixed,
        net_points: test.net_points(),
        z: test.z(),
        p_exact: test.p(),
        deciding_z: test.deciding_z(),
        improved: test.deciding_z() < -thresholds.z && candidate.meta().picked_from().is_none(),
        missing: count(Change::Missing),
        added: count(Change::Added),
        changed: count(Change::Changed),
        unpairable: count(Change::Unpairable),
        edited: count(Change::Edited),
        held: pairing.pairs.iter().filter(|pair| pair.is_held).count(),
        accepted: count(Change::Accepted),
        quarantined: count(Change::Quarantined),
        out_of_scope: count(Change::OutOfScope),
        broken_by_errors: test.broken_by_errors,
        cancelled_errors: test.cancelled_errors(),
        detectable_points: test.detectable_points(thresholds.z),
        baseline: Totals::of(baseline),
        by_criterion: pairing.by_criterion.clone(),
        by_tag: pairing.by_tag.clone(),
    }
}

fn regressions(vs: &VsBaseline, thresholds: &Thresholds) -> impl Iterator<Item = Reason> {
    let of_criteria =
        vs.by_criterion.iter().filter(|test| test.regressed).map(|test| Reason::CriterionRegression {
            criterion: test.name,
            broken: test.broken,
            fixed: test.fixed,
            p_adjusted: test.p_adjusted.unwrap_or(test.p_exact),
        });
    (vs.deciding_z > thresholds.z)
        .then_some(Reason::Regression { z: vs.deciding_z })
        .into_iter()
        .chain(of_criteria)
}
