//! Judges' calibrations, as words and tables.

use serde::Serialize;

use super::{
    Document, Layout, numbers,
    text::{code, plural, some_of},
};
use crate::{
    analysis::{
        Thresholds,
        judges::{Calibration, Figures, JudgeDoubt, JudgeStatus, Judged, VersionComparison},
    },
    model::{Cell, JudgeVersion, Table, Tone},
    stats::{Confusion, Rate},
    workbench::judges::{
        draw::Draw,
        drift::{ANCHORS, Drift},
        scoring::Scoring,
    },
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
    let criteria: Vec<_> = criteria.iter().map(|name| code(name)).collect();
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
fn verdict(calibration: &Calibration) -> String {
    let Thresholds { judge_labels, judge_failures, judge_recall, judge_kappa, .. } = &calibration.thresholds;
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
pub fn summary(calibration: &Calibration) -> Document {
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
        Some(verdict(calibration)),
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

pub fn calibration(calibration: &Calibration) -> Document {
    let row = |judged: &Judged| vec![(&judged.target_id).into(), judged.reason.as_ref().into()];
    let missed = Table::new(
        "Missed failures",
        &["target", "the judge's reasoning"],
        calibration.missed_failures().map(row),
    );
    summary(calibration).table(missed, Layout::Section(PRINTED_MISSES))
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

pub fn scoring(scoring: &Scoring) -> Vec<String> {
    let cost = scoring.cost_usd.map(|usd| format!(", for {}", numbers::usd(usd))).unwrap_or_default();
    let sentences = [
        Some(format!("{} scored {}{cost}.", scoring.judge, plural(scoring.scored, "answer"))),
        scoring.error.as_ref().map(|cause| format!("It gave no verdict on {}: {cause}", scoring.errors)),
        (scoring.left > 0).then(|| {
            let (left, id) = (plural(scoring.left, "answer"), scoring.judge.judge_id);
            format!(
                "Stopped at the cost limit with {left} left. `flipside judge score {id}` goes on from here."
            )
        }),
        (scoring.without_text > 0).then(|| {
            format!("The workspace has no answer for {}.", plural(scoring.without_text, "labelled target"))
        }),
    ];
    sentences.into_iter().flatten().collect()
}

pub fn drift(drift: &Drift) -> Document {
    let Drift { shift, scoring: Scoring { judge, scored, .. }, .. } = drift;
    let (headline, tone) = match (drift.drift, shift.paired) {
        (true, _) => ("has drifted", Tone::Bad),
        (false, 0) => ("is anchored", Tone::Good),
        (false, _) => ("has not drifted", Tone::Good),
    };
    let moved = match shift.paired {
        0 => "Later scorings of the same answers are set against this one.".into(),
        paired => format!(
            "Of {}, {} went from PASS to FAIL and {} from FAIL to PASS (p {}).",
            plural(paired, "anchor"),
            shift.lost.len(),
            shift.gained.len(),
            numbers::p_value(shift.p)
        ),
    };
    let agreement = format!(
        "It now disagrees with {} that it agreed with, and agrees with {} that it did not (p {}).",
        plural(drift.agreement.lost.len(), "label"),
        drift.agreement.gained.len(),
        numbers::p_value(drift.agreement.p)
    );
    let model = format!(
        "The provider now reports {}, and reported {}.",
        some_of(&drift.models, 3),
        some_of(&drift.models_before, 3)
    );
    let next = format!(
        "Check its calibration. `flipside judge drift {} --reset` accepts it as it is now.",
        judge.judge_id
    );
    let few = format!("An anchor set should have {ANCHORS} labelled answers. It grows as more are labelled.");
    let rows = [(&shift.lost, "PASS", "FAIL"), (&shift.gained, "FAIL", "PASS")].into_iter();
    let rows =
        rows.flat_map(|(ids, was, is)| ids.iter().map(move |id| vec![id.into(), was.into(), is.into()]));
    Document::default()
        .heading(format!("{judge} {headline}"), Some(tone))
        .sentence(moved)
        .sentences(drift.agreement.is_a_loss().then_some(agreement), Some(Tone::Bad))
        .sentences(drift.model_changed.then_some(model), Some(Tone::Bad))
        .sentences(drift.drift.then_some(next), None)
        .sentences((scored + drift.scoring.errors < ANCHORS).then_some(few), Some(Tone::Warning))
        .sentences(scoring(&drift.scoring), Some(Tone::Quiet))
        .table(Table::new("Changed verdicts", &["target", "at first", "now"], rows), Layout::Section(ANCHORS))
}

pub fn drawn(draw: &Draw) -> Vec<String> {
    let drawn = format!("Drew {} of {}.", plural(draw.drawn, "answer"), draw.app);
    [drawn].into_iter().chain(draw.scoring.iter().flat_map(scoring)).collect()
}
