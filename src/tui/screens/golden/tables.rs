//! The Golden tab's tables and charts, each row with the group of cases behind it.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::text::Line;

use crate::{
    analysis::golden::{
        coverage::Part,
        groups::Group,
        health::{GoldenHealth, Survey},
    },
    model::{Table, Tone},
    present::{golden::health, text},
    tui::{
        Role,
        widgets::{Column, List, Rows, Shown, charts},
    },
};

/// A gap between the splits is drawn against at least this many points, so that noise looks small.
const LEAST_GAP_SCALE: f64 = 10.0;

pub struct Breakdown {
    pub title: &'static str,
    pub rows: Shown,
    /// One for each row.
    pub groups: Vec<Group>,
}

pub struct Overview {
    pub health: GoldenHealth,
    /// A warning that versions were made apart.
    pub fork: Option<String>,
    pub findings: Breakdown,
    pub breakdowns: [Breakdown; 4],
}

impl Overview {
    pub fn new(survey: &Survey, health: GoldenHealth, fork: Option<String>) -> Self {
        let [tags, criteria, makeup, runs] = health::tables(&health);
        let breakdowns = [
            parts("Tags", tags, health.by_tag.clone()),
            parts("Criteria", criteria, health.by_criterion.clone()),
            parts("Split, source, age", makeup, health::makeup(&health).cloned().collect()),
            splits(runs, &health, survey),
        ];
        Self { findings: findings(&health), health, fork, breakdowns }
    }
}

/// In the order of [`Overview::breakdowns`].
pub fn empty_lists() -> [List; 4] {
    let lists = [
        ("tag", "No case has a tag.", "c lists the cases, and t tags them."),
        ("criterion", "No case has a criterion.", "They come from the cases' checks."),
        ("group", "", ""),
        ("run", "The splits cannot be compared yet.", "That takes two full runs with 5 cases of each split."),
    ];
    lists.map(|(unit, message, next_step)| {
        let mut list = List::new(unit);
        list.when_empty(message, next_step);
        list
    })
}

fn findings(health: &GoldenHealth) -> Breakdown {
    let findings = health::findings(health);
    let table =
        Table::new("Golden set health", &["finding"], findings.iter().map(|one| vec![(&one.text).into()]));
    let groups = findings.iter().map(|one| one.group).collect();
    let words = Column::new("finding").stretch(20, 200).paint(move |row, width| {
        let health::Finding { text: words, tone, .. } = &findings[row];
        let mark = match tone {
            Some(Tone::Bad) => "✗ ",
            Some(_) => "! ",
            None => "  ",
        };
        let role = tone.map_or(Role::Plain, Role::from);
        Line::from(vec![role.span(mark), role.span(text::cut(words, width.saturating_sub(2)))])
    });
    Breakdown { title: "Health", rows: Rows::new(table, vec![words]).with_row_numbers().into(), groups }
}

fn parts(title: &'static str, table: Table, parts: Vec<Part>) -> Breakdown {
    let groups = parts.iter().map(|part| part.group).collect_vec();
    let scale =
        parts.iter().map(|part| part.thin_against().unwrap_or(part.share)).fold(f64::EPSILON, f64::max);
    let legend = if parts.iter().any(|part| part.thin.is_some()) { "░ missing" } else { "" };
    let has_rates = parts.iter().any(|part| part.interval.is_some());
    let parts = Arc::new(parts);
    let painted = |column: Column, paint: fn(&Part, f64, usize) -> Line<'static>| {
        let parts = parts.clone();
        column.paint(move |row, width| paint(&parts[row], scale, width))
    };
    let columns = [
        painted(Column::new(&table.columns[0]).at_most(24), |part, _, width| {
            let role = if part.thin.is_some() { Role::Bad } else { Role::Strong };
            role.span(text::cut(&part.group.name(), width)).into()
        }),
        Column::new("cases").priority(1),
        Column::new("of set"),
        painted(
            Column::new("share").heading(legend).priority(3).stretch(legend.chars().count().max(8), 30),
            share_bar,
        ),
        Column::new("traffic").priority(2),
        Column::new("failures").priority(1),
        Column::new("gap").priority(5),
        Column::new("pass rate").heading("passes").priority(1),
    ];
    let of_rates = [
        painted(Column::new("95% from").heading("95%").priority(2), |part, _, _| {
            let range = part
                .interval
                .map(|ends| ends.map(|end| 100.0 * end))
                .map(|[low, high]| format!("{:.0}–{:.0}", low.floor(), high.ceil()));
            Role::Quiet.span(range.unwrap_or_default()).into()
        }),
        painted(Column::new("interval").heading("").priority(6).stretch(12, 30), interval_bar),
    ];
    let columns = columns.into_iter().chain(of_rates.into_iter().filter(|_| has_rates)).collect();
    Breakdown { title, rows: Rows::new(table, columns).into(), groups }
}

/// Its share of the set, and for a thin part what it lacks of production's share.
fn share_bar(part: &Part, scale: f64, width: usize) -> Line<'static> {
    let cells = |share: f64| (share / scale * width as f64).ceil().min(width as f64) as usize;
    let has = cells(part.share);
    let lacks = part.thin_against().map_or(0, |share| cells(share).saturating_sub(has));
    Line::from(vec![Role::Accent.span("█".repeat(has)), Role::Bad.span("░".repeat(lacks))])
}

/// From 0 to 100%, with the pass rate as a dot within its interval.
fn interval_bar(part: &Part, _: f64, width: usize) -> Line<'static> {
    let Some((rate, [low, high])) = part.pass_rate.zip(part.interval) else { return Line::default() };
    let [low, rate, high] =
        [low, rate, high].map(|value| (value * width.saturating_sub(1) as f64).round() as usize);
    let cell = |at| match at {
        _ if at == rate => Role::Strong.span("●"),
        _ if (low..=high).contains(&at) => Role::Accent.span("━"),
        _ => Role::Border.span("╌"),
    };
    (0..width).map(cell).collect()
}

fn splits(table: Table, health: &GoldenHealth, survey: &Survey) -> Breakdown {
    let runs = health.overfitting.iter().flat_map(|trend| trend.runs.iter().rev()).collect_vec();
    let place = |run_id: &str| survey.runs.iter().position(|run| run.id() == run_id).unwrap_or_default();
    let groups = runs.iter().map(|rates| Group::FailingIn(place(&rates.run_id))).collect();
    let gaps = runs.iter().map(|run| run.gap_points).collect_vec();
    let scale = gaps.iter().copied().fold(LEAST_GAP_SCALE, f64::max);
    let role =
        if health.overfitting.as_ref().is_some_and(|trend| trend.flagged) { Role::Bad } else { Role::Accent };
    let columns = vec![
        Column::new("run").role(Role::Strong).at_most(28),
        Column::new("tune"),
        Column::new("tune cases").heading("of").priority(2).role(Role::Quiet),
        Column::new("held-out"),
        Column::new("held-out cases").heading("of").priority(2).role(Role::Quiet),
        Column::new("gap"),
        Column::new("bar")
            .heading("tune's lead")
            .priority(1)
            .stretch(12, 40)
            .paint(move |row, width| charts::bar(gaps[row] / scale, role, width)),
    ];
    Breakdown { title: "Splits by run", rows: Rows::new(table, columns).into(), groups }
}
