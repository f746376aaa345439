//! The tables that only a whole report has: both runs' figures, the golden set's state, and every case.

use itertools::Itertools;

use super::{cases::failures, golden::health};
use crate::{
    analysis::{cases::Case, golden::health::GoldenHealth, pairing::Change, report::Totals},
    model::{Cell, RunMeta, Table, Tone},
    workbench::{cases::AttemptDetail, compare::Comparison},
};

/// An export shows the table of this name together with the document's sentences.
pub const SUMMARY: &str = "Summary";
/// The text fields that [`cases_table`] shows.
pub const CASE_FIELDS: [&str; 5] = ["input", "expected", "output", "error", "trace_id"];

pub fn figures_table(comparison: &Comparison) -> Table {
    let row = |(meta, totals): (&RunMeta, &Totals)| {
        let [low, high] = totals.interval.map(Cell::Rate);
        let mut row = vec![(&meta.run_id).into(), Cell::Rate(totals.pass_rate), low, high];
        row.extend(
            [totals.passed, totals.cases, totals.errors, totals.unscored, totals.flaky].map(Cell::from),
        );
        row.push(meta.created_at.into());
        row
    };
    let gate = &comparison.gate;
    let baseline = comparison.baseline.as_ref().zip(gate.vs_baseline.as_ref());
    // All of a baseline is no measure for a few picked cases.
    let baseline = baseline.filter(|_| comparison.candidate.meta().picked_from().is_none());
    let sides = baseline.map(|(run, vs)| (run.meta(), &vs.baseline));
    let columns = [
        "run",
        "pass rate",
        "95% from",
        "to",
        "passed",
        "of",
        "errors",
        "unscored",
        "flaky",
        "created (UTC)",
    ];
    Table::new(
        SUMMARY,
        &columns,
        sides.into_iter().chain([(comparison.candidate.meta(), &gate.totals)]).map(row),
    )
}

pub fn golden_table(golden: &GoldenHealth) -> Table {
    let findings = health::findings(golden).into_iter().map(|finding| {
        let status =
            finding.tone.map(|tone| Cell::Status(if tone == Tone::Bad { "act" } else { "check" }, tone));
        vec![finding.text.into(), status.into()]
    });
    let note = |text: String| vec![text.into(), Cell::Empty];
    let rows = itertools::chain!([note(health::headline(golden))], findings, [note(health::basis(golden))]);
    Table::new("Golden set health", &["finding", "status"], rows)
}

/// A row for each case, with the text of one attempt that turned out as the case did.
pub fn cases_table<'a>(cases: impl Iterator<Item = (&'a Case, Option<Change>, AttemptDetail)>) -> Table {
    let unless_empty = |text: String| Cell::from(Some(text).filter(|text| !text.is_empty()));
    let rows = cases.map(|(case, change, attempt)| {
        let (text, attempts) = (&attempt.text, case.tally.rate());
        vec![
            case.id.into(),
            case.tally.outcome().into(),
            change.into(),
            unless_empty(case.failing_criteria().join(", ")),
            text.input.as_ref().into(),
            text.expected.as_ref().into(),
            text.output.as_ref().into(),
            failures(&attempt.scores).into(),
            text.error.as_ref().into(),
            unless_empty(attempt.tags.iter().join(", ")),
            attempts.passed.into(),
            attempts.total.into(),
            attempt.usage.latency_ms.map(Cell::Millis).into(),
            attempt.usage.cost_usd.map(Cell::Usd).into(),
            text.trace_id.as_ref().into(),
        ]
    });
    let columns = [
        "case", "outcome", "change", "failing", "input", "expected", "output", "why", "error", "tags",
        "passes", "attempts", "latency", "cost", "trace",
    ];
    Table::new("All cases", &columns, rows)
}
