//! Judges' calibrations, as words and tables.

use serde::Serialize;

use super::{
    Document, Layout, numbers,
    text::{plural, some_of},
};
use crate::{
    analysis::{
        Thresholds,
        judges::{Calibration, Figures, JudgeDoubt, JudgeStatus, Judged, VersionComparison},
    },
    model::{Cell, JudgeVersion, Table, Tone},
    stats::{Confusion, Rate},
};

const PRINTED_MISSES: usize = 20;

pub fn tone(status: JudgeStatus) -> Tone {
    match status {
        JudgeStatus::Trusted => Tone::Good,
        JudgeStatus::Uncalibrated => Tone::Warning,
        JudgeStatus::Untrusted => Tone::Bad,
    }
}

pub fn doubt(JudgeDoubt { judge, status, criteria }: &JudgeDoubt) -> String {
    let criteria: Vec<_> = criteria.iter().map(|name| format!("`{name}`")).collect();
    format!("The judge of {}, {judge}, is {}.", some_of(&criteria, 2), <&str>::from(status))
}

fn kappa(confusion: Confusion) -> String {
    confusion.kappa().map_or("undefined".into(), |kappa| format!("{kappa:.3}"))
}

fn kappa_cell(confusion: Confusion) -> Cell {
    confusion.kappa().map(|kappa| (kappa * 1e3).round() / 1e3).into()
}

fn rate_cell(rate: Rate) -> Cell {
    (rate.total > 0).then(|| Cell::Rate(rate.fraction())).into()
}

const FIGURES: [&str; 5] = ["cases", "agreement", "fail recall", "95% interval", "kappa"];

fn figures(confusion: Confusion) -> [Cell; 5] {
    let recall = confusion.fail_recall();
    let interval = (recall.total > 0).then(|| numbers::interval(recall.interval()));
    [
        confusion.total().into(),
        rate_cell(confusion.agreement()),
        rate_cell(recall),
        interval.into(),
        kappa_cell(confusion),
    ]
}

pub fn table(calibrations: &[Calibration]) -> Table {
    let row = |own: &Calibration| {
        let status = Cell::Status(own.status.into(), tone(own.status));
        let start = [own.judge.judge_id.into(), own.judge.judge_version.into(), status];
        let ceiling = own.ceiling.map(|ceiling| kappa_cell(ceiling.confusion));
        start.into_iter().chain(figures(own.confusion)).chain([ceiling.into()]).collect()
    };
    let columns = [&["judge", "version", "status"][..], &FIGURES, &["human kappa"]].concat();
    Table::new("Judges", &columns, calibrations.iter().map(row))
}

/// Why it has its status.
fn verdict(calibration: &Calibration, thresholds: &Thresholds) -> String {
    let Thresholds { judge_labels, judge_failures, judge_recall, judge_kappa, .. } = thresholds;
    let bar = format!("fail recall from {} and kappa from {judge_kappa}", numbers::percent(*judge_recall));
    match calibration.status {
        JudgeStatus::Trusted => format!("It meets the bar: {bar}."),
        JudgeStatus::Untrusted => format!("Trust takes {bar}."),
        JudgeStatus::Uncalibrated => format!(
            "A calibration takes {judge_labels} labelled targets with {judge_failures} failures. It has {} with {}.",
            calibration.confusion.total(),
            calibration.confusion.fail_recall().total
        ),
    }
}

/// The status, the figures and the confusion table.
pub fn summary(calibration: &Calibration, thresholds: &Thresholds) -> Document {
    let Calibration { judge, status, confusion, ceiling, disputes, .. } = calibration;
    let (agreement, recall) = (confusion.agreement(), confusion.fail_recall());
    let ceiling =
        ceiling.map_or("No target has two labellers, so the human ceiling is unknown.".into(), |ceiling| {
            let ([first, second], shared) = (ceiling.labellers, plural(ceiling.confusion.total(), "target"));
            format!(
                "The human ceiling is kappa {}, between {first} and {second} on {shared}.",
                kappa(ceiling.confusion)
            )
        });
    let sentences = [
        Some(verdict(calibration, thresholds)),
        (recall.total > 0).then(|| {
            format!(
                "Fail recall {}, 95% interval {}.",
                numbers::rate(recall),
                numbers::interval(recall.interval())
            )
        }),
        (agreement.total > 0)
            .then(|| format!("Agreement {}, kappa {}.", numbers::rate(agreement), kappa(*confusion))),
        (agreement.total > 0).then_some(ceiling),
    ];
    let left_out = [
        (!disputes.is_empty())
            .then(|| format!("Left out as disputed by their labellers: {}.", some_of(disputes, 5))),
        (calibration.judge_errors > 0).then(|| {
            format!("Left out, as the judge gave no verdict: {}.", plural(calibration.judge_errors, "target"))
        }),
        (calibration.unlabelled > 0).then(|| {
            format!("Not labelled under its rubric: {}.", plural(calibration.unlabelled, "judged target"))
        }),
    ];
    let rows = [
        vec!["people pass".into(), confusion.both_pass.into(), confusion.false_alarms.into()],
        vec!["people fail".into(), confusion.missed.into(), confusion.both_fail.into()],
    ];
    let rows = rows.into_iter().filter(|_| agreement.total > 0);
    Document::default()
        .heading(format!("{judge} is {}", <&str>::from(status)), Some(tone(*status)))
        .sentences(sentences.into_iter().flatten(), None)
        .sentences(left_out.into_iter().flatten(), Some(Tone::Quiet))
        .table(Table::new("Confusion", &["targets", "judge passes", "judge fails"], rows), Layout::Section(2))
}

pub fn calibration(calibration: &Calibration, thresholds: &Thresholds) -> Document {
    let row = |judged: &Judged| vec![(&judged.target_id).into(), judged.reason.as_ref().into()];
    let missed = Table::new(
        "Missed failures",
        &["target", "the judge's reasoning"],
        calibration.missed_failures().map(row),
    );
    summary(calibration, thresholds).table(missed, Layout::Section(PRINTED_MISSES))
}

pub fn comparison(VersionComparison { versions, shift }: &VersionComparison) -> Document {
    let [(before, _), (after, _)] = versions;
    let document = Document::default().heading(format!("{after} against {before}"), None);
    if shift.paired == 0 {
        let step = format!("`flipside judge score {}` scores the labelled targets.", after.judge_id);
        return document.sentence("They have scored no labelled target in common.").sentence(step);
    }
    let noise = if shift.is_beyond_noise() { "more than noise" } else { "within noise" };
    let row = |&(judge, confusion): &(JudgeVersion, Confusion)| {
        [judge.judge_version.into()].into_iter().chain(figures(confusion)).collect()
    };
    let columns = [&["version"][..], &FIGURES].concat();
    document
        .sentence(format!(
            "On the same {}, it now agrees with people on {} and no longer on {}. That is {noise} (p {}).",
            plural(shift.paired, "labelled target"),
            plural(shift.gained.len(), "other"),
            shift.lost.len(),
            numbers::p_value(shift.p)
        ))
        .table(Table::new("Versions", &columns, versions.iter().map(row)), Layout::Section(2))
}

pub fn comparison_json(VersionComparison { versions, shift }: &VersionComparison) -> impl Serialize {
    let side = |(judge, confusion): (JudgeVersion, Confusion)| Figures::of(judge, confusion);
    serde_json::json!({ "before": side(versions[0]), "after": side(versions[1]), "shift": shift })
}
