//! The stability report's tables, with each row's change against the baseline.

use itertools::Itertools;
use ratatui::text::Line;

use crate::{
    Result,
    analysis::{
        pairing::Breakdown,
        report::{Confusion, Health, Report},
    },
    model::{Cell, Name, NameMap, Table},
    present::{self, numbers, report::tone},
    stats::Rate,
    tui::{
        Role,
        widgets::{Column, Rows, Shown, charts},
    },
    workbench::{Workbench, compare::Comparison},
};

const HARD: &str = " (hard)";
/// What a long name is cut to, so that 80 columns still hold the status and the change.
const NARROWEST_NAME: usize = 38;

pub fn criteria(workbench: &Workbench, comparison: &Comparison, report: &Report) -> Result<Shown> {
    let names = report.criteria.iter().map(|one| one.criterion).collect_vec();
    let tests = comparison.pairing.as_ref().map_or(&[][..], |pairing| &pairing.by_criterion);
    let table = with_changes(present::report::criteria_table(report), &names, tests);
    let rates = report.criteria.iter().map(|one| (one.rate, tone(one.status).into())).collect();
    let hard = report.criteria.iter().map(|one| one.hard).collect_vec();

    let (runs, thresholds) =
        (workbench.lineage(&comparison.candidate)?, workbench.thresholds(&report.app).clone());
    let count = runs.len();
    let named = names.clone();
    let widths = names
        .iter()
        .zip(&hard)
        .map(|(name, &hard)| present::text::width(name) + HARD.len() * usize::from(hard));
    let widest = widths.max().unwrap_or(0).clamp(11, 60);
    let name = Column::new("criterion").stretch(widest.min(NARROWEST_NAME), widest).paint(move |row, _| {
        Line::from(vec![
            Role::Strong.span(present::text::one_line(&named[row])),
            Role::Warning.span(if hard[row] { HARD } else { "" }),
        ])
    });
    let heat = Column::new("history")
        .heading(&charts::runs_heading(count))
        .priority(2)
        .stretch(count.clamp(4, 12), 2 * count);
    let heat = heat.paint(move |row, width| {
        let cell_width = (width / count).max(1);
        let cells = runs[count.saturating_sub(width)..].iter().map(|run| {
            charts::heat(
                run.figures.accuracy(names[row]).map(|rate| tone(Health::of(rate, &thresholds)).into()),
            )
        });
        cells.flat_map(|cell| std::iter::repeat_n(cell, cell_width)).collect()
    });
    let columns =
        [name, Column::new("status").priority(1)].into_iter().chain(rate_columns("accuracy", rates));
    Ok(Rows::new(table, columns.chain((count > 1).then_some(heat)).collect()).into())
}

pub fn tags(comparison: &Comparison, report: &Report) -> Shown {
    let names = report.by_tag.iter().map(|one| one.tag).collect_vec();
    let tests = comparison.pairing.as_ref().map_or(&[][..], |pairing| &pairing.by_tag);
    let rates = report
        .by_tag
        .iter()
        .map(|one| (Rate { passed: one.passed, total: one.cases }, Role::Accent))
        .collect();
    let columns = [Column::new("tag").role(Role::Strong)].into_iter().chain(rate_columns("pass rate", rates));
    Rows::new(with_changes(present::report::tags_table(report), &names, tests), columns.collect()).into()
}

pub fn measures(report: &Report) -> Shown {
    let table = present::report::measures_table(report);
    let columns = table.columns.iter().map(|name| Column::new(name)).collect();
    Rows::new(table, columns).into()
}

/// A row for each expected value, and a column for each actual one.
pub fn confusion(pairs: &[Confusion]) -> Table {
    let labels = pairs.iter().flat_map(|pair| [pair.expected, pair.actual]).unique().sorted().collect_vec();
    let checks = |expected, actual| {
        pairs
            .iter()
            .find(|pair| (pair.expected, pair.actual) == (expected, actual))
            .map_or(0, |pair| pair.checks)
    };
    let row = |expected: Name| {
        [format!("expected {expected}").into()]
            .into_iter()
            .chain(labels.iter().map(|&actual| checks(expected, actual).into()))
            .collect()
    };
    let columns =
        ["checks".into()].into_iter().chain(labels.iter().map(|label| format!("got {label}"))).collect();
    Table {
        title: String::new(),
        columns,
        rows: pairs.iter().map(|pair| pair.expected).unique().map(row).collect(),
    }
}

fn rate_columns(name: &str, rates: Vec<(Rate, Role)>) -> [Column; 7] {
    let (counts, intervals) = (rates.clone(), rates.clone());
    let change = |points: &str| {
        match points.chars().next() {
            Some('-') => Role::Bad,
            Some('+') => Role::Good,
            _ => Role::Quiet,
        }
        .span(points)
        .into()
    };
    [
        Column::new(name),
        Column::new("bar")
            .heading("")
            .priority(7)
            .stretch(8, 20)
            .paint(move |row, width| charts::bar(rates[row].0.fraction(), rates[row].1, width)),
        Column::new("passed").heading("cases").paint(move |row, _| {
            Role::Quiet
                .span(format!(
                    "{}/{}",
                    numbers::count(counts[row].0.passed),
                    numbers::count(counts[row].0.total)
                ))
                .into()
        }),
        Column::new("95% from")
            .heading("95% interval")
            .priority(3)
            .paint(move |row, _| Role::Quiet.span(numbers::interval(intervals[row].0.interval())).into()),
        Column::new("change").priority(1).styled(change),
        Column::new("broke").priority(5),
        Column::new("fixed").priority(6),
    ]
}

fn with_changes(mut table: Table, names: &[Name], tests: &[Breakdown]) -> Table {
    let tests: NameMap<_> = tests.iter().map(|test| (test.name, test)).collect();
    table.columns.extend(["change", "broke", "fixed"].map(String::from));
    for (row, name) in table.rows.iter_mut().zip(names) {
        let cells = tests
            .get(name)
            .map(|test| [Cell::Points(test.net_points), test.broken.into(), test.fixed.into()]);
        row.extend(cells.unwrap_or_default());
    }
    table
}
