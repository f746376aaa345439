//! The stability report in words, tables and JSON.

use itertools::Itertools;
use serde::Serialize;

use super::{
    Document, Layout,
    numbers::{self, count, percent},
    text::{code, plural, some_of},
};
use crate::{
    analysis::report::{CriterionReport, Health, Report, Totals},
    model::{Cell, RunStatus, Table, Tone},
};

impl From<Health> for Cell {
    fn from(health: Health) -> Self {
        Self::Status(health.into(), tone(health))
    }
}

pub fn tone(health: Health) -> Tone {
    match health {
        Health::Healthy => Tone::Good,
        Health::Warning => Tone::Warning,
        Health::Critical => Tone::Bad,
    }
}

pub fn pass_rate(totals: &Totals) -> String {
    format!(
        "Pass rate {}, 95% interval {}.",
        numbers::rate(totals.rate()),
        numbers::interval(totals.interval)
    )
}

/// Errors and unscored cases, which count against the pass rate.
pub fn gaps(totals: &Totals) -> Option<String> {
    let kinds = [
        (totals.errors - totals.scorer_errors, "error"),
        (totals.scorer_errors, "scorer error"),
        (totals.unscored, "unscored case"),
    ];
    let listed =
        kinds.iter().filter(|(cases, _)| *cases > 0).map(|(cases, kind)| plural(*cases, kind)).join(" and ");
    (!listed.is_empty())
        .then(|| format!("{listed} among {}, counted as not passing.", plural(totals.cases, "case")))
}

pub fn cost(totals: &Totals) -> String {
    match totals.cost_usd {
        None => "unknown".into(),
        Some(amount) if totals.attempts_without_cost > 0 => format!("at least {}", numbers::usd(amount)),
        Some(amount) => numbers::usd(amount),
    }
}

/// `None` for a run without repeats.
pub fn repeats(report: &Report) -> Option<String> {
    let rates = report.pass_hat_k.iter().zip(1..=8).map(|(rate, k)| format!("pass^{k} {rate:.3}")).join(", ");
    let totals = &report.totals;
    (totals.attempts > totals.cases).then(|| {
        format!(
            "Over {}: {rates}. {}.",
            plural(totals.attempts, "attempt"),
            plural(totals.flaky, "flaky case")
        )
    })
}

/// What to do about a criterion that is not healthy.
pub fn recommendation(criterion: &CriterionReport) -> Option<String> {
    let failed = criterion.rate.failed();
    let is_most = |cases: usize| 2 * cases > failed;
    let advice = match criterion.commonest_mistake {
        _ if criterion.status == Health::Healthy => return None,
        _ if is_most(criterion.errors) => {
            format!("Errors, not wrong answers, explain {}: fix those and run again", count(criterion.errors))
        }
        _ if criterion.hard => "It is a hard check, so each failure blocks the gate: fix these first".into(),
        _ if is_most(criterion.flaky_failures) => {
            "Most of them pass in some repeats: make the instruction less ambiguous".into()
        }
        Some(mistake) if is_most(mistake.checks) => {
            format!(
                "Mostly it says {} where {} is expected: state that boundary in the prompt",
                mistake.actual, mistake.expected
            )
        }
        _ if criterion.rate.passed == 0 && failed > 1 => {
            "It never passes: check the scorer and the expected values".into()
        }
        _ if criterion.status == Health::Warning => {
            "Check the expected values before changing the prompt".into()
        }
        _ => "Read them for a shared cause, and state the missing rule in the prompt".into(),
    };
    let cases = some_of(&criterion.failed_case_ids, 2);
    Some(format!(
        "{} fails {} of {} ({cases}). {advice}.",
        code(&criterion.criterion),
        count(failed),
        plural(criterion.rate.total, "case")
    ))
}

/// Errors first, since they make every other figure look worse than it is.
pub fn recommendations(report: &Report) -> Vec<String> {
    let first = gaps(&report.totals).map(|gaps| format!("{gaps} Deal with those first."));
    first.into_iter().chain(report.criteria.iter().filter_map(recommendation)).collect()
}

pub fn criteria_table(report: &Report) -> Table {
    let rows = report.criteria.iter().map(|criterion| {
        let [low, high] = criterion.interval.map(Cell::Rate);
        let (passed, total) = (criterion.rate.passed.into(), criterion.rate.total.into());
        vec![
            criterion.criterion.into(),
            criterion.status.into(),
            passed,
            total,
            Cell::Rate(criterion.accuracy),
            low,
            high,
        ]
    });
    Table::new("Criteria", &["criterion", "status", "passed", "of", "accuracy", "95% from", "to"], rows)
}

pub fn tags_table(report: &Report) -> Table {
    let rows = report.by_tag.iter().map(|tag| {
        let [low, high] = tag.interval.map(Cell::Rate);
        vec![tag.tag.into(), tag.passed.into(), tag.cases.into(), Cell::Rate(tag.pass_rate), low, high]
    });
    Table::new("Tags", &["tag", "passed", "of", "pass rate", "95% from", "to"], rows)
}

pub fn measures_table(report: &Report) -> Table {
    let rows = report.measures.iter().map(|measure| {
        let role = if measure.decides { "has a pass mark" } else { "decides nothing without --pass-at" };
        vec![
            measure.criterion.into(),
            measure.mean.into(),
            measure.values.into(),
            Cell::Status(role, Tone::Quiet),
        ]
    });
    Table::new("Numeric scores", &["scorer", "mean", "values", "role"], rows)
}

/// Where a criterion with few values got them wrong.
pub fn mistakes_table(report: &Report) -> Table {
    let rows = report.criteria.iter().flat_map(|criterion| {
        let mistakes = criterion.confusion.iter().filter(|pair| pair.expected != pair.actual);
        mistakes.map(|pair| {
            vec![criterion.criterion.into(), pair.expected.into(), pair.actual.into(), pair.checks.into()]
        })
    });
    Table::new("Expected against actual", &["criterion", "expected", "actual", "checks"], rows)
}

pub fn document(report: &Report) -> Document {
    let (totals, checks) = (&report.totals, report.checks);
    let unfinished = (report.status != RunStatus::Finished).then(|| "This run did not finish.".to_owned());
    let checks = (checks.total > 0).then(|| {
        format!(
            "{} of {} pass ({}).",
            count(checks.passed),
            plural(checks.total, "check"),
            percent(checks.fraction())
        )
    });
    let latency = totals.p95_latency_ms.map_or("unknown".into(), numbers::millis);
    let advice = report.criteria.iter().filter_map(recommendation).map(|text| vec![text.into()]);
    Document::default()
        .heading(format!("{}  {}", report.run_id, report.app), None)
        .sentences(unfinished.into_iter().chain(gaps(totals)), Some(Tone::Warning))
        .sentence(pass_rate(totals))
        .sentences(repeats(report).into_iter().chain(checks), None)
        .sentences([format!("Cost {}. p95 latency {latency}.", cost(totals))], Some(Tone::Quiet))
        .table(criteria_table(report), Layout::Section(40))
        .table(mistakes_table(report), Layout::Section(10))
        .table(measures_table(report), Layout::Section(20))
        .table(tags_table(report), Layout::Section(12))
        .table(Table::new("Recommendations", &["recommendation"], advice), Layout::Section(8))
}

#[derive(Serialize)]
pub struct ReportJson<'a> {
    #[serde(flatten)]
    report: &'a Report,
    recommendations: Vec<String>,
}

pub fn json(report: &Report) -> ReportJson<'_> {
    ReportJson { report, recommendations: recommendations(report) }
}
