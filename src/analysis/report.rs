//! The stability report: one run's pass rate, and each criterion's accuracy, worst first.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;
use strum::IntoStaticStr;

use super::{Thresholds, cases::ScoredRun};
use crate::{
    model::{Attempt, Name, NameMap, Outcome, RunStatus, Verdict},
    stats::{Rate, pass_hat_k, quantile},
};

/// A criterion with more values than this gets no table of expected against actual.
const MOST_LABELS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Critical,
    Warning,
    Healthy,
}

impl Health {
    pub fn of(accuracy: Rate, thresholds: &Thresholds) -> Self {
        match accuracy.fraction() {
            fraction if fraction >= thresholds.healthy => Self::Healthy,
            fraction if fraction >= thresholds.warning => Self::Warning,
            _ => Self::Critical,
        }
    }
}

/// A run's cases by outcome, and what it used.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Totals {
    pub cases: usize,
    pub attempts: usize,
    pub passed: usize,
    /// App errors and scorer errors.
    pub errors: usize,
    pub scorer_errors: usize,
    pub unscored: usize,
    pub flaky: usize,
    pub pass_rate: f64,
    pub interval: [f64; 2],
    /// Over the attempts that state one; `None` when none does.
    pub cost_usd: Option<f64>,
    pub attempts_without_cost: usize,
    pub p95_latency_ms: Option<f64>,
}

impl Totals {
    pub fn of(run: &ScoredRun) -> Self {
        let count = |outcome| run.cases.iter().filter(|case| case.tally.outcome() == outcome).count();
        let usages = || run.run.attempts().iter().map(|attempt| attempt.usage);
        // A cached answer's time says nothing about the app.
        let latencies =
            usages().filter(|usage| usage.cached != Some(true)).filter_map(|usage| usage.latency_ms);
        let rate = run.pass_rate();
        Self {
            cases: rate.total,
            attempts: run.run.attempts().len(),
            passed: rate.passed,
            errors: count(Outcome::Error) + count(Outcome::ScorerError),
            scorer_errors: count(Outcome::ScorerError),
            unscored: count(Outcome::Unscored),
            flaky: run.cases.iter().filter(|case| case.tally.is_flaky()).count(),
            pass_rate: rate.fraction(),
            interval: rate.interval(),
            cost_usd: usages().filter_map(|usage| usage.cost_usd).reduce(|a, b| a + b),
            attempts_without_cost: usages().filter(|usage| usage.cost_usd.is_none()).count(),
            p95_latency_ms: quantile(latencies.collect(), 0.95),
        }
    }

    pub fn rate(&self) -> Rate {
        Rate { passed: self.passed, total: self.cases }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CriterionReport {
    pub criterion: Name,
    /// Over the cases that have this criterion.
    #[serde(flatten)]
    pub rate: Rate,
    pub accuracy: f64,
    pub interval: [f64; 2],
    pub status: Health,
    pub hard: bool,
    /// Failed cases where the app or the scorer gave an error.
    pub errors: usize,
    /// Failed cases that passed in some of their attempts.
    pub flaky_failures: usize,
    pub failed_case_ids: Vec<Name>,
    /// Checks by expected and actual value, for a criterion with few values.
    pub confusion: Vec<Confusion>,
    #[serde(skip)]
    pub commonest_mistake: Option<Confusion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Confusion {
    pub expected: Name,
    pub actual: Name,
    pub checks: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TagReport {
    pub tag: Name,
    pub cases: usize,
    pub passed: usize,
    pub pass_rate: f64,
    pub interval: [f64; 2],
}

/// The mean of a scorer's numbers.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Measure {
    pub criterion: Name,
    pub mean: f64,
    pub values: usize,
    /// False where it has no pass mark.
    pub decides: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub run_id: String,
    pub app: String,
    pub status: RunStatus,
    #[serde(flatten)]
    pub totals: Totals,
    pub pass_hat_k: Vec<f64>,
    /// Every check of every attempt, counted alike.
    pub checks: Rate,
    pub criteria: Vec<CriterionReport>,
    pub measures: Vec<Measure>,
    pub by_tag: Vec<TagReport>,
}

impl Report {
    pub fn of(run: &ScoredRun, thresholds: &Thresholds) -> Self {
        let attempts = run.run.attempts();
        let checks = attempts.iter().flat_map(|attempt| {
            let verdicts = attempt.scores.iter().filter_map(|score| score.verdict);
            verdicts.map(|verdict| verdict == Verdict::Pass && !attempt.app_failed)
        });
        Self {
            run_id: run.id().into(),
            app: run.meta().app.clone(),
            status: run.meta().status,
            totals: Totals::of(run),
            pass_hat_k: pass_hat_k(&run.cases.iter().map(|case| case.tally.rate()).collect::<Vec<_>>()),
            checks: checks.collect(),
            criteria: criteria(run, thresholds),
            measures: measures(attempts),
            by_tag: by_tag(run),
        }
    }
}

/// Each criterion's accuracy over the cases that have it.
pub fn accuracies(run: &ScoredRun) -> NameMap<Rate> {
    let mut rates = NameMap::<Rate>::default();
    for (name, tally) in run.cases.iter().flat_map(|case| &case.criteria) {
        rates.entry(*name).or_default().add(tally.passed());
    }
    rates
}

fn criteria(run: &ScoredRun, thresholds: &Thresholds) -> Vec<CriterionReport> {
    let start = |(criterion, rate): (Name, Rate)| {
        let report = CriterionReport {
            criterion,
            rate,
            accuracy: rate.fraction(),
            interval: rate.interval(),
            status: Health::of(rate, thresholds),
            hard: false,
            errors: 0,
            flaky_failures: 0,
            commonest_mistake: None,
            failed_case_ids: Vec::new(),
            confusion: Vec::new(),
        };
        (criterion, (report, Some(BTreeMap::<(Name, Name), usize>::new())))
    };
    let mut reports: NameMap<_> = accuracies(run).into_iter().map(start).collect();
    for case in &run.cases {
        for (name, tally) in &case.criteria {
            let Some((report, _)) = reports.get_mut(name) else { continue };
            report.errors += usize::from(!tally.outcome().is_decided());
            report.flaky_failures += usize::from(tally.is_flaky() && !tally.passed());
            report.failed_case_ids.extend((!tally.passed()).then_some(case.id));
        }
    }
    for score in run.run.attempts().iter().flat_map(|attempt| &attempt.scores) {
        let Some((report, pairs)) = reports.get_mut(&score.criterion) else { continue };
        report.hard |= thresholds.is_hard(score);
        if let (Some(counts), Some(labels)) = (pairs.as_mut(), score.labels) {
            *counts.entry(labels).or_default() += 1;
            pairs.take_if(|counts| counts.len() > MOST_LABELS * MOST_LABELS);
        }
    }
    let mut reports: Vec<_> = reports
        .into_values()
        .map(|(report, pairs)| {
            let confusion = confusion(pairs.unwrap_or_default());
            let mistakes = confusion.iter().filter(|pair| pair.expected != pair.actual);
            CriterionReport {
                commonest_mistake: mistakes.max_by_key(|pair| pair.checks).copied(),
                confusion,
                ..report
            }
        })
        .collect();
    reports.sort_by(|a, b| a.accuracy.total_cmp(&b.accuracy).then(a.criterion.cmp(&b.criterion)));
    reports
}

fn confusion(pairs: BTreeMap<(Name, Name), usize>) -> Vec<Confusion> {
    let labels = pairs.keys().flat_map(|&(expected, actual)| [expected, actual]).unique().count();
    let rows = pairs.into_iter().map(|((expected, actual), checks)| Confusion { expected, actual, checks });
    if labels <= MOST_LABELS { rows.collect() } else { Vec::new() }
}

/// Scorers that only ever give 0 or 1 are left out: their mean is their accuracy.
fn measures(attempts: &[Attempt]) -> Vec<Measure> {
    let mut found = NameMap::<(Measure, bool)>::default();
    for score in attempts.iter().flat_map(|attempt| &attempt.scores) {
        let Some(value) = score.value else { continue };
        let start = (Measure { criterion: score.criterion, mean: 0.0, values: 0, decides: false }, false);
        let (measure, is_graded) = found.entry(score.criterion).or_insert(start);
        measure.values += 1;
        measure.mean += (value - measure.mean) / measure.values as f64;
        measure.decides |= score.verdict.is_some();
        *is_graded |= score.verdict.is_none() || (value != 0.0 && value != 1.0);
    }
    let mut measures: Vec<_> = found.into_values().filter(|found| found.1).map(|found| found.0).collect();
    measures.sort_by_key(|measure| measure.criterion);
    measures
}

fn by_tag(run: &ScoredRun) -> Vec<TagReport> {
    let mut rates = NameMap::<Rate>::default();
    for case in &run.cases {
        run.tags(case).iter().for_each(|&tag| rates.entry(tag).or_default().add(case.tally.passed()));
    }
    let report = |(tag, rate): (Name, Rate)| TagReport {
        tag,
        cases: rate.total,
        passed: rate.passed,
        pass_rate: rate.fraction(),
        interval: rate.interval(),
    };
    let mut tags: Vec<_> = rates.into_iter().map(report).collect();
    tags.sort_by(|a, b| a.pass_rate.total_cmp(&b.pass_rate).then(a.tag.cmp(&b.tag)));
    tags
}
