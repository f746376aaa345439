//! The merge gate: whether a run may ship, and every reason why not.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    Thresholds,
    cases::ScoredRun,
    judges::JudgeDoubt,
    pairing::{Breakdown, Change, Pairing},
    report::{Totals, accuracies},
};
use crate::model::{Attempt, Name, NameSet, Outcome, RunStatus, Verdict};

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
    HardCheck { criterion: Name, case_ids: Vec<Name> },
    Regression { z: f64 },
    CriterionRegression { criterion: Name, broken: usize, fixed: usize, p_adjusted: f64 },
    Incomplete(Gap),
}

/// Why the evidence is not enough to pass a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Gap {
    NotFinished {
        run_id: String,
    },
    NoCases,
    NoPairs,
    HardCheckNotEvaluated {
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

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    NoBaseline,
    JudgeChanged { criterion: Name, baseline: Vec<Name>, candidate: Vec<Name> },
    CriterionVanished { criterion: Name },
    UnequalRepeats,
    JudgeNotTrusted(JudgeDoubt),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VsBaseline {
    pub run_id: String,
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
    pub out_of_scope: usize,
    /// Broken cases where the app or a scorer gave an error.
    pub broken_by_errors: usize,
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
    ) -> Self {
        let baseline = against.map(|(baseline, _)| baseline);
        let compared =
            || against.map(|(baseline, pairing)| vs_baseline(baseline, candidate, pairing, thresholds));
        let warned = || {
            against.map_or(vec![Warning::NoBaseline], |(baseline, pairing)| {
                warnings(baseline, candidate, pairing)
            })
        };
        let ((hard, totals), (vs_baseline, warnings)) = rayon::join(
            || (HardChecks::of(candidate, against, thresholds), Totals::of(candidate)),
            || rayon::join(compared, warned),
        );
        let hard_check_failures = hard.failed.values().flatten().unique().count();

        let mut reasons: Vec<_> = hard
            .failed
            .into_iter()
            .map(|(criterion, case_ids)| Reason::HardCheck { criterion, case_ids })
            .collect();
        reasons.extend(vs_baseline.iter().flat_map(|vs| regressions(vs, thresholds)));
        let gaps = (baseline.into_iter().chain([candidate]).flat_map(|run| gaps_in_run(run, thresholds)))
            .chain(
                hard.unchecked
                    .into_iter()
                    .map(|(criterion, case_ids)| Gap::HardCheckNotEvaluated { criterion, case_ids }),
            )
            .chain(match &vs_baseline {
                Some(vs) => gap_in_pairing(vs, thresholds),
                None => outage(candidate),
            });
        reasons.extend(gaps.map(Reason::Incomplete));

        Self {
            run_id: candidate.id().into(),
            gate: if reasons.is_empty() { Decision::Pass } else { Decision::Fail },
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

/// Case ids by criterion.
#[derive(Default)]
struct HardChecks {
    failed: BTreeMap<Name, Vec<Name>>,
    unchecked: BTreeMap<Name, Vec<Name>>,
}

impl HardChecks {
    fn of(candidate: &ScoredRun, against: Option<(&ScoredRun, &Pairing)>, thresholds: &Thresholds) -> Self {
        let mut earlier = vec![&[][..]; candidate.cases.len()];
        if let Some((baseline, pairing)) = against {
            for (before, after) in pairing.pairs.iter().filter_map(|pair| pair.baseline.zip(pair.candidate)) {
                earlier[after] = baseline.attempts(&baseline.cases[before]);
            }
        }
        let (mut checks, mut criteria) = (Self::default(), Vec::new());
        for (case, earlier) in candidate.cases.iter().zip(earlier) {
            // The baseline's hard checks count too: dropping one must not be a way through the gate.
            let scores = candidate.attempts(case).iter().chain(earlier).flat_map(|attempt| &attempt.scores);
            criteria.extend(scores.filter(|score| thresholds.is_hard(score)).map(|score| score.criterion));
            criteria.sort_unstable();
            criteria.dedup();
            for criterion in criteria.drain(..) {
                let attempts = candidate.attempts(case);
                let mut scores = attempts.iter().flat_map(|attempt| &attempt.scores);
                if scores.any(|score| score.criterion == criterion && score.verdict == Some(Verdict::Fail)) {
                    checks.failed.entry(criterion).or_default().push(case.id);
                } else if attempts.iter().any(|attempt| !attempt.outcome_of(criterion).passed()) {
                    checks.unchecked.entry(criterion).or_default().push(case.id);
                }
            }
        }
        checks
    }
}

fn vs_baseline(
    baseline: &ScoredRun,
    candidate: &ScoredRun,
    pairing: &Pairing,
    thresholds: &Thresholds,
) -> VsBaseline {
    let count = |change| pairing.with(change).count();
    let broken =
        pairing.with(Change::Broken).filter_map(|pair| pair.candidate).map(|index| &candidate.cases[index]);
    let test = &pairing.test;
    VsBaseline {
        run_id: baseline.id().into(),
        paired: test.paired,
        broken: test.broken,
        fixed: test.fixed,
        net_points: test.net_points(),
        z: test.z(),
        p_exact: test.p(),
        deciding_z: test.deciding_z(),
        improved: test.deciding_z() < -thresholds.z,
        missing: count(Change::Missing),
        added: count(Change::Added),
        changed: count(Change::Changed),
        unpairable: count(Change::Unpairable),
        out_of_scope: count(Change::OutOfScope),
        broken_by_errors: broken
            .filter(|case| matches!(case.tally.outcome(), Outcome::Error | Outcome::ScorerError))
            .count(),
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

fn exceeds(part: usize, whole: usize, share: f64) -> bool {
    part as f64 / whole.max(1) as f64 > share
}

fn gaps_in_run(run: &ScoredRun, thresholds: &Thresholds) -> impl Iterator<Item = Gap> {
    let lacks_a_verdict = |attempt: &&Attempt| match attempt.outcome() {
        Outcome::Error => false,
        Outcome::Unscored | Outcome::ScorerError => true,
        Outcome::Pass | Outcome::Fail => {
            attempt.scores.iter().any(|score| score.verdict == Some(Verdict::Error))
        }
    };
    let (attempts, of) =
        (run.run.attempts().iter().filter(lacks_a_verdict).count(), run.run.attempts().len());
    let is_finished = run.meta().status == RunStatus::Finished;
    [
        (!is_finished).then(|| Gap::NotFinished { run_id: run.id().into() }),
        (is_finished && of == 0).then_some(Gap::NoCases),
        exceeds(attempts, of, thresholds.max_unscored).then(|| Gap::Unscored {
            run_id: run.id().into(),
            attempts,
            of,
        }),
    ]
    .into_iter()
    .flatten()
}

fn outage(run: &ScoredRun) -> Option<Gap> {
    let (attempts, of) =
        (run.run.attempts().iter().filter(|attempt| attempt.app_failed).count(), run.run.attempts().len());
    exceeds(attempts, of, 0.5).then_some(Gap::Errors { attempts, of })
}

fn gap_in_pairing(vs: &VsBaseline, thresholds: &Thresholds) -> Option<Gap> {
    let cases = vs.missing + vs.changed + vs.unpairable;
    let of = cases + vs.paired;
    if vs.paired == 0 {
        Some(Gap::NoPairs)
    } else {
        exceeds(cases, of, thresholds.max_left_out).then_some(Gap::LeftOut { cases, of })
    }
}

fn warnings(baseline: &ScoredRun, candidate: &ScoredRun, pairing: &Pairing) -> Vec<Warning> {
    let judges = |run: &ScoredRun| {
        let scores = run.run.attempts().iter().flat_map(|attempt| &attempt.scores);
        let mut versions = BTreeMap::<Name, BTreeSet<Name>>::new();
        let pairs = scores.filter_map(|score| Some((score.criterion, score.scorer_version?)));
        for (criterion, version) in pairs.collect::<foldhash::HashSet<_>>() {
            versions.entry(criterion).or_default().insert(version);
        }
        versions
    };
    let now = judges(candidate);
    let changed = judges(baseline).into_iter().filter_map(|(criterion, was)| {
        let is = now.get(&criterion).filter(|&is| *is != was)?;
        Some(Warning::JudgeChanged {
            criterion,
            baseline: was.into_iter().collect(),
            candidate: is.iter().copied().collect(),
        })
    });

    let kept = accuracies(candidate);
    let in_scope = pairing
        .pairs
        .iter()
        .filter(|pair| pair.change != Change::OutOfScope)
        .filter_map(|pair| pair.baseline);
    let before: NameSet =
        in_scope.flat_map(|index| &baseline.cases[index].criteria).map(|&(name, _)| name).collect();
    let vanished = before.into_iter().filter(|name| !kept.contains_key(name)).sorted();

    changed
        .chain(vanished.map(|criterion| Warning::CriterionVanished { criterion }))
        .chain(pairing.test.has_fractions().then_some(Warning::UnequalRepeats))
        .collect()
}
