//! The harness's figures about itself, in words and tables.

use itertools::Itertools;

use super::{
    Document, Layout,
    numbers::{count, day, interval, percent, usd},
    text::{plural, some_of},
};
use crate::{
    analysis::harness::{FALSE_ALARM_BUDGET, FalseAlarms, HarnessReport, IncidentStatus, SeededBreaks},
    model::{Cell, Table, Tone, Trial},
};

pub type Line = (String, Tone);

fn good_if(is_good: bool) -> Tone {
    if is_good { Tone::Good } else { Tone::Bad }
}

pub fn false_alarms(aa: &FalseAlarms) -> Line {
    let Some((rate, range)) = aa.false_alarm_rate.zip(aa.interval) else {
        return ("False alarms are not measured yet: run `flipside harness aa`.".into(), Tone::Quiet);
    };
    let text = format!(
        "The gate blocked {} of {}: {} false alarms ({}), against a budget of {}.",
        count(aa.false_alarms),
        plural(aa.pairs, "same-version pair"),
        percent(rate),
        interval(range),
        percent(FALSE_ALARM_BUDGET)
    );
    (text, good_if(aa.within_budget))
}

pub fn seeded(seeded: &SeededBreaks) -> Line {
    if seeded.breaks.is_empty() {
        return ("No seeded break has been tried yet: run `flipside harness seeded`.".into(), Tone::Quiet);
    }
    let missed = seeded
        .breaks
        .iter()
        .filter(|trial| !trial.went_right())
        .filter_map(|trial| trial.seeded.as_ref())
        .collect_vec();
    let rest =
        if missed.is_empty() { String::new() } else { format!(", and missed {}", some_of(&missed, 4)) };
    let text = format!(
        "The gate caught {} of {}{rest}.",
        count(seeded.caught),
        plural(seeded.breaks.len(), "seeded break")
    );
    (text, good_if(missed.is_empty()))
}

pub fn escaped(report: &HarnessReport) -> Line {
    let Some(month) = report.months.first() else {
        return (
            "No incident is known. Add them with `flipside import FILE --kind incidents`.".into(),
            Tone::Quiet,
        );
    };
    let text = format!(
        "{} in {}, and {} in all: incidents in releases that the gate passed.",
        plural(month.escaped, "escaped regression"),
        month.month,
        count(report.escaped_regressions)
    );
    (text, good_if(month.escaped == 0))
}

fn amount(known: Option<f64>, unknown: usize) -> String {
    match known {
        Some(known) if unknown > 0 => format!("at least {}", usd(known)),
        Some(known) => usd(known),
        None => "an unknown amount".into(),
    }
}

pub fn spend(report: &HarnessReport) -> Option<Line> {
    let (last, total) = (report.spend.first()?, report.spend_total);
    let text = format!(
        "In the {} to {}, CI spent {} and online scoring {}.",
        plural(report.spend_days, "day"),
        day(last.day),
        amount(total.ci_usd, total.runs_of_unknown_cost),
        amount(total.online_usd, total.scores_of_unknown_cost)
    );
    Some((text, Tone::Quiet))
}

pub fn incident_lines(report: &HarnessReport) -> Vec<Line> {
    let waiting =
        report.incidents.iter().filter(|incident| incident.has_input && !incident.in_golden_set).count();
    let unknown = report.incidents.iter().filter(|incident| incident.gate.is_none()).count();
    let offer = format!(
        "Not in the golden set yet: {}. `flipside harness adopt` adds them.",
        plural(waiting, "incident")
    );
    let unplaced = format!(
        "Not counted, because the release or its run is not imported: {}.",
        plural(unknown, "incident")
    );
    let notes = [(waiting, offer), (unknown, unplaced)]
        .into_iter()
        .filter(|note| note.0 > 0)
        .map(|note| (note.1, Tone::Warning));
    [escaped(report)].into_iter().chain(notes).collect()
}

/// Each figure in a few words, for a screen with one line to spare. Those not measured are left out.
pub fn brief(report: &HarnessReport) -> Vec<Line> {
    let (aa, breaks) = (&report.aa, &report.seeded);
    let known = |amount: Option<f64>| amount.map_or_else(|| "?".into(), usd);
    let parts = [
        report
            .months
            .first()
            .map(|month| (format!("{} escaped in {}", month.escaped, month.month), escaped(report).1)),
        (aa.pairs > 0).then(|| (format!("A/A blocked {}/{}", aa.false_alarms, aa.pairs), false_alarms(aa).1)),
        (!breaks.breaks.is_empty())
            .then(|| (format!("seeded caught {}/{}", breaks.caught, breaks.breaks.len()), seeded(breaks).1)),
        report
            .spend
            .first()
            .filter(|last| {
                last.spend.ci_usd.or(last.spend.online_usd.filter(|_| last.spend.scores > 0)).is_some()
            })
            .map(|last| {
                (
                    format!(
                        "{}: CI {}, online {}",
                        day(last.day),
                        known(last.spend.ci_usd),
                        known(last.spend.online_usd)
                    ),
                    Tone::Quiet,
                )
            }),
    ];
    parts.into_iter().flatten().collect()
}

pub fn trials_table(title: &str, trials: &[Trial]) -> Table {
    let rows = trials.iter().map(|trial| {
        let result = match (trial.seeded.is_some(), trial.went_right(), trial.blocked) {
            (true, true, _) => "caught",
            (true, false, true) => "blocked for another cause",
            (true, false, false) => "missed",
            (false, true, _) => "passed",
            (false, false, _) => "false alarm",
        };
        vec![
            trial.seeded.as_deref().unwrap_or("A/A").into(),
            Cell::Status(result, good_if(trial.went_right())),
            trial.net_points.map(Cell::Points).into(),
            (&trial.app).into(),
            trial.reasons.iter().join(", ").into(),
            (&trial.run_id).into(),
            (&trial.baseline_run_id).into(),
            trial.at.into(),
        ]
    });
    Table::new(title, &["trial", "result", "points", "app", "reasons", "run", "baseline", "at (UTC)"], rows)
}

pub fn incidents_table(incidents: &[IncidentStatus]) -> Table {
    let rows = incidents.iter().map(|incident| {
        let gate = match incident.gate {
            Some(_) if incident.escaped => Cell::Status("escaped", Tone::Bad),
            Some(_) => Cell::Status("had failed", Tone::Quiet),
            None => Cell::Status("unknown", Tone::Warning),
        };
        let golden = match (incident.in_golden_set, incident.has_input) {
            (true, _) => Cell::Status("added", Tone::Good),
            (false, true) => Cell::Status("not yet", Tone::Warning),
            (false, false) => Cell::Status("no input", Tone::Quiet),
        };
        vec![
            (&incident.incident_id).into(),
            gate,
            golden,
            (&incident.release).into(),
            (&incident.app).into(),
            incident.at.into(),
        ]
    });
    Table::new("Incidents", &["incident", "gate", "golden case", "release", "app", "at (UTC)"], rows)
}

pub fn months_table(report: &HarnessReport) -> Table {
    let rows = report
        .months
        .iter()
        .map(|month| vec![(&month.month).into(), month.escaped.into(), month.incidents.into()]);
    Table::new("Escaped regressions by month", &["month", "escaped", "incidents"], rows)
}

pub fn spend_table(report: &HarnessReport) -> Table {
    let cost = |amount: Option<f64>| amount.map_or(Cell::Status("unknown", Tone::Quiet), Cell::Usd);
    let rows = report.spend.iter().map(|row| {
        let spend = row.spend;
        let counts = [spend.runs, spend.scores, spend.runs_of_unknown_cost, spend.scores_of_unknown_cost]
            .map(Cell::from);
        [day(row.day).into(), cost(spend.ci_usd), cost(spend.online_usd)].into_iter().chain(counts).collect()
    });
    Table::new(
        "Spend by day",
        &["day (UTC)", "CI", "online", "runs", "scores", "unpriced runs", "unpriced scores"],
        rows,
    )
}

/// Trials that were just made, and what they come to.
pub fn trials_document(trials: &[Trial], conclusion: Line) -> Document {
    with_lines(Document::of(trials_table("Trials", trials)), [conclusion])
}

fn with_lines(document: Document, lines: impl IntoIterator<Item = Line>) -> Document {
    lines.into_iter().fold(document, |document, (text, tone)| document.sentences([text], Some(tone)))
}

pub fn document(report: &HarnessReport) -> Document {
    let lines = itertools::chain!(
        incident_lines(report),
        [false_alarms(&report.aa), seeded(&report.seeded)],
        spend(report)
    );
    let blocked = report.aa.trials.iter().filter(|trial| trial.blocked).cloned().collect_vec();
    with_lines(Document::default(), lines)
        .table(months_table(report), Layout::Section(6))
        .table(incidents_table(&report.incidents), Layout::Section(10))
        .table(trials_table("Seeded breaks", &report.seeded.breaks), Layout::Section(20))
        .table(trials_table("False alarms", &blocked), Layout::Section(5))
        .table(spend_table(report), Layout::Section(7))
}
