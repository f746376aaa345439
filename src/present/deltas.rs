//! Releases' offline change against their online change, in words and tables.

use itertools::Itertools;

use super::{
    Document, Layout,
    numbers::{self, count, day, percent, points},
    text::plural,
};
use crate::{
    analysis::online::{
        deltas::{Basis, Delta, Finding, Guard, GuardMetric, Side, Warning},
        tags::TagGap,
    },
    model::{Cell, Table, Tone},
};

pub const HOW_TO_FILL: &str = "There are no releases yet. Add them with `flipside import FILE --kind releases`, \
    and their A/B tests with `--kind outcomes`.";

/// How many tags a divergence names.
const NAMED_GAPS: usize = 3;

pub fn tone(finding: Finding) -> Tone {
    match finding {
        Finding::Agree => Tone::Good,
        Finding::Diverge => Tone::Bad,
        Finding::Unclear => Tone::Quiet,
    }
}

fn points_interval([low, high]: [f64; 2]) -> String {
    format!("{} to {}", points(low), points(high))
}

fn guard_name(metric: GuardMetric) -> &'static str {
    match metric {
        GuardMetric::ThumbsDown => "thumbs-down",
        GuardMetric::Escalated => "escalations",
        GuardMetric::P95LatencyMs => "p95 latency",
        GuardMetric::CostPerSuccessUsd => "cost per success",
    }
}

fn guard_cells(guard: &Guard) -> [Cell; 2] {
    [guard.control, guard.treatment].map(match guard.metric {
        GuardMetric::ThumbsDown | GuardMetric::Escalated => Cell::Rate,
        GuardMetric::P95LatencyMs => Cell::Millis,
        GuardMetric::CostPerSuccessUsd => Cell::Usd,
    })
}

pub fn table(deltas: &[Delta]) -> Table {
    let names_apps = !deltas.iter().map(|delta| &delta.app).all_equal();
    let rows = deltas.iter().map(|delta| {
        let basis =
            delta.online_basis.map(|basis| if basis == Basis::AbTest { "A/B" } else { "before/after" });
        let cells = [
            (&delta.release).into(),
            Cell::Status(delta.finding.into(), tone(delta.finding)),
            delta.offline_points.map(Cell::Points).into(),
            delta.online_points.map(Cell::Points).into(),
            delta.online_interval.map(points_interval).into(),
            basis.into(),
            delta
                .guards
                .iter()
                .filter(|guard| guard.worse)
                .map(|guard| guard_name(guard.metric))
                .join(", ")
                .into(),
            delta.released_at.map(day).into(),
            delta.gate.into(),
            delta.run_id.as_ref().into(),
        ];
        names_apps.then(|| Cell::from(&delta.app)).into_iter().chain(cells).collect()
    });
    let columns = [
        "app",
        "release",
        "finding",
        "offline",
        "online",
        "95% interval",
        "from",
        "worse",
        "released",
        "gate",
        "run",
    ];
    Table::new("Releases", &columns[usize::from(!names_apps)..], rows)
}

pub fn guards_table(deltas: &[Delta]) -> Table {
    let rows = deltas.iter().flat_map(|delta| {
        delta.guards.iter().map(|guard| {
            let [control, treatment] = guard_cells(guard);
            let status = if guard.worse {
                Cell::Status("worse", Tone::Bad)
            } else {
                Cell::Status("no worse", Tone::Quiet)
            };
            vec![(&delta.release).into(), guard_name(guard.metric).into(), control, treatment, status]
        })
    });
    Table::new("Guard metrics", &["release", "metric", "control", "treatment", "beyond noise"], rows)
}

fn side(side: Side) -> String {
    let size = match side.users {
        Some(users) => format!("{} of {}", plural(side.count, "task"), plural(users, "user")),
        None => plural(side.count, "trace"),
    };
    format!("{} ({size})", side.rate.map_or_else(|| "unknown".into(), percent))
}

/// The finding, in one sentence.
pub fn finding(delta: &Delta) -> String {
    let release = &delta.release;
    let Some(online) = delta.online_points else {
        return format!("{release} has no online data to compare yet.");
    };
    let range =
        delta.online_interval.map(|range| format!(" ({})", points_interval(range))).unwrap_or_default();
    let online_change = format!("{} points online{range}", points(online));
    let Some(offline) = delta.offline_points.map(points) else {
        return format!("{release} moved {online_change}.");
    };
    match (delta.finding, online < 0.0) {
        (Finding::Diverge, true) => {
            format!("{release} diverges: {online_change}, and the golden set saw no real drop ({offline}).")
        }
        (Finding::Diverge, false) => {
            format!("{release} diverges: {online_change}, though the golden set fell ({offline}).")
        }
        (Finding::Agree, _) => format!("{release} agrees: {online_change} and {offline} offline."),
        (Finding::Unclear, _) => {
            format!("{release} is unclear: {online_change} could be noise. Offline it was {offline}.")
        }
    }
}

/// What was compared with what.
pub fn basis(delta: &Delta) -> Option<String> {
    let (control, treatment) = (side(delta.control?), side(delta.treatment?));
    Some(match delta.online_basis? {
        Basis::AbTest => format!("Success was {treatment} with it and {control} in the control arm."),
        Basis::BeforeAndAfter => {
            format!(
                "No A/B test: the judged rate was {control} before and {treatment} after, and other causes may have moved it."
            )
        }
    })
}

pub fn gap(TagGap { production, cases, golden_share }: &TagGap) -> String {
    let (share, of) = match production.failure_share.filter(|&share| share > production.traffic_share) {
        Some(share) => (share, "failures"),
        None => (production.traffic_share, "traffic"),
    };
    let (share, golden, cases) = (percent(share), percent(*golden_share), plural(*cases, "case"));
    format!("{share} of production {of} and {golden} of the golden set ({cases})")
}

/// Where to look for the cause of a divergence.
pub fn leads(delta: &Delta) -> Vec<String> {
    let leads = delta
        .tag_gaps
        .iter()
        .take(NAMED_GAPS)
        .map(|one| format!("`{}` is {}.", one.production.tag, gap(one)));
    let none = delta.finding == Finding::Diverge && delta.tag_gaps.is_empty();
    leads
        .chain(
            none.then(|| "No tag is known to weigh much more in production than in the golden set.".into()),
        )
        .collect()
}

pub fn warnings(delta: &Delta) -> Vec<String> {
    let guards = delta.guards.iter().filter(|guard| guard.worse).map(|guard| {
        let [control, treatment] = guard_cells(guard).map(|cell| numbers::cell(&cell).into_owned());
        format!("{} got worse, from {control} to {treatment}", guard_name(guard.metric))
    });
    let others = delta.warnings.iter().map(|warning| match warning {
        Warning::SplitMismatch { share, expected, .. } => format!(
            "{} of users got the treatment, which does not fit the configured {}. Check the assignment, or set online.treatment_share",
            percent(*share),
            percent(*expected)
        ),
        Warning::UsersInBothArms { users: 1 } => "1 user is in both arms, so the assignment is not by user".into(),
        Warning::UsersInBothArms { users } => format!("{} users are in both arms, so the assignment is not by user", count(*users)),
        Warning::TooFewUsers => "an interval needs two users in each arm".into(),
        Warning::JudgeChanged => "the judge changed too, which can move the rate by itself".into(),
        Warning::NoOfflineChange { cause } => format!("there is no offline change: {cause}"),
    });
    guards.chain(others).map(|text| format!("{}: {text}.", delta.release)).collect()
}

pub fn release_document(delta: &Delta) -> Document {
    Document::default()
        .heading(finding(delta), Some(tone(delta.finding)).filter(|&tone| tone != Tone::Quiet))
        .sentences(basis(delta).into_iter().chain(leads(delta)), None)
        .sentences(warnings(delta), Some(Tone::Warning))
        .table(guards_table(std::slice::from_ref(delta)), Layout::Section(4))
}

pub fn document(deltas: &[Delta]) -> Document {
    if deltas.is_empty() {
        return Document::default().sentence(HOW_TO_FILL);
    }
    let is_alone = deltas.iter().all(|delta| delta.finding != Finding::Diverge);
    let diverging = deltas.iter().filter(|delta| delta.finding == Finding::Diverge);
    let explained = diverging.fold(Document::default(), |document, delta| {
        document
            .heading(finding(delta), Some(Tone::Bad))
            .sentences(basis(delta).into_iter().chain(leads(delta)), None)
    });
    explained
        .table(table(deltas), if is_alone { Layout::Plain } else { Layout::Section(usize::MAX) })
        .sentences(deltas.iter().flat_map(warnings), Some(Tone::Warning))
        .table(guards_table(deltas), Layout::Section(8))
}
