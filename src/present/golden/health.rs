//! A golden set's health in words and tables.

use itertools::Itertools;

use crate::{
    analysis::golden::{
        coverage::{Part, Thin},
        groups::{Group, RECENT_DAYS},
        health::GoldenHealth,
        trends::{Overfitting, Sensitivity, Target},
    },
    model::{Cell, Split, Table, Tone},
    present::{
        Document, Layout,
        numbers::{self, count, percent},
        text::plural,
    },
};

const MOST_THIN_SPOTS: usize = 3;

/// A sentence about the set, and the cases that it is about.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub group: Group,
    pub text: String,
    pub tone: Option<Tone>,
}

pub fn headline(health: &GoldenHealth) -> String {
    let purged = if health.purged > 0 {
        format!(" ({} more were purged)", count(health.purged))
    } else {
        String::new()
    };
    format!("{}  {}  {}{purged}", health.app, health.dataset_version, plural(health.cases, "case"))
}

fn thin_spot(part: &Part) -> Option<Finding> {
    let what = if part.thin? == Thin::Failures { "failures" } else { "traffic" };
    let (name, production) = (part.group.name(), percent(part.thin_against()?));
    let kind = if matches!(part.group, Group::Tag(_)) { "Tag" } else { "Criterion" };
    let text =
        format!("{kind} {name} is {production} of production {what} and {} of the set.", percent(part.share));
    Some(Finding { group: part.group, text, tone: Some(Tone::Bad) })
}

fn overfitting(trend: &Overfitting) -> String {
    let [tune, heldout] = [trend.tune_points, trend.heldout_points].map(numbers::points);
    let moved = format!("tune {tune} points and held-out {heldout} in {}", plural(trend.runs.len(), "run"));
    if trend.flagged { format!("Overfitting: {moved}.") } else { format!("No sign of overfitting: {moved}.") }
}

fn sensitivity(sensitivity: &Sensitivity) -> Vec<String> {
    let Sensitivity { at_pass_rate, unpaired_points, targets, paired_points, paired_runs } = sensitivity;
    let paired = paired_points.zip(paired_runs.as_ref()).map(|(points, [before, after])| {
        format!("With the flips of {before} to {after}, the gate can see a drop of {points:.1} points.")
    });
    let unpaired = format!(
        "Two unpaired runs at {} can see a drop of {unpaired_points:.1} points.",
        percent(*at_pass_rate)
    );
    let need = |target: &Target| format!("{} for {}", count(target.cases), target.points);
    let needs = format!("Cases they need, by drop in points: {}.", targets.iter().map(need).join(", "));
    paired.into_iter().chain([unpaired, needs]).collect()
}

/// What needs attention comes first.
pub fn findings(health: &GoldenHealth) -> Vec<Finding> {
    let finding = |group, tone, text| Finding { group, text, tone };
    let counted = |group, tone, cases: usize, what: String| {
        (cases > 0).then(|| finding(group, tone, format!("{}: {what}.", plural(cases, "case"))))
    };
    let share = |group, cases: usize, share: f64, what: String| {
        finding(group, None, format!("{} ({}) {what}.", percent(share), count(cases)))
    };
    let (runs, warning) = (plural(health.runs, "full run"), Some(Tone::Warning));
    let day = health.as_of.timestamp().strftime("%Y-%m-%d");
    let trend = health.overfitting.as_ref().map(|trend| {
        finding(Group::Split(Split::Heldout), trend.flagged.then_some(Tone::Bad), overfitting(trend))
    });
    let not_run = match &health.run_id {
        Some(run_id) => format!("new or changed since {run_id}"),
        None => "no full run yet".into(),
    };
    let findings = itertools::chain!(
        health.by_tag.iter().chain(&health.by_criterion).filter_map(thin_spot).take(MOST_THIN_SPOTS),
        counted(
            Group::NeverPassing,
            warning,
            health.never_passing,
            format!("no pass in {runs}, so check the expected value")
        ),
        counted(
            Group::Flaky,
            warning,
            health.flaky,
            "flaky, with verdicts that move while the app does not".into()
        ),
        counted(Group::Duplicate, warning, health.duplicates, "the same input and context as another".into()),
        [
            share(
                Group::Recent,
                health.recent,
                health.recent_share,
                format!("added in the {RECENT_DAYS} days to {day}")
            ),
            share(
                Group::FromProduction,
                health.from_production,
                health.production_share,
                "came from production or an incident".into()
            ),
        ],
        counted(
            Group::AlwaysPassing,
            None,
            health.always_passing,
            format!("a pass in each of {runs}; kept as regression checks")
        ),
        counted(Group::NotRun, None, health.not_run, not_run),
        trend,
        sensitivity(&health.sensitivity).into_iter().map(|text| finding(Group::All, None, text)),
    );
    findings.sorted_by_key(|finding| (finding.tone != Some(Tone::Bad), finding.tone.is_none())).collect()
}

/// Where the pass rates and the shares of production come from.
pub fn basis(health: &GoldenHealth) -> String {
    let rates = health
        .run_id
        .as_ref()
        .map_or("`flipside run` gives pass rates.".into(), |id| format!("Pass rates: {id}."));
    match health.production_traces {
        0 => format!("{rates} `flipside online sample` gives shares of production."),
        traces => format!(
            "{rates} Production: {}, {}.",
            plural(traces, "sampled trace"),
            plural(health.production_failures, "failure")
        ),
    }
}

fn thin_cell(part: &Part) -> Cell {
    part.thin.map(|_| Cell::Status("thin", Tone::Bad)).into()
}

fn parts_table<'a>(title: &str, kind: &str, parts: impl IntoIterator<Item = &'a Part> + Clone) -> Table {
    let has_production = parts.clone().into_iter().any(|part| part.traffic_share.is_some());
    let production = if has_production { 3 } else { 0 };
    let rows = parts.into_iter().map(|part| {
        let rate = |fraction: Option<f64>| fraction.map_or(Cell::Empty, Cell::Rate);
        let [low, high] = [0, 1].map(|end| rate(part.interval.map(|interval| interval[end])));
        let cells = itertools::chain!(
            [part.group.name().into(), part.cases.into(), Cell::Rate(part.share)],
            [rate(part.traffic_share), rate(part.failure_share), thin_cell(part)]
                .into_iter()
                .take(production),
            [rate(part.pass_rate), low, high, part.passed.into(), part.run.into()],
        );
        cells.collect()
    });
    let columns = [
        &[kind, "cases", "of set"][..],
        &["traffic", "failures", "gap"][..production],
        &["pass rate", "95% from", "to", "passed", "of"],
    ];
    Table::new(title, &columns.concat(), rows)
}

pub fn makeup(health: &GoldenHealth) -> impl Iterator<Item = &Part> + Clone {
    health.by_split.iter().chain(&health.by_source).chain(&health.by_age)
}

/// Newest first.
fn splits_table(trend: Option<&Overfitting>) -> Table {
    let rows = trend.into_iter().flat_map(|trend| trend.runs.iter().rev()).map(|run| {
        let [tune, heldout] = [run.tune, run.heldout].map(|rate| Cell::Rate(rate.fraction()));
        vec![
            (&run.run_id).into(),
            tune,
            run.tune.total.into(),
            heldout,
            run.heldout.total.into(),
            Cell::Points(run.gap_points),
        ]
    });
    Table::new(
        "Golden splits by run",
        &["run", "tune", "tune cases", "held-out", "held-out cases", "gap"],
        rows,
    )
}

/// Tags, criteria, [`makeup`], and the two splits in each recent run.
pub fn tables(health: &GoldenHealth) -> [Table; 4] {
    [
        parts_table("Golden tags", "tag", &health.by_tag),
        parts_table("Golden criteria", "criterion", &health.by_criterion),
        parts_table("Golden split, source and age", "group", makeup(health)),
        splits_table(health.overfitting.as_ref()),
    ]
}

pub fn document(health: &GoldenHealth) -> Document {
    let heading = Document::default().heading(headline(health), None);
    let words = findings(health)
        .into_iter()
        .fold(heading, |document, finding| document.sentences([finding.text], finding.tone));
    let words = words.sentences([basis(health)], Some(Tone::Quiet));
    tables(health).into_iter().fold(words, |document, table| document.table(table, Layout::Section(20)))
}
