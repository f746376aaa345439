//! The judged rate of production, in words and tables.

use itertools::Itertools;

use super::{
    Document, Layout,
    numbers::{count, day, interval, percent, usd},
    text::{plural, some_of},
};
use crate::{
    Error,
    analysis::online::{
        days::Version,
        report::{Judged, NamedRate, OnlineReport},
    },
    model::{Cell, OnlineScore, ScoredTrace, Table, Tone, Verdict},
    stats::Estimate,
    workbench::online::{
        ingest::Kept,
        score::{ScoreEstimate, Scored, Stopped},
    },
};

pub const HOW_TO_FILL: &str = "No production trace is scored yet. Keep a sample with `flipside online sample FILE` \
    and judge it with `flipside online score`, or bring scores in with `flipside import FILE --kind online`.";

const RATE_COLUMNS: [&str; 5] = ["pass", "scored", "95% interval", "failed", "errors"];

fn rate_cells(Judged(tally): Judged) -> [Cell; 5] {
    let rate = tally.rate();
    [
        Cell::Rate(rate.fraction()),
        rate.total.into(),
        interval(rate.interval()).into(),
        tally.failed.into(),
        tally.errors.into(),
    ]
}

pub fn headline(report: &OnlineReport) -> String {
    let rate = report.judged.0.rate();
    format!(
        "{} of sampled traces pass ({} of {}; 95% interval {})",
        percent(rate.fraction()),
        count(rate.passed),
        count(rate.total),
        interval(rate.interval())
    )
}

pub fn correction(corrected: Option<Estimate>) -> Option<String> {
    corrected.map(|Estimate { value, interval: range }| {
        format!("Corrected for the judge's known errors, it is {} ({}).", percent(value), interval(range))
    })
}

/// What a reader should know about the headline.
pub fn remarks(report: &OnlineReport) -> Vec<String> {
    let errors = report.judged.0.errors;
    let has_a_judge = report.groups.iter().any(|group| group.version.judge_id.is_some());
    let uncorrected = has_a_judge.then(|| {
        "It is not corrected for judges' errors, since not every judge version is calibrated.".into()
    });
    let remarks = [
        correction(report.corrected).or(uncorrected),
        (errors > 0)
            .then(|| format!("A scorer failed on {}, which count as not passing.", plural(errors, "trace"))),
        (report.flagged > 0).then(|| {
            format!("Left out of every rate: {} outside the sample.", plural(report.flagged, "flagged trace"))
        }),
    ];
    remarks.into_iter().flatten().collect()
}

fn judge(version: &Version) -> Cell {
    let name = version.judge_id.iter().chain(&version.judge_version).join(" ");
    Some(name).filter(|name| !name.is_empty()).into()
}

pub fn groups_table(report: &OnlineReport) -> Table {
    let names_apps = report.by_app.len() > 1;
    let rows = report.groups.iter().map(|group| {
        let (version, [pass, scored, range, failed, errors]) = (&group.version, rate_cells(group.judged));
        let app = names_apps.then(|| Cell::from(&group.app));
        let corrected = group.corrected.map(|corrected| Cell::Rate(corrected.value)).into();
        let rest = [
            version.prompt_version.into(),
            version.model.into(),
            pass,
            scored,
            range,
            corrected,
            judge(version),
        ];
        itertools::chain!(
            app,
            rest,
            [failed, errors, day(group.first_day).into(), day(group.last_day).into()]
        )
        .collect()
    });
    let columns = [
        "app",
        "prompt",
        "model",
        "pass",
        "scored",
        "95% interval",
        "corrected",
        "judge",
        "failed",
        "errors",
        "from",
        "to",
    ];
    Table::new("By version", &columns[usize::from(!names_apps)..], rows)
}

fn rates_table(title: &str, first_column: &str, rows: impl Iterator<Item = (Cell, Judged)>) -> Table {
    let rows = rows.map(|(name, judged)| std::iter::once(name).chain(rate_cells(judged)).collect());
    Table::new(title, &[&[first_column], &RATE_COLUMNS[..]].concat(), rows)
}

/// `noun` is `app`, `criterion` or `tag`.
pub fn named_table(noun: &str, rates: &[NamedRate], report: &OnlineReport) -> Table {
    let since = report.breakdown_since.map(|since| format!(", since {}", day(since))).unwrap_or_default();
    rates_table(&format!("By {noun}{since}"), noun, rates.iter().map(|rate| (rate.name.into(), rate.judged)))
}

/// Newest first.
pub fn days_table(report: &OnlineReport) -> Table {
    rates_table("By day", "day (UTC)", report.days.iter().rev().map(|row| (day(row.day).into(), row.judged)))
}

pub fn document(report: &OnlineReport) -> Document {
    if report.judged.0.total() == 0 {
        let nothing = if report.flagged > 0 {
            "No trace of the random sample is scored, so there is no rate."
        } else {
            HOW_TO_FILL
        };
        return Document::default().sentence(nothing).sentences(remarks(report), None);
    }
    let apps = if report.by_app.len() > 1 { &report.by_app[..] } else { &[] };
    Document::default()
        .heading(headline(report), None)
        .sentences(remarks(report), Some(Tone::Quiet))
        .table(groups_table(report), Layout::Section(12))
        .table(named_table("app", apps, report), Layout::Section(40))
        .table(named_table("criterion", &report.by_criterion, report), Layout::Section(10))
        .table(named_table("tag", &report.by_tag, report), Layout::Section(10))
        .table(days_table(report), Layout::Section(7))
}

pub fn sampled(rows: usize, kept: Kept, new: usize) -> Vec<String> {
    let read = format!(
        "Read {} and kept {}: {} in the random sample and {} more that are flagged.",
        plural(rows, "trace"),
        count(kept.kept),
        count(kept.random),
        count(kept.flagged)
    );
    let repeats =
        (new < kept.kept).then(|| format!("{} of them were stored already.", count(kept.kept - new)));
    let next = (new > 0).then(|| "`flipside online score` judges them.".into());
    itertools::chain!([read], repeats, next).collect()
}

pub fn estimate(estimate: ScoreEstimate, without_checks: &[String]) -> Vec<String> {
    let (traces, calls) = (plural(estimate.traces, "trace"), plural(estimate.judge_calls, "judge call"));
    let work = match estimate.cost_usd {
        _ if estimate.traces == 0 => "No kept trace waits to be scored.".into(),
        _ if estimate.judge_calls == 0 => format!("Scoring {traces} calls no judge."),
        Some(cost) => format!("Scoring {traces} takes {calls}, and should cost about {}.", usd(cost)),
        None => format!(
            "Scoring {traces} takes {calls}. The cost is unknown, since a judge's model has no price."
        ),
    };
    let skipped = (!without_checks.is_empty()).then(|| {
        format!("Left out, for want of a check that can score production: {}.", some_of(without_checks, 6))
    });
    [work].into_iter().chain(skipped).collect()
}

pub fn scored(scored: &Scored) -> Vec<String> {
    let Scored { tally, cost_usd, unpriced_calls, left, .. } = *scored;
    let cost = match unpriced_calls {
        0 => format!("It cost {}", usd(cost_usd)),
        calls if cost_usd == 0.0 => format!("The cost of {} is unknown", plural(calls, "call")),
        _ => format!("It cost at least {}", usd(cost_usd)),
    };
    let (passed, failed) = (count(tally.passed), count(tally.failed));
    let why = if scored.stopped == Some(Stopped::MaxCost) { "Stopped at the cost limit" } else { "Stopped" };
    let sentences = [
        (scored.scored > 0).then(|| {
            format!("Scored {}: {passed} passed and {failed} failed. {cost}.", plural(scored.scored, "trace"))
        }),
        (tally.errors > 0).then(|| {
            format!(
                "A scorer failed on {}, which the next scoring tries again.",
                plural(tally.errors, "trace")
            )
        }),
        (left > 0).then(|| {
            format!("{why} with {} left. `flipside online score` goes on from here.", plural(left, "trace"))
        }),
    ];
    sentences.into_iter().flatten().collect()
}

pub fn outage(cause: &str) -> Error {
    Error::new(format!("a scorer keeps failing: {cause}")).hint("Put that right, and score again.")
}

/// The scores that count and did not pass.
pub fn faults(found: &ScoredTrace) -> impl Iterator<Item = &OnlineScore> {
    OnlineScore::standing(&found.scores).filter(|score| score.verdict != Verdict::Pass)
}

pub fn traces_table(traces: &[ScoredTrace]) -> Table {
    let rows = traces.iter().map(|found| {
        let trace = &found.trace;
        vec![
            (&trace.trace_id).into(),
            found.outcome().into(),
            faults(found).filter_map(|score| score.criterion).join(", ").into(),
            trace.input.as_ref().into(),
            trace.output.as_ref().into(),
            faults(found).filter_map(|score| score.reason.as_ref()).join("\n").into(),
            trace.at.into(),
            trace.tags.iter().join(", ").into(),
            trace.prompt_version.into(),
            trace.model.into(),
        ]
    });
    let columns =
        ["trace", "verdict", "fails", "input", "output", "reason", "at (UTC)", "tags", "prompt", "model"];
    Table::new("Traces", &columns, rows)
}
